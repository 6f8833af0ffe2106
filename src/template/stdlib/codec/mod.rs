//! `str.encode` and `bytes.decode`, for the encodings that playbooks name.

mod idna;
mod legacy;
mod names;

use tine_utils::surrogates;

use crate::config::{Change, Config, Setting};
use crate::error::{Error, Result};
use crate::value::{Value, escapes};
use names::Codec;

const MARK: char = '\u{feff}';

fn unconvertible(encoding: &str) -> Error {
    Error::general(format!("The '{encoding}' codec cannot convert the text."))
}

pub fn encode(text: &str, encoding: &str, errors: &str) -> Result<Vec<u8>> {
    let codec = Codec::named(encoding)?;
    let has_mark = match codec {
        Codec::Utf8 { has_mark: false } if !surrogates::are_in(text) => return Ok(text.into()),
        Codec::Utf8 { has_mark } => has_mark,
        Codec::Wide { big_endian, .. } => big_endian.is_none(),
        Codec::Punycode => return Ok(idna::to_punycode(text).into()),
        Codec::Idna => {
            let name = idna::encode(text).ok_or_else(|| unconvertible(encoding))?;
            return Ok(name.into());
        }
        _ => false,
    };

    let mut bytes = Vec::with_capacity(text.len());
    for letter in has_mark.then_some(MARK).into_iter().chain(text.chars()) {
        if write(codec, letter, &mut bytes)? {
            continue;
        }
        if errors == "surrogateescape" && surrogates::behind(letter).is_some() {
            bytes.extend(surrogates::encode(&letter.to_string()));
            continue;
        }
        let spelling = substitute(letter, errors).ok_or_else(|| unconvertible(encoding))?;
        for letter in spelling.chars() {
            write(codec, letter, &mut bytes)?;
        }
    }
    Ok(bytes)
}

/// Says whether the encoding has the character.
fn write(codec: Codec, letter: char, bytes: &mut Vec<u8>) -> Result<bool> {
    let length = bytes.len();
    let mut buffer = [0; 4];
    let utf8 = &*letter.encode_utf8(&mut buffer);
    match codec {
        Codec::Escapes => bytes.extend(match letter {
            '\\' | '\n' | '\r' | '\t' => letter.escape_default().to_string().into_bytes(),
            ' '..='~' => utf8.into(),
            _ => with_backslash(letter).into_bytes(),
        }),
        _ if surrogates::behind(letter).is_some() => {}
        Codec::Narrow(last) => bytes.extend((letter <= last).then_some(letter as u8)),
        Codec::Table(upper) if !letter.is_ascii() => {
            let place = upper.chars().position(|it| it == letter);
            bytes.extend(place.map(|place| 128 + place as u8))
        }
        Codec::Legacy(legacy) => bytes.extend(legacy.encode(letter)?.unwrap_or_default()),
        Codec::Wide { unit, big_endian } => {
            let mut add = |code: u32| match big_endian {
                Some(true) => bytes.extend(&code.to_be_bytes()[4 - unit..]),
                _ => bytes.extend(&code.to_le_bytes()[..unit]),
            };
            match unit {
                2 => utf8.encode_utf16().map(u32::from).for_each(add),
                _ => add(letter.into()),
            }
        }
        _ => bytes.extend(utf8.bytes()),
    }
    Ok(bytes.len() > length)
}

/// What stands for a character that an encoding lacks, given Python's `errors` argument.
fn substitute(letter: char, errors: &str) -> Option<String> {
    Some(match errors {
        "ignore" => String::new(),
        "replace" => "?".into(),
        "xmlcharrefreplace" => format!("&#{};", code_of(letter)),
        "backslashreplace" => with_backslash(letter),
        "namereplace" => unicode_names2::name(letter)
            .map_or_else(|| with_backslash(letter), |name| format!("\\N{{{name}}}")),
        _ => return None,
    })
}

fn code_of(letter: char) -> u32 {
    surrogates::behind(letter).unwrap_or(letter.into())
}

