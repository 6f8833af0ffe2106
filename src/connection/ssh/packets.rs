//! A look at the packets that libssh2 takes in, for two things that it does not tell.
//!
//! It drops the list of keys that a host announces, which `UpdateHostKeys` is about. And a call for
//! one channel may take in packets for another, whose thread must then be woken.
//!
//! `build.rs` has the linker send libssh2's calls of `ssh2_packet_add` through here. If a release
//! of libssh2 renames that function, tine does not link.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{c_int, c_void};

use super::take_string;

const GLOBAL_REQUEST: u8 = 80;

#[derive(Default)]
pub struct Heard {
    pub packets: u64,
    pub host_keys: Vec<Vec<u8>>,
}

thread_local! {
    static HEARD: RefCell<Heard> = RefCell::default();
}

/// What arrives while `call` uses a session.
pub fn during<T>(call: impl FnOnce() -> T) -> (T, Heard) {
    HEARD.take();
    (call(), HEARD.take())
}

unsafe extern "C" {
    fn __real_ssh2_packet_add(
        session: *mut c_void,
        data: *mut u8,
        length: usize,
        mac: c_int,
        number: u32,
    ) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_ssh2_packet_add(
    session: *mut c_void,
    data: *mut u8,
    length: usize,
    mac: c_int,
    number: u32,
) -> c_int {
    // SAFETY: libssh2 passes a packet of that length, which it frees only in the call below.
    let packet = (!data.is_null()).then(|| unsafe { std::slice::from_raw_parts(data, length) });
    let _unless_the_thread_is_ending = HEARD.try_with(|heard| {
        let mut heard = heard.borrow_mut();
        heard.packets += 1;
        heard
            .host_keys
            .extend(packet.and_then(announced_keys).into_iter().flatten());
    });
    // SAFETY: these are the caller's own arguments.
    unsafe { __real_ssh2_packet_add(session, data, length, mac, number) }
}

fn announced_keys(packet: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut rest = packet.strip_prefix(&[GLOBAL_REQUEST])?;
    take_string(&mut rest).filter(|name| *name == b"hostkeys-00@openssh.com")?;
    let (_wants_reply, mut rest) = rest.split_first()?;
    Some(std::iter::from_fn(|| take_string(&mut rest).map(Vec::from)).collect())
}
