//! Turns minijinja's tree of the outline into ours. No other file knows its nodes.

use std::sync::Arc;

use minijinja::machinery::ast::{self, BinOpKind, CompareOpKind};

use super::outline::BLOCK_MARK;
use super::outline::Outline;
use super::tree::{
    Applied, Argument, Block, Body, Comparison, Expr, For, Imported, Located, Macro, Operator,
    Statement, Target, Template,
};
use super::{Extensions, Syntax, SyntaxError, frames};
use crate::template::function::Kind;
use crate::template::is_template;
use crate::value::{Str, Value};

type Result<T> = std::result::Result<T, SyntaxError>;

const CHANGING_METHODS: &str = "append clear extend insert pop popitem remove reverse setdefault sort update __setitem__ __delitem__";

struct Lowering<'a> {
    constants: &'a [Value],
    with_context: std::slice::Iter<'a, bool>,
    extensions: Extensions,
    blocks: Vec<Arc<Block>>,
    /// Each use so far of a name that changes how a macro is called, or a loop is run.
    special_names: Vec<Str>,
    /// The names whose lists or dicts a method changes.
    changed_names: Vec<Str>,
    line: u32,
}

pub fn template(
    ast: &ast::Stmt,
    outline: &Outline,
    syntax: &Syntax,
    extensions: Extensions,
) -> Result<Template> {
    let mut lowering = Lowering {
        constants: &outline.constants,
        with_context: outline.with_context.iter(),
        extensions,
        blocks: Vec::new(),
        special_names: Vec::new(),
        changed_names: Vec::new(),
        line: 1,
    };
    let mut body = match ast {
        ast::Stmt::Template(template) => lowering.body(&template.children)?,
        other => lowering.body(std::slice::from_ref(other))?,
    };
    let looked_up = frames::settle_file(&mut body, &lowering.changed_names);
    Ok(Template {
        body,
        looked_up,
        blocks: lowering.blocks,
        syntax: syntax.clone(),
        is_expression: outline.is_expression,
    })
}

