//! The grid seeder's settings, and their form for the kernels.

use std::f64::consts::TAU;

use helixa_core::settings::Settings;

use crate::audit::Audit;
use crate::physics::kalman::highland2;
use crate::physics::sensors::has_strips;
use crate::prelude::*;

const TOO_MANY_TRIPLETS: &str = "The seed finder's search for triplets passed a work limit, so the event was given up \
    and has no seeds or tracks. Raise `seeds.max_triplets`, `seeds.max_triplets_per_doublet` or \
    `seeds.max_million_tests`.";
const TOO_MANY_SPACE_POINTS_IN_A_BIN: &str = "One bin of the seed finder's grid held more hits than the work limit \
    allows, so the event was given up and has no seeds or tracks. If the hits are real, raise \
    `seeds.max_points_per_bin`.";
const TOO_MANY_SEED_DOUBLETS: &str = "The seed finder made more doublets (pairs of hits) than the work limits allow, \
    so the event was given up and has no seeds or tracks. Raise `seeds.max_doublets` or \
    `seeds.max_doublets_per_hit`.";

const MAX_PHI_BINS: f64 = 10_000.0;
const MAX_WEIGHT: f64 = 1e9;
const MAX_BINS: f64 = 1e6;
/// Bottom doublets with fewer tops within their reach are not charged.
const TESTS_PER_UNIT: u32 = 256;
/// The most supporting hits that a seed's weight can count.
pub(super) const MAX_SUPPORT: usize = 8;

settings! {
    /// The defaults are those of ACTS.
    pub struct SeedSettings("seeds") {
        /// Lowest pT in GeV.
        min_pt: f64 = 0.4, between(0.01, 1e4);
        /// Largest d0 in mm.
        max_d0: f64 = 20.0, between(1e-6, 1e4);
        /// Steepest doublet, as cot(theta).
        max_cot: f64 = 10.01788, between(1e-6, 1e4);
        /// The gap in radius of a doublet, in mm.
        min_gap: f64 = 5.0, between(0.001, 1e5);
        max_gap: f64 = 270.0, positive;
        /// Its largest gap in z, if set.
        max_z_gap: Option<f64> = None, positive;
        /// A doublet meets the beam within so many mm of the luminous region's centre.
        max_z0: f64 = 150.0, positive;
        /// The grid ends at this radius, and at this z to both sides, in mm.
        max_r: f64 = 600.0, positive;
        max_z: f64 = 2800.0, positive;
        /// The radii of middle hits.
        min_middle_r: f64 = 60.0, non_negative;
        max_middle_r: f64 = 120.0, positive;
        /// Take the hits of strip layers as space points too.
        strips: bool = false;
        /// Bins in azimuth for the largest deflection, and those searched to each side.
        bins_per_deflection: u32 = 1, between(1.0, 100.0);
        neighbour_bins: u32 = 1, between(0.0, 100.0);
        /// A kink may be so many times the scattering angle ...
        scattering_sigmas: f64 = 5.0, between(0.0, 1000.0);
        /// ... in so many radiation lengths.
        material: f64 = 0.05, between(1e-6, 100.0);
        /// Scales the squared least diameter of a helix.
        helix_tolerance: f64 = 1.0, positive;
        /// Keep only doublets that can pass the beam within `max_d0` at `min_pt`.
        beam_cut: bool = false;
        /// Add a kink's error and its scattering linearly, and not in quadrature.
        linear_kinks: bool = false;
        /// Leave out the triplets that ACTS's sorted sweep never reaches.
        sweep: bool = true;
        /// A seed's weight falls by this for each mm of d0, ...
        d0_weight: f64 = 1.0, between(0.0, MAX_WEIGHT);
        /// ... and rises by this for each supporting top hit, ...
        support_weight: f64 = 200.0, between(0.0, MAX_WEIGHT);
        /// ... of which so many count.
        max_support: u32 = 2, between(0.0, MAX_SUPPORT as f64);
        /// A top hit supports another within this difference of inverse diameter, in 1/mm.
        support_window: f64 = 3e-5, non_negative;
        /// Seeds kept for each middle hit. ACTS keeps one more than its `maxSeedsPerSpM`.
        seeds_per_middle: u32 = 6, positive;
        /// Work limit: space points in a bin of the grid.
        max_points_per_bin: u32 = 20_000, positive;
        /// Work limit: bottom doublets, or top doublets, of one middle hit and of one event.
        max_doublets_per_hit: u32 = 8_000, positive;
        max_doublets: u32 = 32_000_000, positive;
        /// Work limit: triplets of one bottom doublet and of one event.
        max_triplets_per_doublet: u32 = 200, positive;
        max_triplets: u32 = 8_000_000, positive;
        /// Work limit: pairs of doublets tried in one event, in millions. Only bottoms with 256 tops or more count.
        max_million_tests: u32 = 100, between(1.0, Allowance::MAX_MILLIONS);
    }
}

