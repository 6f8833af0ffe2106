//! `lineinfile`: makes sure that one line is in a file, or that matching lines are not.

use tine_utils::args::{Presence, Rule};
use tine_utils::pattern::Pattern;
use tine_utils::report::Result;

use super::{Document, Edit, Style, compile};
use crate::host::charset::Charset;
use crate::host::regex;
use crate::module::{Context, Module, Plan};

args! {
    pub struct Lineinfile {
        document: Document,
        state: Presence = "present",
        #[aliases("regex")] regexp: Option<String>,
        search_string: Option<String>,
        #[aliases("value")] line: Option<String>,
        insertafter: Option<String>,
        insertbefore: Option<String>,
        backrefs: bool = false,
        create: bool = false,
        firstmatch: bool = false,
    }
}

impl Module for Lineinfile {
    const OPTION_ORDER: &str = "path state regexp search_string line encoding insertafter insertbefore backrefs create backup \
        firstmatch validate";
    const RESULT_ORDER: &str = "changed found msg backup *";
    const RULES: &[Rule] = &[
        Rule::Exclusive(&["insertbefore", "insertafter"]),
        Rule::Exclusive(&["regexp", "search_string"]),
        Rule::Exclusive(&["backrefs", "search_string"]),
    ];
    const FALLS_BACK_FOR: &str = Charset::FALLS_BACK_FOR;

    fn check_support(&self) -> Result<()> {
        let patterns = [&self.regexp, &self.insertafter, &self.insertbefore];
        regex::check_support(patterns.into_iter().flatten())?;
        self.document.encoding().map(drop)
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        self.warn_of_empty_search(context);
        let before = self.document.read(Style::Line, context)?;
        let regexp = self
            .regexp
            .as_deref()
            .map(|source| compile(source, context))
            .transpose()?;
        let mut lines: Vec<String> = before
            .iter()
            .flat_map(|text| text.split_inclusive('\n'))
            .map(Into::into)
            .collect();
        let mut report = report!("backup": "");
        let summary = match (self.state, &self.line) {
            (Presence::Present, _) if self.backrefs && regexp.is_none() => {
                bail!("regexp is required with backrefs=true")
            }
            (Presence::Present, None) => bail!("line is required with state=present"),
            (Presence::Present, _) if before.is_none() && !self.create => {
                return Err(
                    failure!("Destination {} does not exist !", self.document.path).with("rc", 257),
                );
            }
            (Presence::Present, Some(line)) => self
                .put(line, regexp.as_ref(), &mut lines, context)?
                .map(str::to_owned),
            (Presence::Absent, None) if regexp.is_none() && self.search_string.is_none() => {
                bail!("one of line, search_string, or regexp is required with state=absent")
            }
            (Presence::Absent, _) if before.is_none() => {
                return Ok(report!("changed": false, "msg": "file not present").into());
            }
            (Presence::Absent, _) => {
                let found = self.remove(regexp.as_ref(), &mut lines)?;
                report.set("found", found);
                (found > 0).then(|| format!("{found} line(s) removed"))
            }
        };
        let edit = Edit {
            before,
            after: lines.concat(),
            summary,

            style: Style::Line,
        };
        self.document.plan(edit, report, context)
    }
}

fn bare(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

impl Lineinfile {
    fn warn_of_empty_search(&self, context: &Context) {
        let (option, advice) = match (self.regexp.as_deref(), self.search_string.as_deref()) {
            (Some(""), _) => (
                "regular expression",
                " If this is desired, use '^' to match every line in the file and avoid this warning.",
            ),
            (_, Some("")) => ("search string", ""),
            _ => return,
        };
        context.warn(format!(
            "The {option} is an empty string, which will match every line in the file. This may have unintended \
             consequences, such as replacing the last line in the file rather than appending.{advice}"
        ));
    }

    /// Whether `regexp` or `search_string` picks a line; `None` when neither was given.
    fn picks(&self, regexp: Option<&Pattern>, line: &str) -> Result<Option<bool>> {
        let by_regexp = regexp.map(|regexp| regexp.is_found(line)).transpose()?;
        Ok(by_regexp.or(self.search_string.as_ref().map(|text| line.contains(text))))
    }

    fn remove(&self, regexp: Option<&Pattern>, lines: &mut Vec<String>) -> Result<usize> {
        let count = lines.len();
        for line in std::mem::take(lines) {
            if !self
                .picks(regexp, &line)?
                .unwrap_or_else(|| Some(bare(&line)) == self.line.as_deref())
            {
                lines.push(line);
            }
        }
        Ok(count - lines.len())
    }

    fn put(
        &self,
        line: &str,
        regexp: Option<&Pattern>,
        lines: &mut Vec<String>,
        context: &Context,
    ) -> Result<Option<&'static str>> {
        let anchor = self.anchor(context)?;
        let mut order: Vec<usize> = (0..lines.len()).collect();
        if !self.firstmatch {
            order.reverse();
        }
        for index in order {
            if self.picks(regexp, &lines[index])? == Some(true) {
                let found = regexp
                    .filter(|_| self.backrefs)
                    .map(|regexp| (regexp, regexp.search(&lines[index])));
                let new = match found {
                    Some((regexp, Ok(Some(found)))) => regexp.expand(&found, line)?,
                    _ => line.to_owned(),
                };
                return Ok(replace(&mut lines[index], new));
            }
        }
        let (mut present, mut anchored) = (None, None);
        for (index, candidate) in lines.iter().enumerate() {
            if bare(candidate) == line {
                present = Some(index);
            } else if anchor
                .as_ref()
                .map(|anchor| anchor.is_found(candidate))
                .transpose()?
                == Some(true)
            {
                anchored = Some(index);
                if self.firstmatch {
                    break;
                }
            }
        }
        Ok(match present {
            Some(index) => replace(&mut lines[index], line.to_owned()),
            None if self.backrefs => None,
            None => self.insert(line, anchored, lines),
        })
    }

    fn anchor(&self, context: &Context) -> Result<Option<Pattern>> {
        let after = self
            .insertafter
            .as_deref()
            .filter(|text| !["", "BOF", "EOF"].contains(text));
        let before = self
            .insertbefore
            .as_deref()
            .filter(|text| !["", "BOF"].contains(text));
        after
            .or(before)
            .map(|source| compile(source, context))
            .transpose()
    }

    fn insert(
        &self,
        line: &str,
        anchored: Option<usize>,
        lines: &mut Vec<String>,
    ) -> Option<&'static str> {
        let at_start = [&self.insertafter, &self.insertbefore]
            .iter()
            .any(|text| text.as_deref() == Some("BOF"));
        let position = match anchored {
            _ if at_start => 0,
            Some(index) if self.insertafter.is_none() => index,
            Some(index) if lines.get(index + 1).is_some_and(|next| bare(next) == line) => {
                return None;
            }
            Some(index) => index + 1,
            None => {
                if let Some(last) = lines
                    .last_mut()
                    .filter(|last| !last.ends_with(['\r', '\n']))
                {
                    last.push('\n');
                }
                lines.len()
            }
        };
        lines.insert(position, format!("{line}\n"));
        Some("line added")
    }
}

fn replace(old: &mut String, mut new: String) -> Option<&'static str> {
    if !new.ends_with('\n') {
        new.push('\n');
    }
    (std::mem::replace(old, new) != *old).then_some("line replaced")
}
