//! One attempt to log in through libssh2, to a host or to a jump host.

use std::sync::Arc;
use std::time::Duration;

use ssh2::Session;

use super::authentication::Authentication;
use super::channel::KEEPALIVE_SECONDS;
use super::detours::Detour;
use super::identities::{Identities, has_ticket};
use super::known_hosts::{KnownHost, Trust};
use super::master::Master;
use super::openssh::OpenSsh;
use super::options::Options;
use super::proxy::Route;
use super::socket::Socket;
use super::wire::{Ssh2Result, TIMED_OUT, Wire};
use super::{Client, Failure, Settings, algorithms, connect_failure, key_type, rsa_bits};
use crate::connection::locked;
use crate::connection::process::{Process, Transport};
use crate::error::{Cause, Result};
use crate::event;
use crate::process::system;

/// The connect timeout ends with the handshake. Authentication and a host's login scripts get at
/// least this long.
pub const LOGIN_TIME: Duration = Duration::from_secs(60);

pub struct Attempt<'a> {
    pub client: &'a Client,
    pub settings: &'a Settings,
    pub options: &'a Options,
    pub route: &'a Route,
}

impl Attempt<'_> {
    /// `first_request` must wait for an answer, for as long as it is told. That comes once PAM has
    /// opened the session, and by then the host has announced its keys.
    pub fn log_in<T>(
        &self,
        first_request: impl FnOnce(&Arc<Wire>, Duration) -> Ssh2Result<T>,
    ) -> Result<(Arc<Wire>, T), Failure> {
        let Attempt {
            settings, options, ..
        } = *self;
        let unsupported = |reason: &str| Failure::Unsupported(reason.to_owned());
        if !system::CAN_USE_LIBSSH2 {
            return Err(unsupported("only a build for Linux uses libssh2"));
        }
        if let Some(reason) = options.obstacle().or_else(|| self.route.obstacle()) {
            return Err(Failure::Unsupported(reason));
        }
        let known = KnownHost::look_up(options);
        if known.has_authority() {
            return Err(unsupported("known_hosts names a certificate authority"));
        }

        let has_ticket = has_ticket(options);
        if has_ticket == Some(true) && !settings.is_beyond_openssh() {
            return Err(unsupported("there is a Kerberos ticket"));
        }

        let detour = Detour::of(options, &known);
        if let Some(reason) = detour.reason().filter(|_| !settings.is_beyond_openssh()) {
            return Err(Failure::Unsupported(reason));
        }

        let session = Session::new().map_err(|error| unsupported(error.message()))?;
        algorithms::choose(&session, options, &known)?;
        let uses_files = settings.key.is_none() && options.flag("pubkeyauthentication", true);
        let identities = if uses_files {
            Identities::find(&session, options)?
        } else {
            Identities::default()
        };

        // Nothing that can be seen on the controller calls for OpenSSH.
        let connect = || {
            let socket = self.route.connect(self.client, settings, options)?;
            let wire = Arc::new(Wire::new(session, socket));
            let key = self.shake_hands(&wire)?;
            let trust = known.verify(&key, options, &self.client.ask)?;
            self.authenticate(&wire, identities, has_ticket.is_none(), trust)?;

            let answer = first_request(&wire, self.patience())
                .map_err(|error| connect_failure(Cause::NoLogin, error.message()))?;
            // sshd has held that answer back until the announcement was acknowledged.
            if !wire.host_keys().is_empty() {
                event::round_trip();
            }
            self.update_host_keys(&known, &key, wire.host_keys())?;
            Ok((wire, answer))
        };
        connect().inspect_err(|failure| {
            if let Failure::Unsupported(reason) = failure {
                detour.note(reason);
            }
        })
    }

    /// For an `ssh` that is to log in instead, a `ProxyCommand` that shares the jump host's login.
    ///
    /// A master of the user's own keeps the user's way, of which its socket's name may be made.
    pub fn shared_proxy(&self) -> Result<Option<String>> {
        if self.options.get("controlpath").is_some() || self.settings.names_control_path() {
            return Ok(None);
        }
        self.route
            .through_master(self.client, self.settings, self.options)
    }

    fn patience(&self) -> Duration {
        self.settings.connect_timeout(self.options).max(LOGIN_TIME)
    }

    /// Returns the key that the host has shown.
    fn shake_hands(&self, wire: &Wire) -> Result<Vec<u8>, Failure> {
        let mut session = wire.session.clone();
        let timeout = self.settings.connect_timeout(self.options);
        // For the server's greeting. The wire counts the rest.
        event::round_trip();
        let Err(error) = wire.complete(timeout, || session.handshake()) else {
            let key = session.host_key().map(|(key, _)| key.to_vec());
            return key.ok_or_else(|| {
                connect_failure(Cause::NoLogin, "The host has shown no key.").into()
            });
        };

        let said = wire.socket.complaints();
        let is_direct = matches!(*wire.socket, Socket::Direct(_));
        let has_greeted = session.banner().is_some_and(|it| it.starts_with("SSH-"));
        let place = if is_direct {
            &self.options.place()
        } else {
            Route::PLACE
        };
        Err(Failure::Final(match error.code() {
            TIMED_OUT if is_direct => connect_failure(
                Cause::NoLogin,
                format!("Connection to {place} timed out during banner exchange"),
            ),
            TIMED_OUT => {
                self.route.give_up_master(self.client);
                Route::timed_out(&said)
            }
            _ if has_greeted => {
                return Err(Failure::Unsupported(format!(
                    "libssh2: {}",
                    error.message()
                )));
            }
            _ => connect_failure(
                Cause::Crowded,
                format!("{said}kex_exchange_identification: Connection closed by {place}"),
            ),
        }))
    }

    fn authenticate(
        &self,
        wire: &Wire,
        identities: Identities,
        may_have_ticket: bool,
        trust: Trust,
    ) -> Result<(), Failure> {
        // What may still be forwarded through such a host differs from release to release.
        if trust == Trust::Doubtful && self.settings.is_jump_host {
            return Err(Failure::Unsupported("its key has changed".to_owned()));
        }

        let session = &wire.session;
        let authentication = Authentication {
            session,
            client: self.client,
            settings: self.settings,
            options: self.options,
            identities,
            may_have_ticket,
            trust,
        };
        session.set_timeout(self.patience().as_millis().try_into().unwrap_or(u32::MAX));
        session.set_blocking(true);
        wire.call(|| authentication.log_in()).0?;
        session.set_blocking(false);
        session.set_keepalive(true, KEEPALIVE_SECONDS);
        Ok(())
    }

    /// `UpdateHostKeys` makes the host prove that it holds each new key. Only `ssh` can ask for
    /// that, so it logs in once to do it.
    fn update_host_keys(
        &self,
        known: &KnownHost,
        shown: &[u8],
        announced: Vec<Vec<u8>>,
    ) -> Result<(), Failure> {
        const REASON: &str = "known_hosts is to be updated";
        if !self.has_keys_to_learn(known, shown, announced.clone()) {
            return Ok(());
        }

        // It would ask for a passphrase again, here and for each further host. And a jump host is
        // given no command.
        if locked(&self.client.passphrases).is_empty() && !self.settings.is_jump_host {
            let proxy = self.shared_proxy()?;
            let pipes = OpenSsh::new(self.settings, Master::LeftToSsh, proxy, REASON)?
                .spawn("exit", false)?;
            let _judged_by_the_file =
                Process::new(pipes, self.settings.patience).finish(&[], Some(LOGIN_TIME));
        }
        if self.has_keys_to_learn(known, shown, announced) {
            Err(Failure::Unsupported(REASON.to_owned()))
        } else {
            Ok(())
        }
    }

    fn has_keys_to_learn(
        &self,
        known: &KnownHost,
        shown: &[u8],
        mut announced: Vec<Vec<u8>>,
    ) -> bool {
        let algorithms = algorithms::host_key_algorithms(self.options);
        announced.retain(|key| {
            algorithms::signs_with(&algorithms, key_type(key))
                && rsa_bits(key).is_none_or(|bits| bits >= self.options.required_rsa_size())
        });
        let default = || {
            self.client
                .resolver
                .defaults()
                .ok()?
                .get("updatehostkeys")?
                .first()
                .map(String::as_str)
        };

        // A key that has only just been accepted, with nobody asked, vouches for no others.
        let was_asked = self
            .options
            .get("stricthostkeychecking")
            .is_none_or(|policy| policy == "ask");
        (was_asked || known.keys().any(|key| key == shown))
            && known.is_outdated(shown, &announced)
            && !self.settings.is_beyond_openssh()
            && self
                .options
                .get("updatehostkeys")
                .or_else(default)
                .is_some_and(|value| !matches!(value, "no" | "false"))
    }
}
