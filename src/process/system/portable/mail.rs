//! On macOS a channel is a Mach port, which a fork does not inherit. So a letter is only a notice,
//! and whoever opens it tells the sender where to deliver the content.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::marker::PhantomData;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use ipc_channel::ipc::{IpcOneShotServer, IpcSender};
use nix::unistd::alarm;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Neither side would notice if the other died between the notice and the delivery.
const PATIENCE_SECONDS: u32 = 60;

pub fn mail<T>() -> io::Result<(Mailer<T>, Mailbox<T>)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(Duration::from_secs(PATIENCE_SECONDS.into())))?;
    Ok((Mailer(ours, PhantomData), Mailbox(theirs, PhantomData)))
}

pub struct Mailer<T>(UnixStream, PhantomData<T>);
pub struct Mailbox<T>(UnixStream, PhantomData<T>);
pub struct Letter<T>(UnixStream, PhantomData<T>);

impl<T: Serialize> Mailer<T> {
    pub fn send(&self, content: T) -> io::Result<()> {
        (&self.0).write_all(&[0])?;
        let mut answer = String::new();
        BufReader::with_capacity(1, &self.0).read_line(&mut answer)?;

        let place: Result<String, String> = serde_json::from_str(&answer)?;
        IpcSender::connect(place.map_err(io::Error::other)?)?
            .send(content)
            .map_err(io::Error::other)
    }
}

impl<T> Mailbox<T> {
    pub fn receive(&self) -> Option<Letter<T>> {
        (&self.0).read_exact(&mut [0]).ok()?;
        Some(Letter(self.0.try_clone().ok()?, PhantomData))
    }
}

impl<T: Serialize + DeserializeOwned> Letter<T> {
    /// Ends the process if the sender never delivers.
    pub fn open(mut self) -> io::Result<T> {
        let server = IpcOneShotServer::<T>::new();
        let place = server.as_ref().map(|(_, name)| name);
        let answer = serde_json::to_string(&place.map_err(io::Error::to_string))?;
        self.0.write_all(format!("{answer}\n").as_bytes())?;

        let (server, _) = server?;
        alarm::set(PATIENCE_SECONDS);
        let delivered = server.accept();
        alarm::cancel();
        Ok(delivered.map_err(io::Error::other)?.1)
    }
}
