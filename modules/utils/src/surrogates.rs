//! Python's lone surrogates, in which it keeps bytes that are not UTF-8, so that they can be
//! written back unchanged. Rust's text cannot hold them, so 2,048 private characters stand in.

use std::borrow::Cow;
use std::ops::RangeInclusive;

const SURROGATES: RangeInclusive<u32> = 0xd800..=0xdfff;
/// From a surrogate to its stand-in, the first of which is U+10F000.
const DISTANCE: u32 = 0x10_1800;
/// A byte is kept as the surrogate that lies so far above it.
const BYTE_OFFSET: u32 = 0xdc00;

pub const PRIVATE_CHARACTERS: &str = "the private characters from U+10F000 to U+10F7FF";

/// Python's `chr`, but for the private characters themselves.
pub fn character(code: u32) -> Option<char> {
    match SURROGATES.contains(&code) {
        true => char::from_u32(code + DISTANCE),
        false => char::from_u32(code).filter(|letter| behind(*letter).is_none()),
    }
}

/// The surrogate for which a character stands, if any.
pub fn behind(letter: char) -> Option<u32> {
    u32::from(letter)
        .checked_sub(DISTANCE)
        .filter(|code| SURROGATES.contains(code))
}

pub fn are_in(text: &str) -> bool {
    // Every stand-in starts with this byte, which is quick to find.
    text.as_bytes().contains(&0xf4) && text.chars().any(|letter| behind(letter).is_some())
}

/// Whether [`decode`] has met one of the private characters themselves, and kept its four bytes.
pub fn hide_a_character(text: &str) -> bool {
    let is_private = |chunk: std::str::Utf8Chunk| are_in(chunk.valid());
    are_in(text) && encode(text).utf8_chunks().any(is_private)
}

/// Python's `bytes.decode(errors='surrogateescape')`.
pub fn decode(bytes: &[u8]) -> String {
    if let Some(text) = str::from_utf8(bytes).ok().filter(|text| !are_in(text)) {
        return text.to_owned();
    }
    let escaped = |byte: u8| character(BYTE_OFFSET + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match behind(letter) {
                Some(_) => text.extend(letter.to_string().bytes().filter_map(escaped)),
                None => text.push(letter),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escaped));
    }
    text
}

/// Undoes [`decode`]. A surrogate that keeps no byte becomes a question mark.
pub fn encode(text: &str) -> Vec<u8> {
    if !are_in(text) {
        return text.into();
    }
    let kept = |code: u32| {
        u8::try_from(code.checked_sub(BYTE_OFFSET)?)
            .ok()
            .filter(|byte| !byte.is_ascii())
    };
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match behind(letter) {
            Some(code) => bytes.push(kept(code).unwrap_or(b'?')),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// As JSON and Python's `repr` write them.
pub fn spelled_out(text: &str) -> Cow<'_, str> {
    let spelled = |letter| {
        behind(letter).map_or_else(|| String::from(letter), |code| format!("\\u{code:04x}"))
    };
    if are_in(text) {
        text.chars().map(spelled).collect()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_bytes_survive_being_text() {
        let pieces: [&[u8]; 7] = [
            b"a",
            b"\n",
            b"\xff",
            b"\xc3",
            b"\xa9",
            "é".as_bytes(),
            "\u{10f480}".as_bytes(),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let bytes = (0..8)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect::<Vec<_>>()
                .concat();
            assert_eq!(super::encode(&super::decode(&bytes)), bytes);
        }
    }
}
