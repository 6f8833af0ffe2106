//! The table that the controller has of the modules is that of their declarations.
//!
//! `TINE_RECORD=1 cargo test --package tine-modules --test native_table` writes it.

#![expect(clippy::disallowed_methods)]

use std::path::Path;

use tine_modules::MODULES;

/// With a line for each option, so that a change shows as one.
fn table() -> String {
    let modules: Vec<_> = MODULES
        .iter()
        .map(|spec| serde_json::to_string(&spec.describe()).unwrap())
        .collect();
    let modules = modules.iter().map(|module| {
        module
            .replace("[{\"name\"", "[\n  {\"name\"")
            .replace(",{\"name\"", ",\n  {\"name\"")
    });
    format!("[\n{}\n]\n", modules.collect::<Vec<_>>().join(",\n"))
}

#[test]
fn the_table_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("utils/src/native.json");
    if std::env::var_os("TINE_RECORD").is_some() {
        return std::fs::write(&path, table()).unwrap();
    }

    assert!(
        std::fs::read_to_string(path).unwrap() == table(),
        "native.json is out of date"
    );
    assert_eq!(tine_utils::native::MODULES.len(), MODULES.len());
}
