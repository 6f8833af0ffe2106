//! `str.format`, and the layout of a field, which `%` shares.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use super::{number, text, time};
use crate::error::{Error, Result};
use crate::template::function::Arguments;
use crate::template::limits::{append, check_bytes};
use crate::template::object::Object;
use crate::value::{Value, float_repr};

/// `[[fill]align][sign][#][0][width][grouping][.precision][kind]`
#[derive(Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    pub alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

/// Takes the next character if it is one of `choices`.
pub fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let next = rest.chars().next().filter(|c| choices.contains(*c))?;
    *rest = &rest[next.len_utf8()..];
    Some(next)
}

pub fn take_number(rest: &mut &str) -> Option<usize> {
    let digits = &rest[..rest.len() - rest.trim_start_matches(|c: char| c.is_ascii_digit()).len()];
    *rest = &rest[digits.len()..];
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

impl Spec {
    fn parse(written: &str, is_number: bool) -> Result<Spec> {
        let mut chars = written.chars();
        let fill = chars
            .next()
            .filter(|_| chars.as_str().starts_with(['<', '>', '=', '^']));
        let rest = &mut if fill.is_some() {
            chars.as_str()
        } else {
            written
        };
        let mut spec = Spec {
            fill,
            align: take(rest, "<>=^"),
            sign: take(rest, "+- "),
            ..Spec::default()
        };
        spec.alternate = take(rest, "#").is_some();
        if spec.fill.is_none() && take(rest, "0").is_some() {
            spec.fill = Some('0');
            spec.align = spec.align.or(is_number.then_some('='));
        }
        spec.width = take_number(rest).unwrap_or(0);
        spec.grouping = take(rest, ",_");
        let precision = take(rest, ".").map(|_| take_number(rest));
        spec.precision = precision.flatten();
        spec.kind = take(rest, "bcdeEfFgGnosxX%");
        if !rest.is_empty() || precision == Some(None) {
            fail!("Invalid format specifier '{written}'");
        }
        Ok(spec)
    }

    /// `prefix` is a number's sign and base.
    fn lay_out(&self, prefix: &str, body: &str, default_align: char) -> Result<String> {
        let (fill, width) = (
            self.fill.unwrap_or(' ').to_string(),
            check_bytes(self.width)? as i64,
        );
        match self.align.unwrap_or(default_align) {
            '=' => Ok(format!(
                "{prefix}{}",
                text::pad(body, width - prefix.len() as i64, &fill, |all| all)?
            )),
            '<' => text::pad(&format!("{prefix}{body}"), width, &fill, |_| 0),
            '^' => text::pad(&format!("{prefix}{body}"), width, &fill, |all| all / 2),
            _ => text::pad(&format!("{prefix}{body}"), width, &fill, |all| all),
        }
    }

    pub fn text(&self, text: &str) -> Result<String> {
        let cut = self
            .precision
            .and_then(|precision| text.char_indices().nth(precision));
        self.lay_out("", cut.map_or(text, |(end, _)| &text[..end]), '<')
    }

    fn number(
        &self,
        negative: bool,
        base: &str,
        digits: &str,
        tail: &str,
        group_size: usize,
    ) -> Result<String> {
        let sign = if negative {
            Some('-')
        } else {
            self.sign.filter(|sign| *sign != '-')
        };
        let prefix: String = sign.into_iter().chain(base.chars()).collect();
        let mut body = digits.to_string();
        if let Some(separator) = self.grouping.filter(|_| !digits.is_empty()) {
            // Zeros that fill the field are grouped too.
            let filled = if (self.fill, self.align) == (Some('0'), Some('=')) {
                check_bytes(self.width)?
            } else {
                0
            };
            let wanted = filled.saturating_sub(prefix.len() + tail.len());
            let count = wanted - wanted.saturating_sub(1) / (group_size + 1);
            let reversed: Vec<char> = text::zero_filled(digits, count as i64)?
                .chars()
                .rev()
                .collect();
            body = reversed
                .chunks(group_size)
                .collect::<Vec<_>>()
                .join(&separator)
                .iter()
                .rev()
                .collect();
        }
        self.lay_out(&prefix, &(body + tail), '>')
    }

    /// A precision is the least number of digits.
    pub fn integer(&self, number: &BigInt) -> Result<String> {
        let (radix, base) = match self.kind {
            Some('b') => (2, "0b"),
            Some('o') => (8, "0o"),
            Some('x') => (16, "0x"),
            Some('X') => (16, "0X"),
            Some('c') => {
                let character = number
                    .to_u32()
                    .and_then(char::from_u32)
                    .ok_or_else(|| Error::general("%c arg not in range"))?;
                return self.lay_out("", &character.to_string(), '>');
            }
            _ => (10, ""),
        };
        let digits = text::zero_filled(
            &number.abs().to_str_radix(radix),
            check_bytes(self.precision.unwrap_or(0))? as i64,
        )?;
        let digits = if self.kind == Some('X') {
            digits.to_uppercase()
        } else {
            digits
        };
        self.number(
            number.is_negative(),
            if self.alternate { base } else { "" },
            &digits,
            "",
            if radix == 10 { 3 } else { 4 },
        )
    }

    pub fn float(&self, number: f64) -> Result<String> {
        let precision = self.precision.unwrap_or(6);
        if precision > 10_000 {
            fail!("precision too big");
        }
        let size = if self.kind == Some('%') {
            number.abs() * 100.0
        } else {
            number.abs()
        };
        let mut written = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            _ if !size.is_finite() => float_repr(size),
            Some('f' | '%') => format!("{size:.precision$}"),
            Some('e') => scientific(size, precision).0,
            None if self.precision.is_none() => float_repr(size),
            _ => self.general(size, precision.max(1)),
        };
        if self.alternate && size.is_finite() && !written.contains('.') {
            written.insert(written.find('e').unwrap_or(written.len()), '.');
        }
        written.extend(self.kind.filter(|kind| *kind == '%'));
        if self.kind.is_some_and(char::is_uppercase) {
            written = written.to_uppercase();
        }
        let (digits, tail) = written.split_at(
            written
                .find(|c: char| !c.is_ascii_digit())
                .unwrap_or(written.len()),
        );
        self.number(
            number.is_sign_negative() && !number.is_nan(),
            "",
            digits,
            tail,
            3,
        )
    }

    /// `g`, or no kind at all, which keeps a digit after the point.
    fn general(&self, size: f64, significant: usize) -> String {
        let (with_exponent, exponent) = scientific(size, significant - 1);
        let is_fixed =
            (-4..significant as i32 - i32::from(self.kind.is_none())).contains(&exponent);
        let written = if is_fixed {
            format!("{size:.*}", (significant as i32 - 1 - exponent) as usize)
        } else {
            with_exponent
        };
        let (digits, exponent) = written.split_at(written.find('e').unwrap_or(written.len()));
        let keeps_zeros = self.alternate || !digits.contains('.');
        let digits = if keeps_zeros {
            digits
        } else {
            digits.trim_end_matches('0').trim_end_matches('.')
        };
        let point = if self.kind.is_none() && is_fixed && !digits.contains('.') {
            ".0"
        } else {
            ""
        };
        [digits, point, exponent].concat()
    }
}

