//! The encoding that a task names. UTF-8 and Latin-1 are built in; the host's `iconv` knows the
//! others.

use tine_utils::os::process::{Program, which};
use tine_utils::report::{Failure, Result};
use tine_utils::surrogates;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub enum Charset {
    Utf8,
    Ascii,
    Latin1,
    /// `utf-8-sig`
    Marked,
    /// By the name that `iconv` has for it.
    Other(String),
}

impl Charset {
    pub const FALLS_BACK_FOR: &str =
        "an `encoding` other than UTF-8, ASCII and Latin-1, on a host without `iconv`";

    pub fn named(name: &str) -> Result<Self> {
        let name = name.to_lowercase().replace(['_', ' '], "-");
        Ok(match name.replace('-', "").as_str() {
            "utf8" | "u8" => Self::Utf8,
            "ascii" | "usascii" => Self::Ascii,
            "utf8sig" => Self::Marked,
            "latin1" | "latin" | "iso88591" | "l1" => Self::Latin1,
            _ if which("iconv").is_none() => {
                return Err(Failure::unsupported(format!(
                    "the encoding {name} on a host without iconv"
                )));
            }
            joined if joined.starts_with("utf") => Self::Other(joined.replace("utf", "utf-")),
            joined if joined.starts_with("iso8859") => {
                Self::Other(joined.replace("iso8859", "iso-8859-"))
            }
            joined if joined.starts_with("latin") => Self::Other(joined.to_owned()),
            _ => Self::Other(name),
        })
    }

    /// Python, too, finds out only when it has a file to read.
    pub fn check_known(&self) -> Result<()> {
        match self {
            Self::Other(name) if convert(b"", name, "utf-8").is_err() => {
                bail!("unknown encoding: {name}")
            }
            _ => Ok(()),
        }
    }

    /// As Python reads a file as text: bytes that are not in the encoding are a fault.
    pub fn decode_strictly(&self, bytes: &[u8]) -> Result<String> {
        let fault = match self {
            Self::Utf8 | Self::Marked => str::from_utf8(bytes)
                .err()
                .map(|error| ("utf-8", error.valid_up_to())),
            Self::Ascii => bytes
                .iter()
                .position(|byte| !byte.is_ascii())
                .map(|position| ("ascii", position)),
            Self::Latin1 | Self::Other(_) => None,
        };
        match fault {
            Some((name, position)) => bail!(
                "'{name}' codec can't decode byte {:#04x} in position {position}",
                bytes[position]
            ),
            None => self.decode(bytes),
        }
    }

    /// As Python writes a file as text: a letter that the encoding lacks is a fault.
    pub fn encode_strictly(&self, text: &str) -> Result<Vec<u8>> {
        let (name, last) = match self {
            Self::Ascii => ("ascii", '\u{7f}'),
            Self::Latin1 => ("latin-1", '\u{ff}'),
            _ => return self.encode(text),
        };
        match text.chars().find(|letter| *letter > last) {
            Some(letter) => bail!("'{name}' codec can't encode character '{letter}'"),
            None => self.encode(text),
        }
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<String> {
        Ok(match self {
            Self::Utf8 | Self::Ascii => surrogates::decode(bytes),
            Self::Latin1 => bytes.iter().copied().map(char::from).collect(),
            Self::Marked => surrogates::decode(
                bytes
                    .strip_prefix(BYTE_ORDER_MARK.as_bytes())
                    .unwrap_or(bytes),
            ),
            Self::Other(name) => convert(bytes, name, "utf-8")?,
        })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Utf8 | Self::Ascii => surrogates::encode(text),
            Self::Latin1 => text
                .chars()
                .map(|letter| letter.try_into().unwrap_or(b'?'))
                .collect(),
            Self::Marked => surrogates::encode(&[BYTE_ORDER_MARK, text].concat()),
            Self::Other(name) => {
                surrogates::encode(&convert(&surrogates::encode(text), "utf-8", name)?)
            }
        })
    }
}

/// The bytes that result, as [`surrogates::decode`] reads them.
fn convert(bytes: &[u8], from: &str, to: &str) -> Result<String> {
    match Program::required("iconv")?
        .args(["-f", from, "-t", to])
        .input(bytes)
        .query()?
    {
        output if output.succeeded() => Ok(output.stdout),
        output => bail!(
            "Cannot convert from {from} to {to}: {}",
            output.stderr.lines().next().unwrap_or_default()
        ),
    }
}
