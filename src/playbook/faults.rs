//! Loading usually ends at the first fault. For validation it leaves out the faulty part instead,
//! and goes on.

use std::cell::RefCell;
use std::rc::Rc;

use crate::error::{Error, Result};

/// A file that imports itself twice would otherwise be at fault more often than can be counted.
const MAX_FAULTS: usize = 200;

/// What loading does with a fault. By default it ends there. Clones share one list.
#[derive(Clone, Default)]
pub struct Faults(Option<Rc<RefCell<Vec<Error>>>>);

impl Faults {
    pub(super) fn collecting() -> Faults {
        Faults(Some(Rc::default()))
    }

    /// `None` for a part that is at fault, if faults are collected.
    pub(super) fn sift<T>(&self, part: Result<T>) -> Result<Option<T>> {
        match (part, &self.0) {
            (Ok(part), _) => Ok(Some(part)),
            (Err(error), Some(found)) if found.borrow().len() < MAX_FAULTS => {
                found.borrow_mut().push(error);
                Ok(None)
            }
            (Err(error), _) => Err(error),
        }
    }

    pub(super) fn take(&self) -> Vec<Error> {
        self.0
            .as_ref()
            .map(|found| found.take())
            .unwrap_or_default()
    }
}
