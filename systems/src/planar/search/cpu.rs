//! The search on the CPU, one event at a time. Its twin is `search.wgsl`.

use helixa_core::results::{TrackHit, TrackHits};
use helixa_shaders::planar::cuts::{LineCuts, MAX_LINE_HITS, Trail};
use helixa_shaders::planar::geometry::{Planes, off_beam, station_of_layer};
use helixa_shaders::planar::index::{FreeHit, FreeHits, diamond_angle, first_on, sector_of};
use helixa_shaders::planar::seed::{MAX_SEED_TESTS, is_seeding, propose_line, proposed_hit, rank_of_line, wins_enough};

use super::audit::Auditor;
use super::{Line, LineFinder, Lines, TrailHit};
use crate::audit::Watch;
use crate::planar::view::View;
use crate::prelude::*;

/// The free hits of an event, by station and azimuth.
#[derive(Default)]
pub(super) struct Index {
    firsts: Vec<u32>,
    azimuths: Vec<f32>,
    entries: Vec<FreeHit>,
    /// The place to which each entry moves when hits are taken.
    moved: Vec<u32>,
}

impl FreeHits for Index {
    #[inline(always)]
    fn first_free(&self, sector: u32) -> u32 {
        self.firsts[sector as usize]
    }

    #[inline(always)]
    fn free_azimuth(&self, entry: u32) -> f32 {
        self.azimuths[entry as usize]
    }

    #[inline(always)]
    fn free_hit(&self, entry: u32) -> FreeHit {
        self.entries[entry as usize]
    }
}

impl Index {
    fn retain(&mut self, is_free: impl Fn(u32) -> bool) {
        let mut kept = 0;
        self.moved.clear();
        for entry in 0..self.entries.len() {
            self.moved.push(kept as u32);
            (self.azimuths[kept], self.entries[kept]) = (self.azimuths[entry], self.entries[entry]);
            kept += usize::from(is_free(self.entries[entry].hit));
        }
        self.moved.push(kept as u32);
        self.entries.truncate(kept);
        self.firsts.iter_mut().for_each(|first| *first = self.moved[*first as usize]);
    }
}

pub(super) const EMPTY_TRAIL: Trail = Trail { at_hand: [0; MAX_LINE_HITS as usize], best: [0; MAX_LINE_HITS as usize] };

/// A proposal, whose hits are in the pool. They and its seed count from 0 in the event.
#[derive(Clone, Copy)]
struct Candidate {
    seed: u32,
    first: usize,
    hits: usize,
    score: f32,
    qop: f32,
    rank: u32,
}

/// Working memory, which is kept from event to event.
#[derive(Default)]
pub(super) struct Search {
    index: Index,
    /// Each hit's sector and azimuth, the end of each sector, and the keys by which the hits are sorted.
    places: Vec<(u32, f32)>,
    sector_ends: Vec<u32>,
    keys: Vec<u64>,
    pool: Vec<TrailHit>,
    claims: Vec<u32>,
    is_taken: Vec<bool>,
    candidates: Vec<Candidate>,
    tracks: Vec<Candidate>,
}

impl Search {
    /// Returns false if the hits are too many for the `limit`.
    fn sort_hits<const IS_PLAIN: bool>(
        &mut self,
        view: View<IS_PLAIN>,
        rows: std::ops::Range<usize>,
        limit: &Limit,
    ) -> bool {
        let sectors = view.geometry.layout.stations * view.geometry.layout.sectors;
        self.sector_ends.clear();
        self.sector_ends.resize(sectors as usize + 1, 0);
        self.places.clear();
        for row in rows.clone() {
            let station = station_of_layer(&view, view.hits.layer[row].into());
            let azimuth = diamond_angle(off_beam(&view, view.position(row as u32)));
            let sector =
                if view.station(station).is_searched != 0 { sector_of(&view, station, azimuth) } else { sectors };
            self.sector_ends[sector as usize] += 1;
            self.places.push((sector, azimuth));
        }
        let searched = &self.sector_ends[..sectors as usize];
        if searched.iter().any(|&count| count > limit.per_row) || searched.iter().sum::<u32>() > limit.per_event {
            return false;
        }
        // Each count becomes its sector's start, and grows to its end as the sector is filled.
        let mut earlier = 0;
        self.sector_ends.iter_mut().for_each(|end| earlier += std::mem::replace(end, earlier));
        let Index { firsts, azimuths, entries, .. } = &mut self.index;
        firsts.clear();
        firsts.extend(&self.sector_ends);
        self.keys.resize(rows.len(), 0);
        for (&(sector, azimuth), row) in self.places.iter().zip(rows) {
            let next = &mut self.sector_ends[sector as usize];
            self.keys[*next as usize] = u64::from(azimuth.to_bits()) << u32::BITS | row as u64;
            *next += 1;
        }
        let mut start = 0;
        for &end in &self.sector_ends[..sectors as usize] {
            self.keys[start..end as usize].sort_unstable();
            start = end as usize;
        }
        azimuths.clear();
        azimuths.extend(self.keys[..start].iter().map(|key| f32::from_bits((key >> u32::BITS) as u32)));
        entries.clear();
        entries.extend(
            self.keys[..start].iter().map(|&key| FreeHit { position: view.position(key as u32), hit: key as u32 }),
        );
        true
    }

