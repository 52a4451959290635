//! The settings of the stage `seeds`.

use helixa_shaders::seeding::seeds::constants::MAX_SUPPORT;

use crate::prelude::*;

/// The largest factor in a seed's weight, which keeps the weight finite in single precision.
const MAX_WEIGHT: f64 = 1e9;

settings! {
    /// The defaults of the cuts and weights are those of ACTS.
    pub struct SeedSettings("seeds") {
        /// The lowest transverse momentum of a seed, in GeV. Lowering it finds softer tracks, and costs time and fake
        /// seeds.
        min_pt: f64 = 0.4, between(0.01, 1e4);
        /// The largest transverse impact parameter |d0| of a seed, in mm. Raising it finds tracks that start further
        /// from the beam, and more fake seeds.
        max_d0: f64 = 20.0, between(1e-6, 1e4);
        /// The largest |cot(theta)| = |dz / dr| of a doublet (a pair of hits). The default is |eta| = 3. Raising it
        /// finds tracks further forward.
        max_cot: f64 = 10.01788, between(1e-6, 1e4);
        /// The smallest difference in radius between the two hits of a doublet, in mm. Lowering it lets hits on
        /// overlapping modules of one layer pair up. Supporting hits must be this far apart too.
        min_gap: f64 = 5.0, between(0.001, 1e5);
        /// The largest difference in radius between the two hits of a doublet, in mm. Raising it lets doublets skip
        /// layers, and makes more of them.
        max_gap: f64 = 270.0, positive;
        /// The largest difference in z between the two hits of a doublet, in mm. If it is not set, there is no such
        /// cut.
        max_z_gap: Option<f64> = None, positive;
        /// The line through a doublet in r and z must meet the beam line within this distance of the centre of the
        /// beam spot, in mm. Lowering it saves time, and loses the collisions at the ends of the region.
        max_z0: f64 = 150.0, positive;
        /// Hits at this radius or beyond, in mm, are not used for seeds. A track of `min_pt` must be able to reach it.
        max_r: f64 = 600.0, positive;
        /// Hits beyond this |z|, in mm, are not used for seeds.
        max_z: f64 = 2800.0, positive;
        /// The smallest radius of a seed's middle hit, in mm. Lowering it gives more seeds for each track.
        min_middle_r: f64 = 60.0, non_negative;
        /// The largest radius of a seed's middle hit, in mm. Raising it gives more seeds for each track.
        max_middle_r: f64 = 120.0, positive;
        /// If true, hits on strip layers are used for seeds too. If false, only pixel hits are.
        strips: bool = false;
        /// The number of grid bins that span the largest difference in azimuth between a doublet's hits. Raising it
        /// makes the bins narrower, which loses soft tracks unless `neighbour_bins` is raised with it.
        bins_per_deflection: u32 = 1, between(1.0, 100.0);
        /// The number of bins in azimuth on each side of a middle hit's bin that are searched for its doublets. Raising
        /// it finds more soft and displaced tracks, and takes longer.
        neighbour_bins: u32 = 1, between(0.0, 100.0);
        /// The largest kink in r and z at a seed's middle hit, in standard deviations of the multiple scattering angle.
        /// Raising it keeps tracks that scattered harder, and more fake seeds.
        scattering_sigmas: f64 = 5.0, between(0.0, 1000.0);
        /// The material that a seed is assumed to cross, in radiation lengths. Raising it allows larger kinks.
        material: f64 = 0.05, between(1e-6, 100.0);
        /// A factor on the squared diameter in the cut on pT, so that the cut is at `min_pt` times its square root.
        /// Below 1, it keeps seeds whose pT was measured a little too low.
        helix_tolerance: f64 = 1.0, positive;
        /// If true, a doublet is kept only if a track of at least `min_pt` through its hits can pass within `max_d0` of
        /// the beam. That leaves fewer doublets to combine. ACTS calls it `interactionPointCut`.
        beam_cut: bool = false;
        /// If true, the hits' errors and the scattering add linearly in the limit on a kink, as in ACTS's SYCL seeder
        /// of 2021. If false, they add in quadrature, which is tighter.
        linear_kinks: bool = false;
        /// If true, the triplets are left out that ACTS misses by ending its sorted search early, so that the seeds are
        /// ACTS's. If false, every triplet that passes the cuts is weighed.
        sweep: bool = true;
        /// The weight that a seed loses for each mm of |d0|. The heaviest seeds of a middle hit are kept, so raising it
        /// favours seeds that point at the beam.
        d0_weight: f64 = 1.0, between(0.0, MAX_WEIGHT);
        /// The weight that a seed gains for each supporting hit, which is another top hit that gives nearly the same
        /// curvature with the same bottom and middle hits. Raising it favours seeds of long tracks.
        support_weight: f64 = 200.0, between(0.0, MAX_WEIGHT);
        /// The largest number of supporting hits that count towards a seed's weight and its confirmation.
        max_support: u32 = 2, between(0.0, MAX_SUPPORT as f64);
        /// The largest difference in 1 / (helix diameter), in 1/mm, at which one top hit supports another. Raising it
        /// gives support to softer tracks, and to more fake seeds.
        support_window: f64 = 3e-5, non_negative;
        /// The largest number of seeds with the same middle hit. The heaviest are kept, and raising it trades more
        /// fakes and duplicates for efficiency. It equals ACTS's `maxSeedsPerSpM` plus 1.
        seeds_per_middle: u32 = 6, positive;
        /// Work limit: the most hits in one bin of the grid. The hits of a bin with more are left out, with a warning.
        max_points_per_bin: u32 = 20_000, positive;
        /// Work limit: the most doublets on either side of one middle hit. A hit with more gets no seeds, with a
        /// warning.
        max_doublets_per_hit: u32 = 8_000, positive;
        /// Work limit: the most bottom doublets in an event, and likewise the most top doublets. Beyond it, the middle
        /// hits with the most doublets get no seeds, with a warning.
        max_doublets: u32 = 32_000_000, positive;
        /// Work limit: the most triplets with the same bottom and middle hits. A doublet with more gets no seeds, with
        /// a warning.
        max_triplets_per_doublet: u32 = 200, positive;
        /// Work limit: the most triplets in an event. Beyond it, the bottom doublets with the most triplets get no
        /// seeds, with a warning.
        max_triplets: u32 = 8_000_000, positive;
        /// Work limit: the most pairs of doublets tested in an event, in millions. Only bottom doublets with 256 or
        /// more tops to test are counted. Beyond it, those with the most tops get no seeds, with a warning.
        max_million_tests: u32 = 100, between(1.0, Allowance::MAX_MILLIONS);
    }
}

