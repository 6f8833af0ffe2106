//! Code pages and the older East Asian encodings. Their tables are the web's, which mostly follow
//! Windows. Where Python's may say otherwise, tine gives no answer of its own.

use std::ops::RangeInclusive;

use encoding_rs::Encoding;

use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct Legacy {
    table: &'static Encoding,
    disputes: Disputes,
}

/// The characters on which the two tables differ.
#[derive(Clone, Copy)]
struct Disputes {
    /// By their code in the web's table.
    codes: &'static [RangeInclusive<u32>],
    letters: &'static str,
    /// Windows has put further characters at codes with a byte below 0xA1.
    has_low_bytes: bool,
}

impl Legacy {
    /// `bare` is the name in lower case, and without hyphens and underscores.
    pub fn named(name: &str, bare: &str) -> Option<Legacy> {
        let label = match bare {
            "latin9" => "l9",
            "cp932" => "ms932",
            "cp936" => "gbk",
            "cp949" => "windows-949",
            "cp874" => "windows-874",
            "macroman" => "macintosh",
            _ => bare,
        };
        let table = [name, &name.replace('_', "-"), label]
            .iter()
            .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
            .filter(|it| it.is_ascii_compatible())?;
        let disputes = Disputes::of(table, bare);
        Some(Legacy { table, disputes })
    }

    /// `None` if the encoding lacks the character.
    pub fn encode(self, letter: char) -> Result<Option<Vec<u8>>> {
        let text = letter.to_string();
        let (bytes, _, is_missing) = self.table.encode(&text);
        let code = bytes.iter().fold(0, |code, it| code << 8 | u32::from(*it));

        let Disputes { codes, letters, .. } = self.disputes;
        let is_disputed = match is_missing {
            // Python's East Asian tables have further characters, but no emoji.
            true if !self.table.is_single_byte() => !('\u{1f000}'..='\u{1ffff}').contains(&letter),
            true => letter.is_control() && !codes.is_empty(),
            false if ('\u{e000}'..='\u{f8ff}').contains(&letter) => !self.table.is_single_byte(),
            false => {
                codes.iter().any(|range| range.contains(&code))
                    || (self.disputes.has_low_bytes && bytes.iter().any(|it| *it < 0xa1))
            }
        };
        if !letter.is_ascii() && (is_disputed || letters.contains(letter)) {
            return Err(self.refusal(format_args!("U+{:04X}", u32::from(letter))));
        }

        // The web fills the gaps of Windows' code pages with control characters.
        let is_gap =
            self.table.name().starts_with("windows-") && ('\u{80}'..='\u{9f}').contains(&letter);
        Ok((!is_missing && !is_gap).then(|| bytes.into()))
    }

    /// `None` stands for a byte that is no character.
    pub fn decode(self, bytes: &[u8]) -> Result<Vec<Option<char>>> {
        let mut letters = Vec::new();
        let mut written = Vec::new();
        for letter in self.table.decode_without_bom_handling(bytes).0.chars() {
            let code = self.encode(letter)?;
            letters.push(code.is_some().then_some(letter));
            written.extend(code.unwrap_or_default());
        }

        // Each table has its own second codes for a character, and its own way past a broken one.
        if !self.table.is_single_byte() && written != bytes {
            return Err(self.refusal("Some of the bytes"));
        }
        Ok(letters)
    }

    fn refusal(self, what: impl std::fmt::Display) -> Error {
        Error::unsupported(format!(
            "{what} cannot be converted, since Python's table may differ from tine's for {}.",
            self.table.name()
        ))
    }
}

impl Disputes {
    fn of(table: &'static Encoding, bare: &str) -> Disputes {
        let is_windows = ["874", "932", "936", "949", "1252", "1254", "gbk", "mskanji"]
            .iter()
            .any(|end| bare.ends_with(end));

        let (codes, letters): (&[_], _) = match table.name() {
            "windows-1252" | "windows-1254" | "windows-874" if !is_windows => (&[0x80..=0xa0], ""),
            "windows-1255" => (&[], "\u{5ba}"),
            "KOI8-U" => (&[], "ўЎ╝╬"),
            "Shift_JIS" if is_windows => (&[0xed00..=0xfcff], "¥‾"),
            "Shift_JIS" => (
                &[0x80..=0x80, 0x8700..=0x87ff, 0xed00..=0xfcff],
                "∥－～￠￡￢",
            ),
            "EUC-JP" => (&[0xad00..=0xadff, 0xf900..=0xfcff], "∥－～￠￡￢"),
            "GBK" => (
                &[
                    0x80..=0x80,
                    0xa200..=0xa2ff,
                    0xa600..=0xa6ff,
                    0xa800..=0xafff,
                    0xf800..=0xfeff,
                ],
                if is_windows { "" } else { "·—" },
            ),
            "EUC-KR" => (&[0xa4d4..=0xa4d4], ""),
            "gb18030" => (&[0xa6d9..=0xa6f3, 0xfe50..=0xfea0], "ḿ"),
            "Big5" => (
                &[0xa3c0..=0xa3fe, 0xc6a1..=0xc8fe, 0xf9d6..=0xfefe],
                "‧﹑¯～⊕⊙／＼∕﹨￥￠￡╭╮╰╯",
            ),
            _ => (&[], ""),
        };
        Disputes {
            codes,
            letters,
            has_low_bytes: matches!(table.name(), "EUC-KR" | "GBK") && !is_windows,
        }
    }
}
