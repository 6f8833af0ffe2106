//! Permissions, written as a number or as `chmod` takes them.

use serde_json::Value;
use tine_utils::repr;

use crate::module::current_umask;

pub const PERMISSIONS: u32 = 0o7777;

/// Permission bits as results show them.
pub fn octal(mode: u32) -> String {
    format!("0{:03o}", mode & PERMISSIONS)
}

/// The bits of a mode that does not depend on what is there. An unquoted `644` is a decimal number.
pub fn absolute(mode: &Value) -> Option<u32> {
    match mode {
        Value::String(text) => u32::from_str_radix(text.trim().trim_start_matches("0o"), 8).ok(),
        Value::Bool(flag) => Some(u32::from(*flag)),
        _ => mode.as_u64()?.try_into().ok(),
    }
}

/// What `mode` makes of the `current` bits. Unless clauses `chain`, each reads those bits, and not
/// what the earlier ones have made of them.
pub fn resolve(mode: &Value, current: u32, is_folder: bool, chain: bool) -> Result<u32, String> {
    if let Some(bits) = absolute(mode) {
        return Ok(bits);
    }

    repr::str(mode)
        .split(',')
        .try_fold(current & PERMISSIONS, |bits, clause| {
            apply_clause(clause, bits, (!chain).then_some(current), is_folder)
                .ok_or_else(|| format!("bad symbolic permission for mode: {clause}"))
        })
}

/// Where a class of user has its three bits, and which special bit is its own.
fn class(letter: char) -> Option<(u32, u32)> {
    match letter {
        'u' => Some((6, 0o4000)),
        'g' => Some((3, 0o2000)),
        'o' => Some((0, 0o1000)),
        _ => None,
    }
}

fn apply_clause(
    clause: &str,
    mut bits: u32,
    original: Option<u32>,
    is_folder: bool,
) -> Option<u32> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    let mut parts = clause.split(OPERATORS);
    let (classes, allowed) = match parts.next()? {
        "" => ("ugo", !current_umask()),
        "a" => ("ugo", PERMISSIONS),
        classes => (classes, PERMISSIONS),
    };

    let classes: Vec<_> = classes.chars().map(class).collect::<Option<_>>()?;
    for (operator, letters) in clause.matches(OPERATORS).zip(parts) {
        for &(shift, special) in &classes {
            let seen = original.unwrap_or(bits);
            let meaning = |letter| match letter {
                'r' => Some(4 << shift & allowed),
                'w' => Some(2 << shift & allowed),
                'x' => Some(1 << shift & allowed),
                'X' => Some(u32::from(is_folder || seen & 0o111 != 0) << shift),
                's' => Some(special & 0o6000),
                't' => Some(special & 0o1000),
                _ => class(letter).map(|(source, _)| (seen >> source & 7) << shift),
            };

            let named = letters
                .chars()
                .try_fold(0, |named, letter| Some(named | meaning(letter)?))?;
            bits = match operator {
                "+" => bits | named,
                "-" => bits & !named,
                _ => bits & !(7 << shift | special) | named,
            };
        }
    }
    Some(bits)
}
