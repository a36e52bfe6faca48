//! Tells tenants' webhooks of the pauses and ends that the store holds notices of.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::json;

use super::Services;
use crate::store::{Notice, StoreResult};
use crate::time::now_ms;

const DEADLINE: Duration = Duration::from_secs(10);
/// How long other processes leave a notice to the one that is sending it.
const HOLD_MS: i64 = DEADLINE.as_millis() as i64 + 2000;
const RETRY_DELAYS_MS: [i64; 7] = [500, 2000, 5000, 15_000, 60_000, 300_000, 900_000];

impl Services {
    /// Starts to send up to `limit` notices that are due, and that no other process takes first.
    pub(super) async fn send_notices(self: &Arc<Self>, limit: usize) -> StoreResult<()> {
        let due = self.store.due_notices(now_ms(), limit).await?;
        try_join_all(due.into_iter().map(|notice| self.take(notice))).await.map(drop)
    }

    async fn take(self: &Arc<Self>, notice: Notice) -> StoreResult<()> {
        let held_until = now_ms() + HOLD_MS;
        if self.store.postpone_notice(&notice, held_until).await? {
            // If the store fails it, the notice is due again when the hold ends.
            self.tasks.spawn(self.clone().try_once(Notice { due: held_until, ..notice }));
        }
        Ok(())
    }

    async fn try_once(self: Arc<Self>, notice: Notice) -> StoreResult<()> {
        let event = if notice.status.has_ended() { "run.ended" } else { "run.paused" };
        if !self.post(&notice, event).await {
            if let Some(delay) = RETRY_DELAYS_MS.get(notice.tries) {
                let failed = Notice { tries: notice.tries + 1, ..notice };
                return self.store.postpone_notice(&failed, now_ms() + delay).await.map(drop);
            }
            tracing::warn!(tenant = notice.owner.tenant, event, "a webhook was not delivered");
        }
        self.store.delete_notice(&notice).await
    }

    /// Whether it was delivered. A replica that knows of no such webhook may only be behind with its config.
    async fn post(&self, Notice { run, owner, .. }: &Notice, event: &str) -> bool {
        let Some(tenant) = self.directory.tenant(&owner.tenant) else { return false };
        let Some(url) = &tenant.config.webhook else { return false };
        let body = json!({ "event": event, "run_id": run, "tenant": owner.tenant, "subject": owner.subject });
        let posted = self.hooks.post(url, tenant.config.hook_secret.as_ref(), body.to_string().into_bytes());
        matches!(tokio::time::timeout(DEADLINE, posted).await, Ok(Ok(_)))
    }
}
