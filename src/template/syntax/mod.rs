//! From text to a tree.
//!
//! minijinja parses the grammar, but it reads whitespace and literals differently from Jinja. So
//! `scan` and `tokens` first write an outline of the template, in which every text and literal is
//! an index into a table.

mod frames;
mod literal;
mod lower;
mod options;
mod outline;
mod scan;
mod tokens;
pub mod tree;
pub mod walk;

use minijinja::machinery;

use crate::error::{Error, Result};
use crate::value::Origin;
pub use options::Syntax;
use outline::Outline;
use tree::Template;

/// What a text is, which decides how it is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A string in YAML. Backslashes between `{{` and `}}` are plain characters, since YAML has had
    /// its turn at them.
    Inline,
    File,
    /// A file that another includes, imports or extends. It has no header of its own.
    Included,
    /// What would stand between `{{` and `}}`.
    Expression,
}

impl Source {
    pub fn is_file(self) -> bool {
        matches!(self, Source::File | Source::Included)
    }
}

/// The statements that Jinja knows only with an extension.
#[derive(Clone, Copy, Default)]
pub struct Extensions {
    pub do_statement: bool,
    pub loop_controls: bool,
}

#[derive(Debug)]
pub struct SyntaxError {
    cause: String,
    line: u32,
}

impl SyntaxError {
    fn new(cause: impl Into<String>, line: u32) -> SyntaxError {
        SyntaxError {
            cause: cause.into(),
            line,
        }
    }

    pub fn located(self, source: Source, origin: Option<&Origin>) -> Error {
        let kind = if source == Source::Expression {
            "expression"
        } else {
            "template"
        };
        let origin = origin.map(|origin| {
            if source.is_file() {
                origin.at(self.line, 0)
            } else {
                origin.clone()
            }
        });
        let cause = origin.as_ref().map_or_else(
            || self.cause.to_string(),
            |origin| origin.quote(&self.cause),
        );
        Error::general(format!("Syntax error in {kind}: {cause}")).at_as_worded(origin.as_ref())
    }
}

/// An upper bound on the stack that parsing needs for each level of the tree, in a build without
/// optimisation.
const STACK_PER_LEVEL: usize = 48 * 1024;

pub fn parse(
    text: &str,
    source: Source,
    syntax: &Syntax,
    extensions: Extensions,
) -> Result<Template, SyntaxError> {
    let (syntax, text, first_line) = match source {
        Source::Inline | Source::File => syntax.with_header(text)?,
        Source::Included | Source::Expression => (syntax.clone(), text, 1),
    };
    let outline = scan::outline(text, first_line, source, &syntax)?;
    let stack = STACK_PER_LEVEL * (outline.depth + 2);
    stacker::maybe_grow(stack, stack, || parse_outline(outline, &syntax, extensions))
}

fn parse_outline(
    outline: Outline,
    syntax: &Syntax,
    extensions: Extensions,
) -> Result<Template, SyntaxError> {
    let ast = machinery::parse(&outline.text, "", Default::default()).map_err(|error| {
        let cause = error
            .detail()
            .unwrap_or("invalid syntax")
            .replace("unexpected integer", "unexpected literal");
        SyntaxError::new(cause, error.line().unwrap_or(1) as u32)
    })?;
    lower::template(&ast, &outline, syntax, extensions)
}
