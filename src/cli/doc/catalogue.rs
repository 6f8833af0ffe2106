//! What there is to describe: tine's own modules, plugins and keywords, and those in the user's
//! files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tine_utils::args::Param;

use crate::config::{Config, Setting};
use crate::loader::{Loader, PluginKind, Resolved, builtin_modules, collection_of};
use crate::template::{Engine, builtin_names};
use crate::value::{Dict, Origin, Value};
use crate::{action, dict, lookup, yaml};

/// On each line a type, a name and a summary. A keyword's summary starts with what may have it, and
/// its own type.
const SUMMARIES: &str = include_str!("summaries.txt");

/// The types whose files a project may have outside collections.
const LOCAL_KINDS: [(&str, PluginKind); 5] = [
    ("module", PluginKind::Module),
    ("callback", PluginKind::Callback),
    ("inventory", PluginKind::Inventory),
    ("lookup", PluginKind::Lookup),
    ("vars", PluginKind::Vars),
];

pub struct Entry {
    pub name: String,
    /// A plugin's file or a role's folder, which is read only when needed.
    pub file: Option<PathBuf>,
    own: Dict,
}

pub struct Catalogue(Arc<Engine>);

impl Catalogue {
    pub fn new(config: &Config) -> Catalogue {
        let config = Arc::new(config.clone());
        let loader = Arc::new(Loader::new(config.clone(), Default::default()));
        if let Some(folder) = config.path(Setting::PlaybookDir) {
            loader.add_collections_beside(folder);
            loader.add_plugins_beside(folder);
        }
        Catalogue(Engine::new(
            config,
            loader,
            Arc::new(lookup::Builtin::new()),
        ))
    }

    /// Sorted by name.
    pub fn entries(&self, kind: &str) -> Vec<Entry> {
        let of_file = |(name, file)| Entry {
            name,
            file: Some(file),
            own: Dict::new(),
        };
        let mut entries = Vec::from_iter(
            self.files(kind)
                .into_iter()
                .map(of_file)
                .chain(self.own(kind)),
        );
        entries.sort_by(|one, other| one.name.cmp(&other.name));
        entries.dedup_by(|one, other| one.name == other.name);
        entries
    }

    fn own(&self, kind: &str) -> Vec<Entry> {
        let summaries = || {
            SUMMARIES
                .lines()
                .filter_map(|line| line.strip_prefix(kind)?.strip_prefix(' ')?.split_once(' '))
        };
        let names = match kind {
            "module" => builtin_modules().collect(),
            "filter" => builtin_names(&self.0, PluginKind::Filter),
            "test" => builtin_names(&self.0, PluginKind::Test),
            _ => summaries().map(|(name, _)| name).collect(),
        };

        let entry = |name: &str| {
            let summary = summaries()
                .find(|(known, _)| *known == name)
                .map(|(_, summary)| summary.to_owned());
            let summary = summary.unwrap_or_else(|| format!("A {kind} that is built into tine"));
            match kind {
                "keyword" => Entry {
                    name: name.into(),
                    file: None,
                    own: keyword(&summary),
                },
                _ => Entry {
                    name: format!("ansible.builtin.{name}"),
                    file: None,
                    own: plugin(kind, name, summary, self.0.loader()),
                },
            }
        };
        names
            .into_iter()
            .filter(|name| name.starts_with(char::is_alphabetic))
            .map(entry)
            .collect()
    }

    fn files(&self, kind: &str) -> Vec<(String, PathBuf)> {
        let config = self.0.config();
        let loader = self.0.loader();
        let below = |folder: &Path, pattern: &str| {
            let paths = glob::glob(&format!(
                "{}/{pattern}",
                glob::Pattern::escape(&folder.to_string_lossy())
            ));
            let named = |path: PathBuf| {
                let name = if path.is_dir() {
                    path.file_name()
                } else {
                    path.file_stem()
                }?
                .to_str()?;
                let collection = collection_of(&path).map(|collection| format!("{collection}."));
                (!name.starts_with("__"))
                    .then(|| (collection.unwrap_or_default() + name, path.clone()))
            };
            Vec::from_iter(paths.into_iter().flatten().flatten().filter_map(named))
        };

        let (mut found, pattern) = match LOCAL_KINDS.iter().find(|(word, _)| *word == kind) {
            _ if kind == "role" => {
                let beside = config
                    .path(Setting::PlaybookDir)
                    .map(|folder| folder.join("roles"));
                let folders = beside
                    .as_deref()
                    .into_iter()
                    .chain(config.paths(Setting::RolesPath));
                (
                    folders.flat_map(|folder| below(folder, "*/")).collect(),
                    "roles/*/".into(),
                )
            }
            Some((_, local)) => {
                let folder = if kind == "module" { "modules" } else { kind };
                (
                    Vec::from_iter(loader.local_plugins(*local).files.clone()),
                    format!("plugins/{folder}/*.py"),
                )
            }
            None if matches!(kind, "filter" | "test") => {
                (Vec::new(), format!("plugins/{kind}/*.yml"))
            }
            None => (Vec::new(), format!("plugins/{kind}/*.py")),
        };

        for root in loader
            .places()
            .collections
            .iter()
            .map(PathBuf::as_path)
            .chain(config.paths(Setting::CollectionsPaths))
        {
            found.extend(below(
                &crate::galaxy::collections::folder_in(root),
                &format!("*/*/{pattern}"),
            ));
        }
        found
    }
}

