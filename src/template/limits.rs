//! The bounds that turn runaway recursion and growth into an error.

use std::cell::Cell;
use std::sync::LazyLock;

use nix::sys::resource::{Resource, getrlimit};

use crate::error::{Error, Result};
use crate::value::{MAX_DEPTH, Value};

const MAX_ITEMS: usize = 10_000_000;
const MAX_BYTES: u64 = 1 << 30;

/// A text exists several times over while it is made, and a process needs room for much else.
const SHARE_OF_MEMORY: u64 = 16;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static EXHAUSTED: Cell<bool> = const { Cell::new(false) };
}

/// Runs one level further down in variables, macros, includes or data.
///
/// Errors travel as values, so a cycle that branches would be followed down each branch in turn.
/// Once the limit has been hit, everything below the outermost level therefore fails at once.
pub fn nested<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    let depth = DEPTH.get();
    EXHAUSTED.set(depth > 0 && (EXHAUSTED.get() || depth > MAX_DEPTH));
    if EXHAUSTED.get() {
        fail!(
            "Recursive loop detected in template: variables, macros or data are nested more than {MAX_DEPTH} deep."
        );
    }
    DEPTH.set(depth + 1);
    let result = with_stack(run);
    DEPTH.set(depth);
    result
}

/// For work whose result is thrown away: if it hits the limit of [`nested`], nothing else fails.
pub fn sparing_the_depth<T>(run: impl FnOnce() -> T) -> T {
    let was_exhausted = EXHAUSTED.get();
    let result = run();
    EXHAUSTED.set(was_exhausted);
    result
}

/// Grows the stack where it runs low, so that the limits hold on any thread.
pub fn with_stack<T>(run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 * 1024, 4 * 1024 * 1024, run)
}

/// Less than [`MAX_BYTES`] where `ulimit -v` or `ulimit -d` would end the process first.
pub fn max_bytes() -> usize {
    static LIMIT: LazyLock<usize> = LazyLock::new(|| {
        let caps = [Resource::RLIMIT_AS, Resource::RLIMIT_DATA]
            .into_iter()
            .flat_map(getrlimit);
        caps.map(|(soft, _)| soft / SHARE_OF_MEMORY)
            .fold(MAX_BYTES, u64::min) as usize
    });
    *LIMIT
}

pub fn check_items(count: usize) -> Result<usize> {
    if count > MAX_ITEMS {
        fail!("A list in a template cannot have more than {MAX_ITEMS} items.");
    }
    Ok(count)
}

/// Appends, unless the text would get too long. Asking afterwards would take twice the memory that
/// the limit allows.
pub fn append(text: &mut String, more: &str) -> Result<()> {
    check_bytes(text.len() + more.len())?;
    text.push_str(more);
    Ok(())
}

/// Collects items, but stops at the first that is too many.
pub fn listed<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let items: Vec<_> = items.into_iter().take(MAX_ITEMS + 1).collect();
    check_items(items.len()).map(|_| items)
}

/// What a piece of data takes when it is written out in full. A list that holds another twice is
/// small itself, but doubles with each level for whoever copies, prints or sends it.
#[derive(Default)]
pub struct Bulk(usize);

impl Bulk {
    /// About what an item takes in memory.
    const NEW_ITEM: usize = 64;
    /// About what an item takes as text, apart from its strings.
    const SHARED_ITEM: usize = 8;
    /// Nothing is shared any more once it has been sent, and the controller gets a result more than
    /// once.
    const CONTAINER: usize = 256;

    /// Counts items that are made anew.
    pub fn add_items(&mut self, count: usize) -> Result<()> {
        self.add_bytes(count.saturating_mul(Bulk::NEW_ITEM))
    }

    pub fn add_bytes(&mut self, count: usize) -> Result<()> {
        self.0 = self.0.saturating_add(count);
        if self.0 > max_bytes() {
            fail!(
                "A list or dict in a template cannot take more than {} bytes, with all that is in it.",
                max_bytes()
            );
        }
        Ok(())
    }

    /// Counts a value that exists already.
    pub fn add_value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Str(text) => self.add_bytes(text.len()),
            Value::Bytes(bytes) => self.add_bytes(bytes.len()),
            Value::List(items) => {
                self.add_bytes(Bulk::CONTAINER + items.len() * Bulk::SHARED_ITEM)?;
                with_stack(|| items.iter().try_for_each(|item| self.add_value(item)))
            }
            Value::Dict(dict) => {
                self.add_bytes(Bulk::CONTAINER + dict.len() * Bulk::SHARED_ITEM)?;
                with_stack(|| {
                    dict.iter()
                        .try_for_each(|(key, item)| self.add_value(key).and(self.add_value(item)))
                })
            }
            _ => Ok(()),
        }
    }
}

pub fn check_bytes(count: usize) -> Result<usize> {
    if count > max_bytes() {
        return Err(too_long());
    }
    Ok(count)
}

pub fn too_long() -> Error {
    Error::general(format!(
        "A text in a template cannot be longer than {} bytes.",
        max_bytes()
    ))
}
