//! What holds for every module, seen through the crate's public face.

#![expect(clippy::disallowed_methods)]

use std::fs;
use std::io::{self, Read, Write};

use serde_json::{Value, json};
use tine_utils::call::{Link, NEW_SECRETS, Task, Transfer};
use tine_utils::delivery::{Delivery, SourceFile};
use tine_utils::os::digest::Algorithm;
use tine_utils::release::Release;

/// A connection that is cut in the middle of a file.
struct Cut;

impl Link for Cut {
    fn receive(&mut self, _: &str, into: &mut dyn Write) -> io::Result<()> {
        into.write_all(b"ne")?;
        Err(io::ErrorKind::UnexpectedEof.into())
    }

    fn send(&mut self, _: &mut dyn Read) -> io::Result<()> {
        Err(io::ErrorKind::BrokenPipe.into())
    }
}

fn run(module: &str, args: Value, transfer: Option<Transfer>) -> Value {
    let task = Task {
        module: module.into(),
        args: serde_json::from_value(args).unwrap(),
        transfer,
        ..Task::default()
    };
    tine_modules::run(&task, &mut Cut).result
}

#[test]
fn a_secret_is_hidden_even_when_the_arguments_are_wrong() {
    let args = json!({"url": "file:///sesame", "password": "sesame", "timeout": "sesame"});
    let task = Task {
        module: "uri".into(),
        args: serde_json::from_value(args.clone()).unwrap(),
        release: Release::OLDEST,
        ..Task::default()
    };

    let result = tine_modules::run(&task, &mut Cut).result;
    assert_eq!(result["failed"], true);
    assert!(!result.to_string().contains("sesame"), "{result}");

    // The newest release leaves the hiding to the controller.
    let result = run("uri", args, None);
    assert_eq!(result["failed"], true);
    assert_eq!(result[NEW_SECRETS], json!(["sesame"]));
}

#[test]
fn a_cut_connection_leaves_the_old_file_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let dest = folder.path().join("file");
    fs::write(&dest, "old").unwrap();

    let source_file = SourceFile {
        name: "file".into(),
        checksum: Algorithm::Sha1.of(&b"new"[..]).unwrap(),
        mode: 0o644,
        size: 3,
    };
    let delivery = Delivery {
        files: vec![source_file],
        ..Delivery::default()
    };

    let result = run(
        "copy",
        json!({"dest": dest}),
        Some(Transfer::Delivery(delivery)),
    );

    assert_eq!(result["failed"], true);
    assert_eq!(fs::read_to_string(&dest).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
