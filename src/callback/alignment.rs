//! Which lines of two texts a diff pairs up.
//!
//! Ansible's diffs come from Python's `difflib`, which keeps the longest run of equal lines, and
//! then does the same on either side of it. That is often not the shortest diff, so a library's
//! would show other hunks for the same change.

use std::collections::HashMap;
use std::ops::Range;

use similar::{Algorithm, DiffOp};

/// The search is quadratic at worst. Past this many steps, any correct diff will do.
const MAX_STEPS: usize = 20_000_000;

/// From this many lines on, one that makes up more than a hundredth of the new text cannot start a
/// run.
const LONG_TEXT: usize = 200;

/// Equal lines. The order of the fields is that of the texts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    old: usize,
    new: usize,
    len: usize,
}

struct Search<'a> {
    old: &'a [&'a str],
    new: &'a [&'a str],
    /// Where each line stands in the new text, in order.
    places: HashMap<&'a str, Vec<usize>>,
    steps_left: usize,
}

pub fn align(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let Some(runs) = Search::new(old, new).runs() else {
        return similar::capture_diff_slices(Algorithm::Myers, old, new);
    };
    let mut operations = Vec::new();
    let mut old_index = 0;
    let mut new_index = 0;

    for run in runs.into_iter().chain([Run {
        old: old.len(),
        new: new.len(),
        len: 0,
    }]) {
        let old_len = run.old - old_index;
        let new_len = run.new - new_index;
        if old_len + new_len > 0 {
            operations.push(DiffOp::Replace {
                old_index,
                old_len,
                new_index,
                new_len,
            });
        }
        match operations.last_mut() {
            Some(DiffOp::Equal { len, .. }) => *len += run.len,
            _ if run.len > 0 => operations.push(DiffOp::Equal {
                old_index: run.old,
                new_index: run.new,
                len: run.len,
            }),
            _ => {}
        }
        (old_index, new_index) = (run.old + run.len, run.new + run.len);
    }
    operations
}

impl<'a> Search<'a> {
    fn new(old: &'a [&'a str], new: &'a [&'a str]) -> Search<'a> {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        new.iter()
            .enumerate()
            .for_each(|(index, line)| places.entry(*line).or_default().push(index));
        places.retain(|_, all| new.len() < LONG_TEXT || all.len() <= new.len() / 100 + 1);
        Search {
            old,
            new,
            places,
            steps_left: MAX_STEPS,
        }
    }

    fn runs(mut self) -> Option<Vec<Run>> {
        let mut runs = Vec::new();
        let mut gaps = vec![(0..self.old.len(), 0..self.new.len())];
        while let Some((old, new)) = gaps.pop() {
            let run = self.longest(&old, &new)?;
            if run.len > 0 {
                gaps.push((old.start..run.old, new.start..run.new));
                gaps.push((run.old + run.len..old.end, run.new + run.len..new.end));
                runs.push(run);
            }
        }
        runs.sort();
        Some(runs)
    }

    /// Of runs that are equally long, the first.
    fn longest(&mut self, old: &Range<usize>, new: &Range<usize>) -> Option<Run> {
        let mut best = Run {
            old: old.start,
            new: new.start,
            len: 0,
        };

        // The runs that reach the line before, by where they end in the new text.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for index in old.clone() {
            let places = self
                .places
                .get(self.old[index])
                .map_or(&[][..], Vec::as_slice);
            self.steps_left = self.steps_left.checked_sub(1 + places.len())?;
            let len_before = |place| {
                open.binary_search_by_key(&place, |(end, _)| *end)
                    .map_or(0, |at| open[at].1)
            };
            let inside = places.iter().filter(|place| new.contains(place));
            open = inside
                .map(|place| (place + 1, len_before(*place) + 1))
                .collect();
            for (end, len) in open.iter().copied() {
                if len > best.len {
                    best = Run {
                        old: index + 1 - len,
                        new: end - len,
                        len,
                    };
                }
            }
        }
        Some(self.widened(best, old, new))
    }

    /// Takes in the frequent lines at both ends.
    fn widened(&self, run: Run, old: &Range<usize>, new: &Range<usize>) -> Run {
        let above = self.old[old.start..run.old]
            .iter()
            .rev()
            .zip(self.new[new.start..run.new].iter().rev());
        let below = self.old[run.old + run.len..old.end]
            .iter()
            .zip(&self.new[run.new + run.len..new.end]);
        let above = above.take_while(|(one, other)| one == other).count();
        let below = below.take_while(|(one, other)| one == other).count();
        Run {
            old: run.old - above,
            new: run.new - above,
            len: above + run.len + below,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operations_cover_both_texts_and_pair_only_equal_lines() {
        let mut random = fastrand::Rng::with_seed(3);
        let words: Vec<_> = (0..150).map(|number| number.to_string()).collect();
        for _ in 0..200 {
            let kinds = random.usize(1..words.len());
            let mut text =
                || Vec::from_iter((0..random.usize(..300)).map(|_| &*words[random.usize(..kinds)]));
            let old = text();
            let new = text();
            let operations = align(&old, &new);
            assert!(
                operations
                    .iter()
                    .flat_map(DiffOp::old_range)
                    .eq(0..old.len())
            );
            assert!(
                operations
                    .iter()
                    .flat_map(DiffOp::new_range)
                    .eq(0..new.len())
            );
            let mut equal = operations
                .iter()
                .filter(|it| matches!(it, DiffOp::Equal { .. }));
            assert!(equal.all(|it| old[it.old_range()] == new[it.new_range()]));
        }
    }
}
