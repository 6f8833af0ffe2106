//! Files that come from the controller. Ansible's `copy` action asks the host several questions
//! about each; here the action describes them all at once, and the host does the asking.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;
use tine_utils::delivery::{Delivery, SourceFile};
use tine_utils::os::accounts;
use tine_utils::os::digest::Algorithm;
use tine_utils::paths;
use tine_utils::report::{AtPath, Report, Result};

use super::copy::{Copy, Source};
use super::delivery_log::DeliveryLog;
use super::file::appears_binary;
use super::{File, State, describe_path};
use crate::module::Context;

/// So many files are looked at before those that differ are fetched together. Of these, none is
/// larger than `SMALL`.
const BATCH: usize = 512;
const SMALL: u64 = 64 << 10;

/// Where a file is to go, and what is there.
struct Destination {
    path: String,
    is_taken: bool,
    is_current: bool,
}

/// A delivery that has reached its host.
pub(super) struct Unpacking<'a>(pub &'a Delivery);

impl Unpacking<'_> {
    /// A diff in the result has only its `before` half, and `after_header`: the action knows the
    /// rest.
    pub(super) fn unpack(&self, copy: &Copy, context: &Context) -> Result<Report> {
        let _owners = accounts::Memory::on();
        let log = DeliveryLog {
            delivery: self.0,
            copy,
            context,
        };
        let (mut changed, mut last) = (false, None);
        let mut note = |report: Option<Report>| {
            changed |= report.as_ref().is_some_and(Report::changed);
            last = report.or(last.take());
        };
        for batch in self.0.files.chunks(BATCH) {
            let found = batch
                .iter()
                .map(|source_file| self.look(source_file, copy, &log))
                .collect::<Result<Vec<_>>>()?;
            let stale = batch
                .iter()
                .zip(&found)
                .filter(|(_, it)| !it.is_current && (copy.force || !it.is_taken));
            let wanted =
                stale.filter(|(source_file, _)| source_file.size <= SMALL && !context.check_mode);
            context
                .fetch_ahead(
                    wanted
                        .map(|(source_file, _)| source_file.name.clone())
                        .collect(),
                )
                .at(&copy.dest)?;
            for (source_file, found) in batch.iter().zip(found) {
                note(self.place(source_file, found, &log)?);
            }
        }
        for folder in &self.0.folders {
            let attributes = copy.attributes.with_mode(copy.directory_mode.clone());
            let path = paths::join(&copy.dest, folder);
            log.folder(&path);
            note(Some(context.perform(&File::new(
                path,
                State::Directory,
                attributes,
            ))?));
        }
        for (name, target) in &self.0.links {
            let attributes = copy.attributes.with_mode(
                copy.attributes
                    .mode
                    .clone()
                    .filter(|mode| mode != "preserve"),
            );
            let link = File::new(paths::join(&copy.dest, name), State::Link, attributes);
            let follow = self.0.folders.is_empty();
            log.link(&link.path, target);
            note(Some(context.perform(&File {
                src: Some(target.clone()),
                force: true,
                follow,
                ..link
            })?));
        }
        let Some(mut report) = last.filter(|_| self.0.files.len() == 1) else {
            return Ok(report!("dest": copy.dest, "src": self.0.origin, "changed": changed));
        };
        describe_path(&mut report);
        if let (Some(path), None) = (report.get("path").cloned(), report.get("dest")) {
            report.set("dest", path);
        }
        Ok(report)
    }

    fn look(
        &self,
        source_file: &SourceFile,
        copy: &Copy,
        log: &DeliveryLog,
    ) -> Result<Destination> {
        let look = |path: &str| {
            if self.0.follows_links(copy.follow) {
                fs::metadata(path).ok()
            } else {
                fs::symlink_metadata(path).ok()
            }
        };
        let is_folder =
            copy.dest.ends_with('/') || look(&copy.dest).is_some_and(|found| found.is_dir());
        if self.0.is_content && (is_folder || paths::is_dir(&copy.dest)) {
            log.look(&copy.dest);
            return Err(report!("diff": []).fail("can not use content with a dir as dest"));
        }
        let path = if is_folder {
            paths::join(&copy.dest, &source_file.name)
        } else {
            copy.dest.clone()
        };
        let found = look(&path);
        // The files in /proc and /sys take up no blocks, and their sizes say nothing.
        let may_match =
            |it: &fs::Metadata| it.is_file() && (it.len() == source_file.size || it.blocks() == 0);
        let may_be_current = copy.force && found.as_ref().is_some_and(may_match);
        let is_current = may_be_current
            && Algorithm::Sha1
                .of_file(&path)
                .is_ok_and(|sum| sum == source_file.checksum);
        Ok(Destination {
            path,
            is_taken: found.is_some(),
            is_current,
        })
    }

    /// `None` when the file is there and `force` is off.
    fn place(
        &self,
        source_file: &SourceFile,
        found: Destination,
        log: &DeliveryLog,
    ) -> Result<Option<Report>> {
        let DeliveryLog { copy, context, .. } = *log;
        let Destination {
            path,
            is_taken,
            is_current,
        } = found;
        log.look(&path);
        if is_taken && !copy.force {
            return Ok(None);
        }
        let (follow, attributes) = (
            self.0.follows_links(copy.follow),
            copy.attributes_for(source_file.mode),
        );
        let mut report = report!("diff": []);
        // Ansible never finds an assembled file current before it has tried to copy it.
        if is_current && !self.0.is_assembled {
            log.keep(source_file, &path);
            report.merge(context.perform(&File::new(path, State::File, attributes))?);
            describe_path(&mut report);
            return Ok(Some(report.with("checksum", &source_file.checksum)));
        }
        if context.diff && self.0.files.len() == 1 {
            let half = self
                .old_half_of_diff(&path, context)
                .with("after_header", &path);
            report.set(
                "diff",
                if self.0.is_assembled {
                    half.into()
                } else {
                    json!([half])
                },
            );
        }
        if context.check_mode && !self.0.is_assembled {
            return Ok(Some(report.with("changed", true)));
        }
        log.write(source_file, &path);

        // The file may be one that accounts are read from.
        let _owners = accounts::Memory::off();
        let report = report.with("checksum", &source_file.checksum);
        match (Copy {
            follow,
            attributes,
            ..copy.clone()
        })
        .place(Source::SourceFile(source_file), context)
        {
            Ok(placed) => Ok(Some(report.and(placed).in_order("diff dest src md5sum *"))),
            Err(failure) => Err(failure.over(report)),
        }
    }

    fn old_half_of_diff(&self, path: &str, context: &Context) -> Report {
        context.log_step("file", report!("path": path, "_diff_peek": true));
        let Ok(found) = fs::metadata(path) else {
            return report!("before": "");
        };
        if !found.is_file() {
            Report::default()
        } else if appears_binary(path) {
            report!("dst_binary": 1)
        } else if (1..found.len()).contains(&self.0.max_diff_size) {
            report!("dst_larger": self.0.max_diff_size)
        } else {
            context.log_step("slurp", report!("path": path));
            report!("before_header": path, "before": paths::read_verbatim(path))
        }
    }
}
