//! Calls that run on one target, one after another: the items of a loop, or a single task.
//!
//! They are sent together, and their results are taken one at a time. A call that the host has
//! observed is not sent at all.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tine_payload::protocol::{Envelope, Turn};

use super::login::Login;
use super::packed::PackedCall;
use super::process::Persistence;
use super::runner::{Done, Runner};
use super::{Connections, LookAhead, Lookout, ModuleCall, Target};
use super::{lacks_runner, locked, uploads};
use crate::disturbance::{self, Disturbance, Lull};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::{event, rehearsal};

/// A new runner is stale at once only if something else is changing accounts at that very moment.
const ATTEMPTS: usize = 10;
/// They must fit on a command line.
const MOST_LATER_PACKAGES: usize = 1000;

pub struct Series<'c, 'a> {
    connections: &'c Connections,
    target: Target,
    /// Those whose results have not been taken.
    calls: VecDeque<Result<PackedCall<'a>>>,
    /// How many calls may be sent together. Those behind a flight's early end are sent again, so
    /// this shrinks if flights keep ending early.
    window: usize,
    has_ended_early: bool,
    flight: Option<Flight>,
    /// What has become of the calls that were on their way when a flight was lost.
    loss: Option<Error>,
}

/// Guesses the coming tasks while the host is busy with the present one.
pub struct Guess<'g> {
    pub setting: LookAhead,
    pub make: &'g mut dyn FnMut(&mut Lookout),
}

/// Calls that have been sent together, and their runner.
struct Flight {
    login: Arc<Login>,
    runner: Runner,
    sent: usize,
    answered: usize,
    /// The time of sending, and then as much later as the host says that it has worked.
    clock: Instant,
    /// The one that the run is in if nothing but this flight has disturbed it.
    lull: Lull,
    /// Held for calls that never only compare.
    disturbance: Option<Disturbance>,
    has_changed: bool,
}

impl<'c, 'a> Series<'c, 'a> {
    /// Sends nothing yet.
    pub fn new(connections: &'c Connections, target: Target, calls: Vec<ModuleCall<'a>>) -> Self {
        let pack = |call: ModuleCall<'a>| {
            event::does(call.work());
            PackedCall::new(call, &target)
        };

