//! What the tests of this crate share.

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

use crate::random::{Purpose, Random, stream};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn random(seed: u64) -> Random {
    stream(seed, 0, Purpose::Transport)
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
