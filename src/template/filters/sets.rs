//! Filters that treat lists as sets.

use foldhash::HashSet;

use super::selection::Path;
use crate::config::Change;
use crate::error::Result;
use crate::template::eval::Scope;
use crate::template::function::Function;
use crate::template::object::Object;
use crate::template::stdlib::set::IntegerSet;
use crate::value::Value;

pub const FILTERS: &[Function] = functions! {
    "unique"(a: Vec<Object>, case_sensitive: Option<bool>, attribute: Path = ()) =>
        unique(a, case_sensitive, &attribute)?;
    "union"(scope: Scope, a: Vec<Object>, b: Vec<Object>) => combine(&scope, a, b, IntegerSet::union, |_, _| true)?;
    "intersect"(scope: Scope, a: Vec<Object>, b: Vec<Object>) =>
        combine(&scope, a, b, IntegerSet::intersection, |in_a, in_b| in_a && in_b)?;
    "difference"(scope: Scope, a: Vec<Object>, b: Vec<Object>) =>
        combine(&scope, a, b, IntegerSet::difference, |_, in_b| !in_b)?;
    "symmetric_difference"(scope: Scope, a: Vec<Object>, b: Vec<Object>) =>
        combine(&scope, a, b, IntegerSet::symmetric_difference, |in_a, in_b| in_a != in_b)?;
};

/// A set that also takes lists and dicts, which Python would have to compare one by one.
#[derive(Default)]
struct Members {
    hashable: HashSet<Value>,
    plain: HashSet<Value>,
    /// Those that cannot be rendered whole.
    others: Vec<Object>,
}

impl Members {
    fn of(items: &[Object]) -> Result<Members> {
        let mut members = Members::default();
        items
            .iter()
            .try_for_each(|item| members.insert(item).map(drop))?;
        Ok(members)
    }

    fn contains(&self, item: &Object) -> Result<bool> {
        match item.key() {
            Ok(key) => Ok(self.hashable.contains(&key)),
            Err(_) => match item.to_value() {
                Ok(value) => Ok(self.plain.contains(&value)),
                Err(_) => self.others.iter().try_fold(false, |found, other| {
                    Ok(found || other.is_same(item) || other.equals(item)?)
                }),
            },
        }
    }

    /// Whether the item is new.
    fn insert(&mut self, item: &Object) -> Result<bool> {
        if let Ok(key) = item.key() {
            return Ok(self.hashable.insert(key));
        }
        if let Ok(value) = item.to_value() {
            return Ok(self.plain.insert(value));
        }
        let is_new = !self.contains(item)?;
        self.others.push(item.clone());
        Ok(is_new)
    }
}

/// A lone item is compared with nothing.
fn ready_to_compare(left: &[Object], right: &[Object]) -> Result<()> {
    if left.is_empty() || left.len() + right.len() < 2 {
        return Ok(());
    }
    let mut items = left.iter().chain(right);
    items.try_for_each(|item| item.ready_to_compare().map(drop))
}

fn keep(
    items: Vec<Object>,
    mut wanted: impl FnMut(&Object) -> Result<bool>,
) -> Result<Vec<Object>> {
    items
        .into_iter()
        .filter_map(|item| {
            wanted(&item)
                .map(|is_wanted| is_wanted.then_some(item))
                .transpose()
        })
        .collect()
}

fn unique(
    items: Vec<Object>,
    case_sensitive: Option<bool>,
    attribute: &Path,
) -> Result<Vec<Object>> {
    let keys: Result<Vec<Value>> = items
        .iter()
        .map(|item| attribute.key(item, case_sensitive == Some(true))?.key())
        .collect();
    let mut seen = Members::default();
    match keys {
        Ok(keys) => Ok(items
            .into_iter()
            .zip(keys)
            .filter_map(|(item, key)| seen.hashable.insert(key).then_some(item))
            .collect()),
        Err(error) if case_sensitive == Some(false) || !attribute.is_empty() => {
            fail!(
                "it cannot fall back on comparing items, which does not support case_sensitive or attribute: {error}"
            )
        }
        // With a list or dict among the items, Ansible compares them all exactly.
        Err(_) => {
            ready_to_compare(&items, &[])?;
            keep(items, |item| seen.insert(item))
        }
    }
}

/// Integers come out in Python's order. Other items have no stable order in Ansible, and keep
/// theirs here.
fn combine(
    scope: &Scope,
    left: Vec<Object>,
    right: Vec<Object>,
    of_integers: fn(&IntegerSet, &IntegerSet) -> IntegerSet,
    belongs: fn(bool, bool) -> bool,
) -> Result<Object> {
    let integers = |items: &[Object]| {
        items
            .iter()
            .map(|item| item.as_scalar()?.as_int())
            .collect::<Option<IntegerSet>>()
    };
    if scope.engine().config().has(Change::UnorderedSetFilters)
        && let Some((left, right)) = integers(&left).zip(integers(&right))
    {
        return Ok(of_integers(&left, &right).iter().collect());
    }
    ready_to_compare(&left, &right)?;
    let (in_left, in_right, mut seen) = (
        Members::of(&left)?,
        Members::of(&right)?,
        Members::default(),
    );
    let wanted = |item: &Object| {
        Ok(belongs(in_left.contains(item)?, in_right.contains(item)?) && seen.insert(item)?)
    };
    Ok(keep([left, right].concat(), wanted)?.into())
}
