//! The options that every module which makes a file shares, and the one place that brings a path in
//! line with them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use tine_utils::os::accounts::{Group, User};
use tine_utils::os::process::{Program, which};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Failure, Report, Result};
use tine_utils::{errno, paths};

use super::{mode, selinux};
use crate::host::inode;
use crate::module::{Context, Plan, RunOn, WritableHost};

args! {
    pub struct Attributes {
        pub mode: Option<Value>,
        pub owner: Option<String>,
        pub group: Option<String>,
        seuser: Option<String>,
        serole: Option<String>,
        selevel: Option<String>,
        setype: Option<String>,
        #[aliases("attr")] attributes: Option<String>,
        #[fallback("ANSIBLE_UNSAFE_WRITES")] pub unsafe_writes: bool = false,
    }
}

/// Named values before and after a change.
#[derive(Clone, Default, Serialize)]
pub struct Differences {
    before: Report,
    after: Report,
    /// Whether they count as a change. A mode that the file system does not keep is none.
    #[serde(skip)]
    pub is_change: bool,
}

impl Differences {
    pub fn note(&mut self, key: &str, before: impl Serialize, after: impl Serialize) {
        self.before.set(key, before);
        self.after.set(key, after);
    }

    pub fn merge(&mut self, later: Differences) {
        self.before.merge(later.before);
        self.after.merge(later.after);
        self.is_change |= later.is_change;
    }

    pub fn is_empty(&self) -> bool {
        self.before.is_empty()
    }

    pub fn note_before(&mut self, key: &str, before: impl Serialize) {
        self.before.set(key, before);
    }
}

impl Attributes {
    pub fn with_mode(&self, mode: Option<Value>) -> Self {
        Self {
            mode,
            ..self.clone()
        }
    }

    /// Only the owner and the group.
    pub fn ownership(&self) -> Self {
        Self {
            owner: self.owner.clone(),
            group: self.group.clone(),
            ..Self::default()
        }
    }

    pub fn flags(letters: String) -> Self {
        Self {
            attributes: Some(letters),
            ..Self::default()
        }
    }

    /// How a path differs from these attributes. Links are not followed.
    pub fn differences(&self, path: &Path, context: &Context) -> Result<Differences> {
        // An earlier step, which check mode has left out, would have made the path.
        if context.check_mode && !path.exists() {
            let any_text = [&self.owner, &self.group, &self.attributes]
                .iter()
                .any(|text| text.is_some());
            return Ok(Differences {
                is_change: any_text || self.mode.is_some() || selinux::is_enabled(),
                ..Differences::default()
            });
        }
        self.visit(None, path, context.has(Change::ModeClausesChain))
    }

    /// Gives a path these attributes, and tells how it has differed.
    pub fn apply(&self, host: &WritableHost, path: impl AsRef<Path>) -> Result<Differences> {
        self.visit(
            Some(host),
            path.as_ref(),
            host.has(Change::ModeClausesChain),
        )
    }

    /// The one or the other, for [`Plan::reconcile`].
    pub fn reconcile(
        &self,
        host: Option<&WritableHost>,
        path: impl AsRef<Path>,
        context: &Context,
    ) -> Result<Differences> {
        match host {
            Some(host) => self.apply(host, path),
            None => self.differences(path.as_ref(), context),
        }
    }

    /// Plans to give a path these attributes, once the steps so far are done.
    pub fn plan<'a>(&self, path: impl Into<PathBuf>, plan: &mut Plan<'a>, context: &'a Context) {
        let attributes = self.clone();
        let path = path.into();
        plan.reconcile(move |host| {
            let differences = attributes.reconcile(host, &path, context)?;
            Ok(report!("changed": differences.is_change))
        });
    }

    /// Each attribute is compared only when those before it are set, since a new owner clears the
    /// setuid bit.
    fn visit(
        &self,
        host: Option<&WritableHost>,
        path: &Path,
        clauses_chain: bool,
    ) -> Result<Differences> {
        let mut target = Target {
            host,
            path,
            differences: Differences::default(),
        };

        target.ensure_context([&self.seuser, &self.serole, &self.setype, &self.selevel])?;
        if let Some(owner) = &self.owner {
            target.ensure_owner(owner)?;
        }
        if let Some(group) = &self.group {
            target.ensure_group(group)?;
        }
        if let Some(mode) = &self.mode {
            target.ensure_mode(mode, clauses_chain)?;
        }

        if let Some(flags) = &self.attributes {
            target.ensure_flags(flags)?;
        }
        Ok(target.differences)
    }
}

pub fn uid_of(owner: &str) -> Option<u32> {
    owner
        .trim()
        .parse()
        .ok()
        .or_else(|| Some(User::named(owner)?.uid))
}

