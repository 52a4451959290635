//! The seeder's settings in the form in which both backends use them, and its work limits.

use std::f64::consts::TAU;

use helixa_core::settings::Settings;
use helixa_shaders::physics::material::Kinematics;

use super::settings::{ConfirmationSettings, RegionSettings, SeedSettings};
use crate::audit::Audit;
use crate::physics::sensors::has_strips;
use crate::prelude::*;

const TOO_MANY_TRIPLETS: &str = "The seed finder tried or found more triplets than its work limits allow. The \
    doublets with the most partners were given up, so seeds are missing in the densest region, or everywhere if the \
    event had to be stopped. Raise `seeds.max_triplets`, `seeds.max_triplets_per_doublet` and \
    `seeds.max_million_tests`, or make fewer triplets with a higher `seeds.min_pt` or a lower `seeds.max_d0`.";
const TOO_MANY_SPACE_POINTS_IN_A_BIN: &str = "A bin of the seed finder's grid held more hits than its work limit \
    allows. Its hits were left out, so the seeds in that bin are missing. Check the input for repeated hits. If the \
    hits are real, raise `seeds.max_points_per_bin`.";
const TOO_MANY_SEED_DOUBLETS: &str = "The seed finder made more doublets (pairs of hits) than its work limits allow. \
    The hits with the most partners were given up, so seeds are missing in the densest region, or everywhere if the \
    event had to be stopped. Raise `seeds.max_doublets` and `seeds.max_doublets_per_hit`, or make fewer doublets with \
    a lower `seeds.max_z0` or `seeds.max_gap`.";

/// A middle hit with at most this many doublets on a side is not in a dense region, so `max_doublets` spares it.
const ORDINARY_DOUBLETS_PER_HIT: u32 = 128;
/// A bottom doublet with at most this many triplets is not in a dense region, so `max_triplets` spares it.
const ORDINARY_TRIPLETS_PER_DOUBLET: u32 = 4;
/// The most bins in azimuth, which is ACTS's `maxPhiBins`.
const MAX_PHI_BINS: f64 = 10_000.0;
/// The most bins in one event's grid, which bounds its memory.
const MAX_BINS: f64 = 1e6;
/// A bottom doublet is charged against `seeds.max_million_tests` in whole multiples of this number of tops.
const TESTS_PER_UNIT: u32 = 256;

constants! {
    /// Lengths are in mm. A field without a comment is the setting of that name.
    pub(super) struct Cuts {
        /// The centre of the beam spot.
        beam_x: f32,
        beam_y: f32,
        beam_z: f32,
        max_r: f32,
        max_z: f32,
        phi_bins: u32,
        z_bins: u32,
        z_bins_per_mm: f32,
        /// The number of bins in azimuth in which a middle point looks for doublets.
        phi_bins_searched: u32,
        /// The number of searched bins that come before the middle point's bin.
        phi_bins_before: u32,
        min_middle_r: f32,
        max_middle_r: f32,
        min_gap: f32,
        max_gap: f32,
        max_z_gap: f32,
        /// The range of z in which a doublet must meet the beam line.
        low_z0: f32,
        high_z0: f32,
        max_cot: f32,
        max_d0: f32,
        beam_cut: u32,
        /// The squared diameter in mm^2 of a track of the lowest pT, times `helix_tolerance`.
        min_diameter2: f32,
        /// The squared scattering angle that is allowed at a momentum of `min_pt`.
        max_kink2: f32,
        /// The squared scattering angle that is allowed, over the squared inverse diameter, in mm^2.
        kink2_per_bend2: f32,
        linear_kinks: u32,
        sweep: u32,
        d0_weight: f32,
        support_weight: f32,
        max_support: u32,
        support_window: f32,
        /// 1 if seed confirmation is enabled.
        confirms: u32,
        z_weight: f32,
        central_z: f32,
        /// The most well supported seeds of a middle point. Without confirmation, every seed counts as one.
        keep_well_supported: u32,
        keep_barely_supported: u32,
        /// The field at the origin times the speed of light, in GeV/mm.
        bending: f32,
    }
}

constants! {
    /// The cuts of seed confirmation in the central or the forward region. [`RegionSettings`] explains them.
    pub(super) struct RegionCuts {
        radius: f32,
        tops_outside: u32,
        tops_inside: u32,
        max_d0: f32,
        min_bottom_r: f32,
        max_z0: f32,
    }
}

