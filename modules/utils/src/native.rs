//! What the controller knows of the native modules, without linking their code.
//!
//! `native.json` is written from the modules' own declarations, and a test of theirs keeps it
//! current.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::args::ArgumentSpec;

#[derive(Serialize, Deserialize)]
pub struct NativeModule {
    /// The short name of a built-in module, and the full name of a collection's.
    pub name: String,
    /// For what it falls back to Python, in words for the manual.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub falls_back_for: String,
    /// Whether its task must name the host's Python.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uses_python: bool,
    /// Whether it leaves no trace on a host that needs no change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compares: bool,
    /// Whether it may ask rpm about each `name`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks_rpm: bool,
    pub arguments: ArgumentSpec,
}

pub static MODULES: LazyLock<Vec<NativeModule>> =
    LazyLock::new(|| serde_json::from_str(include_str!("native.json")).expect("a list of modules"));

pub fn find(name: &str) -> Option<&'static NativeModule> {
    MODULES.iter().find(|module| module.name == name)
}
