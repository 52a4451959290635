//! Sorts the hits by layer and azimuth, and indexes them in azimuth bins.

pub mod azimuth;

use helixa_core::hits::Hits;
use helixa_core::primitives::sort_on_cpu;
use helixa_shaders::hit_index as kernels;

use self::azimuth::{BIN_SHIFT, BINS_PER_LAYER, azimuth};
use crate::prelude::*;

settings! {
    pub struct IndexSettings("hit_index") {
        /// Barrel layers on whose odd staves the cluster lengths are ignored.
        ignore_sizes_on_odd_staves: Vec<String> = Vec::new();
        /// Work limit: hits in one of a layer's 512 azimuth bins.
        max_hits_per_bin: u32 = 20_000, positive;
    }
}

table! {
    pub struct HitKeys("hit_keys") of HitKey { bin: u32, key: u32, slot: u32, grouped: u32 }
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
        /// In the units of [`azimuth`].
        phi: i32,
        /// Cluster length, or at most 0.
        size: f32,
        /// The event's place in the batch times the number of layers, plus the layer.
        layer_key: u32,
    }
}

constants! {
    struct Index { beam_x: f32, beam_y: f32, layers: u32 }
}

constants! {
    /// Which modules of a layer have no usable cluster length. A stave of 0 modules: none.
    struct Staves { first_module: u32, modules_per_stave: u32 }
}

#[derive(Resource)]
struct Rules {
    index: Index,
    staves: Vec<Staves>,
    limit: Limit,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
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
    let limit =
        Limit { per_row: settings.max_hits_per_bin, per_event: u32::MAX, note: setup.note("too_many_hits_in_a_bin") };
    setup.input::<Hits>()?.table::<HitKeys>()?.table::<PhiBins>()?.table::<Points>()?;
    setup.resource(Rules { index, staves, limit }).system(index_hits)
}

fn index_hits(
    InMut(backend): On,
    rules: Res<Rules>,
    hits: Reads<Hits>,
    mut keys: Writes<HitKeys>,
    mut bins: Writes<PhiBins>,
    mut points: Writes<Points>,
) {
    let (hits, keys, bins, points) = (*hits, &mut **keys, &mut **bins, &mut **points);
    let bins_per_event = rules.index.layers as usize * BINS_PER_LAYER;
    match backend {
        Backend::Gpu(gpu) => {
            gpu.shape_like(keys, hits);
            gpu.shape_per_event(bins, bins_per_event);
            gpu.for_rows(&kernels::KEYS, hits)
                .read(hits)
                .write(keys)
                .constant("index", &rules.index)
                .define("BIN_SHIFT", BIN_SHIFT);
            gpu.sort(keys, bins, points, rules.limit);
            gpu.for_rows(&kernels::POINTS, points)
                .read(hits)
                .read(keys)
                .write(points)
                .constant("index", &rules.index)
                .list("staves", &rules.staves)
                .define("BINS_PER_LAYER", BINS_PER_LAYER as u32);
        }
        Backend::Cpu(notes) => {
            keys.shape_like(hits);
            bins.shape_per_event(hits.events(), bins_per_event);
            compute_keys(&rules.index, hits, keys);
            let order = sort_on_cpu(
                [&keys.bin, &keys.key],
                [&mut keys.slot, &mut keys.grouped],
                [&mut bins.count, &mut bins.first],
                points,
                rules.limit,
                notes,
            );
            points.source.copy_from_slice(order);
            gather_points(&rules, hits, keys, points);
        }
    }
}

fn compute_keys(index: &Index, hits: &Hits, keys: &mut HitKeys) {
    for event in 0..hits.events() {
        for row in hits.event(event) {
            let phi = azimuth(hits.x[row] - index.beam_x, hits.y[row] - index.beam_y) as u32;
            let layer_key = event as u32 * index.layers + u32::from(hits.layer[row]);
            (keys.bin[row], keys.key[row]) = (layer_key * BINS_PER_LAYER as u32 + (phi >> BIN_SHIFT), phi);
        }
    }
}

fn gather_points(rules: &Rules, hits: &Hits, keys: &HitKeys, points: &mut Points) {
    for row in 0..points.rows() {
        let hit = points.source[row] as usize;
        let (x, y) = (hits.x[hit] - rules.index.beam_x, hits.y[hit] - rules.index.beam_y);
        let Staves { first_module, modules_per_stave } = rules.staves[usize::from(hits.layer[hit])];
        let is_ignored = modules_per_stave != 0
            && hits.module[hit] != NONE
            && hits.module[hit].wrapping_sub(first_module) / modules_per_stave % 2 == 1;
        let point = Point {
            source: hit as u32,
            x,
            y,
            z: hits.z[hit],
            r: (x * x + y * y).sqrt(),
            phi: keys.key[hit] as i32,
            size: if is_ignored { 0.0 } else { hits.size_v[hit].into() },
            layer_key: keys.bin[hit] / BINS_PER_LAYER as u32,
        };
        points.set(row, point);
    }
}
