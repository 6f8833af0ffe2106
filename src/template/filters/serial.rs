//! Filters to and from JSON and YAML.

use foldhash::{HashMap, HashSet};

use super::values::coerces_none;
use crate::config::Change;
use crate::error::{Error, Result};
use crate::event;
use crate::template::eval::Scope;
use crate::template::function::{Arguments, FromObject, Function};
use crate::template::limits::{max_bytes, nested, too_long};
use crate::template::object::{Object, sorted_by_key};
use crate::template::stdlib::{codec, text};
use crate::value::{Dict, Origin, Str, Value, json};
use crate::yaml::{self, emit};

pub const FILTERS: &[Function] = functions! {
    "to_json" [may_fall_back] (scope: Scope, a: Value, options: Arguments) =>
        to_json(&scope, &a, json::Format::default(), options)?;
    "to_nice_json" [may_fall_back] (scope: Scope, a: Value, indent: Object = 4, sort_keys: bool = true,
        options: Arguments) => to_nice_json(&scope, &a, indent, sort_keys, options)?;
    "tojson"(scope: Scope, value: Value, indent: Object = ()) => {
        let format = json::Format { indent: json_indent(indent)?, ..Default::default() };
        refuse_types(&value, |value| matches!(value, Value::Date(_) | Value::DateTime(_) | Value::Bytes(_)))?;
        html_safe(&to_json(&scope, &with_sorted_keys(&value)?, format, Arguments::default())?)
    };
    "from_json" [may_fall_back] (scope: Scope, a: Object, profile: Option<Str>, options: Arguments) =>
        from_json(&scope, a, profile, &options)?;
    "to_yaml" [may_fall_back] (scope: Scope, a: Object, options: Arguments) =>
        to_yaml(&scope, &a, emit::Options::default(), options)?;
    "to_nice_yaml" [may_fall_back] (scope: Scope, a: Object, indent: Object = 4, options: Arguments) => {
        let indent = if indent.is_none() { 2 } else { i64::from_object(indent)? };
        let nice = emit::Options { indent, flow: Some(false), ..Default::default() };
        to_yaml(&scope, &a, nice, options)?
    };
    "from_yaml"(scope: Scope, data: Object) => from_yaml(&scope, data, "from_yaml", yaml::load)?;
    "from_yaml_all"(scope: Scope, data: Object) =>
        from_yaml(&scope, if data.is_none() && coerces_none(&scope) { "".into() } else { data }, "from_yaml_all",
        |text, origin, options| yaml::load_all(text, origin, options).map(Value::from))?;
};

fn unsupported(argument: &str) -> Error {
    Error::unsupported(format!("the argument '{argument}' is not supported"))
}

fn json_indent(indent: Object) -> Result<Option<String>> {
    match indent.as_str() {
        Some(margin) => Ok(Some(margin.into())),
        None if indent.is_none() => Ok(None),
        None => text::repeat(" ", i64::from_object(indent)?.min(1000)).map(Some),
    }
}

fn to_json(
    scope: &Scope,
    value: &Value,
    mut format: json::Format,
    options: Arguments,
) -> Result<String> {
    for (name, given) in options.named {
        match name.as_str() {
            "indent" => format.indent = json_indent(given)?,
            "sort_keys" => format.sort_keys = given.is_truthy()?,
            "ensure_ascii" => format.ensure_ascii = given.is_truthy()?,
            "separators" if given.is_none() => {}
            "separators" => {
                let pair = given.unpack(2)?;
                format.separators = Some((
                    pair[0].to_text()?.to_string(),
                    pair[1].to_text()?.to_string(),
                ));
            }
            // These change nothing for the data that a template can hold.
            "vault_to_text" | "preprocess_unsafe" | "check_circular" | "skipkeys" => {}
            "allow_nan" if given.is_truthy()? => {}
            "profile" if given.is_none() || given.as_str() == Some("tagless") => {}
            _ => return Err(unsupported(&name)),
        }
    }
    if !options.positional.is_empty() {
        fail!("options must be given by name, as in `indent=2`");
    }
    if !value.is_plain() {
        refuse_types(value, |value| matches!(value, Value::Omit))?;
    }

    // Before 2.19 keys were sorted before they became strings.
    let sorted = (format.sort_keys && scope.manner().is_some())
        .then(|| with_sorted_keys(value))
        .transpose()?;
    format.sort_keys &= sorted.is_none();

    json::to_string_within(max_bytes(), sorted.as_ref().unwrap_or(value), &format)
        .ok_or_else(too_long)
}

