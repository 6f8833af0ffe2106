//! An open connection to one host, with the runners that have been started through it.

use std::time::Instant;

use super::escalation::{Admission, Become, Marker};
use super::launch::launch;
use super::process::{Inbox, Process, Transport};
use super::runner::{PackedCall, Runner};
use super::{Target, quote};
use crate::error::{Error, Result};
use crate::event;

pub struct Host {
    /// By the user they run as. They come first, so that they are dropped before their transport.
    runners: Vec<(Option<Become>, Runner)>,
    transport: Box<dyn Transport>,
    /// sudo or su has refused to work without a terminal.
    needs_terminal: bool,
    pub last_used: Instant,
}

#[derive(Default)]
struct Manner {
    wants_terminal: bool,
    /// The marked line, and all before it, stay in the output.
    keeps_preamble: bool,
}

impl Host {
    pub fn new(transport: Box<dyn Transport>) -> Host {
        Host { runners: Vec::new(), transport, needs_terminal: false, last_used: Instant::now() }
    }

    /// Makes sure that a runner waits for the target's task. This starts no task, so it may be tried again.
    pub fn prepare(&mut self, target: &Target) -> Result<()> {
        self.retire_bystanders(target);
        self.runners.retain_mut(|(user, runner)| *user != target.escalation || runner.is_ready(target.connect_timeout));
        if !self.runners.iter().any(|(user, _)| *user == target.escalation) {
            let runner = event::connecting(|| launch(self, target))?;
            self.runners.push((target.escalation.clone(), runner));
        }
        Ok(())
    }

    pub fn run_module(&mut self, target: &Target, call: &mut PackedCall) -> Result<Vec<u8>> {
        // A new runner is stale at once only if something else is changing accounts at that very moment.
        const ATTEMPTS: usize = 10;
        for _ in 0..ATTEMPTS {
            let Some(index) = self.runners.iter().position(|(user, _)| *user == target.escalation) else { break };
            if let Some(result) = self.runners[index].1.run(call)? {
                return Ok(result);
            }
            self.runners.remove(index).1.retire(target.connect_timeout);
            self.prepare(target)?;
        }
        Err(Error::general("The host's accounts or sudo rules keep changing, so no task can start."))
    }

    /// An account cannot be removed or changed while it has a process, and under Ansible it has none between tasks.
    fn retire_bystanders(&mut self, target: &Target) {
        let is_bystander = |(user, _): &mut (Option<Become>, Runner)| {
            *user != target.escalation && user.as_ref().is_some_and(Become::is_unprivileged)
        };
        for (_, runner) in self.runners.extract_if(.., is_bystander) {
            runner.retire(target.connect_timeout);
        }
    }

    /// Starts a command that needs no runner. As in Ansible, it gets a terminal unless it has input.
    pub fn start_command(&mut self, target: &Target, command: &str, has_input: bool) -> Result<Process> {
        self.retire_bystanders(target);
        let terminal = target.use_terminal && !has_input;
        if target.escalation.is_none() {
            return Ok(Process::new(self.transport.spawn(command, terminal)?, target.patience));
        }
        let marker = Marker::new();
        self.start_marked(
            target,
            &marker,
            Manner { wants_terminal: terminal, keeps_preamble: target.keeps_preamble },
            |_| format!("echo {}:; {command}", marker.as_str()),
        )
    }

    /// Starts a shell, as the target's user, that reads its script from standard input and passes any bytes unchanged.
    ///
    /// A script on the command line would not survive `sudo -i` or a login shell that is not POSIX.
    pub fn open_shell(&mut self, target: &Target, marker: &Marker) -> Result<Process> {
        let (marker_text, shell) = (marker.as_str(), &target.shell);
        self.start_marked(target, marker, Manner::default(), |terminal| match terminal && !target.is_local() {
            // With its standard error on a terminal too, the shell would be interactive.
            true => format!("stty raw -echo -iexten && echo {marker_text}: && exec {shell} 2>/dev/null"),
            false => format!("echo {marker_text}:; exec {shell}"),
        })
    }

    /// Runs a script as the target's user, up to the marked line that it prints first.
    fn start_marked(
        &mut self,
        target: &Target,
        marker: &Marker,
        Manner { wants_terminal, keeps_preamble }: Manner,
        script: impl Fn(bool) -> String,
    ) -> Result<Process> {
        let command = |terminal| format!("{} -c {}", target.shell, quote(&script(terminal)));
        let Some(escalation) = &target.escalation else {
            let mut process =
                Process::new(self.transport.spawn(&command(wants_terminal), wants_terminal)?, target.patience);
            if marker.next_line(&mut process)?.is_some() {
                return Ok(process);
            }
            let (status, words) = process.autopsy()?;
            return Err(super::unreachable(format!("Cannot start a shell (exit status {status}): {words}")));
        };
        // The command itself may hold a secret.
        event::verbose(3, format_args!("<{}> become: {}", target.name, escalation.wrap("...", marker)));
        loop {
            let terminal = wants_terminal || self.needs_terminal;
            let command = format!("{} -c {}", target.shell, quote(&escalation.wrap(&command(terminal), marker)));
            let mut process = Process::new(self.transport.spawn(&command, terminal)?, target.become_timeout);
            let mut preamble = Inbox::default();
            let admission = escalation.negotiate(marker, &mut process, &mut preamble)?;
            let said = match admission {
                Admission::Granted => {
                    process.patience = target.patience;
                    if keeps_preamble {
                        process.inbox.stdout.splice(..0, preamble.stdout);
                        process.inbox.stderr.splice(..0, preamble.stderr);
                    } else {
                        marker.next_line(&mut process)?;
                    }
                    return Ok(process);
                }
                Admission::Refused => process.autopsy()?.1,
                _ => process.inbox.last_words(),
            };
            if terminal
                || !matches!(admission, Admission::Refused)
                || !(said.contains("tty") || said.contains("terminal"))
            {
                return Err(escalation.explain(&admission, target, &said));
            }
            self.needs_terminal = true;
        }
    }

    /// Answers the server's keep-alive messages, and forgets the runners that have ended.
    pub fn tend(&mut self) {
        self.runners.retain_mut(|(_, runner)| runner.is_alive());
    }
}
