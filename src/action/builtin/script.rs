//! `script`: sends a program to the host and runs it there. Like `raw`, it needs only a shell.
//!
//! The *launcher* is the line of shell that runs the program. Its arguments and environment may
//! hold secrets, so it is in no file, and on no command line, which sudo would log. Nor can it be
//! the command's input, or the program would get no terminal. So it goes ahead with the program,
//! and waits in a named pipe that a `sleep` holds open.

use tine_utils::shlex;

use super::commands::{self, raised, raised_error, returned_skip};
use super::source::Source;
use crate::action::arguments::non_empty;
use crate::action::declaration::{Builtin, OtherArguments};
use crate::action::{Context, Outcome};
use crate::config::Setting;
use crate::connection::{ModuleCall, Output, Target, lacks_runner, quote};
use crate::dict;
use crate::error::{Error, Result};
use crate::loader::short_name;
use crate::playbook::key_value::RAW_PARAMS;
use crate::value::{Str, Value};

/// How long a launcher waits for a run that may never come.
const WAITING_SECONDS: u32 = 120;

/// What the host says, and exits with, if the pipe is empty.
const NO_LAUNCHER: &str = "tine: the launcher comes another way";
const NO_LAUNCHER_STATUS: i32 = 125;

/// Gives back what [`as_lines`] was given. It needs no end of input, which a terminal never gives.
const READ_LINES: &str = r#"while IFS= read -r line && [ "$line" != . ]; do printf "$line"; done"#;

/// Past this size, reading a program by lines takes longer than asking whether that is needed.
const SMALL_PROGRAM: usize = 16 << 10;

arguments! {
    pub struct Script {
        _raw_params: Option<Str>,
        cmd: Option<Str>,
        chdir: Option<Str>,
        creates: Option<Str>,
        removes: Option<Str>,
        executable: Option<Str>,
        decrypt: bool = true,
    }
}

impl Builtin for Script {
    const NAME: &str = "script";
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Unsupported;
    const EXCLUSIVE: Option<[&str; 2]> = Some([RAW_PARAMS, "cmd"]);
    const REQUIRED: &[&[&str]] = &[&["cmd", RAW_PARAMS]];

    fn run(self, context: &Context) -> Result<Outcome> {
        let line = non_empty(&self._raw_params).or(non_empty(&self.cmd));
        let line = line.ok_or_else(|| {
            Error::general(format!(
                "one of the following is required: {RAW_PARAMS}, cmd"
            ))
        })?;
        let target = context.target()?;
        if let Some(reason) = self.reason_to_skip(context, &target)? {
            let skip = raised(context, Outcome::done_already(reason));
            return Ok(returned_skip(context, skip));
        }
        if let Some(folder) = non_empty(&self.chdir).filter(|folder| !folder.starts_with('/')) {
            let message =
                format!("chdir {folder} must be an absolute path for a Unix-aware remote node");
            return Ok(raised(context, Outcome::refused(message)));
        }

        let (name, arguments) = split_first_word(line.trim())?;
        let path = match context.find("files", &Str::from(name)) {
            Ok(path) => path,
            Err(error) => return raised_error(context, error),
        };
        let program = Source::open(context, &path, self.decrypt)?.into_bytes()?;
        if context.check_mode {
            return Ok(
                match non_empty(&self.creates).or(non_empty(&self.removes)) {
                    Some(_) => dict! { "changed" => true }.into(),
                    None => {
                        let skip = Outcome::skipped("Check mode is not supported for this task.");
                        returned_skip(context, raised(context, skip.with("changed", false)))
                    }
                },
            );
        }

        let file_name = quote(&path.file_name().unwrap_or_default().to_string_lossy());
        let launcher = self.launcher(context, &file_name, arguments);
        let upload = upload(
            context,
            &Uploader::choose(context, &target)?,
            &launcher,
            &file_name,
            &program,
        )?;
        launch(context, &target, &upload, &launcher)
            .map(|output| commands::outcome_without_module(&output))
    }
}

impl Script {
    fn reason_to_skip(&self, context: &Context, target: &Target) -> Result<Option<String>> {
        let exists = |path| {
            run(
                context,
                target,
                &format!("test -e {}", path_word(path)),
                &[],
            )
            .map(|it| it.rc == 0)
        };

        if let Some(path) = non_empty(&self.creates)
            && exists(path)?
        {
            return Ok(Some(format!("{path} exists, matching creates option")));
        }
        if let Some(path) = non_empty(&self.removes)
            && !exists(path)?
        {
            return Ok(Some(format!(
                "{path} does not exist, matching removes option"
            )));
        }
        Ok(None)
    }

