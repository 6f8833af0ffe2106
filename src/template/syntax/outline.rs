//! The text that minijinja parses: the template's tags, respelled where minijinja lacks a form that
//! Jinja has.

use std::fmt::Write;

use super::tokens::Token::{self, Literal, Sign, Word};
use crate::value::Value;

/// The most operators in a chain, brackets within brackets and `elif`s in a row, together.
const MAX_DEPTH: usize = 1000;

/// minijinja refuses a block inside a macro, so there it is written as a `with` that sets this to
/// the block's name.
pub const BLOCK_MARK: &str = "__block__";

#[derive(Default)]
pub struct Outline {
    /// Each tag is on the line where the template has it. A number is an index into `constants`.
    pub text: String,
    pub constants: Vec<Value>,
    /// For each `include`, `import`, `from` and `block` in turn, whether it sees the variables
    /// around it.
    pub with_context: Vec<bool>,
    /// An upper bound on the depth of the tree.
    pub depth: usize,
    pub is_expression: bool,
    newlines: u32,
    /// For each open statement, how many branches it has so far.
    open_statements: Vec<usize>,
    open_macros: usize,
}

impl Outline {
    pub fn add_text(&mut self, text: String) {
        if !text.is_empty() {
            self.add_constant(text.into());
        }
    }

    fn add_constant(&mut self, value: Value) {
        let _infallible = write!(self.text, "{} ", self.constants.len());
        self.constants.push(value);
    }

    pub fn add_expression(&mut self, tokens: Vec<Token>, line: u32) -> Result<(), String> {
        self.add_tag("{{", tokens, "}}", line)
    }

    pub fn add_output(&mut self, mut tokens: Vec<Token>, line: u32) -> Result<(), String> {
        enclose_tuple(&mut tokens, 0);
        self.add_expression(tokens, line)
    }

    pub fn add_statement(&mut self, mut tokens: Vec<Token>, line: u32) -> Result<(), String> {
        tokens.pop_if(|last| *last == Sign(":"));
        let marked = |word| {
            tokens
                .windows(2)
                .any(|pair| pair == [Word(word), Word("context")])
        };
        match tokens[..] {
            [Word("print"), ..] => return self.add_output(tokens.split_off(1), line),
            [Word("do"), ..] => {
                // minijinja takes only a call here, so the expression becomes the argument of one.
                tokens.splice(1..1, [Word("_"), Sign("("), Sign("(")]);
                tokens.extend([Sign(")"), Sign(")")]);
            }
            [Word("include"), ..] => self.with_context.push(!marked("without")),
            [Word("import" | "from"), ..] => self.with_context.push(marked("with")),
            [Word("block"), ref name, ref modifiers @ ..] => {
                self.with_context.push(modifiers.contains(&Word("scoped")));
                if self.open_macros > 0 {
                    tokens = vec![Word("with"), Word(BLOCK_MARK), Sign("="), name.clone()];
                }
            }
            [Word("endblock"), ..] if self.open_macros > 0 => tokens = vec![Word("endwith")],
            [Word("macro" | "call"), ..] => self.open_macros += 1,
            [Word("endmacro" | "endcall"), ..] => {
                self.open_macros = self.open_macros.saturating_sub(1)
            }
            [Word("for"), ..] => {
                let keyword = tokens.iter().position(|token| *token == Word("in"));
                keyword.inspect(|keyword| enclose_tuple(&mut tokens, keyword + 1));
            }
            _ => {}
        }
        self.track_statement(&tokens);
        self.add_tag("{%", tokens, "%}", line)
    }

    fn track_statement(&mut self, tokens: &[Token]) {
        match tokens {
            [Word("elif"), ..] => self
                .open_statements
                .last_mut()
                .into_iter()
                .for_each(|branches| *branches += 1),
            [Word("set"), ..] if outside_brackets(tokens).any(|(_, token)| *token == Sign("=")) => {
            }
            [
                Word(
                    "else" | "include" | "import" | "from" | "extends" | "do" | "break"
                    | "continue",
                ),
                ..,
            ] => {}
            [Word(word), ..] if word.starts_with("end") => drop(self.open_statements.pop()),
            _ => self.open_statements.push(1),
        }
    }

