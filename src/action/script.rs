//! `script`: sends a program to the host and runs it there. Like `raw`, it needs only a shell.

use super::source::Source;
use super::{Context, Outcome, commands};
use crate::config::Setting;
use crate::connection::{Output, Target, quote};
use crate::dict;
use crate::error::{Error, Result};
use crate::playbook::key_value::RAW_PARAMS;
use crate::template::python::text::shell_quote;
use crate::value::Str;

pub fn script(context: &Context) -> Result<Outcome> {
    context.allow_options_of("script")?;
    context.allow_one_of(RAW_PARAMS, "cmd")?;
    let given = |name| context.text_arg(name).filter(|text| !text.is_empty());
    let line = given(RAW_PARAMS).or(given("cmd"));
    let line = line.ok_or_else(|| Error::general(format!("one of the following is required: {RAW_PARAMS}, cmd")))?;
    let target = context.target()?;
    for (option, skips_if_there, finding) in [("creates", true, "exists"), ("removes", false, "does not exist")] {
        if let Some(path) = given(option)
            && (run(context, &target, &format!("test -e {}", path_word(&path)), &[])?.rc == 0) == skips_if_there
        {
            return Ok(Outcome::skipped(format!("{path} {finding}, matching {option} option")));
        }
    }
    if let Some(folder) = given("chdir").filter(|folder| !folder.starts_with('/')) {
        return Ok(Outcome::refused(format!("chdir {folder} must be an absolute path for a Unix-aware remote node")));
    }
    let (name, arguments) = split_first_word(line.trim())?;
    let path = context.find("files", &Str::from(name))?;
    let program = Source::open(context, &path)?.into_bytes()?;
    if context.check_mode {
        return Ok(match given("creates").or(given("removes")) {
            Some(_) => dict! { "changed" => true }.into(),
            None => Outcome::skipped("Check mode is not supported for this task.").with("changed", false),
        });
    }
    let file_name = quote(&path.file_name().unwrap_or_default().to_string_lossy());
    let mut launcher = String::from("tine_folder=${0%/*}\n");
    launcher.extend(given("chdir").map(|folder| format!("cd {} || exit\n", quote(&folder))));
    // As in Ansible, these are for the program alone: a `$NAME` among its arguments does not see them.
    launcher.extend(context.environment.iter().map(|(name, value)| format!("{}={} ", shell_quote(name), quote(value))));
    launcher += &format!("{} \"$tine_folder\"/{file_name} {arguments}\n", given("executable").unwrap_or_default());
    let folder = quote(&upload(context, &target, &launcher, &file_name, &program)?);
    let shell = target.shell();
    let command = format!("{shell} {folder}/.launcher; status=$?; rm -rf {folder}; exit $status");
    commands::run_without_module(context, &target, &for_sh(&command), context.live_output())
}

/// Gives the script to `sh`, whatever the login shell is.
fn for_sh(script: &str) -> String {
    format!("/bin/sh -c {}", quote(script))
}

fn run(context: &Context, target: &Target, script: &str, input: &[u8]) -> Result<Output> {
    context.pool.exec(target, &for_sh(script), input, context.timeout)
}

/// Puts the program in a private folder, which it returns. The launcher travels with it, on the first line of the
/// input, because its arguments and environment may hold secrets.
fn upload(context: &Context, target: &Target, launcher: &str, file_name: &str, program: &[u8]) -> Result<String> {
    let parent = path_word(&context.setting(Setting::RemoteTmp)?.to_string());
    let script = format!(
        "umask 077; folder=$({{ mkdir -p {parent} && mktemp -d {parent}/tine-XXXXXX; }} 2>/dev/null || mktemp -d) && \
         cd \"$folder\" && read -r launcher && printf \"$launcher\" >.launcher && \
         cat >./{file_name} && chmod u+x ./{file_name} && pwd"
    );
    let first_line: String = launcher.bytes().map(|byte| format!("\\{byte:03o}")).collect();
    let output = run(context, target, &script, &[first_line.as_bytes(), b"\n", program].concat())?;
    let folder = String::from_utf8_lossy(&output.stdout).lines().last().map(str::to_owned);
    let complaint = || format!("Failed to transfer the script: {}", String::from_utf8_lossy(&output.stderr).trim());
    folder.filter(|folder| output.rc == 0 && folder.starts_with('/')).ok_or_else(|| Error::general(complaint()))
}

/// A path for the shell, in which only a leading `~` or `~user` has a meaning.
fn path_word(path: &str) -> String {
    let (home, rest) = path.split_once('/').unwrap_or((path, ""));
    let is_home = home
        .strip_prefix('~')
        .is_some_and(|user| user.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter)));
    if is_home { format!("{home}/{}", quote(rest)) } else { quote(path) }
}

/// The program's name without quotes, and the rest of the line as it was written.
fn split_first_word(line: &str) -> Result<(String, &str)> {
    let ends = line.match_indices(char::is_whitespace).map(|(end, _)| end).chain([line.len()]);
    let mut words = ends.filter_map(|end| Some((shlex::split(&line[..end])?.pop()?, &line[end..])));
    words.next().ok_or_else(|| Error::general("No closing quotation"))
}
