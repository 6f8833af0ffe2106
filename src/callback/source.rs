//! The lines of a file that lead up to a fault, with a caret under it.

use std::fs;
use std::path::Path;

use unicode_width::UnicodeWidthStr;

use crate::value::Origin;
use crate::vault::is_encrypted;

const LINES_BEFORE: usize = 2;
const MAX_LINE_LENGTH: usize = 120;

/// Empty if there is nothing to show. Of a vault, nothing is.
pub fn excerpt(origin: &Origin) -> String {
    let path = Path::new(&*origin.file);
    let readable = (origin.line > 0 && path.is_file())
        .then(|| fs::read(path).ok())
        .flatten();
    let Some(bytes) = readable.filter(|bytes| !is_encrypted(bytes)) else {
        return String::new();
    };
    let text = String::from_utf8_lossy(&bytes);
    let last = origin.line as usize;
    let width = last.to_string().len();

    let mut excerpt = String::from("\n");
    for (line, number) in text
        .trim_start_matches('\u{feff}')
        .lines()
        .zip(1..=last)
        .skip(last.saturating_sub(LINES_BEFORE + 1))
    {
        let start = |length| {
            line.replace('\t', " ")
                .chars()
                .take(length)
                .collect::<String>()
        };
        excerpt += format!("\n{number:width$} {}", start(MAX_LINE_LENGTH)).trim_end_matches(' ');
        let column = origin.column as usize;
        if number == last && (1..=MAX_LINE_LENGTH).contains(&column) {
            excerpt += &format!(
                "\n{}^ column {column}",
                " ".repeat(width + 1 + start(column - 1).width())
            );
        }
    }
    excerpt
}
