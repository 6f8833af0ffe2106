//! What Jinja calls tests: the predicates that follow `is`.

mod files;
mod results;
mod values;
mod versions;

pub use versions::loosely as compare_loosely;

use super::function::Function;

pub const TABLES: &[&[Function]] = &[files::TESTS, results::TESTS, values::TESTS, versions::TESTS];
