//! Each host's place in the play: what it runs next, and where a failure takes it. It does no I/O.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::inventory::HostId;
use crate::playbook::{Block, Item, Kind, Role, Task};
use crate::value::Str;

pub struct PlayIterator {
    hosts: IndexMap<HostId, Host>,
    /// In the order in which they run.
    pub handlers: Vec<Arc<Task>>,
    /// How many handlers wait to run, over all hosts.
    waiting_handlers: usize,
}

#[derive(Default)]
struct Host {
    place: Place,
    /// Its next task is looked up without moving it. So while it waits for other hosts, a failure
    /// still finds it in the block of its last task.
    upcoming: Option<Upcoming>,
    /// Their handlers are looked up at the next flush, so one that is included before then counts.
    notifications: Vec<Str>,
    /// The handlers that wait for their turn, by their positions.
    notified: BTreeSet<usize>,
    /// After a handler has failed, the next flush goes on behind it, and those before it wait for
    /// the flush after that.
    next_handler: usize,
    roles_begun: HashSet<usize>,
    roles_completed: HashSet<usize>,
}

struct Upcoming {
    task: Option<Arc<Task>>,
    place_after: Place,
    /// The flush at the end of a section is passed over unless there is something to flush.
    stops_at_flush: bool,
}

/// Walks ahead of a host, by the way that the host takes if no task fails or changes anything.
pub struct Scout {
    place: Place,
    roles_completed: HashSet<usize>,
}

#[derive(Clone, Default)]
struct Place {
    /// Gathering facts, and checking the play's arguments, come before everything else.
    preliminaries: VecDeque<Arc<Task>>,
    /// The play, and then each block that the host is in.
    frames: Vec<Frame>,
    /// How many tasks the handlers of the running flush have included.
    included_by_handlers: usize,
    /// It has left the play through a failure.
    has_failed: bool,
}

/// A host's position within one block, or within one flush of handlers.
#[derive(Clone)]
struct Frame {
    kind: FrameKind,
    block: Arc<Block>,
    section: Section,
    next: usize,
    /// The failure goes on outwards once the frame ends.
    has_failed: bool,
}

#[derive(Clone)]
enum FrameKind {
    Block,
    /// A flush of the first so many handlers. `next` counts those.
    Handlers(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Tasks,
    Rescue,
    Always,
    Done,
}

impl Frame {
    fn new(kind: FrameKind, block: Arc<Block>) -> Frame {
        Frame {
            kind,
            block,
            section: Section::Tasks,
            next: 0,
            has_failed: false,
        }
    }

    fn items(&self) -> &[Item] {
        match self.section {
            Section::Tasks => &self.block.tasks,
            Section::Rescue => &self.block.rescue,
            Section::Always => &self.block.always,
            Section::Done => &[],
        }
    }

    fn enter(&mut self, section: Section) {
        self.section = section;
        self.next = 0;
    }

    fn would_rescue(&self) -> bool {
        self.section == Section::Tasks && !self.block.rescue.is_empty()
    }
}

impl Place {
    fn advance(&mut self, host: &Host, handlers: &[Arc<Task>]) -> Option<Arc<Task>> {
        if let Some(task) = self.preliminaries.pop_front() {
            return Some(task);
        }

        loop {
            let frame = self.frames.last_mut()?;
            if let FrameKind::Handlers(count) = frame.kind {
                if let Some(index) = host.notified.range(frame.next.min(count)..count).next() {
                    frame.next = index + 1;
                    return Some(handlers[*index].clone());
                }
                self.frames.pop();
                continue;
            }

            let item = frame.items().get(frame.next).cloned();
            frame.next += 1;
            match item {
                Some(Item::Task(task)) if is_of_completed_role(&task, &host.roles_completed) => {}
                Some(Item::Task(task)) => {
                    self.included_by_handlers += usize::from(task.is_handler());
                    return Some(task);
                }
                Some(Item::Block(block)) => self.frames.push(Frame::new(FrameKind::Block, block)),
                None if frame.section < Section::Always => frame.enter(Section::Always),
                None if self.frames.pop()?.has_failed => self.fail_innermost(),
                None => {}
            }
        }
    }