impl Lowering<'_> {
    fn fail<T>(&self, cause: &str) -> Result<T> {
        Err(SyntaxError::new(cause, self.line))
    }

    fn body(&mut self, statements: &[ast::Stmt]) -> Result<Body> {
        let mut body = Vec::with_capacity(statements.len());
        for statement in statements {
            let line = line_of(statement);
            self.line = line;
            body.push(Located {
                line,
                statement: self.statement(statement)?,
            });
        }
        Ok(body)
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Result<Statement> {
        Ok(match statement {
            ast::Stmt::EmitRaw(raw) => Statement::Text(self.text(raw.raw)),
            ast::Stmt::EmitExpr(output) => Statement::Output(self.expr(&output.expr)),
            ast::Stmt::IfCond(first) => self.branches(first)?,
            ast::Stmt::ForLoop(node) => Statement::For(Arc::new(self.for_loop(node)?)),
            ast::Stmt::Set(set) => Statement::Set(self.target(&set.target)?, self.expr(&set.expr)),
            ast::Stmt::SetBlock(set) => {
                self.capture(Some(&set.target), set.filter.as_ref(), &set.body)?
            }
            ast::Stmt::FilterBlock(block) => {
                self.capture(None, Some(&block.filter), &block.body)?
            }
            ast::Stmt::WithBlock(with)
                if let [(ast::Expr::Var(mark), ast::Expr::Var(name))] = &with.assignments[..]
                    && mark.id == BLOCK_MARK =>
            {
                self.block(name.id, false, &with.body)?
            }
            ast::Stmt::WithBlock(with) => {
                let assignments = with
                    .assignments
                    .iter()
                    .map(|(name, value)| Ok((self.target(name)?, self.expr(value))));
                Statement::With(assignments.collect::<Result<_>>()?, self.body(&with.body)?)
            }
            // Ansible keeps the types of what it outputs, and so escapes none of it.
            ast::Stmt::AutoEscape(block) => Statement::With(Vec::new(), self.body(&block.body)?),
            ast::Stmt::Template(nested) => {
                Statement::With(Vec::new(), self.body(&nested.children)?)
            }
            ast::Stmt::Macro(node) => Statement::Macro(self.macro_definition(node)?),
            ast::Stmt::CallBlock(block) => Statement::CallBlock {
                callee: self.expr(&block.call.expr),
                arguments: self.arguments(&block.call.args),
                caller: self.macro_definition(&block.macro_decl)?,
            },
            ast::Stmt::Block(block) => self.block(block.name, block.required, &block.body)?,
            ast::Stmt::Extends(extends) => Statement::Extends(self.expr(&extends.name)),
            ast::Stmt::Include(include) => Statement::Include {
                name: self.expr(&include.name),
                ignore_missing: include.ignore_missing,
                with_context: self.next_with_context(),
            },
            ast::Stmt::Import(import) => {
                self.import(&import.expr, Imported::Module(self.target(&import.name)?))
            }
            ast::Stmt::FromImport(import) => {
                let names = import.names.iter().map(|(name, alias)| {
                    Ok((self.name(name)?, self.name(alias.as_ref().unwrap_or(name))?))
                });
                self.import(&import.expr, Imported::Names(names.collect::<Result<_>>()?))
            }
            ast::Stmt::Do(node)
                if self.extensions.do_statement
                    && let [ast::CallArg::Pos(expr)] = &node.call.args[..] =>
            {
                Statement::Do(self.expr(expr))
            }
            ast::Stmt::Break(_) if self.extensions.loop_controls => Statement::Break,
            ast::Stmt::Continue(_) if self.extensions.loop_controls => Statement::Continue,
            ast::Stmt::Do(_) => {
                return self
                    .fail("the tag 'do' needs 'jinja2.ext.do' in the setting jinja2_extensions");
            }
            ast::Stmt::Break(_) | ast::Stmt::Continue(_) => {
                return self
                    .fail("'break' and 'continue' need 'jinja2.ext.loopcontrols' in the setting jinja2_extensions");
            }
        })
    }

    fn next_with_context(&mut self) -> bool {
        self.with_context.next().is_some_and(|flag| *flag)
    }

    /// Texts that only a comment or a `raw` tag divides arrive as one list of indexes.
    fn text(&self, indexes: &str) -> Value {
        let pieces = indexes
            .split_whitespace()
            .filter_map(|index| self.constants.get(index.parse::<usize>().ok()?));
        pieces.filter_map(Value::as_str).collect::<String>().into()
    }

    fn branches(&mut self, mut node: &ast::IfCond) -> Result<Statement> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.expr(&node.expr), self.body(&node.true_body)?));
            match &node.false_body[..] {
                [ast::Stmt::IfCond(next)] => node = next,
                otherwise => {
                    return Ok(Statement::If {
                        branches,
                        otherwise: self.body(otherwise)?,
                    });
                }
            }
        }
    }

    fn for_loop(&mut self, node: &ast::ForLoop) -> Result<For> {
        let (target, items, recursive) = (
            self.target(&node.target)?,
            self.expr(&node.iter),
            node.recursive,
        );
        let condition = node
            .filter_expr
            .as_ref()
            .map(|condition| self.expr(condition));
        let (earlier_uses, earlier_blocks) = (self.special_names.len(), self.blocks.len());
        let body = self.body(&node.body)?;
        let sets_loop = recursive
            || self.special_names[earlier_uses..]
                .iter()
                .any(|used| *used == "loop")
            || self.blocks[earlier_blocks..]
                .iter()
                .any(|block| block.scoped);
        Ok(For {
            target,
            items,
            condition,
            looked_up: Vec::new(),
            recursive,
            sets_loop,
            body,
            otherwise: self.body(&node.else_body)?,
        })
    }

    fn capture(
        &mut self,
        target: Option<&ast::Expr>,
        last: Option<&ast::Expr>,
        body: &[ast::Stmt],
    ) -> Result<Statement> {
        let mut filters = Vec::new();
        let mut next = last;
        while let Some(ast::Expr::Filter(filter)) = next {
            filters.push(self.applied(Kind::Filter, filter.name, &filter.args));
            next = filter.expr.as_ref();
        }
        filters.reverse();
        let target = target.map(|target| self.target(target)).transpose()?;
        Ok(Statement::Capture {
            target,
            filters,
            body: self.body(body)?,
        })
    }

    fn macro_definition(&mut self, node: &ast::Macro) -> Result<Arc<Macro>> {
        let required = node.args.len() - node.defaults.len();
        let mut parameters = Vec::new();
        for (index, name) in node.args.iter().enumerate() {
            let default = index
                .checked_sub(required)
                .map(|index| self.expr(&node.defaults[index]));
            parameters.push((self.name(name)?, default));
        }
        let earlier_uses = self.special_names.len();
        let body = self.body(&node.body)?;
        let takes = |name: &str| {
            self.special_names[earlier_uses..]
                .iter()
                .any(|used| *used == name)
                && parameters.iter().all(|(parameter, _)| *parameter != name)
        };
        let (takes_varargs, takes_kwargs, takes_caller) =
            (takes("varargs"), takes("kwargs"), takes("caller"));
        Ok(Arc::new(Macro {
            name: node.name.into(),
            parameters,
            body,
            takes_varargs,
            takes_kwargs,
            takes_caller,
        }))
    }

    fn block(&mut self, name: &str, required: bool, body: &[ast::Stmt]) -> Result<Statement> {
        let scoped = self.next_with_context();
        let mut body = self.body(body)?;
        frames::settle_block(&mut body, &self.changed_names);
        let block = Arc::new(Block {
            name: name.into(),
            scoped,
            required,
            body,
        });
        self.blocks.push(block.clone());
        Ok(Statement::Block(block))
    }

    fn import(&mut self, name: &ast::Expr, imported: Imported) -> Statement {
        Statement::Import {
            name: self.expr(name),
            imported,
            with_context: self.next_with_context(),
        }
    }

    fn name(&self, expr: &ast::Expr) -> Result<Str> {
        match expr {
            ast::Expr::Var(variable) => Ok(variable.id.into()),
            _ => self.fail("only a name can be assigned to"),
        }
    }

    fn target(&self, expr: &ast::Expr) -> Result<Target> {
        Ok(match expr {
            ast::Expr::List(list) => Target::Unpack(
                list.items
                    .iter()
                    .map(|item| self.target(item))
                    .collect::<Result<_>>()?,
            ),
            ast::Expr::GetAttr(attribute) => {
                Target::Attribute(self.name(&attribute.expr)?, attribute.name.into())
            }
            name => Target::Name(self.name(name)?),
        })
    }

    fn boxed(&mut self, expr: &ast::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    fn or_none(&mut self, expr: &Option<ast::Expr>) -> Expr {
        expr.as_ref()
            .map_or(Expr::Constant(Value::None), |expr| self.expr(expr))
    }

    fn all(&mut self, items: &[ast::Expr]) -> Vec<Expr> {
        items.iter().map(|item| self.expr(item)).collect()
    }

    fn expr(&mut self, expr: &ast::Expr) -> Expr {
        match expr {
            ast::Expr::Const(constant) => self.constant(&constant.value),
            ast::Expr::Var(variable) => {
                if matches!(variable.id, "varargs" | "kwargs" | "caller" | "loop") {
                    self.special_names.push(variable.id.into());
                }
                Expr::Name(variable.id.into())
            }
            ast::Expr::List(list) => Expr::List(self.all(&list.items)),
            ast::Expr::Tuple(tuple) => Expr::Tuple(self.all(&tuple.items)),
            ast::Expr::Map(map) => Expr::Dict(
                self.all(&map.keys)
                    .into_iter()
                    .zip(self.all(&map.values))
                    .collect(),
            ),
            ast::Expr::GetAttr(node) => Expr::Attribute(self.boxed(&node.expr), node.name.into()),
            ast::Expr::GetItem(node) => {
                Expr::Item(self.boxed(&node.expr), self.boxed(&node.subscript_expr))
            }
            ast::Expr::Slice(slice) => {
                let bounds =
                    [&slice.start, &slice.stop, &slice.step].map(|bound| self.or_none(bound));
                Expr::Slice(self.boxed(&slice.expr), Box::new(bounds))
            }
            ast::Expr::UnaryOp(node) => match node.op {
                ast::UnaryOpKind::Not => Expr::Not(self.boxed(&node.expr)),
                ast::UnaryOpKind::Neg => Expr::Negate(self.boxed(&node.expr)),
            },
            ast::Expr::BinOp(node) => {
                binary(node.op, self.boxed(&node.left), self.boxed(&node.right))
            }
            ast::Expr::Compare(chain) => {
                let links = chain
                    .ops
                    .iter()
                    .map(|link| (comparison(link.op), self.expr(&link.expr)))
                    .collect();
                Expr::Compare(self.boxed(&chain.expr), links)
            }
            ast::Expr::IfExpr(node) => Expr::If {
                condition: self.boxed(&node.test_expr),
                then: self.boxed(&node.true_expr),
                otherwise: node
                    .false_expr
                    .as_ref()
                    .map(|otherwise| self.boxed(otherwise)),
            },
            ast::Expr::Filter(node) => Expr::Filter(
                self.or_none(&node.expr).into(),
                self.applied(Kind::Filter, node.name, &node.args).into(),
            ),
            ast::Expr::Test(node) => Expr::Test(
                self.boxed(&node.expr),
                self.applied(Kind::Test, node.name, &node.args).into(),
            ),
            ast::Expr::Call(call) => self.call(call),
        }
    }

    /// Besides indexes, the outline holds only `true`, `false` and `none`.
    fn constant(&self, value: &minijinja::value::Value) -> Expr {
        match value
            .as_usize()
            .filter(|_| value.is_integer())
            .and_then(|index| self.constants.get(index))
        {
            Some(Value::Str(text)) if is_template(text) => Expr::Embedded(text.clone()),
            Some(literal) => Expr::Constant(literal.clone()),
            None if value.is_none() => Expr::Constant(Value::None),
            None => Expr::Constant(value.is_true().into()),
        }
    }

    fn call(&mut self, call: &ast::Call) -> Expr {
        if let ast::Expr::GetAttr(method) = &call.expr
            && CHANGING_METHODS.split(' ').any(|it| it == method.name)
        {
            self.changed_names.extend(root_name(&method.expr));
        }

        let callee = self.boxed(&call.expr);
        let mut arguments = self.arguments(&call.args);
        if matches!(&*callee, Expr::Name(name) if matches!(name.as_str(), "lookup" | "query" | "q"))
        {
            for argument in &mut arguments {
                if let Argument::Positional(term @ (Expr::Concat(_) | Expr::Arithmetic(..))) =
                    argument
                {
                    mark_parts_of_term(term);
                }
            }
        }
        Expr::Call(callee, arguments)
    }

    fn applied(&mut self, kind: Kind, name: &str, arguments: &[ast::CallArg]) -> Applied {
        let name = name.replace(' ', "");
        Applied {
            builtin: kind.builtin(&name),
            name: name.into(),
            arguments: self.arguments(arguments),
        }
    }

    fn arguments(&mut self, arguments: &[ast::CallArg]) -> Vec<Argument> {
        let lowered = arguments.iter().map(|argument| match argument {
            ast::CallArg::Pos(value) => Argument::Positional(self.expr(value)),
            ast::CallArg::Kwarg(name, value) => Argument::Named((*name).into(), self.expr(value)),
            ast::CallArg::PosSplat(items) => Argument::Spread(self.expr(items)),
            ast::CallArg::KwargSplat(entries) => Argument::SpreadNamed(self.expr(entries)),
        });
        lowered.collect()
    }
}

