//! The rules of cordon: runs, limits, tenants, the catalog, the broker and the scheduler.
//!
//! This crate knows nothing of wasmtime, HTTP or SQL. It reaches them through [`sandbox::Sandbox`],
//! [`backend::Backend`], [`hooks::HookSender`] and [`store::Store`].

pub mod audit;
pub mod backend;
mod broker;
pub mod catalog;
pub mod config;
mod execution;
pub mod grants;
pub mod hooks;
mod journal;
pub mod json;
pub mod keyring;
pub mod limits;
pub mod observer;
mod pool;
pub mod recorder;
pub mod refusal;
pub mod request;
pub mod run;
pub mod runner;
pub mod sandbox;
pub mod signature;
pub mod store;
pub mod tenants;
pub mod text;
pub mod time;

pub use json::Json;
pub use refusal::{Refusal, RefusalCode};
