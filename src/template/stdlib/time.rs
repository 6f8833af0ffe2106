//! `datetime`'s `strftime` and `strptime`.

use chrono::{Days, Local, Month, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, Timelike};
use tine_utils::pattern::{Flags, escape};

use super::{clock, regex};
use crate::error::{Error, Result};
use crate::template::object::Object;
use crate::value::{DateTime, Str, Value};

/// Python's clock stops at microseconds.
pub fn naive(local: NaiveDateTime) -> DateTime {
    DateTime {
        local: local.trunc_subsecs(6),
        offset_seconds: None,
        zone: None,
    }
}

/// A datetime, the start of a date, or a time on the day that Python takes for none.
pub fn moment(object: &Object) -> Option<DateTime> {
    match object.as_scalar()? {
        Value::Date(date) => Some(naive(date.and_time(NaiveTime::MIN))),
        Value::DateTime(time) => Some(*time),
        Value::Time(time) => Some(naive(NaiveDate::from_ymd_opt(1900, 1, 1)?.and_time(*time))),
        _ => None,
    }
}

/// In seconds. A time with no offset is local.
pub fn offset_of(time: &DateTime) -> i32 {
    let local_offset = || {
        time.local
            .and_local_timezone(Local)
            .earliest()
            .map(|local| local.offset().local_minus_utc())
    };
    time.offset_seconds.or_else(local_offset).unwrap_or(0)
}

/// Seconds since 1970.
pub fn timestamp(time: &DateTime) -> f64 {
    let offset = offset_of(time);
    (time.local.and_utc().timestamp_micros() - i64::from(offset) * 1_000_000) as f64 / 1e6
}

pub fn zone_name(time: &DateTime) -> Option<String> {
    time.offset().map(|offset| {
        if offset.local_minus_utc() == 0 {
            "UTC".into()
        } else {
            format!("UTC{offset}")
        }
    })
}

/// A template holds a `tzinfo` as its name, with a mark that no text from elsewhere has.
pub fn zone(time: &DateTime) -> Option<Str> {
    zone_name(time).map(|name| Str::from(name).verbatim())
}

/// The offset of a [`zone`]. None is no zone.
pub fn zone_offset(zone: &Object) -> Result<Option<i32>> {
    let is_offset = |text: &&str| {
        text.is_empty()
            || text
                .parse::<chrono::FixedOffset>()
                .is_ok_and(|it| it.to_string() == *text)
    };
    let name = zone.as_text().filter(|name| name.is_verbatim());
    match name.and_then(|name| name.strip_prefix("UTC").filter(is_offset)) {
        Some(offset) => Ok(Some(offset_seconds(offset))),
        None if zone.is_none() => Ok(None),
        None => fail!("tzinfo argument must be None or of a tzinfo subclass"),
    }
}

pub fn strftime(format: &str, time: &DateTime) -> String {
    let microseconds = format!("{:06}", time.local.nanosecond() / 1000);
    let offset = time
        .offset()
        .map(|offset| offset.to_string())
        .unwrap_or_default();
    let zone = zone_name(time).unwrap_or_default();
    let filled = format.split("%%").map(|part| {
        part.replace("%f", &microseconds)
            .replace("%:z", &offset)
            .replace("%z", &offset.replace(':', ""))
            .replace("%Z", &zone)
    });
    clock::format_wall_clock(&filled.collect::<Vec<_>>().join("%%"), time.local)
}

/// Python's `datetime.fromtimestamp`, in UTC, or else as a local time without a zone.
pub fn from_timestamp(seconds: f64, utc: bool) -> Option<DateTime> {
    let microseconds = (seconds.fract() * 1e6).round_ties_even() as i64;
    let instant = chrono::DateTime::from_timestamp(seconds.trunc() as i64, 0)?
        .checked_add_signed(chrono::TimeDelta::microseconds(microseconds))?;

    let local = match utc {
        true => instant.naive_utc(),
        false => instant.with_timezone(&chrono::Local).naive_local(),
    };
    let offset_seconds = utc.then_some(0);
    (1..=9999)
        .contains(&chrono::Datelike::year(&local))
        .then_some(DateTime {
            local,
            offset_seconds,
            zone: None,
        })
}

