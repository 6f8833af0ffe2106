//! Filters that measure, cut and combine lists.

use crate::error::Result;
use crate::template::function::{Arguments, Function};
use crate::template::limits::{Bulk, check_items, nested};
use crate::template::object::Object;
use crate::template::stdlib::text;
use crate::value::Value;

pub const FILTERS: &[Function] = functions! {
    "length" | "count" [only_peeks] (obj: Object) => obj.length()?;
    "list"(value: Object) => match &value {
        Object::List(list) if let Some(list) = list.untouched() => Object::from(Value::List(list)),
        _ => value.items()?.into(),
    };
    "first" [only_peeks] (seq: Object) => item_at_end(seq, "first", |_| 0)?;
    "last" [only_peeks] (seq: Object) => item_at_end(seq, "last", |length| length.wrapping_sub(1))?;
    "reverse"(value: Object) => match value.as_str() {
        Some(string) => Object::from(text::reversed(string)),
        None => value.items()?.into_iter().rev().collect(),
    };
    "flatten"(mylist: Object, levels: Option<f64>, skip_nulls: bool = true) =>
        flatten(&mylist, levels.unwrap_or(f64::INFINITY), skip_nulls)?;
    "batch"(value: Vec<Object>, linecount: i64, fill_with: Option<Object>) => batch(&value, linecount, fill_with)?;
    "slice"(value: Vec<Object>, slices: i64, fill_with: Option<Object>) => slice(&value, slices, fill_with)?;
    "zip"(lists: Arguments) => zip(lists)?;
    "zip_longest"(lists: Arguments) => zip_longest(lists)?;
    "product"(lists: Arguments) => product(lists)?;
    "permutations"(iterable: Vec<Object>, r: Option<i64>) =>
        arrangements(&iterable, r.unwrap_or(iterable.len() as i64), true)?;
    "combinations"(iterable: Vec<Object>, r: i64) => arrangements(&iterable, r, false)?;
};

/// Renders no other item.
fn item_at_end(items: Object, end: &str, index: fn(usize) -> usize) -> Result<Object> {
    let items = if items.is_sequence() {
        items
    } else {
        items.items()?.into()
    };
    Ok(items
        .at(index(items.length()?))
        .unwrap_or_else(|| Object::undefined(format!("No {end} item, sequence was empty."))))
}

pub fn flatten(list: &Object, levels: f64, skip_nulls: bool) -> Result<Vec<Object>> {
    let mut flat = Vec::new();
    for item in list.items()? {
        if item.is_sequence() && levels >= 1.0 {
            flat.extend(nested(|| flatten(&item, levels - 1.0, skip_nulls))?);
            check_items(flat.len())?;
        } else if !(skip_nulls
            && (item.ready_to_compare()?.is_none()
                || matches!(item.as_str(), Some("None" | "null"))))
        {
            flat.push(item);
        }
    }
    Ok(flat)
}

fn batch(items: &[Object], size: i64, filler: Option<Object>) -> Result<Vec<Vec<Object>>> {
    let Ok(size @ 1..) = usize::try_from(size) else {
        fail!("the size of a batch must be positive")
    };
    let mut batches: Vec<_> = items.chunks(size).map(<[Object]>::to_vec).collect();
    if let Some((last, filler)) = batches.last_mut().zip(filler) {
        last.resize(check_items(size)?, filler);
    }
    Ok(batches)
}

fn slice(mut items: &[Object], count: i64, filler: Option<Object>) -> Result<Vec<Vec<Object>>> {
    let Ok(count @ 1..) = usize::try_from(count) else {
        fail!("the number of slices must be positive")
    };
    let (size, longer) = (items.len() / count, items.len() % count);
    let next = |index| {
        let taken = items
            .split_off(..size + usize::from(index < longer))
            .unwrap_or_default();
        taken
            .iter()
            .cloned()
            .chain(filler.clone().filter(|_| index >= longer))
            .collect()
    };
    Ok((0..check_items(count)?).map(next).collect())
}

