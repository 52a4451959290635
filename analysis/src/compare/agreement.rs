//! How many tracks have the very same hits in two reconstructions.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use crate::page::number;
use helixa_io::events::truth::{ByEvent, EventTruth};

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The hashes of some tracks in ascending order. The order of a track's hits does not matter.
pub(super) fn hashes<'a>(tracks: impl Iterator<Item = &'a [u32]>) -> Vec<u64> {
    let mut hashes: Vec<_> = tracks.map(|hits| hits.iter().map(hash_of).fold(0, u64::wrapping_add)).collect();
    hashes.sort_unstable();
    hashes
}

/// How many entries two ascending lists share. One that is twice in both counts twice.
pub(super) fn shared(own: &[u64], theirs: &[u64]) -> usize {
    let count = |run: &[u64]| {
        let others = theirs.partition_point(|&hash| hash <= run[0]) - theirs.partition_point(|&hash| hash < run[0]);
        others.min(run.len())
    };
    own.chunk_by(|a, b| a == b).map(count).sum()
}

pub(super) struct Fingerprints {
    /// Equal for the same events.
    input: u64,
    tracks: BTreeMap<u64, Vec<u64>>,
}

#[derive(Debug, Default, Serialize)]
pub struct Agreement {
    /// The tracks of A and of B.
    tracks: [usize; 2],
    shared: usize,
    /// Those with a track that only one side has.
    pub differing_events: Vec<u64>,
}

impl Fingerprints {
    pub fn new(events: &ByEvent<EventTruth>) -> Self {
        let each = events.iter().map(|(number, own)| hash_of((number, &own.hit_ids, &own.truth.particle_id)));
        Self { input: hash_of(each.collect::<Vec<_>>()), tracks: BTreeMap::new() }
    }

    pub fn add<'a>(&mut self, event: u64, tracks: impl Iterator<Item = &'a [u32]>) {
        self.tracks.insert(event, hashes(tracks));
    }

    /// `None` for different events.
    pub fn agreement(&self, other: &Self) -> Option<Agreement> {
        let mut agreement = (self.input == other.input).then(Agreement::default)?;
        for ((&event, own), theirs) in self.tracks.iter().zip(other.tracks.values()) {
            agreement.tracks = [agreement.tracks[0] + own.len(), agreement.tracks[1] + theirs.len()];
            agreement.shared += shared(own, theirs);
            agreement.differing_events.extend((own != theirs).then_some(event));
        }
        Some(agreement)
    }
}

impl Agreement {
    /// Of the side that has more.
    pub(super) fn unshared_percent(&self) -> f64 {
        let most = self.tracks[0].max(self.tracks[1]);
        100.0 * (most - self.shared) as f64 / most.max(1) as f64
    }

    pub(super) fn summary(&self) -> String {
        let Self { tracks: [own, theirs], shared, .. } = self;
        let unshared = number(self.unshared_percent());
        format!(
            "Of A's {own} and B's {theirs} tracks or seeds, {shared} have the same hits; {unshared} % are unshared."
        )
    }
}

#[test]
fn shared_tracks_are_those_with_the_same_set_of_hits() {
    use rand::seq::SliceRandom;
    use rand::{RngExt, SeedableRng};

    let mut random = rand_pcg::Pcg64::seed_from_u64(3);
    for _ in 0..200 {
        // A track is a set of four hits' bits, so that repeats are common.
        let [own, theirs] =
            [(); 2].map(|()| (0..random.random_range(0..20)).map(|_| random.random_range(1..16)).collect::<Vec<u32>>());
        let times = |all: &[u32], set| all.iter().filter(|&&other| other == set).count();
        let expected: usize = (1..16).map(|set| times(&own, set).min(times(&theirs, set))).sum();
        let [own, theirs] = [own, theirs].map(|sets| {
            let mut lists: Vec<Vec<u32>> =
                sets.iter().map(|set| (0..4).filter(|hit| set >> hit & 1 == 1).collect()).collect();
            lists.iter_mut().for_each(|hits| hits.shuffle(&mut random));
            hashes(lists.iter().map(Vec::as_slice))
        });
        assert_eq!(shared(&own, &theirs), expected);
    }
}
