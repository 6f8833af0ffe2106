//! Password hashes as ansible-core makes them from 2.21 on, through libxcrypt's `crypt_gensalt`. It
//! takes a salt for random bytes, and encodes them into the one that is used.

use std::ffi::CStr;
use std::sync::LazyLock;

use base64::Engine;
use nix::libc;

use super::crypt::{self, ALPHABET, Recipe, encode, refusal};
use crate::error::{Error, Result};

/// Without the library, as on Alpine and most Macs, ansible-core uses a salt as it is given.
pub static HAS_LIBXCRYPT: LazyLock<bool> = LazyLock::new(|| LIBRARIES.into_iter().any(has_gensalt));

const LIBRARIES: [&CStr; 4] = [
    c"libcrypt.so.1",
    c"libcrypt.so.2",
    c"/opt/homebrew/opt/libxcrypt/lib/libcrypt.dylib",
    c"/usr/local/opt/libxcrypt/lib/libcrypt.dylib",
];

#[allow(unsafe_code)]
fn has_gensalt(library: &CStr) -> bool {
    // SAFETY: both names end in a zero, and nothing that is found is called.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        !handle.is_null() && !libc::dlsym(handle, c"crypt_gensalt".as_ptr()).is_null()
    }
}

pub fn hash(password: &str, recipe: &Recipe) -> Result<String> {
    let bytes = salt_bytes(recipe)?;

    // The defaults are those of the scheme that was named, but the ident has the last word.
    let (usual_ident, usual_rounds) = match recipe.scheme {
        "md5_crypt" => ("1", 0),
        "sha256_crypt" => ("5", 535_000),
        "sha512_crypt" => ("6", 656_000),
        _ => ("2b", 12),
    };
    let ident = recipe.ident.filter(|ident| !ident.is_empty());
    let ident = ident.unwrap_or(usual_ident);
    let rounds = recipe.rounds.filter(|rounds| *rounds != 0);
    let rounds = rounds.unwrap_or(usual_rounds);

    let sha_rounds = match rounds {
        0 => 5000,
        given => given.clamp(1000, 999_999_999),
    };
    let (scheme, salt, rounds) = match (ident, bytes.first_chunk::<16>()) {
        _ if bytes.len() < 3 => return Err(refusal("the salt must have at least 3 characters")),
        ("1", _) if rounds == 0 => ("md5_crypt", whole_groups(&bytes, 2), 0),
        ("5", _) if rounds >= 0 => ("sha256_crypt", whole_groups(&bytes, 4), sha_rounds),
        ("6", _) if rounds >= 0 => ("sha512_crypt", whole_groups(&bytes, 4), sha_rounds),
        ("2a" | "2b" | "2y", Some(first)) => ("bcrypt", bcrypt::BASE_64.encode(first), rounds),
        ("y", _) => return Err(Error::unsupported("yescrypt is not supported")),
        _ => {
            return Err(refusal(format_args!(
                "the ident '{ident}' does not go with {rounds} rounds and this salt"
            )));
        }
    };

    let encoded = Recipe {
        scheme,
        salt: Some(&salt),
        salt_size: None,
        rounds: Some(rounds),
        ident: Some(ident),
    };
    crypt::with_salt_as_given(password, &encoded)
}

fn salt_bytes(recipe: &Recipe) -> Result<Vec<u8>> {
    let longest = crypt::salt_size(recipe.scheme)?;
    let is_exact = recipe.scheme == "bcrypt";
    let checked = |size: usize| match size {
        _ if size == longest || (size < longest && !is_exact) => Ok(size),
        _ => Err(refusal(format_args!(
            "the salt has the size {size}, and must have {}{longest}",
            if is_exact { "" } else { "at most " }
        ))),
    };

    let wanted = recipe.salt_size.filter(|size| *size != 0);
    let wanted = checked(wanted.map_or(longest, |size| size as usize))?;

    let Some(salt) = recipe.salt else {
        let mut bytes = vec![0; wanted];
        crate::template::chance::note_draw();
        getrandom::fill(&mut bytes).map_err(refusal)?;
        return Ok(bytes);
    };
    if !salt.chars().all(|letter| ALPHABET.contains(letter)) {
        return Err(refusal(
            "the salt must be letters, digits, dots and slashes",
        ));
    }
    checked(salt.len()).map(|_| salt.into())
}

/// Up to `most` groups of three bytes. libxcrypt takes a group only if a byte follows it.
fn whole_groups(bytes: &[u8], most: usize) -> String {
    let groups = most.min((bytes.len() - 1) / 3);
    encode(bytes, 0..3 * groups)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected hash is from libxcrypt.
    #[test]
    fn bcrypt_encodes_the_first_16_characters_of_its_salt() {
        let recipe = Recipe {
            scheme: "bcrypt",
            salt: Some("1234567890123456789012"),
            rounds: Some(4),
            ..Recipe::default()
        };
        assert_eq!(
            hash("pw", &recipe).unwrap(),
            "$2b$04$KRGxLBS0Lxe3KBCwKxOzLeYoEchGDQpmywUdkRccpph7M0ae85Y9m"
        );
    }
}
