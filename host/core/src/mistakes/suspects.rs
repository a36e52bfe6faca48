//! Confirms what a guest suspects of its script, where that takes the catalog, and decides whether the run stops.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use tokio::time::{Instant, timeout, timeout_at};

use super::arguments::{GARBLED, is_validated, misspelt_key};
use crate::Json;
use crate::catalog::schema::Unknown;
use crate::catalog::{Catalog, Resolved, Tool};
use crate::discovery::steps;
use crate::model::check::Check;
use crate::model::json::nests_too_deep;
use crate::model::limits::MIB;
use crate::model::request::RunRequest;
use crate::model::run::{Checked, ErrorKind, FailureCode, Finding, RunError};
use crate::model::text::clip;
use crate::ports::meter::Meter;

const MAX_REPORT_BYTES: usize = 16 * MIB;
const MAX_FINDINGS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 2000;
const MAX_PATHS: usize = 1000;
/// How long a backend is waited for where no more than a warning or a hint can come of it.
pub const BRIEF_WAIT: Duration = Duration::from_millis(500);

/// See `check.report` in `wit/sandbox.wit`.
#[derive(Deserialize)]
struct Report {
    suspects: Vec<Suspect>,
    quoted: Vec<String>,
}

#[derive(Deserialize)]
struct Suspect {
    line: u32,
    column: u32,
    reach: Reach,
    /// What follows `tools`, if it is about a call.
    path: Option<Vec<String>>,
    claim: Claim,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reach {
    Guarded,
    Likely,
    Certain,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Claim {
    /// It holds if there is no path, or the path is a tool's.
    Throws {
        name: String,
        message: String,
    },
    /// With the tool as the script spells it.
    NoTool(String),
    BadArguments {
        json: String,
        unknown: Unknown,
    },
}

impl Reach {
    fn stops(self, check: Check) -> bool {
        match check {
            Check::Off | Check::Only => false,
            Check::Certain => self == Self::Certain,
            Check::Likely => self >= Self::Likely,
            Check::Strict => true,
        }
    }
}

/// What is at a path.
enum Found {
    /// With `None` it has no schema that its arguments must fit, or its backend is down.
    Tool(Option<Arc<Tool>>),
    Nothing {
        may_be_added: bool,
    },
}

/// `None` if the guest could not search its script. A backend that is not listed within `listing_timeout` is taken on trust.
pub async fn confirm(
    catalog: &Catalog,
    report: String,
    request: &RunRequest,
    listing_timeout: Duration,
) -> Option<Checked> {
    let check = request.check?;
    if report.len() > MAX_REPORT_BYTES {
        return None;
    }
    let read = move |meter: &Meter| {
        meter.step(report.len() / 16).and_then(|()| meter.hold(8 * report.len())).ok()?;
        serde_json::from_str::<Report>(&report).ok()
    };
    let Report { mut suspects, mut quoted } = catalog.meter().run(read).await.ok()??;
    quoted.retain(|word| GARBLED.contains(&word.as_str()));
    quoted.truncate(GARBLED.len());
    suspects.sort_by_key(|suspect| std::cmp::Reverse(suspect.reach));

    let mut waits = HashMap::new();
    for Suspect { path, reach, .. } in &suspects {
        if let Some(path) = path.as_ref().filter(|_| waits.len() < MAX_PATHS) {
            let matters = reach.stops(check) || check.comes_first();
            waits.entry(&path[..]).or_insert(if matters { listing_timeout } else { listing_timeout.min(BRIEF_WAIT) });
        }
    }
    let look = |(path, wait)| async move { Some((path, timeout(wait, look_up(catalog, path, request)).await.ok()??)) };
    let found: HashMap<&[String], Found> = join_all(waits.into_iter().map(look)).await.into_iter().flatten().collect();

    let (mut mistakes, hints_until) = (Vec::new(), Instant::now() + 2 * BRIEF_WAIT);
    for suspect in &suspects {
        if mistakes.len() == MAX_FINDINGS {
            break;
        }
        let found = suspect.path.as_deref().and_then(|path| found.get(path));
        mistakes.extend(suspect.confirm(catalog, found, check, hints_until).await);
    }
    mistakes.sort_by_key(|(_, error)| (error.line, error.column));
    let findings = mistakes.iter().map(|(_, error)| Finding::of(error)).collect();
    let stop = mistakes.into_iter().find(|(reach, _)| reach.stops(check)).map(|(_, error)| Box::new(error));
    Some(Checked { findings, stop, quoted })
}

async fn look_up(catalog: &Catalog, path: &[String], request: &RunRequest) -> Option<Found> {
    let path = Arc::new(path.to_vec());
    let look = move |catalog: Catalog| async move {
        let path = steps(&path)?;
        let Some(id) = catalog.member(&path).await.and_then(|member| member.tool) else {
            return Some(Found::Nothing { may_be_added: catalog.may_gain(&path).await });
        };
        Some(Found::Tool(match catalog.resolve(&id).await {
            Resolved::Tool(_, tool) => Some(tool),
            Resolved::Client => id.split_once('.').and_then(|(_, name)| catalog.client_tool(name)).cloned(),
            Resolved::Unavailable(_) | Resolved::Unknown => None,
        }))
    };
    Some(match catalog.metered(look).await.ok()?? {
        Found::Tool(tool) => Found::Tool(tool.filter(|tool| is_validated(tool, request))),
        nothing => nothing,
    })
}

impl Suspect {
    /// The error that it would meet, and how surely.
    async fn confirm(
        &self,
        catalog: &Catalog,
        found: Option<&Found>,
        check: Check,
        hints_until: Instant,
    ) -> Option<(Reach, RunError)> {
        let error = |name: &str, message: &str| RunError {
            name: clip(name, 100),
            line: Some(self.line),
            column: Some(self.column),
            ..ErrorKind::Exception.because(clip(message, MAX_MESSAGE_CHARS))
        };
        match (&self.claim, found) {
            (Claim::Throws { name, message }, _) if self.path.is_none() || matches!(found, Some(Found::Tool(_))) => {
                Some((self.reach, error(name, message)))
            }
            (Claim::NoTool(written), Some(Found::Nothing { may_be_added })) => {
                let message =
                    format!("There is no tool {written}. {}", advice(catalog, self.path.as_ref()?, hints_until).await);
                let reach = if *may_be_added { self.reach.min(Reach::Likely) } else { self.reach };
                Some((reach, error("TypeError", &message)))
            }
            // A handle may become base64 before the schema sees it.
            (Claim::BadArguments { json, .. }, _) if json.contains(r#""artifact":"#) => None,
            (Claim::BadArguments { json, unknown }, Some(Found::Tool(Some(tool)))) => {
                let arguments = Json::parse(json.clone()).ok().filter(|_| !nests_too_deep(json.as_bytes()))?;
                let (checked, unknown) = (tool.clone(), unknown.clone());
                let fault = catalog.meter().run(move |meter| {
                    let invalid = checked.check_and_explain(&arguments, &unknown, meter).err();
                    invalid.or_else(|| {
                        check
                            .refuses_misspelt_keys()
                            .then(|| misspelt_key(&checked.undeclared(&arguments, &unknown, meter)))?
                    })
                });
                let error = error("ToolError", &format!("{} failed: {}", tool.id, fault.await.ok()??));
                let code = Some(FailureCode::InvalidArguments.as_str().to_owned());
                Some((self.reach, RunError { code, tool: Some(tool.id.clone()), ..error }))
            }
            _ => None,
        }
    }
}

async fn advice(catalog: &Catalog, path: &[String], until: Instant) -> String {
    let path = Arc::new(path.to_vec());
    let nearest = catalog.metered(move |catalog| async move {
        catalog.nearest(&path.iter().map(String::as_str).collect::<Vec<_>>()).await
    });
    match timeout_at(until, nearest).await {
        Ok(Ok(nearest)) if !nearest.is_empty() => format!("Did you mean {}?", nearest.join(" or ")),
        _ => "Find tools with `await searchTools(\"…\")`.".into(),
    }
}
