//! The files that an action has for the `copy` module, described all at once.

use serde::{Deserialize, Serialize};

/// What the controller has to copy. Every name is relative to `dest`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// Where it all comes from on the controller, for the result.
    pub origin: String,
    /// The one file is the task's `content`.
    pub is_content: bool,
    /// The one file has been made of fragments. It then always goes to the `copy` module, whose
    /// result stays as it is.
    pub is_assembled: bool,
    pub files: Vec<SourceFile>,
    pub folders: Vec<String>,
    /// The name and the target of each symbolic link.
    pub links: Vec<(String, String)>,
    /// Larger files are left out of a diff; 0 means no limit.
    pub max_diff_size: u64,
}

impl Delivery {
    /// Whether a link at a destination is followed, given the option `follow`.
    pub fn follows_links(&self, follow: bool) -> bool {
        follow && self.folders.is_empty()
    }

    /// Every path that it mentions.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let files = self.files.iter().map(|file| &file.name);
        let links = self.links.iter().flat_map(|(name, target)| [name, target]);
        files
            .chain(&self.folders)
            .chain(links)
            .chain([&self.origin])
    }
}

/// One file, which is attached to the task under its `name`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceFile {
    pub name: String,
    /// Its SHA-1.
    pub checksum: String,
    /// Its permissions on the controller, for `mode: preserve`.
    pub mode: u32,
    pub size: u64,
}
