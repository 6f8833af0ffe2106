//! Finds the `import` statements in Python source, wherever they stand, and the files that it
//! embeds.

use fancy_regex::Regex;

pub struct Import {
    /// Absolute. `from a import b` gives `a.b`, though `b` may be no module.
    pub name: String,
    /// It stands under `try`, `if` or `def`, so the source may do without it.
    pub is_optional: bool,
}

/// `package` is what relative imports count from.
pub fn imports_in(source: &str, package: &str) -> Vec<Import> {
    let mut imports = Vec::new();
    for line in bare_code(source).lines() {
        let is_optional = line.starts_with(' ') || line.contains(':');
        for statement in line.split([';', ':']).map(str::trim) {
            let from = statement
                .strip_prefix("from ")
                .and_then(|rest| rest.split_once(" import"));
            let from =
                from.map(|(from, list)| (absolute(&from.replace(' ', ""), package) + ".", list));
            let Some((prefix, list)) = from.or(statement
                .strip_prefix("import ")
                .map(|list| (String::new(), list)))
            else {
                continue;
            };
            let names = list
                .split(',')
                .filter_map(|item| item.split_whitespace().next());
            imports.extend(names.map(|name| Import {
                name: format!("{prefix}{name}"),
                is_optional,
            }));
        }
    }
    imports
}

/// The package and the name of each file. Only an assignment at the top level counts.
pub fn embeds_in(source: &str, package: &str) -> Vec<(String, String)> {
    let text = r#"\s*['"]([^'"\n]+)['"]\s*"#;
    let call = format!(r"(?m)^\w[^=\n]*=[\s(]*[\w.]+\.embed\({text},{text},?\s*\)");
    let call = Regex::new(&call).expect("the pattern is valid");

    let calls = call.captures_iter(source).flatten();
    calls
        .map(|found| (absolute(&found[1], package), found[2].to_owned()))
        .collect()
}

fn absolute(name: &str, package: &str) -> String {
    let rest = name.trim_start_matches('.');
    let parts: Vec<_> = package.split('.').collect();
    let kept = if rest.len() == name.len() {
        0
    } else {
        (parts.len() + 1).saturating_sub(name.len() - rest.len())
    };
    parts[..kept]
        .iter()
        .copied()
        .chain([rest])
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(".")
}

/// The source without comments, strings and brackets, and with each statement on one line.
fn bare_code(mut source: &str) -> String {
    let (mut code, mut depth) = (String::new(), 0_usize);
    while let Some(at) = source.find([
        '#', '\'', '"', '\\', '(', '[', '{', ')', ']', '}', '\n', '\t',
    ]) {
        code.push_str(&source[..at]);
        let (mark, rest) = source[at..].split_at(1);
        code.push(if mark == "\n" && depth == 0 {
            '\n'
        } else {
            ' '
        });
        source = match mark {
            "#" => &rest[rest.find('\n').unwrap_or(rest.len())..],
            "\\" => rest
                .trim_start_matches('\r')
                .strip_prefix('\n')
                .unwrap_or(rest),
            "'" | "\"" => after_string(&source[at..]),
            _ => rest,
        };
        depth = (depth + usize::from("([{".contains(mark)))
            .saturating_sub(usize::from(")]}".contains(mark)));
    }
    code + source
}

/// What follows the string literal that the text starts with.
fn after_string(text: &str) -> &str {
    let quote = ["\"\"\"", "'''"]
        .into_iter()
        .find(|triple| text.starts_with(triple))
        .unwrap_or(&text[..1]);
    let mut rest = &text[quote.len()..];
    while let Some(at) = rest.find(['\\', '"', '\'']) {
        if let Some(after) = rest[at..].strip_prefix(quote) {
            return after;
        }
        let mut chars = rest[at..].chars();
        if chars.next() == Some('\\') {
            chars.next();
        }
        rest = chars.as_str();
    }
    ""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_found_in_every_form_but_not_in_strings() {
        let source = "'''import no'''\nimport a.b as c, d  # import no\ntry: from ..e import (\n  f,\n  g as h,\n)\n\
            x = \"\\\"import no\"; from . \\\n j import i\n";
        let found: Vec<_> = imports_in(source, "p.q")
            .into_iter()
            .map(|it| it.name + if it.is_optional { "?" } else { "" })
            .collect();
        assert_eq!(found, ["a.b", "d", "p.e.f?", "p.e.g?", "p.q.j.i"]);
    }

    #[test]
    fn no_text_makes_it_panic() {
        let mut random = fastrand::Rng::with_seed(6);
        let pieces = [
            "import ", "from ", ".", "a", "é", "'", "\"\"\"", "\\", "\n", "(", ")", "#", ",", " ",
        ];
        for _ in 0..5000 {
            let source: String = (0..random.u8(..15))
                .filter_map(|_| random.choice(pieces))
                .collect();
            assert!(imports_in(&source, "p").len() <= source.len());
        }
    }
}
