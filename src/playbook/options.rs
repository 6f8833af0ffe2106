//! The keywords that only a play has. They are rendered once, when it starts.

use super::PlaySpec;
use super::fields::Fields;
use super::keyword::Type;
use crate::config::{Setting, Subject};
use crate::error::{Error, ErrorKind, Result};
use crate::template::Templar;
use crate::value::{Dict, Origin, Str, Value};

/// Without a value, Ansible runs no task of the play. The default would run it on all hosts at once.
const NOT_NULL: [&str; 2] = ["serial", "strategy"];

/// As written.
#[derive(Clone)]
pub struct PlayOptions {
    origin: Option<Origin>,
    name: Option<Str>,
    hosts: Value,
    gather_facts: Value,
    force_handlers: Value,
    max_fail_percentage: Value,
    serial: Value,
    strategy: Value,
    order: Value,
    validate_argspec: Value,
    /// One of [`NOT_NULL`] that is written without a value.
    null_keyword: Option<Str>,
    pub(super) gathering_args: Dict,
}

#[derive(Clone)]
pub struct RenderedOptions {
    /// The hosts' patterns if the play has no name.
    pub name: Str,
    pub hosts: Vec<Str>,
    pub gather_facts: Option<bool>,
    pub force_handlers: bool,
    pub max_fail_percentage: Option<f64>,
    /// Numbers, and percentages as text.
    pub serial: Vec<Value>,
    pub strategy: Str,
    pub order: Option<Str>,
    pub argument_spec: Option<PlaySpec>,
}

impl PlayOptions {
    pub(super) const AMENDABLE: [&str; 8] = [
        "hosts",
        "gather_facts",
        "force_handlers",
        "max_fail_percentage",
        "serial",
        "strategy",
        "order",
        "name",
    ];

    /// With those of the keywords that a callback plugin has changed.
    pub fn amended(&self, keywords: &Dict) -> PlayOptions {
        let mut options = self.clone();
        let mut name = Value::from(self.name.as_ref());
        let places = [
            &mut options.hosts,
            &mut options.gather_facts,
            &mut options.force_handlers,
            &mut options.max_fail_percentage,
            &mut options.serial,
            &mut options.strategy,
            &mut options.order,
            &mut name,
        ];

        for (keyword, place) in PlayOptions::AMENDABLE.into_iter().zip(places) {
            if let Some(value) = keywords.get(keyword) {
                place.clone_from(value);
            }
        }
        options.name = name.is_truthy().then(|| name.to_text());
        options
    }

    pub(super) fn take(fields: &mut Fields) -> Result<PlayOptions> {
        let hosts = fields.take("hosts");
        match &hosts {
            Some(hosts) if !hosts.is_truthy() => {
                return Err(fields.error("Hosts list cannot be empty. Please check your playbook"));
            }
            Some(hosts) => {
                if let Some(host) = hosts
                    .as_items()
                    .iter()
                    .find(|host| !matches!(host, Value::Str(_) | Value::Vaulted(_)))
                {
                    return Err(fields.error(format!(
                        "Hosts list contains an invalid host value: '{host}'"
                    )));
                }
            }
            None => {}
        }
        let gathering_args = ["gather_subset", "gather_timeout", "fact_path"]
            .map(|name| Some((name, fields.take_given(name)?)));
        let is_null = |name: &&str| fields.rest.get(name).is_some_and(Value::is_none);
        let null_keyword = NOT_NULL.into_iter().find(is_null).map(Str::from);
        let [
            gather_facts,
            force_handlers,
            max_fail_percentage,
            serial,
            strategy,
            order,
        ] = [
            "gather_facts",
            "force_handlers",
            "max_fail_percentage",
            "serial",
            "strategy",
            "order",
        ]
        .map(|name| fields.take(name).unwrap_or_default());
        Ok(PlayOptions {
            origin: fields.origin.clone(),
            name: fields.take_text("name")?.filter(|name| !name.is_empty()),
            hosts: hosts.unwrap_or_default(),
            gathering_args: gathering_args.into_iter().flatten().collect(),
            gather_facts,
            force_handlers,
            max_fail_percentage,
            serial,
            strategy,
            order,
            null_keyword,
            validate_argspec: fields.take("validate_argspec").unwrap_or_default(),
        })
    }

    pub(super) fn written_name(&self) -> Str {
        let patterns = || {
            self.hosts
                .as_items()
                .iter()
                .map(Value::to_string)
                .collect::<Vec<_>>()
                .join(",")
        };
        self.name.clone().unwrap_or_else(|| {
            self.hosts.origin().map_or_else(
                || patterns().into(),
                |it| Str::trusted(patterns(), it.clone()),
            )
        })
    }

    /// The patterns of `hosts`, unless there is a template among them.
    pub fn known_hosts(&self) -> Option<Vec<Str>> {
        self.hosts
            .is_plain()
            .then(|| self.hosts.as_items().iter().map(Value::to_text).collect())
    }

    pub fn render(&self, templar: &Templar) -> Result<RenderedOptions> {
        self.render_each(templar)
            .map_err(|error| error.with_kind(ErrorKind::Parser).at(self.origin.as_ref()))
    }

    fn argument_spec(&self, name: &Str, templar: &Templar) -> Result<Option<PlaySpec>> {
        if !self.validate_argspec.is_none() {
            let (config, place) = (templar.engine().config(), self.origin.as_ref());
            config.vet(Subject::Keyword, "validate_argspec", &Dict::new(), place);
        }

        let wanted = templar
            .render(&self.validate_argspec)
            .map_err(|error| error.context("Error processing keyword 'validate_argspec'"))?;
        let name = match wanted {
            Value::None | Value::Omit | Value::Bool(false) => return Ok(None),
            Value::Str(name) if name.is_empty() => return Ok(None),
            Value::Str(name) => Some(name),
            Value::Bool(true) => {
                Some(name.clone()).filter(|it| self.name.is_some() && !it.is_empty())
            }
            other => {
                return Err(Error::parser(format!(
                    "validate_argspec must be a boolean or string, not {}",
                    other.type_name()
                )));
            }
        };

        let load = |play| PlaySpec::load(name, play, templar.engine().loader());
        self.origin.as_ref().map(load).transpose()
    }

