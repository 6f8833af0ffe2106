//! `user`: adds, changes and removes an account.

mod busybox;

use std::collections::BTreeSet;

use chrono::DateTime;
use tine_utils::args::{Given, Presence};
use tine_utils::os::accounts::{self, Days, Group, Shadow};
use tine_utils::os::process::Program;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{Failure, Report, Result};

use super::ssh_key::SshKey;
use super::{home, run_tools, tool, uses_busybox};
use crate::files::selinux;
use crate::module::{Context, Module, Plan, WritableHost};

/// Homes that say that an account has none.
const PLACEHOLDER_HOMES: [&str; 3] = ["/nonexistent", "/dev/null", "/var/empty"];

choices! {
    enum UpdatePassword { Always = "always", OnCreate = "on_create" }
}

args! {
    pub struct User {
        state: Presence = "present",
        #[aliases("user")] name: String,
        uid: Option<i64>,
        non_unique: bool = false,
        group: Option<String>,
        groups: Option<Vec<String>>,
        comment: Option<String>,
        #[path] home: Option<String>,
        #[path] shell: Option<String>,
        #[no_log] password: Option<String>,
        password_expire_max: Option<i64>,
        password_expire_min: Option<i64>,
        password_expire_warn: Option<i64>,
        password_expire_account_disable: Option<i64>,
        seuser: Option<String>,
        force: bool = false,
        remove: bool = false,
        #[aliases("createhome")] create_home: bool = true,
        skeleton: Option<String>,
        system: bool = false,
        move_home: bool = false,
        append: bool = false,
        ssh_key: SshKey,
        update_password: UpdatePassword = "always",
        expires: Option<f64>,
        password_lock: Option<bool>,
        local: Option<bool>,
        umask: Option<String>,
        uid_min: Option<i64>,
        uid_max: Option<i64>,
    }
    without_effect {
        login_class: Option<String>,
        hidden: Option<bool>,
        profile: Option<String>,
        authorization: Option<String>,
        role: Option<String>,
    }
}

impl Module for User {
    const OPTION_ORDER: &str = "state name uid non_unique group groups comment home shell password login_class \
        password_expire_max password_expire_min password_expire_warn hidden seuser force \
        remove create_home skeleton system move_home append generate_ssh_key ssh_key_bits \
        ssh_key_type ssh_key_file ssh_key_comment ssh_key_passphrase update_password expires \
        password_lock local profile authorization role umask password_expire_account_disable";
    const RESULT_ORDER: &str = "name state append move_home changed *";

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        self.check_options(context)?;
        let found = self.find();
        if found.is_some() == (self.state == Presence::Present) {
            return self.plan_from(found, context);
        }

        // In check mode Ansible says no more of an account that is to come or go.
        Ok(Plan::unforeseen(report!("changed": true), |host| {
            host.carry_out(self.plan_from(found, context)?)
        }))
    }
}

