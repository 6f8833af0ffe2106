//! `textwrap.wrap`, whose line breaks differ from those of Rust's crates.

use super::text::is_word;

fn is_blank(c: char) -> bool {
    matches!(c, '\t'..='\r' | ' ')
}

/// Whether a line may break before the character at `at`, inside a word.
fn breaks_at_hyphen(text: &[char], at: usize) -> bool {
    let get = |offset: isize| {
        at.checked_add_signed(offset)
            .and_then(|index| text.get(index))
            .copied()
            .unwrap_or(' ')
    };
    let is_letter = |offset| is_word(get(offset)) && !get(offset).is_numeric();
    let two_letters = |step: isize, first: isize| {
        is_letter(first)
            && (is_letter(first + step)
                || (get(first + step) == '-' && is_letter(first + 2 * step)))
    };
    // Two or more hyphens between words are a dash, which stands for itself.
    let hyphens = |step: isize, first: isize| {
        (0..)
            .take_while(|count| get(first + step * count) == '-')
            .count() as isize
    };
    let is_dash = |before: isize, after: isize| {
        after - before > 2
            && (is_word(get(before)) || "!\"'&.,?".contains(get(before)))
            && is_word(get(after))
    };
    match (get(-1) == '-', get(0) == '-') {
        (true, false) => {
            (two_letters(-1, -2) && two_letters(1, 0)) || is_dash(-1 - hyphens(-1, -1), 0)
        }
        (false, true) => is_dash(-1, hyphens(1, 0)),
        _ => false,
    }
}

/// Runs of whitespace, and the pieces of words between them.
fn chunks(text: &[char], break_on_hyphens: bool) -> Vec<&[char]> {
    let is_boundary = |at: &usize| {
        is_blank(text[*at - 1]) != is_blank(text[*at])
            || (break_on_hyphens && breaks_at_hyphen(text, *at))
    };
    let mut start = 0;
    let ends = (1..text.len()).filter(is_boundary).chain([text.len()]);
    ends.map(|end| &text[std::mem::replace(&mut start, end)..end])
        .collect()
}

#[derive(Clone, Copy)]
pub struct Breaks {
    pub long_words: bool,
    pub on_hyphens: bool,
    /// Python used to add an empty piece of a long word to a full line, which kept its last blank.
    pub without_room: bool,
}

pub fn wrap(text: &str, width: usize, breaks: Breaks) -> Vec<String> {
    let text: Vec<char> = text.chars().collect();
    let is_space = |chunk: &mut &[char]| chunk.iter().all(|c| c.is_whitespace());
    let mut pending: Vec<_> = chunks(&text, breaks.on_hyphens).into_iter().rev().collect();
    let mut lines = Vec::new();
    while !pending.is_empty() {
        pending.pop_if(|chunk| !lines.is_empty() && is_space(chunk));
        let (mut line, mut room) = (Vec::new(), width);
        while let Some(chunk) = pending.pop_if(|chunk| chunk.len() <= room) {
            room -= chunk.len();
            line.push(chunk);
        }

        let may_break = breaks.long_words && (room > 0 || breaks.without_room);
        if let Some(long) =
            pending.pop_if(|chunk| chunk.len() > width && (may_break || line.is_empty()))
        {
            let hyphen = long[..room].iter().rposition(|c| *c == '-');
            let hyphen =
                hyphen.filter(|at| breaks.on_hyphens && long[..*at].iter().any(|c| *c != '-'));
            let (head, tail) = long.split_at(if breaks.long_words {
                hyphen.map_or(room, |at| at + 1)
            } else {
                long.len()
            });
            line.push(head);
            pending.extend(Some(tail).filter(|tail| !tail.is_empty()));
        }
        line.pop_if(is_space);
        lines.extend((!line.is_empty()).then(|| line.concat().into_iter().collect::<String>()));
    }
    lines
}
