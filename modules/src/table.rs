//! The one list of native modules.

use crate::commands;
use crate::module::Spec;

/// Every native module, by name.
pub static MODULES: &[Spec] = &[Spec::of::<commands::Command>("command"), Spec::of::<commands::Ping>("ping")];
