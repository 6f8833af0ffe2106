//! Output that could not be written. The run goes on, so that no host is left half done, but it
//! cannot end in success.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::warn;
use crate::error::Error;

struct Loss {
    what: String,
    /// Until it has been shown.
    error: Option<Error>,
}

/// There is one list, as there is one exit code, and a write may fail on any thread.
fn losses() -> MutexGuard<'static, Vec<Loss>> {
    static LOSSES: Mutex<Vec<Loss>> = Mutex::new(Vec::new());
    LOSSES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the first cause for each `what`. It shows nothing yet, so the display itself may call it.
pub fn output_lost(what: &str, cause: Error) {
    let mut losses = losses();
    if losses.iter().all(|loss| loss.what != what) {
        losses.push(Loss {
            what: what.into(),
            error: Some(cause.context(what)),
        });
    }
}

/// For a file beside the run's own work. As in Ansible, a path that is wrong or forbidden is only
/// warned of.
pub fn file_not_written(what: &str, path: &Path, cause: &io::Error) {
    let error = Error::io(path, cause);
    match cause.kind() {
        ErrorKind::PermissionDenied
        | ErrorKind::ReadOnlyFilesystem
        | ErrorKind::NotFound
        | ErrorKind::NotADirectory
        | ErrorKind::IsADirectory
        | ErrorKind::AlreadyExists => warn(error.context(what).message()),
        _ => output_lost(what, error),
    }
}

/// Shows the losses that have not been shown yet, and gives them.
pub fn report_losses() -> Vec<Error> {
    let errors: Vec<_> = losses()
        .iter_mut()
        .filter_map(|loss| loss.error.take())
        .collect();
    errors.iter().cloned().for_each(super::error);
    errors
}

pub fn has_lost_output() -> bool {
    !losses().is_empty()
}
