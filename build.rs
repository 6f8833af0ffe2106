//! Builds the runner as a static program for Linux, and packs it into the zip that tine embeds.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCES: &[&str] = &[
    "payload/src",
    "payload/Cargo.toml",
    "modules/src",
    "modules/Cargo.toml",
    "modules/utils/src",
    "modules/utils/Cargo.toml",
    "Cargo.lock",
];

/// Names a runner that has been built elsewhere, from the same source.
const GIVEN_RUNNER: &str = "TINE_EMBEDDED_RUNNER";

fn main() -> Result<()> {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    println!("cargo::rerun-if-env-changed={GIVEN_RUNNER}");

    // See src/process/system/mod.rs.
    let is_for_linux = env::var("CARGO_CFG_TARGET_OS")? == "linux";
    println!("cargo::rustc-check-cfg=cfg(portable)");
    if is_for_linux && env::var_os("CARGO_FEATURE_PORTABLE").is_none() {
        // See src/connection/ssh/packets.rs.
        println!("cargo::rustc-link-arg=-Wl,--wrap=ssh2_packet_add,--wrap=ssh2_transport_send");
    } else {
        println!("cargo::rustc-cfg=portable");
    }

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_release = env::var("PROFILE")? == "release";
    let (path, machine) = match env::var(GIVEN_RUNNER) {
        Ok(path) => given(&path)?,
        Err(_) if is_for_linux => (
            compile(&out, if is_release { "runner" } else { "runner-dev" })?,
            env::var("CARGO_CFG_TARGET_ARCH")?,
        ),
        Err(_) => {
            println!(
                "cargo::error=The runner is built on Linux, by scripts/cross-runner. \
                 Set {GIVEN_RUNNER} to its path."
            );
            return Ok(());
        }
    };

    let runner = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    println!("cargo::rustc-env=TINE_RUNNER_MACHINE=Linux {machine}");
    println!(
        "cargo::rustc-env=TINE_RUNNER_SHA256={}",
        hex::encode(Sha256::digest(&runner))
    );

    let method = if is_release {
        CompressionMethod::Deflated
    } else {
        CompressionMethod::Stored
    };
    let mut archive = ZipWriter::new(fs::File::create(out.join("runner.zip"))?);
    archive.start_file(
        "tine-runner",
        SimpleFileOptions::default().compression_method(method),
    )?;
    archive.write_all(&runner)?;
    archive.finish()?;
    Ok(())
}

/// With its kind of machine, which its name tells.
fn given(path: &str) -> Result<(PathBuf, String)> {
    println!("cargo::rerun-if-changed={path}");
    let (_, machine) = path
        .rsplit_once("tine-runner-linux-")
        .filter(|(_, machine)| !machine.contains('/'))
        .ok_or_else(|| format!("{GIVEN_RUNNER} must end in tine-runner-linux-MACHINE"))?;
    Ok((path.into(), machine.to_owned()))
}

fn compile(out: &Path, profile: &str) -> Result<PathBuf> {
    let target = env::var("TARGET")?;
    // The outer build has locked its own folder. This one lies beside `build/`, where `build`,
    // `check` and `clippy` all find it.
    let folder = out
        .ancestors()
        .find(|folder| folder.ends_with("build"))
        .unwrap_or(out)
        .with_file_name("runner");
    let status = Command::new(env::var("CARGO")?)
        .args([
            "build",
            "--quiet",
            "--locked",
            "--package",
            "tine-payload",
            "--features",
            "runner",
        ])
        .args(["--profile", profile, "--target", &target, "--target-dir"])
        .arg(&folder)
        // Plain RUSTFLAGS would lose to the inherited value of this variable.
        .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static")
        .envs(openssl()?)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .status()?;
    if !status.success() {
        return Err("the runner did not build".into());
    }
    Ok(folder.join(target).join(profile).join("tine-runner"))
}

/// Has the runner link the OpenSSL that tine links, which would take minutes to build again.
fn openssl() -> Result<[(&'static str, String); 4]> {
    let libraries = match env::var("DEP_OPENSSL_ROOT") {
        Ok(vendored) => format!("{vendored}/lib"),
        Err(_) => env::var("OPENSSL_LIB_DIR").or_else(|_| libraries_of_system())?,
    };
    Ok([
        ("OPENSSL_NO_VENDOR", "1".into()),
        ("OPENSSL_STATIC", "1".into()),
        ("OPENSSL_LIB_DIR", libraries),
        ("OPENSSL_INCLUDE_DIR", env::var("DEP_OPENSSL_INCLUDE")?),
    ])
}

fn libraries_of_system() -> Result<String> {
    let asked = Command::new("pkg-config")
        .args(["--variable=libdir", "openssl"])
        .output()?;
    Ok(String::from_utf8(asked.stdout)?.trim().to_owned())
}
