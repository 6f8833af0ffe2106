//! Whether a rendering might give something else if it were repeated.

use std::cell::Cell;

use crate::rehearsal;

thread_local! {
    static OCCASIONS: Cell<usize> = const { Cell::new(0) };
}

/// For a random number, or a look at the clock.
pub fn note_draw() {
    rehearsal::note_chance();
    note_plugin();
}

/// For a lookup, or any plugin in Python.
pub fn note_plugin() {
    OCCASIONS.set(OCCASIONS.get() + 1);
}

/// Also says whether `render` has left anything to chance.
pub fn watch<T>(render: impl FnOnce() -> T) -> (T, bool) {
    let before = OCCASIONS.get();
    let result = render();
    (result, OCCASIONS.get() != before)
}
