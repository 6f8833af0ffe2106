//! The methods and properties of numbers, bytes, dates and durations.

use chrono::{Datelike, Local, NaiveDate, NaiveTime, TimeDelta, Timelike, Utc};
use num_bigint::BigInt;

use crate::error::{Error, Result};
use crate::template::function::{Arguments, Bytes, Function};
use crate::template::object::Object;
use crate::template::stdlib::{codec, duration, iso, number, time};
use crate::value::{DateTime, Str, Value};

pub const BYTES: &[Function] = functions! {
    "decode"(this: Bytes, encoding: Str = "utf-8", errors: Str = "strict") =>
        codec::decode(&this.0, &encoding, &errors)?;
    "hex"(this: Bytes) => hex::encode(this.0);
};

/// Jinja has no operators for bits, so Ansible lets templates call these, and no other name with an
/// underscore.
pub const INTEGER: &[Function] = functions! {
    "__and__"(this: BigInt, other: BigInt) => this & other;
    "__or__"(this: BigInt, other: BigInt) => this | other;
    "__xor__"(this: BigInt, other: BigInt) => this ^ other;
    "__lshift__"(this: BigInt, count: i64) => this << shift_count(count)?;
    "__rshift__"(this: BigInt, count: i64) => this >> shift_count(count)?;
    "bit_length"(this: BigInt) => this.bits() as i64;
    "bit_count"(this: BigInt) => this.magnitude().count_ones() as i64;
};

pub const FLOAT: &[Function] = functions! {
    "is_integer"(this: f64) => this.fract() == 0.0;
};

pub const DATE: &[Function] = functions! {
    "strftime"(this: DateTime, format: Str) => time::strftime(&format, &this);
    "isoformat"(this: DateTime) => this.local.date().to_string();
    "ctime"(this: DateTime) => time::strftime("%c", &this);
    "weekday"(this: DateTime) => this.local.weekday().num_days_from_monday();
    "isoweekday"(this: DateTime) => this.local.weekday().number_from_monday();
    "toordinal"(this: DateTime) => this.local.num_days_from_ce();
    "fromordinal"(_this: Object, ordinal: i64) => from_ordinal(ordinal)?;
    "timetuple"(this: DateTime) => time_tuple(this, -1);
    "isocalendar"(this: DateTime) => iso_calendar(this.local.date());
    "replace"(this: DateTime, fields: Arguments) => replace(this, fields, 0)?.local.date();
    "today"(_this: Object) => Local::now().date_naive();
    "fromtimestamp"(_this: Object, timestamp: f64) => from_timestamp(timestamp, None)?.local.date();
    "fromisoformat"(_this: Object, text: Str) => iso::date(&text)?;
    "fromisocalendar"(_this: Object, year: i64, week: i64, day: i64) => from_calendar(year, week, day)?;
};

pub const DATETIME: &[Function] = functions! {
    "isoformat"(this: DateTime, sep: Str = "T", timespec: Str = "auto") => iso_format(&this, &sep, &timespec)?;
    "timestamp"(this: DateTime) => time::timestamp(&this);
    "timetz"(this: DateTime) => without_zone(this.local.time(), this.offset_seconds)?;
    "time"(this: DateTime) => Value::Time(this.local.time());
    "date"(this: DateTime) => this.local.date();
    "replace"(this: DateTime, fields: Arguments) => replace(this, fields, 0)?;
    "utcoffset"(this: DateTime) => this.offset_seconds.map(|seconds| TimeDelta::seconds(seconds.into()));
    "tzname"(this: DateTime) => time::zone_name(&this);
    "dst"(_this: Object) => Value::None;
    "utctimetuple"(this: DateTime) => time_tuple(in_utc(this), 0);
    "astimezone"(this: DateTime, tz: Object = Value::None) =>
        in_zone(in_utc(aware(this)), time::zone_offset(&tz)?)?;
    "fromtimestamp"(_this: Object, timestamp: f64, tz: Object = Value::None) =>
        from_timestamp(timestamp, time::zone_offset(&tz)?)?;
    "utcfromtimestamp"(_this: Object, timestamp: f64) => time::naive(from_timestamp(timestamp, Some(0))?.local);
    "now" | "today"(_this: Object, tz: Object = Value::None) =>
        from_timestamp(Utc::now().timestamp_micros() as f64 / 1e6, time::zone_offset(&tz)?)?;
    "fromisocalendar"(_this: Object, year: i64, week: i64, day: i64) =>
        time::naive(from_calendar(year, week, day)?.into());
    "fromordinal"(_this: Object, ordinal: i64) => time::naive(from_ordinal(ordinal)?.into());
    "combine"(_this: Object, date: DateTime, time: DateTime) => time::naive(date.local.date().and_time(time.local.time()));
    "utcnow"(_this: Object) => time::naive(Utc::now().naive_utc());
    "fromisoformat"(_this: Object, text: Str) => iso::datetime(&text)?;
    "strptime"(_this: Object, text: Str, format: Str) => time::strptime(&text, &format)?;
};

