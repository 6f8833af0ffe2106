//! `password`: makes one up, and keeps it in a file so that later runs get the same.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use super::options::Options;
use crate::config::{Change, unquote};
use crate::error::{Error, Result};
use crate::template::stdlib::crypt::{self, Recipe};
use crate::template::stdlib::random::Random;
use crate::template::{Lookup, check_items, fail};
use crate::value::{Dict, Str, Value};

/// What the file holds: `password salt=... ident=...`.
#[derive(Clone, PartialEq)]
struct Record {
    password: String,
    salt: Option<String>,
    ident: Option<String>,
}

pub fn password(call: &Lookup) -> Result<Vec<Value>> {
    super::for_each_text(call, |term| {
        let mut inline = Options(Dict::new());
        let path = call
            .templar
            .engine()
            .loader()
            .resolve(&file_name(term, &mut inline)?);

        let config = call.templar.engine().config();
        let mut options = Options::of(call);
        if !inline.0.is_empty() && config.has(Change::PasswordTermWins) {
            options.0 = Dict::new();
        }
        options.0.update(&with_listed_classes(inline).0);

        let record = if path == Path::new("/dev/null") {
            complete(None, &options)?
        } else {
            kept_in(&path, &options)?
        };
        config.treat_as_secret(&record.password);

        let Some(scheme) = scheme(&options) else {
            return Ok([record.password]);
        };
        let recipe = Recipe {
            scheme: &scheme,
            salt: record.salt.as_deref(),
            ident: record.ident.as_deref(),
            ..Recipe::default()
        };
        Ok([crypt::hash(config, &record.password, &recipe)?])
    })
}

/// The name may have spaces in it, and options after it.
fn file_name(term: &Str, options: &mut Options) -> Result<String> {
    let Some((start, rest)) = term.split_once(' ') else {
        return Ok(term.to_string());
    };
    let name = match options.absorb(
        &rest.into(),
        &["length", "encrypt", "chars", "ident", "seed"],
    )? {
        Some(more) => format!("{start} {more}"),
        None => start.into(),
    };
    if !term.starts_with(&name) {
        fail!("Unrecognized value after key=value parameters given to password lookup");
    }
    Ok(name)
}

/// In a term, two commas in `chars` stand for a comma, and spaces count.
fn with_listed_classes(mut options: Options) -> Options {
    if let Some(list) = options.get("chars").map(Value::to_text) {
        let classes = list
            .contains(",,")
            .then_some(",")
            .into_iter()
            .chain(list.split(','));
        options.0.insert("chars", Value::from_iter(classes));
    }
    options
}

fn scheme(options: &Options) -> Option<Str> {
    options
        .get("encrypt")
        .filter(|scheme| scheme.is_truthy())
        .map(Value::to_text)
}

/// Hosts ask at the same time, so the folder is locked from reading to writing.
fn kept_in(path: &Path, options: &Options) -> Result<Record> {
    let folder = path.parent().unwrap_or(path);
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    let lock = created
        .and_then(|()| File::open(folder))
        .and_then(|lock| lock.lock().map(|()| lock));
    let _lock = lock.map_err(|error| Error::io(folder, &error))?;
    let stored = match fs::read_to_string(path) {
        Ok(text) => Some(parse(text.trim_ascii_end())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(Error::io(path, &error)),
    };
    let record = complete(stored.clone(), options)?;
    if stored.as_ref() != Some(&record) {
        write(&fs::canonicalize(path).unwrap_or(path.into()), &record)
            .map_err(|error| Error::io(path, &error))?;
    }
    Ok(record)
}

fn parse(text: &str) -> Record {
    let (password, rest) = text.rsplit_once(" salt=").unwrap_or((text, ""));
    let (salt, ident) = rest.rsplit_once(" ident=").unwrap_or((rest, ""));
    let given = |text: &str| Some(text.to_string()).filter(|text| !text.is_empty());
    Record {
        password: password.into(),
        salt: given(salt),
        ident: given(ident),
    }
}

/// Through a private temporary file, so that the password is never half written or readable by
/// others.
fn write(
    path: &Path,
    Record {
        password,
        salt,
        ident,
    }: &Record,
) -> io::Result<()> {
    let field = |name, value: &Option<String>| {
        value
            .as_ref()
            .map(|value| format!(" {name}={value}"))
            .unwrap_or_default()
    };
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    writeln!(
        file,
        "{password}{}{}",
        field("salt", salt),
        field("ident", ident)
    )?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// Adds whatever the options need and the file lacks.
fn complete(stored: Option<Record>, options: &Options) -> Result<Record> {
    let mut record = match stored {
        Some(record) => record,
        None => Record {
            password: make_up(options)?,
            salt: None,
            ident: None,
        },
    };
    let wanted = options.get("ident").map(Value::to_string);
    if let Some((wanted, stored)) = wanted
        .as_ref()
        .zip(record.ident.as_ref())
        .filter(|(wanted, stored)| wanted != stored)
    {
        fail!("The ident parameter provided ({wanted}) does not match the stored one ({stored}).");
    }
    if let Some(scheme) = scheme(options) {
        record.salt = Some(
            record
                .salt
                .map_or_else(|| crypt::random_salt(&scheme), Ok)?,
        );
        record.ident = record
            .ident
            .or(wanted)
            .or((scheme == "bcrypt").then(|| "2b".into()));
    }
    Ok(record)
}

fn make_up(options: &Options) -> Result<String> {
    let classes: Vec<Str> = match options.get("chars") {
        Some(Value::Str(list)) => list
            .split(',')
            .map(|class| unquote(class.trim()).into())
            .collect(),
        Some(list) => list.as_items().iter().map(Value::to_text).collect(),
        None => ["ascii_letters", "digits", ".,:-_"].map(Str::from).into(),
    };
    let alphabet = classes
        .iter()
        .map(|class| characters(class))
        .collect::<String>()
        .replace(['"', '\''], "");
    let length = check_items(options.integer("length")?.unwrap_or(20).max(0) as usize)?;
    Random::new(&options.get("seed").map(Value::to_text).into())?.text(length, &alphabet)
}

/// The name of a constant in Python's `string`, or the characters themselves.
fn characters(class: &str) -> String {
    let joined = |classes: &[&str]| classes.iter().map(|class| characters(class)).collect();
    match class {
        "ascii_lowercase" => ('a'..='z').collect(),
        "ascii_uppercase" => ('A'..='Z').collect(),
        "ascii_letters" => joined(&["ascii_lowercase", "ascii_uppercase"]),
        "digits" => ('0'..='9').collect(),
        "octdigits" => ('0'..='7').collect(),
        "hexdigits" => joined(&["digits", "abcdefABCDEF"]),
        "punctuation" => ('!'..='~').filter(char::is_ascii_punctuation).collect(),
        "whitespace" => " \t\n\r\x0b\x0c".into(),
        "printable" => joined(&["digits", "ascii_letters", "punctuation", "whitespace"]),
        literal => literal.into(),
    }
}
