//! The methods of `list`, `tuple` and `dict`. What they change is the template's own copy.

use std::rc::Rc;

use crate::error::{Error, Result};
use crate::event;
use crate::template::eval::Scope;
use crate::template::function::{Arguments, Function, Rest};
use crate::template::held;
use crate::template::limits::check_items;
use crate::template::object::{Mapping, Object, Role, Sequence, View, sorted_by_key};

pub const SEQUENCE: &[Function] = functions! {
    "index"(this: Object, item: Object, start: Object = 0, end: Object = ()) => index(&this, &item, start, end)?;
    "count"(scope: Scope, this: Object, item: Object) => count(&scope, &this, &item)?;
};

pub const LIST: &[Function] = functions! {
    "append"(this: Rc<Sequence>, item: Object) => this.insert(check_items(this.length())?, item);
    "extend"(this: Rc<Sequence>, items: Object) => extend(&this, &items)?;
    "insert"(this: Rc<Sequence>, index: i64, item: Object) =>
        this.insert(from_start(&this, index).clamp(0, check_items(this.length())? as i64) as usize, item);
    "pop"(this: Rc<Sequence>, index: i64 = -1) => pop(&this, index)?;
    "remove"(this: Rc<Sequence>, item: Object) =>
        drop(this.remove(index(&Object::List(this.clone()), &item, 0.into(), Object::NONE)?));
    "reverse"(this: Rc<Sequence>) => this.replace_all(this.pick((0..this.length()).rev()));
    "sort"(scope: Scope, this: Rc<Sequence>, key: Option<Object>, reverse: bool = false) =>
        sort(&scope, &this, key, reverse)?;
    "clear"(this: Rc<Sequence>) => this.replace_all(this.pick(0..0));
    "copy"(this: Rc<Sequence>) => this.copy();
};

/// What `hostvars` can do as well.
pub const MAPPING: &[Function] = functions! {
    "get"(this: Rc<Mapping>, key: Object, default: Object = ()) => match this.get(&key.key()?)? {
        Some(found) => found,
        // In Ansible a missing host is undefined, whatever the default.
        None if this.role() == Role::Hosts => Object::Dict(this).lacks(&key),
        None => default,
    };
    "keys"(scope: Scope, this: Rc<Mapping>) =>
        view(&scope, &this, "dict_keys", this.keys()?.into_iter().map(Object::from_key).collect());
    "values"(scope: Scope, this: Rc<Mapping>) =>
        view(&scope, &this, "dict_values", this.entries()?.into_iter().map(|(_, value)| value).collect());
    "items"(scope: Scope, this: Rc<Mapping>) => view(&scope, &this, "dict_items", this.pairs()?.into_iter().collect());
};

pub const DICT: &[Function] = functions! {
    "update"(_this: Rc<Mapping>, arguments: Arguments) => updated(&_this, arguments)?;
    "pop"(this: Rc<Mapping>, key: Object,
        default: Rest) => match this.remove(&key.key()?)?.or(default.0.first().cloned()) {
        Some(value) => value,
        None => fail!("the dict has no key {}", key.repr()?),
    };
    "popitem"(this: Rc<Mapping>) => match this.keys()?.pop() {
        Some(key) => Object::tuple([Object::from_key(key.clone()), this.remove(&key)?.into()]),
        None => fail!("popitem(): dictionary is empty"),
    };
    "setdefault"(this: Rc<Mapping>, key: Object, default: Object = ()) => match this.get(&key.key()?)? {
        Some(present) => present,
        None => this.insert(key.key()?, default.clone()).map(|()| default)?,
    };
    "fromkeys"(_this: Object, keys: Vec<Object>, value: Object = ()) =>
        keys.iter().map(|key| Ok((key.key()?, value.clone()))).collect::<Result<Mapping>>()?;
    "clear"(this: Rc<Mapping>) => this.clear();
    "copy"(this: Rc<Mapping>) => this.copy()?;
};

