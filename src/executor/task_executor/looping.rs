//! `loop`, `with_*` and `loop_control`.

use std::time::Duration;

use super::{CENSORED_LABEL, TaskExecutor, first_false};
use crate::action::Outcome;
use crate::dict;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, Stage, Status, TaskResult};
use crate::executor::messages::Finished;
use crate::playbook::{Loop, Type};
use crate::template::Templar;
use crate::value::{Dict, List, Str, Value};
use crate::vars::{Scope, check_identifier};

/// `loop_control`, rendered.
struct Control {
    loop_var: Str,
    index_var: Option<Str>,
    pause: Duration,
    extended: bool,
    extended_allitems: bool,
}

impl TaskExecutor<'_> {
    pub(super) fn run_loop(&mut self, looping: &Loop, mut scope: Scope) -> Finished {
        self.try_loop(looping, &mut scope).unwrap_or_else(|error| {
            // Ansible gives these errors as they are, with nothing about the task before them.
            let outcome = self
                .give_up(error.clone(), &scope)
                .with("msg", error.message());
            Finished {
                result: self.result_options(&scope).result(&outcome),
                ..Finished::default()
            }
        })
    }

    fn try_loop(&mut self, looping: &Loop, scope: &mut Scope) -> Result<Finished> {
        let templar = scope.templar(&self.services.engine);

        let items = match self.items(looping, &templar) {
            Ok(items) => items,
            // That is no failure if `when` skips the task.
            Err(error) if error.kind() == ErrorKind::Undefined => {
                return Ok(self.run_item(scope, &Dict::new(), Some(error)));
            }
            Err(error) => return Err(error),
        };
        if items.is_empty() {
            return Ok(self.skip_empty_loop(scope));
        }

        let control = Control::render(looping, &templar)?;
        if scope.stored(&control.loop_var).is_some() {
            warn_of_name_in_use(&control.loop_var, looping);
        }
        self.run_items(looping, &control, &items, scope)
    }

    fn items(&self, looping: &Loop, templar: &Templar) -> Result<List> {
        if let Some(lookup) = &looping.lookup {
            let items = templar.with_items(lookup, &looping.items, &self.task.action.written)?;
            return Ok(items.into());
        }

        match templar.render(&looping.items)? {
            Value::List(items) => Ok(items),
            other => Err(Error::general(format!(
                "The `loop` value must resolve to a 'list', not '{}'.",
                other.type_name()
            ))
            .at(looping.items.origin())
            .with_help("Provide a list of items/templates, or a template resolving to a list.")),
        }
    }

    fn skip_empty_loop(&self, scope: &Scope) -> Finished {
        let outcome = Outcome::from(dict! {
            "changed" => false,
            "skipped" => true,
            "skipped_reason" => "No items in the list",
            "results" => List::new(),
        });

        let mut result = self.result_options(scope).result(&outcome);
        result.is_loop = true;
        result.notes.is_skipped_on_purpose = true;
        Finished {
            result,
            ..Finished::default()
        }
    }

    fn run_items(
        &mut self,
        looping: &Loop,
        control: &Control,
        items: &List,
        scope: &mut Scope,
    ) -> Result<Finished> {
        let mut all = Finished::default();
        let mut results = Vec::new();

        for (index, item) in items.iter().enumerate() {
            if index > 0 && !control.pause.is_zero() {
                std::thread::sleep(control.pause);
            }

            let loop_vars = control.variables(items, index);
            scope.overlay.update(&loop_vars);
            let finished = self.run_item(scope, &loop_vars, None);

            // The label, `break_when` and later items see the result with the item in it.
            let mut result = finished.result;
            result.data.update(&loop_vars);
            if let Some(name) = &self.task.register {
                scope.overlay.insert(name, result.data.clone());
            }
            let templar = scope.templar(&self.services.engine);
            add_label(&mut result, looping, item, &templar)?;

            all.effects.extend(finished.effects);
            for mut include in finished.includes {
                include.label = result.label.clone();
                all.includes.push(include);
            }
            (self.progress)(Stage::Item, result.clone());
            results.push(result);

            if !looping.break_when.is_empty()
                && first_false(&looping.break_when, &templar)?.is_none()
            {
                break;
            }
        }

        all.result = sum_up(results);
        Ok(all)
    }
}

