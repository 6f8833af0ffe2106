//! Filters, tests and calls: they are given undefined values too, and a failure ends the template.

use super::TextMode;
use crate::error::Result;
use crate::template::eval::Scope;
use crate::template::function::{Arguments, Found, Function, Kind};
use crate::template::object::Object;
use crate::value::Value;

/// Those that differ from the filters of later releases.
const FILTERS: &[Function] = functions! {
    "default" | "d"(value: Object, default_value: Object = "", boolean: bool = false) =>
        if is_missing(&value) || (boolean && !value.is_truthy()?) { default_value } else { value };
    "type_debug"(obj: Object) => type_name(&obj);
    "list"(value: Object) => match &value {
        Object::List(list) if let Some(list) = list.untouched() => Object::from(Value::List(list)),
        _ => value.items_with_markers()?.into(),
    };
};

const TESTS: &[Function] = functions! {
    "iterable"(value: Object) => value.defined()?.is_iterable();
    "callable"(obj: Object) => is_missing(&obj) || matches!(obj, Object::Dynamic(thing) if thing.is_callable());
    "escaped"(value: Object) => value.is_undefined() || matches!(value, Object::Markup(_));
};

impl TextMode {
    pub fn apply(
        &self,
        kind: Kind,
        found: Found,
        name: &str,
        scope: &Scope,
        arguments: Arguments,
    ) -> Result<Object> {
        // A failure that is no mere lack, such as a vault that cannot be opened, is not passed on.
        let takes = |marker: &Object| match found {
            Found::Native(function) => function.accepts_markers || marker.is_undefined(),
            Found::Foreign(plugin) => plugin.accepts_markers,
        };
        if let Some(marker) = arguments.first_marker().filter(|marker| !takes(marker)) {
            return marker.defined();
        }

        let found = match (kind, found) {
            (Kind::Filter, Found::Native(_)) => earlier(FILTERS, name).unwrap_or(found),
            (Kind::Test, Found::Native(_)) => earlier(TESTS, name).unwrap_or(found),
            (_, Found::Foreign(_)) => found,
        };
        let result = kind.run(found, name, scope, arguments)?;

        if matches!(kind, Kind::Filter) && self.verbatim_filters.iter().any(|it| it == name) {
            return verbatim(&result);
        }
        Ok(result)
    }
}

fn earlier(table: &'static [Function], name: &str) -> Option<Found> {
    Function::find(table, crate::loader::short_name(name)).map(Found::Native)
}

/// As text that is never taken for data.
pub fn verbatim(object: &Object) -> Result<Object> {
    Ok(object.to_text()?.verbatim().into())
}

fn is_missing(value: &Object) -> bool {
    value.is_undefined() || matches!(value, Object::Blank)
}

/// Strings had a class for each place that they came from.
fn type_name(object: &Object) -> &'static str {
    match object {
        Object::Scalar(Value::Str(text)) if text.is_trusted() => "AnsibleUnicode",
        Object::Scalar(Value::Str(text)) if text.is_verbatim() => "NativeJinjaText",
        Object::Scalar(Value::Str(text)) if text.ciphertext().is_some() => {
            "AnsibleVaultEncryptedUnicode"
        }
        _ if object.is_undefined() => "AnsibleUndefined",
        other => other.type_name(),
    }
}
