//! Tests of the shared code that need no whole event.

mod draws;
mod lanes;
mod navigation;
mod reference;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}
