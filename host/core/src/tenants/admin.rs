//! Reading and changing tenants, their keys, secrets and own backends. A change is audited, then stored, then applied.

use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::keys::{IssuedKey, Key, KeyRequest, KeyScope};
use super::registry::{Inputs, Registry, no_tenant};
use super::settings::Record;
use super::token::TokenHash;
use super::vault::delete_refresh_tokens;
use super::view::{TenantPolicy, TenantView, redact};
use crate::audit::{self, FeedCursor, FeedPage};
use crate::catalog::BackendStatus;
use crate::config::{BackendConfig, TenantConfig, check_backend_name, check_name, check_secret_name};
use crate::model::actor::Actor;
use crate::model::audit::{Action, AuditEvent};
use crate::model::refusal::{conflict, invalid};
use crate::model::run::Page;
use crate::ports::store::{RunQuery, Scope, SettingKind, StoreResult, UsageQuery};
use crate::recorder::Recorder;
use crate::{Json, Refusal, RefusalCode};

const MAX_SECRET_BYTES: usize = 64 << 10;
/// How long a replica that died while patching a tenant keeps the others waiting.
const PATCH_LEASE: Duration = Duration::from_secs(10);

/// What the admin API and `cordon keys` do. It checks no role: its callers do.
pub struct TenantAdmin {
    registry: Arc<Registry>,
    recorder: Recorder,
}

impl TenantAdmin {
    pub(super) fn new(registry: Arc<Registry>, recorder: Recorder) -> Self {
        Self { registry, recorder }
    }

