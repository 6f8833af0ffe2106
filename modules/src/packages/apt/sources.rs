//! `apt_repository`: keeps a line in apt's one-line source lists.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tine_utils::args::{Given, Presence};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Result};
use tine_utils::{paths, shlex, surrogates};

use super::cache::{self, Retries};
use super::ppa::Ppa;
use super::tool;
use crate::facts::distribution;
use crate::files::attributes::Attributes;
use crate::files::write;
use crate::module::{Context, Module, Plan, WritableHost};

args! {
    pub struct AptRepository {
        repo: String,
        state: Presence = "present",
        mode: Option<Value>,
        #[aliases("update-cache")] update_cache: bool = true,
        retries: Retries,
        filename: Option<String>,
        codename: Option<String>,
        validate_certs: bool = true,
    }
    without_effect {
        install_python_apt: bool = true,
    }
}

/// Where apt is configured to read its sources.
struct Places {
    main_list: String,
    folder: String,
}

impl Places {
    fn find() -> Result<Self> {
        let query = [
            "shell",
            "LIST",
            "Dir::Etc::sourcelist/f",
            "FOLDER",
            "Dir::Etc::sourceparts/d",
        ];
        let assignments = shlex::split(&tool("apt-config")?.args(query).query_checked()?.stdout)?;
        let value = |name| {
            assignments
                .iter()
                .find_map(|word| word.strip_prefix(name))
                .unwrap_or_default()
        };

        Ok(Self {
            main_list: value("LIST=").to_owned(),
            folder: value("FOLDER=").trim_end_matches('/').to_owned(),
        })
    }
}

#[derive(Clone, PartialEq)]
struct Line {
    is_enabled: bool,
    source: String,
    comment: String,
}

type Lists = BTreeMap<String, Vec<Line>>;

impl Line {
    fn parse(text: &str, context: &Context) -> Self {
        let (is_enabled, text) = text
            .trim()
            .strip_prefix('#')
            .map_or((true, text.trim()), |text| (false, text));
        let (source, comment) = text
            .split_once('#')
            .filter(|(source, _)| !source.is_empty())
            .unwrap_or((text, ""));

        let mut line = Self {
            is_enabled,
            source: source.trim().to_owned(),
            comment: comment.trim().to_owned(),
        };
        if line.is_source() && !context.has(Change::SourceLinesAreChecked) {
            line.source = source.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        line
    }

    fn is_source(&self) -> bool {
        matches!(
            self.source.split_whitespace().next(),
            Some("deb" | "deb-src")
        )
    }

    /// Whether it has an address, and either a suite with components or a folder without.
    fn is_complete(&self) -> bool {
        let words: Vec<&str> = self.source.split_whitespace().skip(1).collect();
        let options = match words.first() {
            Some(first) if first.starts_with('[') => words
                .iter()
                .position(|word| word.ends_with(']'))
                .map_or(words.len(), |last| last + 1),
            _ => 0,
        };
        matches!(&words[options..], [_, suite, components @ ..] if suite.ends_with('/') == components.is_empty())
    }
}

fn render(lines: &[Line]) -> String {
    let render = |line: &Line| {
        let mark = if line.is_enabled { "" } else { "# " };
        let gap = if line.comment.is_empty() { "" } else { " # " };
        format!("{mark}{}{gap}{}\n", line.source, line.comment)
    };
    lines.iter().map(render).collect()
}

fn read_lists(places: &Places, context: &Context) -> Lists {
    let files = [places.main_list.clone()]
        .into_iter()
        .chain(paths::glob(&format!("{}/*.list", places.folder)));
    let lists = files.filter_map(|path| {
        Some((
            paths::read_verbatim(&path)?
                .lines()
                .map(|line| Line::parse(line, context))
                .collect::<Vec<_>>(),
            path,
        ))
    });

    lists
        .filter(|(lines, _)| !lines.is_empty())
        .map(|(lines, path)| (path, lines))
        .collect()
}

impl Module for AptRepository {
    const OPTION_ORDER: &str = "repo state mode update_cache update_cache_retries update_cache_retry_max_delay \
        filename install_python_apt validate_certs codename";

