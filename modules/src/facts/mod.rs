//! `setup`: facts about the host. They come from `/proc`, `/sys` and netlink wherever that gives
//! the same answer as the programs that Ansible starts.

mod devices;
pub mod distribution;
mod hardware;
mod local;
pub mod managers;
mod mount_facts;
mod mounts;
mod netlink;
mod network;
pub mod platform;
mod security;
mod session;
mod virtualization;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use tine_utils::paths;
use tine_utils::pattern::Glob;
use tine_utils::release::Change;
use tine_utils::report::{Report, Result};

use crate::module::{Context, Module, Plan};

pub use mount_facts::MountFacts;

args! {
    pub struct Setup {
        gather_subset: Vec<String> = ["all"],
        gather_timeout: i64 = 10,
        filter: Vec<String> = Vec::<String>::new(),
        #[path] fact_path: String = "/etc/ansible/facts.d",
    }
}

/// What a collector may need to know.
struct Survey<'a, 'link> {
    options: &'a Setup,
    context: &'a Context<'link>,
    python: std::cell::OnceCell<Option<platform::Python>>,
}

impl Survey<'_, '_> {
    fn python(&self) -> Option<&platform::Python> {
        self.python
            .get_or_init(|| platform::Python::find(self.context))
            .as_ref()
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(
            u32::try_from(self.options.gather_timeout)
                .ok()
                .filter(|seconds| *seconds > 0)
                .unwrap_or(10)
                .into(),
        )
    }
}

/// A subset of the facts.
struct Collector {
    name: &'static str,
    /// Part of the subset `min`.
    minimal: bool,
    /// Other names that select it, separated by spaces.
    aliases: &'static str,
    /// Subsets that come with it.
    brings: &'static [&'static str],
    collect: fn(&Survey) -> Report,
}

const fn minimal(
    name: &'static str,
    aliases: &'static str,
    collect: fn(&Survey) -> Report,
) -> Collector {
    Collector {
        name,
        minimal: true,
        aliases,
        brings: &[],
        collect,
    }
}

const fn optional(
    name: &'static str,
    aliases: &'static str,
    collect: fn(&Survey) -> Report,
) -> Collector {
    Collector {
        minimal: false,
        ..minimal(name, aliases, collect)
    }
}

const COLLECTORS: &[Collector] = &[
    minimal(
        "platform",
        "architecture kernel kernel_version machine machine_id python_version system",
        platform::collect,
    ),
    minimal(
        "distribution",
        "distribution_cpe_name distribution_major_version distribution_release distribution_version os_family",
        |survey| distribution::collect(survey.context),
    ),
    minimal("lsb", "", |_| report!("lsb": distribution::lsb())),
    minimal("selinux", "", security::selinux),
    minimal("apparmor", "", security::apparmor),
    optional(
        "chroot",
        "is_chroot",
        |_| report!("is_chroot": platform::is_chroot()),
    ),
    minimal(
        "fips",
        "",
        |_| report!("fips": value("/proc/sys/crypto/fips_enabled").as_deref() == Some("1")),
    ),
    minimal("python", "", platform::python),
    minimal(
        "caps",
        "system_capabilities system_capabilities_enforced",
        security::capabilities,
    ),
    Collector {
        brings: &["distribution"],
        ..minimal(
            "pkg_mgr",
            "",
            |survey| report!("pkg_mgr": managers::package_manager(survey.context)),
        )
    },
    Collector {
        brings: &["distribution", "platform"],
        ..minimal(
            "service_mgr",
            "",
            |_| report!("service_mgr": managers::service_manager()),
        )
    },
    minimal("cmdline", "", platform::kernel_arguments),
    minimal("date_time", "", session::date_time),
    minimal("env", "", session::environment),
    optional("loadavg", "", hardware::load),
    minimal(
        "ssh_pub_keys",
        "ssh_host_key_dsa_public ssh_host_key_ecdsa_public ssh_host_key_ed25519_public ssh_host_key_rsa_public \
         ssh_host_pub_keys",
        security::host_keys,
    ),
    minimal(
        "user",
        "effective_group_ids effective_user_id real_user_id user_dir user_gecos user_gid user_id user_shell user_uid",
        session::user,
    ),
    optional("systemd", "", managers::systemd),
    optional(
        "virtual",
        "virtualization_role virtualization_tech_guest virtualization_tech_host virtualization_type",
        virtualization::collect,
    ),
    Collector {
        brings: &["platform"],
        ..optional(
            "hardware",
            "devices mounts processor processor_cores processor_count",
            hardware::collect,
        )
    },
    minimal("dns", "", network::dns),
    optional("fibre_channel_wwn", "", devices::fibre_channel),
    optional("iscsi", "", devices::iscsi),
    optional("nvme", "", devices::nvme),
    Collector {
        brings: &["distribution", "platform"],
        ..optional(
            "network",
            "all_ipv4_addresses all_ipv6_addresses default_ipv4 default_ipv6 interfaces",
            network::collect,
        )
    },
    minimal("local", "", local::collect),
    optional("facter", "", local::facter),
    optional("ohai", "", local::ohai),
];

