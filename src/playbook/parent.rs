//! What a play, a role, a block or an include passes down to the tasks inside it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::inheritance::Inheritance;
use super::keyword::Keywords;
use super::role::Role;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::value::{Origin, Str};
use crate::vars::Layers;

/// How deep includes, imports and roles may nest. Ansible itself gives up at a few hundred.
pub const MAX_NESTING: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct Parent {
    pub keywords: Arc<Keywords>,
    /// For the roles that are brought in from here.
    pub inheritance: Inheritance,
    pub layers: Layers,
    pub role: Option<Arc<Role>>,
    /// That of the block right around the tasks, if it is a template.
    pub block_name: Option<Str>,
    pub in_handlers: bool,
    /// It is inside an include that was opened during the run.
    pub is_dynamic: bool,
    /// The folder part of each include's name on the way here, since the role's start, the
    /// outermost first.
    pub include_folders: Vec<PathBuf>,
    pub nesting: usize,
}

impl Parent {
    /// A copy, for what a statement at `origin` brings in.
    pub fn nested(&self, origin: Option<&Origin>) -> Result<Parent> {
        if self.nesting >= MAX_NESTING {
            let error = Error::general(format!(
                "Includes, imports and roles are nested more than {MAX_NESTING} deep."
            ));
            return Err(error
                .at(origin)
                .with_help("Does a file or a role bring in itself?"));
        }
        Ok(Parent {
            nesting: self.nesting + 1,
            block_name: None,
            ..self.clone()
        })
    }

    /// Where the file that a statement here names is, or else where it was expected.
    pub fn find_tasks_file(&self, name: &str, is_import: bool, loader: &Loader) -> PathBuf {
        let subfolder = Path::new(if self.in_handlers {
            "handlers"
        } else {
            "tasks"
        });
        let in_role = |role: &Role| loader.find_included(&role.path, subfolder, name, true);
        let mut candidates = Vec::new();
        // An include looks at the top of the role first, and an import beside the including file.
        candidates.extend(self.role.as_deref().filter(|_| !is_import).map(in_role));
        let mut so_far = PathBuf::new();
        for folder in self.include_folders.iter().rev() {
            so_far = if so_far.is_absolute() && !is_import {
                folder.clone()
            } else {
                folder.join(so_far)
            };
            candidates.push(match &self.role {
                Some(role) => loader.find_included(
                    &role.path.join(subfolder).join(&so_far),
                    subfolder,
                    name,
                    !is_import,
                ),
                None => loader.find_included(&loader.basedir(), &so_far, name, false),
            });
            if candidates.iter().rev().take(2).any(|path| path.exists()) {
                break;
            }
        }
        let otherwise = || {
            self.role
                .as_deref()
                .map_or_else(|| loader.resolve(name), in_role)
        };
        candidates
            .into_iter()
            .find(|path| path.exists())
            .unwrap_or_else(otherwise)
    }
}
