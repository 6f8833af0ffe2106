//! `yum_repository`: keeps one section of a `.repo` file.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Map, Value, json};
use tine_utils::args::{self, Arg, Param, Presence, Rule};
use tine_utils::configparser::{Dialect, Ini};
use tine_utils::release::Change;
use tine_utils::report::{Failure, Result};
use tine_utils::value::Origin;
use tine_utils::{errno, paths};

use crate::files::attributes::Attributes;
use crate::module::{Context, Module, Plan, WritableHost};

args! {
    pub struct YumRepository {
        settings: Settings,
        file: Option<String>,
        name: String,
        #[path] reposdir: String = "/etc/yum.repos.d",
        #[choices("present", "absent")] state: Presence = "present",
        attributes: Attributes,
    }
}

args! {
    /// The options that become lines of the file.
    struct Written {}
    without_effect {
        bandwidth: Option<String>,
        baseurl: Option<Vec<String>>,
        cost: Option<String>,
        countme: Option<bool>,
        deltarpm_percentage: Option<String>,
        description: Option<String>,
        enabled: Option<bool>,
        enablegroups: Option<bool>,
        #[aliases("excludepkgs")] exclude: Option<Vec<String>>,
        #[choices("roundrobin", "priority")] failovermethod: Option<String>,
        gpgcheck: Option<bool>,
        gpgkey: Option<Vec<String>>,
        module_hotfixes: Option<bool>,
        include: Option<String>,
        includepkgs: Option<Vec<String>>,
        #[choices("4", "6", "IPv4", "IPv6", "whatever")] ip_resolve: Option<String>,
        metadata_expire: Option<String>,
        metalink: Option<String>,
        mirrorlist: Option<String>,
        #[no_log] password: Option<String>,
        priority: Option<String>,
        proxy: Option<String>,
        #[no_log] proxy_password: Option<String>,
        proxy_username: Option<String>,
        repo_gpgcheck: Option<bool>,
        retries: Option<String>,
        s3_enabled: Option<bool>,
        skip_if_unavailable: Option<bool>,
        #[aliases("ca_cert")] sslcacert: Option<String>,
        #[aliases("client_cert")] sslclientcert: Option<String>,
        #[aliases("client_key")] sslclientkey: Option<String>,
        #[aliases("validate_certs")] sslverify: Option<bool>,
        throttle: Option<String>,
        timeout: Option<String>,
        username: Option<String>,
    }
}

args! {
    /// Those that Ansible warns of, or has removed.
    struct Deprecated {}
    without_effect {
        r#async: Option<bool>,
        deltarpm_metadata_percentage: Option<String>,
        gpgcakey: Option<String>,
        #[choices("all", "packages", "none")] http_caching: Option<String>,
        keepalive: Option<bool>,
        #[choices("0", "1")] keepcache: Option<String>,
        #[choices("never", "read-only:past", "read-only:present", "read-only:future")]
        metadata_expire_filter: Option<String>,
        mirrorlist_expire: Option<String>,
        protect: Option<bool>,
        ssl_check_cert_permissions: Option<bool>,
        ui_repoid_vars: Option<String>,
    }
}

type Lines = Vec<(String, String)>;

#[derive(Clone, Default)]
struct Settings {
    lines: Lines,
    deprecated: Vec<String>,
}

impl Arg for Settings {
    fn declare(param: Param, options: &mut Vec<Param>) {
        Written::declare(param.clone(), options);
        Deprecated::declare(param, options);
    }

    fn read(_: &str, args: &Map<String, Value>) -> Self {
        let given = |options: Vec<Param>| {
            options.into_iter().filter_map(|option| {
                let value = args.get(&option.name).filter(|value| !value.is_null())?;
                Some((option.name, value))
            })
        };
        let written = given(args::options::<Written>()).chain(given(args::options::<Deprecated>()));
        let mut lines: Lines = written
            .map(|(option, value)| line(&option, value))
            .collect();
        lines.sort();

        let deprecated = given(args::options::<Deprecated>());
        Self {
            lines,
            deprecated: deprecated.map(|(option, _)| option).collect(),
        }
    }
}

fn line(option: &str, value: &Value) -> (String, String) {
    let (key, separator) = match option {
        "description" => ("name", ""),
        "baseurl" | "gpgkey" => (option, "\n"),
        _ => (option, " "),
    };
    let text = match value {
        Value::Bool(flag) => u8::from(*flag).to_string(),
        Value::Array(items) => {
            Vec::from_iter(items.iter().filter_map(Value::as_str)).join(separator)
        }
        _ => value.as_str().unwrap_or_default().to_owned(),
    };
    (key.to_owned(), text)
}

impl Module for YumRepository {
    const RULES: &[Rule] = &[
        Rule::OneRequiredIf("state", "present", &["baseurl", "mirrorlist", "metalink"]),
        Rule::RequiredIf("state", "present", &["description"]),
    ];
    const OPTION_ORDER: &str = "bandwidth baseurl cost countme deltarpm_metadata_percentage deltarpm_percentage \
        description enabled enablegroups exclude failovermethod file gpgcakey gpgcheck gpgkey module_hotfixes \
        http_caching include includepkgs ip_resolve keepalive keepcache metadata_expire metadata_expire_filter \
        metalink mirrorlist mirrorlist_expire name password priority protect proxy proxy_password proxy_username \
        repo_gpgcheck reposdir retries s3_enabled skip_if_unavailable sslcacert ssl_check_cert_permissions \
        sslclientcert sslclientkey sslverify state throttle timeout ui_repoid_vars username async";

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        if !paths::is_dir(&self.reposdir) {
            bail!("Repo directory '{}' does not exist.", self.reposdir);
        }

