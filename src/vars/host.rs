//! How tasks change a host's variables. The controller and the host's worker apply the same
//! changes, in one order.

use serde::{Deserialize, Serialize};

use super::{HashBehaviour, Layers, Level};
use crate::config::{self, Config, Setting};
use crate::dict;
use crate::value::{Dict, Value};

/// The fact that holds the Python which a host has been found to have.
pub const DISCOVERED_PYTHON: &str = "discovered_interpreter_python";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// Facts that a module found, and those of `set_fact` with `cacheable`.
    Facts(Dict),
    ClearFacts,
    /// Forgets what `include_vars`, `set_fact` and `register` have set.
    ClearVariables,
    IncludeVars(Dict),
    /// `set_fact` and `register`.
    SetFacts(Dict),
}

impl Change {
    pub fn apply(&self, layers: &mut Layers, config: &Config) {
        match self {
            Change::Facts(facts) => add_facts(layers.level_mut(Level::Facts), facts, config),
            Change::ClearFacts => layers.set(Level::Facts, no_facts(config)),
            Change::ClearVariables => [Level::IncludeVars, Level::SetFacts]
                .into_iter()
                .for_each(|it| layers.set(it, Dict::new())),
            Change::IncludeVars(variables) => {
                HashBehaviour::of(config).combine(layers.level_mut(Level::IncludeVars), variables);
            }
            Change::SetFacts(variables) => layers.update(Level::SetFacts, variables),
        }
    }

    pub fn variables_mut(&mut self) -> Option<&mut Dict> {
        match self {
            Change::Facts(it) | Change::IncludeVars(it) | Change::SetFacts(it) => Some(it),
            Change::ClearFacts | Change::ClearVariables => None,
        }
    }

    /// Makes the change visible at once to the rest of its task, whose own variables are `overlay`.
    pub fn apply_to_overlay(&self, overlay: &mut Dict, below: &Layers, config: &Config) {
        match self {
            Change::Facts(facts) => {
                let earlier = below
                    .level(Level::Facts)
                    .and_then(|level| level.get("ansible_facts"));
                overlay.set_default("ansible_facts", earlier);
                match config.has(config::Change::TasksSeeOwnFacts) {
                    true => add_facts(overlay, facts, config),
                    false => add_facts_one_level_down(overlay, facts, config),
                }
            }
            Change::IncludeVars(variables) | Change::SetFacts(variables) => {
                overlay.update(variables)
            }
            Change::ClearFacts | Change::ClearVariables => {}
        }
    }
}

fn no_facts(config: &Config) -> Dict {
    let mut variables = dict! { "ansible_facts" => Dict::new() };
    if !config.flag(Setting::InjectFactsAsVars) {
        variables.insert("ansible_local", Dict::new());
    }
    variables
}

fn add_facts(variables: &mut Dict, facts: &Dict, config: &Config) {
    let inject = config.flag(Setting::InjectFactsAsVars);
    let mut namespaced = variables
        .get_mut("ansible_facts")
        .map(std::mem::take)
        .and_then(|it| it.as_dict().cloned())
        .unwrap_or_default();
    for (key, value) in facts {
        let name = key.to_text();
        match name
            .strip_prefix("ansible_")
            .filter(|short| *short != "local")
        {
            Some(short) => namespaced.insert(short, value),
            None => namespaced.insert(key, value),
        };
        if name == "ansible_local" || (inject && !is_restricted_fact(&name)) {
            variables.insert(key, value);
        }
    }
    variables.insert("ansible_facts", Value::Dict(namespaced));
}

/// Until their task had ended, new facts were under `ansible_facts.ansible_facts`.
fn add_facts_one_level_down(variables: &mut Dict, facts: &Dict, config: &Config) {
    let mut found = Dict::new();
    add_facts(&mut found, facts, config);

    let nested = found.remove("ansible_facts");
    variables.update(&found);
    if let Some(Value::Dict(namespaced)) = variables.get_mut("ansible_facts") {
        namespaced.insert("ansible_facts", nested);
        if let Some(python) = facts.get(DISCOVERED_PYTHON) {
            namespaced.insert(DISCOVERED_PYTHON, python);
        }
    }
}

/// Whether a fact of this name would steer a connection, if it became a variable. A host must never
/// do that.
pub fn is_restricted_fact(name: &str) -> bool {
    const EXACT: &str = "connection module_compression shell_type shell_executable host user password port pipelining \
        timeout private_key_file private_key private_key_passphrase network_os connection_user sftp_extra_args \
        scp_extra_args docker_extra_args become rsync_path playbook_python facts host_key_checking";
    const PLUGINS: &str = "ssh_ local_ paramiko_ssh_ psrp_ winrm_";
    let Some(rest) = name.strip_prefix("ansible_") else {
        return name.starts_with("_ansible_");
    };
    let is_real_fact = rest.starts_with("ssh_host_key_") && rest != "ssh_host_key_checking";
    let is_bridge = rest.ends_with("_bridge") || rest.ends_with("_gwbridge");
    EXACT.split(' ').any(|exact| exact == rest)
        || ["become_", "sudo_", "su_"]
            .iter()
            .any(|prefix| rest.starts_with(prefix))
        || rest.ends_with("_interpreter")
        || (PLUGINS.split(' ').any(|plugin| rest.starts_with(plugin))
            && !is_real_fact
            && !is_bridge)
}