/// The lists, and the one option that the filter takes.
fn columns(
    mut arguments: Arguments,
    option: &str,
    items: fn(&Object) -> Result<Vec<Object>>,
) -> Result<(Vec<Vec<Object>>, Option<Object>)> {
    let given = arguments.take_named(option);
    if let Some((name, _)) = arguments.named.first() {
        fail!("got an unexpected keyword argument '{name}'");
    }
    let mut bulk = Bulk::default();
    let column =
        |list| items(list).and_then(|column| bulk.add_items(column.len()).map(|()| column));
    Ok((
        arguments
            .positional
            .iter()
            .map(column)
            .collect::<Result<_>>()?,
        given,
    ))
}

fn zip(lists: Arguments) -> Result<Object> {
    let (lists, strict) = columns(lists, "strict", Object::items_with_markers)?;
    let shortest = lists.iter().map(Vec::len).min().unwrap_or(0);
    if Object::from(strict).is_truthy()? && lists.iter().any(|list| list.len() > shortest) {
        fail!("the lists differ in length");
    }
    Bulk::default().add_items(shortest * lists.len())?;
    let row = |index: usize| {
        lists
            .iter()
            .map(|list| list[index].clone().defined())
            .collect::<Result<Vec<_>>>()
    };
    (0..shortest)
        .map(|index| row(index).map(Object::tuple))
        .collect()
}

fn zip_longest(lists: Arguments) -> Result<Object> {
    let (lists, filler) = columns(lists, "fillvalue", Object::items)?;
    let row = |index| {
        Object::tuple(
            lists
                .iter()
                .map(|list: &Vec<Object>| list.get(index).or(filler.as_ref()).cloned()),
        )
    };
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    Bulk::default().add_items(longest * lists.len())?;
    Ok((0..longest).map(row).collect())
}

fn product(lists: Arguments) -> Result<Object> {
    let (lists, repeat) = columns(lists, "repeat", Object::items)?;
    let Some(Ok(repeat)) = repeat
        .map_or(Some(1), |repeat| repeat.as_int())
        .map(usize::try_from)
    else {
        fail!("repeat must be an integer, and not negative")
    };
    let factors: Vec<_> = lists
        .iter()
        .cycle()
        .take(check_items(lists.len().saturating_mul(repeat))?)
        .collect();
    let count = check_items(
        factors
            .iter()
            .fold(1, |count: usize, list| count.saturating_mul(list.len())),
    )?;
    Bulk::default().add_items(count.saturating_mul(factors.len()))?;
    let row = |number: usize| {
        let mut period = count;
        Object::tuple(factors.iter().map(|list| {
            period /= list.len();
            list[number / period % list.len()].clone()
        }))
    };
    Ok((0..count).map(row).collect())
}

/// The largest number stands for any that is larger.
fn count_arrangements(items: usize, size: usize, in_any_order: bool) -> usize {
    let Some(left_out) = items.checked_sub(size) else {
        return 0;
    };
    let count = if in_any_order {
        (0..size).try_fold(1, |count: usize, picked| count.checked_mul(items - picked))
    } else {
        (0..size.min(left_out)).try_fold(1, |count: usize, picked| {
            Some(count.checked_mul(items - picked)? / (picked + 1))
        })
    };
    count.unwrap_or(usize::MAX)
}

/// Every way to pick `size` items, in every order or only in their own.
fn arrangements(items: &[Object], size: i64, in_any_order: bool) -> Result<Object> {
    let Ok(size) = usize::try_from(size) else {
        fail!("r must be non-negative")
    };
    let count = check_items(count_arrangements(items.len(), size, in_any_order))?;
    Bulk::default().add_items(count.saturating_mul(size))?;

    let mut rows: Vec<Vec<usize>> = Vec::from_iter((size <= items.len()).then(Vec::new));
    for still_to_pick in (0..size.min(items.len())).rev() {
        let longer = |row: &Vec<usize>| {
            let after_last = row.last().map_or(0, |last| last + 1);
            let candidates = if in_any_order {
                0..items.len()
            } else {
                after_last..items.len() - still_to_pick
            };
            candidates
                .filter(|index| !row.contains(index))
                .map(|index| [row, &[index][..]].concat())
                .collect::<Vec<_>>()
        };
        rows = rows.iter().flat_map(longer).collect();
    }
    Ok(rows
        .iter()
        .map(|row| Object::tuple(row.iter().map(|index| items[*index].clone())))
        .collect())
}
