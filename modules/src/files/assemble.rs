//! `assemble`: makes one file out of the fragments in a folder.

use std::fs;

use super::attributes::Attributes;
use super::write::{Inherit, Staged, back_up};
use crate::args::Given;
use crate::host::digest::Algorithm;
use crate::host::paths;
use crate::module::{Context, Module, Plan};
use crate::report::{AtPath, Failure, Result};

args! {
    pub struct Assemble {
        #[path] src: String,
        delimiter: Option<String>,
        #[path] dest: String,
        backup: bool = false,
        regexp: Option<String>,
        ignore_hidden: bool = false,
        validate: Option<String>,
        attributes: Attributes,
    }
    without_effect {
        remote_src: bool = true,
        decrypt: bool = true,
    }
}

impl Module for Assemble {
    const OPTION_ORDER: &str = "src delimiter dest backup remote_src regexp ignore_hidden validate decrypt";
    const RESULT_ORDER: &str = "src dest checksum md5sum changed msg *";

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let Self { src, dest, .. } = self;
        let sources = fragments::list(src, self.regexp.as_deref(), self.ignore_hidden).map_err(Failure::new)?;
        let contents = sources.iter().map(|path| fs::read(path).at(path)).collect::<Result<Vec<_>>>()?;
        let content = fragments::join(&contents, self.delimiter.given(), false);
        let (checksum, md5sum) = (Algorithm::Sha1.of(&content[..]).at(src)?, Algorithm::Md5.of(&content[..]).at(src)?);
        let mut plan =
            Plan::from(report!("src": src, "dest": dest, "checksum": checksum, "md5sum": md5sum, "msg": "OK"));
        let current = paths::exists(dest).then(|| Algorithm::Sha1.of_file(dest)).transpose()?;
        if current != Some(checksum) {
            let staged = Staged::apart(dest)?.holding(&content)?;
            if let Some(command) = self.validate.given() {
                plan.report.set("validation", staged.require_valid(command)?.report());
            }
            if self.backup && current.is_some() {
                plan.report.set("backup_file", back_up(dest, context)?);
            }
            plan.change(move |_| staged.install(dest, Inherit::Destination, self.attributes.unsafe_writes));
        }
        Ok(plan.finally(move |report| self.attributes.ensure(dest, context).map(|changed| report.note_change(changed))))
    }
}

/// The part that the controller shares, for fragments that are on its side.
pub mod fragments {
    use std::path::PathBuf;

    use crate::host::paths;
    use crate::pattern::{Flags, Pattern};

    /// The files to join, in order.
    pub fn list(folder: &str, regexp: Option<&str>, ignore_hidden: bool) -> Result<Vec<PathBuf>, String> {
        if !paths::is_dir(folder) {
            let problem = if paths::exists(folder) { "is not a directory" } else { "does not exist" };
            return Err(format!("Source ({folder}) {problem}"));
        }
        let regexp = regexp.unwrap_or_default();
        let pattern = Pattern::new(regexp, Flags::default());
        let pattern = pattern.map_err(|error| format!("Invalid Regexp ({error}) in \"{regexp}\""))?;
        let is_wanted = |name: &String| pattern.is_found(name) == Ok(true) && !(ignore_hidden && name.starts_with('.'));
        let names = paths::list(folder).into_iter().filter(is_wanted);
        Ok(names.map(|name| paths::from_text(&paths::join(folder, &name))).filter(|path| path.is_file()).collect())
    }

    /// On the controller, Ansible adds a newline even to a delimiter that ends in one.
    pub fn join(contents: &[Vec<u8>], delimiter: Option<&str>, on_controller: bool) -> Vec<u8> {
        let mut delimiter = delimiter.map(unescape).unwrap_or_default();
        if !delimiter.is_empty() && (on_controller || !delimiter.ends_with('\n')) {
            delimiter.push('\n');
        }
        let mut joined = Vec::new();
        for (index, content) in contents.iter().enumerate() {
            joined.extend(content);
            if index + 1 < contents.len() {
                joined.extend((!content.ends_with(b"\n")).then_some(b'\n'));
                joined.extend(delimiter.bytes());
            }
        }
        joined
    }

    fn unescape(text: &str) -> String {
        const ESCAPES: [(&str, &str); 5] = [(r"\n", "\n"), (r"\t", "\t"), (r"\r", "\r"), (r"\'", "'"), ("\\\"", "\"")];
        let unescape = |part: &str| ESCAPES.iter().fold(part.to_owned(), |part, (from, to)| part.replace(from, to));
        text.split(r"\\").map(unescape).collect::<Vec<_>>().join("\\")
    }
}
