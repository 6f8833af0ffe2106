//! Replays the cases in `cases/`, whose expected output was recorded from ansible-core. See `cases.py`.

use std::process::Command;

#[test]
fn every_recorded_case_gives_what_ansible_gave() {
    let status = Command::new("tests/cases.py")
        .args(["run", "--diff", "-j", "4", "--bin", env!("CARGO_BIN_EXE_tine"), "tests/cases"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .status();
    assert!(status.unwrap().success());
}