    fn launcher(&self, context: &Context, file_name: &str, arguments: &str) -> String {
        let mut launcher = String::new();
        if let Some(folder) = non_empty(&self.chdir) {
            launcher += &format!("cd {} || exit\n", quote(folder));
        }
        // As in Ansible, these are for the program alone: a `$NAME` among its arguments does not
        // see them.
        for (name, value) in &context.environment {
            launcher += &format!("{}={} ", shlex::quote(name), quote(value));
        }
        let interpreter = self.executable.as_deref().unwrap_or_default();
        launcher += &format!("{interpreter} \"$tine_folder\"/{file_name} {arguments}\n");

        // In braces, a launcher that is cut short runs nothing.
        format!("{{\n{launcher}\n}}\n")
    }
}

/// Who puts the program on the host. It should not pass sudo in the clear, since sudo may record
/// its input.
enum Uploader {
    Shell(Target),
    Runner(Target),
}

impl Uploader {
    fn choose(context: &Context, target: &Target) -> Result<Uploader> {
        let is_sudo = short_name(&context.setting(Setting::BecomeMethod)?.to_text()) == "sudo";
        Ok(match target.become_user() {
            // Root can read what the login user has put there, as under Ansible.
            Some("root") if is_sudo => Uploader::Shell(target.clone().as_login_user()),
            Some(_) if is_sudo => Uploader::Runner(target.clone()),
            _ => Uploader::Shell(target.clone()),
        })
    }

    fn takes_only_text(&self, context: &Context) -> Result<bool> {
        match self {
            // Where su insists on a terminal, the input passes through that.
            Uploader::Shell(target) => {
                Ok(run(context, target, "read -r _; test -t 0", b"\n")?.rc == 0)
            }
            Uploader::Runner(_) => Ok(true),
        }
    }

    fn run(&self, context: &Context, script: &str, input: &[u8]) -> Result<Output> {
        let target = match self {
            Uploader::Shell(target) => return run(context, target, script, input),
            Uploader::Runner(target) => target,
        };
        let argv: Vec<Value> = ["/bin/sh", "-c", script].map(Value::from).into();
        let stdin = String::from_utf8_lossy(input).into_owned();
        let args = dict! { "argv" => argv, "stdin" => stdin, "expand_argument_vars" => false };
        let call = ModuleCall {
            environment: Vec::new(),
            ..context.call("command", &args)?
        };

        let outcome = match context.run_on(target, call) {
            Err(error) if lacks_runner(&error) => return run(context, target, script, input),
            outcome => outcome?,
        };
        let text = |key| outcome.data.get(key).map(Value::to_string);
        Ok(Output {
            rc: i32::from(outcome.has_failed()),
            stdout: text("stdout").unwrap_or_default().into(),
            stderr: text("stderr").or(text("msg")).unwrap_or_default().into(),
        })
    }
}

struct Upload {
    /// Quoted.
    folder: String,
    /// The process that holds the pipe open, unless the host could not make one.
    keeper: Option<u32>,
}

/// Runs the program, and removes its folder.
fn launch(
    context: &Context,
    target: &Target,
    Upload { folder, keeper }: &Upload,
    launcher: &str,
) -> Result<Output> {
    let run = |receive: &str, input: &str| {
        let script = format!(
            "tine_folder={folder}; {receive}; trap 'rm -rf \"$tine_folder\"' EXIT; (eval \"$tine_launcher\"); exit $?"
        );
        let command = for_sh(&format!("exec {} -c {}", target.shell(), quote(&script)));
        context.connections.exec_live(
            target,
            &command,
            input.as_bytes(),
            context.timeout,
            context.live_output(),
        )
    };

    if let Some(keeper) = keeper {
        // Opening it for writing too, for a moment, keeps the reader from waiting for a writer that
        // has finished.
        let from_pipe = format!(
            "tine_launcher=$(cd \"$tine_folder\" && cat 3<>.launcher <.launcher 3>&-); \
             [ -n \"$tine_launcher\" ] || {{ echo {NO_LAUNCHER}; exit {NO_LAUNCHER_STATUS}; }}; kill {keeper} 2>/dev/null"
        );
        let output = run(&from_pipe, "")?;
        if output.rc != NO_LAUNCHER_STATUS
            || !String::from_utf8_lossy(&output.stdout).contains(NO_LAUNCHER)
        {
            return Ok(output);
        }
    }
    // The folder cannot hold a pipe, or the host ends what a session leaves behind.
    run(
        &format!("tine_launcher=$({READ_LINES})"),
        &as_lines(launcher.as_bytes()),
    )
}

