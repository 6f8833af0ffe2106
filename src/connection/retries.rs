//! When a login is tried again. Nothing that may have started a task ever is.

use std::time::Duration;

use super::Target;
use crate::error::{Cause, Error};

/// How often a login is tried again that a busy server has turned away before saying a word
/// (`MaxStartups`).
const CROWDED_RETRIES: u32 = 5;

/// The failed attempts at one task's login.
#[derive(Default)]
pub struct Retries {
    count: u32,
    has_replaced_login: bool,
}

impl Retries {
    /// How long to wait before the next attempt, if there is to be one.
    pub fn pause_after(&mut self, error: &Error, target: &Target) -> Option<Duration> {
        let pause = match error.cause() {
            Some(Cause::LoginEnded) if !self.has_replaced_login => {
                self.has_replaced_login = true;
                return Some(Duration::ZERO);
            }
            Some(Cause::Denied) if target.tries_password_once() => return None,
            _ if self.count < target.retries => {
                Duration::from_secs(((1 << self.count.min(5)) - 1).min(30))
            }
            Some(Cause::Crowded) if self.count < CROWDED_RETRIES => {
                Duration::from_millis(fastrand::u64(50..150) << self.count)
            }
            _ => return None,
        };
        self.count += 1;
        Some(pause)
    }
}

/// Whether it is the login that has failed, so that no command has started.
pub fn is_login_failure(error: &Error) -> bool {
    matches!(
        error.cause(),
        Some(
            Cause::NoLogin | Cause::Crowded | Cause::Denied | Cause::LoginEnded | Cause::LoginFull
        )
    )
}
