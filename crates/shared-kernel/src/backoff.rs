//! Exponential backoff with jitter, computed from a stored attempt count.

use std::time::Duration;

/// The waits between tries, as the relay has them.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    /// The longest first wait.
    pub base: Duration,

    /// The longest wait of all.
    pub max: Duration,
}

impl Backoff {
    /// For waiting out an outage of the database or the broker.
    pub(crate) const RECONNECT: Self = Self {
        base: Duration::from_millis(100),
        max: Duration::from_secs(2),
    };

    /// The wait after `failures` failures: between half of the doubled base and all of it.
    pub fn after(self, failures: u32) -> Duration {
        let factor = 2u32.saturating_pow(failures.saturating_sub(1));
        let ceiling = self.base.saturating_mul(factor).min(self.max);
        let jitter = 0.5 + fastrand::f64() / 2.0;
        ceiling.mul_f64(jitter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_ceiling() {
        let backoff = Backoff {
            base: Duration::from_secs(1),
            max: Duration::from_secs(300),
        };
        for (failures, ceiling) in [
            (1, 1.0),
            (2, 2.0),
            (5, 16.0),
            (10, 300.0),
            (u32::MAX, 300.0),
        ] {
            let wait = backoff.after(failures).as_secs_f64();
            assert!(
                (ceiling / 2.0..=ceiling).contains(&wait),
                "{failures}: {wait}"
            );
        }
    }
}
