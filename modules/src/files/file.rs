//! `file`: makes, removes and adjusts files and folders. Links are in `links`.

use std::collections::HashSet;
use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde_json::json;
use tine_utils::args::Given;
use tine_utils::os::accounts::{self, Group, User};
use tine_utils::paths::{self, Listing};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Failure, Report, Result};

use super::attributes::{Attributes, Differences};
use super::times::{Time, TimeOptions, Times};
use super::{State, describe_path};
use crate::module::{Context, Module, Plan, WritableHost};

args! {
    pub struct File {
        pub state: Option<State>,
        #[path] #[aliases("dest", "name")] pub path: String,
        pub _original_basename: Option<String>,
        pub _diff_peek: Option<bool>,
        pub recurse: bool = false,
        pub force: bool = false,
        pub follow: bool = true,
        #[path] pub src: Option<String>,
        pub times: TimeOptions,
        pub attributes: Attributes,
    }
}

/// One run of the module: the path it works on, and what has been found to differ there.
pub(super) struct Job<'a, 'link> {
    pub options: &'a File,
    pub context: &'a Context<'link>,
    pub path: String,
    pub found: State,
    pub differences: Differences,
    times: Times,
}

impl Module for File {
    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let path = self.target();
        let found = look_at(&path, context)?;
        if self._diff_peek.is_some() {
            return Ok(
                report!("path": path, "changed": false, "appears_binary": appears_binary(&path))
                    .into(),
            );
        }

        let state = match (self.state, found) {
            (Some(state), _) => state,
            (None, State::Absent) if self.recurse => State::Directory,
            (None, State::Absent) => State::File,
            (None, found) => found,
        };

        if self.recurse && state != State::Directory {
            return Err(
                failure!("recurse option requires state to be 'directory'").with("path", path)
            );
        }
        if self.src.given().is_some() && !matches!(state, State::Link | State::Hard) {
            return Err(
                failure!("src option requires state to be 'link' or 'hard'").with("path", path)
            );
        }

        let mut job = Job::new(self, context, path, state)?;
        if context.check_mode && state != State::Absent {
            self.warn_of_unknown_accounts(context);
        }

        job.differences.note("path", &job.path, &job.path);
        if job.found != state {
            job.differences.note("state", job.found, state);
        }

        match state {
            State::Absent => Ok(job.remove()),
            State::File => job.adjust_file(),
            State::Directory => job.directory(),
            State::Touch => Ok(job.touch()),
            State::Link => job.symbolic_link(),
            State::Hard => job.hard_link(),
        }
    }
}

impl File {
    /// The module as another one calls it.
    pub fn new(path: String, state: State, attributes: Attributes) -> Self {
        Self {
            path,
            state: Some(state),
            follow: true,
            attributes,
            ..Self::default()
        }
    }

    /// A folder stands for the file in it that has the source's name.
    fn target(&self) -> String {
        let name = self
            ._original_basename
            .given()
            .or(self.src.given().map(paths::basename));
        let may_enter = !matches!(self.state, Some(State::Link | State::Absent));
        match name.filter(|name| !name.is_empty() && may_enter && paths::is_dir(&self.path)) {
            Some(name) => paths::join(&self.path, name),
            None => self.path.clone(),
        }
    }

    fn warn_of_unknown_accounts(&self, context: &Context) {
        let check =
            |kind, id_kind, name: &str, by_id: fn(u32) -> bool, by_name: fn(&str) -> bool| {
                let unknown = match name.parse() {
                    Ok(id) if !by_id(id) => format!("with {id_kind} {id}"),
                    Err(_) if !by_name(name) => name.to_owned(),
                    _ => return,
                };
                context.warn(format!(
                "failed to look up {kind} {unknown}. Create {kind} up to this point in real play"
            ));
            };

        if let Some(owner) = self.attributes.owner.given() {
            check(
                "user",
                "uid",
                owner,
                |id| User::with_id(id).is_some(),
                |name| User::named(name).is_some(),
            );
        }
        if let Some(group) = self.attributes.group.given() {
            check(
                "group",
                "gid",
                group,
                |id| Group::with_id(id).is_some(),
                |name| Group::named(name).is_some(),
            );
        }
    }
}

