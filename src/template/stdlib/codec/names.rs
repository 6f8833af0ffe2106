//! Which encoding a name means to Python.

use super::legacy::Legacy;
use crate::error::{Error, Result};

/// The upper halves of the code pages of DOS, which the web's list lacks.
const CP437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";
const CP850: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
    └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

#[derive(Clone, Copy)]
pub enum Codec {
    Utf8 {
        has_mark: bool,
    },
    /// One byte for each character up to this one.
    Narrow(char),
    /// UTF-16 or UTF-32. With no byte order given, a mark comes first.
    Wide {
        unit: usize,
        big_endian: Option<bool>,
    },
    /// ASCII, and then these.
    Table(&'static str),
    /// A code page such as windows-1252, or one of the older East Asian encodings.
    Legacy(Legacy),
    /// `unicode_escape`
    Escapes,
    Idna,
    Punycode,
}

impl Codec {
    pub fn named(name: &str) -> Result<Codec> {
        let bare = name.to_lowercase().replace(['-', '_', ' '], "");
        let wide = |unit, order: &str| Codec::Wide {
            unit,
            big_endian: (!order.is_empty()).then_some(order == "be"),
        };

        Ok(match bare.as_str() {
            "utf8" | "utf" | "u8" | "cp65001" => Codec::Utf8 { has_mark: false },
            "utf8sig" => Codec::Utf8 { has_mark: true },
            "ascii" | "usascii" | "us" | "646" | "ansix3.41968" => Codec::Narrow('\x7f'),
            "latin1" | "latin" | "l1" | "iso88591" | "8859" | "cp819" | "ibm819" => {
                Codec::Narrow('\u{ff}')
            }
            "utf16" | "utf16le" | "utf16be" => wide(2, &bare[5..]),
            "utf32" | "utf32le" | "utf32be" => wide(4, &bare[5..]),
            "cp437" | "ibm437" | "437" => Codec::Table(CP437),
            "cp850" | "ibm850" | "850" => Codec::Table(CP850),
            "unicodeescape" => Codec::Escapes,
            "idna" => Codec::Idna,
            "punycode" => Codec::Punycode,
            _ => Codec::Legacy(Legacy::named(name, &bare).ok_or_else(|| {
                Error::unsupported(format!("The encoding '{name}' is not supported."))
            })?),
        })
    }
}