/// Gives the script to `sh`, whatever the login shell is.
fn for_sh(script: &str) -> String {
    format!("/bin/sh -c {}", quote(script))
}

fn run(context: &Context, target: &Target, script: &str, input: &[u8]) -> Result<Output> {
    context
        .connections
        .exec(target, &for_sh(script), input, context.timeout)
}

/// Puts the program in a private folder. The launcher travels with it, ahead of it in the input.
fn upload(
    context: &Context,
    uploader: &Uploader,
    launcher: &str,
    file_name: &str,
    program: &[u8],
) -> Result<Upload> {
    let parent = path_word(&context.setting(Setting::RemoteTmp)?.to_string());
    // The keeper has the reading end, so that a writer which the pipe cannot take at once ends with
    // it.
    let keep = format!(
        "mkfifo .launcher && exec 3<>.launcher 4<.launcher 5>.launcher 3>&- && trap '' HUP && {{ \
         (exec >&5 4<&-; printf %s \"$tine_launcher\") & sleep {WAITING_SECONDS} >/dev/null 5>&- & echo $! ; }}"
    );

    let by_lines = program.len() <= SMALL_PROGRAM || uploader.takes_only_text(context)?;
    let read_program = if by_lines { READ_LINES } else { "cat" };
    let script = format!(
        "umask 077; folder=$({{ mkdir -p {parent} && mktemp -d {parent}/tine-XXXXXX; }} 2>/dev/null || mktemp -d) && \
         cd \"$folder\" && tine_launcher=$({READ_LINES}) && {read_program} >./{file_name} && \
         chmod u+x ./{file_name} && echo \"$(exec 2>/dev/null; {keep}):$(pwd)\""
    );

    let mut input = as_lines(launcher.as_bytes()).into_bytes();
    if by_lines {
        input.extend(as_lines(program).bytes());
    } else {
        input.extend(program);
    }
    let output = uploader.run(context, &script, &input)?;

    match String::from_utf8_lossy(&output.stdout)
        .lines()
        .last()
        .and_then(|line| line.split_once(':'))
    {
        Some((keeper, folder)) if output.rc == 0 && folder.starts_with('/') => Ok(Upload {
            folder: quote(folder),
            keeper: keeper.parse().ok(),
        }),
        _ => {
            let complaint = String::from_utf8_lossy(&output.stderr);
            Err(Error::general(format!(
                "Failed to transfer the script: {}",
                complaint.trim()
            )))
        }
    }
}

/// Formats for `printf`, in lines that are short and plain enough for a terminal, and then a line
/// with a full stop.
fn as_lines(bytes: &[u8]) -> String {
    let spelled = |byte: &u8| match byte {
        b' ' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let lines = bytes
        .chunks(200)
        .map(|chunk| chunk.iter().map(spelled).collect::<String>() + "\n");
    lines.collect::<String>() + ".\n"
}

/// A path for the shell, in which only a leading `~` or `~user` has a meaning.
fn path_word(path: &str) -> String {
    let (home, rest) = path.split_once('/').unwrap_or((path, ""));
    let is_home = home.strip_prefix('~').is_some_and(|user| {
        user.chars()
            .all(|letter| letter.is_alphanumeric() || "._-".contains(letter))
    });
    if is_home {
        format!("{home}/{}", quote(rest))
    } else {
        quote(path)
    }
}

/// The program's name without quotes, and the rest of the line as it was written.
fn split_first_word(line: &str) -> Result<(String, &str)> {
    let ends = line
        .match_indices(char::is_whitespace)
        .map(|(end, _)| end)
        .chain([line.len()]);
    let mut words =
        ends.filter_map(|end| Some((shlex::split(&line[..end]).ok()?.pop()?, &line[end..])));
    words
        .next()
        .ok_or_else(|| Error::general("No closing quotation"))
}
