//! What a delivery writes to the host's log: the calls by which Ansible's `copy` action does the
//! same work.

use serde_json::{Map, Value};
use tine_utils::delivery::SourceFile;
use tine_utils::paths;

use super::delivery::Unpacking;
use super::mode;

/// The options of `copy` that also go to `file`.
const SHARED: &str = "mode owner group seuser serole selevel setype attributes unsafe_writes force";

impl Unpacking<'_, '_> {
    /// `path` is where the file has turned out to belong.
    pub fn log_look(&self, path: &str) {
        let Self {
            delivery,
            copy,
            context,
        } = self;

        let follow = delivery.follows_links(copy.follow);
        if path != copy.dest && !copy.dest.ends_with('/') {
            context.log_stat(&copy.dest, follow, copy.force);
        }
        context.log_stat(path, follow, copy.force || delivery.is_assembled);
    }

    /// The file at `path` has the right content, and only gets its attributes.
    pub fn log_keep(&self, source_file: &SourceFile, path: &str) {
        let mut dest = self.copy.dest.clone();
        if self.delivery.follows_links(self.copy.follow) {
            self.context.log_stat(path, false, true);
            if paths::is_link(path) {
                dest = paths::real(path);
            }
        }

        let mut args = self.shared();
        args.extend(report!("dest": dest, "_original_basename": source_file.name, "recurse": false, "state": "file"));
        self.context
            .log_step("file", self.with_mode_of(source_file, args));
    }

    /// `src` is the name that Ansible gives its upload, without the temporary folder that tine has
    /// no use for.
    pub fn log_write(&self, source_file: &SourceFile, path: &str) {
        let mut args = self.context.given_args().clone();
        if self.delivery.is_assembled {
            args.shift_remove("src");
            args.extend(report!("src": source_file.name));
            return self.context.log_step("copy", args);
        }

        let extension = paths::basename(path)
            .trim_start_matches('.')
            .rsplit_once('.');
        let src = extension.map_or(".source".into(), |(_, extension)| {
            format!(".source.{extension}")
        });

        let follow = self.delivery.follows_links(self.copy.follow);
        args.extend(
            report!("src": src, "dest": self.copy.dest, "_original_basename": source_file.name, "follow": follow),
        );
        if self.copy.checksum.as_deref().is_none_or(str::is_empty) {
            args.extend(report!("checksum": source_file.checksum));
        }

        self.context
            .log_step("copy", self.with_mode_of(source_file, args));
    }

    pub fn log_folder(&self, path: &str) {
        let mut args = self.shared();
        args.extend(report!("path": path, "state": "directory", "mode": self.copy.directory_mode, "recurse": false));
        self.context.log_step("file", args);
    }

    pub fn log_link(&self, path: &str, target: &str) {
        let mut args = self.shared();
        args.retain(|name, value| name != "mode" || value != "preserve");
        args.extend(report!("src": target, "path": path, "state": "link", "force": true));
        if !self.delivery.folders.is_empty() {
            args.extend(report!("follow": false));
        }
        self.context.log_step("file", args);
    }

    fn shared(&self) -> Map<String, Value> {
        let given = self.context.given_args().iter();
        let shared = given.filter(|(name, _)| SHARED.split(' ').any(|shared| shared == *name));
        shared
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    fn with_mode_of(
        &self,
        source_file: &SourceFile,
        mut args: Map<String, Value>,
    ) -> Map<String, Value> {
        if let Some(wanted) = args.get_mut("mode").filter(|wanted| *wanted == "preserve") {
            *wanted = mode::octal(source_file.mode).into();
        }
        args
    }
}
