//! Memory that the controller and its workers have in common.

#![allow(unsafe_code)]

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous};

use crate::error::{Error, Result};

/// So many numbers, all zero, which the forks that come later share. A page takes memory only once
/// it is used.
pub fn numbers<const COUNT: usize>() -> Result<&'static [AtomicU64; COUNT]> {
    let size = const { NonZeroUsize::new(size_of::<[AtomicU64; COUNT]>()).unwrap() };
    let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;

    // SAFETY: the kernel chooses the address, so no memory of ours is replaced.
    let pages = unsafe { mmap_anonymous(None, size, access, MapFlags::MAP_SHARED) }
        .map_err(|error| Error::general(format!("Cannot share memory with workers: {error}")))?;
    // SAFETY: the pages are aligned, are never unmapped, and are all zeros, which are valid numbers.
    Ok(unsafe { pages.cast().as_ref() })
}

/// They are the same at every call, also in the forks that come after the first.
pub fn random_bytes() -> [u8; 16] {
    static BYTES: LazyLock<[u8; 16]> = LazyLock::new(|| {
        // Its keys come from the system, and it cannot fail.
        let half = || u128::from(RandomState::new().hash_one(()));
        (half() << 64 | half()).to_ne_bytes()
    });
    *BYTES
}
