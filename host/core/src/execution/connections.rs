//! A run's calls that wait for somebody to connect an account.

use std::sync::Arc;

use super::context::RunCalls;
use super::phase::Phase;
use crate::Json;
use crate::broker::{CallContext, ConnectionContext, OpenCall};
use crate::catalog::BackendHandle;
use crate::journal::Entry;
use crate::model::connection::ConnectionState;
use crate::model::run::{Answer, FailureCode, ToolFailure, WaitsFor};
use crate::ports::backend::Dispatch;

impl ConnectionContext for RunCalls {
    async fn connection(&self, backend: &BackendHandle) -> Result<ConnectionState, ToolFailure> {
        let grant = self.resources.directory.vault().grant_for(&self.header().owner(), backend).await;
        Ok(match grant.map_err(|_| unrecorded())?.filter(|grant| !grant.has_expired()) {
            Some(grant) if grant.missing_scopes.is_empty() => ConnectionState::Usable,
            Some(_) => ConnectionState::Partial,
            None => ConnectionState::Unusable,
        })
    }

    async fn wait_for_connection(
        &self,
        call: &OpenCall,
        backend: &BackendHandle,
        is_screened: bool,
    ) -> Result<Answer, ToolFailure> {
        let is_new = {
            let state = &mut *self.ledger.lock();
            if state.end_excuse(call.id) {
                self.ledger.wake_supervisor.notify_one();
            }
            if is_screened {
                state.writer.append(Entry::Screened(call.id));
            }
            let waited = state.unsettled(call.id).is_some_and(|record| record.waits_for == Some(WaitsFor::Connection));
            let Some(tracked) = state.open.get_mut(&call.id) else { return Err(unrecorded()) };
            // Later calls count it by its name, and must not wait for it to be judged.
            tracked.is_judged = true;
            std::mem::replace(&mut tracked.has_waited_for_connection, true) || !waited
        };
        self.ledger.wake_calls.notify_waiters();
        if is_new {
            self.resources.recorder.check_health().map_err(|_| unrecorded())?;
            if let Some(mut receipt) = self.make_pending(call, WaitsFor::Connection)? {
                receipt.first_try().await.map_err(|_| unrecorded())?;
            }
        }
        // A connection answers the calls that are in the store, and this one may have come just after it.
        if self.connection(backend).await? == ConnectionState::Usable {
            let (store, run) = (&self.resources.store, self.header().id);
            store.answer(run, call.id, WaitsFor::Connection, &Answer::Connected).await.map_err(|_| unrecorded())?;
            self.ledger.lock().receive(call.id, Answer::Connected);
        }
        self.wait(call, WaitsFor::Connection).await
    }

    fn is_screened(&self, call: &OpenCall) -> bool {
        self.ledger.lock().unsettled(call.id).is_some_and(|record| record.is_screened)
    }

    fn approved(&self, call: &OpenCall) -> Option<Json> {
        let state = self.ledger.lock();
        let record = state.unsettled(call.id)?;
        record.arguments.clone().filter(|_| record.decision.as_ref().is_some_and(|decision| decision.approve))
    }

    fn rename(&self, call: &OpenCall, tool: String) -> Option<Arc<OpenCall>> {
        let state = &mut *self.ledger.lock();
        let tracked = state.open.get_mut(&call.id).filter(|_| state.phase != Phase::Finishing)?;
        let (id, purpose) = (call.id, call.purpose.clone());
        tracked.call = Arc::new(OpenCall { id, tool: tool.clone(), purpose, dispatch: Dispatch::default() });
        state.writer.append(Entry::Renamed { call: id, tool });
        Some(tracked.call.clone())
    }
}

fn unrecorded() -> ToolFailure {
    FailureCode::Unavailable.because("was not sent: the service cannot reach its store")
}