        let file = self.file.as_ref().unwrap_or(&self.name);
        let path = paths::join(&self.reposdir, &format!("{file}.repo"));
        let mut repositories = Repositories::read(&path)?;

        let before = repositories.sorted_text();
        repositories.sections.retain(|(name, _)| *name != self.name);
        if self.state == Presence::Present {
            if self.name == DEFAULT {
                bail!("A repository cannot have the name '{DEFAULT}'.");
            }
            self.settings
                .deprecated
                .iter()
                .for_each(|option| deprecate(option, context));
            repositories
                .sections
                .push((self.name.clone(), self.settings.lines.clone()));
        }
        let after = repositories.sorted_text();

        let diff =
            json!({"before_header": path, "before": before, "after_header": path, "after": after});
        let mut plan = Plan::from(
            report!("changed": false, "repo": self.name, "state": self.state, "diff": diff),
        );
        if before != after {
            let path = path.clone();
            plan.change(move |host, _| repositories.save(host, &path));
        }
        plan.then(move |plan| {
            if paths::is_file(&path) {
                self.attributes.plan(path, plan, context);
            }
            Ok(())
        });
        Ok(plan)
    }
}

fn deprecate(option: &str, context: &Context) {
    let gives_reasons = context.has(Change::IdleRepoOptionsDeprecated);
    let (reason, version) = match option {
        "keepcache" if context.has(Change::NoYumOptions) => return,
        "keepcache" if !gives_reasons => (".", "2.20"),
        "keepcache" => (" as it is only valid in the main configuration.", "2.20"),
        _ if !gives_reasons || context.has(Change::NoIdleRepoOptions) => return,
        "async" => (
            " as it has been removed on systems supported by ansible-core",
            "2.22",
        ),
        _ => (
            " as it has no effect with dnf as an underlying package manager.",
            "2.22",
        ),
    };
    context.deprecate(
        &format!("'{option}' parameter is deprecated{reason}"),
        version,
    );
}

/// The section whose lines all others inherit.
const DEFAULT: &str = "DEFAULT";

/// What is in a file. Its comments are lost, as they are in Ansible.
#[derive(Default)]
struct Repositories {
    defaults: Lines,
    sections: Vec<(String, Lines)>,
}

impl Repositories {
    /// As in Ansible, a file that cannot be opened counts as empty.
    fn read(path: &str) -> Result<Self> {
        let Some(Ok(bytes)) = paths::is_file(path).then(|| fs::read(path)) else {
            return Ok(Self::default());
        };
        let malformed = |reason: &str| failure!("Cannot read {path}: {reason}");
        let text = String::from_utf8(bytes).map_err(|_| malformed("It is not UTF-8."))?;
        let ini = Ini::parse_dialect(&text, &Origin::new(path), Dialect::default());
        let ini = ini.map_err(|fault| malformed(&fault.message))?;

        let mut names = ini.sections().chain([DEFAULT]);
        if names.any(|name| name.is_empty() || ini.own_keys(name).any(str::is_empty)) {
            return Err(malformed("A section or a key has no name."));
        }
        if text.starts_with('\u{feff}') {
            return Err(malformed("It starts with a byte order mark."));
        }

        let lines = |name| {
            let line = |key: &str| Some((key.to_owned(), ini.get(name, key)?.to_string()));
            ini.own_keys(name).filter_map(line).collect()
        };
        Ok(Self {
            defaults: lines(DEFAULT),
            sections: ini
                .sections()
                .map(|name| (name.to_owned(), lines(name)))
                .collect(),
        })
    }

    /// What is compared, and shown as the diff.
    fn sorted_text(&self) -> String {
        let sorted = BTreeMap::from_iter(self.sections.clone()).into_iter();
        let with_defaults = |(name, lines): (String, Lines)| {
            let lines = BTreeMap::from_iter(self.defaults.iter().cloned().chain(lines));
            section_text(&name, &Vec::from_iter(lines), "\n")
        };
        sorted.map(with_defaults).collect()
    }

    fn text(&self) -> String {
        let defaults = Some((DEFAULT, &self.defaults)).filter(|(_, lines)| !lines.is_empty());
        let others = self
            .sections
            .iter()
            .map(|(name, lines)| (name.as_str(), lines));
        let sections = defaults.into_iter().chain(others);
        sections
            .map(|(name, lines)| section_text(name, lines, "\n\t"))
            .collect()
    }

    fn save(&self, host: &WritableHost, path: &str) -> Result<()> {
        let (outcome, message) = match self.sections.is_empty() {
            true => (
                host.remove_file(path),
                format!("Cannot remove empty repo file {path}."),
            ),
            false => (
                host.write(path, self.text()),
                format!("Problems handling file '{path}'."),
            ),
        };
        outcome
            .map_err(|error| Failure::new(message).with("details", errno::os_error(&error, path)))
    }
}

fn section_text(name: &str, lines: &Lines, newline_in_value: &str) -> String {
    let mut text = format!("[{name}]\n");
    for (key, value) in lines {
        text += &format!("{key} = {}\n", value.replace('\n', newline_in_value));
    }
    text + "\n"
}
