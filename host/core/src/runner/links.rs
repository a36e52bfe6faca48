//! The links with which people connect their accounts. A link holds all that it stands for, encrypted, so making one
//! stores nothing, and each look at a waiting run can show a fresh one.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use url::Url;

use super::Runner;
use crate::config::ServerConfig;
use crate::keyring::Keyring;
use crate::limiter::KeyedLimiter;
use crate::model::actor::{Actor, Role};
use crate::model::run::{Call, Run, WaitsFor};
use crate::model::time::{UnixMs, now_ms};
use crate::ports::store::{ItemKey, ItemKind, Ownership};
use crate::tenants::{Viewer, grant_key};
use crate::{Json, Refusal};

const LIFETIME_MS: i64 = 600_000;
const LOGINS_AT_ONCE: usize = 16;
const LINK_CONTEXT: &str = "connection link";
const STATE_CONTEXT: &str = "connection state";

/// Leave to connect one account, once.
#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    pub id: String,
    pub tenant: String,
    /// Whose connection it makes.
    pub subject: Option<String>,
    pub backend: String,
    pub created: UnixMs,
    /// Who was given it.
    pub actor: Actor,
    pub return_to: Option<Url>,
}

impl Link {
    pub fn new(grant: ItemKey, actor: &Actor, return_to: Option<Url>) -> Self {
        let (Ownership { tenant, subject }, id) = (grant.owner, hex::encode(rand::random::<[u8; 8]>()));
        Self { id, tenant, subject, backend: grant.name, created: now_ms(), actor: actor.clone(), return_to }
    }

    pub fn expires(&self) -> UnixMs {
        self.created + LIFETIME_MS
    }

    pub fn owner(&self) -> Ownership {
        Ownership { tenant: self.tenant.clone(), subject: self.subject.clone() }
    }

    /// Of what is stored under its id.
    pub fn key(&self, kind: ItemKind) -> ItemKey {
        ItemKey { owner: self.owner(), kind, name: self.id.clone() }
    }
}

pub struct Links {
    keyring: Arc<Keyring>,
    public_url: Url,
    /// Where a command listens for its own user's browser.
    local_url: OnceLock<Url>,
    /// Bounds each tenant's requests to providers, which anyone who has a link can cause.
    pub turns: KeyedLimiter,
    /// How the last login ended.
    pub ended: watch::Sender<Result<(), Refusal>>,
}

impl Links {
    pub fn new(keyring: Arc<Keyring>, server: &ServerConfig) -> Self {
        let public_url = server.public_url.clone().unwrap_or_else(|| url_of(server.listen));
        Self {
            keyring,
            public_url,
            local_url: OnceLock::new(),
            turns: KeyedLimiter::new(LOGINS_AT_ONCE),
            ended: watch::Sender::new(Ok(())),
        }
    }

    pub fn is_local(&self) -> bool {
        self.local_url.get().is_some()
    }

    pub fn base(&self) -> &Url {
        self.local_url.get().unwrap_or(&self.public_url)
    }

    pub fn redirect_uri(&self) -> Url {
        self.route("callback")
    }

    pub fn url(&self, link: &Link) -> Url {
        // As a list, which is shorter to copy and reads back as the same struct.
        let Link { id, tenant, subject, backend, created, actor, return_to } = link;
        let sealed = self.seal(LINK_CONTEXT, &(id, tenant, subject, backend, created, actor, return_to));
        let mut url = self.route("start");
        url.query_pairs_mut().append_pair("link", &sealed);
        url
    }

    /// `None` if it is forged.
    pub fn read(&self, sealed: &str) -> Option<Link> {
        self.open(LINK_CONTEXT, sealed)
    }

    /// What the provider hands back. It is of no use as a link.
    pub fn state(&self, link: &Link) -> String {
        self.seal(STATE_CONTEXT, &(&link.tenant, &link.subject, &link.id))
    }

    /// The attempt that a state stands for.
    pub fn read_state(&self, sealed: &str) -> Option<ItemKey> {
        let (tenant, subject, name) = self.open(STATE_CONTEXT, sealed)?;
        Some(ItemKey { owner: Ownership { tenant, subject }, kind: ItemKind::Attempt, name })
    }

    fn route(&self, name: &str) -> Url {
        let mut url = self.base().clone();
        url.set_path(&format!("{}/v1/oauth/{name}", self.base().path().trim_end_matches('/')));
        url
    }

