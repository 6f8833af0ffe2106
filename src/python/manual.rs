//! A guess at a Python module's options, from its text. Only running it would tell for sure, and
//! that might change the controller. So the guess is good for a warning, and never for a refusal.
//!
//! Its documentation may lag behind its code, so an option is doubted only if neither has a word of
//! it.

use std::collections::HashMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use fancy_regex::Regex;
use zip::ZipArchive;

use super::{Code, code_of};
use crate::loader::Loader;
use crate::value::{Dict, Origin, Str, Value};
use crate::yaml;

/// Any module can ask `AnsibleModule` for these.
const FILE_OPTIONS: &str =
    "attr attributes group mode owner selevel serole setype seuser unsafe_writes";

/// Reads each module once.
#[derive(Default)]
pub struct Manuals(HashMap<PathBuf, Option<Manual>>);

impl Manuals {
    pub fn of(&mut self, module: PathBuf, loader: &Loader) -> Option<&Manual> {
        self.0
            .entry(module)
            .or_insert_with_key(|module| Manual::of(module, loader))
            .as_ref()
    }
}

pub struct Manual {
    options: Dict,
    /// The options that both the documentation and the module's own file call required.
    required: Vec<Str>,
    /// Of the module and of its `module_utils`.
    code: String,
}

impl Manual {
    /// `None` if it has no documentation, or reads its arguments in a way of its own.
    fn of(module: &Path, loader: &Loader) -> Option<Manual> {
        let Code::Python { own, .. } = &*code_of(module, loader).ok()? else {
            return None;
        };

        let mut archive = ZipArchive::new(Cursor::new(&own.zip[..])).ok()?;
        let mut code = String::new();
        for index in 0..archive.len() {
            let mut file = archive.by_index(index).ok()?;
            if file.name_raw().ends_with(b".py") {
                file.read_to_string(&mut code).ok()?;
            }
        }

        let source = std::fs::read_to_string(module).ok()?;
        let assignment = source
            .split_once("\nDOCUMENTATION = ")?
            .1
            .trim_start_matches('r');
        let text = assignment.get(3..)?.split_once(assignment.get(..3)?)?.0;
        let documentation =
            yaml::load(text, &Origin::of_file(module), yaml::Options::default()).ok()?;

        let options = documentation.get("options")?.as_dict()?.clone();
        let required = options
            .iter()
            .filter(|(_, option)| option.get("required").is_some_and(Value::is_truthy));
        let required = required
            .map(|(name, _)| name.to_text())
            .filter(|name| requires(&source, name))
            .collect();

        (code.contains("argument_spec") && !code.contains("_load_params")).then_some(Manual {
            options,
            required,
            code,
        })
    }

    pub fn names(&self) -> Vec<Str> {
        let aliases = self
            .options
            .values()
            .filter_map(|option| option.get("aliases"))
            .flat_map(Value::as_items);
        self.options
            .keys()
            .chain(aliases)
            .map(Value::to_text)
            .collect()
    }

    fn documents(&self, option: &str) -> bool {
        self.names()
            .iter()
            .map(Str::as_str)
            .chain(FILE_OPTIONS.split(' '))
            .any(|name| name == option)
    }

    /// The required options that `args` seems to lack. An argument that is not documented may be
    /// an alias of any.
    pub fn missing(&self, args: &Dict) -> Vec<&Str> {
        if !args.keys().all(|name| self.documents(&name.to_text())) {
            return Vec::new();
        }
        let is_given = |name: &str| {
            let aliases = self
                .options
                .get(name)
                .and_then(|option| option.get("aliases"))
                .map(Value::as_items);
            args.contains(name)
                || aliases
                    .unwrap_or_default()
                    .iter()
                    .any(|alias| args.contains(&alias.to_text()))
        };
        self.required
            .iter()
            .filter(|name| !is_given(name))
            .collect()
    }

    pub fn may_take(&self, option: &str) -> bool {
        self.documents(option)
            || self.has(&format!(
                r#"["']{0}["']|\b{0}\s*=\s*(dict\(|\{{|[A-Za-z_]*[A-Z_.(])"#,
                fancy_regex::escape(option)
            ))
    }

    /// The choices of an option, if the value seems to be none of them.
    pub fn choices_against(&self, option: &str, value: &str) -> Option<&[Value]> {
        let choices = self
            .options
            .get(option)
            .filter(|it| it.get("type").is_none_or(|kind| kind.to_text() == "str"))?;
        let choices = choices.get("choices")?.as_list()?;
        let is_declared = || {
            self.has(&format!(
                r#"\b{}["']?\s*[=:]\s*(dict\(|\{{)[^(){{}}]*choices"#,
                fancy_regex::escape(option)
            ))
        };
        let may_be_one = choices
            .iter()
            .any(|choice| choice.as_str().is_none_or(|choice| choice == value))
            || self.has(&format!(r#"["']{}["']"#, fancy_regex::escape(value)));
        (!may_be_one && is_declared()).then_some(choices)
    }

    fn has(&self, pattern: &str) -> bool {
        Regex::new(pattern)
            .and_then(|pattern| pattern.is_match(&self.code))
            .unwrap_or(true)
    }
}

/// With a `fallback`, the value may come from the environment.
fn requires(source: &str, option: &str) -> bool {
    let name = fancy_regex::escape(option);
    let pattern = format!(
        r#"\b{name}["']?\s*[=:]\s*(dict\(|\{{)[^(){{}}]*required["']?\s*[=:]\s*True[^(){{}}]*[)}}]"#
    );
    !source.contains("fallback")
        && Regex::new(&pattern)
            .and_then(|it| it.is_match(source))
            .unwrap_or(false)
}
