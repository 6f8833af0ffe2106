//! Which hosts are in which task, and since when.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::event::{Event, Stage};

#[derive(Default)]
pub struct Running(HashMap<String, (String, Instant)>);

pub struct Busy<'a> {
    pub host: &'a str,
    pub task: &'a str,
    pub time: Duration,
}

impl Running {
    pub fn note(&mut self, event: Event) {
        match event {
            Event::HostStart { host, task } if !task.is_meta() => {
                self.0
                    .insert(host.into(), (task.title.trim().into(), Instant::now()));
            }
            Event::Result {
                stage: Stage::Final,
                host,
                ..
            } => {
                self.0.remove(host);
            }
            Event::Recap(_) => self.0.clear(),
            _ => {}
        }
    }

    pub fn longest_first(&self) -> Vec<Busy<'_>> {
        let mut all: Vec<_> = self.0.iter().collect();
        all.sort_by_key(|(host, (_, since))| (*since, *host));
        all.into_iter()
            .map(|(host, (task, since))| Busy {
                host,
                task,
                time: since.elapsed(),
            })
            .collect()
    }
}

/// As in `8s`, `2m05s` or `1h10m`.
pub fn brief_time(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// As in `1 host` or `2 hosts`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
