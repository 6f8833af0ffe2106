//! `fetch`: brings a file from the host to the controller, unless the copy there is the same.

use std::fs::{self, File, Permissions};
use std::io::Seek;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use tine_utils::call::{Reason, Transfer};
use tine_utils::os::digest::Algorithm;
use tine_utils::paths::normalize;
use tine_utils::release::Change;

use super::commands::returned_skip;
use super::download;
use super::source::digest;
use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::{Context, Outcome};
use crate::config::Setting;
use crate::connection::{FetchedAttributes, ModuleCall};
use crate::dict;
use crate::error::{Error, Result};
use crate::value::{Str, Value};

arguments! {
    pub struct Fetch {
        src: Option<Value>,
        dest: Option<Value>,
        flat: bool,
        fail_on_missing: bool = true,
        validate_checksum: bool = true,
    }
}

impl Builtin for Fetch {
    const NAME: &str = "fetch";
    const PROPERTIES: Properties = Properties {
        replaces: &["slurp", "stat"],
        ..Properties::DEFAULT
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::Accepted;
    const REQUIRED: &[&[&str]] = &[&["src"], &["dest"]];

    fn run(self, context: &Context) -> Result<Outcome> {
        if context.check_mode {
            let skip = Outcome::skipped("check mode not (yet) supported for this module");
            return Ok(returned_skip(context, skip));
        }

        let (Some(src), Some(dest)) = (&self.src, &self.dest) else {
            return Ok(Outcome::refused("src and dest are required"));
        };
        if let Some((_, name)) = [(dest, "dest"), (src, "source")]
            .into_iter()
            .find(|(value, _)| value.as_str().is_none())
        {
            return Ok(Outcome::refused(format!(
                "Invalid type supplied for {name} option, it must be a string"
            )));
        }

        let src = expand_home(context, src.to_text())?;
        let dest = destination(context, &src, &dest.to_text(), self.flat)?;
        let known = dest
            .is_file()
            .then(|| digest(Algorithm::Sha1, &dest))
            .transpose()?;

        let mut received =
            tempfile::tempfile().map_err(|error| Error::io(&std::env::temp_dir(), &error))?;
        let transfer = Transfer::Fetch {
            known_checksum: known.as_ref().map(ToString::to_string),
            is_become: context.setting(Setting::Become)?.is_truthy(),
        };

        let mut call = context.module_call("fetch", &dict! { "src" => src.clone() })?;
        call.task.transfer = Some(transfer);
        let answer = context.run(ModuleCall {
            download: Some(&mut received),
            ..call
        })?;

        if answer.has_failed() {
            return Ok(missing(&src, answer, self.fail_on_missing));
        }
        if !answer.data.flag("changed") {
            let outcome = Outcome::from(
                dict! { "changed" => false, "md5sum" => digest(Algorithm::Md5, &dest)? },
            );
            return Ok(outcome
                .with("file", src.untrusted())
                .with("dest", &dest)
                .with("checksum", known));
        }

        let unreadable = |error| Error::io(&std::env::temp_dir(), &error);
        let digest_of_download =
            |algorithm: Algorithm| (&received).rewind().and_then(|()| algorithm.of(&received));
        let checksum = Value::from(digest_of_download(Algorithm::Sha1).map_err(unreadable)?);
        let remote = answer.data.get("checksum").cloned().unwrap_or_default();
        let is_wrong = self.validate_checksum && remote != checksum;
        let mut data = dict! {
            "changed" => !is_wrong,
            "md5sum" => digest_of_download(Algorithm::Md5).map_err(unreadable)?,
        };
        if context.config().has(Change::FetchNamesFile) {
            data.insert("file", src.untrusted());
        }
        data.update(&dict! {
            "dest" => &dest,
            "remote_md5sum" => Value::None,
            "checksum" => checksum,
            "remote_checksum" => remote,
        });
        let outcome = Outcome::from(data);

        if is_wrong {
            return Ok(outcome
                .with("failed", true)
                .with("msg", "checksum mismatch")
                .with("file", src.untrusted()));
        }

        let length = received
            .rewind()
            .and_then(|()| received.metadata())
            .map_err(unreadable)?
            .len();

        dest.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(|error| Error::io(&dest, &error))?;
        store(context, received, length, &dest, &answer)?;
        Ok(outcome)
    }
}

/// With `become` Ansible writes a plain file. Without, the connection's own way of copying decides.
fn store(
    context: &Context,
    content: File,
    length: u64,
    dest: &Path,
    answer: &Outcome,
) -> Result<()> {
    let kept = match context.setting(Setting::Become)?.is_truthy() {
        true => FetchedAttributes::None,
        false => context.target()?.fetched_attributes(),
    };
    let number = |key| answer.data.get(key).and_then(Value::as_int);
    let mode = number("mode").filter(|_| kept != FetchedAttributes::None);
    let mode = mode.map(|mode| mode as u32 & 0o777);
    download::store(
        content,
        length,
        dest,
        mode.map_or(download::PLAIN_MODE, |mode| mode | 0o200),
    )?;

    let (FetchedAttributes::ModeAndTime, Some(mode)) = (kept, mode) else {
        return Ok(());
    };
    let seconds = number("mtime").and_then(|it| u64::try_from(it).ok());
    let time = seconds.and_then(|it| UNIX_EPOCH.checked_add(Duration::from_secs(it)));
    let set = File::options().write(true).open(dest).and_then(|file| {
        time.map_or(Ok(()), |time| file.set_modified(time))?;
        file.set_permissions(Permissions::from_mode(mode))
    });
    set.map_err(|error| Error::io(dest, &error))
}

/// The file's place on the controller is named after its whole path on the host.
fn expand_home(context: &Context, src: Str) -> Result<Str> {
    if !src.starts_with('~') {
        return Ok(src);
    }

    let answer = context.run_module(
        "stat",
        &dict! { "path" => src.clone(), "get_checksum" => false, "get_mime" => false },
    )?;
    Ok(answer
        .data
        .get("stat")
        .and_then(|stat| stat.get("path"))
        .map_or(src, Value::to_text))
}

/// `src` may have come from the host, so it must not lead out of `dest`.
fn destination(context: &Context, src: &str, dest: &str, is_flat: bool) -> Result<PathBuf> {
    let base = context.loader().resolve(dest);
    let below = if !is_flat {
        format!("{}/{src}", context.host)
    } else if dest.ends_with('/') {
        src.rsplit('/').next().unwrap_or_default().to_owned()
    } else {
        String::new()
    };
    let path = PathBuf::from(normalize(&format!("{}/{below}", base.display())));

    if !path.starts_with(&base) {
        let base = base.display();
        let path = path.display();
        return Err(Error::general(format!(
            "Detected directory traversal, expected to be contained in '{base}' but got '{path}'"
        )));
    }
    if below.is_empty() && path.is_dir() {
        return Err(Error::general(
            "dest is an existing directory, use a trailing slash if you want to fetch src into that directory",
        ));
    }

    if path.is_dir() {
        let advice = "use another path that does not point to an existing directory";
        return Err(Error::general(format!(
            "calculated dest '{}' is an existing directory, {advice}",
            path.display()
        )));
    }
    Ok(path)
}

fn missing(src: &Str, answer: Outcome, fails: bool) -> Outcome {
    let said = answer
        .data
        .get("msg")
        .map(Value::to_string)
        .unwrap_or_default();
    let message = match answer.reason {
        Some(Reason::NotFound) => "the remote file does not exist, not transferring, ignored",
        Some(Reason::IsFolder) if fails => {
            "remote file is a directory, fetch cannot work on directories"
        }
        Some(Reason::IsFolder) => {
            "remote file is a directory, fetch cannot work on directories, not transferring, ignored"
        }
        _ => &said,
    };

    if !fails {
        return dict! { "changed" => false, "file" => src.untrusted(), "msg" => message }.into();
    }

    let failure = Outcome::failed(message);
    match answer.data.get("ansible_parsed") {
        Some(is_parsed) => failure.with("ansible_parsed", is_parsed.clone()),
        None => failure,
    }
}