fn refuse_types(value: &Value, is_refused: fn(&Value) -> bool) -> Result<()> {
    match value {
        Value::List(list) => list
            .iter()
            .try_for_each(|item| refuse_types(item, is_refused)),
        Value::Dict(dict) => dict
            .values()
            .try_for_each(|item| refuse_types(item, is_refused)),
        _ if is_refused(value) => fail!(
            "Object of type '{}' is not JSON serializable.",
            value.type_name()
        ),
        _ => Ok(()),
    }
}

fn to_nice_json(
    scope: &Scope,
    value: &Value,
    indent: Object,
    sort_keys: bool,
    mut options: Arguments,
) -> Result<String> {
    options.take_named("separators");
    let separators = Some((",".into(), ": ".into()));
    to_json(
        scope,
        value,
        json::Format {
            indent: json_indent(indent)?,
            sort_keys,
            separators,
            ..Default::default()
        },
        options,
    )
}

/// Jinja's filter orders keys as they are, and Ansible's as the strings that they become.
fn with_sorted_keys(value: &Value) -> Result<Value> {
    match value {
        Value::List(items) => items.iter().map(with_sorted_keys).collect(),
        Value::Dict(dict) => {
            let sorted = sorted_by_key(dict.keys().map(Object::from).collect(), false, |key| {
                Ok(key.clone())
            })?;
            let entry = |(key, _): &(Object, _)| {
                let key = key.key()?;
                with_sorted_keys(dict.get_value(&key).unwrap_or(&Value::None))
                    .map(|value| (key, value))
            };
            sorted
                .iter()
                .map(entry)
                .collect::<Result<Dict>>()
                .map(Value::from)
        }
        scalar => Ok(scalar.clone()),
    }
}

fn html_safe(json: &str) -> Object {
    let escaped = "<>&'".chars().fold(String::from(json), |json, sign| {
        json.replace(sign, &format!("\\u{:04x}", u32::from(sign)))
    });
    Object::Markup(escaped.into())
}

fn from_json(
    scope: &Scope,
    text: Object,
    profile: Option<Str>,
    options: &Arguments,
) -> Result<Value> {
    if profile.is_some_and(|profile| profile != "tagless") {
        return Err(unsupported("profile"));
    }
    if let Some((name, _)) = options.named.first() {
        return Err(unsupported(name));
    }
    let Some(text) = text.as_str() else {
        fail!(
            "the JSON object must be str, bytes or bytearray, not {}",
            text.type_name()
        )
    };
    let value = json::parse(text).map_err(|error| Error::general(error.to_string()))?;
    codec::refuse_surrogates(&value, scope.engine().config()).map(|()| value)
}

fn from_yaml(
    scope: &Scope,
    data: Object,
    filter: &str,
    load: fn(&str, &Origin, yaml::Options) -> Result<Value>,
) -> Result<Object> {
    let Some(text) = data.as_text() else {
        if !data.is_none() && scope.manner().is_none() {
            let kind = data.type_name();
            event::deprecated(
                format!("The {filter} filter ignored non-string input of type '{kind}'."),
                "2.23",
                None,
            );
        }
        return Ok(data);
    };
    let is_secret =
        text.ciphertext().is_some() || text.source().is_some_and(|origin| origin.is_secret);
    // The error is placed at the template, since the text is in no file.
    let loaded = load(
        text,
        &Origin {
            is_secret,
            ..Origin::new("<text>")
        },
        yaml::Options::default(),
    )
    .map_err(|error| {
        Error::general(format!(
            "{error}{}",
            error
                .origin()
                .map(|at| format!(" (line {})", at.line))
                .unwrap_or_default()
        ))
    })?;
    Ok(scope.open(&loaded))
}

fn to_yaml(
    scope: &Scope,
    value: &Object,
    mut options: emit::Options,
    given: Arguments,
) -> Result<String> {
    let mut vaults = VaultBehavior::usual(scope);
    for (name, given) in given.named {
        let unless_none = Some(&given).filter(|given| !given.is_none());
        let number = || unless_none.cloned().map(i64::from_object).transpose();
        match name.as_str() {
            "indent" => options.indent = number()?.unwrap_or(2),
            "width" => {
                options.width = unless_none.cloned().map_or(Ok(80.0), f64::from_object)? as i64
            }
            "default_flow_style" => {
                options.flow = unless_none.map(Object::is_truthy).transpose()?
            }
            "default_style" => options.style = given.as_str().and_then(emit::Style::from_indicator),
            "explicit_start" => options.explicit_start = given.is_truthy()?,
            "explicit_end" => options.explicit_end = given.is_truthy()?,
            "sort_keys" => options.sort_keys = given.is_truthy()?,
            "line_break" => {
                options.line_break = unless_none
                    .cloned()
                    .map_or(Ok("\n".into()), Str::from_object)?
            }
            "canonical" => options.canonical = given.is_truthy()?,
            "vault_behavior" if given.is_truthy()? => vaults = VaultBehavior::named(&given)?,
            "encoding" | "version" | "tags" | "vault_behavior" if !given.is_truthy()? => {}
            _ => return Err(unsupported(&name)),
        }
    }
    let mut representer = Representer {
        scope,
        vaults,
        sort_keys: options.sort_keys,
        seen: HashMap::default(),
        dates: HashSet::default(),
    };
    Ok(emit::document(&representer.node(value)?, &options))
}

