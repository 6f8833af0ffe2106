//! `git`: keeps a checkout at a branch, tag or commit.

mod repository;
mod update;

use std::env;
use std::rc::Rc;

use serde_json::Value;
use tine_utils::args::{Given, Rule};
use tine_utils::os::digest::Algorithm;
use tine_utils::os::process::Program;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Report, Result};

use self::repository::Repository;

use crate::files::write::{Inherit, Staged};
use crate::module::{Context, Module, Plan, RunOn, WritableHost};

args! {
    pub struct Git {
        #[path] dest: Option<String>,
        #[aliases("name")] repo: String,
        version: String = "HEAD",
        remote: String = "origin",
        refspec: Option<String>,
        reference: Option<String>,
        force: bool = false,
        depth: Option<i64>,
        clone: bool = true,
        update: bool = true,
        verify_commit: bool = false,
        #[aliases("gpg_whitelist")] gpg_allowlist: Vec<String> = Vec::<String>::new(),
        accept_hostkey: bool = false,
        accept_newhostkey: bool = false,
        #[path] key_file: Option<String>,
        ssh_opts: Option<String>,
        #[path] executable: Option<String>,
        bare: bool = false,
        recursive: bool = true,
        single_branch: bool = false,
        track_submodules: bool = false,
        umask: Option<Value>,
        #[path] archive: Option<String>,
        archive_prefix: Option<String>,
        #[path] separate_git_dir: Option<String>,
    }
}

impl Module for Git {
    const RULES: &[Rule] = &[
        Rule::Exclusive(&["separate_git_dir", "bare"]),
        Rule::Exclusive(&["accept_hostkey", "accept_newhostkey"]),
        Rule::RequiredBy("archive_prefix", &["archive"]),
    ];

    const RESULT_ORDER: &str = "* after";

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let repository = Rc::new(self.repository(context)?);
        let mut plan = Plan::simulated({
            let repository = repository.clone();
            move |host| self.converge(host, &repository, context)
        });

        if context.diff {
            let repository = repository.clone();
            plan.then(|plan| plan_diff(repository, plan, context));
        }
        if let Some(path) = self.archive.given() {
            plan.attempt(move |host, report| {
                match host {
                    _ if commit(report, "before").is_none() && !self.clone => {}
                    Some(host) => {
                        report.set("changed", self.write_archive(host, &repository, path)?)
                    }
                    None => report.note_change(!self.update),
                }
                Ok(())
            });
        }
        Ok(plan)
    }
}

fn commit(report: &Report, key: &str) -> Option<String> {
    report.get(key)?.as_str().map(str::to_owned)
}

fn plan_diff<'a>(
    repository: Rc<Repository<'a>>,
    plan: &mut Plan<'a>,
    context: &Context,
) -> Result<()> {
    let before = commit(&plan.report, "before");
    let after = commit(&plan.report, "after").unwrap_or_default();
    if before.as_ref() == Some(&after) {
        return Ok(());
    }

    // The diff needs the new commit. Ansible fetches it even in check mode, and from the new URL.
    if before.is_some() && repository.has_other_url()? {
        let repository = repository.clone();
        plan.act_even_in_check_mode(move |host, _| repository.set_url(host));
    }
    if before.is_some() && !repository.has_commit(&after)? {
        let options = repository.options;
        let heeds_options = context.has(Change::GitDiffFetchesRefspec);
        let fetch = repository
            .git(["fetch", "--tags"])
            .flag("--force", options.force && heeds_options)
            .arg(&options.remote)
            .args(options.refspec.given().filter(|_| heeds_options));
        plan.act_even_in_check_mode(move |host, _| {
            fetch.check_on(host)?;
            Ok(())
        });
    }

    plan.then(move |plan| {
        let text = repository.describe_change(before.as_deref(), &after)?;
        plan.report.set("diff", report!("prepared": text));
        Ok(())
    });
    Ok(())
}

impl Git {
    /// Without a `host` to write to, the remote is only asked where it stands.
    fn converge(
        &self,
        host: Option<&WritableHost>,
        repository: &Repository,
        context: &Context,
    ) -> Result<Report> {
        let mut report = report!("changed": false, "before": null);
        self.move_git_dir(host, repository, &mut report)?;

        let exists = self.dest.given().is_some()
            && paths::exists(format!("{}/config", repository.git_dir()?));
        let before = exists.then(|| repository.head()).transpose()?;
        report.set("before", &before);

        let after = match (&before, host) {
            (None, Some(host)) if self.clone => {
                repository.clone_anew(host, context)?;
                repository.check_out(host, &mut report)?
            }
            (None, _) => repository.remote_head(&repository.url, context)?,
            (Some(before), _) if !self.update => before.clone(),
            (Some(_), _) => repository.bring_up_to_date(host, &mut report, context)?,
        };
        report.note_change(before.as_ref() != Some(&after));
        Ok(report.with("after", after))
    }

