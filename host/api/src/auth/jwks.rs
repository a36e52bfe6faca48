//! The identity provider's public keys, cached.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey};
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};
use url::Url;

/// Older keys are still used while they are fetched again.
const FRESH: Duration = Duration::from_secs(300);

/// Older keys are not trusted, even if the provider is down.
const USABLE: Duration = Duration::from_secs(3600);

/// Anyone can name an unknown key, and must not make us flood the provider.
const COOLDOWN: Duration = Duration::from_secs(5);

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct KeySet {
    url: Arc<Url>,
    cache: Arc<RwLock<Option<Fetched>>>,
    /// Held during a fetch. It says when the cooldown began.
    turn: Arc<Mutex<Option<Instant>>>,
}

struct Fetched {
    at: Instant,
    keys: Vec<PublicKey>,
}

struct PublicKey {
    id: Option<String>,
    /// The only one that the key may be used with, if it names one.
    algorithm: Option<Algorithm>,
    key: DecodingKey,
}

impl KeySet {
    pub fn new(url: Url) -> Self {
        Self { url: Arc::new(url), cache: Arc::default(), turn: Arc::default() }
    }

    /// The keys that could have signed a token with this header.
    pub async fn find(&self, id: Option<&str>, algorithm: Algorithm) -> Vec<DecodingKey> {
        if let Some((keys, age)) = self.cached(id, algorithm) {
            if age > FRESH
                && let Ok(turn) = self.turn.clone().try_lock_owned()
            {
                tokio::spawn(self.clone().refresh(turn));
            }
            return keys;
        }
        let turn = self.turn.clone().lock_owned().await;
        if self.cached(id, algorithm).is_none() {
            // In a task, or a client could spoil every fetch by hanging up.
            let _ = tokio::spawn(self.clone().refresh(turn)).await;
        }
        self.cached(id, algorithm).map(|(keys, _)| keys).unwrap_or_default()
    }

    fn cached(&self, id: Option<&str>, algorithm: Algorithm) -> Option<(Vec<DecodingKey>, Duration)> {
        let cache = self.cache.read();
        let fetched = cache.as_ref().filter(|fetched| fetched.at.elapsed() < USABLE)?;
        let fits = |key: &&PublicKey| {
            (id.is_none() || key.id.as_deref() == id)
                && key.key.family() == algorithm.family()
                && key.algorithm.is_none_or(|pinned| pinned == algorithm)
        };
        let keys: Vec<_> = fetched.keys.iter().filter(fits).map(|key| key.key.clone()).collect();
        (!keys.is_empty()).then(|| (keys, fetched.at.elapsed()))
    }

    async fn refresh(self, mut cooling_since: OwnedMutexGuard<Option<Instant>>) {
        if cooling_since.is_some_and(|since| since.elapsed() < COOLDOWN) {
            return;
        }
        let was_first = match self.fetch().await {
            Ok(keys) => self.cache.write().replace(Fetched { at: Instant::now(), keys }).is_none(),
            Err(error) => {
                tracing::warn!(error = ?error.without_url(), "cannot fetch the keys at jwks_url");
                false
            }
        };
        *cooling_since = (!was_first).then(Instant::now);
    }

    async fn fetch(&self) -> reqwest::Result<Vec<PublicKey>> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<Value>,
        }
        let client =
            reqwest::Client::builder().timeout(FETCH_TIMEOUT).https_only(self.url.scheme() == "https").build()?;
        let document: Document = client.get(self.url.as_str()).send().await?.error_for_status()?.json().await?;
        Ok(document.keys.iter().filter_map(PublicKey::read).collect())
    }
}

impl PublicKey {
    /// `None` for a key of another use or an unknown kind, which sets often hold beside those that sign.
    fn read(value: &Value) -> Option<Self> {
        let jwk = Jwk::deserialize(value).ok()?;
        if jwk.common.public_key_use.as_ref().is_some_and(|purpose| *purpose != PublicKeyUse::Signature) {
            return None;
        }
        let algorithm = value["alg"].as_str().map(str::parse).transpose().ok()?;
        Some(Self { algorithm, key: DecodingKey::from_jwk(&jwk).ok()?, id: jwk.common.key_id })
    }
}