pub const TIME: &[Function] = functions! {
    "strftime"(this: DateTime, format: Str) => time::strftime(&format, &this);
    "isoformat"(this: DateTime, timespec: Str = "auto") => iso_clock(&this, &timespec)?;
    "replace"(this: DateTime, fields: Arguments) => Value::Time(replace(this, fields, 3)?.local.time());
    "fromisoformat"(_this: Object, text: Str) => iso::clock(&text).and_then(|(time, zone)| without_zone(time, zone))?;
    "utcoffset" | "tzname" | "dst"(_this: Object) => Value::None;
};

pub const DURATION: &[Function] = functions! {
    "total_seconds"(this: Object) =>
        if let Object::Duration(delta) = this { duration::total_seconds(delta) } else { 0.0 };
};

const DATE_FIELDS: [&str; 7] = [
    "year",
    "month",
    "day",
    "hour",
    "minute",
    "second",
    "microsecond",
];

fn date_fields(DateTime { local, .. }: DateTime) -> [i64; 7] {
    let year = local.year() as u32;
    [
        year,
        local.month(),
        local.day(),
        local.hour(),
        local.minute(),
        local.second(),
        local.nanosecond() / 1000,
    ]
    .map(i64::from)
}

pub fn property(object: &Object, name: &str) -> Option<Object> {
    let pick = |names: &[&str], values: &[i64]| {
        Some(values[names.iter().position(|known| *known == name)?].into())
    };
    match (object, name) {
        (_, "min" | "max" | "resolution") => constant(object, name),
        (Object::Scalar(Value::DateTime(_) | Value::Time(_)), "fold") => Some(0i64.into()),
        (Object::Scalar(Value::Time(_)), "tzinfo") => Some(Value::None.into()),
        (Object::Duration(delta), _) => pick(
            &["days", "seconds", "microseconds"],
            &duration::parts(*delta),
        ),
        (Object::Scalar(Value::Date(_)), _) => {
            pick(&DATE_FIELDS[..3], &date_fields(time::moment(object)?))
        }
        (Object::Scalar(Value::Time(_)), _) => {
            pick(&DATE_FIELDS[3..], &date_fields(time::moment(object)?)[3..])
        }
        (Object::Scalar(Value::DateTime(time)), "tzinfo") => Some(time::zone(time).into()),
        (Object::Scalar(Value::DateTime(time)), _) => pick(&DATE_FIELDS, &date_fields(*time)),
        (_, "real") => Some(
            object
                .as_bigint()
                .map_or_else(|| object.clone(), Object::from),
        ),
        _ => None,
    }
}

/// `min`, `max` or `resolution` of an object's type.
fn constant(object: &Object, name: &str) -> Option<Object> {
    let (date, clock) = match name {
        "min" => (NaiveDate::from_ymd_opt(1, 1, 1)?, NaiveTime::MIN),
        _ => (
            NaiveDate::from_ymd_opt(9999, 12, 31)?,
            NaiveTime::from_hms_micro_opt(23, 59, 59, 999_999)?,
        ),
    };
    let tick = TimeDelta::microseconds(1);

    Some(match (object, name) {
        (Object::Scalar(Value::Date(_)), "resolution") => TimeDelta::days(1).into(),
        (Object::Scalar(Value::DateTime(_) | Value::Time(_)), "resolution") => tick.into(),
        (Object::Scalar(Value::Date(_)), _) => date.into(),
        (Object::Scalar(Value::DateTime(_)), _) => time::naive(date.and_time(clock)).into(),
        (Object::Scalar(Value::Time(_)), _) => Value::Time(clock).into(),
        (Object::Duration(_), "min") => TimeDelta::days(-999_999_999).into(),
        (Object::Duration(_), "max") => (TimeDelta::days(1_000_000_000) - tick).into(),
        (Object::Duration(_), _) => tick.into(),
        _ => return None,
    })
}

fn shift_count(count: i64) -> Result<u64> {
    let count = u64::try_from(count).map_err(|_| Error::general("negative shift count"))?;
    number::check_bits(count).map(|()| count)
}

fn iso_calendar(date: NaiveDate) -> Object {
    let (week, weekday) = (date.iso_week(), date.weekday().number_from_monday());
    Object::named_tuple(
        &["year", "week", "weekday"],
        [week.year() as u32, week.week(), weekday],
    )
}

