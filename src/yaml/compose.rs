//! Builds values from the parser's events: tags, anchors and merge keys.

use std::collections::HashMap;

use base64::Engine;

use super::parser::{Event, EventKind, Parser, Position};
use super::scalar::{self, ScalarType};
use super::{DuplicateKeys, Options};
use crate::error::{Error, Result};
use crate::event;
use crate::value::{Dict, MAX_DEPTH, Origin, RecentTexts, Str, Value};

/// Aliases share their data here, but whatever prints or sends it later would expand them.
const MAX_NODES_FROM_ALIASES: usize = 10_000_000;

const STANDARD_TAG: &str = "tag:yaml.org,2002:";

/// An anchored value, with its size and depth as they are once every alias is expanded.
struct Anchored {
    value: Value,
    nodes: usize,
    height: usize,
}

pub struct Composer<'a> {
    parser: Parser<'a>,
    file: &'a Origin,
    options: Options,
    /// `None` while the anchored node is still open.
    anchors: HashMap<String, Option<Anchored>>,
    texts: RecentTexts,
    nodes: usize,
    nodes_from_aliases: usize,
    deepest: usize,
}

impl<'a> Composer<'a> {
    pub fn new(text: &'a str, file: &'a Origin, options: Options) -> Composer<'a> {
        let parser = Parser::new(text);
        Composer {
            parser,
            file,
            options,
            anchors: HashMap::new(),
            texts: RecentTexts::default(),
            nodes: 0,
            nodes_from_aliases: 0,
            deepest: 0,
        }
    }

    /// The next document, and where it starts.
    pub fn document(&mut self) -> Result<Option<(Value, Origin)>> {
        loop {
            let event = self.next_event()?;
            match event.kind {
                EventKind::StreamEnd => return Ok(None),
                EventKind::DocumentStart => {
                    self.anchors.clear();
                    let root = self.next_event()?;
                    return Ok(Some((
                        self.node(root, 0, self.options.trusted)?,
                        self.origin(event.position),
                    )));
                }
                _ => {}
            }
        }
    }

    fn origin(&self, position: Position) -> Origin {
        self.file.at(position.line, position.column)
    }

    fn quote(&self, piece: &str) -> String {
        self.file.quote(format_args!("'{piece}'"))
    }

    /// What `cause` has of the text must have been through [`Origin::quote`].
    fn fault(&self, position: Position, cause: impl AsRef<str>) -> Error {
        super::fault(cause.as_ref()).at_as_worded(&self.origin(position))
    }

    fn next_event(&mut self) -> Result<Event> {
        self.parser
            .next_event()
            .map_err(|problem| self.fault(problem.position, problem.message))
    }

    /// The next child of the open sequence or mapping.
    fn next_child(&mut self) -> Result<Option<Event>> {
        Ok(Some(self.next_event()?).filter(|event| !matches!(event.kind, EventKind::End)))
    }

    fn node(&mut self, mut event: Event, depth: usize, trusted: bool) -> Result<Value> {
        let Some(anchor) = event.anchor.take() else {
            return self.content(event, depth, trusted);
        };
        if matches!(event.kind, EventKind::Alias) {
            return self.alias(&anchor, event.position, depth);
        }
        if self.anchors.insert(anchor.clone(), None).is_some() {
            return Err(self.fault(
                event.position,
                format!("found duplicate anchor {}", self.quote(&anchor)),
            ));
        }
        let (nodes_before, deepest_before) =
            (self.nodes, std::mem::replace(&mut self.deepest, depth));
        let value = self.content(event, depth, trusted)?;
        let anchored = Anchored {
            value: value.clone(),
            nodes: self.nodes - nodes_before,
            height: self.deepest - depth,
        };
        self.anchors.insert(anchor, Some(anchored));
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn alias(&mut self, anchor: &str, position: Position, depth: usize) -> Result<Value> {
        let (value, nodes, height) = match self.anchors.get(anchor) {
            Some(Some(anchored)) => (anchored.value.clone(), anchored.nodes, anchored.height),
            Some(None) => {
                return Err(self.fault(
                    position,
                    format!("the alias {} is inside its own anchor", self.quote(anchor)),
                ));
            }
            None => {
                return Err(self.fault(
                    position,
                    format!("found undefined alias {}", self.quote(anchor)),
                ));
            }
        };
        self.nodes_from_aliases += nodes;
        if self.nodes_from_aliases > MAX_NODES_FROM_ALIASES {
            return Err(self.fault(
                position,
                format!("aliases expand to more than {MAX_NODES_FROM_ALIASES} values"),
            ));
        }
        self.count(nodes, depth + height, position)?;
        Ok(value)
    }

    fn count(&mut self, nodes: usize, depth: usize, position: Position) -> Result<()> {
        self.nodes += nodes;
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(self.fault(
                position,
                format!("the data is nested more than {MAX_DEPTH} levels deep"),
            ));
        }
        Ok(())
    }

    fn content(&mut self, event: Event, depth: usize, trusted: bool) -> Result<Value> {
        self.count(1, depth, event.position)?;
        let tag = event
            .tag
            .as_deref()
            .map(|tag| tag.strip_prefix(STANDARD_TAG).unwrap_or(tag));
        let trusted = trusted && tag != Some("!unsafe");
        match (event.kind, tag) {
            (EventKind::Scalar { text, plain }, _) => {
                self.scalar(text, plain, tag, trusted, event.position)
            }
            (EventKind::SequenceStart, None | Some("!" | "!unsafe" | "seq")) => {
                self.sequence(depth, trusted).map(Value::from)
            }
            (EventKind::SequenceStart, Some("omap" | "pairs")) => {
                event::warn_at(
                    "These pairs are lists. Ansible has tuples, which print with round brackets.",
                    Some(&self.origin(event.position)),
                );
                let pair = |item: &Value| {
                    item.as_dict()?
                        .get_index(0)
                        .map(|(key, value)| Value::from_iter([key, value]))
                };
                let pairs: Option<Value> =
                    self.sequence(depth, trusted)?.iter().map(pair).collect();
                pairs.ok_or_else(|| {
                    self.fault(
                        event.position,
                        "expected a sequence of mappings with one item each",
                    )
                })
            }
            (EventKind::MappingStart, None | Some("!" | "!unsafe" | "map")) => {
                self.mapping(depth, trusted).map(Value::from)
            }
            (EventKind::MappingStart, Some("set")) => {
                Ok(self.mapping(depth, trusted)?.keys().collect())
            }
            _ => Err(self.unknown_tag(tag, event.position)),
        }
    }

    fn unknown_tag(&self, tag: Option<&str>, position: Position) -> Error {
        self.fault(
            position,
            format!(
                "could not determine a constructor for the tag {}",
                self.quote(tag.unwrap_or_default())
            ),
        )
    }

    fn scalar(
        &mut self,
        text: String,
        plain: bool,
        tag: Option<&str>,
        trusted: bool,
        position: Position,
    ) -> Result<Value> {
        if tine_utils::surrogates::are_in(&text) {
            let place = self.file.at(position.line, position.column);
            return Err(Error::private_character().at(&place));
        }

        let mut string = |text: String| {
            let text = self.texts.share(&text);
            if trusted {
                Str::trusted(text, self.file.at(position.line, position.column))
            } else {
                text.into()
            }
        };
        let kind = match tag {
            None if !plain => ScalarType::Str,
            // Ansible types the text under `!unsafe` as if it had no quotes.
            None | Some("!" | "!unsafe") => scalar::resolve(
                text.strip_suffix('\n')
                    .filter(|line| !line.is_empty())
                    .unwrap_or(&text),
            ),
            Some("str" | "python/unicode") => ScalarType::Str,
            Some("null") => ScalarType::Null,
            Some("bool") => ScalarType::Bool,
            Some("int") => ScalarType::Int,
            Some("float") => ScalarType::Float,
            Some("timestamp") => ScalarType::Timestamp,
            Some("!vault" | "!vault-encrypted") => return Ok(Value::Vaulted(string(text))),
            Some("binary") => {
                let bytes = base64::engine::general_purpose::STANDARD
                    .decode(text.split_whitespace().collect::<String>());
                return bytes
                    .map(|bytes| Value::Bytes(bytes.into()))
                    .map_err(|error| {
                        self.fault(
                            position,
                            format!("invalid base64: {}", self.file.quote(error)),
                        )
                    });
            }
            _ => return Err(self.unknown_tag(tag, position)),
        };
        if matches!(
            kind,
            ScalarType::Str | ScalarType::Value | ScalarType::Merge
        ) {
            return Ok(string(text).into());
        }
        let wanted = || format!("{kind:?}").to_lowercase();
        scalar::construct(&text, kind).ok_or_else(|| {
            self.fault(
                position,
                format!("{} is no valid {}", self.quote(&text), wanted()),
            )
        })
    }

    /// A node that is not a key. YAML 1.1 keeps a bare `=` and `<<` for keys.
    fn value(&mut self, event: Event, depth: usize, trusted: bool) -> Result<Value> {
        if let (EventKind::Scalar { text, plain: true }, None) = (&event.kind, &event.tag)
            && matches!(text.as_str(), "=" | "<<")
        {
            return Err(self.fault(
                event.position,
                format!("{} must be quoted when it is a value", self.quote(text)),
            ));
        }
        self.node(event, depth, trusted)
    }

    fn sequence(&mut self, depth: usize, trusted: bool) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        while let Some(event) = self.next_child()? {
            items.push(self.value(event, depth + 1, trusted)?);
        }
        Ok(items)
    }

    /// Merged entries come first, and the mapping's own beat them.
    fn mapping(&mut self, depth: usize, trusted: bool) -> Result<Dict> {
        let (mut merged, mut own) = (Dict::new(), Dict::new());
        while let Some(event) = self.next_child()? {
            let position = event.position;
            let is_merge =
                matches!(&event.kind, EventKind::Scalar { text, plain: true } if text == "<<");
            let key = self.node(event, depth + 1, trusted)?;
            let value_event = self.next_event()?;
            let value = self.value(value_event, depth + 1, trusted)?;
            if is_merge {
                for source in value
                    .as_list()
                    .map_or(std::slice::from_ref(&value), |list| list)
                    .iter()
                    .rev()
                {
                    merged.update(
                        source
                            .as_dict()
                            .ok_or_else(|| self.fault(position, "expected a mapping to merge"))?,
                    );
                }
            } else if !key.is_hashable() {
                let help =
                    "A value that starts with `{{` must be quoted, as in `name: \"{{ value }}\"`.";
                return Err(self
                    .fault(
                        position,
                        "while constructing a mapping found unhashable key",
                    )
                    .with_help(help));
            } else if own.insert(key.clone(), value).is_some() {
                self.duplicate(&key, position)?;
            }
        }
        merged.update(&own);
        drop(own);
        merged.shrink_to_fit();
        Ok(merged)
    }

    fn duplicate(&self, key: &Value, position: Position) -> Result<()> {
        let message = format!(
            "Found duplicate mapping key {}.",
            self.file.quote(format_args!("{key:?}"))
        );
        match self.options.duplicate_keys {
            DuplicateKeys::Ignore => {}
            DuplicateKeys::Warn => event::warn_at(
                message + " Using last defined value only.",
                Some(&self.origin(position)),
            ),
            DuplicateKeys::Error => return Err(self.fault(position, message)),
        }
        Ok(())
    }
}
