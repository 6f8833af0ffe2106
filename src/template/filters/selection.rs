//! Filters that go through a list by its items or by an attribute of each.

use crate::error::Result;
use crate::template::eval::Scope;
use crate::template::function::{Arguments, FromObject, Function, Kind, Text};
use crate::template::limits::{Bulk, check_bytes, check_items};
use crate::template::object::{Object, check_texts, sorted_by_key};
use crate::value::Str;

pub const FILTERS: &[Function] = functions! {
    "map"(scope: Scope, _items: Object, arguments: Arguments) => map(&scope, &_items, arguments)?;
    "select"(scope: Scope, _items: Object, test: Arguments) => select(&scope, &_items, &Path::default(), test, true)?;
    "reject"(scope: Scope, _items: Object, test: Arguments) => select(&scope, &_items, &Path::default(), test, false)?;
    "selectattr"(scope: Scope, _items: Object, _path: Path, test: Arguments) =>
        select(&scope, &_items, &_path, test, true)?;
    "rejectattr"(scope: Scope, _items: Object, _path: Path, test: Arguments) =>
        select(&scope, &_items, &_path, test, false)?;
    "join"(value: Vec<Object>, d: Text = "", attribute: Path = ()) => join(&value, &d, &attribute)?;
    "sum"(iterable: Vec<Object>, attribute: Path = (), start: Object = 0) => sum(&iterable, &attribute, start)?;
    "min"(value: Vec<Object>, case_sensitive: bool = false, attribute: Path = ()) =>
        extreme(value, |item| attribute.key(item, case_sensitive), Object::is_less)?;
    "max"(value: Vec<Object>, case_sensitive: bool = false, attribute: Path = ()) =>
        extreme(value, |item| attribute.key(item, case_sensitive), |key, best| best.is_less(key))?;
    "sort"(value: Vec<Object>, reverse: bool = false, case_sensitive: bool = false, attribute: Object = ()) =>
        sort(value, reverse, case_sensitive, attribute)?;
    "groupby"(scope: Scope, value: Vec<Object>, attribute: Path, default: Option<Object>,
        case_sensitive: bool = false) => {
        // From 2.19 on, a missing attribute is raised before the default is looked at.
        let default = default.filter(|_| scope.manner().is_some());
        group_by(value, &attribute, default.as_ref(), case_sensitive)?
    };
};

/// The keys of an attribute such as `a.b.0`. With none, it leads to the item itself.
#[derive(Default)]
pub struct Path(Vec<Object>);

impl FromObject for Path {
    fn from_object(written: Object) -> Result<Path> {
        let key = |part: &str| {
            part.parse::<usize>()
                .ok()
                .filter(|_| !part.starts_with('+'))
                .map_or(part.into(), Object::from)
        };
        Ok(Path(match written.as_str() {
            Some(dotted) => dotted.split('.').map(key).collect(),
            None if written.is_none() => Vec::new(),
            None => vec![written],
        }))
    }
}

impl Path {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn follow(&self, item: &Object, default: Option<&Object>) -> Result<Object> {
        self.0.iter().try_fold(item.clone(), |item, key| {
            let found = item.item(key)?;
            Ok(default
                .filter(|_| found.is_marker())
                .cloned()
                .unwrap_or(found))
        })
    }

    /// What the item is compared by.
    pub fn key(&self, item: &Object, case_sensitive: bool) -> Result<Object> {
        Ok(comparable(
            self.follow(item, None)?.defined()?,
            case_sensitive,
        ))
    }
}

pub fn comparable(value: Object, case_sensitive: bool) -> Object {
    value
        .as_str()
        .filter(|_| !case_sensitive)
        .map(|text| text.to_lowercase().into())
        .unwrap_or(value)
}

/// Jinja looks at nothing else if the input is false, so `none | map(...)` is an empty list.
fn items_if_truthy(items: &Object) -> Result<Vec<Object>> {
    if items.is_truthy()? {
        items.items_with_markers()
    } else {
        Ok(Vec::new())
    }
}

/// The filter or test that the first argument names, to be applied with the other arguments.
fn named<'s>(
    kind: Kind,
    scope: &'s Scope,
    mut arguments: Arguments,
) -> Result<impl Fn(Object) -> Result<Object> + use<'s>> {
    let name = Str::from_object(arguments.positional.remove(0))?;
    let function = kind.find(scope.engine(), &name, kind.builtin(&name))?;
    Ok(move |item| kind.apply(function, &name, scope, arguments.clone().after(item)))
}

