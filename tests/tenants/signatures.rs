//! Bearer tokens and HMAC signatures.

use aws_lc_rs::{digest, hmac};

use super::{assert_unknown, now};
use crate::support::*;

pub const SECRET: &str = "signing-secret-for-tests-4b8d2f6a";
const BODY: &str = r#"{"code": "return 1"}"#;

pub fn hmac_key(id: &str) -> String {
    format!("hmac_keys = {{ {id} = \"{SECRET}\" }}\n")
}

#[derive(Clone)]
pub struct Signature<'a> {
    pub key: &'a str,
    pub method: &'a str,
    pub path: &'a str,
    pub body: &'a str,
    pub timestamp: i64,
    pub nonce: String,
}

impl<'a> Signature<'a> {
    pub fn of(key: &'a str, method: &'a str, path: &'a str, body: &'a str) -> Self {
        Self { key, method, path, body, timestamp: now(), nonce: rand::random::<u128>().to_string() }
    }

    /// The client, with these headers in place of its token.
    pub fn on(&self, client: &Client) -> Client {
        let Self { key, method, path, body, timestamp, nonce } = self;
        let message = format!("{method}\n{path}\n{timestamp}\n{nonce}\n{}", sha256(body));
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), message.as_bytes());
        let named = client.anonymous().with_header("x-app-key", key).with_header("x-nonce", nonce);
        named.with_header("x-timestamp", &timestamp.to_string()).with_header("x-sign", &hex::encode(tag))
    }
}

fn sha256(text: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, text.as_bytes()))
}

fn start_run(client: &Client) -> Reply {
    client.request("POST", "/v1/runs").body(BODY).send()
}

#[test]
fn a_signature_covers_every_part_and_a_refusal_names_none() {
    let cordon = Cordon::serve(tenant() + &hmac_key("app"));
    let good = Signature::of("app", "POST", "/v1/runs", BODY);
    let usual = start_run(&cordon.anonymous());
    usual.refused(401, "unauthenticated");
    assert!(usual.header("www-authenticate").starts_with("Bearer"));

    let altered = [
        Signature { key: "other", ..good.clone() },
        Signature { method: "GET", ..good.clone() },
        Signature { path: "/v1/runs?x=1", ..good.clone() },
        Signature { body: "{}", ..good.clone() },
        Signature { timestamp: now() - 302, ..good.clone() },
        Signature { timestamp: now() + 500, ..good.clone() },
        Signature { timestamp: i64::MIN, ..good.clone() },
        Signature { nonce: String::new(), ..good.clone() },
    ];
    let garbled = ["x-sign", "x-nonce", "x-timestamp"].map(|name| good.on(&cordon).with_header(name, "é"));
    for client in altered.iter().map(|signature| signature.on(&cordon)).chain(garbled) {
        assert_eq!(start_run(&client).text, usual.text);
    }
    // None of those has used up the nonce.
    assert_eq!(start_run(&good.on(&cordon)).json()["value"], 1);
    assert_eq!(start_run(&good.on(&cordon)).text, usual.text);

    let path = "/v1/runs?subject=a%20b&limit=1";
    Signature { timestamp: now() - 150, ..Signature::of("app", "GET", path, "") }.on(&cordon).get(path).success();
}

#[test]
fn a_nonce_works_once_across_races_and_restarts() {
    let cordon = Cordon::serve(tenant() + &hmac_key("app"));
    let client = Signature::of("app", "POST", "/v1/runs", BODY).on(&cordon);
    let mut statuses = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| start_run(&client).status)).map(|attempt| attempt.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 401, 401, 401]);
    cordon.restart();
    start_run(&client).refused(401, "unauthenticated");
}

#[test]
fn a_token_given_as_a_hash_opens_and_the_hash_does_not() {
    let hashed = |token| format!("sha256:{}", sha256(token));
    let server = format!("[server]\nadmin_token = \"{}\"\n", hashed(ADMIN));
    let cordon = Cordon::serve(server + &tenant_with("acme", &hashed(ACME), &[]));
    assert_eq!(
        cordon.with_header("authorization", &format!("bearer  {ACME}")).get("/v1/whoami").json()["tenant"],
        "acme"
    );
    assert_eq!(cordon.with_token(ADMIN).get("/v1/whoami").json()["role"], "admin");
    for token in [&hashed(ACME), &hashed(ADMIN), &ACME.to_uppercase(), &ACME[1..], ""] {
        assert_unknown(&cordon.with_token(token));
    }
    assert_unknown(&cordon.with_header("authorization", &format!("Basic {ACME}")));
}

#[test]
fn without_an_admin_token_the_admin_routes_are_closed() {
    for path in ["/metrics", "/v1/admin/tenants"] {
        shared().get(path).refused(403, "forbidden");
        shared().with_token("").get(path).refused(401, "unauthenticated");
    }
}
