//! Threads that are reused, and of which there is always one more, so that a slow host never holds
//! up another.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use crate::error::{Error, Result};
use crate::executor::STACK_SIZE;

type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Threads {
    idle: Arc<Mutex<Vec<Sender<Work>>>>,
}

impl Threads {
    /// A thread that takes one piece of work.
    pub fn take(&self) -> Result<Thread> {
        let idle = self
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();

        match idle {
            Some(sender) => Ok(Thread(sender)),
            None => self.start().map(Thread),
        }
    }

    fn start(&self) -> Result<Sender<Work>> {
        let (sender, receiver) = mpsc::channel::<Work>();

        let idle = self.idle.clone();
        let own = sender.clone();
        let serve = move || {
            for work in receiver {
                work();
                idle.lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(own.clone());
            }
        };

        thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn(serve)
            .map_err(|it| Error::cannot_start("a thread", it))?;
        Ok(sender)
    }
}

pub struct Thread(Sender<Work>);

impl Thread {
    pub fn run(self, work: impl FnOnce() + Send + 'static) {
        self.0
            .send(Box::new(work))
            .expect("an idle thread waits for work");
    }
}
