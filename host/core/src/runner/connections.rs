//! A caller's own connections and secrets. A change is audited, and then stored.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::Runner;
use super::links::Link;
use crate::audit::EntryReservation;
use crate::catalog::BackendHandle;
use crate::config::check_secret_name;
use crate::model::actor::{Actor, Role};
use crate::model::audit::{Action, AuditEvent};
use crate::model::connection::{Connection, ConnectionStatus};
use crate::model::refusal::invalid;
use crate::model::time::{UnixMs, now_ms};
use crate::pool::make_room_on_disk;
use crate::ports::accounts::{Grant, Tokens};
use crate::ports::store::{ItemKey, ItemKind, MAX_ITEMS_OF_A_KIND, Ownership, Put, PutOutcome, StoreResult};
use crate::tenants::{Caller, Viewer, audience, grant_key};
use crate::{Refusal, RefusalCode};

const MAX_VALUE_BYTES: usize = 16 << 10;
const MAX_RETURN_TO_BYTES: usize = 2000;
/// How long a request waits for a provider to revoke a grant. A slower one is left to finish.
const REVOCATION_WAIT: Duration = Duration::from_secs(2);

impl Runner {
    /// One for each backend with a login that the caller may use.
    pub async fn connections(&self, caller: &Caller) -> Result<Vec<Connection>, Refusal> {
        let (owner, mut connections) = (caller.owner(), Vec::new());
        for backend in backends_with_login(caller) {
            let status = match self.resources.directory.vault().grant_for(&owner, &backend).await? {
                Some(grant) if grant.has_expired() => ConnectionStatus::Expired,
                Some(_) => ConnectionStatus::Connected,
                None => ConnectionStatus::Missing,
            };
            connections.push(Connection { backend: backend.name.clone(), status });
        }
        Ok(connections)
    }

    /// A link for the person's browser, and when it expires.
    pub fn connection_link(
        &self,
        caller: &Caller,
        backend: &str,
        return_to: Option<Url>,
    ) -> Result<(Url, UnixMs), Refusal> {
        let (_, key) = self.own_connection(caller, backend)?;
        self.resources.audit_quota(&caller.tenant).reserve()?;
        if let Some(url) = &return_to {
            let mut known = caller.tenant.config.connect_return_url.iter().chain([self.links.base()]);
            // A `blob:` URL has the origin of the one inside it.
            if !known.any(|known| known.origin() == url.origin() && known.scheme() == url.scheme()) {
                return Err(invalid("`return_to` must have the origin of `connect_return_url` or of `public_url`"));
            }
            if url.as_str().len() > MAX_RETURN_TO_BYTES {
                return Err(invalid(format!("`return_to` may have {MAX_RETURN_TO_BYTES} bytes")));
            }
        }
        let link = Link::new(key, &caller.principal.actor, return_to);
        Ok((self.links.url(&link), link.expires()))
    }

    /// Connects an account whose tokens the application has already.
    pub async fn put_connection(&self, caller: &Caller, backend: &str, tokens: Tokens) -> Result<(), Refusal> {
        let (backend, key) = self.own_connection(caller, backend)?;
        for (name, token) in
            [("access_token", Some(&tokens.access_token)), ("refresh_token", tokens.refresh_token.as_ref())]
        {
            token.map_or(Ok(()), |token| check_value(name, token))?;
            if token.is_some_and(|token| !token.bytes().all(|byte| matches!(byte, b' '..=b'~'))) {
                return Err(invalid(format!("`{name}` must be printable ASCII")));
            }
        }
        let _entry = self.check_room(caller).await?;
        let grant = Grant::new(audience(&backend.config), tokens, None);
        match self.store_grant(&caller.principal.actor, &key, &grant, grant.created).await? {
            true => Ok(()),
            false => Err(just_erased()),
        }
    }

