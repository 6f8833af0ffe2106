//! `package` and `service`. The host picks the manager, unless the task, a variable or a fact has.

use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::dispatch::early_checks::{self, Fault};
use crate::action::{Context, Step};
use crate::dict;
use crate::error::Result;
use crate::loader::short_name;
use crate::value::{Dict, Value};

/// The managers of one kind.
struct Managers {
    /// The native module that picks one.
    module: &'static str,
    /// The fact that names the host's.
    fact: &'static str,
    native: &'static [&'static str],
}

const PACKAGE_MANAGERS: Managers = Managers {
    module: "package",
    fact: "pkg_mgr",
    native: &["apt", "dnf", "dnf5"],
};
const SERVICE_MANAGERS: Managers = Managers {
    module: "service",
    fact: "service_mgr",
    native: &["systemd", "sysvinit"],
};

arguments! {
    pub struct Package {
        r#use: Option<Value>,
    }
}

impl Builtin for Package {
    const NAME: &str = "package";
    const PROPERTIES: Properties = Properties {
        replaces: PACKAGE_MANAGERS.native,
        ..Properties::ONE_CALL
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Accepted;

    /// Unless the task names the manager, only the host knows whose options these are.
    fn check_early(mut args: Dict, is_complete: bool) -> Vec<Fault> {
        let manager = args.remove("use").unwrap_or_default().to_text();
        if !PACKAGE_MANAGERS.native.contains(&short_name(&manager)) {
            return Vec::new();
        }
        early_checks::of_native_module(short_name(&manager), &args, is_complete)
    }

    fn run(self, context: &Context) -> Result<Step> {
        let preferred = context.settings.variables.variable("ansible_package_use")?;
        PACKAGE_MANAGERS.run(context, [self.r#use, preferred])
    }
}

arguments! {
    pub struct Service {
        r#use: Option<Value>,
    }
}

impl Builtin for Service {
    const NAME: &str = "service";
    const PROPERTIES: Properties = Properties {
        replaces: &["service", "systemd", "sysvinit"],
        ..Properties::ONE_CALL
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Accepted;

    /// Only these two options are common to the modules of all service managers.
    fn check_early(mut args: Dict, _: bool) -> Vec<Fault> {
        args.retain(|key, _| matches!(key.as_str(), Some("state" | "enabled")));
        early_checks::of_native_module("systemd", &args, false)
    }

    fn run(self, context: &Context) -> Result<Step> {
        SERVICE_MANAGERS.run(context, [self.r#use, None])
    }
}

impl Managers {
    /// `asked` are the managers that the task and its variables name.
    fn run(&self, context: &Context, asked: [Option<Value>; 2]) -> Result<Step> {
        let facts = context.settings.variables.variable("ansible_facts")?;
        let by_fact = facts.and_then(|facts| facts.get(self.fact).cloned());
        let mut named = asked.into_iter().chain([by_fact]).flatten();
        let mut chosen = named.find(|name| name.is_truthy() && name.as_str() != Some("auto"));

        // The manager's own `module_defaults` apply, so where there are any, it has to be known
        // first.
        let has_defaults = |manager: &&str| {
            !context
                .module_defaults(manager)
                .is_ok_and(|defaults| defaults.is_empty())
        };
        if chosen.is_none() && self.native.iter().any(has_defaults) {
            chosen = self.ask_host(context)?;
        }
        let Some(manager) = chosen else {
            return context
                .module_call(self.module, &context.args)
                .map(Step::call);
        };

        let mut args = context.module_defaults(short_name(&manager.to_text()))?;
        args.update(&context.args);
        args.insert("use", manager);
        context.module_call(self.module, &args).map(Step::call)
    }

    fn ask_host(&self, context: &Context) -> Result<Option<Value>> {
        let fact = self.fact;
        let mut call = context.module_call(
            "setup",
            &dict! { "gather_subset" => format!("!all,!min,{fact}") },
        )?;
        call.background = None;

        let gathered = context.run(call)?.data.remove("ansible_facts");
        Ok(gathered.and_then(|facts| facts.get(&format!("ansible_{fact}")).cloned()))
    }
}
