//! The fuzzer's seeds are read, and the inputs with which it has found faults are refused.

use std::path::{Path, PathBuf};

use helixa::{ErrorKind, Result};
use rand::{RngExt, SeedableRng};

use crate::any_bytes;
use crate::messy_tables::parquet_sample;

fn outcomes(folder: &str) -> Vec<(PathBuf, Result<()>)> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/fuzz").join(folder).read_dir().unwrap();
    let outcome = |path: PathBuf| (path.clone(), any_bytes::read(&std::fs::read(path).unwrap()).unwrap());
    let outcomes: Vec<_> = files.map(|entry| outcome(entry.unwrap().path())).collect();
    assert!(!outcomes.is_empty());
    outcomes
}

#[test]
fn the_seeds_are_valid() {
    outcomes("seeds").iter().for_each(|(path, outcome)| assert!(outcome.is_ok(), "{path:?}: {outcome:?}"));
}

#[test]
fn what_the_fuzzer_found_is_refused() {
    for (path, outcome) in outcomes("found") {
        assert_eq!(outcome.map_err(|error| error.kind()), Err(ErrorKind::Input), "{path:?}");
    }
}

#[test]
fn damage_to_parquet_is_the_fault_of_the_input() {
    /// The pages of these files are within so many first bytes.
    const PAGE_BYTES: usize = 1000;
    let (mut random, mut refusals) = (rand_pcg::Pcg64::seed_from_u64(1), 0);
    for name in
        ["pandas-none-shuffled", "pandas-brotli-v2-encodings", "polars-snappy-decimals", "polars-lz4-categories"]
    {
        let whole = std::fs::read(parquet_sample(&format!("{name}.parquet"))).unwrap();
        for round in 0..400 {
            let (mut bytes, end) = (whole.clone(), if round % 2 == 0 { PAGE_BYTES } else { whole.len() });
            bytes[random.random_range(4..end)] = random.random();
            if let Err(error) = any_bytes::read(&bytes).unwrap() {
                assert_eq!(error.kind(), ErrorKind::Input, "{name}, round {round}: {error}");
                refusals += 1;
            }
        }
    }
    assert!(refusals > 100, "{refusals}");
}
