//! Propagates each track through the inner material to the beam, and writes the output tables.

use glam::Vec2;
use helixa_core::results::{Track, TrackHit, TrackHits, Tracks};
use helixa_shaders::physics::constants::TIGHT;
use helixa_shaders::tpc as kernels;
use helixa_shaders::tpc::constants::{MAX_RADIAN_STEPS, MAX_TURN_TO_BEAM};

use super::chamber::Chamber;
use super::grid::Clusters;
use super::loopers::Legs;
use super::merge::Joins;
use super::sector_state::{SectorState, SectorStates};
use super::tracklets::{PieceClusters, Pieces};
use crate::audit::{Audit, Verdict, steps};
use crate::physics::kalman::{Cursor, FieldGrid, INWARDS, Medium, State, TrackCoupling, TrackCouplings, describe};
use crate::prelude::*;
use crate::{FAILED_FITS, couplings_export};

settings! {
    pub struct TpcTrackSettings("tpc_tracks") {
        /// The fewest clusters, not counting outliers, in the fit of a track that is written. Lowering it keeps short
        /// tracks, such as those of particles that decay early, and lets through more clones and fakes.
        min_clusters: u32 = 35, between(5.0, 1000.0);
    }
}

table! {
    /// The GPU's rows of the output for each of the [`Pieces`].
    struct PieceOutputs("piece_outputs") of PieceOutput {
        /// The number of its [`Tracks`], which is 0 or 1, and its row there.
        n_tracks: u32,
        track: u32,
        /// The number of its [`TrackHits`], and the first of them.
        n_hits: u32,
        first_hit: u32,
    }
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
        LENGTH "tpc_tracks.min_clusters" "number of clusters in the fit, without outliers" needs_hits;
        FINITE "failed fit" "the track's parameters or errors at the beam are not finite";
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
    type Reads = (Clusters, Pieces, PieceClusters, FieldGrid, SectorStates, Joins, Legs);
    type Writes = (Tracks, TrackCouplings, TrackHits);

    fn new(setup: &mut Setup) -> Result<Self> {
        let TpcTrackSettings { min_clusters } = setup.settings()?;
        let failed = setup.note("failed_fits", FAILED_FITS);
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
        let (clusters, pieces, members, field, states, joins, legs) = reads;
        let (tracks, couplings, track_hits) = writes;
        let gpu = gpu.recorder();
        let outputs = &mut PieceOutputs::default();
        gpu.shape_like(outputs, pieces);
        gpu.shape_like(couplings, tracks);

        let perigee = self.medium.give(self.chamber.bind(gpu.for_rows(&kernels::PERIGEE, pieces)));
        let perigee = perigee.read(field).read(states).read(joins).read(legs);
        perigee.write(outputs).write(tracks).write(couplings).constant("fitting", &self.fitting).notes();
        gpu.scan(outputs, ["n_tracks", "track"], tracks, None);
        gpu.scan(outputs, ["n_hits", "first_hit"], track_hits, None);
        gpu.fill_pass(&kernels::PERIGEE);

        let hits = gpu.for_rows(&kernels::HITS, pieces).read(clusters).read(pieces).read(members).read(joins);
        hits.read(outputs).read(tracks).write(track_hits);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (clusters, pieces, members, _, states, joins, legs) = reads;
        let (tracks, couplings, track_hits) = writes;
        let notes = &mut **batch.notes();
        tracks.clear();
        couplings.clear();
        track_hits.clear();
        for event in 0..pieces.events() {
            let first_track = tracks.rows();
            let is_stopped = notes.is_stopped(event);
            let is_track = |&piece: &usize| joins.n_hits[piece] != 0 && legs.is_later[piece] == 0 && !is_stopped;
            for piece in pieces.event(event).filter(is_track) {
                let fit = states.row(piece);
                let track_clusters = || members.of_track(pieces, &joins.outer, piece as u32);
                if let Some(audit) = &self.audit {
                    audit.judge(&TRACKS, &clusters.hits(track_clusters()), &self.judge(&fit, joins.n_hits[piece]));
                }
                if !self.fitting.is_long_enough(fit.n_fitted) {
                    continue;
                }
                let track_id = (tracks.rows() - first_track) as u32;
                let Some((track, coupling)) = self.track_at_beam(&fit, track_id, joins.n_hits[piece]) else {
                    notes.add(event, self.failed);
                    continue;
                };
                tracks.push(track);
                couplings.push(coupling);
                let hits = track_clusters().map(|cluster| clusters.source[cluster as usize]);
                hits.for_each(|hit| track_hits.push(TrackHit { track_id, hit }));
            }
            tracks.end_event();
            couplings.end_event();
            track_hits.end_event();
        }
    }

    fn exports() -> Vec<Export> {
        vec![couplings_export()]
    }

    fn cuts() -> &'static [&'static Step] {
        STEPS
    }
}

impl TpcTrackWriter {
    /// Returns a fit's state at its closest approach to the beam.
    fn propagate_to_beam(&self, fit: &SectorState) -> State {
        let medium = &self.medium;
        let mut state = fit.to_global(&self.chamber, Vec2::new(medium.physics.beam_x, medium.physics.beam_y));
        // A track that does not come from the beam can be up to half a turn from its closest approach.
        for _ in 0..MAX_RADIAN_STEPS {
            let turn = state.arc_to(Vec2::ZERO) * state.curvature();
            if turn.abs() > MAX_TURN_TO_BEAM {
                state.advance(medium, turn.signum() / state.curvature());
            }
        }
        Cursor::new(medium, &state, NONE, INWARDS).travel_to_beam(medium, &mut state);
        state
    }

    /// Returns `None` if the result is not finite.
    fn track_at_beam(&self, fit: &SectorState, track_id: u32, n_hits: u32) -> Option<(Track, TrackCoupling)> {
        describe(&self.propagate_to_beam(fit), track_id, n_hits, fit.chi2, fit.n_fitted)
    }

    fn judge(&self, fit: &SectorState, n_hits: u32) -> Verdict {
        let is_long_enough = self.fitting.is_long_enough(fit.n_fitted);
        Verdict::default()
            .test(&LENGTH, is_long_enough, fit.n_fitted as f32, self.fitting.min_clusters as f32)
            .then(|verdict| verdict.demand(&FINITE, self.track_at_beam(fit, 0, n_hits).is_some()))
    }
}
