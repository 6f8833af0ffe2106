//! Makes a home folder where `useradd` would not.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, lchown};
use std::path::Path;

use tine_utils::os::accounts::User;
use tine_utils::paths::{self, Listing};
use tine_utils::report::{AtPath, Result};

use crate::files::attributes::Attributes;
use crate::files::copy_tree::TreeCopy;
use crate::module::Context;

pub fn create(home: &str, skeleton: Option<&str>, context: &Context) -> Result<()> {
    let skeleton = skeleton.unwrap_or("/etc/skel");
    if paths::is_dir(skeleton) {
        let copy = TreeCopy {
            ownership: Attributes::default(),
            follow: None,
            context,
        };
        copy.duplicate_folder(skeleton.as_ref(), home.as_ref())?;
    }
    fs::create_dir_all(home).at(home)?;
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
    let mode = setting("HOME_MODE").unwrap_or_else(|| 0o777 & !setting("UMASK").unwrap_or(0o022));
    fs::set_permissions(home, Permissions::from_mode(mode)).at(home)
}

pub fn give_to(user: &User, home: &str) -> Result<()> {
    let inside = Listing::of_tree(home.as_ref());
    let paths = inside
        .paths()
        .map(AsRef::as_ref)
        .filter(|path: &&Path| !path.is_symlink());
    paths
        .chain([home.as_ref()])
        .try_for_each(|path| lchown(path, Some(user.uid), Some(user.gid)).at(path))
}
