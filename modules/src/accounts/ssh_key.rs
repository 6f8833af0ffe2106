//! The key pair that `user` can make for an account.

use tine_utils::os::accounts::User;
use tine_utils::os::names;
use tine_utils::os::process::Program;
use tine_utils::paths;
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Failure, Report, Result};

use crate::module::{Context, Plan, RunOn, WritableHost};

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
    pub fn plan<'a>(
        &'a self,
        user: User,
        force: bool,
        plan: &mut Plan<'a>,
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
        if may_generate(&private, force, context) {
            let private = private.clone();
            plan.change(move |host, _| self.generate(host, &user, &private));
        }

        plan.then(move |plan| {
            plan.report.merge(describe(&private)?);
            Ok(())
        });
        Ok(())
    }

    fn generate(&self, host: &WritableHost, user: &User, private: &str) -> Result<()> {
        let public = &public_half(private);
        let give = |path: &str| host.lchown(path, Some(user.uid), Some(user.gid)).at(path);
        let folder = paths::dirname(private);
        if !paths::exists(folder) {
            host.create_private_dir(folder).at(folder)?;
            give(folder)?;
        }

        for old in [private, public]
            .into_iter()
            .filter(|path| is_taken(path, host.has(Change::KeyLinksCount)))
        {
            host.remove_file(old).at(old)?;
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
                .run_on(host)?,
            None => keygen.args(["-N", ""]).run_on(host)?,
        };

        if !output.succeeded() {
            return Err(Failure::new(output.stderr)
                .with("name", &user.name)
                .with("rc", output.rc));
        }
        give(private).and_then(|()| give(public))
    }
}

fn is_taken(path: &str, links_count: bool) -> bool {
    paths::exists(path) || links_count && paths::is_link(path)
}

fn public_half(private: &str) -> String {
    format!("{private}.pub")
}

fn describe(private: &str) -> Result<Report> {
    let mut fingerprint = String::new();
    if paths::exists(private) {
        let output = Program::required("ssh-keygen")?
            .args(["-lf", private])
            .query()?;
        fingerprint = if output.succeeded() {
            output.stdout
        } else {
            output.stderr
        };
    }

    Ok(report! {
        "ssh_fingerprint": fingerprint.trim(),
        "ssh_key_file": private,
        "ssh_public_key": paths::read(public_half(private)).as_deref().map(str::trim),
    })
}

fn may_generate(private: &str, force: bool, context: &Context) -> bool {
    let public = &public_half(private);
    for (kind, path) in [("private", private), ("public", public)]
        .into_iter()
        .filter(|(_, path)| is_taken(path, context.has(Change::KeyLinksCount)))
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