fn scientific(size: f64, precision: usize) -> (String, i32) {
    let written = format!("{size:.precision$e}");
    let (digits, exponent) = written.split_once('e').unwrap_or((&written, "0"));
    let exponent = exponent.parse().unwrap_or(0);
    (format!("{digits}e{exponent:+03}"), exponent)
}

/// `format(value, written)`
fn field(value: &Object, written: &str) -> Result<String> {
    if written.is_empty() {
        return Ok(value.to_text()?.to_string());
    }
    if let Some(moment) = time::moment(value) {
        return Ok(time::strftime(written, &moment));
    }
    let spec = Spec::parse(written, value.as_f64().is_some())?;
    let is_plain =
        spec.sign.or(spec.grouping).is_none() && !spec.alternate && spec.align != Some('=');
    let groups_fit = !matches!(
        (spec.grouping, spec.kind),
        (Some(','), Some('b' | 'o' | 'x' | 'X')) | (Some(_), Some('c' | 'n'))
    );
    match (value.as_scalar(), value.as_bigint(), spec.kind) {
        (_, _, None | Some('s')) if let Some(text) = value.as_str().filter(|_| is_plain) => {
            spec.text(text)
        }
        (_, Some(integer), None | Some('b' | 'c' | 'd' | 'n' | 'o' | 'x' | 'X'))
            if spec.precision.is_none() && groups_fit =>
        {
            spec.integer(&integer)
        }
        (Some(Value::Float(float)), _, None | Some('n')) if groups_fit => spec.float(*float),
        (Some(scalar), _, Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%'))
            if scalar.to_f64().is_some() =>
        {
            spec.float(number::to_float(scalar)?)
        }
        _ => Err(value.refuse(|name| {
            format!("Invalid format specifier '{written}' for object of type '{name}'")
        })),
    }
}

/// `ascii(value)`
pub fn ascii(value: &Object) -> Result<String> {
    let escape = |c: char| match u32::from(c) {
        ..0x80 => c.to_string(),
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    Ok(value.repr()?.chars().map(escape).collect())
}

pub fn format(template: &str, arguments: &Arguments) -> Result<String> {
    Formatter {
        arguments,
        next_index: 0,
        numbered: false,
    }
    .format(template, 0)
}

struct Formatter<'a> {
    arguments: &'a Arguments,
    next_index: usize,
    numbered: bool,
}

impl Formatter<'_> {
    fn format(&mut self, mut rest: &str, depth: usize) -> Result<String> {
        let mut result = String::new();
        while let Some(at) = rest.find(['{', '}']) {
            let (brace, after) = rest[at..].split_at(1);
            result += &rest[..at];
            if let Some(after) = after.strip_prefix(brace) {
                result += brace;
                rest = after;
                continue;
            }
            let mut open = 1;
            let end = after.find(|c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open == 0
            });
            let Some(end) = end.filter(|_| brace == "{" && depth < 2) else {
                fail!("Single '{brace}' encountered in format string")
            };
            append(&mut result, &self.replacement(&after[..end], depth)?)?;
            rest = &after[end + 1..];
        }
        Ok(result + rest)
    }

    /// `name!conversion:spec`
    fn replacement(&mut self, written: &str, depth: usize) -> Result<String> {
        let (name, spec) = written.split_once(':').unwrap_or((written, ""));
        let value = match name.split_once('!') {
            None => self.find(name)?,
            Some((name, "s")) => self.find(name)?.to_text()?.into(),
            Some((name, "r")) => self.find(name)?.repr()?.into(),
            Some((name, "a")) => ascii(&self.find(name)?)?.into(),
            Some((_, other)) => fail!("Unknown conversion specifier {other}"),
        };
        field(&value, &self.format(spec, depth + 1)?)
    }

    fn find(&mut self, path: &str) -> Result<Object> {
        let mut steps = path.split(['.', '[']);
        let name = steps.next().unwrap_or_default();
        self.numbered |= name.parse::<usize>().is_ok();
        self.next_index += usize::from(name.is_empty());
        if self.numbered && self.next_index > 0 {
            fail!("cannot switch between manual field specification and automatic field numbering");
        }
        let found = match if name.is_empty() {
            Ok(self.next_index - 1)
        } else {
            name.parse()
        } {
            Ok(index) => self.arguments.positional.get(index),
            Err(_) => self
                .arguments
                .named
                .iter()
                .find(|(given, _)| *given == name)
                .map(|(_, value)| value),
        };
        let Some(value) = found else {
            fail!("no argument for the field '{{{name}}}'")
        };
        steps.try_fold(value.clone(), |value, step| {
            let found = match step.strip_suffix(']') {
                Some(key) => {
                    value.own_item(&key.parse::<usize>().map_or(key.into(), Object::from))?
                }
                None => value.own_attribute(step)?,
            };
            found.ok_or_else(|| Error::general(format!("the field '{{{path}}}' leads nowhere")))
        })
    }
}
