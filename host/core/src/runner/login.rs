//! From a link to a grant: the person's visit, the provider's callback, and the application's confirmation.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use url::Url;

use super::Runner;
use super::links::Link;
use crate::catalog::BackendHandle;
use crate::model::refusal::invalid;
use crate::model::text::clip;
use crate::model::time::{DAY_MS, now_ms};
use crate::pool::make_room_on_disk;
use crate::ports::accounts::{Authorizer, Consent, Grant, Provider, Registration};
use crate::ports::store::{ItemKey, ItemKind, MAX_ITEMS_OF_A_KIND, Ownership, Put, PutOutcome};
use crate::tenants::{Caller, Tenant, audience, grant_key};
use crate::{Refusal, RefusalCode};

const MAX_CODE_BYTES: usize = 8 << 10;
/// Grants keep the client that they were issued to. New ones get another this often, in case the provider forgot it.
const REGISTRATION_MS: i64 = DAY_MS;

/// What a provider sends a browser back with.
#[derive(Default, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Callback {
    pub state: String,
    pub code: Option<String>,
    pub iss: Option<String>,
    pub error: Option<String>,
}

/// What came of a callback.
pub enum LoginEnd {
    Connected {
        backend: String,
    },
    /// The application takes over.
    Redirect(Url),
}

/// A link that has been opened.
#[derive(Serialize, Deserialize)]
struct Attempt {
    link: Link,
    audience: String,
    provider: Provider,
    redirect_uri: Url,
    verifier: String,
    consent_page: Url,
}

/// What a link that still works is for.
struct LinkedBackend {
    tenant: Arc<Tenant>,
    backend: Arc<BackendHandle>,
    authorizer: Arc<dyn Authorizer>,
    key: ItemKey,
    grant: Option<Grant>,
}

impl LinkedBackend {
    fn registration_key(&self) -> ItemKey {
        let owner = Ownership { tenant: self.tenant.name.clone(), subject: None };
        ItemKey { owner, kind: ItemKind::Registration, name: self.backend.name.clone() }
    }

    fn failed(&self, cause: String) -> Refusal {
        let (tenant, backend, cause) = (&self.tenant.name, &self.backend.name, clip(&cause, 500));
        tracing::warn!(tenant, backend, cause, "an account could not be connected");
        RefusalCode::Conflict.because(format!("the provider of {backend} could not be used: {cause}"))
    }
}

impl Runner {
    /// The provider's page for a link. Opening one does not use it up, since chat programs open links to preview them.
    pub async fn open_link(&self, sealed: &str) -> Result<Url, Refusal> {
        let (link, vault) = (self.links.read(sealed).ok_or_else(invalid_link)?, self.resources.directory.vault());
        let (linked, key) = (self.backend_of(&link).await?, link.key(ItemKind::Attempt));
        if let Some(attempt) = vault.read::<Attempt>(&key).await? {
            return Ok(attempt.consent_page);
        }
        make_room_on_disk(&linked.tenant, link.subject.as_deref(), &*self.resources.store, &self.resources.recorder)
            .await?;
        let _turn = self.links.turns.of(&link.tenant).acquire_owned().await;
        let attempt = self.begin(&linked, link).await?;
        match vault.put(&key, &attempt, Some(attempt.link.expires()), Put::New { since: attempt.link.created }).await? {
            PutOutcome::Stored { .. } => Ok(attempt.consent_page),
            // Another visit came first, or the link's subject has been erased.
            PutOutcome::Skipped => Ok(vault.read::<Attempt>(&key).await?.ok_or_else(invalid_link)?.consent_page),
            PutOutcome::TooMany => Err(RefusalCode::RateLimited
                .because(format!("{MAX_ITEMS_OF_A_KIND} links are open already; try again in ten minutes"))),
        }
    }

