//! The `version` test, with its four ways to read a version.

use std::cmp::Ordering;

use num_bigint::BigInt;

use crate::error::{Error, Result};
use crate::template::function::Function;
use crate::template::object::Object;
use crate::template::stdlib::regex;
use crate::value::{MAX_INTEGER_DIGITS, Str, Value};

pub const TESTS: &[Function] = functions! {
    "version" | "version_compare"(value: Object, version: Object, operator: Str = "eq", strict: Option<bool>,
        version_type: Option<Str>) =>
        holds(&operator)?(compare(&value, &version, scheme(strict, version_type.as_deref())?)?);
};

type Scheme = fn(&str, &str) -> Result<Ordering>;

fn holds(operator: &str) -> Result<fn(Ordering) -> bool> {
    Ok(match operator {
        "==" | "=" | "eq" => Ordering::is_eq,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        _ => fail!(
            "Invalid operator type ({operator}). Must be one of \
             '==', '=', 'eq', '<', 'lt', '<=', 'le', '>', 'gt', '>=', 'ge', '!=', '<>', 'ne'"
        ),
    })
}

fn scheme(is_strict: Option<bool>, name: Option<&str>) -> Result<Scheme> {
    Ok(match (is_strict, name) {
        (Some(_), Some(_)) => fail!("Cannot specify both 'strict' and 'version_type'"),
        (Some(true), _) | (_, Some("strict")) => {
            |left, right| Ok(strict(left)?.cmp(&strict(right)?))
        }
        (_, None | Some("loose" | "")) => loosely,
        (_, Some("semver" | "semantic")) => {
            |left, right| Ok(parse::<semver::Version>(left)?.cmp_precedence(&parse(right)?))
        }
        (_, Some("pep440")) => {
            |left, right| Ok(parse::<pep440_rs::Version>(left)?.cmp(&parse(right)?))
        }
        (_, Some(other)) => {
            fail!(
                "Invalid version type ({other}). Must be one of 'loose', 'strict', 'semver', 'semantic', 'pep440'"
            )
        }
    })
}

fn compare(value: &Object, version: &Object, scheme: Scheme) -> Result<Ordering> {
    if !value.is_truthy()? {
        fail!("Input version value cannot be empty");
    }
    if !version.is_truthy()? {
        fail!("Version parameter to compare against cannot be empty");
    }
    scheme(&value.to_text()?, &version.to_text()?)
        .map_err(|error| error.context("Version comparison failed"))
}

fn invalid(version: &str) -> Error {
    Error::general(format!("invalid version number '{version}'"))
}

fn parse<T: std::str::FromStr>(version: &str) -> Result<T> {
    version.parse().map_err(|_| invalid(version))
}

/// Numbers, lower-case words and whatever else stands between dots are compared in turn.
pub fn loosely(left: &str, right: &str) -> Result<Ordering> {
    let parts = |version: &str| -> Value {
        let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
        let runs = version
            .split('.')
            .flat_map(|part| part.as_bytes().chunk_by(|a, b| class(a) == class(b)));
        let is_number = |run: &&[u8]| run[0].is_ascii_digit() && run.len() <= MAX_INTEGER_DIGITS;
        let number = |run| BigInt::parse_bytes(Some(run).filter(is_number)?, 10);
        runs.map(|run| {
            number(run).map_or_else(|| Value::from(&*String::from_utf8_lossy(run)), Value::from)
        })
        .collect()
    };
    parts(left)
        .partial_cmp(&parts(right))
        .ok_or_else(|| Error::general("'<' not supported between instances of 'str' and 'int'"))
}

/// Two or three numbers, and perhaps `a1` or `b1`, which come before the release.
fn strict(version: &str) -> Result<([BigInt; 3], String, BigInt)> {
    let found = regex::plain(r"(?a)^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$")?
        .search(version)?
        .ok_or_else(|| invalid(version))?;
    let number = |group| {
        found
            .group(group)
            .and_then(|digits| digits.parse().ok())
            .unwrap_or_default()
    };
    Ok((
        [1, 2, 3].map(number),
        found.group(4).unwrap_or("release").into(),
        number(5),
    ))
}