    fn fail_innermost(&mut self) {
        // The play itself and its top blocks have nothing around them that could catch the failure.
        let is_outermost = self.frames.len() <= 2;
        let Some(frame) = self.frames.last_mut() else {
            return;
        };

        if frame.would_rescue() {
            frame.enter(Section::Rescue);
        } else if frame.section < Section::Always && !frame.block.always.is_empty() {
            frame.has_failed = true;
            frame.enter(Section::Always);
        } else if is_outermost {
            *self = Place {
                has_failed: true,
                ..Place::default()
            };
        } else {
            frame.has_failed = true;
            frame.enter(Section::Done);
        }
    }

    fn add_included(&mut self, parts: Vec<Item>) {
        let is_open = |frame: &Frame| frame.section != Section::Done;
        if self.frames.last().is_some_and(is_open) {
            let block = Arc::new(Block::of(parts));
            self.frames.push(Frame::new(FrameKind::Block, block));
        }
    }

    /// Which frame is that of a flush of handlers, if the host is in one.
    fn flush_depth(&self) -> Option<usize> {
        self.frames
            .iter()
            .position(|frame| matches!(frame.kind, FrameKind::Handlers(_)))
    }
}

fn is_of_completed_role(task: &Task, roles_completed: &HashSet<usize>) -> bool {
    let completed =
        |role: &Arc<Role>| !role.allow_duplicates && roles_completed.contains(&role.identity);
    !task.is_handler() && task.role().is_some_and(completed)
}

impl Scout {
    pub fn add_included(&mut self, parts: Vec<Item>) {
        self.place.add_included(parts);
    }
}

impl Host {
    fn look_ahead(&mut self, handlers: &[Arc<Task>], any_is_waiting: bool) -> &Upcoming {
        let stops_at_flush = any_is_waiting || !self.notifications.is_empty();

        let upcoming = match self.upcoming.take() {
            Some(known) if known.stops_at_flush == stops_at_flush => known,
            _ => self.find_upcoming(handlers, stops_at_flush),
        };
        self.upcoming.insert(upcoming)
    }

    fn find_upcoming(&self, handlers: &[Arc<Task>], stops_at_flush: bool) -> Upcoming {
        let is_passed_over = |task: &Task| {
            !stops_at_flush && task.kind == Kind::Implicit && task.meta() == Some("flush_handlers")
        };

        let mut place_after = self.place.clone();
        let task = std::iter::from_fn(|| place_after.advance(self, handlers))
            .find(|task| !is_passed_over(task));

        Upcoming {
            task,
            place_after,
            stops_at_flush,
        }
    }
}

impl PlayIterator {
    pub fn new(play: Block, handlers: Vec<Arc<Task>>, hosts: &[HostId]) -> PlayIterator {
        let place = Place {
            frames: vec![Frame::new(FrameKind::Block, Arc::new(play))],
            ..Place::default()
        };
        let at_start = || Host {
            place: place.clone(),
            ..Host::default()
        };

        PlayIterator {
            hosts: hosts.iter().map(|id| (*id, at_start())).collect(),
            handlers,
            waiting_handlers: 0,
        }
    }

    /// The host, for a change after which its next task may be another.
    fn change(&mut self, host: HostId) -> &mut Host {
        let host = &mut self.hosts[&host];
        host.upcoming = None;
        host
    }

    pub fn add_preliminary(&mut self, host: HostId, task: Arc<Task>) {
        self.change(host).place.preliminaries.push_back(task);
    }

    fn look_ahead(&mut self, host: HostId) -> &Upcoming {
        self.hosts[&host].look_ahead(&self.handlers, self.waiting_handlers > 0)
    }

