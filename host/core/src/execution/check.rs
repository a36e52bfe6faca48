//! The check of a script before its first write. The write waits, the guest is asked to search the script, and what it
//! finds lets the write go on or stops the run.

use std::time::Duration;

use tokio::time::Instant;

use super::check_state::CheckState;
use super::context::RunCalls;
use super::ledger::{Ledger, LedgerState};
use crate::journal::Entry;
use crate::mistakes;
use crate::model::check::Check;
use crate::model::run::{Checked, Finding};
use crate::ports::sandbox::Halt;

/// At a write, the check waits for backends for this part of the run's time that is left.
const WAITING_PART: u32 = 4;

impl LedgerState {
    /// What does not stop the run is a warning.
    pub fn record_check(&mut self, checked: Checked) {
        let stop = checked.stop.as_deref().map(Finding::of);
        for Finding { line, message, .. } in checked.findings.iter().filter(|it| Some(*it) != stop.as_ref()) {
            self.writer.journal.warn(format!("Line {line} has a mistake: {message}"));
        }
        self.writer.append(Entry::Checked(checked.clone()));
        self.check = CheckState::Done(checked);
    }
}

impl Ledger {
    /// With `None`, the script could not be searched, and goes on.
    pub fn end_check(&self, checked: Option<Checked>) {
        let mut state = self.lock();
        if checked.is_none() {
            let why = "the script was not checked for mistakes: it nests too deeply, or too little memory was left";
            state.writer.journal.warn(why.into());
        }
        state.record_check(checked.unwrap_or_default());
        self.wake_calls.notify_waiters();
    }

    /// Waits for the check. If that found a reason to, it stops the run.
    pub async fn pass_check(&self) -> Result<Vec<String>, Halt> {
        loop {
            let ended = self.wake_calls.notified();
            let done = if let CheckState::Done(checked) = &self.lock().check { Some(checked.clone()) } else { None };
            match done {
                Some(Checked { stop: Some(error), .. }) => return Err(self.fail(*error)),
                Some(Checked { quoted, .. }) => return Ok(quoted),
                None => ended.await,
            }
        }
    }
}

impl RunCalls {
    /// Takes the guest's report, and says whether the script goes on.
    pub async fn take_report(&self, report: String) -> Result<bool, Halt> {
        let (ledger, check) = (&self.ledger, self.ledger.header.check());
        let left = {
            let state = ledger.lock();
            if !matches!(state.check, CheckState::Asked) {
                return Ok(true);
            }
            let whole = Duration::from_millis(ledger.header.limits.timeout_ms);
            state.deadline().map_or(whole, |deadline| deadline.saturating_duration_since(Instant::now()))
        };
        let listing_timeout = if check.comes_first() { left } else { left / WAITING_PART };
        ledger
            .end_check(mistakes::confirm(&self.broker.catalog, report, &ledger.header.request, listing_timeout).await);
        if check.comes_first() {
            ledger.pass_check().await?;
        }
        Ok(check != Check::Only)
    }
}
