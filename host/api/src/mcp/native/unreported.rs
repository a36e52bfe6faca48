//! Tells a `run_code` what an earlier one wrote, if the client gave that up. Otherwise a model would write it again.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use cordon_core::Refusal;
use cordon_core::model::actor::Actor;
use cordon_core::model::request::RunRequest;
use cordon_core::model::run::Run;
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::mcp::elicitation::{self, Outcome};
use crate::mcp::{ToolCall, report};

/// How long a call waits for those that were given up before it to be recorded.
const RECORDED_WITHIN: Duration = Duration::from_secs(10);

const NOT_RUN: &str = "This script was not run again, because it is that of the earlier call. This is that call's run.";

/// The tenant, the credential, the subject and the session.
type Party = (String, Actor, Option<String>, Option<String>);

static UNDER_WAY: LazyLock<Mutex<HashMap<Party, Vec<Arc<Attempt>>>>> = LazyLock::new(Mutex::default);

struct Attempt {
    cancellations: Vec<CancellationToken>,
    recorded: CancellationToken,
}

/// A call's place in the table, given up on drop.
struct AttemptGuard(Party, Arc<Attempt>);

/// As [`elicitation::run`], with a warning for each earlier run.
pub async fn run(call: &ToolCall<'_>, request: RunRequest) -> Result<Outcome, Refusal> {
    let (runner, caller, session) = (&call.scope.runner, &call.scope.caller, call.session(request.session.clone()));
    let guard = AttemptGuard::take(call, session.clone()).await;
    // While the store is away no write is sent, so a script may go on without this.
    let mut earlier = runner.take_unreported(caller, session.as_deref()).await.unwrap_or_default();
    earlier.retain(|run| report::unreported(run).is_some());
    let mut notices: Vec<_> = earlier.iter().filter_map(report::unreported).collect();

    let has_this_script = |run: &&Run| run.code.as_deref().map(str::trim) == Some(request.code.trim());
    let mut outcome = match earlier.iter().rfind(has_this_script).filter(|_| !call.is_repeat()) {
        Some(run) => {
            notices.push(NOT_RUN.into());
            elicitation::rejoin(call, run.id).await
        }
        None => elicitation::run(call, request).await,
    };

    let is_given_up = guard.1.is_given_up();
    let mut unreported: Vec<_> = earlier.iter().map(|run| run.id).collect();
    match &mut outcome {
        Ok(Outcome::Run(run)) => {
            unreported.extend((is_given_up && report::unreported(run).is_some()).then_some(run.id));
            run.warnings.splice(..0, notices);
        }
        Err(refusal) => refusal.detail = [notices, vec![refusal.detail.clone()]].concat().join("\n\n"),
        Ok(Outcome::Questions(_)) => {}
    }
    if is_given_up || matches!(outcome, Ok(Outcome::Questions(_))) {
        for id in unreported {
            if let Err(refusal) = runner.mark_unreported(caller, session.as_deref(), id).await {
                tracing::warn!(run = %id, cause = refusal.detail, "a client will not be told of a run that it gave up");
            }
        }
    }
    outcome
}

impl Attempt {
    fn is_given_up(&self) -> bool {
        self.cancellations.iter().any(CancellationToken::is_cancelled)
    }
}

impl AttemptGuard {
    /// A client may try again at once, while the run that it gave up is still ending.
    async fn take(call: &ToolCall<'_>, session: Option<String>) -> Self {
        let (tenant, principal) = (&call.scope.caller.tenant, &call.scope.caller.principal);
        let party = (tenant.name.clone(), principal.actor.clone(), principal.subject.clone(), session);
        let own = Arc::new(Attempt { cancellations: call.cancellation_tokens(), recorded: CancellationToken::new() });
        let ending: Vec<_> = {
            let mut under_way = UNDER_WAY.lock();
            let attempts = under_way.entry(party.clone()).or_default();
            let ending = attempts.iter().filter(|attempt| attempt.is_given_up()).cloned().collect();
            attempts.push(own.clone());
            ending
        };
        let guard = Self(party, own);
        let recorded = futures_util::future::join_all(ending.iter().map(|attempt| attempt.recorded.cancelled()));
        let _ = timeout(RECORDED_WITHIN, recorded).await;
        guard
    }
}

impl Drop for AttemptGuard {
    fn drop(&mut self) {
        let Self(party, own) = self;
        own.recorded.cancel();
        let mut under_way = UNDER_WAY.lock();
        let Some(attempts) = under_way.get_mut(party) else { return };
        attempts.retain(|attempt| !Arc::ptr_eq(attempt, own));
        if attempts.is_empty() {
            under_way.remove(party);
        }
    }
}
