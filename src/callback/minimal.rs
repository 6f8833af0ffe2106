//! The `minimal` and `oneline` callbacks: an entry for each host and task, and nothing else.

use std::sync::Arc;

use super::Display;
use super::display::Stream;
use super::render::{self, abridged, visible};
use crate::config::{Change, Setting};
use crate::event::{Callback, Event, Stage, Status, TaskInfo, TaskResult};
use crate::playbook::is_command;
use crate::value::{Dict, Value};

pub struct Minimal {
    pub display: Arc<Display>,
    pub on_one_line: bool,
}

impl Callback for Minimal {
    fn on(&mut self, event: Event) {
        match event {
            Event::Result {
                stage: Stage::Final,
                host,
                task,
                result,
            } => self.result(host, task, result),
            Event::Result {
                stage: Stage::Item,
                result,
                ..
            } => self.diff(result),
            Event::Waiting => self.display.flush(),
            _ => {}
        }
    }
}

impl Minimal {
    fn result(&self, host: &str, task: &TaskInfo, result: &TaskResult) {
        let result = &TaskResult {
            is_loop: false,
            ..result.clone()
        };
        self.diff(result);
        if !self.on_one_line {
            self.display.show_cause(task, result);
        }

        let status = result.status();
        let data = if status == Status::Ok && !self.on_one_line {
            abridged(&task.action, result, self.display.config())
        } else {
            visible(result, self.display.config())
        };
        let (word, colour) = match status {
            Status::Ok if data.flag("changed") => ("CHANGED", Setting::ColorChanged),
            Status::Ok => ("SUCCESS", Setting::ColorOk),
            Status::Skipped => ("SKIPPED", Setting::ColorSkip),
            Status::Failed => ("FAILED", Setting::ColorError),
            Status::Unreachable => ("UNREACHABLE", Setting::ColorUnreachable),
        };

        let shows_output = is_command(&task.action)
            && !data.contains("ansible_job_id")
            && !data.contains("module_stderr");
        let is_failed_line = status == Status::Failed && self.on_one_line;
        if is_failed_line
            && shows_output
            && self.display.config().has(Change::FailuresHaveException)
        {
            let line = format!("{host} | {word}{}", self.output(&data));
            self.display.print_in(colour, Stream::Out, &line);
        }

        let rest = match status {
            Status::Skipped => String::new(),
            Status::Unreachable if self.on_one_line => format!("!: {}", text(&data, "msg")),
            Status::Ok | Status::Failed if shows_output && !is_failed_line => self.output(&data),
            Status::Ok => format!(" => {}", self.dump(&data, result)),
            Status::Failed | Status::Unreachable => format!("! => {}", self.dump(&data, result)),
        };
        self.display
            .print_in(colour, Stream::Out, &format!("{host} | {word}{rest}"));
    }

    fn diff(&self, result: &TaskResult) {
        if !self.on_one_line && result.status() == Status::Ok {
            self.display.show_diff(&self.display.diff(result));
        }
    }

    fn dump(&self, data: &Dict, result: &TaskResult) -> String {
        match self.on_one_line {
            true => render::dump(self.display.config(), data, result, Some(0)).replace('\n', ""),
            false => render::dump(self.display.config(), data, result, Some(4)),
        }
    }

    /// What a command printed.
    fn output(&self, data: &Dict) -> String {
        let status = data.get("rc").unwrap_or(&Value::Int(-1));
        let stdout = text(data, "stdout");
        let stderr = text(data, "stderr");
        if !self.on_one_line {
            return format!(" | rc={status} >>\n{stdout}{stderr}{}\n", text(data, "msg"));
        }

        let stderr = if stderr.is_empty() {
            stderr
        } else {
            format!(" (stderr) {stderr}")
        };
        format!(" | rc={status} | (stdout) {stdout}{stderr}")
            .replace('\n', "\\n")
            .replace('\r', "\\r")
    }
}

fn text(data: &Dict, key: &str) -> String {
    data.get(key).map(Value::to_string).unwrap_or_default()
}
