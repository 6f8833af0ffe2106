//! Callback plugins in Python. They write to the terminal themselves, so each event waits until they have.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use super::{Display, reports};
use crate::config::Setting;
use crate::dict;
use crate::error::Result;
use crate::event::{self, Detail, Event, Stage, Stats, Status, TaskInfo, TaskResult};
use crate::loader::{Loader, PluginKind};
use crate::python::{Session, place, serve_nothing};
use crate::value::{Dict, Value};

pub struct Plugins {
    session: Session,
    loader: Arc<Loader>,
    display: Arc<Display>,
    /// The methods that some plugin has. Other events need not be sent.
    methods: HashSet<String>,
}

fn enabled(loader: &Loader) -> impl Iterator<Item = &str> {
    loader.config().words(Setting::CallbacksEnabled).filter(|name| !reports::is_native(name, loader))
}

/// Whether any callback is enabled, or is in a project and runs unasked.
pub fn are_any_enabled(loader: &Loader) -> bool {
    let runs_unasked = |source: String| {
        let source = source.replace([' ', '"', '\''], "");
        !["CALLBACK_TYPE=stdout", "_NEEDS_ENABLED=True", "_NEEDS_WHITELIST=True"]
            .iter()
            .any(|mark| source.contains(mark))
    };
    enabled(loader).next().is_some()
        || loader.local_plugins(PluginKind::Callback).files.values().flat_map(fs::read_to_string).any(runs_unasked)
}

impl Plugins {
    /// `stdout` is the plugin that owns standard output, if one does.
    pub fn load(
        stdout: Option<&str>,
        additional: bool,
        loader: &Arc<Loader>,
        display: &Arc<Display>,
    ) -> Result<Plugins> {
        let need =
            stdout.map_or("the callback plugins that are enabled".into(), |name| format!("the callback '{name}'"));
        display.flush();
        let session = Session::open(loader, need)?;
        let methods = session.call(
            loader,
            "load_callbacks",
            dict! { "stdout" => stdout, "additional" => additional, "enabled" => Value::from_iter(enabled(loader)) },
            &serve_nothing,
        )?;
        let methods = methods.as_items().iter().map(Value::to_string).collect();
        Ok(Plugins { session, loader: loader.clone(), display: display.clone(), methods })
    }

    pub fn on(&self, event: Event) {
        match event {
            Event::PlaybookStart(path) => {
                self.send("playbook_start", dict! { "path" => path, "folder" => self.loader.basedir() })
            }
            Event::PlayStart(play) => {
                let variables = (play.variables)().unwrap_or_default();
                self.send("play_start", dict! { "attributes" => play.attributes.clone(), "variables" => variables, "origin" => play.origin.map(place) });
            }
            Event::NoHostsMatched => self.send("plain", dict! { "method" => "v2_playbook_on_no_hosts_matched" }),
            Event::NoHostsRemaining => self.send("plain", dict! { "method" => "v2_playbook_on_no_hosts_remaining" }),
            Event::TaskStart(task) => self.send("task_start", dict! { "task" => describe(task) }),
            Event::HostStart { host, task } if self.is_heard("v2_runner_on_start") => {
                self.send("host_start", dict! { "host" => host, "task" => describe(task) });
            }
            Event::Result { stage, host, task, result } => self.result(stage, host, task, result),
            Event::Included { name, hosts, label } => {
                self.send("included", dict! { "name" => name, "hosts" => Value::from_iter(hosts), "label" => label });
            }
            Event::Notified { handler, host } => self.send("notified", dict! { "handler" => handler, "host" => host }),
            Event::Recap(stats) => self.send("recap", recap(stats)),
            Event::HostStart { .. } | Event::Banner(_) | Event::Waiting => {}
            Event::Batch { .. } | Event::Traced { .. } | Event::EndedEarly(_) => {}
        }
    }

    fn is_heard(&self, method: &str) -> bool {
        self.methods.contains(method) || self.methods.contains("v2_on_any")
    }

