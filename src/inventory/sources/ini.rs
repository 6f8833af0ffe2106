//! The `ini` plugin: sections of hosts, `[group:vars]` and `[group:children]`.

use std::path::Path;

use indexmap::IndexMap;
use tine_utils::{shlex, surrogates};

use super::add_hosts;
use crate::error::{Error, Result};
use crate::inventory::graph::{Graph, GroupId, UNGROUPED};
use crate::inventory::{Inventory, address};
use crate::value::{Dict, Origin, Str, Value, literal};

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Vars,
    Children,
}

/// A group that has been used but not declared yet.
struct Pending {
    first_use: Origin,
    /// The groups that have named it as a child. There are none if it has only had a `:vars`
    /// section.
    parents: Vec<GroupId>,
}

struct Parser<'a> {
    graph: &'a mut Graph,
    group: GroupId,
    section: Section,
    pending: IndexMap<String, Pending>,
}

pub fn read(inventory: &mut Inventory, path: &Path) -> Result<()> {
    let (content, file) = inventory.loader.read(path)?;
    parse(&mut inventory.graph, &content, &file)
}

fn parse(graph: &mut Graph, content: &[u8], file: &Origin) -> Result<()> {
    let mut parser = Parser {
        graph,
        group: UNGROUPED,
        section: Section::Hosts,
        pending: IndexMap::new(),
    };
    let content = content
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(content);
    let lines = content
        .split(|byte| *byte == b'\n')
        .map(|line| line.strip_suffix(b"\r").unwrap_or(line));

    for (bytes, number) in lines
        .flat_map(|line| line.split(|byte| *byte == b'\r'))
        .zip(1..)
    {
        let origin = file.at(number, 1);
        if !matches!(bytes.trim_ascii().first(), None | Some(b'#' | b';')) {
            let line = surrogates::decode(bytes);
            crate::event::warn_of_private_characters(&line);
            parser
                .line(line.trim(), &origin)
                .map_err(|error| error.at(&origin))?;
        }
    }

    let Some((name, pending)) = parser
        .pending
        .iter()
        .min_by_key(|(_, it)| it.first_use.line)
    else {
        return Ok(());
    };
    let message = match pending
        .parents
        .last()
        .map(|parent| parser.graph.group_name(*parent))
    {
        Some(parent) => format!("Section [{parent}:children] includes undefined group '{name}'."),
        None => format!("Section [{name}:vars] not valid for undefined group '{name}'."),
    };
    Err(Error::parser(message).at(&pending.first_use))
}

