//! Native modules that stand in for those of a collection. They do so only for versions that have
//! been compared.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use semver::Version;
use tine_utils::native::NativeModule;

use crate::loader::Resolved;

/// By the folder of the collection.
static VERSIONS: Mutex<BTreeMap<PathBuf, Option<Version>>> = Mutex::new(BTreeMap::new());

/// The native module that does the same as this one.
pub fn for_module(module: &Resolved) -> Option<&'static NativeModule> {
    let spec = tine_utils::native::find(&module.name)?;
    let [first, last] = spec
        .versions
        .as_ref()?
        .each_ref()
        .map(|version| version.parse::<Version>().ok());
    // The file is `plugins/modules/NAME.py` in its collection.
    let collection = module.module_file.as_ref()?.ancestors().nth(3)?;
    let mut versions = VERSIONS.lock().unwrap_or_else(PoisonError::into_inner);
    let installed = versions
        .entry(collection.into())
        .or_insert_with(|| version_of(collection))
        .as_ref()?;
    (first?..=last?).contains(installed).then_some(spec)
}

/// A checkout has no manifest, and may be anything.
fn version_of(collection: &Path) -> Option<Version> {
    let manifest: serde_json::Value =
        serde_json::from_slice(&std::fs::read(collection.join("MANIFEST.json")).ok()?).ok()?;
    manifest["collection_info"]["version"]
        .as_str()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_compared_version_has_a_stand_in() {
        for (version, is_native) in [
            ("1.6.1", false),
            ("1.6.2", true),
            ("2.2.0", true),
            ("2.10.0", false),
            ("", false),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let manifest = serde_json::json!({"collection_info": {"version": version}});
            std::fs::write(folder.path().join("MANIFEST.json"), manifest.to_string()).unwrap();
            let module_file = Some(folder.path().join("plugins/modules/sysctl.py"));
            let module = Resolved {
                name: "ansible.posix.sysctl".into(),
                module_file,
                ..Resolved::default()
            };
            assert_eq!(for_module(&module).is_some(), is_native, "{version}");
        }
    }
}
