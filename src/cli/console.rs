//! `tine console`: a prompt at which each line is an ad hoc task. Connections and facts last from
//! line to line.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;

use super::Environment;
use super::adhoc::{self, TaskOptions};
use super::session::{Session, with_passwords};
use crate::callback::{Callbacks, Display};
use crate::config::{Config, Setting, resolve_path};
use crate::dict;
use crate::error::{Error, Result};
use crate::event::{self, Terminal};
use crate::executor::{PlaybookExecutor, TaskQueueManager};
use crate::loader::builtin_modules;
use crate::playbook::{is_command, key_value};
use crate::value::{Dict, Origin, Str, Value, parse_bool};
use crate::vars::VariableManager;

/// Each command, what it takes, and what it does. Any other first word is a module, or the start of
/// a shell command.
const COMMANDS: [(&str, &str, &str); 15] = [
    ("become", "yes|no", "Run tasks as another user"),
    ("become_method", "METHOD", "Choose how to become that user"),
    ("become_user", "USER", "Choose that user"),
    ("cd", "PATTERN", "Choose the hosts"),
    ("check", "yes|no", "Change nothing; tell what would change"),
    (
        "collections",
        "NAME,...|none",
        "Look for short names of modules in these collections",
    ),
    (
        "diff",
        "yes|no",
        "Show the differences in files that change",
    ),
    ("exit", "", "Leave"),
    (
        "forks",
        "NUMBER",
        "Choose how many hosts run a task at once",
    ),
    (
        "help",
        "[COMMAND|MODULE]",
        "Show this list, or the options of a module",
    ),
    ("list", "[groups]", "List the chosen hosts, or all groups"),
    ("remote_user", "USER", "Choose the user to log in as"),
    (
        "shell",
        "COMMAND",
        "Run a shell command, as does a line that starts with !",
    ),
    (
        "timeout",
        "SECONDS",
        "Fail a task after this long; 0 is never",
    ),
    ("verbosity", "NUMBER", "Say more, as with -v"),
];

#[derive(Args)]
pub struct ConsoleCommand {
    /// The hosts to start with
    #[arg(default_value = "all")]
    pattern: String,

    /// Ask before each task
    #[arg(long)]
    step: bool,

    #[command(flatten)]
    task: TaskOptions,
}

struct Console<'a> {
    display: &'a Display,
    manager: Arc<VariableManager>,
    executor: PlaybookExecutor<'a>,
    pattern: String,
    forks: usize,
    /// What the commands have set, as keywords of a play.
    keywords: Dict,
}

impl ConsoleCommand {
    pub fn configure(&self, config: &mut Config) -> Result<()> {
        self.task.configure(config)
    }

    pub fn run(
        &self,
        Environment {
            config,
            display,
            spawner,
        }: Environment,
    ) -> Result<u8> {
        let config = with_passwords(&config, &display)?;
        let session = Session::open(config.clone(), &self.task.running.hosts, &[], &display)?;
        session.check_hosts(&self.pattern)?;
        let manager = session.into_variable_manager(None)?;
        let loads_others = config.flag(Setting::LoadCallbackPlugins);

        let mut callback = Callbacks::new(
            adhoc::callback_name(&config),
            loads_others,
            &manager,
            &display,
        );
        let queue = TaskQueueManager::new(
            spawner,
            manager.clone(),
            adhoc::run_options(self.step),
            &mut callback,
            &*display,
        )?;

        let forks = config.integer(Setting::Forks).try_into().unwrap_or(1);
        let pattern = self.pattern.clone();
        let executor = PlaybookExecutor::new(queue);
        Console {
            display: &display,
            manager,
            executor,
            pattern,
            forks,
            keywords: Dict::new(),
        }
        .converse()
    }
}

