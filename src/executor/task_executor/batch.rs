//! Sends a loop's items to the host together, where none can depend on what an earlier one does.
//!
//! The items are rendered in a rehearsal, which tells whether they have read the loop's results or
//! looked anything up. Those that have not are run as they were rendered, and the others go item by
//! item.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::TaskExecutor;
use super::item::PreparedItem;
use super::looping::Remainder;
use super::prepare::Prepared;
use super::send::Batched;
use crate::action::{self, Effect, Route, Sequel, Step};
use crate::connection::{LookAhead, ModuleCall, Series, Target};
use crate::event::{self, Notice};
use crate::executor::messages::Finished;
use crate::playbook::Loop;
use crate::template::depends_only_on_variables;
use crate::value::{Dict, Value};
use crate::vars::Scope;

/// These bound the memory of a batch, here and on the host.
const MOST_ITEMS: usize = 1000;
const MOST_BYTES: u64 = 16 << 20;

/// How often rendering may be in vain before the rest of a loop goes item by item.
const CHANCES: usize = 2;

pub struct Batches<'l, 'a> {
    looping: &'l Loop,
    remainder: &'l Remainder,
    chances: usize,
    /// The batch's items that have yet to be completed, and the calls of those that have one.
    items: VecDeque<ReadyItem<'a>>,
    series: Option<Series<'a, 'static>>,
}

struct ReadyItem<'a> {
    item: PreparedItem<'a>,
    /// There is none if it is skipped.
    sequel: Option<Sequel>,
    notices: Vec<Notice>,
}

/// The calls of a batch that is being gathered.
#[derive(Default)]
struct Calls {
    target: Option<Target>,
    calls: Vec<ModuleCall<'static>>,
    bytes: u64,
    /// For each call, the names of the files that it delivers, and the sources that it has read.
    deliveries: Vec<(Vec<OsString>, Vec<PathBuf>)>,
}