    /// In order of name.
    pub async fn list_tenants(&self, cursor: Option<&str>, limit: usize) -> Result<Page<TenantView>, Refusal> {
        drop(self.registry.current().await?);
        let index = self.registry.index();
        let rest = index.tenants.range::<str, _>((cursor.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        let views = rest.take(limit.saturating_add(1)).map(|(_, state)| TenantView::from(&**state));
        Ok(Page::of(views.collect(), limit, |last| last.name.clone()))
    }

    pub async fn describe_tenant(&self, name: &str) -> Result<TenantView, Refusal> {
        Ok(TenantView::from(&*self.registry.current_state(name).await?))
    }

    pub async fn describe_backend(&self, tenant: &str, name: &str) -> Result<Value, Refusal> {
        let state = self.registry.current_state(tenant).await?;
        let backend = state.settings.backends.get(name).ok_or_else(|| no_backend(tenant, name))?;
        let mut table = redact(backend.table.clone());
        if !backend.config.warnings.is_empty() {
            table["warnings"] = backend.config.warnings.clone().into();
        }
        Ok(table)
    }

    pub async fn audit_feed(&self, after: FeedCursor, tenant: Option<&str>, limit: usize) -> Result<FeedPage, Refusal> {
        self.recorder.flush_for(tenant).await?;
        Ok(audit::feed(&*self.registry.store, after, tenant, limit).await?)
    }

    /// Lists a backend again, as this tenant has it.
    pub async fn check_backend(&self, tenant: &str, name: &str) -> Result<BackendStatus, Refusal> {
        let tenant = self.registry.current_state(tenant).await?.tenant();
        let absent = || RefusalCode::NotFound.because(format!("tenant `{}` has no backend `{name}`", tenant.name));
        let backend = tenant.backend(name).ok_or_else(absent)?;
        let instance = backend.trial_instance().await.map_err(|cause| conflict(&*cause))?;
        instance.list_again().await;
        Ok(tenant.catalog().metered(move |catalog| async move { catalog.status_of(&instance) }).await?)
    }

    /// Oldest first, expired ones included.
    pub async fn keys(&self, tenant: &str, cursor: Option<&str>, limit: usize) -> Result<Page<Key>, Refusal> {
        self.registry.current_state(tenant).await?;
        let stored = self.registry.store.keys(tenant, cursor, limit.saturating_add(1)).await?;
        let keys = stored.into_iter().filter_map(|key| Some(KeyScope::of(&key)?.describe(key)));
        Ok(Page::of(keys.collect(), limit, |last| last.id.clone()))
    }

    /// Makes or replaces a tenant, and returns whether it is new. Its `secrets` are added to those that it has.
    pub async fn put_tenant(&self, actor: &Actor, name: &str, table: Map<String, Value>) -> Result<bool, Refusal> {
        check_name(name).map_err(invalid)?;
        let mut inputs = self.registry.current().await?;
        self.store_tenant(&mut inputs, actor, name, table).await
    }

    /// Applies a JSON merge patch (RFC 7396) to a tenant's table.
    pub async fn patch_tenant(&self, actor: &Actor, name: &str, patch: Map<String, Value>) -> Result<(), Refusal> {
        let mut inputs = self.registry.current().await?;
        refuse_if_of_file(&inputs, name)?;
        self.registry.state(name)?;
        // Or a patch on another replica could start from the same table, and one of the two would be lost.
        let (store, lease) = (&self.registry.store, format!("patch of {name}"));
        while !store.take_renewal_lease(&lease, PATCH_LEASE).await? {
            tokio::time::sleep(PATCH_LEASE / 500).await;
        }
        let patched = self.apply_patch(&mut inputs, actor, name, patch).await;
        store.release_renewal_lease(&lease).await?;
        patched
    }

    async fn apply_patch(
        &self,
        inputs: &mut Inputs,
        actor: &Actor,
        name: &str,
        patch: Map<String, Value>,
    ) -> Result<(), Refusal> {
        self.registry.catch_up(inputs).await?;
        let settings = self.registry.state(name)?.settings.clone();
        // Secrets are not in the stored table, so the patch has none there to remove.
        let is_removed =
            |secret: &&String| patch.get("secrets").is_some_and(|it| it.get(secret).unwrap_or(it).is_null());
        let removed: Vec<_> = settings.secrets.keys().filter(is_removed).collect();
        let mut table = settings.table.as_object().cloned().unwrap_or_default();
        merge(&mut table, patch);
        self.store_tenant(inputs, actor, name, table).await?;
        for secret in removed {
            self.audit(actor, name, "secret.delete", secret).await?;
            self.registry.store.delete_setting(name, SettingKind::Secret, secret).await?;
        }
        Ok(self.registry.catch_up(inputs).await?)
    }

    async fn store_tenant(
        &self,
        inputs: &mut Inputs,
        actor: &Actor,
        name: &str,
        mut table: Map<String, Value>,
    ) -> Result<bool, Refusal> {
        let config = TenantConfig::from_json(&table.clone().into()).map_err(invalid)?;
        config.secrets.iter().try_for_each(|(name, value)| check_secret(name, value))?;
        refuse_if_of_file(inputs, name)?;
        if inputs.of_store.get(name).is_some_and(|settings| settings.deleted) {
            return Err(conflict(format!("tenant `{name}` is being deleted; repeat the DELETE to finish that")));
        }
        let existing = self.registry.state(name).ok().and_then(|state| state.incarnation);
        if existing.is_none() && (inputs.of_store.contains_key(name) || self.has_left_data(name).await?) {
            return Err(conflict(format!("an earlier tenant `{name}` left data behind; DELETE it first")));
        }
        if self.registry.index().clashes(name, &config) {
            return Err(conflict("another tenant has one of these tokens or HMAC key ids"));
        }

        let grants = Json::of(&json!({ "policy": TenantPolicy::from(&config) }));
        self.record(actor, name, Action::Grant { change: "tenant.put", target: name.to_owned(), grants }).await?;
        // Stored secrets are settings of their own, and every backend of the tenant may use them.
        table.retain(|key, _| key != "secrets" && key != "shared_secrets");
        for (key, tokens) in [("tokens", &config.tokens), ("approver_tokens", &config.approver_tokens)] {
            table.insert(key.into(), tokens.iter().map(|token| TokenHash::configured(token).to_configured()).collect());
        }
        let record = Record::Live { incarnation: existing.unwrap_or_else(Uuid::now_v7), table: table.into() };
        let created = self.registry.put(name, SettingKind::Tenant, "", &record).await?;
        for (secret, value) in &config.secrets {
            self.registry.put(name, SettingKind::Secret, secret, &value.expose_secret()).await?;
        }
        self.registry.catch_up(inputs).await?;
        Ok(created)
    }

    /// Refuses a tenant's credentials from now on, ahead of its erasure.
    pub async fn begin_deletion(&self, actor: &Actor, name: &str) -> Result<(), Refusal> {
        let mut inputs = self.registry.current().await?;
        refuse_if_of_file(&inputs, name)?;
        if !inputs.of_store.contains_key(name) && !self.has_left_data(name).await? {
            return Err(no_tenant(name));
        }
        self.audit(actor, name, "tenant.delete", name).await?;
        self.registry.put(name, SettingKind::Tenant, "", &Record::Deleted).await?;
        Ok(self.registry.catch_up(&mut inputs).await?)
    }

    /// Erases the folders of a deleted tenant, or of one subject. Call it once their runs have ended, or those could
    /// make them again.
    pub(crate) async fn erase_folders(&self, tenant: &str, subject: Option<&str>) -> Result<(), Refusal> {
        // It becomes a part of paths.
        check_name(tenant).map_err(invalid)?;
        if let Some((state, subject)) = self.registry.state(tenant).ok().zip(subject) {
            state.tenant().forget_subject(subject).await;
        }
        let shared = self.registry.lock().await.shared.clone();
        let (name, subject) = (tenant.to_owned(), subject.map(str::to_owned));
        let erased = tokio::task::spawn_blocking(move || shared.erase_folders(&name, subject.as_deref())).await;
        erased.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
            tracing::error!(tenant, %error, "a folder could not be erased");
            RefusalCode::StoreUnavailable.because("a folder could not be erased; repeat the DELETE")
        })
    }

