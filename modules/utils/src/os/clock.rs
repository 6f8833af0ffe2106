//! The time, and the host's time zone. The C library and chrono both remember the zone, which a
//! task may change.

use std::env;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, FixedOffset, NaiveDateTime, Offset, Utc};
use tz::{LocalTimeType, TimeZone};

const DAY: i64 = 24 * 60 * 60;

/// Seconds since 1970.
pub fn now() -> f64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64()
}

pub struct Zone(TimeZone);

impl Zone {
    /// The zone that `TZ` or `/etc/localtime` names at this moment.
    pub fn local() -> Self {
        let zone = match env::var("TZ") {
            Ok(name) => TimeZone::from_posix_tz(&name),
            Err(_) => TimeZone::local(),
        };
        Self(zone.unwrap_or_else(|_| TimeZone::utc()))
    }

    pub fn now(&self) -> DateTime<FixedOffset> {
        let now = Utc::now();
        now.with_timezone(
            &FixedOffset::east_opt(self.offset_at(now.timestamp())).unwrap_or(Utc.fix()),
        )
    }

    /// Seconds east of UTC.
    pub fn offset_at(&self, time: i64) -> i32 {
        self.rule_at(time).map_or(0, LocalTimeType::ut_offset)
    }

    /// The abbreviation, such as `CEST`.
    pub fn name_at(&self, time: i64) -> &str {
        self.rule_at(time)
            .map(LocalTimeType::time_zone_designation)
            .filter(|name| !name.is_empty())
            .unwrap_or("UTC")
    }

    /// When clocks show this time. One that they show twice, or skip, is read as before they were
    /// changed.
    pub fn timestamp_of(&self, time: NaiveDateTime) -> i64 {
        let shown = time.and_utc().timestamp();
        let offsets = [shown - DAY, shown + DAY].map(|near| i64::from(self.offset_at(near)));
        let fitting = offsets
            .into_iter()
            .find(|offset| i64::from(self.offset_at(shown - offset)) == *offset);
        shown - fitting.unwrap_or(offsets[0])
    }

    /// In a zone without a rule for the future, the last change holds.
    fn rule_at(&self, time: i64) -> Option<&LocalTimeType> {
        let zone = self.0.as_ref();
        let last = || {
            zone.local_time_types()
                .get(zone.transitions().last()?.local_time_type_index())
        };
        zone.find_local_time_type(time).ok().or_else(last)
    }
}

#[cfg(test)]
mod tests {
    use super::{TimeZone, Zone};

    #[test]
    fn times_around_a_change_of_the_clocks_are_those_of_mktime() {
        let zone = Zone(TimeZone::from_posix_tz("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
        for (local, utc) in [
            ("2024-03-31T01:30:00", "2024-03-31T00:30:00Z"),
            ("2024-03-31T02:30:00", "2024-03-31T01:30:00Z"),
            ("2024-03-31T03:30:00", "2024-03-31T01:30:00Z"),
            ("2024-10-27T02:30:00", "2024-10-27T00:30:00Z"),
            ("2024-10-27T03:30:00", "2024-10-27T02:30:00Z"),
        ] {
            let expected = chrono::DateTime::parse_from_rfc3339(utc)
                .unwrap()
                .timestamp();
            assert_eq!(
                zone.timestamp_of(local.parse().unwrap()),
                expected,
                "{local}"
            );
        }
    }
}