    pub async fn delete_connection(&self, caller: &Caller, backend: &str) -> Result<(), Refusal> {
        let (backend, key) = self.own_connection(caller, backend)?;
        let vault = self.resources.directory.vault();
        if vault.read::<Grant>(&key).await?.is_some() {
            self.audit_account(&caller.principal.actor, "connection.delete", &key).await?;
            let lock = vault.lock_grant(&key).await?;
            let grant = vault.take::<Grant>(&key).await?;
            drop(lock);
            if let Some(subject) = &key.owner.subject {
                backend.forget_subject(subject).await;
            }
            if let Some(grant) = grant {
                self.revoke(&backend, grant).await;
            }
        }
        Ok(())
    }

    pub async fn put_subject_secret(&self, caller: &Caller, name: &str, value: &SecretString) -> Result<(), Refusal> {
        let (key, since) = (own_secret(caller, name)?, now_ms());
        check_value("value", value.expose_secret())?;
        let _entry = self.check_room(caller).await?;
        self.audit_account(&caller.principal.actor, "subject_secret.put", &key).await?;
        match self.resources.directory.vault().put(&key, &value.expose_secret(), None, Put::Any { since }).await? {
            PutOutcome::Stored { .. } => Ok(()),
            PutOutcome::Skipped => Err(just_erased()),
            PutOutcome::TooMany => {
                Err(RefusalCode::QuotaExceeded.because(format!("a subject may have {MAX_ITEMS_OF_A_KIND} secrets")))
            }
        }
    }

    pub async fn delete_subject_secret(&self, caller: &Caller, name: &str) -> Result<(), Refusal> {
        let (key, vault) = (own_secret(caller, name)?, self.resources.directory.vault());
        if vault.read::<SecretString>(&key).await?.is_some() {
            self.audit_account(&caller.principal.actor, "subject_secret.delete", &key).await?;
            vault.take::<SecretString>(&key).await?;
            // A process has the secret in its environment. Other replicas end theirs when it is next used, or idle.
            for backend in caller.tenant.sources.iter() {
                if backend.config.subject_secrets().any(|used| used == name) {
                    backend.forget_subject(key.owner.subject.as_deref().unwrap_or_default()).await;
                }
            }
        }
        Ok(())
    }

    /// Ends a subject's grants, ahead of its erasure.
    pub(super) async fn revoke_grants(&self, tenant: &str, subject: &str) -> StoreResult<()> {
        let Some(tenant) = self.resources.directory.tenant(tenant) else { return Ok(()) };
        let owner = Ownership { tenant: tenant.name.clone(), subject: Some(subject.to_owned()) };
        let mut grants = Vec::new();
        for name in self.resources.store.item_names(&owner, ItemKind::Grant).await? {
            let backend = tenant.backend(&name);
            grants.extend(backend.map(|it| (it, ItemKey { owner: owner.clone(), kind: ItemKind::Grant, name })));
        }
        let endings: Vec<_> = grants.iter().map(|(backend, key)| self.end_grant(backend, key)).collect();
        join_all(endings).await.into_iter().collect()
    }

    /// The backend, and the key of the grant there that this caller may change.
    pub(super) fn own_connection(&self, caller: &Caller, name: &str) -> Result<(Arc<BackendHandle>, ItemKey), Refusal> {
        Viewer::Caller(caller.clone()).check_role(&[Role::Run], "change connections")?;
        let unknown = || RefusalCode::NotFound.because("there is no such backend that takes a connection");
        let backend = backends_with_login(caller).into_iter().find(|it| it.name == name).ok_or_else(unknown)?;
        let key = grant_key(&caller.owner(), name, &backend.config).ok_or_else(|| no_subject("connection"))?;
        if key.owner.subject != caller.principal.subject {
            return Err(RefusalCode::Forbidden
                .because("this connection is the whole tenant's, so only a request with no subject may change it"));
        }
        Ok((backend, key))
    }