impl<'a, 'link> Job<'a, 'link> {
    fn new(
        options: &'a File,
        context: &'a Context<'link>,
        path: String,
        state: State,
    ) -> Result<Self> {
        let goes_through = options.follow
            && matches!(state, State::File | State::Directory)
            && paths::is_link(&path);
        let path = if goes_through {
            paths::real(path)
        } else {
            path
        };

        let times = options.times.resolve(if state == State::Touch {
            Time::Now
        } else {
            Time::Preserve
        })?;
        Ok(Self {
            options,
            context,
            found: State::at(&path),
            path,
            differences: Differences::default(),
            times,
        })
    }

    pub fn fail(&self, message: impl std::fmt::Display) -> Failure {
        Failure::new(message).with("path", &self.path)
    }

    fn gives_diff(&self) -> bool {
        self.context.diff || !self.context.has(Change::FileDiffOnRequest)
    }

    /// What attributes apply to: the path, or with `follow` what it leads to.
    pub fn subject(&self) -> PathBuf {
        let follows = self.options.follow && paths::is_link(&self.path);
        if follows {
            paths::real(&self.path).into()
        } else {
            self.path.clone().into()
        }
    }

    fn adjust(&self, host: Option<&WritableHost>, path: &Path) -> Result<Differences> {
        let mut differences = self
            .options
            .attributes
            .reconcile(host, path, self.context)?;
        differences.merge(self.times.reconcile(host, path)?);
        Ok(differences)
    }

    /// Plans to set the attributes and times of `subject`, and to complete the report.
    pub fn plan_finish(self, subject: Option<PathBuf>, plan: &mut Plan<'a>) {
        plan.reconcile(move |host| self.finish(host, subject.as_slice()));
    }

    /// Compares the attributes and times of `paths`, and sets them too if there is a `host`.
    fn finish(&self, host: Option<&WritableHost>, paths: &[PathBuf]) -> Result<Report> {
        let mut differences = self.differences.clone();
        for path in paths {
            differences.merge(self.adjust(host, path)?);
        }

        let mut report = report!("changed": differences.is_change);
        if self.options.recurse && self.found == State::Directory {
            let _owners = accounts::Memory::on();
            report.note_change(self.adjust_tree(host, self.path.as_ref(), &mut HashSet::new())?);
        }
        if self.gives_diff() {
            report.set("diff", differences);
        }
        Ok(report)
    }

    fn adjust_tree(
        &self,
        host: Option<&WritableHost>,
        root: &Path,
        visited: &mut HashSet<PathBuf>,
    ) -> Result<bool> {
        let mut changed = false;
        for path in Listing::of_tree(root).paths() {
            changed |= self.adjust(host, path)?.is_change;

            if self.options.follow && path.is_symlink() && path.exists() {
                let target = paths::from_text(&paths::real(path));
                changed |= self.adjust(host, &target)?.is_change;
                if path.is_dir() && visited.insert(target.clone()) {
                    changed |= self.adjust_tree(host, &target, visited)?;
                }
            }
        }
        Ok(changed)
    }

    fn remove(mut self) -> Plan<'a> {
        let mut plan = Plan::from(report!("path": self.path, "changed": false, "state": "absent"));
        if self.found == State::Absent {
            return plan;
        }
        if self.gives_diff() {
            if self.found == State::Directory {
                let Listing { folders, files } = Listing::of_tree(self.path.as_ref());
                let [folders, files] =
                    [folders, files].map(|list| list.iter().map(paths::text).collect::<Vec<_>>());
                self.differences.note_before(
                    "path_content",
                    json!({"directories": folders, "files": files}),
                );
            }
            plan.report.set("diff", &self.differences);
        }

