//! The key pair that `user` can make for an account.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, lchown};

use tine_utils::os::accounts::User;
use tine_utils::os::names;
use tine_utils::os::process::Program;
use tine_utils::paths;
use tine_utils::report::{AtPath, Failure, Report, Result};

use crate::module::Context;

args! {
    pub struct SshKey {
        generate_ssh_key: Option<bool>,
        ssh_key_bits: i64 = 0,
        ssh_key_type: String = "rsa",
        #[path] ssh_key_file: Option<String>,
        ssh_key_comment: String = format!("ansible-generated on {}", names::node_name()),
        #[no_log] ssh_key_passphrase: Option<String>,
    }
}

impl SshKey {
    pub fn ensure(
        &self,
        user: &User,
        force: bool,
        report: &mut Report,
        context: &Context,
    ) -> Result<()> {
        if self.generate_ssh_key != Some(true) {
            return Ok(());
        }
        let name = self
            .ssh_key_file
            .clone()
            .unwrap_or_else(|| format!(".ssh/id_{}", self.ssh_key_type));
        if !name.starts_with('/') && !paths::exists(&user.home) && !context.check_mode {
            return Err(failure!("User {} home directory does not exist", user.name).with("rc", 1));
        }
        let private = paths::join(&user.home, &name);
        let public = format!("{private}.pub");
        if may_generate(&private, &public, force, context) {
            report.note_change(true);
            if !context.check_mode {
                self.generate(user, &private, &public)?;
            }
        }
        let print = paths::exists(&private).then(|| {
            Program::required("ssh-keygen")?
                .args(["-lf", &private])
                .run()
        });
        let print = print.transpose()?.map(|output| {
            if output.succeeded() {
                output.stdout
            } else {
                output.stderr
            }
        });
        report.merge(report! {
            "ssh_fingerprint": print.unwrap_or_default().trim(),
            "ssh_key_file": private,
            "ssh_public_key": paths::read(public).as_deref().map(str::trim),
        });
        Ok(())
    }

    fn generate(&self, user: &User, private: &str, public: &str) -> Result<()> {
        let give = |path: &str| lchown(path, Some(user.uid), Some(user.gid)).at(path);
        let folder = paths::dirname(private);
        if !paths::exists(folder) {
            DirBuilder::new()
                .mode(0o700)
                .create(folder)
                .at(folder)
                .and_then(|()| give(folder))?;
        }
        for old in [private, public]
            .into_iter()
            .filter(|path| paths::exists(path))
        {
            fs::remove_file(old).at(old)?;
        }
        let keygen = Program::required("ssh-keygen")?
            .args([
                "-t",
                &self.ssh_key_type,
                "-C",
                &self.ssh_key_comment,
                "-f",
                private,
            ])
            .option("-b", Some(self.ssh_key_bits).filter(|bits| *bits > 0));
        // A task has no terminal, so the passphrase is read from standard input and stays off the
        // command line.
        let output = match &self.ssh_key_passphrase {
            Some(secret) => keygen
                .env("SSH_ASKPASS_REQUIRE", "never")
                .input(format!("{secret}\n{secret}\n"))
                .run()?,
            None => keygen.args(["-N", ""]).run()?,
        };
        if !output.succeeded() {
            return Err(Failure::new(output.stderr)
                .with("name", &user.name)
                .with("rc", output.rc));
        }
        give(private).and_then(|()| give(public))
    }
}

fn may_generate(private: &str, public: &str, force: bool, context: &Context) -> bool {
    for (kind, path) in [("private", private), ("public", public)]
        .into_iter()
        .filter(|(_, path)| paths::exists(path))
    {
        let key = format!("existing ssh key {kind} file \"{path}\"");
        if !force {
            context.warn(format!(
                "Found {key}, no force, so skipping ssh-keygen generation"
            ));
            return false;
        }
        context.warn(format!("Overwriting {key}"));
    }
    true
}
