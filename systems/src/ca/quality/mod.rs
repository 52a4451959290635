//! Grades every fitted candidate as rejected, loose or tight.

mod audit;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use helixa_shaders::ca::quality as kernels;
use helixa_shaders::ca::walk::constants::TRIPLET;
pub use helixa_shaders::physics::constants::{LOOSE, REJECTED, TIGHT};

use crate::FAILED_FITS;
use crate::audit::Audit;
use crate::ca::fit::Fits;
use crate::ca::hit_index::Points;
use crate::ca::walk::{CandidateHits, Candidates};
use crate::physics::lanes::{self, Floats, LANES, Mask, Test, Words, load};
use crate::prelude::*;

settings! {
    pub struct QualitySettings("quality") {
        /// Coefficients of the cubic in pT (in GeV), lowest power first, that gives the largest chi2/ndof of a track.
        /// The default allows 10.4 at 0.5 GeV, 13.5 at 1 GeV and 32.6 at 10 GeV. Raising the limit keeps more badly
        /// fitted tracks, real and fake.
        max_chi2_polynomial: [f64; 4] = [6.8177776, 7.4609577, -0.8035491, 0.0315399];
        /// Transverse momentum in GeV above which the limit from `max_chi2_polynomial` stays constant.
        max_chi2_pt: f64 = 10.0, positive;
        /// Lowest fitted transverse momentum in GeV of a track with three layers. Lowering it keeps softer triplets,
        /// many of which are fakes.
        triplet_min_pt: f64 = 0.5, non_negative;
        /// Largest fitted distance from the beam, |d0| in mm, of a track with three layers. Raising it keeps more
        /// displaced triplets, many of which are fakes.
        triplet_max_d0: f64 = 3.0, positive;
        /// Lowest fitted transverse momentum in GeV of a track with four or more layers. Lowering it keeps softer
        /// tracks, if the doublets and links let them through.
        min_pt: f64 = 0.3, non_negative;
        /// Largest fitted distance from the beam, |d0| in mm, of a track with four or more layers. Raising it keeps
        /// more displaced tracks, if the links let them through.
        max_d0: f64 = 5.0, positive;
        /// Largest distance in mm between a track's fitted z0 and the centre of the beam spot. Raise it together with
        /// `doublets.max_z0` to keep tracks from further out. If it is not set, it is 3.5 standard deviations of the
        /// beam spot in z, and at least 20 mm.
        max_z0: Option<f64> = None, positive;
        /// Largest chi2/ndof of a track that is graded tight (quality 2) and not loose (quality 1). Lowering it makes
        /// the tight tracks fewer and purer. It removes no track.
        tight_max_chi2: f64 = 5.0, positive;
        /// Largest |d0|, in units of its uncertainty, of a track that is graded tight (quality 2) and not loose
        /// (quality 1). Lowering it makes the tight tracks fewer and purer. It removes no track.
        tight_max_d0_sigmas: f64 = 3.0, positive;
    }
}

