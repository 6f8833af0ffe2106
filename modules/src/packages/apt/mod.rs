//! `apt`: installs, upgrades and removes Debian packages. In check mode apt itself simulates.

mod cache;
mod deb;
mod deb822;
mod policy;
mod ppa;
mod requests;
mod sources;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tine_utils::args::{Given, Rule};
use tine_utils::os::process::{Output, Program, which};
use tine_utils::paths;
use tine_utils::report::{AtPath, Report, Result};

use self::cache::Retries;
use self::requests::Resolver;
use super::dpkg::{self, Database};
use crate::module::{Context, Module, Plan};

pub use self::deb822::Deb822Repository;
pub use self::sources::AptRepository;

choices! {
    enum State { Absent = "absent", BuildDep = "build-dep", Fixed = "fixed", Latest = "latest", Present = "present" }
}

choices! {
    enum Upgrade { Dist = "dist", Full = "full", No = "no", Safe = "safe", Yes = "yes" }
}

args! {
    pub struct Apt {
        state: State = "present",
        #[aliases("update-cache")] update_cache: Option<bool>,
        retries: Retries,
        cache_valid_time: i64 = 0,
        purge: bool = false,
        #[aliases("pkg", "name")] package: Option<Vec<String>>,
        #[path] deb: Option<String>,
        #[aliases("default-release")] default_release: Option<String>,
        #[aliases("install-recommends")] install_recommends: Option<bool>,
        force: bool = false,
        upgrade: Upgrade = "no",
        dpkg_options: String = "force-confdef,force-confold",
        autoremove: bool = false,
        autoclean: bool = false,
        fail_on_autoremove: bool = false,
        policy_rc_d: Option<i64>,
        only_upgrade: bool = false,
        force_apt_get: bool = false,
        clean: bool = false,
        #[aliases("allow-unauthenticated")] allow_unauthenticated: bool = false,
        #[aliases("allow-downgrade", "allow_downgrades", "allow-downgrades")] allow_downgrade: bool = false,
        allow_change_held_packages: bool = false,
        lock_timeout: i64 = 60,
    }
    without_effect {
        auto_install_module_deps: bool = true,
    }
}

impl Module for Apt {
    const RULES: &[Rule] = &[Rule::Exclusive(&["deb", "package", "upgrade"])];

    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        // apt does nothing while its lists are damaged, so they need checking only after a failure.
        match self.converge(context) {
            Err(_) if which("apt-cache").is_some() && cache::repair()? => self.converge(context),
            outcome => outcome,
        }
    }
}

impl Apt {
    fn converge(&self, context: &Context) -> Result<Plan<'_>> {
        let named = self.package.as_deref().unwrap_or_default();
        let has_work =
            !named.is_empty() || self.upgrade != Upgrade::No || self.deb.given().is_some();
        if self.clean {
            let output = clean(context)?;
            if !has_work {
                return Ok(outcome(&output, true, context)
                    .with("msg", output.stdout)
                    .into());
            }
        }
        if let Some(release) = self.default_release.given() {
            policy::check_release(release)?;
        }
        let wants_update = self.update_cache == Some(true) || self.cache_valid_time != 0;
        let updated = wants_update
            && cache::refresh(
                self.cache_valid_time,
                self.lock_timeout,
                &self.retries,
                context,
            )?;
        let cache =
            report!("cache_updated": updated, "cache_update_time": cache::updated_at() as i64);
        if wants_update && !has_work {
            return Ok(cache.with("changed", updated).into());
        }
        let specs: Vec<&str> = named
            .iter()
            .filter(|spec| *spec != "*")
            .map(|spec| spec.trim())
            .collect();
        let upgrades_all = self.state == State::Latest && specs.len() < named.len();
        if let Some(spec) = specs.iter().find(|spec| spec.matches('=').count() > 1) {
            bail!("invalid package spec: {spec}");
        }
        let report = match self.deb.given() {
            _ if self.upgrade != Upgrade::No => self.upgrade(self.upgrade, context),
            Some(_) if self.state != State::Present => bail!("deb only supports state=present"),
            Some(files) => self.install_files(files, context),
            None if upgrades_all && specs.is_empty() => self.upgrade(Upgrade::Yes, context),
            None if upgrades_all => {
                bail!("unable to install additional packages when upgrading all installed packages")
            }
            None if specs.is_empty() && self.autoclean => self.tidy("autoclean", "Del ", context),
            None if specs.is_empty() && self.autoremove => self.tidy(
                "autoremove",
                "The following packages will be REMOVED",
                context,
            ),
            None if self.state == State::Absent => self.remove(&specs, context),
            None => match self.install(&specs, context) {
                Ok(report) => Ok(report.and(cache)),
                Err(failure) if failure.to_string().starts_with("No package") => Err(failure),
                Err(failure) => Err(failure.over(cache)),
            },
        };
        report.map(Plan::from)
    }
}