/// What `to_yaml` writes for the value of a `!vault` variable.
#[derive(Clone, Copy)]
enum VaultBehavior {
    Decrypt,
    KeepEncrypted,
    Redact,
    Fail,
}

impl VaultBehavior {
    fn usual(scope: &Scope) -> VaultBehavior {
        match scope.engine().config().has(Change::YamlDecryptsVaults) {
            true => VaultBehavior::Decrypt,
            false => VaultBehavior::KeepEncrypted,
        }
    }

    fn named(name: &Object) -> Result<VaultBehavior> {
        Ok(match name.as_str() {
            Some("decrypt") => VaultBehavior::Decrypt,
            Some("keep_encrypted") => VaultBehavior::KeepEncrypted,
            Some("redact") => VaultBehavior::Redact,
            Some("fail") => VaultBehavior::Fail,
            _ => fail!("The vault parameter must be one of decrypt, keep_encrypted, redact, fail"),
        })
    }

    /// A value that could not be decrypted is written as it is, whatever was asked for.
    fn value(self, object: &Object, ciphertext: Str) -> Result<Value> {
        match self {
            _ if object.is_marker() => Ok(Value::Vaulted(ciphertext)),
            VaultBehavior::Decrypt => Ok(object.to_text()?.untrusted().into()),
            VaultBehavior::KeepEncrypted => Ok(Value::Vaulted(ciphertext)),
            VaultBehavior::Redact => Ok("<redacted>".into()),
            VaultBehavior::Fail => fail!("Attempted to dump a vaulted value"),
        }
    }
}

/// Builds YAML's nodes. A list or dict that occurs twice becomes one node, and so gets an anchor.
struct Representer<'a> {
    scope: &'a Scope,
    vaults: VaultBehavior,
    sort_keys: bool,
    /// By address. The object is kept, so that no other gets its address.
    seen: HashMap<*const (), (Object, emit::Node)>,
    dates: HashSet<Str>,
}

impl Representer<'_> {
    fn node(&mut self, object: &Object) -> Result<emit::Node> {
        let address = match object {
            _ if let Some(ciphertext) = self.scope.ciphertext(object) => {
                return Ok(emit::Node::from(&self.vaults.value(object, ciphertext)?));
            }
            _ if let Some(address) = object.address() => address,
            _ if object.is_omit() => fail!("cannot represent `omit`"),
            Object::Scalar(Value::Time(_)) => fail!("cannot represent a time of day"),
            _ => return Ok(self.scalar(&object.to_value()?)),
        };
        if let Some((_, node)) = self.seen.get(&address) {
            return Ok(node.clone());
        }
        let node = nested(|| self.collection(object))?;
        self.seen.insert(address, (object.clone(), node.clone()));
        Ok(node)
    }

    fn scalar(&mut self, value: &Value) -> emit::Node {
        if matches!(value, Value::Date(_) | Value::DateTime(_))
            && self.scope.manner().is_some()
            && !self.dates.insert(value.to_text())
        {
            event::warn(
                "`to_yaml` writes a date twice. If it is one variable's, ansible-core before 2.19 \
                 writes an anchor and an alias instead, which read as the same data.",
            );
        }
        emit::Node::from(value)
    }

    fn collection(&mut self, object: &Object) -> Result<emit::Node> {
        let items = object.items_with_markers()?;
        let Object::Dict(dict) = object else {
            return Ok(emit::Node::Sequence(
                items
                    .iter()
                    .map(|item| self.node(item))
                    .collect::<Result<_>>()?,
            ));
        };
        // Keys that cannot be compared stay in their order.
        let sorted = self
            .sort_keys
            .then(|| sorted_by_key(items.clone(), false, |key| Ok(key.clone())).ok())
            .flatten();
        let keys = sorted.map_or(items, |sorted| {
            sorted.into_iter().map(|(key, _)| key).collect()
        });
        let entry =
            |key: &Object| Ok((self.node(key)?, self.node(&dict.get(&key.key()?)?.into())?));
        Ok(emit::Node::Mapping(
            keys.iter().map(entry).collect::<Result<_>>()?,
        ))
    }
}
