//! Callback plugins in Python. They write to the terminal themselves and may steer the run, so each
//! event waits for them.

use std::cell::{LazyCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Display, masked, reports, stand_ins, steering};
use crate::config::{Change, Setting};
use crate::error::{Error, ErrorKind, Result};
use crate::event::{
    self, Detail, Enquiries, Enquiry, Event, Stage, Stats, Status, Steering, TaskInfo, TaskResult,
};
use crate::loader::{Loader, short_name};
use crate::python::{self, Query, Session, Verb, place, serve_nothing};
use crate::value::{Dict, Value};
use crate::{dict, secrets};

/// The methods that need to know of a task's start. An include is told of with the task before it.
const TASK_START: [&str; 3] = [
    "v2_playbook_on_task_start",
    "v2_playbook_on_handler_task_start",
    "v2_playbook_on_include",
];

pub struct Plugins {
    session: Session,
    loader: Arc<Loader>,
    display: Arc<Display>,
    /// The methods that some plugin has, and the traits `wants_implicit_tasks` and
    /// `may_change_tasks`. Other events need not be sent.
    methods: HashSet<String>,
    owns_stdout: bool,
    /// By host, the internal keys of the items that its running loop has had.
    items: RefCell<HashMap<String, Vec<Dict>>>,
    /// The description of a task that Python was last sent, and still has.
    last_task: RefCell<Dict>,
    /// For the current play.
    enquiries: RefCell<Option<Enquiries>>,
    /// What the executor has not taken yet.
    steering: RefCell<Vec<Steering>>,
    /// Why the run must not go on.
    end: RefCell<Option<Error>>,
}

/// Those that are enabled, and are not built into tine.
pub fn enabled(loader: &Loader) -> impl Iterator<Item = &str> {
    loader
        .config()
        .words(Setting::CallbacksEnabled)
        .filter(|name| !reports::is_native(name, loader))
}

impl Plugins {
    /// `stdout` is the plugin that owns standard output, if one does. With `is_quiet`, no plugin has it.
    pub fn load(
        stdout: Option<&str>,
        additional: bool,
        is_quiet: bool,
        extra_vars: &Dict,
        loader: &Arc<Loader>,
        display: &Arc<Display>,
    ) -> Result<Plugins> {
        let need = stdout.map_or("the callback plugins that are enabled".into(), |name| {
            format!("the callback '{name}'")
        });
        display.flush();
        let session = Session::open(loader, None, need).map_err(|error| {
            let hints = enabled(loader).filter_map(|name| stand_ins::hint(name, loader));
            hints.fold(error, Error::with_help)
        })?;

        let config = loader.config();
        let options = dict! {
            "module_name" => config.get(Setting::ModuleName),
            "module_args" => config.text(Setting::ModuleArgs),
        };
        let heeds_variables = config.has(Change::CallbackOptionsFromVariables);
        let choice = dict! {
            "stdout" => stdout,
            "additional" => additional,
            "is_quiet" => is_quiet,
            "enabled" => Value::from_iter(enabled(loader)),
            "options" => options,
            "variables" => if heeds_variables { extra_vars.clone() } else { Dict::new() },
        };
        let methods = session.call(loader, Verb::LoadCallbacks, choice, &serve_nothing)?;
        let methods = methods.as_items().iter().map(Value::to_string).collect();

        let owns_stdout = stdout.is_some();
        display.hold_warnings(owns_stdout);

        Ok(Plugins {
            session,
            loader: loader.clone(),
            display: display.clone(),
            methods,
            owns_stdout,
            items: RefCell::default(),
            last_task: RefCell::default(),
            enquiries: RefCell::default(),
            steering: RefCell::default(),
            end: RefCell::default(),
        })
    }

    pub fn steering(&self) -> Result<Vec<Steering>> {
        match &*self.end.borrow() {
            Some(end) => Err(end.clone()),
            None => Ok(self.steering.take()),
        }
    }

    pub fn have_ended_run(&self) -> bool {
        self.end.borrow().is_some()
    }

    pub fn may_change_tasks(&self) -> bool {
        self.methods.contains("may_change_tasks")
    }

