//! The time, and the name of the time zone, which only the C library knows.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::time::{SystemTime, UNIX_EPOCH};

use nix::libc;

/// Seconds since 1970.
pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// The local zone's seconds east of UTC and its abbreviation, at some moment.
pub fn zone_at(time: libc::time_t) -> Option<(libc::c_long, String)> {
    let mut parts = MaybeUninit::uninit();
    // SAFETY: both pointers are valid for the call, which returns null or the structure that it has filled.
    let parts = unsafe { libc::localtime_r(&time, parts.as_mut_ptr()).as_ref() }?;
    // SAFETY: the name, when there is one, is a C string that the library keeps.
    let name = (!parts.tm_zone.is_null()).then(|| unsafe { CStr::from_ptr(parts.tm_zone) })?;
    Some((parts.tm_gmtoff, name.to_string_lossy().into_owned()))
}
