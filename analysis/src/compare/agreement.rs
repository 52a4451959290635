//! How many tracks have exactly the same hits in two reconstructions.

use std::hash::{DefaultHasher, Hash, Hasher};

use helixa_io::events::truth::EventTruth;
use serde::Serialize;

use crate::evaluate::{EventView, Observer};
use crate::page::number;

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Returns a hash of each track, in ascending order. The order of a track's hits does not matter.
pub(super) fn hashes<'a>(tracks: impl Iterator<Item = &'a [u32]>) -> Vec<u64> {
    let mut hashes: Vec<_> = tracks.map(|hits| hits.iter().map(hash_of).fold(0, u64::wrapping_add)).collect();
    hashes.sort_unstable();
    hashes
}

/// Counts the entries that two ascending lists share. An entry that is twice in both counts twice.
pub(super) fn shared(a: &[u64], b: &[u64]) -> usize {
    let count_in_b = |hash: u64| b.partition_point(|&other| other <= hash) - b.partition_point(|&other| other < hash);
    a.chunk_by(|first, second| first == second).map(|equal| count_in_b(equal[0]).min(equal.len())).sum()
}

/// Hashes that identify one event's input and its tracks in one reconstruction.
pub(super) struct Fingerprint {
    /// This hash is equal for two reconstructions of the same event.
    input: u64,
    tracks: Vec<u64>,
}

/// Compares the tracks of each later side with those of the first, while they are evaluated.
#[derive(Default)]
pub(super) struct TrackComparison {
    /// An entry becomes `None` once its side has turned out to be of other events.
    pub agreements: Vec<Option<Agreement>>,
}

#[derive(Debug, Default, Serialize)]
pub struct Agreement {
    /// The numbers of tracks of A and of B.
    tracks: [usize; 2],
    shared: usize,
    /// The events with a track that only one side has.
    pub differing_events: Vec<u64>,
}

impl Observer for TrackComparison {
    type Seen = Fingerprint;

    fn look(truth: &EventTruth, view: &EventView) -> Fingerprint {
        Fingerprint { input: hash_of((&truth.hit_ids, &truth.truth.particle_id)), tracks: hashes(view.candidates()) }
    }

    fn add(&mut self, event: u64, sides: Vec<Option<Fingerprint>>) {
        self.agreements.resize_with(sides.len() - 1, || Some(Agreement::default()));
        for (agreement, other) in self.agreements.iter_mut().zip(&sides[1..]) {
            match (&sides[0], other) {
                (Some(a), Some(b)) if a.input == b.input => {
                    agreement.iter_mut().for_each(|sums| sums.add(event, &a.tracks, &b.tracks))
                }
                (None, None) => (),
                _ => *agreement = None,
            }
        }
    }
}

impl Agreement {
    /// `a` and `b` are the [`hashes`] of an event's tracks on both sides.
    fn add(&mut self, event: u64, a: &[u64], b: &[u64]) {
        self.tracks[0] += a.len();
        self.tracks[1] += b.len();
        if a == b {
            self.shared += a.len();
        } else {
            self.shared += shared(a, b);
            self.differing_events.push(event);
        }
    }

    /// Returns the percentage of tracks that the other side lacks, on the side that has more tracks.
    pub(super) fn unshared_percent(&self) -> f64 {
        let most = self.tracks[0].max(self.tracks[1]);
        100.0 * (most - self.shared) as f64 / most.max(1) as f64
    }

    pub(super) fn summary(&self, letter: char) -> String {
        let Self { tracks: [a, b], shared, .. } = self;
        let unshared = number(self.unshared_percent());
        format!(
            "A has {a} tracks or seeds and {letter} has {b}, of which {shared} have exactly the same hits on both sides. \
            That leaves {unshared} % of the larger set unshared."
        )
    }
}

#[test]
fn shared_tracks_are_those_with_the_same_set_of_hits() {
    use rand::seq::SliceRandom;
    use rand::{RngExt, SeedableRng};

    let mut random = rand_pcg::Pcg64::seed_from_u64(3);
    for _ in 0..200 {
        // Each track is a subset of only four hits, written as bits, so that repeats are common.
        let [a, b] =
            [(); 2].map(|()| (0..random.random_range(0..20)).map(|_| random.random_range(1..16)).collect::<Vec<u32>>());
        let times = |all: &[u32], set| all.iter().filter(|&&other| other == set).count();
        let expected: usize = (1..16).map(|set| times(&a, set).min(times(&b, set))).sum();
        let [a, b] = [a, b].map(|sets| {
            let mut lists: Vec<Vec<u32>> =
                sets.iter().map(|set| (0..4).filter(|hit| set >> hit & 1 == 1).collect()).collect();
            lists.iter_mut().for_each(|hits| hits.shuffle(&mut random));
            hashes(lists.iter().map(Vec::as_slice))
        });
        assert_eq!(shared(&a, &b), expected);
    }
}
