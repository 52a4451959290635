//! A simulation's tables as the rows of files.

use helixa_core::detector::Detector;
use helixa_core::hits::{HitIds, Hits, TpcHits};
use helixa_core::schedule::Slot;
use helixa_core::table::{Column, Table};
use helixa_sim::truth::{Ancestors, Collisions, HitExtras, Particles, Truth};

use crate::format::batch::{BatchBuilder, NamedBatch, id_array};

const SIMULATED: &str = "the simulator writes this table";

/// The files of a simulated batch. The first is `hits`.
pub fn batches(slot: &Slot, events: &[u64]) -> Vec<NamedBatch> {
    let ids: &HitIds = slot.get().expect(SIMULATED);
    let hits = match slot.get::<TpcHits>() {
        Some(clusters) => BatchBuilder::with_events("hits", clusters, events).with_all(ids).with_all(clusters).finish(),
        None => module_hits(slot, ids, events),
    };
    vec![
        hits,
        whole("truth", slot.get::<Truth>().expect(SIMULATED), events),
        whole("particles", slot.get::<Particles>().expect(SIMULATED), events),
        whole("ancestors", slot.get::<Ancestors>().expect(SIMULATED), events),
        whole("vertices", slot.get::<Collisions>().expect(SIMULATED), events),
    ]
}

fn module_hits(slot: &Slot, ids: &HitIds, events: &[u64]) -> NamedBatch {
    let hits: &Hits = slot.get().expect(SIMULATED);
    let mut builder = BatchBuilder::with_events("hits", hits, events)
        .with_all(ids)
        .with("layer", Column::U16(&hits.layer))
        .with("module_id", Column::U32(&hits.module));
    for (name, values) in
        [("x", &hits.x), ("y", &hits.y), ("z", &hits.z), ("sigma_u", &hits.sigma_u), ("sigma_v", &hits.sigma_v)]
    {
        builder = builder.with(name, Column::F32(values));
    }
    builder.with_all(slot.get::<HitExtras>().expect(SIMULATED)).with("size_v", Column::I16(&hits.size_v)).finish()
}

pub fn modules(detector: &Detector) -> NamedBatch {
    let ids = id_array((0..detector.modules.rows() as u64).collect());
    BatchBuilder::new("modules").with_array("module_id", ids).with_all(&detector.modules).finish()
}

fn whole(name: &'static str, table: &dyn Table, events: &[u64]) -> NamedBatch {
    BatchBuilder::with_events(name, table, events).with_all(table).finish()
}