type EarlyCall = (Target, ModuleCall<'static>, Sequel);

impl<'a> TaskExecutor<'a> {
    pub(super) fn batches<'l>(&self, looping: &'l Loop, rest: &'l Remainder) -> Batches<'l, 'a> {
        let task = self.task;
        let loader = self.services.engine.loader();
        let makes_one_call = |action| Route::of(action, loader).makes_one_call();

        let may_batch = self.outlook.is_some()
            && rest.items.len() > 1
            && rest.control.pause.is_zero()
            && looping.break_when.is_empty()
            && task.until.is_empty()
            && task.projections.is_empty()
            && !task.is_include()
            && task.action.resolved.as_ref().is_some_and(makes_one_call);

        Batches {
            looping,
            remainder: rest,
            chances: if may_batch { CHANCES } else { 0 },
            items: VecDeque::new(),
            series: None,
        }
    }

    /// Runs an item, as a part of a batch if it can be one.
    pub(super) fn run_in_batch(
        &mut self,
        batches: &mut Batches<'_, 'a>,
        index: usize,
        scope: &mut Scope,
        loop_vars: &Dict,
    ) -> Finished {
        if batches.items.is_empty() && batches.chances > 0 {
            self.gather(batches, index, scope.clone());
        }
        if let Some(outlook) = &mut self.outlook {
            let mut remainder = batches.remainder.clone();
            remainder.next = index + batches.items.len().max(1);
            outlook.remainder = Some(remainder);
        }

        let Some(ready) = batches.items.pop_front() else {
            return self.run_item(scope, loop_vars, None);
        };
        ready.notices.into_iter().for_each(event::notify);
        let batched = ready.sequel.zip(batches.series.as_mut());
        let batched = batched.map(|(sequel, series)| Batched { series, sequel });
        let finished = self.complete_item(ready.item, batched, scope);

        // The later items were rendered without these facts. The runner has stopped for them.
        let has_facts = |effect: &Effect| matches!(effect, Effect::Variables { .. });
        if finished.effects.iter().any(has_facts)
            && batches.series.as_ref().is_none_or(Series::is_at_rest)
        {
            batches.items.clear();
            batches.chances = batches.chances.saturating_sub(1);
        }
        finished
    }

    fn gather(&self, batches: &mut Batches<'_, 'a>, first: usize, mut scope: Scope) {
        let Remainder { control, items, .. } = batches.remainder;
        scope.unknown = self.task.registered_names().collect();
        scope.unknown.push("_task".into());

        let mut gathered = Calls::default();
        for (index, value) in items.iter().enumerate().skip(first).take(MOST_ITEMS) {
            let loop_vars = control.variables(items, index);
            scope.overlay.update(&loop_vars);
            let (early, snags, notices) =
                event::rehearsed(|| self.render_early(batches.looping, value, &scope, &loop_vars));

            let is_independent = snags.is_faithful() && !snags.has_looked_around;
            let fits = |(_, call): &(_, Option<EarlyCall>)| {
                let admits = |(target, ..): &EarlyCall| gathered.admits(target, &snags.sources);
                is_independent && call.as_ref().is_none_or(admits)
            };
            let Some((item, call)) = early.filter(fits) else {
                batches.chances -= usize::from(batches.items.len() < 2);
                break;
            };

            let sequel = call.map(|(target, call, sequel)| {
                gathered.add(target, call, snags.sources);
                match gathered.calls.len() {
                    1 => sequel,
                    _ => sequel.without_discovery(),
                }
            });
            batches.items.push_back(ReadyItem {
                item,
                sequel,
                notices,
            });

            // There are no trips to save, and the items' sources are the files that they change.
            let is_local = gathered.target.as_ref().is_some_and(Target::is_local);
            if is_local && self.look_ahead() == LookAhead::Auto {
                batches.chances = 0;
            }
            if batches.chances == 0 || gathered.bytes > MOST_BYTES {
                break;
            }
        }

        let Calls { target, calls, .. } = gathered;
        batches.series = target.map(|it| Series::new(&self.services.connections, it, calls));
    }

    /// `None` for an item that must wait for those before it. One that is skipped has no call.
    fn render_early(
        &self,
        looping: &Loop,
        value: &Value,
        scope: &Scope,
        loop_vars: &Dict,
    ) -> Option<(PreparedItem<'a>, Option<EarlyCall>)> {
        let mut item = self.prepare_item(scope, loop_vars, None);
        // The label and the conditions are evaluated when later items may have run.
        let templar = scope.templar(&self.services.engine);
        self.label(looping, value, &templar).ok()?;

        let call = match item.prepared.as_ref().ok()? {
            Prepared::Call(call) => call,
            Prepared::Done(_) => return Some((item, None)),
            Prepared::ResetConnection(_) => return None,
        };
        let mut conditions = self.task.changed_when.iter().chain(&self.task.failed_when);
        let options = &item.draft.options;
        let goes_alone = call.retries.count > 0
            || call.async_seconds.is_some()
            // A lost connection takes the later items with it, and this play would go on without.
            || options.ignore_unreachable
            || !conditions.all(|it| depends_only_on_variables(&call.templar, it, &scope.unknown));
        if goes_alone {
            return None;
        }

        let context = self.context(call, options);
        let (step, warnings) = event::holding_warnings(|| action::begin(&context));
        let Ok(Step::Call(call, sequel)) = step else {
            return None;
        };
        let target = context.target().ok()?;

        drop(context);
        item.warnings.extend(warnings);
        Some((item, Some((target, call, sequel))))
    }
}

impl Calls {
    fn admits(&self, target: &Target, sources: &[PathBuf]) -> bool {
        // The controller may share a folder with the host, under whatever path.
        let may_be_rewritten = |source: &PathBuf| {
            let name = source.file_name().unwrap_or_default();
            let mut earlier = self.deliveries.iter();
            earlier.any(|(names, read)| names.iter().any(|it| it == name) && !read.contains(source))
        };

        self.target.iter().all(|it| it.shares_runner_with(target))
            && !sources.iter().any(may_be_rewritten)
    }

    fn add(&mut self, target: Target, call: ModuleCall<'static>, sources: Vec<PathBuf>) {
        if let Some(delivery) = call.task.delivery() {
            let dest = call.task.args.get("dest").and_then(|dest| dest.as_str());
            let paths = delivery.files.iter().map(|it| it.name.as_str()).chain(dest);
            let names = paths.filter_map(|path| Some(Path::new(path).file_name()?.into()));

            self.deliveries.push((names.collect(), sources));
            self.bytes += delivery.files.iter().map(|file| file.size).sum::<u64>();
        }

        self.target = Some(target);
        self.calls.push(call);
    }
}
