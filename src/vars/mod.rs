//! Variables: a short list of shared layers, looked through from the top. Nothing here knows of
//! plays or tasks.

mod fact_cache;
mod files;
mod host;
mod json_cache;
mod layers;
mod manager;
mod names;
mod scope;
mod witness;

pub use fact_cache::FactCache;
pub use files::VarsFiles;
pub use host::{Change, DISCOVERED_PYTHON, is_restricted_fact};
pub use layers::{HashBehaviour, Layers, Level};
pub use manager::VariableManager;
pub use names::{check_identifier, check_name, checked_variables};
pub use scope::{HostPath, OtherHosts, Scope};
pub use witness::Witness;
