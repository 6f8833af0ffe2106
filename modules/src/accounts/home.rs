//! Makes a home folder where `useradd` would not.

use std::path::Path;

use tine_utils::os::accounts::User;
use tine_utils::paths::{self, Listing};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Result};

use crate::files::copy_tree::duplicate_folder;
use crate::module::WritableHost;

pub fn create(host: &WritableHost, home: &str, skeleton: Option<&str>) -> Result<()> {
    let skeleton = skeleton.unwrap_or("/etc/skel");
    if paths::is_dir(skeleton) {
        duplicate_folder(host, skeleton.as_ref(), home.as_ref(), None)?;
    }

    host.create_dir_all(home).at(home)?;
    let Some(definitions) = paths::read("/etc/login.defs") else {
        return Ok(());
    };

    let setting = |name| {
        let value = definitions
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(name))?;
        u32::from_str_radix(value.trim_start(), 8).ok()
    };
    let by_umask = setting("UMASK").map(|umask| 0o777 & !umask);
    let mode = match host.has(Change::HomeModeCounts) {
        true => setting("HOME_MODE").or(by_umask).or(Some(0o755)),
        false => by_umask,
    };
    mode.map_or(Ok(()), |mode| host.chmod(home, mode).at(home))
}

pub fn give_to(host: &WritableHost, user: &User, home: &str) -> Result<()> {
    let inside = Listing::of_tree(home.as_ref());
    let paths = inside
        .paths()
        .map(AsRef::as_ref)
        .filter(|path: &&Path| !path.is_symlink());
    paths
        .chain([home.as_ref()])
        .try_for_each(|path| host.lchown(path, Some(user.uid), Some(user.gid)).at(path))
}
