//! The simulator as a stage of a schedule.

use std::mem::swap;

use bevy_ecs::component::{Component, Mutable};
use bevy_ecs::prelude::{Local, Query, Res};
use bevy_ecs::system::{InMut, SystemParam};
use helixa_core::Result;
use helixa_core::cells::{CellTimes, Cells};
use helixa_core::hits::{EventNumbers, HitIds, HitTimes, Hits, TpcHits};
use helixa_core::schedule::{Backend, On, Plugin, Reads, Setup, Writes};
use helixa_core::table::Table;

use crate::cells::{self, TruthCells};
use crate::history::Records;
use crate::kernels::{self, ApparatusWords};
use crate::recorded::{Fetcher, RecordedCollisions, RecordedParticles};
use crate::truth::{Ancestors, ArrivalTimes, Collisions, HitExtras, Particles, Truth};
use crate::twin::Scratch;
use crate::{SimulatedEvent, Simulator};

/// [`Hits`] or [`TpcHits`]. A schedule has only one of them.
trait HitTable: Table + Component<Mutability = Mutable> + Default {
    fn among(tables: &mut SimulatedEvent) -> &mut Self;
}

impl HitTable for Hits {
    fn among(tables: &mut SimulatedEvent) -> &mut Self {
        &mut tables.hits
    }
}

impl HitTable for TpcHits {
    fn among(tables: &mut SimulatedEvent) -> &mut Self {
        &mut tables.tpc_hits
    }
}

#[derive(SystemParam)]
struct Outputs<'w, 's, H: HitTable> {
    hits: Writes<'w, 's, H>,
    /// A detector without timing has no such table.
    hit_times: Query<'w, 's, &'static mut HitTimes>,
    ids: Writes<'w, 's, HitIds>,
    extras: Writes<'w, 's, HitExtras>,
    truth: Writes<'w, 's, Truth>,
    times: Writes<'w, 's, ArrivalTimes>,
    particles: Writes<'w, 's, Particles>,
    ancestors: Writes<'w, 's, Ancestors>,
    collisions: Writes<'w, 's, Collisions>,
    /// Only a simulation of cells has these tables.
    cells: Query<'w, 's, (&'static mut Cells, &'static mut CellTimes, &'static mut TruthCells)>,
}

impl<H: HitTable> Outputs<'_, '_, H> {
    fn swap_with(&mut self, tables: &mut SimulatedEvent) {
        swap(&mut **self.hits, H::among(tables));
        self.hit_times.iter_mut().for_each(|mut times| swap(&mut *times, &mut tables.hit_times));
        swap(&mut **self.ids, &mut tables.ids);
        swap(&mut **self.extras, &mut tables.extras);
        swap(&mut **self.truth, &mut tables.truth);
        swap(&mut **self.times, &mut tables.times);
        swap(&mut **self.particles, &mut tables.particles);
        swap(&mut **self.ancestors, &mut tables.ancestors);
        swap(&mut **self.collisions, &mut tables.collisions);
    }
}

impl Simulator {
    /// The stage that turns [`EventNumbers`] into truth, and into [`Hits`] or [`TpcHits`].
    pub fn plugin(self) -> Plugin {
        Plugin::new("simulate", move |setup| {
            setup.input::<EventNumbers>()?.table::<HitIds>()?.table::<HitExtras>()?.table::<Truth>()?;
            setup.table::<ArrivalTimes>()?.table::<Particles>()?.table::<Ancestors>()?.table::<Collisions>()?;
            setup.constant_table(ApparatusWords::default())?.resource(self.clone());
            if self.model.has_times {
                setup.table::<HitTimes>()?;
            } else {
                setup.optional_table::<HitTimes>()?;
            }
            if self.model.writes_cells {
                setup.table::<Cells>()?.table::<CellTimes>()?.table::<TruthCells>()?;
            } else {
                setup.optional_table::<Cells>()?.optional_table::<CellTimes>()?.optional_table::<TruthCells>()?;
            }
            if self.reads_files() {
                setup.table::<RecordedCollisions>()?.table::<RecordedParticles>()?;
                setup.host_step("fetch_hepmc", fetch_records)?;
            } else {
                setup.constant_table(RecordedCollisions::default())?.constant_table(RecordedParticles::default())?;
            }
            if self.detector.description.tpc.is_some() {
                add_system::<TpcHits>(setup)
            } else {
                add_system::<Hits>(setup)
            }
        })
    }
}

fn add_system<H: HitTable>(setup: &mut Setup) -> Result<()> {
    setup.table::<H>()?.system(simulate::<H>)
}

fn fetch_records(
    _: On,
    simulator: Res<Simulator>,
    numbers: Reads<EventNumbers>,
    mut collisions: Writes<RecordedCollisions>,
    mut particles: Writes<RecordedParticles>,
) -> bevy_ecs::error::Result {
    collisions.clear();
    particles.clear();
    let mut fetcher = Fetcher { collisions: &mut collisions, particles: &mut particles };
    Ok(numbers.event.iter().try_for_each(|&number| fetcher.add_event(&simulator.scenario, &simulator.model, number))?)
}

fn simulate<H: HitTable>(
    InMut(backend): On,
    simulator: Res<Simulator>,
    numbers: Reads<EventNumbers>,
    (collisions, particles): (Reads<RecordedCollisions>, Reads<RecordedParticles>),
    mut words: Writes<ApparatusWords>,
    mut outputs: Outputs<H>,
    mut scratch: Local<Scratch>,
) -> bevy_ecs::error::Result {
    if let Backend::Gpu(recorder) = backend {
        kernels::record(recorder, &simulator.model, &mut words);
        return Ok(());
    }
    // The tables are borrowed from the batch, so that they keep their memory.
    let mut tables = SimulatedEvent::default();
    outputs.swap_with(&mut tables);
    tables.tables().into_iter().for_each(Table::clear);
    for &number in &numbers.event {
        let records = Records { collisions: &collisions, particles: &particles };
        scratch.simulate(&simulator.model, records, number, &mut tables);
        tables.check_last(number)?;
    }
    for (mut fired, mut times, mut links) in &mut outputs.cells {
        cells::fire(&simulator.model, &numbers.event, &tables, (&mut fired, &mut times, &mut links));
    }
    outputs.swap_with(&mut tables);
    Ok(())
}
