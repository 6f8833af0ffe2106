//! Modules that edit a text file. Each works out the new text; writing, backups, attributes and the
//! diff are here.

mod blockinfile;
mod ini_file;
mod lineinfile;
mod replace;

use std::fs;
use std::io::ErrorKind;

use serde_json::json;
use tine_utils::args::Given;
use tine_utils::paths;
use tine_utils::report::{AtPath, Report, Result};

use super::attributes::{Attributes, Differences};
use super::write::{Inherit, Staged, back_up};
use crate::host::charset::Charset;
use crate::module::{Context, Plan};

pub use blockinfile::Blockinfile;
pub use ini_file::IniFile;
pub use lineinfile::Lineinfile;
pub use replace::Replace;

args! {
    /// The file to edit, and how to write it.
    pub struct Document {
        #[path] #[aliases("dest", "destfile", "name")] path: String,
        backup: bool = false,
        validate: Option<String>,
        attributes: Attributes,
    }
}

/// What a module makes of a file.
struct Edit {
    before: Option<String>,
    after: String,
    /// What was done; `None` leaves the content alone.
    summary: Option<String>,
    encoding: Charset,
    style: Style,
}

/// Ansible's editing modules each report in a way of their own.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    Line,
    Block,
    Replace,
}

impl Document {
    /// The text of the file, if there is one.
    fn read(&self, encoding: &Charset) -> Result<Option<String>> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                Err(failure!("Path {} is a directory !", self.path).with("rc", 256))
            }
            Err(_) if !paths::exists(&self.path) => Ok(None),
            outcome => encoding.decode(&outcome.at(&self.path)?).map(Some),
        }
    }

    fn plan<'a>(&'a self, edit: Edit, report: Report, context: &'a Context) -> Result<Plan<'a>> {
        let Edit { style, .. } = edit;
        let mut plan = Plan::from(report.with("changed", false));
        let content = edit.encoding.encode(&edit.after)?;
        let (before, after) = match context.diff {
            true => (
                edit.before.as_deref().unwrap_or_default(),
                edit.after.as_str(),
            ),
            false => ("", ""),
        };
        let header = if style == Style::Replace {
            self.path.clone()
        } else {
            format!("{} (content)", self.path)
        };
        let diff = json!({"before": before, "after": after, "before_header": header, "after_header": header});
        if style != Style::Replace || context.diff && edit.summary.is_some() {
            plan.report.set("diff", diff);
        }
        if edit.summary.is_some() {
            let backup_key = if style == Style::Line {
                "backup"
            } else {
                "backup_file"
            };
            plan.change(move |report| {
                if self.backup && edit.before.is_some() {
                    report.set(backup_key, back_up(&self.path, context)?);
                }
                self.write(&content)
            });
        }
        plan.report
            .set("msg", edit.summary.clone().unwrap_or_default());
        Ok(plan.finally(move |report| self.adjust(edit.summary, style, report, context)))
    }

    fn write(&self, content: &[u8]) -> Result<()> {
        let folder = paths::dirname(&self.path);
        fs::create_dir_all(folder)
            .at(folder)
            .map_err(|cause| failure!("Error creating {folder} ({cause})"))?;
        let (dest, validate) = (paths::real(&self.path), self.validate.given());
        let staged = if validate.is_some() {
            Staged::apart(&dest)
        } else {
            Staged::beside(&dest)
        }?
        .holding(content)?;
        if let Some(command) = validate {
            staged.require_valid(command)?;
        }
        staged.install(&dest, Inherit::Destination, self.attributes.unsafe_writes)
    }

    fn adjust(
        &self,
        summary: Option<String>,
        style: Style,
        report: &mut Report,
        context: &Context,
    ) -> Result<()> {
        if context.check_mode && !paths::exists(&self.path) {
            return Ok(());
        }
        let mut differences = Differences::default();
        if self
            .attributes
            .ensure_noting(self.path.as_ref(), context, &mut differences)?
        {
            let lead = summary.map(|summary| summary + " and ").unwrap_or_default();
            report.merge(report!("changed": true, "msg": lead + "ownership, perms or SE linux context changed"));
        }
        if style != Style::Replace {
            let header = format!("{} (file attributes)", self.path);
            let noted = if differences.is_empty() {
                Report::default()
            } else {
                json!(differences).into()
            };
            let attribute_diff =
                noted.and(report!("before_header": header, "after_header": header));
            report.set("diff", json!([report.get("diff"), attribute_diff]));
        }
        Ok(())
    }
}
