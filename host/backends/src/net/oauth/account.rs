//! The access token of one person's grant. Every change to the grant is made under its lock, and stored.

use std::sync::Arc;
use std::time::Duration;

use cordon_core::model::run::ToolFailure;
use cordon_core::model::time::{UnixMs, now_ms};
use cordon_core::ports::accounts::{AccountStore, Grant, Turn};
use cordon_core::ports::backend::Owner;
use cordon_core::ports::refresh::RenewalLock;
use http::{HeaderMap, HeaderValue};
use parking_lot::Mutex;

use super::LoginClient;
use super::challenge::{self, Challenge};
use super::endpoint::{bearer, in_time};
use crate::answer::unavailable;
use crate::secrets::Secrets;

/// A rotated token that is not stored is lost, so a store that fails is tried again while the lock lasts.
const KEEP_TRIES: usize = 20;
const KEEP_RETRY: Duration = Duration::from_millis(500);

pub struct AccountTokens {
    login: Arc<LoginClient>,
    store: Arc<dyn AccountStore>,
    subject: Option<String>,
    secrets: Arc<Secrets>,
    /// As it was last seen. The store may have a later one.
    grant: Mutex<Grant>,
}

impl AccountTokens {
    /// `None` unless the secrets are those of an account with a grant.
    pub fn of(login: Arc<LoginClient>, secrets: &Arc<Secrets>) -> Option<Self> {
        let (Owner { accounts, subject, .. }, grant) = (secrets.owner(), secrets.account().grant.clone()?);
        watch(secrets, &grant);
        Some(Self {
            login,
            store: accounts.clone()?,
            subject: subject.clone(),
            secrets: secrets.clone(),
            grant: grant.into(),
        })
    }

    /// The `Authorization` header to send: not an expired one, and not the one that was just `rejected`.
    pub async fn authorization(self: &Arc<Self>, rejected: Option<HeaderValue>) -> Result<HeaderValue, ToolFailure> {
        let began = now_ms();
        loop {
            let grant = self.grant.lock().clone();
            if let Some(failure) = failure_since(&grant, began) {
                return Err(failure);
            }
            let value = bearer(&grant.access_token)?;
            if !grant.is_due() && Some(&value) != rejected.as_ref() {
                return Ok(value);
            }
            if let Some(lock) = self.lock(&grant).await? {
                // On a task, because a caller that gives up must not lose a refresh token that works only once.
                let renewed = tokio::spawn(self.clone().renew(grant, lock)).await.map_err(unavailable)??;
                return failure_since(&renewed, began).map_or_else(|| bearer(&renewed.access_token), Err);
            }
        }
    }

    /// Notes that the server takes not even a token that has just been issued.
    pub async fn note_refusal(&self, rejected: &HeaderValue) -> Result<(), ToolFailure> {
        self.change(|grant| {
            let is_news = !grant.is_refused && bearer(&grant.access_token).is_ok_and(|value| value == rejected);
            grant.is_refused |= is_news;
            is_news
        })
        .await
    }

    /// Fails if a 403 with these headers asks for a scope that connecting again could add.
    pub async fn check_scopes(&self, headers: &HeaderMap) -> Result<(), ToolFailure> {
        let Challenge { scopes: mut wanted, lacks_scope: true, .. } = Challenge::read(headers) else { return Ok(()) };
        // A scope that was asked for and not given would only be refused again.
        let asked = self.grant.lock().provider.as_ref().map(|provider| provider.scopes.clone()).unwrap_or_default();
        wanted.retain(|scope| !asked.contains(scope));
        if wanted.is_empty() {
            return Ok(());
        }
        self.change(|grant| {
            let all = challenge::scopes(grant.missing_scopes.iter().chain(&wanted).map(String::as_str));
            std::mem::replace(&mut grant.missing_scopes, all) != grant.missing_scopes
        })
        .await?;
        Err(unavailable("it needs connecting again, to grant more"))
    }

    /// `edit` says whether it has changed anything.
    async fn change(&self, edit: impl Fn(&mut Grant) -> bool) -> Result<(), ToolFailure> {
        loop {
            let mut grant = self.grant.lock().clone();
            if !edit(&mut grant) {
                return Ok(());
            }
            if let Some(_lock) = self.lock(&grant).await? {
                return self.keep(grant).await.map(drop);
            }
        }
    }

    /// `None` if somebody else has changed the grant, which is then the one here.
    async fn lock(&self, known: &Grant) -> Result<Option<RenewalLock>, ToolFailure> {
        let turn = self.store.lock(self.subject.as_deref(), known).await;
        match turn.map_err(|_| unavailable("its refresh token cannot be locked"))? {
            Turn::Locked(lock) => return Ok(Some(lock)),
            Turn::Changed(grant) => self.adopt(&grant),
            Turn::Gone => return Err(disconnected()),
        }
        Ok(None)
    }

    async fn renew(self: Arc<Self>, mut grant: Grant, _lock: RenewalLock) -> Result<Grant, ToolFailure> {
        if let Err(failure) = in_time(self.login.refresh(&mut grant)).await.flatten() {
            grant.failure = Some((now_ms(), failure.message));
        }
        self.keep(grant).await
    }

    async fn keep(&self, mut grant: Grant) -> Result<Grant, ToolFailure> {
        grant.revision += 1;
        for tries_left in (0..KEEP_TRIES).rev() {
            match self.store.keep(self.subject.as_deref(), &grant).await {
                Ok(true) => break,
                Ok(false) => return Err(disconnected()),
                Err(error) if tries_left == 0 => tracing::error!(%error, "a renewed grant is only in memory"),
                Err(_) => tokio::time::sleep(KEEP_RETRY).await,
            }
        }
        self.adopt(&grant);
        Ok(grant)
    }

    fn adopt(&self, grant: &Grant) {
        let mut known = self.grant.lock();
        if grant.revision > known.revision {
            if grant.access_token != known.access_token {
                watch(&self.secrets, grant);
            }
            *known = grant.clone();
        }
    }
}

/// Why a grant gives no token to a call that `began` then. One failed renewal answers all who were waiting for it.
fn failure_since(grant: &Grant, began: UnixMs) -> Option<ToolFailure> {
    if grant.is_refused {
        return Some(unavailable("its connection has expired"));
    }
    let (_, cause) = grant.failure.as_ref().filter(|(time, _)| *time >= began)?;
    Some(unavailable(format!("no OAuth token from its provider: {cause}")))
}

fn watch(secrets: &Secrets, grant: &Grant) {
    grant
        .refresh_token
        .iter()
        .chain([&grant.access_token])
        .for_each(|token| secrets.watch_issued(&token.as_str().into()));
}

fn disconnected() -> ToolFailure {
    unavailable("its account has been disconnected")
}
