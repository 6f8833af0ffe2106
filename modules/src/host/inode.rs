//! What `lsattr` would print, without starting it.

#![allow(unsafe_code)]

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;

use nix::libc;
use tine_utils::os::process::which;

/// Each flag's letter, bit and Ansible's name for it, in the order of `lsattr`.
const FLAGS: &[(char, u32, Option<&str>)] = &[
    ('s', 0x1, Some("zero")),
    ('u', 0x2, Some("undelete")),
    ('S', 0x8, Some("synchronous")),
    ('D', 0x1_0000, Some("dirsync")),
    ('i', 0x10, Some("immutable")),
    ('a', 0x20, Some("append")),
    ('d', 0x40, Some("nodump")),
    ('A', 0x80, Some("noatime")),
    ('c', 0x4, Some("compressed")),
    ('E', 0x800, Some("encrypted")),
    ('j', 0x4000, Some("journalled")),
    ('I', 0x1000, Some("indexed")),
    ('t', 0x8000, Some("notail")),
    ('T', 0x2_0000, Some("blockroot")),
    ('e', 0x8_0000, Some("extents")),
    ('C', 0x80_0000, Some("nocow")),
    ('x', 0x200_0000, None),
    ('F', 0x4000_0000, None),
    ('N', 0x1000_0000, Some("inline")),
    ('P', 0x2000_0000, None),
    ('V', 0x10_0000, None),
    ('m', 0x400, None),
];

/// The letters of a file's flags.
pub fn flags(path: &Path) -> Option<String> {
    let bits = rustix::fs::ioctl_getflags(open(path)?).ok()?.bits();
    Some(
        FLAGS
            .iter()
            .filter(|(_, bit, _)| bits & bit != 0)
            .map(|(letter, ..)| letter)
            .collect(),
    )
}

pub fn flag_names(letters: &str) -> Vec<&'static str> {
    FLAGS
        .iter()
        .filter(|(letter, ..)| letters.contains(*letter))
        .filter_map(|(.., name)| *name)
        .collect()
}

/// The generation number, on file systems that keep one.
pub fn version(path: &Path) -> Option<u32> {
    let (file, mut version) = (open(path)?, [0_u32; 2]);
    // SAFETY: the descriptor is open, and this request writes at most one `long`, for which
    // `version` has room.
    let status = unsafe {
        libc::ioctl(
            file.as_raw_fd(),
            libc::FS_IOC_GETVERSION,
            version.as_mut_ptr(),
        )
    };
    (status == 0).then_some(version[0])
}

/// Ansible sees no flags on a host without `lsattr`, which in turn opens only files and folders.
fn open(path: &Path) -> Option<File> {
    fs::symlink_metadata(path)
        .ok()
        .filter(|found| found.is_file() || found.is_dir())?;
    which("lsattr")?;
    File::open(path).ok()
}
