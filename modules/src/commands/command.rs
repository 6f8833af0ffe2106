//! `command`, and `shell`, which is the same module with `_uses_shell`.

use chrono::{DateTime, FixedOffset};
use serde_json::{Value, json};
use tine_utils::args::{Given, Rule};
use tine_utils::os::clock::Zone;
use tine_utils::os::process::Program;
use tine_utils::release::Change;
use tine_utils::report::{Report, Result};
use tine_utils::{errno, paths, shlex};

use crate::host::locale;
use crate::module::{Context, Module, Plan, RunOn, WritableHost};

args! {
    pub struct Command {
        _raw_params: Option<String>,
        _uses_shell: bool = false,
        cmd: Option<String>,
        argv: Option<Vec<String>>,
        #[path] chdir: Option<String>,
        executable: Option<String>,
        expand_argument_vars: bool = true,
        #[path] creates: Option<String>,
        #[path] removes: Option<String>,
        stdin: Option<String>,
        stdin_add_newline: bool = true,
        strip_empty_ends: bool = true,
    }
}

const WAYS_TO_NAME_IT: &[&str] = &["_raw_params", "cmd", "argv"];

impl Module for Command {
    const RULES: &[Rule] = &[
        Rule::Exclusive(WAYS_TO_NAME_IT),
        Rule::OneOf(WAYS_TO_NAME_IT),
    ];

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        if let Some(executable) = self.executable.given().filter(|_| !self._uses_shell) {
            context.warn(format!(
                "As of Ansible 2.4, the parameter 'executable' is no longer supported with the 'command' module. \
                 Not using '{executable}'."
            ));
        }

        let (program, shown) = self.program()?;
        let mut report = report! {
            "changed": false, "stdout": "", "stderr": "", "rc": null, "cmd": shown,
            "start": null, "end": null, "delta": null, "msg": "",
        };
        if let Some(folder) = self.chdir.given()
            && let Err(error) = context.enter_folder(folder)
        {
            let failure = report.fail("Unable to change directory before execution.");
            return Err(failure.because(errno::os_error(&error, folder)));
        }

        report.set("rc", 0);
        if let Some((path, finding)) = self.reason_to_skip() {
            let did = if context.check_mode { "Would" } else { "Did" };
            report.set(
                "msg",
                format!("{did} not run command since '{path}' {finding}"),
            );
            return Ok(report
                .with("stdout", format!("skipped, since {path} {finding}"))
                .into());
        }

        report.set("msg", "Command would have run if not in check mode");
        let is_guarded = self.creates.is_some() || self.removes.is_some();
        let forecast = report
            .clone()
            .with(if is_guarded { "changed" } else { "skipped" }, true);
        Ok(Plan::unforeseen(forecast, move |host| {
            self.execute(host, program, report.with("changed", true), context)
        }))
    }
}

impl Command {
    /// What to start, and how the result shows it.
    fn program(&self) -> Result<(Program, Value)> {
        let line = self._raw_params.given().or(self.cmd.given());
        let words = match line {
            Some(line) if self._uses_shell => return Ok((self.shell(line), json!(line))),
            Some(line) => shlex::split(line)?,
            None => self.argv.clone().unwrap_or_default(),
        };
        if words.is_empty() {
            return Err(failure!("no command given").with("rc", 257));
        }

        let program = if self._uses_shell {
            self.shell(&shlex::join(&words))
        } else if self.expand_argument_vars {
            Program::default().args(&words).expanding()
        } else {
            Program::default().args(&words)
        };
        Ok((program, json!(words)))
    }

    fn shell(&self, script: &str) -> Program {
        Program::new(self.executable.given().unwrap_or("/bin/sh")).args(["-c", script])
    }

    fn reason_to_skip(&self) -> Option<(&str, &str)> {
        let exists = |pattern: &&str| !paths::glob(pattern).is_empty();
        let created = self
            .creates
            .given()
            .filter(exists)
            .map(|path| (path, "exists"));
        created.or_else(|| {
            self.removes
                .given()
                .filter(|path| !exists(path))
                .map(|path| (path, "does not exist"))
        })
    }

    fn execute(
        &self,
        host: &WritableHost,
        mut program: Program,
        mut report: Report,
        context: &Context,
    ) -> Result<Report> {
        if let Some(input) = self.stdin.given() {
            program =
                program.input([input, if self.stdin_add_newline { "\n" } else { "" }].concat());
        }

        for (name, locale) in locale::corrections() {
            program = program.env(name, locale);
        }

        let zone = Zone::local();
        let start = zone.now();
        let mut output =
            program.watch_on(host, &|is_stderr, output| context.show(is_stderr, output))?;
        report.merge(timing(start, zone.now()));

        if self.strip_empty_ends {
            for text in [&mut output.stdout, &mut output.stderr] {
                text.truncate(text.trim_end_matches(['\r', '\n']).len());
            }
        }

        report.merge(output.report().with("msg", ""));
        if output.succeeded() {
            Ok(report)
        } else if context.has(Change::CommandFailureIsSentence) {
            Err(report.fail("The command exited with a non-zero return code."))
        } else {
            Err(report.fail("non-zero return code"))
        }
    }
}

fn timing(start: DateTime<FixedOffset>, end: DateTime<FixedOffset>) -> Report {
    let show = |time: DateTime<FixedOffset>| time.format("%F %T%.6f").to_string();
    let taken = (end - start).to_std().unwrap_or_default();
    let seconds = taken.as_secs();
    let delta = format!(
        "{}:{:02}:{:02}.{:06}",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        taken.subsec_micros()
    );
    report!("start": show(start), "end": show(end), "delta": delta)
}
