//! The packets that libssh2 sends and takes in, for what its interface lacks.
//!
//! It drops the list of keys that a host announces, and does not tell why a key was refused. A call
//! for one channel may take in packets for another, whose thread must then be woken. It waits for
//! answers that nobody needs, and it opens one channel at a time.
//!
//! `build.rs` has the linker send libssh2's calls of `ssh2_packet_add` and `ssh2_transport_send`
//! through here. If a release of libssh2 renames a function that is named here, tine does not link.
//! Where the linker cannot do that, nothing calls this: OpenSSH carries every connection.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};

use nix::libc;
use ssh2::{ErrorCode, Session};

use super::message::{self, take_number, take_string};

/// libssh2's word for a packet that is authentic.
const MAC_CONFIRMED: c_int = 0;

/// What has passed during a call.
#[derive(Default)]
pub struct Heard {
    pub packets: u64,
    /// How many packets have left whose answer libssh2 waits for.
    pub questions: u32,
    pub host_keys: Vec<Vec<u8>>,
    /// The server's number for a channel that it has opened.
    pub channel: Option<u32>,
    refusal: Option<Refusal>,
    diverted: Vec<Vec<u8>>,
}

/// A server's answer to an attempt that has not logged in.
pub struct Refusal {
    /// The methods that may go on, with commas between them.
    pub offered: String,
    /// The attempt has passed as one of several steps.
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Plain,
    SigningAtOnce,
    Diverting,
}

thread_local! {
    static HEARD: RefCell<Heard> = RefCell::default();
    static MODE: Cell<Mode> = const { Cell::new(Mode::Plain) };
}

/// What passes while `call` uses a session.
pub fn during<T>(call: impl FnOnce() -> T) -> (T, Heard) {
    HEARD.take();
    (call(), HEARD.take())
}

/// Whether any packet has come in so far, within [`during`].
pub fn have_arrived() -> bool {
    HEARD.with_borrow(|heard| heard.packets > 0)
}

/// The last refusal that the server sends during `attempt`.
pub fn with_refusal<T>(attempt: impl FnOnce() -> T) -> (T, Option<Refusal>) {
    let take = || HEARD.with_borrow_mut(|heard| heard.refusal.take());
    take();
    (attempt(), take())
}

/// Has `attempt` sign with its key without first asking whether the server would accept it.
pub fn signing_at_once<T>(attempt: impl FnOnce() -> T) -> T {
    in_mode(Mode::SigningAtOnce, attempt)
}

/// Keeps the packets for channels, and the answers to global requests, from libssh2.
pub fn diverting<T>(call: impl FnOnce() -> T) -> (T, Vec<Vec<u8>>) {
    let outcome = in_mode(Mode::Diverting, call);
    let diverted = HEARD.with_borrow_mut(|heard| std::mem::take(&mut heard.diverted));
    (outcome, diverted)
}

fn in_mode<T>(mode: Mode, call: impl FnOnce() -> T) -> T {
    MODE.set(mode);
    let outcome = call();
    MODE.set(Mode::Plain);
    outcome
}

/// Sends a packet. If that has to wait, the call must be repeated with the very same slice.
pub fn send(session: &Session, packet: &[u8]) -> Result<(), ssh2::Error> {
    let mut raw = session.raw();
    // SAFETY: the session is locked. libssh2 copies the packet, and keeps its address to compare.
    checked(unsafe {
        __real_ssh2_transport_send(
            (&raw mut *raw).cast(),
            packet.as_ptr(),
            packet.len(),
            std::ptr::null(),
            0,
        )
    })
}

/// Takes in the next packet.
pub fn receive(session: &Session) -> Result<(), ssh2::Error> {
    let mut raw = session.raw();
    // SAFETY: the session is locked.
    checked(unsafe { ssh2_transport_read((&raw mut *raw).cast()) })
}

fn checked(code: c_int) -> Result<(), ssh2::Error> {
    if code < 0 {
        Err(ssh2::Error::from_errno(ErrorCode::Session(code)))
    } else {
        Ok(())
    }
}