fn time_tuple(time: DateTime, is_summer_time: i64) -> Object {
    const FIELDS: &[&str] = &[
        "tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday",
        "tm_isdst",
    ];
    let days = [
        time.local.weekday().num_days_from_monday().into(),
        time.local.ordinal().into(),
        is_summer_time,
    ];
    Object::named_tuple(FIELDS, date_fields(time).into_iter().take(6).chain(days))
}

fn iso_format(time: &DateTime, separator: &str, precision: &str) -> Result<String> {
    Ok(format!(
        "{}{separator}{}",
        time.local.date(),
        iso_clock(time, precision)?
    ))
}

fn iso_clock(time: &DateTime, precision: &str) -> Result<String> {
    let length = match precision {
        "auto" if time.local.nanosecond() == 0 => 8,
        "hours" => 2,
        "minutes" => 5,
        "seconds" => 8,
        "milliseconds" => 12,
        "microseconds" | "auto" => 15,
        _ => fail!("Unknown timespec value"),
    };
    let clock = time.local.format("%H:%M:%S%.6f").to_string();
    let offset = time
        .offset()
        .map(|offset| offset.to_string())
        .unwrap_or_default();
    Ok(format!("{}{offset}", &clock[..length]))
}

/// Arguments without a name count from the field `first`.
fn replace(time: DateTime, mut changes: Arguments, first: usize) -> Result<DateTime> {
    let mut fields = date_fields(time).map(|field| u32::try_from(field).ok());
    for (index, name) in DATE_FIELDS.iter().enumerate().skip(first) {
        if let Some(given) = changes
            .take_named(name)
            .or_else(|| changes.positional.get(index - first).cloned())
        {
            fields[index] = given.as_int().and_then(|number| number.try_into().ok());
        }
    }
    let offset_seconds = match &changes.named[..] {
        [] => time.offset_seconds,
        [(name, zone)] if *name == "tzinfo" => time::zone_offset(zone)?,
        [(name, _), ..] => fail!("replace() cannot change '{name}' in this way"),
    };
    let local = || {
        let [year, month, day, hour, minute, second, microsecond] = fields;
        let date = NaiveDate::from_ymd_opt(
            year.filter(|year| (1..=9999).contains(year))? as i32,
            month?,
            day?,
        )?;
        date.and_hms_micro_opt(hour?, minute?, second?, microsecond?)
    };
    Ok(DateTime {
        local: local().ok_or_else(|| Error::general("a field of the date is out of range"))?,
        offset_seconds,
        zone: None,
    })
}

fn from_ordinal(ordinal: i64) -> Result<NaiveDate> {
    let date = ordinal
        .try_into()
        .ok()
        .and_then(NaiveDate::from_num_days_from_ce_opt);
    date.filter(|it| (1..=9999).contains(&it.year()))
        .ok_or_else(|| Error::general("ordinal out of range"))
}

fn from_calendar(year: i64, week: i64, day: i64) -> Result<NaiveDate> {
    iso::week_date(year, week, day).ok_or_else(|| Error::general("Invalid year, week or day"))
}

fn without_zone(time: NaiveTime, offset: Option<i32>) -> Result<Value> {
    match offset {
        Some(_) => fail!("tine does not support a time of day with a time zone."),
        None => Ok(Value::Time(time)),
    }
}

fn out_of_range() -> Error {
    Error::general("timestamp out of range")
}

/// Without an offset it is the local time, and has no zone.
fn from_timestamp(seconds: f64, offset: Option<i32>) -> Result<DateTime> {
    let time = time::from_timestamp(seconds, offset.is_some()).ok_or_else(out_of_range)?;
    offset.map_or(Ok(time), |_| in_zone(time, offset))
}

/// A time with no zone is local.
fn aware(time: DateTime) -> DateTime {
    DateTime {
        offset_seconds: Some(time::offset_of(&time)),
        zone: None,
        ..time
    }
}

/// A time with no zone stays as it is.
fn in_utc(time: DateTime) -> DateTime {
    time::naive(time.local - TimeDelta::seconds(time.offset_seconds.unwrap_or(0).into()))
}

/// Without an offset, the zone is the controller's.
fn in_zone(utc: DateTime, offset: Option<i32>) -> Result<DateTime> {
    let local_offset = || {
        utc.local
            .and_utc()
            .with_timezone(&Local)
            .offset()
            .local_minus_utc()
    };
    let offset = offset.unwrap_or_else(local_offset);
    let time = DateTime {
        local: utc.local + TimeDelta::seconds(offset.into()),
        offset_seconds: Some(offset),
        zone: None,
    };
    (1..=9999)
        .contains(&time.local.year())
        .then_some(time)
        .ok_or_else(out_of_range)
}
