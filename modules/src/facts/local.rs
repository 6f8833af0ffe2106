//! Facts that the host supplies itself: files and scripts in `fact_path`, and Puppet's and Chef's collectors.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::{Map, Value};

use super::Survey;
use crate::host::paths;
use crate::host::process::{Output, Program, ask};
use crate::report::Report;

pub(super) fn collect(survey: &Survey) -> Report {
    let folder = &survey.options.fact_path;
    let names = paths::list(folder).into_iter().filter(|name| name.ends_with(".fact") && !name.starts_with('.'));
    let load = |name: String| {
        let fact = read(&format!("{folder}/{name}")).unwrap_or_else(|problem| {
            survey.context.warn(&problem);
            problem.into()
        });
        (name.replace(".fact", ""), fact)
    };
    report!("local": names.map(load).collect::<Report>())
}

fn read(path: &str) -> Result<Value, String> {
    let found = fs::metadata(path).map_err(|error| format!("Could not stat fact ({path}): {error}"))?;
    let text = match (found.mode() & 0o100 != 0).then(|| Program::new(path).run()) {
        None => paths::read(path).unwrap_or_default(),
        Some(Ok(Output { rc: 0, stdout, .. })) => stdout,
        Some(Ok(Output { rc, stderr, .. })) => {
            return Err(format!("Failure executing fact script ({path}), rc: {rc}, err: {stderr}"));
        }
        Some(Err(failure)) => return Err(format!("Could not execute fact script ({path}): {failure}")),
    };
    if let Ok(fact) = serde_json::from_str(&text) {
        return Ok(fact);
    }
    let sections =
        ini(&text).ok_or_else(|| format!("error loading facts as JSON or ini - please check content: {path}"))?;
    let resolve = |(name, entries): &(String, Map<String, Value>)| {
        let entries =
            entries.iter().map(|(key, value)| match interpolate(value.as_str().unwrap_or_default(), entries, 10) {
                Some(value) => Ok((key.clone(), value)),
                None => Err(format!(
                    "error loading facts as ini - please check content: {path} (a '%' in the option {key})"
                )),
            });
        Ok((name.clone(), entries.collect::<Result<Value, _>>()?))
    };
    sections.iter().map(resolve).collect()
}

/// `%%` is a percent sign, and `%(key)s` another value of the section.
fn interpolate(text: &str, section: &Map<String, Value>, depth_left: u8) -> Option<String> {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        let (piece, tail) = match after.strip_prefix('%') {
            Some(tail) => ("%".to_owned(), tail),
            None => {
                let (key, tail) = after.strip_prefix('(')?.split_once(")s")?;
                (interpolate(section.get(&key.to_lowercase())?.as_str()?, section, depth_left.checked_sub(1)?)?, tail)
            }
        };
        done.extend([before, &piece]);
        rest = tail;
    }
    Some(done + rest)
}

/// Sections as Python's `configparser` reads them: keys in lower case, indented lines continuing a value, and the
/// keys of `[DEFAULT]` in every section.
fn ini(text: &str) -> Option<Vec<(String, Map<String, Value>)>> {
    let mut sections = Vec::<(&str, Vec<(String, String)>)>::new();
    let mut key_indent = None;
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';'])) {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if key_indent.is_some_and(|key_indent| indent > key_indent) {
            sections.last_mut()?.1.last_mut()?.1.extend(["\n", content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            sections.push((name, Vec::new()));
            key_indent = None;
        } else {
            let (key, value) = content.split_once(['=', ':'])?;
            sections.last_mut()?.1.push((key.trim().to_lowercase(), value.trim().to_owned()));
            key_indent = Some(indent);
        }
    }
    let (defaults, sections): (Vec<_>, Vec<_>) = sections.into_iter().partition(|(name, _)| *name == "DEFAULT");
    let fill = |(name, own): (&str, Vec<(String, String)>)| {
        let entries = defaults.iter().flat_map(|(_, entries)| entries.clone()).chain(own);
        (name.to_owned(), entries.map(|(key, value)| (key, value.into())).collect())
    };
    Some(sections.into_iter().map(fill).collect())
}

pub(super) fn facter(survey: &Survey) -> Report {
    let run = |program| ask(program, &["--puppet", "--json"]).or_else(|| ask(program, &["--json"]));
    let answer = ["/opt/puppetlabs/bin/facter", "facter"].into_iter().find_map(run);
    parse(answer, "Failed to parse facter facts", survey)
}

pub(super) fn ohai(survey: &Survey) -> Report {
    parse(ask("ohai", &[]), "Failed to gather ohai facts", survey)
}

fn parse(answer: Option<String>, complaint: &str, survey: &Survey) -> Report {
    let parsed =
        answer.map(|text| serde_json::from_str::<Value>(&text).inspect_err(|_| survey.context.warn(complaint)));
    parsed.and_then(Result::ok).unwrap_or_default().into()
}
