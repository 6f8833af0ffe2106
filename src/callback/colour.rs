//! The names that Ansible's configuration has for colours.

const NAMED: [(&str, &str); 19] = [
    ("normal", "0"),
    ("black", "0;30"),
    ("red", "0;31"),
    ("green", "0;32"),
    ("yellow", "0;33"),
    ("blue", "0;34"),
    ("purple", "0;35"),
    ("magenta", "0;35"),
    ("cyan", "0;36"),
    ("bright gray", "0;37"),
    ("dark gray", "1;30"),
    ("bright red", "1;31"),
    ("bright green", "1;32"),
    ("bright yellow", "1;33"),
    ("bright blue", "1;34"),
    ("bright purple", "1;35"),
    ("bright magenta", "1;35"),
    ("bright cyan", "1;36"),
    ("white", "1;37"),
];

/// The terminal's code for a name, or for `color123`, `rgb345` or `gray12`.
pub fn code(name: &str) -> Option<String> {
    if let Some((_, code)) = NAMED.iter().find(|(known, _)| *known == name) {
        return Some((*code).into());
    }
    let (family, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let index = match family {
        "color" => u32::from(digits.parse::<u8>().ok()?),
        "rgb" if digits.len() == 3 => 16 + u32::from_str_radix(digits, 6).ok()?,
        "gray" => 232 + u32::from(digits.parse::<u8>().ok()?),
        _ => return None,
    };
    Some(format!("38;5;{index}"))
}
