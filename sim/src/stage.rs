//! The simulator as a stage of a schedule.

use bevy_ecs::component::{Component, Mutable};
use bevy_ecs::prelude::{Res, Resource};
use helixa_core::Result;
use helixa_core::context::Threads;
use helixa_core::hits::{EventNumbers, HitIds, Hits, TpcHits};
use helixa_core::schedule::{On, Plugin, Reads, Setup, Writes};
use helixa_core::table::Table;
use rayon::prelude::*;

use crate::Simulator;
use crate::truth::{Ancestors, Collisions, HitExtras, Particles, Truth};

/// A GPU has few batches in flight, so the events of each are simulated in parallel.
#[derive(Resource)]
struct Pool(Threads);

impl Simulator {
    /// The stage that turns [`EventNumbers`] into truth, and into [`Hits`] or [`TpcHits`].
    pub fn plugin(self, threads: Threads) -> Plugin {
        Plugin::new("simulate", move |setup| {
            setup.input::<EventNumbers>()?.table::<HitIds>()?.table::<HitExtras>()?.table::<Truth>()?;
            setup.table::<Particles>()?.table::<Ancestors>()?.table::<Collisions>()?.resource(self.clone());
            setup.resource(Pool(threads.clone()));
            if self.detector.description.tpc.is_some() {
                add_system::<TpcHits>(setup)
            } else {
                add_system::<Hits>(setup)
            }
        })
    }
}

fn add_system<H: Table + Component<Mutability = Mutable> + Default>(setup: &mut Setup) -> Result<()> {
    setup.table::<H>()?.cpu_system(simulate::<H>)
}

#[allow(clippy::too_many_arguments)]
fn simulate<H: Table + Component<Mutability = Mutable>>(
    _: On,
    simulator: Res<Simulator>,
    pool: Res<Pool>,
    numbers: Reads<EventNumbers>,
    mut hits: Writes<H>,
    mut ids: Writes<HitIds>,
    mut extras: Writes<HitExtras>,
    mut truth: Writes<Truth>,
    mut particles: Writes<Particles>,
    mut ancestors: Writes<Ancestors>,
    mut collisions: Writes<Collisions>,
) -> bevy_ecs::error::Result {
    let simulator = &*simulator;
    let events: Vec<_> = match &numbers.event[..] {
        &[number] => vec![simulator.try_event(number)?],
        numbers => {
            let simulate_all = || numbers.par_iter().map(|&number| simulator.try_event(number)).collect::<Result<_>>();
            pool.0.install(simulate_all)??
        }
    };
    let mut tables: [&mut dyn Table; 7] =
        [&mut **hits, &mut **ids, &mut **extras, &mut **truth, &mut **particles, &mut **ancestors, &mut **collisions];
    tables.iter_mut().for_each(|table| table.clear());
    for mut event in events {
        for piece in event.tables() {
            // An event has both `hits` and `tpc_hits`, and the schedule only one of them.
            if let Some(table) = tables.iter_mut().find(|table| table.schema().name == piece.schema().name) {
                table.append(piece);
            }
        }
    }
    Ok(())
}
