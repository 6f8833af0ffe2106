//! What changes a checkout: cloning, fetching, switching and submodules.

use tine_utils::args::Given;
use tine_utils::os::process::{Output, Program};
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Report, Result};

use super::Git;
use super::repository::{Reference, Repository};
use crate::module::{Context, RunOn, WritableHost};

/// Runs a command, and says what it was for if it fails.
fn attempt(host: &WritableHost, command: &Program, purpose: &str) -> Result<Output> {
    let output = command.run_on(host)?;
    if output.succeeded() {
        Ok(output)
    } else {
        Err(output
            .report()
            .with("cmd", command.clone().into_words())
            .fail(format!("Failed to {purpose}")))
    }
}

impl Repository<'_> {
    fn depth(&self) -> Option<i64> {
        self.options.depth.filter(|depth| *depth != 0)
    }

    pub fn clone_anew(&self, host: &WritableHost, context: &Context) -> Result<()> {
        let Git {
            version,
            remote,
            bare,
            single_branch,
            ..
        } = self.options;

        let parent = paths::dirname(&self.dest);
        let refspec = self.options.refspec.given();
        host.create_dir_all(parent).at(parent)?;

        let is_named = (self.depth().is_some() || *single_branch)
            && !matches!(self.look_up(&self.url, version)?, Reference::Unknown);
        let depth = self
            .depth()
            .filter(|_| is_named || version == "HEAD" || refspec.is_some());

        if depth != self.depth() {
            context.warn(
                "Ignoring depth argument. \
                 Shallow clones are only available for HEAD, branches, tags or in combination with refspec.",
            );
        }

        (self.git(["clone"]).folder(parent).flag("--bare", *bare))
            .option("--origin", Some(remote).filter(|_| !bare))
            .option("--depth", depth)
            .option(
                "--branch",
                Some(version).filter(|_| is_named && (*single_branch || refspec.is_none())),
            )
            .option("--reference", self.options.reference.given())
            .flag("--single-branch", *single_branch)
            .option(
                "--separate-git-dir",
                self.options.separate_git_dir.given().map(paths::real),
            )
            .args([&self.url, &self.dest])
            .check_on(host)?;

        if *bare && remote != "origin" {
            self.git(["remote", "add", remote, &self.url])
                .check_on(host)?;
        }
        if let Some(refspec) = refspec {
            self.git(["fetch"])
                .option("--depth", depth)
                .args([remote.as_str(), refspec])
                .check_on(host)?;
        }
        if *bare { self.verify(host) } else { Ok(()) }
    }

    /// Returns the commit that the checkout is at afterwards, or in check mode would be.
    pub fn bring_up_to_date(
        &self,
        host: Option<&WritableHost>,
        report: &mut Report,
        context: &Context,
    ) -> Result<String> {
        let remote = &self.options.remote;
        let is_modified = self.has_local_changes()?;
        let complaint = format!(
            "Local modifications exist in the destination: {}",
            self.dest
        );
        if is_modified && !self.options.force {
            return Err(report.clone().fail(format!("{complaint} (force=no).")));
        }

        let has_moved = self.has_other_url()?;
        report.set("remote_url_changed", has_moved);
        report.note_change(has_moved);
        let Some(host) = host else {
            return self.remote_head(remote, context);
        };

        if is_modified {
            self.git(["reset", "--hard", "HEAD"]).check_on(host)?;
            report.merge(report!("changed": true, "msg": complaint));
        }
        if has_moved {
            self.set_url(host)?;
        }

        self.fetch(host)?;
        self.check_out(host, report)
    }

    pub fn set_url(&self, host: &WritableHost) -> Result<()> {
        let remote = &self.options.remote;
        let command = self.git(["remote", "set-url", remote, &self.url]);
        attempt(
            host,
            &command,
            &format!("set a new url {} for {remote}", self.url),
        )?;
        Ok(())
    }

    fn fetch(&self, host: &WritableHost) -> Result<()> {
        let Git {
            remote,
            bare,
            force,
            ..
        } = self.options;

        let shallow = self.shallow_refspecs()?;
        let command = self.git(["fetch"]).flag("--force", *force);
        let command = match self.depth().filter(|_| !shallow.is_empty()) {
            Some(depth) => command
                .option("--depth", Some(depth))
                .arg(remote)
                .args(shallow),
            None if *bare => command
                .args([
                    remote.as_str(),
                    "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*",
                ])
                .args(self.options.refspec.given()),
            None => command
                .args(["--tags", remote])
                .args(self.options.refspec.given()),
        };

        let Output { rc, stdout, stderr } = command.run_on(host)?;
        if rc == 0 {
            Ok(())
        } else {
            Err(
                failure!("Failed to download remote objects and refs: {stdout} {stderr}")
                    .with("cmd", command.into_words()),
            )
        }
    }

    /// With a depth, only what is needed is fetched. Nothing, for a commit, means that everything
    /// is.
    fn shallow_refspecs(&self) -> Result<Vec<String>> {
        let Git {
            remote, version, ..
        } = self.options;
        let into = |place: &str| format!("+refs/heads/{version}:refs/{place}/{version}");
        Ok(match self.options.refspec.given() {
            _ if self.depth().is_none() => Vec::new(),
            Some(refspec) => vec![refspec.to_owned()],
            None if version == "HEAD" => vec![self.head_branch()?],
            None => match self.look_up(remote, version)? {
                Reference::Branch(_) if self.head_branch()? == *version => {
                    vec![into(&format!("remotes/{remote}"))]
                }
                Reference::Branch(_) => vec![into("heads"), into(&format!("remotes/{remote}"))],
                Reference::Tag(_) => vec![format!("+refs/tags/{version}:refs/tags/{version}")],
                Reference::Unknown => Vec::new(),
            },
        })
    }

    /// Switches to the task's version, and returns the commit.
    pub fn check_out(&self, host: &WritableHost, report: &mut Report) -> Result<String> {
        if !self.options.bare {
            self.switch(host)?;
            self.verify(host)?;
            if self.options.recursive && self.update_submodules(host)? {
                report.merge(report!("changed": true, "submodules_changed": true));
            }
        }
        self.head()
    }

    fn switch(&self, host: &WritableHost) -> Result<()> {
        let Git {
            remote, version, ..
        } = self.options;
        let purpose = format!("checkout {version}");
        let branch = match self.look_up(remote, version)? {
            _ if version == "HEAD" => self.head_branch()?,
            Reference::Branch(_) => version.clone(),
            _ => {
                attempt(host, &self.git(["checkout", "--force", version]), &purpose)?;
                return Ok(());
            }
        };

        let upstream = format!("{remote}/{branch}");
        if version != "HEAD" && !self.has_branch(&branch)? {
            let Some(depth) = self.depth() else {
                attempt(
                    host,
                    &self.git(["checkout", "--track", "-b", &branch, &upstream]),
                    &purpose,
                )?;
                return Ok(());
            };

            let refspecs = [format!("heads/{branch}"), format!("remotes/{upstream}")]
                .map(|to| format!("+refs/heads/{branch}:refs/{to}"));
            let fetch = self
                .git(["fetch", &format!("--depth={depth}"), remote])
                .args(refspecs);
            attempt(host, &fetch, &format!("fetch branch from remote: {branch}"))?;
        }

        let guards = version != "HEAD" && host.has(Change::GitKeepsLocalCommits);
        let words = if guards {
            "checkout branch version"
        } else {
            "checkout branch"
        };
        let standing = attempt(
            host,
            &self.git(["checkout", "--force", &branch]),
            &format!("{words} {branch}"),
        )?
        .stdout;
        if !guards || self.options.force {
            return attempt(host, &self.git(["reset", "--hard", &upstream]), &purpose).map(drop);
        }

        if standing.contains("ahead") || standing.contains("diverged") {
            bail!(
                "Unable to advance to {upstream} because local commits will be lost. \
                 Use `force: yes` to overwrite local commits."
            );
        }
        attempt(host, &self.git(["merge", "--ff-only", &upstream]), &purpose).map(drop)
    }

    fn verify(&self, host: &WritableHost) -> Result<()> {
        let Git {
            version,
            gpg_allowlist,
            verify_commit: true,
            ..
        } = self.options
        else {
            return Ok(());
        };

        let verb = if self.answer(["cat-file", "-t", version])? == "tag" {
            "verify-tag"
        } else {
            "verify-commit"
        };
        let output = attempt(
            host,
            &self.git([verb, "--raw", version]),
            &format!("verify GPG signature of commit/tag \"{version}\""),
        )?;

        let signer = output
            .stderr
            .lines()
            .find_map(|line| line.split_once(" VALIDSIG ")?.1.split(' ').next())
            .unwrap_or("None");
        if gpg_allowlist.is_empty() || gpg_allowlist.iter().any(|allowed| allowed == signer) {
            return Ok(());
        }

        Err(output.report().fail(format!(
            "The gpg_allowlist does not include the public key \"{signer}\" for this commit"
        )))
    }

    /// Says whether any submodule was behind.
    fn update_submodules(&self, host: &WritableHost) -> Result<bool> {
        if !paths::exists(format!("{}/.gitmodules", self.dest)) || !self.submodules_lag(host)? {
            return Ok(false);
        }

        self.git(["submodule", "sync"]).check_on(host)?;
        let update = self.git(["submodule", "update", "--init", "--recursive"]);
        let output = update
            .flag("--remote", self.options.track_submodules)
            .flag("--force", self.options.force)
            .run_on(host)?;

        if output.succeeded() {
            Ok(true)
        } else {
            bail!(
                "Failed to init/update submodules: {}{}",
                output.stdout,
                output.stderr
            )
        }
    }

    fn submodules_lag(&self, host: &WritableHost) -> Result<bool> {
        let status = self.git(["submodule", "status"]).check_on(host)?.stdout;
        if status.lines().any(|line| line.starts_with('-')) {
            return Ok(true);
        }

        self.git(["submodule", "foreach", "git", "fetch"])
            .check_on(host)?;
        if !self.options.track_submodules {
            return Ok(status.lines().any(|line| !line.starts_with(' ')));
        }

        let commits = |name: &str| {
            attempt(
                host,
                &self.git(["submodule", "foreach", "git", "rev-parse", name]),
                "determine hashes of submodules",
            )
        };
        let current = commits("HEAD")?.stdout;
        if !host.has(Change::SubmodulesTrackTheirBranch) {
            return Ok(current != commits(&format!("{}/master", self.options.remote))?.stdout);
        }

        let mut lags = false;
        for (heading, commit) in current.lines().zip(current.lines().skip(1)) {
            if let Some(path) = heading
                .strip_prefix("Entering '")
                .and_then(|rest| rest.strip_suffix('\''))
            {
                lags |= self.tip_of_submodule(path)? != commit;
            }
        }
        Ok(lags)
    }

    /// The commit of the branch that `.gitmodules` names, or else of its remote's default one.
    fn tip_of_submodule(&self, path: &str) -> Result<String> {
        let inside = self.git.clone().folder(paths::join(&self.dest, path));
        let mut branch = self.answer([
            "config",
            "-f",
            ".gitmodules",
            &format!("submodule.{path}.branch"),
        ])?;
        if branch.is_empty() {
            let default = inside
                .clone()
                .args(["symbolic-ref", "--short", "refs/remotes/origin/HEAD"])
                .query()?
                .stdout;
            branch = default
                .trim()
                .split_once('/')
                .map_or("HEAD", |(_, name)| name)
                .to_owned();
        }

        let name = if branch == "HEAD" {
            branch
        } else {
            format!("{}/{branch}", self.options.remote)
        };
        match inside.args(["rev-parse", &name]).query()? {
            output if output.succeeded() => Ok(output.stdout.trim().to_owned()),
            output => Err(output.report().fail(format!(
                "Unable to determine hash of submodule {path} at {name}"
            ))),
        }
    }
}