    /// A result shows its own warnings, so those that came with it wait until it has.
    pub fn on(&self, event: Event) {
        let is_result = matches!(event, Event::Result { .. });
        if !is_result {
            self.pass_warnings_on(self.owns_stdout);
        }
        self.tell(event);
        self.pass_warnings_on(self.owns_stdout);
    }

    /// A plugin such as ansible-runner's makes an event of each.
    fn pass_warnings_on(&self, goes_on: bool) {
        for (message, origin) in self.display.hold_warnings(goes_on) {
            self.send(
                "warning",
                dict! { "message" => message, "origin" => origin.as_ref().map(place) },
            );
        }
    }

    fn tell(&self, event: Event) {
        match event {
            Event::Prompt(keywords) => self.send("prompt", keywords.clone()),
            Event::PlaybookStart(path, enquiries) => {
                self.enquiries.replace(Some(enquiries.clone()));
                self.send(
                    "playbook_start",
                    dict! { "path" => path, "folder" => self.loader.basedir() },
                );
            }
            Event::PlayStart(play) => {
                self.enquiries.replace(Some(play.enquiries.clone()));
                self.send(
                    "play_start",
                    dict! { "files" => Value::from_iter(self.loader.loaded_files()) },
                );
            }
            Event::NoHostsMatched => self.send(
                "plain",
                dict! { "method" => "v2_playbook_on_no_hosts_matched" },
            ),
            Event::NoHostsRemaining => self.send(
                "plain",
                dict! { "method" => "v2_playbook_on_no_hosts_remaining" },
            ),
            Event::TaskStart(task) if TASK_START.iter().any(|it| self.is_heard(it)) => {
                self.send("task_start", dict! { "task" => self.news_of(task) })
            }
            Event::ImplicitTask(task) if self.methods.contains("wants_implicit_tasks") => {
                self.send(
                    "task_start",
                    dict! { "task" => self.news_of(&task()), "implicit" => true },
                );
            }
            Event::HostStart { host, task } if self.is_heard("v2_runner_on_start") => {
                self.send(
                    "host_start",
                    dict! { "host" => host, "task" => self.news_of(task) },
                );
            }
            Event::Result {
                stage,
                host,
                task,
                result,
            } => self.result(stage, host, task, result),
            Event::Included { name, hosts, label } if self.is_heard("v2_playbook_on_include") => {
                self.send(
                    "included",
                    dict! { "name" => name, "hosts" => Value::from_iter(hosts), "label" => label.map(masked::value) },
                );
            }
            Event::Notified { handler, host } if self.is_heard("v2_playbook_on_notify") => {
                self.send("notified", dict! { "handler" => handler, "host" => host })
            }
            Event::Recap(stats) => self.send("recap", recap(stats)),
            Event::TaskStart(_) | Event::Included { .. } | Event::Notified { .. } => {}
            Event::HostStart { .. }
            | Event::ImplicitTask(_)
            | Event::Banner(_)
            | Event::Waiting => {}
            Event::Batch { .. } | Event::Traced { .. } | Event::EndedEarly(_) => {}
        }
    }

    fn is_heard(&self, method: &str) -> bool {
        self.methods.contains(method) || self.methods.contains("v2_on_any")
    }

    fn result(&self, stage: Stage, host: &str, task: &TaskInfo, result: &TaskResult) {
        let method = method_for(stage, result.status());
        let has_diff = result.data.contains("diff") || stage == Stage::Item;
        let shows_diff = result.diff && has_diff && result.status() == Status::Ok;
        let of_items = self.keys_of_items(stage, host, result);
        let data = LazyCell::new(|| self.data_of(stage, result, &of_items));

        let methods = shows_diff
            .then_some("v2_on_file_diff")
            .into_iter()
            .chain([method]);
        for method in methods.filter(|method| self.is_heard(method)) {
            let error = result
                .error
                .as_ref()
                .map(|error| secrets::mask(error.message()).into_owned());
            let mut details = dict! {
                "method" => method,
                "host" => host,
                "task" => self.news_of(task),
                "connection" => result.notes.connection.as_deref().map(full_name),
                "data" => Dict::clone(&data),
                "error" => error,
                "is_loop" => result.is_loop,
                "rendered" => rendered_keywords(task, result),
            };
            if method == "v2_runner_on_failed" {
                let is_given = result.ignore_errors || task.attributes.flag("ignore_errors");
                details.insert("ignore_errors", is_given.then_some(result.ignore_errors));
            }
            self.send("result", details);
        }
    }