    /// It takes the place of a secret of that name in the file.
    pub async fn put_secret(
        &self,
        actor: &Actor,
        tenant: &str,
        name: &str,
        value: &SecretString,
    ) -> Result<(), Refusal> {
        check_secret(name, value)?;
        let mut inputs = self.registry.current().await?;
        self.registry.state(tenant)?;
        self.audit(actor, tenant, "secret.put", name).await?;
        self.registry.put(tenant, SettingKind::Secret, name, &value.expose_secret()).await?;
        Ok(self.registry.catch_up(&mut inputs).await?)
    }

    pub async fn delete_secret(&self, actor: &Actor, tenant: &str, name: &str) -> Result<(), Refusal> {
        let mut inputs = self.registry.current().await?;
        let state = self.registry.state(tenant)?;
        if state.settings.secrets.contains_key(name) {
            self.audit(actor, tenant, "secret.delete", name).await?;
            self.registry.store.delete_setting(tenant, SettingKind::Secret, name).await?;
            Ok(self.registry.catch_up(&mut inputs).await?)
        } else if state.config.secrets.contains_key(name) {
            Err(conflict(format!("secret `{name}` is set in the config file; remove it there")))
        } else {
            Err(RefusalCode::NotFound.because(format!("tenant `{tenant}` has no secret `{name}`")))
        }
    }

    /// Returns whether it is new. Nothing is contacted until a script uses it.
    pub async fn put_backend(&self, actor: &Actor, tenant: &str, name: &str, table: &Value) -> Result<bool, Refusal> {
        check_backend_name(name).map_err(invalid)?;
        BackendConfig::from_tenant_json(table).map_err(invalid)?;
        let mut inputs = self.registry.current().await?;
        self.registry.state(tenant)?;
        if inputs.shared.configs.contains_key(name) {
            return Err(conflict(format!("the config file has a backend `{name}`")));
        }
        self.audit(actor, tenant, "backend.put", name).await?;
        let created = self.registry.put(tenant, SettingKind::Backend, name, table).await?;
        self.registry.catch_up(&mut inputs).await?;
        Ok(created)
    }

