//! Packages and the places they come from.

mod apt;
mod debconf;
mod dnf;
mod dpkg;
mod facts;
mod pip;
mod rpm;
mod selections;
mod version;
mod wanted;

use serde_json::{Map, Value};
use tine_utils::report::Result;

use crate::facts::managers;
use crate::module::{Context, Spec};

pub use apt::{Apt, AptKey, AptRepository, Deb822Repository};
pub use debconf::Debconf;
pub use dnf::{Dnf, Dnf5, YumRepository};
pub use facts::PackageFacts;
pub use pip::Pip;
pub use rpm::{RpmKey, expect_packages};
pub use selections::DpkgSelections;

/// `package`: the module for the host's package manager.
pub fn choose(args: &mut Map<String, Value>, context: &Context) -> Result<&'static Spec> {
    let gathering = report!("filter": "ansible_pkg_mgr", "gather_subset": "!all");
    Spec::backend(
        args,
        &["apt", "dnf", "dnf5"],
        || managers::package_manager(context),
        gathering,
        context,
    )
}
