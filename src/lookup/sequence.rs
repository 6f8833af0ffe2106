//! `sequence`: numbers as text, from `start=1 end=9 stride=2 format=%02d` or the short form
//! `1-9/2:%02d`.

use super::options::Options;
use crate::config::Change;
use crate::error::Result;
use crate::template::stdlib::{percent, regex};
use crate::template::{Lookup, check_items, fail};
use crate::value::{Str, Value, literal};

const FIELDS: [&str; 5] = ["start", "end", "stride", "format", "count"];

pub fn sequence(call: &Lookup) -> Result<Vec<Value>> {
    if call.terms.is_empty() && !call.options.is_empty() {
        return numbers(&Options::of(call));
    }

    let is_decimal = call.templar.engine().config().has(Change::DecimalSequences);
    super::for_each_text(call, |term| {
        let options = with_term(Options::of(call), term)?;
        numbers(&if is_decimal {
            options
        } else {
            in_any_base(options)?
        })
    })
}

/// Reads the numbers as Python's literals, such as `0x1f`.
fn in_any_base(mut options: Options) -> Result<Options> {
    for field in ["start", "end", "stride", "count"] {
        let Some(text) = options.get(field).and_then(Value::as_str) else {
            continue;
        };
        match literal::parse(text, |_| None) {
            Some(number @ Value::Int(_)) => options.0.insert(field, number),
            _ => fail!("can't parse {field}={text} as integer"),
        };
    }
    Ok(options)
}

fn with_term(mut options: Options, term: &Str) -> Result<Options> {
    let short_form =
        regex::plain(r"(?i)(?:([\da-fx]+)-)?([\da-fx]+)(?:/([\da-fx]+))?(?::(.+))?\n?")?;
    if let Some(found) = short_form.full_match(term)? {
        let given = FIELDS
            .into_iter()
            .zip(1..=4)
            .filter_map(|(field, group)| Some((field, found.group(group)?)));
        options.0.update(&given.collect());
    } else if let Some(rest) = options
        .absorb(term, &FIELDS)
        .map_err(|error| error.context("unrecognized arguments to with_sequence"))?
    {
        fail!("unrecognized arguments to with_sequence: {rest}");
    }
    Ok(options)
}

fn numbers(options: &Options) -> Result<Vec<Value>> {
    let number = |name| Ok::<_, crate::error::Error>(options.integer(name)?.map(i128::from));
    let (start, stride) = (
        number("start")?.unwrap_or(1),
        number("stride")?.unwrap_or(1),
    );
    let end = match (number("count")?, number("end")?) {
        (None, None) => fail!("must specify count or end in with_sequence"),
        (Some(_), Some(_)) => fail!("can't specify both count and end in with_sequence"),
        (Some(0), None) => return Ok(Vec::new()),
        (Some(count), None) => start + count * stride - 1,
        (None, Some(end)) => end,
    };
    let format = options.text("format", "%d");
    match stride {
        0 => return Ok(Vec::new()),
        1.. if end < start => fail!("to count backwards make stride negative"),
        ..0 if end > start => fail!("to count forward don't make stride negative"),
        _ if format.matches('%').count() != 1 => fail!("bad formatting string: {format}"),
        _ => {}
    }
    let count = check_items(usize::try_from((end - start) / stride + 1).unwrap_or(usize::MAX))?;
    let item = |index| {
        percent::format_value(
            &format,
            num_bigint::BigInt::from(start + index as i128 * stride).into(),
        )
    };
    (0..count)
        .map(|index| item(index).map(Value::from))
        .collect()
}
