//! Reads a JMESPath query, by the precedence of its operators.

use crate::error::{Error, Result};
use crate::template::limits::nested;
use crate::template::syntax::tree::Comparison;
use crate::value::{Str, Value, json};

pub enum Query {
    Current,
    Literal(Value),
    Field(Str),
    Index(i64),
    Slice([Option<i64>; 3]),
    Values,
    Flatten,
    /// A projection: the results that are not null, for the items that meet the condition.
    Each {
        condition: Option<Box<Query>>,
        then: Box<Query>,
    },
    Then(Box<Query>, Box<Query>),
    Not(Box<Query>),
    /// `||` stops at what is true, and `&&` at what is false.
    Either {
        left: Box<Query>,
        right: Box<Query>,
        stops_at: bool,
    },
    Compare(Box<Query>, Comparison, Box<Query>),
    List(Vec<Query>),
    Dict(Vec<(Str, Query)>),
    Call(Str, Vec<Query>),
    Reference(Box<Query>),
}

/// Each operator with its strength. Longer ones come before their prefixes.
const OPERATORS: [(&str, u8); 13] = [
    ("||", 2),
    ("|", 1),
    ("&&", 3),
    ("==", 5),
    ("!=", 5),
    ("<=", 5),
    (">=", 5),
    ("<", 5),
    (">", 5),
    ("[]", FLATTEN),
    ("[?", FILTER),
    (".", DOT),
    ("[", 55),
];
const FLATTEN: u8 = 9;
const STAR: u8 = 20;
const FILTER: u8 = 21;
const DOT: u8 = 40;
const NOT: u8 = 45;

/// A chain of operators makes a tree as deep as it is long.
const MAX_OPERATORS: usize = 1000;

pub fn query(text: &str) -> Result<Query> {
    let mut parser = Parser {
        rest: text,
        operators: 0,
    };
    let query = parser.expression(0)?;
    if parser.rest.trim_ascii().is_empty() {
        Ok(query)
    } else {
        Err(parser.unexpected())
    }
}

struct Parser<'a> {
    rest: &'a str,
    operators: usize,
}

fn then(first: Query, second: Query) -> Query {
    Query::Then(first.into(), second.into())
}

impl<'a> Parser<'a> {
    fn unexpected(&self) -> Error {
        match self.rest.trim_ascii() {
            "" => Error::general("Invalid jmespath expression: Incomplete expression"),
            rest => Error::general(format!(
                "Invalid jmespath expression: Parse error at `{rest:.30}`"
            )),
        }
    }

    fn take(&mut self, sign: &str) -> bool {
        self.rest
            .trim_ascii_start()
            .strip_prefix(sign)
            .inspect(|rest| self.rest = rest)
            .is_some()
    }

    fn expect(&mut self, sign: &str) -> Result<()> {
        if self.take(sign) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_ascii_start();
        self.rest = text.trim_start_matches(belongs);
        &text[..text.len() - self.rest.len()]
    }

    fn next_operator(&self) -> Option<(&'static str, u8)> {
        OPERATORS
            .into_iter()
            .find(|(sign, _)| self.rest.trim_ascii_start().starts_with(sign))
    }

    fn expression(&mut self, floor: u8) -> Result<Query> {
        let mut left = nested(|| self.operand())?;
        while let Some((sign, strength)) = self
            .next_operator()
            .filter(|(_, strength)| *strength > floor)
        {
            self.expect(sign)?;
            self.operators += 1;
            if self.operators > MAX_OPERATORS {
                fail!("A query cannot have more than {MAX_OPERATORS} operators.");
            }
            left = nested(|| self.operation(left, sign, strength))?;
        }
        Ok(left)
    }

    fn operation(&mut self, left: Query, sign: &str, strength: u8) -> Result<Query> {
        let comparison = match sign {
            "." if self.take("*") => {
                return Ok(then(then(left, Query::Values), self.projection(None, DOT)?));
            }
            "." => return Ok(then(left, self.after_dot(DOT)?)),
            "|" => return Ok(then(left, self.expression(strength)?)),
            "||" | "&&" => {
                return Ok(Query::Either {
                    left: left.into(),
                    right: self.expression(strength)?.into(),
                    stops_at: sign == "||",
                });
            }
            "[]" | "[?" | "[" => {
                return Ok(then(
                    left,
                    self.brackets(sign)?.ok_or_else(|| self.unexpected())?,
                ));
            }
            "==" => Comparison::Equal,
            "!=" => Comparison::NotEqual,
            "<=" => Comparison::LessOrEqual,
            ">=" => Comparison::GreaterOrEqual,
            "<" => Comparison::Less,
            _ => Comparison::Greater,
        };
        Ok(Query::Compare(
            left.into(),
            comparison,
            self.expression(strength)?.into(),
        ))
    }

