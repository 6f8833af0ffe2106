//! What the runner has been sent, and which of it comes next. It does no I/O.

use std::collections::VecDeque;

use crate::protocol::{Conduct, Observation, Run, Turn};

#[derive(Default)]
pub struct Agenda {
    tasks: VecDeque<Run>,
    series_has_ended: bool,
    /// The newest first, since the worker sends one when it needs something that the others lack.
    guesses: VecDeque<Guess>,
    /// The observation that the worker waits for, until it starts.
    hurried: Option<u64>,
    /// The numbers of those that will not be made.
    dropped: Vec<u64>,
    /// The `start` of the guess that is being observed.
    current: u64,
}

/// Observations that were sent together.
struct Guess {
    /// The number of the first that was sent.
    start: u64,
    observations: VecDeque<Observation>,
    /// It was sent before the latest series, so the worker has no use for it after a change.
    is_older_than_series: bool,
}

pub enum Next {
    Task(Run),
    Observation(Observation),
}

impl Agenda {
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.guesses.is_empty() && self.dropped.is_empty()
    }

    /// Whether the worker waits for something that has not started.
    pub fn has_urgent_work(&self) -> bool {
        !self.tasks.is_empty() || self.hurried.is_some()
    }

    pub fn add_task(&mut self, task: Run) {
        if task.turn == Turn::First {
            self.series_has_ended = false;
            for guess in &mut self.guesses {
                guess.is_older_than_series = true;
            }
        }
        if !self.series_has_ended {
            self.tasks.push_back(task);
        }
    }

    pub fn add_observations(&mut self, observations: Vec<Observation>) {
        if let Some(first) = observations.first() {
            self.guesses.push_front(Guess {
                start: first.number,
                observations: observations.into(),
                is_older_than_series: false,
            });
        }
    }

    /// What stands before it in its guess has had no turn, and never will.
    pub fn hurry(&mut self, number: u64) {
        let has_it = |guess: &Guess| guess.observations.iter().any(|it| it.number == number);
        let position = self.guesses.iter().position(has_it);
        let Some(mut guess) = position.and_then(|position| self.guesses.remove(position)) else {
            return;
        };

        while let Some(passed) = guess.observations.pop_front_if(|it| it.number != number) {
            self.dropped.push(passed.number);
        }
        self.guesses.push_front(guess);
        self.hurried = Some(number);
    }

    pub fn next(&mut self) -> Option<Next> {
        if let Some(task) = self.tasks.pop_front() {
            return Some(Next::Task(task));
        }

        self.hurried = None;
        let guess = self.guesses.front_mut()?;
        let observation = guess.observations.pop_front()?;
        self.current = guess.start;
        self.guesses.retain(|it| !it.observations.is_empty());
        Some(Next::Observation(observation))
    }

    pub fn end_task(&mut self, conduct: &Conduct) {
        if conduct.ends_series {
            self.series_has_ended = true;
            self.tasks.clear();
        }
        if !conduct.has_only_compared {
            self.drop_guesses(|guess| guess.is_older_than_series);
        }
    }

    /// A task that has something to do will outdate all that is observed behind it.
    pub fn end_observation(&mut self, has_finding: bool) {
        let current = self.current;
        if !has_finding && !self.has_urgent_work() {
            self.drop_guesses(|guess| guess.start == current);
        }
    }

    fn drop_guesses(&mut self, is_chosen: impl Fn(&Guess) -> bool) {
        for guess in self.guesses.iter().filter(|guess| is_chosen(guess)) {
            self.dropped
                .extend(guess.observations.iter().map(|it| it.number));
        }
        self.guesses.retain(|guess| !is_chosen(guess));
    }

    pub fn take_dropped(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.dropped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(turn: Turn) -> Run {
        Run {
            payload: Vec::new(),
            timeout: None,
            heartbeat: Default::default(),
            hangs_up: false,
            turn,
            longest_age: None,
            later_packages: Vec::new(),
        }
    }

    fn add_guess(agenda: &mut Agenda, numbers: std::ops::Range<u64>) {
        let observation = |number| Observation {
            number,
            run: run(Turn::Early),
        };
        agenda.add_observations(numbers.map(observation).collect());
    }

    fn next_number(agenda: &mut Agenda) -> Option<u64> {
        match agenda.next()? {
            Next::Observation(observation) => Some(observation.number),
            Next::Task(_) => panic!("a task has come first"),
        }
    }

    #[test]
    fn the_rest_of_a_series_that_has_ended_never_runs_however_late_it_arrives() {
        let mut agenda = Agenda::default();
        agenda.add_task(run(Turn::First));
        agenda.add_task(run(Turn::Following));

        agenda.next();
        agenda.end_task(&Conduct {
            ends_series: true,
            ..Conduct::default()
        });
        agenda.add_task(run(Turn::Following));
        assert!(agenda.is_empty());

        agenda.add_task(run(Turn::First));
        assert!(matches!(agenda.next(), Some(Next::Task(_))));
    }

    #[test]
    fn a_guess_ends_at_the_first_task_with_something_to_do() {
        let mut agenda = Agenda::default();
        add_guess(&mut agenda, 1..3);
        add_guess(&mut agenda, 3..6);

        assert_eq!(next_number(&mut agenda), Some(3));
        agenda.end_observation(false);

        assert_eq!(agenda.take_dropped(), [4, 5]);
        assert_eq!(next_number(&mut agenda), Some(1));
    }

    #[test]
    fn a_change_spares_only_the_guess_that_came_with_it() {
        let mut agenda = Agenda::default();
        add_guess(&mut agenda, 1..3);
        agenda.add_task(run(Turn::First));
        add_guess(&mut agenda, 3..4);

        assert!(matches!(agenda.next(), Some(Next::Task(_))));
        agenda.end_task(&Conduct::default());

        assert_eq!(agenda.take_dropped(), [1, 2]);
        assert_eq!(next_number(&mut agenda), Some(3));
    }

    #[test]
    fn an_observation_that_is_waited_for_comes_next() {
        let mut agenda = Agenda::default();
        add_guess(&mut agenda, 1..4);
        add_guess(&mut agenda, 4..5);

        agenda.hurry(2);

        assert_eq!(agenda.take_dropped(), [1]);
        assert_eq!(next_number(&mut agenda), Some(2));
    }
}
