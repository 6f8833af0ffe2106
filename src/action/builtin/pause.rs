//! `pause`

use std::time::{Duration, Instant};

use chrono::Local;

use crate::action::arguments::{Convertible, non_empty};
use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::{Context, Outcome, Reach, Request};
use crate::error::{Error, ErrorKind, Result};
use crate::value::{Str, Value, float_repr};
use crate::{dict, event};

/// A number that is cut down to a whole one.
struct Whole(i64);

impl Convertible for Whole {
    const NAME: &str = "int";

    fn convert(value: &Value) -> Option<Whole> {
        value
            .to_int()
            .or_else(|| Some(value.to_f64()? as i64))
            .map(Whole)
    }
}

arguments! {
    pub struct Pause {
        minutes: Option<Whole>,
        seconds: Option<Whole>,
        echo: Option<bool>,
        prompt: Option<Str>,
    }
}

impl Builtin for Pause {
    const NAME: &str = "pause";
    const PROPERTIES: Properties = Properties {
        reach: Reach::Play,
        ..Properties::DEFAULT
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Unsupported;
    const EXCLUSIVE: Option<[&str; 2]> = Some(["minutes", "seconds"]);

    fn run(self, context: &Context) -> Result<Outcome> {
        let by_minutes = self
            .minutes
            .map(|Whole(minutes)| minutes.saturating_mul(60));
        let seconds = self.seconds.map(|Whole(seconds)| seconds);
        let duration = by_minutes
            .or(seconds)
            .map(|seconds| seconds.max(1).unsigned_abs());
        let echo = self.echo.unwrap_or(true);
        let now = || Local::now().format("%Y-%m-%d %H:%M:%S%.6f").to_string();

        let start = now();
        let started = Instant::now();
        let input = wait(context, non_empty(&self.prompt), duration, echo)?;
        let elapsed = started.elapsed().as_secs_f64();
        if let Some(hidden) = input.as_str().filter(|_| !echo) {
            context.config().treat_as_secret(hidden);
        }

        let (amount, unit) = if seconds.is_some() {
            (elapsed, "seconds")
        } else {
            (elapsed / 60.0, "minutes")
        };
        let stdout = format!(
            "Paused for {} {unit}",
            float_repr((amount * 100.0).round() / 100.0)
        );
        let data = dict! {
            "changed" => false, "rc" => 0, "stderr" => "", "stdout" => stdout, "start" => start, "stop" => now(),
            "delta" => elapsed as i64, "echo" => echo, "user_input" => input.as_str().unwrap_or_default(),
        };
        Ok(data.into())
    }
}

/// What the user typed, if anything.
fn wait(
    context: &Context,
    prompt: Option<&Str>,
    seconds: Option<u64>,
    echo: bool,
) -> Result<Value> {
    const WAYS_OUT: &str = "(ctrl+C then 'C' = continue early, ctrl+C then 'A' = abort)";
    let say = |text: String| context.controller.request(Request::Say(text));
    let note = if echo { "" } else { " (output is hidden)" };
    let name = context
        .task
        .name
        .as_ref()
        .map(|name| context.templar.render_lossy(&name.into()).to_text());
    let titled = |text: &str| {
        format!(
            "[{}]\n{text}{note}:",
            context.task.title(name.as_deref()).trim()
        )
    };

    if let Some(seconds) = seconds {
        say(format!("Pausing for {seconds} seconds{note}"))?;
        if prompt.is_some() {
            say(WAYS_OUT.into())?;
        }
    }

    let prompt = match (prompt, seconds) {
        (Some(prompt), _) => titled(prompt),
        (None, Some(_)) => WAYS_OUT.into(),
        (None, None) => titled("Press enter to continue, Ctrl+C to interrupt"),
    };

    let limit = context
        .timeout
        .map(|timeout| timeout.as_secs())
        .filter(|limit| seconds.is_some_and(|it| it > *limit));
    let seconds = limit.or(seconds);
    let input = context.controller.request(Request::Pause {
        prompt,
        hidden: !echo,
        seconds,
    })?;

    match (&input, seconds) {
        (Value::None, Some(seconds)) => std::thread::sleep(Duration::from_secs(seconds)),
        (Value::None, None) => {
            event::warn("Not waiting for response to prompt as stdin is not interactive")
        }
        _ => {}
    }
    limit.map_or(Ok(input), |limit| {
        Err(Error::new(
            ErrorKind::TimedOut,
            format!("Timed out after {limit} second(s)."),
        ))
    })
}