    fn result(&self, stage: Stage, host: &str, task: &TaskInfo, result: &TaskResult) {
        let method = method_for(stage, result.status());
        let shows_diff = result.diff && result.data.contains("diff") && result.status() == Status::Ok;
        let mut methods = [shows_diff.then_some("v2_on_file_diff"), Some(method)].into_iter().flatten();
        while let Some(method) = methods.find(|method| self.is_heard(method)) {
            let error = result.error.as_ref().map(|error| error.message());
            let mut details = dict! { "method" => method, "host" => host, "task" => describe(task), "data" => data_of(result), "error" => error };
            if method == "v2_runner_on_failed" {
                details.insert("ignore_errors", result.ignore_errors);
            }
            self.send("result", details);
        }
    }

    fn send(&self, event: &str, details: Dict) {
        self.call("on_event", dict! { "event" => event, "details" => details });
    }

    /// As in Ansible, a callback that fails does not stop the run.
    fn call(&self, verb: &str, args: Dict) {
        let _hidden = self.display.hide_status();
        if let Err(error) = self.session.call(&self.loader, verb, args, &serve_nothing) {
            event::warn(format!("A callback plugin failed: {error}"));
        }
    }
}

impl Drop for Plugins {
    fn drop(&mut self) {
        self.call("end_callbacks", Dict::new());
    }
}

fn method_for(stage: Stage, status: Status) -> &'static str {
    match (stage, status) {
        (Stage::Final, Status::Ok) => "v2_runner_on_ok",
        (Stage::Final, Status::Failed) => "v2_runner_on_failed",
        (Stage::Final, Status::Unreachable) => "v2_runner_on_unreachable",
        (Stage::Final, Status::Skipped) => "v2_runner_on_skipped",
        (Stage::Item, Status::Ok) => "v2_runner_item_on_ok",
        (Stage::Item, Status::Failed | Status::Unreachable) => "v2_runner_item_on_failed",
        (Stage::Item, Status::Skipped) => "v2_runner_item_on_skipped",
        (Stage::Retry, _) => "v2_runner_retry",
        (Stage::AsyncPoll, _) => "v2_runner_on_async_poll",
        (Stage::AsyncEnd, Status::Failed) => "v2_runner_on_async_failed",
        (Stage::AsyncEnd, _) => "v2_runner_on_async_ok",
    }
}

fn describe(task: &TaskInfo) -> Dict {
    let mut attributes = task.attributes.clone();
    attributes.insert("action", &task.action);
    dict! {
        "id" => format!("{:032x}", task.id),
        "attributes" => attributes,
        "role" => &task.role,
        "origin" => task.origin.as_ref().map(place),
        "search_path" => Value::from_iter([""; 0]),
        "is_handler" => task.is_handler,
        "is_include" => task.is_include,
        "resolved_action" => &task.resolved_action,
    }
}

/// The result with the internal keys through which Ansible tells callbacks how to show it.
fn data_of(result: &TaskResult) -> Dict {
    let mut data = result.data.clone();
    data.insert("_ansible_no_log", result.no_log);
    match result.detail {
        Detail::Always => data.insert("_ansible_verbose_always", true),
        Detail::Never => data.insert("_ansible_verbose_override", true),
        Detail::WhenVerbose => None,
    };
    if let Some(label) = &result.label {
        data.insert("_ansible_item_label", label);
    }
    if let Some(delegate) = &result.delegate {
        let address = delegate.address.as_ref().unwrap_or(&delegate.name);
        data.insert(
            "_ansible_delegated_vars",
            dict! { "ansible_delegated_host" => &delegate.name, "ansible_host" => address },
        );
    }
    data
}

fn recap(stats: &Stats) -> Dict {
    let hosts = stats.hosts.iter().map(|(host, it)| {
        let names = ["ok", "changed", "dark", "failures", "skipped", "rescued", "ignored"];
        let counts = [it.ok, it.changed, it.unreachable, it.failed, it.skipped, it.rescued, it.ignored];
        (host, Dict::from_iter(names.into_iter().zip(counts)))
    });
    let custom = stats.custom.iter().map(|(host, data)| (host.as_deref().unwrap_or("_run"), data.clone()));
    dict! { "hosts" => Dict::from_iter(hosts), "custom" => Dict::from_iter(custom) }
}