    fn looking_has_effects(&self) -> bool {
        Ppa::parse(&self.repo).is_some()
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let places = Places::find()?;
        let before = read_lists(&places, context);
        let after = self.edit(before.clone(), &places.folder, context)?;
        let only_in = |one: &Lists, other: &Lists| {
            one.keys()
                .filter(|path| !other.contains_key(*path))
                .cloned()
                .collect::<Vec<_>>()
        };

        let added = only_in(&after, &before);
        let removed = only_in(&before, &after);
        let half = |lists: &Lists, path: &str| {
            lists
                .get(path)
                .map_or((String::new(), "/dev/null".to_owned()), |lines| {
                    (render(lines), path.to_owned())
                })
        };

        let diff = added
            .iter()
            .chain(&removed)
            .filter(|_| context.diff)
            .map(|path| {
                let (before, before_header) = half(&before, path);
                let (after, after_header) = half(&after, path);
                json!({
                    "before": before, "after": after,
                    "before_header": before_header, "after_header": after_header,
                })
            });

        let mut report = report! {
            "changed": false, "repo": self.repo, "state": self.state, "diff": diff.collect::<Value>(),
        };
        if context.has(Change::SourcesAreListed) {
            report = report.and(report!("sources_added": added, "sources_removed": removed));
        }

        let mut plan = Plan::from(report);
        if before != after {
            if let Some(ppa) = Ppa::parse(&self.repo).filter(|_| self.state == Presence::Present)
                && let Some(fingerprint) = ppa.missing_key(self.validate_certs)?
            {
                plan.change(move |host, _| ppa.trust(host, &fingerprint, &self.release(context)));
            }

            plan.change(move |host, _| {
                self.save(host, &before, &after)?;
                let updated = if self.update_cache {
                    cache::update(host, 0, &self.retries, context)
                } else {
                    Ok(())
                };
                updated.or_else(|failure| self.save(host, &after, &before).and(Err(failure)))
            });
        }
        Ok(plan)
    }
}

impl AptRepository {
    fn release(&self, context: &Context) -> String {
        self.codename.given().map_or_else(
            || distribution::fact("distribution_release", context),
            str::to_owned,
        )
    }

    fn source(&self, context: &Context) -> Result<String> {
        if let Some(ppa) = Ppa::parse(&self.repo) {
            return Ok(ppa.source(&self.release(context), context));
        }

        let is_valid = |line: &Line| {
            line.is_source() && (line.is_complete() || !context.has(Change::SourceLinesAreChecked))
        };
        match Line::parse(&self.repo, context) {
            _ if self.repo.is_empty() => bail!("Please set argument 'repo' to a non-empty value"),
            line if line.is_enabled && is_valid(&line) => Ok(line.source),
            _ => bail!(
                "Invalid repository string: {}",
                self.repo.trim().trim_start_matches('#')
            ),
        }
    }

    fn edit(&self, mut lists: Lists, folder: &str, context: &Context) -> Result<Lists> {
        let source = self.source(context)?;
        if self.state == Presence::Absent {
            lists
                .values_mut()
                .for_each(|lines| lines.retain(|line| !line.is_enabled || line.source != source));
            lists.retain(|_, lines| !lines.is_empty());
            return Ok(lists);
        }

        let mut found: Vec<&mut Line> = lists
            .values_mut()
            .flatten()
            .filter(|line| line.source == source)
            .collect();
        if found.iter().any(|line| line.is_enabled) && Ppa::parse(&self.repo).is_some() {
            return Ok(lists);
        }

        let short =
            Ppa::parse(&self.repo).map(|_| format!("deb {}_{}", self.repo, self.release(context)));
        let name = self
            .filename
            .clone()
            .unwrap_or_else(|| name_for(short.as_ref().unwrap_or(&source)))
            + ".list";
        context.log_remark(&format!("adding source file: {source} |  | {name}"));

        found.iter_mut().for_each(|line| line.is_enabled = true);
        if found.is_empty() {
            let path = if name.contains('/') {
                name
            } else {
                paths::join(folder, &name)
            };
            lists.entry(path).or_default().push(Line {
                is_enabled: true,
                source,
                comment: String::new(),
            });
        }
        Ok(lists)
    }

    /// Only the lists that differ are written.
    fn save(&self, host: &WritableHost, old: &Lists, new: &Lists) -> Result<()> {
        for path in old.keys().filter(|path| !new.contains_key(*path)) {
            host.remove_file(path).at(path)?;
        }

        for (path, lines) in new
            .iter()
            .filter(|(path, lines)| old.get(*path) != Some(lines))
        {
            host.create_dir_all(paths::dirname(path))
                .at(paths::dirname(path))?;
            let dest = if host.has(Change::SourceListKeepsLink) {
                paths::real(path)
            } else {
                path.clone()
            };
            write::replace(host, &dest, &surrogates::encode(&render(lines)))?;
            if lines.len() > old.get(path).map_or(0, Vec::len) {
                Attributes::default()
                    .with_mode(self.mode.clone())
                    .apply(host, path)?;
            }
        }
        Ok(())
    }
}

/// The letters and digits of the source's address.
fn name_for(source: &str) -> String {
    let after_options = source.split_once(']').filter(|_| {
        source
            .split_whitespace()
            .nth(1)
            .is_some_and(|word| word.starts_with('['))
    });
    let address = after_options
        .or(source.split_once(' '))
        .and_then(|(_, rest)| rest.split_whitespace().next())
        .unwrap_or_default();

    // Of `tor+https://`, the first word stays.
    let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
    let address = [scheme.trim_end_matches(char::is_alphanumeric), rest].concat();
    let words = address
        .split_once('@')
        .map_or(&*address, |(_, rest)| rest)
        .split(|letter: char| !letter.is_ascii_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}
