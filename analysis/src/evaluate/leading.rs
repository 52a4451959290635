//! Finds each track's leading particle, and each particle's first track.
//!
//! The kernels' twin is `shaders/wgsl/evaluate/match_tracks.wgsl`. Unlike them, this code takes any ids.

use std::ops::Range;

use helixa_core::table::Table;
use helixa_shaders::evaluate::matching::{HitOverlap, MIN_MATCHED_HITS, TrackStanding, match_by};
use helixa_shaders::evaluate::rules::CriteriaCuts;
use helixa_sim::truth::NOISE;

use super::verdicts::TruthView;

/// The particle that made most of a track's hits. Of two with as many, it is the one with the lower id.
#[derive(Clone, Copy)]
pub(super) struct Leading {
    /// Its index in the event. A track of noise, or of too few hits, has none.
    pub particle: Option<usize>,
    pub overlap: HitOverlap,
}

/// The truth of one event, indexed by hit.
pub(super) struct Labels<'a> {
    known: TruthView<'a>,
    /// The event's rows of two columns of the truth.
    particle_ids: &'a [u64],
    legs: &'a [u32],
    /// Each hit's rows among those.
    rows_of_hits: Vec<Range<u32>>,
    /// The hits that each particle makes before it first turns back. It is empty unless that was asked for.
    first_leg_hits: Vec<u32>,
    /// Working memory: the ids of the particles that made a track's hits.
    makers: Vec<u64>,
}

impl<'a> Labels<'a> {
    pub fn new(known: TruthView<'a>, with_first_legs: bool) -> Self {
        let rows = known.truth.event(known.event);
        let mut labels = Self {
            known,
            particle_ids: &known.truth.particle_id[rows.clone()],
            legs: &known.truth.leg[rows.clone()],
            rows_of_hits: rows_of_hits(known.hit_ids, &known.truth.hit_id[rows]),
            first_leg_hits: Vec::new(),
            makers: Vec::new(),
        };
        if with_first_legs {
            labels.count_first_legs();
        }
        labels
    }

    fn count_first_legs(&mut self) {
        let listed_ids = self.known.particle_ids();
        self.first_leg_hits = vec![0; listed_ids.len()];
        for (&id, &leg) in self.particle_ids.iter().zip(self.legs) {
            if leg == 0
                && id != NOISE
                && let Some(particle) = index_of(listed_ids, id)
            {
                self.first_leg_hits[particle] += 1;
            }
        }
    }

    fn rows_of(&self, hit: u32) -> Range<usize> {
        let rows = &self.rows_of_hits[hit as usize];
        rows.start as usize..rows.end as usize
    }

    pub fn leading(&mut self, hits: &[u32]) -> Leading {
        let mut overlap = HitOverlap { track_hits: hits.len() as u32, ..HitOverlap::default() };
        let none = Leading { particle: None, overlap };
        if overlap.track_hits < MIN_MATCHED_HITS {
            return none;
        }
        let Some((id, shared_hits)) = self.commonest_maker(hits) else { return none };
        let Some(particle) = self.known.place_of(id) else { return none };
        let particles = self.known.particles;
        overlap.shared_hits = shared_hits as u32;
        overlap.particle_hits = particles.n_hits[particles.event(self.known.event).start + particle];
        if let Some(&first_leg_hits) = self.first_leg_hits.get(particle) {
            overlap.first_leg_hits = first_leg_hits;
            overlap.shared_first_leg_hits = hits.iter().filter(|&&hit| self.is_on_first_leg(hit, id)).count() as u32;
        }
        Leading { particle: Some(particle), overlap }
    }

    /// A particle counts once for a hit, even if it crossed the cluster twice.
    fn commonest_maker(&mut self, hits: &[u32]) -> Option<(u64, usize)> {
        self.makers.clear();
        for &hit in hits {
            let ids = &self.particle_ids[self.rows_of(hit)];
            for (index, &id) in ids.iter().enumerate() {
                if id != NOISE && !ids[..index].contains(&id) {
                    self.makers.push(id);
                }
            }
        }
        // Mostly one particle made more than half of all labels. It is then likely to be in the middle, too.
        let &guess = self.makers.get(self.makers.len() / 2)?;
        let count = self.makers.iter().filter(|&&id| id == guess).count();
        if 2 * count > self.makers.len() {
            return Some((guess, count));
        }
        self.makers.sort_unstable();
        let runs = self.makers.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
        runs.min_by_key(|&(_, count)| std::cmp::Reverse(count))
    }

    fn is_on_first_leg(&self, hit: u32, particle_id: u64) -> bool {
        self.rows_of(hit).any(|row| self.particle_ids[row] == particle_id && self.legs[row] == 0)
    }
}

/// Walks along both lists of ids at once. Those of the truth ascend, and those of the hits normally do.
fn rows_of_hits(hit_ids: &[u64], truth_ids: &[u64]) -> Vec<Range<u32>> {
    let mut next = 0;
    let rows_of = |&id: &u64| {
        if truth_ids.get(next) != Some(&id) {
            next = truth_ids.partition_point(|&other| other < id);
        }
        let first = next;
        while truth_ids.get(next) == Some(&id) {
            next += 1;
        }
        first as u32..next as u32
    };
    hit_ids.iter().map(rows_of).collect()
}

/// Finds an id among some that ascend. Most lists count up without gaps, and then this takes no search.
#[inline]
pub(super) fn index_of(ids: &[u64], id: u64) -> Option<usize> {
    let guess = id.wrapping_sub(*ids.first()?) as usize;
    if ids.get(guess) == Some(&id) { Some(guess) } else { ids.binary_search(&id).ok() }
}

/// Judges the tracks of an event in their order by one set of criteria, and remembers what they have found.
pub(super) struct Claims {
    cuts: CriteriaCuts,
    pub is_found: Vec<bool>,
    has_track_on_path: Vec<bool>,
}

impl Claims {
    pub fn new(cuts: CriteriaCuts, particles: usize) -> Self {
        Self { cuts, is_found: vec![false; particles], has_track_on_path: vec![false; particles] }
    }

    #[inline]
    pub fn judge(&mut self, track: &Leading) -> TrackStanding {
        let Some(particle) = track.particle else { return TrackStanding::default() };
        let outcome = match_by(&self.cuts, &track.overlap);
        let standing = TrackStanding {
            is_match: outcome.is_match,
            is_on_path: outcome.is_on_path,
            is_duplicate: outcome.is_on_path && self.has_track_on_path[particle],
            is_finder: outcome.finds && !self.is_found[particle],
        };
        self.has_track_on_path[particle] |= outcome.is_on_path;
        self.is_found[particle] |= outcome.finds;
        standing
    }
}