settings! {
    pub struct ConfirmationSettings("confirmation") {
        /// If true, ACTS's seed confirmation is applied. A seed then needs enough top hits, and is dropped if each of
        /// its three hits is already on a heavier seed. That leaves fewer fake and duplicate seeds.
        enabled: bool = false;
        /// The weight that a seed loses for each mm in z between its origin and the centre of the beam spot.
        /// Raising it favours seeds from the centre.
        z_weight: f64 = 1.0, between(0.0, MAX_WEIGHT);
        /// The largest number of well supported seeds, which have more top hits than they need, for one middle hit.
        /// `seeds.seeds_per_middle` applies too.
        well_supported: u32 = 5, positive;
        /// The largest number of barely supported seeds, which have just the top hits that they need, for one middle
        /// hit. They are kept only if it has no well supported seed. `seeds.seeds_per_middle` applies too.
        barely_supported: u32 = 5, positive;
        /// Hits up to this |z|, in mm, take the cuts of `confirmation.central`. All others take those of
        /// `confirmation.forward`.
        central_z: f64 = 500.0, non_negative;
        /// The cuts for hits within `central_z`, with lengths in mm. A seed needs `tops_outside` top hits (its top hit
        /// and supporting ones) if its bottom hit is beyond `radius`, and `tops_inside` otherwise. A seed with exactly
        /// that number is dropped if its |d0| is above `max_d0`, unless its bottom hit is at `min_bottom_r` or beyond
        /// and its origin is within `max_z0` of the centre of the beam spot.
        central: RegionSettings = RegionSettings::default();
        /// The cuts for hits beyond `central_z`, with lengths in mm. Its keys have the meaning that they have in
        /// `confirmation.central`, and set how many top hits a seed needs.
        forward: RegionSettings = RegionSettings::default();
    }
}

settings! {
    /// The cuts of seed confirmation in the central or the forward region.
    pub struct RegionSettings("confirmation.central") {
        /// The radius in mm that decides whether a hit needs `tops_inside` or `tops_outside` top hits.
        radius: f64 = 60.0, non_negative;
        /// The number of top hits that a seed needs if its bottom hit is beyond `radius`. Raising it leaves fewer
        /// fakes.
        tops_outside: u32 = 1;
        /// The number of top hits that a seed needs if its bottom hit is within `radius`. Raising it leaves fewer
        /// fakes.
        tops_inside: u32 = 2;
        /// A barely supported seed with a |d0| above this, in mm, must pass `min_bottom_r` and `max_z0`.
        max_d0: f64 = 1.0, non_negative;
        /// The smallest radius in mm of the bottom hit of a barely supported seed that exceeds `max_d0`.
        min_bottom_r: f64 = 60.0, non_negative;
        /// The largest distance in z from the centre of the beam spot, in mm, of a barely supported seed that
        /// exceeds `max_d0`.
        max_z0: f64 = 150.0, non_negative;
    }
}
