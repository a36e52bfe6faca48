//! How slow a transfer may be.

use std::time::Duration;

use tokio::time::Instant;

/// A plain timeout between reads would let a client hold memory for ever, a byte at a time.
const MIN_BYTES_PER_SECOND: f64 = 32_768.0;

/// A deadline that progress pushes back, though never to more than `patience` from now.
pub struct Pace {
    patience: Duration,
    deadline: Instant,
}

impl Pace {
    pub fn start(patience: Duration) -> Self {
        Self { patience, deadline: Instant::now() + patience }
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn advance(&mut self, bytes: usize) {
        let earned = Duration::from_secs_f64(bytes as f64 / MIN_BYTES_PER_SECOND);
        self.deadline = (self.deadline + earned).min(Instant::now() + self.patience);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trickle_earns_little_and_a_burst_cannot_be_saved_up() {
        let patience = Duration::from_secs(30);
        let mut pace = Pace::start(patience);
        let first = pace.deadline();
        std::thread::sleep(Duration::from_millis(5));
        pace.advance(1);
        assert!(pace.deadline() > first && pace.deadline() - first < Duration::from_millis(1));
        pace.advance(1 << 30);
        assert!(pace.deadline() <= Instant::now() + patience);
    }
}
