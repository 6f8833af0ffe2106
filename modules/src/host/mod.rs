//! What only modules need from the host: its encodings, its locale and the flags of its files.

pub mod charset;
pub mod inode;
pub mod locale;
