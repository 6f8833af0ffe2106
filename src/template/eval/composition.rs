//! Templates that use other files: `include`, `import`, and `extends` with its blocks.

use std::fs;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use super::{Env, Frame, Output, Place, Scope};
use crate::error::{Error, Result};
use crate::template::function::Arguments;
use crate::template::limits::nested;
use crate::template::object::{Dynamic, Object};
use crate::template::syntax::Source;
use crate::template::syntax::tree::{Block, Imported, Template};
use crate::value::{Origin, Str};

#[derive(Default)]
pub struct Inheritance {
    /// The blocks of each template so far, the child's before its parent's.
    blocks: Vec<(Arc<Block>, Place)>,
    /// The template's own names, which are all that a block sees unless it is `scoped`.
    top: Weak<Frame>,
    /// Set by `extends`, with how much output there was by then. The child's later output is
    /// dropped.
    parent: Option<(Loaded, usize)>,
}

type Loaded = (Arc<Template>, Place);

impl Env {
    /// Runs a whole template, and then each that it extends.
    pub(super) fn template(&self, template: &Template, output: &mut Output) -> Result<()> {
        {
            let mut inheritance = self.unit.inheritance.borrow_mut();
            inheritance.blocks.extend(
                template
                    .blocks
                    .iter()
                    .map(|block| (block.clone(), self.place.clone())),
            );
            inheritance.top = Rc::downgrade(&self.frame);
        }
        self.looking_up(&template.looked_up, || self.body(&template.body, output))?;
        let Some(((parent, place), kept)) = self.unit.inheritance.borrow_mut().parent.take() else {
            return Ok(());
        };
        output.truncate(kept);
        nested(|| {
            Env {
                place,
                ..self.clone()
            }
            .template(&parent, output)
        })
    }

    pub(super) fn extend(&self, name: &Object, output: &Output) -> Result<()> {
        let parent = (self.require(name)?, output.len());
        if self
            .unit
            .inheritance
            .borrow_mut()
            .parent
            .replace(parent)
            .is_some()
        {
            fail!("extended multiple times");
        }
        Ok(())
    }

    pub(super) fn block(&self, block: &Block, output: &mut Output) -> Result<()> {
        if self.unit.inheritance.borrow().parent.is_some() {
            return Ok(());
        }
        let env = if block.scoped && self.scope().manner().is_some() {
            self.inner()
        } else if block.scoped {
            self.over(self.snapshot())
        } else {
            self.top()
        };
        BlockReference {
            env,
            name: block.name.clone(),
            level: 0,
        }
        .render(output)
    }

    fn top(&self) -> Env {
        Env {
            frame: self
                .unit
                .inheritance
                .borrow()
                .top
                .upgrade()
                .unwrap_or_default(),
            ..self.clone()
        }
    }

    /// `self`, whose attributes are the blocks.
    pub(super) fn blocks(&self) -> Object {
        Object::dynamic(Blocks(self.top().captured()))
    }

    pub(super) fn include(
        &self,
        name: &Object,
        ignore_missing: bool,
        with_context: bool,
        output: &mut Output,
    ) -> Result<()> {
        let loaded = if ignore_missing {
            self.load(name)?
        } else {
            Some(self.require(name)?)
        };
        loaded.map_or(Ok(()), |loaded| {
            self.run_file(loaded, with_context, output).map(drop)
        })
    }

    pub(super) fn import(
        &self,
        file: &Object,
        imported: &Imported,
        with_context: bool,
    ) -> Result<()> {
        let loaded = self.require(file)?;
        let module = if with_context {
            self.module(loaded, true)?
        } else {
            self.shared_module(loaded)?
        };
        match imported {
            Imported::Module(target) => self.assign(target, Object::Dynamic(module)),
            Imported::Names(names) => names.iter().try_for_each(|(name, alias)| {
                let lacking = format!(
                    "the template {} does not export the requested name '{name}'",
                    file.repr()?
                );
                self.set(
                    alias,
                    module
                        .clone()
                        .attribute(name)?
                        .unwrap_or_else(|| Object::undefined(lacking)),
                );
                Ok(())
            }),
        }
    }

    fn module(&self, loaded: Loaded, with_context: bool) -> Result<Rc<Module>> {
        let mut output = Output::new();
        let env = self.run_file(loaded, with_context, &mut output)?.captured();
        Ok(Rc::new(Module { env, output }))
    }

    fn shared_module(&self, loaded: Loaded) -> Result<Rc<Module>> {
        let (modules, text) = (&self.unit.context.modules, loaded.1.text.clone());
        let known = modules.borrow().get(&text).cloned();
        let module = known.map_or_else(|| self.module(loaded, false), Ok)?;
        modules.borrow_mut().insert(text, module.clone());
        Ok(module)
    }