fn keyword(line: &str) -> Dict {
    const OWNERS: [&str; 5] = ["Play", "Role", "Block", "Task", "Handler"];
    let mut parts = line.splitn(3, ' ');
    let [initials, kind, description] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let owners = OWNERS
        .into_iter()
        .filter(|owner| initials.contains(&owner[..1]));
    dict! { "applies_to" => Value::from_iter(owners), "description" => description, "type" => kind }
}

fn plugin(kind: &str, name: &str, summary: String, loader: &Loader) -> Dict {
    let mut documentation = dict! { "collection" => "ansible.builtin", "plugin_name" => format!("ansible.builtin.{name}") };
    documentation.insert("short_description", summary);
    if kind == "module" {
        let runs = if action::Route::of(&Resolved::builtin(name), loader).is_native() {
            "tine runs it natively."
        } else {
            "It needs an installed ansible-core."
        };
        let options = tine_utils::native::find(name)
            .into_iter()
            .flat_map(|module| &module.arguments.options);
        let options = options
            .filter(|it| !it.name.starts_with('_'))
            .map(|it| (&it.name, option(it)));
        documentation.update(&dict! { "module" => name, "description" => runs, "options" => Dict::from_iter(options) });
    }
    documentation
}

fn option(param: &Param) -> Dict {
    let mut option = dict! {
        "type" => param.kind.to_string(),
        "elements" => param.elements.as_ref().map(ToString::to_string),
        "required" => param.required,
        "default" => param.default.as_ref().map(Value::from_json),
        "choices" => Value::from_iter(param.choices.iter().map(Value::from_json)),
        "aliases" => Value::from_iter(&param.aliases),
    };
    option.retain(|key, value| {
        value.is_truthy() || (key.as_str() == Some("default") && !value.is_none())
    });
    option
}

fn read_yaml(text: &str) -> Value {
    yaml::load(
        text,
        &Origin::new("<documentation>"),
        yaml::Options::default(),
    )
    .unwrap_or_default()
}

impl Entry {
    /// A variable such as `DOCUMENTATION` in a plugin's source, or that key in the YAML beside it.
    pub fn section(&self, name: &str) -> Option<Value> {
        let file = self.file.as_ref()?;
        if let Ok(beside) = std::fs::read_to_string(file.with_extension("yml")) {
            return read_yaml(&beside).get(name).cloned();
        }

        let source = std::fs::read_to_string(file).ok()?;
        let rest = format!("\n{source}")
            .split_once(&format!("\n{name} ="))?
            .1
            .trim_start_matches([' ', 'r', 'u'])
            .to_owned();
        let quotes = rest
            .get(..3)
            .filter(|quotes| ["'''", "\"\"\""].contains(quotes))?;
        let text = rest[3..].split(quotes).next()?;
        Some(if name == "EXAMPLES" {
            text.into()
        } else {
            read_yaml(text)
        })
    }

    /// A role's specifications of arguments, by entry point.
    pub fn entry_points(&self) -> Option<Dict> {
        let meta = self
            .file
            .as_ref()
            .filter(|folder| folder.is_dir())?
            .join("meta");
        let files = [
            "argument_specs.yml",
            "argument_specs.yaml",
            "main.yml",
            "main.yaml",
        ]
        .map(|name| meta.join(name));

        let data = files
            .iter()
            .find_map(|file| std::fs::read_to_string(file).ok())
            .map(|text| read_yaml(&text));
        Some(
            data.and_then(|data| data.get("argument_specs")?.as_dict().cloned())
                .unwrap_or_default(),
        )
    }

    pub fn documentation(&self) -> Value {
        match self.entry_points() {
            Some(points) => points.get("main").cloned().unwrap_or_default(),
            None => self
                .section("DOCUMENTATION")
                .unwrap_or_else(|| self.own.clone().into()),
        }
    }

    /// In the shape of `ansible-doc --json`.
    pub fn as_data(&self, kind: &str) -> Dict {
        match kind {
            "keyword" => self.own.clone(),
            "role" => {
                let collection = self
                    .file
                    .as_deref()
                    .and_then(collection_of)
                    .unwrap_or_default();
                dict! { "collection" => collection, "entry_points" => self.entry_points(), "path" => self.file.as_ref() }
            }
            _ => dict! {
                "doc" => self.documentation(),
                "examples" => self.section("EXAMPLES"),
                "metadata" => Value::None,
                "return" => self.section("RETURN"),
            },
        }
    }
}
