//! Delimiters and the treatment of whitespace, which a task or a `#jinja2:` header may change.

use std::borrow::Cow;

use super::{SyntaxError, literal};
use crate::value::Value;
use crate::value::escapes::unescape;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub block_start_string: Cow<'static, str>,
    pub block_end_string: Cow<'static, str>,
    pub variable_start_string: Cow<'static, str>,
    pub variable_end_string: Cow<'static, str>,
    pub comment_start_string: Cow<'static, str>,
    pub comment_end_string: Cow<'static, str>,
    pub line_statement_prefix: Option<String>,
    pub line_comment_prefix: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline_sequence: Cow<'static, str>,
    pub keep_trailing_newline: bool,
}

impl Default for Syntax {
    fn default() -> Syntax {
        Syntax {
            block_start_string: "{%".into(),
            block_end_string: "%}".into(),
            variable_start_string: "{{".into(),
            variable_end_string: "}}".into(),
            comment_start_string: "{#".into(),
            comment_end_string: "#}".into(),
            line_statement_prefix: None,
            line_comment_prefix: None,
            trim_blocks: true,
            lstrip_blocks: false,
            newline_sequence: "\n".into(),
            keep_trailing_newline: false,
        }
    }
}

const HEADER: &str = "#jinja2:";

impl Syntax {
    /// Whether the text has a header or the start of a tag. Other text is never touched.
    pub fn is_used_in(&self, text: &str) -> bool {
        text.starts_with(HEADER) || self.starts().iter().any(|start| text.contains(start))
    }

    /// Whether the text has a header, or both starts and ends with a tag.
    pub fn surrounds(&self, text: &str) -> bool {
        let ends: [&str; 3] = [
            &self.block_end_string,
            &self.variable_end_string,
            &self.comment_end_string,
        ];
        text.starts_with(HEADER)
            || (self.starts().iter().any(|start| text.starts_with(start))
                && ends.iter().any(|end| text.ends_with(end)))
    }

    fn starts(&self) -> [&str; 3] {
        [
            &self.block_start_string,
            &self.variable_start_string,
            &self.comment_start_string,
        ]
    }

    /// Sets an option by the name that Jinja gives it.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), String> {
        let wrong = |wanted: &str| format!("the option '{name}' must be {wanted}, not {value:?}");
        let text = || {
            value
                .as_str()
                .filter(|text| !text.is_empty())
                .map(String::from)
                .ok_or_else(|| wrong("a string"))
        };
        let prefix = || {
            if value.is_none() {
                Ok(None)
            } else {
                text().map(Some)
            }
        };
        let flag = || value.as_bool().ok_or_else(|| wrong("True or False"));
        match name {
            "block_start_string" => self.block_start_string = text()?.into(),
            "block_end_string" => self.block_end_string = text()?.into(),
            "variable_start_string" => self.variable_start_string = text()?.into(),
            "variable_end_string" => self.variable_end_string = text()?.into(),
            "comment_start_string" => self.comment_start_string = text()?.into(),
            "comment_end_string" => self.comment_end_string = text()?.into(),
            "line_statement_prefix" => self.line_statement_prefix = prefix()?,
            "line_comment_prefix" => self.line_comment_prefix = prefix()?,
            "trim_blocks" => self.trim_blocks = flag()?,
            "lstrip_blocks" => self.lstrip_blocks = flag()?,
            "keep_trailing_newline" => self.keep_trailing_newline = flag()?,
            "newline_sequence" => match value.as_str() {
                Some("\n" | "\r" | "\r\n") => self.newline_sequence = text()?.into(),
                _ => return Err(wrong(r"one of \n, \r and \r\n")),
            },
            _ => return Err(format!("Invalid '{HEADER}' override key '{name}'.")),
        }
        Ok(())
    }

    /// The syntax that holds for a template, its text after any header, and the line on which that
    /// starts.
    pub(super) fn with_header<'t>(
        &self,
        text: &'t str,
    ) -> Result<(Syntax, &'t str, u32), SyntaxError> {
        let fail = |cause: String| SyntaxError::new(cause, 1);
        let mut syntax = self.clone();
        let (mut body, mut first_line) = (text, 1);
        if let Some(rest) = text.strip_prefix(HEADER) {
            let (header, rest) = rest
                .split_once('\n')
                .ok_or_else(|| fail(format!("Missing newline after '{HEADER}' override.")))?;
            header
                .split(',')
                .try_for_each(|pair| syntax.set_from_header(pair))
                .map_err(fail)?;
            (body, first_line) = (rest, 2);
        }
        let [block, variable, comment] = syntax.starts();
        if block == variable || variable == comment || comment == block {
            return Err(fail(
                "Block, variable and comment start strings must be different.".into(),
            ));
        }
        Ok((syntax, body, first_line))
    }

    fn set_from_header(&mut self, pair: &str) -> Result<(), String> {
        if pair.trim().is_empty() {
            return Err(format!("Empty '{HEADER}' override pair not allowed."));
        }
        let (name, written) = pair.split_once(':').ok_or_else(|| {
            format!("Missing key-value separator `:` in '{HEADER}' override pair '{pair}'.")
        })?;
        let value = match written.trim() {
            "True" => Value::Bool(true),
            "False" => Value::Bool(false),
            "None" => Value::None,
            quoted => match literal::string(quoted) {
                Some((contents, "")) => unescape(contents, unicode_names2::character)?.into(),
                _ => {
                    return Err(format!(
                        "'{quoted}' in the '{HEADER}' header is not True, False or a quoted string"
                    ));
                }
            },
        };
        self.set(name.trim(), &value)
    }
}
