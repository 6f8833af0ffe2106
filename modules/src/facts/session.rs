//! Who gathers the facts, when, and in what environment.

use std::env;

use chrono::{Datelike, TimeZone, Utc};
use nix::unistd::{geteuid, getgid, getuid};
use tine_utils::os::accounts::User;
use tine_utils::os::clock::Zone;
use tine_utils::paths;
use tine_utils::report::Report;

use super::Survey;
use crate::host::locale;

const LOCAL_FORMATS: &[(&str, &str)] = &[
    ("year", "%Y"),
    ("month", "%m"),
    ("weekday", "%A"),
    ("weekday_number", "%w"),
    ("weeknumber", "%W"),
    ("day", "%d"),
    ("hour", "%H"),
    ("minute", "%M"),
    ("second", "%S"),
    ("epoch", "%s"),
    ("epoch_int", "%s"),
    ("date", "%F"),
    ("time", "%T"),
    ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
    ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
    ("tz_offset", "%z"),
];

pub(super) fn date_time(_: &Survey) -> Report {
    let zone = Zone::local();
    let now = zone.now();
    let start_of = |month| {
        Some(
            Utc.with_ymd_and_hms(now.year(), month, 1, 0, 0, 0)
                .single()?
                .timestamp(),
        )
    };
    // Summer time is further east, in whichever half of the year it falls.
    let summer = [1, 7]
        .into_iter()
        .filter_map(start_of)
        .max_by_key(|time| zone.offset_at(*time));
    let facts: Report = LOCAL_FORMATS
        .iter()
        .map(|(name, format)| (name, now.format(format).to_string()))
        .collect();
    let facts = facts.and(report! {
        "iso8601_micro": now.to_utc().format("%FT%T%.6fZ").to_string(),
        "iso8601": now.to_utc().format("%FT%TZ").to_string(),
        "tz": zone.name_at(now.timestamp()),
        "tz_dst": summer.map(|time| zone.name_at(time)),
    });
    report!("date_time": facts.in_order("* iso8601_micro iso8601 iso8601_basic iso8601_basic_short tz tz_dst tz_offset"))
}

pub(super) fn environment(_: &Survey) -> Report {
    let own: Report = env::vars_os()
        .map(|(name, value)| (paths::text(name), paths::text(value)))
        .collect();
    report!("env": own.and(locale::corrections().into_iter().collect()))
}

pub(super) fn user(_: &Survey) -> Report {
    let login = ["LOGNAME", "USER", "LNAME", "USERNAME"]
        .iter()
        .filter_map(|name| env::var(name).ok())
        .find(|name| !name.is_empty());
    let Some(user) = login
        .as_deref()
        .and_then(User::named)
        .or_else(|| User::with_id(getuid().as_raw()))
    else {
        return Report::default();
    };
    report! {
        "user_id": login.unwrap_or(user.name), "user_uid": user.uid, "user_gid": user.gid,
        "user_gecos": user.comment, "user_dir": user.home, "user_shell": user.shell,
        "real_user_id": getuid().as_raw(), "effective_user_id": geteuid().as_raw(),
        "real_group_id": getgid().as_raw(), "effective_group_id": getgid().as_raw(),
    }
}
