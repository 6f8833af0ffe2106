//! A result as text: what is left out of it, and its format.

use super::display::{Stream, columns};
use super::{Display, masked, stand_ins, yaml_result};
use crate::config::{Change, Config, Setting};
use crate::error::Error;
use crate::event::{self, Detail, Status, TaskInfo, TaskResult};
use crate::loader::short_name;
use crate::secrets;
use crate::value::json::{self, Format};
use crate::value::{Dict, Value};

const MAX_INDENTATION: i64 = 100;

const CENSORED: &str =
    "the output has been hidden due to the fact that 'no_log: true' was specified for this result";

/// How the default output writes data.
#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    /// As `result_format` and its like say.
    Configured,
    /// As `community.general.yaml` does, which has none of those options.
    YamlCallback,
}

/// What may be shown of a result at all.
pub fn visible(result: &TaskResult, config: &Config) -> Dict {
    let mut data = if result.no_log {
        censored(&result.data)
    } else {
        result.data.clone()
    };
    data.retain(|key, _| match key.as_str() {
        Some("failed" | "skipped" | "exception" | "warnings" | "deprecations") => false,
        Some("ansible_parsed") => false,
        Some("invocation" | "diff") => event::verbosity() >= 3,
        Some("results") => !result.is_loop,
        _ => true,
    });

    if config.has(Change::UnifiedResults)
        && let Some(Value::List(items)) = data.get_mut("results")
    {
        for item in items.items_mut() {
            if let Value::Dict(item) = item
                && item.contains("ansible_loop_var")
            {
                item.retain(|key, _| {
                    !matches!(key.as_str(), Some("failed" | "skipped" | "ansible_parsed"))
                });
            }
        }
    }
    masked::result(&data)
}

fn censored(data: &Dict) -> Dict {
    let mut kept = data.clone();
    kept.retain(|key, _| matches!(key.as_str(), Some("attempts" | "changed" | "retries")));
    kept.insert("censored", CENSORED);
    if let Some(Value::List(items)) = data.get("results").filter(|items| items.is_truthy()) {
        kept.insert(
            "results",
            Value::from_iter(items.iter().filter_map(Value::as_dict).map(censored)),
        );
    }
    kept
}

/// Of `debug`, only the message or the variable is shown.
pub fn abridged(action: &str, result: &TaskResult, config: &Config) -> Dict {
    let is_hidden = |key: &str| match key {
        "changed" | "skip_reason" => true,
        "ansible_loop_var" | "ansible_index_var" | "ansible_loop" => {
            config.has(Change::DebugHidesLoop)
        }
        _ => false,
    };
    let mut data = visible(result, config);
    if short_name(action) == "debug" {
        let has_message = data.contains("msg");
        data.retain(|key, _| {
            if has_message {
                key.as_str() == Some("msg")
            } else {
                !is_hidden(&key.to_text())
            }
        });
    }
    data
}

/// Whether the result is shown whole, given that `-v` must be there more than `threshold` times
/// otherwise.
pub fn is_verbose(result: &TaskResult, threshold: u8) -> bool {
    match result.detail {
        Detail::Never => false,
        Detail::Always if !result.no_log => true,
        _ => event::verbosity() > threshold,
    }
}

/// `indent` is the callback's own wish.
pub fn dump(config: &Config, data: &Dict, result: &TaskResult, indent: Option<usize>) -> String {
    let pretty = config.get(Setting::PrettyResults).as_bool();
    if config.text(Setting::ResultFormat) == "yaml" {
        return format!("\n{}", dump_yaml(config, data.clone(), indent));
    }
    let wants_lines = (result.detail == Detail::Always && !result.no_log)
        || pretty == Some(true)
        || event::verbosity() > 2;
    let indent = if wants_lines {
        indent
            .filter(|width| *width > 0)
            .or(Some(indentation(config)))
    } else {
        indent
    };
    json::to_string(
        &data.clone().into(),
        &Format::readable(indent.filter(|_| pretty != Some(false))),
    )
}

pub fn dump_yaml(config: &Config, data: Dict, indent: Option<usize>) -> String {
    let is_pretty = config.get(Setting::PrettyResults).as_bool() != Some(false);
    let indent = indent.filter(|width| *width > 0);
    let width = match config.text(Setting::ResultYamlLineWidth) {
        "no-break" => i32::MAX as usize,
        "terminal-width" => columns(),
        _ => 80,
    };
    yaml_result::dump(data, is_pretty, indent.or(Some(indentation(config))), width)
}

pub fn indentation(config: &Config) -> usize {
    let width = config.integer(Setting::ResultIndentation);
    width.clamp(0, MAX_INDENTATION) as usize
}

/// What the default output will show of a result, for a worker to make. That is most of the work of
/// showing it, and the controller has one thread for all hosts.
pub fn details_ahead(action: &str, result: &TaskResult, config: &Config) -> Option<Box<str>> {
    let is_shown = !result.is_loop && (is_verbose(result, 0) || result.status() == Status::Failed);
    // Only the controller knows all secrets, and the terminal.
    let is_possible = !secrets::are_any()
        && short_name(config.text(Setting::StdoutCallback)) == "default"
        && config.text(Setting::ResultYamlLineWidth) != "terminal-width";

    (is_shown && is_possible)
        .then(|| dump(config, &abridged(action, result, config), result, None).into())
}

impl Display {
    pub(super) fn dump_in(
        &self,
        notation: Notation,
        data: &Dict,
        result: &TaskResult,
        indent: Option<usize>,
    ) -> String {
        match notation {
            Notation::Configured => dump(self.config(), data, result, indent),
            Notation::YamlCallback => stand_ins::yaml::dump(data.clone(), result, self.config()),
        }
    }

    /// The error behind a failure.
    pub(super) fn show_cause(&self, task: &TaskInfo, result: &TaskResult) {
        let Some(error) = &result.error else { return };
        if result.no_log {
            // Not even the lines of the playbook are shown, since the secret may stand in them.
            let place = task
                .origin
                .as_ref()
                .map(|origin| format!(" at {origin}"))
                .unwrap_or_default();
            self.error(
                &Error::general(format!("Task failed{place}; `no_log` hides the cause.")),
                self.failure_stream(),
            );
        } else {
            self.error(error, self.failure_stream());
        }
    }

    pub(super) fn failure_stream(&self) -> Stream {
        if self.config().flag(Setting::DisplayFailedStderr) {
            Stream::Err
        } else {
            Stream::Out
        }
    }
}
