//! Regular expressions on which Python's versions disagree.

use tine_utils::os::python;
use tine_utils::pattern::{Flags, Pattern};
use tine_utils::report::{Failure, Result};

/// A flag after the start holds for the whole pattern up to Python 3.10, and is an error from then
/// on. Which of its Pythons a host runs the module with is for the module itself to show.
pub fn check_support<'s>(sources: impl IntoIterator<Item = &'s String>) -> Result<()> {
    let has_late_flags = |source: &String| {
        source.contains("(?")
            && Pattern::new(source, Flags::default()).is_ok_and(|it| it.has_late_flags())
    };

    if sources.into_iter().any(has_late_flags) && !python::is_before(11) {
        return Err(Failure::unsupported(
            "a flag such as `(?i)` after the start of a regular expression",
        ));
    }
    Ok(())
}