fn mark_parts_of_term(term: &mut Expr) {
    match term {
        Expr::Embedded(text) => *term = Expr::PartOfTerm(text.clone()),
        Expr::Concat(parts) => parts.iter_mut().for_each(mark_parts_of_term),
        Expr::Arithmetic(Operator::Add, left, right) => {
            mark_parts_of_term(left);
            mark_parts_of_term(right);
        }
        _ => {}
    }
}

/// `a` in `a.b[c]`.
fn root_name(expr: &ast::Expr) -> Option<Str> {
    match expr {
        ast::Expr::Var(variable) => Some(variable.id.into()),
        ast::Expr::GetAttr(node) => root_name(&node.expr),
        ast::Expr::GetItem(node) => root_name(&node.expr),
        _ => None,
    }
}

fn binary(operator: BinOpKind, left: Box<Expr>, right: Box<Expr>) -> Expr {
    let compare =
        |comparison, left, right: Box<Expr>| Expr::Compare(left, vec![(comparison, *right)]);
    match operator {
        BinOpKind::Eq => compare(Comparison::Equal, left, right),
        BinOpKind::Ne => compare(Comparison::NotEqual, left, right),
        BinOpKind::Lt => compare(Comparison::Less, left, right),
        BinOpKind::Lte => compare(Comparison::LessOrEqual, left, right),
        BinOpKind::Gt => compare(Comparison::Greater, left, right),
        BinOpKind::Gte => compare(Comparison::GreaterOrEqual, left, right),
        BinOpKind::In => compare(Comparison::In, left, right),
        BinOpKind::ScAnd => Expr::And(left, right),
        BinOpKind::ScOr => Expr::Or(left, right),
        BinOpKind::Add => Expr::Arithmetic(Operator::Add, left, right),
        BinOpKind::Sub => Expr::Arithmetic(Operator::Subtract, left, right),
        BinOpKind::Mul => Expr::Arithmetic(Operator::Multiply, left, right),
        BinOpKind::Div => Expr::Arithmetic(Operator::Divide, left, right),
        BinOpKind::FloorDiv => Expr::Arithmetic(Operator::FloorDivide, left, right),
        BinOpKind::Rem => Expr::Arithmetic(Operator::Remainder, left, right),
        BinOpKind::Pow => Expr::Arithmetic(Operator::Power, left, right),
        BinOpKind::Concat => {
            let mut parts = if let Expr::Concat(parts) = *left {
                parts
            } else {
                vec![*left]
            };
            parts.push(*right);
            Expr::Concat(parts)
        }
    }
}

fn comparison(operator: CompareOpKind) -> Comparison {
    match operator {
        CompareOpKind::Eq => Comparison::Equal,
        CompareOpKind::Ne => Comparison::NotEqual,
        CompareOpKind::Lt => Comparison::Less,
        CompareOpKind::Lte => Comparison::LessOrEqual,
        CompareOpKind::Gt => Comparison::Greater,
        CompareOpKind::Gte => Comparison::GreaterOrEqual,
        CompareOpKind::In => Comparison::In,
        CompareOpKind::NotIn => Comparison::NotIn,
    }
}

fn line_of(statement: &ast::Stmt) -> u32 {
    macro_rules! start_line {
        ($($variant:ident)*) => {
            match statement {
                $(ast::Stmt::$variant(node) => node.span().start_line.into(),)*
            }
        };
    }
    start_line!(Template EmitExpr EmitRaw ForLoop IfCond WithBlock Set SetBlock AutoEscape FilterBlock Block Import
        FromImport Extends Include Macro CallBlock Continue Break Do)
}
