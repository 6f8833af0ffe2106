//! Each module has the options that ansible-core documents, as recorded by `record_options.py`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tine_modules::MODULES;
use tine_utils::args::Param;

/// Where the documentation is not what ansible-core's module does, or describes its action.
const KNOWN: &[&str] = &[
    "apt.name",
    "apt.package",
    "command.executable",
    "command.free_form",
    "git.dest.required",
    "package_facts.manager.choices",
    "setup.gather_subset.default",
    "user.generate_ssh_key.default",
    "user.local.default",
    "user.ssh_key_bits.default",
    "user.ssh_key_comment.default",
];

/// What later releases have removed, and tine still knows.
const KEPT: &[&str] = &[
    "dnf.install_repoquery",
    "dnf5.install_repoquery",
    "git.gpg_allowlist.aliases",
    "stat.get_md5",
    "uri.follow_redirects.choices",
    "yum_repository.async",
    "yum_repository.deltarpm_metadata_percentage",
    "yum_repository.gpgcakey",
    "yum_repository.http_caching",
    "yum_repository.keepalive",
    "yum_repository.keepcache",
    "yum_repository.metadata_expire_filter",
    "yum_repository.mirrorlist_expire",
    "yum_repository.protect",
    "yum_repository.ssl_check_cert_permissions",
    "yum_repository.ui_repoid_vars",
];

fn as_documented(option: &Param) -> Value {
    json!({
        "type": option.kind, "elements": option.elements, "required": option.required,
        "default": option.default, "aliases": option.aliases, "choices": option.choices,
    })
}

/// The field, with the ways of saying "none" made one, and lists of words in order.
fn field(option: &Value, name: &str) -> Value {
    match (name, &option[name]) {
        ("type", Value::Null) => json!("str"),
        ("default", Value::String(word)) if option["type"] == "bool" => json!(word == "yes"),
        ("required", Value::Null) => json!(false),
        ("aliases" | "choices", words) => {
            json!(
                words
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(Value::to_string)
                    .collect::<BTreeSet<_>>()
            )
        }
        (_, value) => value.clone(),
    }
}

#[test]
fn options_are_those_of_ansible_core() {
    let recorded: Value = serde_json::from_str(include_str!("recorded/options.json")).unwrap();
    let mut differences = BTreeSet::new();
    for (module, documented) in recorded.as_object().unwrap() {
        let options = tine_modules::find(module).unwrap().arguments().options;
        let public = options
            .iter()
            .filter(|option| !option.name.starts_with('_'));
        let ours: Value = public
            .map(|option| (&option.name, as_documented(option)))
            .collect();
        for name in ours
            .as_object()
            .unwrap()
            .keys()
            .chain(documented.as_object().unwrap().keys())
        {
            if ours[name].is_null() || documented[name].is_null() {
                differences.insert(format!("{module}.{name}"));
                continue;
            }
            let fields = [
                "type", "elements", "required", "default", "aliases", "choices",
            ]
            .into_iter();
            let differing =
                fields.filter(|key| field(&ours[name], key) != field(&documented[name], key));
            differences.extend(differing.map(|key| format!("{module}.{name}.{key}")));
        }
    }
    assert_eq!(
        differences,
        KNOWN
            .iter()
            .chain(KEPT)
            .map(|known| known.to_string())
            .collect()
    );
}

#[test]
fn every_module_with_options_of_its_own_is_recorded() {
    let recorded: Value = serde_json::from_str(include_str!("recorded/options.json")).unwrap();
    let missing = MODULES
        .iter()
        .filter(|spec| recorded.get(spec.name).is_none() && !spec.arguments().options.is_empty());
    // The documented options of these belong to their actions.
    assert_eq!(missing.map(|spec| spec.name).collect::<Vec<_>>(), ["fetch"]);
}
