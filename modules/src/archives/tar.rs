//! Tar archives, plain or compressed.

use nix::unistd::getuid;
use tine_utils::args::Given;
use tine_utils::os::process::{Program, which};
use tine_utils::release::Change;
use tine_utils::report::Result;

use super::{Survey, Unarchive, any_of};
use crate::module::Context;

/// GNU tar finds out for itself how a file is compressed, so the second serves for all but gzip.
const KINDS: [(&str, Option<&str>); 2] = [("TgzArchive", Some("-z")), ("TarArchive", None)];

/// What `tar --diff` says of a member that must be unpacked again.
const DIFFERENCES: [&str; 4] = [
    ": Mod time differs",
    ": Warning: Cannot stat: No such file or directory",
    ": Invalid owner",
    ": Invalid group",
];

pub fn survey(options: &Unarchive, source: &str, dest: &str, context: &Context) -> Result<Survey> {
    let refuse = |reason: String| {
        let no_unzip = if which("unzip").is_none() {
            "\nUnable to find required 'unzip' binary in the path."
        } else {
            ""
        };
        failure!(
            "Failed to find handler for \"{source}\". \
             Make sure the required command to extract the file is installed.\n{reason}{no_unzip}"
        )
    };

    let tar = which("gtar").or_else(|| which("tar"));
    let tar = tar.ok_or_else(|| {
        refuse("Unable to find required 'gtar' or 'tar' binary in the path".into())
    })?;
    if !Program::new(&tar)
        .arg("--version")
        .query()?
        .stdout
        .contains("GNU")
    {
        return Err(refuse(format!(
            "Command \"{tar}\" is not GNU tar. GNU tar required."
        )));
    }

    let excluded: Vec<&str> = options
        .exclude
        .iter()
        .map(|path| path.trim_end_matches('/'))
        .collect();
    let is_excluded = any_of(&excluded);

    let mut reason = String::new();
    for (handler, flag) in KINDS {
        let command = |verb: &str| {
            let attribute = |name: &str, value: Option<&str>| {
                value
                    .filter(|_| verb != "--list")
                    .map(|value| format!("--{name}={value}"))
            };
            (Program::new(&tar)
                .args([verb, "-C", dest])
                .args(flag)
                .untranslated()
                .expanding()
                .folder(dest))
            .flag("--show-transformed-names", !options.extra_opts.is_empty())
            .args(&options.extra_opts)
            .args(attribute("owner", options.attributes.owner.given()))
            .args(attribute("group", options.attributes.group.given()))
            .flag("--keep-newer-files", options.keep_newer && verb != "--list")
            .args(excluded.iter().map(|path| format!("--exclude={path}")))
            .args(["-f", source])
            .args(&options.include)
        };

        let listing = command("--list").arg("--quoting-style=literal").query()?;
        let names = listing
            .stdout
            .lines()
            .map(|name| name.trim_start_matches('/'));
        let members: Vec<String> = names
            .filter(|name| !is_excluded(name))
            .map(str::to_owned)
            .collect();

        if listing.succeeded() && !members.is_empty() {
            let found = command("--diff").query()?;
            let differs = found
                .stdout
                .lines()
                .chain(found.stderr.lines())
                .any(|line| counts(line, options, context));
            return Ok(Survey {
                handler,
                members,
                differs,
                itemized: String::new(),
                extract: command("--extract"),
            });
        }

        reason = if listing.succeeded() {
            format!(
                "Command \"{tar}\" found no files in archive. Empty archive files are not supported."
            )
        } else {
            format!(
                "Command \"{tar}\" could not handle archive: Unable to list files in the archive: {}",
                listing.stderr
            )
        };
    }
    Err(refuse(reason))
}

/// Owners and modes that the task sets afterwards, or that the user cannot set, are no reason to
/// unpack.
fn counts(line: &str, options: &Unarchive, context: &Context) -> bool {
    let attributes = &options.attributes;
    let is_root = getuid().is_root();
    match line.rsplit(": ").next() {
        _ if line.contains(": : Warning: Cannot stat") => false,
        Some("Uid differs") => is_root && attributes.owner.given().is_none(),
        Some("Gid differs") => is_root && attributes.group.given().is_none(),
        Some("Symlink differs") => context.has(Change::TarComparesLinks),
        Some("Contents differ" | "Size differs") => context.has(Change::TarComparesContent),
        Some("Mode differs") => attributes.mode.is_none(),
        _ => DIFFERENCES
            .iter()
            .any(|difference| line.contains(difference)),
    }
}
