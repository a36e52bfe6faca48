//! Tool calls, events and the clock.

use javy::quickjs::{Ctx, Error, Function, IntoJs, Object, Result, TypedArray, Value};

use crate::host::calls::{self, Event, Failure, Payload, Settlement};
use crate::host::clock;
use crate::job;
use crate::quickjs::{Text, parse_json};

/// The most that the host takes as one call's arguments.
const ARGUMENT_BYTES: usize = 4 << 20;

pub fn add(natives: &Object) -> Result<()> {
    define!(natives, {
        "startCall" => start_call,
        "nextEvent" => next_event,
        "runningMs" => |ctx: Ctx| job::require(&ctx).map(|_| clock::read().running_ms as f64),
    })
}

fn start_call(ctx: Ctx, Text(tool): Text, Text(arguments): Text) -> Result<Value> {
    job::require(&ctx)?;
    // One byte too many is enough for the host to list the call and refuse it.
    match calls::start(&tool, &arguments.as_bytes()[..arguments.len().min(ARGUMENT_BYTES + 1)]) {
        Ok(id) => id.into_js(&ctx),
        Err(failure) => describe(&ctx, failure),
    }
}

/// Says what happened with a number, which allocates nothing: 0 a call settled, 1 the timer is due, 2 nothing can.
fn next_event<'js>(ctx: Ctx<'js>, timer_due: Option<f64>, settle: Function<'js>) -> Result<u8> {
    job::require(&ctx)?;
    let Settlement { id, outcome } = match calls::next_event(timer_due.map(|due| due as u64)) {
        Event::Settled(settlement) => settlement,
        Event::Timer => return Ok(1),
        Event::Idle => return Ok(2),
    };
    let (ending, value) = match outcome {
        Ok(Payload::Json(json)) => (Ending::Result, parse_json(&ctx, &json)),
        Ok(Payload::Bytes(bytes)) => {
            (Ending::Result, TypedArray::<u8>::new_copy(ctx.clone(), bytes).map(TypedArray::into_value))
        }
        Err(failure) => (Ending::Failure, describe(&ctx, failure)),
    };
    match value {
        Ok(value) => settle.call::<_, ()>((id, ending as u8, value))?,
        Err(Error::Exception) => settle.call::<_, ()>((id, Ending::Thrown as u8, ctx.catch()))?,
        Err(other) => return Err(other),
    }
    Ok(0)
}

enum Ending {
    Result,
    Failure,
    /// The answer did not fit in memory.
    Thrown,
}

fn describe<'js>(ctx: &Ctx<'js>, Failure { code, message, data }: Failure) -> Result<Value<'js>> {
    let failure = Object::new(ctx.clone())?;
    failure.set_prototype(None)?;
    failure.set("code", code)?;
    failure.set("message", message)?;
    failure.set("data", data.map(|json| parse_json(ctx, json.as_bytes())).transpose()?)?;
    Ok(failure.into_value())
}
