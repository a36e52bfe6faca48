//! The one HTTP client, which every backend, hook and download uses.

mod client;
mod deflate;
mod dns;
mod guard;
mod multipart;
mod oauth;
mod proxy;
mod request;
mod response;
mod service;
mod slots;
mod status;
mod tls;
mod writer;

pub use client::{Client, SendOptions};
pub use guard::Guard;
pub use multipart::Multipart;
pub use proxy::Proxies;
pub use request::{Request, is_allowed_method, is_connection_header, same_header};
pub use response::{broken, essence, header_texts, media_type, read_body, read_excerpt, read_into, stream_body};
pub use service::{Credentials, FinalResponse, Service};
pub use slots::Slots;
pub use status::{Redirects, seconds_to_wait};
pub use writer::{CappedWriter, not_built};