pub fn gid_of(group: &str) -> Option<u32> {
    group
        .trim()
        .parse()
        .ok()
        .or_else(|| Some(Group::named(group)?.gid))
}

/// A path whose attributes are compared, and set too if there is a `host`.
struct Target<'a> {
    host: Option<&'a WritableHost>,
    path: &'a Path,
    differences: Differences,
}

impl<'a> Target<'a> {
    /// Records a difference, and gives the host if it is to be acted on.
    fn compare<T: Serialize + PartialEq>(
        &mut self,
        key: &str,
        current: T,
        wanted: T,
    ) -> Option<&'a WritableHost> {
        if current == wanted {
            return None;
        }

        self.differences.note(key, current, wanted);
        self.differences.is_change = true;
        self.host
    }

    fn fail(&self, message: impl std::fmt::Display) -> Failure {
        Failure::new(message).with("path", paths::text(self.path))
    }

    fn metadata(&self) -> Result<fs::Metadata> {
        fs::symlink_metadata(self.path).at(self.path)
    }

    fn ensure_context(&mut self, parts: [&Option<String>; 4]) -> Result<()> {
        let is_asked = parts.iter().any(|part| part.is_some());
        let Some(current) = is_asked.then(|| selinux::context(self.path)).flatten() else {
            return Ok(());
        };

        let mut wanted = current.clone();
        for (index, (slot, part)) in wanted.iter_mut().zip(parts).enumerate() {
            let part = match part.as_deref() {
                Some("_default") => {
                    selinux::default_context(self.path).and_then(|parts| parts.get(index).cloned())
                }
                _ => part.clone(),
            };
            if let Some(part) = part {
                *slot = part;
            }
        }

        if let Some(host) = self.compare("secontext", &current, &wanted) {
            let refuse = |error| {
                self.fail(format!(
                    "invalid selinux context: {}",
                    errno::numbered(&error)
                ))
            };
            self.differences.is_change =
                selinux::set_context(host, self.path, &wanted).map_err(refuse)?;
        }
        Ok(())
    }

    fn ensure_owner(&mut self, owner: &str) -> Result<()> {
        let uid = uid_of(owner)
            .ok_or_else(|| self.fail(format!("chown failed: failed to look up user {owner}")))?;
        if let Some(host) = self.compare("owner", self.metadata()?.uid(), uid) {
            host.lchown(self.path, Some(uid), None)
                .at(self.path)
                .map_err(|cause| self.fail("chown failed").because(cause))?;
        }
        Ok(())
    }

    fn ensure_group(&mut self, group: &str) -> Result<()> {
        let gid = gid_of(group)
            .ok_or_else(|| self.fail(format!("chgrp failed: failed to look up group {group}")))?;
        if let Some(host) = self.compare("group", self.metadata()?.gid(), gid) {
            host.lchown(self.path, None, Some(gid))
                .at(self.path)
                .map_err(|cause| self.fail("chgrp failed").because(cause))?;
        }
        Ok(())
    }

    fn ensure_mode(&mut self, wanted: &Value, clauses_chain: bool) -> Result<()> {
        let found = self.metadata()?;
        let changed_before = self.differences.is_change;
        let bits = mode::resolve(wanted, found.mode(), found.is_dir(), clauses_chain).map_err(
            |details| {
                self.fail("mode must be in octal or symbolic form")
                    .with("details", details)
            },
        )?;

        if let Some(host) = self.compare("mode", mode::octal(found.mode()), mode::octal(bits)) {
            // A link has no mode of its own, and some file systems keep none: only what takes
            // effect is a change.
            if !found.is_symlink() {
                host.chmod(self.path, bits).at(self.path)?;
            }
            self.differences.is_change = changed_before || self.metadata()?.mode() != found.mode();
        }
        Ok(())
    }

    /// As in Ansible, `+i` is a change on a file that has other flags too, and `-i` always is.
    fn ensure_flags(&mut self, wanted: &str) -> Result<()> {
        let (operator, letters) = if wanted.starts_with(['+', '-']) {
            wanted.split_at(1)
        } else {
            ("=", wanted)
        };

        let current = inode::flags(self.path);
        let is_settled =
            letters.is_empty() || operator != "-" && current.as_deref() == Some(letters);
        let Some(chattr) = which("chattr").filter(|_| !is_settled) else {
            return Ok(());
        };

        let change = format!("{operator}{letters}");
        if let Some(host) = self.compare("attributes", current.as_ref(), Some(&change)) {
            let output = Program::new(chattr)
                .arg(change)
                .arg(paths::text(Path::new(".").join(self.path)))
                .run_on(host)?;
            if !output.succeeded() || !output.stderr.is_empty() {
                let details = format!(
                    "Error while setting attributes: {}{}",
                    output.stdout, output.stderr
                );
                return Err(self.fail("chattr failed").with("details", details));
            }
        }
        Ok(())
    }
}
