//! What a template or an expression gives, where that shows without running it.

use crate::loader::short_name;
use crate::template::syntax::tree::{Body, Expr, Operator, Statement};
use crate::template::text_mode::container_or_boolean;
use crate::value::Value;

const NUMBER_FILTERS: &str =
    "abs count float human_to_bytes int length log pow root round wordcount";
const OTHER_FILTERS: &str = "basename dict2items difference dirname flatten intersect join list \
    lower map regex_findall regex_replace regex_search reject rejectattr replace select selectattr \
    sort split string trim union unique upper";

/// Of a registered result.
const RESULT_KEYS: &str = "files matched rc results stderr stderr_lines stdout stdout_lines";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn method(expr: &Expr) -> &str {
    match expr {
        Expr::Call(callee, _) if let Expr::Attribute(_, name) = &**callee => name,
        _ => "",
    }
}

pub fn is_number(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(value) => matches!(value, Value::Int(_) | Value::Float(_)),
        Expr::Negate(_) => true,
        Expr::Arithmetic(Operator::Add, left, right) => is_number(left) || is_number(right),
        Expr::Arithmetic(Operator::Multiply, left, right) => {
            !is_no_number(left) && !is_no_number(right)
        }
        Expr::Arithmetic(Operator::Remainder, left, right) => {
            !is_no_number(left) && is_number(right)
        }
        Expr::Arithmetic(..) => true,
        Expr::If {
            then, otherwise, ..
        } => is_number(then) || otherwise.as_deref().is_some_and(is_number),
        Expr::Filter(_, filter) => is_among(NUMBER_FILTERS, short_name(&filter.name)),
        other => matches!(method(other), "count" | "find" | "index" | "rfind"),
    }
}

/// Text, a list or a dict.
fn is_no_number(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(value) => value.as_str().is_some(),
        Expr::Embedded(_) | Expr::Concat(_) | Expr::Slice(..) => true,
        Expr::List(_) | Expr::Tuple(_) | Expr::Dict(_) => true,
        Expr::Filter(_, filter) => is_among(OTHER_FILTERS, short_name(&filter.name)),
        other => matches!(method(other), "lower" | "split" | "strip" | "upper"),
    }
}

pub fn is_no_boolean(expr: &Expr) -> bool {
    match expr {
        Expr::And(left, right) | Expr::Or(left, right) => {
            is_no_boolean(left) || is_no_boolean(right)
        }
        Expr::Attribute(_, key) => is_among(RESULT_KEYS, key),
        Expr::Arithmetic(..) | Expr::Constant(Value::None) => true,
        other => is_number(other) || is_no_number(other),
    }
}

/// Whether the output may be text that reads as a list, a dict or a boolean, or may be nothing.
pub fn may_be_data_or_nothing(body: &Body) -> bool {
    [true, false].into_iter().any(|conditions_hold| {
        let mut pieces = Vec::new();
        add_sample(&mut pieces, body, conditions_hold);
        pieces.is_empty() || container_or_boolean(&pieces.concat()).is_some()
    })
}

/// The output if each loop runs once, and each value that is not known is 0.
fn add_sample<'a>(pieces: &mut Vec<&'a str>, body: &'a Body, conditions_hold: bool) {
    for located in body {
        match &located.statement {
            Statement::Text(text) => pieces.extend(text.as_str()),
            Statement::Output(expr) => pieces.push(sample_value(expr, conditions_hold)),
            Statement::If {
                branches,
                otherwise,
            } => {
                let first = branches.first().filter(|_| conditions_hold);
                let taken = first.map_or(otherwise, |(_, body)| body);
                add_sample(pieces, taken, conditions_hold);
            }
            Statement::For(looping) => add_sample(pieces, &looping.body, conditions_hold),
            Statement::With(_, body) => add_sample(pieces, body, conditions_hold),
            Statement::Own { .. } | Statement::Set(..) | Statement::Do(_) | Statement::Macro(_) => {
            }
            Statement::Capture {
                target: Some(_), ..
            } => {}
            _ => pieces.push("0"),
        }
    }
}

fn sample_value(expr: &Expr, conditions_hold: bool) -> &str {
    match expr {
        Expr::Constant(Value::Str(text)) => text,
        Expr::If { then, .. } if conditions_hold => sample_value(then, conditions_hold),
        Expr::If { otherwise, .. } => otherwise
            .as_ref()
            .map_or("", |other| sample_value(other, conditions_hold)),
        _ => "0",
    }
}
