//! Python's regular expressions, for modules and for template filters alike.

mod glob;
mod replacement;
mod syntax;

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use fancy_regex::{Regex, RegexBuilder, RegexInput};

pub use glob::Glob;
use replacement::Replacement;
use syntax::Subject;

/// Past this many steps back a search fails rather than hangs.
const BACKTRACK_LIMIT: usize = 100_000_000;

/// The flags of `re.compile`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
    pub verbose: bool,
    pub ascii: bool,
}

/// A bad pattern or replacement, or a search that took too long.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<fancy_regex::Error> for Error {
    fn from(error: fancy_regex::Error) -> Self {
        Self(error.to_string())
    }
}

type Result<T> = std::result::Result<T, Error>;

/// A compiled pattern.
///
/// Unicode classes are slow to compile, and Python's `$` needs the backtracking engine. Most texts
/// need neither, so there is one program for each kind of text and of search, built when first
/// needed.
#[derive(Debug)]
pub struct Pattern {
    source: String,
    flags: Flags,
    names: Vec<Option<String>>,
    programs: [[OnceLock<Box<Result<Regex>>>; 3]; 4],
}

#[derive(Clone, Copy)]
enum Goal {
    Any,
    ToTheEnd,
    NotEmpty,
}

impl Pattern {
    pub fn new(source: &str, flags: Flags) -> Result<Self> {
        let names = syntax::translate(source, flags, Subject::default())?.names;
        let pattern = Self {
            source: source.to_owned(),
            flags,
            names,
            programs: Default::default(),
        };
        pattern.program(Subject::default(), Goal::Any)?;
        Ok(pattern)
    }

    /// A pattern that Python would hold as bytes, for which only ASCII has letters and digits.
    pub fn for_bytes(source: &str) -> Result<Self> {
        Self::new(
            source,
            Flags {
                ascii: true,
                ..Flags::default()
            },
        )
    }

    /// How many groups there are, not counting the whole match.
    pub fn groups(&self) -> usize {
        self.names.len()
    }

