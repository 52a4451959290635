//! A simulation's tables as the rows of files.

use helixa_core::detector::Detector;
use helixa_core::hits::{HitIds, Hits};
use helixa_core::schedule::Slot;
use helixa_core::table::{Column, Table};
use helixa_sim::truth::{Collisions, HitExtras, Particles, Truth};

use super::sheets::{Sheet, Values};

/// The files of a simulated batch.
pub fn sheets(slot: &Slot, events: &[u64]) -> Vec<Sheet> {
    const SIMULATED: &str = "the simulator writes this table";
    let hits: &Hits = slot.get().expect(SIMULATED);
    let mut sheet = Sheet::new("hits", hits, events)
        .with_all(slot.get::<HitIds>().expect(SIMULATED))
        .with("layer", Column::U16(&hits.layer))
        .with("module_id", Column::U32(&hits.module));
    for (name, values) in
        [("x", &hits.x), ("y", &hits.y), ("z", &hits.z), ("sigma_u", &hits.sigma_u), ("sigma_v", &hits.sigma_v)]
    {
        sheet = sheet.with(name, Column::F32(values));
    }
    vec![
        sheet.with_all(slot.get::<HitExtras>().expect(SIMULATED)).with("size_v", Column::I16(&hits.size_v)),
        Sheet::whole("truth", slot.get::<Truth>().expect(SIMULATED), events),
        Sheet::whole("particles", slot.get::<Particles>().expect(SIMULATED), events),
        Sheet::whole("vertices", slot.get::<Collisions>().expect(SIMULATED), events),
    ]
}

pub fn modules(detector: &Detector) -> Sheet {
    let ids = Values::Ids((0..detector.modules.rows() as u64).collect());
    Sheet { name: "modules", columns: vec![("module_id", ids)] }.with_all(&detector.modules)
}
