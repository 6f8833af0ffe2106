//! Braces that a template puts into a fact or a loop's item, as in `{{ list + ['{{ name }}'] }}`.
//! They were rendered when that was used.

use std::cell::Cell;

use super::has_template;
use super::watched::Watched;
use crate::error::Result;
use crate::event;
use crate::template::eval::Scope;
use crate::template::{Templar, is_template};
use crate::value::{Str, Value};

const STAYS_TEXT: &str = "The braces that this template puts out stay text, since it also reads a \
    result, a fact or a lookup. Before 2.19, ansible-core may render them when the value is used. \
    Write `name` in place of `'{{ name }}'`.";

const STAYS_A_TEMPLATE: &str = "`vars` or `hostvars` has yielded a template as it is written, which \
    is rendered when this value is used. Before 2.19, ansible-core keeps it as text if a fact or a \
    result is among what was read. The lookup `vars` renders a variable at once.";

/// Such text becomes a template only if the user has written all that went into it.
pub fn render_to_keep(templar: &Templar, written: &Value) -> Result<Value> {
    let watched = Watched::new(templar.variables());
    let mut watching = templar.with_variables(watched.clone());
    watching.include_path.clone_from(&templar.include_path);

    let scope = Scope::new(&watching);
    let rendered = watching.render_in(&scope, written)?;
    if watched.has_read_unrendered() && has_template(&rendered) {
        event::warn_at(STAYS_A_TEMPLATE, written.origin());
    }

    let has_braces = scope.has_embedded_literals() || has_raw_block(written);
    let Some(origin) = written.origin().filter(|_| has_braces) else {
        return Ok(rendered);
    };

    let is_users = !watched.has_read_outside();
    let is_left = Cell::new(false);
    let kept = rendered.map_text(
        &|text: &Str| match !text.is_trusted() && is_template(text) {
            true if is_users => text.with_origin(origin.clone()),
            is_built => {
                is_left.set(is_left.get() || is_built);
                text.clone()
            }
        },
    );

    if is_left.get() {
        event::warn_at(STAYS_TEXT, Some(origin));
    }
    Ok(kept)
}

fn has_raw_block(written: &Value) -> bool {
    written.as_str().is_some_and(|it| it.contains("endraw"))
}
