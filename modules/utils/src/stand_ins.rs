//! The modules of collections for which native ones stand in, and their variants that have been
//! compared. A variant is known by its file, since none of them imports anything of its collection.
//!
//! `integration/collections/stand_ins.py` prints the fingerprints of other releases.

use serde::{Deserialize, Serialize};

use crate::os::digest::Algorithm;
use Quirk::*;

/// What only some variants of a module do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Quirk {
    /// `authorized_key` takes a `file:` URL for a key.
    NoKeyFiles,
    /// `authorized_key` takes whatever it cannot see to be a file for an empty one.
    OnlyFilesAreRead,
    /// `authorized_key` gives away nothing behind a link, unless `follow` is set.
    SparesLinkTargets,
    /// `sysctl` replaces a link with a file.
    ReplacesLink,
    /// `ini_file` allows no spaces around a section's name.
    ExactHeaders,
    /// `ini_file` takes the last of several sections of one name that follow each other.
    LastOfTwinSections,
    ///  `ini_file` sees no option in a comment that is indented.
    CommentsAtMargin,
    /// `ini_file` does not overwrite a comment that is only an option's name.
    KeepsBareComments,
    /// `ini_file` writes an option without a value only if the task gives none.
    BareOnlyIfAsked,
}

struct Variant {
    fingerprint: &'static str,
    quirks: &'static [Quirk],
}

const fn variant(fingerprint: &'static str, quirks: &'static [Quirk]) -> Variant {
    Variant {
        fingerprint,
        quirks,
    }
}

/// Above each variant are the versions of its collection in which it has been seen.
const MODULES: &[(&str, &[Variant])] = &[
    (
        "ansible.posix.authorized_key",
        &[
            // 1.5.4
            variant(
                "202856993a1130cf648eb72871f538e6",
                &[NoKeyFiles, OnlyFilesAreRead],
            ),
            // 1.6.2
            variant(
                "8d8a87fef5b5473796bd1768fd0787b9",
                &[NoKeyFiles, OnlyFilesAreRead],
            ),
            // 2.1.0
            variant("30952d5326ff4173110e220f158f4000", &[OnlyFilesAreRead]),
            // 2.2.0
            variant("7c0b732f6d53cdc20eb9d52f56c68fbe", &[]),
            // 2.2.2
            variant("e3a0fe6a00d666903c4d1b6465eb8eac", &[SparesLinkTargets]),
        ],
    ),
    (
        "ansible.posix.sysctl",
        &[
            // 1.5.4
            variant("ddd7a638aa2dee1ef566c109615d8ba8", &[ReplacesLink]),
            // 1.6.2, 2.1.0
            variant("84eaec19f1a9eb8dfcc215ca161cd35e", &[]),
            // 2.2.0
            variant("356547612683a7ca991d5009252ffa2e", &[]),
            // 2.2.2
            variant("d6bae0c96f681c5f5a94d9e8740d8c4a", &[]),
        ],
    ),
    (
        "community.general.ini_file",
        &[
            // 6.6.2
            variant(
                "bf2f658550a534e1dbe6f7c3a3d6ce07",
                &[ExactHeaders, LastOfTwinSections, CommentsAtMargin],
            ),
            // 7.5.2
            variant(
                "cd224fe40f5870752ba7576f7f7ea4d7",
                &[ExactHeaders, LastOfTwinSections, CommentsAtMargin],
            ),
            // 8.0.2
            variant(
                "b599fd21a7e5f33449a60cff25d541cb",
                &[ExactHeaders, LastOfTwinSections, CommentsAtMargin],
            ),
            // 8.1.0, 8.3.0, 8.4.0
            variant(
                "cb46c426ddebd6feb8c50612a9a0a4b5",
                &[ExactHeaders, LastOfTwinSections, CommentsAtMargin],
            ),
            // 8.5.0
            variant(
                "37638878ed3b6e5c2860382a8b2940eb",
                &[LastOfTwinSections, CommentsAtMargin],
            ),
            // 8.6.0, 8.6.3, 9.0.1, 9.3.0
            variant("c1fbd2a5aa3de2746f9b894b312e7c27", &[CommentsAtMargin]),
            // 8.6.6, 8.6.8, 9.5.0, 9.5.1, 9.5.2, 10.0.1
            variant("61d56235fa46ee1c46fd18bf925a1bdb", &[CommentsAtMargin]),
            // 10.3.0, 10.4.0, 10.5.0
            variant("a41671d8bf3af818877a41876eef420b", &[CommentsAtMargin]),
            // 10.7.0, 10.7.1
            variant("8b9f69b1fdd202f4e5e889e66019f582", &[]),
            // 10.7.2, 10.7.6
            variant("7d93391d6864df6cf6bf634253394864", &[]),
            // 11.2.1, 11.4.1, 11.4.2
            variant("37b7b501c2c4694521357a887263632b", &[]),
            // 12.0.1, 12.1.0
            variant("e7b2feb70b5c8a98d7dc628bfbd0e78e", &[]),
            // 12.2.0
            variant("d77c6d28e6c182e3a3a328b278927651", &[]),
            // 12.3.0, 12.4.0, 12.6.0, 12.6.1, 12.6.2
            variant("23e76cc3dc2281b920162bdfca2d3a8e", &[]),
            // 13.0.1, 13.1.0, 13.2.0
            variant("2ba80b6fe36f302fd196e5ac712a0589", &[]),
            // 13.3.0, 13.4.0, 13.5.0
            variant("00ce10248173a6cf456787fcddf398da", &[KeepsBareComments]),
            // 14.0.1
            variant(
                "e7955e4b57750744599ddecdf7359fda",
                &[KeepsBareComments, BareOnlyIfAsked],
            ),
        ],
    ),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    MODULES.iter().map(|(name, _)| *name)
}

/// The quirks of the module that has this source, if it has been compared.
pub fn recognise(module: &str, source: &[u8]) -> Option<&'static [Quirk]> {
    let (_, variants) = MODULES.iter().find(|(name, _)| *name == module)?;
    let digest = Algorithm::Sha256.of(source).ok()?;
    let found = variants
        .iter()
        .find(|variant| digest.starts_with(variant.fingerprint))?;
    Some(found.quirks)
}
