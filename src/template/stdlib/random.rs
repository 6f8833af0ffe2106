//! `random.Random`: with a seed, the same numbers as Python draws.

use num_bigint::{BigInt, BigUint};
use num_traits::{Float, Signed, ToPrimitive};
use rand_mt::Mt;
use sha2::{Digest, Sha512};

use crate::error::{Error, Result};
use crate::value::Value;

pub enum Random {
    Seeded(Box<Mt>),
    /// Fit for passwords.
    System,
}

impl Random {
    pub fn new(seed: &Value) -> Result<Random> {
        let of_bytes =
            |bytes: &[u8]| BigUint::from_bytes_be(&[bytes, &Sha512::digest(bytes)].concat());
        let number = match (seed, seed.to_bigint()) {
            (Value::None, _) => return Ok(Random::System),
            (Value::Str(text), _) => of_bytes(text.as_bytes()),
            (Value::Bytes(bytes), _) => of_bytes(bytes),
            (Value::Float(number), _) if number.is_finite() => (float_hash(*number) as u64).into(),
            (_, Some(integer)) => integer.magnitude().clone(),
            _ => fail!(
                "A seed must be a string or a number, not '{}'.",
                seed.type_name()
            ),
        };
        let mut key = number.to_u32_digits();
        key.resize(key.len().max(1), 0);
        Ok(Random::Seeded(Box::new(Mt::new_with_key(key))))
    }

    fn word(&mut self) -> Result<u32> {
        match self {
            Random::Seeded(twister) => Ok(twister.next_u32()),
            Random::System => {
                crate::template::chance::note_draw();
                getrandom::u32().map_err(|error| Error::general(error.to_string()))
            }
        }
    }

    /// A number from 0 up to `limit`, which is left out.
    pub fn below(&mut self, limit: &BigInt) -> Result<BigInt> {
        if !limit.is_positive() {
            fail!("cannot choose from an empty range or sequence");
        }
        loop {
            let bits_left = (1..=limit.bits()).rev().step_by(32);
            let words = bits_left.map(|left| Ok(self.word()? >> 32_u64.saturating_sub(left)));
            let drawn = BigInt::from(BigUint::new(words.collect::<Result<_>>()?));
            if drawn < *limit {
                return Ok(drawn);
            }
        }
    }

    pub fn index(&mut self, length: usize) -> Result<usize> {
        Ok(self.below(&length.into())?.to_usize().unwrap_or_default())
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) -> Result<()> {
        (1..items.len())
            .rev()
            .try_for_each(|last| self.index(last + 1).map(|other| items.swap(last, other)))
    }

    pub fn text(&mut self, length: usize, alphabet: &str) -> Result<String> {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..length)
            .map(|_| Ok(alphabet[self.index(alphabet.len())?]))
            .collect()
    }
}

/// Python's `hash`: the exact value, modulo the prime 2^61 - 1.
fn float_hash(number: f64) -> i64 {
    let (mantissa, exponent, sign) = Float::integer_decode(number);
    let residue = (u128::from(mantissa) << exponent.rem_euclid(61)) % ((1 << 61) - 1);
    Some(residue as i64 * i64::from(sign))
        .filter(|hash| *hash != -1)
        .unwrap_or(-2)
}
