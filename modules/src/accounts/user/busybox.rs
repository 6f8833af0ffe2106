//! `user` on a host that has BusyBox in place of the shadow suite.

use std::collections::BTreeSet;

use tine_utils::os::accounts::Shadow;
use tine_utils::os::process::Program;
use tine_utils::paths;
use tine_utils::report::Result;

use super::{UpdatePassword, User, existing_group};

impl User {
    pub(super) fn creation_by_busybox(&self) -> Result<Vec<Program>> {
        if let Some(group) = &self.group {
            existing_group(group)?;
        }
        let adduser = (Program::required("adduser")?.arg("-D"))
            .option("-u", self.uid)
            .option("-G", self.group.as_ref())
            .option("-g", self.comment.as_ref())
            .option("-h", self.home.as_ref())
            .option("-s", self.shell.as_ref())
            .flag("-H", !self.create_home)
            .option("-k", self.skeleton.as_deref().map(paths::expand))
            .flag("-S", self.system)
            .args(self.login_settings());
        let mut commands = vec![adduser.arg(&self.name)];
        commands.extend(
            self.password
                .as_deref()
                .map(|password| self.set_password(password))
                .transpose()?,
        );
        commands.extend(self.busybox_moves(&BTreeSet::new(), &self.wanted_groups()?)?);
        Ok(commands)
    }

    /// BusyBox can change no more than groups and the password, and Ansible leaves the rest as it
    /// is.
    pub(super) fn modification_by_busybox(&self) -> Result<Vec<Program>> {
        let (current, wanted) = self.membership()?;
        let mut commands = if wanted.is_empty() {
            Vec::new()
        } else {
            self.busybox_moves(&current, &wanted)?
        };
        let is_new = |password: &&str| {
            Shadow::of(&self.name).is_none_or(|shadow| shadow.password() != *password)
        };
        let password = self
            .password
            .as_deref()
            .filter(|_| self.update_password == UpdatePassword::Always);
        commands.extend(
            password
                .filter(is_new)
                .map(|password| self.set_password(password))
                .transpose()?,
        );
        Ok(commands)
    }

    fn busybox_moves(
        &self,
        had: &BTreeSet<String>,
        has: &BTreeSet<String>,
    ) -> Result<Vec<Program>> {
        let joins = has.difference(had).map(|group| ("adduser", group));
        let moves = joins.chain(had.difference(has).map(|group| ("delgroup", group)));
        moves
            .map(|(tool, group)| Ok(Program::required(tool)?.args([&self.name, group])))
            .collect()
    }
}
