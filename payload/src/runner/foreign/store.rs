//! The private folder that holds the code a runner has been sent. It lasts as long as the runner.

use std::fs::{self, DirBuilder};
use std::io::{self, Cursor, PipeReader, PipeWriter};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::Uid;
use tine_modules::Link;
use zip::ZipArchive;

pub struct Store {
    /// The places to try. Nothing is made until a task needs it.
    folders: [PathBuf; 3],
    /// Servers end, and clear up, when nobody holds the other end, however the runner has ended.
    pub(super) lifeline: PipeReader,
    holder: Option<PipeWriter>,
}

impl Store {
    pub fn new() -> io::Result<Store> {
        let name = format!("tine-code-{:016x}", fastrand::u64(..) ^ u64::from(std::process::id()));
        let folders = [std::env::temp_dir(), "/var/tmp".into(), "/dev/shm".into()].map(|base| base.join(&name));
        let (lifeline, holder) = io::pipe()?;
        Ok(Store { folders, lifeline, holder: Some(holder) })
    }

    /// For a forked child, which may outlive the runner and must not keep its servers alive.
    pub fn leave_to_parent(&mut self) {
        self.holder = None;
    }

    pub(super) fn folder(&self) -> io::Result<PathBuf> {
        let is_ours = |folder: &&PathBuf| {
            let _may_exist = DirBuilder::new().mode(0o700).create(folder);
            let is_private =
                |it: fs::Metadata| it.is_dir() && it.uid() == Uid::effective().as_raw() && it.mode() & 0o077 == 0;
            folder.symlink_metadata().is_ok_and(is_private)
        };
        let folder = self.folders.iter().find(is_ours).cloned();
        folder.ok_or_else(|| {
            io::Error::other("Cannot make a folder for the module's code in /tmp, /var/tmp or /dev/shm.")
        })
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        for folder in self.folders.iter().filter(|_| self.holder.is_some()) {
            let _may_never_have_been_made = fs::remove_dir_all(folder);
        }
    }
}

/// The folder with the files of `core` and of `bundle`. Each is named by its hash, and asked for only once.
pub(super) fn unpack(folder: &Path, core: &str, bundle: &str, link: &mut dyn Link) -> io::Result<PathBuf> {
    for (name, base) in [(core, None), (bundle, Some(folder.join(core)))] {
        if folder.join(name).exists() {
            continue;
        }
        let (draft, mut packed) = (tempfile::tempdir_in(folder)?, Vec::new());
        link.receive(name, &mut packed)?;
        ZipArchive::new(Cursor::new(packed))?.extract(draft.path())?;
        base.map_or(Ok(()), |base| link_tree(&base, draft.path()))?;
        fs::rename(draft.keep(), folder.join(name))?;
    }
    Ok(folder.join(bundle))
}

/// `respawn_module` starts another Python, which needs all the code in one place.
fn link_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            link_tree(&entry.path(), &target)?;
        } else if !target.exists() {
            fs::hard_link(entry.path(), target)?;
        }
    }
    Ok(())
}
