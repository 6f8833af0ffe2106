//! The options that `dnf` and `dnf5` share, and the kinds of name that they take.

use tine_utils::args::{Given, Rule};
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{Failure, Result};

use crate::module::Context;
use crate::packages::rpm::{Database, Spec};
use crate::packages::wanted::Wanted;

choices! {
    pub enum State {
        Present = "present", Installed = "installed", Latest = "latest", Absent = "absent", Removed = "removed",
    }
}

args! {
    pub struct Options {
        pub allow_downgrade: bool = false,
        pub allowerasing: bool = false,
        pub autoremove: bool = false,
        pub best: Option<bool>,
        pub bugfix: bool = false,
        pub cacheonly: bool = false,
        pub conf_file: Option<String>,
        pub disable_excludes: Option<String>,
        pub disable_gpg_check: bool = false,
        pub disable_plugin: Vec<String> = Vec::<String>::new(),
        pub disablerepo: Vec<String> = Vec::<String>::new(),
        pub download_only: bool = false,
        pub download_dir: Option<String>,
        pub enable_plugin: Vec<String> = Vec::<String>::new(),
        pub enablerepo: Vec<String> = Vec::<String>::new(),
        pub exclude: Vec<String> = Vec::<String>::new(),
        installroot: String = "/",
        pub install_weak_deps: bool = true,
        pub list: Option<String>,
        #[aliases("pkg")] pub name: Vec<String> = Vec::<String>::new(),
        pub nobest: Option<bool>,
        pub releasever: Option<String>,
        pub security: bool = false,
        pub skip_broken: bool = false,
        #[choices("absent", "installed", "latest", "present", "removed")] state: Option<State>,
        #[aliases("expire-cache")] pub update_cache: bool = false,
        pub update_only: bool = false,
        pub validate_certs: bool = true,
        pub sslverify: bool = true,
    }
    without_effect {
        install_repoquery: bool = true,
        lock_timeout: i64 = 30,
    }
}

#[derive(Clone, Copy)]
pub enum Name<'a> {
    Package(Spec<'a>),
    /// Of a file that a package has.
    Path(Spec<'a>),
    /// A package's own file, or its URL.
    File(&'a str),
    /// Without the `@`. It may be an environment or a module too.
    Group(&'a str),
}

impl<'a> Name<'a> {
    /// Refuses whatever a program would take for an option.
    fn new(text: &'a str) -> Option<Self> {
        let is_plain =
            |it: &str| !it.starts_with(['-', '@']) && !it.contains(['\n', '*', '?', '[']);
        if let Some(group) = text.strip_prefix('@') {
            let is_group = is_plain(group) && !group.contains([':', '/']) && group == group.trim();
            return (is_group && !group.is_empty()).then_some(Self::Group(group));
        }

        if text.ends_with(".rpm") {
            (is_plain(text) && !text.contains(' ')).then_some(Self::File(text))
        } else if text.starts_with('/') {
            (is_plain(text) && !text.contains(' ')).then_some(Self::Path(Spec(text)))
        } else {
            Spec::new(text).map(Self::Package)
        }
    }
}

impl Options {
    pub const RULES: &[Rule] = &[
        Rule::Exclusive(&["name", "list"]),
        Rule::Exclusive(&["best", "nobest"]),
    ];
    pub const ORDER: &str = "allow_downgrade allowerasing autoremove best bugfix cacheonly conf_file \
        disable_excludes disable_gpg_check disable_plugin disablerepo download_only download_dir enable_plugin \
        enablerepo exclude installroot install_repoquery install_weak_deps list name nobest releasever security \
        skip_broken state update_cache update_only validate_certs sslverify lock_timeout";

    /// Fails for what is wrong on any host.
    pub fn check(&self, context: &Context) -> Result<()> {
        let is_old_option_given = context.given_args().contains_key("install_repoquery");
        if is_old_option_given
            && context.has(Change::YumIsDnf)
            && !context.has(Change::NoYumOptions)
        {
            let message =
                "Param 'install_repoquery' is deprecated. See the module docs for more information";
            context.deprecate(message, "2.20");
        }

        let is_several = |name: &&str| name.contains(' ') && !name.contains(['@', '>', '<', '=']);
        if self.texts().iter().any(is_several) {
            bail!(
                "It appears that a space separated string of packages was passed in as an argument. To operate \
                on several packages, pass a comma separated string of packages or a list of packages."
            );
        }
        if self.autoremove && self.state() != State::Absent {
            let failure = failure!("Autoremove should be used alone or with state=absent");
            return Err(failure.with("results", [(); 0]));
        }
        Ok(())
    }

    fn texts(&self) -> Vec<&str> {
        let texts: Vec<_> = items(&self.name).into_iter().map(str::trim).collect();
        if texts == [""] { Vec::new() } else { texts }
    }

    pub fn names(&self) -> Result<Vec<Name<'_>>> {
        let odd = |text| Failure::unsupported(format!("the name '{text}'"));
        let texts = self.texts().into_iter();
        texts
            .map(|it| Name::new(it).ok_or_else(|| odd(it)))
            .collect()
    }

    /// One of [`State::Present`], [`State::Latest`] and [`State::Absent`].
    pub fn state(&self) -> State {
        match self.state {
            Some(State::Absent | State::Removed) => State::Absent,
            None if self.autoremove => State::Absent,
            Some(State::Latest) => State::Latest,
            _ => State::Present,
        }
    }

    pub fn wanted(&self) -> Wanted {
        Wanted {
            latest: self.state() == State::Latest,
            only_upgrade: self.update_only,
            allow_downgrade: self.allow_downgrade,
        }
    }

    pub fn upgrades_all(&self) -> bool {
        self.state() == State::Latest && self.texts() == ["*"]
    }

    pub fn only_updates_cache(&self) -> bool {
        self.update_cache && self.texts().is_empty() && self.list.given().is_none()
    }

    pub fn best(&self) -> Option<bool> {
        self.nobest.map(|nobest| !nobest).or(self.best)
    }

    /// The flags that keep upgrades to some kinds of advisory.
    pub fn advisories(&self) -> Vec<&'static str> {
        let kinds = [(self.bugfix, "--bugfix"), (self.security, "--security")];
        kinds.iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    pub fn other_root(&self) -> Option<&str> {
        Some(self.installroot.as_str()).filter(|root| *root != "/")
    }

    pub fn database(&self) -> Result<Database<'_>> {
        match self.other_root() {
            Some(root) if !root.starts_with('/') || !paths::is_dir(root) => {
                Err(Failure::unsupported("an `installroot` that is no folder"))
            }
            root => Ok(Database { root }),
        }
    }
}

/// The items of a list whose entries may be lists with commas. As in Ansible, theirs go last.
pub fn items(entries: &[String]) -> Vec<&str> {
    let entries = entries.iter().map(String::as_str);
    let (lists, mut items): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.contains(','));
    items.extend(lists.iter().flat_map(|list| list.split(',')).map(str::trim));
    items
}