impl User {
    fn plan_from<'a>(
        &'a self,
        found: Option<accounts::User>,
        context: &'a Context,
    ) -> Result<Plan<'a>> {
        let mut plan =
            Plan::from(report!("name": self.name, "state": self.state, "changed": false));
        match (self.state, found) {
            (Presence::Absent, None) => return Ok(plan),
            (Presence::Absent, Some(_)) => {
                let userdel = if uses_busybox() {
                    Program::required("deluser")?.flag("--remove-home", self.remove)
                } else {
                    self.tool("userdel")?
                        .flag("-f", self.force && !self.is_local())
                        .flag("-r", self.remove)
                };
                plan.report
                    .merge(report!("force": self.force, "remove": self.remove));
                plan.change(move |host, report| self.run(host, &[userdel.arg(&self.name)], report));
                return Ok(plan);
            }
            (Presence::Present, None) => {
                let commands = if uses_busybox() {
                    self.creation_by_busybox(context)
                } else {
                    self.creation(context)
                }?;
                plan.report
                    .merge(report!("system": self.system, "create_home": self.create_home));
                plan.change(move |host, report| self.create(host, &commands, report));
            }
            (Presence::Present, Some(found)) => {
                plan.report
                    .merge(report!("append": self.append, "move_home": self.move_home));
                if uses_busybox() {
                    self.plan_by_busybox(found, &mut plan, context)?;
                } else {
                    let commands = self.modification(&found, self.moves_home(&found, context))?;
                    self.plan_commands(commands, &mut plan);
                }
            }
        }

        plan.then(move |plan| self.furnish(plan, context));
        Ok(plan)
    }

    fn plan_commands<'a>(&'a self, commands: Vec<Program>, plan: &mut Plan<'a>) {
        if !commands.is_empty() {
            plan.change(move |host, report| self.run(host, &commands, report));
        }
    }

    fn moves_home(&self, found: &accounts::User, context: &Context) -> bool {
        let old = &found.home;
        if !self.move_home || self.home.as_ref().is_none_or(|home| home == old) {
            return false;
        }

        let is_hopeless =
            self.is_local() && !paths::exists(old) && context.has(Change::UserMovesHomeWithCare);
        if is_hopeless {
            context.warn(format!(
                "Ignoring move_home since home directory {old} does not exist, but local is true"
            ));
        }
        !is_hopeless
    }

    fn seuser(&self, context: &Context) -> Option<&String> {
        self.seuser
            .as_ref()
            .filter(|_| !context.has(Change::SeuserNeedsSelinux) || selinux::is_enabled())
    }

    fn is_local(&self) -> bool {
        self.local == Some(true)
    }

    fn tool(&self, name: &str) -> Result<Program> {
        tool(name, self.is_local())
    }

    fn find(&self) -> Option<accounts::User> {
        (!self.is_local() || accounts::is_local("passwd", &self.name))
            .then(|| accounts::User::named(&self.name))?
    }

    fn check_options(&self, context: &Context) -> Result<()> {
        let mut groups = self
            .groups
            .iter()
            .flatten()
            .flat_map(|names| names.split(','));
        if !context.has(Change::GroupNumbersMatch)
            && groups.any(|it| it.trim().parse::<u32>().is_ok())
        {
            context.warn("For `groups` that are given by number, ansible-core 2.14 reports a change on every run.");
        }
        let needs_groups = context.has(Change::AppendNeedsGroups);
        if needs_groups && self.append && !context.given_args().contains_key("groups") {
            bail!("append is True but all of the following are missing: groups");
        }

        let given = [
            ("umask", self.umask.is_some()),
            ("uid_min", self.uid_min.is_some()),
            ("uid_max", self.uid_max.is_some()),
        ];

        if let Some((option, _)) = given
            .iter()
            .find(|(_, is_given)| *is_given && self.is_local())
        {
            bail!("'{option}' can not be used with 'local'");
        }
        if self.append && self.groups.is_none() && !needs_groups {
            context.warn(
                "'append' is set, but no 'groups' are specified. Use 'groups' for appending new groups.\
                 This will change to an error in Ansible 2.14.",
            );
        }

        if self
            .password
            .given()
            .is_some_and(|password| !looks_hashed(password))
        {
            context.warn(
                "The input password appears not to have been hashed. \
                 The 'password' argument must be encrypted for this module to work properly.",
            );
        }
        if let Some(seuser) = &self.seuser
            && self.seuser(context).is_none()
        {
            context.warn(format!(
                "'seuser' is set to '{seuser}' but SELinux is not enabled on this system. \
                 The 'seuser' parameter will be ignored."
            ));
        }
        Ok(())
    }

    fn run(&self, host: &WritableHost, commands: &[Program], report: &mut Report) -> Result<()> {
        match run_tools(host, commands, report)? {
            output if output.succeeded() => Ok(()),
            output => Err(Failure::new(output.stderr)
                .with("name", &self.name)
                .with("rc", output.rc)),
        }
    }

    /// The names of the supplementary groups that were asked for.
    fn wanted_groups(&self) -> Result<BTreeSet<String>> {
        let names = self
            .groups
            .iter()
            .flatten()
            .flat_map(|names| names.split(','))
            .filter(|name| !name.is_empty());
        names
            .map(|name| Ok(existing_group(name.trim())?.name))
            .collect()
    }

    /// The day of expiry as the shadow database counts it, where -1 is never.
    fn expiry(&self) -> Option<i64> {
        self.expires
            .map(|seconds| ((seconds / 86400.0).floor() as i64).max(-1))
    }

    fn creation(&self, context: &Context) -> Result<Vec<Program>> {
        let local = self.is_local();
        if let Some(group) = &self.group {
            existing_group(group)?;
        }

        let groups = self.wanted_groups()?;
        let has_namesake = self.group.is_none() && Group::find(&self.name).is_some();
        let useradd = (self.tool("useradd")?)
            .option("-u", self.uid)
            .flag("-o", self.non_unique && self.uid.is_some())
            .option("-Z", self.seuser(context))
            .option("-g", self.group.as_ref())
            .flag(if local { "-n" } else { "-N" }, has_namesake)
            .option(
                "-G",
                (!local && !groups.is_empty()).then(|| comma_list(&groups)),
            )
            .option("-c", self.comment.as_ref())
            .option("-d", self.home.as_ref())
            .option("-s", self.shell.as_ref())
            .option("-e", self.expiry().filter(|_| !local).map(date))
            .option("-f", self.password_expire_account_disable)
            .flag("-m", self.create_home && !local)
            .flag("-M", !self.create_home)
            .option(
                "-k",
                self.skeleton
                    .as_deref()
                    .filter(|_| self.create_home)
                    .map(paths::expand),
            )
            .args(self.login_settings())
            .flag("-r", self.system);

        let mut commands = vec![useradd.arg(&self.name)];
        commands.extend(
            self.password
                .as_deref()
                .map(|password| self.set_password(password))
                .transpose()?,
        );
        commands.extend(self.libuser_commands(self.expiry(), &BTreeSet::new(), &groups)?);
        Ok(commands)
    }

    /// What takes the place of the values in `login.defs`.
    fn login_settings(&self) -> Vec<String> {
        let setting =
            |name: &str, value: Option<String>| value.map(|value| format!("{name}={value}"));
        (Program::default())
            .option(
                "-K",
                setting("UMASK", self.umask.clone().filter(|_| self.create_home)),
            )
            .option(
                "-K",
                setting("UID_MIN", self.uid_min.map(|uid| uid.to_string())),
            )
            .option(
                "-K",
                setting("UID_MAX", self.uid_max.map(|uid| uid.to_string())),
            )
            .into_words()
    }

    fn create(&self, host: &WritableHost, commands: &[Program], report: &mut Report) -> Result<()> {
        let lacks_parent = |home: &&str| {
            self.create_home && !paths::is_dir(paths::dirname(home)) && !paths::exists(home)
        };
        let deep_home = self.home.given().filter(lacks_parent);
        if let Some(home) = deep_home {
            home::create(host, home, self.skeleton.as_deref())?;
        }

        self.run(host, commands, report)?;
        deep_home
            .zip(self.find())
            .map_or(Ok(()), |(home, user)| home::give_to(host, &user, home))
    }

    fn modification(&self, found: &accounts::User, moves_home: bool) -> Result<Vec<Program>> {
        let local = self.is_local();
        let needs_shadow =
            self.password.is_some() || self.password_lock.is_some() || self.expires.is_some();
        let shadow = needs_shadow.then(|| Shadow::of(&self.name)).flatten();
        let hash = if found.password.len() > 1 {
            &found.password
        } else {
            shadow.as_ref().map_or("", Shadow::password)
        };

        let is_new =
            |password: &&str| password.trim_start_matches('!') != hash.trim_start_matches('!');
        let password = self
            .password
            .as_deref()
            .filter(is_new)
            .filter(|_| self.update_password == UpdatePassword::Always);
        let lock = self
            .password_lock
            .filter(|lock| password.is_none() && *lock != hash.starts_with('!'));

        let expiry = self.expiry().filter(|day| {
            *day != shadow
                .as_ref()
                .map_or(0, |shadow| shadow.days(Days::Expiry))
        });

        let uid = self.uid.filter(|uid| *uid != i64::from(found.uid));
        let gid = self
            .group
            .as_deref()
            .map(existing_group)
            .transpose()?
            .map(|group| group.gid);

        let (current, wanted) = self.membership()?;
        let other = |wanted: &Option<String>, current: &String| {
            wanted.clone().filter(|wanted| wanted != current)
        };
        let home = other(&self.home, &found.home);
        let options = Program::default()
            .option("-u", uid)
            .flag("-o", self.non_unique && uid.is_some())
            .option("-g", gid.filter(|gid| *gid != found.gid))
            .flag("-a", self.append && !local && current != wanted)
            .option(
                "-G",
                (!local && current != wanted).then(|| comma_list(&wanted)),
            )
            .option("-c", other(&self.comment, &found.comment))
            .flag("-m", moves_home)
            .option("-d", home)
            .option("-s", other(&self.shell, &found.shell))
            .option("-e", expiry.filter(|_| !local).map(date))
            .option("-f", self.password_expire_account_disable)
            .args(lock.map(|lock| if lock { "-L" } else { "-U" }))
            .into_words();

        let mut commands = Vec::new();
        if !options.is_empty() {
            commands.push(self.tool("usermod")?.args(options).arg(&self.name));
        }

        commands.extend(
            password
                .map(|password| self.set_password(password))
                .transpose()?,
        );
        commands.extend(self.libuser_commands(expiry, &current, &wanted)?);
        Ok(commands)
    }

    /// The supplementary groups that the user has, and should have.
    fn membership(&self) -> Result<(BTreeSet<String>, BTreeSet<String>)> {
        if self.groups.is_none() {
            return Ok(Default::default());
        }

        let current = Group::all()
            .into_iter()
            .filter(|group| group.members.contains(&self.name));
        let current = current.map(|group| group.name).collect();
        let wanted = self.wanted_groups()?;
        let wanted = if self.append {
            &wanted | &current
        } else {
            wanted
        };
        Ok((current, wanted))
    }

    /// `usermod -p` would show the hash to everyone who lists processes.
    fn set_password(&self, password: &str) -> Result<Program> {
        if password.contains([':', '\n']) {
            return Err(failure!("invalid field in password")
                .with("name", &self.name)
                .with("rc", 3));
        }

        let lock = if self.password_lock == Some(true) && !uses_busybox() {
            "!"
        } else {
            ""
        };
        Ok(tool("chpasswd", false)?
            .arg("-e")
            .input(format!("{}:{lock}{password}\n", self.name)))
    }

    /// libuser has separate tools for expiry and for membership.
    fn libuser_commands(
        &self,
        expiry: Option<i64>,
        had: &BTreeSet<String>,
        has: &BTreeSet<String>,
    ) -> Result<Vec<Program>> {
        if !self.is_local() {
            return Ok(Vec::new());
        }

        let lchage = self.tool("chage")?;
        let lgroupmod = self.tool("groupmod")?;
        let moves = has
            .difference(had)
            .map(|group| ("-M", group))
            .chain(had.difference(has).map(|group| ("-m", group)));
        let moves = moves.map(|(flag, group)| lgroupmod.clone().args([flag, &self.name, group]));
        Ok(expiry
            .map(|day| lchage.option("-E", Some(day)).arg(&self.name))
            .into_iter()
            .chain(moves)
            .collect())
    }

    /// What can only be judged once the account exists: its home, its key and the ageing of its
    /// password.
    fn furnish<'a>(&'a self, plan: &mut Plan<'a>, context: &'a Context) -> Result<()> {
        let report = &mut plan.report;
        if self.password.is_some() {
            report.set("password", "NOT_LOGGING_PASSWORD");
        }

        let Some(user) = self.find() else {
            return Ok(());
        };

        report.merge(report! {
            "uid": user.uid, "group": user.gid, "comment": user.comment, "home": user.home, "shell": user.shell,
        });
        if context.has(Change::UserReturnsAllGroups) {
            let others = Group::all()
                .into_iter()
                .filter(|group| group.gid != user.gid && group.members.contains(&self.name));
            report.set(
                "groups",
                others.map(|group| group.name).collect::<Vec<_>>().join(","),
            );
        } else if let Some(groups) = &self.groups {
            report.set("groups", groups.join(","));
        }

        let home = self.home.as_ref().unwrap_or(&user.home).clone();
        let is_placeholder = PLACEHOLDER_HOMES.contains(&home.as_str())
            && context.has(Change::PlaceholderHomesStayAbsent);
        if self.create_home && !is_placeholder && !paths::exists(&home) {
            let user = user.clone();
            plan.change(move |host, _| {
                home::create(host, &home, self.skeleton.as_deref())?;
                home::give_to(host, &user, &home)
            });
        }
        if let Some(chage) = self.ageing()? {
            plan.change(move |host, _| self.run(host, &[chage], &mut Report::default()));
        }

        plan.then(move |plan| self.ssh_key.plan(user, self.force, plan, context));
        Ok(())
    }

    fn ageing(&self) -> Result<Option<Program>> {
        let limits = [
            ("-m", self.password_expire_min, Days::Minimum),
            ("-M", self.password_expire_max, Days::Maximum),
            ("-W", self.password_expire_warn, Days::Warning),
        ];
        let is_asked = limits.iter().any(|(_, days, _)| days.is_some());
        let Some(shadow) = is_asked.then(|| Shadow::of(&self.name)).flatten() else {
            return Ok(None);
        };

        let options =
            limits
                .into_iter()
                .fold(Program::default(), |options, (flag, days, column)| {
                    options.option(flag, days.filter(|days| *days != shadow.days(column)))
                });
        let options = options.into_words();
        (!options.is_empty())
            .then(|| Ok(tool("chage", false)?.args(options).arg(&self.name)))
            .transpose()
    }
}

