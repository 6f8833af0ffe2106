//! Modules that edit a text file. Each works out the new text; writing, backups, attributes and the
//! diff are here.

mod blockinfile;
mod ini_file;
mod lineinfile;
mod replace;

use std::fs;
use std::io::ErrorKind;

use serde_json::{Value, json};
use tine_utils::args::Given;
use tine_utils::paths;
use tine_utils::pattern::{Flags, Pattern};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Report, Result};

use super::attributes::Attributes;
use super::write::{Inherit, Staged, back_up};
use crate::host::charset::Charset;
use crate::module::{Context, Plan, WritableHost};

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
        encoding: String = "utf-8",
        attributes: Attributes,
    }
}

/// What a module makes of a file.
struct Edit {
    before: Option<String>,
    after: String,
    /// What was done; `None` leaves the content alone.
    summary: Option<String>,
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
    fn encoding(&self) -> Result<Charset> {
        Charset::named(&self.encoding)
    }

    /// The text of the file, if there is one.
    fn read(&self, style: Style, context: &Context) -> Result<Option<String>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                return Err(failure!("Path {} is a directory !", self.path).with("rc", 256));
            }
            Err(_) if !paths::exists(&self.path) => return Ok(None),
            outcome => outcome.at(&self.path)?,
        };
        if !context.has(Change::EditsReadText) {
            return self.encoding()?.decode(&bytes).map(Some);
        }

        let text = self
            .encoding()?
            .decode_strictly(&bytes)
            .map_err(|cause| failure!("Cannot read {} as text: {cause}", self.path))?;
        Ok(Some(if style != Style::Block && text.contains('\r') {
            paths::with_plain_newlines(&text)
        } else {
            text
        }))
    }

    fn plan<'a>(&'a self, edit: Edit, report: Report, context: &'a Context) -> Result<Plan<'a>> {
        let mut plan = Plan::from(report.with("changed", false));

        let diff = self.diff(&edit, context);
        if edit.style != Style::Replace || context.diff && edit.summary.is_some() {
            plan.report.set("diff", &diff);
        }

        if edit.summary.is_some() {
            let content = match context.has(Change::EditsReadText) {
                true => self.encoding()?.encode_strictly(&edit.after),
                false => self.encoding()?.encode(&edit.after),
            };
            let backs_up = self.backup && edit.before.is_some();
            let backup_key = if edit.style == Style::Line {
                "backup"
            } else {
                "backup_file"
            };
            plan.change(move |host, report| {
                let content = content?;
                if backs_up {
                    report.set(backup_key, back_up(host, &self.path)?);
                }
                self.write(host, &content)
            });
        }

        plan.report
            .set("msg", edit.summary.as_deref().unwrap_or_default());
        plan.reconcile(move |host| self.adjust(host, &edit, &diff, context));
        Ok(plan)
    }

    fn diff(&self, edit: &Edit, context: &Context) -> Value {
        let (before, after) = if context.diff {
            (
                edit.before.as_deref().unwrap_or_default(),
                edit.after.as_str(),
            )
        } else {
            ("", "")
        };

        let header = if edit.style == Style::Replace {
            self.path.clone()
        } else {
            format!("{} (content)", self.path)
        };
        json!({"before": before, "after": after, "before_header": header, "after_header": header})
    }

    fn write(&self, host: &WritableHost, content: &[u8]) -> Result<()> {
        let folder = paths::dirname(&self.path);
        host.create_dir_all(folder)
            .at(folder)
            .map_err(|cause| failure!("Error creating {folder} ({cause})"))?;

        let dest = paths::real(&self.path);
        let staged = match self.validate.given() {
            Some(command) => {
                let staged = Staged::apart(&dest)?.holding(content)?;
                staged.require_valid(command)?;
                staged
            }
            None => Staged::beside(host, &dest)?.holding(content)?,
        };

        staged.install(
            host,
            &dest,
            Inherit::Destination,
            self.attributes.unsafe_writes,
        )
    }

    /// Reconciles the file's attributes, and gives what that adds to the report.
    fn adjust(
        &self,
        host: Option<&WritableHost>,
        edit: &Edit,
        content_diff: &Value,
        context: &Context,
    ) -> Result<Report> {
        let mut report = Report::default();
        if context.check_mode && !paths::exists(&self.path) {
            return Ok(report);
        }

        let differences = self.attributes.reconcile(host, &self.path, context)?;
        if differences.is_change {
            let lead = edit
                .summary
                .as_ref()
                .map(|summary| format!("{summary} and "));
            let message = lead.unwrap_or_default() + "ownership, perms or SE linux context changed";
            report.merge(report!("changed": true, "msg": message));
        }

        if edit.style != Style::Replace {
            let header = format!("{} (file attributes)", self.path);
            let noted = if differences.is_empty() {
                Report::default()
            } else {
                json!(differences).into()
            };
            let attribute_diff =
                noted.and(report!("before_header": header, "after_header": header));
            report.set("diff", json!([content_diff, attribute_diff]));
        }
        Ok(report)
    }
}

/// A pattern of `lineinfile` or `blockinfile`.
fn compile(source: &str, context: &Context) -> Result<Pattern> {
    let flags = Flags {
        ascii: !context.has(Change::EditsReadText),
        ..Flags::default()
    };
    Ok(Pattern::new(source, flags)?)
}
