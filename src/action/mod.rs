//! Actions: what a task does on the controller's side, which for most is to run one module on the
//! host.
//!
//! | Folder | Holds |
//! |---|---|
//! | `builtin` | tine's own actions, each declared once with its arguments and its properties |
//! | `dispatch` | The choice of how a task runs, and the calling of modules |
//! | `python` | Action plugins, and modules that are not native |
//!
//! An action goes from a [`Context`] to an [`Outcome`]. It changes no state of the run by itself:
//! it returns [`Effect`]s.

#[macro_use]
mod arguments;

mod builtin;
mod connection_check;
mod context;
mod declaration;
mod dispatch;
mod outcome;
mod python;
mod settings;
mod step;

pub use context::{Answer, Context, Controller, Request};
pub use declaration::{Properties, Reach};
pub use dispatch::{Route, begin, check_literal_options, finish, missing_source, read_reply};
pub use outcome::{Effect, Outcome};
pub use python::plugin_connection::PluginConnection;
pub use python::windows::Windows;
pub use settings::{ConnectionVariables, Phase, TaskSettings};
pub use step::{Sequel, Step};
