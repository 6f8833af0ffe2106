//! A parsed template. It owns its text and has its filters resolved, so it can be cached and shared
//! between threads.

use std::sync::Arc;

use super::Syntax;
use crate::template::function::Function;
use crate::value::{Str, Value};

pub struct Template {
    pub body: Body,
    /// The names that its outermost frame looks up.
    pub looked_up: Vec<Str>,
    pub blocks: Vec<Arc<Block>>,
    /// Also holds for the files that the template includes.
    pub syntax: Syntax,
    /// Then the body is one output, whose value is the result as it is.
    pub is_expression: bool,
}

pub type Body = Vec<Located>;

pub struct Located {
    pub line: u32,
    pub statement: Statement,
}

pub enum Statement {
    /// Stands first in a frame, where it matters that the frame owns these names.
    Own {
        /// Undefined until the frame sets them, even if there are such variables.
        hidden: Vec<Str>,
        /// The names that no frame around it has. Before 2.19 each run of the frame rendered these
        /// variables anew. That shows in those that are left to chance, and in those that the
        /// template changes.
        looked_up: Vec<Str>,
        changed: Vec<Str>,
    },
    Text(Value),
    Output(Expr),
    Do(Expr),
    If {
        branches: Vec<(Expr, Body)>,
        otherwise: Body,
    },
    For(Arc<For>),
    Break,
    Continue,
    Set(Target, Expr),
    /// `{% set x %}` with a body, or, with no target, `{% filter %}`.
    Capture {
        target: Option<Target>,
        filters: Vec<Applied>,
        body: Body,
    },
    With(Vec<(Target, Expr)>, Body),
    Macro(Arc<Macro>),
    CallBlock {
        callee: Expr,
        arguments: Vec<Argument>,
        caller: Arc<Macro>,
    },
    Block(Arc<Block>),
    Extends(Expr),
    Include {
        name: Expr,
        ignore_missing: bool,
        with_context: bool,
    },
    Import {
        name: Expr,
        imported: Imported,
        with_context: bool,
    },
}

pub struct For {
    pub target: Target,
    pub items: Expr,
    pub condition: Option<Expr>,
    /// The names that the condition looks up.
    pub looked_up: Vec<Str>,
    pub recursive: bool,
    /// As in Jinja, a file that the body includes has no `loop` unless the body has a use for it
    /// too.
    pub sets_loop: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub struct Macro {
    pub name: Str,
    pub parameters: Vec<(Str, Option<Expr>)>,
    pub body: Body,
    /// A macro takes extra arguments, or a caller, only if its body names them.
    pub takes_varargs: bool,
    pub takes_kwargs: bool,
    pub takes_caller: bool,
}

pub struct Block {
    pub name: Str,
    pub scoped: bool,
    pub required: bool,
    pub body: Body,
}

pub enum Imported {
    Module(Target),
    /// Each name in the module, and the name that it gets here.
    Names(Vec<(Str, Str)>),
}

pub enum Target {
    Name(Str),
    /// `namespace.attribute`
    Attribute(Str, Str),
    Unpack(Vec<Target>),
}

pub enum Expr {
    Constant(Value),
    /// A string literal that holds a template, which conditions and lookups still render.
    Embedded(Str),
    /// The same, where it is joined with others into a lookup's term. That was rendered before 2.19.
    PartOfTerm(Str),
    Name(Str),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Box<Expr>, Str),
    Item(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Box<[Expr; 3]>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Arithmetic(Operator, Box<Expr>, Box<Expr>),
    Concat(Vec<Expr>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    Filter(Box<Expr>, Box<Applied>),
    Test(Box<Expr>, Box<Applied>),
    Call(Box<Expr>, Vec<Argument>),
}

/// A filter or a test with its arguments. Within an `if`, an unknown name is an error only when it is
/// reached.
pub struct Applied {
    pub name: Str,
    pub builtin: Option<&'static Function>,
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    Positional(Expr),
    Named(Str, Expr),
    /// `*items`
    Spread(Expr),
    /// `**entries`
    SpreadNamed(Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

impl Operator {
    pub fn sign(self) -> &'static str {
        match self {
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Multiply => "*",
            Operator::Divide => "/",
            Operator::FloorDivide => "//",
            Operator::Remainder => "%",
            Operator::Power => "**",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}