settings! {
    pub struct ConfirmationSettings("confirmation") {
        /// Demand supporting hits, and drop a seed whose three hits all have a heavier one.
        enabled: bool = false;
        /// A seed's weight falls by this for each mm between it and the luminous region's centre.
        z_weight: f64 = 1.0, between(0.0, MAX_WEIGHT);
        /// Seeds kept for a middle hit that has any with more support than it needs, ...
        well_supported: u32 = 5, positive;
        /// ... and for one that has none.
        barely_supported: u32 = 5, positive;
        /// Hits beyond this z to either side, in mm, are forward.
        central_z: f64 = 500.0, non_negative;
        /// For central and for forward hits. A hit beyond `radius` needs `tops_outside` top hits,
        /// and any other `tops_inside`. A seed with no more than that is dropped if its d0 is above
        /// `max_d0`, unless its bottom hit is beyond `min_bottom_r` and its z within `max_z0`.
        central: Demands = Demands::default();
        forward: Demands = Demands::default();
    }
}

settings! {
    pub struct Demands("confirmation.central") {
        radius: f64 = 60.0, non_negative;
        tops_outside: u32 = 1;
        tops_inside: u32 = 2;
        max_d0: f64 = 1.0, non_negative;
        min_bottom_r: f64 = 60.0, non_negative;
        max_z0: f64 = 150.0, non_negative;
    }
}

constants! {
    pub(super) struct Cuts {
        beam_x: f32,
        beam_y: f32,
        beam_z: f32,
        max_r: f32,
        max_z: f32,
        phi_bins: u32,
        z_bins: u32,
        z_bins_per_mm: f32,
        /// The bins in azimuth that are searched, and how many of them lie before a hit's own.
        phi_span: u32,
        phi_before: u32,
        min_middle_r: f32,
        max_middle_r: f32,
        min_gap: f32,
        max_gap: f32,
        max_z_gap: f32,
        low_z0: f32,
        high_z0: f32,
        max_cot: f32,
        max_d0: f32,
        beam_cut: u32,
        min_diameter2: f32,
        /// The squared kink that is allowed at the lowest pT, and for each squared inverse diameter.
        max_kink2: f32,
        kink2_per_bend2: f32,
        linear_kinks: u32,
        sweep: u32,
        d0_weight: f32,
        support_weight: f32,
        max_support: u32,
        support_window: f32,
        confirms: u32,
        z_weight: f32,
        central_z: f32,
        keep_well_supported: u32,
        keep_barely_supported: u32,
        bending: f32,
    }
}

constants! {
    pub(super) struct Need { radius: f32, tops_outside: u32, tops_inside: u32, max_d0: f32, min_bottom_r: f32, max_z0: f32 }
}

constants! {
    pub(super) struct Shape { is_barrel: u32, is_used: u32 }
}

pub(super) struct Rules {
    pub cuts: Cuts,
    /// Central and forward.
    pub needs: [Need; 2],
    pub layers: Vec<Shape>,
    pub bin_limit: Limit,
    pub doublet_limit: Limit,
    pub triplet_limit: Limit,
    pub allowance: Allowance,
    pub audit: Option<(Audit, SeedSettings)>,
}

