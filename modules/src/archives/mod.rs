//! `unarchive`: unpacks a zip or tar file, unless what it holds is in place already. The host's own
//! `unzip` and GNU `tar` do the work, because `extra_opts` are theirs.

mod tar;
mod zip;

use std::collections::BTreeSet;
use std::fs;

use tine_utils::args::{Given, Rule};
use tine_utils::call::Reason;
use tine_utils::os::accounts;
use tine_utils::os::process::Program;
use tine_utils::paths;
use tine_utils::pattern::Glob;
use tine_utils::report::{AtPath, Report, Result};

use crate::files::attributes::Attributes;
use crate::log::Call;
use crate::module::{Context, Module, Plan, RunOn, Scratch, WritableHost};
use crate::network::download;

args! {
    /// Unless `remote_src` is set, the archive is the attachment `src`.
    pub struct Unarchive {
        #[path] src: String,
        #[path] dest: String,
        remote_src: bool = false,
        #[path] creates: Option<String>,
        list_files: bool = false,
        keep_newer: bool = false,
        exclude: Vec<String> = Vec::<String>::new(),
        include: Vec<String> = Vec::<String>::new(),
        extra_opts: Vec<String> = Vec::<String>::new(),
        validate_certs: bool = true,
        attributes: Attributes,
    }
    without_effect {
        io_buffer_size: i64 = 65536,
        copy: bool = true,
        decrypt: bool = true,
    }
}

/// What comparing an archive with its destination found.
struct Survey {
    /// Ansible's name for the kind of archive.
    handler: &'static str,
    members: Vec<String>,
    differs: bool,
    /// A line for each member that differs, where the format allows.
    itemized: String,
    extract: Program,
}

impl Module for Unarchive {
    const OPTION_ORDER: &str = "src dest remote_src creates list_files keep_newer exclude include extra_opts \
        validate_certs io_buffer_size copy decrypt";
    const RESULT_ORDER: &str = "handler dest src extract_results changed *";
    const RULES: &[Rule] = &[Rule::Exclusive(&["include", "exclude"])];

    /// Ansible's action looks at the destination, and sends the archive under a name of its own.
    fn log(&self, _: &Call, context: &Context) {
        if self.creates.given().is_some_and(paths::exists) {
            return;
        }
        context.log_stat(&self.dest, true, true);
        if !paths::is_dir(&self.dest) {
            return;
        }

        let mut args = context.given_args().clone();
        args.retain(|name, _| !["copy", "decrypt"].contains(&name.as_str()));
        if !self.remote_src {
            args.insert("src".into(), "source".into());
        }
        context.log_step("unarchive", args);
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        if let Some(path) = self.creates.given().filter(|path| paths::exists(path)) {
            context.note_reason(Reason::DoneAlready);
            let message = format!("skipped, since {path} exists");
            return Ok(report!("skipped": true, "changed": false, "msg": message).into());
        }
        if !paths::is_dir(&self.dest) {
            let message = format!("dest '{}' must be an existing dir", self.dest);
            return Err(Report::default().fail(message).for_reason(Reason::NotFound));
        }

        let dest = paths::text(paths::absolute(&self.dest));
        if !self.dest.starts_with('/') {
            context.warn(format!(
                "Relative destination path '{}' was resolved to absolute path '{dest}'.",
                self.dest
            ));
        }

        let folder = Scratch::new()?;
        let source = self.obtain(&folder, context)?;
        let survey = match zip::survey(self, &source, &dest, context)? {
            Some(survey) => survey,
            None if context.check_mode => {
                let message = "remote module (ansible.legacy.unarchive) does not support check mode when using gtar";
                return Ok(report!("skipped": true, "msg": message).into());
            }
            None => tar::survey(self, &source, &dest, context)?,
        };

        let Survey {
            handler,
            members,
            differs,
            itemized,
            extract,
        } = survey;

        let mut plan = Plan::from(
            report!("handler": handler, "dest": self.dest, "src": source, "changed": false),
        );
        if !itemized.is_empty() {
            plan.report.set("diff", report!("prepared": itemized));
        }
        if self.list_files {
            plan.report.set("files", &members);
        }
        if differs {
            plan.change(move |host, report| self.extract(host, extract, &source, report));
        }

        let mut plan = plan.holding(folder);
        // Ansible does not compare the members' attributes in check mode.
        if !context.check_mode {
            plan.reconcile(move |host| self.adjust(host, &dest, &members, context));
        }
        Ok(plan)
    }
}

impl Unarchive {
    fn extract(
        &self,
        host: &WritableHost,
        command: Program,
        source: &str,
        report: &mut Report,
    ) -> Result<()> {
        let output = command.run_on(host)?;
        let results = report! {
            "cmd": command.into_words(), "rc": output.rc, "out": output.stdout, "err": output.stderr,
        };
        report.set("extract_results", results);

        if !output.succeeded() {
            let message = format!("failed to unpack {source} to {}", self.dest);
            return Err(report.clone().with("changed", false).fail(message));
        }
        Ok(())
    }

    /// The archive's path on the host.
    fn obtain(&self, folder: &Scratch, context: &Context) -> Result<String> {
        let path = match self.src.as_str() {
            _ if !self.remote_src => {
                let path = folder.path_of("source");
                folder
                    .create("source")
                    .and_then(|mut file| context.receive("src", &mut file))
                    .at(&path)?;
                paths::text(path)
            }
            path if paths::exists(path) => paths::text(paths::absolute(path)),
            url if url.contains("://") => download(url, folder, self.validate_certs)?,
            path => bail!("Source '{path}' does not exist"),
        };

        match fs::File::open(&path).and_then(|file| file.metadata()) {
            Err(_) => bail!("Source '{path}' not readable"),
            Ok(found) if found.len() == 0 => bail!("Invalid archive '{path}', the file is 0 bytes"),
            Ok(_) => Ok(path),
        }
    }

    fn adjust(
        &self,
        host: Option<&WritableHost>,
        dest: &str,
        members: &[String],
        context: &Context,
    ) -> Result<Report> {
        let top_folders: BTreeSet<&str> = members
            .iter()
            .filter_map(|member| Some(member.split_once('/')?.0))
            .collect();

        let mut changed = false;
        let _owners = accounts::Memory::on();
        for member in members.iter().map(String::as_str).chain(top_folders) {
            // Neither tool unpacks above the destination, so nothing up there is the archive's.
            if !member.split('/').any(|part| part == "..") {
                let path = format!("{dest}/{member}");
                changed |= self.attributes.reconcile(host, path, context)?.is_change;
            }
        }
        Ok(report!("changed": changed))
    }
}

/// A test for whether a name matches any of the patterns.
fn any_of(patterns: &[impl AsRef<str>]) -> impl Fn(&str) -> bool {
    let globs: Vec<Glob> = patterns
        .iter()
        .map(|pattern| Glob::new(pattern.as_ref()))
        .collect();
    move |name| globs.iter().any(|glob| glob.matches(name))
}
