//! `community.general.ini_file`: one option, or one section, of an INI file.

use std::ops::Range;

use serde_json::{Map, Value};
use tine_utils::args::{self, Arg, ArgumentSpec, Given, Presence, Rule};
use tine_utils::paths;
use tine_utils::report::{AtPath, Result};
use tine_utils::stand_ins::Quirk;

use crate::files::attributes::Attributes;
use crate::files::write::{self, back_up};
use crate::module::{Context, Module, Plan};

args! {
    pub struct IniFile {
        #[path] #[aliases("dest")] path: String,
        section: Option<String>,
        section_has_values: Option<Vec<Map<String, Value>>>,
        option: Option<String>,
        wanted: Values,
        backup: bool = false,
        state: Presence = "present",
        exclusive: bool = true,
        no_extra_spaces: bool = false,
        ignore_spaces: bool = false,
        allow_no_value: bool = false,
        modify_inactive_option: bool = true,
        create: bool = true,
        follow: bool = false,
        attributes: Attributes,
    }
}

args! {
    struct Values {
        value: Option<String>,
        values: Option<Vec<String>>,
    }
}

args! {
    /// An element of `section_has_values`.
    struct Condition {
        option: String,
        wanted: Values,
    }
}

impl Values {
    fn all(&self) -> Vec<&str> {
        self.value
            .iter()
            .chain(self.values.iter().flatten())
            .map(String::as_str)
            .collect()
    }
}

const BLANKS: [char; 2] = [' ', '\t'];
const COMMENT_MARKS: [char; 2] = ['#', ';'];

/// What a line says about an option.
struct Setting<'a> {
    is_active: bool,
    has_sign: bool,
    value: &'a str,
}

fn setting<'a>(line: &'a str, option: &str, context: &Context) -> Option<Setting<'a>> {
    let read = |text: &'a str, is_active| {
        let rest = text
            .trim_start_matches(BLANKS)
            .strip_prefix(option.trim_start_matches(BLANKS))?;
        let rest = rest.trim_start_matches(BLANKS).trim_end_matches('\n');
        let value = if rest.is_empty() {
            rest
        } else {
            rest.strip_prefix('=')?
        };

        Some(Setting {
            is_active,
            has_sign: !rest.is_empty(),
            value: value.trim_start_matches(BLANKS).split('\n').next()?,
        })
    };
    let indents: &[char] = if context.has_quirk(Quirk::CommentsAtMargin) {
        &[]
    } else {
        &BLANKS
    };
    let commented = line.trim_start_matches(indents).strip_prefix(COMMENT_MARKS);
    read(line, true).or_else(|| read(commented?, false))
}

impl Module for IniFile {
    const RULES: &[Rule] = &[Rule::Exclusive(&["value", "values"])];

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let conditions = self.conditions(context)?;
        if self.state == Presence::Present && !self.allow_no_value && self.wanted.all().is_empty() {
            bail!(
                "Parameter 'value(s)' must be defined if state=present and allow_no_value=False."
            );
        }

        let target = if self.follow && paths::is_link(&self.path) {
            paths::real(&self.path)
        } else {
            self.path.clone()
        };
        let before = match paths::exists(&target) {
            true => paths::read_text(&target)?
                .trim_start_matches('\u{feff}')
                .to_owned(),
            false if self.create => String::new(),
            false => return Err(failure!("Destination {target} does not exist!").with("rc", 257)),
        };

        let (after, summary) = self.edit(&before, &conditions, context)?;
        let header = format!("{} (content)", self.path);
        let shown = |text| if context.diff { text } else { "" };

        let mut plan = Plan::from(report! {
            "changed": false, "msg": summary.unwrap_or("OK"), "path": self.path,
            "diff": {"before": shown(&before), "after": shown(&after), "before_header": header, "after_header": header},
        });
        if summary.is_some() || !before.is_empty() && !before.ends_with('\n') {
            let target = target.clone();
            plan.change(move |host, report| {
                if self.backup {
                    report.set(
                        "backup_file",
                        if paths::exists(&target) {
                            back_up(host, &target)?
                        } else {
                            "".into()
                        },
                    );
                }

                host.create_dir_all(paths::dirname(&target))
                    .at(paths::dirname(&target))?;
                write::replace(host, &target, after.as_bytes())
            });
        }

