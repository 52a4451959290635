//! The adaptive method's settings.

use std::f64::consts::TAU;

use helixa_shaders::vertexing::vertices::thresholds::Adaptive;

use crate::prelude::*;

/// For the density of collisions, a shorter beam spot counts as this long, in mm. Tracks' tails reach that far anyway.
const LEAST_BEAM_SIGMA_MM: f64 = 10.0;

settings! {
    pub struct AdaptiveSettings("adaptive") {
        /// The adaptive vertex fit starts from peaks in the density of tracks. Two tracks add to each other's density
        /// if their squared distance in z0, over the sum of their variances, is at most this. Lowering it gives more
        /// and finer starting vertices. This section is used only if `vertex.method` is "adaptive".
        seed_chi2: f64 = 0.045, positive;
        /// The largest error of z0, in mm, of a track that may be a starting vertex. Less precise tracks still take
        /// part in the fit. With 0, it is 1.4 times the typical error of each event's tracks.
        max_seed_error: f64 = 0.0, non_negative;
        /// The number of rounds in which vertices are fitted, and then split, merged or removed. A last fit follows
        /// them. A vertex can split once in each round but the first of several, so more rounds resolve denser groups, and take longer.
        rounds: u32 = 3, between(1.0, 50.0);
        /// The number of times that each fit shares the tracks among the vertices and moves the vertices. More
        /// iterations converge further, and take longer.
        iterations: u32 = 2, between(1.0, 50.0);
        /// The largest distance in z, in mm, at which a track can pull on a vertex or join it. Raising it takes longer.
        /// With 0, it is 15 times the typical error of each event's tracks, and more in a sparse event.
        reach: f64 = 0.0, non_negative;
        /// The expected number of tracks per mm of z that come from no vertex, beside the halo around each vertex.
        /// Raising it leaves more outlying tracks unattached, and removes more small vertices.
        noise_density: f64 = 0.02, between(1e-6, 1e6);
        /// A vertex is split in two if that raises the event's log-likelihood by at least this. Like the next three
        /// limits, it is eased where collisions are dense. The first three are raised where they are rare. Lowering it
        /// separates more close collisions, and cuts more true vertices in two.
        split_gain: f64 = 2.25, non_negative;
        /// A vertex is kept only if it raises the event's log-likelihood by at least this, or has most of its tracks.
        /// Raising it gives fewer fake vertices, and loses those with few tracks.
        keep_gain: f64 = 0.7, non_negative;
        /// Two adjacent vertices are merged if their squared distance, over the sum of their variances, is below
        /// this. Raising it merges more of them, and 0 merges none.
        merge_chi2: f64 = 20.5, non_negative;
        /// After the fit, a track joins its likeliest vertex if its probability to belong there is above this.
        /// Raising it gives purer vertices, and leaves more tracks unattached.
        min_probability: f64 = 0.78, fraction;
        /// The fewest tracks that must join a vertex for it to be written. Raising it gives fewer fake vertices, and
        /// loses small true ones.
        min_tracks: u32 = 2, positive;
        /// The largest error of z, in mm, of a vertex that is written, before that error is scaled by the chi2.
        /// Lowering it drops vertices of few or imprecise tracks. With 0, no vertex is dropped for its error.
        max_error: f64 = 0.0, non_negative;
        /// Whether the beam line, with its width, is a measurement in the fit of a vertex's x, y and z. Turn it off to
        /// measure the beam, or if its place is not known well.
        beam_constraint: bool = true;
    }
}

impl AdaptiveSettings {
    pub fn for_kernels(&self, detector: &Detector, splits: bool) -> Adaptive {
        let beam = &detector.description.beam;
        Adaptive {
            rounds: self.rounds,
            iterations: self.iterations,
            splits: splits.into(),
            reach: self.reach as f32,
            max_seed_error: self.max_seed_error as f32,
            noise_density: self.noise_density as f32,
            split_gain: self.split_gain as f32,
            keep_gain: self.keep_gain as f32,
            merge_chi2: self.merge_chi2 as f32,
            min_probability: self.min_probability as f32,
            min_tracks: self.min_tracks,
            min_weight: if self.max_error > 0.0 { self.max_error.powi(-2) as f32 } else { 0.0 },
            beam_length: (TAU.sqrt() * beam.sigma_z.max(LEAST_BEAM_SIGMA_MM)) as f32,
            var_beam_t: beam.spread_t().powi(2) as f32,
        }
    }
}
