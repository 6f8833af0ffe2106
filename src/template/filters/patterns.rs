//! Filters with regular expressions.

use tine_utils::pattern::{self, Pattern};

use crate::error::Result;
use crate::template::function::{Arguments, FromObject, Function, Text};
use crate::template::limits::{Bulk, max_bytes};
use crate::template::object::Object;
use crate::template::stdlib::regex::{compile, flags};
use crate::value::Str;

pub const FILTERS: &[Function] = functions! {
    "regex_replace"(value: Text = "", pattern: Str = "", replacement: Str = "", ignorecase: bool = false,
        multiline: bool = false, count: i64 = 0, mandatory_count: i64 = 0) => {
        let compiled = compile(&pattern, flags(ignorecase, multiline))?;
        let (replaced, done) = compiled.subn_within(max_bytes(), &replacement, &value, count as usize)?;
        if mandatory_count != 0 && mandatory_count != done as i64 {
            fail!("'{pattern}' should match {mandatory_count} times, but matches {done} times in '{}'", value.0);
        }
        replaced
    };
    "regex_findall"(value: Text, regex: Str, multiline: bool = false, ignorecase: bool = false) =>
        find_all(&*compile(&regex, flags(ignorecase, multiline))?, &value)?;
    "regex_search"(value: Text, regex: Str, arguments: Arguments) => search(&value, &regex, arguments)?;
    "regex_escape"(string: Text, re_type: Str = "python") => escape(&string, &re_type)?;
};

fn find_all(pattern: &Pattern, text: &str) -> Result<Object> {
    let shape = |found: pattern::Match| match pattern.groups() {
        count @ (0 | 1) => found.group(count).unwrap_or_default().into(),
        count => Object::tuple((1..=count).map(|group| found.group(group).unwrap_or_default())),
    };
    let mut bulk = Bulk::default();
    let weighed = |found: Result<pattern::Match, pattern::Error>| {
        let found = found?;
        bulk.add_items(pattern.groups().max(1))?;
        let groups = pattern.groups().min(1)..=pattern.groups();
        bulk.add_bytes(
            groups
                .filter_map(|group| found.group(group))
                .map(str::len)
                .sum(),
        )?;
        Ok(shape(found))
    };
    pattern.find_iter(text).map(weighed).collect()
}

fn search(text: &str, source: &str, mut arguments: Arguments) -> Result<Object> {
    let mut flag = |name| Object::from(arguments.take_named(name)).is_truthy();
    let pattern = compile(source, flags(flag("ignorecase")?, flag("multiline")?))?;
    let groups = arguments
        .positional
        .into_iter()
        .map(|reference| group_number(&pattern, &Str::from_object(reference)?));
    let groups = groups.collect::<Result<Vec<_>>>()?;
    match pattern.search(text)? {
        None => Ok(Object::NONE),
        Some(found) if groups.is_empty() => Ok(found.as_str().into()),
        Some(_) if groups.contains(&None) => fail!("no such group"),
        Some(found) => Ok(groups
            .into_iter()
            .flatten()
            .map(|group| found.group(group))
            .collect()),
    }
}

/// The group that `\1` or `\g<name>` refers to, if the pattern has it.
fn group_number(pattern: &Pattern, reference: &str) -> Result<Option<usize>> {
    if let Some((name, _)) = reference
        .strip_prefix("\\g<")
        .and_then(|rest| rest.rsplit_once('>'))
    {
        return Ok(pattern.group_number(name));
    }
    match reference.strip_prefix('\\').and_then(|rest| {
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    }) {
        Some(number) => Ok(Some(number).filter(|number| *number <= pattern.groups())),
        None => fail!("Unknown argument"),
    }
}

fn escape(text: &str, dialect: &str) -> Result<String> {
    let special = match dialect {
        "python" => return Ok(pattern::escape(text)),
        "posix_basic" => r"].[^$*\",
        "posix_extended" => r"].[^$*\+?|(){}",
        _ => fail!("Invalid regex type ({dialect})"),
    };

    let escaped = |c| special.contains(c).then_some('\\').into_iter().chain([c]);
    Ok(text.chars().flat_map(escaped).collect())
}
