//! HTTP as every remote backend speaks it.

mod client;
mod guard;
mod multipart;
mod oauth;
mod request;
mod service;
mod tls;

pub use client::{Client, broken, essence, media_type, read_body, read_excerpt};
pub use guard::Guard;
pub use multipart::Multipart;
pub use request::Request;
pub use service::{Answer, Service, within_origin};
