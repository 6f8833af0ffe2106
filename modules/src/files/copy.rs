//! `copy`: puts a file in place, from the controller (see `delivery`) or from elsewhere on the
//! host.

use std::os::unix::fs::MetadataExt;

use std::{fs, io};

use nix::unistd::AccessFlags;
use serde_json::Value;
use tine_utils::args::Given;
use tine_utils::delivery::SourceFile;
use tine_utils::os::digest::{Algorithm, Summing};
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Report, Result};

use super::attributes::Attributes;
use super::copy_tree::TreeCopy;
use super::delivery::Unpacking;
use super::file::make_folders;
use super::write::{Inherit, Staged, back_up};
use super::{describe_path, mode};
use crate::log::Call;
use crate::module::{Context, Module, Plan, WritableHost};

args! {
    pub struct Copy {
        #[path] pub src: Option<String>,
        pub _original_basename: Option<String>,
        #[path] pub dest: String,
        pub backup: bool = false,
        pub force: bool = true,
        pub validate: Option<String>,
        pub directory_mode: Option<Value>,
        pub local_follow: Option<bool>,
        pub checksum: Option<String>,
        pub follow: bool = false,
        pub attributes: Attributes,
    }
    without_effect {
        #[no_log] content: Option<String>,
        remote_src: bool = false,
        #[of_action] decrypt: bool = true,
    }
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    SourceFile(&'a SourceFile),
    OnHost(&'a str),
}

impl<'a> Source<'a> {
    fn path(self) -> &'a str {
        match self {
            Self::SourceFile(source_file) => &source_file.name,
            Self::OnHost(path) => path,
        }
    }
}

impl Module for Copy {
    const OPTION_ORDER: &str = "src _original_basename content dest backup force validate directory_mode remote_src \
        local_follow checksum follow";

    /// A delivery is logged file by file.
    fn log(&self, call: &Call, context: &Context) {
        if context.delivery().is_none() {
            context.log_call(call);
        }
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        if let Some(delivery) = context.delivery() {
            return Ok(Unpacking {
                delivery,
                copy: self,
                context,
            }
            .plan());
        }

        let source = self
            .src
            .given()
            .ok_or_else(|| failure!("src (or content) is required"))?;
        let found = fs::metadata(source).map_err(|_| failure!("Source {source} not found"))?;
        if !paths::permits(source, AccessFlags::R_OK) {
            bail!("Source {source} not readable");
        }
        if !found.is_file() && !found.is_dir() {
            bail!("Cannot copy invalid source '{source}': not a file");
        }

        let copy = Self {
            attributes: self.attributes_for(found.mode()),
            ..self.clone()
        };
        copy.place(Source::OnHost(source), context)
    }
}

impl Copy {
    /// The attributes to set, given the mode of the source.
    pub(super) fn attributes_for(&self, source_mode: u32) -> Attributes {
        match &self.attributes.mode {
            Some(wanted) if wanted == "preserve" => self
                .attributes
                .with_mode(Some(mode::octal(source_mode).into())),
            _ => self.attributes.clone(),
        }
    }

    /// Plans to put the source at `dest`, and to make the folder that a trailing slash asks for.
    pub(super) fn place<'a>(self, source: Source<'a>, context: &'a Context) -> Result<Plan<'a>> {
        let mut report = self.identify(source)?;
        let mut dest = if self.dest.contains('/') {
            self.dest.clone()
        } else {
            format!("./{}", self.dest)
        };
        if !dest.ends_with('/') {
            return self.place_at(source, dest, report, context);
        }

        if let Source::SourceFile(source_file) = source {
            dest += &source_file.name;
        }
        let folder = paths::dirname(&dest).to_owned();
        if paths::exists(&folder) {
            return self.place_at(source, dest, report, context);
        }

        let message = format!("dest directory {folder} would be created");
        let forecast = report!("msg": message, "changed": true, "src": source.path());
        Ok(Plan::unforeseen(forecast, move |host| {
            let attributes = self.attributes.with_mode(self.directory_mode.clone());
            for made in make_folders(host, &folder)? {
                attributes.apply(host, made)?;
                report.note_change(true);
            }
            host.carry_out(self.place_at(source, dest, report, context)?)
        }))
    }

    fn place_at<'a>(
        self,
        source: Source<'a>,
        mut dest: String,
        report: Report,
        context: &'a Context,
    ) -> Result<Plan<'a>> {
        if paths::is_dir(&dest) {
            let name = match source {
                Source::SourceFile(source_file) => &source_file.name,
                Source::OnHost(path) => self
                    ._original_basename
                    .given()
                    .unwrap_or(paths::basename(path)),
            };
            dest = paths::join(&dest, name);
        }

        if self.follow && paths::is_link(&dest) && paths::exists(&dest) {
            dest = paths::real(dest);
        }
        if !self.force && paths::exists(&dest) {
            let report = report!("msg": "file already exists", "src": source.path(), "dest": dest);
            return Ok(report.with("changed", false).into());
        }
        self.check_folder_of(&dest)?;

        let mut plan = Plan::from(report);
        let mut attributes = self.attributes.clone();
        if matches!(source, Source::OnHost(path) if paths::is_dir(path))
            && context.has(Change::RemoteTreeTakesDirectoryMode)
        {
            attributes.mode = self.directory_mode.clone().or(attributes.mode);
        }
        match source {
            Source::OnHost(path) if paths::is_dir(path) => self.plan_tree(path, &mut plan, context),
            _ => self.plan_content(source, dest.clone(), &mut plan, context)?,
        }
        attributes.plan(&dest, &mut plan, context);

        Ok(plan.finally(move |report| {
            report.set("dest", dest);
            *report = std::mem::take(report).in_order("dest src md5sum checksum changed *");
            describe_path(report);
            Ok(())
        }))
    }

    /// The source's checksums, of which the task may demand one.
    fn identify(&self, source: Source) -> Result<Report> {
        let (sha1, report) = match source {
            Source::SourceFile(source_file) => (
                Some(source_file.checksum.clone()),
                report!("src": source_file.name),
            ),
            Source::OnHost(path) if paths::is_dir(path) => {
                (None, report!("src": path, "md5sum": null))
            }
            Source::OnHost(path) => (
                Some(Algorithm::Sha1.of_file(path)?),
                report!("src": path, "md5sum": Algorithm::Md5.of_file(path)?),
            ),
        };
        if let Some(expected) = self.checksum.given() {
            verify(sha1.as_deref(), expected)?;
        }
        Ok(report.with("checksum", sha1))
    }

    fn check_folder_of(&self, dest: &str) -> Result<()> {
        let folder = paths::dirname(dest);
        match fs::metadata(folder) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                bail!("Destination directory {folder} is not accessible")
            }
            Err(_) => bail!("Destination directory {folder} does not exist"),
            Ok(_) if self.attributes.unsafe_writes || paths::permits(folder, AccessFlags::W_OK) => {
                Ok(())
            }
            Ok(_) => bail!("Destination {folder} not writable"),
        }
    }

    fn plan_tree<'a>(self, source: &'a str, plan: &mut Plan<'a>, context: &'a Context) {
        let dest = paths::join(&self.dest, paths::basename(source));
        plan.reconcile(move |host| {
            let tree = TreeCopy {
                host,
                ownership: self.attributes.ownership(),
                follow: self.local_follow,
                context,
            };
            Ok(report!("changed": tree.reconcile(source.as_ref(), dest.as_ref())?))
        });
    }

    fn plan_content<'a>(
        self,
        source: Source<'a>,
        dest: String,
        plan: &mut Plan<'a>,
        context: &'a Context,
    ) -> Result<()> {
        let is_plain_file = paths::is_file(&dest) && !paths::is_link(&dest);
        let current = is_plain_file
            .then(|| Algorithm::Sha1.of_file(&dest).ok())
            .flatten();

        if current.as_deref() == plan.report.get("checksum").and_then(Value::as_str) {
            plan.report.note_change(false);
            plan.report.set("md5sum", Algorithm::Md5.of_file(&dest)?);
        } else {
            plan.change(move |host, report| self.fill(host, source, &dest, report, context));
        }
        Ok(())
    }

    /// Gives the destination the source's content.
    fn fill(
        &self,
        host: &WritableHost,
        source: Source,
        dest: &str,
        report: &mut Report,
        context: &Context,
    ) -> Result<()> {
        let staged = self.stage(host, source, dest, report, context)?;
        if self.backup && paths::exists(dest) {
            report.set("backup_file", back_up(host, dest)?);
        }

        if let Some(command) = self.validate.given() {
            let attributes = self
                .attributes
                .ownership()
                .with_mode(self.attributes.mode.clone());
            attributes.apply(host, staged.path())?;

            let output = staged.validate(command)?;
            if !output.succeeded() {
                let findings = report!("exit_status": output.rc, "stdout": output.stdout, "stderr": output.stderr);
                return Err(findings.fail("failed to validate"));
            }
        }

        let inherit = match source {
            Source::OnHost(path) => Inherit::Source(path.as_ref()),
            _ if paths::exists(dest) && !paths::is_link(dest) => Inherit::Destination,
            _ if self
                .attributes
                .mode
                .as_ref()
                .and_then(mode::absolute)
                .is_some() =>
            {
                Inherit::Nothing
            }
            _ => Inherit::Umask,
        };
        staged.install(host, dest, inherit, self.attributes.unsafe_writes)
    }

    fn stage(
        &self,
        host: &WritableHost,
        source: Source,
        dest: &str,
        report: &mut Report,
        context: &Context,
    ) -> Result<Staged> {
        let mut staged = if self.validate.given().is_some() {
            Staged::apart(dest)
        } else {
            Staged::beside(host, dest)
        }?;
        match source {
            Source::OnHost(path) => {
                io::copy(&mut fs::File::open(path).at(path)?, &mut staged.file).at(dest)?;
            }
            Source::SourceFile(source_file) => {
                let mut file = Summing::new(&mut staged.file);
                context.receive(&source_file.name, &mut file).at(dest)?;
                let (sha1, md5) = file.finish();
                verify(Some(&sha1), &source_file.checksum)?;
                report.merge(report!("src": staged.path(), "md5sum": md5));
            }
        }
        Ok(staged)
    }
}

fn verify(checksum: Option<&str>, expected: &str) -> Result<()> {
    if checksum == Some(expected) {
        return Ok(());
    }
    let findings = report!("checksum": checksum, "expected_checksum": expected);
    Err(findings.fail("Copied file does not match the expected checksum. Transfer failed."))
}
