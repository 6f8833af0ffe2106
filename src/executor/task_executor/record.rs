//! What a task can see of its own results: `_task`, and the names of a `register` that is a mapping.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::loop_result::sum_up;
use super::{NO_TRACEBACK, TaskExecutor, unified};
use crate::config::{Change, Config, Subject};
use crate::error::{Error, Result};
use crate::event::TaskResult;
use crate::template::{Variable, Variables};
use crate::value::{Dict, List, Origin, Str, Value};
use crate::vars::Scope;

const PARTS: [&str; 3] = ["result", "loop_result", "polymorphic_result"];

/// A task's results so far. Nothing is made of them until a template asks.
pub struct Record {
    config: Arc<Config>,
    results: Mutex<Results>,
}

#[derive(Default)]
pub struct Results {
    /// Of the item that is running, or `None` outside a loop.
    pub loop_vars: Option<Dict>,
    pub items: Vec<TaskResult>,
    /// The attempt that is being judged.
    pub pending: Option<Dict>,
    /// The task's own, once it has ended.
    pub whole: Option<Dict>,
}

impl Record {
    pub fn new(config: &Arc<Config>) -> Arc<Record> {
        Arc::new(Record {
            config: config.clone(),
            results: Mutex::default(),
        })
    }

    pub fn results(&self) -> MutexGuard<'_, Results> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add_item(&self, result: TaskResult) {
        let mut results = self.results();
        results.pending = None;
        results.items.push(result);
    }

    /// The variables that a task with this `register` has besides its host's.
    pub fn variables(self: &Arc<Self>, projections: &Dict) -> Arc<dyn Variables> {
        Arc::new(OwnVariables {
            record: self.clone(),
            projections: projections.clone(),
        })
    }

    fn pending(&self, results: &Results) -> Option<Dict> {
        let mut data = results.pending.clone()?;
        data.update(results.loop_vars.as_ref().unwrap_or(&Dict::new()));
        for key in ["warnings", "deprecations"] {
            data.set_default(key, List::new());
        }
        Some(data)
    }

    fn latest(&self, results: &Results) -> Option<Dict> {
        let of_item = || Some(results.items.last()?.data.clone());
        let latest = self.pending(results).or_else(of_item);
        latest.or_else(|| results.whole.clone())
    }

    fn of_loop(&self, results: &Results) -> Option<Dict> {
        results.loop_vars.as_ref()?;
        if results.whole.is_some() {
            return results.whole.clone();
        }

        let pending = self.pending(results).map(|data| TaskResult {
            data,
            ..TaskResult::default()
        });
        let items = Vec::from_iter(results.items.iter().cloned().chain(pending));
        let mut data = sum_up(&items, &self.config).data;
        if self.config.has(Change::UnifiedResults) {
            unified::complete(&mut data, &Dict::new());
        }
        Some(data)
    }
}

/// `_task`
impl Variables for Record {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        let results = self.results();
        let data = match name {
            "result" => self.latest(&results),
            "loop_result" => self.of_loop(&results),
            "polymorphic_result" => results.whole.clone().or_else(|| self.latest(&results)),
            _ => None,
        };
        Ok(data.map(|data| Variable::Stored(data.into())))
    }

    fn names(&self) -> Result<Vec<Str>> {
        let is_available = |name: &&str| matches!(self.get(name), Ok(Some(_)));
        Ok(PARTS
            .into_iter()
            .filter(is_available)
            .map(Str::from)
            .collect())
    }
}

struct OwnVariables {
    record: Arc<Record>,
    projections: Dict,
}

impl Variables for OwnVariables {
    fn get(&self, name: &str) -> Result<Option<Variable>> {
        if name == "_task" {
            self.record
                .config
                .vet(Subject::Variable, name, &Dict::new(), None);
            return Ok(Some(Variable::Mapping(self.record.clone())));
        }

        // Before the first result, such a name still has its earlier value.
        let has_result = |_: &&Value| {
            let results = self.record.results();
            results.pending.is_some() || results.whole.is_some() || !results.items.is_empty()
        };
        Ok(self
            .projections
            .get(name)
            .filter(has_result)
            .map(|it| match it {
                Value::Str(expression) => Variable::Expression(expression.clone()),
                constant => Variable::Stored(constant.clone()),
            }))
    }

    fn names(&self) -> Result<Vec<Str>> {
        Ok(Vec::new())
    }
}

impl TaskExecutor<'_> {
    /// Evaluates the names of `register`. One that fails is undefined, and fails the task.
    pub(super) fn project(&self, result: &mut TaskResult, scope: &Scope) -> Dict {
        let mut values = Dict::new();
        if self.task.projections.is_empty() {
            return values;
        }

        let mut results = self.record.results();
        (results.pending, results.whole) = (None, Some(result.data.clone()));
        drop(results);

        let mut scope = scope.clone();
        scope
            .overlay
            .retain(|name, _| self.task.projections.get_value(name).is_none());
        let templar = scope.templar(&self.services.engine);

        for (name, expression) in &self.task.projections {
            let value = templar.variable(&name.to_text()).unwrap_or_else(|error| {
                fail(
                    result,
                    error.context(format_args!("Register projection '{name}' failed")),
                );
                Some(undefined(name, expression.origin()))
            });
            values.insert(name, value);
        }
        values
    }
}

fn fail(result: &mut TaskResult, error: Error) {
    result.data.insert("failed", true);
    result.data.insert("exception", NO_TRACEBACK);

    let earlier = result.error.take().map(|it| format!("Before that: {it}"));
    result.error = Some(earlier.into_iter().fold(error, Error::with_help));
}

/// The cause is left out, since it may quote a host and this is a template.
fn undefined(name: &Value, origin: Option<&Origin>) -> Value {
    let hint =
        format!("The variable '{name}' is undefined because its register expression failed.");
    let origin = origin.cloned().unwrap_or_else(|| Origin::new("<register>"));
    Str::trusted(format!("{{{{ undef(\"{hint}\") }}}}"), origin).into()
}
