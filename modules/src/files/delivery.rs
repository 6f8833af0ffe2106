//! Files that come from the controller. Ansible's `copy` action asks the host several questions
//! about each; here the action describes them all at once, and the host does the asking.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use tine_utils::call::Reason;
use tine_utils::delivery::{Delivery, SourceFile};
use tine_utils::os::accounts;
use tine_utils::os::digest::Algorithm;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Report, Result};

use super::copy::{Copy, Source};

use super::file::appears_binary;
use super::{File, State, describe_path};
use crate::module::{Context, Plan};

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

/// The folders that Ansible takes for done, since it has dealt with a file somewhere below them.
type Filled<'a> = Rc<RefCell<HashSet<&'a str>>>;

/// A delivery that has reached its host.
#[derive(Clone, Copy)]
pub(super) struct Unpacking<'a, 'link> {
    pub delivery: &'a Delivery,
    pub copy: &'a Copy,
    pub context: &'a Context<'link>,
}

impl<'a> Unpacking<'a, '_> {
    /// A diff in the result has only its `before` half, and `after_header`: the action knows the
    /// rest.
    pub(super) fn plan(self) -> Plan<'a> {
        let Self { delivery, copy, .. } = self;
        let summary = report!("dest": copy.dest, "src": delivery.origin, "changed": false);
        let mut plan = Plan::from(summary);

        let filled = Filled::default();
        for batch in delivery.files.chunks(BATCH) {
            let filled = filled.clone();
            plan.then(move |plan| self.plan_files(batch, &filled, plan));
        }

        plan.then(move |plan| {
            let filled = filled.borrow();
            for folder in delivery
                .folders
                .iter()
                .filter(|folder| !filled.contains(folder.as_str()))
            {
                plan.then(move |plan| {
                    self.plan_folder(folder, plan);
                    Ok(())
                });
            }
            Ok(())
        });

        for (name, target) in &delivery.links {
            plan.then(move |plan| {
                self.plan_link(name, target, plan);
                Ok(())
            });
        }
        plan.holding(accounts::Memory::on())
    }

    fn plan_files(
        self,
        batch: &'a [SourceFile],
        filled: &Filled<'a>,
        plan: &mut Plan<'a>,
    ) -> Result<()> {
        let Self { copy, context, .. } = self;
        let found = batch.iter().map(|source_file| self.look(source_file));
        let found = found.collect::<Result<Vec<_>>>()?;

        let wanted: Vec<_> = batch
            .iter()
            .zip(&found)
            .filter(|(_, found)| !found.is_current && (copy.force || !found.is_taken))
            .filter(|(source_file, _)| source_file.size <= SMALL)
            .map(|(source_file, _)| source_file.name.clone())
            .collect();
        if !wanted.is_empty() {
            plan.act(move |_, _| context.fetch_ahead(wanted).at(&copy.dest));
        }

        for (source_file, found) in batch.iter().zip(found) {
            if context.has(Change::CopyLeavesFilledFolders) && (copy.force || !found.is_taken) {
                let name = &source_file.name;
                filled
                    .borrow_mut()
                    .extend(name.match_indices('/').map(|(end, _)| &name[..end]));
            }
            plan.include(
                move || Ok(self.plan_file(source_file, found)),
                move |outcome, plan| self.sum_up(outcome, plan),
            );
        }
        Ok(())
    }

    fn plan_folder(self, name: &str, plan: &mut Plan<'a>) {
        let attributes = self
            .copy
            .attributes
            .with_mode(self.copy.directory_mode.clone());
        let path = paths::join(&self.copy.dest, name);
        self.log_folder(&path);

        let folder = File::new(path, State::Directory, attributes);
        plan.include_module(folder, self.context, move |outcome, plan| {
            self.sum_up(outcome, plan)
        });
    }

    fn plan_link(self, name: &str, target: &str, plan: &mut Plan<'a>) {
        let attributes = &self.copy.attributes;
        let mode = attributes.mode.clone().filter(|mode| mode != "preserve");
        let path = paths::join(&self.copy.dest, name);
        self.log_link(&path, target);

        let link = File {
            src: Some(target.to_owned()),
            force: true,
            follow: self.delivery.folders.is_empty(),
            ..File::new(path, State::Link, attributes.with_mode(mode))
        };
        plan.include_module(link, self.context, move |outcome, plan| {
            self.sum_up(outcome, plan)
        });
    }

    /// As in Ansible, a delivery of one file reports on the last thing that it has dealt with, and
    /// any other only whether something has changed.
    fn sum_up(self, outcome: Result<Report>, plan: &mut Plan) -> Result<()> {
        let mut report = outcome?;
        if self.delivery.files.len() != 1 || report.is_empty() {
            plan.report.note_change(report.changed());
            return Ok(());
        }

        describe_path(&mut report);
        if let (Some(path), None) = (report.get("path").cloned(), report.get("dest")) {
            report.set("dest", path);
        }
        plan.report = report;
        Ok(())
    }

    fn look(self, source_file: &SourceFile) -> Result<Destination> {
        let copy = self.copy;
        let look = |path: &str| {
            if self.delivery.follows_links(copy.follow) {
                fs::metadata(path).ok()
            } else {
                fs::symlink_metadata(path).ok()
            }
        };
        let is_folder =
            copy.dest.ends_with('/') || look(&copy.dest).is_some_and(|found| found.is_dir());
        if self.delivery.is_content && (is_folder || paths::is_dir(&copy.dest)) {
            self.log_look(&copy.dest);
            let failure = report!("diff": []).fail("can not use content with a dir as dest");
            return Err(failure.for_reason(Reason::IsFolder));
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

    /// The report is empty when the file is there and `force` is off.
    fn plan_file(self, source_file: &'a SourceFile, found: Destination) -> Plan<'a> {
        let Self {
            delivery,
            copy,
            context,
        } = self;

        let path = found.path;
        self.log_look(&path);
        if found.is_taken && !copy.force {
            return Plan::default();
        }

        // Ansible never finds an assembled file current before it has tried to copy it.
        if found.is_current && !delivery.is_assembled {
            return self.plan_attributes(source_file, path);
        }

        let mut report = report!("diff": []);
        if context.diff && delivery.files.len() == 1 {
            let half = self.old_half_of_diff(&path).with("after_header", &path);
            if delivery.is_assembled {
                report.set("diff", half);
            } else {
                report.set("diff", [half]);
            }
        }

        if delivery.is_assembled {
            return self.plan_write(source_file, &path, report);
        }
        Plan::unforeseen(report.clone().with("changed", true), move |host| {
            host.carry_out(self.plan_write(source_file, &path, report))
        })
    }

    fn plan_attributes(self, source_file: &'a SourceFile, path: String) -> Plan<'a> {
        self.log_keep(source_file, &path);
        let file = File::new(
            path,
            State::File,
            self.copy.attributes_for(source_file.mode),
        );

        let mut plan = Plan::from(report!("diff": []));
        plan.include_module(file, self.context, |outcome, plan| {
            plan.report.merge(outcome?);
            describe_path(&mut plan.report);
            plan.report.set("checksum", &source_file.checksum);
            Ok(())
        });
        plan
    }

    fn plan_write(self, source_file: &'a SourceFile, path: &str, report: Report) -> Plan<'a> {
        self.log_write(source_file, path);
        let report = report.with("checksum", &source_file.checksum);
        let copy = Copy {
            follow: self.delivery.follows_links(self.copy.follow),
            attributes: self.copy.attributes_for(source_file.mode),
            ..self.copy.clone()
        };

        let mut plan = Plan::default();
        plan.include(
            move || copy.place(Source::SourceFile(source_file), self.context),
            |outcome, plan| {
                plan.report = match outcome {
                    Ok(placed) => report.and(placed).in_order("diff dest src md5sum *"),
                    Err(failure) => return Err(failure.over(report)),
                };
                Ok(())
            },
        );

        // The file may be one that accounts are read from.
        plan.holding(accounts::Memory::off())
    }

    fn old_half_of_diff(self, path: &str) -> Report {
        let context = self.context;
        context.log_step("file", report!("path": path, "_diff_peek": true));
        let Ok(found) = fs::metadata(path) else {
            return report!("before": "");
        };
        if !found.is_file() {
            Report::default()
        } else if appears_binary(path) {
            report!("dst_binary": 1)
        } else if (1..found.len()).contains(&self.delivery.max_diff_size) {
            report!("dst_larger": self.delivery.max_diff_size)
        } else {
            context.log_step("slurp", report!("path": path));
            report!("before_header": path, "before": paths::read_verbatim(path))
        }
    }
}
