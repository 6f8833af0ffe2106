//! `{% for %}` and its `loop` variable.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use super::statement::Flow;
use super::{Env, Output, Scope};
use crate::error::Result;
use crate::template::function::{Arguments, Bound, Function, Rest};
use crate::template::limits::{check_items, nested};
use crate::template::object::{Dynamic, Object};
use crate::template::syntax::tree::For;
use crate::value::Str;

/// Items are read, and tested, one at a time: the body may add to the list, or change what the test
/// sees.
struct Loop {
    node: Arc<For>,
    env: Env,
    /// A list, a tuple or a range.
    items: Object,
    depth: usize,
    index: Cell<usize>,
    /// With an `if`, how many items have been tested, and those that passed.
    tested: Cell<usize>,
    passed: RefCell<Vec<Object>>,
    last_changed: RefCell<Option<Object>>,
}

impl Env {
    pub(super) fn for_loop(
        &self,
        node: &Arc<For>,
        items: Object,
        depth: usize,
        output: &mut Output,
    ) -> Result<Flow> {
        static LOOP: LazyLock<Str> = LazyLock::new(|| "loop".into());
        let dict = match &items {
            Object::Dict(dict) => Some(dict.clone()),
            other => other.as_view().map(|view| view.dict.clone()),
        };
        let dict = dict.filter(|it| !it.is_fetched());

        let state = Rc::new(Loop {
            node: node.clone(),
            env: self.clone(),
            items: if items.is_sequence() {
                items
            } else {
                items.items_with_markers()?.into()
            },
            depth,
            index: Cell::new(0),
            tested: Cell::new(0),
            passed: RefCell::default(),
            last_changed: RefCell::default(),
        });
        let mut completed_once = false;
        while let Some(item) = state.item(state.index.get())? {
            let inner = self.inner();
            inner.assign(&node.target, item)?;
            if node.sets_loop {
                inner.set(&LOOP, Object::Dynamic(state.clone()));
            }
            match inner.body(&node.body, output)? {
                Flow::Break => break,
                flow => completed_once |= flow == Flow::Done,
            }
            if let Some(dict) = &dict
                && dict.length()? != state.items.length()?
            {
                fail!("dictionary changed size during iteration");
            }
            state.index.set(check_items(state.index.get() + 1)?);
        }
        if completed_once || node.otherwise.is_empty() {
            Ok(Flow::Done)
        } else {
            self.inner().body(&node.otherwise, output)
        }
    }
}

impl Loop {
    fn item(&self, index: usize) -> Result<Option<Object>> {
        let Some(condition) = &self.node.condition else {
            return Ok(self.items.at(index));
        };
        while self.passed.borrow().len() <= index {
            let Some(candidate) = self.items.at(check_items(self.tested.get())?) else {
                return Ok(None);
            };
            self.tested.set(self.tested.get() + 1);
            let inner = self.env.inner();
            inner.assign(&self.node.target, candidate.clone())?;
            if inner.holds(condition)? {
                self.passed.borrow_mut().push(candidate);
            }
        }
        Ok(self.passed.borrow().get(index).cloned())
    }

    fn length(&self) -> Result<usize> {
        if self.node.condition.is_none() {
            return self.items.length();
        }
        self.item(usize::MAX)?;
        Ok(self.passed.borrow().len())
    }

    fn cycle(&self, choices: &[Object]) -> Result<Object> {
        if choices.is_empty() {
            fail!("no items for cycling given");
        }
        Ok(choices[self.index.get() % choices.len()].clone())
    }

    fn changed(&self, values: Object) -> Result<bool> {
        let previous = self.last_changed.replace(Some(values.clone()));
        Ok(!previous.map_or(Ok(false), |previous| previous.equals(&values))?)
    }
}

const METHODS: &[Function] = functions! {
    "cycle"(this: Object, choices: Rest) => this.downcast::<Loop>().map(|it| it.cycle(&choices.0)).transpose()?;
    "changed"(this: Object, values: Rest) => this.downcast::<Loop>().map(|it| it.changed(values.0.into())).transpose()?;
};

impl Dynamic for Loop {
    fn type_name(&self) -> &'static str {
        "LoopContext"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        let index = self.index.get();
        let neighbour = |index: Option<usize>, which: &str| -> Result<Object> {
            let item = index.map(|index| self.item(index)).transpose()?.flatten();
            Ok(item.unwrap_or_else(|| Object::undefined(format!("there is no {which} item"))))
        };
        Ok(Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "first" => (index == 0).into(),
            "last" => self.item(index + 1)?.is_none().into(),
            "length" => self.length()?.into(),
            "revindex" => self.length()?.saturating_sub(index).into(),
            "revindex0" => self.length()?.saturating_sub(index + 1).into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => neighbour(index.checked_sub(1), "previous")?,
            "nextitem" => neighbour(Some(index + 1), "next")?,
            _ => return Ok(Bound::method(METHODS, name, || Object::Dynamic(self))),
        }))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, scope: &Scope, arguments: Arguments) -> Result<Object> {
        let ([items], true) = (&arguments.positional[..], self.node.recursive) else {
            fail!("Only a loop that is marked 'recursive' can be called, and with one argument.")
        };
        let mut output = Output::new();
        nested(|| {
            self.env
                .for_loop(&self.node, items.clone(), self.depth + 1, &mut output)
        })?;
        Ok(scope.join(output))
    }

    fn text(&self) -> Result<String> {
        Ok(format!(
            "<LoopContext {}/{}>",
            self.index.get() + 1,
            self.length()?
        ))
    }
}
