//! `include`, which early releases have beside `import_tasks` and `include_tasks`.

use super::key_value::RAW_PARAMS;
use super::parent::Parent;
use super::task::Task;
use crate::loader::short_name;
use crate::template::is_template;
use crate::value::{Dict, Value};

/// The task, written with the statement that `include` stands for here: an import, unless the file
/// can only be known during the run.
pub fn translate(mapping: &Dict, parent: &Parent) -> Option<Dict> {
    let is_include = |key: &Value| key.as_str().is_some_and(|key| short_name(key) == "include");
    let (key, file) = mapping.iter().find(|(key, _)| is_include(key))?;

    // What follows the file's name are variables, which may be templates in an import too.
    let text = file.to_text();
    let name = text.split_once('=').map_or(&*text, |(start, _)| start);
    let has_loop = mapping
        .keys()
        .any(|key| key.as_str() == Some("loop") || key.to_text().starts_with("with_"));
    let is_dynamic = parent.is_dynamic || has_loop || is_template(name);

    let mut translated = mapping.clone();
    translated.remove_value(key);
    let statement = if is_dynamic {
        "include_tasks"
    } else {
        "import_tasks"
    };
    translated.insert(key.to_text().derive(statement), file);
    translated.set_default("name", key.to_text().untrusted());
    Some(translated)
}

/// Its arguments, but for the file, are variables for the included tasks.
pub fn pass_arguments_on(task: &mut Task) {
    let mut variables = std::mem::take(&mut task.action.args);
    for key in [RAW_PARAMS, "file"] {
        if let Some(file) = variables.remove(key) {
            task.action.args.insert(key, file);
        }
    }

    task.vars.update(&variables);
    task.fill_layers();
}
