//! Small steps on the host that belong to a stage with kernels. They go by the stage's name, in its times too.

use bevy_ecs::system::IntoSystem;

use super::{Setup, Stage};
use crate::schedule::On;

impl Setup<'_> {
    /// Adds a step that runs before all stages, so that it does not cut those on the GPU into two submissions.
    ///
    /// It must read no table. Call this after [`system`](Self::system).
    pub fn opening_step<M>(&mut self, system: impl IntoSystem<On<'static>, (), M>) -> &mut Self {
        let step = self.step_of_stage(system);
        self.schedule.stages.insert(0, step);
        self
    }

    /// Adds a step that runs when the tables that it reads are written. Call this after [`system`](Self::system).
    pub fn closing_step<M>(&mut self, system: impl IntoSystem<On<'static>, (), M>) -> &mut Self {
        let step = self.step_of_stage(system);
        self.schedule.stages.push(step);
        self
    }

    fn step_of_stage<M>(&self, system: impl IntoSystem<On<'static>, (), M>) -> Stage {
        let system = Box::new(IntoSystem::into_system(system));
        Stage { name: self.name, system, is_cpu_only: true, reads: Vec::new(), writes: Vec::new() }
    }
}