    /// Returns false once the event has reached its work limit.
    #[inline(never)]
    fn propose<const IS_PLAIN: bool>(
        &mut self,
        finder: &LineFinder,
        view: View<IS_PLAIN>,
        cuts: &LineCuts,
        first_hit: u32,
        notes: &mut Notes,
    ) -> bool {
        self.candidates.clear();
        let mut trail = EMPTY_TRAIL;
        for station in (0..view.geometry.layout.stations).filter(|&station| is_seeding(&view, cuts, station)) {
            for entry in first_on(&view, &self.index, station)..first_on(&view, &self.index, station + 1) {
                let proposal = propose_line(&view, &view, &self.index, &mut trail, cuts, station, entry);
                let row = self.index.free_hit(entry).hit;
                let tests = if proposal.tests < MAX_SEED_TESTS { proposal.tests } else { i32::MAX as u32 };
                if !finder.allowance.covers(notes, view.hits, row as usize, tests as usize) {
                    return false;
                }
                if proposal.hits == 0 {
                    continue;
                }
                let (seed, first, hits) = (row - first_hit, self.pool.len(), proposal.hits as usize);
                let rank = rank_of_line(proposal.score, seed);
                for row in (0..proposal.hits).map(|place| proposed_hit(&view, &mut trail, place)) {
                    self.pool.push(TrailHit { hit: row - first_hit, along: view.position(row).dot(proposal.flight) });
                    let claim = &mut self.claims[(row - first_hit) as usize];
                    *claim = rank.max(*claim);
                }
                self.candidates.push(Candidate { seed, first, hits, score: proposal.score, qop: proposal.qop, rank });
            }
        }
        true
    }

    fn take<'a>(&mut self, cuts: &LineCuts, watch: impl Watch<Auditor<'a>>) {
        for &candidate in &self.candidates {
            let Candidate { seed, first, hits, score, rank, .. } = candidate;
            let trail = &mut self.pool[first..first + hits];
            let is_own = |hit: u32| self.claims[hit as usize] == rank;
            let own = trail.iter().filter(|row| is_own(row.hit)).count();
            let is_track = is_own(seed) && wins_enough(cuts, score, hits as u32, own as u32);
            watch.report(|auditor| {
                auditor.judge_competition(cuts, &Vec::from_iter(trail.iter().map(|row| row.hit)), own, is_track)
            });
            if !is_track {
                continue;
            }
            let mut kept = 0;
            for place in 0..hits {
                if is_own(trail[place].hit) {
                    self.is_taken[trail[place].hit as usize] = true;
                    trail[kept] = trail[place];
                    kept += 1;
                }
            }
            if own >= cuts.min_hits as usize {
                self.tracks.push(Candidate { hits: own, ..candidate });
            }
        }
    }

    pub fn run<'a, const IS_PLAIN: bool>(
        &mut self,
        finder: &LineFinder,
        view: View<IS_PLAIN>,
        event: usize,
        notes: &mut Notes,
        watch: impl Watch<Auditor<'a>>,
    ) {
        let rows = view.hits.event(event);
        let first_hit = rows.start as u32;
        self.tracks.clear();
        self.pool.clear();
        if !self.sort_hits(view, rows.clone(), &finder.limit) {
            return notes.stop(event, finder.limit.note);
        }
        self.is_taken.clear();
        self.is_taken.resize(rows.len(), false);
        for (pass, cuts) in finder.passes.iter().enumerate() {
            self.claims.clear();
            self.claims.resize(rows.len(), 0);
            if pass + 1 == finder.passes.len() {
                watch.report(|auditor| auditor.judge_particles(&self.index, &self.is_taken));
            }
            if !self.propose(finder, view, cuts, first_hit, notes) {
                return self.tracks.clear();
            }
            self.take(cuts, watch);
            self.index.retain(|row| !self.is_taken[(row - first_hit) as usize]);
        }
    }

    /// Appends the tracks of the latest event, in the order of their seeds.
    pub fn write(&mut self, lines: &mut Lines, track_hits: &mut TrackHits) {
        self.tracks.sort_unstable_by_key(|track| track.seed);
        for (&Candidate { first, hits, score, qop, .. }, track_id) in self.tracks.iter().zip(0..) {
            let trail = &mut self.pool[first..first + hits];
            trail.sort_unstable_by(|a, b| a.along.total_cmp(&b.along).then(a.hit.cmp(&b.hit)));
            lines.push(Line { first_hit: track_hits.rows() as u32, n_hits: hits as u32, qop, score });
            trail.iter().for_each(|row| track_hits.push(TrackHit { track_id, hit: row.hit }));
        }
        lines.end_event();
        track_hits.end_event();
    }
}
