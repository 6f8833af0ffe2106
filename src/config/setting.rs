//! What a setting is, and how a given value becomes one of its type.

use std::path::Path;

use super::paths::resolve_path;
use super::unquote;
use crate::error::{Error, Result};
use crate::value::Value;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Bool,
    Integer,
    Float,
    Text,
    /// One of these words.
    Choice(&'static str),
    /// A path on the controller.
    Path,
    /// Paths, between colons.
    PathSpec,
    /// Paths, between commas.
    PathList,
    /// Words, between commas.
    List,
}

/// One line of the table. Lists of names are separated by spaces.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub name: &'static str,
    pub kind: Kind,
    pub default: &'static str,
    pub env: &'static str,
    /// As `section.key`.
    pub ini: &'static str,
    pub vars: &'static str,
    pub is_secret: bool,
    /// Why tine itself does not read it, if it does not.
    pub unread: &'static str,
}

macro_rules! settings {
    ($($setting:ident $name:literal: $kind:expr $(, $field:ident $value:expr)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Setting {
            $($setting),*
        }

        impl Setting {
            pub const ALL: &[Setting] = &[$(Setting::$setting),*];

            pub fn definition(self) -> &'static Definition {
                match self {
                    $(Setting::$setting => &const {
                        Definition { $($field: $value,)* ..Definition::new($name, $kind) }
                    }),*
                }
            }
        }
    };
}
pub(super) use settings;

impl Definition {
    pub const fn new(name: &'static str, kind: Kind) -> Definition {
        Definition {
            name,
            kind,
            default: "",
            env: "",
            ini: "",
            vars: "",
            is_secret: false,
            unread: "",
        }
    }

    /// The variables that give this setting for a host, the strongest first.
    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.vars.split_ascii_whitespace().rev()
    }

    /// Not a plugin's option, whose names have a dot, and not one of tine's own.
    pub fn is_of_ansible_core(&self) -> bool {
        !self.name.contains('.') && !self.ini.starts_with("tine.") && self.name != "CHECK_MODE"
    }

    /// Ansible takes quotes off only after it has read a value by its type, so `"True"` in a file
    /// is false.
    pub(super) fn keeps_quotes(&self) -> bool {
        match self.kind {
            Kind::List => true,
            Kind::Text | Kind::Choice(_) => false,
            _ => !self.ini.starts_with("tine."),
        }
    }

    /// A few settings are also options of the `ssh` plugin, which has more names for them.
    pub fn without_plugin_names(&self) -> Definition {
        let before = |names: &'static str, mark| names.split(mark).next().unwrap_or(names);
        Definition {
            env: before(self.env, " ANSIBLE_SSH_"),
            ini: before(self.ini, " ssh_connection."),
            ..*self
        }
    }

    /// As it is written in the table: `[]` is an empty list, and `''` empty text.
    pub fn written_default(&self, home: &str) -> Value {
        match self.default {
            "" => Value::None,
            "[]" => Value::from_iter([""; 0]),
            "''" => "".into(),
            text => text.replace("{home}", home).into(),
        }
    }

    /// Relative paths count from `base`, or from the current folder.
    pub fn coerce(&self, value: &Value, base: Option<&Path>) -> Result<Value> {
        let path = |text: &str| {
            Value::from(
                value
                    .to_text()
                    .derive(resolve_path(text, base).to_string_lossy()),
            )
        };
        let split = |separator, each: &dyn Fn(&str) -> Value| match value {
            Value::Str(text) => Some(text.split(separator).map(each).collect()),
            Value::List(items) => Some(items.iter().map(|item| each(&item.to_text())).collect()),
            _ => None,
        };
        let coerced = match self.kind {
            _ if value.is_none() => Some(Value::None),
            // Ansible takes any word that it does not know for false.
            Kind::Bool => Some(value.to_bool().unwrap_or(false).into()),
            Kind::Integer => value.to_int().map(Value::from),
            Kind::Float => value
                .to_f64()
                .or_else(|| value.as_str()?.trim().parse().ok())
                .map(Value::from),
            Kind::Text => value.is_hashable().then(|| value.to_text().into()),
            Kind::Choice(choices) => choices
                .split(' ')
                .any(|choice| value.as_str() == Some(choice))
                .then(|| value.clone()),
            Kind::Path => value.as_str().map(path),
            Kind::PathSpec => split(':', &path),
            Kind::PathList => split(',', &|word| path(word.trim())),
            Kind::List => split(',', &|word| {
                value.to_text().derive(unquote(word.trim())).into()
            }),
        };
        coerced.ok_or_else(|| {
            let wanted = match self.kind {
                Kind::Choice(choices) => format!("one of: {}", choices.replace(' ', ", ")),
                kind => format!("of type {}", format!("{kind:?}").to_lowercase()),
            };
            Error::options(format!(
                "Invalid value {value:?} for the setting {}: it must be {wanted}.",
                self.name
            ))
            .at(value.origin())
        })
    }
}
