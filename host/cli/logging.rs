//! Logs go to stderr: as JSON lines from a server whose stderr is no terminal, and otherwise as text.

use std::io::{self, IsTerminal};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// `level` is for cordon's own messages. Libraries may quote what they send, so they log only when asked to.
pub fn start(format: Option<Format>, level: LevelFilter, serves: bool) {
    let own = |level| Targets::new().with_target("cordon", level);
    let filter = match std::env::var("CORDON_LOG").ok().filter(|asked| !asked.is_empty()) {
        Some(asked) if asked.contains('=') => asked.parse().ok(),
        Some(asked) => asked.parse().ok().map(own),
        None => Some(own(level)),
    };
    let filter = filter.unwrap_or_else(|| {
        super::terminal::warn("CORDON_LOG is ignored: it takes a level such as `debug`, or a list of TARGET=LEVEL");
        own(level)
    });
    let is_terminal = io::stderr().is_terminal();
    let layer = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let layer = match format.unwrap_or(if serves && !is_terminal { Format::Json } else { Format::Text }) {
        Format::Json => layer.json().flatten_event(true).boxed(),
        Format::Text => {
            let colours = anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never;
            layer.with_ansi(colours).with_target(false).boxed()
        }
    };
    tracing_subscriber::registry().with(layer).with(filter).init();
}
