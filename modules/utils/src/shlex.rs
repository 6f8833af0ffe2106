//! Python's `shlex`. Unlike a shell, it keeps the backslash in `"\$"`, and knows comments only when
//! asked to.

use crate::report::Result;

/// `shlex.split`
pub fn split(line: &str) -> Result<Vec<String>> {
    split_until(line, None)
}

/// `shlex.split(comments=True)`, for one line. A `#` starts a comment inside a word too.
pub fn split_without_comment(line: &str) -> Result<Vec<String>> {
    split_until(line, Some('#'))
}

fn split_until(line: &str, comment_sign: Option<char>) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;

    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        if quote.is_none() && Some(letter) == comment_sign {
            break;
        }
        if quote.is_none() && matches!(letter, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }

        let word = word.get_or_insert_default();
        match (letter, quote) {
            ('\'' | '"', None) => quote = Some(letter),
            ('\\', None | Some('"')) => {
                let escaped = letters
                    .next()
                    .ok_or_else(|| failure!("No escaped character"))?;
                if quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            _ if quote == Some(letter) => quote = None,
            _ => word.push(letter),
        }
    }

    if quote.is_some() {
        bail!("No closing quotation");
    }
    words.extend(word);
    Ok(words)
}

/// `shlex.quote`
pub fn quote(word: &str) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_@%+=:,./-".contains(letter);
    if !word.is_empty() && word.chars().all(is_safe) {
        word.to_owned()
    } else {
        quote_always(word)
    }
}

/// It uses no backslash, so csh and fish read the word as `sh` does.
pub fn quote_always(word: &str) -> String {
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}

/// `shlex.join`
pub fn join(words: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| quote(word.as_ref())).collect();
    quoted.join(" ")
}

#[cfg(test)]
mod tests {
    use super::{join, split};

    #[test]
    fn joined_words_split_into_the_same_words() {
        let letters: Vec<char> = "ab '\"\\$#\né".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = || {
            (0..random.usize(..5))
                .map(|_| letters[random.usize(..letters.len())])
                .collect::<String>()
        };

        for _ in 0..500 {
            let words = [word(), word(), word()];
            assert_eq!(split(&join(&words)).unwrap(), words);
        }
    }
}
