//! The methods and properties of numbers, bytes, dates and durations.

use chrono::{Datelike, Local, NaiveDate, TimeDelta, Timelike, Utc};
use num_bigint::BigInt;

use crate::error::{Error, Result};
use crate::template::function::{Arguments, Bytes, Function};
use crate::template::object::Object;
use crate::template::stdlib::{codec, duration, number, time};
use crate::value::{DateTime, Str, Value};
use crate::yaml::scalar::{self, ScalarType};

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
    "timetuple"(this: DateTime) => time_tuple(this);
    "isocalendar"(this: DateTime) => iso_calendar(this.local.date());
    "replace"(this: DateTime, fields: Arguments) => replace(this, fields, 0)?.local.date();
    "today"(_this: Object) => Local::now().date_naive();
    "fromtimestamp"(_this: Object, timestamp: f64) => from_timestamp(timestamp, false)?.local.date();
    "fromisoformat"(_this: Object, text: Str) => time::strptime(&text, "%Y-%m-%d")?.local.date();
};

pub const DATETIME: &[Function] = functions! {
    "isoformat"(this: DateTime, sep: Str = "T", timespec: Str = "auto") => iso_format(&this, &sep, &timespec)?;
    "timestamp"(this: DateTime) => time::timestamp(&this);
    "time"(this: DateTime) => Value::Time(this.local.time());
    "date"(this: DateTime) => this.local.date();
    "replace"(this: DateTime, fields: Arguments) => replace(this, fields, 0)?;
    "utcoffset"(this: DateTime) => this.offset_seconds.map(|seconds| TimeDelta::seconds(seconds.into()));
    "tzname"(this: DateTime) => time::zone_name(&this);
    "astimezone"(this: DateTime) => from_timestamp(time::timestamp(&this), false)?;
    "fromtimestamp"(_this: Object, timestamp: f64) => time::naive(from_timestamp(timestamp, false)?.local);
    "utcfromtimestamp"(_this: Object, timestamp: f64) => time::naive(from_timestamp(timestamp, true)?.local);
    "now" | "today"(_this: Object) => time::naive(Local::now().naive_local());
    "fromordinal"(_this: Object, ordinal: i64) => time::naive(from_ordinal(ordinal)?.into());
    "combine"(_this: Object, date: DateTime, time: DateTime) => time::naive(date.local.date().and_time(time.local.time()));
    "utcnow"(_this: Object) => time::naive(Utc::now().naive_utc());
    "fromisoformat"(_this: Object, text: Str) => from_iso_format(&text)?;
    "strptime"(_this: Object, text: Str, format: Str) => time::strptime(&text, &format)?;
};

pub const TIME: &[Function] = functions! {
    "strftime"(this: DateTime, format: Str) => time::strftime(&format, &this);
    "isoformat"(this: DateTime, timespec: Str = "auto") => iso_clock(&this, &timespec)?;
    "replace"(this: DateTime, fields: Arguments) => Value::Time(replace(this, fields, 3)?.local.time());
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
        (Object::Scalar(Value::DateTime(time)), "tzinfo") => Some(time::zone_name(time).into()),
        (Object::Scalar(Value::DateTime(time)), _) => pick(&DATE_FIELDS, &date_fields(*time)),
        (_, "real") => Some(
            object
                .as_bigint()
                .map_or_else(|| object.clone(), Object::from),
        ),
        _ => None,
    }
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

fn time_tuple(time: DateTime) -> Object {
    const FIELDS: &[&str] = &[
        "tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday", "tm_yday",
        "tm_isdst",
    ];
    let days = [
        time.local.weekday().num_days_from_monday().into(),
        time.local.ordinal().into(),
        -1,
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

/// A timestamp of YAML is ISO 8601 in the forms that `isoformat` writes.
fn from_iso_format(text: &str) -> Result<DateTime> {
    let moment = scalar::construct(text, ScalarType::Timestamp)
        .and_then(|value| time::moment(&value.into()));
    moment.ok_or_else(|| Error::general(format!("Invalid isoformat string: '{text}'")))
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
        [(name, zone)] if *name == "tzinfo" && zone.is_none() => None,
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

fn from_timestamp(seconds: f64, utc: bool) -> Result<DateTime> {
    let instant = chrono::DateTime::from_timestamp_micros((seconds * 1e6).round() as i64);
    let instant = instant
        .filter(|it| (1..=9999).contains(&it.year()))
        .ok_or_else(|| Error::general("timestamp out of range"))?;
    let zoned = if utc {
        instant.fixed_offset()
    } else {
        instant.with_timezone(&Local).fixed_offset()
    };
    Ok(DateTime {
        local: zoned.naive_local(),
        offset_seconds: Some(zoned.offset().local_minus_utc()),
    })
}
