//! `loop`, `with_*` and `loop_control`.

use std::time::Duration;

use super::loop_result::sum_up;
use super::{CENSORED_LABEL, NO_TRACEBACK, TaskExecutor, first_false, unified, warnings};
use crate::action::{Effect, Outcome};
use crate::config::Change;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{self, Notice, Stage, TaskResult};
use crate::executor::messages::Finished;
use crate::playbook::{Loop, Type};
use crate::template::Templar;
use crate::value::{Dict, List, Str, Value};
use crate::vars::{self, Scope, check_identifier, check_name};
use crate::{dict, disturbance, rehearsal};

/// `loop_control`, rendered.
#[derive(Clone)]
pub(super) struct Control {
    loop_var: Str,
    index_var: Option<Str>,
    pub pause: Duration,
    extended: bool,
    extended_allitems: bool,
}

/// A loop's items, from one of them on.
#[derive(Clone)]
pub(super) struct Remainder {
    pub control: Control,
    pub items: List,
    pub next: usize,
}

impl TaskExecutor<'_> {
    pub(super) fn run_loop(&mut self, looping: &Loop, scope: &mut Scope) -> Finished {
        self.try_loop(looping, scope).unwrap_or_else(|error| {
            // Ansible gives these errors as they are, with nothing about the task before them.
            let outcome = self
                .give_up(error.clone(), scope)
                .with("msg", error.message());
            Finished {
                result: self.result_options(scope).result(&outcome),
                ..Finished::default()
            }
        })
    }

    fn try_loop(&mut self, looping: &Loop, scope: &mut Scope) -> Result<Finished> {
        let templar = scope
            .templar(&self.services.engine)
            .for_action(&self.task.action.written);

        let items = match self.items(looping, &templar) {
            Ok(items) => items,
            // That is no failure if `when` skips the task.
            Err(error) if error.kind() == ErrorKind::Undefined => {
                return Ok(self.run_item(scope, &Dict::new(), Some(error)));
            }
            Err(error) => return Err(error),
        };
        if items.is_empty() {
            self.record.results().loop_vars = Some(Dict::new());
            return Ok(self.skip_empty_loop(scope));
        }

        let control = Control::render(looping, &templar)?;
        if scope.stored(&control.loop_var).is_some() {
            warn_of_name_in_use(&control.loop_var, looping);
        }
        let rest = Remainder {
            control,
            items,
            next: 0,
        };
        self.run_items(looping, rest, scope)
    }

    fn items(&self, looping: &Loop, templar: &Templar) -> Result<List> {
        if let Some(lookup) = &looping.lookup {
            let items = templar.with_items(lookup, &looping.items, &self.task.action.written)?;
            return Ok(items.into());
        }

        match templar.render_to_keep(&looping.items)? {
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
        const REASON: &str = "No items in the list";
        let mut outcome = Outcome::from(dict! {
            "changed" => false,
            "skipped" => true,
            "skipped_reason" => REASON,
            "results" => List::new(),
        });
        if self.has(Change::UnifiedResults) {
            outcome.data.insert("skip_reason", REASON);
        }

        let mut result = self.result_options(scope).result(&outcome);
        result.is_loop = true;
        result.notes.is_skipped_on_purpose = true;
        Finished {
            result,
            ..Finished::default()
        }
    }

    pub(super) fn run_items(
        &mut self,
        looping: &Loop,
        rest: Remainder,
        scope: &mut Scope,
    ) -> Result<Finished> {
        let Remainder { control, items, .. } = &rest;
        let mut all = Finished::default();
        let mut batches = self.batches(looping, &rest);
        let mut previous = Dict::new();

        for (index, item) in items.iter().enumerate().skip(rest.next) {
            if !rehearsal::is_faithful() {
                break;
            }
            if index > 0 && !control.pause.is_zero() {
                disturbance::wait(control.pause)?;
            }

            let loop_vars = control.variables(items, index);
            scope.overlay.update(&loop_vars);
            self.record.results().loop_vars = Some(loop_vars.clone());
            let finished = self.run_in_batch(&mut batches, index, scope, &loop_vars);

            // The label, `break_when` and later items see the result with the item in it.
            let mut result = finished.result;
            result.data.update(&loop_vars);
            if self.has(Change::UnifiedResults) {
                unified::complete(&mut result.data, &loop_vars);
            }
            if let Some(name) = &self.task.register {
                scope.overlay.insert(name, result.data.clone());
            }
            self.record.results().pending = Some(result.data.clone());
            let templar = scope.templar(&self.services.engine);
            self.add_label(&mut result, looping, item, &templar)?;
            let ends_loop = self.ends_loop(&mut result, looping, &templar);

            // Each item of an accumulation has the whole list, and is kept to the end of the loop.
            let packed = result.data.packed_after(&previous);
            for effect in finished.effects {
                add_effect(&mut all.effects, effect);
            }
            for mut include in finished.includes {
                include.label = result.label.clone();
                all.includes.push(include);
            }
            (self.progress)(Stage::Item, result.clone());
            previous = std::mem::replace(&mut result.data, packed);
            (result.notes.args, result.notes.account) = (None, None);
            self.record.add_item(result);

            if ends_loop? {
                break;
            }
        }

        all.result = sum_up(&self.record.results().items, self.services.engine.config());
        Ok(all)
    }

    /// Applies `break_when`.
    fn ends_loop(
        &self,
        result: &mut TaskResult,
        looping: &Loop,
        templar: &Templar,
    ) -> Result<bool> {
        if looping.break_when.is_empty() {
            return Ok(false);
        }
        let holds = first_false(&looping.break_when, templar).map(|found| found.is_none());
        if !self.has(Change::UnifiedResults) {
            return holds;
        }

        let error = match holds {
            Ok(holds) => {
                result.data.insert("break_when_result", holds);
                return Ok(holds);
            }
            Err(error) => error,
        };
        if result.error.is_some() {
            result
                .data
                .insert("break_when_suppressed_exception", NO_TRACEBACK);
        }
        result.data.update(&dict! {
            "break_when_result" => error.message(),
            "failed" => true,
            "exception" => NO_TRACEBACK,
        });
        result.error = Some(self.blame_condition("A 'break_when'", error));
        Ok(true)
    }

    pub(super) fn label(&self, looping: &Loop, item: &Value, templar: &Templar) -> Result<Value> {
        let written = looping.label.as_ref().filter(|label| label.is_truthy());
        match templar.render(written.unwrap_or(item)) {
            Ok(Value::Omit) if self.has(Change::NativeValues) => {
                Err(Error::general("A template was resolved to an Omit scalar."))
            }
            label => label,
        }
    }

    fn add_label(
        &self,
        result: &mut TaskResult,
        looping: &Loop,
        item: &Value,
        templar: &Templar,
    ) -> Result<()> {
        let label = match self.label(looping, item, templar) {
            Ok(label) => label,
            Err(error) if self.has(Change::LoopControlIsChecked) => {
                let warning = Notice::Warning {
                    message: format!("Failed to template loop_control label: {error}"),
                    origin: error.origin().filter(|_| !error.hides_source()).cloned(),
                };
                warnings::report(&mut result.data, vec![warning], result.no_log);
                item.clone()
            }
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
        let index_var = render("index_var", &looping.index_var, Type::Text)?;

        let written_null = looping.loop_var.as_ref().filter(|name| name.is_none());
        let name = loop_var.as_ref().or(written_null);
        if templar.engine().config().has(Change::LoopControlIsChecked) {
            for (key, name) in [("loop_var", name), ("index_var", index_var.as_ref())] {
                name.map_or(Ok(()), check_name)
                    .map_err(|error| error.context(format_args!("Invalid '{key}'")))?;
            }
        } else if !looping.label.as_ref().is_some_and(Value::is_truthy) {
            // The name is checked only where the label is made from it.
            name.map_or(Ok(()), check_identifier)?;
        }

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
    pub fn variables(&self, items: &List, index: usize) -> Dict {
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

/// Of a variable that `set_fact` sets item after item, only the last value is kept.
fn add_effect(effects: &mut Vec<Effect>, mut effect: Effect) {
    if let Effect::Variables { change, delegate } = &mut effect {
        if let Some(Effect::Variables {
            change: vars::Change::SetFacts(earlier),
            delegate: same,
        }) = effects.last_mut()
            && let vars::Change::SetFacts(later) = change
            && same == delegate
        {
            return earlier.update(later);
        }
        if let Some(variables) = change.variables_mut() {
            *variables = variables.packed_after(&Dict::new());
        }
    }
    effects.push(effect);
}

fn warn_of_name_in_use(name: &str, looping: &Loop) {
    let advice = "Set `loop_var` under `loop_control` to another name.";
    let warning = format!("The loop variable '{name}' is already in use. {advice}");

    // A warning is shown once for each place. The default name has none, so a run says this of
    // `item` only once.
    event::warn_at(warning, looping.loop_var.as_ref().and_then(Value::origin));
}
