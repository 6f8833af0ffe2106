//! `stat`: everything about one path.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use nix::unistd::AccessFlags;
use serde_json::{Value, json};
use tine_utils::os::accounts;
use tine_utils::os::digest::Algorithm;
use tine_utils::os::process::{Program, which};
use tine_utils::release::Change;
use tine_utils::report::{Failure, Report, Result};
use tine_utils::{errno, paths};

use super::mode::PERMISSIONS;
use super::selinux;
use super::times::seconds;
use crate::host::inode;
use crate::module::{Context, Module, Plan};

args! {
    pub struct Stat {
        #[path] #[aliases("dest", "name")] path: String,
        follow: bool = false,
        get_md5: bool = false,
        get_checksum: bool = true,
        #[aliases("mime", "mime_type", "mime-type")] get_mime: bool = true,
        #[aliases("attr", "attributes")] get_attributes: bool = true,
        get_selinux_context: bool = false,
        #[choices("md5", "sha1", "sha224", "sha256", "sha384", "sha512")]
        #[aliases("checksum", "checksum_algo")] checksum_algorithm: Algorithm = "sha1",
    }
}

impl Module for Stat {
    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        if context.given_args().contains_key("get_md5") && context.has(Change::NoGetMd5) {
            bail!("Unsupported parameters for (stat) module: get_md5. Use checksum_algorithm=md5.");
        }

        let stat = match if self.follow {
            fs::metadata(&self.path)
        } else {
            fs::symlink_metadata(&self.path)
        } {
            Ok(found) => self.examine(&found, context)?,
            Err(error) if error.kind() == ErrorKind::NotFound => report!("exists": false),
            Err(error) => return Err(Failure::new(errno::strerror(&error))),
        };
        Ok(report!("changed": false, "stat": stat).into())
    }
}

impl Stat {
    fn examine(&self, found: &Metadata, context: &Context) -> Result<Report> {
        let path = &self.path;
        let readable = paths::permits(path, AccessFlags::R_OK);
        let mut stat = report!("exists": true, "path": path);
        stat.merge(describe(found));
        stat.set("blocks", found.blocks());
        if context.has(Change::DiskUsage) {
            stat.set("disk_usage_bytes", disk_usage(found));
        }
        stat.merge(report! {
            "block_size": found.blksize(), "device_type": found.rdev(),
            "readable": readable,
            "writeable": paths::permits(path, AccessFlags::W_OK),
            "executable": paths::permits(path, AccessFlags::X_OK),
        });

        if let Some(target) = found
            .is_symlink()
            .then(|| fs::read_link(path).ok())
            .flatten()
        {
            stat.merge(report!("lnk_source": paths::real(path), "lnk_target": paths::text(target)));
        }
        if let Some(name) = accounts::user_name(found.uid()) {
            stat.set("pw_name", name);
        }

        if let Some(name) = accounts::group_name(found.gid()) {
            stat.set("gr_name", name);
        }
        if self.get_md5 && found.is_file() && readable {
            stat.set("md5", Algorithm::Md5.of_file(path)?);
        }
        if self.get_checksum && found.is_file() && readable {
            stat.set("checksum", self.checksum_algorithm.of_file(path)?);
        }
        if self.get_mime {
            let (mimetype, charset) =
                mime(path, context).unwrap_or_else(|| ("unknown".into(), "unknown".into()));
            stat.merge(report!("mimetype": mimetype, "charset": charset));
        }

        if self.get_attributes {
            let version = inode::version(path.as_ref()).map(|version| version.to_string());
            let flags = version
                .as_ref()
                .and_then(|_| inode::flags(path.as_ref()))
                .unwrap_or_default();
            stat.merge(report!("version": version, "attributes": inode::flag_names(&flags), "attr_flags": flags));
        }
        if self.get_selinux_context {
            let parts = selinux::context(path.as_ref());
            stat.set(
                "selinux_context",
                parts.map_or(json!([null, null, null]), Value::from),
            );
        }
        Ok(stat)
    }
}

fn mime(path: &str, context: &Context) -> Option<(String, String)> {
    let file = which("file")?;
    let found = fs::symlink_metadata(path).ok()?;

    // Starting `file` costs more than all the rest, and for these it would not look inside.
    if found.is_dir() {
        return Some(("inode/directory".into(), "binary".into()));
    }
    if found.is_symlink() && paths::exists(path) {
        return Some(("inode/symlink".into(), "binary".into()));
    }

    let has_own_patterns = std::env::var_os("MAGIC").is_some()
        || ["~/.magic", "~/.magic.mgc"]
            .into_iter()
            .any(|name| paths::exists(paths::expand_user(name)));
    let is_simple = path.starts_with('/') && !path.contains('\n') && !has_own_patterns;
    let answer = is_simple
        .then(|| context.identify(&file, path))
        .flatten()
        .filter(|it| it.contains("; charset="));

    let afresh = || {
        Program::new(&file)
            .args(["--brief", "--mime", "--", path])
            .query_checked()
            .ok()
            .map(|it| it.stdout)
    };
    let answer = answer.or_else(afresh)?;
    let (mimetype, charset) = answer.trim().split_once("; charset=")?;
    Some((mimetype.to_owned(), charset.to_owned()))
}

/// Linux counts blocks of 512 bytes, whatever the file system's own are.
pub fn disk_usage(found: &Metadata) -> u64 {
    found.blocks() * 512
}

/// What `stat` and `find` both say of a file.
pub fn describe(found: &Metadata) -> Report {
    const BITS: [(&str, u32); 11] = [
        ("wusr", 0o200),
        ("rusr", 0o400),
        ("xusr", 0o100),
        ("wgrp", 0o20),
        ("rgrp", 0o40),
        ("xgrp", 0o10),
        ("woth", 0o2),
        ("roth", 0o4),
        ("xoth", 0o1),
        ("isuid", 0o4000),
        ("isgid", 0o2000),
    ];

    let kind = found.file_type();
    let basics = report! {
        "mode": format!("{:04o}", found.mode() & PERMISSIONS),
        "isdir": kind.is_dir(), "ischr": kind.is_char_device(), "isblk": kind.is_block_device(),
        "isreg": kind.is_file(), "isfifo": kind.is_fifo(), "islnk": kind.is_symlink(), "issock": kind.is_socket(),
        "uid": found.uid(), "gid": found.gid(), "size": found.len(),
        "inode": found.ino(), "dev": found.dev(), "nlink": found.nlink(),
        "atime": seconds(found.atime(), found.atime_nsec()),
        "mtime": seconds(found.mtime(), found.mtime_nsec()),
        "ctime": seconds(found.ctime(), found.ctime_nsec()),
    };
    BITS.iter().fold(basics, |report, (name, bit)| {
        report.with(name, found.mode() & bit != 0)
    })
}
