//! Everything that the controller and a worker say to each other.

use serde::{Deserialize, Serialize};

use crate::action::{Effect, Request};
use crate::config::Config;
use crate::error::Result;
use crate::event::{Notice, Stage, TaskResult};
use crate::inventory::HostId;
use crate::loader::Places;
use crate::playbook::{IncludeRequest, Task};
use crate::value::{Dict, Str, Value};
use crate::vars::{Change, HostPath, Layers, Level};
use crate::vault::Secrets;

#[derive(Serialize, Deserialize)]
pub enum ToWorker {
    /// Always the first message.
    Setup(Box<Config>, Secrets),
    Places(Places),
    /// A play has ended, and its tasks and layers are of no more use.
    Forget,
    Task(Box<Task>),
    /// Layers are numbered in the order in which they arrive.
    Layer(Dict),
    Job(Job),
    Answer(u64, Result<Answer>),
}

/// One task, for hosts that are to take it one after another.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub task: u64,
    pub versions: Versions,
    pub hosts: Vec<HostJob>,
}

/// What a worker has fetched of other hosts holds for as long as these stay the same.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    pub variables: u64,
    pub inventory: u64,
}

#[derive(Serialize, Deserialize)]
pub struct HostJob {
    pub id: HostId,
    pub name: Str,
    /// By their numbers.
    pub layers: Vec<(Level, usize)>,
    pub state: HostState,
}

/// The levels that tasks change, which a worker keeps up to date for its own hosts.
#[derive(Serialize, Deserialize)]
pub enum HostState {
    Whole(Box<Layers>),
    Changes(Vec<Change>),
}

#[derive(Serialize, Deserialize)]
pub enum FromWorker {
    Notice(Notice),
    Report(HostId, Report),
    Question(u64, Question),
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Progress(Stage, TaskResult),
    Done(Finished),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Finished {
    pub result: TaskResult,
    pub effects: Vec<Effect>,
    pub includes: Vec<IncludeRequest>,
}

#[derive(Serialize, Deserialize)]
pub enum Question {
    Action(Request),
    HostNames,
    HostExists(Str),
    HostLayers(Str),
    Read(HostPath, Vec<Str>),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Value(Value),
    Layers(Box<Layers>),
    /// One for each host that was asked about. A host whose variables cannot be loaded fails only those who read it.
    Values(Vec<Result<Option<Value>>>),
}