const NOTHING_DONE: [&str; 2] = [
    "\n0 upgraded, 0 newly installed, 0 to remove",
    "\n0 packages upgraded, 0 newly installed, 0 to remove",
];

fn did_something(output: &Output) -> bool {
    !NOTHING_DONE
        .iter()
        .any(|words| output.stdout.contains(words))
}

/// One of apt's or dpkg's programs, set to ask no questions.
pub fn tool(name: &str) -> Result<Program> {
    let program = Program::required(name)?.untranslated();
    Ok(program
        .env("DEBIAN_FRONTEND", "noninteractive")
        .env("DEBIAN_PRIORITY", "critical"))
}

impl Apt {
    fn front_end(&self, name: &str, context: &Context) -> Result<Program> {
        let options = self
            .dpkg_options
            .split(',')
            .map(|option| format!("Dpkg::Options::=--{option}"));
        let options = options.chain([format!("DPkg::Lock::Timeout={}", self.lock_timeout)]);
        let program = options.fold(tool(name)?.arg("-y"), |program, option| {
            program.arg("-o").arg(option)
        });
        Ok(program
            .flag("--force-yes", self.force && name == "apt-get")
            .flag("--simulate", context.check_mode))
    }

    fn install(&self, specs: &[&str], context: &Context) -> Result<Report> {
        let status = dpkg::read_status()?;
        let resolver = Resolver {
            options: self,
            database: Database::new(&status),
        };
        let (names, arguments) = resolver.installation(specs)?;
        let mut report = report!("changed": false);
        if !arguments.is_empty() {
            let builds = self.state == State::BuildDep;
            let recommends = self
                .install_recommends
                .map(|wanted| if wanted { "yes" } else { "no" });
            let command = (self.front_end("apt-get", context)?)
                .flag("--only-upgrade", self.only_upgrade)
                .flag("--fix-broken", self.state == State::Fixed)
                .flag("--auto-remove", self.autoremove && !builds)
                .flag("--no-remove", self.fail_on_autoremove)
                .option("-t", self.default_release.given())
                .option(
                    "-o",
                    recommends.map(|word| format!("APT::Install-Recommends={word}")),
                )
                .flag("--allow-unauthenticated", self.allow_unauthenticated)
                .flag("--allow-downgrades", self.allow_downgrade)
                .flag(
                    "--allow-change-held-packages",
                    self.allow_change_held_packages,
                )
                .args([if builds { "build-dep" } else { "install" }, "--"])
                .args(arguments);
            let output = self.run(&command, &command.line())?;
            report = outcome(&output, !builds || did_something(&output), context);
        }
        if !context.check_mode {
            mark_as_manual(&names, &resolver.database)?;
        }
        Ok(report)
    }

    fn remove(&self, specs: &[&str], context: &Context) -> Result<Report> {
        let status = dpkg::read_status()?;
        let arguments = Resolver {
            options: self,
            database: Database::new(&status),
        }
        .removal(specs)?;
        if arguments.is_empty() {
            return Ok(report!("changed": false));
        }
        let command = (self.front_end("apt-get", context)?.arg("-q"))
            .flag("--purge", self.purge)
            .flag("--auto-remove", self.autoremove)
            .flag(
                "--allow-change-held-packages",
                self.allow_change_held_packages,
            )
            .args(["remove", "--"])
            .args(&arguments);
        Ok(outcome(
            &self.run(
                &command,
                &format!("apt-get remove '{}'", arguments.join("' '")),
            )?,
            true,
            context,
        ))
    }

    fn tidy(&self, verb: &str, sign_of_change: &str, context: &Context) -> Result<Report> {
        let command = self
            .front_end("apt-get", context)?
            .flag("--purge", self.purge)
            .arg(verb);
        let output = self.run(&command, &format!("apt-get {verb}"))?;
        Ok(outcome(
            &output,
            output.stdout.contains(sign_of_change),
            context,
        ))
    }

