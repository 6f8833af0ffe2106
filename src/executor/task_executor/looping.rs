//! `loop`, `with_*` and `loop_control`.

use std::time::Duration;

use super::item::first_false;
use super::{CENSORED_LABEL, TaskExecutor};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, Stage, Status, TaskResult};
use crate::executor::messages::Finished;
use crate::playbook::{Loop, Type};
use crate::template::Templar;
use crate::value::{Dict, List, Str, Value};
use crate::vars::{Scope, check_identifier};
use crate::{action::Outcome, dict};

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
        let templar = scope.templar(&self.services.engine);
        let finished = match self.items(looping, &templar) {
            Ok(items) if items.is_empty() => {
                let data = dict! { "changed" => false, "skipped" => true, "skipped_reason" => "No items in the list", "results" => List::new() };
                let result = TaskResult {
                    is_loop: true,
                    ..self.presentation(&scope).of(&data.into())
                };
                Ok(Finished {
                    result,
                    ..Finished::default()
                })
            }
            Ok(items) => Control::render(looping, &templar)
                .and_then(|control| self.run_items(looping, &control, &items, &mut scope)),
            Err(error) if error.kind() == ErrorKind::Undefined => {
                Ok(self.run_item(&mut scope, &Dict::new(), Some(error)))
            }
            Err(error) => Err(error),
        };
        finished.unwrap_or_else(|error| {
            // Ansible gives these errors as they are, with nothing about the task before them.
            let outcome = self
                .give_up(error.clone(), &scope)
                .with("msg", error.message());
            Finished {
                result: self.presentation(&scope).of(&outcome),
                ..Finished::default()
            }
        })
    }

    fn items(&self, looping: &Loop, templar: &Templar) -> Result<List> {
        if let Some(lookup) = &looping.lookup {
            return templar
                .with_items(lookup, &looping.items, &self.task.action.written)
                .map(List::from);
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

    fn run_items(
        &mut self,
        looping: &Loop,
        control: &Control,
        items: &List,
        scope: &mut Scope,
    ) -> Result<Finished> {
        if scope.stored(&control.loop_var).is_some() {
            let advice = "Set `loop_var` under `loop_control` to another name.";
            let warning = format!(
                "The loop variable '{}' is already in use. {advice}",
                control.loop_var
            );
            // The default name has no place, so a run says this of `item` only once.
            event::warn_at(warning, looping.loop_var.as_ref().and_then(Value::origin));
        }
        let (mut all, mut results) = (Finished::default(), Vec::new());
        for (index, item) in items.iter().enumerate() {
            if index > 0 && !control.pause.is_zero() {
                std::thread::sleep(control.pause);
            }
            let loop_vars = control.variables(items, index);
            scope.overlay.update(&loop_vars);
            let Finished {
                mut result,
                effects,
                mut includes,
                ..
            } = self.run_item(scope, &loop_vars, None);
            result.data.update(&loop_vars);
            if let Some(name) = &self.task.register {
                scope.overlay.insert(name, result.data.clone());
            }
            let templar = scope.templar(&self.services.engine);
            add_label(&mut result, looping, item, &templar)?;
            includes
                .iter_mut()
                .for_each(|include| include.label = result.label.clone());
            all.effects.extend(effects);
            all.includes.extend(includes);
            (self.progress)(Stage::Item, result.clone());
            results.push(result);
            if !looping.break_when.is_empty()
                && first_false(&looping.break_when, &templar)?.is_none()
            {
                break;
            }
        }
        Ok(Finished {
            result: sum_up(results),
            ..all
        })
    }
}

impl Control {
    fn render(looping: &Loop, templar: &Templar) -> Result<Control> {
        let render = |name, written: &Option<Value>, wanted: Type| {
            let rendered = written
                .as_ref()
                .map(|written| wanted.render(name, written, templar))
                .transpose()?;
            Ok::<_, Error>(rendered.filter(|value| !matches!(value, Value::None | Value::Omit)))
        };
        let pause =
            render("pause", &looping.pause, Type::Float)?.and_then(|seconds| seconds.to_f64());
        let loop_var = render("loop_var", &looping.loop_var, Type::Text)?;
        // Ansible minds the name only where it makes the label of it.
        if looping
            .label
            .as_ref()
            .is_none_or(|label| !label.is_truthy())
        {
            let written = looping.loop_var.as_ref();
            loop_var
                .as_ref()
                .or(written.filter(|name| name.is_none()))
                .map_or(Ok(()), check_identifier)?;
        }
        Ok(Control {
            loop_var: loop_var.map_or("item".into(), |name| name.to_text()),
            index_var: render("index_var", &looping.index_var, Type::Text)?
                .map(|name| name.to_text()),
            pause: pause
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .unwrap_or_default(),
            extended: render("extended", &looping.extended, Type::Bool)?
                .is_some_and(|it| it.is_truthy()),
            extended_allitems: render("extended_allitems", &looping.extended_allitems, Type::Bool)?
                .is_none_or(|it| it.is_truthy()),
        })
    }

    fn variables(&self, items: &List, index: usize) -> Dict {
        let mut variables =
            dict! { &self.loop_var => &items[index], "ansible_loop_var" => &self.loop_var };
        if let Some(name) = &self.index_var {
            variables.update(&dict! { name => index, "ansible_index_var" => name });
        }
        if self.extended {
            let left = items.len() - index;
            let mut details = dict! {
                "index" => index + 1, "index0" => index, "first" => index == 0, "last" => left == 1,
                "length" => items.len(), "revindex" => left, "revindex0" => left - 1,
            };
            let all = self.extended_allitems.then(|| Value::List(items.clone()));
            let previous = index.checked_sub(1).map(|before| items[before].clone());
            let neighbours = [
                ("allitems", all),
                ("nextitem", items.get(index + 1).cloned()),
                ("previtem", previous),
            ];
            details.update(
                &neighbours
                    .into_iter()
                    .filter_map(|(name, value)| Some((name, value?)))
                    .collect(),
            );
            variables.insert("ansible_loop", details);
        }
        variables
    }
}

fn add_label(
    result: &mut TaskResult,
    looping: &Loop,
    item: &Value,
    templar: &Templar,
) -> Result<()> {
    let label = match templar.render(
        looping
            .label
            .as_ref()
            .filter(|label| label.is_truthy())
            .unwrap_or(item),
    ) {
        Err(error) if error.kind() == ErrorKind::Undefined => {
            result.data.update(
                &Outcome::failed(format!("Failed to template loop_control.label: {error}")).data,
            );
            item.clone()
        }
        Ok(Value::Omit) => {
            return Err(Error::general("A template was resolved to an Omit scalar."));
        }
        label => label?,
    };
    result.label = Some(if result.no_log {
        CENSORED_LABEL.into()
    } else {
        label
    });
    Ok(())
}

fn sum_up(mut results: Vec<TaskResult>) -> TaskResult {
    let mut data = dict! { "results" => Value::None };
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
    let with_status = |status| {
        results
            .iter()
            .filter(move |result| result.status() == status)
    };
    let is_skipped = results.iter().all(|result| result.data.flag("skipped"));
    let has_failed = with_status(Status::Failed).next().is_some();
    data.insert(
        "results",
        Value::from_iter(results.iter().map(|result| result.data.clone())),
    );
    data.insert("skipped", is_skipped);
    for key in ["changed", "failed", "unreachable"] {
        if results.iter().any(|result| result.data.flag(key)) {
            data.insert(key, true);
        }
    }
    let message = if has_failed {
        "One or more items failed"
    } else {
        "All items completed"
    };
    data.insert(
        "msg",
        if is_skipped {
            "All items skipped"
        } else {
            message
        },
    );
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
