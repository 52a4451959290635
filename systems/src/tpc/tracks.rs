//! Carries each track through the inner material to the beam, and writes the output tables.

use crate::{FAILED_FITS, couplings_export};
use glam::Vec2;
use helixa_shaders::tpc as kernels;

use super::chamber::Chamber;
use super::grid::Clusters;
use super::loopers::Legs;
use super::merge::{Joins, Rays};
use super::ray::Ray;
use super::tracklets::{PieceClusters, Pieces};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::quality::TIGHT;
use crate::physics::kalman::{Cursor, FieldGrid, INWARDS, Medium, TrackCoupling, TrackCouplings, describe};
use crate::prelude::*;
use helixa_core::results::{Track, TrackHit, TrackHits, Tracks};

/// A track that does not come from the beam is first moved a radian at a time, at most so often.
const LONG_STEPS: usize = 4;

settings! {
    pub struct TpcTrackSettings("tpc_tracks") {
        /// Fewest clusters that the fit of a track has used.
        min_clusters: u32 = 35, between(5.0, 1000.0);
    }
}

table! {
    /// For each of the [`Pieces`], its rows of the output.
    struct PiecePlaces("piece_places") of PiecePlace { tracks: u32, track: u32, hits: u32, first_hit: u32 }
}

constants! {
    struct Fitting { min_clusters: u32, failed_note: u32, quality: u32 }
}

impl Fitting {
    fn is_long_enough(&self, fitted: u32) -> bool {
        fitted >= self.min_clusters
    }
}

steps! { "tpc_tracks":
    TRACKS "tracks" {
        LENGTH "tpc_tracks.min_clusters" "clusters in the fit" needs_hits;
        FINITE "failed fit" "the fit is not finite";
    }
}

/// The stage `tpc_tracks`.
pub(crate) struct TpcTrackWriter {
    chamber: Chamber,
    medium: Medium,
    fitting: Fitting,
    failed: Note,
    audit: Option<Audit>,
}

impl Stage for TpcTrackWriter {
    const NAME: &'static str = "tpc_tracks";
    const ROLE: Role = Role::Tracking;
    type Reads = (Clusters, Pieces, PieceClusters, FieldGrid, Rays, Joins, Legs);
    type Writes = (Tracks, TrackCouplings, TrackHits);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (TpcTrackSettings { min_clusters }, failed) = (setup.settings()?, setup.note("failed_fits", FAILED_FITS));
        let fitting = Fitting { min_clusters, failed_note: failed.index(), quality: TIGHT };
        Ok(Self {
            chamber: Chamber::of(setup.detector)?,
            medium: Medium::new(setup)?,
            fitting,
            failed,
            audit: setup.audit(),
        })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (clusters, pieces, members, field, rays, joins, legs) = reads;
        let (tracks, couplings, track_hits) = writes;
        let gpu = gpu.recorder();
        let medium = &self.medium;
        let places = &mut PiecePlaces::default();
        gpu.shape_like(places, pieces);
        gpu.shape_like(couplings, tracks);
        let launch =
            medium.give(self.chamber.give(gpu.for_rows(&kernels::PERIGEE, pieces))).read(field).read(rays).read(joins);
        launch.read(legs).write(places).write(tracks).write(couplings).constant("fitting", &self.fitting).notes();
        gpu.scan(places, ["tracks", "track"], tracks, None);
        gpu.scan(places, ["hits", "first_hit"], track_hits, None);
        gpu.fill_pass(&kernels::PERIGEE);
        let launch = gpu.for_rows(&kernels::HITS, pieces).read(clusters).read(pieces).read(members).read(joins);
        launch.read(places).read(tracks).write(track_hits);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (clusters, pieces, members, _, rays, joins, legs) = reads;
        let (tracks, couplings, track_hits) = writes;
        let notes = &mut **batch.notes();
        let outputs: [&mut dyn Table; 3] = [tracks, couplings, track_hits];
        outputs.into_iter().for_each(Table::clear);
        for event in 0..pieces.events() {
            let (first_track, is_stopped) = (tracks.rows(), notes.is_stopped(event));
            let is_whole = |&piece: &usize| joins.n_hits[piece] != 0 && legs.is_later[piece] == 0 && !is_stopped;
            for piece in pieces.event(event).filter(is_whole) {
                let track_id = (tracks.rows() - first_track) as u32;
                if !self.fitting.is_long_enough(rays.n_fitted[piece]) {
                    continue;
                }
                let Some((track, coupling)) = at_beam(self, &rays.row(piece), track_id, joins.n_hits[piece]) else {
                    notes.add(event, self.failed);
                    continue;
                };
                tracks.push(track);
                couplings.push(coupling);
                let own = members.of_track(pieces, &joins.outer, piece as u32);
                own.for_each(|cluster| track_hits.push(TrackHit { track_id, hit: clusters.source[cluster as usize] }));
            }
            let outputs: [&mut dyn Table; 3] = [tracks, couplings, track_hits];
            outputs.into_iter().for_each(Table::end_event);
            if let Some(audit) = &self.audit {
                for piece in pieces.event(event).filter(is_whole) {
                    let (ray, fitting) = (rays.row(piece), &self.fitting);
                    let verdict = Verdict::default()
                        .test(
                            &LENGTH,
                            fitting.is_long_enough(ray.n_fitted),
                            ray.n_fitted as f32,
                            fitting.min_clusters as f32,
                        )
                        .then(|verdict| verdict.demand(&FINITE, at_beam(self, &ray, 0, joins.n_hits[piece]).is_some()));
                    audit.judge(
                        &TRACKS,
                        &clusters.hits(members.of_track(pieces, &joins.outer, piece as u32)),
                        &verdict,
                    );
                }
            }
        }
    }

    fn exports() -> Vec<Export> {
        vec![couplings_export()]
    }

    fn cuts() -> &'static [&'static Step] {
        STEPS
    }
}

fn at_beam(
    TpcTrackWriter { chamber, medium, .. }: &TpcTrackWriter,
    ray: &Ray,
    track_id: u32,
    n_hits: u32,
) -> Option<(Track, TrackCoupling)> {
    let mut state = ray.state(chamber, Vec2::new(medium.physics.beam_x, medium.physics.beam_y));
    for _ in 0..LONG_STEPS {
        let turn = state.arc_to(Vec2::ZERO) * state.curvature();
        if turn.abs() > 1.5 {
            state.advance(medium, turn.signum() / state.curvature());
        }
    }
    Cursor::new(medium, &state, NONE, INWARDS).travel_to_beam(medium, &mut state);
    describe(&state, track_id, n_hits, ray.chi2, ray.n_fitted)
}
