//! The search for secondary vertices on the CPU.

use std::ops::Range;

use glam::{Vec2, Vec3};
use helixa_core::results::{SecondaryTrack, SecondaryVertex, Tracks, VertexPoints, Vertices};
use helixa_shaders::vertexing::perigee::{Perigee, approach};
use helixa_shaders::vertexing::point_fit::FittedPoint;
use helixa_shaders::vertexing::secondary_vertices::event::{DecayEvent, NO_ROW, Pairing};
use helixa_shaders::vertexing::secondary_vertices::gather::{FoundDecay, decay_of, pair_to_join};
use helixa_shaders::vertexing::secondary_vertices::pairs::best_pairing;

use super::SecondaryVertexFinder;
use crate::prelude::*;
use crate::vertexing::points::primary_at;
use crate::vertexing::{perigee_of, rows_of_hits};

/// What the steps have found for one track so far.
#[derive(Clone, Copy, Default)]
struct Progress {
    apartness: f32,
    first_arc: f32,
    v0_partner: u32,
    partner: u32,
    joined: u32,
}

/// One event. Its tracks and primary vertices are numbered from 0.
struct Search<'a> {
    finder: &'a SecondaryVertexFinder,
    primaries: Vec<(FittedPoint, f32)>,
    charges: &'a [i32],
    perigees: Vec<Perigee>,
    progress: Vec<Progress>,
    pairings: Vec<Pairing>,
}

pub(super) fn compute(
    finder: &SecondaryVertexFinder,
    reads: Refs<<SecondaryVertexFinder as Stage>::Reads>,
    writes: Muts<<SecondaryVertexFinder as Stage>::Writes>,
    notes: &mut Notes,
) {
    let (hits, tracks, couplings, track_hits, impacts, primaries, points) = reads;
    let (vertices, members) = writes;
    let SecondaryVertexFinder { beam, cuts, .. } = finder;
    vertices.clear();
    members.clear();
    for event in 0..tracks.events() {
        let mut rows = tracks.event(event);
        if rows.len() > cuts.max_tracks as usize {
            notes.add(event, finder.too_many_tracks);
            rows.end = rows.start;
        }
        let mut search = Search::new(finder, (tracks, rows.clone()), (primaries, points), event);
        for (row, track_id) in rows.zip(0..) {
            let track = perigee_of(beam, tracks, couplings, row);
            let hit =
                hits.event(event).start + track_hits.hit[rows_of_hits(track_hits, event, track_id).start] as usize;
            let first_arc = approach(&track, Vec3::new(hits.x[hit] - beam.x, hits.y[hit] - beam.y, 0.0)).arc;
            let impact = impacts.row(row);
            let chi2 = impact.ip_d0.powi(2) / impact.var_ip_d0 + impact.ip_z0.powi(2) / impact.var_ip_z0;
            let apartness = Some(chi2).filter(|chi2| chi2.is_finite());
            search.perigees.push(track);
            search.progress.push(Progress { apartness: apartness.unwrap_or(-1.0), first_arc, ..Progress::default() });
        }
        search.pair_and_join();
        let all = 0..search.end_of_tracks();
        let decays = all.clone().map(|seed| (seed, decay_of(&search, beam, cuts, seed)));
        for ((seed, found), vertex_id) in decays.filter(|(_, found)| found.tracks > 0).zip(0..) {
            vertices.push(as_row(finder, vertex_id, &found));
            let own = all.clone().filter(|&track_id| search.joined(track_id) == seed);
            own.for_each(|track_id| members.push(SecondaryTrack { vertex_id, track_id }));
        }
        vertices.end_event();
        members.end_event();
    }
}

fn as_row(finder: &SecondaryVertexFinder, vertex_id: u32, found: &FoundDecay) -> SecondaryVertex {
    let FoundDecay { point, mass, pdg, .. } = *found;
    let [x, y, z] = (point.position + Vec3::new(finder.beam.x, finder.beam.y, 0.0)).to_array();
    let [px, py, pz] = found.momentum.to_array();
    let [var_x, var_y, var_z] = point.covariance.diagonal.to_array();
    let [cov_xy, cov_xz, cov_yz] = point.covariance.mixed.to_array();
    let (chi2, n_tracks, primary_id) = (point.chi2, found.tracks, found.primary.cast_signed());
    SecondaryVertex {
        vertex_id,
        x,
        y,
        z,
        chi2,
        mass,
        n_tracks,
        pdg,
        primary_id,
        px,
        py,
        pz,
        var_x,
        var_y,
        var_z,
        cov_xy,
        cov_xz,
        cov_yz,
    }
}

impl<'a> Search<'a> {
    fn new(
        finder: &'a SecondaryVertexFinder,
        (tracks, rows): (&'a Tracks, Range<usize>),
        (vertices, points): (&Vertices, &VertexPoints),
        event: usize,
    ) -> Self {
        let primary = |row| (primary_at(&finder.beam, vertices, points, row), (vertices.ndof[row] + 1) as f32);
        Self {
            finder,
            primaries: vertices.event(event).map(primary).collect(),
            pairings: vec![Pairing::default(); rows.len()],
            charges: &tracks.charge[rows],
            perigees: Vec::new(),
            progress: Vec::new(),
        }
    }

    fn pair_and_join(&mut self) {
        let SecondaryVertexFinder { beam, cuts, .. } = self.finder;
        for seeks_v0 in [true, false] {
            for row in 0..self.progress.len() {
                let pairing = best_pairing(self, beam, cuts, row as u32, seeks_v0);
                let Progress { v0_partner, partner, .. } = &mut self.progress[row];
                *(if seeks_v0 { v0_partner } else { partner }) = pairing.partner;
                if pairing.partner != NO_ROW {
                    self.pairings[row] = pairing;
                }
            }
        }
        for row in 0..self.progress.len() {
            self.progress[row].joined = pair_to_join(self, cuts, row as u32);
        }
    }
}

impl DecayEvent for Search<'_> {
    fn first_track(&self) -> u32 {
        0
    }

    fn end_of_tracks(&self) -> u32 {
        self.perigees.len() as u32
    }

    fn first_primary(&self) -> u32 {
        0
    }

    fn end_of_primaries(&self) -> u32 {
        self.primaries.len() as u32
    }

    fn primary(&self, row: u32) -> FittedPoint {
        self.primaries[row as usize].0
    }

    fn primary_tracks(&self, row: u32) -> f32 {
        self.primaries[row as usize].1
    }

    fn perigee(&self, row: u32) -> Perigee {
        self.perigees[row as usize]
    }

    fn charge(&self, row: u32) -> i32 {
        self.charges[row as usize]
    }

    fn apartness(&self, row: u32) -> f32 {
        self.progress[row as usize].apartness
    }

    fn first_arc(&self, row: u32) -> f32 {
        self.progress[row as usize].first_arc
    }

    fn v0_partner(&self, row: u32) -> u32 {
        self.progress[row as usize].v0_partner
    }

    fn pair_partner(&self, row: u32) -> u32 {
        self.progress[row as usize].partner
    }

    fn pairing(&self, row: u32) -> Pairing {
        self.pairings[row as usize]
    }

    fn joined(&self, row: u32) -> u32 {
        self.progress[row as usize].joined
    }

    fn distance_to_material(&self, radius: f32, z: f32) -> f32 {
        let point = Vec2::new(radius, z);
        let corners = self
            .finder
            .material
            .iter()
            .map(|part| (Vec2::new(part.min_r, part.min_z), Vec2::new(part.max_r, part.max_z)));
        corners.map(|(low, high)| point.distance(point.clamp(low, high))).fold(1e9, f32::min)
    }
}
