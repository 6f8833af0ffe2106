//! What all templates of a process share: settings, plugins and the cache of parses.

use std::hash::Hash;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::Plugins;
use super::syntax::tree::Template;
use super::syntax::{self, Extensions, Source, Syntax};
use crate::config::{Config, Setting};
use crate::error::Result;
use crate::loader::Loader;
use crate::value::Str;

pub struct Engine {
    config: Arc<Config>,
    loader: Arc<Loader>,
    plugins: Arc<dyn Plugins>,
    extensions: Extensions,
    strings: Cache<Str>,
    expressions: Cache<Str>,
    files: Cache<(Str, Syntax)>,
}

impl Engine {
    pub fn new(config: Arc<Config>, loader: Arc<Loader>, plugins: Arc<dyn Plugins>) -> Arc<Engine> {
        let has = |names: [&str; 2]| config.words(Setting::Jinja2Extensions).any(|name| names.contains(&name));
        let extensions = Extensions {
            do_statement: has(["jinja2.ext.do", "jinja2.ext.ExprStmtExtension"]),
            loop_controls: has(["jinja2.ext.loopcontrols", "jinja2.ext.LoopControlExtension"]),
        };
        let (strings, expressions, files) = (Cache::new(), Cache::new(), Cache::new());
        Arc::new(Engine { config, loader, plugins, extensions, strings, expressions, files })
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

    pub(super) fn parse_string(&self, text: &Str) -> Result<Arc<Template>> {
        self.strings.get(text, || self.parse(text, Source::Inline, &Syntax::default()))
    }

    pub(super) fn parse_expression(&self, text: &Str) -> Result<Arc<Template>> {
        self.expressions.get(text, || self.parse(text, Source::Expression, &Syntax::default()))
    }

    pub(super) fn parse_file(&self, text: &Str, source: Source, syntax: &Syntax) -> Result<Arc<Template>> {
        let parse = || self.parse(text, source, syntax);
        // Only here does the same text read differently at the top and when included.
        if text.starts_with("#jinja2:") && source == Source::Included {
            return parse().map(Arc::new);
        }
        self.files.get(&(text.clone(), syntax.clone()), parse)
    }

    fn parse(&self, text: &Str, source: Source, syntax: &Syntax) -> Result<Template> {
        syntax::parse(text, source, syntax, self.extensions).map_err(|error| error.located(source, text.origin()))
    }
}

struct Cache<K>(RwLock<HashMap<K, Arc<Template>>>);

impl<K: Clone + Eq + Hash> Cache<K> {
    fn new() -> Self {
        Cache(RwLock::default())
    }

    fn get(&self, key: &K, parse: impl FnOnce() -> Result<Template>) -> Result<Arc<Template>> {
        if let Some(template) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(key) {
            return Ok(template.clone());
        }
        let template = Arc::new(parse()?);
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key.clone(), template.clone());
        Ok(template)
    }
}