    fn seal(&self, context: &str, value: &impl Serialize) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.keyring.encrypt(context, Json::of(value).as_str().as_bytes()))
    }

    fn open<T: DeserializeOwned>(&self, context: &str, sealed: &str) -> Option<T> {
        let plain = self.keyring.decrypt(context, &BASE64_URL_SAFE_NO_PAD.decode(sealed.trim()).ok()?)?;
        serde_json::from_slice(&plain).ok()
    }
}

fn url_of(mut address: SocketAddr) -> Url {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    // An IPv6 scope has no place in a URL.
    format!("http://{}", SocketAddr::new(address.ip(), address.port())).parse().expect("an address makes a URL")
}

impl Runner {
    /// Has links lead to this address, where a command serves its own user. No application confirms those.
    pub fn use_local_links(&self, address: SocketAddr) {
        self.links.local_url.get_or_init(|| url_of(address));
    }

    /// Resolves when the next browser that opened a link has come back from its provider.
    pub fn local_login_end(&self) -> impl Future<Output = Result<(), Refusal>> + use<> {
        let mut ended = self.links.ended.subscribe();
        async move {
            let _ = ended.changed().await;
            ended.borrow().clone()
        }
    }

    pub(super) fn with_links(&self, viewer: &Viewer, mut run: Run) -> Run {
        if run.calls.iter().any(|call| call.waits_for == Some(WaitsFor::Connection)) {
            let owner = Ownership { tenant: run.tenant.clone(), subject: run.subject.clone() };
            self.add_links(viewer, &owner, &mut run.calls);
        }
        run
    }

    /// Gives the calls of an owner's run that wait for a connection its link, if the viewer may make it.
    pub(super) fn add_links(&self, viewer: &Viewer, owner: &Ownership, calls: &mut [Call]) {
        let mut urls = HashMap::new();
        for call in calls.iter_mut().filter(|call| call.waits_for == Some(WaitsFor::Connection)) {
            let backend = call.backend().to_owned();
            call.url = urls.entry(backend).or_insert_with_key(|backend| self.link_for(viewer, owner, backend)).clone();
        }
    }

    fn link_for(&self, viewer: &Viewer, owner: &Ownership, backend: &str) -> Option<String> {
        let tenant = self.resources.directory.tenant(&owner.tenant)?;
        let key = grant_key(owner, backend, &tenant.backend(backend)?.config)?;
        let may_connect = match viewer {
            Viewer::Admin { .. } => true,
            // A JWT with several roles reads its own runs as an approver.
            Viewer::Caller(caller) if caller.principal.role != Role::Run => {
                let is_own = key.owner.subject.is_some() && *viewer.actor() == Actor::Jwt(key.owner.subject.clone());
                is_own && caller.principal.role == Role::Approve
            }
            Viewer::Caller(caller) => {
                viewer.sees(&owner.tenant, key.owner.subject.as_deref())
                    && caller.catalog(None).sources().any(|it| it.name == backend)
            }
        };
        may_connect.then(|| self.links.url(&Link::new(key, viewer.actor(), None)).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn links(public_url: &str) -> Links {
        let server = ServerConfig { public_url: public_url.parse().ok(), ..ServerConfig::default() };
        Links::new(Arc::new(Keyring::ephemeral()), &server)
    }

    #[test]
    fn routes_follow_the_public_url_or_else_the_listening_address() {
        for (public_url, expected) in [
            ("https://a.example", "https://a.example/v1/oauth/callback"),
            ("https://a.example/agents/", "https://a.example/agents/v1/oauth/callback"),
            ("", "http://127.0.0.1:8787/v1/oauth/callback"),
        ] {
            assert_eq!(links(public_url).redirect_uri().as_str(), expected);
        }
    }

    #[test]
    fn a_link_opens_only_whole_with_its_key_and_as_a_link() {
        let (ours, owner) = (links(""), Ownership { tenant: "acme".into(), subject: Some("安".into()) });
        let link = Link::new(ItemKey { owner, kind: ItemKind::Grant, name: "cal".into() }, &Actor::Cli, None);
        let sealed = ours.url(&link).query_pairs().next().unwrap().1.into_owned();
        let read = ours.read(&sealed).unwrap();
        assert_eq!((read.key(ItemKind::Attempt), read.expires()), (link.key(ItemKind::Attempt), link.expires()));
        assert_eq!(ours.read_state(&ours.state(&link)), Some(link.key(ItemKind::Attempt)));
        assert!((0..sealed.len()).all(|cut| ours.read(&sealed[..cut]).is_none()));
        assert!(links("").read(&sealed).is_none() && ours.read(&ours.state(&link)).is_none());
    }
}