fn existing_group(name: &str) -> Result<Group> {
    Group::find(name).ok_or_else(|| failure!("Group {name} does not exist"))
}

fn comma_list(names: &BTreeSet<String>) -> String {
    names
        .iter()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(",")
}

/// A day as the tools take it; nothing means never.
fn date(day: i64) -> String {
    let time = DateTime::from_timestamp(day.saturating_mul(86400), 0).filter(|_| day >= 0);
    time.map(|time| time.format("%F").to_string())
        .unwrap_or_default()
}

fn looks_hashed(password: &str) -> bool {
    const HASH_LENGTHS: [(&str, usize); 4] = [("1", 22), ("5", 43), ("6", 86), ("y", 43)];
    let [_, scheme, .., hash] = password.split('$').collect::<Vec<_>>()[..] else {
        return ["*", "!", "*************"].contains(&password);
    };

    !password.contains([':', '*', '!'])
        && hash
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "./=".contains(letter))
        && HASH_LENGTHS
            .iter()
            .all(|(known, length)| *known != scheme || hash.len() == *length)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::module::from_args;

    /// The arguments of the tools that would change root's account, which is only read.
    fn changes(mut args: serde_json::Value) -> Vec<String> {
        args["name"] = "root".into();
        let user: User = from_args(args);

        let tools = user.modification(&user.find().unwrap(), false).unwrap();
        tools
            .into_iter()
            .map(|tool| tool.into_words()[1..].join(" "))
            .collect()
    }

    #[test]
    fn usermod_is_told_only_what_differs() {
        assert!(changes(json!({"uid": 0, "group": "0"})).is_empty());
        assert_eq!(
            changes(json!({"uid": 0, "shell": "/bin/odd"})),
            ["-s /bin/odd root"]
        );
    }

    #[test]
    fn a_password_stays_off_the_command_line() {
        assert_eq!(changes(json!({"password": "$6$salt$hash"})), ["-e"]);
        assert!(
            changes(json!({"password": "$6$salt$hash", "update_password": "on_create"})).is_empty()
        );
    }
}
