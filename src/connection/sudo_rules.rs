//! The rules of sudo under which one runner cannot stand for Ansible's one sudo for each task.

use std::sync::atomic::Ordering;

use super::Target;
use super::escalation::{Admission, Become, SUCCESS};
use super::login::Login;
use super::shell::for_shell;

/// Whether the command that was started may be ended, or no longer be allowed, after some time.
pub fn may_limit_time(login: &Login, target: &Target, escalation: &Become) -> bool {
    let is_timeout_flag = |word: &str| {
        word.starts_with("--command-timeout") || word.starts_with('-') && word.contains('T')
    };
    if program_name(escalation) == "su" {
        return false;
    }
    if [&escalation.executable, &escalation.flags]
        .iter()
        .any(|text| text.split_whitespace().any(is_timeout_flag))
    {
        return true;
    }

    let limits = ["command_timeout", "TIMEOUT=", "NOTAFTER="];
    list(login, target, escalation)
        .is_none_or(|rules| limits.iter().any(|limit| rules.contains(limit)))
}

/// Whether a rule spells out Ansible's command line, perhaps up to the path of its module.
pub fn are_written_for_ansible(login: &Login, target: &Target, escalation: &Become) -> bool {
    list(login, target, escalation).is_some_and(|rules| rules.contains(SUCCESS))
}

fn program_name(escalation: &Become) -> &str {
    escalation.program().rsplit('/').next().unwrap_or_default()
}

/// What `sudo -l` prints. There is nothing if it will not tell, or if the program is not sudo.
fn list(login: &Login, target: &Target, escalation: &Become) -> Option<String> {
    if !program_name(escalation).starts_with("sudo") {
        return None;
    }
    let attempt = escalation.attempt();
    let terminal = login.needs_terminal.load(Ordering::Relaxed);
    let mut process = login
        .spawn(
            target,
            &for_shell(target, &attempt.listing_command()),
            terminal,
        )
        .ok()?;
    process.patience = target.become_timeout;

    let Ok(Admission::Granted(mut listing)) = attempt.negotiate(&mut process) else {
        return None;
    };
    // The last line is our own.
    listing.stdout.pop();
    let text = String::from_utf8_lossy(&listing.stdout);
    Some(text.rsplit_once('\n')?.0.to_owned())
}
