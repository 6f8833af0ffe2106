//! Python's `==`, `<` and `in`, which raise where types do not fit or a marker is met.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Mapping, Object, Role};
use crate::error::{Error, Result};
use crate::template::held;
use crate::template::limits::nested;
use crate::template::syntax::tree::Comparison;
use crate::value::Value;

impl Object {
    pub fn compare(&self, comparison: Comparison, other: &Object) -> Result<bool> {
        let ordered = |sign, holds: fn(Ordering) -> bool| match held::operate(sign, &[self, other])
        {
            Some(answer) => answer?.is_truthy(),
            None => Ok(self.order(sign, other)?.is_some_and(holds)),
        };
        match comparison {
            Comparison::Equal => self.equals(other),
            Comparison::NotEqual => Ok(!self.equals(other)?),
            Comparison::Less => ordered("<", Ordering::is_lt),
            Comparison::LessOrEqual => ordered("<=", Ordering::is_le),
            Comparison::Greater => ordered(">", Ordering::is_gt),
            Comparison::GreaterOrEqual => ordered(">=", Ordering::is_ge),
            Comparison::In => other.contains(self),
            Comparison::NotIn => Ok(!other.contains(self)?),
        }
    }

    pub fn equals(&self, other: &Object) -> Result<bool> {
        Ok(match (self, other) {
            (Object::Scalar(left), Object::Scalar(right)) => left == right,
            (Object::Marker(error), _) | (_, Object::Marker(error)) => return Err(error.clone()),
            _ if self.as_view().or(other.as_view()).is_some() => same_members(self, other)?,
            (Object::List(_), Object::List(_))
            | (Object::Tuple(_), Object::Tuple(_))
            | (Object::Range(_), Object::Range(_)) => {
                self.length()? == other.length()? && first_difference(self, other)?.is_none()
            }
            (Object::Dict(left), Object::Dict(right)) => nested(|| same_entries(left, right))?,
            _ if let Some(is_equal) = held::operate("==", &[self, other]) => {
                is_equal?.is_truthy()?
            }
            (Object::Markup(_), _) | (_, Object::Markup(_)) => self.as_str() == other.as_str(),
            (Object::Duration(left), Object::Duration(right)) => left == right,
            _ => self.is_same(other),
        })
    }

    /// Before a filter or a test compares a dict with anything, Ansible renders all its values.
    pub fn ready_to_compare(&self) -> Result<&Object> {
        if let Object::Dict(dict) = self
            && dict.role() == Role::Dict
            && !dict.is_fetched()
            && dict.untouched().is_none()
        {
            dict.entries()?;
        }
        Ok(self)
    }

    /// Python's `is`.
    pub fn is_same(&self, other: &Object) -> bool {
        match (self, other) {
            (Object::Scalar(left), Object::Scalar(right)) => {
                left.type_name() == right.type_name() && left == right
            }
            (Object::List(left), Object::List(right)) => Rc::ptr_eq(left, right),
            (Object::Tuple(left), Object::Tuple(right)) => Rc::ptr_eq(left, right),
            (Object::Dict(left), Object::Dict(right)) => Rc::ptr_eq(left, right),
            (Object::Dynamic(left), Object::Dynamic(right)) => Rc::ptr_eq(left, right),
            (Object::Blank, Object::Blank) => true,
            _ => false,
        }
    }

    /// `None` if a NaN is involved. `sign` is for the error.
    fn order(&self, sign: &str, other: &Object) -> Result<Option<Ordering>> {
        let order = match (self, other) {
            (Object::Scalar(left), Object::Scalar(right)) => left.partial_cmp(right),
            (Object::Marker(error), _) | (_, Object::Marker(error)) => return Err(error.clone()),
            (Object::List(_), Object::List(_)) | (Object::Tuple(_), Object::Tuple(_)) => {
                return match first_difference(self, other)? {
                    Some((left, right)) => nested(|| left.order(sign, &right)),
                    None => Ok(Some(self.length()?.cmp(&other.length()?))),
                };
            }
            (Object::Duration(left), Object::Duration(right)) => Some(left.cmp(right)),
            _ if let Some(order) = held::operate("order", &[self, other]) => {
                return Ok(order?.as_int().map(|order| order.cmp(&0)));
            }
            _ => self
                .as_str()
                .zip(other.as_str())
                .map(|(left, right)| left.cmp(right)),
        };
        if order.is_none() && self.as_f64().zip(other.as_f64()).is_none() {
            fail!(
                "'{sign}' not supported between instances of '{}' and '{}'",
                self.type_name(),
                other.type_name()
            );
        }
        Ok(order)
    }

