//! Finds any number of secrets in text, in one pass.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

/// What is shown in place of a secret.
pub const REDACTED: &str = "$REDACTED$";

/// Secrets may be added between searches. Building one automaton anew for each would take
/// quadratic time, so there are several, each at least twice the size of the next.
#[derive(Default)]
pub struct Masker {
    tiers: Vec<Tier>,
    /// Not in any tier yet.
    added: Vec<Arc<str>>,
}

struct Tier {
    secrets: Vec<Arc<str>>,
    automaton: AhoCorasick,
}

impl Masker {
    pub fn add(&mut self, secret: Arc<str>) {
        if !secret.is_empty() {
            self.added.push(secret);
        }
    }

    /// Secrets that overlap or touch get one placeholder, so no part of either shows.
    pub fn mask<'t>(&mut self, text: &'t str, placeholder: &str) -> Cow<'t, str> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return text.into();
        }

        let mut masked = String::with_capacity(text.len());
        let mut hidden_to = None;
        for span in spans {
            if hidden_to.is_none_or(|end| span.start > end) {
                masked += &text[hidden_to.unwrap_or(0)..span.start];
                masked += placeholder;
            }
            hidden_to = hidden_to.max(Some(span.end));
        }
        (masked + &text[hidden_to.unwrap_or(0)..]).into()
    }

    /// Every occurrence of every secret, in the order of their starts.
    pub fn spans(&mut self, text: &str) -> Vec<Range<usize>> {
        self.build();
        let found = self
            .tiers
            .iter()
            .flat_map(|tier| tier.automaton.find_overlapping_iter(text));

        let mut spans: Vec<_> = found.map(|found| found.range()).collect();
        spans.sort_unstable_by_key(|span| span.start);
        spans
    }

    fn build(&mut self) {
        if self.added.is_empty() {
            return;
        }

        let size = |secrets: &[Arc<str>]| secrets.iter().map(|it| it.len()).sum::<usize>();
        let mut secrets = std::mem::take(&mut self.added);
        while let Some(tier) = self
            .tiers
            .pop_if(|tier| size(&tier.secrets) < 2 * size(&secrets))
        {
            secrets.extend(tier.secrets);
        }

        // This kind is the quickest to build.
        let automaton = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(secrets.iter().map(|secret| secret.as_bytes()))
            .expect("only gigabytes of secrets are too many");
        self.tiers.push(Tier { secrets, automaton });
    }
}

impl<S: AsRef<str>> FromIterator<S> for Masker {
    fn from_iter<I: IntoIterator<Item = S>>(secrets: I) -> Masker {
        let mut masker = Masker::default();
        for secret in secrets {
            masker.add(secret.as_ref().into());
        }
        masker
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_what_is_part_of_a_secret_is_hidden() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut word = |lengths| -> String {
            let length = random.usize(lengths);
            (0..length).map(|_| random.char('a'..='d')).collect()
        };

        for _ in 0..50 {
            let mut masker = Masker::default();
            let mut secrets = Vec::new();
            for _ in 0..20 {
                secrets.push(word(2..6));
                masker.add(secrets[secrets.len() - 1].as_str().into());

                let text = word(0..30);
                let mut expected: Vec<char> = text.chars().collect();
                for start in 0..text.len() {
                    for secret in secrets.iter().filter(|it| text[start..].starts_with(*it)) {
                        expected[start..start + secret.len()].fill('#');
                    }
                }
                expected.dedup_by(|one, other| (*one, *other) == ('#', '#'));
                assert_eq!(masker.mask(&text, "#"), String::from_iter(expected));
            }
        }
    }
}