    pub async fn delete_backend(&self, actor: &Actor, tenant: &str, name: &str) -> Result<(), Refusal> {
        let mut inputs = self.registry.current().await?;
        let state = self.registry.state(tenant)?;
        if !state.settings.backends.contains_key(name) {
            return Err(no_backend(tenant, name));
        }
        self.audit(actor, tenant, "backend.delete", name).await?;
        delete_refresh_tokens(&*self.registry.store, &state, name).await?;
        self.registry.store.delete_setting(tenant, SettingKind::Backend, name).await?;
        Ok(self.registry.catch_up(&mut inputs).await?)
    }

    pub async fn issue_key(&self, actor: &Actor, tenant: &str, request: KeyRequest) -> Result<IssuedKey, Refusal> {
        request.check()?;
        let (stored, issued) = request.generate(self.registry.current_state(tenant).await?.id());
        let Key { id, subject, role, allow, expires_at, .. } = &issued.key;
        let grants = Json::of(&json!({ "role": role, "subject": subject, "expires_at": expires_at, "allow": allow }));
        self.record(actor, tenant, Action::Grant { change: "key.issue", target: id.clone(), grants }).await?;
        self.registry.store.put_key(stored).await?;
        Ok(issued)
    }

    pub async fn revoke_key(&self, actor: &Actor, tenant: &str, id: &str) -> Result<(), Refusal> {
        if self.registry.store.key(id).await?.is_none_or(|key| key.tenant != tenant) {
            return Err(RefusalCode::NotFound.because(format!("tenant `{tenant}` has no such key")));
        }
        self.audit(actor, tenant, "key.revoke", id).await?;
        self.registry.store.delete_key(tenant, id).await?;
        // This ends what the key has open here. Other replicas notice when they next poll.
        Ok(self.registry.current().await.map(drop)?)
    }

    async fn audit(&self, actor: &Actor, tenant: &str, change: &'static str, target: &str) -> StoreResult<()> {
        self.record(actor, tenant, Action::Change { change, target: target.to_owned() }).await
    }

    /// Returns once the entry is on disk. It comes before its change, so that no crash leaves a change without one.
    async fn record(&self, actor: &Actor, tenant: &str, action: Action) -> StoreResult<()> {
        self.recorder.audit(AuditEvent::now(Some(tenant), actor, None, action));
        self.recorder.flush().await
    }

    /// As a tenant does that was taken out of the file.
    async fn has_left_data(&self, name: &str) -> StoreResult<bool> {
        self.recorder.flush().await?;
        let scope = Scope { tenant: Some(name.to_owned()), subject: None };
        // Usage outlasts runs and sessions, and shows that there were any.
        let usage = UsageQuery { scope: scope.clone(), limit: 1, without_deleted: true, ..UsageQuery::default() };
        let store = &self.registry.store;
        Ok(!store.usage(&usage).await?.is_empty()
            || !store.runs(&RunQuery { scope, limit: 1, ..RunQuery::default() }).await?.is_empty()
            || !store.keys(name, None, 1).await?.is_empty())
    }
}

fn merge(table: &mut Map<String, Value>, patch: Map<String, Value>) {
    for (key, value) in patch {
        match (table.shift_remove(&key), value) {
            (_, Value::Null) => {}
            (before, Value::Object(patch)) => {
                let mut inner = if let Some(Value::Object(inner)) = before { inner } else { Map::new() };
                merge(&mut inner, patch);
                table.insert(key, inner.into());
            }
            (_, value) => drop(table.insert(key, value)),
        }
    }
}

fn check_secret(name: &str, value: &SecretString) -> Result<(), Refusal> {
    check_secret_name(name).map_err(invalid)?;
    if value.expose_secret().len() > MAX_SECRET_BYTES {
        return Err(RefusalCode::TooLarge.because(format!("a secret may have at most {MAX_SECRET_BYTES} bytes")));
    }
    Ok(())
}

fn refuse_if_of_file(inputs: &Inputs, name: &str) -> Result<(), Refusal> {
    if inputs.of_file.contains_key(name) {
        return Err(conflict(format!("tenant `{name}` is defined in the config file; change it there")));
    }
    Ok(())
}

fn no_backend(tenant: &str, name: &str) -> Refusal {
    RefusalCode::NotFound.because(format!("tenant `{tenant}` has no backend `{name}` of its own"))
}
