//! The part of the vault that holds people's own grants and secrets. Each use reads the store, so an idle subject
//! costs no memory, and every replica sees a change at once.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::backends::AccountStores;
use super::vault::TokenVault;
use crate::Json;
use crate::catalog::BackendHandle;
use crate::config::{BackendConfig, BackendKind, SpecSource, resource_of};
use crate::keyring::Keyring;
use crate::model::actor::Actor;
use crate::model::audit::{Action, AuditEvent};
use crate::model::time::UnixMs;
use crate::ports::accounts::{Account, AccountStore, Grant, Turn};
use crate::ports::refresh::RenewalLock;
use crate::ports::store::{Item, ItemKey, ItemKind, Ownership, Put, PutOutcome, StoreResult};

impl TokenVault {
    pub(crate) async fn read<T: DeserializeOwned>(&self, key: &ItemKey) -> StoreResult<Option<T>> {
        let registry = self.registry()?;
        let sealed = registry.store.items(vec![key.clone()]).await?.pop().flatten();
        Ok(open(&registry.keyring, key, sealed))
    }

    pub(crate) async fn put(
        &self,
        key: &ItemKey,
        value: &(impl Serialize + Sync),
        expires: Option<UnixMs>,
        how: Put,
    ) -> StoreResult<PutOutcome> {
        let registry = self.registry()?;
        let sealed =
            registry.keyring.encrypt_for(&key.owner.tenant, &path_of(key), Json::of(value).as_str().as_bytes());
        let outcome = registry.store.put_item(Item { key: key.clone(), sealed, expires }, how).await?;
        if let PutOutcome::Stored { stored_bytes, .. } = outcome {
            self.recorder.set_stored_bytes(&key.owner.tenant, stored_bytes);
        }
        Ok(outcome)
    }

    pub(crate) async fn take<T: DeserializeOwned>(&self, key: &ItemKey) -> StoreResult<Option<T>> {
        let registry = self.registry()?;
        Ok(open(&registry.keyring, key, registry.store.take_item(key.clone()).await?))
    }

    /// Keeps a grant from being renewed while it is replaced or deleted.
    pub(crate) async fn lock_grant(&self, key: &ItemKey) -> StoreResult<RenewalLock> {
        let name = self.lease_name(key)?;
        self.lease(self.local_turn(&name).await?, name).await
    }

    /// The grant that this caller uses for a backend.
    pub(crate) async fn grant_for(&self, caller: &Ownership, backend: &BackendHandle) -> StoreResult<Option<Grant>> {
        let Some(key) = grant_key(caller, &backend.name, &backend.config) else { return Ok(None) };
        let _turn = self.reads.of(&caller.tenant).acquire_owned().await;
        Ok(self.read::<Grant>(&key).await?.filter(|grant| grant.audience == audience(&backend.config)))
    }

    /// A digest, since a lease may outlast the erasure of its subject.
    fn lease_name(&self, key: &ItemKey) -> StoreResult<String> {
        Ok(self.registry()?.keyring.digest(path_of(key).as_bytes()))
    }
}

/// `None` if the backend has no login, or this caller can have no connection to it.
pub(crate) fn grant_key(caller: &Ownership, backend: &str, config: &BackendConfig) -> Option<ItemKey> {
    let subject = config.login()?.per.holder(caller.subject.as_deref())?;
    let owner = Ownership { tenant: caller.tenant.clone(), subject };
    Some(ItemKey { owner, kind: ItemKind::Grant, name: backend.to_owned() })
}

/// Where a backend's tokens go. A grant lapses when that changes.
pub(crate) fn audience(config: &BackendConfig) -> String {
    let server = match &config.kind {
        BackendKind::McpHttp { url, .. } => resource_of(url),
        BackendKind::OpenApi { base_url: Some(url), .. } | BackendKind::OpenApi { spec: SpecSource::Url(url), .. } => {
            url.origin().ascii_serialization()
        }
        BackendKind::Http { hosts, .. } => Vec::from_iter(BTreeSet::from_iter(hosts.iter().cloned())).join(","),
        // The first has its server in a file of the operator's, and the rest take no login.
        BackendKind::OpenApi { spec: SpecSource::File(_), .. }
        | BackendKind::McpStdio { .. }
        | BackendKind::Files { .. }
        | BackendKind::Shell { .. }
        | BackendKind::Models { .. }
        | BackendKind::Component(_)
        | BackendKind::Mock { .. }
        | BackendKind::Sample => String::new(),
    };
    let provider = config.login().and_then(|login| Some(resource_of(&login.endpoints.as_ref()?.token)));
    format!("{server} {}", provider.unwrap_or_default())
}

