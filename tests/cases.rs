//! Replays the cases in `cases/`, whose expected output was recorded from ansible-core.
//!
//! Each is a test of its own, named after its file: `cargo test --test cases play/handlers`.
//! `TINE_ANSIBLE_RELEASE` picks another release than the newest.

use std::path::Path;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> ExitCode {
    let folder = Path::new(ROOT).join("tests/cases");
    let files = glob::glob(&format!("{}/**/*.txt", folder.display())).unwrap();
    let trials = files.map(Result::unwrap).map(|file| {
        let name = file.strip_prefix(&folder).unwrap().with_extension("");
        Trial::test(name.display().to_string(), move || replay(&file))
    });

    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn replay(case: &Path) -> Result<(), Failed> {
    let output = Command::new("tests/cases.py")
        .args(["run", "--diff", "--bin", env!("CARGO_BIN_EXE_tine")])
        .args(std::env::var("TINE_ANSIBLE_RELEASE").map(|it| format!("--release={it}")))
        .arg(case)
        .current_dir(ROOT)
        .output()?;

    if output.status.success() {
        return Ok(());
    }
    Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into())
}