    /// The named groups, with their numbers.
    pub fn group_names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.names
            .iter()
            .zip(1..)
            .filter_map(|(name, number)| Some((name.as_deref()?, number)))
    }

    pub fn group_number(&self, name: &str) -> Option<usize> {
        self.group_names()
            .find(|(known, _)| *known == name)
            .map(|(_, number)| number)
    }

    /// Whether `search` would find something.
    pub fn is_found(&self, text: &str) -> Result<bool> {
        Ok(self.program(Subject::of(text), Goal::Any)?.is_match(text)?)
    }

    /// `re.search`
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.attempt(Subject::of(text), Goal::Any, RegexInput::new(text))
    }

    /// `re.match`
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.attempt(
            Subject::of(text),
            Goal::Any,
            RegexInput::new(text).anchored(true),
        )
    }

    /// `re.fullmatch`
    pub fn full_match<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.attempt(
            Subject::of(text),
            Goal::ToTheEnd,
            RegexInput::new(text).anchored(true),
        )
    }

    /// `re.finditer`. An empty match may follow one that is not, and the other way round.
    pub fn find_iter<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>>> {
        let subject = Subject::of(text);
        let mut resume = Some((0, false));
        std::iter::from_fn(move || {
            let (position, after_empty) = resume.take()?;
            let found = self
                .next_match(subject, text, position, after_empty)
                .transpose()?;
            resume = found
                .as_ref()
                .ok()
                .map(|found| (found.range().end, found.range().is_empty()));
            Some(found)
        })
    }

    /// `re.sub`; a `count` of 0 replaces every match.
    pub fn sub(&self, replacement: &str, text: &str, count: usize) -> Result<String> {
        Ok(self.subn(replacement, text, count)?.0)
    }

    /// `re.subn`
    pub fn subn(&self, replacement: &str, text: &str, count: usize) -> Result<(String, usize)> {
        self.subn_within(usize::MAX, replacement, text, count)
    }

    /// Like [`Pattern::subn`], but it fails before the result has more than `limit` bytes.
    pub fn subn_within(
        &self,
        limit: usize,
        replacement: &str,
        text: &str,
        count: usize,
    ) -> Result<(String, usize)> {
        let replacement = Replacement::parse(replacement, self)?;
        let (mut result, mut copied, mut replaced) = (String::new(), 0, 0);
        for found in self
            .find_iter(text)
            .take(if count == 0 { usize::MAX } else { count })
        {
            let found = found?;
            result += &text[copied..found.range().start];
            if result.len().saturating_add(replacement.length(&found)) > limit {
                return Err(Error(format!(
                    "The result cannot be longer than {limit} bytes."
                )));
            }
            replacement.write(&found, &mut result);
            copied = found.range().end;
            replaced += 1;
        }
        Ok((result + &text[copied..], replaced))
    }

    /// `Match.expand`
    pub fn expand(&self, found: &Match, replacement: &str) -> Result<String> {
        let mut result = String::new();
        Replacement::parse(replacement, self)?.write(found, &mut result);
        Ok(result)
    }

    fn next_match<'t>(
        &self,
        subject: Subject,
        text: &'t str,
        at: usize,
        after_empty: bool,
    ) -> Result<Option<Match<'t>>> {
        let from = |position| RegexInput::new(text).from_pos(position);
        if !after_empty {
            return self.attempt(subject, Goal::Any, from(at));
        }
        let Some(letter) = text[at..].chars().next() else {
            return Ok(None);
        };
        // The engine refuses to build this program for a pattern that only ever matches nothing.
        if self.program(subject, Goal::NotEmpty).is_ok()
            && let Some(found) = self.attempt(subject, Goal::NotEmpty, from(at).anchored(true))?
        {
            return Ok(Some(found));
        }
        self.attempt(subject, Goal::Any, from(at + letter.len_utf8()))
    }

    fn attempt<'t>(
        &self,
        subject: Subject,
        goal: Goal,
        input: RegexInput<'t, str>,
    ) -> Result<Option<Match<'t>>> {
        let text = input.haystack();
        let captures = self.program(subject, goal)?.captures_input(input)?;
        Ok(captures.map(|captures| Match {
            text,
            spans: captures.iter().map(|group| Some(group?.range())).collect(),
        }))
    }

    fn program(&self, subject: Subject, goal: Goal) -> Result<&Regex> {
        let build = || {
            let mut source = syntax::translate(&self.source, self.flags, subject)?.source;
            if let Goal::ToTheEnd = goal {
                source = format!(r"(?:{source})\z");
            }
            let mut builder = RegexBuilder::new(&source);
            builder
                .case_insensitive(self.flags.ignore_case)
                .dot_matches_new_line(self.flags.dot_all);
            Ok(builder
                .find_not_empty(matches!(goal, Goal::NotEmpty))
                .backtrack_limit(BACKTRACK_LIMIT)
                .build()?)
        };
        let kind = usize::from(subject.unicode) * 2 + usize::from(subject.many_lines);
        (**self.programs[kind][goal as usize].get_or_init(|| Box::new(build())))
            .as_ref()
            .map_err(Error::clone)
    }
}

/// Where a pattern and its groups matched.
#[derive(Clone, Debug)]
pub struct Match<'t> {
    text: &'t str,
    spans: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    /// The text of a group, if it took part. Group 0 is the whole match.
    pub fn group(&self, number: usize) -> Option<&'t str> {
        self.span(number).map(|span| &self.text[span])
    }

    /// The bytes that a group covers.
    pub fn span(&self, number: usize) -> Option<Range<usize>> {
        self.spans.get(number)?.clone()
    }

    pub fn range(&self) -> Range<usize> {
        self.span(0).unwrap_or_default()
    }

    pub fn as_str(&self) -> &'t str {
        &self.text[self.range()]
    }
}

/// `re.escape`
pub fn escape(text: &str) -> String {
    let is_special = |letter| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(letter);
    text.chars()
        .flat_map(|letter| {
            is_special(letter)
                .then_some('\\')
                .into_iter()
                .chain([letter])
        })
        .collect()
}
