//! The status area under the output: how far the play is, and which hosts are still in which task.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use nix::unistd::{getpgrp, tcgetpgrp};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Display;
use super::running::{Busy, Running, brief_time, counted};
use crate::config::Setting;
use crate::event::{Callback, Event, Stage};

const TICK: Duration = Duration::from_millis(125);
const MAX_ROWS: usize = 12;
const BAR_WIDTH: usize = 20;
const MAX_HOST_WIDTH: usize = 30;

pub struct StatusArea {
    board: Arc<Mutex<Board>>,
    display: Arc<Display>,
}

#[derive(Default)]
struct Board {
    play: String,
    /// `None` between playbooks.
    batch: Option<Batch>,
    running: Running,
}

struct Batch {
    start: Instant,
    hosts: usize,
    /// The place in the play of each task that was known at its start, counted from 1.
    places: HashMap<u64, usize>,
    /// An included task or a handler leaves its host at the place where it was.
    place_of_host: HashMap<String, usize>,
    /// How many hosts are through with each task.
    done: HashMap<u64, usize>,
    last_task: u64,
}

impl StatusArea {
    /// There is none unless standard output is a terminal that can move its cursor.
    pub fn start(display: &Arc<Display>) -> Option<StatusArea> {
        let is_able =
            io::stdout().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        if !is_able || !display.config().flag(Setting::StatusArea) {
            return None;
        }

        let area = StatusArea {
            board: Arc::default(),
            display: display.clone(),
        };
        let board = Arc::downgrade(&area.board);
        let display = display.clone();
        std::thread::Builder::new()
            .spawn(move || tick(&board, &display))
            .ok()?;
        Some(area)
    }
}

impl Callback for StatusArea {
    fn on(&mut self, event: Event) {
        let mut board = lock(&self.board);
        board.note(event);
        if board.batch.is_none() {
            self.display.set_status(Vec::new());
        }
    }
}

impl Drop for StatusArea {
    fn drop(&mut self) {
        let mut board = lock(&self.board);
        board.batch = None;
        self.display.set_status(Vec::new());
    }
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The size is asked for each time, which is all that a resized terminal needs.
fn tick(board: &Weak<Mutex<Board>>, display: &Display) {
    loop {
        std::thread::sleep(TICK);
        let Some(board) = board.upgrade() else { return };
        let is_in_background =
            tcgetpgrp(io::stdout()).is_ok_and(|foreground| foreground != getpgrp());
        let (width, height) =
            terminal_size::terminal_size_of(io::stdout()).map_or((80, 24), |(w, h)| (w.0, h.0));
        let board = lock(&board);
        let rows = board.rows(if is_in_background {
            0
        } else {
            MAX_ROWS.min(usize::from(height) / 3)
        });
        let fit = |(text, colour): (String, _)| {
            let line = cut(
                &display.paint(&text, None),
                usize::from(width).saturating_sub(1),
            );
            display.paint(&line, colour).into_owned()
        };
        display.set_status(rows.into_iter().map(fit).collect());
    }
}

impl Board {
    fn note(&mut self, event: Event) {
        self.running.note(event);
        match (event, &mut self.batch) {
            (Event::PlayStart(play), _) => self.play = play.name.trim().into(),
            (Event::Batch { hosts, tasks }, batch) => {
                let start = Instant::now();
                let places = tasks().into_iter().zip(1..).collect();
                *batch = Some(Batch {
                    start,
                    hosts,
                    places,
                    place_of_host: HashMap::new(),
                    done: HashMap::new(),
                    last_task: 0,
                });
            }
            (Event::HostStart { host, task }, Some(batch)) => {
                if let Some(place) = batch.places.get(&task.id) {
                    batch.place_of_host.insert(host.into(), *place);
                }
                batch.last_task = task.id;
            }
            (Event::TaskStart(task), Some(batch)) if task.is_handler => {
                batch.done.remove(&task.id);
            }
            (
                Event::Result {
                    stage: Stage::Final,
                    task,
                    ..
                },
                Some(batch),
            ) => {
                *batch.done.entry(task.id).or_default() += 1;
            }
            (Event::Recap(_), batch) => *batch = None,
            _ => {}
        }
    }

    /// At most `room` rows, each with its colour.
    fn rows(&self, room: usize) -> Vec<(String, Option<Setting>)> {
        let Some(batch) = self.batch.as_ref().filter(|_| room > 0) else {
            return Vec::new();
        };
        let busy = self.running.longest_first();
        let fitting = if busy.len() < room {
            busy.len()
        } else {
            room.saturating_sub(2)
        };
        let (listed, rest) = busy.split_at(fitting);

        let width = listed
            .iter()
            .map(|it| it.host.width())
            .max()
            .unwrap_or(0)
            .min(MAX_HOST_WIDTH);
        let row = |it: &Busy| {
            let host = cut(it.host, width);
            format!(
                "{:>7}  {host}{}  {}",
                brief_time(it.time),
                " ".repeat(width - host.width()),
                it.task
            )
        };

        let mut rows = vec![(self.headline(batch, &busy), Some(Setting::ColorIncluded))];
        rows.extend(listed.iter().map(|it| (row(it), None)));
        if !rest.is_empty() && room > 1 {
            let names: Vec<_> = rest.iter().take(100).map(|it| it.host).collect();
            rows.push((
                format!("{:>7}  and {} more: {}", "", rest.len(), names.join(" ")),
                Some(Setting::ColorDebug),
            ));
        }
        rows
    }

    /// The play is as far as its slowest host.
    fn headline(&self, batch: &Batch, busy: &[Busy]) -> String {
        let slowest = busy
            .iter()
            .filter_map(|it| batch.place_of_host.get(it.host))
            .min();
        let place = slowest
            .or(batch.place_of_host.values().max())
            .copied()
            .unwrap_or(0);
        let tasks = batch.places.len();
        let done = batch.done.get(&batch.last_task).unwrap_or(&0);

        let filled = BAR_WIDTH * place.saturating_sub(1) / tasks.max(1);
        format!(
            "[{}{}] task {place} of {tasks}, {done} of {} done, {}  {}",
            "#".repeat(filled),
            "-".repeat(BAR_WIDTH - filled),
            counted(batch.hosts, "host"),
            brief_time(batch.start.elapsed()),
            self.play
        )
    }
}

/// As much of the text as fits into `width` columns of one row.
fn cut(text: &str, width: usize) -> String {
    let mut used = 0;
    let fits = |letter: &char| {
        used += letter.width().unwrap_or(0);
        used <= width
    };
    text.chars()
        .map(|letter| if letter.is_whitespace() { ' ' } else { letter })
        .take_while(fits)
        .collect()
}
