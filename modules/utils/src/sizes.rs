//! Sizes as people write them, such as `1.5 GB`.

/// The initials of the units, by their power of 1024.
pub const UNITS: &str = "BKMGTPEZY";
const UNIT_NAMES: [&str; 9] = [
    "", "kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta",
];

pub fn human_to_bytes(
    size: &str,
    default_unit: Option<&str>,
    is_bits: bool,
) -> Result<f64, String> {
    let (count, unit) = count_and_unit(size)
        .ok_or_else(|| format!("human_to_bytes() can't interpret following string: {size}"))?;
    let Some(unit) = unit.or(default_unit) else {
        return Ok(count);
    };

    let power = unit
        .chars()
        .next()
        .and_then(|initial| UNITS.find(initial.to_ascii_uppercase()));
    let power = power.ok_or_else(|| {
        format!(
            "human_to_bytes() failed to convert {size}. The unit must start with one of {UNITS}."
        )
    })?;

    let initial = &UNITS[power..=power];
    let (letter, word) = if is_bits { ("b", "bit") } else { ("B", "byte") };
    let symbol = format!("{}{letter}", if power == 0 { "" } else { initial });
    if unit.len() > 1
        && unit != symbol
        && unit.to_lowercase() != format!("{}{word}", UNIT_NAMES[power])
    {
        return Err(format!(
            "human_to_bytes() failed to convert {size}. Value is not a valid string (expect {symbol} or {initial})"
        ));
    }
    Ok(count * 1024_f64.powi(power as i32))
}

fn count_and_unit(size: &str) -> Option<(f64, Option<&str>)> {
    let unit = size.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let digits = &size[..size.len() - unit.len()];
    let unit = unit.trim();

    if digits.ends_with('.') || !unit.chars().all(|letter| letter.is_ascii_alphabetic()) {
        return None;
    }
    Some((
        digits.parse().ok()?,
        Some(unit).filter(|unit| !unit.is_empty()),
    ))
}
