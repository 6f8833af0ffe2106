//! Further attempts at uploads, for `check` and `apply`. A task that may have started is never sent again.

use std::time::Duration;

use super::retries::is_login_failure;
use super::runner::PackedCall;
use super::{Pool, Target, locked, unreachable};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::event::{self, Topic};

/// The seconds before each further attempt.
const PAUSES: [u64; 4] = [1, 5, 10, 20];

impl Pool {
    pub(super) fn deliver_patiently(&self, target: &Target, call: &mut PackedCall) -> Result<Vec<u8>> {
        let (mut pauses, attempts) = (PAUSES.into_iter().zip(2..), PAUSES.len() + 1);
        call.holds_back_its_end = true;
        loop {
            let error = match self.deliver(target, call) {
                Err(error) if !call.may_have_started && self.may_pass(target, &error) => error,
                delivered => return delivered.inspect(|_| self.note_answer(target)),
            };
            let Some((pause, next)) = pauses.next() else {
                self.reset(target);
                return Err(unreachable(format!("An upload would not land in {attempts} attempts. {error}")));
            };
            let cause = error.message().trim_end_matches('.');
            event::progress(
                Topic::Retry,
                &target.name,
                format!("An upload failed: {cause}. Attempt {next} of {attempts} in {pause} s."),
            );
            std::thread::sleep(Duration::from_secs(pause));
        }
    }

    pub(super) fn note_answer(&self, target: &Target) {
        locked(&self.answered).insert(target.login_key());
    }

    /// A host that has never answered is not waited for, and neither is one that turns us away.
    fn may_pass(&self, target: &Target, error: &Error) -> bool {
        match error.cause() {
            Some(Cause::RunnerCutShort) => true,
            Some(Cause::Denied) => false,
            _ if is_login_failure(error) => locked(&self.answered).contains(&target.login_key()),
            _ => error.kind() == ErrorKind::Unreachable && self.locks.check(target).is_ok(),
        }
    }
}