fn with_backslash(letter: char) -> String {
    match code_of(letter) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

pub fn decode(bytes: &[u8], encoding: &str, errors: &str) -> Result<String> {
    let mut text = String::with_capacity(bytes.len());
    // It takes a character, or the bytes that are none.
    let mut add = |piece: Result<char, &[u8]>| {
        match (piece, errors) {
            (Ok(letter), _) => text.push(letter),
            (Err(_), "ignore") => {}
            (Err(_), "replace") => text.push(char::REPLACEMENT_CHARACTER),
            (Err(stray @ [_, ..]), "backslashreplace") => {
                text.extend(stray.iter().map(|byte| with_backslash(char::from(*byte))))
            }
            (Err(stray @ [_, ..]), "surrogateescape") if stray.iter().all(|it| !it.is_ascii()) => {
                text.extend(stray.chunks(1).map(surrogates::decode))
            }
            _ => return None,
        }
        Some(())
    };
    let mut bytewise = |letter_of: &dyn Fn(u8) -> Option<char>| {
        (bytes.chunks(1)).try_for_each(|byte| add(letter_of(byte[0]).ok_or(byte)))
    };

    let ascii = || str::from_utf8(bytes).ok().filter(|text| text.is_ascii());
    let whole = |text: Option<String>| text.ok_or_else(|| unconvertible(encoding));
    let outcome = match Codec::named(encoding)? {
        Codec::Idna => return whole(ascii().and_then(idna::decode)),
        Codec::Punycode => return whole(ascii().and_then(idna::from_punycode)),
        Codec::Escapes => {
            let written = String::from_iter(bytes.iter().copied().map(char::from));
            return whole(escapes::unescape(&written, unicode_names2::character).ok());
        }
        Codec::Narrow(last) => bytewise(&|byte| Some(byte.into()).filter(|it| *it <= last)),
        Codec::Table(upper) => {
            bytewise(&|byte| ('\0'..='\x7f').chain(upper.chars()).nth(byte.into()))
        }
        Codec::Utf8 { has_mark } => {
            let unmarked = bytes.strip_prefix(b"\xef\xbb\xbf").filter(|_| has_mark);
            let bytes = unmarked.unwrap_or(bytes);
            if errors == "surrogateescape" {
                return Ok(surrogates::decode(bytes));
            }
            bytes.utf8_chunks().try_for_each(|chunk| {
                let stray = Some(chunk.invalid()).filter(|it| !it.is_empty());
                let mut pieces = chunk.valid().chars().map(Ok).chain(stray.map(Err));
                pieces.try_for_each(&mut add)
            })
        }
        Codec::Legacy(legacy) => (legacy.decode(bytes)?.into_iter().zip(bytes.chunks(1)))
            .try_for_each(|(letter, byte)| add(letter.ok_or(byte))),
        Codec::Wide { unit, big_endian } => wide_letters(bytes, unit, big_endian)
            .into_iter()
            .try_for_each(|letter| add(letter.ok_or(&[]))),
    };
    whole(outcome.map(|()| text))
}

fn wide_letters(bytes: &[u8], unit: usize, big_endian: Option<bool>) -> Vec<Option<char>> {
    let number = |bytes: &[u8], is_big: bool| {
        let add = |number: u32, byte: &u8| number << 8 | u32::from(*byte);
        match is_big {
            true => bytes.iter().fold(0, add),
            false => bytes.iter().rev().fold(0, add),
        }
    };
    let is_marked = |is_big: &bool| {
        (bytes.get(..unit)).is_some_and(|first| number(first, *is_big) == u32::from(MARK))
    };
    let marked = [false, true].into_iter().find(is_marked);
    let marked = marked.filter(|_| big_endian.is_none());

    let units = bytes.chunks_exact(unit);
    let is_cut_short = !units.remainder().is_empty();
    let is_big = big_endian.or(marked) == Some(true);
    let codes = (units.skip(marked.is_some().into())).map(|unit| number(unit, is_big));
    let mut letters: Vec<_> = match unit {
        2 => (char::decode_utf16(codes.map(|code| code as u16)).map(Result::ok)).collect(),
        _ => codes.map(char::from_u32).collect(),
    };
    letters.extend(is_cut_short.then_some(None));
    letters
}

/// Ansible's check of what it has read as JSON.
pub fn refuse_surrogates(value: &Value, config: &Config) -> Result<()> {
    let text = value.find_text(surrogates::are_in);
    text.inspect(|text| crate::event::warn_of_private_characters(text));

    let is_strict =
        config.has(Change::InvalidUtf8Refused) && config.flag(Setting::ModuleStrictUtf8Response);
    let found = text.filter(|_| is_strict).and_then(|text| {
        text.chars()
            .enumerate()
            .find_map(|(at, c)| Some((at, surrogates::behind(c)?)))
    });
    let Some((position, code)) = found else {
        return Ok(());
    };
    let refusal = "Refusing to deserialize an invalid UTF8 string value";
    let cause = format!(
        "'utf-8' codec can't encode character '\\u{code:04x}' in position {position}: surrogates not allowed"
    );
    let help = format!("{refusal} can be turned off with the setting MODULE_STRICT_UTF8_RESPONSE.");
    Err(Error::general(format!("{refusal}: {cause}")).with_help(help))
}
