//! Advances the engine's epoch every millisecond, but only while guests execute: an idle service does not wake.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(1);
/// Ticks go on for this long after the last guest, so that a steady flow of runs never pays to wake the thread.
const LINGER_TICKS: u32 = 100;

pub struct Ticker {
    activity: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    executing: AtomicUsize,
    /// A guest has started to execute since the last tick.
    started: AtomicBool,
    closed: AtomicBool,
}

impl Ticker {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let activity = Arc::<Activity>::default();
        let watched = Arc::clone(&activity);
        let thread = thread::Builder::new().name("epoch".into()).spawn(move || tick(&engine, &watched))?;
        Ok(Self { activity, thread: thread.thread().clone() })
    }

    /// Keeps the epoch moving whenever `guest` is being polled.
    pub async fn tick_during<T>(&self, guest: impl Future<Output = T>) -> T {
        let mut guest = pin!(guest);
        poll_fn(|context| {
            self.activity.executing.fetch_add(1, SeqCst);
            if !self.activity.started.swap(true, SeqCst) {
                self.thread.unpark();
            }
            let poll = guest.as_mut().poll(context);
            self.activity.executing.fetch_sub(1, SeqCst);
            poll
        })
        .await
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.activity.closed.store(true, SeqCst);
        self.thread.unpark();
    }
}

fn tick(engine: &Engine, activity: &Activity) {
    let mut idle_ticks = LINGER_TICKS;
    while !activity.closed.load(SeqCst) {
        if activity.started.swap(false, SeqCst) || activity.executing.load(SeqCst) > 0 {
            idle_ticks = 0;
        }
        if idle_ticks < LINGER_TICKS {
            idle_ticks += 1;
            thread::sleep(TICK);
            engine.increment_epoch();
        } else {
            thread::park();
        }
    }
}
