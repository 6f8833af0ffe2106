//! The names and defaults that settings had in earlier releases.

use tine_utils::release::{Change, Release};

use super::{Definition, Setting};

enum Former {
    Default(&'static str),
    /// For the environment, and for the file.
    Names(&'static str, &'static str),
}

/// What a setting was like before a change. A setting's latest change comes first.
#[rustfmt::skip]
const BEFORE: &[(Change, Setting, Former)] = &[
    (Change::NativeValues, Setting::Jinja2Native, Former::Default("false")),
    (Change::BooleanConditions, Setting::AllowBrokenConditionals, Former::Default("true")),
    (Change::NoCallbackWhitelist, Setting::CallbacksEnabled, Former::Names(
        "ANSIBLE_CALLBACK_WHITELIST ANSIBLE_CALLBACKS_ENABLED",
        "defaults.callback_whitelist defaults.callbacks_enabled",
    )),
    (Change::NoCollectionsPaths, Setting::CollectionsPaths, Former::Names(
        "ANSIBLE_COLLECTIONS_PATHS ANSIBLE_COLLECTIONS_PATH",
        "defaults.collections_paths defaults.collections_path",
    )),
    (Change::NoGatherSettings, Setting::FactPath,
        Former::Names("ANSIBLE_FACT_PATH", "defaults.fact_path")),
    (Change::NoGatherSettings, Setting::GatherSubset,
        Former::Names("ANSIBLE_GATHER_SUBSET", "defaults.gather_subset")),
    (Change::NoGatherSettings, Setting::GatherTimeout,
        Former::Names("ANSIBLE_GATHER_TIMEOUT", "defaults.gather_timeout")),
    (Change::IniInInventoryFolder, Setting::InventoryIgnoreExts,
        Former::Default(".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.ini,.cfg,.retry")),
    (Change::DiscoveryTo315, Setting::InterpreterPythonFallback, Former::Default(
        "python3.14,python3.13,python3.12,python3.11,python3.10,python3.9,/usr/bin/python3,python3",
    )),
    (Change::DiscoveryFrom39, Setting::InterpreterPythonFallback, Former::Default(
        "python3.13,python3.12,python3.11,python3.10,python3.9,python3.8,/usr/bin/python3,python3",
    )),
    (Change::DiscoveryFrom38, Setting::InterpreterPythonFallback, Former::Default(
        "python3.12,python3.11,python3.10,python3.9,python3.8,python3.7,/usr/bin/python3,python3",
    )),
    (Change::NoPythonTwo, Setting::InterpreterPythonFallback, Former::Default(
        "python3.12,python3.11,python3.10,python3.9,python3.8,python3.7,python3.6,\
         /usr/bin/python3,/usr/libexec/platform-python,python2.7,/usr/bin/python,python",
    )),
    (Change::DiscoveryTo312, Setting::InterpreterPythonFallback, Former::Default(
        "python3.11,python3.10,python3.9,python3.8,python3.7,python3.6,python3.5,\
         /usr/bin/python3,/usr/libexec/platform-python,python2.7,/usr/bin/python,python",
    )),
];

/// The settings that a release lists only with a change. They work under every release.
const ADDED: &[(Change, Setting)] = &[
    (Change::UnifiedResults, Setting::InjectInvocation),
    (
        Change::TasksMayKeepTerminal,
        Setting::WorkerSessionIsolation,
    ),
    (Change::SecretsAreMasked, Setting::SecretsInputFiles),
    (
        Change::ConfigCoversPlugins,
        Setting::AnsiballzPwshCompression,
    ),
];

/// The settings that a release lists only without a change.
const REMOVED: &[(Change, Setting)] = &[
    (Change::NoGatherSettings, Setting::FactPath),
    (Change::NoGatherSettings, Setting::GatherSubset),
    (Change::NoGatherSettings, Setting::GatherTimeout),
    (Change::NoParamikoSettings, Setting::ParamikoHostKeyAutoAdd),
    (Change::NoParamikoSettings, Setting::ParamikoLookForKeys),
    (Change::ConfigCoversPlugins, Setting::ConnectionPath),
    (Change::ConfigCoversPlugins, Setting::LibvirtLxcNoseclabel),
];

impl Setting {
    /// Those that have lost a name, each with the change that took it.
    pub fn renamed() -> impl Iterator<Item = (Setting, Change)> {
        let renamings = BEFORE
            .iter()
            .filter(|(.., former)| matches!(former, Former::Names(..)));
        renamings.map(|(change, setting, _)| (*setting, *change))
    }

    pub fn is_listed_in(self, release: Release) -> bool {
        let has_change = |table: &[(Change, Setting)]| {
            let (change, _) = table.iter().find(|(_, setting)| *setting == self)?;
            Some(release.has(*change))
        };
        has_change(ADDED) != Some(false) && has_change(REMOVED) != Some(true)
    }

    /// [`Setting::definition`] is that of the newest release.
    pub fn definition_in(self, release: Release) -> Definition {
        let mut definition = *self.definition();
        for (change, setting, former) in BEFORE {
            match former {
                _ if *setting != self || release.has(*change) => {}
                Former::Default(default) => definition.default = default,
                Former::Names(env, ini) => (definition.env, definition.ini) = (env, ini),
            }
        }
        definition
    }
}
