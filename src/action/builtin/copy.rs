//! `copy`. The action describes and attaches what is to be copied, and the module decides on the
//! host what to take.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tine_utils::call::{Reason, Transfer};
use tine_utils::delivery::{Delivery, SourceFile};
use tine_utils::surrogates;

use super::commands::raised_error;
use super::source::{self, Source};
use crate::action::arguments::non_empty;
use crate::action::declaration::{Builtin, OtherArguments, Properties};
use crate::action::dispatch::early_checks::{self, Fault};
use crate::action::{Context, Outcome, Step};
use crate::config::Setting;
use crate::error::{Error, Result};
use crate::event::WantedFile;
use crate::rehearsal;
use crate::value::{Dict, Str, Value, json};

/// A file to copy, under its name relative to `dest`.
pub(super) struct Item {
    pub name: String,
    pub mode: u32,
    pub source: Source,
    /// What a diff calls it, if not by its destination.
    pub label: Option<PathBuf>,
}

arguments! {
    pub struct Copy {
        src: Option<Str>,
        content: Option<Value>,
        dest: Option<Str>,
        remote_src: bool,
        local_follow: bool = true,
        decrypt: bool = true,
    }
}

impl Builtin for Copy {
    const NAME: &str = "copy";
    const PROPERTIES: Properties = Properties {
        makes_one_call: true,
        replaces: &["copy", "file", "stat"],
        ..Properties::DEFAULT
    };
    const OTHER_ARGUMENTS: OtherArguments = OtherArguments::ForModule("copy");
    const REQUIRED: &[&[&str]] = &[&["src", "content"]];

    fn check_early(args: Dict, is_complete: bool) -> Vec<Fault> {
        let mut faults = early_checks::of_native_module("copy", &args, is_complete);
        faults.extend(early_checks::clash(&args, ["src", "content"]));
        faults
    }

    fn run(self, context: &Context) -> Result<Step> {
        if let Some(problem) = self.problem() {
            return Ok(Outcome::failed(problem).into());
        }
        match (&self.content, &self.src) {
            (Some(content), _) => copy_content(context, content),
            (None, Some(src)) if !self.remote_src => self.copy_local(context, src),
            (None, _) => context.begin_module("copy", &context.args),
        }
    }
}

impl Copy {
    fn problem(&self) -> Option<&'static str> {
        let has_src = non_empty(&self.src).is_some();
        let has_content = self.content.is_some();
        match non_empty(&self.dest) {
            _ if !has_src && !has_content => Some("src (or content) is required"),
            None => Some("dest is required"),
            _ if has_src && has_content => Some("src and content are mutually exclusive"),
            Some(dest) if has_content && dest.ends_with('/') => {
                Some("can not use content with a dir as dest")
            }
            Some(_) => None,
        }
    }

    fn copy_local(&self, context: &Context, src: &Str) -> Result<Step> {
        let path: PathBuf = match context.find("files", src) {
            Ok(path) => path.components().collect(),
            Err(error) => return raised_error(context, error).map(Step::Done),
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let delivery = Delivery {
            origin: path.display().to_string(),
            ..Delivery::default()
        };

        let mut tree = Tree {
            context,
            copy: self,
            items: Vec::new(),
            delivery,
            ancestors: Vec::new(),
        };
        let mut args = context.args.clone();

        if path.is_dir() {
            rehearsal::note_look_around();
            // A folder that is named with a trailing slash stands for its contents.
            if src.ends_with('/') {
                tree.add_folder(&path, Path::new(""))?;
                tree.delivery.origin.push('/');
            } else {
                tree.add_folder(&path, Path::new(&*name))?;
            }

            let dest = self.dest.as_deref().unwrap_or_default();
            args.insert(
                "dest",
                format!("{dest}{}", if dest.ends_with('/') { "" } else { "/" }),
            );
        } else {
            tree.add_file(&path, name.into_owned())?;
        }
        deliver(context, args, tree.delivery, tree.items)
    }
}

fn copy_content(context: &Context, content: &Value) -> Result<Step> {
    let bytes = match content {
        Value::Bytes(bytes) => bytes.to_vec(),
        Value::Dict(_) | Value::List(_) => {
            json::to_string(content, &json::Format::default()).into()
        }
        _ => surrogates::encode(&content.to_text()),
    };
    let item = Item {
        name: "content".into(),
        mode: 0o600,
        source: Source::Bytes(bytes),
        label: None,
    };

    deliver(
        context,
        context.args.clone(),
        Delivery {
            is_content: true,
            ..Delivery::default()
        },
        vec![item],
    )
}

struct Tree<'a> {
    context: &'a Context<'a>,
    copy: &'a Copy,
    items: Vec<Item>,
    delivery: Delivery,
    /// The real paths of the folders being read. A link to one of them, or above, is copied as a
    /// link.
    ancestors: Vec<PathBuf>,
}

