//! Asks the person at the terminal about a call that needs approval, or a connection.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::time::Duration;

use cordon_core::Refusal;
use cordon_core::model::run::{Answer, Call, RunId};
use cordon_core::runner::Runner;

use crate::cli::common::admin;
use crate::cli::held;
use crate::cli::terminal::{self, STRONG, printable_json, styled};

/// For a connection that another process makes.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Before the links that were shown expire.
const OFFER_AGAIN_AFTER: Duration = Duration::from_secs(9 * 60);

/// Shows the links that a paused run waits for, and returns when it is time to look at the run again.
pub async fn offer_links(runner: &Runner, id: RunId) -> Result<(), Refusal> {
    let (viewer, ended) = (admin(), runner.local_login_end());
    let look = || runner.get(&viewer, id, Duration::ZERO);
    let run = look().await?;
    let links: BTreeMap<_, _> =
        run.calls.iter().filter_map(|call| Some((call.backend(), call.url.as_ref()?))).collect();
    for (backend, link) in &links {
        terminal::note(&format!("The script waits for an account at {backend}. To connect one, open:\n{link}"));
    }
    let waiting =
        |calls: &[Call]| calls.iter().filter(|call| call.waits_for.is_some()).map(|it| it.id).collect::<Vec<_>>();
    let has_moved = async {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if links.is_empty() || waiting(&look().await?.calls) != waiting(&run.calls) {
                return Ok(());
            }
        }
    };
    tokio::select! {
        moved = has_moved => return moved,
        ended = ended => ended.unwrap_or_else(|refusal| terminal::warn(&refusal.detail)),
        () = tokio::time::sleep(OFFER_AGAIN_AFTER) => {}
    }
    Ok(())
}

pub async fn decide(call: &Call) -> Answer {
    let arguments = call.arguments.as_ref().map(ToString::to_string).unwrap_or_default();
    let question = format!("{} {}", styled(STRONG, &call.tool), printable_json(&arguments));
    let question = held::notes_of(call).iter().fold(question, |text, note| format!("{text}\n{note}"));
    let reply = tokio::task::spawn_blocking(move || ask(&question)).await.ok().flatten();
    let denied = |reason: &str| Answer::Decision { approve: false, reason: Some(reason.into()) };
    match reply.map(|reply| reply.trim().to_lowercase()).as_deref() {
        Some("y" | "yes") => Answer::Decision { approve: true, reason: None },
        Some(_) => denied("it was declined at the terminal"),
        None => denied("it needs approval, and there is no terminal to ask on"),
    }
}

/// `None` when nobody is there. Stdin may have been the script, and then the terminal is opened by name.
fn ask(question: &str) -> Option<String> {
    io::stderr().is_terminal().then_some(())?;
    let mut input: Box<dyn BufRead> = if io::stdin().is_terminal() {
        Box::new(io::stdin().lock())
    } else {
        Box::new(BufReader::new(File::open("/dev/tty").ok()?))
    };
    terminal::note(question);
    write!(io::stderr(), "Approve this call? [y/N] ").ok()?;
    let mut reply = String::new();
    input.read_line(&mut reply).ok().map(|_| reply)
}
