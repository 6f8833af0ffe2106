//! Filters that encode, hash and encrypt.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use sha2::Digest;
use tine_utils::surrogates;
use uuid::{Builder, Uuid};

use crate::config::Change;
use crate::error::{Error, Result};
use crate::event;
use crate::template::eval::Scope;
use crate::template::function::{Bytes, FromObject, Function, Text};
use crate::template::object::Object;
use crate::template::stdlib::codec;
use crate::template::stdlib::crypt::{self, Recipe};
use crate::value::{Str, Value};
use crate::vault::{self, Secret, Secrets};

pub const FILTERS: &[Function] = functions! {
    "b64encode" [may_fall_back] (string: Object, encoding: Str = "utf-8", urlsafe: bool = false) =>
        encode(string, &encoding, urlsafe)?;
    "b64decode" [may_fall_back] (scope: Scope, string: Text, encoding: Str = "utf-8", urlsafe: bool = false) =>
        decode(&scope, &string, &encoding, urlsafe)?;
    "hash" [may_fall_back] (data: Bytes, hashtype: Str = "sha1") => digest(&data.0, &hashtype)?;
    "md5"(data: Bytes) => digest(&data.0, "md5")?;
    "sha1" | "checksum"(data: Bytes) => digest(&data.0, "sha1")?;
    "to_uuid"(string: Bytes, namespace: Text = "361E6D51-FAEC-444A-9079-341386DA8E2E") =>
        to_uuid(&string.0, &namespace)?;
    "vault"(scope: Scope, data: Str, secret: Str, salt: Option<Bytes>, vault_id: Str = "filter_default",
        wrap_object: bool = false, vaultid: Option<Str>) => {
        scope.engine().config().treat_as_secret(&secret);
        scope.engine().config().treat_as_secret(&data);
        let salt = salt.as_ref().map(|salt| &salt.0[..]);
        let vaulted = vault_secret(&secret, vault_id, vaultid).encrypt(&surrogates::encode(&data), salt)?;
        if wrap_object { Str::decrypted(&*data, vaulted.into()) } else { Str::from(vaulted) }
    };
    "unvault" [accepts_markers] (scope: Scope, vault: Object, secret: Str, vault_id: Str = "filter_default",
        vaultid: Option<Str>) => {
        let text = scope.ciphertext(&vault).map_or_else(|| Str::from_object(vault), Ok)?;
        scope.engine().config().treat_as_secret(&secret);
        let plain = unvault(text, vault_secret(&secret, vault_id, vaultid))?;
        scope.engine().config().treat_as_secret(&plain);
        plain
    };
    "password_hash" [may_fall_back] (scope: Scope, password: Str, hashtype: Str = "sha512", salt: Option<Object>,
        salt_size: Option<Object>, rounds: Option<Object>, ident: Option<Text>) => {
        let salt = salt.filter(|salt| salt.is_truthy().unwrap_or(true)).map(|salt| {
            let must_be_text = scope.engine().config().has(Change::SaltsAreEncoded);
            if must_be_text { Str::from_object(salt) } else { salt.to_text() }
        }).transpose()?;
        let salt_size = salt_size.map(i64::from_object).transpose();
        let salt_size = salt_size.map_err(|error| error.context("salt_size must be an integer"))?;
        let rounds = rounds.map(|rounds| super::numbers::to_i64(&rounds)).transpose()?;
        let (scheme, salt, ident) = (scheme(&hashtype), salt.as_deref(), ident.as_deref());
        crypt::hash(scope.engine().config(), &password, &Recipe { scheme, salt, salt_size, rounds, ident })?
    };
};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

fn encode(value: Object, encoding: &str, url_safe: bool) -> Result<String> {
    let bytes = match value.as_scalar() {
        Some(Value::Bytes(_)) => Bytes::from_object(value)?.0,
        _ => codec::encode(&value.to_text()?, encoding, "surrogateescape")?,
    };
    let encoded = BASE64.encode(bytes);
    Ok(if url_safe {
        encoded.replace('+', "-").replace('/', "_")
    } else {
        encoded
    })
}

