//! Tests of types, numbers, strings and collections.

use foldhash::HashSet;

use crate::config::Change;
use crate::error::Result;
use crate::template::eval::Scope;
use crate::template::function::{Function, Kind, Text};
use crate::template::object::Object;
use crate::template::stdlib::regex::{compile, flags};
use crate::template::stdlib::{text, url};
use crate::template::syntax::tree::{Comparison, Operator};
use crate::value::{Str, Value};

pub const TESTS: &[Function] = functions! {
    "defined" [accepts_markers] (value: Object) => is_defined(value)?;
    "undefined" [accepts_markers] (value: Object) => !is_defined(value)?;
    "truthy"(value: Object, convert_bool: bool = false) => is_truthy(&value, convert_bool)?;
    "falsy"(value: Object, convert_bool: bool = false) => !is_truthy(&value, convert_bool)?;
    "vault_encrypted" [accepts_markers] (scope: Scope, value: Object) =>
        scope.ciphertext(&value).is_some() || value.defined().map(|_| false)?;
    "filter"(scope: Scope, value: Text) =>
        Kind::Filter.available(scope.engine(), &value, Kind::Filter.builtin(&value))?.is_some();
    "test"(scope: Scope, value: Text) =>
        Kind::Test.available(scope.engine(), &value, Kind::Test.builtin(&value))?.is_some();

    "none"(value: Object) => value.is_none();
    "true"(value: Object) => value.is_same(&true.into());
    "false"(value: Object) => value.is_same(&false.into());
    "boolean"(value: Object) => value.type_name() == "bool";
    "integer"(value: Object) => value.type_name() == "int";
    "float"(value: Object) => value.type_name() == "float";
    "number"(value: Object) => value.as_f64().is_some();
    "string"(value: Object) => value.as_str().is_some();
    "mapping"(value: Object) => matches!(value, Object::Dict(_));
    "sequence" | "iterable"(value: Object) => value.is_iterable();
    "callable"(obj: Object) => matches!(obj, Object::Dynamic(thing) if thing.is_callable());
    "escaped"(value: Object) => matches!(value, Object::Markup(_));

    "sameas"(value: Object, other: Object) => value.is_same(&other);
    "eq" | "equalto" | "=="(a: Object, b: Object) =>
        a.ready_to_compare()?.compare(Comparison::Equal, b.ready_to_compare()?)?;
    "ne" | "!="(a: Object, b: Object) =>
        a.ready_to_compare()?.compare(Comparison::NotEqual, b.ready_to_compare()?)?;
    "lt" | "lessthan" | "<"(a: Object, b: Object) => a.compare(Comparison::Less, &b)?;
    "le" | "<="(a: Object, b: Object) => a.compare(Comparison::LessOrEqual, &b)?;
    "gt" | "greaterthan" | ">"(a: Object, b: Object) => a.compare(Comparison::Greater, &b)?;
    "ge" | ">="(a: Object, b: Object) => a.compare(Comparison::GreaterOrEqual, &b)?;

    "odd"(value: Object) => leaves(&value, &2.into(), 1)?;
    "even"(value: Object) => leaves(&value, &2.into(), 0)?;
    "divisibleby"(value: Object, num: Object) => leaves(&value, &num, 0)?;
    "nan" | "isnan"(x: Object) => x.as_f64().is_some_and(f64::is_nan);

    "lower"(value: Text) => text::is_lower(&value);
    "upper"(value: Text) => text::is_upper(&value);
    "match"(value: Text, pattern: Str = "", ignorecase: bool = false, multiline: bool = false) =>
        compile(&pattern, flags(ignorecase, multiline))?.match_start(&value)?.is_some();
    "search"(value: Text, pattern: Str = "", ignorecase: bool = false, multiline: bool = false) =>
        compile(&pattern, flags(ignorecase, multiline))?.is_found(&value)?;
    "regex"(scope: Scope, value: Text = "", pattern: Str = "", ignorecase: bool = false, multiline: bool = false,
        match_type: Str = "search") => {
        let pattern = compile(&pattern, flags(ignorecase, multiline))?;
        match match_type.as_str() {
            "search" => pattern.is_found(&value)?,
            "findall" if !scope.engine().config().has(Change::StrictMatchType) => pattern.is_found(&value)?,
            "match" => pattern.match_start(&value)?.is_some(),
            "fullmatch" => pattern.full_match(&value)?.is_some(),
            other => fail!("Invalid match_type specified. Use search, match or fullmatch, not '{other}'"),
        }
    };
    "uri"(value: Object, schemes: Object = ()) => uri(&value, &schemes)?.is_some();
    "url"(value: Object, schemes: Object = ()) =>
        uri(&value, &schemes)?.is_some_and(|url| !url.netloc.is_empty() || url.scheme == "file");
    "urn"(value: Object) => uri(&value, &vec!["urn"].into())?.is_some();

    "in"(value: Object, seq: Object) => is_member(&value, &seq)?;
    "contains"(seq: Object, value: Object) => is_member(&value, &seq)?;
    "subset" | "issubset"(a: Vec<Object>, b: Vec<Object>) => set(&a)?.is_subset(&set(&b)?);
    "superset" | "issuperset"(a: Vec<Object>, b: Vec<Object>) => set(&a)?.is_superset(&set(&b)?);
    "any"(iterable: Object) => has_item(&iterable, true)?;
    "all"(iterable: Object) => !has_item(&iterable, false)?;
};

/// A failure is neither defined nor undefined.
fn is_defined(value: Object) -> Result<bool> {
    if value.is_undefined() {
        Ok(false)
    } else {
        Ok(!matches!(value.defined()?, Object::Blank))
    }
}

fn is_truthy(value: &Object, words_count: bool) -> Result<bool> {
    value
        .as_scalar()
        .filter(|_| words_count)
        .and_then(Value::to_bool)
        .map_or_else(|| value.is_truthy(), Ok)
}

fn leaves(value: &Object, divisor: &Object, remainder: i64) -> Result<bool> {
    value
        .apply(Operator::Remainder, divisor)?
        .equals(&remainder.into())
}

fn uri(value: &Object, schemes: &Object) -> Result<Option<url::Parts>> {
    let text = if value.is_truthy()? {
        value.as_str()
    } else {
        Some("")
    };
    let Some(parts) = text.and_then(|text| url::split(text).ok()) else {
        return Ok(None);
    };
    Ok(
        (!schemes.is_truthy()? || schemes.contains(&parts.scheme.as_str().into())?)
            .then_some(parts),
    )
}

fn set(items: &[Object]) -> Result<HashSet<Value>> {
    items.iter().map(Object::key).collect()
}

fn has_item(items: &Object, truth: bool) -> Result<bool> {
    items
        .items_with_markers()?
        .iter()
        .try_fold(false, |found, item| Ok(found || item.is_truthy()? == truth))
}

fn is_member(value: &Object, container: &Object) -> Result<bool> {
    let may_meet_dicts = match container {
        Object::List(list) => list.untouched().is_none() || value.as_scalar().is_none(),
        other => matches!(other, Object::Tuple(_)),
    };
    if !may_meet_dicts {
        return container.contains(value);
    }

    for item in container.items_with_markers()? {
        if item.ready_to_compare()?.equals(value.ready_to_compare()?)? {
            return Ok(true);
        }
    }
    Ok(false)
}
