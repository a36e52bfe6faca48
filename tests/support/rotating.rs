//! An OpenAPI server behind OAuth, where a refresh token works once and only the newest access token works.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{Answer, Seen, Web};

/// Serves `/spec`, `/token`, and `getItem` at `/items/{id}`.
pub struct RotatingApi {
    pub web: Web,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The number of the tokens that work.
    serial: u32,
    renewals: u32,
    refusals: u32,
}

impl RotatingApi {
    /// How every token starts.
    pub const TOKEN_PREFIX: &str = "rotating-token-";

    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        Self { web: Web::start(move |request| shared.lock().unwrap().answer(request)), state }
    }

    /// As a user's consent does: ends all earlier tokens, and gives a first refresh token.
    pub fn authorize(&self) -> String {
        let mut state = self.state.lock().unwrap();
        state.serial += 1;
        state.token("refresh")
    }

    pub fn renewals(&self) -> u32 {
        self.state.lock().unwrap().renewals
    }

    /// How often a spent refresh token was sent.
    pub fn refusals(&self) -> u32 {
        self.state.lock().unwrap().refusals
    }
}

impl State {
    fn token(&self, kind: &str) -> String {
        format!("{}{kind}-{}", RotatingApi::TOKEN_PREFIX, self.serial)
    }

    fn answer(&mut self, request: &Seen) -> Answer {
        match request.path.as_str() {
            "/token" => self.renew(&request.text()),
            _ if request.header("authorization") != format!("Bearer {}", self.token("access")) => Answer::status(401),
            "/spec" => {
                Answer::json(json!({"openapi": "3.1.0", "paths": {"/items/{id}": {"get": {"operationId": "getItem"}}}}))
            }
            path => Answer::json(json!({"path": path})),
        }
    }

    fn renew(&mut self, form: &str) -> Answer {
        if !form.split('&').any(|field| field == format!("refresh_token={}", self.token("refresh"))) {
            self.refusals += 1;
            return Answer::json(json!({"error": "invalid_grant"})).with_status(400);
        }
        self.serial += 1;
        self.renewals += 1;
        Answer::json(json!({"access_token": self.token("access"), "refresh_token": self.token("refresh")}))
    }
}
