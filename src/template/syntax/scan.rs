//! Cuts a template into text and tags, and trims the whitespace around tags as Jinja does.

use super::outline::Outline;
use super::tokens::{self, Token};
use super::{Source, Syntax, SyntaxError};
use crate::template::stdlib::text::is_space;

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Variable,
    Block,
    Comment,
    LineStatement,
    LineComment,
}

struct Scanner<'a> {
    text: &'a str,
    /// What is still to be read: a suffix of `text`.
    rest: &'a str,
    line: u32,
    source: Source,
    syntax: &'a Syntax,
    outline: Outline,
}

pub fn outline(
    text: &str,
    first_line: u32,
    source: Source,
    syntax: &Syntax,
) -> Result<Outline, SyntaxError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let text = text
        .strip_suffix('\n')
        .filter(|_| !syntax.keep_trailing_newline)
        .unwrap_or(&text);
    let mut scanner = Scanner {
        text,
        rest: text,
        line: first_line,
        source,
        syntax,
        outline: Outline::default(),
    };
    let scanned = if source == Source::Expression {
        scanner.expression()
    } else {
        scanner.template()
    };
    scanned.map_err(|cause| SyntaxError::new(cause, scanner.line))?;
    Ok(scanner.outline)
}

impl<'a> Scanner<'a> {
    fn expression(&mut self) -> Result<(), String> {
        let tokens = self.tokens(true, |rest| rest.is_empty().then_some(rest))?;
        self.outline.is_expression = true;
        self.outline.add_expression(tokens, 1)
    }

    fn template(&mut self) -> Result<(), String> {
        while let Some((start, tag, after)) = self.next_tag() {
            let after = self.text_before_tag(start, tag, after);
            self.advance_to(after);
            self.tag(tag)?;
        }
        self.add_text(self.rest);
        Ok(())
    }

    fn advance_to(&mut self, rest: &'a str) {
        let passed = &self.rest[..self.rest.len() - rest.len()];
        self.line += passed.bytes().filter(|byte| *byte == b'\n').count() as u32;
        self.rest = rest;
    }

    fn add_text(&mut self, text: &str) {
        self.outline
            .add_text(text.replace('\n', &self.syntax.newline_sequence));
    }