/// The facts that earlier releases lack.
const LATER: [(&str, Change); 3] = [
    ("locally_reachable_ips", Change::ReachableIpsFact),
    ("flags", Change::SystemdAndFlagsFacts),
    ("systemd", Change::SystemdAndFlagsFacts),
];

impl Collector {
    fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name]
            .into_iter()
            .chain(self.aliases.split_whitespace())
    }
}

impl Module for Setup {
    const USES_PYTHON: bool = true;

    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        if cfg!(target_arch = "s390x") {
            context.warn("tine does not gather the facts that only IBM Z has.");
        }
        let all = ["all".to_owned()];
        let subsets = if self.gather_subset.is_empty() {
            &all
        } else {
            &self.gather_subset[..]
        };

        let survey = Survey {
            options: self,
            context,
            python: Default::default(),
        };

        let mut facts = Vec::new();
        for collector in select(subsets)? {
            let prefix = if ["facter", "ohai"].contains(&collector.name) {
                collector.name
            } else {
                "ansible"
            };

            let is_later = |name: &str| LATER.iter().any(|it| it.0 == name && !context.has(it.1));
            let found = (collector.collect)(&survey)
                .into_iter()
                .filter(|(name, _)| !is_later(name));
            facts.extend(
                found.map(|(name, value)| (format!("{prefix}_{}", name.replace('-', "_")), value)),
            );
        }

        facts.extend([
            ("gather_subset".to_owned(), subsets.into()),
            ("module_setup".to_owned(), true.into()),
        ]);

        let filters = self.filters();
        let passes = |name: &str| filters.iter().any(|filter| filter.matches(name));
        let facts: Report = facts
            .into_iter()
            .filter(|(name, _)| filters.is_empty() || passes(name))
            .collect();
        Ok(report!("ansible_facts": facts).into())
    }
}

impl Setup {
    /// A filter may leave out the prefix `ansible_`.
    fn filters(&self) -> Vec<Glob> {
        let filters = self
            .filter
            .iter()
            .map(|filter| if filter.is_empty() { "*" } else { filter });
        let globs = filters.flat_map(|filter| [filter.to_owned(), format!("ansible_{filter}")]);
        globs.map(|glob| Glob::new(&glob)).collect()
    }
}

fn select(subsets: &[String]) -> Result<Vec<&'static Collector>> {
    let every: BTreeSet<&str> = COLLECTORS.iter().flat_map(Collector::names).collect();
    let least: BTreeSet<&str> = COLLECTORS
        .iter()
        .filter(|collector| collector.minimal)
        .map(|collector| collector.name)
        .collect();

    let mut chosen = least.clone();
    let mut excluded = BTreeSet::new();
    let mut named = BTreeSet::new();
    for subset in subsets {
        match subset.as_str() {
            "min" => {}
            "all" => chosen.extend(&every),
            "!min" => excluded.extend(&least),
            "!all" => excluded.extend(every.difference(&least)),
            name if let Some(name) = name.strip_prefix('!') => {
                excluded.insert(name);
                let found = COLLECTORS.iter().filter(|collector| collector.name == name);
                excluded.extend(found.flat_map(|collector| collector.aliases.split_whitespace()));
            }
            name if every.contains(name) => {
                named.insert(name);
            }
            name => {
                let every = Vec::from_iter(every).join(", ");
                bail!(
                    "Bad subset '{name}' given to Ansible. gather_subset options allowed: all, {every}"
                );
            }
        }
    }

    let mut chosen = &(&chosen - &excluded) | &named;
    let is_among = |names: &BTreeSet<&str>, collector: &Collector| {
        collector.names().any(|name| names.contains(name))
    };
    let brought: Vec<_> = COLLECTORS
        .iter()
        .filter(|collector| is_among(&chosen, collector))
        .flat_map(|collector| collector.brings)
        .collect();

    chosen.extend(brought);
    Ok(COLLECTORS
        .iter()
        .filter(|collector| is_among(&chosen, collector))
        .collect())
}

/// The trimmed contents of a file, unless it is missing or empty.
fn value(path: impl AsRef<Path>) -> Option<String> {
    paths::read(path)
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty())
}

fn number(path: impl AsRef<Path>) -> Option<i64> {
    value(path)?.parse().ok()
}

/// The trimmed halves of each line that has the separator.
fn pairs(text: &str, separator: char) -> impl DoubleEndedIterator<Item = (&str, &str)> + Clone {
    text.lines()
        .filter_map(move |line| line.split_once(separator))
        .map(|(key, value)| (key.trim(), value.trim()))
}

/// The value of the first line with this key, without quotes.
pub fn setting<'a>(text: &'a str, separator: char, name: &str) -> Option<&'a str> {
    pairs(text, separator)
        .find(|(key, _)| *key == name)
        .map(|(_, value)| value.trim_matches(['"', '\'']))
}
