//! The rules before ansible-core 2.19, by which a template gives text, and text may become data.
//!
//! The evaluator is the same for every release. It comes here at its edges: where a variable is
//! opened, a function is called, and output is made. Text from a host never becomes a template or
//! an expression here either, though it did in those releases.

mod access;
mod condition;
mod functions;
mod kept;
mod omit;
mod output;
mod variables;
mod watched;

pub(super) use access::special_attribute;
pub(super) use condition::{condition, evaluate_rendered};
pub(super) use functions::verbatim;
pub(super) use kept::render_to_keep;
pub(super) use output::{Joining, container_or_boolean};
pub(super) use variables::{
    as_printed, copied, forgiven, has_template, hosts, lone_variable, open, terms,
};

use crate::config::{Change, Config, Setting};
use crate::value::{Str, Value};

/// The settings that only these rules have a use for.
pub(super) struct TextMode {
    pub manner: Manner,
    /// What a lone variable gives if it is None.
    null: Value,
    /// The filters whose text is never taken for data, by the names that templates give them.
    verbatim_filters: Vec<String>,
    /// The value of `omit`.
    pub omit: Str,
}

/// How one scope applies the rules. Template files and `hostvars` have their own ways.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    pub joining: Joining,
    /// None is put out as empty text.
    pub hides_none: bool,
    /// A template that needs something undefined stays as it was written.
    pub forgives_undefined: bool,
    /// False for the entries of `vars`.
    pub renders: bool,
}

impl TextMode {
    /// `None` from 2.19 on.
    pub fn of(config: &Config) -> Option<TextMode> {
        if config.has(Change::NativeValues) {
            return None;
        }

        let is_native = config.flag(Setting::Jinja2Native);
        let manner = Manner {
            joining: if is_native {
                Joining::Native
            } else {
                Joining::Literal
            },
            hides_none: !is_native,
            forgives_undefined: !config.flag(Setting::UndefinedVarBehavior),
            renders: true,
        };

        let filters = config.words(Setting::StringTypeFilters);
        Some(TextMode {
            manner,
            null: config
                .get(Setting::NullRepresentation)
                .map_text(&Str::untrusted),
            verbatim_filters: filters.map(String::from).collect(),
            omit: omit::placeholder(),
        })
    }
}

impl Manner {
    pub fn joining(self, joining: Joining) -> Manner {
        Manner { joining, ..self }
    }

    pub fn forgiving(self, forgives_undefined: bool) -> Manner {
        Manner {
            forgives_undefined,
            ..self
        }
    }

    pub fn as_written(self) -> Manner {
        Manner {
            renders: false,
            ..self
        }
    }
}
