//! Compacts the surviving candidates into the output tables.

use helixa_core::hits::Hits;
use helixa_core::results::{Track, TrackHit, TrackHits, Tracks};
use helixa_shaders::ca::tracks as kernels;
use helixa_shaders::physics::constants::MAX_PT;

use crate::ca::duplicates::Survivors;
use crate::ca::fit::{Fit, Fits};
use crate::ca::hit_index::Points;
use crate::ca::quality::Grades;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::physics::lanes;
use crate::prelude::*;

table! {
    /// For each of the [`Candidates`], its rows of the output.
    struct TrackPlaces("track_places") of TrackPlace { tracks: u32, track: u32, hits: u32, first_hit: u32 }
}

/// The stage `tracks`.
pub(crate) struct TrackWriter;

impl Stage for TrackWriter {
    const NAME: &'static str = "tracks";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Points, Candidates, CandidateHits, Fits, Grades, Survivors);
    type Writes = (Tracks, TrackHits);

    fn new(_: &mut Setup) -> Result<Self> {
        Ok(Self)
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, candidates, candidate_hits, fits, grades, survivors) = reads;
        let (tracks, track_hits) = writes;
        let gpu = gpu.recorder();
        let places = &mut TrackPlaces::default();
        gpu.shape_like(places, candidates);
        gpu.for_rows(&kernels::COUNT, candidates).read(candidates).read(survivors).write(places);
        gpu.scan(places, ["tracks", "track"], tracks, None);
        gpu.scan(places, ["hits", "first_hit"], track_hits, None);
        gpu.for_rows(&kernels::PARAMETERS, candidates).read(places).read(fits).read(grades).write(tracks);
        gpu.for_rows(&kernels::HITS, candidates)
            .read(hits)
            .read(points)
            .read(candidates)
            .read(candidate_hits)
            .read(places)
            .read(tracks)
            .write(track_hits);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, candidates, candidate_hits, fits, grades, survivors) = reads;
        let (tracks, track_hits) = writes;
        let kept = &mut *batch.scratch::<Vec<u32>>();
        tracks.clear();
        track_hits.clear();
        for event in 0..candidates.events() {
            let first_hit = hits.event(event).start as u32;
            lanes::filter(kept, candidates.event(event), |row| survivors.is_kept[row] != 0);
            for (track_id, row) in (0..).zip(kept.iter().map(|&row| row as usize)) {
                tracks.push(describe(track_id, candidates.n_hits[row], grades.quality[row], &fits.row(row)));
                for &point in candidate_hits.points(candidates, row) {
                    track_hits.push(TrackHit { track_id, hit: points.source[point as usize] - first_hit });
                }
            }
            tracks.end_event();
            track_hits.end_event();
        }
    }
}

/// Turns a fit into a row of the output, which has the charge, pT and eta in place of q/pT and cot(theta).
fn describe(track_id: u32, n_hits: u32, quality: u32, fit: &Fit) -> Track {
    Track {
        track_id,
        n_hits,
        quality,
        charge: if fit.qopt < 0.0 { -1 } else { 1 },
        pt: 1.0 / fit.qopt.abs().max(1.0 / MAX_PT),
        // This is asinh(cot), in a form that keeps its precision for both signs.
        eta: (fit.cot.abs() + (1.0 + fit.cot * fit.cot).sqrt()).ln().copysign(fit.cot),
        phi: fit.phi,
        d0: fit.d0,
        z0: fit.z0,
        chi2: fit.chi2,
        ndof: fit.ndof,
        var_phi: fit.var_phi,
        cov_phi_d0: fit.cov_phi_d0,
        cov_phi_qopt: fit.cov_phi_qopt,
        var_d0: fit.var_d0,
        cov_d0_qopt: fit.cov_d0_qopt,
        var_qopt: fit.var_qopt,
        var_cot: fit.var_cot,
        cov_cot_z0: fit.cov_cot_z0,
        var_z0: fit.var_z0,
    }
}
