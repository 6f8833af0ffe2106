//! Writes YAML byte for byte as PyYAML does with libyaml, so that a file rendered by Ansible is not
//! changed by tine.

mod node;
mod scalar;
mod writer;

use foldhash::{HashMap, HashSet};

pub use node::{Node, Scalar, Style};
use scalar::Place;
use writer::Writer;

use crate::value::Str;

/// The arguments of `yaml.dump`, with the defaults of `to_yaml`.
#[derive(Clone)]
pub struct Options {
    pub indent: i64,
    /// The column after which a line is folded. With a negative width, none is.
    pub width: i64,
    /// `None` puts only lists and dicts of plain scalars in brackets.
    pub flow: Option<bool>,
    pub style: Option<Style>,
    /// Every node has its tag, every scalar quotes, and every item a line.
    pub canonical: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    /// For those who build the nodes.
    pub sort_keys: bool,
    pub line_break: Str,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            indent: 2,
            width: 80,
            flow: None,
            style: None,
            canonical: false,
            explicit_start: false,
            explicit_end: false,
            sort_keys: true,
            line_break: "\n".into(),
        }
    }
}

pub fn document(root: &Node, options: &Options) -> String {
    let mut emitter = Emitter {
        options,
        writer: Writer::new(options),
        anchors: HashMap::default(),
        written: HashSet::default(),
    };
    emitter.find_anchors(root, &mut HashSet::default());
    if options.explicit_start || options.canonical {
        emitter.writer.word("---");
    }
    if options.canonical {
        emitter.writer.start_line(0);
    }
    emitter.node(root, Place::default());
    if options.explicit_end || emitter.writer.is_open_ended {
        emitter.writer.start_line(0);
        emitter.writer.word("...");
    }
    emitter.writer.start_line(0);
    emitter.writer.finish()
}

/// A document without brackets, in the value's own order.
pub fn in_blocks(value: &crate::value::Value) -> String {
    document(
        &value.into(),
        &Options {
            flow: Some(false),
            ..Options::default()
        },
    )
}

struct Emitter<'a> {
    options: &'a Options,
    writer: Writer<'a>,
    /// The number of each collection that occurs more than once.
    anchors: HashMap<*const (), usize>,
    written: HashSet<*const ()>,
}

impl Emitter<'_> {
    fn find_anchors(&mut self, node: &Node, seen: &mut HashSet<*const ()>) {
        let Some(address) = node.address() else {
            return;
        };
        if seen.insert(address) {
            node.children()
                .for_each(|child| self.find_anchors(child, seen));
        } else {
            let next = self.anchors.len() + 1;
            self.anchors.entry(address).or_insert(next);
        }
    }

    fn node(&mut self, node: &Node, place: Place) {
        if let Some((address, number)) = node
            .address()
            .and_then(|address| self.anchors.get_key_value(&address))
        {
            let is_first = self.written.insert(*address);
            self.writer.word(&format!(
                "{}id{number:03}",
                if is_first { '&' } else { '*' }
            ));
            if !is_first {
                return;
            }
        }
        if self.options.canonical {
            return self.canonical(node, place.column());
        }
        let is_plain = |child: &Node| matches!(child, Node::Scalar(scalar) if scalar.style.or(self.options.style).is_none());
        let is_flow = place.in_flow
            || node.children().next().is_none()
            || self
                .options
                .flow
                .unwrap_or_else(|| node.children().all(is_plain));
        let step = self.writer.step;
        // A scalar or brackets at the top are indented when they go on to a second line.
        let deeper = |at_top| Place {
            indent: Some(place.indent.map_or(at_top, |indent| indent + step)),
            ..Place::default()
        };
        let in_flow = Place {
            in_flow: true,
            ..deeper(step)
        };
        match node {
            Node::Scalar(scalar) => self.writer.scalar(
                scalar,
                self.options.style,
                Place {
                    indent: deeper(step).indent,
                    ..place
                },
            ),
            Node::Sequence(items) if is_flow => {
                self.bracketed(["[", "]"], items, in_flow, |this, item| {
                    this.node(item, in_flow)
                })
            }
            Node::Mapping(entries) if is_flow => {
                self.bracketed(["{", "}"], entries, in_flow, |this, entry| {
                    this.entry(entry, in_flow)
                })
            }
            // A list under a key starts in the key's own column.
            Node::Sequence(items) if place.is_value && !self.writer.in_margin => self.items(
                items,
                Place {
                    is_value: false,
                    ..place
                },
            ),
            Node::Sequence(items) => self.items(items, deeper(0)),
            Node::Mapping(entries) => entries.iter().for_each(|entry| {
                self.writer.start_line(deeper(0).column());
                self.entry(entry, deeper(0));
            }),
        }
    }

    fn canonical(&mut self, node: &Node, column: usize) {
        let inner = Place {
            indent: Some(column + self.writer.step),
            ..Place::default()
        };
        let (open, signs, close): (_, &[&str], _) = match node {
            Node::Scalar(scalar) => {
                self.writer.word(scalar.tag);
                return self.writer.escaped(&scalar.text, inner);
            }
            Node::Sequence(_) => ("!!seq [", &[""], "]"),
            Node::Mapping(_) => ("!!map {", &["? ", ": "], "}"),
        };
        self.writer.word(open);
        for (child, sign) in node.children().zip(signs.iter().cycle()) {
            self.writer.start_line(inner.column());
            self.writer.attach(sign);
            self.writer.after_space = true;
            self.node(child, inner);
            self.writer.attach(if *sign == "? " { "" } else { "," });
        }
        if node.children().next().is_some() {
            self.writer.start_line(column);
        }
        self.writer.attach(close);
    }

    fn items(&mut self, items: &[Node], place: Place) {
        for item in items {
            self.writer.start_line(place.column());
            self.writer.bullet("-");
            self.node(item, place);
        }
    }

    fn bracketed<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: &[T],
        place: Place,
        write: impl Fn(&mut Self, &T),
    ) {
        self.writer.word(open);
        self.writer.after_space = true;
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.writer.attach(",");
            }
            self.writer.fold_if_long(place.column());
            write(self, item);
        }
        self.writer.attach(close);
    }

    fn entry(&mut self, (key, value): &(Node, Node), place: Place) {
        if key.is_simple_key() {
            self.node(
                key,
                Place {
                    is_simple_key: true,
                    ..place
                },
            );
            self.writer.attach(":");
        } else if place.in_flow {
            self.writer.word("?");
            self.node(key, place);
            self.writer.fold_if_long(place.column());
            self.writer.word(":");
        } else {
            self.writer.bullet("?");
            self.node(key, place);
            self.writer.start_line(place.column());
            self.writer.bullet(":");
        }
        self.node(
            value,
            Place {
                is_value: true,
                ..place
            },
        );
    }
}
