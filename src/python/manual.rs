//! What can be told of a Python module's options without running it, which might change the controller.
//!
//! Its documentation may lag behind its code, so something is wrong only if neither has a word of it.

use std::io::{Cursor, Read};
use std::path::Path;

use fancy_regex::Regex;
use zip::ZipArchive;

use super::{Code, code_of};
use crate::loader::Loader;
use crate::value::{Dict, Origin, Str, Value};
use crate::yaml;

/// Any module can ask `AnsibleModule` for these.
const FILE_OPTIONS: &str = "attr attributes group mode owner selevel serole setype seuser unsafe_writes";

pub struct Manual {
    options: Dict,
    /// Of the module and of its `module_utils`.
    code: String,
}

impl Manual {
    /// `None` if it has no documentation, or reads its arguments in a way of its own.
    pub fn of(module: &Path, loader: &Loader) -> Option<Manual> {
        let Code::Python { own, .. } = &*code_of(module, loader).ok()? else { return None };
        let (mut archive, mut code) = (ZipArchive::new(Cursor::new(&own.zip[..])).ok()?, String::new());
        for index in 0..archive.len() {
            let mut file = archive.by_index(index).ok()?;
            if file.name_raw().ends_with(b".py") {
                file.read_to_string(&mut code).ok()?;
            }
        }
        let source = std::fs::read_to_string(module).ok()?;
        let assignment = source.split_once("\nDOCUMENTATION = ")?.1.trim_start_matches('r');
        let text = assignment.get(3..)?.split_once(assignment.get(..3)?)?.0;
        let documentation = yaml::load(text, &Origin::of_file(module), yaml::Options::default()).ok()?;
        let options = documentation.get("options")?.as_dict()?.clone();
        (code.contains("argument_spec") && !code.contains("_load_params")).then_some(Manual { options, code })
    }

    pub fn names(&self) -> Vec<Str> {
        let aliases = self.options.values().filter_map(|option| option.get("aliases")).flat_map(Value::as_items);
        self.options.keys().chain(aliases).map(Value::to_text).collect()
    }

    pub fn may_take(&self, option: &str) -> bool {
        self.names().iter().map(Str::as_str).chain(FILE_OPTIONS.split(' ')).any(|name| name == option)
            || self.has(&format!(
                r#"["']{0}["']|\b{0}\s*=\s*(dict\(|\{{|[A-Za-z_]*[A-Z_.(])"#,
                fancy_regex::escape(option)
            ))
    }

    /// The choices of an option, if the value is sure to be none of them.
    pub fn choices_against(&self, option: &str, value: &str) -> Option<&[Value]> {
        let choices =
            self.options.get(option).filter(|it| it.get("type").is_none_or(|kind| kind.to_text() == "str"))?;
        let choices = choices.get("choices")?.as_list()?;
        let is_declared =
            self.has(&format!(r#"\b{}["']?\s*[=:]\s*(dict\(|\{{)[^(){{}}]*choices"#, fancy_regex::escape(option)));
        let may_be_one = choices.iter().any(|choice| choice.as_str().is_none_or(|choice| choice == value))
            || self.has(&format!(r#"["']{}["']"#, fancy_regex::escape(value)));
        (is_declared && !may_be_one).then_some(choices)
    }

    fn has(&self, pattern: &str) -> bool {
        Regex::new(pattern).and_then(|pattern| pattern.is_match(&self.code)).unwrap_or(true)
    }
}
