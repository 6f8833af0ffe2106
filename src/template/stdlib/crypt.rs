//! Password hashes as `crypt(3)` writes them, with the defaults that Ansible takes from passlib.

use base64::Engine;
use md5::{Digest, Md5};

use super::gensalt;
use super::random::Random;
use crate::config::{Change, Config};
use crate::error::{Error, Result};

pub(super) const ALPHABET: &str =
    "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#[derive(Default)]
pub struct Recipe<'a> {
    pub scheme: &'a str,
    pub salt: Option<&'a str>,
    pub salt_size: Option<i64>,
    pub rounds: Option<i64>,
    /// The variant of bcrypt.
    pub ident: Option<&'a str>,
}

/// The longest salt that a scheme takes.
pub(super) fn salt_size(scheme: &str) -> Result<usize> {
    match scheme {
        "md5_crypt" => Ok(8),
        "sha256_crypt" | "sha512_crypt" => Ok(16),
        "bcrypt" => Ok(22),
        _ => Err(Error::unsupported(format!(
            "{scheme} is not in the list of supported passlib algorithms: md5, blowfish, sha256, sha512"
        ))),
    }
}

pub fn random_salt(scheme: &str) -> Result<String> {
    Random::System.text(salt_size(scheme)?, ALPHABET)
}

pub(super) fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::general(format!("Could not hash the secret: {cause}"))
}

pub fn hash(config: &Config, password: &str, recipe: &Recipe) -> Result<String> {
    if config.has(Change::SaltsAreEncoded) && *gensalt::HAS_LIBXCRYPT {
        gensalt::hash(password, recipe)
    } else {
        with_salt_as_given(password, recipe)
    }
}

pub(super) fn with_salt_as_given(password: &str, recipe: &Recipe) -> Result<String> {
    let longest = salt_size(recipe.scheme)?;
    let size = recipe
        .salt_size
        .filter(|size| *size != 0)
        .map_or(longest, |size| size as usize);
    let salt = recipe.salt.map_or_else(
        || Random::System.text(size.min(longest), ALPHABET),
        |salt| Ok(salt.into()),
    )?;
    if size.max(salt.len()) > longest || !salt.chars().all(|c| ALPHABET.contains(c)) {
        return Err(refusal(format_args!(
            "the salt must be at most {longest} letters, digits, dots and slashes"
        )));
    }
    let rounds = |default| {
        u32::try_from(
            recipe
                .rounds
                .filter(|rounds| *rounds != 0)
                .unwrap_or(default),
        )
        .map_err(refusal)
    };
    let sha_settings = |rounds| {
        let written = if rounds == 5000 {
            String::new()
        } else {
            format!("rounds={rounds}$")
        };
        Ok::<_, Error>((
            sha_crypt::Params::new(rounds)
                .map_err(|_| refusal("rounds must be from 1000 to 999999999"))?,
            written,
        ))
    };
    let password = password.as_bytes();
    Ok(match recipe.scheme {
        "md5_crypt" => {
            let order = [12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11];
            format!(
                "$1${salt}${}",
                encode(&md5_crypt(password, salt.as_bytes()), order)
            )
        }
        "sha256_crypt" => {
            let (params, rounds) = sha_settings(rounds(535_000)?)?;
            let order = (0..10)
                .flat_map(|group| [2, 1, 0].map(|place| group + 10 * ((place + 2 * group) % 3)));
            let hash = sha_crypt::sha256_crypt(password, salt.as_bytes(), params);
            format!("$5${rounds}{salt}${}", encode(&hash, order.chain([30, 31])))
        }
        "sha512_crypt" => {
            let (params, rounds) = sha_settings(rounds(656_000)?)?;
            let order =
                (0..21).flat_map(|group| [2, 1, 0].map(|place| group + 21 * ((place + group) % 3)));
            let hash = sha_crypt::sha512_crypt(password, salt.as_bytes(), params);
            format!("$6${rounds}{salt}${}", encode(&hash, order.chain([63])))
        }
        _ => blowfish(
            password,
            &salt,
            rounds(12)?,
            recipe
                .ident
                .filter(|ident| !ident.is_empty())
                .unwrap_or("2b"),
        )?,
    })
}

/// The bytes of a hash, in the scheme's own order, six bits at a time from the lowest.
pub(super) fn encode(hash: &[u8], order: impl IntoIterator<Item = usize>) -> String {
    let bytes: Vec<u8> = order.into_iter().map(|index| hash[index]).collect();
    let digits = bytes.chunks(3).flat_map(|group| {
        let bits = group
            .iter()
            .rev()
            .fold(0, |bits, byte| bits << 8 | usize::from(*byte));
        (0..=group.len())
            .map(move |digit| char::from(ALPHABET.as_bytes()[bits >> (6 * digit) & 63]))
    });
    digits.collect()
}

fn md5_crypt(password: &[u8], salt: &[u8]) -> Vec<u8> {
    let alternate = Md5::digest([password, salt, password].concat());
    let mut start = [password, b"$1$", salt].concat();
    start.extend(alternate.iter().cycle().take(password.len()));
    let length_bits = std::iter::successors(Some(password.len()), |bits| Some(bits >> 1))
        .take_while(|bits| *bits > 0);
    start.extend(length_bits.map(|bits| if bits & 1 == 1 { 0 } else { password[0] }));
    (0..1000).fold(Md5::digest(start).to_vec(), |hash, round| {
        let (first, last) = if round % 2 == 1 {
            (password, &hash[..])
        } else {
            (&hash[..], password)
        };
        let unless_multiple = |of, part| if round % of == 0 { &[][..] } else { part };
        Md5::digest(
            [
                first,
                unless_multiple(3, salt),
                unless_multiple(7, password),
                last,
            ]
            .concat(),
        )
        .to_vec()
    })
}

fn blowfish(password: &[u8], salt: &str, cost: u32, ident: &str) -> Result<String> {
    let version = match ident.trim_matches('$') {
        "2a" => bcrypt::Version::TwoA,
        "2b" => bcrypt::Version::TwoB,
        "2y" => bcrypt::Version::TwoY,
        _ => return Err(refusal("the ident must be 2a, 2b or 2y")),
    };
    // The last digit has bits to spare, which padding with zeros turns into whole bytes.
    let bytes = bcrypt::BASE_64
        .decode(format!("{salt}.."))
        .ok()
        .filter(|_| salt.len() == 22);
    let salt = bytes
        .and_then(|bytes| bytes.first_chunk().copied())
        .ok_or_else(|| refusal("the salt must have 22 characters"))?;
    Ok(bcrypt::hash_with_salt(password, cost, salt)
        .map_err(refusal)?
        .format_for_version(version))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected hash is from the C library's `crypt`.
    #[test]
    fn bcrypt_mends_the_spare_bits_of_its_salt() {
        let salt = Some("1234567890123456789012");
        let recipe = Recipe {
            scheme: "bcrypt",
            salt,
            rounds: Some(4),
            ident: Some("2y"),
            ..Recipe::default()
        };
        assert_eq!(
            with_salt_as_given("pw", &recipe).unwrap(),
            "$2y$04$123456789012345678901u5yLyHIE2JetWU67zG7qvtusQ2KIZhAa"
        );
    }
}