    /// Also wakes the runs that wait for it. `false` if its owner has been erased since that time.
    pub(super) async fn store_grant(
        &self,
        actor: &Actor,
        key: &ItemKey,
        grant: &Grant,
        since: UnixMs,
    ) -> StoreResult<bool> {
        let vault = self.resources.directory.vault();
        self.audit_account(actor, "connection.put", key).await?;
        let _lock = vault.lock_grant(key).await?;
        let PutOutcome::Stored { answered, .. } = vault.put(key, grant, None, Put::Any { since }).await? else {
            return Ok(false);
        };
        answered.into_iter().for_each(|run| self.launcher.wake(run));
        Ok(true)
    }

    /// It stays in the store as refused, so that nothing renews it, and an erasure that is cut off can revoke it again.
    async fn end_grant(&self, backend: &BackendHandle, key: &ItemKey) -> StoreResult<()> {
        let vault = self.resources.directory.vault();
        let lock = vault.lock_grant(key).await?;
        let Some(grant) = vault.read::<Grant>(key).await? else { return Ok(()) };
        let grant = Grant { is_refused: true, revision: grant.revision + 1, ..grant };
        vault.put(key, &grant, None, Put::Existing).await?;
        drop(lock);
        self.revoke(backend, grant).await;
        Ok(())
    }

    pub(super) async fn revoke(&self, backend: &BackendHandle, grant: Grant) {
        let authorizer = backend.backend.authorizer().filter(|_| grant.audience == audience(&backend.config));
        let (Some(authorizer), backend) = (authorizer, backend.name.clone()) else { return };
        let revoking = self.launcher.tasks.spawn(async move {
            if let Err(cause) = authorizer.revoke(&grant).await {
                tracing::warn!(backend, cause, "a grant is forgotten, but its provider has not revoked it");
            }
        });
        let _ = tokio::time::timeout(REVOCATION_WAIT, revoking).await;
    }

    /// Gives the reservation of the change's audit entry.
    async fn check_room(&self, caller: &Caller) -> Result<EntryReservation, Refusal> {
        let (entry, subject) =
            (self.resources.audit_quota(&caller.tenant).reserve()?, caller.principal.subject.as_deref());
        make_room_on_disk(&caller.tenant, subject, &*self.resources.store, &self.resources.recorder).await?;
        Ok(entry)
    }

    /// Returns once the entry is on disk.
    async fn audit_account(&self, actor: &Actor, change: &'static str, key: &ItemKey) -> StoreResult<()> {
        let (Ownership { tenant, subject }, recorder) = (&key.owner, &self.resources.recorder);
        let action = Action::Change { change, target: key.name.clone() };
        recorder.audit(AuditEvent::now(Some(tenant), actor, subject.as_deref(), action));
        recorder.flush_for(Some(tenant)).await
    }
}

fn backends_with_login(caller: &Caller) -> Vec<Arc<BackendHandle>> {
    caller.catalog(None).sources().filter(|backend| backend.config.login().is_some()).cloned().collect()
}

fn own_secret(caller: &Caller, name: &str) -> Result<ItemKey, Refusal> {
    Viewer::Caller(caller.clone()).check_role(&[Role::Run], "change secrets")?;
    caller.principal.subject.as_ref().ok_or_else(|| no_subject("secret"))?;
    check_secret_name(name).map_err(invalid)?;
    Ok(ItemKey { owner: caller.owner(), kind: ItemKind::Secret, name: name.to_owned() })
}

fn check_value(name: &str, value: &str) -> Result<(), Refusal> {
    if value.len() > MAX_VALUE_BYTES {
        return Err(RefusalCode::TooLarge.because(format!("`{name}` may have {MAX_VALUE_BYTES} bytes")));
    }
    if value.trim().is_empty() || value.contains('\0') {
        return Err(invalid(format!("`{name}` must not be blank, or hold a NUL character")));
    }
    Ok(())
}

fn no_subject(what: &str) -> Refusal {
    invalid(format!("this {what} belongs to a subject, and the request has none; send `Cordon-Subject`"))
}

fn just_erased() -> Refusal {
    RefusalCode::Conflict.because("the tenant or subject has just been erased")
}
