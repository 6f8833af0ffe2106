//! `result_format = yaml`

use crate::value::{Dict, Value};
use crate::yaml::emit::{self, Node, Options, Scalar, Style};

const LINE_BREAKS: [char; 4] = ['\n', '\u{85}', '\u{2028}', '\u{2029}'];

/// Indented by four, or by `indent` if pretty. A pretty result gives up exactness so that text of
/// several lines can stand as a block.
pub fn dump(mut data: Dict, is_pretty: bool, indent: Option<usize>, width: usize) -> String {
    let margin = indent.filter(|width| is_pretty && *width > 0).unwrap_or(4);
    for (stream, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
        if is_pretty && data.contains(stream) && data.contains(lines) {
            data.insert(lines, "<omitted>");
        }
    }
    let options = Options {
        indent: if is_pretty { margin.max(2) as i64 } else { 2 },
        width: width as i64,
        flow: Some(false),
        ..Options::default()
    };
    let text = emit::document(&node(&data.into(), is_pretty), &options);
    text.split_inclusive('\n')
        .map(|line| {
            if line.trim().is_empty() {
                line.into()
            } else {
                format!("{:margin$}{line}", "")
            }
        })
        .collect()
}

fn node(value: &Value, is_pretty: bool) -> Node {
    match value {
        Value::List(items) => {
            Node::Sequence(items.iter().map(|item| node(item, is_pretty)).collect())
        }
        Value::Dict(dict) => {
            let mut entries: Vec<_> = dict.iter().collect();
            entries.sort_by_cached_key(|(key, _)| key.to_text());
            Node::Mapping(
                entries
                    .into_iter()
                    .map(|(key, value)| (node(key, is_pretty), node(value, is_pretty)))
                    .collect(),
            )
        }
        Value::Str(text) if text.contains(LINE_BREAKS) => {
            let text = if is_pretty {
                fit_for_block(text).into()
            } else {
                text.clone()
            };
            Node::Scalar(Scalar {
                text,
                tag: "!!str",
                style: Some(Style::Literal),
            })
        }
        scalar => scalar.into(),
    }
}

/// A block cannot hold tabs, control characters, or spaces at the end of a line.
fn fit_for_block(text: &str) -> String {
    let fit_line = |line: &str| {
        let mut fitted = String::new();
        for c in line.chars().filter(|c| *c == '\t' || !c.is_control()) {
            let count = if c == '\t' {
                8 - fitted.chars().count() % 8
            } else {
                1
            };
            fitted.extend(std::iter::repeat_n(if c == '\t' { ' ' } else { c }, count));
        }
        fitted.trim_end_matches(' ').to_owned()
    };
    text.trim_end()
        .split('\n')
        .map(fit_line)
        .collect::<Vec<_>>()
        .join("\n")
}
