//! Escaping for HTML, spelled as MarkupSafe spells it.

use crate::error::Result;
use crate::template::object::Object;
use crate::value::Str;

pub fn escape(text: &str) -> String {
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('\'', "&#39;"),
        ('"', "&#34;"),
    ];
    entities
        .into_iter()
        .fold(text.into(), |text: String, (sign, entity)| {
            text.replace(sign, entity)
        })
}

/// Markup is escaped already.
pub fn escaped(object: &Object) -> Result<Str> {
    Ok(if let Object::Markup(text) = object {
        text.clone()
    } else {
        escape(&object.to_text()?).into()
    })
}
