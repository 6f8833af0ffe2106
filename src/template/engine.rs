//! What all templates of a process share: settings, plugins and the cache of parses.

use std::hash::Hash;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::deprecations::Deprecations;
use super::foreign::{self, Plugin};
use super::syntax::tree::Template;
use super::syntax::{self, Extensions, Source, Syntax};
use super::text_mode::TextMode;
use super::{Plugins, collections, lookups};
use crate::config::{Change, Config, Setting};
use crate::error::Result;
use crate::event;
use crate::loader::{Loader, PluginKind};
use crate::value::Str;

/// Each only adds tags. A template fails on one that tine lacks.
const JINJAS_EXTENSIONS: &str = "debug DebugExtension do ExprStmtExtension i18n InternationalizationExtension \
    loopcontrols LoopControlExtension";

pub struct Engine {
    config: Arc<Config>,
    loader: Arc<Loader>,
    plugins: Arc<dyn Plugins>,
    extensions: Extensions,
    pub(super) reports_untrusted: bool,
    pub(super) deprecations: Deprecations,
    text_mode: Option<TextMode>,
    strings: Cache<Str, Arc<Template>>,
    expressions: Cache<Str, Arc<Template>>,
    files: Cache<(Str, Syntax), Arc<Template>>,
    /// By kind of plugin and the name that a template uses.
    installed: Cache<(&'static str, Str), Str>,
    foreign: Cache<(PluginKind, Str), Option<Plugin>>,
}

impl Engine {
    pub fn new(config: Arc<Config>, loader: Arc<Loader>, plugins: Arc<dyn Plugins>) -> Arc<Engine> {
        let has = |names: [&str; 2]| {
            config
                .words(Setting::Jinja2Extensions)
                .any(|name| names.contains(&name))
        };
        let extensions = Extensions {
            do_statement: has(["jinja2.ext.do", "jinja2.ext.ExprStmtExtension"]),
            loop_controls: has(["jinja2.ext.loopcontrols", "jinja2.ext.LoopControlExtension"]),
        };
        let is_own = |name: &&str| {
            JINJAS_EXTENSIONS
                .split(' ')
                .any(|it| name.strip_prefix("jinja2.ext.") == Some(it))
        };
        for name in config
            .words(Setting::Jinja2Extensions)
            .filter(|it| !is_own(it))
        {
            event::warn(format!(
                "tine cannot load the Jinja extension '{name}', so templates may differ."
            ));
        }

        let (strings, expressions, files, installed) =
            (Cache::new(), Cache::new(), Cache::new(), Cache::new());
        Arc::new(Engine {
            reports_untrusted: config.has(Change::NativeValues)
                && config.text(Setting::TemplarUntrustedTemplateBehavior) != "ignore",
            deprecations: Deprecations::of(&config),
            text_mode: TextMode::of(&config),
            config,
            loader,
            plugins,
            extensions,
            strings,
            expressions,
            files,
            installed,
            foreign: Cache::new(),
        })
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.config
    }

    pub fn loader(&self) -> &Arc<Loader> {
        &self.loader
    }

    pub fn plugins(&self) -> &Arc<dyn Plugins> {
        &self.plugins
    }

    pub(super) fn text_mode(&self) -> Option<&TextMode> {
        self.text_mode.as_ref()
    }

    /// What a plugin of a collection is called after all redirects, if it is installed.
    pub(super) fn installed_name(&self, kind: &'static str, name: &str) -> Option<Str> {
        // A miss is not remembered, since a later playbook may bring the collection.
        let find = || {
            collections::installed_name(&self.loader, kind, name)
                .map(Str::from)
                .ok_or(())
        };
        self.installed.get(&(kind, name.into()), find).ok()
    }

    /// Whether there may be such a lookup, as far as can be told without Python.
    pub fn may_have_lookup(&self, name: &str) -> Result<bool> {
        Ok(lookups::native_name(self, name).is_some()
            || foreign::may_exist(&self.loader, PluginKind::Lookup, name)?)
    }

    /// Remembers what Python says of a name, unless that is that there is no such plugin yet.
    pub(super) fn foreign_plugin(
        &self,
        kind: PluginKind,
        name: &str,
        ask: impl FnOnce() -> Result<Option<Option<Plugin>>>,
    ) -> Result<Option<Plugin>> {
        self.foreign
            .get(&(kind, name.into()), || ask().map_err(Some)?.ok_or(None))
            .or_else(|error| error.map_or(Ok(None), Err))
    }

    pub(super) fn parse_string(&self, text: &Str) -> Result<Arc<Template>> {
        self.strings.get(text, || {
            self.compile(text, Source::Inline, &Syntax::default())
        })
    }

    pub(super) fn parse_expression(&self, text: &Str) -> Result<Arc<Template>> {
        self.expressions.get(text, || {
            self.compile(text, Source::Expression, &Syntax::default())
        })
    }

    pub(super) fn parse_file(
        &self,
        text: &Str,
        source: Source,
        syntax: &Syntax,
    ) -> Result<Arc<Template>> {
        let parse = || self.compile(text, source, syntax);
        // Only here does the same text read differently at the top and when included.
        if text.starts_with("#jinja2:") && source == Source::Included {
            return parse();
        }
        self.files.get(&(text.clone(), syntax.clone()), parse)
    }

    /// As Jinja does, it refuses an unknown filter or test that is not within an `if`.
    fn compile(&self, text: &Str, source: Source, syntax: &Syntax) -> Result<Arc<Template>> {
        let template = self.parse(text, source, syntax)?;
        // Before 2.19, a condition stands within an `if`.
        if source != Source::Expression || self.text_mode.is_none() {
            let origin_of_line = |line| match source.is_file() {
                true => text.origin().map(|file| file.at(line, 0)),
                false => text.origin().cloned(),
            };
            super::uses::check_names(self, &template.body, origin_of_line)?;
        }
        Ok(template)
    }

    pub(super) fn parse(
        &self,
        text: &Str,
        source: Source,
        syntax: &Syntax,
    ) -> Result<Arc<Template>> {
        syntax::parse(text, source, syntax, self.extensions)
            .map(Arc::new)
            .map_err(|error| error.located(source, text.origin()))
    }
}

struct Cache<K, V>(RwLock<HashMap<K, V>>);

impl<K: Clone + Eq + Hash, V: Clone> Cache<K, V> {
    fn new() -> Self {
        Cache(RwLock::default())
    }

    fn get<E>(&self, key: &K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        if let Some(known) = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(key)
        {
            return Ok(known.clone());
        }
        let made = make()?;
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key.clone(), made.clone());
        Ok(made)
    }
}
