//! A condition is rendered as a template, and the text that results is its expression.
//!
//! That must not make code of a host's text. So if the template has read anything that the user did
//! not write, what it puts out is used only as data: as a literal, or within the user's quotes.

use std::fmt::Write;
use std::sync::Arc;

use super::output::{Joining, read};
use super::watched::Watched;
use super::{Manner, lone_variable};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event;
use crate::template::Templar;
use crate::template::eval::{Scope, Usage};
use crate::template::object::Object;
use crate::template::syntax::tree::{Statement, Template};
use crate::template::syntax::{Source, Syntax};
use crate::template::templar::{parse_trusted, untrusted_expression};
use crate::value::literal::Dialect;
use crate::value::{Str, Value};

pub fn condition(templar: &Templar, manner: Manner, condition: &Value) -> Result<bool> {
    let config = templar.engine().config();
    let is_strict = !config.flag(Setting::AllowBrokenConditionals);

    let result = match condition {
        Value::Str(text) if !text.is_empty() => outcome(templar, manner, text)?,
        Value::Str(_) | Value::None if is_strict => {
            fail!("Empty conditional expressions are not allowed.")
        }
        Value::Str(_) | Value::None => true.into(),
        other => templar.render(other)?.into(),
    };

    let truth = result.is_truthy()?;
    if is_strict && result.type_name() != "bool" {
        fail!(
            "Conditional result was of type '{}'. It must be a boolean, since \
             allow_broken_conditionals is off.",
            result.type_name()
        );
    }
    Ok(truth)
}

fn outcome(templar: &Templar, manner: Manner, text: &Str) -> Result<Object> {
    let scope = Scope::new(templar);

    // `'{{' in line` is an expression, and no template.
    let template = text
        .may_be_template()
        .then(|| templar.engine().parse_string(text).ok());
    let Some(template) = template.flatten() else {
        return scope.run(&parse_trusted(&scope, text)?, text, Usage::Value);
    };

    event::warn(format!(
        "conditional statements should not include jinja2 templating delimiters such as \
         {{{{ }}}} or {{% %}}. Found: {}",
        text.origin().map(|at| at.quote(text)).unwrap_or_default()
    ));
    match assemble(templar, manner, &template, text)? {
        Assembled::Value(value) => Ok(value),
        Assembled::Expression(expression) if expression.is_empty() => Ok(false.into()),
        Assembled::Expression(expression) => run(&scope, &expression),
    }
}

/// What `{{ expression }}` gives, for an expression that may itself be the result of a template.
pub fn evaluate_rendered(scope: &Scope, manner: Manner, text: &Str) -> Result<Object> {
    let in_braces = |expression: &str| format!("{{{{ {expression} }}}}");

    if !text.is_trusted() {
        return Err(data_as_code());
    }
    if !text.may_be_template() {
        let strict = scope.outermost(|manner| manner.forgiving(false));
        return strict.open(&text.derive(in_braces(text)).into()).defined();
    }

    let template = scope.engine().parse_string(text)?;
    let expression = match assemble(scope.templar(), manner, &template, text)? {
        Assembled::Value(value) => return Ok(value),
        Assembled::Expression(expression) => expression,
    };
    match lone_variable(scope, &in_braces(&expression))? {
        Some(value) => Ok(value.into()),
        None => manner.join(vec![manner.piece(run(scope, &expression)?)?]),
    }
}

/// The text has no mark, so no lookup renders a template that is within one of its strings. Nor is
/// its parse kept, since each host may bring another.
fn run(scope: &Scope, expression: &str) -> Result<Object> {
    let text = Str::from(expression);
    let template = scope
        .engine()
        .parse(&text, Source::Expression, &Syntax::default())?;
    scope.run(&template, &text, Usage::Value)
}

enum Assembled {
    /// The template has given something other than text.
    Value(Object),
    Expression(String),
}

fn assemble(
    templar: &Templar,
    manner: Manner,
    template: &Arc<Template>,
    text: &Str,
) -> Result<Assembled> {
    let watched = Watched::new(templar.variables());
    let scope = Scope::new(&templar.with_variables(watched.clone()));

    // Only then is there one piece of output for each statement.
    let is_flat = template
        .body
        .iter()
        .all(|it| matches!(it.statement, Statement::Text(_) | Statement::Output(_)));
    let pieces = if is_flat {
        let apart = scope.outermost(|manner| manner.joining(Joining::Apart));
        apart.run(template, text, Usage::Value)?.items()?
    } else {
        vec![scope.run(template, text, Usage::Value)?.defined()?]
    };

    let whole = manner.join(pieces.clone())?;
    let Some(whole_text) = whole.as_str() else {
        return Ok(Assembled::Value(whole));
    };
    if !watched.has_read_outside() {
        return Ok(Assembled::Expression(whole_text.into()));
    }

    let mut expression = Splice::default();
    for (piece, located) in pieces.iter().zip(&template.body) {
        let piece = piece.to_text()?;
        if piece.is_trusted() || (is_flat && matches!(located.statement, Statement::Text(_))) {
            expression.add_code(&piece);
        } else {
            expression.add_data(&piece)?;
        }
    }
    Ok(Assembled::Expression(expression.text))
}

/// An expression that is put together from code and data.
#[derive(Default)]
struct Splice {
    text: String,
    open_quote: Option<char>,
    is_after_backslash: bool,
}

impl Splice {
    fn add_code(&mut self, code: &str) {
        for letter in code.chars() {
            match (self.open_quote, letter) {
                _ if self.is_after_backslash => self.is_after_backslash = false,
                (Some(_), '\\') => self.is_after_backslash = true,
                (Some(quote), _) if letter == quote => self.open_quote = None,
                (None, '\'' | '"') => self.open_quote = Some(letter),
                _ => {}
            }
        }
        self.text += code;
    }

    fn add_data(&mut self, data: &str) -> Result<()> {
        match self.open_quote {
            _ if data.is_empty() => {}
            Some(_) if !self.is_after_backslash => {
                for letter in data.chars() {
                    let _infallible = match letter {
                        '\'' | '"' | '\\' => write!(self.text, "\\{letter}"),
                        _ => self.text.write_char(letter),
                    };
                }
            }
            None if let Some(value) = read(Dialect::OutputOrJson, data.trim()) => {
                self.text += &value.repr();
            }
            _ => return Err(data_as_code()),
        }
        Ok(())
    }
}

fn data_as_code() -> Error {
    untrusted_expression().with_help(
        "Text from a host, a lookup or an earlier task cannot be part of an expression. Name the \
         variable without {{ }} around it.",
    )
}
