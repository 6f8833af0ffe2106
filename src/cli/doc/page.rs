//! Documentation as text.

use super::catalogue::Entry;
use crate::value::{Dict, Value};

/// What is said of an option below its description.
const DETAILS: [&str; 5] = ["aliases", "choices", "default", "elements", "type"];

fn paragraphs(documentation: &Value) -> Vec<String> {
    match documentation.get("description") {
        Some(Value::List(paragraphs)) => paragraphs.iter().map(Value::to_string).collect(),
        other => other.into_iter().map(Value::to_string).collect(),
    }
}

pub fn summary(documentation: &Value) -> String {
    let short = documentation.get("short_description").map(Value::to_string);
    short
        .or_else(|| paragraphs(documentation).into_iter().next())
        .unwrap_or("UNDOCUMENTED".into())
}

fn options_of(documentation: &Value) -> Vec<(&Value, &Value)> {
    let options = documentation
        .get("options")
        .or(documentation.get("suboptions"))
        .and_then(Value::as_dict);
    let mut options = Vec::from_iter(options.into_iter().flat_map(Dict::iter));
    options.sort_by_key(|(name, _)| name.to_text());
    options
}

fn is_required(option: &Value) -> bool {
    option.get("required").is_some_and(Value::is_truthy)
}

pub fn snippet(name: &str, documentation: &Value) -> String {
    let mut text = format!("- name: {}\n  {name}:\n", summary(documentation));
    for (name, option) in options_of(documentation) {
        let kind = option.get("type").map(Value::to_string);
        let about = paragraphs(option)
            .into_iter()
            .next()
            .or(kind)
            .unwrap_or_default()
            .replace('\n', " ");
        text += &format!(
            "      {:23}# {}{about}\n",
            format!("{name}:"),
            if is_required(option) {
                "(required) "
            } else {
                ""
            }
        );
    }
    text
}

pub fn page(kind: &str, entry: &Entry, entry_point: Option<&str>) -> String {
    let place = entry
        .file
        .as_ref()
        .map(|file| format!(" ({})", file.display()));
    let mut text = format!(
        "> {} {}{}\n",
        kind.to_uppercase(),
        entry.name,
        place.unwrap_or_default()
    );
    let Some(points) = entry.entry_points() else {
        let examples = entry
            .section("EXAMPLES")
            .map(|examples| format!("\nEXAMPLES:\n{}\n", examples.to_text().trim()));
        return text + &body(&entry.documentation()) + &examples.unwrap_or_default();
    };
    for (name, point) in points
        .iter()
        .filter(|(name, _)| entry_point.is_none_or(|it| name.as_str() == Some(it)))
    {
        text += &format!("\nENTRY POINT: {name}\n{}", body(point));
    }
    text
}

fn body(documentation: &Value) -> String {
    let mut text = String::new();
    for paragraph in documentation
        .get("short_description")
        .map(Value::to_string)
        .into_iter()
        .chain(paragraphs(documentation))
    {
        text += &format!("\n  {paragraph}\n");
    }
    for key in ["applies_to", "type"] {
        text.extend(
            documentation
                .get(key)
                .map(|value| format!("  {key}: {}\n", plain(value))),
        );
    }
    if !options_of(documentation).is_empty() {
        text += &format!("\nOPTIONS (= is required):\n{}", options(documentation, 0));
    }
    text
}

fn options(documentation: &Value, indent: usize) -> String {
    let mut text = String::new();
    for (name, option) in options_of(documentation) {
        text += &format!(
            "\n{:indent$}{} {name}\n",
            "",
            if is_required(option) { '=' } else { '-' }
        );
        let details = DETAILS
            .iter()
            .filter_map(|key| Some(format!("{key}: {}", plain(option.get(key)?))));
        text.extend(
            paragraphs(option)
                .into_iter()
                .chain(details)
                .map(|line| format!("{:indent$}        {line}\n", "")),
        );
        text += &options(option, indent + 8);
    }
    text
}

fn plain(value: &Value) -> String {
    match value {
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(plain)).join(", ")),
        Value::Bool(truth) => truth.to_string(),
        other => other.to_string(),
    }
}