constants! {
    pub(super) struct SeedingLayer { is_barrel: u32, is_used: u32 }
}

pub(super) struct Config {
    pub cuts: Cuts,
    /// The central region, and then the forward one.
    pub regions: [RegionCuts; 2],
    pub layers: Vec<SeedingLayer>,
    pub bin_ration: Ration,
    pub doublet_ration: Ration,
    pub triplet_ration: Ration,
    /// The work limit on the pairs of doublets that are tested.
    pub allowance: Allowance,
    pub audit: Option<(Audit, SeedSettings)>,
}

impl Config {
    pub fn new(setup: &mut Setup) -> Result<Self> {
        let seeds: SeedSettings = setup.settings()?;
        let confirmation: ConfirmationSettings = setup.settings()?;
        // Both regions have one type, whose errors name the central region.
        let as_forward = |error: Error| Error::input(error.to_string().replace(".central.", ".forward."));
        confirmation.central.validate()?;
        confirmation.forward.validate().map_err(as_forward)?;
        let cuts = Cuts::new(setup.detector, &seeds, &confirmation)?;
        let layers = setup.detector.layers.iter().map(|layer| SeedingLayer {
            is_barrel: layer.is_barrel.into(),
            is_used: (seeds.strips || !has_strips(&layer.sensor)).into(),
        });
        let layers = layers.collect();
        let too_many_triplets = setup.note("too_many_triplets", TOO_MANY_TRIPLETS);
        let too_many_points = setup.note("too_many_space_points_in_a_bin", TOO_MANY_SPACE_POINTS_IN_A_BIN);
        let too_many_doublets = setup.note("too_many_seed_doublets", TOO_MANY_SEED_DOUBLETS);
        let limit = |per_row, per_event, note| Limit { per_row, per_event, note };
        Ok(Self {
            cuts,
            regions: [&confirmation.central, &confirmation.forward].map(RegionCuts::new),
            layers,
            bin_ration: limit(seeds.max_points_per_bin, u32::MAX, too_many_points).sparing(0),
            doublet_ration: limit(seeds.max_doublets_per_hit, seeds.max_doublets, too_many_doublets)
                .sparing(ORDINARY_DOUBLETS_PER_HIT),
            triplet_ration: limit(seeds.max_triplets_per_doublet, seeds.max_triplets, too_many_triplets)
                .sparing(ORDINARY_TRIPLETS_PER_DOUBLET),
            allowance: setup.allowance(seeds.max_million_tests, TESTS_PER_UNIT, too_many_triplets),
            audit: setup.audit().map(|audit| (audit, seeds)),
        })
    }
}

impl Cuts {
    fn new(detector: &Detector, seeds: &SeedSettings, confirmation: &ConfirmationSettings) -> Result<Self> {
        let beam = &detector.description.beam;
        let bending = detector.bending();
        let diameter = 2.0 * seeds.min_pt / bending.abs();
        check_ranges(seeds, diameter)?;
        let phi_bins = TAU * f64::from(seeds.bins_per_deflection) / largest_deflection(seeds, diameter);
        let phi_bins = phi_bins.ceil().min(MAX_PHI_BINS);
        // A bin is at least as long in z as the steepest and longest doublet, so one neighbour on each side suffices.
        let z_bins = 2.0 * seeds.max_z / (seeds.max_cot * seeds.max_gap);
        let z_bins = z_bins.floor().clamp(1.0, (MAX_BINS / phi_bins).floor());
        // The seeder knows no mass. For a massless particle of 1 GeV, the scattering angle equals its product with p.
        let angle_times_p = f64::from(Kinematics::new(1.0, 0.0, 0.0).scattering_variance(seeds.material as f32)).sqrt();
        // In GeV rad. A track of diameter D has pT = bending D / 2, which turns this into the two limits on the kink.
        let max_kink_times_p = seeds.scattering_sigmas * angle_times_p;
        let pool =
            |size: u32| if confirmation.enabled { size.min(seeds.seeds_per_middle) } else { seeds.seeds_per_middle };
        Ok(Self {
            beam_x: beam.x as f32,
            beam_y: beam.y as f32,
            beam_z: beam.z as f32,
            max_r: seeds.max_r as f32,
            max_z: seeds.max_z as f32,
            phi_bins: phi_bins as u32,
            z_bins: z_bins as u32,
            z_bins_per_mm: (0.5 * z_bins / seeds.max_z) as f32,
            phi_bins_searched: (2 * seeds.neighbour_bins + 1).min(phi_bins as u32),
            phi_bins_before: seeds.neighbour_bins.min(phi_bins as u32),
            min_middle_r: seeds.min_middle_r as f32,
            max_middle_r: seeds.max_middle_r as f32,
            min_gap: seeds.min_gap as f32,
            max_gap: seeds.max_gap as f32,
            max_z_gap: seeds.max_z_gap.map_or(f32::MAX, |gap| gap as f32),
            low_z0: (beam.z - seeds.max_z0) as f32,
            high_z0: (beam.z + seeds.max_z0) as f32,
            max_cot: seeds.max_cot as f32,
            max_d0: seeds.max_d0 as f32,
            beam_cut: seeds.beam_cut.into(),
            min_diameter2: (seeds.helix_tolerance * diameter * diameter) as f32,
            max_kink2: (max_kink_times_p / seeds.min_pt).powi(2) as f32,
            kink2_per_bend2: (2.0 * max_kink_times_p / bending).powi(2) as f32,
            linear_kinks: seeds.linear_kinks.into(),
            sweep: seeds.sweep.into(),
            d0_weight: seeds.d0_weight as f32,
            support_weight: seeds.support_weight as f32,
            max_support: seeds.max_support,
            support_window: seeds.support_window as f32,
            confirms: confirmation.enabled.into(),
            z_weight: confirmation.z_weight as f32,
            central_z: confirmation.central_z as f32,
            keep_well_supported: pool(confirmation.well_supported),
            keep_barely_supported: pool(confirmation.barely_supported),
            bending: bending as f32,
        })
    }
}

