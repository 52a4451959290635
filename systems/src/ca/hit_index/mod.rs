//! Sorts the hits by layer and azimuth, and indexes them in azimuth bins.

pub mod azimuth;
mod cpu;

use helixa_core::hits::Hits;
use helixa_shaders::ca::hit_index as kernels;

use self::azimuth::BINS_PER_LAYER;
use crate::prelude::*;

const TOO_MANY_HITS_IN_A_BIN: &str = "One azimuth bin of a layer held more hits than the work limit allows, so the \
    event was given up and has no tracks. If the hits are real, raise `hit_index.max_hits_per_bin`.";

settings! {
    pub struct IndexSettings("hit_index") {
        /// Barrel layers on whose odd staves the cluster lengths are ignored.
        ignore_sizes_on_odd_staves: Vec<String> = Vec::new();
        /// Work limit: hits in one of a layer's 512 azimuth bins.
        max_hits_per_bin: u32 = 20_000, positive;
    }
}

table! {
    struct HitKeys("hit_keys") of HitKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    /// The [`Points`] in each azimuth bin of each layer.
    pub struct PhiBins("phi_bins") of PhiBin { count: u32, first: u32 }
}

table! {
    /// The hits in order of layer, azimuth and id, with x and y measured from the beam.
    pub struct Points("points") of Point {
        /// The row of [`Hits`].
        source: u32,
        x: f32,
        y: f32,
        z: f32,
        r: f32,
        /// In the units of [`azimuth::azimuth`].
        phi: i32,
        /// Cluster length, or at most 0.
        size: f32,
        /// The event's place in the batch times the number of layers, plus the layer.
        layer_key: u32,
    }
}

impl PhiBins {
    /// The points of one layer of one event.
    #[inline]
    pub fn layer(&self, layer_key: u32) -> std::ops::Range<usize> {
        let (first, last) = (layer_key as usize * BINS_PER_LAYER, (layer_key as usize + 1) * BINS_PER_LAYER - 1);
        self.first[first] as usize..(self.first[last] + self.count[last]) as usize
    }
}

constants! {
    struct Index { beam_x: f32, beam_y: f32, layers: u32 }
}

constants! {
    /// Which modules of a layer have no usable cluster length. A stave of 0 modules: none.
    struct Staves { first_module: u32, modules_per_stave: u32 }
}

/// The stage `hit_index`.
pub(crate) struct HitIndex {
    index: Index,
    staves: Vec<Staves>,
    limit: Limit,
}

impl Stage for HitIndex {
    const NAME: &'static str = "hit_index";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits,);
    type Writes = (PhiBins, Points);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::require_layers(setup.detector)?;
        let settings: IndexSettings = setup.settings()?;
        let detector = setup.detector;
        let mut staves = vec![Staves::default(); detector.layers.len()];
        for name in &settings.ignore_sizes_on_odd_staves {
            let at = "setting `hit_index.ignore_sizes_on_odd_staves`";
            let layer = detector.layer_named(name).map_err(|error| error.at(at))?;
            let barrel = detector.description.layers[layer].barrel.as_ref();
            staves[layer] = Staves {
                first_module: detector.modules.layer.iter().position(|&own| own as usize == layer).unwrap_or(0) as u32,
                modules_per_stave: barrel
                    .ok_or_else(|| Error::input(format!("{at}: `{name}` is no barrel")))?
                    .modules_per_stave,
            };
        }
        let beam = &detector.description.beam;
        let index = Index { beam_x: beam.x as f32, beam_y: beam.y as f32, layers: detector.layers.len() as u32 };
        let limit = Limit {
            per_row: settings.max_hits_per_bin,
            per_event: u32::MAX,
            note: setup.note("too_many_hits_in_a_bin", TOO_MANY_HITS_IN_A_BIN),
        };
        Ok(Self { index, staves, limit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits,) = reads;
        let (bins, points) = writes;
        let gpu = gpu.recorder();
        let bins_per_event = self.index.layers as usize * BINS_PER_LAYER;
        let keys = &mut HitKeys::default();
        gpu.shape_like(keys, hits);
        gpu.shape_per_event(bins, bins_per_event);
        gpu.for_rows(&kernels::KEYS, hits).read(hits).write(keys).constant("index", &self.index);
        gpu.sort(keys, bins, points, self.limit);
        gpu.for_rows(&kernels::POINTS, points)
            .read(hits)
            .read(keys)
            .write(points)
            .constant("index", &self.index)
            .list("staves", &self.staves);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits,) = reads;
        let (bins, points) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        let bins_per_event = self.index.layers as usize * BINS_PER_LAYER;
        bins.shape_per_event(hits.events(), bins_per_event);
        cpu::index(self, hits, scratch, bins, points, notes);
    }
}