impl Control {
    fn render(looping: &Loop, templar: &Templar) -> Result<Control> {
        let render = |name, written: &Option<Value>, wanted: Type| -> Result<Option<Value>> {
            let Some(written) = written else {
                return Ok(None);
            };
            match wanted.render(name, written, templar)? {
                Value::None | Value::Omit => Ok(None),
                value => Ok(Some(value)),
            }
        };

        let pause = render("pause", &looping.pause, Type::Float)?;
        let loop_var = render("loop_var", &looping.loop_var, Type::Text)?;

        // Ansible checks the variable's name only where it makes the label from it.
        let has_label = looping.label.as_ref().is_some_and(Value::is_truthy);
        let written_null = looping.loop_var.as_ref().filter(|name| name.is_none());
        if !has_label && let Some(name) = loop_var.as_ref().or(written_null) {
            check_identifier(name)?;
        }

        let index_var = render("index_var", &looping.index_var, Type::Text)?;
        let extended = render("extended", &looping.extended, Type::Bool)?;
        let allitems = render("extended_allitems", &looping.extended_allitems, Type::Bool)?;

        Ok(Control {
            loop_var: loop_var.map_or("item".into(), |name| name.to_text()),
            index_var: index_var.map(|name| name.to_text()),
            pause: pause
                .and_then(|seconds| Duration::try_from_secs_f64(seconds.to_f64()?).ok())
                .unwrap_or_default(),
            extended: extended.is_some_and(|it| it.is_truthy()),
            extended_allitems: allitems.is_none_or(|it| it.is_truthy()),
        })
    }

    /// What the loop defines for one item.
    fn variables(&self, items: &List, index: usize) -> Dict {
        let mut variables = dict! {
            &self.loop_var => &items[index],
            "ansible_loop_var" => &self.loop_var,
        };

        if let Some(name) = &self.index_var {
            variables.insert(name, index);
            variables.insert("ansible_index_var", name);
        }
        if self.extended {
            variables.insert("ansible_loop", self.extended_details(items, index));
        }
        variables
    }

    fn extended_details(&self, items: &List, index: usize) -> Dict {
        let left = items.len() - index;
        let mut details = dict! {
            "index" => index + 1,
            "index0" => index,
            "first" => index == 0,
            "last" => left == 1,
            "length" => items.len(),
            "revindex" => left,
            "revindex0" => left - 1,
        };

        if self.extended_allitems {
            details.insert("allitems", Value::List(items.clone()));
        }
        if let Some(next) = items.get(index + 1) {
            details.insert("nextitem", next);
        }
        if index > 0 {
            details.insert("previtem", &items[index - 1]);
        }
        details
    }
}

fn warn_of_name_in_use(name: &str, looping: &Loop) {
    let advice = "Set `loop_var` under `loop_control` to another name.";
    let warning = format!("The loop variable '{name}' is already in use. {advice}");

    // A warning is shown once for each place. The default name has none, so a run says this of
    // `item` only once.
    event::warn_at(warning, looping.loop_var.as_ref().and_then(Value::origin));
}

fn add_label(
    result: &mut TaskResult,
    looping: &Loop,
    item: &Value,
    templar: &Templar,
) -> Result<()> {
    let written = looping.label.as_ref().filter(|label| label.is_truthy());

    let label = match templar.render(written.unwrap_or(item)) {
        Ok(Value::Omit) => {
            return Err(Error::general("A template was resolved to an Omit scalar."));
        }
        Ok(label) => label,
        Err(error) if error.kind() == ErrorKind::Undefined => {
            let message = format!("Failed to template loop_control.label: {error}");
            result.data.update(&Outcome::failed(message).data);
            item.clone()
        }
        Err(error) => return Err(error),
    };

    result.label = Some(if result.no_log {
        CENSORED_LABEL.into()
    } else {
        label
    });
    Ok(())
}

/// The result of a loop as a whole.
fn sum_up(mut results: Vec<TaskResult>) -> TaskResult {
    // `results` is filled in below, but must be the first key.
    let mut data = dict! { "results" => Value::None };

    // These move up from the items.
    for key in ["warnings", "deprecations"] {
        let all: List = results
            .iter_mut()
            .filter_map(|it| it.data.remove(key))
            .flat_map(|it| it.as_items().to_vec())
            .collect();
        if !all.is_empty() {
            data.insert(key, all);
        }
    }

    let items = results.iter().map(|result| result.data.clone());
    data.insert("results", Value::from_iter(items));

    let is_skipped = results.iter().all(|result| result.data.flag("skipped"));
    data.insert("skipped", is_skipped);
    for key in ["changed", "failed", "unreachable"] {
        if results.iter().any(|result| result.data.flag(key)) {
            data.insert(key, true);
        }
    }

    let with_status = |status| results.iter().filter(move |it| it.status() == status);
    let message = if is_skipped {
        "All items skipped"
    } else if with_status(Status::Failed).next().is_some() {
        "One or more items failed"
    } else {
        "All items completed"
    };
    data.insert("msg", message);

    TaskResult {
        data,
        is_loop: true,
        no_log: results.iter().any(|result| result.no_log),
        ignore_errors: with_status(Status::Failed).all(|result| result.ignore_errors),
        ignore_unreachable: with_status(Status::Unreachable)
            .all(|result| result.ignore_unreachable),
        delegate: results.last().and_then(|result| result.delegate.clone()),
        action: results.last().and_then(|result| result.action.clone()),
        ..TaskResult::default()
    }
}
