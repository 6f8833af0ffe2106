//! What Linux's ways and the portable ones must both do. `--features portable` picks the second.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use nix::unistd::{Pid, Uid};
use tine::process::system::*;

#[test]
fn an_address_has_one_listener_at_a_time() {
    let address = address(&format!("tine-test-{}", fastrand::u128(..))).unwrap();
    let first = listen(&address).unwrap();
    assert_eq!(listen(&address).unwrap_err().kind(), ErrorKind::AddrInUse);

    let guest = UnixStream::connect_addr(&address).unwrap();
    assert_eq!(user_at(&guest).unwrap(), Uid::effective());
    assert_eq!(process_at(&guest).unwrap(), Pid::this());

    // A program that another test is starting holds a copy for a moment.
    drop(first);
    let is_free = |_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        listen(&address).is_ok()
    };
    assert!((0..500).any(is_free));
}

#[test]
fn a_secret_reaches_each_of_many_readers_whole() {
    let secret = PassedFile::secret(b" a\\b 'c' ").unwrap();
    let start = |_| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &secret.command_to_print()]);
        shell.stdout(Stdio::piped()).spawn().unwrap()
    };

    for reader in Vec::from_iter((0..20).map(start)) {
        let printed = reader.wait_with_output().unwrap().stdout;
        assert_eq!(
            printed.split(|&byte| byte == b'\n').next(),
            Some(&b" a\\b 'c' "[..])
        );
    }
}

#[test]
fn a_child_is_found() {
    let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let found = children_of(Pid::this());
    child.wait().unwrap();
    assert!(found.contains(&Pid::from_raw(child.id().cast_signed())));
}

#[test]
fn a_secret_can_be_read_again_until_it_is_dropped() {
    let secret = PassedFile::secret(b"key").unwrap();
    let path = secret.path();
    for _ in 0..100 {
        assert_eq!(fs::read_to_string(&path).unwrap().trim_end(), "key");
    }

    drop(secret);
    // On Linux, another test's file may have got that path.
    assert!(cfg!(not(portable)) || !fs::exists(&path).unwrap());
}

#[test]
#[cfg(portable)]
fn a_secret_is_a_pipe_in_a_private_folder() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};

    let secret = PassedFile::secret(b"key").unwrap();
    let path = std::path::PathBuf::from(secret.path());
    assert!(path.metadata().unwrap().file_type().is_fifo());

    let folder = path.parent().unwrap().metadata().unwrap();
    assert_eq!(folder.permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_public_name_of_any_usual_length_has_one_listener() {
    let name = format!("tine-test-{:064x}", fastrand::u128(..));
    assert!(connect_in_public(&name).is_err());

    let _listener = listen_in_public(&name).unwrap();
    assert!(listen_in_public(&name).is_err());
    assert!(connect_in_public(&name).is_ok());
}