        Series {
            connections,
            calls: calls.into_iter().map(pack).collect(),
            target,
            window: usize::MAX,
            has_ended_early: false,
            flight: None,
            loss: None,
        }
    }

    /// Whether none of the remaining calls has been sent, so that they can be left out.
    pub fn is_at_rest(&self) -> bool {
        let has_started = |call: &PackedCall| call.may_have_started;
        !self.calls.iter().flatten().any(has_started)
    }

    /// The next call's reply, which is the host's word and may be anything.
    pub fn next(&mut self, mut guess: Option<Guess>) -> Result<Envelope> {
        rehearsal::refuse_effect()?;
        let mut call = self.calls.pop_front().expect("a call for each result")?;

        if let Some(flight) = self.flight.take() {
            if let Some(result) = self.receive(flight, &mut call)? {
                return Ok(result);
            }
        } else if call.may_have_started {
            return Err(self.loss.clone().expect("a flight has ended or is lost"));
        }

        let connections = self.connections;
        connections.check_runner(&self.target)?;
        let delivered = match &connections.locks {
            Some(locks) => {
                let target = self.target.clone();
                uploads::with_retries(&connections.pool, locks, &target, &mut call, |call| {
                    self.deliver(call, &mut guess)
                })
            }
            None => self.deliver(&mut call, &mut guess),
        };

        delivered.inspect_err(|error| {
            if lacks_runner(error) {
                connections.note_lack_of_runner(&self.target, error);
            }
        })
    }

    fn deliver(
        &mut self,
        call: &mut PackedCall<'a>,
        guess: &mut Option<Guess>,
    ) -> Result<Envelope> {
        let pool = &self.connections.pool;
        self.connections.check_lock(&self.target)?;

        for _ in 0..ATTEMPTS {
            let is_unreachable = |error: &Error| error.kind() == ErrorKind::Unreachable;
            let (login, mut runner) = pool.with_login(&self.target, is_unreachable, |login| {
                login.take_runner(&self.target)
            })?;

            match runner.take_finding(call) {
                Ok(Some(result)) => {
                    event::foreseen();
                    login.give_back(runner, &self.target);
                    pool.release(&login, false);
                    return Ok(result);
                }
                Ok(None) => {}
                Err(error) => {
                    pool.release_after(&login, &error);
                    // Nothing has started, so another runner may take the task.
                    if is_unreachable(&error) && error.cause() != Some(&Cause::Silence) {
                        continue;
                    }
                    return Err(error);
                }
            }

            let flight = self.send(login, runner, call, guess)?;
            if let Some(result) = self.receive(flight, call)? {
                return Ok(result);
            }
        }
        Err(Error::general(
            "The host's accounts or sudo rules keep changing, so no task can start.",
        ))
    }

    /// Sends `first` and what may follow it, and then the guess.
    fn send(
        &mut self,
        login: Arc<Login>,
        mut runner: Runner,
        first: &mut PackedCall<'a>,
        guess: &mut Option<Guess>,
    ) -> Result<Flight> {
        // A call that is given up, or a login that ends with a change, would take the rest with it.
        let goes_alone = first.run.timeout.is_some() || login.persistence() == Persistence::None;
        let followers = if goes_alone { 0 } else { self.window - 1 };
        let remaining = self.calls.len();

        let following = self.calls.iter_mut().map_while(|call| call.as_mut().ok());
        let mut calls = Vec::from_iter([first].into_iter().chain(following.take(followers)));
        let sent = calls.len();
        let longest_age = (sent > 1).then(|| login.longest_age(&self.target));
        let later_packages = calls[1..].iter().flat_map(|call| call.packages.clone());
        let mut later_packages = Vec::from_iter(later_packages.take(MOST_LATER_PACKAGES));
        for (index, call) in calls.iter_mut().enumerate() {
            call.run.turn = if index == 0 {
                Turn::First
            } else {
                Turn::Following
            };
            call.run.longest_age = longest_age.flatten();
            call.run.later_packages = std::mem::take(&mut later_packages);
            if index > 0 {
                runner.observations.forget(call);
            }
        }

        let disturbs = calls.iter().any(|call| call.identity.is_none());
        let mut flight = Flight {
            login,
            runner,
            sent,
            answered: 0,
            clock: Instant::now(),
            lull: Lull::now(),
            disturbance: disturbs.then(disturbance::begin).transpose()?,
            has_changed: false,
        };

        let mut outcome = flight.runner.send(calls);
        if let (Ok(()), Some(guess), true) = (&outcome, guess, sent > remaining) {
            outcome = flight.look_ahead(&self.target, guess);
        }
        match outcome {
            Ok(()) => Ok(flight),
            Err(error) => Err(self.lose(&flight, error)),
        }
    }

    /// `None` if the runner is stale, and has begun neither this call nor any after it.
    fn receive(&mut self, mut flight: Flight, call: &mut PackedCall) -> Result<Option<Envelope>> {
        let pool = &self.connections.pool;
        let Done { result, conduct } = match flight.runner.receive(call) {
            Ok(Some(done)) => done,
            Ok(None) => {
                self.take_back(&flight);
                flight.runner.retire(self.target.connect_timeout);
                pool.release(&flight.login, true);
                return Ok(None);
            }
            Err(error) => return Err(self.lose(&flight, error)),
        };

        flight.count(conduct.took);
        flight.has_changed |= conduct.has_changed;
        if !conduct.has_only_compared && self.target.container().is_none() {
            disturbance::note_outside_containers();
        }
        if !conduct.has_only_compared && flight.disturbance.is_none() {
            disturbance::note();
            flight.lull = flight.lull.next();
        }

        if flight.answered == flight.sent {
            self.window = self.window.saturating_mul(2);
        } else if conduct.ends_series {
            self.take_back(&flight);
        } else {
            self.flight = Some(flight);
            return Ok(Some(result));
        }

        if flight.disturbance.take().is_some() {
            flight.lull = flight.lull.next();
        }
        flight.runner.observations.begin(flight.lull, flight.clock);
        flight.login.give_back(flight.runner, &self.target);
        pool.release(&flight.login, flight.has_changed);
        Ok(Some(result))
    }

    /// The runner has said that it will not begin the flight's other calls.
    fn take_back(&mut self, flight: &Flight) {
        for call in self.calls.iter_mut().flatten() {
            call.may_have_started = false;
        }
        if std::mem::replace(&mut self.has_ended_early, true) {
            self.window = flight.answered.max(1);
        }
    }

    /// Any of the flight's calls may have run, so none is sent again.
    fn lose(&mut self, flight: &Flight, error: Error) -> Error {
        disturbance::note();
        self.connections.pool.release_after(&flight.login, &error);
        // To Ansible, a container that stops takes only a module with it, which has then failed.
        let has_ended = error.kind() == ErrorKind::Unreachable && error.cause().is_none();
        let error = match has_ended && self.target.container().is_some() {
            true => Error::general(error.message()),
            false => error,
        };
        self.loss = Some(error.clone());
        error
    }
}

/// The runner of calls that are still on their way ends here, and starts no further one.
impl Drop for Series<'_, '_> {
    fn drop(&mut self) {
        if let Some(flight) = self.flight.take() {
            disturbance::note();
            self.connections.pool.release(&flight.login, true);
        }
    }
}

impl Flight {
    fn look_ahead(&mut self, target: &Target, guess: &mut Guess) -> Result<()> {
        let observations = &mut self.runner.observations;
        let disturbs = self.disturbance.is_some();
        if disturbs {
            observations.discard_all();
        }

        let tally = observations.begin_guess();
        let allowance = locked(&self.login.sight).allow(guess.setting, tally, self.lull);
        let Some(allowance) = allowance else {
            return Ok(());
        };

        let mut lookout = Lookout::new(observations, target, allowance, disturbs);
        (guess.make)(&mut lookout);
        let (unsent, was_worthwhile) = lookout.finish();
        if !was_worthwhile {
            locked(&self.login.sight).shorten();
        }

        if unsent.is_empty() {
            return Ok(());
        }
        self.runner.observe(unsent)
    }

    /// Counts an answer, for which the host says that it has worked this long.
    fn count(&mut self, took: Duration) {
        let elapsed = self.clock.elapsed();
        if self.answered == 0 {
            locked(&self.login.sight).note_round_trip(elapsed.saturating_sub(took));
        }

        self.clock += took.min(elapsed);
        self.answered += 1;
    }
}
