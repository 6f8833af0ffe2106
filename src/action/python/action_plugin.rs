//! Actions in Python: plugins, and ansible-core's own where the connection is a plugin or tine
//! hands over.

use std::path::Path;

use crate::action::builtin::{self, download};
use crate::action::dispatch::reply;
use crate::action::{Context, Effect, Outcome, Properties, Request};
use crate::config::Setting;
use crate::connection::{AsyncJob, Output, Target, quote};
use crate::error::{Error, Result};
use crate::event::{self, Detail};
use crate::loader::Resolved;
use crate::playbook::Keyword;
use crate::template::{serve_variables, stored_variables};
use crate::value::{Dict, Str, Value};
use crate::vars::Level;
use crate::{dict, python};

/// The keywords that an action or a connection may read. Loops, conditions and retries stay here.
const KEYWORDS: [Keyword; 13] = [
    Keyword::Become,
    Keyword::BecomeExe,
    Keyword::BecomeFlags,
    Keyword::BecomeMethod,
    Keyword::BecomeUser,
    Keyword::CheckMode,
    Keyword::Connection,
    Keyword::DelegateFacts,
    Keyword::Diff,
    Keyword::NoLog,
    Keyword::Port,
    Keyword::RemoteUser,
    Keyword::RunOnce,
];

const SHOWN_KEYWORDS: [Keyword; 8] = [
    Keyword::AnyErrorsFatal,
    Keyword::Delay,
    Keyword::IgnoreErrors,
    Keyword::IgnoreUnreachable,
    Keyword::Notify,
    Keyword::Retries,
    Keyword::Throttle,
    Keyword::Timeout,
];

/// `need` says why Python is needed, and `own_connection` whether tine's connection can serve the
/// action.
pub fn run(context: &Context, need: &str, own_connection: bool) -> Result<Outcome> {
    event::verbose(3, format_args!("Using Python for {need}"));
    let settings = context.settings;
    let delegate = settings
        .is_delegated
        .then(|| stored_variables(&**settings.variables.variables()))
        .transpose()?;
    let name = context
        .task
        .action
        .resolved
        .as_ref()
        .map_or(&context.action.name, |_| &context.task.action.written);
    let call = dict! {
        "plugin" => Value::from_iter(["action", context.action.name.as_str()]),
        "task" => describe_task(context, name, own_connection)?,
        "host" => context.host,
        "delegate" => delegate.map(|variables| Value::from_iter([Value::from(&settings.host), variables.into()])),
        "own_connection" => own_connection,
        "never_reboots" => context.never_reboots,
    };
    let session = python::session(context.loader(), need)?;
    session.limit_time(context.timeout);
    let answer = session.call(context.loader(), "run_action", call, &|verb, args| {
        serve(context, verb, args)
    });
    session.limit_time(None);
    outcome_of(context, &answer?)
}

fn describe_task(context: &Context, action: &Str, own_connection: bool) -> Result<Dict> {
    let (task, templar) = (context.task, context.templar);
    let mut attributes = dict! {
        "name" => task.name.as_ref().map_or("".into(), |name| templar.render(&name.into()).map_or_else(|_| name.clone(), |it| it.to_text())),
        "action" => action,
        "args" => context.args.clone(),
        "environment" => Value::from_iter([Dict::from_iter(context.environment.iter().cloned())]),
        "collections" => Value::from_iter(&task.keywords.collections),
        "delegate_to" => context.settings.is_delegated.then_some(&context.settings.host),
        "async_val" => context.async_seconds.and_then(|seconds| i64::try_from(seconds).ok()).unwrap_or(0),
        "poll" => if own_connection { 0.into() } else { task.keywords.get(Keyword::Poll, templar)? },
    };
    for keyword in KEYWORDS {
        if let Some(value) = task.keywords.given(keyword, templar)? {
            attributes.insert(keyword.name(), value);
        }
    }
    if context.check_mode {
        attributes.insert(Keyword::CheckMode.name(), true);
    }
    // They have been rendered, and Python must not do so again. An expression such as `debug`'s
    // `var` stays trusted.
    let settled = |text: &Str| {
        if text.may_be_template() {
            text.untrusted()
        } else {
            text.clone()
        }
    };
    attributes = attributes
        .iter()
        .map(|(name, value)| (name, value.map_text(&settled)))
        .collect();
    // For actions such as `package`, which apply the defaults of the module that they pick.
    let actions = task
        .keywords
        .module_defaults
        .iter()
        .flat_map(|defaults| &defaults.actions);
    let defaults =
        actions.filter_map(|action| Some((action, task.keywords.defaults_for(action).last()?)));
    attributes.insert(
        "module_defaults",
        Value::from_iter([Dict::from_iter(defaults)]),
    );
    let role = ["ansible_collection_name", "role_name", "role_path"]
        .map(|name| context.scope.stored(name));
    let level = |level| context.scope.layers().level(level).cloned();
    Ok(dict! {
        "id" => task.id,
        "attributes" => attributes,
        "shown" => shown_keywords(context),
        "role_params" => level(Level::RoleParams),
        "vars" => level(Level::TaskVars),
        "include_params" => level(Level::IncludeParams),
        "role" => task.in_role.then(|| Value::from_iter(role)),
        "origin" => task.origin.as_ref().map(python::place),
        "search_path" => Value::from_iter(&task.search_path),
    })
}

