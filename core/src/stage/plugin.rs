//! Makes a bevy system of a [`Stage`]. What is generic here is compiled once for each stage, so it does little.

use bevy_ecs::error::BevyError;
use bevy_ecs::prelude::{Local, Res, Resource};
use bevy_ecs::system::{InMut, StaticSystemParam};

use super::batch::ScratchStore;
use super::declaration::Declaration;
use super::table_set::Access;
use super::wgsl::Validated;
use super::{Batch, Gpu, Setup, Stage, checks};
use crate::Result;
use crate::schedule::{Backend, On, Plugin};

#[derive(Resource)]
struct StageResource<S: Stage>(S);

type Reading<'w, 's, S> = StaticSystemParam<'w, 's, <<S as Stage>::Reads as Access>::Reading>;
type Writing<'w, 's, S> = StaticSystemParam<'w, 's, <<S as Stage>::Writes as Access>::Writing>;

impl Plugin {
    /// Makes the plugin of a user's stage, whose tables, kernels and twin are checked for mistakes.
    pub fn of<S: Stage>() -> Self {
        let mut declaration = Declaration::of::<S>();
        declaration.export_the_rest();
        let validated = Validated::default();
        declaration.into_plugin(Box::new(move |declaration, setup| {
            let stage = S::new(&mut Setup(setup))?;
            let record = |gpu: &mut Gpu, is_present: &dyn Fn(&str) -> bool| {
                let (reads, mut writes) = Default::default();
                stage.on_gpu(gpu, S::Reads::refs(&reads, is_present), S::Writes::muts(&mut writes));
            };
            checks::check_stage(declaration, setup, &record, &validated)?;
            setup.resource(StageResource(stage)).system(run_checked::<S>)
        }))
    }

    /// Makes the plugin of a built-in stage, which the project's tests have checked already.
    ///
    /// Its twin gets the tables that it writes as the previous batch left them, so that it can reuse their rows
    /// without zeroing them. Only the tables that it exports by name can be kept.
    pub fn built_in<S: Stage>() -> Self {
        Declaration::of::<S>().into_plugin(Box::new(|_, setup| {
            let stage = S::new(&mut Setup(setup))?;
            setup.resource(StageResource(stage)).system(run::<S>)
        }))
    }
}

fn run<S: Stage>(
    InMut(backend): On,
    stage: Res<StageResource<S>>,
    reads: Reading<S>,
    mut writes: Writing<S>,
    mut scratch: Local<ScratchStore>,
) {
    stage.run(backend, &reads, &mut writes, &mut scratch);
}

fn run_checked<S: Stage>(
    InMut(backend): On,
    stage: Res<StageResource<S>>,
    reads: Reading<S>,
    mut writes: Writing<S>,
    mut scratch: Local<ScratchStore>,
) -> Result<(), BevyError> {
    if let Backend::Cpu(_) = backend {
        S::Writes::erased(S::Writes::write(&mut writes)).into_iter().for_each(|table| table.clear());
    }
    stage.run(backend, &reads, &mut writes, &mut scratch);
    if let Backend::Cpu(notes) = backend {
        for table in S::Writes::erased(S::Writes::write(&mut writes)) {
            checks::check_filled(table, notes.events())?;
        }
    }
    Ok(())
}

impl<S: Stage> StageResource<S> {
    fn run(&self, backend: &mut Backend, reads: &Reading<S>, writes: &mut Writing<S>, scratch: &mut ScratchStore) {
        let (reads, writes) = (S::Reads::read(reads), S::Writes::write(writes));
        match backend {
            Backend::Gpu(recorder) => self.0.on_gpu(&mut Gpu::new(recorder), reads, writes),
            Backend::Cpu(notes) => self.0.on_cpu(&Batch::new(notes, scratch), reads, writes),
        }
    }
}
