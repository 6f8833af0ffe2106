//! The result of a loop as a whole.

use crate::config::{Change, Config};
use crate::dict;
use crate::event::{Notes, Status, TaskResult};
use crate::value::{Dict, List, Value};

const NOTICES: [&str; 2] = ["warnings", "deprecations"];

pub fn sum_up(results: &[TaskResult], config: &Config) -> TaskResult {
    let is_unified = config.has(Change::UnifiedResults);
    let items = results.iter().map(|result| {
        let mut data = result.data.clone();
        if !is_unified && NOTICES.iter().any(|key| data.contains(key)) {
            data.retain(|key, _| !NOTICES.contains(&&*key.to_text()));
        }
        data
    });
    let mut data = dict! { "results" => Value::from_iter(items) };
    add_notices(&mut data, results);

    let is_skipped = results.iter().all(|result| result.data.flag("skipped"));
    if is_skipped || !is_unified {
        data.insert("skipped", is_skipped);
    }
    for key in ["changed", "failed", "unreachable"] {
        if results.iter().any(|result| result.data.flag(key)) {
            data.insert(key, true);
        }
    }

    // Where `failed_when` has spoken for any item, the others do not count.
    let verdicts = results
        .iter()
        .filter_map(|it| it.data.get("failed_when_result"));
    let verdict = verdicts
        .map(Value::is_truthy)
        .reduce(|one, other| one || other);
    let verdict = verdict.filter(|_| is_unified);
    if let Some(has_failed) = verdict {
        data.insert("failed", has_failed);
    }

    let with_status = |status| results.iter().filter(move |it| it.status() == status);
    let message = if is_skipped {
        "All items skipped"
    } else if verdict.unwrap_or(with_status(Status::Failed).next().is_some()) {
        "One or more items failed"
    } else {
        "All items completed"
    };
    data.insert("msg", message);

    let ignores = |status, is_ignored: fn(&TaskResult) -> bool| match config
        .has(Change::IgnoreErrorsCoversLoop)
    {
        true => results.iter().any(is_ignored),
        false => with_status(status).all(is_ignored),
    };
    TaskResult {
        data,
        is_loop: true,
        no_log: results.iter().any(|result| result.no_log),
        ignore_errors: ignores(Status::Failed, |result| result.ignore_errors),
        ignore_unreachable: ignores(Status::Unreachable, |result| result.ignore_unreachable),
        delegate: results.last().and_then(|result| result.delegate.clone()),
        action: results.last().and_then(|result| result.action.clone()),
        notes: Notes {
            connection: results
                .iter()
                .rev()
                .find_map(|it| it.notes.connection.clone()),
            ..Notes::default()
        },
        ..TaskResult::default()
    }
}

fn add_notices(data: &mut Dict, results: &[TaskResult]) {
    for key in NOTICES {
        let of_items = results.iter().filter_map(|result| result.data.get(key));
        let all: List = of_items.flat_map(Value::as_items).collect();
        if !all.is_empty() {
            data.insert(key, all);
        }
    }
}
