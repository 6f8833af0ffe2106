//! `vars_prompt`

use std::sync::Arc;

use crate::dict;
use crate::error::Result;
use crate::event::{self, Terminal};
use crate::playbook::RenderedPrompt;
use crate::template::{Engine, Templar};
use crate::value::{Dict, Origin, Str, Value};

pub fn ask(
    prompt: &RenderedPrompt,
    terminal: &dyn Terminal,
    engine: &Arc<Engine>,
) -> Result<Value> {
    let typed = if terminal.is_interactive() {
        read_confirmed(prompt, terminal)?
    } else {
        event::warn("Not prompting as we are not in interactive mode");
        None
    };
    let mut answer = match (typed, &prompt.default) {
        (Some(text), default) if !text.is_empty() || default.is_none() => text.into(),
        (_, default) => default.clone().unwrap_or_default(),
    };
    if prompt.private && answer.is_truthy() {
        engine.config().treat_as_secret(&answer.to_text());
    }

    let origin = Origin::new(format!("<vars_prompt '{}'>", prompt.name));
    if let Some(scheme) = &prompt.encrypt {
        let given = dict! {
            "secret" => answer.to_text().untrusted(),
            "scheme" => scheme,
            "salt" => &prompt.salt,
            "size" => &prompt.salt_size,
        };
        let hashing = Str::trusted(
            "secret | password_hash(scheme, salt=salt, salt_size=size)",
            origin.clone(),
        );
        answer = Templar::new(engine, Arc::new(given)).evaluate(&hashing)?;
    }

    // Only a string with an origin can be a template.
    if prompt.is_unsafe {
        Ok(answer.to_text().untrusted().into())
    } else {
        Ok(answer.to_text().with_origin(origin).into())
    }
}

/// In the order of the arguments of a callback's `v2_playbook_on_vars_prompt`.
pub fn describe(prompt: &RenderedPrompt) -> Dict {
    dict! {
        "varname" => &prompt.name,
        "private" => prompt.private,
        "prompt" => &prompt.text,
        "encrypt" => prompt.encrypt.clone(),
        "confirm" => prompt.confirm,
        "salt_size" => &prompt.salt_size,
        "salt" => &prompt.salt,
        "default" => prompt.default.clone(),
        "unsafe" => prompt.is_unsafe,
    }
}

fn read_confirmed(prompt: &RenderedPrompt, terminal: &dyn Terminal) -> Result<Option<String>> {
    let default = prompt
        .default
        .as_ref()
        .map(|default| format!(" [{default}]"))
        .unwrap_or_default();
    let question = format!("{}{default}: ", prompt.text);

    loop {
        let answer = terminal.read_line(&question, prompt.private)?;
        if !prompt.confirm
            || answer == terminal.read_line(&format!("confirm {question}"), prompt.private)?
        {
            return Ok(answer);
        }
        terminal.say("***** VALUES ENTERED DO NOT MATCH ****");
    }
}
