//! The task debugger. Ansible's evaluates Python; this one takes the same commands, with Jinja
//! expressions in them.

use std::sync::Arc;

use super::{PlayRun, Round};
use crate::config::Setting;
use crate::dict;
use crate::error::{Error, ErrorKind, Result};
use crate::event::{Status, TaskResult};
use crate::inventory::HostId;
use crate::loader::short_name;
use crate::playbook::{Keyword, Task};
use crate::template::{Templar, Variable, Variables};
use crate::value::{Dict, Origin, Str, Value};
use crate::vars::Level;

const HELP: &str = "\
p EXPRESSION                   print something of task, task.args, task_vars, host or result._result
task.args['name'] = VALUE      change an argument
del(task.args['name'])         remove an argument
task_vars['name'] = VALUE      change a variable for this task
r, c, q                        run the task again, continue, or quit";

impl PlayRun<'_, '_> {
    pub(super) fn may_debug(&self, task: &Task) -> bool {
        self.debugs_failures()
            || task
                .keywords
                .written(Keyword::Debugger, self.queue.manager.config())
                .is_truthy()
    }

    fn debugs_failures(&self) -> bool {
        self.queue
            .manager
            .config()
            .flag(Setting::EnableTaskDebugger)
            || short_name(&self.play.options.strategy) == "debug"
    }

    pub(super) fn needs_debugger(
        &self,
        task: &Task,
        host: HostId,
        result: &TaskResult,
    ) -> Result<bool> {
        if !self.may_debug(task) {
            return Ok(false);
        }
        let is_ignored = result.ignore_errors
            && self
                .queue
                .manager
                .config()
                .flag(Setting::TaskDebuggerIgnoreErrors);
        let (status, asked) = (
            result.status(),
            task.keywords
                .get(Keyword::Debugger, &self.templar(task, Some(host))?)?,
        );
        let has_failed = status == Status::Failed && !is_ignored;
        let by_default = self.debugs_failures() && (has_failed || status == Status::Unreachable);
        Ok(match asked.as_str() {
            None | Some("") => by_default,
            Some("always") => true,
            Some("never") => false,
            Some("on_failed") => by_default || has_failed,
            Some("on_unreachable") => by_default || status == Status::Unreachable,
            Some("on_skipped") => by_default || status == Status::Skipped,
            Some(other) => {
                let valid = "always, on_failed, on_unreachable, on_skipped, never";
                return Err(Error::parser(format!(
                    "'{other}' is not a valid value for debugger. Must be one of {valid}"
                ))
                .at(asked.origin()));
            }
        })
    }

    /// Talks with the user. Gives the task as it is to be run again, or nothing to go on.
    pub(super) fn debug(
        &self,
        round: &Round,
        host: HostId,
        result: &TaskResult,
    ) -> Result<Option<Task>> {
        let mut task = round.edited.get(&host).unwrap_or(&round.task).copy();
        let prompt = format!("[{}] TASK: {} (debug)> ", self.name(host), round.info.title);
        loop {
            let line = self
                .queue
                .terminal
                .read_line(&prompt, false)?
                .unwrap_or_else(|| "quit".into());
            match line.trim() {
                "c" | "continue" => return Ok(None),
                "r" | "redo" => return Ok(Some(task)),
                "q" | "quit" => {
                    return Err(Error::new(
                        ErrorKind::Interrupted,
                        "User interrupted execution",
                    ));
                }
                "h" | "help" => self.queue.terminal.say(HELP),
                // Changes hold at once, so there is nothing to update.
                "" | "u" | "update_task" => {}
                command => match self.obey(command, &mut task, host, result) {
                    Ok(Some(value)) => self.queue.terminal.say(&value.repr()),
                    Ok(None) => {}
                    Err(error) => self.queue.terminal.say(&format!("***{error}")),
                },
            }
        }
    }

    /// Gives what is to be printed.
    fn obey(
        &self,
        command: &str,
        task: &mut Task,
        host: HostId,
        result: &TaskResult,
    ) -> Result<Option<Value>> {
        let templar = self.templar(task, Some(host))?;
        let mut shown = task.as_variable(&task.name.clone().unwrap_or_default(), &templar);
        shown.insert(
            "args",
            templar.render_lossy(&task.action.args.clone().into()),
        );
        let result = dict! { "_result" => result.data.clone() };
        let known = Names {
            task_vars: templar.variables().clone(),
            others: dict! { "task" => shown, "host" => self.name(host), "result" => result },
        };
        let origin = Origin::new("<debugger>");
        let evaluate = |text: &str| {
            Templar::new(templar.engine(), Arc::new(known.clone()))
                .evaluate(&Str::trusted(text.trim(), origin.clone()))
        };
        let subscript = |text: &str, of: &str| {
            text.trim()
                .strip_prefix(of)?
                .strip_prefix('[')?
                .strip_suffix(']')
                .map(evaluate)
        };

        let removed = command
            .strip_prefix("del")
            .map(|rest| rest.trim_matches([' ', '(', ')']));
        let (target, source) = command
            .split_once('=')
            .filter(|(_, source)| !source.starts_with('='))
            .unwrap_or_default();
        if let Some(name) = removed.and_then(|target| subscript(target, "task.args")) {
            task.action.args.remove_value(&name?);
        } else if let Some(name) = subscript(target, "task.args") {
            task.action.args.insert(name?, evaluate(source)?);
        } else if let Some(name) = subscript(target, "task_vars") {
            task.layers
                .level_mut(Level::IncludeParams)
                .insert(name?, evaluate(source)?);
        } else {
            return evaluate(
                ["p ", "pprint "]
                    .iter()
                    .find_map(|verb| command.strip_prefix(verb))
                    .unwrap_or(command),
            )
            .map(Some);
        }
        Ok(None)
    }
}

/// What an expression in the debugger can name.
#[derive(Clone)]
struct Names {
    task_vars: Arc<dyn Variables>,
    others: Dict,
}

impl Variables for Names {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        if name == "task_vars" {
            Ok(Some(Variable::Scope(self.task_vars.clone())))
        } else {
            Variables::get(&self.others, name)
        }
    }

    fn names(&self) -> Result<Vec<Str>> {
        self.others.names()
    }
}