impl Console<'_> {
    fn converse(mut self) -> Result<u8> {
        self.display
            .say("Welcome to the ansible console. Type help or ? to list commands.\n\n");
        let mut editor = self
            .display
            .is_interactive()
            .then(|| LineEditor::new(self.words()))
            .transpose()?;

        'reading: loop {
            let (prompt, colour) = self.prompt()?;
            self.display.flush();
            let line = match &mut editor {
                Some(editor) => editor.read(
                    &self.display.paint(&prompt, None),
                    &self.display.paint(&prompt, Some(colour)),
                )?,
                None => self.display.read_line(&prompt, false)?,
            };

            // What is pasted may come as several lines at once.
            for line in line.as_deref().unwrap_or("EOF").lines() {
                match line.trim() {
                    "exit" | "EOF" => break 'reading,
                    line => self.obey(line).unwrap_or_else(event::error),
                }
            }
        }
        self.display.say("\nAnsible-console was exited.");
        Ok(0)
    }

    fn hosts(&self, pattern: &str) -> Result<Vec<Str>> {
        let hosts = self
            .manager
            .with_inventory(|inventory| inventory.select(&[pattern.into()]))?;
        Ok(hosts
            .into_iter()
            .map(|host| self.manager.host_name(host))
            .collect())
    }

    fn groups(&self) -> Vec<Str> {
        let mut groups = Vec::from_iter(
            self.manager
                .with_inventory(|inventory| inventory.groups())
                .keys()
                .map(Value::to_text),
        );
        groups.sort();
        groups
    }

    fn words(&self) -> Words {
        let first = COMMANDS
            .iter()
            .map(|(name, ..)| *name)
            .chain(builtin_modules())
            .map(String::from)
            .collect();
        let patterns = self
            .groups()
            .into_iter()
            .chain(self.hosts("all").unwrap_or_default());
        Words {
            first,
            patterns: patterns.map(|name| name.to_string()).collect(),
        }
    }

    fn prompt(&self) -> Result<(String, Setting)> {
        let chosen = |keyword, setting| {
            self.keywords
                .get(keyword)
                .unwrap_or(self.manager.config().get(setting))
        };
        let own_name = || {
            nix::unistd::User::from_uid(nix::unistd::getuid())
                .ok()
                .flatten()
                .map(|user| user.name)
        };

        let user = chosen("remote_user", Setting::RemoteUser)
            .as_str()
            .map(String::from)
            .or_else(own_name);
        let is_root = chosen("become", Setting::Become).is_truthy()
            && chosen("become_user", Setting::BecomeUser).as_str() == Some("root");
        let (sign, colour) = if is_root {
            ('#', Setting::ColorError)
        } else {
            ('$', Setting::ColorConsolePrompt)
        };

        let user = user.unwrap_or_default();
        let count = self.hosts(&self.pattern)?.len();
        Ok((
            format!("{user}@{} ({count})[f:{}]{sign} ", self.pattern, self.forks),
            colour,
        ))
    }

    fn obey(&mut self, line: &str) -> Result<()> {
        let (word, rest) = match line.split_at_checked(1) {
            Some(("!", rest)) => ("shell", rest),
            Some(("?", rest)) => ("help", rest),
            Some(("#", _)) => return Ok(()),
            _ => line.split_once(char::is_whitespace).unwrap_or((line, "")),
        };
        let rest = rest.trim();
        let number = || {
            rest.parse::<u32>()
                .map_err(|_| Error::general(format!("'{rest}' is not a number for {word}.")))
        };

        match (word, rest) {
            ("", _) => {}
            ("help", topic) => self.help(topic),
            ("list", "") => self
                .hosts(&self.pattern)?
                .iter()
                .for_each(|host| self.display.print(host)),
            ("list", "groups") => self
                .groups()
                .iter()
                .for_each(|group| self.display.print(group)),
            ("cd", "") => self.pattern = "*".into(),
            ("cd", "/" | "*") => self.pattern = "all".into(),
            ("cd", pattern) if self.hosts(pattern)?.is_empty() => {
                self.display.print("no host matched")
            }
            ("cd", pattern) => self.pattern = pattern.into(),
            ("collections", "" | "none") => {
                self.keywords.remove(word);
            }
            ("list", _) => self.help(word),
            (_, "") if COMMANDS.iter().any(|(name, ..)| *name == word) => self.help(word),
            ("collections", names) => {
                let earlier = self.keywords.remove(word).unwrap_or_default();
                let names = names.split(',').map(|name| Value::from(name.trim()));
                self.keywords.insert(
                    word,
                    Value::from_iter(earlier.as_items().iter().cloned().chain(names)),
                );
            }
            ("become", _) => {
                self.keywords
                    .insert(word, parse_bool(rest).unwrap_or(false));
            }
            ("check" | "diff", _) => {
                let is_on = Value::from(parse_bool(rest).unwrap_or(false));
                self.display
                    .print(&format!("{word} mode changed to {is_on}"));
                self.keywords
                    .insert(if word == "check" { "check_mode" } else { word }, is_on);
            }
            ("remote_user" | "become_user" | "become_method", _) => {
                self.keywords.insert(word, rest);
            }
            ("timeout", _) => {
                self.keywords.insert(word, number()?);
            }
            ("forks", _) if number()? == 0 => self
                .display
                .print("forks must be greater than or equal to 1"),
            ("forks", _) => self.forks = number()? as usize,
            ("verbosity", _) => event::set_verbosity(number()?.try_into().unwrap_or(u8::MAX)),
            _ if self.is_module(word) => self.run_task(word, rest)?,
            _ => self.run_task("shell", line)?,
        }
        Ok(())
    }

    fn is_module(&self, name: &str) -> bool {
        let listed = self
            .keywords
            .get("collections")
            .map(Value::as_items)
            .unwrap_or_default();
        let collections: Vec<_> = listed
            .iter()
            .map(Value::to_text)
            .chain(["ansible.legacy".into()])
            .collect();
        self.manager
            .engine()
            .loader()
            .resolve_action(&name.into(), &collections)
            .is_ok()
    }

    fn run_task(&mut self, module: &str, text: &str) -> Result<()> {
        let origin = Origin::new("<console>");
        let args = key_value::parse(&Str::trusted(text, origin.clone()), is_command(module))?;
        let task = dict! { "action" => Str::trusted(module, origin), "args" => args };
        let playbook = adhoc::playbook_of(
            task,
            "Ansible Shell",
            &self.pattern,
            &self.keywords,
            &self.manager,
        )?;
        self.executor.start_afresh(self.forks);
        self.executor.run(&playbook).map(drop)
    }

    fn help(&self, topic: &str) {
        let commands = Vec::from_iter(
            COMMANDS
                .iter()
                .filter(|(name, ..)| topic.is_empty() || *name == topic),
        );

        for (name, takes, does) in &commands {
            self.display
                .print(&format!("{:32}{does}", format!("{name} {takes}")));
        }

        match tine_utils::native::find(topic) {
            _ if !commands.is_empty() => {}
            Some(module) => self
                .display
                .print(&format!("Parameters: {}", options_of(module).join(" "))),
            None if self.is_module(topic) => {
                self.display.print(&format!("See `tine doc {topic}`."))
            }
            None => event::error(Error::general(format!(
                "{topic} is not a valid command, use ? to list all valid commands."
            ))),
        }
    }
}

