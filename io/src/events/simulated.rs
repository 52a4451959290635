//! A simulation's tables as the rows of files.

use helixa_core::NONE;
use helixa_core::cells::{CellLinks, CellTimes, Cells};
use helixa_core::detector::Detector;
use helixa_core::hits::{HitIds, HitTimes, Hits, TpcHits};
use helixa_core::schedule::Slot;
use helixa_core::table::{Column, Table};
use helixa_sim::TruthCells;
use helixa_sim::truth::{Ancestors, Collisions, HitExtras, NOISE, Particles, Truth, TruthRow};

use super::module_shapes;
use super::modules::{DEAD, UNALIGNED};
use crate::format::batch::{BatchBuilder, NamedBatch, id_array};
use crate::layout::CELLS;

const SIMULATED: &str = "the simulator writes this table";

/// The files of a simulated batch. The first is `hits` or `cells`.
pub fn batches(detector: &Detector, slot: &Slot, events: &[u64]) -> Vec<NamedBatch> {
    let ids: &HitIds = slot.get().expect(SIMULATED);
    let (truth, particles): (&Truth, &Particles) = (slot.get().expect(SIMULATED), slot.get().expect(SIMULATED));
    let of_cells = slot.get::<Cells>().map(|cells| (cells, truth_of_clusters(detector, slot, truth, particles)));
    let hits = match (slot.get::<TpcHits>(), &of_cells) {
        (Some(clusters), _) => {
            BatchBuilder::with_events("hits", clusters, events).with_all(ids).with_all(clusters).finish()
        }
        (None, Some((cells, _))) => fired_cells(detector, slot, cells, events),
        (None, None) => module_hits(detector, slot, ids, events),
    };
    let (truth, particles) = of_cells.as_ref().map_or((truth, particles), |(_, (truth, particles))| (truth, particles));
    vec![
        hits,
        whole("truth", truth, events),
        whole("particles", particles, events),
        whole("ancestors", slot.get::<Ancestors>().expect(SIMULATED), events),
        whole("vertices", slot.get::<Collisions>().expect(SIMULATED), events),
    ]
}

fn fired_cells(detector: &Detector, slot: &Slot, cells: &Cells, events: &[u64]) -> NamedBatch {
    let mut builder = BatchBuilder::with_events(CELLS, cells, events)
        .with("module_id", Column::U32(&cells.module))
        .with("channel_u", Column::U16(&cells.channel_u))
        .with("channel_v", Column::U16(&cells.channel_v))
        .with("charge", Column::F32(&cells.charge));
    if detector.has_times {
        builder = builder.with_all(slot.get::<CellTimes>().expect(SIMULATED));
    }
    builder.finish()
}

/// The truth of the hits that the cells make with the default settings. A crossing that has fired no cell has none.
fn truth_of_clusters(detector: &Detector, slot: &Slot, truth: &Truth, particles: &Particles) -> (Truth, Particles) {
    let (cells, links): (&Cells, &CellLinks) = (slot.get().expect(SIMULATED), slot.get().expect(SIMULATED));
    let strongest = &slot.get::<TruthCells>().expect(SIMULATED).cell;
    let (mut relabelled, mut particles) = (Truth::default(), particles.clone());
    particles.n_hits.fill(0);
    particles.n_layers.fill(0);
    for (event, rows) in truth.offsets().ranges().enumerate() {
        let fired = rows.filter(|&row| strongest[row] != NONE);
        let mut labels: Vec<_> =
            fired.map(|row| (links.root[strongest[row] as usize], truth.particle_id[row], row)).collect();
        labels.sort_unstable();
        labels.dedup_by_key(|&mut (root, particle, _)| (root, particle));
        let mut layers = Vec::new();
        for (root, particle, row) in labels {
            relabelled.push(TruthRow { hit_id: u64::from(root) - cells.event(event).start as u64, ..truth.row(row) });
            if particle != NOISE {
                let particle_row = particles.event(event).start + particle as usize - 1;
                particles.n_hits[particle_row] += 1;
                layers.push((particle_row, detector.modules.layer[cells.module[root as usize] as usize]));
            }
        }
        relabelled.end_event();
        layers.sort_unstable();
        layers.dedup();
        layers.into_iter().for_each(|(particle_row, _)| particles.n_layers[particle_row] += 1);
    }
    (relabelled, particles)
}

fn module_hits(detector: &Detector, slot: &Slot, ids: &HitIds, events: &[u64]) -> NamedBatch {
    let hits: &Hits = slot.get().expect(SIMULATED);
    let mut builder = BatchBuilder::with_events("hits", hits, events)
        .with_all(ids)
        .with("layer", Column::U16(&hits.layer))
        .with("module_id", Column::U32(&hits.module));
    for (name, values) in [("x", &hits.x), ("y", &hits.y), ("z", &hits.z)] {
        builder = builder.with(name, Column::F32(values));
    }
    // A stored hit has its sensor's own errors, because whoever reads it adds the alignment error again.
    let has_alignment_errors = detector.layers.iter().any(|layer| layer.alignment_error > 0.0);
    for (axis, (name, errors)) in [("sigma_u", &hits.sigma_u), ("sigma_v", &hits.sigma_v)].into_iter().enumerate() {
        let own_error = |&layer: &u16| detector.layers[usize::from(layer)].resolution[axis] as f32;
        let own_errors = has_alignment_errors.then(|| Vec::from_iter(hits.layer.iter().map(own_error)));
        builder = builder.with(name, Column::F32(own_errors.as_ref().unwrap_or(errors)));
    }
    builder = builder.with_all(slot.get::<HitExtras>().expect(SIMULATED)).with("size_v", Column::I16(&hits.size_v));
    if let Some(times) = slot.get::<HitTimes>() {
        builder = builder.with_all(times);
    }
    builder.finish()
}

/// The columns for shapes and dead modules are there only if some module needs them.
pub fn modules(detector: &Detector) -> NamedBatch {
    module_columns(detector, (0..detector.modules.rows() as u64).collect()).finish()
}

/// The table that `align` writes. It keeps the modules' ids, and says where they were before.
pub fn aligned_modules(detector: &Detector) -> NamedBatch {
    let ids = (0..detector.modules.rows() as u32).map(|row| detector.module_id(row));
    let before = detector.unaligned_modules.as_ref().unwrap_or(&detector.modules).named_columns();
    // The centre and the axes follow the layer.
    let columns = UNALIGNED.as_flattened().iter().zip(before.into_iter().skip(1));
    columns
        .fold(module_columns(detector, ids.collect()), |builder, (name, (_, values))| builder.with(name, values))
        .finish()
}

fn module_columns(detector: &Detector, ids: Vec<u64>) -> BatchBuilder {
    let (modules, ids) = (&detector.modules, id_array(ids));
    let mut builder = BatchBuilder::new("modules").with_array("module_id", ids);
    // The columns about radial strips follow from the shapes.
    for (name, values) in modules.named_columns().into_iter().take_while(|(name, _)| *name != "has_radial_strips") {
        builder = builder.with(name, values);
    }
    for (name, values) in module_shapes::columns_of(&detector.shapes, &modules.half_u) {
        builder = builder.with(name, Column::F32(&values));
    }
    if !detector.known_dead_modules().is_empty() {
        let mut dead = vec![0; modules.rows()];
        detector.known_dead_modules().iter().for_each(|&row| dead[row as usize] = 1);
        builder = builder.with(DEAD, Column::I32(&dead));
    }
    builder
}

fn whole(name: &'static str, table: &dyn Table, events: &[u64]) -> NamedBatch {
    BatchBuilder::with_events(name, table, events).with_all(table).finish()
}
