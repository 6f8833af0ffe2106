//! YAML for people: a task's result with `result_format=yaml`, and the like.

use super::scalar::is_printable;
use super::writer::is_break;
use super::{Node, Options, Scalar, Style, document};
use crate::value::Value;

/// Keys are sorted, and text of several lines is a block. If `lossy`, it is tidied until a block can hold it.
pub fn readable(value: &Value, indent: i64, lossy: bool) -> String {
    document(&node(value, lossy), &Options { indent, flow: Some(false), ..Options::default() })
}

fn node(value: &Value, lossy: bool) -> Node {
    match value {
        Value::List(items) => Node::Sequence(items.iter().map(|item| node(item, lossy)).collect()),
        Value::Dict(dict) => {
            let mut entries: Vec<_> = dict.iter().collect();
            if dict.keys().all(|key| key.as_str().is_some()) || dict.keys().all(|key| key.as_int().is_some()) {
                entries.sort_by_key(|(key, _)| (key.as_str(), key.as_int()));
            }
            Node::Mapping(entries.into_iter().map(|(key, value)| (node(key, lossy), node(value, lossy))).collect())
        }
        Value::Str(text) if text.contains(|c| c != '\r' && is_break(c)) => {
            let text = if lossy { tidy(text).into() } else { text.clone() };
            Node::Scalar(Scalar { text, is_string: true, tag: None, style: Some(Style::Literal) })
        }
        scalar => scalar.into(),
    }
}

/// Expands tabs, and drops control characters and the spaces at the end of each line.
fn tidy(text: &str) -> String {
    let (mut tidied, mut column) = (String::new(), 0);
    for c in text.trim_end().chars() {
        let width = if c == '\t' { 8 - column % 8 } else { 1 };
        column = if matches!(c, '\n' | '\r') { 0 } else { column + width };
        match c {
            '\t' => tidied += &" ".repeat(width),
            '\n' | '\u{85}' | '\u{2028}' | '\u{2029}' => {
                tidied.truncate(tidied.trim_end_matches(' ').len());
                tidied.push(c);
            }
            _ if is_printable(c) || c > '\u{ffff}' => tidied.push(c),
            _ => {}
        }
    }
    tidied
}