impl Parser<'_> {
    fn line(&mut self, line: &str, origin: &Origin) -> Result<()> {
        if let Some((name, kind)) = header(line) {
            return self.enter(name, kind, origin);
        }
        if line.starts_with('[') && line.ends_with(']') {
            return Err(Error::parser(format!("Invalid section entry: '{line}'."))
                .with_help("A section's name has no spaces, and at most one colon."));
        }

        match self.section {
            Section::Hosts => self.hosts(line, origin),
            Section::Children => self.child(line, origin),
            Section::Vars => {
                let invalid = || Error::parser(format!("Expected key=value, got: {line}"));
                let (name, text) = line.split_once('=').ok_or_else(invalid)?;
                let (name, value) = variable(name.trim(), text.trim(), origin);
                self.graph.set_group_variable(self.group, &name, &value)
            }
        }
    }

    fn enter(&mut self, name: &str, kind: &str, origin: &Origin) -> Result<()> {
        self.section = match kind {
            "hosts" => Section::Hosts,
            "vars" => Section::Vars,
            "children" => Section::Children,
            _ => {
                return Err(Error::parser(format!(
                    "Section [{name}:{kind}] has unknown type: {kind}"
                )));
            }
        };

        let name = self.graph.accepted_group_name(name);
        let is_new = self.graph.find_group(&name).is_none();
        self.group = self.graph.add_group(&name)?;
        if self.section != Section::Vars {
            for parent in self
                .pending
                .swap_remove(&name)
                .into_iter()
                .flat_map(|pending| pending.parents)
            {
                self.graph.add_child(parent, self.group)?;
            }
        } else if is_new {
            self.postpone(name, origin);
        }
        Ok(())
    }

    fn postpone(&mut self, name: String, origin: &Origin) -> &mut Pending {
        self.pending.entry(name).or_insert_with(|| Pending {
            first_use: origin.clone(),
            parents: Vec::new(),
        })
    }

    fn child(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if !is_group_name(name) || !is_blank(rest) {
            return Err(Error::parser(format!("Expected group name, got: {line}")));
        }
        let parent = self.group;
        match self.graph.find_group(name) {
            Some(child) => {
                self.graph.add_child(parent, child)?;
            }
            None => self.postpone(name.to_owned(), origin).parents.push(parent),
        }
        Ok(())
    }

    fn hosts(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let unclosed = || {
            Error::parser(format!(
                "Error parsing host definition '{line}': No closing quotation"
            ))
        };
        let words = shlex::split_without_comment(line)
            .ok()
            .ok_or_else(unclosed)?;
        let Some((pattern, assignments)) = words.split_first() else {
            return Ok(());
        };
        if pattern == "---" {
            return Err(Error::parser(
                "Invalid host pattern '---' supplied, '---' is normally a sign this is a YAML file.",
            ));
        }
        if pattern.ends_with(':') && address::parse(pattern).is_none_or(|(_, port)| port.is_none())
        {
            return Err(Error::parser(format!(
                "Invalid host pattern '{pattern}' supplied, ending in ':' is not allowed."
            )));
        }

        let variables = assignments.iter().map(|word| match word.split_once('=') {
            Some((name, text)) => Ok(variable(name, text, origin)),
            None => Err(Error::parser(format!(
                "Expected key=value host variable assignment, got: {word}"
            ))),
        });
        add_hosts(
            self.graph,
            pattern,
            self.group,
            &variables.collect::<Result<Dict>>()?,
        )
    }
}

/// The group and the kind of section that a line such as `[web:vars]` starts.
fn header(line: &str) -> Option<(&str, &str)> {
    let (inside, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (name, kind) = inside.split_once(':').unwrap_or((inside, "hosts"));
    let is_word = !kind.is_empty()
        && kind
            .chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_');
    (is_group_name(name) && is_word && is_blank(rest)).then_some((name, kind))
}

fn is_group_name(name: &str) -> bool {
    !name.is_empty()
        && !name.contains(|letter: char| letter.is_whitespace() || matches!(letter, ':' | ']'))
}

fn is_blank(rest: &str) -> bool {
    matches!(rest.trim_start().chars().next(), None | Some('#'))
}

fn variable(name: &str, text: &str, origin: &Origin) -> (Value, Value) {
    let value = literal::parse(text, unicode_names2::character).unwrap_or_else(|| text.into());
    (
        Str::trusted(name, origin.clone()).into(),
        value.trusted(origin),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::inventory::graph::ALL;

    #[test]
    fn any_text_is_refused_with_its_line_or_puts_every_host_in_all() {
        let config = Config::from_file(None).unwrap();
        let mut random = fastrand::Rng::with_seed(8);
        let pieces = "\n|\n|\r\n|[a]|[b]|[all]|[a:children]|[b:children]|[b:vars]|a|b|ungrouped|h[1:2]|:|22| |=|'|\\|#|é";
        let pieces: Vec<_> = pieces.split('|').collect();

        for _ in 0..10_000 {
            let text: String = (0..random.u8(..14))
                .filter_map(|_| random.choice(&pieces).copied())
                .collect();
            let mut graph = Graph::new(&config);
            if let Err(error) = parse(&mut graph, text.as_bytes(), &Origin::new("hosts")) {
                assert!(error.origin().unwrap().line > 0, "{text:?}");
            } else {
                graph.reconcile();
                assert_eq!(graph.members(ALL).len(), graph.listed().len(), "{text:?}");
            }
        }
    }
}
