//! `'%s' % value`

use super::format::{Spec, ascii, take, take_number};
use super::number;
use crate::error::{Error, Result};
use crate::template::limits::append;
use crate::template::object::Object;
use crate::value::Value;

/// For those outside templates, who have one value.
pub fn format_value(template: &str, value: Value) -> Result<String> {
    format(template, &value.into())
}

pub fn format(mut rest: &str, operand: &Object) -> Result<String> {
    let mut values = match operand {
        Object::Tuple(tuple) => tuple.items.clone().into_iter(),
        single => vec![single.clone()].into_iter(),
    };
    let mut result = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        result += before;
        rest = after;
        if take(&mut rest, "%").is_some() {
            result.push('%');
            continue;
        }
        if take(&mut rest, "(").is_some() {
            let (key, after) = rest
                .split_once(')')
                .ok_or_else(|| Error::general("incomplete format key"))?;
            let Object::Dict(mapping) = operand else {
                fail!("format requires a mapping")
            };
            let Some(value) = mapping.field(key)? else {
                fail!("the mapping has no key '{key}'")
            };
            (values, rest) = (vec![value].into_iter(), after);
        }
        let mut next = || {
            values
                .next()
                .ok_or_else(|| Error::general("not enough arguments for format string"))
        };
        let spec = parse(&mut rest, &mut next)?;
        append(&mut result, &convert(spec, next()?.defined()?)?)?;
    }
    // Anything that can be indexed might have been meant for named fields.
    if values.len() > 0
        && !matches!(
            operand,
            Object::Dict(_) | Object::List(_) | Object::Range(_) | Object::Blank
        )
    {
        fail!("not all arguments converted during string formatting");
    }
    Ok(result + rest)
}

fn parse(rest: &mut &str, next: &mut impl FnMut() -> Result<Object>) -> Result<Spec> {
    let flags: String = std::iter::from_fn(|| take(rest, "-+ #0")).collect();
    let mut number = |rest: &mut &str| match take(rest, "*") {
        Some(_) => next()?
            .as_int()
            .ok_or_else(|| Error::general("* wants int")),
        None => Ok(take_number(rest).unwrap_or(0).min(i64::MAX as usize) as i64),
    };
    let width = number(rest)?;
    let precision = take(rest, ".").map(|_| number(rest)).transpose()?;
    take(rest, "hlL");
    let kind = take(rest, "diuoxXeEfFgGcsra").ok_or_else(|| match rest.chars().next() {
        Some(other) => Error::general(format!("unsupported format character '{other}'")),
        None => Error::general("incomplete format"),
    })?;
    let (fill, align) = match flags.contains('-') || width < 0 {
        true => (' ', '<'),
        false if flags.contains('0') && !"csra".contains(kind) => ('0', '='),
        false => (' ', '>'),
    };
    Ok(Spec {
        fill: Some(fill),
        align: Some(align),
        sign: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
        alternate: flags.contains('#'),
        width: width.unsigned_abs() as usize,
        grouping: None,
        precision: precision.map(|precision| precision.max(0) as usize),
        kind: Some(kind),
    })
}

fn convert(spec: Spec, value: Object) -> Result<String> {
    let kind = spec.kind.unwrap_or('s');
    match (
        kind,
        value.as_bigint(),
        value.as_scalar().filter(|scalar| scalar.to_f64().is_some()),
    ) {
        ('s', ..) => spec.text(&value.to_text()?),
        ('r', ..) => spec.text(&value.repr()?),
        ('a', ..) => spec.text(&ascii(&value)?),
        ('c', ..) if let Some(text) = value.as_str().filter(|text| text.chars().count() == 1) => {
            spec.text(text)
        }
        ('d' | 'i' | 'u' | 'o' | 'x' | 'X' | 'c', Some(integer), _) => spec.integer(&integer),
        ('d' | 'i' | 'u', _, Some(Value::Float(float))) => spec.integer(&number::truncate(*float)?),
        ('e' | 'E' | 'f' | 'F' | 'g' | 'G', _, Some(scalar)) => {
            spec.float(number::to_float(scalar)?)
        }
        _ => fail!(
            "%{kind} format: a number is required, not {}",
            value.type_name()
        ),
    }
}