        // The collection's module does not compare attributes in check mode.
        if !context.check_mode {
            plan.then(move |plan| {
                if paths::exists(&target) {
                    self.attributes.plan(target, plan, context);
                }
                Ok(())
            });
        }
        Ok(plan)
    }
}

impl IniFile {
    fn conditions(&self, context: &Context) -> Result<Vec<Condition>> {
        let constraints = Self::RULES.iter().map(Into::into).collect();
        let spec = ArgumentSpec {
            options: args::options::<Condition>(),
            constraints,
        };
        let read = |mut given: Map<String, Value>| {
            context
                .judge("ini_file", &args::validate(&spec, &mut given))
                .map_err(|failure| failure!("{failure} found in section_has_values"))?;
            Ok(Condition::read("", &given))
        };

        self.section_has_values
            .iter()
            .flatten()
            .cloned()
            .map(read)
            .collect()
    }

    /// The new text, and what was done.
    fn edit(
        &self,
        text: &str,
        conditions: &[Condition],
        context: &Context,
    ) -> Result<(String, Option<&'static str>)> {
        // The options before the first section get a stand-in for a header, and an empty file gets
        // an empty line.
        let body = text.strip_suffix('\n').unwrap_or(text).split('\n');

        let mut lines: Vec<String> = ["["]
            .into_iter()
            .chain(body)
            .map(|line| format!("{line}\n"))
            .collect();

        let mut values = Vec::new();
        for value in self.wanted.all() {
            values.extend(Some(value).filter(|value| !values.contains(value)));
        }

        let summary = match (self.find_section(&lines, conditions, context), self.state) {
            (None, Presence::Absent) => None,
            (None, Presence::Present) => Some(self.add_section(&mut lines, values, conditions)?),
            (Some(place), state) => {
                let mut section = lines[place.clone()].to_vec();
                let summary = match state {
                    Presence::Present => self.put(&mut section, values, context)?,
                    Presence::Absent => self.remove(&mut section, &values, context),
                };
                lines.splice(place, section);
                summary
            }
        };
        Ok((lines.into_iter().skip(1).collect(), summary))
    }

    fn find_section(
        &self,
        lines: &[String],
        conditions: &[Condition],
        context: &Context,
    ) -> Option<Range<usize>> {
        let takes_last = context.has_quirk(Quirk::LastOfTwinSections);
        let is_exact = context.has_quirk(Quirk::ExactHeaders);
        let is_named = |start: usize| match self.section.given() {
            None => start == 0,
            Some(name) if is_exact => lines[start].starts_with(&format!("[{name}]")),
            Some(name) => (lines[start][1..].trim_start().strip_prefix(name.trim()))
                .is_some_and(|rest| rest.trim_start().starts_with(']')),
        };

        let meets = |section: &[String], condition: &Condition| {
            let mut found = section
                .iter()
                .filter_map(|line| setting(line, &condition.option, context));
            let wanted = condition.wanted.all();
            found.any(|setting| wanted.is_empty() || wanted.contains(&setting.value))
        };

        let starts: Vec<usize> = (0..=lines.len())
            .filter(|at| lines.get(*at).is_none_or(|it| it.starts_with('[')))
            .collect();

        let mut named = starts
            .windows(2)
            .map(|pair| pair[0]..pair[1])
            .filter(|place| is_named(place.start))
            .filter(|place| !takes_last || place.end == lines.len() || !is_named(place.end));
        named.find(|place| {
            conditions
                .iter()
                .all(|condition| meets(&lines[place.clone()], condition))
        })
    }

    fn line(&self, option: &str, value: Option<&str>) -> String {
        let sign = if self.no_extra_spaces { "=" } else { " = " };
        value.map_or(format!("{option}\n"), |value| {
            format!("{option}{sign}{value}\n")
        })
    }

    /// A line for each value, or one that has none if that is allowed.
    fn lines(&self, option: &str, values: &[&str]) -> Vec<String> {
        let bare = (values.is_empty() && self.allow_no_value).then_some(None);
        values
            .iter()
            .copied()
            .map(Some)
            .chain(bare)
            .map(|value| self.line(option, value))
            .collect()
    }

