//! No command lacks an option that ansible-core's has. See `flags.py`.

use std::process::{Command, Stdio};

#[test]
fn every_option_in_ansibles_help_is_in_ours() {
    let reference = concat!(env!("CARGO_MANIFEST_DIR"), "/integration/tools/reference");
    let folder = Command::new(reference)
        .arg("core22")
        .output()
        .unwrap()
        .stdout;
    let mut compare = Command::new(format!(
        "{}/python",
        String::from_utf8_lossy(&folder).trim()
    ));
    compare.args([
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/flags.py"),
        env!("CARGO_BIN_EXE_tine"),
    ]);
    // ansible-core refuses streams that do not block.
    let output = compare.stdin(Stdio::null()).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}
