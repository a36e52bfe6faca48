//! Gathers one message, in bounded and metered memory.

use std::sync::LazyLock;

use cordon_core::model::limits::MAX_RESULT_BYTES;
use cordon_core::model::run::ToolFailure;
use cordon_core::ports::meter::Meter;
use regex::bytes::Regex;

use crate::answer::{out_of_memory, too_large};

/// A result of the largest size may come twice: as structured content, and escaped as text.
pub const MAX_MESSAGE_BYTES: usize = 3 * MAX_RESULT_BYTES;
/// A buffer this small is part of what any connection costs.
pub const UNMETERED_BYTES: usize = 64 * 1024;
const END_BYTES: usize = 256;

/// Counts a growing buffer as memory of a meter's owner, until it is released or dropped.
pub struct BufferCharge {
    parent: Meter,
    held: Option<Meter>,
}

impl BufferCharge {
    pub fn new(parent: &Meter) -> Self {
        Self { parent: parent.clone(), held: None }
    }

    pub fn grow_to(&mut self, bytes: usize) -> Result<(), ToolFailure> {
        if bytes <= UNMETERED_BYTES {
            return Ok(());
        }
        let held = self.held.get_or_insert_with(|| self.parent.part());
        held.hold(bytes.saturating_sub(held.bytes())).map_err(out_of_memory)
    }

    pub fn release(&mut self) {
        self.held = None;
    }
}

/// Of a message that cannot be held, only the two ends are kept, one of which says whose answer it was.
pub struct Frame {
    bytes: Vec<u8>,
    charge: BufferCharge,
    state: Result<(), ToolFailure>,
}

impl Frame {
    pub fn new(meter: &Meter) -> Self {
        Self { bytes: Vec::new(), charge: BufferCharge::new(meter), state: Ok(()) }
    }

    pub fn push(&mut self, piece: &[u8]) {
        self.bytes.extend_from_slice(piece);
        if self.state.is_ok() {
            self.state = match self.bytes.len() {
                length @ ..=MAX_MESSAGE_BYTES => self.charge.grow_to(length),
                _ => Err(too_large("the answer", MAX_RESULT_BYTES)),
            };
        }
        if self.state.is_err() {
            self.bytes.drain(END_BYTES..self.bytes.len() - END_BYTES);
            self.bytes.shrink_to_fit();
            self.charge.release();
        }
    }

    /// The error says why the middle of the message was dropped.
    pub fn check(&self) -> Result<(), ToolFailure> {
        self.state.clone()
    }
}

impl AsRef<[u8]> for Frame {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// The id of a response that cannot be parsed. It has three members, so the id is at one end or next to it.
pub fn guess_id(bytes: &[u8]) -> Option<u64> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let (version, id) = (r#""jsonrpc"\s*:\s*"2\.0""#, r#""id"\s*:\s*"?(\d+)"?"#);
        let first = format!(r#"^\s*\{{\s*(?:{version}\s*,\s*)?{id}\s*,\s*"(?:jsonrpc|result|error)""#);
        let last = format!(r#"[}}"]\s*,\s*{id}\s*(?:,\s*{version}\s*)?\}}\s*$"#);
        [first, last].map(|pattern| Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid"))
    });
    let kept = bytes.len().min(END_BYTES);
    let (head, tail) = (&bytes[..kept], &bytes[bytes.len() - kept..]);
    let is_json_rpc = [head, tail].iter().any(|end| memchr::memmem::find(end, b"\"jsonrpc\"").is_some());
    let found = PATTERNS[0].captures(head).or_else(|| PATTERNS[1].captures(tail)).filter(|_| is_json_rpc)?;
    std::str::from_utf8(&found[1]).ok()?.parse().ok()
}

/// Splits bytes at line feeds. Each piece comes with whether its line ends there.
pub fn line_pieces(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    std::iter::from_fn(move || match memchr::memchr(b'\n', bytes) {
        Some(end) => Some((&bytes.split_off(..=end)?[..end], true)),
        None => Some((std::mem::take(&mut bytes), false)).filter(|(rest, _)| !rest.is_empty()),
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::AtomicU64;
    use std::sync::atomic::Ordering::Relaxed;

    use cordon_core::ports::meter::MeterOwner;

    use super::*;

    /// Is stopped while it holds more than a megabyte.
    #[derive(Default)]
    struct Tenant(AtomicU64);

    impl MeterOwner for Tenant {
        fn add_bytes(&self, bytes: u64) {
            self.0.fetch_add(bytes, Relaxed);
        }

        fn release_bytes(&self, bytes: u64) {
            self.0.fetch_sub(bytes, Relaxed);
        }

        fn is_stopped(&self) -> bool {
            self.0.load(Relaxed) > 1 << 20
        }
    }

    #[test]
    fn a_frame_counts_as_its_owners_memory_and_gives_way_when_that_runs_out() {
        let tenant = Arc::<Tenant>::default();
        let mut frame = Frame::new(&Meter::new(tenant.clone()));
        frame.push(&vec![b'x'; 1 << 20]);
        assert_eq!((tenant.0.load(Relaxed), frame.check()), (1 << 20, Ok(())));
        frame.push(b"x");
        assert!(frame.check().unwrap_err().message.contains("short of memory"));
        assert_eq!((tenant.0.load(Relaxed), frame.as_ref().len()), (0, 2 * END_BYTES));
    }

    #[test]
    fn an_oversized_answer_is_dropped_but_for_its_id() {
        let megabyte = vec![b'x'; 1 << 20];
        for (head, tail) in [
            (r#"{"jsonrpc":"2.0","id":7,"result":{"id":1,"text":""#, r#"","id":2}}"#),
            (r#"{"id": "7", "jsonrpc": "2.0", "result": {"text": ""#, r#""}}"#),
            (r#"{"result":{"id":1,"text":""#, "\"},\"jsonrpc\":\"2.0\",\"id\":7}\r"),
            (r#"{"jsonrpc":"2.0","result":{"text":""#, r#""},"id":7}"#),
        ] {
            let mut frame = Frame::new(&Meter::default());
            frame.push(head.as_bytes());
            (0..50).for_each(|_| frame.push(&megabyte));
            frame.push(tail.as_bytes());
            assert_eq!(
                (frame.check().is_err(), guess_id(frame.as_ref()), frame.as_ref().len()),
                (true, Some(7), 2 * END_BYTES)
            );
        }
    }

    #[test]
    fn a_log_line_with_an_id_answers_nothing() {
        assert_eq!(guess_id(br#"INFO {"level":"info","id":7}"#), None);
    }
}