    fn repository(&self, context: &Context) -> Result<Repository<'_>> {
        match &self.umask {
            Some(Value::String(umask)) => context.set_umask(umask)?,
            Some(_) => bail!("umask must be defined as a quoted octal integer"),
            None => {}
        }
        if self.dest.given().is_none() && self.clone {
            bail!("the destination directory must be specified unless clone=no");
        }
        if let Some(name) = [&self.repo, &self.version, &self.remote]
            .into_iter()
            .find(|name| name.starts_with('-'))
        {
            bail!("Invalid name ({name}): it would be taken for an option");
        }

        let git = self
            .executable
            .given()
            .map_or_else(|| Program::required("git"), |path| Ok(Program::new(path)))?;
        let dest = self
            .dest
            .given()
            .map(|dest| paths::text(paths::absolute(dest)))
            .unwrap_or_default();

        let local = paths::expand_user(&self.repo);
        let url = if local.starts_with('/') {
            format!("file://{local}")
        } else {
            self.repo.clone()
        };
        Ok(Repository {
            options: self,
            git: git
                .untranslated()
                .expanding()
                .env("GIT_SSH_COMMAND", self.ssh_command())
                .folder(&dest),
            dest,
            url,
        })
    }

    /// ssh keeps the first value that it is given for an option, so the user's come first.
    fn ssh_command(&self) -> String {
        let ssh = env::var("GIT_SSH")
            .or_else(|_| env::var("GIT_SSH_COMMAND"))
            .unwrap_or_else(|_| "ssh".to_owned());
        let own = Program::default()
            .option(
                "-o",
                self.accept_hostkey.then_some("StrictHostKeyChecking=no"),
            )
            .option(
                "-o",
                self.accept_newhostkey
                    .then_some("StrictHostKeyChecking=accept-new"),
            )
            .args(["-o", "BatchMode=yes"])
            .option("-i", self.key_file.given())
            .option("-o", self.key_file.given().map(|_| "IdentitiesOnly=yes"));

        [
            ssh,
            env::var("GIT_SSH_OPTS").unwrap_or_default(),
            self.ssh_opts.clone().unwrap_or_default(),
            own.line(),
        ]
        .join(" ")
    }

    fn move_git_dir(
        &self,
        host: Option<&WritableHost>,
        repository: &Repository,
        report: &mut Report,
    ) -> Result<()> {
        let Some(wanted) = self.separate_git_dir.given().map(paths::real) else {
            return Ok(());
        };
        let current = repository.git_dir()?;
        if !paths::exists(&current) || current == wanted {
            return Ok(());
        }

        report.note_change(true);
        let Some(host) = host else {
            return Ok(());
        };
        if paths::exists(&wanted) {
            bail!("Separate-git-dir path {wanted} already exists.");
        }

        Program::required("mv")?
            .args([&current, &wanted])
            .check_on(host)?;
        report.merge(report!("git_dir_before": current, "git_dir_now": wanted));
        let pointer = format!("{}/.git", repository.dest);
        host.write(pointer, format!("gitdir: {wanted}"))
            .at(&repository.dest)
    }

    /// Says whether the archive is new or different.
    fn write_archive(
        &self,
        host: &WritableHost,
        repository: &Repository,
        path: &str,
    ) -> Result<bool> {
        let format = match path.rsplit('.').next() {
            Some("gz") => "tar.gz",
            Some(format @ ("zip" | "tar" | "tgz")) => format,
            _ => bail!("Unable to get file extension from archive file name : {path}"),
        };

        let staged = Staged::apart(path)?;
        let path = paths::join(&repository.dest, path);
        let command = repository.git(["archive", "--format", format, "--output", &staged.path()]);
        let packed = command
            .option("--prefix", self.archive_prefix.as_ref())
            .arg(&self.version)
            .check_on(host);
        packed.map_err(|cause| {
            failure!("Failed to perform archive operation").with(
                "details",
                format!(
                    "Git archive command failed to create archive {path} using {} directory.Error: {cause}\n",
                    repository.dest
                ),
            )
        })?;
        if Algorithm::Sha1.of_file(&path).ok() == Some(Algorithm::Sha1.of_file(staged.path())?) {
            return Ok(false);
        }

        staged
            .install(host, &path, Inherit::Destination, false)
            .map(|()| true)
    }
}