fn options_of(module: &tine_utils::native::NativeModule) -> Vec<String> {
    module
        .arguments
        .options
        .iter()
        .filter(|option| !option.name.starts_with('_'))
        .map(|option| format!("{}=", option.name))
        .collect()
}

/// What the tab key offers.
struct Words {
    first: Vec<String>,
    patterns: Vec<String>,
}

impl Completer for Words {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &rustyline::Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let (before, begun) = line[..at].rsplit_once(' ').unwrap_or(("", &line[..at]));
        let mut words = match before.split_whitespace().next() {
            None | Some("help") => self.first.clone(),
            Some("cd") => self.patterns.clone(),
            Some(module) => tine_utils::native::find(module)
                .map(options_of)
                .unwrap_or_default(),
        };
        words.retain(|word| word.starts_with(begun));
        Ok((at - begun.len(), words))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::Helper for Words {}

struct LineEditor {
    editor: rustyline::Editor<Words, FileHistory>,
    history: PathBuf,
}

fn unreadable(error: ReadlineError) -> Error {
    Error::general(format!("Cannot read from the terminal: {error}"))
}

impl LineEditor {
    fn new(words: Words) -> Result<LineEditor> {
        let config = rustyline::Config::builder()
            .auto_add_history(true)
            .completion_type(rustyline::CompletionType::List);
        let mut editor = rustyline::Editor::with_config(config.build()).map_err(unreadable)?;
        let history = resolve_path("~/.ansible-console_history", None);
        editor.set_helper(Some(words));
        let _none_at_first = editor.load_history(&history);
        Ok(LineEditor { editor, history })
    }

    /// `None` at the end of the input. Ctrl-C gives an empty line.
    fn read(&mut self, prompt: &str, painted: &str) -> Result<Option<String>> {
        let line = match self.editor.readline(&(prompt, painted)) {
            Err(ReadlineError::Eof) => None,
            Err(ReadlineError::Interrupted) => Some(String::new()),
            line => Some(line.map_err(unreadable)?),
        };
        let _best_effort = self.editor.append_history(&self.history);
        Ok(line)
    }
}
