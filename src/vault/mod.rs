//! Ansible Vault: encrypted files and values.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The passwords that the user gave, with their vault ids. Workers get them by message.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets {}

impl Secrets {
    pub fn decrypt(&self, _vaulttext: &[u8]) -> Result<Vec<u8>> {
        Err(Error::general("Attempting to decrypt but no vault secrets found."))
    }
}

pub fn is_encrypted(data: &[u8]) -> bool {
    data.starts_with(b"$ANSIBLE_VAULT")
}
