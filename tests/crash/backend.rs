//! A shop that outlives the service, and remembers each write that reaches it.

use std::thread;
use std::time::Duration;

use crate::support::*;

pub struct Backend(Web);

#[derive(Debug)]
pub struct Arrival {
    pub run: String,
    pub call: usize,
    pub tool: String,
    /// What the script meant by it. No two writes of a tool mean the same, even in different runs.
    pub intent: String,
}

impl Backend {
    pub fn start() -> Self {
        Self(Web::start(|request| {
            if request.path == "/spec" {
                return Answer::json(spec());
            }
            thread::sleep(Duration::from_millis(request.header("x-call").parse::<u64>().unwrap() * 7 % 10));
            Answer::json(serde_json::from_slice(&request.body).unwrap_or_default())
        }))
    }

    /// `look` reads, `book` writes and is undone by `cancel`, and `pay` writes once it is approved.
    pub fn config(&self) -> String {
        let (spec, base_url) = (self.0.url("/spec"), self.0.url(""));
        let tenant = tenant();
        format!(
            r#"
            [backends.shop]
            kind = "openapi"
            spec = "{spec}"
            base_url = "{base_url}"
            headers = {{ x-run = "${{run:id}}", x-call = "${{run:call}}" }}
            tools.book.undo = {{ tool = "cancel", arguments = {{ body = "/result" }} }}
            {tenant}
            approve = ["shop.pay"]
            approver_tokens = ["{APPROVER}"]
            "#
        )
    }

    pub fn arrivals(&self) -> Vec<Arrival> {
        let arrival = |write: Seen| Arrival {
            run: write.header("x-run").to_owned(),
            call: write.header("x-call").parse().unwrap(),
            tool: format!("shop.{}", &write.path[1..]),
            intent: write.text(),
        };
        self.0.seen().into_iter().filter(|request| request.method == "POST").map(arrival).collect()
    }

    pub fn reads(&self) -> usize {
        self.0.seen_at("/look").len()
    }
}

fn spec() -> Value {
    let body = json!({"content": {"application/json": {"schema": {"type": "object"}}}});
    let responses = json!({"200": {"description": "Done"}});
    let write = |name: &str| json!({"post": {"operationId": name, "requestBody": body, "responses": responses}});
    let paths = json!({
        "/look": {"get": {"operationId": "look", "responses": responses}},
        "/book": write("book"),
        "/cancel": write("cancel"),
        "/pay": write("pay"),
    });
    json!({"openapi": "3.1.0", "info": {"title": "Shop", "version": "1"}, "paths": paths})
}