    fn upgrade(&self, kind: Upgrade, context: &Context) -> Result<Report> {
        let command = if kind == Upgrade::Dist || self.force_apt_get || which("aptitude").is_none()
        {
            let everything = matches!(kind, Upgrade::Dist | Upgrade::Full);
            (self.front_end("apt-get", context)?)
                .flag("--no-remove", self.fail_on_autoremove)
                .flag("--allow-downgrades", self.allow_downgrade)
                .flag("--auto-remove", self.autoremove)
                .flag("--with-new-pkgs", !everything)
                .arg(if everything {
                    "dist-upgrade"
                } else {
                    "upgrade"
                })
        } else {
            let ignored = [
                ("--no-remove", "fail_on_autoremove", self.fail_on_autoremove),
                (
                    "--allow-downgrades",
                    "allow_downgrade",
                    self.allow_downgrade,
                ),
            ];
            for (flag, option, _) in ignored.iter().filter(|(.., is_set)| *is_set) {
                context.warn(format!(
                    "APTITUDE does not support '{flag}', ignoring the '{option}' parameter."
                ));
            }
            let verb = if kind == Upgrade::Full {
                "full-upgrade"
            } else {
                "safe-upgrade"
            };
            self.front_end("aptitude", context)?
                .flag("--allow-untrusted", self.force)
                .arg(verb)
        };
        let command = command.flag("--allow-unauthenticated", self.allow_unauthenticated);
        let command = command.option("-t", self.default_release.given());
        let output = self.run(&command, &command.line())?;
        let report = match did_something(&output) {
            true => outcome(&output, true, context),
            false => report!("changed": false, "stdout": output.stdout, "stderr": output.stderr),
        };
        Ok(report.with("msg", output.stdout))
    }

    fn run(&self, command: &Program, shown: &str) -> Result<Output> {
        let output = self.under_policy(command)?;
        if output.succeeded() {
            Ok(output)
        } else {
            Err(output
                .report()
                .fail(format!("'{shown}' failed: {}", output.stderr)))
        }
    }

    /// Runs a command while `policy-rc.d` gives the answer that the task asks for.
    fn under_policy(&self, command: &Program) -> Result<Output> {
        const SCRIPT: &str = "/usr/sbin/policy-rc.d";
        let Some(answer) = self.policy_rc_d else {
            return command.run();
        };
        let aside = format!("{SCRIPT}.{}.aside", std::process::id());
        let had_one = fs::rename(SCRIPT, &aside).is_ok();
        let written = fs::write(SCRIPT, format!("#!/bin/sh\nexit {answer}\n"));
        let ready =
            written.and_then(|()| fs::set_permissions(SCRIPT, Permissions::from_mode(0o755)));
        let output = ready
            .map_err(|_| failure!("Failed to create or chmod {SCRIPT}"))
            .and_then(|()| command.run());
        let restored = if had_one {
            fs::rename(aside, SCRIPT)
        } else {
            fs::remove_file(SCRIPT)
        };
        output.and_then(|output| restored.at(SCRIPT).map(|()| output))
    }
}

fn clean(context: &Context) -> Result<Output> {
    let output = if context.check_mode {
        Output::default()
    } else {
        tool("apt-get")?.arg("clean").run()?
    };
    if !output.succeeded() || !output.stderr.is_empty() {
        return Err(output
            .report()
            .fail(format!("apt-get clean failed: {}", output.stderr)));
    }
    Ok(output)
}

/// A package that was asked for by name is no longer a mere dependency.
fn mark_as_manual(names: &[String], database: &Database) -> Result<()> {
    let states = paths::read("/var/lib/apt/extended_states").unwrap_or_default();
    let automatic =
        dpkg::Paragraph::all(&states).filter(|package| package.field("Auto-Installed") == "1");
    let is_named = |name: &String| names.iter().any(|named| database.short_name(named) == name);
    let automatic: Vec<String> = automatic
        .map(|package| database.name_of(package))
        .filter(is_named)
        .collect();
    if automatic.is_empty() {
        return Ok(());
    }
    tool("apt-mark")?
        .arg("manual")
        .args(automatic)
        .check()
        .map(drop)
}

fn outcome(output: &Output, changed: bool, context: &Context) -> Report {
    let diff = if context.diff {
        summary(&output.stdout)
    } else {
        json!({})
    };
    report!("changed": changed, "stdout": output.stdout, "stderr": output.stderr, "diff": diff)
}

/// The part of apt's output that says what it is about to do, as a diff.
fn summary(stdout: &str) -> Value {
    let lines: Vec<&str> = stdout.lines().collect();
    let after = |marker: &str| {
        lines
            .iter()
            .position(|line| *line == marker)
            .map(|index| index + 1)
    };
    let start = after("Resolving dependencies...")
        .or_else(|| after("Reading state information..."))
        .unwrap_or(0);
    let is_total = |line: &&str| {
        line.starts_with(|letter: char| letter.is_ascii_digit()) && line.contains(" upgraded")
    };
    let end = lines
        .iter()
        .position(is_total)
        .map_or(lines.len(), |index| index + 1);
    json!({"prepared": lines.get(start..end).unwrap_or_default().join("\n")})
}
