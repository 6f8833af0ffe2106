//! `dpkg_selections`: holds a package, or marks it for installing or removal.

use tine_utils::os::process::Program;
use tine_utils::release::Change;
use tine_utils::report::Result;

use crate::module::{Context, Module, Plan, RunOn};

args! {
    pub struct DpkgSelections {
        name: String,
        #[choices("install", "hold", "deinstall", "purge")] selection: String,
    }
}

impl Module for DpkgSelections {
    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        let Self { name, selection } = self;
        let dpkg = Program::required("dpkg")?.untranslated();
        let output = dpkg
            .clone()
            .args(["--get-selections", "--", name])
            .query_checked()?;
        if output.stderr.contains("no packages found matching")
            && context.has(Change::SelectionNeedsPackage)
        {
            bail!("Failed to find package '{name}' to perform selection '{selection}'.");
        }

        let current = output
            .stdout
            .split_whitespace()
            .nth(1)
            .unwrap_or("not present");

        let mut plan = Plan::from(report!("changed": false, "before": current, "after": selection));
        if current != selection {
            plan.change(move |host, _| {
                dpkg.arg("--set-selections")
                    .input(format!("{name} {selection}\n"))
                    .check_on(host)?;
                Ok(())
            });
        }
        Ok(plan)
    }
}
