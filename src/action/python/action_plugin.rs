//! Actions in Python: plugins, and ansible-core's own where the connection is a plugin or tine
//! falls back.

use std::path::Path;

use tine_utils::args::Param;
use tine_utils::native;

use super::action_result::outcome_of;
use super::module_file::original_of;
use crate::action::builtin::{self, download};
use crate::action::{Context, Outcome, Request};
use crate::config::{Change, Installation, Setting};
use crate::connection::{AsyncJob, Output, quote};
use crate::error::{Error, Result};
use crate::event::{self, Enquiry};
use crate::playbook::Keyword;
use crate::python::{ModuleQuery, Query, Verb};
use crate::template::{serve_variables, stored_variables};
use crate::value::{Dict, Str, Value};
use crate::vars::Level;
use crate::{dict, disturbance, python};

/// The keywords that an action or a connection may read. Loops, conditions and retries stay here.
pub(super) const KEYWORDS: [Keyword; 13] = [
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
        .transpose()?
        .map(|variables| Value::from_iter([Value::from(&settings.host), variables.into()]));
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
        "delegate" => delegate,
        "own_connection" => own_connection,
        "never_reboots" => context.is_check,
    };

    let session = python::session_for(context.loader(), call.get("plugin"), need)?;
    if !own_connection {
        warn_of_other_modules();
        session.expect_connections();
    }

    session.limit_time(context.timeout);
    let answer = session.call(context.loader(), Verb::RunAction, call, &|query| {
        serve(context, query)
    });
    session.limit_time(None);
    disturbance::note_outside_containers();

    let answer = answer?;
    for plugin in answer.get("loaded").into_iter().flat_map(Value::as_items) {
        python::note_use(plugin, context.loader());
    }
    outcome_of(context, &answer)
}

/// Over a connection of its own, the ansible-core that runs an action also packs its modules.
fn warn_of_other_modules() {
    if let Some((users, other)) = Installation::find().zip(Installation::for_plugins())
        && users.release != other.release
    {
        event::warn(format!(
            "Tasks that do not use tine's own connection run the built-in modules and \
             module_utils of ansible-core {}, and not those of {}.",
            other.version, users.version
        ));
    }
}

/// The argument of `make_task` in the plugin host.
fn describe_task(context: &Context, action: &Str, own_connection: bool) -> Result<Dict> {
    let task = context.task;
    let mut attributes = rendered_attributes(context, action, own_connection)?;

    let traits = python::action_traits(context.action, context.loader())?;
    if traits.renders_arguments && context.config().has(Change::TaggedData) {
        attributes.insert("args", context.args.clone());
    }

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
        "role_files" => task.role_files.clone(),
        "vars" => level(Level::TaskVars),
        "include_params" => level(Level::IncludeParams),
        "role" => task.in_role.then(|| Value::from_iter(role)),
        "origin" => task.origin.as_ref().map(python::place),
        "search_path" => Value::from_iter(&task.search_path),
    })
}

/// The attributes of the task that ansible-core acts on.
fn rendered_attributes(context: &Context, action: &Str, own_connection: bool) -> Result<Dict> {
    let Context {
        task,
        templar,
        settings,
        ..
    } = *context;
    let name = task.name.as_ref().map(|name| {
        templar
            .render(&name.into())
            .map_or_else(|_| name.clone(), |it| it.to_text())
    });
    let environment = Dict::from_iter(context.environment.iter().cloned());
    let async_seconds = context.async_seconds.and_then(|it| i64::try_from(it).ok());
    // Over its own connection, tine polls.
    let poll = if own_connection {
        0.into()
    } else {
        task.keywords.get(Keyword::Poll, templar)?
    };

    let mut attributes = dict! {
        "name" => name.unwrap_or_default(),
        "action" => action,
        "args" => context.args.clone(),
        "environment" => Value::from_iter([environment]),
        "collections" => Value::from_iter(&task.keywords.collections),
        "delegate_to" => settings.is_delegated.then_some(&settings.host),
        "async_val" => async_seconds.unwrap_or(0),
        "poll" => poll,
    };
    for keyword in KEYWORDS {
        if let Some(value) = task.keywords.given(keyword, templar)? {
            attributes.insert(keyword.name(), value);
        }
    }
    if context.check_mode {
        attributes.insert(Keyword::CheckMode.name(), true);
    }

    // Python must not render them again. An expression such as `debug`'s `var` stays trusted.
    let settled = |text: &Str| {
        if text.may_be_template() {
            text.untrusted()
        } else {
            text.clone()
        }
    };
    Ok(attributes
        .iter()
        .map(|(name, value)| (name, value.map_text(&settled)))
        .collect())
}

/// The keywords that tine acts on by itself. A plugin may read them.
fn shown_keywords(context: &Context) -> Dict {
    let Context { task, templar, .. } = *context;
    let mut shown = task.control_keywords();
    python::spell_out_register(&mut shown, context.config());
    shown.insert(
        "poll",
        task.keywords
            .get(Keyword::Poll, templar)
            .unwrap_or_default(),
    );
    shown.insert("loop_control", task.loop_control());

    for keyword in SHOWN_KEYWORDS {
        if let Ok(Some(value)) = task.keywords.given(keyword, templar) {
            shown.insert(keyword.name(), value);
        }
    }
    shown
}

