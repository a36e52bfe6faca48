//! The steps that ask a tenant's hooks. Anything but a valid answer in time is a denial.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use url::Url;

use super::{CallContext, CallOutcome, Request, Route, Step, Steps};
use crate::Json;
use crate::model::run::{CallId, CallStatus, Payload, RunId};
use crate::model::text::clip;
use crate::ports::meter::Meter;

const DEADLINE: Duration = Duration::from_secs(5);
const MAX_REASON_CHARS: usize = 1000;

#[derive(Serialize)]
struct HookRequest<'a> {
    run_id: RunId,
    call_id: CallId,
    parent_call_id: Option<&'a str>,
    tenant: &'a str,
    subject: Option<&'a str>,
    session: Option<&'a str>,
    tool: &'a str,
    write: bool,
    arguments: &'a Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a Json>,
}

#[derive(Deserialize)]
struct HookAnswer {
    decision: HookDecision,
    reason: Option<String>,
    arguments: Option<Json>,
    #[serde(default, deserialize_with = "crate::model::json::present")]
    result: Option<Json>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HookDecision {
    Allow,
    Deny,
    Approve,
    /// Its `result` stands in for the call.
    Answer,
}

impl<C: CallContext> Steps<'_, C> {
    /// Arguments that the hook puts in place take the earlier steps again.
    pub(super) async fn before_call(&self, mut request: Request) -> Step<ControlFlow<CallOutcome, Request>> {
        let hook = self.broker.tenant.config.before_call.as_ref();
        let Some(url) = hook.filter(|_| meets_hooks(&request) && !self.is_planned(&request)) else {
            return Ok(Continue(request));
        };
        let _slot = self.context.acquire_slot().await;
        let HookAnswer { decision, reason, arguments, result } = self.ask(url, &request, None).await;
        if decision == HookDecision::Answer {
            let result = self.cap(Payload::Json(result.unwrap_or_default()));
            return Ok(Break(CallOutcome::new(CallStatus::NotSent, result.map(|it| self.wrap(&request, it)))));
        }
        if result.is_some_and(|result| !result.is_null()) {
            self.context.warn("before_call gave a `result`, which is ignored unless its decision is \"answer\"".into());
        }
        if decision == HookDecision::Deny {
            return Err(self.denial("was denied", reason));
        }
        if let Some(replaced) = arguments {
            request = self.authorize(&self.broker.catalog, self.parse(replaced.to_string().into_bytes())?).await?;
            self.context.prepare(self.call, request.is_write, &request.arguments);
            self.validate(&request).await?;
        }
        Ok(Continue(Request { held_by_hook: (decision == HookDecision::Approve).then_some(reason), ..request }))
    }

    /// The hook can change what the script sees, and never the status.
    pub(super) async fn after_call(&self, request: &Request, outcome: CallOutcome) -> CallOutcome {
        let hook = self.broker.tenant.config.after_call.as_ref().filter(|_| meets_hooks(request));
        let (Some(url), Ok(result)) = (hook, &outcome.result) else { return outcome };
        let answer = self.ask(url, request, Some(&result.to_json())).await;
        let result = match (answer.decision, answer.result) {
            (HookDecision::Allow, None) => outcome.result,
            (HookDecision::Allow, Some(replaced)) => self.cap(Payload::Json(replaced)),
            _ => Err(self.denial("was made, but its result was withheld", answer.reason)),
        };
        CallOutcome { result, ..outcome }
    }

    pub(super) fn wrap(&self, request: &Request, bare: Payload) -> Payload {
        self.envelope(request).map(|wrap| Payload::Json(wrap(&bare.to_json()))).unwrap_or(bare)
    }

    async fn ask(&self, url: &Url, request: &Request, result: Option<&Json>) -> HookAnswer {
        let (run, tool, meter) = (self.context.header(), &self.call.tool, self.context.meter());
        let body = Json::of(&HookRequest {
            run_id: run.id,
            call_id: self.call.id,
            parent_call_id: run.request.parent_call_id.as_deref(),
            tenant: &run.tenant,
            subject: run.principal.subject.as_deref(),
            session: run.request.session.as_deref(),
            tool,
            write: request.is_write,
            arguments: &request.arguments,
            result,
        });
        let asked =
            self.broker.hooks.ask(url, self.broker.tenant.config.hook_secret.as_ref(), body.to_string().into(), &meter);
        let body = timeout(DEADLINE, asked).await.unwrap_or_else(|_| Err("it did not answer in time".into()));
        match async { read_metered(body?, &meter).await }.await {
            Ok(answer) => HookAnswer { reason: answer.reason.map(|reason| clip(&reason, MAX_REASON_CHARS)), ..answer },
            Err(cause) => {
                tracing::warn!(tenant = run.tenant, tool, cause, "a hook gave no valid answer, so the call is denied");
                let reason = Some("the tenant's hook gave no valid answer".to_owned());
                HookAnswer { decision: HookDecision::Deny, reason, arguments: None, result: None }
            }
        }
    }
}

fn meets_hooks(request: &Request) -> bool {
    !matches!(request.route, Route::Client { read_only: None })
}

async fn read_metered(body: Bytes, meter: &Meter) -> Result<HookAnswer, String> {
    meter.run_on_text(body.len(), move || read(&body)).await.map_err(|error| error.to_string())?
}

fn read(body: &[u8]) -> Result<HookAnswer, String> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Serde would also take an array of the members, and its own message would quote the body.
    let answer = body.trim_ascii_start().starts_with(b"{").then(|| serde_json::from_slice(body).ok());
    answer.flatten().ok_or_else(|| "its body is not an object with a known decision".into())
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::ports::meter::{Guard, MeterOwner};

    struct WithoutThreads;

    #[async_trait::async_trait]
    impl MeterOwner for WithoutThreads {
        fn add_bytes(&self, _: u64) {}

        fn release_bytes(&self, _: u64) {}

        fn is_stopped(&self) -> bool {
            false
        }

        async fn reserve_thread(&self) -> Guard {
            std::future::pending().await
        }
    }

    #[tokio::test]
    async fn only_a_huge_answer_waits_for_a_thread_of_its_tenant() {
        let padded = |bytes| Bytes::from(format!(r#"{{"decision":"allow"{}}}"#, " ".repeat(bytes)));
        let meter = Meter::new(std::sync::Arc::new(WithoutThreads));
        assert!(read_metered(padded(1000), &meter).now_or_never().is_some_and(|answer| answer.is_ok()));
        assert!(read_metered(padded(1 << 20), &meter).now_or_never().is_none());
        assert!(read_metered(padded(1 << 20), &Meter::default()).await.is_ok());
    }
}