    /// What precedes a place in `rest`, from the very start of the template.
    fn before(&self, offset: usize) -> &'a str {
        &self.text[..self.text.len() - self.rest.len() + offset]
    }

    /// Where in `rest` the next tag starts, and what follows its delimiter.
    fn next_tag(&self) -> Option<(usize, Tag, &'a str)> {
        let syntax = self.syntax;
        let mut starts: Vec<(&str, Tag)> = vec![
            (&syntax.variable_start_string, Tag::Variable),
            (&syntax.block_start_string, Tag::Block),
            (&syntax.comment_start_string, Tag::Comment),
        ];
        starts.extend(
            syntax
                .line_statement_prefix
                .as_deref()
                .map(|prefix| (prefix, Tag::LineStatement)),
        );
        starts.extend(
            syntax
                .line_comment_prefix
                .as_deref()
                .map(|prefix| (prefix, Tag::LineComment)),
        );
        starts.sort_by_key(|(start, _)| std::cmp::Reverse(start.len()));
        let may_start = |c: char| starts.iter().any(|(start, _)| start.starts_with(c));
        self.rest.match_indices(may_start).find_map(|(at, _)| {
            starts.iter().find_map(|(start, tag)| {
                let after = self.rest[at..].strip_prefix(start)?;
                if !matches!(tag, Tag::LineStatement | Tag::LineComment) {
                    return Some((at, *tag, after));
                }
                let at = self.rest[..at].trim_end_matches([' ', '\t']).len();
                (*tag == Tag::LineComment || starts_line(self.before(at)))
                    .then_some((at, *tag, after))
            })
        })
    }

    /// Adds the text up to a tag, less the whitespace that the tag removes. Returns `after` without
    /// its `-` or `+`.
    fn text_before_tag(&mut self, start: usize, tag: Tag, after: &'a str) -> &'a str {
        let mut text = &self.rest[..start];
        if after.starts_with('-') {
            text = text.trim_end_matches(is_space);
        } else if self.syntax.lstrip_blocks && tag != Tag::Variable && !after.starts_with('+') {
            let trimmed = text.trim_end_matches(|c| c != '\n' && is_space(c));
            if starts_line(self.before(trimmed.len())) {
                text = trimmed;
            }
        }
        self.add_text(text);
        after.strip_prefix(['-', '+']).unwrap_or(after)
    }

    fn tag(&mut self, tag: Tag) -> Result<(), String> {
        let (line, syntax) = (self.line, self.syntax);
        match tag {
            Tag::Variable => {
                let tokens = self.tokens(self.source.is_file(), |rest| {
                    trimming_end(rest, &syntax.variable_end_string)
                        .or_else(|| rest.strip_prefix(&*syntax.variable_end_string))
                })?;
                self.outline.add_output(tokens, line)
            }
            Tag::Block => match self.after_raw_start() {
                Some(after) => self.raw(after),
                None => {
                    let tokens = self.tokens(true, |rest| {
                        block_end(rest, &syntax.block_end_string, syntax)
                    })?;
                    self.outline.add_statement(tokens, line)
                }
            },
            Tag::LineStatement => {
                let tokens = self.tokens(true, line_end)?;
                self.outline.add_statement(tokens, line)
            }
            Tag::Comment => {
                let end = self
                    .rest
                    .find(&*syntax.comment_end_string)
                    .ok_or("Missing end of comment tag")?;
                let sign = usize::from(self.rest[..end].ends_with(['-', '+']));
                let after = block_end(&self.rest[end - sign..], &syntax.comment_end_string, syntax);
                self.advance_to(after.unwrap_or_default());
                Ok(())
            }
            Tag::LineComment => {
                self.advance_to(self.rest.trim_start_matches(|c| c != '\n'));
                Ok(())
            }
        }
    }

    fn tokens(
        &mut self,
        escapes: bool,
        end: impl Fn(&'a str) -> Option<&'a str>,
    ) -> Result<Vec<Token<'a>>, String> {
        let (tokens, after) = tokens::read(self.rest, escapes, &self.syntax.newline_sequence, end)?;
        self.advance_to(after);
        Ok(tokens)
    }

    /// Unlike other tags, `{% raw %}` keeps the newline after it.
    fn after_raw_start(&self) -> Option<&'a str> {
        let rest = after_word(self.rest, "raw")?;
        trimming_end(rest, &self.syntax.block_end_string)
            .or_else(|| rest.strip_prefix(&*self.syntax.block_end_string))
    }

    fn raw(&mut self, contents: &'a str) -> Result<(), String> {
        self.advance_to(contents);
        let syntax = self.syntax;
        let end = contents
            .match_indices(&*syntax.block_start_string)
            .find_map(|(start, delimiter)| {
                let inside = &contents[start + delimiter.len()..];
                let rest = after_word(inside.strip_prefix(['-', '+']).unwrap_or(inside), "endraw")?;
                Some((
                    start,
                    inside,
                    block_end(rest, &syntax.block_end_string, syntax)?,
                ))
            });
        let (start, inside, after) = end.ok_or("Missing end of raw directive")?;
        self.text_before_tag(start, Tag::Block, inside);
        self.advance_to(after);
        Ok(())
    }
}

fn starts_line(before: &str) -> bool {
    before.is_empty() || before.ends_with('\n')
}

fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    Some(
        text.trim_start_matches(is_space)
            .strip_prefix(word)?
            .trim_start_matches(is_space),
    )
}

fn trimming_end<'a>(text: &'a str, delimiter: &str) -> Option<&'a str> {
    Some(
        text.strip_prefix('-')?
            .strip_prefix(delimiter)?
            .trim_start_matches(is_space),
    )
}

fn block_end<'a>(text: &'a str, delimiter: &str, syntax: &Syntax) -> Option<&'a str> {
    trimming_end(text, delimiter)
        .or_else(|| text.strip_prefix('+')?.strip_prefix(delimiter))
        .or_else(|| {
            let after = text.strip_prefix(delimiter)?;
            Some(
                after
                    .strip_prefix('\n')
                    .filter(|_| syntax.trim_blocks)
                    .unwrap_or(after),
            )
        })
}

/// A line statement takes the blank lines after it too.
fn line_end(text: &str) -> Option<&str> {
    match text.find(|c| !is_space(c)) {
        Some(next_word) => Some(&text[text[..next_word].rfind('\n')? + 1..]),
        None => Some(""),
    }
}
