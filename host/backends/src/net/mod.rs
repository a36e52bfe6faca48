//! HTTP as every remote backend speaks it.

mod client;
mod guard;
mod multipart;
mod oauth;
mod request;
mod service;
mod tls;

pub use client::{Client, broken, media_type, read_body, read_excerpt};
pub use guard::Guard;
pub use multipart::Multipart;
pub use request::Request;
pub use service::{Service, within_origin};
