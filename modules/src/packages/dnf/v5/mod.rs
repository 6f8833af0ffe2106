//! `dnf5`.

mod command;
mod goal;
mod table;

use tine_utils::args::{Given, Rule};
use tine_utils::release::Change;
use tine_utils::report::{Failure, Report, Result};

use super::config::Config;
use super::options::Options;
use super::{NOTHING_TO_DO, WOULD_CHANGE, answer, cache_updated, listing, start_dnf};
use crate::module::{Context, Module, Plan, no_job};
use command::Command;
use goal::{Goal, Request};
use table::Item;

const DROP_INS: [&str; 2] = [
    "/usr/share/dnf5/libdnf.conf.d/*.conf",
    "/etc/dnf/libdnf5.conf.d/*.conf",
];

args! {
    pub struct Dnf5 {
        options: Options,
    }
    without_effect {
        auto_install_module_deps: bool = true,
    }
}

impl Module for Dnf5 {
    const RULES: &[Rule] = Options::RULES;
    const OPTION_ORDER: &str = Options::ORDER;
    const FALLS_BACK_FOR: &str = "releases before 2.19; modules (`@name:stream`); a user other than root; [more](modules.md#dnf)";

    fn check_job(&self, context: &Context) -> Result<()> {
        if self.options.list.given().is_some() || self.prepare(context)?.1.has_groups() {
            return Err(no_job());
        }
        Ok(())
    }

    fn plan<'a>(&'a self, context: &'a Context) -> Result<Plan<'a>> {
        let task = &self.options;
        task.check(context)?;
        let (dnf, request) = self.prepare(context)?;

        let has_plugins = !task.enable_plugin.is_empty() || !task.disable_plugin.is_empty();
        let needs_dnf = task.update_cache || task.list.given().is_some() || has_plugins;
        let known = request.goal(None);
        if let Some(goal) = known.as_ref().filter(|goal| goal.is_empty() && !needs_dnf) {
            return Ok(self.report(goal, &[], context).into());
        }

        start_dnf(Plan::default(), move |host| {
            let dnf = dnf.set_up()?;
            if task.only_updates_cache() {
                return Ok(cache_updated());
            }
            if let Some(what) = task.list.given() {
                let results =
                    listing::results(what, task, &request.config, &dnf, ToString::to_string)?;
                return Ok(report!("msg": "", "results": results, "rc": 0));
            }

            let goal = request.complete(known, &dnf)?;
            if goal.is_empty() {
                return Ok(self.report(&goal, &[], context));
            }
            let preview = dnf.preview(&goal);
            request.check_names(&goal, preview.as_deref().unwrap_or_default(), &dnf)?;

            let mut items = preview?;
            if let Some(host) = host.filter(|_| !items.is_empty()) {
                items = dnf.carry_out(&goal, host, context)?.unwrap_or(items);
            }
            Ok(self.report(&goal, &items, context))
        })
    }
}

impl Dnf5 {
    fn prepare(&self, context: &Context) -> Result<(Command<'_>, Request<'_>)> {
        context.require_compared_release()?;
        let task = &self.options;
        if task.download_dir.given().is_some()
            && !task.download_only
            && !context.has(Change::Dnf5DownloadDirIsIdle)
        {
            return Err(Failure::unsupported(
                "`download_dir` without `download_only`",
            ));
        }
        Ok((
            Command::new(task)?,
            Request::new(task, Config::of(task, &DROP_INS)?)?,
        ))
    }

    fn report(&self, goal: &Goal, items: &[Item], context: &Context) -> Report {
        let line = |item: &Item| match self.options.download_only {
            true => format!("Downloaded: {}", item.package),
            false => format!("{}: {}", item.action, item.package),
        };
        let mut results = goal.notes.clone();
        results.extend(items.iter().map(line));

        let message = match (results.is_empty(), context.check_mode) {
            (true, _) => NOTHING_TO_DO,
            (false, true) => WOULD_CHANGE,
            (false, false) => "",
        };
        answer(message, !items.is_empty(), results)
    }
}
