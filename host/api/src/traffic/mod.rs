//! Each tenant's part of what the HTTP server holds: request bodies, answers and open connections.

mod budgets;
mod intake;
mod outbox;
mod waits;

pub use self::budgets::account;
pub use self::intake::{Intake, Sender};
pub use self::outbox::Outbox;
pub use self::waits::{Wait, Waits};
