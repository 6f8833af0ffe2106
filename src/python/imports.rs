//! Finds the `import` statements in Python source, wherever they stand.

/// The absolute names that the source may import. `from a import b` gives `a` and `a.b`, since `b` may be a module.
/// `package` is what relative imports count from.
pub fn imported_names(source: &str, package: &str) -> Vec<String> {
    let code = bare_code(source);
    let mut names = Vec::new();
    for statement in code.split(['\n', ';', ':']).map(str::trim) {
        let first_words = |list: &'_ str| -> Vec<String> {
            list.split(',').filter_map(|item| item.split_whitespace().next()).map(String::from).collect()
        };
        if let Some(list) = statement.strip_prefix("import ") {
            names.extend(first_words(list));
        } else if let Some((from, list)) = statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import")) {
            let from = absolute(from.trim(), package);
            names.extend(first_words(list).into_iter().map(|name| format!("{from}.{name}")));
            names.push(from);
        }
    }
    names
}

fn absolute(name: &str, package: &str) -> String {
    let rest = name.trim_start_matches('.');
    let parts: Vec<_> = package.split('.').collect();
    let kept = if rest.len() == name.len() { 0 } else { (parts.len() + 1).saturating_sub(name.len() - rest.len()) };
    parts[..kept].iter().copied().chain([rest]).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

/// The source without comments, strings and brackets, and with each statement on one line.
fn bare_code(mut source: &str) -> String {
    let (mut code, mut depth) = (String::new(), 0_usize);
    while let Some(at) = source.find(['#', '\'', '"', '\\', '(', '[', '{', ')', ']', '}', '\n', '\t']) {
        code.push_str(&source[..at]);
        let (mark, rest) = source[at..].split_at(1);
        code.push(if mark == "\n" && depth == 0 { '\n' } else { ' ' });
        source = match mark {
            "#" => &rest[rest.find('\n').unwrap_or(rest.len())..],
            "\\" => rest.trim_start_matches('\r').strip_prefix('\n').unwrap_or(rest),
            "'" | "\"" => after_string(&source[at..]),
            _ => rest,
        };
        depth = (depth + usize::from("([{".contains(mark))).saturating_sub(usize::from(")]}".contains(mark)));
    }
    code + source
}

/// What follows the string literal that the text starts with.
fn after_string(text: &str) -> &str {
    let quote = ["\"\"\"", "'''"].into_iter().find(|triple| text.starts_with(triple)).unwrap_or(&text[..1]);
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
            x = \"\\\"import no\"; from . \\\n import i\n";
        assert_eq!(imported_names(source, "p.q"), ["a.b", "d", "p.e.f", "p.e.g", "p.e", "p.q.i", "p.q"]);
    }

    #[test]
    fn no_text_makes_it_panic() {
        let mut random = fastrand::Rng::with_seed(6);
        let pieces = ["import ", "from ", ".", "a", "é", "'", "\"\"\"", "\\", "\n", "(", ")", "#", ",", " "];
        for _ in 0..5000 {
            let source: String = (0..random.u8(..15)).filter_map(|_| random.choice(pieces)).collect();
            assert!(imported_names(&source, "p").len() <= source.len());
        }
    }
}
