//! Notes which variables a task reads.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;

use crate::event::Reading;
use crate::value::Str;

/// Its clones share one list.
#[derive(Clone, Default)]
pub struct Witness(Arc<Mutex<IndexSet<Reading>>>);

impl Witness {
    pub(super) fn note(&self, host: Option<&Str>, name: &str) {
        if crate::rehearsal::is_aside() {
            return;
        }
        self.list().insert(Reading {
            host: host.cloned(),
            name: name.into(),
        });
    }

    pub fn readings(&self) -> Vec<Reading> {
        self.list().iter().cloned().collect()
    }

    fn list(&self) -> MutexGuard<'_, IndexSet<Reading>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
