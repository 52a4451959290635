//! Sorts the hits by layer and azimuth, and indexes them in azimuth bins.

pub mod azimuth;
mod cpu;

use helixa_core::hits::Hits;
use helixa_shaders::ca::hit_index as kernels;

use self::azimuth::BINS_PER_LAYER;
use crate::prelude::*;

const TOO_MANY_HITS_IN_A_BIN: &str = "One azimuth bin of a layer held more hits than the work limit allows, so the \
    event was stopped and has no tracks. Check that the hits' positions are right, and if they are, raise \
    `hit_index.max_hits_per_bin`.";

settings! {
    pub struct IndexSettings("hit_index") {
        /// Names of barrel layers on whose odd-numbered staves the cluster lengths are not to be trusted. The cuts on
        /// cluster length let all hits on those staves pass.
        ignore_sizes_on_odd_staves: Vec<String> = Vec::new();
        /// Work limit on the hits in one of a layer's 512 azimuth bins. An event that exceeds it is stopped and has no
        /// tracks. Raise it only if real hits are that dense.
        max_hits_per_bin: u32 = 20_000, positive;
    }
}

table! {
    /// The workspace of the GPU's counting sort, with one row for each hit.
    struct HitKeys("hit_keys") of HitKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    /// The [`Points`] in each azimuth bin of each layer.
    pub struct PhiBins("phi_bins") of PhiBin { count: u32, first: u32 }
}

table! {
    /// The hits in order of layer, azimuth and id, with x, y and r measured from the beam. Lengths are in mm.
    pub struct Points("points") of Point {
        /// The row of [`Hits`] that this point was made from.
        source: u32,
        x: f32,
        y: f32,
        z: f32,
        r: f32,
        /// The azimuth, in units of which a full turn has [`azimuth::TURN`].
        phi: i32,
        /// The cluster length along v, in eighths of a pixel. It is 0 or negative if it is unknown.
        size: f32,
        /// Identifies a layer of one event: the event's place in the batch times the number of layers, plus the layer.
        layer_key: u32,
    }
}

impl PhiBins {
    /// Returns the points of one layer of one event.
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
    /// How a layer's modules form staves. `modules_per_stave` is 0 if all its cluster lengths are used.
    struct Staves { first_module: u32, modules_per_stave: u32 }
}

impl Staves {
    /// Tells whether the cluster lengths of this module are ignored, because it is on an odd stave.
    #[inline(always)]
    fn is_size_ignored(self, module: u32) -> bool {
        self.modules_per_stave != 0
            && module != NONE
            && module.wrapping_sub(self.first_module) / self.modules_per_stave % 2 == 1
    }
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
            let Some(barrel) = &detector.description.layers[layer].barrel else {
                let cause = format!("the layer `{name}` is not a barrel, so it has no staves; list only barrel layers");
                return Err(Error::input(cause).at(at));
            };
            let first_module = detector.modules.layer.iter().position(|&index| index as usize == layer).unwrap_or(0);
            staves[layer] = Staves { first_module: first_module as u32, modules_per_stave: barrel.modules_per_stave };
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
