//! Ctrl-C and SIGTERM. Workers end when the controller's queues close, and runners with their
//! connections.

use std::sync::Arc;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::callback::{Display, restore_terminal};
use crate::error::{Error, ErrorKind};
use crate::event;

pub fn end_on_signals(display: Arc<Display>) {
    on_signals(move |signal| {
        restore_terminal();
        crate::process::children::end_all();
        let _hidden = display.hide_status();
        if signal == SIGINT {
            event::error(Error::new(
                ErrorKind::Interrupted,
                "User interrupted execution",
            ));
            std::process::exit(ErrorKind::Interrupted.exit_code().into());
        }
        let _never_returns = signal_hook::low_level::emulate_default_handler(signal);
    });
}

/// `end` gets the first signal. If it takes its time, a second one ends the process at once.
pub fn on_signals(end: impl FnOnce(i32) + Send + 'static) {
    // Without this the signals end the process all the same, only with no word.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else {
        return;
    };
    let watch = move || {
        let Some(first) = signals.forever().next() else {
            return;
        };
        leave_to_default();
        end(first);
    };
    if std::thread::Builder::new().spawn(watch).is_err() {
        leave_to_default();
    }
}

/// A signal that has once had a handler would otherwise be ignored.
fn leave_to_default() {
    for signal in [SIGINT, SIGTERM] {
        let _best_effort =
            signal_hook::flag::register_conditional_default(signal, Arc::new(true.into()));
    }
}
