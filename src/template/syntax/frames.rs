//! Which frame owns a name. Jinja decides that before it runs a template, for the whole of a file,
//! a loop's round, a macro or a `with`, while the evaluator looks a name up when it meets it.
//! Where the two would differ, a frame gets a first statement that says so.

use std::sync::Arc;

use foldhash::HashSet;

use super::tree::{Body, Expr, Imported, Located, Macro, Statement, Target};
use super::walk::{Node, walk, walk_arguments, walk_expression};
use crate::value::Str;

/// Gives the names that the file looks up. `changed` are those on which the template calls `append`
/// or the like.
pub fn settle_file(body: &mut Body, changed: &[Str]) -> Vec<Str> {
    let names = Names::default().of_frame(body, changed);
    own(body, names.hidden, Vec::new(), changed);
    names.looked_up
}

/// A `block` sees no frame around it.
pub fn settle_block(body: &mut Body, changed: &[Str]) {
    settle_frame(body, Names::default(), changed);
}

#[derive(Default)]
struct Names<'a> {
    /// Those of the frame around it.
    outer: Option<&'a Names<'a>>,
    /// What this frame is given, reads or sets.
    known: HashSet<Str>,
    /// Those among them that it takes from the variables.
    looked_up: Vec<Str>,
    /// What the frames within it have read so far.
    read_within: HashSet<Str>,
    hidden: Vec<Str>,
}

fn settle_frame(body: &mut Body, names: Names, changed: &[Str]) {
    let names = names.of_frame(body, changed);
    own(body, names.hidden, names.looked_up, changed);
}

fn own(body: &mut Body, hidden: Vec<Str>, looked_up: Vec<Str>, changed: &[Str]) {
    if !hidden.is_empty() || !looked_up.is_empty() {
        let statement = Statement::Own {
            hidden,
            looked_up,
            changed: changed.to_vec(),
        };
        body.insert(0, Located { line: 1, statement });
    }
}

fn settle_inner_frames(body: &mut Body, outer: &Names, changed: &[Str]) {
    let given = |names: Vec<&Str>| Names {
        outer: Some(outer),
        known: names.into_iter().cloned().collect(),
        ..Names::default()
    };
    let inner = |body: &mut Body, names| settle_frame(body, given(names), changed);

    for located in body {
        match &mut located.statement {
            Statement::If {
                branches,
                otherwise,
            } => {
                for body in branches.iter_mut().map(|it| &mut it.1).chain([otherwise]) {
                    settle_inner_frames(body, outer, changed);
                }
            }
            Statement::For(node) => {
                if let Some(node) = Arc::get_mut(node) {
                    let mut tested = given(names_of(&node.target));
                    node.condition.iter().for_each(|it| tested.read(it));
                    node.looked_up = tested.looked_up;

                    inner(&mut node.body, names_of(&node.target));
                    inner(&mut node.otherwise, Vec::new());
                }
            }
            Statement::Macro(node) | Statement::CallBlock { caller: node, .. } => {
                if let Some(Macro {
                    parameters, body, ..
                }) = Arc::get_mut(node)
                {
                    let mut names = given(parameters.iter().map(|it| &it.0).collect());
                    let defaults = parameters.iter().flat_map(|it| &it.1);
                    defaults.for_each(|default| names.read(default));
                    settle_frame(body, names, changed);
                }
            }
            Statement::With(bindings, body) => {
                inner(
                    body,
                    bindings.iter().flat_map(|it| names_of(&it.0)).collect(),
                );
            }
            Statement::Capture { body, .. } => inner(body, Vec::new()),
            _ => {}
        }
    }
}

impl Names<'_> {
    /// Goes through a frame's body, and settles the frames within it.
    fn of_frame(mut self, body: &mut Body, changed: &[Str]) -> Self {
        self.add_body(body, false);
        settle_inner_frames(body, &self, changed);
        self
    }

    /// Says whether the name is new to this frame and those around it.
    fn learn(&mut self, name: &Str) -> bool {
        let mut outwards = std::iter::successors(self.outer, |frame| frame.outer);
        !outwards.any(|frame| frame.known.contains(name)) && self.known.insert(name.clone())
    }

    fn add_body(&mut self, body: &Body, is_conditional: bool) {
        for located in body {
            for name in self.add_reads(&located.statement) {
                self.add_store(name, is_conditional);
            }
        }
    }

    /// Gives the names that the statement sets.
    fn add_reads<'s>(&mut self, statement: &'s Statement) -> Vec<&'s Str> {
        match statement {
            Statement::Output(value)
            | Statement::Do(value)
            | Statement::Extends(value)
            | Statement::Include { name: value, .. } => self.read(value),
            Statement::If {
                branches,
                otherwise,
            } => {
                for (condition, body) in branches {
                    self.read(condition);
                    self.add_body(body, true);
                }
                self.add_body(otherwise, true);
            }
            Statement::For(node) => {
                self.read(&node.items);
                if let Some(condition) = &node.condition {
                    walk_expression(condition, &mut |node, _| self.note_within(node));
                }
                self.read_within(&node.body);
                self.read_within(&node.otherwise);
            }
            Statement::With(bindings, body) => {
                bindings.iter().for_each(|(_, value)| self.read(value));
                self.read_within(body);
            }
            Statement::CallBlock {
                callee,
                arguments,
                caller,
            } => {
                self.read(callee);
                walk_arguments(arguments, &mut |node, _| self.note(node));
                self.read_within(&caller.body);
            }
            Statement::Set(target, value) => {
                self.read(value);
                if let Target::Attribute(namespace, _) = target {
                    self.note(Node::Name(namespace));
                }
                return names_of(target);
            }
            Statement::Capture {
                target,
                filters,
                body,
            } => {
                for filter in filters.iter().filter(|_| target.is_none()) {
                    walk_arguments(&filter.arguments, &mut |node, _| self.note(node));
                }
                self.read_within(body);
                return target.iter().flat_map(names_of).collect();
            }
            Statement::Macro(node) => {
                self.read_within(&node.body);
                return vec![&node.name];
            }
            Statement::Import { name, imported, .. } => {
                self.read(name);
                return match imported {
                    Imported::Module(target) => names_of(target),
                    Imported::Names(names) => names.iter().map(|(_, alias)| alias).collect(),
                };
            }
            _ => {}
        }
        Vec::new()
    }

    /// Until a frame sets a name that is new to it, that is undefined. One that it sets only within
    /// an `if` is the variable meanwhile.
    fn add_store(&mut self, name: &Str, is_conditional: bool) {
        if !self.learn(name) {
            return;
        }
        if is_conditional {
            self.looked_up.push(name.clone());
        } else if self.read_within.contains(name) {
            self.hidden.push(name.clone());
        }
    }

    fn read(&mut self, expression: &Expr) {
        walk_expression(expression, &mut |node, _| self.note(node));
    }

    fn read_within(&mut self, body: &Body) {
        walk(body, &mut |node, _| self.note_within(node));
    }

    fn note(&mut self, node: Node) {
        if let Node::Name(name) = node
            && self.learn(name)
        {
            self.looked_up.push(name.clone());
        }
    }

    fn note_within(&mut self, node: Node) {
        if let Node::Name(name) = node {
            self.read_within.insert(name.clone());
        }
    }
}

fn names_of(target: &Target) -> Vec<&Str> {
    match target {
        Target::Name(name) => vec![name],
        Target::Attribute(..) => Vec::new(),
        Target::Unpack(targets) => targets.iter().flat_map(names_of).collect(),
    }
}
