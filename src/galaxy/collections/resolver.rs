//! Chooses one version of each collection, so that all needs are met.
//!
//! It tries the best candidate first. At a dead end it goes back to the last choice that had a part
//! in it, and not through the versions of collections that had none.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::index::{Candidate, Need};
use crate::error::{Error, Result};
use crate::galaxy::in_parallel;

const MAX_TRIES: usize = 100_000;

/// `needs` are all for one collection, and there is at least one. Candidates come best first.
pub trait Catalogue: Sync {
    /// Those that are known without asking a server.
    fn preferred(&self, needs: &[&Need]) -> Vec<Candidate>;
    fn others(&self, needs: &[&Need]) -> Result<Vec<Candidate>>;
    fn dependencies(&self, candidate: &Candidate) -> Result<Vec<Need>>;

    /// The versions of ansible-core that it needs, if ours is not among them.
    fn unmet_requirement(&self, _: &Candidate) -> Result<Option<String>> {
        Ok(None)
    }
}

/// The collections whose chosen versions led to a dead end.
type Culprits = BTreeSet<String>;

struct Search<'a> {
    catalogue: &'a dyn Catalogue,
    needs: Vec<Need>,
    chosen: IndexMap<String, Candidate>,
    looked_ahead: IndexSet<String>,
    tries: usize,
    /// The needs that could not be met together at the last dead end.
    conflict: String,
}

pub fn resolve(catalogue: &dyn Catalogue, needs: Vec<Need>) -> Result<Vec<Candidate>> {
    let (chosen, looked_ahead) = Default::default();
    let mut search = Search {
        catalogue,
        needs,
        chosen,
        looked_ahead,
        tries: 0,
        conflict: String::new(),
    };
    match search.choose_next()? {
        None => Ok(search.chosen.into_values().collect()),
        Some(_) => Err(Error::general(format!(
            "Failed to resolve the requested dependencies map. Could not satisfy the following requirements:{}",
            search.conflict
        ))
        .with_help("A pre-release is taken only if it is asked for by its version, or with --pre.")),
    }
}