    pub fn peek(&mut self, host: HostId) -> Option<&Arc<Task>> {
        self.look_ahead(host).task.as_ref()
    }

    pub fn advance(&mut self, host: HostId) -> Option<Arc<Task>> {
        self.peek(host)?;
        let host = &mut self.hosts[&host];
        let upcoming = host.upcoming.take()?;
        host.place = upcoming.place_after;

        // A handler whose turn has come waits no longer, and may be notified again.
        if let Some(frame) = host.place.frames.last()
            && matches!(frame.kind, FrameKind::Handlers(_))
            && host.notified.remove(&(frame.next - 1))
        {
            self.waiting_handlers -= 1;
        }
        upcoming.task
    }

    /// Whether a failure now would lead to a `rescue`, at once or after some `always`.
    pub fn would_rescue(&self, host: HostId) -> bool {
        self.hosts[&host]
            .place
            .frames
            .iter()
            .any(Frame::would_rescue)
    }

    /// Sends the host to its `rescue` or `always`, or out of the play.
    pub(super) fn fail(&mut self, host: HostId) {
        let Host {
            place,
            next_handler,
            ..
        } = self.change(host);
        if let Some(depth) = place.flush_depth() {
            // Ansible counts the included tasks too, though its next list of handlers lacks them.
            *next_handler = place.frames[depth].next + place.included_by_handlers;
            place.frames.truncate(depth);
        }

        place.preliminaries.clear();
        place.fail_innermost();
    }

    /// Whether the host has failed, and has nothing left to run.
    pub(super) fn has_failed(&mut self, host: HostId) -> bool {
        let upcoming = self.look_ahead(host);
        upcoming.task.is_none() && upcoming.place_after.has_failed
    }

    /// Whether its next task is right in a `rescue` or an `always`.
    pub(super) fn is_recovering(&mut self, host: HostId) -> bool {
        let frames = &self.look_ahead(host).place_after.frames;
        frames
            .last()
            .is_some_and(|frame| frame.section != Section::Tasks)
    }

    pub(super) fn clear_errors(&mut self, host: HostId) {
        let place = &mut self.change(host).place;
        place.has_failed = false;
        for frame in &mut place.frames {
            frame.has_failed = false;
        }
    }

    /// A failure that is on its way through the outermost block stands, unless the host is right in
    /// a `rescue`. In Ansible, a block or an include within the `rescue` is not close enough.
    pub(super) fn end_host(&mut self, host: HostId, clears_rescue: bool) {
        let place = &mut self.change(host).place;
        let is_rescuing = |frame: &Frame| frame.section == Section::Rescue;
        let is_failing = place
            .frames
            .iter()
            .take(2)
            .any(|frame| frame.has_failed || is_rescuing(frame))
            && !(clears_rescue && place.frames.last().is_some_and(is_rescuing));

        *place = Place {
            has_failed: place.has_failed || is_failing,
            ..Place::default()
        };
    }

    /// Puts what an include brought in before the host's next task. If other items of the include
    /// have failed, that happens only where the failure has led straight into a `rescue` or an
    /// `always`.
    pub fn add_included(&mut self, host: HostId, parts: Vec<Item>) {
        self.change(host).place.add_included(parts);
    }

    /// Starts behind the task that the host is running.
    pub fn scout(&self, host: HostId) -> Option<Scout> {
        Some(Scout {
            place: self.hosts.get(&host)?.place.clone(),
            roles_completed: HashSet::new(),
        })
    }

    /// `None` at the end of the play, and where handlers will run.
    pub fn advance_scout(&self, host: HostId, scout: &mut Scout) -> Option<Arc<Task>> {
        let host = &self.hosts[&host];
        let has_handlers = !host.notifications.is_empty() || self.waiting_handlers > 0;

        loop {
            let task = scout.place.advance(host, &self.handlers)?;
            match (task.meta(), task.role()) {
                _ if is_of_completed_role(&task, &scout.roles_completed) => {}
                (Some("flush_handlers"), _) if has_handlers => return None,
                (Some("role_complete"), Some(role)) => {
                    scout.roles_completed.insert(role.identity);
                }
                (Some("flush_handlers" | "noop"), _) => {}
                _ => return Some(task),
            }
        }
    }

