//! An action that has rendered all that it needs, and has yet to touch its host.
//!
//! The executor makes the call. It can therefore send a loop's calls together, or have one observed
//! ahead of its turn.

use tine_payload::protocol::Envelope;

use super::{Context, Outcome};
use crate::connection::ModuleCall;
use crate::error::Result;

#[expect(clippy::large_enum_variant, reason = "it is only ever returned")]
pub enum Step {
    Done(Outcome),
    Call(ModuleCall<'static>, Sequel),
}

/// What makes the action's outcome of the call's reply.
pub struct Sequel(Box<Finish>);

type Finish = dyn FnOnce(&Context, Result<Envelope>) -> Result<Outcome>;

impl From<Outcome> for Step {
    fn from(outcome: Outcome) -> Step {
        Step::Done(outcome)
    }
}

impl Step {
    /// The outcome will be the module's result.
    pub(super) fn call(call: ModuleCall<'static>) -> Step {
        let reading = super::dispatch::Reading::of(&call);
        let read = move |context: &Context, reply| context.read(reply, reading);
        Step::Call(call, Sequel(Box::new(read)))
    }

    /// Adds work that needs the outcome so far.
    pub(super) fn then(
        self,
        context: &Context,
        next: impl FnOnce(&Context, Outcome) -> Result<Outcome> + 'static,
    ) -> Result<Step> {
        match self {
            Step::Done(outcome) => next(context, outcome).map(Step::Done),
            Step::Call(call, Sequel(earlier)) => {
                let both = |context: &Context, reply| next(context, earlier(context, reply)?);
                Ok(Step::Call(call, Sequel(Box::new(both))))
            }
        }
    }

    /// Makes the call at once, for an action that has more to do.
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            Step::Done(outcome) => Ok(outcome),
            Step::Call(call, sequel) => {
                let reply = context.connections.run_module(&context.target()?, call);
                sequel.finish(context, reply)
            }
        }
    }
}

impl Sequel {
    /// For a call that is sent behind another, which will have discovered the host's Python.
    pub fn without_discovery(self) -> Sequel {
        Sequel(Box::new(|context, mut reply| {
            if let Ok(envelope) = &mut reply {
                envelope.notes.interpreter = None;
            }
            self.finish(context, reply)
        }))
    }

    pub(super) fn finish(self, context: &Context, reply: Result<Envelope>) -> Result<Outcome> {
        self.0(context, reply)
    }
}