unsafe extern "C" {
    fn ssh2_transport_read(session: *mut c_void) -> c_int;

    #[cfg_attr(portable, link_name = "ssh2_transport_send")]
    fn __real_ssh2_transport_send(
        session: *mut c_void,
        data: *const u8,
        length: usize,
        more: *const u8,
        more_length: usize,
    ) -> c_int;

    #[cfg_attr(portable, link_name = "ssh2_packet_add")]
    fn __real_ssh2_packet_add(
        session: *mut c_void,
        data: *mut u8,
        length: usize,
        mac: c_int,
        number: u32,
    ) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ssh2_transport_send(
    session: *mut c_void,
    data: *const u8,
    length: usize,
    more: *const u8,
    more_length: usize,
) -> c_int {
    // SAFETY: libssh2 passes the start of a packet, which has that length.
    let packet = unsafe { std::slice::from_raw_parts(data, length) };

    if MODE.get() == Mode::SigningAtOnce && asks_about_key(packet) == Some(true) {
        // SAFETY: libssh2 frees a packet with `free`, and reads only the first byte of this one.
        unsafe {
            let answer = libc::malloc(1).cast::<u8>();
            if !answer.is_null() {
                answer.write(message::KEY_IS_ACCEPTABLE);
                return __real_ssh2_packet_add(session, answer, 1, MAC_CONFIRMED, 0);
            }
        }
    }

    let is_question = packet.first().is_some_and(|kind| QUESTIONS.contains(kind));
    // SAFETY: these are the caller's own arguments.
    let code = unsafe { __real_ssh2_transport_send(session, data, length, more, more_length) };
    note(|heard| heard.questions += u32::from(is_question && code == 0));
    code
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ssh2_packet_add(
    session: *mut c_void,
    data: *mut u8,
    length: usize,
    mac: c_int,
    number: u32,
) -> c_int {
    if !data.is_null() && mac == MAC_CONFIRMED {
        // SAFETY: libssh2 passes a packet of that length, which it frees only in the call below.
        let packet = unsafe { std::slice::from_raw_parts_mut(data, length) };
        note(|heard| {
            let _unless_malformed = heard.add(packet);
        });
    }
    // SAFETY: these are the caller's own arguments.
    unsafe { __real_ssh2_packet_add(session, data, length, mac, number) }
}

fn note(change: impl FnOnce(&mut Heard)) {
    let _unless_the_thread_is_ending = HEARD.try_with(|heard| change(&mut heard.borrow_mut()));
}

/// The packets after which libssh2 waits.
const QUESTIONS: [u8; 9] = [
    message::ALGORITHMS,
    message::KEY_EXCHANGE,
    message::GROUP_REQUEST,
    message::GROUP_KEY_EXCHANGE,
    message::SERVICE_REQUEST,
    message::LOGIN_REQUEST,
    message::PROMPT_ANSWERS,
    message::CHANNEL_OPEN,
    message::CHANNEL_REQUEST,
];

impl Heard {
    fn add(&mut self, packet: &mut [u8]) -> Option<()> {
        self.packets += 1;
        let (&kind, mut rest) = packet.split_first()?;
        match kind {
            message::REQUEST_SUCCESS
            | message::REQUEST_FAILURE
            | message::CHANNEL_OPENED..=message::CHANNEL_FAILURE
                if MODE.get() == Mode::Diverting =>
            {
                self.diverted.push(packet.to_vec());
                packet[0] = message::IGNORE;
            }
            message::LOGIN_FAILURE => {
                self.refusal = Some(Refusal {
                    offered: String::from_utf8_lossy(take_string(&mut rest)?).into(),
                    is_partial: *rest.first()? != 0,
                });
            }
            message::GLOBAL_REQUEST if take_string(&mut rest)? == b"hostkeys-00@openssh.com" => {
                let (_wants_reply, mut rest) = rest.split_first()?;
                let keys = std::iter::from_fn(|| take_string(&mut rest).map(Vec::from));
                self.host_keys.extend(keys);
            }
            message::CHANNEL_OPENED => {
                let _our_number = take_number(&mut rest)?;
                self.channel = take_number(&mut rest);
            }
            _ => {}
        }
        Some(())
    }
}

/// Whether this offers a key without a signature.
fn asks_about_key(packet: &[u8]) -> Option<bool> {
    let mut rest = packet.strip_prefix(&[message::LOGIN_REQUEST])?;
    let [_user, _service, method] = [(); 3].map(|()| take_string(&mut rest));
    Some(method? == b"publickey" && *rest.first()? == 0)
}