/// The keywords that tine acts on by itself. A plugin may read them.
fn shown_keywords(context: &Context) -> Dict {
    let (task, templar) = (context.task, context.templar);
    let mut shown = dict! {
        "register" => task.register.as_ref(),
        "loop" => task.looping.as_ref().map(|looping| &looping.items),
        "loop_with" => task.looping.as_ref().and_then(|looping| looping.lookup.as_ref()),
        "poll" => task.keywords.get(Keyword::Poll, templar).unwrap_or_default(),
        "loop_control" => task.loop_control(),
        "vars" => task.vars.clone(),
    };
    let lists = [
        ("when", &task.keywords.when),
        ("tags", &task.keywords.tags),
        ("changed_when", &task.changed_when),
        ("failed_when", &task.failed_when),
        ("until", &task.until),
    ];
    shown.update(
        &lists
            .into_iter()
            .map(|(name, items)| (name, Value::from_iter(items)))
            .collect(),
    );
    for keyword in SHOWN_KEYWORDS {
        if let Ok(Some(value)) = task.keywords.given(keyword, templar) {
            shown.insert(keyword.name(), value);
        }
    }
    shown
}

fn serve(context: &Context, verb: &str, args: &Dict) -> Result<Value> {
    let text = |name| args.get(name).map(Value::to_text).unwrap_or_default();
    let bytes = |name| {
        if let Some(Value::Bytes(bytes)) = args.get(name) {
            &bytes[..]
        } else {
            &[]
        }
    };
    let exec = |target: Target, command: &str, input| {
        context
            .connections
            .exec(&target, command, input, context.timeout)
    };
    let transfer =
        |command: String, input| match exec(context.target()?.for_transfer(), &command, input)? {
            Output { rc: 0, stdout, .. } => Ok(stdout),
            Output { stderr, .. } => Err(Error::general(format!(
                "Failed to transfer {}: {}",
                text("path"),
                String::from_utf8_lossy(&stderr).trim()
            ))),
        };
    match verb {
        "run_module" => run_module(context, &text("name"), args).map(Value::from),
        "exec" => {
            let target = if args.flag("escalate") {
                context.target()?
            } else {
                context.target()?.as_login_user()
            };
            let target = if args.flag("sudoable") {
                target
            } else {
                target.for_scripts()
            };
            let Output { rc, stdout, stderr } = exec(target, &text("command"), bytes("input"))?;
            Ok(Value::from_iter([
                rc.into(),
                Value::Bytes(stdout.into()),
                Value::Bytes(stderr.into()),
            ]))
        }
        "put" => transfer(format!("cat > {}", quote(&text("path"))), bytes("content"))
            .map(|_| Value::None),
        "fetch" => {
            let content = transfer(format!("cat < {}", quote(&text("path"))), &[])?;
            download::store(
                &content[..],
                content.len() as u64,
                Path::new(&*text("dest")),
                download::PLAIN_MODE,
            )?;
            Ok(Value::None)
        }
        "reset" => context
            .target()
            .map(|target| context.connections.reset(&target))
            .map(|()| Value::None),
        "prompt" => context.controller.request(Request::Pause {
            prompt: text("text").to_string(),
            hidden: args.flag("hidden"),
            seconds: args
                .get("seconds")
                .and_then(Value::as_int)
                .map(i64::unsigned_abs),
        }),
        "play" | "inventory" | "extra_vars" | "variables_of" => context
            .controller
            .request(Request::Enquire(verb.into(), args.clone())),
        _ => serve_variables(&**context.templar.variables(), verb, args),
    }
}

