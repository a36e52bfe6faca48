//! The HMAC that clients put on their requests, and that cordon puts on its hooks.

use aws_lc_rs::{digest, hmac};

/// What a signature covers.
#[derive(Clone, Copy, Debug)]
pub struct Signed<'a> {
    pub method: &'a str,
    /// With no `?` when there is no query.
    pub path_and_query: &'a str,
    pub timestamp: &'a str,
    pub nonce: &'a str,
    pub body: &'a [u8],
}

impl Signed<'_> {
    /// The value of `X-Sign`.
    pub fn sign(&self, secret: &str) -> String {
        hex::encode(hmac::sign(&key(secret), self.message().as_bytes()))
    }

    /// Compares in constant time.
    pub fn verify(&self, secret: &str, signature: &str) -> bool {
        hex::decode(signature).is_ok_and(|tag| hmac::verify(&key(secret), self.message().as_bytes(), &tag).is_ok())
    }

    fn message(&self) -> String {
        [self.method, self.path_and_query, self.timestamp, self.nonce, &sha256_hex(self.body)].join("\n")
    }
}

fn key(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes))
}
