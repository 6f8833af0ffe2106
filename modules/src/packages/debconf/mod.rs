//! `debconf`: reads and sets the answers that a package is configured with.

mod database;

use serde_json::{Value, json};
use tine_utils::args::Rule;
use tine_utils::os::process::Program;
use tine_utils::release::Change;
use tine_utils::report::{Report, Result};
use tine_utils::repr;

use crate::module::{Context, Module, Plan, RunOn};

args! {
    pub struct Debconf {
        #[aliases("pkg")] name: String,
        #[aliases("selection", "setting")] question: Option<String>,
        #[choices("boolean", "error", "multiselect", "note", "password", "seen", "select", "string", "text", "title")]
        vtype: Option<String>,
        #[aliases("answer")] value: Option<Value>,
        unseen: bool = false,
    }
}

impl Module for Debconf {
    const RULES: &[Rule] = &[Rule::Together(&["question", "vtype", "value"])];

    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        let answers = self.answers()?;
        let unchanged = Plan::from(report!("changed": false, "msg": "", "current": answers));
        let Some(question) = &self.question else {
            return Ok(unchanged);
        };

        let (Some(kind), Some(value)) = (&self.vtype, &self.value) else {
            bail!("when supplying a question you must supply a valid vtype and value");
        };

        let is_text = !context.has(Change::DebconfTakesLists);
        let value = &if is_text {
            repr::str(value).into()
        } else {
            value.clone()
        };

        let old = answers.get(question).and_then(Value::as_str);
        let (wanted, current) = match (kind.as_str(), value) {
            ("boolean", _) => (repr::str(value).to_lowercase(), old.map(str::to_lowercase)),
            ("multiselect", Value::Array(items))
                if let Some(odd) = items.iter().find(|item| !item.is_string()) =>
            {
                bail!(
                    "Invalid value provided for 'multiselect': expected str instance, {} found",
                    repr::type_name(odd)
                )
            }
            ("multiselect", Value::Array(items)) if let Some(old) = old => (
                sorted(items.iter().map(repr::str)),
                Some(sorted(old.split(',').map(|item| item.trim().to_owned()))),
            ),
            ("multiselect", Value::Array(items)) => (
                items.iter().map(repr::str).collect::<Vec<_>>().join(", "),
                None,
            ),
            ("password", _) if old.is_some() && context.has(Change::DebconfComparesPasswords) => {
                (repr::str(value), self.password(question)?)
            }
            _ => (repr::str(value), old.map(str::to_owned)),
        };
        if current.as_ref() == Some(&wanted) {
            return Ok(unchanged);
        }

        let previous = old.map_or_else(
            || answers.clone().with(question, ""),
            |old| report!(question: old),
        );
        let shown = if (context.check_mode && value.is_array()) || (is_text && old.is_none()) {
            value.clone()
        } else {
            json!(wanted)
        };

        let after = previous.clone().with(question, &shown);
        let diff = if context.diff {
            json!({"before": previous, "after": after})
        } else {
            json!({})
        };

        let mut plan = Plan::from(
            report!("msg": "", "current": {question: shown}, "previous": previous, "diff": diff),
        );
        let setter = Program::required("debconf-set-selections")?.flag("-u", self.unseen);
        let setter = setter.input(format!("{} {question} {kind} {wanted}\n", self.name));
        plan.change(move |host, report| {
            report.set("msg", setter.check_on(host)?.stdout);
            Ok(())
        });
        Ok(plan)
    }
}

impl Debconf {
    fn answers(&self) -> Result<Report> {
        let packages: Vec<&str> = self.name.split_whitespace().collect();
        let listing = match database::listing(&packages) {
            Some(listing) => listing,
            None => {
                Program::required("debconf-show")?
                    .args(packages)
                    .query_checked()?
                    .stdout
            }
        };

        let pairs = listing.lines().filter_map(|line| line.split_once(':'));
        Ok(pairs
            .map(|(question, answer)| (question.trim_matches('*').trim(), answer.trim()))
            .collect())
    }

    /// `debconf-show` hides passwords.
    fn password(&self, question: &str) -> Result<Option<String>> {
        let listing = Program::required("debconf-get-selections")?
            .query_checked()?
            .stdout;
        let prefix = format!("{}\t{question}\tpassword\t", self.name);
        Ok(listing
            .lines()
            .find_map(|line| line.strip_prefix(&prefix))
            .map(str::to_owned))
    }
}

fn sorted(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.collect();
    items.sort();
    items.join(", ")
}