fn run_module(context: &Context, name: &Str, call: &Dict) -> Result<Dict> {
    let mut module = context
        .loader()
        .resolve_module(name, &context.task.keywords.collections)?;
    let mut args = call
        .get("args")
        .and_then(Value::as_dict)
        .cloned()
        .unwrap_or_default();
    match module
        .builtin
        .as_deref()
        .filter(|_| module.module_file.is_none())
    {
        Some(builtin)
            if builtin::needs_own_action(builtin) || args.flag("_ansible_ignore_unknown_opts") =>
        {
            let module_file = Some(super::module_file::original_of(
                builtin,
                "an action in Python calls it",
            )?);
            module = Resolved {
                module_file,
                ..module
            };
        }
        Some(_) => args.retain(|name, _| !name.to_text().starts_with("_ansible_")),
        None => {}
    }
    let environment = call
        .get("environment")
        .and_then(Value::as_dict)
        .cloned()
        .unwrap_or_default();
    // A plugin may choose for itself to run a module in the background.
    let seconds = call
        .get("async_seconds")
        .and_then(Value::as_int)
        .filter(|it| *it > 0)
        .map(i64::unsigned_abs);
    let job_folder = context.setting(Setting::AsyncDir)?.to_string();
    let outcome = context.run_resolved(name, &module, &args, &|module_call| {
        module_call.environment = environment
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        module_call.background = seconds.map(|seconds| AsyncJob {
            seconds,
            folder: job_folder.clone(),
        });
    })?;
    Ok(outcome.data)
}

/// A plugin is trusted, and may steer the run in ways that a host may not.
fn outcome_of(context: &Context, answer: &Value) -> Result<Outcome> {
    let mut data = answer
        .get("result")
        .and_then(Value::as_dict)
        .cloned()
        .unwrap_or_default();
    let detail = match (
        data.flag("_ansible_verbose_override"),
        data.flag("_ansible_verbose_always"),
    ) {
        (true, _) => Detail::Never,
        (_, true) => Detail::Always,
        _ => Detail::WhenVerbose,
    };
    let no_log = data.flag("_ansible_no_log");
    let handlers = data
        .get("_ansible_notify")
        .map(|names| names.as_items().iter().map(Value::to_text).collect());
    data.retain(|key, _| !key.to_text().starts_with("_ansible_"));
    change_inventory(context, &mut data)?;
    let mut outcome = Outcome {
        effects: reply::effects(&data),
        data,
        detail,
        no_log,
        ..Outcome::default()
    };
    outcome.effects.extend(handlers.map(Effect::Notify));
    outcome.error = answer
        .get("error")
        .and_then(Value::as_str)
        .map(Error::general);
    outcome.is_final = answer.get("is_final").is_some_and(Value::is_truthy);
    outcome.notes.is_done_already = is_done_already(&outcome.data);

    let facts = outcome
        .data
        .get("ansible_facts")
        .and_then(Value::as_dict)
        .cloned();
    Ok(
        match facts.filter(|_| Properties::of(context.action).sets_variables) {
            Some(facts) => Outcome {
                effects: Vec::new(),
                ..outcome
            }
            .with_change(crate::vars::Change::SetFacts(facts)),
            None => outcome,
        },
    )
}

/// ansible-core's own actions say only in words that `creates` or `removes` has spared them their
/// work.
fn is_done_already(result: &Dict) -> bool {
    let message = result
        .get("msg")
        .and_then(Value::as_str)
        .unwrap_or_default();
    message.starts_with("skipped, since")
        || ["matching creates option", "matching removes option"]
            .iter()
            .any(|end| message.ends_with(end))
}

fn change_inventory(context: &Context, data: &mut Dict) -> Result<()> {
    let names = |list: Option<&Value>| {
        list.into_iter()
            .flat_map(Value::as_items)
            .map(Value::to_text)
            .collect()
    };
    let request = match (data.get("add_host"), data.get("add_group")) {
        (Some(host), _) => Request::AddHost {
            name: host
                .get("host_name")
                .map(Value::to_text)
                .unwrap_or_default(),
            groups: names(host.get("groups")),
            variables: host
                .get("host_vars")
                .and_then(Value::as_dict)
                .cloned()
                .unwrap_or_default(),
        },
        (_, Some(group)) => Request::AddToGroup {
            host: context.host.clone(),
            group: group.to_text(),
            parents: names(data.get("parent_groups")),
        },
        _ => return Ok(()),
    };
    data.insert("changed", context.controller.request(request)?);
    Ok(())
}
