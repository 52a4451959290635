//! A simulation's tables as the rows of files.

use helixa_core::detector::Detector;
use helixa_core::hits::{HitIds, Hits, TpcHits};
use helixa_core::schedule::Slot;
use helixa_core::table::{Column, Table};
use helixa_sim::truth::{Ancestors, Collisions, HitExtras, Particles, Truth};

use super::sheets::{Sheet, Values};

const SIMULATED: &str = "the simulator writes this table";

/// The files of a simulated batch. The first is `hits`.
pub fn sheets(slot: &Slot, events: &[u64]) -> Vec<Sheet> {
    let ids: &HitIds = slot.get().expect(SIMULATED);
    let hits = match slot.get::<TpcHits>() {
        Some(clusters) => Sheet::new("hits", clusters, events).with_all(ids).with_all(clusters),
        None => module_hits(slot, ids, events),
    };
    vec![
        hits,
        Sheet::whole("truth", slot.get::<Truth>().expect(SIMULATED), events),
        Sheet::whole("particles", slot.get::<Particles>().expect(SIMULATED), events),
        Sheet::whole("ancestors", slot.get::<Ancestors>().expect(SIMULATED), events),
        Sheet::whole("vertices", slot.get::<Collisions>().expect(SIMULATED), events),
    ]
}

fn module_hits(slot: &Slot, ids: &HitIds, events: &[u64]) -> Sheet {
    let hits: &Hits = slot.get().expect(SIMULATED);
    let mut sheet = Sheet::new("hits", hits, events)
        .with_all(ids)
        .with("layer", Column::U16(&hits.layer))
        .with("module_id", Column::U32(&hits.module));
    for (name, values) in
        [("x", &hits.x), ("y", &hits.y), ("z", &hits.z), ("sigma_u", &hits.sigma_u), ("sigma_v", &hits.sigma_v)]
    {
        sheet = sheet.with(name, Column::F32(values));
    }
    sheet.with_all(slot.get::<HitExtras>().expect(SIMULATED)).with("size_v", Column::I16(&hits.size_v))
}

pub fn modules(detector: &Detector) -> Sheet {
    let ids = Values::Ids((0..detector.modules.rows() as u64).collect());
    Sheet { name: "modules", columns: vec![("module_id", ids)] }.with_all(&detector.modules)
}
