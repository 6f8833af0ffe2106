//! Lists, tuples and ranges.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::slot::{self, Slot};
use super::{Mapping, Object};
use crate::template::Variables;
use crate::template::eval::Scope;
use crate::template::limits::with_stack;
use crate::value::{List, Value};

/// A list that a template may change. It reads through to the variable's own list for as long as it
/// can.
#[derive(Clone)]
pub struct Sequence {
    items: RefCell<Items>,
    /// Written out in the template, or cut from and joined of such lists.
    is_literal: bool,
    /// Before 2.19, what `keys()`, `values()` and `items()` gave was no list.
    view: Option<View>,
}

#[derive(Clone)]
pub struct View {
    pub type_name: &'static str,
    pub dict: Rc<Mapping>,
}

#[derive(Clone, Default)]
struct Items {
    stored: Option<Stored>,
    /// In use once `stored` is gone.
    own: Vec<Slot>,
}

#[derive(Clone)]
struct Stored {
    list: List,
    scope: Option<Scope>,
    opened: HashMap<usize, Object>,
}

// A loop can nest lists without limit, and dropping them goes down through all.
impl Drop for Items {
    fn drop(&mut self) {
        with_stack(|| self.own.clear());
    }
}

impl Drop for Tuple {
    fn drop(&mut self) {
        with_stack(|| self.items.clear());
    }
}

impl Sequence {
    pub fn stored(list: List, scope: Option<Scope>) -> Sequence {
        let stored = Stored {
            list,
            scope,
            opened: HashMap::default(),
        };
        Sequence {
            items: RefCell::new(Items {
                stored: Some(stored),
                own: Vec::new(),
            }),
            is_literal: false,
            view: None,
        }
    }

    pub fn into_view(self, view: View) -> Sequence {
        Sequence {
            view: Some(view),
            ..self
        }
    }

    pub fn into_literal(self) -> Sequence {
        Sequence {
            is_literal: true,
            ..self
        }
    }

    pub fn is_literal(&self) -> bool {
        self.is_literal
    }

    pub(super) fn copy_literals(self, scope: &Scope) -> Sequence {
        self.slots().iter_mut().for_each(|slot| slot.lend(scope));
        Sequence {
            is_literal: false,
            ..self
        }
    }

    pub fn length(&self) -> usize {
        let items = self.items.borrow();
        items
            .stored
            .as_ref()
            .map_or(items.own.len(), |stored| stored.list.len())
    }

    pub fn get(&self, index: usize) -> Option<Object> {
        let mut items = self.items.borrow_mut();
        let Some(Stored {
            list,
            scope,
            opened,
        }) = &mut items.stored
        else {
            return items.own.get_mut(index).map(Slot::get);
        };
        let value = list.get(index)?;
        if !slot::has_identity(value) {
            return Some(value.into());
        }
        Some(
            opened
                .entry(index)
                .or_insert_with(|| slot::open(value, scope.as_ref()))
                .clone(),
        )
    }

    pub fn items(&self) -> Vec<Object> {
        self.slots().iter_mut().map(Slot::get).collect()
    }

    /// The items that have been read, or put in, in any order.
    pub fn opened(&self) -> Vec<Object> {
        let items = self.items.borrow();
        let read = items
            .stored
            .iter()
            .flat_map(|it| it.opened.values().cloned());
        read.chain(items.own.iter().filter_map(Slot::opened))
            .collect()
    }

    /// The first items, as far as they need no rendering and cannot have been changed. A list that
    /// is built up by adding to a variable has only few others.
    pub fn untouched_start(&self) -> Vec<Value> {
        let slots = self.slots();
        slots.iter().map_while(Slot::untouched).cloned().collect()
    }

    /// The variable's own list, if it needs no rendering and nothing in it can have been changed.
    pub fn untouched(&self) -> Option<List> {
        let items = self.items.borrow();
        items
            .stored
            .as_ref()
            .filter(|it| it.opened.is_empty() && it.list.is_plain())
            .map(|it| it.list.clone())
    }