    fn add_section<'a>(
        &self,
        lines: &mut Vec<String>,
        mut values: Vec<&'a str>,
        conditions: &'a [Condition],
    ) -> Result<&'static str> {
        let name = self
            .section
            .given()
            .ok_or_else(|| failure!("section_has_values needs a section that can be added"))?;
        lines.push(format!("[{name}]\n"));

        for Condition { option, wanted } in conditions {
            if Some(option) != self.option.as_ref() {
                lines.extend(self.lines(option, &wanted.all()));
            } else if !self.exclusive {
                values.extend(
                    wanted
                        .all()
                        .into_iter()
                        .filter(|value| !values.contains(value))
                        .collect::<Vec<_>>(),
                );
            }
        }

        let added = self
            .option
            .given()
            .map(|option| self.lines(option, &values))
            .unwrap_or_default();
        let summary = if added.is_empty() {
            "only section added"
        } else {
            "section and option added"
        };
        lines.extend(added);
        Ok(summary)
    }

    /// Lines that have a wanted value keep it, others are given the values that remain, and the
    /// rest is added.
    fn put(
        &self,
        section: &mut Vec<String>,
        mut values: Vec<&str>,
        context: &Context,
    ) -> Result<Option<&'static str>> {
        let takes_over = self.exclusive && !self.allow_no_value;
        let option = match self.option.given() {
            Some(option) => option,
            None if takes_over => bail!("option is required with a value"),
            None => return Ok(None),
        };

        let before = section.clone();
        let mut others = Vec::new();
        let mut has_bare = false;
        let may_be_bare = self.allow_no_value
            && (values.is_empty() || !context.has_quirk(Quirk::BareOnlyIfAsked));
        for (index, line) in before.iter().enumerate() {
            let Some(found) = setting(line, option, context)
                .filter(|it| it.is_active || self.modify_inactive_option)
            else {
                continue;
            };
            if let Some(place) = values.iter().position(|value| *value == found.value) {
                let value = Some(values.remove(place))
                    .filter(|value| !value.is_empty() || !self.allow_no_value);
                has_bare |= value.is_none();
                self.rewrite(&mut section[index], option, value, context);
            } else if values.is_empty() && may_be_bare {
                self.rewrite(&mut section[index], option, None, context);
                has_bare = true;
                break;
            } else if takes_over
                && (found.is_active
                    || found.has_sign
                    || !context.has_quirk(Quirk::KeepsBareComments))
            {
                others.push(index);
            }
        }

        let surplus = others.split_off(others.len().min(values.len()));
        for (index, value) in others.iter().zip(values.drain(..others.len())) {
            self.rewrite(&mut section[*index], option, Some(value), context);
        }

        surplus
            .into_iter()
            .rev()
            .for_each(|index| drop(section.remove(index)));

        let added = if values.is_empty() && (has_bare || !may_be_bare) {
            Vec::new()
        } else {
            self.lines(option, &values)
        };
        let summary = if added.is_empty() {
            (*section != before).then_some("option changed")
        } else {
            Some("option added")
        };

        let has_content = |line: &String| {
            !line
                .trim_start_matches(BLANKS)
                .starts_with(['#', ';', '\n'])
        };
        let end = section
            .iter()
            .rposition(has_content)
            .map_or(0, |last| last + 1);
        section.splice(end..end, added);
        Ok(summary)
    }

    fn rewrite(&self, line: &mut String, option: &str, value: Option<&str>, context: &Context) {
        let new = self.line(option, value);
        let meaning =
            |line| setting(line, option, context).map(|found| (found.is_active, found.value));
        if !self.ignore_spaces || meaning(line) != meaning(&new) {
            *line = new;
        }
    }

    fn remove(
        &self,
        section: &mut Vec<String>,
        values: &[&str],
        context: &Context,
    ) -> Option<&'static str> {
        let Some(option) = self.option.given() else {
            section.clear();
            return Some("section removed");
        };

        let is_unwanted =
            |found: Setting| found.is_active && (self.exclusive || values.contains(&found.value));
        let count = section.len();
        section.retain(|line| !setting(line, option, context).is_some_and(is_unwanted));
        (section.len() < count).then_some("option changed")
    }
}
