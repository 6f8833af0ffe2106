//! `replace`: rewrites every match of a pattern in one file.

use std::ops::Range;

use tine_utils::args::Given;
use tine_utils::pattern::{Flags, Pattern};
use tine_utils::report::Result;

use super::{Document, Edit, Style};
use crate::host::charset::Charset;
use crate::host::regex;
use crate::module::{Context, Module, Plan};

args! {
    pub struct Replace {
        document: Document,
        regexp: String,
        replace: String = "",
        after: Option<String>,
        before: Option<String>,
    }
}

impl Module for Replace {
    const OPTION_ORDER: &str = "path regexp replace after before backup validate encoding";
    const RESULT_ORDER: &str = "rc * msg changed";
    const FALLS_BACK_FOR: &str = Charset::FALLS_BACK_FOR;

    fn check_support(&self) -> Result<()> {
        regex::check_support(self.bounds().iter().chain([&self.regexp]))?;
        self.document.encoding().map(drop)
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let missing = || failure!("Path {} does not exist !", self.document.path).with("rc", 257);
        let text = self
            .document
            .read(Style::Replace, context)?
            .ok_or_else(missing)?;
        let range = match self.bounds() {
            None => 0..text.len(),
            Some(bounds) if let Some(range) = section(&bounds, &text)? => range,
            Some(bounds) => {
                let message = format!(
                    "Pattern for before/after params did not match the given file: {bounds}"
                );
                return Ok(report!("rc": 0, "msg": message, "changed": false).into());
            }
        };

        let (replaced, count) = Pattern::new(
            &self.regexp,
            Flags {
                multiline: true,
                ..Flags::default()
            },
        )?
        .subn(&self.replace, &text[range.clone()], 0)
        .map_err(|error| failure!("Unable to process replace due to error: {error}"))?;

        let after = [&text[..range.start], &replaced, &text[range.end..]].concat();
        let summary = (after != text).then(|| format!("{count} replacements made"));
        let edit = Edit {
            before: Some(text),
            after,
            summary,
            style: Style::Replace,
        };
        self.document.plan(edit, report!("rc": 0), context)
    }
}

impl Replace {
    /// A pattern for the part of the file that `after` and `before` leave.
    fn bounds(&self) -> Option<String> {
        let after = self.after.given();
        let before = self.before.given();
        let shortest = if after.and(before).is_some() { "?" } else { "" };
        after.or(before).map(|_| {
            format!(
                "{}(?P<subsection>.*{shortest}){}",
                after.unwrap_or(""),
                before.unwrap_or("")
            )
        })
    }
}

fn section(bounds: &str, text: &str) -> Result<Option<Range<usize>>> {
    let pattern = Pattern::new(
        bounds,
        Flags {
            dot_all: true,
            ..Flags::default()
        },
    )?;
    Ok(pattern
        .search(text)?
        .and_then(|found| found.span(pattern.group_number("subsection")?)))
}
