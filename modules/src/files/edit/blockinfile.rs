//! `blockinfile`: keeps some lines in a file, between two marker lines.

use tine_utils::args::{Presence, Rule};
use tine_utils::pattern::Pattern;
use tine_utils::release::Change;
use tine_utils::report::{Report, Result};

use super::{Document, Edit, Style, compile};
use crate::host::charset::Charset;
use crate::host::regex;
use crate::module::{Context, Module, Plan};

args! {
    pub struct Blockinfile {
        document: Document,
        state: Presence = "present",
        marker: String = "# {mark} ANSIBLE MANAGED BLOCK",
        #[aliases("content")] block: String = "",
        insertafter: Option<String>,
        insertbefore: Option<String>,
        create: bool = false,
        marker_begin: String = "BEGIN",
        marker_end: String = "END",
        append_newline: bool = false,
        prepend_newline: bool = false,
    }
}

impl Module for Blockinfile {
    const OPTION_ORDER: &str = "path state marker block insertafter insertbefore create backup validate marker_begin \
        marker_end append_newline prepend_newline encoding";
    const RESULT_ORDER: &str = "changed msg *";
    const RULES: &[Rule] = &[Rule::Exclusive(&["insertbefore", "insertafter"])];
    const FALLS_BACK_FOR: &str = Charset::FALLS_BACK_FOR;

    fn check_support(&self) -> Result<()> {
        regex::check_support(self.insertafter.iter().chain(&self.insertbefore))?;
        self.document.encoding().map(drop)
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let path = &self.document.path;
        let before = self.document.read(Style::Block, context)?;
        if before.is_none() && !self.create {
            return Err(failure!("Path {path} does not exist !").with("rc", 257));
        }
        if before.is_none() && self.state == Presence::Absent {
            return Ok(report!("changed": false, "msg": format!("File {path} not present")).into());
        }
        let after = self.rewrite(before.as_deref().unwrap_or_default(), context)?;
        let summary = match &before {
            Some(before) if *before == after => None,
            None => Some("File created".into()),
            Some(_) if self.has_block() => Some("Block inserted".into()),
            Some(_) => Some("Block removed".into()),
        };
        let edit = Edit {
            before,
            after,
            summary,

            style: Style::Block,
        };
        self.document.plan(edit, Report::default(), context)
    }
}

impl Blockinfile {
    fn has_block(&self) -> bool {
        self.state == Presence::Present && !self.block.is_empty()
    }

    fn rewrite(&self, text: &str, context: &Context) -> Result<String> {
        let mark = Pattern::for_bytes("{mark}")?;
        let begin = mark.sub(&self.marker_begin, &self.marker, 0)? + "\n";
        let end = mark.sub(&self.marker_end, &self.marker, 0)? + "\n";
        let lines = split_lines(text, context);
        let last = |marker: &str| lines.iter().rposition(|line| *line == marker);
        let (from, to) = match last(&begin).zip(last(&end)) {
            Some((begin, end)) => (begin.min(end), begin.max(end) + 1),
            None => self
                .position(text, &lines, context)
                .map(|position| (position, position))?,
        };
        let is_present = self.state == Presence::Present;
        let mut result = lines[..from].concat();
        if from > 0 && !result.ends_with('\n') {
            result.push('\n');
        }
        if is_present && self.prepend_newline && from > 0 && lines[from - 1] != "\n" {
            result.push('\n');
        }
        if self.has_block() {
            result.extend([
                begin.as_str(),
                &self.block,
                if self.block.ends_with('\n') { "" } else { "\n" },
                &end,
            ]);
        }
        if is_present && self.append_newline && lines.get(to).is_some_and(|next| *next != "\n") {
            result.push('\n');
        }
        Ok(result + &lines[to..].concat())
    }

    /// The line before which a new block goes.
    fn position(&self, text: &str, lines: &[&str], context: &Context) -> Result<usize> {
        let (anchor, is_after) = match (self.insertafter.as_deref(), self.insertbefore.as_deref()) {
            (None, Some("BOF")) => return Ok(0),
            (None, Some(anchor)) => (anchor, false),
            (Some("EOF") | None, _) => return Ok(lines.len()),
            (Some(anchor), _) => (anchor, true),
        };
        let pattern = compile(anchor, context)?;
        let inline_flags = anchor
            .strip_prefix("(?")
            .and_then(|rest| rest.split_once(')'))
            .map_or("", |(flags, _)| flags);
        let mut anchored = None;
        if inline_flags.contains('m') && inline_flags.chars().all(char::is_alphabetic) {
            let offset = pattern.search(text)?.map(|found| {
                if is_after {
                    found.range().end
                } else {
                    found.range().start
                }
            });
            anchored = offset.map(|offset| text[..offset].matches('\n').count());
        } else {
            for (index, line) in lines.iter().enumerate() {
                anchored = pattern.is_found(line)?.then_some(index).or(anchored);
            }
        }
        Ok(anchored.map_or(lines.len(), |index| {
            lines.len().min(index + usize::from(is_after))
        }))
    }
}

/// Lines with their ends, of which Python knows more in text than in bytes.
fn split_lines<'a>(mut text: &'a str, context: &Context) -> Vec<&'a str> {
    let is_text = context.has(Change::EditsReadText);
    let is_end = |letter| match letter {
        '\r' | '\n' => true,
        '\x0b' | '\x0c' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}' => is_text,
        _ => false,
    };

    let mut lines = Vec::new();
    while !text.is_empty() {
        let length = match text.match_indices(is_end).next() {
            Some((start, _)) if text[start..].starts_with("\r\n") => start + 2,
            Some((start, end)) => start + end.len(),
            None => text.len(),
        };
        let (line, rest) = text.split_at(length);
        lines.push(line);
        text = rest;
    }
    lines
}
