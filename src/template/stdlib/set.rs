//! The order in which Python lists a set of integers.
//!
//! Unlike that of strings, it is the same on every run, so files rendered from `union` and its kin
//! depend on it. It follows from the layout of the hash table, which is what this file models.

const LINEAR_PROBES: usize = 9;

#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Empty,
    Removed,
    Used(i64),
}

#[derive(Clone)]
pub struct IntegerSet {
    table: Vec<Entry>,
    used: usize,
    /// Entries that are used or removed.
    filled: usize,
}

impl FromIterator<i64> for IntegerSet {
    fn from_iter<I: IntoIterator<Item = i64>>(numbers: I) -> IntegerSet {
        let mut set = IntegerSet {
            table: vec![Entry::Empty; 8],
            used: 0,
            filled: 0,
        };
        numbers.into_iter().for_each(|number| set.add(number));
        set
    }
}

impl IntegerSet {
    pub fn iter(&self) -> impl Iterator<Item = i64> {
        self.table.iter().filter_map(|entry| {
            if let Entry::Used(number) = entry {
                Some(*number)
            } else {
                None
            }
        })
    }

    /// The places at which a number is looked for, without end.
    fn probes(&self, number: i64) -> impl Iterator<Item = usize> + use<> {
        let mask = self.table.len() - 1;
        let hash = match number % ((1 << 61) - 1) {
            -1 => -2,
            hash => hash,
        } as usize;
        let jumps =
            std::iter::successors(Some((hash & mask, hash)), move |(place, perturbation)| {
                Some((
                    (place * 5 + 1).wrapping_add(perturbation >> 5) & mask,
                    perturbation >> 5,
                ))
            });
        jumps.flat_map(move |(place, _)| {
            place
                ..=place
                    + if place + LINEAR_PROBES <= mask {
                        LINEAR_PROBES
                    } else {
                        0
                    }
        })
    }

    fn find(&self, number: i64) -> Option<usize> {
        let mut occupied = self
            .probes(number)
            .take_while(|place| self.table[*place] != Entry::Empty);
        occupied.find(|place| self.table[*place] == Entry::Used(number))
    }

    fn place(&mut self, number: i64) {
        let occupied = self
            .probes(number)
            .take_while(|place| self.table[*place] != Entry::Empty);
        let reused = occupied
            .filter(|place| self.table[*place] == Entry::Removed)
            .last();
        let place = reused.or_else(|| {
            self.probes(number)
                .find(|place| self.table[*place] == Entry::Empty)
        });
        self.table[place.unwrap_or_default()] = Entry::Used(number);
        self.used += 1;
        self.filled += usize::from(reused.is_none());
    }

    fn is_crowded_with(&self, more: usize) -> bool {
        (self.filled + more) * 5 >= (self.table.len() - 1) * 3
    }

    fn grow(&mut self, room: usize) {
        let empty = IntegerSet {
            table: vec![Entry::Empty; (room + 1).next_power_of_two().max(8)],
            used: 0,
            filled: 0,
        };
        std::mem::replace(self, empty)
            .iter()
            .for_each(|number| self.place(number));
    }

    fn add(&mut self, number: i64) {
        if self.find(number).is_none() {
            self.place(number);
            if self.is_crowded_with(0) {
                self.grow(self.used * if self.used > 50_000 { 2 } else { 4 });
            }
        }
    }

    fn remove(&mut self, number: i64) -> bool {
        let place = self
            .find(number)
            .inspect(|place| self.table[*place] = Entry::Removed);
        self.used -= usize::from(place.is_some());
        place.is_some()
    }

    fn merged(mut self, other: &IntegerSet) -> IntegerSet {
        if other.used > 0 && self.is_crowded_with(other.used) {
            self.grow((self.used + other.used) * 2);
        }
        if self.filled == 0 && self.table.len() == other.table.len() {
            return other.clone();
        }
        other.iter().for_each(|number| self.add(number));
        self
    }

    fn copy(&self) -> IntegerSet {
        IntegerSet::from_iter([]).merged(self)
    }

    pub fn union(&self, other: &IntegerSet) -> IntegerSet {
        self.copy().merged(other)
    }

    pub fn intersection(&self, other: &IntegerSet) -> IntegerSet {
        let (walked, asked) = if other.used > self.used {
            (self, other)
        } else {
            (other, self)
        };
        walked
            .iter()
            .filter(|number| asked.find(*number).is_some())
            .collect()
    }

    pub fn difference(&self, other: &IntegerSet) -> IntegerSet {
        if self.used / 4 <= other.used {
            return self
                .iter()
                .filter(|number| other.find(*number).is_none())
                .collect();
        }
        let mut rest = self.copy();
        other.iter().for_each(|number| _ = rest.remove(number));
        rest
    }

    pub fn symmetric_difference(&self, other: &IntegerSet) -> IntegerSet {
        let mut result = other.copy();
        for number in self.iter() {
            if !result.remove(number) {
                result.add(number);
            }
        }
        result
    }
}