    /// Notes the internal keys of an item, and gives those of all items with a loop's end.
    fn keys_of_items(&self, stage: Stage, host: &str, result: &TaskResult) -> Vec<Dict> {
        let mut items = self.items.borrow_mut();
        if stage == Stage::Item {
            let so_far = items.entry(host.into()).or_default();
            so_far.push(internal_keys(result));
        } else if stage == Stage::Final {
            return items.remove(host).unwrap_or_default();
        }
        Vec::new()
    }

    /// The result with Ansible's internal keys. A loop's items have theirs, by which plugins hide
    /// them.
    fn data_of(&self, stage: Stage, result: &TaskResult, of_items: &[Dict]) -> Dict {
        let mut data = masked::result(&result.data);
        let mut keys = internal_keys(result);

        if !of_items.is_empty()
            && let Some(Value::List(items)) = data.get_mut("results")
        {
            for (item, keys) in items.items_mut().iter_mut().zip(of_items) {
                if let Value::Dict(item) = item {
                    item.update(keys);
                }
            }
        }

        if result.no_log && !self.loader.config().has(Change::HiddenLoopsKeepItems) {
            data.remove("results");
        }
        if !result.no_log && (result.is_loop || stage == Stage::Retry) {
            keys.remove("_ansible_no_log");
        }
        data.update(&keys);
        data
    }

    /// Nothing if Python has it from the last event, as it mostly does.
    fn news_of(&self, task: &TaskInfo) -> Option<Dict> {
        let described = self.describe(task);
        (self.last_task.replace(described.clone()) != described).then_some(described)
    }

    fn describe(&self, task: &TaskInfo) -> Dict {
        let mut attributes = task.attributes.clone();
        python::spell_out_register(&mut attributes, self.loader.config());
        attributes.insert("action", &task.action);
        attributes.insert("environment", &task.environment);
        dict! {
            "id" => task.id,
            "attributes" => attributes,
            "role" => &task.role,
            "origin" => task.origin.as_ref().map(place),
            "search_path" => &task.search_path,
            "role_params" => task.role_params.clone(),
            "loop_control" => task.loop_control.clone(),
            "role_files" => task.role_files.clone(),
            "vars" => task.vars.clone(),
            "include_params" => task.include_params.clone(),
            "is_handler" => task.is_handler,
            "is_include" => task.is_include,
            "resolved_action" => task.resolved_action.as_ref(),
        }
    }

    fn answer(&self, query: Query) -> Result<Value> {
        match query {
            Query::Steer(reports) => self.steer_at_once(&reports).map(|()| Value::None),
            query => self.enquire(query.into_enquiry()?),
        }
    }

    /// For a plugin that is about to read the variables that it has changed.
    fn steer_at_once(&self, reports: &Value) -> Result<()> {
        for report in reports.as_items() {
            let followed = steering::parse(report).and_then(|steering| match steering {
                Steering::Variables(change) => self.enquire(Enquiry::Change(change)).map(drop),
                other => {
                    if let Steering::PlayVars(variables) = &other {
                        self.enquire(Enquiry::ChangePlayVars(variables.clone()))?;
                    }
                    self.steering.borrow_mut().push(other);
                    Ok(())
                }
            });
            followed.inspect_err(|error| self.end_run(error.clone()))?;
        }
        Ok(())
    }

    fn enquire(&self, enquiry: Enquiry) -> Result<Value> {
        match &*self.enquiries.borrow() {
            Some(answer) => answer(&enquiry),
            None => Err(enquiry.refusal()),
        }
    }

    fn send(&self, event: &str, details: Dict) {
        if self.have_ended_run() {
            return;
        }
        self.call(
            Verb::OnEvent,
            dict! { "event" => event, "details" => details },
        );
    }

