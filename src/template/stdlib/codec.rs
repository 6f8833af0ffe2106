//! `str.encode` and `bytes.decode`, for the encodings that playbooks name.

use encoding_rs::Encoding;
use tine_utils::surrogates;

use crate::config::{Change, Config, Setting};
use crate::error::{Error, Result};
use crate::value::Value;

#[derive(Clone, Copy)]
enum Codec {
    Utf8,
    /// One byte for each character up to this one.
    Narrow(char),
    /// With no byte order given, a mark comes first.
    Utf16 {
        big_endian: Option<bool>,
    },
    /// A code page such as windows-1252, or one of the older East Asian encodings.
    Legacy(&'static Encoding),
}

fn codec(name: &str) -> Result<Codec> {
    Ok(
        match name.to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "utf8" => Codec::Utf8,
            "ascii" | "usascii" => Codec::Narrow('\x7f'),
            "latin1" | "latin" | "iso88591" => Codec::Narrow('\u{ff}'),
            "utf16" => Codec::Utf16 { big_endian: None },
            "utf16le" => Codec::Utf16 {
                big_endian: Some(false),
            },
            "utf16be" => Codec::Utf16 {
                big_endian: Some(true),
            },
            _ => match Encoding::for_label_no_replacement(name.as_bytes())
                .filter(|it| it.is_ascii_compatible())
            {
                Some(encoding) => Codec::Legacy(encoding),
                None => {
                    return Err(Error::unsupported(format!(
                        "The encoding '{name}' is not supported."
                    )));
                }
            },
        },
    )
}

/// What stands for something that an encoding lacks, given Python's `errors` argument.
fn substitute<T>(errors: &str, replacement: T, encoding: &str) -> Option<Result<T>> {
    match errors {
        "ignore" => None,
        "replace" => Some(Ok(replacement)),
        _ => Some(Err(Error::general(format!(
            "The '{encoding}' codec cannot convert the text."
        )))),
    }
}

pub fn encode(text: &str, encoding: &str, errors: &str) -> Result<Vec<u8>> {
    match codec(encoding)? {
        Codec::Utf8 if errors == "surrogateescape" => Ok(surrogates::encode(text)),
        Codec::Utf8 => Ok(text.into()),
        Codec::Legacy(legacy) => {
            let bytes = |c: char| match legacy.encode(&c.to_string()) {
                (bytes, _, false) => Some(Ok(bytes.into_owned())),
                _ => substitute(errors, vec![b'?'], encoding),
            };
            Ok(text
                .chars()
                .filter_map(bytes)
                .collect::<Result<Vec<_>>>()?
                .concat())
        }
        Codec::Narrow(last) => text
            .chars()
            .filter_map(|c| {
                if c <= last {
                    Some(Ok(c as u8))
                } else {
                    substitute(errors, b'?', encoding)
                }
            })
            .collect(),
        Codec::Utf16 { big_endian } => {
            let units = big_endian
                .is_none()
                .then_some(0xfeff)
                .into_iter()
                .chain(text.encode_utf16());
            Ok(units
                .flat_map(if big_endian == Some(true) {
                    u16::to_be_bytes
                } else {
                    u16::to_le_bytes
                })
                .collect())
        }
    }
}

pub fn decode(bytes: &[u8], encoding: &str, errors: &str) -> Result<String> {
    let characters: Vec<Option<char>> = match codec(encoding)? {
        Codec::Utf8 if errors == "surrogateescape" => return Ok(surrogates::decode(bytes)),
        Codec::Utf8 => {
            let chunks = bytes.utf8_chunks();
            chunks
                .flat_map(|chunk| {
                    chunk
                        .valid()
                        .chars()
                        .map(Some)
                        .chain(chunk.invalid().first().map(|_| None))
                })
                .collect()
        }
        Codec::Legacy(legacy) => legacy
            .decode_without_bom_handling(bytes)
            .0
            .chars()
            .map(|c| Some(c).filter(|c| *c != '\u{fffd}'))
            .collect(),
        Codec::Narrow(last) => bytes
            .iter()
            .map(|byte| Some(char::from(*byte)).filter(|c| *c <= last))
            .collect(),
        Codec::Utf16 { big_endian } => {
            let (big_endian, bytes) = match (big_endian, bytes) {
                (None, [first @ 0xfe, 0xff, rest @ ..] | [first @ 0xff, 0xfe, rest @ ..]) => {
                    (*first == 0xfe, rest)
                }
                _ => (big_endian == Some(true), bytes),
            };
            let (pairs, odd) = bytes.as_chunks();
            let units = pairs.iter().copied().map(if big_endian {
                u16::from_be_bytes
            } else {
                u16::from_le_bytes
            });
            char::decode_utf16(units)
                .map(Result::ok)
                .chain(odd.iter().map(|_| None))
                .collect()
        }
    };
    characters
        .into_iter()
        .filter_map(|c| {
            c.map(Ok)
                .or_else(|| substitute(errors, '\u{fffd}', encoding))
        })
        .collect()
}

/// Ansible's check of what it has read as JSON.
pub fn refuse_surrogates(value: &Value, config: &Config) -> Result<()> {
    let is_strict =
        config.has(Change::InvalidUtf8Refused) && config.flag(Setting::ModuleStrictUtf8Response);
    let text = is_strict
        .then(|| value.find_text(surrogates::are_in))
        .flatten();
    let found = text.and_then(|text| {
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
