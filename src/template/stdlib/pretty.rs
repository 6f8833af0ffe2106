//! Python's `pprint`.

use super::text;
use crate::error::Result;
use crate::template::limits::{append, nested};
use crate::template::object::{Object, sorted_by_key};
use crate::value::str_repr;

const WIDTH: usize = 80;

/// How many columns are taken before a value, and after its last line.
#[derive(Clone, Copy)]
struct Margins {
    before: usize,
    after: usize,
}

impl Margins {
    fn has_room_for(self, line: &str) -> bool {
        self.before + line.chars().count() + self.after <= WIDTH
    }
}

pub fn string(text: &str) -> String {
    let whole = str_repr(text);
    if whole.chars().count() <= WIDTH {
        return whole;
    }

    match &pieces(
        text,
        Margins {
            before: 1,
            after: 1,
        },
    )[..]
    {
        [only] => only.clone(),
        several => format!("({})", several.join("\n ")),
    }
}

/// The literals that a long string is written as, one to a line.
fn pieces(text: &str, margins: Margins) -> Vec<String> {
    let (mut pieces, mut left) = (Vec::new(), text.len());
    for line in text::lines(text, true) {
        let (mut start, mut end) = (0, 0);
        let word_starts = line
            .char_indices()
            .filter(|(at, c)| !text::is_space(*c) && line[..*at].ends_with(text::is_space));

        for next in word_starts.map(|(at, _)| at).chain([line.len()]) {
            let after = if next == left { margins.after } else { 0 };
            let fits = Margins { after, ..margins }.has_room_for(&str_repr(&line[start..next]));
            if end > start && !fits {
                pieces.push(str_repr(&line[std::mem::replace(&mut start, end)..end]));
            }
            end = next;
        }

        pieces.push(str_repr(&line[start..]));
        left -= line.len();
    }
    pieces
}

/// With the keys of dicts sorted, and an item to a line wherever one line is too short.
pub fn data(value: &Object) -> Result<String> {
    match value.as_str() {
        Some(text) => Ok(string(text)),
        None => within(
            &sorted(value)?,
            Margins {
                before: 0,
                after: 0,
            },
        ),
    }
}

fn sorted(value: &Object) -> Result<Object> {
    let all = |items: Vec<Object>| items.iter().map(sorted).collect::<Result<Vec<_>>>();

    nested(|| match value {
        Object::List(_) => all(value.items()?).map(Object::from),
        Object::Tuple(_) => all(value.items()?).map(Object::tuple),
        Object::Dict(dict) => {
            let keys = value.items()?;
            let in_order = sorted_by_key(keys.clone(), false, |key| Ok(key.clone()))
                .or_else(|_| sorted_by_key(keys, false, |key| Ok(key.type_name().into())))?;

            let entry = |(_, key): &(_, Object)| {
                let key = key.key()?;
                sorted(&dict.get(&key)?.into()).map(|value| (key, value))
            };
            let entries = in_order.iter().map(entry).collect::<Result<Vec<_>>>()?;
            Ok(Object::dict(entries))
        }
        other => Ok(other.clone()),
    })
}

fn within(value: &Object, margins: Margins) -> Result<String> {
    let line = value.repr()?;
    let new_line = |indent| format!("\n{}", " ".repeat(indent));

    let (open, close) = match value {
        _ if margins.has_room_for(&line) => return Ok(line),
        Object::List(_) => ("[", "]"),
        Object::Tuple(tuple) if tuple.items.len() == 1 => ("(", ",)"),
        Object::Tuple(_) => ("(", ")"),
        Object::Dict(_) => ("{", "}"),
        _ if let Some(text) = value.as_str().filter(|text| !text.is_empty()) => {
            return Ok(pieces(text, margins).join(&new_line(margins.before)));
        }
        _ => return Ok(line),
    };

    let items = value.items()?;
    let mut text = String::from(open);
    for (index, item) in items.iter().enumerate() {
        let (label, item) = match value {
            Object::Dict(_) => (format!("{}: ", item.repr()?), value.item(item)?),
            _ => (String::new(), item.clone()),
        };

        let is_last = index + 1 == items.len();
        let inner = Margins {
            before: margins.before + 1 + label.chars().count(),
            after: if is_last {
                margins.after + close.len()
            } else {
                1
            },
        };
        append(&mut text, &(label + &nested(|| within(&item, inner))?))?;
        if !is_last {
            text += &format!(",{}", new_line(margins.before + 1));
        }
    }
    Ok(text + close)
}
