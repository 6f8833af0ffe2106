//! What earlier tasks may have done to a host's variables, in ways that cannot be told here.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use crate::config::Setting;
use crate::event::Reading;
use crate::value::{Origin, Str};
use crate::vars::{Level, Scope};

/// Names that templates ask for, and that no project sets.
const FIXED: &str = "ansible_search_path cycler dict inventory_dir inventory_file inventory_hostname \
    inventory_hostname_short joiner lipsum lookup namespace now omit q query range undef";

/// A task, as it is named to the user.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rival {
    pub title: String,
    pub origin: Option<Origin>,
}

/// What a task may have set.
#[derive(PartialEq, Eq, Hash)]
pub enum Subject {
    Variable(Str, Level),
    /// Any variable up to this level.
    Anything(Level),
    /// The facts whose names have this word.
    Facts(&'static str),
    /// Any variable that is not defined otherwise and starts like this.
    Undefined(&'static str),
}

/// Counts what has been noted. Nothing is taken back, so this is all that it takes to keep a place.
pub type Moment = usize;

type Note = (Moment, Rival);
type Notes = IndexMap<Subject, Vec<Note>>;

#[derive(Default)]
pub struct Doubts {
    now: Moment,
    of_one_variable: HashMap<Str, Notes>,
    of_many_variables: Notes,
    /// What tasks set for this host, they may set for others. Those are not followed.
    of_others: HashMap<Str, Vec<Note>>,
    /// When each variable has been set for sure, and on which level.
    settled: HashMap<Str, Vec<(Moment, Level)>>,
}

/// What a host has read. `written` is the text that has read it.
pub struct Question<'a> {
    pub readings: &'a [Reading],
    pub written: &'a str,
    pub host: &'a str,
    pub scope: &'a Scope,
}

impl Doubts {
    pub fn now(&self) -> Moment {
        self.now
    }

    fn advance(&mut self) -> Moment {
        self.now += 1;
        self.now
    }

    pub fn add(&mut self, subject: Subject, rival: &Rival) {
        let note = (self.advance(), rival.clone());
        let notes = match &subject {
            Subject::Variable(name, _) => {
                self.add_for_others(name, rival);
                self.of_one_variable.entry(name.clone()).or_default()
            }
            _ => &mut self.of_many_variables,
        };
        notes.entry(subject).or_default().push(note);
    }

    pub fn add_for_others(&mut self, name: &Str, rival: &Rival) {
        let note = (self.advance(), rival.clone());
        self.of_others.entry(name.clone()).or_default().push(note);
    }

    /// The variable has been set for sure, on this level.
    pub fn settle(&mut self, name: &Str, level: Level) {
        let note = (self.advance(), level);
        self.settled.entry(name.clone()).or_default().push(note);
    }

    /// Forgets what has been noted since.
    pub fn back_to(mut self, then: Moment) -> Doubts {
        let by_subject = self.of_one_variable.values_mut();
        let by_subject = by_subject.chain([&mut self.of_many_variables]);
        let all = by_subject.flat_map(Notes::values_mut);
        for notes in all.chain(self.of_others.values_mut()) {
            notes.retain(|(moment, _)| *moment <= then);
        }
        for notes in self.settled.values_mut() {
            notes.retain(|(moment, _)| *moment <= then);
        }
        self
    }

    /// The tasks that may have had a part in what has been read.
    pub fn about(&self, question: &Question) -> Vec<Rival> {
        let readings = question.readings.iter();
        let notes = readings.flat_map(|reading| {
            let mut notes = Vec::from_iter(self.notes_on(reading, question));
            notes.sort_by_key(|(moment, _)| moment);
            notes
        });
        let rivals: IndexSet<_> = notes.map(|(_, rival)| rival).collect();
        rivals.into_iter().cloned().collect()
    }

    pub fn are_about(&self, question: &Question) -> bool {
        let mut readings = question.readings.iter();
        readings.any(|reading| self.notes_on(reading, question).next().is_some())
    }

    fn notes_on(&self, reading: &Reading, question: &Question) -> impl Iterator<Item = &Note> {
        let Reading { host: owner, name } = reading;
        let is_anothers = owner.as_ref().is_some_and(|it| it != question.host);
        let of_others = self.of_others.get(name).filter(|_| is_anothers);

        let subjects = self.of_one_variable.get(name).into_iter().flatten();
        let own = subjects
            .chain(&self.of_many_variables)
            .filter(|(subject, _)| question.is_touched_by(subject, name))
            .flat_map(|(subject, notes)| {
                let settled = self.last_settled(subject, name).unwrap_or_default();
                &notes[notes.partition_point(|(moment, _)| *moment < settled)..]
            });
        of_others.into_iter().flatten().chain(own)
    }

    /// When the variable was last set for sure, on a level that wins over the subject's.
    fn last_settled(&self, subject: &Subject, name: &Str) -> Option<Moment> {
        let (Subject::Variable(_, level) | Subject::Anything(level)) = subject else {
            return None;
        };
        let found = self.settled.get(name)?.iter().rfind(|(_, it)| it >= level);
        found.map(|(moment, _)| *moment)
    }
}

impl Question<'_> {
    fn is_touched_by(&self, subject: &Subject, name: &Str) -> bool {
        let is_beaten = |level| {
            let mut layers = self.scope.layers().iter();
            layers.any(|(other, variables)| other > level && variables.contains(name))
        };
        let is_open = || !is_fixed(name) && self.scope.stored(name).is_none();
        let is_fact = name.starts_with("ansible_") || name.starts_with("getent_");

        match subject {
            Subject::Variable(other, level) => other == name && !is_beaten(*level),
            Subject::Anything(level) => {
                let is_safe = is_fixed(name) || (is_fact && !is_open());
                !is_safe && !is_beaten(*level)
            }
            Subject::Facts(word) => {
                (is_fact || name.contains(word)) && !is_fixed(name) && self.mentions(word)
            }
            Subject::Undefined(start) => name.starts_with(start) && is_open(),
        }
    }

    fn mentions(&self, word: &str) -> bool {
        let mut texts = self.readings.iter().filter(|it| it.name != "ansible_facts");
        self.written.contains(word)
            || texts.any(|it| {
                let value = self.scope.stored(&it.name).filter(|it| !it.is_plain());
                it.name.contains(word) || value.is_some_and(|it| it.to_string().contains(word))
            })
    }
}

/// Each task asks for the variables of its connection, too.
fn is_fixed(name: &str) -> bool {
    let is_setting = |setting: &Setting| setting.definition().variables().any(|it| it == name);
    FIXED.split(' ').any(|it| it == name)
        || (name.starts_with("ansible_") && Setting::ALL.iter().any(is_setting))
}
