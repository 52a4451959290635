//! One batch in flight.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use bevy_ecs::component::{Component, Mutable};
use bevy_ecs::resource::Resource;

use super::{Backend, Clock, HostTables, Notes, Schedule, Times};
use crate::gpu::{Gpu, Outcome, Runner};
use crate::table::Table;
use crate::{Error, ErrorKind, Result};

/// Which backend runs which stage.
#[derive(Clone, Default)]
pub struct Placement {
    /// `None` runs everything on the CPU.
    pub gpu: Option<Arc<Gpu>>,
    /// Stages that stay on the CPU even with a GPU.
    pub on_cpu: Vec<&'static str>,
}

/// Consecutive stages on the same backend.
struct Segment {
    stages: Range<usize>,
    on_gpu: bool,
    /// Built on first use.
    runner: Option<Runner>,
    /// Set for good once a fused kernel has refused a batch, so that no other runs twice.
    unfused: bool,
}

/// A schedule with its own world and buffers, which are reused from batch to batch.
pub struct Slot {
    schedule: Schedule,
    gpu: Option<Arc<Gpu>>,
    segments: Vec<Segment>,
    outputs: Vec<String>,
    /// The tables that a CPU stage reads.
    read_on_host: Vec<&'static str>,
    times: Times,
    gpu_budget: u64,
}

impl Slot {
    /// After [`run`](Self::run), the tables named in `outputs` are in host memory.
    pub fn new(schedule: Schedule, placement: &Placement, outputs: &[&str]) -> Result<Self> {
        outputs.iter().try_for_each(|name| schedule.batch.get(name).map(drop))?;
        let mut segments: Vec<Segment> = Vec::new();
        let mut read_on_host = Vec::new();
        for (index, stage) in schedule.stages.iter().enumerate() {
            let on_gpu = placement.gpu.is_some() && !stage.is_cpu_only && !placement.on_cpu.contains(&stage.name);
            match segments.last_mut() {
                Some(last) if last.on_gpu == on_gpu => last.stages.end += 1,
                _ => segments.push(Segment { stages: index..index + 1, on_gpu, runner: None, unfused: false }),
            }
            if !on_gpu {
                read_on_host.extend(&stage.reads);
            }
        }
        let outputs = outputs.iter().map(|name| (*name).to_owned()).collect();
        Ok(Self {
            schedule,
            gpu: placement.gpu.clone(),
            segments,
            outputs,
            read_on_host,
            times: Times::default(),
            gpu_budget: u64::MAX,
        })
    }

    /// A batch of several events that needs more GPU memory than this fails as too large.
    #[must_use]
    pub fn with_gpu_budget(self, bytes: u64) -> Self {
        Self { gpu_budget: bytes, ..self }
    }

    /// Runs every stage on a batch. Pieces of `inputs` that are of the same table are joined in
    /// their order.
    pub fn run(&mut self, inputs: &[&dyn Table]) -> Result<()> {
        self.load(inputs)?;
        for index in 0..self.segments.len() {
            if !self.segments[index].on_gpu {
                self.run_on_cpu(index)?;
                continue;
            }
            while let Outcome::FusedRefused = self.run_on_gpu(index, inputs)? {
                let segment = &mut self.segments[index];
                if std::mem::replace(&mut segment.unfused, true) {
                    return Err(Error::failure("a stage launched a fused kernel although that was refused"));
                }
                segment.runner = None;
                self.times.reruns += 1;
            }
        }
        Ok(())
    }

    fn load(&mut self, inputs: &[&dyn Table]) -> Result<()> {
        let mut batch_events = None;
        for &name in &self.schedule.inputs {
            let pieces = || inputs.iter().filter(|piece| piece.schema().name == name);
            let events: usize = pieces().map(|piece| piece.events()).sum();
            if events == 0 || *batch_events.get_or_insert(events) != events {
                return Err(Error::input(format!("this chain needs the table `{name}` for every event")));
            }
            if self.read_on_host.contains(&name) {
                let table = self.schedule.batch.get_mut(name)?;
                table.clear();
                pieces().for_each(|piece| table.append(*piece));
            }
        }
        self.schedule.notes.reset(batch_events.unwrap_or(0));
        Ok(())
    }

    fn run_on_cpu(&mut self, segment: usize) -> Result<()> {
        let Schedule { batch, stages, notes, .. } = &mut self.schedule;
        let mut backend = Backend::Cpu(std::mem::take(notes));
        let outcome = stages[self.segments[segment].stages.clone()].iter_mut().try_for_each(|stage| {
            let start = Instant::now();
            stage.run(&mut backend, batch)?;
            self.times.add(stage.name, Clock::Cpu, start.elapsed().as_secs_f64());
            Ok(())
        });
        if let Backend::Cpu(used) = backend {
            *notes = used;
        }
        outcome
    }

    fn run_on_gpu(&mut self, segment: usize, inputs: &[&dyn Table]) -> Result<Outcome> {
        let Schedule { batch, stages, notes, .. } = &mut self.schedule;
        let Segment { stages: own, runner, unfused, .. } = &mut self.segments[segment];
        let runner = match runner {
            Some(runner) => runner,
            empty => {
                let start = Instant::now();
                let recorded =
                    stages[own.clone()].iter_mut().map(|stage| Ok((stage.name, stage.record(batch, *unfused)?)));
                let recorded = recorded.collect::<Result<_>>()?;
                let is_wanted = |table: &str| {
                    self.outputs.iter().any(|output| output == table)
                        || stages[own.end..].iter().any(|later| later.reads.contains(&table))
                };
                let runner = Runner::new(
                    self.gpu.as_ref().expect("a GPU segment has a GPU"),
                    recorded,
                    &is_wanted,
                    self.gpu_budget,
                )?;
                self.times.add("compile", Clock::Host, start.elapsed().as_secs_f64());
                empty.insert(runner)
            }
        };
        let outcome = runner.run(&mut HostTables { batch, inputs }, notes, &mut self.times);
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::TooLarge) {
            // A smaller batch will follow, and must not inherit these buffers.
            self.segments[segment].runner = None;
        }
        outcome
    }

    /// A table or other component of the latest batch, if the schedule has it.
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.schedule.batch.world.get(self.schedule.batch.entity)
    }

    /// Takes a resource in which a stage accumulates, and leaves a fresh one.
    pub fn take<T: Resource<Mutability = Mutable> + Default>(&mut self) -> Option<T> {
        self.schedule.batch.world.get_resource_mut::<T>().map(|mut resource| std::mem::take(&mut *resource))
    }

    pub fn table(&self, name: &str) -> Result<&dyn Table> {
        self.schedule.batch.get(name)
    }

    pub fn is_output(&self, table: &str) -> bool {
        self.outputs.iter().any(|output| output == table)
    }

    pub fn notes(&self) -> &Notes {
        &self.schedule.notes
    }

    /// The times since the last call.
    pub fn take_times(&mut self) -> Times {
        std::mem::take(&mut self.times)
    }

    /// The size of this slot's GPU buffers. They shrink only with the batches.
    pub fn device_bytes(&self) -> u64 {
        self.segments.iter().filter_map(|segment| segment.runner.as_ref()).map(Runner::device_bytes).sum()
    }
}