    pub fn is_less(&self, other: &Object) -> Result<bool> {
        self.compare(Comparison::Less, other)
    }

    pub fn contains(&self, item: &Object) -> Result<bool> {
        match (self, item) {
            (Object::Scalar(Value::Str(text)) | Object::Markup(text), _) => match item.as_str() {
                Some(part) => Ok(text.contains(part)),
                None => fail!(
                    "'in <string>' requires string as left operand, not {}",
                    item.type_name()
                ),
            },
            (Object::Scalar(Value::Bytes(bytes)), Object::Scalar(Value::Bytes(part))) => {
                Ok(part.is_empty() || bytes.windows(part.len()).any(|window| window == &**part))
            }
            (Object::Dict(mapping), _) => mapping.contains(&item.key()?),
            (Object::Range(range), Object::Scalar(Value::Int(number))) => {
                Ok(range.contains(*number))
            }
            (Object::List(list), Object::Scalar(value)) if let Some(list) = list.untouched() => {
                Ok(list.contains(value))
            }
            (Object::Dynamic(_), _)
                if let Some(is_in) = held::operate("contains", &[self, item]) =>
            {
                is_in?.is_truthy()
            }
            _ if self.is_iterable() => Ok(self.position(item)?.is_some()),
            _ => Err(self.refuse(|name| format!("argument of type '{name}' is not iterable"))),
        }
    }

    pub fn position(&self, wanted: &Object) -> Result<Option<usize>> {
        for (index, item) in self.items_with_markers()?.iter().enumerate() {
            if item.equals(wanted)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

fn first_difference(left: &Object, right: &Object) -> Result<Option<(Object, Object)>> {
    nested(|| {
        for (left, right) in (0..).map_while(|index| left.at(index).zip(right.at(index))) {
            if !left.equals(&right)? {
                return Ok(Some((left, right)));
            }
        }
        Ok(None)
    })
}

/// Views of keys and of items are equal as sets are, and to nothing else.
fn same_members(left: &Object, right: &Object) -> Result<bool> {
    let is_set = |it: &Object| matches!(it.type_name(), "dict_keys" | "dict_items");
    if !is_set(left) || !is_set(right) || left.length()? != right.length()? {
        return Ok(left.is_same(right));
    }
    let mut members = left.items()?.into_iter();
    members.try_fold(true, |all, it| Ok(all && right.contains(&it)?))
}

fn same_entries(left: &Mapping, right: &Mapping) -> Result<bool> {
    if let Some((left, right)) = left.untouched().zip(right.untouched()) {
        return Ok(left == right);
    }
    if left.length()? != right.length()? {
        return Ok(false);
    }
    for (key, ours) in left.entries_with_markers()? {
        if !right
            .get(&key)?
            .map_or(Ok(false), |theirs| ours.equals(&theirs))?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Python's `sorted`: stable, also when reversed. Each item is returned with its key.
pub fn sorted_by_key(
    items: Vec<Object>,
    reverse: bool,
    key: impl Fn(&Object) -> Result<Object>,
) -> Result<Vec<(Object, Object)>> {
    let keyed = items
        .into_iter()
        .map(|item| Ok((key(&item)?, item)))
        .collect::<Result<Vec<_>>>()?;
    merge_sort(keyed, &|later, earlier| {
        if reverse {
            earlier.0.is_less(&later.0)
        } else {
            later.0.is_less(&earlier.0)
        }
    })
}

/// The standard sort cannot stop at an error, and may panic if the order is not total, as it is not
/// with NaN.
fn merge_sort<T>(
    mut items: Vec<T>,
    goes_first: &impl Fn(&T, &T) -> Result<bool, Error>,
) -> Result<Vec<T>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut merged = Vec::with_capacity(items.len());
    let mut later = merge_sort(items.split_off(items.len() / 2), goes_first)?
        .into_iter()
        .peekable();
    let mut earlier = merge_sort(items, goes_first)?.into_iter().peekable();
    while let Some((first, second)) = earlier.peek().zip(later.peek()) {
        merged.extend(if goes_first(second, first)? {
            later.next()
        } else {
            earlier.next()
        });
    }
    merged.extend(earlier.chain(later));
    Ok(merged)
}