fn map(scope: &Scope, items: &Object, mut arguments: Arguments) -> Result<Vec<Object>> {
    let items = items_if_truthy(items)?;
    if items.is_empty() {
        return Ok(items);
    }
    if !arguments.positional.is_empty() {
        let mut bulk = Bulk::default();
        let mut weighed = |made: Object| match &made {
            Object::List(list) if list.untouched().is_none() => {
                bulk.add_items(list.length()).map(|()| made)
            }
            other => bulk
                .add_bytes(other.as_str().map_or(0, str::len))
                .map(|()| made),
        };
        return items
            .into_iter()
            .map(named(Kind::Filter, scope, arguments)?)
            .map(|made| made.and_then(&mut weighed))
            .collect();
    }
    let Some(attribute) = arguments.take_named("attribute") else {
        fail!("map requires a filter argument")
    };
    let (path, default) = (
        Path::from_object(attribute)?,
        arguments.take_named("default").filter(|it| !it.is_none()),
    );
    if let Some((name, _)) = arguments.named.first() {
        fail!("Unexpected keyword argument '{name}'");
    }
    items
        .iter()
        .map(|item| path.follow(item, default.as_ref()))
        .collect()
}

fn select(
    scope: &Scope,
    items: &Object,
    path: &Path,
    test: Arguments,
    wanted: bool,
) -> Result<Vec<Object>> {
    let items = items_if_truthy(items)?;
    let is_tested = !items.is_empty() && !test.positional.is_empty();
    let test = is_tested
        .then(|| named(Kind::Test, scope, test))
        .transpose()?;
    let mut kept = Vec::new();
    for item in items {
        let subject = path.follow(&item, None)?;
        let verdict = if let Some(test) = &test {
            test(subject)?
        } else {
            subject
        };
        if verdict.is_truthy()? == wanted {
            kept.push(item);
        }
    }
    Ok(kept)
}

fn join(items: &[Object], separator: &str, path: &Path) -> Result<String> {
    check_bytes(
        separator
            .len()
            .saturating_mul(items.len().saturating_sub(1))
            + check_texts(items)?,
    )?;

    let mut text = String::new();
    for (index, item) in items.iter().enumerate() {
        text += if index == 0 { "" } else { separator };
        path.follow(item, None)?.write_text(&mut text, None)?;
    }
    check_bytes(text.len()).map(|_| text)
}

fn sum(items: &[Object], path: &Path, start: Object) -> Result<Object> {
    if start.as_str().is_some() {
        fail!("sum() can't sum strings [use ''.join(seq) instead]");
    }
    let total = if let Object::List(list) = &start {
        list.copy().into()
    } else {
        start
    };
    items.iter().try_fold(total, |total, item| {
        match (&total, path.follow(item, None)?) {
            // Adding in place keeps the sum of many lists linear.
            (Object::List(list), Object::List(more)) => {
                check_items(list.length() + more.length())?;
                list.extend(&more);
                Ok(total)
            }
            (_, addend) => total.add(&addend),
        }
    })
}

fn extreme(
    items: Vec<Object>,
    key: impl Fn(&Object) -> Result<Object>,
    beats: fn(&Object, &Object) -> Result<bool>,
) -> Result<Object> {
    let mut best: Option<(Object, Object)> = None;
    for item in items {
        let key = key(&item)?;
        if best
            .as_ref()
            .map_or(Ok(true), |(best_key, _)| beats(&key, best_key))?
        {
            best = Some((key, item));
        }
    }
    Ok(best.map_or_else(
        || Object::undefined("No aggregated item, sequence was empty."),
        |(_, item)| item,
    ))
}

fn sort(
    items: Vec<Object>,
    reverse: bool,
    case_sensitive: bool,
    attribute: Object,
) -> Result<Object> {
    let paths = attribute
        .as_str()
        .map(|list| list.split(',').map(Object::from).collect())
        .unwrap_or(vec![attribute]);
    let paths = paths
        .into_iter()
        .map(Path::from_object)
        .collect::<Result<Vec<_>>>()?;
    // As in Jinja the key is always a sequence, so that equal items need not have an order.
    let key = |item: &Object| {
        paths
            .iter()
            .map(|path| path.key(item, case_sensitive))
            .collect::<Result<Vec<_>>>()
            .map(Object::tuple)
    };
    Ok(sorted_by_key(items, reverse, key)?
        .into_iter()
        .map(|(_, item)| item)
        .collect())
}

fn group_by(
    items: Vec<Object>,
    path: &Path,
    default: Option<&Object>,
    case_sensitive: bool,
) -> Result<Object> {
    let mut groups: Vec<(Object, Vec<Object>)> = Vec::new();
    for (key, item) in sorted_by_key(items, false, |item| {
        Ok(comparable(
            path.follow(item, default)?.defined()?,
            case_sensitive,
        ))
    })? {
        match groups.last_mut() {
            Some((current, members)) if current.equals(&key)? => members.push(item),
            _ => groups.push((key, vec![item])),
        }
    }
    let group = |(_, members): (_, Vec<Object>)| {
        Ok(Object::named_tuple(
            &["grouper", "list"],
            [path.follow(&members[0], default)?, members.into()],
        ))
    };
    groups.into_iter().map(group).collect()
}