    fn render_each(&self, templar: &Templar) -> Result<RenderedOptions> {
        let config = templar.engine().config();
        let render = |name, written: &Value, wanted: Type| {
            let value = wanted.render(name, written, templar)?;
            let is_written = !written.is_none() || self.null_keyword.as_deref() == Some(name);
            if value.is_none() && is_written && NOT_NULL.contains(&name) {
                return Err(Error::parser(format!("The keyword '{name}' has no value.")));
            }
            Ok(Some(value).filter(|it| !matches!(it, Value::None | Value::Omit)))
        };
        let hosts = render("hosts", &self.hosts, Type::List)?;
        // Ansible looks for a host that is called so, and warns that there is none.
        let hosts = hosts.or_else(|| (!self.hosts.is_none()).then(|| "None".into()));
        let hosts =
            hosts.ok_or_else(|| Error::parser("The field 'hosts' is required but was not set."))?;
        if hosts
            .as_items()
            .iter()
            .any(|pattern| pattern.as_str().is_none_or(|text| text.trim().is_empty()))
        {
            return Err(Error::parser(
                "Keyword 'hosts' items must be strings, and cannot have empty values.",
            ));
        }
        // The task that gathers facts renders them again, but they must do without a host.
        for (name, wanted) in [("gather_subset", Type::List), ("gather_timeout", Type::Int)] {
            if let Some(written) = self.gathering_args.get(name) {
                render(name, written, wanted)?;
            }
        }
        let percentage = render("max_fail_percentage", &self.max_fail_percentage, Type::Text)?;
        let percentage = percentage
            .map(|text| Value::from(text.to_text().replace('%', "")))
            .unwrap_or_default();
        let name = render("name", &self.written_name().into(), Type::Text)?
            .map(|name| name.to_text())
            .unwrap_or_default();
        Ok(RenderedOptions {
            argument_spec: self.argument_spec(&name, templar)?,
            name,
            hosts: hosts.as_items().iter().map(Value::to_text).collect(),
            gather_facts: render("gather_facts", &self.gather_facts, Type::Bool)?
                .map(|it| it.is_truthy()),
            force_handlers: render("force_handlers", &self.force_handlers, Type::Bool)?
                .map_or(config.flag(Setting::ForceHandlers), |it| it.is_truthy()),
            max_fail_percentage: render("max_fail_percentage", &percentage, Type::Float)?
                .and_then(|it| it.to_f64()),
            serial: render("serial", &self.serial, Type::List)?
                .unwrap_or_default()
                .as_items()
                .into(),
            strategy: render("strategy", &self.strategy, Type::Text)?
                .as_ref()
                .unwrap_or(config.get(Setting::Strategy))
                .to_text(),
            order: render("order", &self.order, Type::Text)?.map(|order| order.to_text()),
        })
    }
}

/// An item of `vars_prompt`, as written.
pub struct Prompt(Value);

pub struct RenderedPrompt {
    pub name: Str,
    pub text: Str,
    pub default: Option<Value>,
    pub private: bool,
    pub confirm: bool,
    /// Whether the answer must never be a template.
    pub is_unsafe: bool,
    /// The scheme with which to hash the answer, and its salt or the size of one.
    pub encrypt: Option<Value>,
    pub salt: Value,
    pub salt_size: Value,
}

impl Prompt {
    const KEYS: [&str; 9] = [
        "name",
        "prompt",
        "default",
        "private",
        "confirm",
        "encrypt",
        "salt_size",
        "salt",
        "unsafe",
    ];

    pub(super) fn take_all(fields: &mut Fields) -> Result<Vec<Prompt>> {
        let prompts = fields.take("vars_prompt").unwrap_or_default();
        let check = |prompt: &Value| {
            let keys = prompt.as_dict().filter(|prompt| prompt.contains("name"));
            let keys = keys.ok_or_else(|| {
                fields.error("Invalid vars_prompt data structure, missing 'name' key")
            })?;
            match keys
                .keys()
                .find(|key| !Prompt::KEYS.contains(&key.to_text().as_str()))
            {
                Some(key) => Err(fields.error(format!(
                    "Invalid vars_prompt data structure, found unsupported key '{key}'"
                ))),
                None => Ok(Prompt(prompt.clone())),
            }
        };
        prompts.as_items().iter().map(check).collect()
    }

    pub fn render(&self, templar: &Templar) -> Result<RenderedPrompt> {
        let prompt = templar.render(&self.0)?;
        let get = |key| prompt.get(key).filter(|value| !value.is_none()).cloned();
        let flag = |key| {
            let given = Type::Bool.render(key, &get(key).unwrap_or_default(), templar)?;
            Ok::<_, Error>(given.as_bool())
        };
        let name = get("name").unwrap_or_default().to_text();
        Ok(RenderedPrompt {
            text: get("prompt").map_or_else(|| name.clone(), |text| text.to_text()),
            name,
            default: get("default"),
            private: flag("private")?.unwrap_or(true),
            confirm: flag("confirm")?.unwrap_or(false),
            is_unsafe: flag("unsafe")?.unwrap_or(false),
            encrypt: get("encrypt"),
            salt: get("salt").unwrap_or_default(),
            salt_size: get("salt_size").unwrap_or_default(),
        })
    }
}
