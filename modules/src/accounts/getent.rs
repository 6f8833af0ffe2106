//! `getent`: turns entries of a system database into facts.

use serde_json::{Map, Value, json};
use tine_utils::os::process::{Program, ask};
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::Result;

use crate::module::{Context, Module, Plan};

args! {
    pub struct Getent {
        database: String,
        key: Option<String>,
        service: Option<String>,
        split: Option<String>,
        fail_key: bool = true,
    }
}

impl Module for Getent {
    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        const NO_SUCH_KEY: &str = "One or more supplied key could not be found in the database.";
        self.check_options(context)?;

        let getent = Program::required("getent")?
            .arg(&self.database)
            .args(&self.key);
        let output = getent.option("-s", self.service.as_ref()).query()?;

        let facts = |entries: Value| report!("ansible_facts": {format!("getent_{}", self.database): entries});
        match output.rc {
            0 => Ok(facts(self.entries(&output.stdout).into()).into()),
            2 if !self.fail_key => Ok(facts(json!({self.key.as_deref().unwrap_or("null"): null}))
                .with("msg", NO_SUCH_KEY)
                .into()),
            1 => bail!("Missing arguments, or database unknown."),
            2 => bail!("{NO_SUCH_KEY}"),
            3 => bail!("Enumeration not supported on this database."),
            _ => bail!("Unexpected failure!"),
        }
    }
}

impl Getent {
    fn check_options(&self, context: &Context) -> Result<()> {
        if let Some(service) = &self.service
            && context.has(Change::GetentServiceNeedsGlibc)
            && lacks_glibc()
        {
            bail!("Specifying service `{service}` not supported on this platform.");
        }
        if self.split.as_deref() == Some("") {
            match context.has(Change::GetentNeedsSeparator) {
                true => bail!("Invalid split value. The value must be a non-empty string"),
                false => bail!("empty separator"),
            }
        }
        Ok(())
    }

    /// A key that comes more than once has a list of records in place of one.
    fn entries(&self, listing: &str) -> Map<String, Value> {
        let has_colons = ["passwd", "shadow", "group", "gshadow"].contains(&self.database.as_str());
        let mut entries = Map::new();
        for line in listing.lines() {
            let fields: Vec<&str> = match self.split.as_deref().or(has_colons.then_some(":")) {
                Some(separator) => line.split(separator).collect(),
                None => line.split_whitespace().collect(),
            };
            if let Some((key, record)) = fields.split_first()
                && let Value::Array(records) = entries.entry(*key).or_insert(json!([]))
            {
                records.push(json!(record));
            }
        }

        for records in entries.values_mut().filter(|records| records[1].is_null()) {
            *records = records[0].take();
        }
        entries
    }
}

/// A host may have musl beside glibc.
fn lacks_glibc() -> bool {
    !paths::glob("/lib/ld-musl-*").is_empty() && ask("getconf", &["GNU_LIBC_VERSION"]).is_none()
}