table! {
    /// One row for each of the [`Candidates`].
    pub struct Grades("grades") of Grade {
        /// It is [`REJECTED`], [`LOOSE`] or [`TIGHT`]. A candidate that was not fitted is rejected.
        quality: u32,
        /// The track's |d0| in mm. Of two duplicates, the one with the lower cost stays.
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

/// The stage `quality`.
pub(crate) struct Grader {
    cuts: QualityCuts,
    failed: Note,
    audit: Option<Audit>,
}

impl Stage for Grader {
    const NAME: &'static str = "quality";
    const ROLE: Role = Role::Tracking;
    type Reads = (Points, Candidates, CandidateHits, Fits);
    type Writes = (Grades,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: QualitySettings = setup.settings()?;
        let failed = setup.note("failed_fits", FAILED_FITS);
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
            max_z0: crate::ca::doublets::z0_half_range(settings.max_z0, setup.detector) as f32,
            tight_max_chi2: settings.tight_max_chi2 as f32,
            tight_max_d0_sigmas: settings.tight_max_d0_sigmas as f32,
            failed_note: failed.index(),
        };
        let audit = setup.audit();
        Ok(Self { cuts, failed, audit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (_, candidates, _, fits) = reads;
        let (grades,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(grades, candidates);
        gpu.for_rows(&kernels::GRADE, candidates)
            .read(candidates)
            .read(fits)
            .write(grades)
            .constant("cuts", &self.cuts)
            .notes();
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (points, candidates, hits, fits) = reads;
        let (grades,) = writes;
        let notes = &mut **batch.notes();
        grades.reshape_like(candidates);
        dispatch!(Level::new(), simd => for event in 0..candidates.events() {
            let rows = candidates.event(event);
            for start in rows.clone().step_by(LANES) {
                let failed = grade_block(simd, &self.cuts, candidates, fits, start, grades);
                let count = lanes::first_bits(failed, rows.end - start).count_ones();
                (0..count).for_each(|_| notes.add(event, self.failed));
            }
        });
        if let Some(audit) = &self.audit {
            audit::run(audit, &self.cuts, (points, candidates, hits), fits);
        }
    }

    fn cuts() -> &'static [&'static Step] {
        audit::STEPS
    }
}

/// Grades one SIMD block of candidates from the row `start`, and returns those whose fit has failed.
#[inline(always)]
fn grade_block<S: Simd>(
    simd: S,
    cuts: &QualityCuts,
    candidates: &Candidates,
    fits: &Fits,
    start: usize,
    grades: &mut Grades,
) -> Mask<S> {
    let ndof: Words<S> = lanes::read(simd, &fits.ndof, start);
    let is_fitted = ndof.simd_gt(0);
    let is_valid = is_valid_fit(simd, fits, start);
    let [by_chi2, by_pt, by_d0, by_z0] = loose_tests(simd, cuts, candidates, fits, start);
    let is_loose = by_chi2.passes & by_pt.passes & by_d0.passes & by_z0.passes;
    let (chi2, d0) = (by_chi2.value, by_d0.value);
    let is_tight = chi2.simd_lt(cuts.tight_max_chi2)
        & d0.simd_lt(cuts.tight_max_d0_sigmas * load(simd, &fits.var_d0, start).sqrt());
    let grade = is_tight.select(Words::splat(simd, TIGHT), Words::splat(simd, LOOSE));
    let is_graded = is_fitted & is_valid;
    lanes::store((is_graded & is_loose).select(grade, Words::splat(simd, REJECTED)), &mut grades.quality, start);
    lanes::store(is_graded.select(d0, Floats::splat(simd, 0.0)), &mut grades.cost, start);
    is_fitted & !is_valid
}

/// Returns the tests on chi2/ndof, pT, d0 and z0 that a loose track must pass.
///
/// Their form and defaults are Patatrack's (Bocci et al., Front. Big Data 3, 2020), and are empirical. The limit on
/// chi2 rises with pT, where scattering no longer hides the tails of the hit errors. A triplet has one degree of
/// freedom, so its chi2 rejects few fakes, and it has its own limits on pT and d0.
#[inline(always)]
fn loose_tests<S: Simd>(
    simd: S,
    cuts: &QualityCuts,
    candidates: &Candidates,
    fits: &Fits,
    start: usize,
) -> [Test<S>; 4] {
    let inverse_pt = load(simd, &fits.qopt, start).abs();
    let ndof: Words<S> = lanes::read(simd, &fits.ndof, start);
    let pt = 1.0 / inverse_pt.max(1.0 / cuts.max_chi2_pt);
    let max_chi2 = cuts.chi2_0 + pt * (cuts.chi2_1 + pt * (cuts.chi2_2 + pt * cuts.chi2_3));
    let is_triplet = lanes::read::<S, Words<S>>(simd, &candidates.n_layers, start).simd_eq(TRIPLET);
    let min_pt = is_triplet.select(Floats::splat(simd, cuts.triplet_min_pt), Floats::splat(simd, cuts.min_pt));
    let max_d0 = is_triplet.select(Floats::splat(simd, cuts.triplet_max_d0), Floats::splat(simd, cuts.max_d0));
    [
        Test::below(load(simd, &fits.chi2, start) / ndof.to_float::<Floats<S>>(), max_chi2),
        Test { passes: (inverse_pt * min_pt).simd_lt(1.0), value: 1.0 / inverse_pt, limit: min_pt },
        Test::below(load(simd, &fits.d0, start).abs(), max_d0),
        Test::below((load(simd, &fits.z0, start) - cuts.beam_z).abs(), Floats::splat(simd, cuts.max_z0)),
    ]
}

/// Tests that all numbers of a fit are finite and all its variances positive. One NaN or infinity spoils the sum.
#[inline(always)]
pub(crate) fn is_valid_fit<S: Simd>(simd: S, fits: &Fits, start: usize) -> Mask<S> {
    let mut sum = Floats::splat(simd, 0.0);
    let mut is_positive = Mask::splat(simd, true);
    for variance in [&fits.var_phi, &fits.var_d0, &fits.var_qopt, &fits.var_cot, &fits.var_z0] {
        let variance = load(simd, variance, start);
        sum += variance;
        is_positive &= variance.simd_gt(0.0);
    }
    let covariances = [&fits.cov_phi_d0, &fits.cov_phi_qopt, &fits.cov_d0_qopt, &fits.cov_cot_z0];
    for column in [&fits.chi2, &fits.phi, &fits.d0, &fits.qopt, &fits.cot, &fits.z0].into_iter().chain(covariances) {
        sum += load(simd, column, start);
    }
    sum.is_finite() & is_positive
}
