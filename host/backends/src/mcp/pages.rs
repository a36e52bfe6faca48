//! Reads every page of a list.

use std::collections::HashSet;

use cordon_core::Json;
use cordon_core::ports::backend::BackendCall;
use cordon_core::ports::meter::Meter;

use super::client::Params;
use super::jsonrpc::RequestError;
use super::raw;
use super::session::Session;
use crate::answer::{out_of_memory, too_large, unavailable};

const MAX_PAGES: usize = 10_000;

/// Stops at a cursor that was seen before. The pages may hold `max_bytes` in all, and are counted on `meter`.
pub async fn read_all(
    session: &Session,
    method: &str,
    call: Option<&BackendCall<'_>>,
    meter: &Meter,
    max_bytes: usize,
) -> Result<Vec<Json>, RequestError> {
    let (mut pages, mut bytes, mut cursors) = (Vec::new(), 0, HashSet::new());
    let mut cursor: Option<Json> = None;
    while pages.len() < MAX_PAGES {
        let page = match session.request(method, Params { cursor: cursor.as_ref(), ..Params::default() }, call).await {
            // An empty cursor is a cursor, but some servers write it for "no more" and then refuse it.
            Err(RequestError::Rejected(_)) if cursor.as_ref().is_some_and(|it| it.as_str() == r#""""#) => {
                return Ok(pages);
            }
            page => page?,
        };
        bytes += page.size();
        if bytes > max_bytes {
            return Err(too_large(&format!("its answer to {method}"), max_bytes).into());
        }
        meter.hold(page.size()).map_err(out_of_memory)?;
        let [next] = raw::members_or_none(page.as_str(), ["nextCursor"]);
        cursor = next.filter(|next| cursors.insert(next.get().to_owned())).map(raw::owned);
        pages.push(page);
        if cursor.is_none() {
            return Ok(pages);
        }
    }
    Err(unavailable(format!("its answer to {method} has more than {MAX_PAGES} pages")).into())
}
