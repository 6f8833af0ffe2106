//! Filters, tests and calls: they are given undefined values too, and a failure ends the template.

use std::rc::Rc;

use super::TextMode;
use crate::error::{ErrorKind, Result};
use crate::event;
use crate::loader::short_name;
use crate::template::eval::Scope;
use crate::template::function::{Arguments, Found, FromObject, Function, Kind};
use crate::template::object::{Mapping, Object, has_identity};
use crate::template::stdlib::pretty;
use crate::value::{Str, Value};

/// Those that differ from the filters of later releases.
const FILTERS: &[Function] = functions! {
    "default" | "d"(value: Object, default_value: Object = "", boolean: bool = false) =>
        if is_missing(&value) || (boolean && !value.is_truthy()?) { default_value } else { value };
    "pprint"(value: Object) => pretty::data(&value)?;
    "type_debug"(obj: Object) => type_debug(&obj);
    "list"(value: Object) => match &value {
        Object::List(list) if let Some(list) = list.untouched().filter(|it| !it.iter().any(has_identity)) =>
            Object::from(Value::List(list)),
        _ => value.items_with_markers()?.into(),
    };
    "items"(value: Object) => if is_missing(&value) { Vec::new() } else { Rc::<Mapping>::from_object(value)?.pairs()? };
};

const TESTS: &[Function] = functions! {
    "string"(value: Object) => value.as_text().is_some_and(|text| text.ciphertext().is_none());
    "sequence"(value: Object) => value.is_iterable() && value.as_view().is_none();
    "iterable"(value: Object) => value.defined()?.is_iterable();
    "callable"(obj: Object) => is_missing(&obj) || matches!(obj, Object::Dynamic(thing) if thing.is_callable());
    "escaped"(value: Object) => value.is_undefined() || matches!(value, Object::Markup(_));
};

/// They pass an undefined subject on. Of the other filters, only those that take markers have a use
/// for one.
const PASS_UNDEFINED: [&str; 5] = ["attr", "from_yaml", "from_yaml_all", "items", "shuffle"];

/// An undefined subject is an ordinary failure to them, which `default` does not catch.
const REFUSE_UNDEFINED: &str = "change changed failed failure finished reachable skip skipped started \
    subelements succeeded success successful to_nice_yaml to_yaml unreachable";

impl TextMode {
    pub fn apply(
        &self,
        kind: Kind,
        found: Found,
        name: &str,
        scope: &Scope,
        mut arguments: Arguments,
    ) -> Result<Object> {
        let is_filter = matches!(kind, Kind::Filter);
        let subject = arguments.positional.first();

        if let Some(Object::Marker(error)) = subject
            && REFUSE_UNDEFINED.split(' ').any(|it| it == short_name(name))
        {
            return Err(error.clone().with_kind(ErrorKind::General));
        }

        let lacks_subject = is_filter
            && subject.is_some_and(Object::is_marker)
            && !PASS_UNDEFINED.contains(&short_name(name));
        let takes = |marker: &Object| match found {
            Found::Native(function) if function.accepts_markers => true,
            Found::Native(_) => marker.is_undefined() && !lacks_subject,
            Found::Foreign(plugin) => plugin.accepts_markers,
        };
        if let Some(marker) = arguments.first_marker().filter(|marker| !takes(marker)) {
            return marker.defined();
        }

        if let Some(view) = subject.and_then(Object::as_view)
            && matches!(
                short_name(name),
                "to_json" | "to_nice_json" | "tojson" | "to_yaml" | "to_nice_yaml"
            )
        {
            fail!(
                "'{name}' cannot write a '{}'. Put `| list` before it.",
                view.type_name
            );
        }

        // One item is compared with nothing, so it may lack the attribute.
        if matches!(name, "min" | "max" | "sort")
            && matches!(subject, Some(Object::List(list)) if list.length() == 1)
        {
            arguments.take_named("attribute");
        }

        let found = match (kind, found) {
            (Kind::Filter, Found::Native(_)) => earlier(FILTERS, name).unwrap_or(found),
            (Kind::Test, Found::Native(_)) => earlier(TESTS, name).unwrap_or(found),
            (_, Found::Foreign(_)) => found,
        };
        let result = kind.run(found, name, scope, arguments)?.unrolled();

        if is_filter && self.verbatim_filters.iter().any(|it| it == name) {
            return verbatim(&result);
        }
        Ok(result)
    }
}

fn earlier(table: &'static [Function], name: &str) -> Option<Found> {
    Function::find(table, short_name(name)).map(Found::Native)
}

/// As text that is never taken for data.
pub fn verbatim(object: &Object) -> Result<Object> {
    Ok(object.to_text()?.verbatim().into())
}

fn is_missing(value: &Object) -> bool {
    value.is_undefined() || matches!(value, Object::Blank)
}

fn type_debug(object: &Object) -> &'static str {
    let name = type_name(object);
    if name == "str" {
        event::warn(
            "`type_debug` has given 'str'. Before 2.19, ansible-core gives 'AnsibleUnsafeText' if \
             the text comes from a host or a lookup. The test `is string` gives the same in both.",
        );
    }
    name
}

/// Strings had a class for each place that they came from.
pub(super) fn type_name(object: &Object) -> &'static str {
    match object {
        Object::Scalar(Value::Str(text)) if is_from_yaml(text) => "AnsibleUnicode",
        Object::Scalar(Value::Str(text)) if text.is_verbatim() => "NativeJinjaText",
        Object::Scalar(Value::Str(text)) if text.ciphertext().is_some() => {
            "AnsibleVaultEncryptedUnicode"
        }
        _ if object.is_undefined() => "AnsibleUndefined",
        other => other.type_name(),
    }
}

/// The values of an INI file or of the command line have no column of their own.
fn is_from_yaml(text: &Str) -> bool {
    text.origin().is_some_and(|origin| origin.column > 1)
}
