//! Fits each track that the search has found. The kernel is in `fit.wgsl`.

use helixa_core::hits::Hits;
use helixa_core::results::{PlaneState, PlaneStates, Track, TrackHits, Tracks};
use helixa_shaders::planar as kernels;
use helixa_shaders::planar::fit::{
    LineFit, LinePerigee, fit_line, is_sound, mixed_covariances, perigee_of_line, position_variances, slope_variances,
};

use super::geometry::{Geometry, PlanarWords};
use super::search::Lines;
use super::view::{TrackRows, View};
use crate::prelude::*;

/// A track is tight if it has this number of hits, and at most this chi2 for each degree of freedom.
const TIGHT_HITS: u32 = 4;
const TIGHT_CHI2: f32 = 5.0;
const FAILED_LINE_FITS: &str = "The fit of some tracks gave numbers that are not finite, so they have their hits, quality 0 \
    and no parameters. If there are many, check the hits' errors and the field.";

/// The columns of the tracks' file that need a field, collisions, and a detector without barrels.
const OF_MOMENTUM: [&str; 8] = ["charge", "pt", "var_qopt", "cov_phi_qopt", "cov_d0_qopt", "qop", "var_qop", "qop0"];
const OF_COLLISIONS: [&str; 7] = ["d0", "z0", "var_d0", "var_z0", "cov_phi_d0", "cov_cot_z0", "cov_d0_qopt"];

constants! {
    struct Grading { tight_hits: u32, tight_chi2: f32, failure_note: u32 }
}

/// The stage `plane_fit`.
pub(super) struct LineFitter {
    geometry: Geometry,
    failure: Note,
}

fn track_of(fit: &LineFit, at: &LinePerigee, n_hits: u32) -> Track {
    let ndof = 2 * n_hits - 4 - u32::from(fit.has_momentum);
    let [var_phi, var_d0, var_qopt] = at.transverse.to_array();
    let [cov_phi_d0, cov_phi_qopt, cov_d0_qopt] = at.transverse_mixed.to_array();
    let [var_cot, cov_cot_z0, var_z0] = at.longitudinal.to_array();
    Track {
        track_id: 0,
        n_hits,
        quality: 1 + u32::from(n_hits >= TIGHT_HITS && fit.chi2 <= TIGHT_CHI2 * ndof as f32),
        charge: at.charge as i32,
        pt: at.pt,
        eta: at.eta,
        phi: at.phi,
        d0: at.d0,
        z0: at.z0,
        chi2: fit.chi2,
        ndof,
        var_phi,
        cov_phi_d0,
        cov_phi_qopt,
        var_d0,
        cov_d0_qopt,
        var_qopt,
        var_cot,
        cov_cot_z0,
        var_z0,
    }
}

fn state_of(fit: &LineFit) -> PlaneState {
    let (first, origin) = (&fit.at_hit, &fit.at_origin);
    let [qop, qop0] = [first.qop, origin.qop].map(|qop| if fit.has_momentum { qop } else { 0.0 });
    let [[x, y], [tx, ty], [tx0, ty0]] = [first.position, first.slopes, origin.slopes].map(Into::into);
    let [var_x, var_y] = position_variances(first).to_array();
    let [[var_tx, var_ty], [var_tx0, var_ty0]] = [first, origin].map(|state| slope_variances(state).to_array());
    let [cov_x_tx, cov_y_ty] = mixed_covariances(first).to_array();
    let (z, var_qop) = (first.z, first.var_qop);
    PlaneState {
        x,
        y,
        z,
        tx,
        ty,
        qop,
        var_x,
        var_y,
        var_tx,
        var_ty,
        var_qop,
        cov_x_tx,
        cov_y_ty,
        tx0,
        ty0,
        qop0,
        var_tx0,
        var_ty0,
    }
}

impl LineFitter {
    fn fit_all<const IS_PLAIN: bool>(
        &self,
        batch: &Batch,
        view: View<IS_PLAIN>,
        lines: &Lines,
        track_hits: &TrackHits,
        (tracks, states): (&mut Tracks, &mut PlaneStates),
    ) {
        for (event, rows) in lines.offsets().ranges().enumerate() {
            let first_of_event = view.hits.event(event).start as u32;
            for (row, track_id) in rows.zip(0..) {
                let n_hits = lines.n_hits[row];
                let in_event = &track_hits.hit[lines.first_hit[row] as usize..][..n_hits as usize];
                let fit = fit_line(&view, &view, &TrackRows { first_of_event, in_event }, n_hits, lines.qop[row]);
                let perigee = perigee_of_line(&view, &fit);
                let (mut track, mut state) = (Track::default(), PlaneState::default());
                if is_sound(&fit, &perigee) {
                    (track, state) = (track_of(&fit, &perigee, n_hits), state_of(&fit));
                } else {
                    batch.add_note(event, self.failure);
                }
                tracks.set(row, Track { track_id, n_hits, ..track });
                states.set(row, state);
            }
        }
    }
}

impl Stage for LineFitter {
    const NAME: &'static str = "plane_fit";
    const ROLE: Role = Role::Tracking;
    type Reads = (PlanarWords, Hits, Lines, TrackHits);
    type Writes = (Tracks, PlaneStates);

    fn new(setup: &mut Setup) -> Result<Self> {
        let geometry = Geometry::set_up(setup)?;
        if !geometry.has_field() {
            setup.omit_columns("tracks", &OF_MOMENTUM);
        }
        if geometry.layout.is_parallel != 0 {
            setup.omit_columns("tracks", &OF_COLLISIONS);
        }
        if geometry.has_barrels {
            setup.omit_columns(
                "tracks",
                &Vec::from_iter(PlaneStates::default().schema().columns.iter().map(|(name, _)| *name)),
            );
        }
        Ok(Self { geometry, failure: setup.note("failed_plane_fits", FAILED_LINE_FITS) })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (words, hits, lines, track_hits) = reads;
        let (tracks, states) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(tracks, lines);
        gpu.shape_like(states, lines);
        let grading = Grading { tight_hits: TIGHT_HITS, tight_chi2: TIGHT_CHI2, failure_note: self.failure.index() };
        let launch = self.geometry.bind(gpu.for_rows(&kernels::FIT_LINES, lines), words, hits, None);
        launch.read(lines).read(track_hits).write(tracks).write(states).notes().constant("grading", &grading);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (_, hits, lines, track_hits) = reads;
        let (tracks, states) = writes;
        tracks.reshape_like(lines);
        states.reshape_like(lines);
        let view = View { geometry: &self.geometry, hits, times: None };
        match view.as_plain() {
            Some(plain) => self.fit_all(batch, plain, lines, track_hits, (tracks, states)),
            None => self.fit_all(batch, view, lines, track_hits, (tracks, states)),
        }
    }
}
