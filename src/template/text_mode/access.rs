//! Attributes and items that templates could reach before 2.19.

use std::rc::Rc;

use super::functions::type_name;
use crate::error::Result;
use crate::template::function::{Bound, Function};
use crate::template::object::{Dynamic, Mapping, Object};

/// The special methods that stood in for assignments, which Jinja lacks.
const METHODS: &[Function] = functions! {
    "__setitem__"(this: Object, key: Object, value: Object) => set_item(&this, &key, value)?;
    "__delitem__"(this: Rc<Mapping>, key: Object) => match this.remove(&key.key()?)? {
        Some(_) => (),
        None => fail!("the dict has no key {}", key.repr()?),
    };
    "__getitem__"(this: Object, key: Object) => this.item(&key)?.defined()?;
    "__contains__"(this: Object, item: Object) => this.contains(&item)?;
    "__len__"(this: Object) => this.length()?;
};

/// `value.__class__.__name__` was how a template asked for a type.
pub fn special_attribute(subject: &Object, name: &str) -> Option<Object> {
    match subject {
        Object::Marker(_) | Object::Dynamic(_) => None,
        _ if name == "__class__" => Some(Object::dynamic(Class(type_name(subject)))),
        Object::List(_) | Object::Dict(_) => Bound::method(METHODS, name, || subject.clone()),
        _ => None,
    }
}

struct Class(&'static str);

impl Dynamic for Class {
    fn type_name(&self) -> &'static str {
        "type"
    }

    fn attribute(self: Rc<Self>, name: &str) -> Result<Option<Object>> {
        Ok((name == "__name__").then(|| self.0.into()))
    }

    fn text(&self) -> Result<String> {
        Ok(format!("<class '{}'>", self.0))
    }
}

fn set_item(subject: &Object, key: &Object, value: Object) -> Result<()> {
    let list = match subject {
        Object::Dict(dict) => return dict.insert(key.key()?, value),
        Object::List(list) => list,
        other => fail!("'{}' has no items to set", other.type_name()),
    };

    let length = list.length() as i64;
    let Some(index) = key.as_int().filter(|it| (-length..length).contains(it)) else {
        fail!("list assignment index out of range")
    };
    let index = index.rem_euclid(length) as usize;
    list.remove(index);
    list.insert(index, value);
    Ok(())
}