impl Tree<'_> {
    fn add_file(&mut self, path: &Path, name: String) -> Result<()> {
        let mode = fs::metadata(path)
            .map_err(|error| Error::io(path, &error))?
            .mode();
        self.items.push(Item {
            name,
            mode,
            source: Source::open(self.context, path, self.copy.decrypt)?,
            label: Some(path.into()),
        });
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path, prefix: &Path) -> Result<()> {
        let unreadable = |error| Error::io(folder, &error);
        let mut entries = fs::read_dir(folder)
            .and_then(Iterator::collect::<std::io::Result<Vec<_>>>)
            .map_err(unreadable)?;
        // As in Ansible, a folder's own files come before those of its folders.
        entries.sort_by_cached_key(|entry| (entry.path().is_dir(), entry.file_name()));
        self.ancestors
            .push(folder.canonicalize().map_err(unreadable)?);

        for entry in entries {
            let path = entry.path();
            let relative = prefix.join(entry.file_name());
            let name = source::as_text(&relative)?;
            if let Some(target) = fs::read_link(&path).ok().filter(|_| !self.follows(&path)) {
                self.delivery.links.push((name, source::as_text(&target)?));
            } else if path.is_dir() {
                self.delivery.folders.push(name);
                self.add_folder(&path, &relative)?;
            } else {
                self.add_file(&path, name)?;
            }
        }

        self.ancestors.pop();
        Ok(())
    }

    fn follows(&self, link: &Path) -> bool {
        let leads_out = |target: PathBuf| {
            !self
                .ancestors
                .iter()
                .any(|ancestor| ancestor.starts_with(&target))
        };
        self.copy.local_follow && link.canonicalize().is_ok_and(leads_out)
    }
}

/// Calls the `copy` module for files from the controller.
pub(super) fn deliver(
    context: &Context,
    mut args: Dict,
    mut delivery: Delivery,
    items: Vec<Item>,
) -> Result<Step> {
    args.remove("content");
    args.remove("remote_src");
    delivery.max_diff_size = context
        .config()
        .get(Setting::MaxFileSizeForDiff)
        .to_int()
        .unwrap_or(0)
        .max(0)
        .unsigned_abs();

    let new_half = match &items[..] {
        [item] if context.diff => new_half_of_diff(item, delivery.max_diff_size)?,
        _ => Dict::new(),
    };

    let mut call = context.module_call("copy", &args)?;
    for Item {
        name, mode, source, ..
    } in items
    {
        delivery.files.push(SourceFile {
            name: name.clone(),
            checksum: source.checksum()?,
            mode,
            size: source.size()?,
        });
        call.attachments.push((name, source.into()));
    }

    let wanted = delivery.files.iter().filter(|_| context.is_check);
    let wanted = wanted.map(|file| WantedFile {
        name: file.name.clone(),
        checksum: file.checksum.clone(),
    });
    let wanted: Box<[_]> = wanted.collect();

    let is_assembled = delivery.is_assembled;
    call.task.transfer = Some(Transfer::Delivery(delivery));
    Step::call(call).then(context, move |_, mut outcome| {
        outcome.notes.wanted_files = wanted;
        Ok(complete_result(outcome, is_assembled, &new_half))
    })
}

fn complete_result(mut outcome: Outcome, is_assembled: bool, new_half: &Dict) -> Outcome {
    if !is_assembled && is_made_by_action(&outcome) {
        outcome.data.remove("ansible_parsed");
    }

    let diff = match outcome.data.get_mut("diff") {
        Some(Value::List(diffs)) => diffs.items_mut().first_mut(),
        diff => diff.filter(|diff| diff.get("after_header").is_some()),
    };
    if let Some(Value::Dict(diff)) = diff {
        if !new_half.contains("after") {
            diff.remove("after_header");
        }
        diff.update(new_half);
    }
    outcome
}

/// Ansible's action passes on what a module says about one file, and words the rest itself: a
/// summary, a forecast, and the refusal to put content in place of a folder.
fn is_made_by_action(outcome: &Outcome) -> bool {
    if outcome.has_failed() {
        outcome.reason == Some(Reason::IsFolder)
    } else {
        !outcome.data.contains("state")
    }
}

fn new_half_of_diff(item: &Item, most_bytes: u64) -> Result<Dict> {
    let mut half = Dict::new();
    match item.source.read_up_to(if most_bytes == 0 {
        u64::MAX
    } else {
        most_bytes
    })? {
        None => half.insert("src_larger", most_bytes),
        Some(bytes) if bytes.contains(&0) => half.insert("src_binary", 1),
        Some(bytes) => {
            if let Some(label) = &item.label {
                half.insert("after_header", label);
            }
            half.insert("after", surrogates::decode(&bytes))
        }
    };
    Ok(half)
}
