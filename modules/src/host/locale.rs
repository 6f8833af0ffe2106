//! What Python and Ansible change about a module's locale, and so hand on to the commands of a
//! task.
//!
//! It matters because `ssh` sends the controller's `LANG` to hosts that often lack that locale.

use std::env;
use std::fs::File;
use std::os::unix::fs::FileExt;

use tine_utils::paths;

const FOLDER: &str = "/usr/lib/locale";

const CATEGORIES: &str = "LC_CTYPE LC_NUMERIC LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES LC_PAPER LC_NAME LC_ADDRESS \
    LC_TELEPHONE LC_MEASUREMENT LC_IDENTIFICATION";

/// The variables to set.
pub fn corrections() -> Vec<(&'static str, &'static str)> {
    let given = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
    let chosen = |category| {
        given("LC_ALL")
            .or_else(|| given(category))
            .or_else(|| given("LANG"))
    };
    let is_plain = chosen("LC_CTYPE").is_none_or(|name| is_built_in(&name) || is_missing(&name));
    let is_coerced = is_plain && given("LC_ALL").is_none() && !is_missing("C.UTF-8");
    let mut corrections = Vec::from_iter(is_coerced.then_some(("LC_CTYPE", "C.UTF-8")));
    let mut names = Vec::from_iter(
        CATEGORIES
            .split(' ')
            .skip(is_coerced.into())
            .filter_map(chosen),
    );
    names.dedup();
    if names.iter().any(|name| is_missing(name)) {
        let best = ["C.utf8", "C.UTF-8", "en_US.utf8"]
            .into_iter()
            .find(|name| !is_missing(name))
            .unwrap_or("C");
        corrections.extend(["LANG", "LC_ALL", "LC_MESSAGES"].map(|variable| (variable, best)));
    }
    corrections
}

fn is_built_in(name: &str) -> bool {
    matches!(name, "C" | "POSIX")
}

/// Only where glibc keeps locales in its usual place. musl takes any name.
fn is_missing(name: &str) -> bool {
    let names = [name.to_owned(), normalised(name)];
    !is_built_in(name)
        && paths::is_dir(FOLDER)
        && !names
            .iter()
            .any(|name| paths::exists(format!("{FOLDER}/{name}/LC_CTYPE")))
        && !archived_names().is_some_and(|all| {
            all.split('\0')
                .any(|it| names.iter().any(|name| name == it))
        })
}

/// `de_DE.UTF-8@euro` is kept as `de_DE.utf8@euro`.
fn normalised(name: &str) -> String {
    let Some((language, rest)) = name.split_once('.') else {
        return name.to_owned();
    };
    let (charset, modifier) = rest.split_at(rest.find('@').unwrap_or(rest.len()));
    format!(
        "{language}.{}{modifier}",
        charset.to_lowercase().replace(['-', '_'], "")
    )
}

/// The archive's table of names. Asking `locale -a` would take as long as a whole task.
fn archived_names() -> Option<String> {
    const TABLE_OFFSET: u64 = 20;
    const TABLE_LENGTH: u64 = 24;
    let archive = File::open(format!("{FOLDER}/locale-archive")).ok()?;
    let number_at = |place| {
        let mut bytes = [0; 4];
        archive
            .read_exact_at(&mut bytes, place)
            .ok()
            .map(|()| u32::from_ne_bytes(bytes))
    };
    let mut table = vec![0; number_at(TABLE_LENGTH)?.min(1 << 20) as usize];
    archive
        .read_exact_at(&mut table, number_at(TABLE_OFFSET)?.into())
        .ok()?;
    String::from_utf8(table).ok()
}
