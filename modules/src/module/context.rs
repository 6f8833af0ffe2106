//! What a module is given while it looks at the host. Nothing here can change the host.

use std::cell::{Cell, RefCell};
use std::io::{self, Read, Write};

use serde_json::{Map, Value, json};
use tine_utils::args::{self, ArgumentSpec, Findings};
use tine_utils::call::{LOG_IS_STUCK, Link, ModuleNotes, Reason, Task, Transfer};
use tine_utils::delivery::Delivery;
use tine_utils::release::{Change, Release};
use tine_utils::report::{Failure, Result};
use tine_utils::stand_ins::Quirk;

use super::by_release;
use crate::log::{Call, Log};

/// What a module may know of its task beside the arguments.
pub struct Context<'a> {
    /// Only for where Ansible words or judges a result differently in check mode. Keeping changes
    /// from being made is the driver's job.
    pub check_mode: bool,
    pub diff: bool,
    task: &'a Task,
    link: RefCell<&'a mut dyn Link>,
    pub(super) log: Option<Log<'a>>,
    pub(super) warnings: RefCell<Vec<String>>,
    pub(super) deprecations: RefCell<Vec<Value>>,
    pub(super) filled_in: RefCell<serde_json::Map<String, serde_json::Value>>,
    pub(super) notes: RefCell<ModuleNotes>,
    pub(super) has_altered_process: Cell<bool>,
    /// The call is one that leaves no trace unless a step writes.
    pub(super) only_compares: Cell<bool>,
}

impl<'a> Context<'a> {
    pub(super) fn new(task: &'a Task, link: &'a mut dyn Link, log: Option<Log<'a>>) -> Self {
        Self {
            check_mode: task.check_mode,
            diff: task.diff,
            task,
            link: RefCell::new(link),
            log,
            filled_in: RefCell::default(),
            warnings: RefCell::default(),
            deprecations: RefCell::default(),
            notes: RefCell::default(),
            has_altered_process: Cell::new(false),
            only_compares: Cell::new(false),
        }
    }

    /// Whether the release that is being matched has this change.
    pub fn has(&self, change: Change) -> bool {
        self.task.release.has(change)
    }

    /// For the modules that follow ansible-core only from 2.19 on.
    pub fn require_compared_release(&self) -> Result<()> {
        match self.has(Change::LateModulesAreNative) {
            true => Ok(()),
            false => Err(Failure::unsupported("this module before 2.19")),
        }
    }

    /// Whether the collection's module that this one stands in for has this quirk.
    pub fn has_quirk(&self, quirk: Quirk) -> bool {
        self.task.quirks.contains(&quirk)
    }

    pub fn release(&self) -> Release {
        self.task.release
    }

    /// The Python that the host is configured with, or has been found to have.
    pub fn python(&self) -> Option<&str> {
        self.task.python.as_deref()
    }

    pub fn transfer(&self) -> Option<&Transfer> {
        self.task.transfer.as_ref()
    }

    pub fn delivery(&self) -> Option<&Delivery> {
        self.task.delivery()
    }

    /// Tells the task's action why the module has done nothing.
    pub fn note_reason(&self, reason: Reason) {
        self.notes.borrow_mut().reason = Some(reason);
    }

    /// The task's arguments as they were before they were validated.
    pub fn given_args(&self) -> &Map<String, Value> {
        &self.task.args
    }

    pub fn log_call(&self, call: &Call) {
        self.write_log(|log| {
            let unused = by_release::unused_strangers(call.name, call.options, call.args, self);
            log.write_call(call, &unused)
        });
    }

    /// Logs a call that Ansible's action would make of a built-in module, for work that this module
    /// does itself.
    pub fn log_step(&self, module: &str, args: impl IntoIterator<Item = (String, Value)>) {
        let Some(spec) = self.log.as_ref().and(crate::find(module)) else {
            return;
        };
        let arguments = ArgumentSpec {
            constraints: Vec::new(),
            ..spec.arguments()
        };
        let mut args = Map::from_iter(args);

        // Ansible, too, logs no call whose arguments are wrong.
        if args::validate(&arguments, &mut args).errors.is_empty() {
            self.log_call(&Call {
                name: &format!("ansible.legacy.{module}"),
                options: &arguments.options,
                args: &args,
            });
        }
    }

    /// The step by which Ansible's actions look at a path.
    pub fn log_stat(&self, path: &str, follow: bool, get_checksum: bool) {
        let args = report! {
            "path": path, "follow": follow, "get_checksum": get_checksum,
            "get_size": false, "checksum_algorithm": "sha1",
        };
        self.log_step("stat", args);
    }

    pub fn log_remark(&self, remark: &str) {
        self.write_log(|log| log.write_remark(self.task.name(), remark));
    }

    fn write_log(&self, write: impl FnOnce(&Log) -> io::Result<()>) {
        if self.log.as_ref().is_some_and(|log| write(log).is_err()) {
            self.warn(LOG_IS_STUCK);
        }
    }

    /// Fails with the first fault that the validation of a module's arguments has found.
    pub fn judge(&self, module: &str, findings: &Findings) -> Result<()> {
        for warning in &findings.warnings {
            self.warn(warning);
        }

        if let Some(error) = findings.errors.first() {
            bail!("{error}");
        }
        if let Some(unknown) = findings.unsupported() {
            bail!("Unsupported parameters for ({module}) module: {unknown}");
        }
        Ok(())
    }

    pub fn warn(&self, message: impl Into<String>) {
        let message = message.into();
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&message) {
            warnings.push(message);
        }
    }

    /// `version` is the release of ansible-core in which the thing goes.
    pub fn deprecate(&self, message: &str, version: &str) {
        let notice =
            json!({"msg": message, "version": version, "collection_name": "ansible.builtin"});
        self.deprecations.borrow_mut().push(notice);
    }

    pub fn receive(&self, attachment: &str, into: &mut dyn Write) -> io::Result<()> {
        self.link.borrow_mut().receive(attachment, into)
    }

    /// Shows in `invocation` an option that Ansible's module fills in itself.
    pub fn fill_in(&self, option: &str, value: serde_json::Value) {
        self.filled_in.borrow_mut().insert(option.into(), value);
    }

    pub fn fetch_ahead(&self, attachments: Vec<String>) -> io::Result<()> {
        self.link.borrow_mut().fetch_ahead(attachments)
    }

    pub fn identify(&self, program: &str, path: &str) -> Option<String> {
        self.link.borrow_mut().identify(program, path)
    }

    pub fn show(&self, is_stderr: bool, output: &[u8]) {
        self.link.borrow_mut().show(is_stderr, output);
    }

    pub fn send(&self, from: &mut dyn Read) -> io::Result<()> {
        self.link.borrow_mut().send(from)
    }
}