impl Rules {
    pub fn new(setup: &mut Setup) -> Result<Self> {
        let (seeds, confirmation): (SeedSettings, ConfirmationSettings) = (setup.settings()?, setup.settings()?);
        let rename = |error: Error| Error::input(error.to_string().replace(".central.", ".forward."));
        confirmation.central.validate().and(confirmation.forward.validate().map_err(rename))?;
        let (beam, bending) = (&setup.detector.description.beam, setup.detector.bending());
        let refuse = |key: &str, cause: &str| Err(Error::input(format!("setting `{key}`: {cause}")));
        let diameter = 2.0 * seeds.min_pt / bending.abs();
        if !diameter.is_finite() {
            return refuse("field.uniform", "seeding needs a field");
        } else if seeds.max_r > diameter {
            return refuse("seeds.max_r", &format!("tracks of `seeds.min_pt` turn back at {diameter:.0} mm"));
        } else if seeds.min_gap > seeds.max_gap {
            return refuse("seeds.min_gap", "it is above `seeds.max_gap`");
        } else if seeds.min_middle_r > seeds.max_middle_r.min(seeds.max_r) {
            return refuse("seeds.min_middle_r", "it is above `seeds.max_middle_r` or `seeds.max_r`");
        }
        let phi_bins =
            (TAU * f64::from(seeds.bins_per_deflection) / deflection(&seeds, diameter)).ceil().min(MAX_PHI_BINS);
        let z_bins =
            (2.0 * seeds.max_z / (seeds.max_cot * seeds.max_gap)).floor().clamp(1.0, (MAX_BINS / phi_bins).floor());
        let allowance = seeds.scattering_sigmas * f64::from(highland2(seeds.material as f32)).sqrt();
        let pool =
            |size: u32| if confirmation.enabled { size.min(seeds.seeds_per_middle) } else { seeds.seeds_per_middle };
        let cuts = Cuts {
            beam_x: beam.x as f32,
            beam_y: beam.y as f32,
            beam_z: beam.z as f32,
            max_r: seeds.max_r as f32,
            max_z: seeds.max_z as f32,
            phi_bins: phi_bins as u32,
            z_bins: z_bins as u32,
            z_bins_per_mm: (0.5 * z_bins / seeds.max_z) as f32,
            phi_span: (2 * seeds.neighbour_bins + 1).min(phi_bins as u32),
            phi_before: seeds.neighbour_bins.min(phi_bins as u32),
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
            max_kink2: (allowance / seeds.min_pt).powi(2) as f32,
            kink2_per_bend2: (2.0 * allowance / bending).powi(2) as f32,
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
        };
        let need = |demands: Demands| Need {
            radius: demands.radius as f32,
            tops_outside: demands.tops_outside,
            tops_inside: demands.tops_inside,
            max_d0: demands.max_d0 as f32,
            min_bottom_r: demands.min_bottom_r as f32,
            max_z0: demands.max_z0 as f32,
        };
        let layers = setup
            .detector
            .layers
            .iter()
            .map(|layer| Shape {
                is_barrel: layer.is_barrel.into(),
                is_used: (seeds.strips || !has_strips(&layer.sensor)).into(),
            })
            .collect();
        let audit = setup.audit().map(|audit| (audit, seeds.clone()));
        let limit = |per_row, per_event, note| Limit { per_row, per_event, note };
        let triplet_limit = limit(
            seeds.max_triplets_per_doublet,
            seeds.max_triplets,
            setup.note("too_many_triplets", TOO_MANY_TRIPLETS),
        );
        Ok(Self {
            cuts,
            needs: [confirmation.central, confirmation.forward].map(need),
            layers,
            audit,
            bin_limit: limit(
                seeds.max_points_per_bin,
                u32::MAX,
                setup.note("too_many_space_points_in_a_bin", TOO_MANY_SPACE_POINTS_IN_A_BIN),
            ),
            doublet_limit: limit(
                seeds.max_doublets_per_hit,
                seeds.max_doublets,
                setup.note("too_many_seed_doublets", TOO_MANY_SEED_DOUBLETS),
            ),
            triplet_limit,
            allowance: setup.allowance(seeds.max_million_tests, TESTS_PER_UNIT, triplet_limit.note),
        })
    }

    /// Whether a hit is on a layer that is used, within the grid's radius, and within its z.
    #[inline(always)]
    pub fn point_tests(&self, layer: u16, r: f32, z: f32) -> [bool; 3] {
        let cuts = &self.cuts;
        [self.layers[usize::from(layer)].is_used != 0, r > 0.0 && r < cuts.max_r, z >= -cuts.max_z && z < cuts.max_z]
    }

    pub fn need_at(&self, z: f32) -> &Need {
        &self.needs[usize::from(z.abs() > self.cuts.central_z)]
    }

    /// The top hits that confirmation demands for a point.
    pub fn tops_needed(&self, r: f32, z: f32) -> u32 {
        let need = self.need_at(z);
        if r > need.radius { need.tops_outside } else { need.tops_inside }
    }
}

/// The largest difference in azimuth between the hits of a doublet.
fn deflection(seeds: &SeedSettings, diameter: f64) -> f64 {
    let (bent, missed) = (|r: f64| (r / diameter).asin(), |r: f64| (seeds.max_d0 / r).min(1.0).asin());
    let (outer, inner) = (seeds.max_r, seeds.max_r - seeds.max_gap);
    if inner > 0.0 { bent(outer) - bent(inner) + missed(inner) - missed(outer) } else { bent(outer) }
}
