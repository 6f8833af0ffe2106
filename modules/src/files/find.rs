//! `find`: lists the files below some folders that pass every filter.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tine_utils::os::digest::Algorithm;
use tine_utils::os::{accounts, clock};
use tine_utils::paths::{self, Listing};
use tine_utils::pattern::{Flags, Glob, Pattern};
use tine_utils::release::Change;
use tine_utils::report::{AtPath, Failure, Report, Result};
use tine_utils::value::str_repr;
use tine_utils::{errno, repr};

use super::{mode, stat, times};
use crate::host::charset::Charset;
use crate::host::regex;
use crate::module::{Context, Module, Plan};

choices! {
    enum Kind { Any = "any", Directory = "directory", File = "file", Link = "link" }
}

choices! {
    enum Stamp { Accessed = "atime", Changed = "ctime", Modified = "mtime" }
}

args! {
    pub struct Find {
        #[path] #[aliases("name", "path")] paths: Vec<String>,
        #[aliases("pattern")] patterns: Vec<String> = Vec::<String>::new(),
        #[aliases("exclude")] excludes: Option<Vec<String>>,
        contains: Option<String>,
        read_whole_file: bool = false,
        file_type: Kind = "file",
        age: Option<String>,
        age_stamp: Stamp = "mtime",
        size: Option<String>,
        recurse: bool = false,
        hidden: bool = false,
        follow: bool = false,
        get_checksum: bool = false,
        #[choices("md5", "sha1", "sha224", "sha256", "sha384", "sha512")]
        #[aliases("checksum", "checksum_algo")] checksum_algorithm: Algorithm = "sha1",
        use_regex: bool = false,
        depth: Option<i64>,
        mode: Option<Value>,
        exact_mode: bool = true,
        encoding: Option<String>,
        limit: Option<i64>,
    }
}

const SECONDS: &[(char, i64)] = &[
    ('s', 1),
    ('m', 60),
    ('h', 3600),
    ('d', 86400),
    ('w', 604_800),
];
const BYTES: &[(char, i64)] = &[
    ('b', 1),
    ('k', 1 << 10),
    ('m', 1 << 20),
    ('g', 1 << 30),
    ('t', 1 << 40),
];

const ENTRY_ORDER: &str = "path mode isdir ischr isblk isreg isfifo islnk issock uid gid size inode dev \
    nlink atime mtime ctime gr_name pw_name *";

impl Module for Find {
    const RESULT_ORDER: &str = "files *";
    const FALLS_BACK_FOR: &str = Charset::FALLS_BACK_FOR;

    fn check_support(&self) -> Result<()> {
        let names = self.patterns.iter().chain(self.excludes.iter().flatten());
        regex::check_support(names.filter(|_| self.use_regex).chain(&self.contains))?;
        self.encoding
            .iter()
            .try_for_each(|name| Charset::named(name).map(drop))
    }

    fn plan(&self, context: &Context) -> Result<Plan<'_>> {
        if let Some(limit) = self.limit.filter(|limit| *limit <= 0) {
            bail!("limit cannot be {limit} (use None for unlimited)");
        }

        if self.patterns.is_empty() {
            let any = if self.use_regex { ".*" } else { "*" };
            context.fill_in("patterns", json!([any]));
        }

        let mut search = Search::new(self, context)?;
        let mut message = "All paths examined";
        for root in &self.paths {
            if let Err(cause) = search.walk(root) {
                context.warn(format!(
                    "Skipped '{root}' path due to this access issue: {cause}\n"
                ));
                search.skipped.set(root, cause.to_string());
                message = "Not all paths examined, check warnings for details";
            }
        }

        if search.is_full() && message.starts_with("All") {
            message = "Limit of matches reached";
        }

        let Search {
            files,
            examined,
            skipped,
            ..
        } = search;

        let report =
            report!("changed": false, "msg": message, "matched": files.len(), "examined": examined);
        Ok(report
            .with("files", files)
            .with("skipped_paths", skipped)
            .into())
    }
}

type NameTest = Box<dyn Fn(&str) -> bool>;

struct Search<'a, 'link> {
    options: &'a Find,
    context: &'a Context<'link>,
    patterns: Vec<NameTest>,
    excludes: Vec<NameTest>,
    contains: Option<Pattern>,
    encoding: Charset,
    age: Option<i64>,
    size: Option<i64>,
    mode: Option<u32>,
    names: HashMap<(u32, u32), Report>,
    files: Vec<Report>,
    examined: usize,
    skipped: Report,
}

