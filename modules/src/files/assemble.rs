//! `assemble`: makes one file out of the fragments in a folder.

use std::fs;

use tine_utils::args::Given;
use tine_utils::os::digest::Algorithm;
use tine_utils::report::{AtPath, Failure, Result};
use tine_utils::{fragments, paths};

use super::attributes::Attributes;
use super::write::{Inherit, Staged, back_up, backup_name};
use crate::module::{Context, Module, Plan};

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
    const OPTION_ORDER: &str =
        "src delimiter dest backup remote_src regexp ignore_hidden validate decrypt";
    const RESULT_ORDER: &str = "src dest checksum md5sum changed msg *";

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let Self { src, dest, .. } = self;
        let sources = fragments::list(src, self.regexp.as_deref(), self.ignore_hidden)
            .map_err(Failure::new)?;
        let contents = sources
            .iter()
            .map(|path| fs::read(path).at(path))
            .collect::<Result<Vec<_>>>()?;
        let content = fragments::join(&contents, self.delimiter.given(), false);

        let checksum = Algorithm::Sha1.of(&content[..]).at(src)?;
        let md5sum = Algorithm::Md5.of(&content[..]).at(src)?;
        let mut plan = Plan::from(
            report!("src": src, "dest": dest, "checksum": checksum, "md5sum": md5sum, "msg": "OK"),
        );

        let current = paths::exists(dest)
            .then(|| Algorithm::Sha1.of_file(dest))
            .transpose()?;
        if current != Some(checksum) {
            let staged = Staged::apart(dest)?.holding(&content)?;
            if let Some(command) = self.validate.given() {
                plan.report
                    .set("validation", staged.require_valid(command)?.report());
            }
            if self.backup && current.is_some() {
                // Check mode names a backup too.
                plan.report.set("backup_file", backup_name(dest));
                plan.change(move |host, report| {
                    report.set("backup_file", back_up(host, dest)?);
                    Ok(())
                });
            }

            plan.change(move |host, _| {
                staged.install(
                    host,
                    dest,
                    Inherit::Destination,
                    self.attributes.unsafe_writes,
                )
            });
        }

        self.attributes.plan(dest, &mut plan, context);
        Ok(plan)
    }
}
