//! What can be told of a task's options before it runs.

use tine_utils::args::{Param, early};
use tine_utils::native;

use super::Route;
use crate::action::declaration::Action;
use crate::config::Installation;
use crate::error::Error;
use crate::event::{self, brief_place};
use crate::loader::{Loader, Resolved};
use crate::playbook::key_value::RAW_PARAMS;
use crate::playbook::{Keyword, Task, takes_raw_params};
use crate::python::{Manual, Manuals};
use crate::value::{Dict, Str, Value};

pub struct Fault {
    /// The option that it is about, if that is one.
    option: Option<String>,
    error: Error,
}

/// Every fault in the options of an action or a module that no variable could mend. A plugin may
/// take any. What seems wrong for a Python module is only a guess, and so gives a warning.
pub fn check_literal_options(task: &Task, loader: &Loader, manuals: &mut Manuals) -> Vec<Error> {
    let Some(resolved) = &task.action.resolved else {
        return Vec::new();
    };
    let args = sure_arguments(task, resolved);
    let is_complete = args.len() == task.action.args.len()
        && task.action.templated_args.is_none()
        && task.keywords.defaults_for(&resolved.name).next().is_none();

    let action = Action::find(resolved);
    let mut warn_by_manual = |file| {
        if let Some(manual) = manuals.of(file, loader) {
            // An action of the same name may add to the arguments.
            for fault in of_manual(manual, &args, is_complete && action.is_none()) {
                event::warn_of("Going by the module's documentation", &fault.located(task));
            }
        }
    };

    let mut faults = Vec::new();
    match (Route::to_the_host(resolved, loader), action) {
        (Route::ModuleFile(file), _) => warn_by_manual(file),
        (_, Some(action)) if resolved.module_file.is_none() => {
            faults = (action.check_early)(args, is_complete);
        }
        (Route::NativeModule(module), _) => {
            faults = of_native_module(&module.name, &args, is_complete);
        }
        (Route::CoreModule { name, .. }, _) => {
            if let Some(core) = Installation::find() {
                warn_by_manual(core.module_file(&name));
            }
        }
        _ => {}
    }
    faults
        .into_iter()
        .map(|fault| fault.located(task))
        .collect()
}

/// The `src` of a `copy` or a `template`, if the project lacks it. An earlier task may yet make it,
/// as it usually does one with an absolute path.
pub fn missing_source<'t>(task: &'t Task, loader: &Loader) -> Option<&'t Str> {
    let resolved = task.action.resolved.as_ref()?;
    let subfolder = match Action::find(resolved)?.name {
        "copy" => "files",
        "template" => "templates",
        _ => return None,
    };

    let args = &task.action.args;
    let may_be_remote = task.action.templated_args.is_some()
        || task.keywords.defaults_for(&resolved.name).next().is_some()
        || args
            .get("remote_src")
            .is_some_and(|it| it.to_bool() != Some(false));
    let src = args.get("src").filter(|it| it.is_plain())?.as_text()?;
    let is_own = !may_be_remote && !src.is_empty() && !src.starts_with(['/', '~']);

    (is_own && loader.find(&task.search_path, subfolder, src).is_err()).then_some(src)
}

/// The arguments that will be there, under these names, whatever the variables are.
fn sure_arguments(task: &Task, resolved: &Resolved) -> Dict {
    let has_raw_params = resolved.builtin.as_deref().is_some_and(takes_raw_params);
    let is_named =
        |key: &Value| key.is_plain() && (key.as_str() != Some(RAW_PARAMS) || has_raw_params);
    let may_vanish = |value: &Value| !value.is_plain() && value.to_text().contains("omit");

    let mut args = task.action.args.clone();
    args.retain(|key, value| is_named(key) && !may_vanish(value));
    args
}

pub fn of_native_module(name: &str, args: &Dict, is_complete: bool) -> Vec<Fault> {
    let Some(module) = native::find(name) else {
        return Vec::new();
    };
    let known: Vec<_> = module
        .arguments
        .options
        .iter()
        .flat_map(Param::names)
        .collect();
    let given: Vec<_> = args.keys().map(Value::to_string).collect();
    let mut literal = args.clone();
    literal.retain(|_, value| value.is_plain());

    let wrong = early::faults(
        &module.arguments,
        &literal.to_json(),
        is_complete.then_some(&given),
    );
    let wrong = wrong.into_iter().map(|fault| Fault {
        option: fault.argument,
        error: Error::parser(fault.message),
    });
    unknown(args, &known).into_iter().chain(wrong).collect()
}

fn of_manual(manual: &Manual, args: &Dict, is_complete: bool) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (name, value) in args {
        let name = name.to_text();
        if !manual.may_take(&name) {
            faults.push(Fault::unknown(&name, manual.names()));
        } else if let Some(given) = value.as_str().filter(|_| value.is_plain())
            && let Some(choices) = manual.choices_against(&name, given)
        {
            let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
            let message = format!(
                "value of {name} must be one of: {}, got: {value}",
                choices.join(", ")
            );
            faults.push(Fault {
                option: Some(name.to_string()),
                error: Error::parser(message),
            });
        }
    }

    if is_complete {
        faults.extend(
            manual
                .missing(args)
                .into_iter()
                .map(|name| Fault::missing(name)),
        );
    }
    faults
}

pub fn unknown(args: &Dict, known: &[&str]) -> Vec<Fault> {
    let names = args
        .keys()
        .map(Value::to_string)
        .filter(|name| !known.contains(&name.as_str()));
    names.map(|name| Fault::unknown(&name, known)).collect()
}

/// A template may turn out to give nothing.
pub fn clash(args: &Dict, pair: [&str; 2]) -> Option<Fault> {
    let is_given = |name: &&str| {
        args.get(name)
            .is_some_and(|it| it.is_plain() && it.is_truthy())
    };
    pair.iter().all(is_given).then(|| Fault {
        option: Some(pair[1].into()),
        error: Error::parser(format!(
            "parameters are mutually exclusive: {}",
            pair.join("|")
        )),
    })
}

impl Fault {
    pub fn missing(option: &str) -> Fault {
        Fault {
            option: None,
            error: Error::parser(format!("missing required argument: {option}")),
        }
    }

    fn unknown(option: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Fault {
        let error =
            Error::parser(format!("there is no option '{option}'")).suggesting(option, known);
        Fault {
            option: Some(option.into()),
            error,
        }
    }

    fn located(self, task: &Task) -> Error {
        if let Some(origin) = &task.origin
            && task.keywords.as_dict().flag(Keyword::NoLog.name())
        {
            // Neither the message nor the lines of the file may be shown.
            let place = brief_place(origin);
            return Error::parser(format!(
                "The task at {place} has a wrong option; `no_log` hides which."
            ));
        }

        let place = self
            .option
            .and_then(|name| task.action.args.get_entry(&name)?.0.origin());
        self.error
            .context(&task.action.written)
            .at(place)
            .at(task.origin.as_ref())
    }
}
