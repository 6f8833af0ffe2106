//! Variables that a template names, but never reaches.
//!
//! Jinja looks up all names of a frame as that begins, so Ansible renders such a variable too. That
//! shows if it has an effect, as the lookup `password` does, and before 2.19 if it fails. tine
//! tries it aside when the frame has ended, and reads it for real only in those cases.

use super::Env;
use crate::error::Result;
use crate::event;
use crate::rehearsal::{self, Snags};
use crate::template::limits::sparing_the_depth;
use crate::template::{Variable, text_mode};
use crate::value::{Str, Value};

impl Env {
    /// Runs a frame that looks these names up.
    pub(super) fn looking_up<T>(
        &self,
        names: &[Str],
        run: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let given = self.frame.names.borrow().len();
        let result = run();

        for name in names {
            if self.unit.sees_variables && !self.unit.has_met(name) && !self.is_given(name, given) {
                self.catch_up(name)?;
            }
        }
        result
    }

    /// Whether the name was set before the frame began, when it had `given` of its own.
    fn is_given(&self, name: &Str, given: usize) -> bool {
        let own = self.frame.names.borrow();
        own.iter().take(given).any(|(known, _)| known == name)
            || self.frame.outwards().skip(1).any(|outer| outer.has(name))
    }

    fn catch_up(&self, name: &Str) -> Result<()> {
        // A trial within a trial would do the work twice at each level.
        let must_read = match rehearsal::is_aside() {
            true => self.template_named(name).is_some(),
            false => sparing_the_depth(|| self.would_show(name)),
        };

        if must_read {
            self.unit.variable(name, self.place.text.origin())?;
        }
        self.unit.note_met(name);
        Ok(())
    }

    fn would_show(&self, name: &Str) -> bool {
        let (Some(template), _) = aside(|| self.template_named(name)) else {
            return false;
        };

        let (opened, snags) = aside(|| self.scope().open(&template));
        match snags.is_faithful() {
            true => self.unit.failure_in(&opened).is_some(),
            // Where no run follows, only the template's value is of interest.
            false => !rehearsal::is_last_word(),
        }
    }

    /// The variable, if looking it up renders anything.
    fn template_named(&self, name: &str) -> Option<Value> {
        let scope = self.scope();
        let Ok(Some(Variable::Stored(value))) = scope.templar().variables().get(name) else {
            return None;
        };

        let renders = match scope.manner() {
            Some(_) => text_mode::has_template(&value),
            None => value.as_text().is_some_and(Str::may_be_template),
        };
        renders.then_some(value)
    }
}

fn aside<T>(work: impl FnOnce() -> T) -> (T, Snags) {
    let (result, snags, _) = event::rehearsed(|| {
        rehearsal::step_aside();
        work()
    });
    (result, snags)
}
