//! Notices that a fresh shell, or a fresh sudo, would differ from the one that started this runner.
//!
//! Ansible starts both anew for each task, so a group or a rule that one task adds holds for the
//! next.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::unistd::Uid;

/// What sshd and the login shell read. A folder stands for the files in it.
const SESSION_FILES: &[&str] = &[
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/login.defs",
    "/etc/environment",
    "/etc/default/locale",
    "/etc/locale.conf",
    "/etc/profile",
    "/etc/profile.d",
    "/etc/bash.bashrc",
    "/etc/bashrc",
    "/etc/zshenv",
    "/etc/zsh/zshenv",
    "/etc/security/limits.conf",
    "/etc/security/limits.d",
    "/etc/security/pam_env.conf",
];

const HOME_FILES: &[&str] = &[
    ".bashrc",
    ".bashrc.d",
    ".bash_profile",
    ".profile",
    ".zshenv",
    ".cshrc",
    ".config/fish/config.fish",
    ".ssh/environment",
];

/// What sudo and su read besides. Of PAM's files, those that these include are found by their
/// names.
const BECOME_FILES: &[&str] = &[
    "/etc/sudoers",
    "/etc/sudoers.d",
    "/etc/sudo.conf",
    "/etc/shadow",
    "/etc/hostname",
    "/etc/security/access.conf",
    "/etc/pam.d/sudo",
    "/etc/pam.d/sudo-i",
    "/etc/pam.d/su",
    "/etc/pam.d/su-l",
];

/// The words by which shells, sudo and PAM read another file.
const INCLUDES: &[&str] = &[
    ".",
    "source",
    "@include",
    "#include",
    "@includedir",
    "#includedir",
    "include",
    "substack",
];

/// A larger file counts as changed whenever it is written.
const MAX_CONTENT: u64 = 1 << 20;

/// No check can show that sudo's rules in a directory such as LDAP still hold, so sudo is asked
/// again this often.
const DIRECTORY_LEASE: Duration = Duration::from_secs(1);

pub struct Fingerprint {
    is_become: bool,
    /// The user's home, and the folder in which the runner started, which after `become` is the
    /// login user's.
    homes: BTreeSet<PathBuf>,
    home_inodes: Vec<Option<(u64, u64)>>,
    files: BTreeMap<PathBuf, Option<File>>,
    /// What `id` says, where accounts also come from elsewhere than the files.
    account: Option<Vec<u8>>,
    lease: Option<Duration>,
    first_task: Option<Instant>,
}

struct File {
    stamp: Stamp,
    permissions: (u32, u32, u32),
    /// A folder's is the names in it. There is none if it cannot be read.
    content: Option<Vec<u8>>,
}

/// The inode, the size and the time of change. It is cheap to get, and changes with every write.
type Stamp = (u64, u64, i64, i64);

impl Fingerprint {
    pub fn take(is_become: bool) -> Fingerprint {
        let homes: BTreeSet<_> = std::env::home_dir()
            .into_iter()
            .chain(std::env::current_dir())
            .collect();
        let has_account_elsewhere =
            is_become && !Uid::effective().is_root() && has_directory(&["passwd", "group"]);
        Fingerprint {
            is_become,
            home_inodes: inodes(&homes),
            files: read_all(&homes, is_become),
            homes,
            account: has_account_elsewhere.then(account),
            lease: (is_become && has_directory(&["sudoers"])).then_some(DIRECTORY_LEASE),
            first_task: None,
        }
    }

    /// To be asked before each task.
    pub fn still_holds(&mut self) -> bool {
        let age = self.first_task.get_or_insert_with(Instant::now).elapsed();
        self.lease.is_none_or(|lease| age < lease)
            && self.home_inodes == inodes(&self.homes)
            && self
                .account
                .as_ref()
                .is_none_or(|known| *known == account())
            && self.files_are_the_same()
    }

    fn files_are_the_same(&mut self) -> bool {
        let is_untouched = |(path, file): (&PathBuf, &Option<File>)| {
            fs::metadata(path).ok().map(|status| stamp(&status))
                == file.as_ref().map(|file| file.stamp)
        };
        if self.files.iter().all(is_untouched) {
            return true;
        }

        let before = std::mem::replace(&mut self.files, read_all(&self.homes, self.is_become));
        before.keys().eq(self.files.keys())
            && before
                .values()
                .zip(self.files.values())
                .all(|pair| match pair {
                    (Some(old), Some(new)) => old.stamp == new.stamp || old.has_same_content(new),
                    (old, new) => old.is_none() && new.is_none(),
                })
    }
}

fn read_all(homes: &BTreeSet<PathBuf>, is_become: bool) -> BTreeMap<PathBuf, Option<File>> {
    let system = SESSION_FILES
        .iter()
        .chain(BECOME_FILES.iter().filter(|_| is_become))
        .map(PathBuf::from);
    let personal = homes
        .iter()
        .flat_map(|home| HOME_FILES.iter().map(|name| home.join(name)));
    let mut unread: Vec<_> = system.chain(personal).collect();

    let mut files = BTreeMap::new();
    while let Some(path) = unread.pop() {
        files
            .entry(path)
            .or_insert_with_key(|path| File::read(path, homes, &mut unread));
    }
    files
}