    fn run_file(
        &self,
        (template, place): Loaded,
        with_context: bool,
        output: &mut Output,
    ) -> Result<Env> {
        let sees_variables = with_context && self.unit.sees_variables;
        let env = Env::new(
            &self.unit.context,
            sees_variables,
            with_context.then(|| self.snapshot()),
            place,
        );
        nested(|| env.template(&template, output))?;
        Ok(env)
    }

    fn include_path(&self) -> Arc<[PathBuf]> {
        let templar = self.scope().templar();
        templar
            .include_path
            .clone()
            .unwrap_or_else(|| [templar.engine().loader().basedir()].into())
    }

    fn require(&self, name: &Object) -> Result<Loaded> {
        match self.load(name)? {
            Some(loaded) => Ok(loaded),
            None => {
                let folders: Vec<_> = self
                    .include_path()
                    .iter()
                    .map(|folder| format!("'{}'", folder.display()))
                    .collect();
                fail!(
                    "{} not found in search paths: {}",
                    name.repr()?,
                    folders.join(", ")
                )
            }
        }
    }

    /// The first file that exists, of one name or a list. As in Jinja, no name leads out of the
    /// folders searched.
    fn load(&self, names: &Object) -> Result<Option<Loaded>> {
        let names = if names.as_str().is_some() {
            vec![names.clone()]
        } else {
            names.items_with_markers()?
        };
        let names = names
            .iter()
            .filter_map(Object::as_str)
            .filter(|name| name.split('/').all(|part| part != ".."));
        let folders = self.include_path();
        let mut paths = names.flat_map(|name| {
            folders
                .iter()
                .map(|folder| folder.join(name.trim_start_matches('/')))
        });
        let Some(path) = paths.find(|path| path.is_file()) else {
            return Ok(None);
        };
        crate::rehearsal::note_source(&path)?;
        self.scope().note_other_file();
        let text = fs::read_to_string(&path).map_err(|error| Error::io(&path, &error))?;
        let text = Str::trusted(text, Origin::of_file(&path));
        let template = self.scope().engine().parse_file(
            &text,
            Source::Included,
            &self.unit.context.template.syntax,
        )?;
        Ok(Some((
            template,
            Place {
                text,
                is_file: true,
            },
        )))
    }
}

/// What `{% import %}` yields.
pub struct Module {
    env: Env,
    pub(super) output: Output,
}

impl Dynamic for Module {
    fn type_name(&self) -> &'static str {
        "TemplateModule"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        Ok(self.env.frame.get(name).filter(|_| !name.starts_with('_')))
    }

    fn text(&self) -> Result<String> {
        Ok(self
            .env
            .scope()
            .join(self.output.clone())
            .to_text()?
            .to_string())
    }
}

struct Blocks(Env);

impl Dynamic for Blocks {
    fn type_name(&self) -> &'static str {
        "TemplateReference"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        let reference = BlockReference {
            env: self.0.clone(),
            name: name.into(),
            level: 0,
        };
        Ok(reference.find().map(|_| Object::dynamic(reference)))
    }
}

/// One version of a block: at level 0 the child's, and above it what `super()` gives.
struct BlockReference {
    env: Env,
    name: Str,
    level: usize,
}

impl BlockReference {
    fn find(&self) -> Option<(Arc<Block>, Place)> {
        let inheritance = self.env.unit.inheritance.borrow();
        inheritance
            .blocks
            .iter()
            .filter(|(block, _)| block.name == self.name)
            .nth(self.level)
            .cloned()
    }

    fn parent(&self) -> Object {
        Object::dynamic(BlockReference {
            env: self.env.clone(),
            name: self.name.clone(),
            level: self.level + 1,
        })
    }

    fn render(&self, output: &mut Output) -> Result<()> {
        let Some((block, place)) = self.find() else {
            fail!("there is no parent block called '{}'.", self.name)
        };
        if block.required && self.level == 0 {
            fail!("Required block '{}' not found", self.name);
        }
        let env = Env {
            place,
            ..self.env.inner()
        };
        env.set(&"super".into(), self.parent());
        nested(|| env.body(&block.body, output)).map(drop)
    }
}

impl Dynamic for BlockReference {
    fn type_name(&self) -> &'static str {
        "BlockReference"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        Ok((name == "super").then(|| self.parent()))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, scope: &Scope, _: Arguments) -> Result<Object> {
        let mut output = Output::new();
        self.render(&mut output)?;
        Ok(scope.join(output))
    }
}
