//! `json_query`. The `jmespath` crate sorts the keys of objects, which changes results, so the
//! language is here.

mod functions;
mod parse;

use parse::Query;

use crate::error::Result;
use crate::event;
use crate::template::eval::Scope;
use crate::template::function::Function;
use crate::template::limits::{check_items, nested};
use crate::template::object::{Mapping, Object};
use crate::template::syntax::tree::Comparison;
use crate::value::Str;

pub const FILTERS: &[Function] = functions! {
    "community.general.json_query"(scope: Scope, data: Object, expr: Str) => json_query(&scope, &data, &expr)?;
};

/// From 2.19 on, the collection's functions do not know the types that values from YAML have.
const STRICT_FUNCTIONS: &str = "abs avg ceil floor max max_by min min_by sort_by sum";

fn json_query(scope: &Scope, data: &Object, expression: &str) -> Result<Object> {
    let found = parse::query(expression)?.search(data)?;

    let is_called = |name: &&str| expression.contains(&format!("{name}("));
    if scope.manner().is_none()
        && expression.contains('(')
        && let Some(name) = STRICT_FUNCTIONS.split(' ').find(is_called)
        && may_be_from_yaml(data)
    {
        event::warn(format!(
            "With ansible-core 2.19 or later, {name}() in `json_query` fails on values from a \
             YAML file. Pass the data through `to_json | from_json` first."
        ));
    }
    Ok(found)
}

/// Only text has a place, so the first key or item speaks for all.
fn may_be_from_yaml(data: &Object) -> bool {
    let first = match data {
        Object::List(_) => data.at(0),
        Object::Dict(_) => data.items().ok().and_then(|keys| keys.into_iter().next()),
        _ => return data.as_text().is_none_or(|text| text.source().is_some()),
    };
    first.is_some_and(|first| nested(|| Ok(may_be_from_yaml(&first))).unwrap_or(false))
}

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
