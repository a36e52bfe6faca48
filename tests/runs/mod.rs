//! One run from start to end: its calls, its limits and what it leaves behind.

mod ledger;
mod limits;
mod output;
mod sessions;
