//! The variants that have been compared. Each is known by its file, since none of them imports
//! anything of its collection.
//!
//! A fingerprint is the start of the file's SHA-256. To take on a new one, read its diff from the
//! last, add it here with its quirks, and run `integration/collections/callbacks.py` with it.

use sha2::{Digest, Sha256};

use Quirk::*;

/// What only some variants of a callback do.
#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    /// Its summary has no banner. Under `summary_only`, it does not start with the time either.
    BareSummary,
    /// It lacks the option `summary_only`.
    NoSummaryOnly,
    /// `profile_tasks` lacks the option `datetime_format`.
    NoDatetimeFormat,
    /// It fails to load from ansible-core 2.19 on.
    NeedsUntaggedData,
}

/// A fingerprint, and the quirks of that file.
pub type Variant = (&'static str, &'static [Quirk]);

/// Above each variant are the versions of its collection in which it has been seen.
pub const CALLBACKS: &[(&str, &[Variant])] = &[
    (
        "ansible.posix.profile_roles",
        &[
            // 1.5.4
            (
                "42785e7c3e8b8b320083a3d5adffb470",
                &[BareSummary, NoSummaryOnly],
            ),
            // 1.6.2
            ("82e821c1fbf8e8b9d5e4a078f51e5f1d", &[BareSummary]),
            // 2.1.0
            ("a2b2dfd950398e66e12460fa5f29c206", &[]),
            // 2.2.0, 2.2.2
            ("27f5f85a57fd51f8c111a07582412f21", &[]),
        ],
    ),
    (
        "ansible.posix.profile_tasks",
        &[
            // 1.5.4
            (
                "85e8767ee769d5385250fc816a88cb40",
                &[BareSummary, NoSummaryOnly, NoDatetimeFormat],
            ),
            // 1.6.2
            (
                "d62820dd9d3de59fa2425acc161b102e",
                &[BareSummary, NoDatetimeFormat],
            ),
            // 2.1.0
            ("490a486078a4649e3d570cd1413a475c", &[NoDatetimeFormat]),
            // 2.2.0, 2.2.2
            ("a46bb6946fd519f705ca6841569f2499", &[]),
        ],
    ),
    (
        "ansible.posix.timer",
        &[
            // 1.5.4, 1.6.2
            ("9b483b09122243903f820b4464573e64", &[BareSummary]),
            // 2.1.0, 2.2.0, 2.2.2
            ("781721107f0919d911d4f6c51dd1442b", &[]),
        ],
    ),
    (
        "community.general.yaml",
        &[
            // 6.6.2, 7.5.2
            ("55f2e5bcd2ef0216231384b40ee1024c", &[NeedsUntaggedData]),
            // 8.6.8, 9.5.2
            ("1e51212b04fd709f1a7ad42c73757d8a", &[NeedsUntaggedData]),
            // 10.4.0
            ("68d32591b423bb951af274a466d5dde1", &[NeedsUntaggedData]),
            // 10.7.6
            ("478368b3ef5b69c2a900b30c95827534", &[]),
            // 11.4.2
            ("1c51b514a4dff380f2c9b6aefd0d8256", &[]),
        ],
    ),
];

/// The quirks of the variant that has this source, if it has been compared.
pub fn recognise(variants: &[Variant], source: &[u8]) -> Option<&'static [Quirk]> {
    let digest = hex::encode(Sha256::digest(source));
    let (_, quirks) = variants
        .iter()
        .find(|(fingerprint, _)| digest.starts_with(fingerprint))?;
    Some(quirks)
}