    /// The variable's own list, if it is the task's to render and nothing in it has been read.
    pub fn unread(&self, variables: &Arc<dyn Variables>) -> Option<List> {
        let items = self.items.borrow();
        let is_ours = |scope: &Scope| Arc::ptr_eq(scope.templar().variables(), variables);
        items
            .stored
            .as_ref()
            .filter(|it| it.opened.is_empty() && it.scope.as_ref().is_some_and(is_ours))
            .map(|it| it.list.clone())
    }

    fn slots(&self) -> RefMut<'_, Vec<Slot>> {
        let mut items = self.items.borrow_mut();
        if let Some(Stored {
            list,
            scope,
            mut opened,
        }) = items.stored.take()
        {
            let slot = |(index, value)| {
                opened
                    .remove(&index)
                    .map_or_else(|| Slot::stored(value, scope.as_ref()), Slot::Ready)
            };
            items.own = list.iter().enumerate().map(slot).collect();
        }
        RefMut::map(items, |items| &mut items.own)
    }

    fn of_slots(own: Vec<Slot>, is_literal: bool) -> Sequence {
        Sequence {
            items: RefCell::new(Items { stored: None, own }),
            is_literal,
            view: None,
        }
    }

    /// A new list of the items at these places, still unrendered.
    pub fn pick(&self, indexes: impl Iterator<Item = usize>) -> Sequence {
        let slots = self.slots();
        Sequence::of_slots(
            indexes
                .filter_map(|index| slots.get(index).cloned())
                .collect(),
            self.is_literal,
        )
    }

    pub fn copy(&self) -> Sequence {
        self.pick(0..self.length())
    }

    pub(super) fn followed_by(&self, other: &Sequence) -> Sequence {
        let joined = Sequence {
            is_literal: self.is_literal && other.is_literal,
            ..self.copy()
        };
        joined.extend(other);
        joined
    }

    pub fn extend(&self, other: &Sequence) {
        let added = other.slots().clone();
        self.slots().extend(added);
    }

    pub fn insert(&self, index: usize, item: Object) {
        self.slots().insert(index, Slot::Ready(item));
    }

    pub fn remove(&self, index: usize) -> Object {
        let mut slot = self.slots().remove(index);
        slot.get()
    }

    pub fn replace_all(&self, other: Sequence) {
        self.items.swap(&other.items);
    }
}

impl Object {
    pub fn as_view(&self) -> Option<&View> {
        match self {
            Object::List(list) => list.view.as_ref(),
            _ => None,
        }
    }

    /// A view became a list when a filter returned it, or a template put it out.
    pub fn unrolled(self) -> Object {
        match &self {
            Object::List(list) if list.view.is_some() => list.copy().into(),
            _ => self,
        }
    }
}

impl FromIterator<Object> for Sequence {
    fn from_iter<I: IntoIterator<Item = Object>>(items: I) -> Sequence {
        Sequence::of_slots(items.into_iter().map(Slot::Ready).collect(), false)
    }
}

pub struct Tuple {
    pub items: Vec<Object>,
    /// The names of a named tuple's items.
    pub fields: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub struct Range {
    pub start: i64,
    pub stop: i64,
    /// Never zero.
    pub step: i64,
}

impl Range {
    pub fn length(&self) -> usize {
        let ascends = self.step > 0;
        if (self.start < self.stop) != ascends {
            return 0;
        }
        self.start
            .abs_diff(self.stop)
            .div_ceil(self.step.unsigned_abs()) as usize
    }

    pub fn at(&self, index: usize) -> i64 {
        self.start
            .wrapping_add(self.step.wrapping_mul(index as i64))
    }

    pub fn contains(&self, number: i64) -> bool {
        let (distance, step) = (
            i128::from(number) - i128::from(self.start),
            i128::from(self.step),
        );
        distance % step == 0 && (0..self.length() as i128).contains(&(distance / step))
    }
}
