//! Host patterns: names, globs and `~` expressions, with subscripts, `&` to intersect and `!` to
//! exclude.

use std::path::Path;

use tine_utils::pattern::{Flags, Pattern};

use super::graph::{Graph, Set};
use super::{HostId, address};
use crate::config::{Config, Setting};
use crate::error::{Error, Result};
use crate::event;
use crate::value::Str;

/// Splits at commas. Without any it splits at colons and blanks, except inside brackets or an
/// address.
pub fn split(text: &str) -> Vec<String> {
    let mut is_bracketed = false;
    let is_separator = |letter: char| {
        is_bracketed = letter == '[' || (is_bracketed && letter != ']');
        !is_bracketed && (letter == ':' || letter.is_whitespace())
    };
    let terms: Vec<_> = if text.contains(',') || address::parse(text).is_some() {
        text.split(',').collect()
    } else {
        text.split(is_separator).collect()
    };
    non_blank(terms).collect()
}

fn non_blank<'a>(terms: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = String> {
    terms
        .into_iter()
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .map(String::from)
}

/// The terms of `--limit`, where `@FILE` stands for the lines of that file.
pub fn read_limit(text: &str) -> Result<Vec<String>> {
    let mut terms = Vec::new();
    for term in split(text) {
        let Some(path) = term.strip_prefix('@').map(Path::new) else {
            terms.push(term);
            continue;
        };
        if path.is_dir() {
            return Err(Error::general(format!(
                "A limit must be a file, not a directory: {term}"
            )));
        }
        let lines = std::fs::read_to_string(path).map_err(|error| {
            Error::io(path, &error).context("Unable to read limit file, which must be a file")
        })?;
        terms.extend(non_blank(lines.trim_start_matches('\u{feff}').lines()));
    }
    Ok(terms)
}

pub struct Matcher<'a> {
    graph: &'a Graph,
    on_mismatch: &'a str,
}

impl<'a> Matcher<'a> {
    pub fn new(graph: &'a Graph, config: &'a Config) -> Matcher<'a> {
        Matcher {
            graph,
            on_mismatch: config.text(Setting::HostPatternMismatch),
        }
    }

    /// No pattern at all chooses no host, though one without a plain term starts from `all`.
    pub fn select(&self, patterns: &[Str]) -> Result<Set<HostId>> {
        if patterns.is_empty() {
            return Ok(Set::default());
        }
        self.evaluate(&Vec::from_iter(patterns.iter().flat_map(|it| split(it))))
    }

    /// Whatever their order, the plain terms are united first, and the others then narrow the
    /// result.
    pub fn evaluate(&self, terms: &[String]) -> Result<Set<HostId>> {
        let (narrowing, plain): (Vec<_>, Vec<_>) =
            terms.iter().partition(|term| term.starts_with(['&', '!']));
        let mut hosts = Set::from_iter(if plain.is_empty() {
            self.matches("all")?
        } else {
            Vec::new()
        });

        for term in plain {
            hosts.extend(
                self.graph
                    .find_listed(term)
                    .map_or_else(|| self.matches(term), |host| Ok(vec![host]))?,
            );
        }

        let mut excluded = Set::default();
        for term in narrowing {
            let matched = self.matches(&term[1..])?;
            if term.starts_with('&') {
                let matched = Set::from_iter(matched);
                hosts.retain(|host| matched.contains(host));
            } else {
                excluded.extend(matched);
            }
        }
        hosts.retain(|host| !excluded.contains(host));
        Ok(hosts)
    }

    fn matches(&self, term: &str) -> Result<Vec<HostId>> {
        let Some((expression, subscript)) = split_subscript(term) else {
            return self.named(term);
        };
        let hosts = self.named(expression)?;
        let chosen = match subscript {
            _ if hosts.is_empty() => return Ok(hosts),
            Subscript::Range { first, last } => {
                hosts.get(first..=last.min(hosts.len() - 1)).or(Some(&[]))
            }
            Subscript::One(index) => {
                let index = if index < 0 {
                    hosts.len().checked_add_signed(index)
                } else {
                    Some(index.unsigned_abs())
                };
                index.and_then(|index| hosts.get(index..=index))
            }
        };
        chosen.map(<[_]>::to_vec).ok_or_else(|| {
            Error::general(format!("No hosts matched the subscripted pattern '{term}'"))
        })
    }

    /// The members of the groups that match, then the hosts that do.
    fn named(&self, expression: &str) -> Result<Vec<HostId>> {
        let graph = self.graph;
        let (groups, mut hosts): (Vec<_>, Vec<_>) = match name_test(expression)? {
            Some(is_match) => (
                graph
                    .groups()
                    .filter(|(_, name)| is_match(name))
                    .map(|(group, _)| group)
                    .collect(),
                graph
                    .listed()
                    .iter()
                    .copied()
                    .filter(|host| is_match(graph.host_name(*host)))
                    .collect(),
            ),
            None => {
                let group = graph.find_group(expression);
                let host = graph
                    .find_listed(expression)
                    .filter(|_| group.is_none() || expression.contains('.'));
                (Vec::from_iter(group), Vec::from_iter(host))
            }
        };
        hosts.splice(..0, groups.iter().flat_map(|group| graph.members(*group)));
        if hosts.is_empty() {
            hosts.extend(graph.localhost(expression));
        }
        if hosts.is_empty() && groups.is_empty() {
            let message = format!("Could not match supplied host pattern, ignoring: {expression}");
            match self.on_mismatch {
                "error" => return Err(Error::general(message)),
                "warning" => event::warn(message),
                _ => {}
            }
        }
        Ok(hosts)
    }
}