/// An item decrypts only under the key that it was encrypted for.
fn path_of(ItemKey { owner, kind, name }: &ItemKey) -> String {
    Json::of(&("accounts", &owner.tenant, &owner.subject, kind, name)).to_string()
}

fn open<T: DeserializeOwned>(keyring: &Keyring, key: &ItemKey, sealed: Option<Vec<u8>>) -> Option<T> {
    let value = keyring.decrypt(&path_of(key), &sealed?).and_then(|plain| serde_json::from_slice(&plain).ok());
    if value.is_none() {
        tracing::error!(tenant = key.owner.tenant, kind = ?key.kind, "a forged or damaged part of an account is refused");
    }
    value
}

impl AccountStores for TokenVault {
    fn accounts(&self, tenant: &str, backend: &str, config: &Arc<BackendConfig>) -> Arc<dyn AccountStore> {
        let (vault, config) = (self.clone(), config.clone());
        Arc::new(BackendAccounts { vault, tenant: tenant.to_owned(), backend: backend.to_owned(), config })
    }
}

/// The accounts of one backend of one tenant.
struct BackendAccounts {
    vault: TokenVault,
    tenant: String,
    backend: String,
    config: Arc<BackendConfig>,
}

impl BackendAccounts {
    fn caller(&self, subject: Option<&str>) -> Ownership {
        Ownership { tenant: self.tenant.clone(), subject: subject.map(str::to_owned) }
    }

    fn grant_key(&self, subject: Option<&str>) -> Option<ItemKey> {
        grant_key(&self.caller(subject), &self.backend, &self.config)
    }

    /// `None` if the stored grant is still the known one.
    async fn change(&self, key: &ItemKey, known: &Grant) -> StoreResult<Option<Turn>> {
        Ok(match self.vault.read::<Grant>(key).await?.filter(|stored| stored.id == known.id) {
            Some(stored) if stored.revision <= known.revision => None,
            Some(stored) => Some(Turn::Changed(stored.into())),
            None => Some(Turn::Gone),
        })
    }
}

#[async_trait]
impl AccountStore for BackendAccounts {
    async fn read(&self, subject: Option<&str>) -> StoreResult<Account> {
        let registry = self.vault.registry()?;
        let secret =
            |name: &String| ItemKey { owner: self.caller(subject), kind: ItemKind::Secret, name: name.clone() };
        let mut keys = Vec::from_iter(self.grant_key(subject));
        keys.extend(self.config.subject_secrets().filter(|_| subject.is_some()).map(secret));
        let mut account = Account::default();
        let _turn = self.vault.reads.of(&self.tenant).acquire_owned().await;
        for (sealed, key) in registry.store.items(keys.clone()).await?.into_iter().zip(keys) {
            if key.kind == ItemKind::Grant {
                let grant: Option<Grant> = open(&registry.keyring, &key, sealed);
                account.grant = grant.filter(|grant| grant.audience == audience(&self.config));
            } else if let Some(value) = open(&registry.keyring, &key, sealed) {
                account.secrets.insert(key.name, value);
            }
        }
        Ok(account)
    }

    async fn lock(&self, subject: Option<&str>, known: &Grant) -> StoreResult<Turn> {
        let Some(key) = self.grant_key(subject) else { return Ok(Turn::Gone) };
        let name = self.vault.lease_name(&key)?;
        let turn = self.vault.local_turn(&name).await?;
        // Of many calls that need one renewal, only the first on each replica has to write a lease.
        if let Some(change) = self.change(&key, known).await? {
            return Ok(change);
        }
        let lock = self.vault.lease(turn, name).await?;
        Ok(self.change(&key, known).await?.unwrap_or(Turn::Locked(lock)))
    }

    async fn keep(&self, subject: Option<&str>, grant: &Grant) -> StoreResult<bool> {
        let Some(key) = self.grant_key(subject) else { return Ok(false) };
        if grant.is_refused {
            let change = Action::Change { change: "connection.expire", target: self.backend.clone() };
            let subject = key.owner.subject.as_deref();
            self.vault.recorder.audit(AuditEvent::now(Some(&self.tenant), &Actor::Timeout, subject, change));
        }
        Ok(matches!(self.vault.put(&key, grant, None, Put::Existing).await?, PutOutcome::Stored { .. }))
    }
}

impl fmt::Debug for BackendAccounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BackendAccounts").field("tenant", &self.tenant).field("backend", &self.backend).finish()
    }
}