fn serve(context: &Context, query: Query) -> Result<Value> {
    match query {
        Query::RunModule(module) => run_module(context, module).map(Value::from),
        Query::Exec {
            command,
            input,
            escalate,
            sudoable,
        } => {
            let mut target = context.target()?.verbatim();
            if !escalate {
                target = target.as_login_user();
            }
            if !sudoable {
                target = target.for_scripts();
            }

            let Output { rc, stdout, stderr } =
                context
                    .connections
                    .exec(&target, &command, &input, context.timeout)?;
            Ok(Value::from_iter([
                rc.into(),
                Value::Bytes(stdout.into()),
                Value::Bytes(stderr.into()),
            ]))
        }
        Query::Put { path, content } => {
            transfer(context, "cat >", &path, &content)?;
            Ok(Value::None)
        }
        Query::Fetch { path, dest } => {
            let content = transfer(context, "cat <", &path, &[])?;
            let length = content.len() as u64;
            download::store(
                &content[..],
                length,
                Path::new(&*dest),
                download::PLAIN_MODE,
            )?;
            Ok(Value::None)
        }
        Query::ResetConnection => {
            let target = context.target()?;
            target.warn_of_reset();
            context.connections.reset(&target);
            Ok(Value::None)
        }
        Query::Prompt {
            text,
            hidden,
            seconds,
        } => context.controller.request(Request::Pause {
            prompt: text.to_string(),
            hidden,
            seconds,
        }),
        Query::AddHost {
            name,
            groups,
            variables,
        } => context.controller.request(Request::AddHost {
            name,
            groups,
            variables,
        }),
        Query::AddToGroup { group, parents } => context.controller.request(Request::AddToGroup {
            host: context.host.clone(),
            group,
            parents,
        }),
        Query::About(enquiry @ (Enquiry::Names(_) | Enquiry::Values(..) | Enquiry::HostNames)) => {
            serve_variables(&**context.templar.variables(), &enquiry)
        }
        Query::UseLent { .. } | Query::TemplateNames | Query::Steer(_) => {
            python::serve_nothing(query)
        }
        Query::About(enquiry) => context.controller.request(Request::Enquire(enquiry)),
    }
}

/// Runs the command with the path after it, and gives its output.
fn transfer(context: &Context, command: &str, path: &str, input: &[u8]) -> Result<Vec<u8>> {
    let target = context.target()?.for_transfer();
    let command = format!("{command} {}", quote(path));

    let output = context
        .connections
        .exec(&target, &command, input, context.timeout)?;
    if output.rc != 0 {
        let cause = String::from_utf8_lossy(&output.stderr);
        return Err(Error::general(format!(
            "Failed to transfer {path}: {}",
            cause.trim()
        )));
    }
    Ok(output.stdout)
}

fn run_module(context: &Context, query: ModuleQuery) -> Result<Dict> {
    let ModuleQuery {
        name,
        mut args,
        environment,
        async_seconds,
    } = query;
    let mut module = context
        .loader()
        .resolve_module(&name, &context.task.keywords.collections)?;

    let mut ignored = Dict::new();
    if module.module_file.is_none()
        && let Some(builtin) = &module.builtin
    {
        if builtin::needs_own_action(builtin) {
            module.module_file = Some(original_of(builtin, "an action in Python calls it")?);
        } else {
            let ignores_unknown = args.flag("_ansible_ignore_unknown_opts");
            args.retain(|name, _| !name.to_text().starts_with("_ansible_"));
            if ignores_unknown {
                ignored = take_unknown_options(builtin, &mut args);
            }
        }
    }

    let job_folder = context.setting(Setting::AsyncDir)?.to_string();
    let outcome = context.run_resolved(&name, &module, &args, &|module_call| {
        module_call.environment = environment
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        module_call.background = async_seconds.map(|seconds| AsyncJob {
            seconds,
            folder: job_folder.clone(),
        });
    })?;

    let mut result = outcome.data;
    add_to_invocation(&mut result, &ignored);
    if context.config().has(Change::UnifiedResults) {
        result.set_default("changed", false);
        if !result.get("rc").is_some_and(Value::is_truthy) {
            result.set_default("failed", false);
        }
    }
    Ok(result)
}

/// `copy` and its kin give `stat` an option that only Windows' has.
fn take_unknown_options(module: &str, args: &mut Dict) -> Dict {
    let Some(module) = native::find(module) else {
        return Dict::new();
    };
    let options = &module.arguments.options;
    let is_known = |name: &Value| {
        options
            .iter()
            .flat_map(Param::names)
            .any(|it| name.as_str() == Some(it))
    };

    let mut unknown = args.clone();
    unknown.retain(|name, _| !is_known(name));
    args.retain(|name, _| is_known(name));
    unknown
}

fn add_to_invocation(result: &mut Dict, options: &Dict) {
    let given = result
        .get("invocation")
        .and_then(|it| it.as_dict()?.get("module_args")?.as_dict());
    if let Some(mut given) = given.filter(|_| !options.is_empty()).cloned() {
        given.update(options);
        result.insert("invocation", dict! {"module_args" => given});
    }
}
