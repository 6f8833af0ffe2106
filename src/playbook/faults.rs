//! Loading usually ends at the first fault. For validation it leaves out the faulty part instead,
//! and goes on.

use std::cell::RefCell;

use crate::error::{Error, Result};

/// A file that imports itself twice would otherwise be at fault more often than can be counted.
const MAX_FAULTS: usize = 200;

thread_local! {
    static FOUND: RefCell<Option<Vec<Error>>> = const { RefCell::new(None) };
}

/// What `load` gives is not to be run if there are any.
pub fn collecting_faults<T>(load: impl FnOnce() -> T) -> (T, Vec<Error>) {
    FOUND.set(Some(Vec::new()));
    (load(), FOUND.take().unwrap_or_default())
}

/// `None` for a part that is at fault, while faults are collected.
pub(super) fn unless_faulty<T>(part: Result<T>) -> Result<Option<T>> {
    part.map(Some).or_else(|error| {
        FOUND.with_borrow_mut(|found| match found {
            Some(faults) if faults.len() < MAX_FAULTS => {
                faults.push(error);
                Ok(None)
            }
            _ => Err(error),
        })
    })
}
