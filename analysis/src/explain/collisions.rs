//! Says why each collision has no vertex of its own.

use std::collections::BTreeMap;

use helixa_core::results::NOT_SELECTED;
use helixa_shaders::evaluate::count_vertices::{MIN_VOTES, is_majority};

use crate::evaluate::{Criteria, TruthView};

/// What may become of a collision, from the earliest loss on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    FewTracks,
    FewSelected,
    NoVertex,
    Merged,
    Found,
}

impl Fate {
    /// The stage that decides it, and what has happened.
    pub fn in_words(self) -> [&'static str; 2] {
        match self {
            Self::FewTracks => ["tracking", "fewer than two of its particles have tracks"],
            Self::FewSelected => ["load_tracks", "fewer than two of its tracks are selected for vertices"],
            Self::NoVertex => ["vertices", "fewer than two of its tracks share a vertex"],
            Self::Merged => ["vertices", "its tracks are in the vertex of another collision"],
            Self::Found => ["vertices", "found"],
        }
    }
}

/// Returns the fate of each collision that has a listed particle. `assigned` has the `vertex_id` of each track.
pub fn fates(truth: &TruthView, tracks: &[Vec<u32>], assigned: &[i32]) -> Vec<Fate> {
    let verdicts = truth.judge(&Criteria::cms(), tracks.iter().map(Vec::as_slice)).tracks;
    let mut collisions: BTreeMap<u64, Vec<i32>> =
        truth.listed_particles().map(|of| (of.vertex_id, Vec::new())).collect();
    for (verdict, &vertex) in verdicts.iter().zip(assigned) {
        let collision = verdict.particle.and_then(|index| collisions.get_mut(&truth.particle(index).vertex_id));
        collision.into_iter().for_each(|vertices| vertices.push(vertex));
    }
    let count = |among: &[i32], vertex: i32| among.iter().filter(|&&other| other == vertex).count() as u32;
    let fate = |own: &Vec<i32>| {
        let mut joined = own.iter().copied().filter(|&vertex| vertex >= 0);
        match own.len() as u32 {
            ..MIN_VOTES => Fate::FewTracks,
            tracks if tracks - count(own, NOT_SELECTED) < MIN_VOTES => Fate::FewSelected,
            _ if joined.clone().all(|vertex| count(own, vertex) < MIN_VOTES) => Fate::NoVertex,
            _ if joined.any(|vertex| is_majority(count(own, vertex), count(assigned, vertex))) => Fate::Found,
            _ => Fate::Merged,
        }
    };
    collisions.values().map(fate).collect()
}
