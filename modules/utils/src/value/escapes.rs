//! The backslash escapes of Python's string literals, which Jinja and INI inventories share.

const MALFORMED: &str = "truncated or invalid escape in a string";

/// Finds the character for `\N{NAME}`. The caller brings it, since its table is large.
pub type CharacterNames = fn(&str) -> Option<char>;

/// Applies Python's backslash escapes. One that Python does not know stays as it is.
pub fn unescape(mut written: &str, by_name: CharacterNames) -> Result<String, String> {
    let mut text = String::with_capacity(written.len());
    while let Some((before, after)) = written.split_once('\\') {
        text += before;
        let simple = after
            .chars()
            .next()
            .and_then(|letter| "\\'\"abfnrtv".find(letter));
        let (character, length) = match (simple, after.bytes().next()) {
            (Some(index), _) => (Some(char::from(b"\\'\"\x07\x08\x0c\n\r\t\x0b"[index])), 1),
            (_, Some(b'\n')) => (None, 1),
            (_, Some(b'0'..=b'7')) => {
                let length = after
                    .bytes()
                    .take(3)
                    .take_while(|digit| matches!(digit, b'0'..=b'7'))
                    .count();
                (Some(code_point(after.get(..length), 8)?), length)
            }
            (_, Some(b'x')) => (Some(code_point(after.get(1..3), 16)?), 3),
            (_, Some(b'u')) => (Some(code_point(after.get(1..5), 16)?), 5),
            (_, Some(b'U')) => (Some(code_point(after.get(1..9), 16)?), 9),
            (_, Some(b'N')) => {
                let (name, _) = after
                    .strip_prefix("N{")
                    .and_then(|it| it.split_once('}'))
                    .ok_or(MALFORMED)?;
                (
                    Some(by_name(name).ok_or("unknown Unicode character name")?),
                    name.len() + 3,
                )
            }
            _ => (Some('\\'), 0),
        };
        text.extend(character);
        written = &after[length..];
    }
    Ok(text + written)
}

fn code_point(digits: Option<&str>, radix: u32) -> Result<char, String> {
    digits
        .filter(|digits| !digits.starts_with('+'))
        .and_then(|digits| crate::surrogates::character(u32::from_str_radix(digits, radix).ok()?))
        .ok_or_else(|| MALFORMED.into())
}
