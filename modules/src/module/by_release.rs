//! How the handling of every module's arguments differs between releases.

use serde_json::{Map, Value, json};
use tine_utils::args::{ArgumentSpec, Param, Type};
use tine_utils::release::Change;
use tine_utils::report::Result;

use super::Context;

/// Options that work under every release, though ansible-core has them only since a change.
const ADDED: &[(&str, &str, Change)] = &[
    ("blockinfile", "encoding", Change::EncodingOptions),
    ("deb822_repository", "exclude", Change::ArmorOptions),
    ("deb822_repository", "include", Change::ArmorOptions),
    (
        "deb822_repository",
        "install_python_debian",
        Change::EncodingOptions,
    ),
    ("dnf", "best", Change::DnfHeedsBest),
    ("lineinfile", "encoding", Change::EncodingOptions),
    ("slurp", "armor", Change::ArmorOptions),
    ("stat", "get_selinux_context", Change::EncodingOptions),
];

/// The same for those that it had only until then.
const REMOVED: &[(&str, &str, Change)] = &[
    ("dnf", "install_repoquery", Change::NoYumOptions),
    ("dnf5", "install_repoquery", Change::NoYumOptions),
    ("stat", "get_md5", Change::NoGetMd5),
    ("yum_repository", "keepcache", Change::NoYumOptions),
    ("yum_repository", "async", Change::NoIdleRepoOptions),
    (
        "yum_repository",
        "deltarpm_metadata_percentage",
        Change::NoIdleRepoOptions,
    ),
    ("yum_repository", "gpgcakey", Change::NoIdleRepoOptions),
    ("yum_repository", "http_caching", Change::NoIdleRepoOptions),
    ("yum_repository", "keepalive", Change::NoIdleRepoOptions),
    (
        "yum_repository",
        "metadata_expire_filter",
        Change::NoIdleRepoOptions,
    ),
    (
        "yum_repository",
        "mirrorlist_expire",
        Change::NoIdleRepoOptions,
    ),
    ("yum_repository", "protect", Change::NoIdleRepoOptions),
    (
        "yum_repository",
        "ssl_check_cert_permissions",
        Change::NoIdleRepoOptions,
    ),
    (
        "yum_repository",
        "ui_repoid_vars",
        Change::NoIdleRepoOptions,
    ),
];

/// The options that are not to be shown, since the release lacks them and the task has left them
/// alone. `module` may be a full name.
pub(super) fn unused_strangers(
    module: &str,
    options: &[Param],
    args: &Map<String, Value>,
    context: &Context,
) -> Vec<&'static str> {
    let module = module.rsplit('.').next();
    let future = ADDED.iter().filter(|(.., change)| !context.has(*change));
    let past = REMOVED.iter().filter(|(.., change)| context.has(*change));

    let is_unused = |name: &&str| {
        let option = options.iter().find(|option| option.name == *name);
        args.get(*name).filter(|value| !value.is_null())
            == option.and_then(|option| option.default.as_ref())
    };
    future
        .chain(past)
        .filter(|(owner, ..)| Some(*owner) == module)
        .map(|(_, name, _)| *name)
        .filter(is_unused)
        .collect()
}

/// Treats a null for an option that must have a value as the older releases do.
pub(super) fn settle_nulls(
    spec: &ArgumentSpec,
    args: &mut Map<String, Value>,
    context: &Context,
) -> Result<()> {
    if context.has(Change::NullIsEmptyText) {
        return Ok(());
    }

    for (name, value) in args.iter_mut().filter(|(_, value)| value.is_null()) {
        let Some(option) = spec
            .option(name)
            .filter(|option| option.required || option.default.is_some())
        else {
            continue;
        };

        match (&option.kind, context.has(Change::NullIsChecked)) {
            (Type::Str | Type::Path, true) => bail!(
                "argument '{}' is of type <class 'NoneType'> and we were unable to convert to {}: \
                 'None' is not a string and conversion is not allowed",
                option.name,
                option.kind
            ),
            // The null reached the module, which took it for false or empty.
            (Type::Bool, false) => *value = json!(false),
            (Type::Int, false) => *value = json!(0),
            (Type::List, false) => *value = json!([]),
            (Type::Dict, false) => *value = json!({}),
            _ => {}
        }
    }
    Ok(())
}
