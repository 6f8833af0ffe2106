//! The work of the filter `combine`. As in Ansible, it starts with the strongest dict.

use std::rc::Rc;

use foldhash::HashMap;

use super::lists::flatten;
use crate::error::Result;
use crate::template::limits::nested;
use crate::template::object::{Mapping, Object, Role};
use crate::value::Value;

pub struct Merge<'a> {
    pub recursive: bool,
    pub lists: &'a str,
}

/// The stronger dicts, merged. A weaker one joins them without a copy of all their entries.
struct Merged {
    /// Each with its place, counted from the end.
    entries: HashMap<Value, (usize, Object)>,
    places: usize,
    /// The result is a copy of this one, with other entries.
    model: Rc<Mapping>,
}

pub fn combine(terms: Vec<Object>, merge: &Merge) -> Result<Object> {
    let mut dicts = flatten(&terms.into(), 1.0, true)?;
    let strongest = dicts.pop().unwrap_or_else(|| Mapping::default().into());
    let Some(second) = dicts.pop() else {
        return Ok(strongest);
    };

    let both = merge.dicts(&second, &strongest)?;
    if dicts.is_empty() {
        return Ok(both.into());
    }

    let mut merged = Merged::of(both)?;
    for weaker in dicts.iter().rev() {
        merged.lay_over(weaker, merge)?;
    }
    merged.to_dict()
}

impl Merged {
    fn of(dict: Mapping) -> Result<Merged> {
        let from_the_end = dict.entries()?.into_iter().rev().enumerate();
        let entries = from_the_end.map(|(place, (key, value))| (key, (place, value)));
        Ok(Merged {
            entries: entries.collect(),
            places: dict.length()?,
            model: dict.into(),
        })
    }

    fn lay_over(&mut self, weaker: &Object, merge: &Merge) -> Result<()> {
        let Some(dict) = changeable(weaker) else {
            return refuse(weaker, "dict");
        };
        let entries = dict.entries()?;
        let may_be_equal = entries.len() == self.entries.len();
        if entries.is_empty() || (may_be_equal && weaker.equals(&self.to_dict()?)?) {
            return Ok(());
        }

        for (key, old) in entries.into_iter().rev() {
            let value = match self.entries.remove(&key) {
                Some((_, new)) => merge.values(&old, new)?,
                None => old,
            };
            self.entries.insert(key, (self.places, value));
            self.places += 1;
        }
        self.model = dict.clone();
        Ok(())
    }

    fn to_dict(&self) -> Result<Object> {
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_unstable_by_key(|(_, (place, _))| *place);

        let dict = self.model.copy()?;
        dict.clear();
        for (key, (_, value)) in entries.into_iter().rev() {
            dict.insert(key.clone(), value.clone())?;
        }
        Ok(dict.into())
    }
}

/// Ansible merges no dict that is read-only.
fn changeable(object: &Object) -> Option<&Rc<Mapping>> {
    match object {
        Object::Dict(dict) if !matches!(dict.role(), Role::Hosts | Role::Host) => Some(dict),
        _ => None,
    }
}

fn refuse<T>(weaker: &Object, right: &str) -> Result<T> {
    let left = weaker.type_name();
    fail!("failed to combine variables, expected dicts but got a '{left}' and a '{right}'.")
}

impl Merge<'_> {
    fn dicts(&self, weaker: &Object, stronger: &Object) -> Result<Mapping> {
        if !matches!(
            self.lists,
            "replace" | "keep" | "append" | "prepend" | "append_rp" | "prepend_rp"
        ) {
            fail!(
                "'list_merge' argument must be replace, keep, append, prepend, append_rp or prepend_rp"
            );
        }
        let Some((ours, theirs)) = changeable(weaker).zip(changeable(stronger)) else {
            return refuse(weaker, stronger.type_name());
        };
        let additions = theirs.entries()?;
        // Ansible takes equal dicts for one, so their lists are not appended to themselves.
        if ours.entries()?.is_empty() || weaker.equals(stronger)? {
            return theirs.copy();
        }

        let merged = ours.copy()?;
        for (key, new) in additions {
            let value = match merged.get(&key)? {
                Some(old) => self.values(&old, new)?,
                None => new,
            };
            merged.insert(key, value)?;
        }
        Ok(merged)
    }

    /// For a key that both dicts have.
    fn values(&self, old: &Object, new: Object) -> Result<Object> {
        match (old, &new) {
            _ if self.recursive && changeable(old).and(changeable(&new)).is_some() => {
                nested(|| self.dicts(old, &new).map(Object::from))
            }
            (Object::List(_), Object::List(_)) => self.lists(old, &new),
            _ => Ok(new),
        }
    }

    fn lists(&self, old: &Object, new: &Object) -> Result<Object> {
        let only_in_old = || {
            let kept = old
                .items()?
                .into_iter()
                .map(|item| Ok((!new.contains(&item)?).then_some(item)));
            kept.filter_map(Result::transpose)
                .collect::<Result<Object>>()
        };
        match self.lists {
            "keep" => Ok(old.clone()),
            "append" => old.add(new),
            "prepend" => new.add(old),
            "append_rp" => only_in_old()?.add(new),
            "prepend_rp" => new.add(&only_in_old()?),
            _ => Ok(new.clone()),
        }
    }
}