fn view(scope: &Scope, dict: &Rc<Mapping>, type_name: &'static str, items: Sequence) -> Sequence {
    match dict.role() {
        _ if scope.manner().is_some() => {
            let dict = dict.clone();
            items.into_view(View { type_name, dict })
        }
        // What is taken from a literal is copied with the list that holds it.
        Role::Literal if type_name != "dict_keys" => items.into_literal(),
        _ => items,
    }
}

fn count(scope: &Scope, sequence: &Object, item: &Object) -> Result<usize> {
    let items = sequence.items()?;
    let matches = items.iter().map(|it| it.equals(item).map(usize::from));
    let count = matches.sum::<Result<usize>>()?;

    let is_lazy = matches!(sequence, Object::List(list) if !list.is_literal());
    if count > 0 && is_lazy && scope.manner().is_none() {
        event::warn(
            "A list's `count` has counted all its items. From 2.19 on, ansible-core misses those \
             that the template has not read yet, and mostly gives 0. `select('eq', item) | length` \
             gives the same in both.",
        );
    }
    Ok(count)
}

fn from_start(list: &Sequence, index: i64) -> i64 {
    if index < 0 {
        index + list.length() as i64
    } else {
        index
    }
}

/// What precedes a marker is added all the same, which shows where a template ignores the result.
fn extend(list: &Sequence, items: &Object) -> Result<()> {
    for item in items.items_with_markers()? {
        list.insert(check_items(list.length())?, item.defined()?);
    }
    Ok(())
}

fn pop(list: &Sequence, index: i64) -> Result<Object> {
    let index = usize::try_from(from_start(list, index))
        .ok()
        .filter(|index| *index < list.length());
    Ok(list.remove(index.ok_or_else(|| Error::general("pop index out of range"))?))
}

fn index(sequence: &Object, item: &Object, start: Object, end: Object) -> Result<usize> {
    if let (Object::List(list), Object::Scalar(wanted)) = (sequence, item)
        && start.as_int() == Some(0)
        && end.is_none()
        && let Some(list) = list.untouched()
        && let Some(place) = list.iter().position(|it| it == wanted)
    {
        return Ok(place);
    }

    let skipped = sequence
        .slice(&[Object::NONE, start.clone(), Object::NONE])?
        .length()?;
    match sequence
        .slice(&[start, end, Object::NONE])?
        .position(item)?
    {
        Some(place) => Ok(skipped + place),
        None => fail!("{} is not in list", item.repr()?),
    }
}

fn sort(scope: &Scope, list: &Sequence, key: Option<Object>, reverse: bool) -> Result<()> {
    let key_of = |item: &Object| match &key {
        Some(function) => function.call(scope, Arguments::default().after(item.clone())),
        None => Ok(item.clone()),
    };
    let sorted = sorted_by_key(list.items(), reverse, |item| key_of(item)?.defined())?;
    list.replace_all(sorted.into_iter().map(|(_, item)| item).collect());
    Ok(())
}

/// Adds the entries of a dict or a list of pairs, and then the named arguments. It stops at a
/// marker.
pub fn updated(dict: &Mapping, arguments: Arguments) -> Result<()> {
    match &arguments.positional[..] {
        [] => {}
        [Object::Dict(other)] => {
            for (key, value) in other.entries_with_markers()? {
                dict.insert(key, other.released(value)?)?;
            }
        }
        [held @ Object::Dynamic(_)]
            if let data @ Object::Dict(_) = held::as_data(held.clone())? =>
        {
            updated(dict, Arguments::default().after(data))?
        }
        [pairs] => {
            for pair in pairs.items_with_markers()? {
                let pair = pair.unpack(2)?;
                dict.insert(pair[0].key()?, pair[1].clone())?;
            }
        }
        many => fail!("expected at most 1 argument, got {}", many.len()),
    }
    arguments
        .named
        .into_iter()
        .try_for_each(|(name, value)| dict.insert(name.into(), value))
}
