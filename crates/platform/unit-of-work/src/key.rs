//! Encrypting stored secrets, and digests that only the key's holder can make.

use std::{
    iter, mem,
    sync::{Arc, PoisonError, RwLock},
};

use ring::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    error::Unspecified,
    hkdf::{HKDF_SHA256, Salt},
    hmac::{self, HMAC_SHA256},
    rand::{SecureRandom, SystemRandom},
};

use crate::{
    error::{Error, Result},
    rows::Tenant,
};

// The inputs of the key derivation (HKDF). What is stored depends on them, so they must never
// change.
const SALT: &[u8] = b"StaffRelay";
const ENCRYPTION_INFO: &[u8] = b"encryption";
const DIGEST_INFO: &[u8] = b"digests";

const SECRET_LENGTH: usize = 32;

/// AES-256-GCM keys, of which the last encrypts and each decrypts, and an HMAC-SHA256 key.
pub struct Key {
    cipher: LessSafeKey,
    earlier_ciphers: Vec<LessSafeKey>,
    digests: hmac::Key,
}

fn crypto_error(_: Unspecified) -> Error {
    Error::Internal("a cryptographic operation failed".into())
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(crypto_error)?;
    Ok(bytes)
}

impl Key {
    /// A random secret to [`derive`](Self::derive) a key from.
    pub fn new_secret() -> Result<Vec<u8>> {
        random::<SECRET_LENGTH>().map(Vec::from)
    }

    pub fn derive(secret: &[u8]) -> Result<Self> {
        let root = Salt::new(HKDF_SHA256, SALT).extract(secret);
        let cipher = root
            .expand(&[ENCRYPTION_INFO], &AES_256_GCM)
            .map_err(crypto_error)?;
        let digests = root
            .expand(&[DIGEST_INFO], HMAC_SHA256)
            .map_err(crypto_error)?;
        Ok(Self {
            cipher: LessSafeKey::new(UnboundKey::from(cipher)),
            earlier_ciphers: Vec::new(),
            digests: hmac::Key::from(digests),
        })
    }

    /// Takes one [secret](Self::new_secret) after another, oldest first. The newest encrypts. The
    /// oldest keys the digests, since stored digests cannot be made again.
    pub fn derive_from_all(secrets: &[u8]) -> Result<Self> {
        let mut secrets = secrets.chunks(SECRET_LENGTH);
        let oldest = secrets.next().ok_or_else(|| crypto_error(Unspecified))?;
        let mut key = Self::derive(oldest)?;
        for secret in secrets {
            let earlier = mem::replace(&mut key.cipher, Self::derive(secret)?.cipher);
            key.earlier_ciphers.push(earlier);
        }
        Ok(key)
    }

    /// `context` says whose value it is. It is needed to decrypt, so a value that is copied to
    /// another row is useless.
    pub fn encrypt(&self, context: &str, plain: &[u8]) -> Result<Vec<u8>> {
        let nonce = random::<NONCE_LEN>()?;
        let mut sealed = plain.to_vec();
        self.cipher
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::from(context),
                &mut sealed,
            )
            .map_err(crypto_error)?;
        Ok([&nonce[..], &sealed].concat())
    }

    /// `None` if it was encrypted under another key or context, or has been altered.
    pub fn decrypt(&self, context: &str, encrypted: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = encrypted.split_first_chunk::<NONCE_LEN>()?;
        for cipher in iter::once(&self.cipher).chain(&self.earlier_ciphers) {
            let nonce = Nonce::assume_unique_for_key(*nonce);
            let mut buffer = sealed.to_vec();
            if let Ok(plain) = cipher.open_in_place(nonce, Aad::from(context), &mut buffer) {
                return Some(plain.to_vec());
            }
        }
        None
    }

    /// As [`decrypt`](Self::decrypt), for what was a text.
    pub fn decrypt_text(&self, context: &str, encrypted: &[u8]) -> Option<String> {
        String::from_utf8(self.decrypt(context, encrypted)?).ok()
    }

    /// 32 bytes. Two tenants' digests of one text cannot be linked.
    pub fn digest(&self, tenant: Tenant, text: &str) -> Vec<u8> {
        let mut digest = hmac::Context::with_key(&self.digests);
        digest.update(&tenant.0.to_be_bytes());
        digest.update(text.as_bytes());
        digest.sign().as_ref().to_vec()
    }
}

/// The database's own key, which the host decrypts with `DATA_KEY`. It is empty in a service that
/// needs none.
#[derive(Default)]
pub struct WorkingKey(RwLock<Option<Arc<Key>>>);

impl WorkingKey {
    pub fn set(&self, key: Key) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(key));
    }

    pub fn get(&self) -> Result<Arc<Key>> {
        let key = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        key.ok_or_else(|| Error::Internal("this service does not use DATA_KEY".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::Key;
    use crate::Tenant;

    #[test]
    fn a_value_opens_only_unaltered_and_with_its_key_and_context() {
        let key = Key::derive(b"one").unwrap();
        let other = Key::derive(b"two").unwrap();
        let mut encrypted = key.encrypt("row 1", b"secret").unwrap();
        assert_ne!(encrypted, key.encrypt("row 1", b"secret").unwrap());
        assert_eq!(
            key.decrypt_text("row 1", &encrypted).as_deref(),
            Some("secret")
        );
        assert_eq!(
            [
                key.decrypt("row 2", &encrypted),
                other.decrypt("row 1", &encrypted)
            ],
            [None, None]
        );
        encrypted[14] ^= 1;
        assert_eq!(
            [
                key.decrypt("row 1", &encrypted),
                key.decrypt("row 1", b"short")
            ],
            [None, None]
        );
    }

    /// Stored digests cannot be made again, so the way in which they are made is fixed.
    #[test]
    fn a_digest_is_fixed_by_the_key_the_tenant_and_the_text() {
        let digest = Key::derive(b"one")
            .unwrap()
            .digest(Tenant(1), "ada@example.com");
        let digits = Vec::from_iter(digest.iter().map(|byte| format!("{byte:02x}")));
        assert_eq!(
            digits.concat(),
            "4d4550acb87b4490ba476e2fd9c36784602d47b0456a72ae7a37c3323190b56b"
        );
    }
}
