//! Which frame owns a name. Jinja decides that before it runs a template, for the whole of a file,
//! a loop's round, a macro or a `with`, while the evaluator looks a name up when it meets it.
//! Where the two would differ, a frame gets a first statement that says so.

use std::sync::Arc;

use super::tree::{Body, Expr, Imported, Located, Macro, Statement, Target};
use super::walk::{Node, walk, walk_arguments, walk_expression};
use crate::value::Str;

/// For a file, or for a `block`, which sees no frame around it. `changed` are the names on which
/// the template calls `append` or the like.
pub fn settle(body: &mut Body, changed: &[Str]) {
    let is_flat = |it: &Located| matches!(it.statement, Statement::Text(_) | Statement::Output(_));
    if !body.iter().all(is_flat) {
        settle_frame(body, Vec::new(), changed, false);
    }
}

#[derive(Default)]
struct Names {
    /// What this frame, or one around it, reads or sets.
    known: Vec<Str>,
    /// Those among them that are first read here.
    looked_up: Vec<Str>,
    /// What the frames within it have read so far.
    read_within: Vec<Str>,
    hidden: Vec<Str>,
}

fn settle_frame(body: &mut Body, known: Vec<Str>, changed: &[Str], is_inner: bool) {
    let mut names = Names {
        known,
        ..Names::default()
    };
    names.add_body(body, false);
    settle_inner_frames(body, &names.known, changed);

    let Names {
        hidden,
        mut looked_up,
        ..
    } = names;
    looked_up.retain(|_| is_inner);
    if !hidden.is_empty() || !looked_up.is_empty() {
        let statement = Statement::Own {
            hidden,
            looked_up,
            changed: changed.to_vec(),
        };
        body.insert(0, Located { line: 1, statement });
    }
}

fn settle_inner_frames(body: &mut Body, known: &[Str], changed: &[Str]) {
    let inner = |body: &mut Body, given: Vec<&Str>| {
        let known = known.iter().chain(given).cloned().collect();
        settle_frame(body, known, changed, true);
    };

    for located in body {
        match &mut located.statement {
            Statement::If {
                branches,
                otherwise,
            } => {
                for body in branches.iter_mut().map(|it| &mut it.1).chain([otherwise]) {
                    settle_inner_frames(body, known, changed);
                }
            }
            Statement::For(node) => {
                if let Some(node) = Arc::get_mut(node) {
                    inner(&mut node.body, names_of(&node.target));
                    inner(&mut node.otherwise, Vec::new());
                }
            }
            Statement::Macro(node) | Statement::CallBlock { caller: node, .. } => {
                if let Some(Macro {
                    parameters, body, ..
                }) = Arc::get_mut(node)
                {
                    inner(body, parameters.iter().map(|it| &it.0).collect());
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

impl Names {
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
                return names_of(target);
            }
            Statement::Capture { target, body, .. } => {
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
        if self.known.contains(name) {
            return;
        }
        self.known.push(name.clone());
        if !is_conditional && self.read_within.contains(name) {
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
            && !self.known.contains(name)
        {
            self.known.push(name.clone());
            self.looked_up.push(name.clone());
        }
    }

    fn note_within(&mut self, node: Node) {
        if let Node::Name(name) = node
            && !self.read_within.contains(name)
        {
            self.read_within.push(name.clone());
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