impl Search<'_> {
    fn needs_for(&self, name: &str) -> Vec<&Need> {
        self.needs.iter().filter(|need| need.name == name).collect()
    }

    fn fitting(&self, name: &str, asks_servers: bool) -> Result<Vec<Candidate>> {
        let needs = self.needs_for(name);
        let mut all = if asks_servers {
            self.catalogue.others(&needs)?
        } else {
            self.catalogue.preferred(&needs)
        };
        all.retain(|candidate| {
            needs
                .iter()
                .all(|need| need.range.contains(&candidate.version))
        });
        Ok(all)
    }

    /// Asks for what the search is likely to want, many at once. The catalogue remembers the
    /// answers.
    fn look_ahead(&mut self) {
        let known = self.looked_ahead.len();
        self.looked_ahead
            .extend(self.needs.iter().map(|need| need.name.clone()));
        let (new, search) = (Vec::from_iter(&self.looked_ahead[known..]), &*self);
        in_parallel(&new, |name| {
            let best = [false, true]
                .into_iter()
                .find_map(|asks| search.fitting(name, asks).ok()?.into_iter().next());
            best.map(|candidate| search.catalogue.dependencies(&candidate))
        });
    }

    /// `None` once all is chosen.
    fn choose_next(&mut self) -> Result<Option<Culprits>> {
        let Some(open) = self
            .needs
            .iter()
            .find(|need| !self.chosen.contains_key(&need.name))
        else {
            return Ok(None);
        };
        let name = open.name.clone();
        self.look_ahead();
        let mut culprits: Culprits = self
            .needs_for(&name)
            .iter()
            .filter_map(|need| need.of.clone())
            .collect();
        let tries = self.tries;
        for asks_servers in [false, true] {
            for candidate in self.fitting(&name, asks_servers)? {
                match self.try_candidate(candidate)? {
                    Some(blamed) if blamed.contains(&name) => culprits.extend(blamed),
                    ended => return Ok(ended),
                }
            }
        }
        if self.tries == tries {
            self.note_conflict(&name);
        }
        culprits.remove(&name);
        Ok(Some(culprits))
    }

    fn try_candidate(&mut self, candidate: Candidate) -> Result<Option<Culprits>> {
        self.tries += 1;
        if self.tries > MAX_TRIES {
            return Err(Error::general(format!(
                "The dependencies were not resolved in {MAX_TRIES} tries. Narrow the versions."
            )));
        }
        if let Some(range) = self.catalogue.unmet_requirement(&candidate)? {
            self.conflict = format!("\n* ansible-core {range} (needed by {candidate})");
            return Ok(Some([candidate.name].into()));
        }

        let (name, known) = (candidate.name.clone(), self.needs.len());
        self.needs.extend(self.catalogue.dependencies(&candidate)?);
        self.chosen.insert(name.clone(), candidate);
        let is_unmet = |need: &&Need| {
            self.chosen
                .get(&need.name)
                .is_some_and(|it| !need.range.contains(&it.version))
        };
        let ended = match self.needs[known..]
            .iter()
            .find(is_unmet)
            .map(|need| need.name.clone())
        {
            Some(other) => {
                self.note_conflict(&other);
                Some([name, other].into())
            }
            None => self.choose_next()?,
        };
        if ended.is_some() {
            self.needs.truncate(known);
            self.chosen.pop();
        }
        Ok(ended)
    }

    fn note_conflict(&mut self, name: &str) {
        let line = |need: &Need| match need.of.as_ref().and_then(|of| self.chosen.get(of)) {
            Some(of) => format!("\n* {name}:{} (dependency of {of})", need.range),
            None => format!("\n* {name}:{} (direct request)", need.range),
        };
        self.conflict = self.needs_for(name).into_iter().map(line).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::super::index::Place;
    use super::*;
    use crate::galaxy::versions::Range;
    use crate::value::Value;

    const COLLECTIONS: usize = 4;
    const VERSIONS: usize = 3;

    /// The needs of each version of each collection. Both are numbers.
    struct Table(Vec<Vec<Vec<Need>>>);

    fn candidate(name: &str, version: usize) -> Candidate {
        Candidate {
            name: name.into(),
            version: format!("{version}.0.0"),
            place: Place::Installed(Value::None),
        }
    }

    impl Catalogue for Table {
        fn preferred(&self, _: &[&Need]) -> Vec<Candidate> {
            Vec::new()
        }

        fn others(&self, needs: &[&Need]) -> Result<Vec<Candidate>> {
            Ok((0..VERSIONS)
                .rev()
                .map(|version| candidate(&needs[0].name, version))
                .collect())
        }

        fn dependencies(&self, it: &Candidate) -> Result<Vec<Need>> {
            Ok(
                self.0[it.name.parse::<usize>().unwrap()]
                    [it.version[..1].parse::<usize>().unwrap()]
                .clone(),
            )
        }
    }

    #[test]
    fn it_finds_a_solution_exactly_when_trying_everything_does() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut needs = |of: Option<usize>| {
            let mut need = || {
                let range = format!(
                    "{}{}",
                    random.choice(["<", ">=", "", "!="]).unwrap(),
                    random.usize(..VERSIONS)
                );
                let (name, of) = (
                    random.usize(..COLLECTIONS).to_string(),
                    of.map(|it| it.to_string()),
                );
                Need {
                    name,
                    range: Range::parse(&range).unwrap(),
                    of,
                    server: None,
                    given: None,
                }
            };
            vec![need(), need()]
        };
        let mut solved = 0;
        for _ in 0..300 {
            let table = Table(
                (0..COLLECTIONS)
                    .map(|of| (0..VERSIONS).map(|_| needs(Some(of))).collect())
                    .collect(),
            );
            let wanted = needs(None);
            let is_solution = |chosen: &[Candidate]| {
                let all = chosen
                    .iter()
                    .flat_map(|it| table.dependencies(it).unwrap())
                    .chain(wanted.clone());
                all.into_iter().all(|need| {
                    chosen
                        .iter()
                        .any(|it| it.name == need.name && need.range.contains(&it.version))
                })
            };
            // Each digit of the number is a collection's version, or that it is left out.
            let exists = (0..(VERSIONS + 1).pow(COLLECTIONS as u32)).any(|number| {
                let digits = (0..COLLECTIONS)
                    .map(|at| (at, number / (VERSIONS + 1).pow(at as u32) % (VERSIONS + 1)));
                is_solution(&Vec::from_iter(
                    digits
                        .filter(|it| it.1 < VERSIONS)
                        .map(|it| candidate(&it.0.to_string(), it.1)),
                ))
            });
            let found = resolve(&table, wanted.clone());
            assert_eq!(found.is_ok(), exists);
            assert!(found.iter().all(|chosen| is_solution(chosen)));
            solved += usize::from(exists);
        }
        assert!(solved > 20);
    }
}