    fn operand(&mut self) -> Result<Query> {
        let signs = ["[]", "[?", "[", "@", "*", "!", "&", "(", "{", "`", "'"];
        Ok(match signs.into_iter().find(|sign| self.take(sign)) {
            Some("@") => Query::Current,
            Some("*") => then(Query::Values, self.projection(None, STAR)?),
            Some("!") => Query::Not(self.expression(NOT)?.into()),
            Some("&") => Query::Reference(self.expression(0)?.into()),
            Some("(") => self
                .expression(0)
                .and_then(|inner| self.expect(")").map(|()| inner))?,
            Some("{") => self.dict()?,
            Some("'") => Query::Literal(self.quoted('\'')?.into()),
            Some("`") => {
                // Text that is no JSON is taken for a string.
                let text = self.quoted('`')?;
                let literal = json::parse(&text)
                    .or_else(|_| json::parse(&format!("\"{}\"", text.trim_start())));
                Query::Literal(literal.map_err(|_| self.unexpected())?)
            }
            Some(bracket) => self.brackets(bracket)?.map_or_else(|| self.list(), Ok)?,
            None => match self.name()? {
                name if self.take("(") => Query::Call(
                    name,
                    if self.take(")") {
                        Vec::new()
                    } else {
                        self.separated(")", |it| it.expression(0))?
                    },
                ),
                name => Query::Field(name),
            },
        })
    }

    /// The text up to the closing quote, in which a backslash makes only that quote plain.
    fn quoted(&mut self, quote: char) -> Result<String> {
        let mut is_escaped = false;
        let end = self.rest.find(|c| {
            let was_escaped = std::mem::replace(&mut is_escaped, false);
            is_escaped = c == '\\' && !was_escaped;
            c == quote && !was_escaped
        });
        let (text, rest) = self
            .rest
            .split_at(end.ok_or_else(|| Error::general(format!("Unclosed {quote} delimiter")))?);
        self.rest = &rest[1..];
        Ok(if quote == '"' {
            text.into()
        } else {
            text.replace(&format!("\\{quote}"), &quote.to_string())
        })
    }

    fn name(&mut self) -> Result<Str> {
        if self.take("\"") {
            return Ok(json::parse(&format!("\"{}\"", self.quoted('"')?))
                .map_err(|_| self.unexpected())?
                .to_text());
        }
        if !self
            .rest
            .trim_ascii_start()
            .starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        {
            return Err(self.unexpected());
        }
        Ok(self
            .take_while(|c| c.is_ascii_alphanumeric() || c == '_')
            .into())
    }

    fn separated<T>(&mut self, close: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while !self.take(close) {
            self.expect(",")?;
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn list(&mut self) -> Result<Query> {
        self.separated("]", |it| it.expression(0)).map(Query::List)
    }

    fn dict(&mut self) -> Result<Query> {
        self.separated("}", |it| {
            Ok((it.name()?, it.expect(":").and_then(|()| it.expression(0))?))
        })
        .map(Query::Dict)
    }

    /// What follows an opening bracket, or `None` if it starts a list of expressions.
    fn brackets(&mut self, sign: &str) -> Result<Option<Query>> {
        let inside = self.rest.trim_ascii_start();
        Ok(Some(match sign {
            "[]" => then(Query::Flatten, self.projection(None, FLATTEN)?),
            "[?" => {
                let condition = self.expression(0)?;
                self.expect("]")?;
                self.projection(Some(condition), FILTER)?
            }
            _ if let Some(rest) = inside
                .strip_prefix('*')
                .and_then(|rest| rest.trim_ascii_start().strip_prefix(']')) =>
            {
                self.rest = rest;
                self.projection(None, STAR)?
            }
            _ if inside.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == ':') => {
                self.index()?
            }
            _ => return Ok(None),
        }))
    }

    fn index(&mut self) -> Result<Query> {
        let written = self.take_while(|c| c != ']');
        let bound = |text: &str| {
            Some(text.trim_ascii())
                .filter(|text| !text.is_empty())
                .map(str::parse)
                .transpose()
        };
        let bounds: Vec<Option<i64>> = written
            .split(':')
            .map(bound)
            .collect::<Result<_, _>>()
            .map_err(|_| self.unexpected())?;
        self.expect("]")?;
        match bounds[..] {
            [Some(index)] => Ok(Query::Index(index)),
            [start, stop] => Ok(then(
                Query::Slice([start, stop, None]),
                self.projection(None, STAR)?,
            )),
            [start, stop, step] => Ok(then(
                Query::Slice([start, stop, step]),
                self.projection(None, STAR)?,
            )),
            _ => Err(self.unexpected()),
        }
    }

    /// What is applied to each item runs on until an operator weaker than a projection.
    fn projection(&mut self, condition: Option<Query>, floor: u8) -> Result<Query> {
        let then = match self.next_operator() {
            Some(("[" | "[?", _)) => self.expression(floor)?,
            _ if self.take(".") => self.after_dot(floor)?,
            _ => Query::Current,
        };
        Ok(Query::Each {
            condition: condition.map(Box::new),
            then: then.into(),
        })
    }

    fn after_dot(&mut self, floor: u8) -> Result<Query> {
        match ["[", "{"].into_iter().find(|sign| self.take(sign)) {
            Some("[") => self.list(),
            Some(_) => self.dict(),
            None if self
                .rest
                .trim_ascii_start()
                .starts_with(['@', '!', '&', '(', '`', '\'']) =>
            {
                Err(self.unexpected())
            }
            None => self.expression(floor),
        }
    }
}
