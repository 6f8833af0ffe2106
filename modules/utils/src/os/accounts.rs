//! Users and groups. A static binary cannot load the system's name services, so accounts that are
//! not in the local files are asked of `getent`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;

use nix::unistd;

use super::process::{Program, which};
use crate::paths;

#[derive(Clone, Debug)]
pub struct User {
    pub name: String,
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

/// The columns by which an account is looked up.
const NAME: usize = 0;
const ID: usize = 2;

impl User {
    pub fn named(name: &str) -> Option<Self> {
        if cfg!(target_os = "macos") {
            return unistd::User::from_name(name).ok()?.map(Self::from);
        }
        Self::parse(&entry("passwd", NAME, name)?)
    }

    pub fn with_id(uid: u32) -> Option<Self> {
        if cfg!(target_os = "macos") {
            return unistd::User::from_uid(uid.into()).ok()?.map(Self::from);
        }
        Self::parse(&entry("passwd", ID, uid)?)
    }

    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.splitn(7, ':').map(str::to_owned);
        Some(Self {
            name: fields.next()?,
            password: fields.next()?,
            uid: fields.next()?.parse().ok()?,
            gid: fields.next()?.parse().ok()?,
            comment: fields.next()?,
            home: fields.next()?,
            shell: fields.next()?,
        })
    }
}

/// macOS has its users in no file, and no `getent`.
impl From<unistd::User> for User {
    fn from(user: unistd::User) -> Self {
        Self {
            name: user.name,
            password: user.passwd.to_string_lossy().into(),
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
            comment: user.gecos.to_string_lossy().into(),
            home: paths::text(user.dir),
            shell: paths::text(user.shell),
        }
    }
}

impl Group {
    pub fn named(name: &str) -> Option<Self> {
        Self::parse(&entry("group", NAME, name)?)
    }

    pub fn with_id(gid: u32) -> Option<Self> {
        Self::parse(&entry("group", ID, gid)?)
    }

    /// By number if it is one, else by name.
    pub fn find(group: &str) -> Option<Self> {
        group
            .parse()
            .ok()
            .and_then(Self::with_id)
            .or_else(|| Self::named(group))
    }

    pub fn all() -> Vec<Self> {
        let switch = paths::read("/etc/nsswitch.conf").unwrap_or_default();
        let mut sources = switch
            .lines()
            .filter_map(|line| line.strip_prefix("group:"))
            .flat_map(str::split_whitespace);
        // What systemd adds has no members unless homed or drop-in records are in use.
        let has_records = ["/etc/userdb", "/run/userdb", "/var/lib/systemd/home"]
            .iter()
            .any(paths::exists);
        let has_others =
            sources.any(|source| source != "files" && (source != "systemd" || has_records));
        let listed = has_others
            .then(|| Program::new(which("getent")?).arg("group").check().ok())
            .flatten();
        listed
            .map_or_else(|| local_file("group"), |output| output.stdout)
            .lines()
            .filter_map(Self::parse)
            .collect()
    }

    fn parse(line: &str) -> Option<Self> {
        let [name, _, gid, members] = line.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let members = members
            .split(',')
            .filter(|member| !member.is_empty())
            .map(str::to_owned)
            .collect();
        Some(Self {
            name: name.to_owned(),
            gid: gid.parse().ok()?,
            members,
        })
    }
}

/// A user's entry in the shadow database, which only root can read.
pub struct Shadow(Vec<String>);

/// The columns of the shadow database that count days.
#[derive(Clone, Copy)]
pub enum Days {
    Minimum = 3,
    Maximum = 4,
    Warning = 5,
    Expiry = 7,
}

impl Shadow {
    pub fn of(name: &str) -> Option<Self> {
        Some(Self(
            entry("shadow", NAME, name)?
                .split(':')
                .map(str::to_owned)
                .collect(),
        ))
    }

    pub fn password(&self) -> &str {
        self.0.get(1).map_or("", String::as_str)
    }

    /// -1 when the column is empty.
    pub fn days(&self, column: Days) -> i64 {
        self.0
            .get(column as usize)
            .and_then(|days| days.parse().ok())
            .unwrap_or(-1)
    }
}

/// Whether the account is in the host's own `passwd` or `group` file.
pub fn is_local(database: &str, name: &str) -> bool {
    local_file(database)
        .lines()
        .any(|line| line.split(':').next() == Some(name))
}

pub fn user_name(uid: u32) -> Option<String> {
    User::with_id(uid).map(|user| user.name)
}

pub fn group_name(gid: u32) -> Option<String> {
    Group::with_id(gid).map(|group| group.name)
}

/// Entries by database, column and key.
type Answers = HashMap<(&'static str, usize, String), Option<String>>;

thread_local! {
    static ANSWERS: RefCell<Option<Answers>> = const { RefCell::new(None) };
}

/// Decides, for as long as it lives, whether an account is looked up only once. It leaves no answer
/// behind.
#[must_use]
pub struct Memory {
    was_on: bool,
}

impl Memory {
    /// For work on many files that cannot change an account: it writes no content and runs no
    /// program of the user's.
    pub fn on() -> Self {
        Self {
            was_on: ANSWERS.replace(Some(Answers::new())).is_some(),
        }
    }

    /// For a part of such work that can.
    pub fn off() -> Self {
        Self {
            was_on: ANSWERS.take().is_some(),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        ANSWERS.set(self.was_on.then(Answers::new));
    }
}

fn entry(database: &'static str, column: usize, key: impl Display) -> Option<String> {
    let key = key.to_string();
    let ask = || look_up(database, column, &key);
    ANSWERS.with_borrow_mut(|answers| match answers {
        Some(answers) => answers
            .entry((database, column, key.clone()))
            .or_insert_with(ask)
            .clone(),
        None => ask(),
    })
}

fn look_up(database: &str, column: usize, key: &str) -> Option<String> {
    let find = |text: &str| {
        text.lines()
            .find(|line| line.split(':').nth(column) == Some(key))
            .map(str::to_owned)
    };
    find(&local_file(database)).or_else(|| {
        let answer = Program::new(which("getent")?)
            .args(["--", database, key])
            .run()
            .ok()?
            .stdout;
        // A directory may spell a name otherwise than it was asked for, but a number is never taken
        // for a name.
        if key.parse::<u32>().is_ok() {
            find(&answer)
        } else {
            answer.lines().next().map(str::to_owned)
        }
    })
}

fn local_file(database: &str) -> String {
    paths::read(format!("/etc/{database}")).unwrap_or_default()
}
