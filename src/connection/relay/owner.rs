//! The side of a worker that has logged in, and serves guests.

use std::collections::HashMap;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Registry, Token};

use super::{Call, Link, Pumped, Purpose};
use crate::connection::locked;
use crate::connection::process::{Inbox, Pipes, Transport};
use crate::error::{Cause, Error, Result};

/// One thread that accepts the guests of all of a worker's logins.
pub struct Reception {
    registry: Registry,
    /// By the descriptor of their listener.
    offers: Mutex<HashMap<Token, Weak<Offer>>>,
}

/// A login that other workers may use.
struct Offer {
    transport: Box<dyn Transport>,
    /// Dropping it closes the offer, and tells the guests.
    door: Mutex<Option<Door>>,
}

struct Door {
    listener: UnixListener,
    guests: Vec<Link>,
}

impl Reception {
    pub fn start() -> io::Result<Arc<Reception>> {
        let poll = Poll::new()?;
        let reception = Arc::new(Reception {
            registry: poll.registry().try_clone()?,
            offers: Mutex::default(),
        });
        let for_thread = reception.clone();
        thread::Builder::new().spawn(move || for_thread.receive_guests(poll))?;
        Ok(reception)
    }

    pub fn offer(
        &self,
        listener: UnixListener,
        transport: Box<dyn Transport>,
    ) -> Box<dyn Transport> {
        let descriptor = listener.as_raw_fd();
        let id = Token(descriptor as usize);
        let mut offers = locked(&self.offers);
        let watch = |()| {
            self.registry
                .register(&mut SourceFd(&descriptor), id, Interest::READABLE)
        };
        if listener.set_nonblocking(true).and_then(watch).is_err() {
            return transport;
        }

        let offer = Arc::new(Offer {
            transport,
            door: Mutex::new(Some(Door {
                listener,
                guests: Vec::new(),
            })),
        });
        offers.insert(id, Arc::downgrade(&offer));
        Box::new(offer)
    }

    fn receive_guests(&self, mut poll: Poll) {
        let mut events = Events::with_capacity(16);
        loop {
            let _may_be_interrupted = poll.poll(&mut events, None);
            for event in &events {
                let Some(offer) = locked(&self.offers)
                    .get(&event.token())
                    .and_then(Weak::upgrade)
                else {
                    continue;
                };
                // One event stands for all who are waiting.
                while let Some(guest) = offer.accept() {
                    let offer = offer.clone();
                    // A guest for whom no thread can be had sees its connection close.
                    thread::Builder::new()
                        .spawn(move || offer.serve(guest))
                        .ok();
                }
            }
        }
    }
}

impl Offer {
    fn accept(&self) -> Option<UnixStream> {
        let mut door = locked(&self.door);
        // On macOS, a guest that has hung up while it waited is an error.
        let has_left = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionAborted;
        let mut arrivals = door.as_ref()?.listener.incoming();
        match arrivals.find(|guest| !guest.as_ref().is_err_and(has_left))? {
            Ok(guest) => Some(guest),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => None,
            // With no descriptor left, the guest would wait for ever.
            Err(_) => door.take().and(None),
        }
    }

    fn serve(self: Arc<Self>, guest: UnixStream) -> io::Result<()> {
        let mut link = Link::new(guest)?;
        match link.receive()? {
            Purpose::Join => {
                if let Some(door) = &mut *locked(&self.door) {
                    link.send(&true)?;
                    door.guests.push(link);
                }
                Ok(())
            }
            Purpose::Close => {
                self.close();
                link.send(&true)
            }
            Purpose::Spawn { command, terminal } => match self.spawn(&command, terminal) {
                Ok(pipes) => {
                    drop(self);
                    link.send(&Ok::<_, Error>(pipes.tells_login_from_command()))?;
                    make_calls(link, pipes)
                }
                Err(error) => {
                    if error.cause() == Some(&Cause::LoginEnded) {
                        self.close();
                    }
                    link.send(&Err::<bool, _>(error))
                }
            },
        }
    }
}

/// Ends when the guest hangs up.
fn make_calls(mut link: Link, mut pipes: Box<dyn Pipes>) -> io::Result<()> {
    let mut inbox = Inbox::default();
    loop {
        match link.receive()? {
            Call::CloseInput => link.send(&pipes.close_input())?,
            Call::ExitStatus => link.send(&pipes.exit_status())?,
            Call::Pump { input, wait } => {
                let pumped = pipes.pump(&input, &mut inbox, wait).map(|written| Pumped {
                    written,
                    stdout: std::mem::take(&mut inbox.stdout),
                    stderr: std::mem::take(&mut inbox.stderr),
                    ended: inbox.ended,
                    silence: pipes.silence(),
                });
                link.send(&pumped)?;
            }
        }
    }
}

impl Transport for Arc<Offer> {
    fn spawn(&self, command: &str, terminal: bool) -> Result<Box<dyn Pipes>> {
        self.transport.spawn(command, terminal)
    }

    fn tend(&self) {
        self.transport.tend();
    }

    fn is_open(&self) -> bool {
        locked(&self.door).is_some()
    }

    fn is_lent(&self) -> bool {
        locked(&self.door).as_mut().is_some_and(|door| {
            door.guests.retain(Link::is_open);
            !door.guests.is_empty()
        })
    }

    fn close(&self) {
        locked(&self.door).take();
    }
}