impl RegionCuts {
    fn new(region: &RegionSettings) -> Self {
        Self {
            radius: region.radius as f32,
            tops_outside: region.tops_outside,
            tops_inside: region.tops_inside,
            max_d0: region.max_d0 as f32,
            min_bottom_r: region.min_bottom_r as f32,
            max_z0: region.max_z0 as f32,
        }
    }
}

/// Refuses settings that contradict each other. `diameter` is that of a track of the lowest pT, in mm.
fn check_ranges(seeds: &SeedSettings, diameter: f64) -> Result<()> {
    let SeedSettings { min_pt, max_r, min_gap, max_gap, min_middle_r, max_middle_r, .. } = *seeds;
    let refuse = |key: &str, cause: &str| Err(Error::input(format!("setting `{key}`: {cause}")));
    if !diameter.is_finite() {
        return refuse("field.uniform", "the field is 0 T at the origin, but seeding needs a field to cut on pT");
    }
    if max_r > diameter {
        let cause = format!(
            "a track of `seeds.min_pt` = {min_pt} GeV turns back at a radius of {diameter:.0} mm and never reaches \
            {max_r} mm; lower `seeds.max_r` or raise `seeds.min_pt`"
        );
        return refuse("seeds.max_r", &cause);
    }
    if min_gap > max_gap {
        let cause = format!("{min_gap} mm is above `seeds.max_gap` = {max_gap} mm, so no doublet could pass");
        return refuse("seeds.min_gap", &cause);
    }
    if min_middle_r > max_middle_r.min(max_r) {
        let cause = format!(
            "{min_middle_r} mm is above `seeds.max_middle_r` = {max_middle_r} mm or `seeds.max_r` = {max_r} mm, so \
            no hit could be the middle of a seed"
        );
        return refuse("seeds.min_middle_r", &cause);
    }
    Ok(())
}

/// The difference in azimuth between the hits of a doublet, in rad, for which ACTS sizes its bins.
///
/// A track of this `diameter` from the beam reaches the radius r at asin(r / diameter) from its first direction. An
/// impact parameter d0 adds asin(d0 / r). Both are evaluated for the longest doublet at the outer edge of the grid.
fn largest_deflection(seeds: &SeedSettings, diameter: f64) -> f64 {
    let by_field = |r: f64| (r / diameter).asin();
    let by_d0 = |r: f64| (seeds.max_d0 / r).min(1.0).asin();
    let outer = seeds.max_r;
    let inner = seeds.max_r - seeds.max_gap;
    if inner > 0.0 { by_field(outer) - by_field(inner) + by_d0(inner) - by_d0(outer) } else { by_field(outer) }
}
