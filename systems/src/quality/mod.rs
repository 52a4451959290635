//! Grades every fitted candidate.

use helixa_shaders::quality as kernels;

use crate::fit::{Fit, Fits};
use crate::prelude::*;
use crate::walk::Candidates;

/// Not fitted, failed, or outside the cuts.
pub const REJECTED: u32 = 0;
pub const LOOSE: u32 = 1;
pub const TIGHT: u32 = 2;

settings! {
    pub struct QualitySettings("quality") {
        /// A track is loose (1) if chi2/ndof is below this cubic in pT, lowest power first, ...
        max_chi2_polynomial: [f64; 4] = [6.8177776, 7.4609577, -0.8035491, 0.0315399];
        /// ... which is flat above this pT in GeV, and if it passes the following cuts.
        max_chi2_pt: f64 = 10.0, positive;
        /// For three layers, in GeV and mm.
        triplet_min_pt: f64 = 0.5, non_negative;
        triplet_max_d0: f64 = 3.0, positive;
        /// For more layers.
        min_pt: f64 = 0.3, non_negative;
        max_d0: f64 = 5.0, positive;
        /// In mm from the centre of the beam spot. If not set: 3.5 of its widths, and at least 20.
        max_z0: Option<f64> = None, positive;
        /// A loose track is tight (2) if chi2/ndof is below this, ...
        tight_max_chi2: f64 = 5.0, positive;
        /// ... and d0 is within so many of its errors.
        tight_max_d0_sigmas: f64 = 3.0, positive;
    }
}

table! {
    /// One row for each of the [`Candidates`].
    pub struct Grades("grades") of Grade {
        quality: u32,
        /// Of two duplicates, the one with the lower cost stays.
        cost: f32,
    }
}

constants! {
    struct QualityCuts {
        chi2_0: f32,
        chi2_1: f32,
        chi2_2: f32,
        chi2_3: f32,
        max_chi2_pt: f32,
        triplet_min_pt: f32,
        triplet_max_d0: f32,
        min_pt: f32,
        max_d0: f32,
        beam_z: f32,
        max_z0: f32,
        tight_max_chi2: f32,
        tight_max_d0_sigmas: f32,
        failed_note: u32,
    }
}

#[derive(Resource)]
struct Rules {
    cuts: QualityCuts,
    failed: Note,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let settings: QualitySettings = setup.settings()?;
    let failed = setup.note("failed_fits");
    let [chi2_0, chi2_1, chi2_2, chi2_3] = settings.max_chi2_polynomial.map(|term| term as f32);
    let cuts = QualityCuts {
        chi2_0,
        chi2_1,
        chi2_2,
        chi2_3,
        max_chi2_pt: settings.max_chi2_pt as f32,
        triplet_min_pt: settings.triplet_min_pt as f32,
        triplet_max_d0: settings.triplet_max_d0 as f32,
        min_pt: settings.min_pt as f32,
        max_d0: settings.max_d0 as f32,
        beam_z: setup.detector.description.beam.z as f32,
        max_z0: crate::doublets::z0_reach(settings.max_z0, setup.detector) as f32,
        tight_max_chi2: settings.tight_max_chi2 as f32,
        tight_max_d0_sigmas: settings.tight_max_d0_sigmas as f32,
        failed_note: failed.index(),
    };
    setup.table::<Grades>()?.resource(Rules { cuts, failed }).system(grade_candidates)
}

fn grade_candidates(
    InMut(backend): On,
    rules: Res<Rules>,
    candidates: Reads<Candidates>,
    fits: Reads<Fits>,
    mut grades: Writes<Grades>,
) {
    let (candidates, fits, grades) = (*candidates, *fits, &mut **grades);
    match backend {
        Backend::Gpu(gpu) => {
            gpu.shape_like(grades, candidates);
            gpu.for_rows(&kernels::GRADE, candidates)
                .read(candidates)
                .read(fits)
                .write(grades)
                .constant("cuts", &rules.cuts)
                .notes();
        }
        Backend::Cpu(notes) => {
            grades.shape_like(candidates);
            for event in 0..candidates.events() {
                for row in candidates.event(event).filter(|&row| fits.ndof[row] != 0) {
                    let fit = fits.row(row);
                    if is_sound(&fit) {
                        grades.set(
                            row,
                            Grade { quality: quality(&rules.cuts, &fit, candidates.n_layers[row]), cost: fit.d0.abs() },
                        );
                    } else {
                        notes.add(event, rules.failed);
                    }
                }
            }
        }
    }
}

/// Whether every number is finite and every variance positive.
pub(crate) fn is_sound(fit: &Fit) -> bool {
    let variances = [fit.var_phi, fit.var_d0, fit.var_qopt, fit.var_cot, fit.var_z0];
    let rest = [
        fit.chi2,
        fit.phi,
        fit.d0,
        fit.qopt,
        fit.cot,
        fit.z0,
        fit.cov_phi_d0,
        fit.cov_phi_qopt,
        fit.cov_d0_qopt,
        fit.cov_cot_z0,
    ];
    variances.iter().chain(&rest).sum::<f32>().is_finite() && variances.iter().all(|&variance| variance > 0.0)
}

fn quality(cuts: &QualityCuts, fit: &Fit, n_layers: u32) -> u32 {
    let inverse_pt = fit.qopt.abs();
    let pt = 1.0 / inverse_pt.max(1.0 / cuts.max_chi2_pt);
    let chi2 = fit.chi2 / fit.ndof as f32;
    let (min_pt, max_d0) =
        if n_layers == 3 { (cuts.triplet_min_pt, cuts.triplet_max_d0) } else { (cuts.min_pt, cuts.max_d0) };
    let is_loose = chi2 < cuts.chi2_0 + pt * (cuts.chi2_1 + pt * (cuts.chi2_2 + pt * cuts.chi2_3))
        && inverse_pt * min_pt < 1.0
        && fit.d0.abs() < max_d0
        && (fit.z0 - cuts.beam_z).abs() < cuts.max_z0;
    let is_tight = chi2 < cuts.tight_max_chi2 && fit.d0.abs() < cuts.tight_max_d0_sigmas * fit.var_d0.sqrt();
    match (is_loose, is_tight) {
        (false, _) => REJECTED,
        (true, false) => LOOSE,
        (true, true) => TIGHT,
    }
}