impl<'a, 'link> Search<'a, 'link> {
    fn new(options: &'a Find, context: &'a Context<'link>) -> Result<Self> {
        let compile = |text: &String| -> Result<NameTest> {
            if options.use_regex {
                let pattern = Pattern::new(text, Flags::default())?;
                return Ok(Box::new(move |name| {
                    matches!(pattern.match_start(name), Ok(Some(_)))
                }));
            }
            let glob = Glob::new(text);
            Ok(Box::new(move |name| glob.matches(name)))
        };

        let mode = match &options.mode {
            Some(mode @ Value::String(text)) if !text.is_empty() => {
                Some(mode::resolve(mode, 0, false, true))
            }
            Some(mode @ Value::Number(_)) => bail!(
                "argument 'mode' is not a string and conversion is not allowed, value is of type {}",
                repr::type_name(mode)
            ),
            _ => None,
        };

        Ok(Self {
            options,
            context,
            patterns: options
                .patterns
                .iter()
                .map(compile)
                .collect::<Result<_>>()?,
            excludes: options
                .excludes
                .iter()
                .flatten()
                .map(compile)
                .collect::<Result<_>>()?,
            contains: options
                .contains
                .as_ref()
                .map(|text| Pattern::new(text, Flags::default()))
                .transpose()?,
            encoding: Charset::named(options.encoding.as_deref().unwrap_or("utf-8"))?,
            age: amount("age", options.age.as_deref(), SECONDS)?,
            size: amount("size", options.size.as_deref(), BYTES)?,
            mode: mode.transpose().map_err(Failure::new)?,
            names: HashMap::new(),
            files: Vec::new(),
            examined: 0,
            skipped: Report::default(),
        })
    }

    fn is_full(&self) -> bool {
        self.options
            .limit
            .is_some_and(|limit| self.files.len() as i64 >= limit)
    }

    fn walk(&mut self, root: &str) -> Result<()> {
        if !paths::is_dir(root) {
            bail!("'{root}' is not a directory");
        }

        let Find {
            depth,
            follow,
            recurse,
            ..
        } = *self.options;

        let slashes = |path: &str| path.matches('/').count() as i64;
        let most_slashes = depth
            .filter(|depth| *depth != 0)
            .map(|depth| slashes(root.trim_end_matches('/')) + depth);

        let mut pending = vec![PathBuf::from(root)];
        while let Some(folder) = pending.pop() {
            let mut listing = match Listing::of(&folder) {
                Err(error) if self.context.has(Change::FindPassesLockedFolders) => {
                    self.skipped
                        .set(&paths::text(&folder), errno::os_error(&error, &folder));
                    Listing::default()
                }
                listing => listing.at(&folder)?,
            };
            self.examined += listing.paths().count();

            for path in listing
                .files
                .iter()
                .chain(&listing.folders)
                .map(paths::normal)
                .collect::<Vec<_>>()
            {
                if self.is_full() {
                    return Ok(());
                } else if most_slashes.is_some_and(|most| slashes(&paths::text(&path)) > most) {
                    listing.folders.clear();
                } else {
                    self.consider(&path)?;
                }
            }

            let enters =
                |folder: &PathBuf| recurse && !self.is_full() && (follow || !folder.is_symlink());
            pending.extend(listing.folders.into_iter().rev().filter(enters));
        }
        Ok(())
    }

    fn consider(&mut self, path: &Path) -> Result<()> {
        let name = paths::text(path.file_name().unwrap_or_default());
        let Ok(found) = fs::symlink_metadata(path) else {
            return Ok(());
        };
        if !(self.accepts(&found) && self.accepts_name(&name) && self.accepts_content(path)?) {
            return Ok(());
        }

        let mut entry = report!("path": paths::text(path));
        entry.merge(stat::describe(&found));
        let names = self
            .names
            .entry((found.uid(), found.gid()))
            .or_insert_with(|| {
                let group = accounts::group_name(found.gid());
                let user = accounts::user_name(found.uid());
                report!("gr_name": group.unwrap_or_default(), "pw_name": user.unwrap_or_default())
            });

        entry = entry.and(names.clone()).in_order(ENTRY_ORDER);
        if self.context.has(Change::DiskUsage) {
            entry.merge(
                report!("blocks": found.blocks(), "disk_usage_bytes": stat::disk_usage(&found)),
            );
        }
        if self.options.get_checksum && found.is_file() {
            entry.set("checksum", self.options.checksum_algorithm.of_file(path)?);
        }
        self.files.push(entry);
        Ok(())
    }

