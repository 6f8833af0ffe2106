//! `url`: fetches from the controller, with the `uri` module's client.

use std::io::{self, Read, Write};

use serde_json::json;
use tine_modules::{Link, Task};

use super::options::Options;
use super::split_lines;
use crate::config::Setting;
use crate::error::Result;
use crate::template::{Lookup, fail};
use crate::value::{Dict, Value};

/// The options that are only ever given by name, and what the module calls them.
const PASSED_ON: [(&str, &str); 5] = [
    ("validate_certs", "validate_certs"),
    ("use_proxy", "use_proxy"),
    ("username", "url_username"),
    ("password", "url_password"),
    ("headers", "headers"),
];

pub fn url(call: &Lookup) -> Result<Vec<Value>> {
    let options = Options::of(call);
    let mut arguments: Dict =
        PASSED_ON.iter().filter_map(|(option, name)| Some((*name, options.get(option)?))).collect();
    for setting in Setting::ALL {
        if let Some(name) = setting.definition().name.strip_prefix("url.") {
            let value = match options.get(name) {
                Some(given) => setting.definition().coerce(given, None)?,
                None => super::surroundings::setting_value(call, *setting)?.0,
            };
            // The module counts in whole seconds.
            arguments
                .insert(name, if let Value::Float(seconds) = value { (seconds.ceil() as i64).into() } else { value });
        }
    }
    arguments.retain(|_, value| !value.is_none());
    super::for_each_text(call, |url| {
        let content = fetch(url, &arguments)?;
        Ok(if options.flag("split_lines", true) { split_lines(&content) } else { vec![content.into()] })
    })
}

fn fetch(url: &str, arguments: &Dict) -> Result<String> {
    let mut args: serde_json::Map<_, _> =
        arguments.iter().map(|(name, value)| (name.to_string(), value.into())).collect();
    args.extend([
        ("url".into(), json!(url)),
        ("return_content".into(), json!(true)),
        ("status_code".into(), json!(Vec::from_iter(200..300))),
    ]);
    let result = tine_modules::run(&Task { module: "uri".into(), args, ..Task::default() }, &mut NoFiles);
    match result["content"].as_str() {
        Some(content) if result["failed"] != true => Ok(content.into()),
        _ => fail!(
            "Failed lookup url for {}: {}",
            without_login(url),
            result["msg"].as_str().unwrap_or_default().replace(url, "")
        ),
    }
}

fn without_login(url: &str) -> String {
    let login = crate::template::python::url::split(url)
        .ok()
        .and_then(|parts| Some(parts.netloc.rsplit_once('@')?.0.to_string()));
    login.map_or(url.into(), |login| url.replacen(&login, "********", 1))
}

struct NoFiles;

impl Link for NoFiles {
    fn receive(&mut self, _: &str, _: &mut dyn Write) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn send(&mut self, _: &mut dyn Read) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
