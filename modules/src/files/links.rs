//! The states `link` and `hard` of the `file` module.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::Builder;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Result};

use super::State;
use super::file::Job;
use crate::module::{Plan, WritableHost};

impl<'a> Job<'a, '_> {
    pub fn symbolic_link(mut self) -> Result<Plan<'a>> {
        let current = fs::read_link(&self.path).ok().map(paths::text);
        let kept = current
            .clone()
            .filter(|_| self.options.follow && paths::exists(&self.path));
        let source = self.options.src.clone().or(kept);
        self.check_symbolic(source.as_deref())?;
        if current.is_none() && source.is_none() {
            bail!("src is required for creating new symlinks");
        }

        let mut plan = Plan::from(report!("dest": self.path, "src": source));
        if let Some(source) = source.filter(|source| Some(source) != current.as_ref()) {
            if current.is_some() {
                self.differences.note("src", current, &source);
            }
            self.plan_link(&mut plan, move |host, path| host.symlink(&source, path));
        }

        plan.then(move |plan| {
            let subject = self.subject_of_link();
            self.plan_finish(subject, plan);
            Ok(())
        });
        Ok(plan)
    }

    /// What gets the attributes, once the link is in place.
    fn subject_of_link(&self) -> Option<PathBuf> {
        if paths::exists(&self.path) {
            return Some(self.subject());
        }
        if self.context.check_mode {
            return None;
        }

        if self.options.follow {
            self.context.warn(
                "Cannot set fs attributes on a non-existent symlink target. \
                 follow should be set to False to avoid this.",
            );
            return None;
        }
        Some(self.subject())
    }

    fn check_symbolic(&self, source: Option<&str>) -> Result<()> {
        let path = &self.path;
        let found = self.found;
        let force = self.options.force;

        let base = if found == State::Directory {
            path
        } else {
            paths::dirname(path)
        };

        if let Some(target) = source.map(|source| paths::join(base, source))
            && !force
            && !paths::exists(&target)
        {
            let advice = "use 'force=yes' if you really want to create the link";
            return Err(self
                .fail(format!("src file does not exist, {advice}: {target}"))
                .with("src", source));
        }

        match found {
            State::Directory | State::File | State::Hard if !force => Err(self.fail(format!(
                "refusing to convert from {found} to symlink for {path}"
            ))),
            State::Directory if !paths::list(path).is_empty() => Err(self.fail(format!(
                "the directory {path} is not empty, refusing to convert it"
            ))),
            _ => Ok(()),
        }
    }

    pub fn hard_link(mut self) -> Result<Plan<'a>> {
        let mut plan = Plan::from(report!("dest": self.path, "src": self.options.src));
        match self.options.src.as_deref() {
            None if self.found == State::Hard => {}
            None => bail!("src is required for creating new hardlinks"),
            Some(source) => {
                if self
                    .needs_hard_link(source)
                    .map_err(|message| plan.report.clone().fail(message))?
                {
                    let follows = self.options.follow
                        && self.found == State::Absent
                        && self.context.has(Change::HardLinkFollows);
                    let source = if follows {
                        paths::real(source)
                    } else {
                        source.to_owned()
                    };
                    self.plan_link(&mut plan, move |host, path| host.hard_link(&source, path));
                }
            }
        }

        let subject = self.subject();
        plan.then(move |plan| {
            let subject = paths::exists(&self.path).then_some(subject);
            self.plan_finish(subject, plan);
            Ok(())
        });
        Ok(plan)
    }

    fn needs_hard_link(&mut self, source: &str) -> std::result::Result<bool, &'static str> {
        let inode = |path: &str| fs::metadata(path).ok().map(|found| found.ino());
        let wanted = inode(source).ok_or("src does not exist")?;
        match self.found {
            State::Link => {
                let current = paths::text(fs::read_link(&self.path).unwrap_or_default());
                if current != source {
                    self.differences.note("src", &current, source);
                }
                Ok(current != source)
            }
            State::Hard | State::Directory if inode(&self.path) == Some(wanted) => Ok(false),
            State::Hard if !self.options.force => {
                Err("Cannot link, different hard link exists at destination")
            }
            State::File if !self.options.force => Err("Cannot link, file exists at destination"),
            State::Directory => Err("Cannot link: different hard link exists at destination"),
            _ => Ok(true),
        }
    }

    /// What is already at the path is replaced in one step, so that the name never goes missing.
    fn plan_link(
        &self,
        plan: &mut Plan<'a>,
        link: impl Fn(&WritableHost, &Path) -> io::Result<()> + 'a,
    ) {
        let path = self.path.clone();
        let found = self.found;

        plan.change(move |host, _| {
            let replace = || {
                if found == State::Directory {
                    host.remove_dir(&path)?;
                }
                let folder = Path::new(".").join(paths::dirname(&path));
                let new = host.make_temporary(&Builder::new(), folder, |name| link(host, name))?;
                host.persist(new, &path)
            };

            let (doing, outcome) = if found == State::Absent {
                ("linking", link(host, path.as_ref()))
            } else {
                ("replacing", replace())
            };
            outcome
                .at(&path)
                .map_err(|cause| failure!("Error while {doing}: {cause}").with("path", &path))
        });
    }
}
