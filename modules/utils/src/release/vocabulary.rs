//! The keywords, plugins and options that only some releases have. tine takes them under every
//! release, and warns, since the playbook may fail for somebody who runs ansible-core.

use std::ops::RangeInclusive;

use super::Release;

#[derive(Clone, Copy)]
pub enum Subject {
    Keyword,
    Variable,
    Module,
    Filter,
    Test,
    Lookup,
}

/// A name, those of its options that are meant or none for the thing itself, and the minor versions
/// that have them. An option may be `name=value`.
type Entry = (&'static str, &'static [&'static str], RangeInclusive<u16>);

const NOW: u16 = u16::MAX;

const KEYWORDS: &[Entry] = &[
    ("break_when", &[], 18..=NOW),
    ("meta: end_role", &[], 18..=NOW),
    ("register, as a mapping", &[], 21..=NOW),
    ("validate_argspec", &[], 20..=NOW),
];

const VARIABLES: &[Entry] = &[("_task", &[], 21..=NOW)];

#[rustfmt::skip]
const MODULES: &[Entry] = &[
    ("apt", &["auto_install_module_deps"], 19..=NOW),
    ("blockinfile", &["append_newline", "prepend_newline"], 16..=NOW),
    ("blockinfile", &["encoding"], 20..=NOW),
    ("command", &["expand_argument_vars"], 16..=NOW),
    ("deb822_repository", &[], 15..=NOW),
    ("deb822_repository", &["install_python_debian"], 20..=NOW),
    ("deb822_repository", &["exclude", "include"], 21..=NOW),
    ("dnf", &["use_backend"], 15..=NOW),
    ("dnf", &["best"], 17..=NOW),
    ("find", &["exact_mode", "mode"], 16..=NOW),
    ("find", &["encoding"], 17..=NOW),
    ("find", &["limit"], 18..=NOW),
    ("find", &["checksum_algorithm"], 19..=NOW),
    ("git", &["gpg_allowlist"], 17..=NOW),
    ("git", &["gpg_whitelist"], 0..=20),
    ("group", &["force"], 15..=NOW),
    ("group", &["gid_max", "gid_min"], 18..=NOW),
    ("import_role", &["public"], 17..=NOW),
    ("include_role", &["rescuable"], 21..=NOW),
    ("lineinfile", &["encoding"], 20..=NOW),
    ("package_facts", &["manager=dnf", "manager=dnf5", "manager=yum", "manager=zypper"], 18..=NOW),
    ("pip", &["break_system_packages"], 17..=NOW),
    ("slurp", &["armor"], 21..=NOW),
    ("stat", &["get_selinux_context"], 20..=NOW),
    ("uri", &["follow_redirects=yes", "follow_redirects=no"], 0..=21),
    ("uri", &["follow_redirects=True", "follow_redirects=False"], 0..=21),
    ("user", &["password_expire_warn"], 16..=NOW),
    ("user", &["password_expire_account_disable", "uid_max", "uid_min"], 18..=NOW),
    ("yum_repository", &["countme", "excludepkgs"], 18..=NOW),
];

const FILTERS: &[Entry] = &[
    ("b64decode", &["urlsafe"], 19..=NOW),
    ("b64encode", &["urlsafe"], 19..=NOW),
    ("commonpath", &[], 15..=NOW),
    ("mask_secrets", &[], 22..=NOW),
    ("normpath", &[], 15..=NOW),
    ("regex_replace", &["count", "mandatory_count"], 17..=NOW),
    ("register_secret", &[], 22..=NOW),
    ("to_nice_yaml", &["vault_behavior"], 21..=NOW),
    ("to_yaml", &["vault_behavior"], 21..=NOW),
];

const TESTS: &[Entry] = &[("timedout", &[], 18..=NOW), ("vaulted_file", &[], 18..=NOW)];

const LOOKUPS: &[Entry] = &[
    ("config", &["show_origin"], 16..=NOW),
    ("csvfile", &["keycol"], 17..=NOW),
    ("ini", &["interpolation"], 18..=NOW),
    ("template", &["trim_blocks"], 19..=NOW),
];

impl Release {
    /// A warning for each thing in one use of `name` that this release lacks. `is_given` is asked
    /// about an option, and about its value if only that is lacking.
    pub fn objections(
        self,
        subject: Subject,
        name: &str,
        is_given: impl Fn(&str, Option<&str>) -> bool,
    ) -> Vec<String> {
        let (kind, entries) = match subject {
            Subject::Keyword => ("keyword", KEYWORDS),
            Subject::Variable => ("variable", VARIABLES),
            Subject::Module => ("module", MODULES),
            Subject::Filter => ("filter", FILTERS),
            Subject::Test => ("test", TESTS),
            Subject::Lookup => ("lookup", LOOKUPS),
        };
        let is_used = |option: &&&str| match option.split_once('=') {
            Some((option, value)) => is_given(option, Some(value)),
            None => is_given(option, None),
        };

        let mut warnings = Vec::new();
        for (owner, options, minors) in entries {
            if minors.contains(&self.minor) || *owner != name {
                continue;
            }
            let span = match *minors.end() {
                NOW => format!("came in {}", Release::two(*minors.start())),
                last => format!("is gone since {}", Release::two(last + 1)),
            };
            let mut warn = |what| {
                warnings.push(format!(
                    "{what} {span}. tine takes it, but ansible-core {self} does not."
                ))
            };

            if options.is_empty() {
                warn(format!("The {kind} `{name}`"));
            }
            for option in options.iter().filter(is_used) {
                warn(format!("The option `{option}` of the {kind} `{name}`"));
            }
        }
        warnings
    }
}
