//! The bounds that turn runaway recursion and growth into an error.

use std::cell::Cell;

use crate::error::Result;
use crate::value::MAX_DEPTH;

const MAX_ITEMS: usize = 10_000_000;
const MAX_BYTES: usize = 1 << 30;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static EXHAUSTED: Cell<bool> = const { Cell::new(false) };
}

/// Runs one level further down in variables, macros, includes or data.
///
/// Errors travel as values, so a cycle that branches would be followed down each branch in turn. Once the limit has
/// been hit, everything below the outermost level therefore fails at once.
pub fn nested<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    let depth = DEPTH.get();
    EXHAUSTED.set(depth > 0 && (EXHAUSTED.get() || depth > MAX_DEPTH));
    if EXHAUSTED.get() {
        fail!("Recursive loop detected in template: variables, macros or data are nested more than {MAX_DEPTH} deep.");
    }
    DEPTH.set(depth + 1);
    let result = with_stack(run);
    DEPTH.set(depth);
    result
}

/// Grows the stack where it runs low, so that the limits hold on any thread.
pub fn with_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 * 1024, 4 * 1024 * 1024, run)
}

pub fn check_items(count: usize) -> Result<usize> {
    if count > MAX_ITEMS {
        fail!("A list in a template cannot have more than {MAX_ITEMS} items.");
    }
    Ok(count)
}

pub fn check_bytes(count: usize) -> Result<usize> {
    if count > MAX_BYTES {
        fail!("A text in a template cannot be longer than {MAX_BYTES} bytes.");
    }
    Ok(count)
}
