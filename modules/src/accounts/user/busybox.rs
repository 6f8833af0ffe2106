//! `user` on a host that has BusyBox in place of the shadow suite.

use std::collections::BTreeSet;

use tine_utils::args::Given;
use tine_utils::os::accounts::{self, Shadow};
use tine_utils::os::process::{Program, which};
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Result};
use tine_utils::surrogates;

use super::{UpdatePassword, User, existing_group};
use crate::files::write;
use crate::module::{Context, Plan};

const PASSWORD_FILE: &str = "/etc/passwd";

impl User {
    pub(super) fn creation_by_busybox(&self, context: &Context) -> Result<Vec<Program>> {
        self.check_shell(context);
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
        let password = match context.has(Change::BusyBoxEditsAccounts) {
            true => Some(self.password_field("")),
            false => self.password.clone(),
        };
        commands.extend(
            password
                .map(|password| self.set_password(&password))
                .transpose()?,
        );
        commands.extend(self.busybox_moves(&BTreeSet::new(), &self.wanted_groups()?)?);
        Ok(commands)
    }

    pub(super) fn plan_by_busybox<'a>(
        &'a self,
        found: accounts::User,
        plan: &mut Plan<'a>,
        context: &Context,
    ) -> Result<()> {
        let edits = context.has(Change::BusyBoxEditsAccounts);
        let group = self
            .group
            .as_deref()
            .filter(|_| edits)
            .map(existing_group)
            .transpose()?;
        self.check_shell(context);

        let (current, wanted) = self.membership()?;
        let mut commands = if wanted.is_empty() {
            Vec::new()
        } else {
            self.busybox_moves(&current, &wanted)?
        };
        commands.extend(
            self.new_password(edits)
                .map(|password| self.set_password(&password))
                .transpose()?,
        );
        commands.extend(self.home_move(&found, context));
        self.plan_commands(commands, plan);

        if edits {
            let gid = group.map_or(found.gid, |group| group.gid);
            plan.then(move |plan| self.plan_entry(&found, gid, plan));
        }
        Ok(())
    }

    fn check_shell(&self, context: &Context) {
        if let Some(shell) = self.shell.given()
            && context.has(Change::UserMovesHomeWithCare)
            && paths::read("/etc/shells")
                .is_some_and(|shells| !shells.lines().any(|line| line.trim() == shell))
        {
            context.warn(format!(
                "'{shell}' is not listed as a valid shell on the remote host."
            ));
        }
    }

    fn new_password(&self, heeds_lock: bool) -> Option<String> {
        let is_asked = self.password.is_some() || heeds_lock && self.password_lock.is_some();
        if !is_asked || self.update_password != UpdatePassword::Always {
            return None;
        }

        let shadow = Shadow::of(&self.name);
        let current = shadow.as_ref().map_or("", Shadow::password);
        let wanted = if heeds_lock {
            self.password_field(current)
        } else {
            self.password.clone()?
        };
        (wanted != current).then_some(wanted)
    }

    /// The hash with its lock. An account that is locked stays so unless the task says otherwise.
    fn password_field(&self, current: &str) -> String {
        let hash =
            self.password
                .as_deref()
                .unwrap_or(if current.is_empty() { "*" } else { current });
        match (self.password_lock, hash.strip_prefix('!')) {
            (Some(false), Some(unlocked)) if !unlocked.is_empty() => unlocked.to_owned(),
            (lock, None) if lock.unwrap_or(current.starts_with('!')) => format!("!{hash}"),
            _ => hash.to_owned(),
        }
    }

    fn home_move(&self, found: &accounts::User, context: &Context) -> Option<Program> {
        let home = self.home.as_ref().filter(|home| {
            self.move_home && **home != found.home && context.has(Change::UserMovesHomeWithCare)
        })?;
        let Some(usermod) = which("usermod") else {
            context.warn("usermod command not found, skipping home directory move");
            return None;
        };
        Some(Program::new(usermod).args(["-d", home, "-m", &self.name]))
    }

    /// BusyBox has no tool for the fields of an account.
    fn plan_entry<'a>(
        &'a self,
        found: &accounts::User,
        gid: u32,
        plan: &mut Plan<'a>,
    ) -> Result<()> {
        let texts = [
            self.comment.given().unwrap_or(&found.comment),
            self.home.given().unwrap_or(&found.home),
            self.shell.given().unwrap_or(&found.shell),
        ];
        if let Some(text) = texts.iter().find(|text| text.contains([':', '\n'])) {
            bail!("invalid field in {PASSWORD_FILE}: {text}");
        }
        let uid = self.uid.unwrap_or(found.uid.into());
        let start = format!("{}:", self.name);
        let entry = format!("{start}x:{uid}:{gid}:{}\n", texts.join(":"));

        let before = surrogates::decode(&std::fs::read(PASSWORD_FILE).at(PASSWORD_FILE)?);
        let is_outdated = |line: &str| line.starts_with(&start) && line.trim() != entry.trim();
        let after: String = before
            .split_inclusive('\n')
            .map(|line| if is_outdated(line) { &entry } else { line })
            .collect();

        if after != before {
            plan.change(move |host, _| {
                write::back_up(host, PASSWORD_FILE)?;
                write::replace(host, PASSWORD_FILE, &surrogates::encode(&after))
            });
        }
        Ok(())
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
