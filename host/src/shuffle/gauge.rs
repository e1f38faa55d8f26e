//! Deciding whether keys repeat often enough for hashing to pay.

/// Hashing beats sorting up to about this many distinct keys.
const MAX_HASHED_KEYS: usize = 3 << 20;
/// A table is first reviewed at this many keys, and again each time they double.
const FIRST_REVIEW_KEYS: usize = 1 << 15;
/// A smaller table is never given up, since its keys may all come round again.
const MIN_ABANDONED_KEYS: usize = 1 << 17;
/// A table that finds this share of its pairs pays as it is.
const GOOD_SHARE: f64 = 0.5;

/// What a table has done since it was last emptied.
#[derive(Default)]
pub struct Gauge {
    /// The pairs that it has taken.
    pub pairs: usize,
    /// How many more pairs go straight to the sort buffer.
    pub bypass: usize,
    last: Review,
    /// How often in a row hashing was given up.
    failures: u32,
}

#[derive(Clone, Copy, Default)]
struct Review {
    pairs: usize,
    keys: usize,
    /// The share of the pairs since the review before whose keys were found.
    found: f64,
}

impl Gauge {
    /// Whether a table that now has `keys` should be given up.
    pub fn review(&mut self, keys: usize, full: bool) -> bool {
        if !full && keys < FIRST_REVIEW_KEYS.max(2 * self.last.keys) {
            return false;
        }
        let before = if full { Review::default() } else { self.last };
        let found = 1.0 - (keys - before.keys) as f64 / (self.pairs - before.pairs) as f64;
        self.last = Review { pairs: self.pairs, keys, found };
        if !full && keys < MIN_ABANDONED_KEYS {
            return false;
        }
        // A table that holds some share of all the keys finds about that share of the next pairs, so
        // one twice as large finds more. If it does not, keys are only repeated soon after they come.
        let promises = found >= 0.75 * keys as f64 / MAX_HASHED_KEYS as f64 && found >= 1.1 * before.found;
        let pays = found >= GOOD_SHARE || !full && promises;
        self.failures = if pays { 0 } else { (self.failures + 1).min(8) };
        self.bypass = if pays { 0 } else { self.pairs << (4 + self.failures) };
        !pays
    }

    /// Notes that the table has been emptied.
    pub fn restart(&mut self) {
        (self.pairs, self.last) = (0, Review::default());
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The size at which a table is given up, if it is.
    fn abandoned_at(mut key: impl FnMut(u64, u64) -> u64) -> Option<usize> {
        let (mut gauge, mut keys) = (Gauge::default(), HashSet::new());
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(1);
        (0..1_000_000).find_map(|row| {
            keys.insert(key(row, random.random()));
            gauge.pairs += 1;
            gauge.review(keys.len(), false).then_some(keys.len())
        })
    }

    #[test]
    fn hashing_goes_on_only_where_keys_will_come_again() {
        assert_eq!(abandoned_at(|_, random| random % 1_000_000), None);
        assert_eq!(abandoned_at(|row, _| row % 100_000), None);
        assert_eq!(abandoned_at(|row, _| row / 3), None);
        assert_eq!(abandoned_at(|_, random| random % 8_000_000), Some(MIN_ABANDONED_KEYS));
        assert_eq!(abandoned_at(|row, random| (row / 10_000) << 32 | (random % 50_000)), Some(MIN_ABANDONED_KEYS));
    }
}
