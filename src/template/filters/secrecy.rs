//! Filters that keep text out of the output.

use crate::error::{Error, Result};
use crate::template::function::Function;
use crate::template::object::Object;
use crate::value::Str;
use crate::{event, secrets};

pub const FILTERS: &[Function] = functions! {
    "register_secret"(secret: Object, validation_action: Str = "error") => register(secret, &validation_action)?;
    "mask_secrets"(value: Str, mask_placeholder: Str = tine_utils::masker::REDACTED) =>
        Str::from(&*secrets::mask_with(&value, &mask_placeholder));
};

fn register(secret: Object, validation_action: &str) -> Result<Object> {
    let fault = match secret.as_str() {
        None => "Secret must be a string",
        Some(text) if secrets::trimmed(text).is_empty() => {
            "Secret must not be empty after trimming whitespace"
        }
        Some(text) => {
            secrets::register(text);
            return Ok(secret);
        }
    };

    match validation_action {
        "error" => return Err(Error::general(fault).hiding_source()),
        "warn" => event::warn(fault),
        _ => {}
    }
    Ok(secret)
}
