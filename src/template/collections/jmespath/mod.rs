//! `json_query`. The `jmespath` crate sorts the keys of objects, which changes results, so the
//! language is here.

mod functions;
mod parse;

use parse::Query;

use crate::error::Result;
use crate::template::function::Function;
use crate::template::limits::{check_items, nested};
use crate::template::object::{Mapping, Object};
use crate::template::syntax::tree::Comparison;
use crate::value::Str;

pub const FILTERS: &[Function] = functions! {
    "community.general.json_query"(data: Object, expr: Str) => parse::query(&expr)?.search(&data)?;
};

/// Unlike in Python, zero is true.
fn is_true(value: &Object) -> Result<bool> {
    Ok(is_number(value) || value.is_truthy()?)
}

fn is_number(value: &Object) -> bool {
    matches!(value.type_name(), "int" | "float")
}

fn list_items(value: &Object) -> Result<Option<Vec<Object>>> {
    matches!(value, Object::List(_))
        .then(|| value.items())
        .transpose()
}

impl Query {
    fn search(&self, value: &Object) -> Result<Object> {
        nested(|| self.step(value))?.defined()
    }

    fn step(&self, value: &Object) -> Result<Object> {
        Ok(match (self, value) {
            (Query::Current, _) => value.clone(),
            (Query::Literal(literal), _) => literal.into(),
            (Query::Field(name), Object::Dict(dict)) => dict.field(name)?.into(),
            (Query::Index(index), Object::List(_)) => Some(value.item(&(*index).into())?)
                .filter(|_| in_range(*index, value))
                .into(),
            (Query::Slice(bounds), Object::List(_)) => value.slice(&bounds.map(Object::from))?,
            (Query::Values, Object::Dict(_)) => value.members()?.into(),
            (Query::Flatten, Object::List(_)) => {
                let opened = value
                    .items()?
                    .into_iter()
                    .map(|item| Ok(list_items(&item)?.unwrap_or(vec![item])));
                let flat = opened.collect::<Result<Vec<_>>>()?.concat();
                check_items(flat.len()).map(|_| flat)?.into()
            }
            (Query::Each { condition, then }, Object::List(_)) => {
                project(value, condition.as_deref(), then)?.into()
            }
            (Query::Then(first, second), _) => second.search(&first.search(value)?)?,
            (Query::Not(operand), _) => (!is_true(&operand.search(value)?)?).into(),
            (
                Query::Either {
                    left,
                    right,
                    stops_at,
                },
                _,
            ) => match left.search(value)? {
                found if is_true(&found)? == *stops_at => found,
                _ => right.search(value)?,
            },
            (Query::Compare(left, comparison, right), _) => {
                compare(&left.search(value)?, *comparison, &right.search(value)?)?.into()
            }
            (Query::Call(name, arguments), _) => functions::call(name, arguments, value)?,
            (Query::Reference(_), _) => {
                fail!("an expression with & can only be the argument of a function")
            }
            (Query::List(items), _) if !value.is_none() => items
                .iter()
                .map(|item| item.search(value))
                .collect::<Result<_>>()?,
            (Query::Dict(entries), _) if !value.is_none() => entries
                .iter()
                .map(|(key, item)| Ok((key.into(), item.search(value)?)))
                .collect::<Result<Mapping>>()?
                .into(),
            _ => Object::NONE,
        })
    }
}

fn in_range(index: i64, list: &Object) -> bool {
    list.length()
        .is_ok_and(|length| (-(length as i64)..length as i64).contains(&index))
}

fn project(list: &Object, condition: Option<&Query>, then: &Query) -> Result<Vec<Object>> {
    let mut found = Vec::new();
    for item in list.items()? {
        if condition.map_or(Ok(true), |condition| is_true(&condition.search(&item)?))? {
            found.extend(Some(then.search(&item)?).filter(|result| !result.is_none()));
        }
    }
    Ok(found)
}

fn compare(left: &Object, comparison: Comparison, right: &Object) -> Result<Option<bool>> {
    let has_order = |value: &Object| is_number(value) || value.as_str().is_some();
    match comparison {
        Comparison::Equal | Comparison::NotEqual => Ok(Some(
            (is_number(left) == is_number(right) && left.equals(right)?)
                == (comparison == Comparison::Equal),
        )),
        _ => (has_order(left) && has_order(right))
            .then(|| left.compare(comparison, right))
            .transpose(),
    }
}