impl File {
    /// Adds the files that this one leads to to `further`.
    fn read(path: &Path, homes: &BTreeSet<PathBuf>, further: &mut Vec<PathBuf>) -> Option<File> {
        let status = fs::metadata(path).ok()?;
        let content = if status.is_dir() {
            fs::read_dir(path).ok().map(|entries| {
                let members = entries
                    .flatten()
                    .map(|entry| entry.path())
                    .filter(|member| member.is_file());
                let members: BTreeSet<_> = members.collect();
                let names = format!("{members:?}");
                further.extend(members);
                names.into_bytes()
            })
        } else if status.is_file() && status.len() <= MAX_CONTENT {
            fs::read(path).ok().inspect(|bytes| {
                further.extend(included(&String::from_utf8_lossy(bytes), path, homes))
            })
        } else {
            None
        };

        Some(File {
            stamp: stamp(&status),
            permissions: (status.mode(), status.uid(), status.gid()),
            content,
        })
    }

    fn has_same_content(&self, other: &File) -> bool {
        self.content.is_some()
            && self.content == other.content
            && self.permissions == other.permissions
    }
}

/// The files that a script, sudoers or a file of PAM reads, as far as their names are spelled out.
fn included(text: &str, path: &Path, homes: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for line in text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#') || line.starts_with("#include"))
    {
        let words = line.split_whitespace();
        for (_, name) in words
            .clone()
            .zip(words.skip(1))
            .filter(|(word, _)| INCLUDES.contains(word))
        {
            let name = name.trim_matches(['"', '\'', ';']);
            if let Some(rest) = ["~/", "$HOME/", "${HOME}/"]
                .iter()
                .find_map(|home| name.strip_prefix(home))
            {
                found.extend(homes.iter().map(|home| home.join(rest)));
            } else if name.starts_with('/')
                || (!name.contains(['$', '/']) && !name.starts_with('.'))
            {
                found.push(path.with_file_name(name));
            }
        }
    }
    found
}

fn stamp(status: &Metadata) -> Stamp {
    (
        status.ino(),
        status.size(),
        status.ctime(),
        status.ctime_nsec(),
    )
}

fn inodes(folders: &BTreeSet<PathBuf>) -> Vec<Option<(u64, u64)>> {
    folders
        .iter()
        .map(|folder| {
            fs::metadata(folder)
                .ok()
                .map(|status| (status.dev(), status.ino()))
        })
        .collect()
}

/// Whether one of these databases has a source besides the local files.
fn has_directory(databases: &[&str]) -> bool {
    let text = fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
    let lines = text
        .lines()
        .filter_map(|line| line.split('#').next()?.split_once(':'));

    let mut sources = lines
        .filter(|(name, _)| databases.contains(name))
        .flat_map(|(_, rest)| rest.split_whitespace());
    sources.any(|source| match source {
        "files" | "systemd" => false,
        // Red Hat's family lists it whether or not it runs.
        "sss" => Path::new("/var/lib/sss/pipes/nss").exists(),
        other => !other.contains('='),
    })
}

/// Given a name, `id` asks the databases, and not its own process.
fn account() -> Vec<u8> {
    let output = Command::new("/bin/sh")
        .args(["-c", r#"id "$(id -un)""#])
        .stdin(Stdio::null())
        .output();
    output.map(|output| output.stdout).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fingerprint(home: &Path) -> Fingerprint {
        let homes = BTreeSet::from([home.to_owned()]);
        Fingerprint {
            home_inodes: inodes(&homes),
            files: read_all(&homes, false),
            homes,
            ..Fingerprint::take(false)
        }
    }

    fn replace(path: &Path, content: &str) {
        fs::write(path.with_extension("new"), content).unwrap();
        fs::rename(path.with_extension("new"), path).unwrap();
    }

    #[test]
    fn only_another_content_counts_also_in_a_file_that_is_sourced() {
        let home = tempfile::tempdir().unwrap();
        let [script, sourced] = [".bashrc", "tools"].map(|name| home.path().join(name));
        replace(&script, "[ -s ~/tools ] && . \"$HOME/tools\"\n");
        replace(&sourced, "PATH=/opt/a\n");
        let mut fingerprint = fingerprint(home.path());

        replace(&sourced, "PATH=/opt/a\n");
        assert!(fingerprint.still_holds());
        replace(&sourced, "PATH=/opt/b\n");
        assert!(!fingerprint.still_holds());
    }

    #[test]
    fn a_home_that_is_replaced_counts() {
        let parent = tempfile::tempdir().unwrap();
        let home = parent.path().join("home");
        fs::create_dir(&home).unwrap();
        let mut fingerprint = fingerprint(&home);

        fs::rename(&home, parent.path().join("old")).unwrap();
        fs::create_dir(&home).unwrap();
        assert!(!fingerprint.still_holds());
    }
}