fn decode(scope: &Scope, text: &str, encoding: &str, url_safe: bool) -> Result<String> {
    let text = if url_safe {
        text.replace('-', "+").replace('_', "/")
    } else {
        text.into()
    };

    // Python skips what is not Base64, and used to stop at the padding that completes a group.
    let stops = !scope.engine().config().has(Change::FiltersOfPython314);
    let (mut digits, mut padding) = (Vec::new(), 0);
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/') {
            digits.push(byte);
            padding = 0;
        } else if byte == b'=' && digits.len() % 4 >= 2 {
            padding = (padding + 1).min(4 - digits.len() % 4);
            if stops && digits.len() % 4 + padding == 4 {
                break;
            }
        }
    }
    let bytes = BASE64
        .decode(&digits)
        .ok()
        .filter(|_| (digits.len() + padding) % 4 == 0);
    let bytes = bytes.ok_or_else(|| Error::general("Incorrect padding"))?;
    codec::decode(&bytes, encoding, "surrogateescape")
}

fn digest(data: &[u8], algorithm: &str) -> Result<String> {
    fn with<Hash: Digest>(data: &[u8]) -> String {
        hex::encode(Hash::digest(data))
    }
    let hash = match algorithm
        .to_lowercase()
        .replace("sha-", "sha")
        .replace('-', "_")
        .as_str()
    {
        "md5" => with::<md5::Md5>,
        "sha1" => with::<sha1::Sha1>,
        "sha224" => with::<sha2::Sha224>,
        "sha256" => with::<sha2::Sha256>,
        "sha384" => with::<sha2::Sha384>,
        "sha512" => with::<sha2::Sha512>,
        "sha512_224" => with::<sha2::Sha512_224>,
        "sha512_256" => with::<sha2::Sha512_256>,
        "sha3_224" => with::<sha3::Sha3_224>,
        "sha3_256" => with::<sha3::Sha3_256>,
        "sha3_384" => with::<sha3::Sha3_384>,
        "sha3_512" => with::<sha3::Sha3_512>,
        "blake2b" => with::<blake2::Blake2b512>,
        "blake2s" => with::<blake2::Blake2s256>,
        _ => {
            return Err(Error::unsupported(format!(
                "unsupported hash type {algorithm}"
            )));
        }
    };
    Ok(hash(data))
}

fn to_uuid(name: &[u8], namespace: &str) -> Result<String> {
    let namespace = Uuid::try_parse(namespace).map_err(|error| {
        Error::general(format!(
            "Invalid value '{namespace}' for 'namespace': {error}"
        ))
    })?;
    let hash = sha1::Sha1::new()
        .chain_update(namespace)
        .chain_update(name)
        .finalize();
    Ok(
        Builder::from_sha1_bytes(std::array::from_fn(|index| hash[index]))
            .into_uuid()
            .to_string(),
    )
}

fn vault_secret(password: &str, id: Str, old_spelling: Option<Str>) -> Secret {
    let old_spelling =
        old_spelling.inspect(|_| event::deprecated("Use of undocumented `vaultid`.", "2.20", None));
    Secret {
        id: old_spelling
            .filter(|_| id == "filter_default")
            .unwrap_or(id)
            .to_string(),
        password: password.into(),
    }
}

fn unvault(text: Str, secret: Secret) -> Result<Str> {
    if !vault::is_encrypted(text.as_bytes()) {
        return Ok(text);
    }
    let plain = Secrets::from(secret)
        .decrypt(text.as_bytes())
        .map_err(|error| error.context("Unable to decrypt"))?;
    Ok(surrogates::decode(&plain).into())
}

fn scheme(name: &str) -> &str {
    match name {
        "md5" => "md5_crypt",
        "blowfish" => "bcrypt",
        "sha256" => "sha256_crypt",
        "sha512" => "sha512_crypt",
        other => other,
    }
}