    fn call(&self, verb: Verb, args: Dict) {
        let _hidden = self.display.hide_status();
        let serve = |query| self.answer(query);

        match self.session.call(&self.loader, verb, args, &serve) {
            Ok(answer) => self.take_answer(&answer),
            Err(error) => self.take_failure(error),
        }
    }

    fn take_answer(&self, answer: &Value) {
        if let Some(Value::Str(cause)) = answer.get("loss") {
            event::output_lost("A callback plugin cannot write", Error::general(&**cause));
        }

        for report in answer.get("steering").into_iter().flat_map(Value::as_items) {
            match steering::parse(report) {
                Ok(steering) => self.steering.borrow_mut().push(steering),
                Err(error) => self.end_run(error),
            }
        }
    }

    /// As in Ansible, a callback that fails does not stop the run, but one that ends its process
    /// does.
    fn take_failure(&self, error: Error) {
        // It cannot be left to show these itself.
        for (message, _) in self.display.hold_warnings(false) {
            event::warn(message);
        }

        let is_wanted = matches!(error.kind(), ErrorKind::Exit(_) | ErrorKind::Interrupted);
        if is_wanted || !self.session.is_usable() {
            self.end_run(error);
        } else {
            event::warn(format!("A callback plugin failed: {error}"));
        }
    }

    fn end_run(&self, reason: Error) {
        self.end.borrow_mut().get_or_insert(reason);
    }
}

impl Drop for Plugins {
    fn drop(&mut self) {
        self.pass_warnings_on(false);
        self.call(Verb::EndCallbacks, Dict::new());
    }
}

/// Those of a task's keywords that were something else on this host than what is written.
fn rendered_keywords(task: &TaskInfo, result: &TaskResult) -> Dict {
    let mut keywords = dict! {
        "no_log" => result.no_log,
        "ignore_errors" => result.ignore_errors,
        "ignore_unreachable" => result.ignore_unreachable,
    };
    if let Some(delegate) = &result.delegate {
        keywords.insert("delegate_to", &delegate.name);
    }
    if let Some(args) = &result.notes.args {
        keywords.insert("args", masked::value(&args.clone().into()));
    }

    let written = |name: &Value| task.attributes.get_value(name);
    keywords.retain(|name, value| written(name).is_some_and(|it| *it != *value));
    keywords
}

fn full_name(connection: &str) -> String {
    match short_name(connection) {
        name if name.contains('.') => name.into(),
        name => format!("ansible.builtin.{name}"),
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

/// The keys through which Ansible tells callbacks how to show a result.
fn internal_keys(result: &TaskResult) -> Dict {
    let mut data = dict! { "_ansible_no_log" => result.no_log };
    match result.detail {
        Detail::Always => data.insert("_ansible_verbose_always", true),
        Detail::Never => data.insert("_ansible_verbose_override", true),
        Detail::WhenVerbose => None,
    };
    if let Some(label) = &result.label {
        data.insert("_ansible_item_label", masked::value(label));
    }
    if let Some(delegate) = &result.delegate {
        let address = delegate.address.as_ref().unwrap_or(&delegate.name);
        let [user, port] = &*delegate.login;
        let variables = dict! {
            "ansible_delegated_host" => &delegate.name,
            "ansible_host" => address,
            "ansible_user" => user,
            "ansible_port" => port,
        };
        data.insert("_ansible_delegated_vars", variables);
    }
    data
}

fn recap(stats: &Stats) -> Dict {
    let hosts = stats.hosts.iter().map(|(host, it)| {
        let names = [
            "ok", "changed", "dark", "failures", "skipped", "rescued", "ignored",
        ];
        let counts = [
            it.ok,
            it.changed,
            it.unreachable,
            it.failed,
            it.skipped,
            it.rescued,
            it.ignored,
        ];
        (host, Dict::from_iter(names.into_iter().zip(counts)))
    });
    let custom = stats
        .custom
        .iter()
        .map(|(host, data)| (host.as_deref().unwrap_or("_run"), data.clone()));
    dict! { "hosts" => Dict::from_iter(hosts), "custom" => Dict::from_iter(custom) }
}