/// What each directive of `strptime` matches.
const DIRECTIVES: [(&str, &str); 16] = [
    ("Y", r"\d{4}"),
    ("y", r"\d\d"),
    ("mI", "1[0-2]|0?[1-9]"),
    ("d", r"3[01]|[12]\d|[0 ]?[1-9]"),
    ("H", r"2[0-3]|[01]?\d"),
    ("MS", r"[0-5]?\d"),
    ("f", r"\d{1,6}"),
    ("j", r"\d{1,3}"),
    ("wu", "[0-7]"),
    ("p", "am|pm"),
    ("a", "mon|tue|wed|thu|fri|sat|sun"),
    ("A", "(?:mon|tues|wednes|thurs|fri|satur|sun)day"),
    ("b", "[a-z]{3}"),
    (
        "B",
        "january|february|march|april|may|june|july|august|september|october|november|december",
    ),
    ("z", r"[+-]\d\d:?[0-5]\d(?::?[0-5]\d)?|z"),
    ("Z", "[a-z]{3,5}"),
];

pub fn strptime(text: &str, format: &str) -> Result<DateTime> {
    let mismatch = || {
        Error::general(format!(
            "time data '{text}' does not match format '{format}'"
        ))
    };
    let spelled_out = format
        .replace("%c", "%a %b %d %X %Y")
        .replace("%x", "%m/%d/%y")
        .replace("%X", "%H:%M:%S");
    let (mut pattern, mut letters, mut chars) =
        (String::new(), Vec::new(), spelled_out.chars().peekable());
    while let Some(c) = chars.next() {
        if c.is_whitespace() {
            pattern += if chars.peek().is_some_and(|next| next.is_whitespace()) {
                ""
            } else {
                r"\s+"
            };
        } else if let Some(letter) = (c == '%')
            .then(|| chars.next().unwrap_or(' '))
            .filter(|letter| *letter != '%')
        {
            let Some((_, matches)) = DIRECTIVES
                .iter()
                .find(|(letters, _)| letters.contains(letter))
            else {
                return Err(Error::unsupported(format!(
                    "'{letter}' is a bad or unsupported directive in format '{format}'"
                )));
            };
            pattern += &format!("({matches})");
            letters.push(letter);
        } else {
            pattern += &escape(&c.to_string());
        }
    }
    let pattern = regex::compile(
        &pattern,
        Flags {
            ignore_case: true,
            ascii: true,
            ..Flags::default()
        },
    )?;
    let found = pattern.full_match(text)?.ok_or_else(mismatch)?;
    assemble(|wanted| found.group(letters.iter().position(|letter| *letter == wanted)? + 1))
        .ok_or_else(mismatch)
}

fn assemble<'t>(field: impl Fn(char) -> Option<&'t str>) -> Option<DateTime> {
    let number = |letter| field(letter)?.trim().parse::<u32>().ok();
    let year = number('Y')
        .or(number('y').map(|year| year + if year < 69 { 2000 } else { 1900 }))
        .unwrap_or(1900);
    let month = match field('b').or(field('B')) {
        Some(name) => name.parse::<Month>().ok()?.number_from_month(),
        None => number('m').unwrap_or(1),
    };
    let date = match number('j') {
        Some(day) => NaiveDate::from_ymd_opt(year as i32, 1, 1)?
            .checked_add_days(Days::new(day.checked_sub(1)?.into()))?,
        None => NaiveDate::from_ymd_opt(year as i32, month, number('d').unwrap_or(1))?,
    };
    let afternoon = if field('p').is_some_and(|half| half.eq_ignore_ascii_case("pm")) {
        12
    } else {
        0
    };
    let hour = number('I')
        .map(|hour| hour % 12 + afternoon)
        .or(number('H'))
        .unwrap_or(0);
    let microseconds = format!("{:0<6}", field('f').unwrap_or_default())
        .parse()
        .ok()?;
    let local = date.and_hms_micro_opt(
        hour,
        number('M').unwrap_or(0),
        number('S').unwrap_or(0),
        microseconds,
    )?;
    let offset_seconds = field('z').map(offset_seconds);
    (year > 0 && offset_seconds.is_none_or(|offset| offset.abs() < 86_400)).then_some(DateTime {
        local,
        offset_seconds,
        zone: None,
    })
}

pub fn offset_seconds(written: &str) -> i32 {
    let digits: Vec<u32> = written.chars().filter_map(|c| c.to_digit(10)).collect();
    let seconds: u32 = digits
        .chunks(2)
        .zip([3600, 60, 1])
        .map(|(pair, unit)| (pair[0] * 10 + pair[1]) * unit)
        .sum();
    if written.starts_with('-') {
        -(seconds as i32)
    } else {
        seconds as i32
    }
}