    /// What the host's tasks have notified since its last flush.
    pub fn notifications(&mut self, host: HostId) -> &mut Vec<Str> {
        &mut self.hosts[&host].notifications
    }

    /// Says whether the handler was not yet notified.
    pub fn notify(&mut self, host: HostId, handler: usize) -> bool {
        let is_new = self.change(host).notified.insert(handler);
        self.waiting_handlers += usize::from(is_new);
        is_new
    }

    /// The handlers that wait for their turn.
    pub fn notified(&self, host: HostId) -> &BTreeSet<usize> {
        &self.hosts[&host].notified
    }

    /// The notified handlers run next.
    pub fn flush_handlers(&mut self, host: HostId) {
        let flush = FrameKind::Handlers(self.handlers.len());
        let host = self.change(host);
        let next = std::mem::take(&mut host.next_handler);
        host.place.included_by_handlers = 0;

        if !host.notified.is_empty() {
            host.place.frames.push(Frame {
                next,
                ..Frame::new(flush, Arc::default())
            });
        }
    }

    pub fn is_in_handlers(&self, host: HostId) -> bool {
        self.hosts[&host].place.flush_depth().is_some()
    }

    /// A task of the role has run, and was not skipped.
    pub fn begin_role(&mut self, host: HostId, role: usize) {
        self.hosts[&host].roles_begun.insert(role);
    }

    /// A role all of whose tasks were skipped may run again.
    pub fn complete_role(&mut self, host: HostId, role: usize) {
        let host = self.change(host);
        if host.roles_begun.contains(&role) {
            host.roles_completed.insert(role);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: HostId = HostId(0);

    fn tasks(names: &str) -> Vec<Item> {
        names
            .split_whitespace()
            .map(|name| {
                Task {
                    name: Some(name.into()),
                    ..Task::default()
                }
                .into()
            })
            .collect()
    }

    /// The names of the tasks that run, of which those in capitals fail, and whether the host has
    /// failed in the end.
    fn run(blocks: Vec<Block>) -> (String, bool) {
        let mut iterator = PlayIterator::new(
            Block::of(blocks.into_iter().map(Item::from).collect()),
            Vec::new(),
            &[HOST],
        );
        let mut names = String::new();
        while let Some(name) = iterator.advance(HOST).and_then(|task| task.name.clone()) {
            names += &name;
            if name.chars().all(char::is_uppercase) {
                iterator.fail(HOST);
            }
        }
        (names, iterator.has_failed(HOST))
    }

    fn block(main: Vec<Item>, rescue: &str, always: &str) -> Block {
        Block {
            tasks: main,
            rescue: tasks(rescue),
            always: tasks(always),
        }
    }

    #[test]
    fn a_rescued_host_goes_on() {
        assert_eq!(
            run(vec![block(tasks("a B c"), "d", "e"), Block::of(tasks("f"))]),
            ("aBdef".into(), false)
        );
    }

    #[test]
    fn a_failure_runs_every_always_on_its_way_out() {
        let inner = block(tasks("A b"), "C d", "e");
        assert_eq!(
            run(vec![
                block(vec![inner.into()], "", "f"),
                Block::of(tasks("g"))
            ]),
            ("ACef".into(), true)
        );
    }

    #[test]
    fn a_failure_in_an_inner_always_reaches_the_outer_rescue() {
        let inner = block(tasks("a"), "b", "C d");
        assert_eq!(
            run(vec![block(vec![inner.into()], "e", "")]),
            ("aCe".into(), false)
        );
    }
}