type NameTest = Box<dyn Fn(&str) -> bool>;

/// There is none for an expression that is just a name.
fn name_test(expression: &str) -> Result<Option<NameTest>> {
    let invalid = |cause: String| {
        Error::general(format!("Invalid host list pattern: '{expression}' {cause}"))
    };
    if expression.is_empty() {
        return Err(invalid("is empty".to_owned()));
    }
    if let Some(source) = expression.strip_prefix('~') {
        let pattern = Pattern::new(source, Flags::default())
            .map_err(|error| invalid(format!("({error})")))?;
        return Ok(Some(Box::new(move |name| {
            pattern.match_start(name).is_ok_and(|found| found.is_some())
        })));
    }

    let mut letters: Vec<char> = expression.chars().collect();
    letters.dedup_by(|next, previous| (*previous, *next) == ('*', '*'));
    let glob = glob::Pattern::new(&String::from_iter(letters))
        .ok()
        .filter(|_| expression.contains(['*', '?', '[']));
    Ok(glob.map(|glob| Box::new(move |name: &str| glob.matches(name)) as NameTest))
}

enum Subscript {
    One(isize),
    Range { first: usize, last: usize },
}

fn split_subscript(term: &str) -> Option<(&str, Subscript)> {
    let (expression, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
    if expression.is_empty() || expression.starts_with('~') {
        return None;
    }
    if let Ok(index) = inside.parse() {
        return Some((expression, Subscript::One(index)));
    }

    let (first, last) = inside.split_once([':', '-'])?;
    let first = first.parse().ok()?;
    let last = if last.is_empty() {
        usize::MAX
    } else {
        last.parse().ok()?
    };
    if inside.contains('-') {
        event::warn("Use [x:y] inclusive subscripts instead of [x-y] which has been removed");
    }

    // Ansible takes an end of 0 for no end at all.
    Some((
        expression,
        if last == 0 {
            Subscript::One(first as isize)
        } else {
            Subscript::Range { first, last }
        },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inventory::graph::ALL;

    #[test]
    fn a_term_and_its_exclusion_share_no_host_and_leave_none_out() {
        let config = Config::from_file(None).unwrap();
        let mut graph = Graph::new(&config);
        let group = graph.add_group("g").unwrap();

        for (name, group) in [("a1", group), ("a2", group), ("b1", ALL), ("é", ALL)] {
            graph.add_host(name, Some(group), None).unwrap();
        }

        graph.reconcile();
        let matcher = Matcher::new(&graph, &config);
        let mut random = fastrand::Rng::with_seed(6);
        let pieces = [
            "g", "all", "a", "1", "0", "9", "-", "*", "*", "?", "[", "]", ":", "~", "é", "(", ".",
        ];

        for _ in 0..3000 {
            let term: String = (0..random.u8(1..7))
                .filter_map(|_| random.choice(pieces))
                .collect();
            assert!(split(&term).iter().all(|part| term.contains(part)));
            if let Ok(mut chosen) = matcher.evaluate(std::slice::from_ref(&term)) {
                chosen.retain(|host| graph.listed().contains(host));
                let others = matcher.evaluate(&[format!("!{term}")]).unwrap();
                assert!(
                    chosen.is_disjoint(&others) && chosen.len() + others.len() == 4,
                    "{term}"
                );
            }
        }
    }
}
