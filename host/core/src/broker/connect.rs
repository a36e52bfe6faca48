//! A call to a backend whose accounts people connect. If it lacks one, it waits, and then takes its steps again.

use std::ops::ControlFlow::{Break, Continue};

use super::{CallContext, CallOutcome, Stage, Step, Steps};
use crate::catalog::{BackendHandle, Catalog};
use crate::model::connection::ConnectionState;
use crate::model::run::{Answer, FailureCode, WaitsFor};
use crate::ports::backend::Progress;

impl<C: CallContext> Steps<'_, C> {
    /// The call's backend, if somebody could connect the account that the run would use there. Undo cannot wait.
    pub(super) fn backend_to_connect(&self) -> Option<&BackendHandle> {
        let (name, _) = self.call.tool.split_once('.').filter(|_| !self.is_undo())?;
        let backend = self.broker.tenant.backend(name)?;
        backend.config.login()?.per.holder(self.context.header().principal.subject.as_deref()).map(|_| &**backend)
    }

    pub(super) async fn take_with_connection(&self, backend: &BackendHandle, mut stage: Stage) -> Step<CallOutcome> {
        let mut catalog = self.broker.catalog.clone();
        let mut must_wait = matches!(self.context.resumed(self.call), Some((WaitsFor::Connection, _)));
        let mut renamed = None;
        loop {
            let call = renamed.as_deref().unwrap_or(self.call);
            let steps = Steps { call, meter: self.meter.clone(), received: Default::default(), ..*self };
            let attempt = async {
                if std::mem::take(&mut must_wait) {
                    steps.wait_for_connection(backend, &stage).await?;
                    catalog = self.context.current_catalog().await.map_err(|it| steps.named(it))?;
                }
                steps.attempt(backend, &catalog, &mut stage).await
            };
            let failure = match attempt.await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => {
                    must_wait = true;
                    continue;
                }
                Err(failure) => failure,
            };
            // Until the tools were listed, nobody could tell which one the script's spelling meant.
            let is_unknown = failure.code == FailureCode::Denied && matches!(stage, Stage::New(_)) && renamed.is_none();
            let meant = if is_unknown { catalog.meant_by(&call.tool).await } else { None };
            match meant.and_then(|tool| self.context.rename(call, tool)) {
                Some(call) => renamed = Some(call),
                None => return Ok(CallOutcome::failed(call, failure)),
            }
        }
    }

    /// `None` if the call has done nothing, and needs a connection. `stage` is then where it goes on from.
    async fn attempt(
        &self,
        backend: &BackendHandle,
        catalog: &Catalog,
        stage: &mut Stage,
    ) -> Step<Option<CallOutcome>> {
        if catalog.denied().matches(&self.call.tool) {
            return Err(self.denial("is not a tool that this run may use", None));
        }
        let connection = || self.context.connection(backend);
        let is_connected = connection().await.map_err(|it| self.named(it))? != ConnectionState::Unusable;
        let (failure, is_write) = match self.admit(catalog, stage.clone()).await {
            Ok(Break(outcome)) => return Ok(Some(outcome)),
            Ok(Continue(request)) => {
                let (arguments, is_write) = (request.arguments.clone(), request.is_write);
                *stage = Stage::Screened(arguments.clone());
                let failure = match is_connected || self.is_planned(&request) {
                    true => match self.complete(request).await {
                        Ok(outcome) => return Ok(Some(outcome)),
                        Err(failure) => failure,
                    },
                    false => self.failure(FailureCode::Unavailable, "needs a connection"),
                };
                (failure, is_write)
            }
            Err(failure) => {
                // An approval is for the arguments that were shown, so no hook may replace them afterwards.
                if let Some(arguments) = self.context.approved(self.call) {
                    *stage = Stage::Screened(arguments);
                }
                (failure, false)
            }
        };
        let did_nothing = !is_write || matches!(self.call.dispatch.progress(), Progress::NotSent | Progress::Refused);
        let may_wait = failure.code == FailureCode::Unavailable && did_nothing && !matches!(stage, Stage::Held(_));
        // The backend has stored what became of the grant. If the store cannot say, the failure stands.
        if !may_wait || (is_connected && !connection().await.is_ok_and(|now| now != ConnectionState::Usable)) {
            return Err(failure);
        }
        self.call.dispatch.retract();
        self.context.prepare(self.call, is_write, stage.arguments());
        Ok(None)
    }

    async fn wait_for_connection(&self, backend: &BackendHandle, stage: &Stage) -> Step<()> {
        let is_screened = matches!(stage, Stage::Screened(_));
        match self.context.wait_for_connection(self.call, backend, is_screened).await.map_err(|it| self.named(it))? {
            Answer::Connected => Ok(()),
            _ => Err(self.failure(FailureCode::Unavailable, "was not sent: nobody connected an account in time")),
        }
    }
}