    async fn begin(&self, linked: &LinkedBackend, link: Link) -> Result<Attempt, Refusal> {
        let (vault, grant) = (self.resources.directory.vault(), linked.grant.as_ref());
        let earlier = grant.and_then(|grant| grant.provider.as_ref());
        let rejected = earlier.and_then(|it| it.registration.as_ref()).filter(|client| client.is_rejected);
        let registered = vault.read::<Registration>(&linked.registration_key()).await?;
        let registered = registered.filter(|client| rejected.is_none_or(|it| it.client_id != client.client_id));
        let (verifier, redirect_uri) = (random_text(), self.links.redirect_uri());
        let consent = Consent {
            redirect_uri: &redirect_uri,
            state: &self.links.state(&link),
            challenge: &BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes())),
            // Asking for a missing scope alone would lose the others.
            scopes: match grant.filter(|grant| !grant.missing_scopes.is_empty()) {
                Some(grant) => earlier.iter().flat_map(|it| &it.scopes).chain(&grant.missing_scopes).cloned().collect(),
                None => Vec::new(),
            },
            registration: registered.clone(),
        };
        let (provider, consent_page) = linked.authorizer.begin(consent).await.map_err(|cause| linked.failed(cause))?;
        if let Some(client) = provider.registration.as_ref().filter(|client| Some(*client) != registered.as_ref()) {
            let (expires, how) = (now_ms() + REGISTRATION_MS, Put::Any { since: link.created });
            vault.put(&linked.registration_key(), client, Some(expires), how).await?;
        }
        Ok(Attempt { link, audience: audience(&linked.backend.config), provider, redirect_uri, verifier, consent_page })
    }

    pub async fn finish_login(&self, callback: Callback) -> Result<LoginEnd, Refusal> {
        let key = self.links.read_state(&callback.state).ok_or_else(invalid_link)?;
        let attempt = self.resources.directory.vault().take(&key).await?.ok_or_else(invalid_link)?;
        let end = self.finish(attempt, callback).await;
        self.links.ended.send_modify(|last| *last = end.as_ref().map(drop).map_err(Clone::clone));
        end
    }

    async fn finish(&self, attempt: Attempt, Callback { code, iss, error, .. }: Callback) -> Result<LoginEnd, Refusal> {
        let (linked, link, provider) = (self.backend_of(&attempt.link).await?, attempt.link.clone(), &attempt.provider);
        // One provider could otherwise be handed a code that another issued (RFC 9207).
        if provider.issuer.is_some() && (iss.is_some() || provider.sends_issuer) && iss != provider.issuer {
            return Err(invalid("the answer came from another provider than the one that was asked"));
        }
        let code = match (error.as_deref(), code) {
            (None, Some(code)) if (1..=MAX_CODE_BYTES).contains(&code.len()) => code,
            (None, _) => return Err(invalid("the provider sent no usable code")),
            (Some("access_denied"), _) => return Err(invalid("access was not granted (access_denied)")),
            (Some(error), _) => {
                // Anyone with a link can write this text, so only what looks like a code is shown.
                let is_code = error.len() <= 40 && error.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                return Err(invalid(format!("the provider refused ({})", if is_code { error } else { "no code" })));
            }
        };
        let Some(mut page) = linked.tenant.config.connect_return_url.clone().filter(|_| !self.links.is_local()) else {
            let grant = self.exchange(&linked, attempt, &code).await?;
            self.use_link(&link).await?;
            self.bind(&linked, &link, grant).await?;
            return Ok(link.return_to.map_or(LoginEnd::Connected { backend: link.backend }, LoginEnd::Redirect));
        };
        // The code waits unspent, so that a victim of a forwarded link never has a token issued.
        self.use_link(&link).await?;
        let (id, how) = (random_text(), Put::New { since: link.created });
        let key = self.unconfirmed_key(&linked.key, &id);
        if self.resources.directory.vault().put(&key, &(attempt, code), Some(link.expires()), how).await?
            == PutOutcome::Skipped
        {
            return Err(invalid_link());
        }
        let return_to = link.return_to.iter().map(|url| ("return_to", url));
        page.query_pairs_mut()
            .append_pair("connection", &id)
            .append_pair("backend", &link.backend)
            .extend_pairs(return_to);
        Ok(LoginEnd::Redirect(page))
    }

    /// Makes the connection that the application was told of, if this caller is the one whose link it was.
    pub async fn confirm_connection(&self, caller: &Caller, backend: &str, id: &str) -> Result<(), Refusal> {
        let (_, key) = self.own_connection(caller, backend)?;
        let unknown = || RefusalCode::NotFound.because("no such connection waits to be confirmed");
        let waiting = self.resources.directory.vault().take(&self.unconfirmed_key(&key, id)).await?;
        let (attempt, code): (Attempt, String) = waiting.ok_or_else(unknown)?;
        let link = Link { actor: caller.principal.actor.clone(), ..attempt.link.clone() };
        let linked = self.backend_of_used(&link).await?;
        let grant = self.exchange(&linked, attempt, &code).await?;
        self.bind(&linked, &link, grant).await
    }

    fn unconfirmed_key(&self, grant: &ItemKey, id: &str) -> ItemKey {
        let name = self.resources.keyring.digest(format!("{}/{id}", grant.name).as_bytes());
        ItemKey { owner: grant.owner.clone(), kind: ItemKind::Unconfirmed, name }
    }

    async fn exchange(&self, linked: &LinkedBackend, attempt: Attempt, code: &str) -> Result<Grant, Refusal> {
        let Attempt { audience: given_for, mut provider, redirect_uri, verifier, .. } = attempt;
        if given_for != audience(&linked.backend.config) {
            return Err(invalid_link());
        }
        let _turn = self.links.turns.of(&linked.tenant.name).acquire_owned().await;
        let tokens = linked.authorizer.exchange(&mut provider, code, &verifier, &redirect_uri).await;
        if provider.registration.as_ref().is_some_and(|client| client.is_rejected) {
            self.resources.directory.vault().take::<Registration>(&linked.registration_key()).await?;
        }
        Ok(Grant::new(given_for, tokens.map_err(|cause| linked.failed(cause))?, Some(provider)))
    }

    async fn bind(&self, linked: &LinkedBackend, link: &Link, grant: Grant) -> Result<(), Refusal> {
        if self.store_grant(&link.actor, &linked.key, &grant, link.created).await? {
            return Ok(());
        }
        self.revoke(&linked.backend, grant).await;
        Err(invalid_link())
    }

    async fn use_link(&self, link: &Link) -> Result<(), Refusal> {
        let (key, how) = (link.key(ItemKind::UsedLink), Put::New { since: link.created });
        match self.resources.directory.vault().put(&key, &(), Some(link.expires()), how).await? {
            PutOutcome::Stored { .. } => Ok(()),
            PutOutcome::Skipped | PutOutcome::TooMany => Err(invalid_link()),
        }
    }

    async fn backend_of(&self, link: &Link) -> Result<LinkedBackend, Refusal> {
        match self.resources.directory.vault().read::<()>(&link.key(ItemKind::UsedLink)).await? {
            Some(()) => Err(invalid_link()),
            None => self.backend_of_used(link).await,
        }
    }

    /// A link also ends when its account is connected some other way, so that one left in a chat cannot replace that.
    async fn backend_of_used(&self, link: &Link) -> Result<LinkedBackend, Refusal> {
        let (directory, owner) = (&self.resources.directory, link.owner());
        let tenant =
            directory.tenant(&link.tenant).filter(|tenant| !tenant.config.disabled).ok_or_else(invalid_link)?;
        let backend = tenant.backend(&link.backend).cloned().ok_or_else(invalid_link)?;
        let key = grant_key(&owner, &backend.name, &backend.config)
            .filter(|key| key.owner == owner)
            .ok_or_else(invalid_link)?;
        let grant = directory.vault().grant_for(&owner, &backend).await?;
        if link.expires() <= now_ms() || grant.as_ref().is_some_and(|grant| grant.created > link.created) {
            return Err(invalid_link());
        }
        Ok(LinkedBackend {
            authorizer: backend.backend.authorizer().ok_or_else(invalid_link)?,
            tenant,
            backend,
            key,
            grant,
        })
    }
}

fn random_text() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

fn invalid_link() -> Refusal {
    invalid("this link has been used, has expired or is not valid")
}
