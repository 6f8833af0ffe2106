//! The options that every module which makes a file shares, and the one place that brings a path in
//! line with them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;
use tine_utils::os::accounts::{Group, User};
use tine_utils::os::process::{Program, which};
use tine_utils::report::{AtPath, Failure, Report, Result};
use tine_utils::{errno, paths};

use super::{mode, selinux};
use crate::host::inode;
use crate::module::Context;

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
}

impl Differences {
    pub fn note(&mut self, key: &str, before: impl Serialize, after: impl Serialize) {
        self.before.set(key, before);
        self.after.set(key, after);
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

    /// Gives a path these attributes, unless in check mode, and says whether any differed. Links
    /// are not followed.
    pub fn ensure(&self, path: impl AsRef<Path>, context: &Context) -> Result<bool> {
        self.ensure_noting(path.as_ref(), context, &mut Differences::default())
    }

    pub fn ensure_noting(
        &self,
        path: &Path,
        context: &Context,
        differences: &mut Differences,
    ) -> Result<bool> {
        if context.check_mode && !path.exists() {
            let any_text = [&self.owner, &self.group, &self.attributes]
                .iter()
                .any(|text| text.is_some());
            return Ok(any_text || self.mode.is_some() || selinux::is_enabled());
        }
        let mut target = Target {
            path,
            check_mode: context.check_mode,
            differences,
            changed: false,
        };
        target.ensure_context([&self.seuser, &self.serole, &self.setype, &self.selevel])?;
        if let Some(owner) = &self.owner {
            target.ensure_owner(owner)?;
        }
        if let Some(group) = &self.group {
            target.ensure_group(group)?;
        }
        if let Some(mode) = &self.mode {
            target.ensure_mode(mode)?;
        }
        if let Some(flags) = &self.attributes {
            target.ensure_flags(flags)?;
        }
        Ok(target.changed)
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

struct Target<'a> {
    path: &'a Path,
    check_mode: bool,
    differences: &'a mut Differences,
    changed: bool,
}

impl Target<'_> {
    /// Records a difference, and says whether to act on it.
    fn must_change<T: Serialize + PartialEq>(&mut self, key: &str, current: T, wanted: T) -> bool {
        let differs = current != wanted;
        if differs {
            self.differences.note(key, current, wanted);
            self.changed = true;
        }
        differs && !self.check_mode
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
        if self.must_change("secontext", &current, &wanted) {
            let refuse = |error| {
                self.fail(format!(
                    "invalid selinux context: {}",
                    errno::numbered(&error)
                ))
            };
            self.changed = selinux::set_context(self.path, &wanted).map_err(refuse)?;
        }
        Ok(())
    }

    fn ensure_owner(&mut self, owner: &str) -> Result<()> {
        let uid = uid_of(owner)
            .ok_or_else(|| self.fail(format!("chown failed: failed to look up user {owner}")))?;
        if self.must_change("owner", self.metadata()?.uid(), uid) {
            lchown(self.path, Some(uid), None)
                .at(self.path)
                .map_err(|cause| self.fail("chown failed").because(cause))?;
        }
        Ok(())
    }

    fn ensure_group(&mut self, group: &str) -> Result<()> {
        let gid = gid_of(group)
            .ok_or_else(|| self.fail(format!("chgrp failed: failed to look up group {group}")))?;
        if self.must_change("group", self.metadata()?.gid(), gid) {
            lchown(self.path, None, Some(gid))
                .at(self.path)
                .map_err(|cause| self.fail("chgrp failed").because(cause))?;
        }
        Ok(())
    }

    fn ensure_mode(&mut self, wanted: &Value) -> Result<()> {
        let (found, changed_before) = (self.metadata()?, self.changed);
        let bits = mode::resolve(wanted, found.mode(), found.is_dir()).map_err(|details| {
            self.fail("mode must be in octal or symbolic form")
                .with("details", details)
        })?;
        if self.must_change("mode", mode::octal(found.mode()), mode::octal(bits)) {
            // A link has no mode of its own, and some file systems keep none: only what takes
            // effect is a change.
            if !found.is_symlink() {
                fs::set_permissions(self.path, Permissions::from_mode(bits)).at(self.path)?;
            }
            self.changed = changed_before || self.metadata()?.mode() != found.mode();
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
        if self.must_change("attributes", current.as_ref(), Some(&change)) {
            let output = Program::new(chattr)
                .arg(change)
                .arg(paths::text(Path::new(".").join(self.path)))
                .run()?;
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