        plan.change(move |host, _| match self.found {
            // With a trailing slash a link looks like its folder, which must not be emptied.
            State::Directory if paths::is_link(self.path.trim_end_matches('/')) => {
                bail!("rmtree failed: Cannot call rmtree on a symbolic link")
            }
            State::Directory => host
                .remove_dir_all(&self.path)
                .at(&self.path)
                .map_err(|cause| failure!("rmtree failed: {cause}")),
            _ => host
                .remove_file(&self.path)
                .at(&self.path)
                .map_err(|why| self.fail("Unlinking failed.").because(why)),
        });
        plan
    }

    fn adjust_file(self) -> Result<Plan<'a>> {
        let Self { path, found, .. } = &self;
        if !matches!(found, State::File | State::Hard) {
            return Err(self
                .fail(format!("file ({path}) is {found}, cannot continue"))
                .with("state", found));
        }

        let mut plan = Plan::from(report!("path": path));
        let subject = path.into();
        self.plan_finish(Some(subject), &mut plan);
        Ok(plan)
    }

    fn touch(self) -> Plan<'a> {
        let mut plan = Plan::from(report!("dest": self.path));
        let subject = self.subject();
        if self.found != State::Absent {
            self.plan_finish(Some(subject), &mut plan);
            return plan;
        }

        plan.change(move |host, report| {
            let refuse = |cause| self.fail("Error, could not touch target.").because(cause);
            host.create(&self.path).at(&self.path).map_err(refuse)?;

            let finished = self.finish(Some(host), std::slice::from_ref(&subject));
            report.absorb(finished.map_err(|failure| {
                let mut found = report!("path": paths::text(&subject));
                describe_path(&mut found);
                host.remove_file(&subject).ok();
                failure.over(found)
            })?);
            Ok(())
        });
        plan
    }

    fn directory(self) -> Result<Plan<'a>> {
        let mut plan = Plan::from(report!("path": self.path));
        match self.found {
            State::Directory => {
                let subject = self.subject();
                self.plan_finish(Some(subject), &mut plan);
                return Ok(plan);
            }
            State::Absent if self.gives_diff() => plan.report.set("diff", &self.differences),
            State::Absent => {}
            found => return Err(self.fail(format!("{} already exists as a {found}", self.path))),
        }

        plan.change(move |host, report| {
            let made = make_folders(host, &self.path)
                .map_err(|failure| failure.with("path", &self.path))?;
            report.absorb(self.finish(Some(host), &made)?);
            Ok(())
        });
        Ok(plan)
    }
}

fn look_at(path: &str, context: &Context) -> Result<State> {
    match fs::symlink_metadata(path) {
        Err(error)
            if error.kind() == ErrorKind::NotFound
                || !context.has(Change::FileNeedsLookablePath) =>
        {
            Ok(State::Absent)
        }
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            context.warn(format!(
                "Insufficient permissions to access {path}. Treating as absent"
            ));
            Ok(State::Absent)
        }
        found => Ok(State::of(&found.at(path)?)),
    }
}

/// Makes a folder and its missing parents, and returns those that it made, outermost first.
pub fn make_folders(host: &WritableHost, path: &str) -> Result<Vec<PathBuf>> {
    if path.is_empty() {
        bail!(
            "There was an issue creating  as requested: [Errno 2] No such file or directory: b''"
        );
    }

    let mut made = Vec::new();
    let mut folder = PathBuf::new();
    for part in Path::new(path).components() {
        folder.push(part);
        match (!folder.exists()).then(|| host.create_dir(&folder)) {
            None => {}
            Some(Err(error)) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => {}
            Some(outcome) => {
                let explain = |cause| {
                    failure!(
                        "There was an issue creating {} as requested: {cause}",
                        folder.display()
                    )
                };
                outcome.at(&folder).map_err(explain)?;
                made.push(folder.clone());
            }
        }
    }
    Ok(made)
}

pub fn appears_binary(path: &str) -> bool {
    let mut head = Vec::new();
    paths::is_file(path)
        && fs::File::open(path)
            .and_then(|file| file.take(8192).read_to_end(&mut head))
            .is_ok()
        && head.contains(&0)
}
