//! Secrets for OpenSSH's programs. They lie in memory, so no file, argument or variable ever holds one.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::memfd::{MFdFlags, memfd_create};

pub struct MemoryFile(File);

impl MemoryFile {
    pub fn new(content: &[u8]) -> io::Result<MemoryFile> {
        let mut file = File::from(memfd_create("ssh", MFdFlags::MFD_CLOEXEC)?);
        // OpenSSH refuses a key that others could read.
        file.set_permissions(Permissions::from_mode(0o700))?;
        file.write_all(content)?;
        Ok(MemoryFile(file))
    }

    pub fn path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.0.as_raw_fd())
    }
}

/// A program that answers with a password or a passphrase.
pub struct Askpass {
    script: MemoryFile,
    _secret: MemoryFile,
}

impl Askpass {
    pub fn new(secret: &str) -> io::Result<Askpass> {
        let secret = MemoryFile::new(secret.as_bytes())?;
        // The same program is asked about an unknown host key, and by `ssh-add` for ever after a wrong passphrase.
        let script = format!(
            "#!/bin/sh\ncase $1 in *yes/no*) echo no ;; 'Bad passphrase'*) exit 1 ;; *) exec cat {} ;; esac\n",
            secret.path()
        );
        Ok(Askpass { script: MemoryFile::new(script.as_bytes())?, _secret: secret })
    }

    pub fn answer_for(&self, program: &mut Command) {
        program.env("SSH_ASKPASS", self.script.path()).env("SSH_ASKPASS_REQUIRE", "force");
    }
}