    fn accepts(&self, found: &Metadata) -> bool {
        let is_of_kind = match self.options.file_type {
            Kind::Any => true,
            Kind::Directory => found.is_dir(),
            Kind::File => found.is_file(),
            Kind::Link => found.is_symlink(),
        };

        let stamp = match self.options.age_stamp {
            Stamp::Accessed => times::seconds(found.atime(), found.atime_nsec()),
            Stamp::Changed => times::seconds(found.ctime(), found.ctime_nsec()),
            Stamp::Modified => times::seconds(found.mtime(), found.mtime_nsec()),
        };

        let bits = found.mode() & mode::PERMISSIONS;
        is_of_kind
            && within(self.age, clock::now() - stamp)
            && (!found.is_file() || within(self.size, found.len() as f64))
            && self.mode.is_none_or(|mode| {
                if self.options.exact_mode {
                    bits == mode
                } else {
                    bits & mode != 0
                }
            })
    }

    fn accepts_name(&self, name: &str) -> bool {
        (self.options.hidden || !name.starts_with('.'))
            && (self.patterns.is_empty() || self.patterns.iter().any(|matches| matches(name)))
            && !self.excludes.iter().any(|matches| matches(name))
    }

    fn decode(&self, path: &Path, bytes: &[u8]) -> Result<String> {
        if let Ok(text) = self.encoding.decode_strictly(bytes) {
            return Ok(text);
        }

        self.encoding.check_known()?;
        if self.context.has(Change::FindNamesEncoding) {
            let name = self
                .options
                .encoding
                .as_deref()
                .unwrap_or("utf-8 (Python default)");
            bail!(
                "Failed to decode the file {} with encoding: {name}",
                str_repr(&paths::text(path))
            );
        }

        let default = "None (default determined by the Python built-in function \"open\")";
        let name = self.options.encoding.as_deref().unwrap_or(default);
        bail!(
            "Failed to read the file {} due to an encoding error. current encoding: {name}",
            path.display()
        )
    }

    fn accepts_content(&self, path: &Path) -> Result<bool> {
        let Some(pattern) = self
            .contains
            .as_ref()
            .filter(|_| self.options.file_type == Kind::File)
        else {
            return Ok(true);
        };

        let Ok(bytes) = fs::read(path) else {
            return Ok(false);
        };

        let has_line = |text: &str| -> Result<bool> {
            let text = paths::with_plain_newlines(text);
            text.split_inclusive('\n').try_fold(false, |found, line| {
                Ok(found || pattern.match_start(line)?.is_some())
            })
        };
        let is_whole = self.options.read_whole_file;
        match self.decode(path, &bytes) {
            Ok(text) if is_whole => Ok(pattern.is_found(&paths::with_plain_newlines(&text))?),
            Ok(text) => has_line(&text),
            Err(_) if !is_whole && has_line(&self.lines_before_fault(&bytes))? => Ok(true),
            Err(failure) if self.options.encoding.is_some() => Err(failure),
            Err(failure) if self.context.has(Change::FindStopsAtUndecodable) => Err(failure),
            Err(_) => Ok(false),
        }
    }

    /// Python decodes a file a block at a time, so it yields the lines that end before the first
    /// block which is not in the encoding.
    fn lines_before_fault(&self, bytes: &[u8]) -> String {
        const BLOCK: usize = 8192;

        // A block may end within a character.
        let read = |blocks: usize| {
            let ends = (0..4).filter_map(|cut| (blocks * BLOCK).checked_sub(cut));
            let mut texts = ends.flat_map(|end| self.encoding.decode_strictly(&bytes[..end]));
            texts.next()
        };
        let counts = Vec::from_iter(1..=bytes.len() / BLOCK);
        let sound = counts.partition_point(|blocks| read(*blocks).is_some());

        let mut text = read(sound).unwrap_or_default();
        text.truncate(text.rfind('\n').map_or(0, |end| end + 1));
        text
    }
}

/// A positive bound is a least value, and a negative one a greatest.
fn within(bound: Option<i64>, value: f64) -> bool {
    bound.is_none_or(|bound| {
        if bound < 0 {
            value <= -(bound as f64)
        } else {
            value >= bound as f64
        }
    })
}

/// A whole number that may end in a unit.
fn amount(option: &str, text: Option<&str>, units: &[(char, i64)]) -> Result<Option<i64>> {
    let Some(written) = text else { return Ok(None) };
    let text = written.to_lowercase();
    let with_unit = units
        .iter()
        .find_map(|(unit, factor)| Some((text.strip_suffix(*unit)?, *factor)));
    let (number, factor) = with_unit.unwrap_or((&text, 1));

    let number: i64 = number
        .parse()
        .map_err(|_| failure!("failed to process {option}").with(option, written))?;
    Ok(Some(number.saturating_mul(factor)))
}