    fn add_tag(
        &mut self,
        open: &str,
        tokens: Vec<Token>,
        close: &str,
        line: u32,
    ) -> Result<(), String> {
        self.depth = self
            .depth
            .max(self.open_statements.iter().sum::<usize>() + expression_depth(&tokens));
        if self.depth > MAX_DEPTH {
            return Err(format!(
                "operators, brackets and branches are nested more than {MAX_DEPTH} deep"
            ));
        }
        self.text += open;
        self.text.extend((self.newlines + 1..line).map(|_| '\n'));
        self.newlines = line - 1;
        for (index, token) in tokens.iter().enumerate() {
            self.text.push(' ');
            match token {
                Sign(sign @ ("+" | "-")) => self.add_plus_or_minus(sign, &tokens[..index]),
                Word(text) | Sign(text) => self.text += text,
                Literal(value) => self.add_constant(value.clone()),
            }
        }
        self.text.push(' ');
        self.text += close;
        Ok(())
    }

    fn add_plus_or_minus(&mut self, sign: &str, before: &[Token]) {
        let is_unary = match before {
            [.., Sign("." | "|"), Word(_)] => false,
            [.., Word(word)] => {
                matches!(*word, "and" | "or" | "not" | "in" | "if" | "elif" | "else")
            }
            [.., token] => matches!(token, Sign(_)) && token.nesting() >= 0,
            [] => true,
        };
        // minijinja would take `- 1` for the argument of a test, and has no unary plus.
        if matches!(
            before,
            [.., Word("is"), Word(_)] | [.., Word("is"), Word("not"), Word(_)]
        ) {
            self.text += "() ";
        }
        self.text += if is_unary && sign == "+" { "- -" } else { sign };
    }
}

fn outside_brackets<'t, 'a>(
    tokens: &'t [Token<'a>],
) -> impl Iterator<Item = (usize, &'t Token<'a>)> {
    let mut open_brackets = 0;
    tokens.iter().enumerate().filter(move |(_, token)| {
        open_brackets += token.nesting();
        open_brackets == 0
    })
}

/// Puts brackets around `a, b`, from `start` to the end of the tag or, in a `for`, to its next
/// keyword.
fn enclose_tuple(tokens: &mut Vec<Token>, start: usize) {
    let keyword = outside_brackets(&tokens[start..])
        .find(|(_, token)| matches!(token, Word("if" | "recursive")));
    let end = keyword
        .filter(|_| start > 0)
        .map_or(tokens.len(), |(index, _)| start + index);
    if outside_brackets(&tokens[start..end]).any(|(_, token)| *token == Sign(",")) {
        tokens.insert(end, Sign(")"));
        tokens.insert(start, Sign("("));
    }
}

/// An upper bound on the depth of an expression's tree: each operator may add a level, but items
/// stand side by side.
fn expression_depth(tokens: &[Token]) -> usize {
    #[derive(Default)]
    struct Level {
        operators: usize,
        deepest_child: usize,
        deepest_item: usize,
    }
    let depth = |level: &Level| {
        level
            .deepest_item
            .max(level.operators + level.deepest_child)
    };
    let (mut level, mut outer) = (Level::default(), Vec::new());
    for token in tokens {
        match (token, token.nesting()) {
            (_, 1) => outer.push(std::mem::take(&mut level)),
            (_, -1) => {
                let child = depth(&level);
                level = outer.pop().unwrap_or_default();
                level.operators += 1;
                level.deepest_child = level.deepest_child.max(child);
            }
            (Sign(","), _) => {
                level = Level {
                    deepest_item: depth(&level),
                    ..Level::default()
                }
            }
            (Sign(_) | Word("and" | "or" | "not" | "if" | "is" | "in"), _) => level.operators += 1,
            _ => {}
        }
    }
    depth(&level)
}
