//! Threads that are reused, and of which there is always one more, so that a slow host never holds up another.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use crate::executor::STACK_SIZE;

type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Threads {
    idle: Arc<Mutex<Vec<Sender<Work>>>>,
}

impl Threads {
    pub fn run(&self, work: impl FnOnce() + Send + 'static) {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        // If no thread can be had, the worker ends, and the controller fails its tasks.
        idle.unwrap_or_else(|| self.start()).send(Box::new(work)).expect("an idle thread waits for work");
    }

    fn start(&self) -> Sender<Work> {
        let (sender, receiver) = mpsc::channel::<Work>();
        let (idle, own) = (self.idle.clone(), sender.clone());
        let serve = move || {
            for work in receiver {
                work();
                idle.lock().unwrap_or_else(PoisonError::into_inner).push(own.clone());
            }
        };
        thread::Builder::new().stack_size(STACK_SIZE).spawn(serve).expect("a worker needs threads");
        sender
    }
}
