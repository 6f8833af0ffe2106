//! What every subject needs from the host: programs, paths, accounts and checksums.

pub mod accounts;
pub mod charset;
pub mod clock;
pub mod digest;
pub mod inode;
pub mod locale;
pub mod nameless;
pub mod names;
pub mod paths;
pub mod process;
