//! Arguments in, wiring, exit status out.

mod cli;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cli::Arguments::parse().execute().unwrap_or_else(|error| cli::report(&error)).into()
}
