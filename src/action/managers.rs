//! `package` and `service`. The host picks the manager, unless the task, a variable or a fact has.

use super::{Context, Outcome};
use crate::dict;
use crate::error::Result;
use crate::loader::short_name;
use crate::value::Value;

pub fn package(context: &Context) -> Result<Outcome> {
    let preferred = context.settings.variables.variable("ansible_package_use")?;
    delegate(context, "package", preferred, "pkg_mgr", &["apt"])
}

pub fn service(context: &Context) -> Result<Outcome> {
    delegate(context, "service", None, "service_mgr", &["systemd", "sysvinit"])
}

fn delegate(
    context: &Context,
    module: &str,
    preferred: Option<Value>,
    fact: &str,
    backends: &[&str],
) -> Result<Outcome> {
    let facts = context.settings.variables.variable("ansible_facts")?;
    let choices = [context.arg("use").cloned(), preferred, facts.and_then(|facts| facts.get(fact).cloned())];
    let mut chosen = choices.into_iter().flatten().find(|name| name.is_truthy() && name.as_str() != Some("auto"));
    // The manager's own `module_defaults` apply, so where there are any, it has to be known first.
    let has_defaults = |backend: &&str| !context.module_defaults(backend).is_ok_and(|defaults| defaults.is_empty());
    if chosen.is_none() && backends.iter().any(has_defaults) {
        let mut call = context.module_call("setup", &dict! { "gather_subset" => format!("!all,!min,{fact}") })?;
        call.background = None;
        let gathered = context.run(call)?.data.remove("ansible_facts");
        chosen = gathered.and_then(|facts| facts.get(&format!("ansible_{fact}")).cloned());
    }
    let Some(backend) = chosen else { return context.run(context.module_call(module, &context.args)?) };
    let mut args = context.module_defaults(short_name(&backend.to_text()))?;
    args.update(&context.args);
    args.insert("use", backend);
    context.run(context.module_call(module, &args)?)
}
