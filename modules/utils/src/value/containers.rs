//! Lists and dicts: shared until someone changes one, who then gets a copy.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use indexmap::{Equivalent, IndexMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Origin, Value};

type Entries = IndexMap<Value, Value, foldhash::fast::RandomState>;

/// Contents that are copied on write, with the remembered answer of [`Value::is_plain`].
#[derive(Clone, Default)]
struct Shared<T>(Arc<(T, OnceLock<bool>)>);

impl<T: Clone> Shared<T> {
    fn new(contents: T) -> Self {
        Shared(Arc::new((contents, OnceLock::new())))
    }

    fn get(&self) -> &T {
        &self.0.0
    }

    fn get_mut(&mut self) -> &mut T {
        let (contents, plain) = Arc::make_mut(&mut self.0);
        plain.take();
        contents
    }

    fn into_inner(self) -> T {
        Arc::unwrap_or_clone(self.0).0
    }

    fn is_plain(&self, look: impl FnOnce() -> bool) -> bool {
        *self.0.1.get_or_init(look)
    }
}

impl<T: Clone + Serialize> Serialize for Shared<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

impl<'de, T: Clone + Deserialize<'de>> Deserialize<'de> for Shared<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Shared::new)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct List(Shared<Vec<Value>>);

impl List {
    pub fn new() -> List {
        List::default()
    }

    pub fn items_mut(&mut self) -> &mut Vec<Value> {
        self.0.get_mut()
    }

    pub fn push(&mut self, item: impl Into<Value>) {
        self.items_mut().push(item.into());
    }

    pub fn into_vec(self) -> Vec<Value> {
        self.0.into_inner()
    }

    pub fn is_plain(&self) -> bool {
        self.0.is_plain(|| self.iter().all(Value::is_plain))
    }

    /// Whether both are the very same list, as Python's `is` asks.
    pub fn is_same(&self, other: &List) -> bool {
        Arc::ptr_eq(&self.0.0, &other.0.0)
    }
}

impl Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.0.get()
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> List {
        List(Shared::new(items))
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> List {
        List::from(items.into_iter().map(Into::into).collect::<Vec<_>>())
    }
}

impl<'a> IntoIterator for &'a List {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for List {
    fn eq(&self, other: &List) -> bool {
        self.is_same(other) || self[..] == other[..]
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self[..].fmt(f)
    }
}

/// Keeps the order of insertion. Keys are equal as in Python, so `1`, `1.0` and `true` are one key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dict(Shared<Entries>);

/// Finds a string key without building a [`Value`].
#[derive(Hash)]
struct Name<'a>(&'a str);

impl Equivalent<Value> for Name<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self.0)
    }
}

impl Dict {
    pub fn new() -> Dict {
        Dict::default()
    }

    pub fn len(&self) -> usize {
        self.0.get().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get().get(&Name(name))
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.0.get_mut().get_mut(&Name(name))
    }

    /// Like [`Dict::get`], for a key of any type.
    pub fn get_value(&self, key: &Value) -> Option<&Value> {
        self.0.get().get(key)
    }

    /// The stored key, which knows where it was written, and its value.
    pub fn get_entry(&self, name: &str) -> Option<(&Value, &Value)> {
        self.0.get().get_key_value(&Name(name))
    }

    pub fn get_index(&self, index: usize) -> Option<(&Value, &Value)> {
        self.0.get().get_index(index)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Whether the entry is there and truthy, as in Python's `if d.get(name)`.
    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(Value::is_truthy)
    }

    /// A key that is there already keeps its place.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        self.0.get_mut().insert(key.into(), value.into())
    }

    pub fn set_default(&mut self, name: &str, value: impl Into<Value>) {
        if !self.contains(name) {
            self.insert(name, value);
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let index = self.0.get().get_index_of(&Name(name))?;
        self.0
            .get_mut()
            .shift_remove_index(index)
            .map(|(_, value)| value)
    }

    pub fn remove_value(&mut self, key: &Value) -> Option<Value> {
        self.0.get_mut().shift_remove(key)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &Value) -> bool) {
        self.0.get_mut().retain(|key, value| keep(key, value));
    }

    /// Python's `update`: the other's entries replace ours.
    pub fn update(&mut self, other: &Dict) {
        if self.is_empty() {
            *self = other.clone();
        } else if !other.is_empty() {
            self.0.get_mut().extend(
                other
                    .iter()
                    .map(|(key, value)| (key.clone(), value.clone())),
            );
        }
    }

    /// Like [`Dict::update`], but where both have a dict under one key, those are merged in turn.
    pub fn merge(&mut self, other: &Dict) {
        for (key, theirs) in other {
            match (self.0.get_mut().get_mut(key), theirs) {
                (Some(Value::Dict(ours)), Value::Dict(theirs)) => ours.merge(theirs),
                _ => drop(self.insert(key.clone(), theirs.clone())),
            }
        }
    }

    pub fn iter(&self) -> indexmap::map::Iter<'_, Value, Value> {
        self.0.get().iter()
    }

    pub fn keys(&self) -> indexmap::map::Keys<'_, Value, Value> {
        self.0.get().keys()
    }

    pub fn values(&self) -> indexmap::map::Values<'_, Value, Value> {
        self.0.get().values()
    }

    /// Where the first key was written.
    pub fn origin(&self) -> Option<&Origin> {
        self.keys().find_map(Value::origin)
    }

    pub fn is_plain(&self) -> bool {
        self.0.is_plain(|| {
            self.iter()
                .all(|(key, value)| key.is_plain() && value.is_plain())
        })
    }

    /// Python's `id`: the same for clones, and for no other dict while this one lives.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0.0).addr()
    }

    /// Whether both are the very same dict, as Python's `is` asks.
    pub fn is_same(&self, other: &Dict) -> bool {
        Arc::ptr_eq(&self.0.0, &other.0.0)
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Dict {
        Dict(Shared::new(
            entries
                .into_iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        ))
    }
}

impl<'a> IntoIterator for &'a Dict {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl IntoIterator for Dict {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_inner().into_iter()
    }
}

impl PartialEq for Dict {
    fn eq(&self, other: &Dict) -> bool {
        self.is_same(other) || self.0.get() == other.0.get()
    }
}

impl fmt::Debug for Dict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.get().fmt(f)
    }
}
