//! `dnf` and `yum`. Which dnf the host has is a fact, unless the task says so.

use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::{Context, Outcome, Step};
use crate::config::Change;
use crate::error::Result;
use crate::loader::short_name;
use crate::value::Value;
use crate::{dict, vars};

arguments! {
    pub struct Dnf {
        r#use: Option<Value>,
        use_backend: Option<Value>,
    }
}

impl Builtin for Dnf {
    const NAME: &str = "dnf";
    const PROPERTIES: Properties = Properties {
        replaces: &["dnf", "dnf5"],
        ..Properties::ONE_CALL
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Accepted;

    fn run(self, context: &Context) -> Result<Step> {
        if context.args.contains("use") && context.args.contains("use_backend") {
            return Ok(unsupported("`use` beside `use_backend`"));
        }

        let is_yum = short_name(&context.task.action.written) == "yum";
        if !is_yum
            && !context.config().has(Change::DnfFindsItsBackend)
            && self.use_backend.is_none()
        {
            return call(context, &"dnf".into());
        }

        let asked = self.r#use.or(self.use_backend);
        let backend = match asked.filter(|name| !matches!(name.as_str(), Some("auto" | "yum"))) {
            Some(name) => Some(name),
            None => {
                let facts = context.settings.variables.variable("ansible_facts")?;
                facts.and_then(|facts| facts.get("pkg_mgr").cloned())
            }
        };
        match backend {
            Some(backend) => call(context, &backend),
            None if context.settings.is_delegated => Ok(unsupported("a delegate without facts")),
            None => gather_and_call(context),
        }
    }
}

fn unsupported(what: &str) -> Step {
    Step::Done(Outcome {
        unsupported: Some(what.into()),
        ..Outcome::default()
    })
}

fn call(context: &Context, backend: &Value) -> Result<Step> {
    let module = match backend.as_str() {
        Some("dnf" | "dnf4" | "yum4") => "dnf",
        Some("dnf5") => "dnf5",
        _ => return Ok(unsupported(&format!("the backend {backend}"))),
    };

    let mut args = context.args.clone();
    args.remove("use");
    args.remove("use_backend");
    context.module_call(module, &args).map(Step::call)
}

/// The result then has the fact, so the next task need not ask.
fn gather_and_call(context: &Context) -> Result<Step> {
    let args = dict! { "filter" => "ansible_pkg_mgr", "gather_subset" => "!all" };
    let mut gathering = context.module_call("setup", &args)?;
    gathering.background = None;

    let facts = context.run(gathering)?.data.remove("ansible_facts");
    let backend = facts.and_then(|facts| facts.get("ansible_pkg_mgr").cloned());
    let backend = backend.unwrap_or_default();
    call(context, &backend)?.then(context, move |_, mut outcome| {
        let facts = dict! { "pkg_mgr" => backend };
        let mut data = dict! { "ansible_facts" => facts.clone() };
        data.update(&outcome.data);
        outcome.data = data;
        Ok(outcome.with_change(vars::Change::Facts(facts)))
    })
}
