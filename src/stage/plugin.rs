//! Makes a user's stage a plugin like ours, and holds it to the rules that ours keep by themselves.

use bevy_ecs::error::BevyError;
use bevy_ecs::prelude::{Res, Resource};
use bevy_ecs::system::{InMut, StaticSystemParam};
use helixa_core::gpu::Recorder;
use helixa_core::schedule::{self, Backend, On, Plugin};
use helixa_core::{Error, Result};
use helixa_systems::seeding::seeds::Seeder;

use super::table_set::Access;
use super::{Batch, Gpu, Hits, Setup, Stage, Table, wgsl};

/// Those of our tables that a stage may write. They have their files already.
const OUR_TABLES: [&str; 5] = ["seeds", "tracks", "track_hits", "vertices", "track_vertices"];

#[derive(Resource)]
struct Held<S: Stage>(S);

pub(crate) fn plugin<S: Stage>() -> Plugin {
    Plugin::new(S::NAME, build::<S>)
}

/// The tables that a stage writes and that are not ours.
pub(crate) fn own_tables<S: Stage>() -> impl Iterator<Item = &'static str> {
    names::<S::Writes>().into_iter().filter(|name| !OUR_TABLES.contains(name))
}

fn names<T: Access>() -> Vec<&'static str> {
    T::default().tables().iter().map(|table| table.schema().name).collect()
}

fn build<S: Stage>(setup: &mut schedule::Setup) -> Result<()> {
    let stage = S::new(&mut Setup(setup))?;
    let (reads, writes) = (names::<S::Reads>(), names::<S::Writes>());
    check_tables::<S>(&reads, &writes)
        .and_then(|()| check_kernels(&stage, &reads, &writes))
        .and_then(|()| S::Writes::register(setup))
        .map_err(|error| error.at(format!("stage `{}`", S::NAME)))?;
    if reads.contains(&"hits") {
        setup.input::<Hits>()?;
    }
    if writes.contains(&"seeds") {
        setup.resource(Seeder);
    }
    setup.resource(Held(stage)).system(run::<S>)
}

fn check_tables<S: Stage>(reads: &[&str], writes: &[&str]) -> Result<()> {
    if writes.contains(&"hits") {
        return Err(Error::failure("`hits` is the input, which no stage can write"));
    }
    let is_repeated = |name: &&&str| reads.iter().chain(writes).filter(|other| other == name).count() > 1;
    if let Some(name) = writes.iter().find(is_repeated) {
        return Err(Error::failure(format!("the table `{name}` is listed twice; a stage reads a table or writes it")));
    }
    let has_event = |table: &&dyn Table| table.schema().columns.iter().any(|(name, _)| *name == "event");
    match S::Writes::default().tables().into_iter().find(has_event) {
        Some(table) => {
            Err(Error::failure(format!("`{}` needs no column `event`; its file gets one", table.schema().name)))
        }
        None => Ok(()),
    }
}

/// Records the stage once, so that its mistakes show on any backend and before any event is read.
fn check_kernels<S: Stage>(stage: &S, reads: &[&str], writes: &[&str]) -> Result<()> {
    let mut recorder = Recorder::default();
    let mut gpu = Gpu::new(&mut recorder);
    stage.on_gpu(&mut gpu, S::Reads::default().refs(), S::Writes::default().muts());
    gpu.finish(reads, writes)?.into_iter().try_for_each(|kernel| {
        let mut launches = recorder.dispatches().iter().filter(|dispatch| dispatch.kernel == kernel.inner());
        launches.try_for_each(|dispatch| wgsl::check(dispatch, kernel))
    })
}

fn run<S: Stage>(
    InMut(backend): On,
    stage: Res<Held<S>>,
    reads: StaticSystemParam<<S::Reads as Access>::Reading>,
    mut writes: StaticSystemParam<<S::Writes as Access>::Writing>,
) -> Result<(), BevyError> {
    let reads = S::Reads::read(&reads);
    match backend {
        Backend::Gpu(recorder) => stage.0.on_gpu(&mut Gpu::new(recorder), reads, S::Writes::write(&mut writes)),
        Backend::Cpu(notes) => {
            S::Writes::each(S::Writes::write(&mut writes), |table| {
                table.clear();
                Ok(())
            })?;
            stage.0.on_cpu(&Batch(notes), reads, S::Writes::write(&mut writes));
            S::Writes::each(S::Writes::write(&mut writes), |table| check_filled(table, notes.events()))?;
        }
    }
    Ok(())
}

fn check_filled(table: &dyn Table, events: usize) -> Result<()> {
    let (schema, ended) = (table.schema(), table.offsets().as_slice()[table.events()] as usize);
    if table.events() == events && (0..schema.columns.len()).all(|column| table.column(column).rows() == ended) {
        return Ok(());
    }
    Err(Error::failure(format!(
        "its twin must give `{}` whole rows, and call `end_event` once for each event",
        schema.name
    )))
}
