//! Filters for a value of any type: defaults, choices, chance and time.

use num_bigint::BigInt;

use crate::config::Change;
use crate::error::{Error, Result};
use crate::event;
use crate::template::eval::Scope;
use crate::template::function::{FromObject, Function, Text};
use crate::template::object::Object;
use crate::template::stdlib::random::Random;
use crate::template::stdlib::{clock, number, time};
use crate::value::{Str, Value};

pub const FILTERS: &[Function] = functions! {
    "default" | "d" [accepts_markers] (value: Object, default_value: Object = "", boolean: Object = false) =>
        default(value, default_value, &boolean)?;
    "mandatory" [accepts_markers] (a: Object, msg: Option<Text>) => mandatory(a, msg)?;
    "ternary" [accepts_markers] (value: Object, true_val: Object, false_val: Object,
        none_val: Option<Object>) => match none_val {
        Some(none_val) if value.is_none() => none_val,
        _ if value.is_truthy()? => true_val,
        _ => false_val,
    };
    "type_debug" [accepts_markers] (obj: Object) => obj.type_name();
    "bool"(scope: Scope, value: Object) =>
        (!value.is_none() || coerces_none(&scope)).then(|| to_bool(&scope, &value)).transpose()?;
    "attr"(obj: Object, name: Str) => obj.own_attribute(&name)?.unwrap_or_else(|| obj.lacks(&name.into()));
    "random"(end: Object, start: Option<BigInt>, step: Option<BigInt>, seed: Value = ()) =>
        random(end, start, step, &seed)?;
    "shuffle"(mylist: Object, seed: Value = ()) => shuffle(mylist, seed)?;
    "to_datetime" [may_fall_back] (string: Str, format: Str = "%Y-%m-%d %H:%M:%S") => time::strptime(&string, &format)?;
    "strftime"(scope: Scope, string_format: Str, second: Option<Object>, utc: bool = false) =>
        strftime(&scope, &string_format, second, utc)?;
};

fn default(value: Object, default: Object, if_false: &Object) -> Result<Object> {
    let if_false = if_false
        .as_scalar()
        .and_then(Value::as_bool)
        .ok_or_else(|| {
            if_false.refuse(|name| {
                format!("The 'boolean' argument must be of type 'bool', not '{name}'.")
            })
        })?;
    Ok(
        if value.is_undefined() || (if_false && !value.is_truthy()?) {
            default
        } else {
            value
        },
    )
}

fn mandatory(value: Object, message: Option<Text>) -> Result<Object> {
    let (Object::Marker(error), true) = (&value, value.is_undefined()) else {
        return Ok(value);
    };
    let cause = error.message();
    let name = cause
        .strip_suffix(" is undefined")
        .or_else(|| Some(cause.split_once(" has no attribute ")?.1));
    match (message, name) {
        (Some(message), _) => fail!("{}", message.0),
        (None, Some(name)) => fail!("Mandatory variable {name} not defined."),
        (None, None) => fail!("Mandatory variable not defined."),
    }
}

pub(super) fn coerces_none(scope: &Scope) -> bool {
    scope.engine().config().has(Change::FiltersCoerceNone)
}

fn to_bool(scope: &Scope, value: &Object) -> Result<bool> {
    let word = value.as_str().map(str::to_lowercase);
    match (word.as_deref(), value.as_int()) {
        (Some("yes" | "on" | "true" | "1"), _) | (_, Some(1)) => Ok(true),
        (Some("no" | "off" | "false" | "0"), _) | (_, Some(0)) => Ok(false),
        _ if scope.manner().is_some() => Ok(value.clone().defined()?.as_f64() == Some(1.0)),
        _ => {
            let truth = value.as_f64() == Some(1.0);
            let (shown, kind, result) = (value.repr()?, value.type_name(), Value::Bool(truth));
            event::deprecated(
                format!("The `bool` filter coerced invalid value {shown} ({kind}) to {result}."),
                "2.23",
                None,
            );
            Ok(truth)
        }
    }
}

fn random(
    end: Object,
    start: Option<BigInt>,
    step: Option<BigInt>,
    seed: &Value,
) -> Result<Object> {
    let mut random = Random::new(seed)?;
    let [start, step] = [start, step].map(|number| number.filter(|number| *number != BigInt::ZERO));
    if let Some(end) = end.as_bigint() {
        let (start, step) = (start.unwrap_or_default(), step.unwrap_or(1.into()));
        let count = (end - &start + &step - num_traits::signum(step.clone())) / &step;
        return Ok((start + step * random.below(&count)?).into());
    }
    if !end.is_iterable() || matches!(end, Object::Dict(_)) {
        fail!("random can only be used on sequences and integers");
    }
    if start.or(step).is_some() {
        fail!("start and step can only be used with integer values");
    }
    Ok(end.at(random.index(end.length()?)?).into())
}

fn shuffle(items: Object, seed: Value) -> Result<Object> {
    let Ok(mut items) = items.items() else {
        return Ok(items);
    };
    Random::new(&if seed.is_truthy() { seed } else { Value::None })?.shuffle(&mut items)?;
    Ok(items.into())
}

fn strftime(scope: &Scope, format: &str, second: Option<Object>, utc: bool) -> Result<String> {
    let seconds = match &second {
        None => {
            crate::template::chance::note_draw();
            Some(chrono::Utc::now().timestamp_micros() as f64 / 1e6)
        }
        Some(given) => given
            .as_f64()
            .or_else(|| number::parse_float(given.as_str()?)),
    };

    let formatted = |seconds: f64| match scope.engine().config().has(Change::StrftimeOfDatetime) {
        true => time::from_timestamp(seconds, utc).map(|moment| time::strftime(format, &moment)),
        false => clock::format_seconds(format, seconds.floor() as i64, utc),
    };
    match seconds.filter(|it| it.is_finite()).and_then(formatted) {
        Some(text) => Ok(text),
        None => Err(Error::general(format!(
            "Invalid value for epoch value ({})",
            Text::from_object(second.into())?.0
        ))),
    }
}
