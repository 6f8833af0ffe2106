//! The typed arguments of a built-in action. Unlike a module's, they keep the mark of where the
//! user wrote them.

use crate::error::{Error, Result};
use crate::value::{Dict, Str, Value};

/// Declares a struct whose fields are an action's arguments. Each field's type says how it is read:
/// see [`Argument`].
///
/// A value after `=` holds when the argument is not given.
macro_rules! arguments {
    ($(#[$doc:meta])* $vis:vis struct $name:ident {
        $($(#[$field_doc:meta])* $field:ident: $type:ty $(= $default:expr)?,)*
    }) => {
        $(#[$doc])*
        $vis struct $name { $($(#[$field_doc])* $field: $type,)* }

        impl $crate::action::arguments::Arguments for $name {
            fn names() -> Vec<&'static str> {
                let names: &[&str] = &[$(stringify!($field),)*];
                let mut names: Vec<_> = names.iter().map(|name| name.trim_start_matches("r#")).collect();
                names.sort_unstable();
                names
            }

            fn read(_args: &$crate::value::Dict) -> $crate::error::Result<Self> {
                Ok(Self {
                    $($field: {
                        let name = stringify!($field).trim_start_matches("r#");
                        let default: Option<$crate::value::Value> = None $(.or(Some($default.into())))?;
                        $crate::action::arguments::Argument::read(name, _args.get(name).or(default.as_ref()))?
                    },)*
                })
            }
        }
    };
}

/// What `arguments!` implements.
pub trait Arguments: Sized {
    fn names() -> Vec<&'static str>;

    fn read(args: &Dict) -> Result<Self>;
}

/// What can be a field in `arguments!`.
pub trait Argument: Sized {
    fn read(name: &str, given: Option<&Value>) -> Result<Self>;
}

/// Any value. Null stays null, also where there is a default.
impl Argument for Value {
    fn read(_: &str, given: Option<&Value>) -> Result<Value> {
        Ok(given.cloned().unwrap_or_default())
    }
}

/// A flag as most of Ansible's actions read it: whatever is no word for true counts as false.
impl Argument for bool {
    fn read(_: &str, given: Option<&Value>) -> Result<bool> {
        Ok(given.and_then(Value::to_bool) == Some(true))
    }
}

/// Null counts as not given, and a value of another type is an error.
impl<T: Convertible> Argument for Option<T> {
    fn read(name: &str, given: Option<&Value>) -> Result<Option<T>> {
        let Some(value) = given.filter(|value| !value.is_none()) else {
            return Ok(None);
        };
        T::convert(value).map(Some).ok_or_else(|| {
            let found = value.type_name();
let wanted = T::NAME;
            let cause = T::complaint(value).map(|cause| format!(": {cause}")).unwrap_or_default();
            let message =
                format!("argument '{name}' is of type {found} and we were unable to convert to {wanted}{cause}");
            Error::general(message).at(value.origin())
        })
    }
}

pub trait Convertible: Sized {
    /// What an error calls the type.
    const NAME: &str;

    fn convert(value: &Value) -> Option<Self>;

    fn complaint(_value: &Value) -> Option<String> {
        None
    }
}

impl Convertible for Value {
    const NAME: &str = "raw";

    fn convert(value: &Value) -> Option<Value> {
        Some(value.clone())
    }
}

impl Convertible for Str {
    const NAME: &str = "str";

    fn convert(value: &Value) -> Option<Str> {
        Some(value.to_text())
    }
}

impl Convertible for bool {
    const NAME: &str = "bool";

    fn convert(value: &Value) -> Option<bool> {
        value.to_bool()
    }

    fn complaint(value: &Value) -> Option<String> {
        Some(format!("The value '{value}' is not a valid boolean."))
    }
}

impl Convertible for i64 {
    const NAME: &str = "int";

    fn convert(value: &Value) -> Option<i64> {
        value.to_int()
    }
}

impl Convertible for Dict {
    const NAME: &str = "dict";

    fn convert(value: &Value) -> Option<Dict> {
        value.as_dict().cloned()
    }
}

/// Ansible mostly treats an empty text like an argument that was left out.
pub fn non_empty(text: &Option<Str>) -> Option<&Str> {
    text.as_ref().filter(|text| !text.is_empty())
}
