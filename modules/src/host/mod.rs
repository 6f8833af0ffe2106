//! What only modules need from the host: its encodings, its locale, the flags of its files and
//! what its Python makes of a pattern.

pub mod charset;
pub mod inode;
pub mod locale;
pub mod regex;
