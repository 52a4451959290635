//! Carries each track through the inner material to the beam, and writes the output tables.

use crate::FAILED_FITS;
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
use crate::physics::kalman::{Cursor, FieldGrid, INWARDS, Medium, TrackCoupling, TrackCouplings};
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

#[derive(Resource)]
struct Rules {
    chamber: Chamber,
    medium: Medium,
    fitting: Fitting,
    failed: Note,
    audit: Option<Audit>,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let (TpcTrackSettings { min_clusters }, failed) = (setup.settings()?, setup.note("failed_fits", FAILED_FITS));
    let fitting = Fitting { min_clusters, failed_note: failed.index(), quality: TIGHT };
    let rules = Rules {
        chamber: Chamber::of(setup.detector)?,
        medium: Medium::new(setup)?,
        fitting,
        failed,
        audit: setup.audit_of(STEPS),
    };
    setup.table::<Tracks>()?.table::<TrackCouplings>()?.table::<TrackHits>()?.resource(rules).system(write_tracks)
}

fn write_tracks(
    InMut(backend): On,
    rules: Res<Rules>,
    (clusters, pieces, members, field): (Reads<Clusters>, Reads<Pieces>, Reads<PieceClusters>, Reads<FieldGrid>),
    (rays, joins, legs): (Reads<Rays>, Reads<Joins>, Reads<Legs>),
    (mut tracks, mut couplings, mut track_hits): (Writes<Tracks>, Writes<TrackCouplings>, Writes<TrackHits>),
) {
    let (pieces, joins, medium) = (*pieces, *joins, &rules.medium);
    let (tracks, couplings, track_hits) = (&mut **tracks, &mut **couplings, &mut **track_hits);
    let notes = match backend {
        Backend::Cpu(notes) => notes,
        Backend::Gpu(gpu) => {
            let places = &mut PiecePlaces::default();
            gpu.shape_like(places, pieces);
            gpu.shape_like(couplings, tracks);
            let launch = medium
                .give(rules.chamber.give(gpu.for_rows(&kernels::PERIGEE, pieces)))
                .read(*field)
                .read(*rays)
                .read(joins);
            launch.read(*legs).write(places).write(tracks).write(couplings).constant("fitting", &rules.fitting).notes();
            gpu.scan(places, ["tracks", "track"], tracks, None);
            gpu.scan(places, ["hits", "first_hit"], track_hits, None);
            gpu.fill_pass(&kernels::PERIGEE);
            let launch = gpu.for_rows(&kernels::HITS, pieces).read(*clusters).read(pieces).read(*members).read(joins);
            launch.read(places).read(tracks).write(track_hits);
            return;
        }
    };
    let outputs: [&mut dyn Table; 3] = [tracks, couplings, track_hits];
    outputs.into_iter().for_each(Table::clear);
    for event in 0..pieces.events() {
        let (first_track, is_stopped) = (tracks.rows(), notes.is_stopped(event));
        let is_whole = |&piece: &usize| joins.n_hits[piece] != 0 && legs.is_later[piece] == 0 && !is_stopped;
        for piece in pieces.event(event).filter(is_whole) {
            let track_id = (tracks.rows() - first_track) as u32;
            if !rules.fitting.is_long_enough(rays.n_fitted[piece]) {
                continue;
            }
            let Some((track, coupling)) = at_beam(&rules, &rays.row(piece), track_id, joins.n_hits[piece]) else {
                notes.add(event, rules.failed);
                continue;
            };
            tracks.push(track);
            couplings.push(coupling);
            let own = members.of_track(pieces, &joins.outer, piece as u32);
            own.for_each(|cluster| track_hits.push(TrackHit { track_id, hit: clusters.source[cluster as usize] }));
        }
        let outputs: [&mut dyn Table; 3] = [tracks, couplings, track_hits];
        outputs.into_iter().for_each(Table::end_event);
        if let Some(audit) = &rules.audit {
            for piece in pieces.event(event).filter(is_whole) {
                let (ray, fitting) = (rays.row(piece), &rules.fitting);
                let verdict = Verdict::default()
                    .test(
                        &LENGTH,
                        fitting.is_long_enough(ray.n_fitted),
                        ray.n_fitted as f32,
                        fitting.min_clusters as f32,
                    )
                    .then(|verdict| verdict.demand(&FINITE, at_beam(&rules, &ray, 0, joins.n_hits[piece]).is_some()));
                audit.judge(&TRACKS, &clusters.hits(members.of_track(pieces, &joins.outer, piece as u32)), &verdict);
            }
        }
    }
}

fn at_beam(
    Rules { chamber, medium, .. }: &Rules,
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
    state.describe(track_id, n_hits, ray.chi2, ray.n_fitted)
}
