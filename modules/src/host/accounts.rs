//! Users and groups. A static binary cannot load the system's name services, so accounts that are not in the local
//! files are asked of `getent`.

use std::fmt::Display;
use std::fs;

use super::process::{Program, which};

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
        Self::parse(&entry("passwd", NAME, name)?)
    }

    pub fn with_id(uid: u32) -> Option<Self> {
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

impl Group {
    pub fn named(name: &str) -> Option<Self> {
        Self::parse(&entry("group", NAME, name)?)
    }

    pub fn with_id(gid: u32) -> Option<Self> {
        Self::parse(&entry("group", ID, gid)?)
    }

    fn parse(line: &str) -> Option<Self> {
        let [name, _, gid, members] = line.split(':').collect::<Vec<_>>()[..] else { return None };
        let members = members.split(',').filter(|member| !member.is_empty()).map(str::to_owned).collect();
        Some(Self { name: name.to_owned(), gid: gid.parse().ok()?, members })
    }
}

pub fn user_name(uid: u32) -> Option<String> {
    User::with_id(uid).map(|user| user.name)
}

pub fn group_name(gid: u32) -> Option<String> {
    Group::with_id(gid).map(|group| group.name)
}

fn entry(database: &str, column: usize, key: impl Display) -> Option<String> {
    let key = key.to_string();
    let find = |text: &str| text.lines().find(|line| line.split(':').nth(column) == Some(&key)).map(str::to_owned);
    find(&local_file(database)).or_else(|| {
        let answer = Program::new(which("getent")?).args(["--", database, &key]).run().ok()?.stdout;
        // A directory may spell a name otherwise than it was asked for, but a number is never taken for a name.
        if key.parse::<u32>().is_ok() { find(&answer) } else { answer.lines().next().map(str::to_owned) }
    })
}

fn local_file(database: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/etc/{database}")).unwrap_or_default()).into_owned()
}
