//! `pause`

use std::time::{Duration, Instant};

use chrono::Local;

use super::{Context, Outcome, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::value::{Value, float_repr};
use crate::{dict, event};

pub fn pause(context: &Context) -> Result<Outcome> {
    context.allow_options_of("pause")?;
    context.allow_one_of("minutes", "seconds")?;
    let whole = |name| context.typed_arg(name, "int", |value| value.to_int().or_else(|| Some(value.to_f64()? as i64)));
    let (minutes, seconds) = (whole("minutes")?, whole("seconds")?);
    let duration =
        minutes.map(|minutes| minutes.saturating_mul(60)).or(seconds).map(|seconds| seconds.max(1).unsigned_abs());
    let echo = context.bool_arg("echo")?.unwrap_or(true);
    let now = || Local::now().format("%Y-%m-%d %H:%M:%S%.6f").to_string();

    let (start, started) = (now(), Instant::now());
    let input = wait(context, duration, echo)?;
    let elapsed = started.elapsed().as_secs_f64();
    let (amount, unit) = if seconds.is_some() { (elapsed, "seconds") } else { (elapsed / 60.0, "minutes") };
    let stdout = format!("Paused for {} {unit}", float_repr((amount * 100.0).round() / 100.0));
    let data = dict! {
        "changed" => false, "rc" => 0, "stderr" => "", "stdout" => stdout, "start" => start, "stop" => now(),
        "delta" => elapsed as i64, "echo" => echo, "user_input" => input.as_str().unwrap_or_default(),
    };
    Ok(data.into())
}

/// What the user typed, if anything.
fn wait(context: &Context, seconds: Option<u64>, echo: bool) -> Result<Value> {
    const WAYS_OUT: &str = "(ctrl+C then 'C' = continue early, ctrl+C then 'A' = abort)";
    let say = |text: String| context.controller.request(Request::Say(text));
    let note = if echo { "" } else { " (output is hidden)" };
    let name = context.task.name.as_ref().map(|name| context.templar.render_lossy(&name.into()).to_text());
    let titled = |text: &str| format!("[{}]\n{text}{note}:", context.task.title(name.as_deref()).trim());
    let prompt = context.text_arg("prompt").filter(|prompt| !prompt.is_empty());
    if let Some(seconds) = seconds {
        say(format!("Pausing for {seconds} seconds{note}"))?;
        if prompt.is_some() {
            say(WAYS_OUT.into())?;
        }
    }
    let prompt = match (prompt, seconds) {
        (Some(prompt), _) => titled(&prompt),
        (None, Some(_)) => WAYS_OUT.into(),
        (None, None) => titled("Press enter to continue, Ctrl+C to interrupt"),
    };
    let limit = context.timeout.map(|timeout| timeout.as_secs()).filter(|limit| seconds.is_some_and(|it| it > *limit));
    let seconds = limit.or(seconds);
    let input = context.controller.request(Request::Pause { prompt, hidden: !echo, seconds })?;
    match (&input, seconds) {
        (Value::None, Some(seconds)) => std::thread::sleep(Duration::from_secs(seconds)),
        (Value::None, None) => event::warn("Not waiting for response to prompt as stdin is not interactive"),
        _ => {}
    }
    limit.map_or(Ok(input), |limit| Err(Error::new(ErrorKind::TimedOut, format!("Timed out after {limit} second(s)."))))
}
