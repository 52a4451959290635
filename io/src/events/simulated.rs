//! A simulation's tables as the rows of files.

use helixa_core::detector::Detector;
use helixa_core::hits::{HitIds, HitTimes, Hits, TpcHits};
use helixa_core::schedule::Slot;
use helixa_core::table::{Column, Table};
use helixa_sim::truth::{Ancestors, Collisions, HitExtras, Particles, Truth};

use super::{module_shapes, modules::DEAD};
use crate::format::batch::{BatchBuilder, NamedBatch, id_array};

const SIMULATED: &str = "the simulator writes this table";

/// The files of a simulated batch. The first is `hits`.
pub fn batches(detector: &Detector, slot: &Slot, events: &[u64]) -> Vec<NamedBatch> {
    let ids: &HitIds = slot.get().expect(SIMULATED);
    let hits = match slot.get::<TpcHits>() {
        Some(clusters) => BatchBuilder::with_events("hits", clusters, events).with_all(ids).with_all(clusters).finish(),
        None => module_hits(detector, slot, ids, events),
    };
    vec![
        hits,
        whole("truth", slot.get::<Truth>().expect(SIMULATED), events),
        whole("particles", slot.get::<Particles>().expect(SIMULATED), events),
        whole("ancestors", slot.get::<Ancestors>().expect(SIMULATED), events),
        whole("vertices", slot.get::<Collisions>().expect(SIMULATED), events),
    ]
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
    let modules = &detector.modules;
    let ids = id_array((0..modules.rows() as u64).collect());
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
    builder.finish()
}

fn whole(name: &'static str, table: &dyn Table, events: &[u64]) -> NamedBatch {
    BatchBuilder::with_events(name, table, events).with_all(table).finish()
}
