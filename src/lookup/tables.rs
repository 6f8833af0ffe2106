//! Lookups of one value in a CSV, INI or properties file.

use tine_utils::configparser::{BadReference, Dialect, Ini};

use super::for_each_text;
use super::options::Options;
use crate::error::{Error, Result};
use crate::template::stdlib::{codec, regex};
use crate::template::{Lookup, fail, max_bytes, too_long};
use crate::value::{Origin, Str, Value};

fn read(call: &Lookup, options: &Options, default_file: &str) -> Result<(String, Origin)> {
    let (bytes, origin) = super::files::read(call, &options.text("file", default_file))?;
    let text = codec::decode(&bytes, &options.text("encoding", "utf-8"), "strict")?;
    Ok((text, origin))
}

pub fn csv_file(call: &Lookup) -> Result<Vec<Value>> {
    const NO_KEY: &str = "Search key is required but was not found";
    if call.terms.is_empty() {
        fail!("{NO_KEY}");
    }
    let mut options = Options::of(call);
    for_each_text(call, |term| {
        let key = options.absorb(
            term,
            &["col", "keycol", "default", "delimiter", "file", "encoding"],
        )?;
        let key = key.ok_or_else(|| Error::general(NO_KEY))?;
        let cell = find_cell(&read(call, &options, "ansible.csv")?.0, &key, &options)?;
        Ok(cell.map_or_else(
            || Value::from(options.get("default")).as_items().to_vec(),
            |cell| vec![cell.into()],
        ))
    })
}

fn find_cell(text: &str, key: &str, options: &Options) -> Result<Option<String>> {
    let delimiter = match options.text("delimiter", "TAB").as_bytes() {
        b"TAB" => b'\t',
        [byte] => *byte,
        _ => fail!("The delimiter must be TAB or one ASCII character."),
    };
    let (key_column, column) = (
        options.integer("keycol")?.unwrap_or(0),
        options.integer("col")?.unwrap_or(1),
    );
    for row in csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
        .records()
    {
        let row = row.map_err(|error| Error::general(error.to_string()))?;
        let cell = |column: i64| {
            let cell = row.get(
                (if column < 0 {
                    column + row.len() as i64
                } else {
                    column
                }) as usize,
            );
            cell.ok_or_else(|| Error::general(format!("A row has no column {column}.")))
        };
        if cell(key_column)? == key {
            return Ok(Some(cell(column)?.into()));
        }
    }
    Ok(None)
}

const INI_OPTIONS: [&str; 9] = [
    "type",
    "file",
    "section",
    "re",
    "encoding",
    "default",
    "case_sensitive",
    "allow_no_value",
    "interpolation",
];

pub fn ini(call: &Lookup) -> Result<Vec<Value>> {
    let mut options = Options::of(call);
    for_each_text(call, |term| {
        let key = absorb_words(&mut options, term)?;
        let section = Section::read(call, &options)?;
        if options.flag("re", false) {
            let pattern = regex::plain(&key)?;
            let values = section.ini.keys(&section.name).map(|key| {
                pattern
                    .match_start(key)?
                    .map(|_| section.value(key))
                    .transpose()
            });
            return Ok(values
                .filter_map(Result::transpose)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .map(Value::from)
                .collect());
        }
        let found = match section.ini.entry(&section.name, &key) {
            Some(_) => section.value(&key)?.into(),
            None => options.get("default").cloned().unwrap_or_else(|| "".into()),
        };
        Ok(found.as_items().to_vec())
    })
}

/// In `some key section=a b file=c`, a key or a value runs on to the next option.
fn absorb_words(options: &mut Options, term: &str) -> Result<String> {
    let mut pairs = vec![("", Vec::new())];
    for word in term.split_whitespace() {
        match word.split_once('=') {
            Some((name, value)) if INI_OPTIONS.contains(&name) => pairs.push((name, vec![value])),
            Some((name, _)) => fail!("'{name}' is not a valid option."),
            None => pairs
                .last_mut()
                .into_iter()
                .for_each(|(_, words)| words.push(word)),
        }
    }
    options.0.update(
        &pairs[1..]
            .iter()
            .map(|(name, words)| (*name, words.join(" ")))
            .collect(),
    );
    if pairs[0].1.is_empty() {
        fail!("No key to look up was provided as first term within string inline options: {term}");
    }
    Ok(pairs[0].1.join(" "))
}

struct Section {
    ini: Ini,
    name: Str,
    origin: Origin,
    interpolates: bool,
}

impl Section {
    fn read(call: &Lookup, options: &Options) -> Result<Section> {
        let (text, origin) = read(call, options, "ansible.ini")?;
        let file = options.text("file", "ansible.ini");
        let origin = Origin {
            file: file.as_str().into(),
            ..origin
        };
        let (text, name) = match options.text("type", "ini").as_str() {
            "ini" => (text, options.text("section", "global")),
            "properties" => (
                format!("[java_properties]\n{text}"),
                "java_properties".into(),
            ),
            other => fail!("The option 'type' must be ini or properties, not '{other}'."),
        };
        // Ansible has set up its parser before it reads the options inside a term.
        let options = Options::of(call);
        let dialect = Dialect {
            inline_comments: false,
            case_sensitive: options.flag("case_sensitive", false),
            allow_no_value: options.flag("allow_no_value", options.flag("allow_none", false)),
        };
        let ini = Ini::parse_dialect(&text, &origin, dialect)
            .map_err(|fault| Error::general(format!("{}: {}", fault.origin, fault.message)))?;
        if !ini.has_section(&name) {
            fail!("No section '{name}' in '{file}'.");
        }
        Ok(Section {
            ini,
            name,
            origin,
            interpolates: options.flag("interpolation", true),
        })
    }

    fn value(&self, key: &str) -> Result<Option<String>> {
        if !self.interpolates {
            return Ok(self.ini.get(&self.name, key).map(Str::to_string));
        }
        self.ini
            .interpolated(&self.name, key, max_bytes())
            .or_else(|fault| match fault {
                BadReference::Missing(key) => {
                    fail!(
                        "The reference to '{}' leads nowhere, or in a circle.",
                        self.origin.quote(key)
                    )
                }
                BadReference::Malformed(rest) => {
                    fail!(
                        "'%' must be followed by '%' or '(', found: '%{}'",
                        self.origin.quote(rest)
                    )
                }
                BadReference::TooLong => Err(too_long()),
            })
    }
}
