//! Sorts the hits by layer and azimuth, and indexes them in azimuth bins. `cores` then marks those in dense jets.

pub mod azimuth;
mod cores;
mod cpu;

use glam::Vec3;
use helixa_core::hits::{HitTimes, Hits};
use helixa_shaders::ca::hit_index as kernels;
use helixa_shaders::physics::time_of_flight::TimedHit;

use self::azimuth::BINS_PER_LAYER;
use self::cores::CoreFinder;
use crate::prelude::*;

const TOO_MANY_HITS_IN_A_BIN: &str = "An azimuth bin of a layer held more hits than the work limit allows. Its hits \
    were left out, so the tracks through that bin may be missing. Check that the hits' positions are right, and if \
    they are, raise `hit_index.max_hits_per_bin`.";

settings! {
    pub struct IndexSettings("hit_index") {
        /// Names of barrel layers on whose odd-numbered staves the cluster lengths are not to be trusted. The cuts on
        /// cluster length let all hits on those staves pass.
        ignore_sizes_on_odd_staves: Vec<String> = Vec::new();
        /// Work limit on the hits in one of a layer's 512 azimuth bins. The hits of a bin that exceeds it are left out.
        /// Raise it only if real hits are that dense.
        max_hits_per_bin: u32 = 20_000, positive;
        /// If true, the cores of dense jets are sought, where several particles may leave one merged cluster on the
        /// inner barrels. The hits there get wider errors, and `selection` lets tracks share them.
        find_jet_cores: bool = false;
        /// Half-width in rad of a jet's core. Raising it treats wider jets as dense, and more hits as merged.
        core_angle: f64 = 0.01, between(0.0001, 0.1);
        /// Fewest other hits on the same module within `core_angle` that make a hit the centre of a core. A crowded
        /// layer needs more. Raising it leaves fewer cores.
        core_neighbours: u32 = 3, between(1.0, 1000.0);
        /// A cluster in a core counts as merged if it is longer than a track's path through the sensor along z by more
        /// than this, in eighths of a pixel. Its errors then follow from its length. Lowering it widens more errors.
        merged_size: f64 = 12.0, positive;
        /// Error in pixels that is added to the other hits of a core, since a merged cluster need not look long. It
        /// applies only on layers where clusters often merge. Raising it finds more tracks in jets, and measures them less
        /// well. With 0, tracks share only the clusters that look merged.
        core_spread: f64 = 0.15, between(0.0, 10.0);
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
        /// The errors along u and v that a merged cluster has beyond those of its hit. They are 0 outside the cores of
        /// jets, and only a point with a `spread_u` may be on several tracks.
        spread_u: f32,
        spread_v: f32,
    }
}

impl Points {
    #[inline(always)]
    pub(crate) fn timed(&self, point: usize, times: &HitTimes) -> TimedHit {
        let time = times.row(self.source[point] as usize);
        let position = Vec3::new(self.x[point], self.y[point], self.z[point]);
        TimedHit { position, t: time.t, variance: time.sigma_t * time.sigma_t }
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
    ration: Ration,
    cores: Option<CoreFinder>,
}

impl Stage for HitIndex {
    const NAME: &'static str = "hit_index";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits,);
    type Writes = (PhiBins, Points);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::planar::require_helices(setup.detector)?;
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
            let [_, modules_per_stave] = barrel.tiling(&detector.layers[layer].sensor);
            staves[layer] = Staves { first_module: first_module as u32, modules_per_stave };
        }
        let beam = &detector.description.beam;
        let index = Index { beam_x: beam.x as f32, beam_y: beam.y as f32, layers: detector.layers.len() as u32 };
        let limit = Limit {
            per_row: settings.max_hits_per_bin,
            per_event: u32::MAX,
            note: setup.note("too_many_hits_in_a_bin", TOO_MANY_HITS_IN_A_BIN),
        };
        let cores = settings.find_jet_cores.then(|| CoreFinder::new(&settings, detector));
        Ok(Self { index, staves, ration: limit.sparing(0), cores })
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
        gpu.sort_rationed(keys, bins, points, self.ration);
        gpu.for_rows(&kernels::POINTS, points)
            .read(hits)
            .read(keys)
            .write(points)
            .constant("index", &self.index)
            .list("staves", &self.staves);
        if let Some(cores) = &self.cores {
            cores.record(gpu, hits, bins, points);
        }
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits,) = reads;
        let (bins, points) = writes;
        let notes = &mut **batch.notes();
        let scratch = &mut *batch.scratch::<cpu::Scratch>();
        let bins_per_event = self.index.layers as usize * BINS_PER_LAYER;
        bins.shape_per_event(hits.events(), bins_per_event);
        cpu::index(self, hits, scratch, bins, points, notes);
        if let Some(cores) = &self.cores {
            cores.mark(hits, bins, points);
        }
    }
}
