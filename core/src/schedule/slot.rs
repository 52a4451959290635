//! One batch in flight.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bevy_ecs::component::{Component, Mutable};
use bevy_ecs::resource::Resource;

use super::setup::OFF_GPU_NOTE;
use super::{Backend, BatchLog, Clock, Note, Notes, Schedule, StagePlan, TableUse, Times};
use crate::gpu::{Forecast, Form, Gpu, Outcome, Runner};
use crate::host::HostTables;
use crate::table::Table;
use crate::{Error, ErrorKind, Result};

/// Which backend runs which stage.
#[derive(Clone, Default)]
pub struct Placement {
    /// Without a GPU, every stage runs on the CPU.
    pub gpu: Option<Arc<Gpu>>,
    /// Stages that stay on the CPU even with a GPU.
    pub on_cpu: Vec<&'static str>,
}

/// Consecutive stages on the same backend.
struct Segment {
    stages: Range<usize>,
    on_gpu: bool,
    /// The runner is built on first use.
    runner: Option<Runner>,
    /// A form that one batch has needed stays, so that later batches need not run twice.
    form: Form,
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
    /// The slots of an engine share this.
    pub(crate) forecast: Option<Arc<Forecast>>,
    gpu_budget: u64,
    peak_device_bytes: u64,
    /// This is set within [`without_gpu`](Self::without_gpu).
    is_off_gpu: bool,
    off_gpu_note: Note,
}

impl Slot {
    /// Places each stage on its backend. After [`run`](Self::run), the tables named in `outputs` are in host memory.
    pub fn new(mut schedule: Schedule, placement: &Placement, outputs: &[&str]) -> Result<Self> {
        outputs.iter().try_for_each(|name| schedule.batch.get(name).map(drop))?;
        let mut segments: Vec<Segment> = Vec::new();
        let mut read_on_host = Vec::new();
        for (index, stage) in schedule.stages.iter().enumerate() {
            let on_gpu = placement.gpu.is_some() && !stage.is_cpu_only && !placement.on_cpu.contains(&stage.name);
            match segments.last_mut() {
                Some(last) if last.on_gpu == on_gpu => last.stages.end += 1,
                _ => segments.push(Segment { stages: index..index + 1, on_gpu, runner: None, form: Form::default() }),
            }
            if !on_gpu {
                read_on_host.extend(&stage.reads);
            }
        }
        let outputs = outputs.iter().map(|name| (*name).to_owned()).collect();
        Ok(Self {
            is_off_gpu: false,
            off_gpu_note: schedule.notes.register(OFF_GPU_NOTE),
            schedule,
            gpu: placement.gpu.clone(),
            segments,
            outputs,
            read_on_host,
            times: Times::default(),
            forecast: None,
            gpu_budget: u64::MAX,
            peak_device_bytes: 0,
        })
    }

    /// From now on, a batch that needs more GPU memory than this fails as too large. Frees the
    /// buffers, if there are any, and forgets their peak.
    pub fn set_gpu_budget(&mut self, bytes: u64) {
        if self.device_bytes() > 0 {
            self.free_buffers();
        }
        (self.gpu_budget, self.peak_device_bytes) = (bytes, 0);
    }

    fn free_buffers(&mut self) {
        self.segments.iter_mut().for_each(|segment| segment.runner = None);
    }

    /// Runs every stage on a batch. Pieces of `inputs` that are of the same table are joined in
    /// their order.
    pub fn run(&mut self, inputs: &[&dyn Table]) -> Result<()> {
        let companions = inputs.iter().filter_map(|piece| piece.companion().table());
        let inputs = &Vec::from_iter(inputs.iter().copied().chain(companions));
        self.load(inputs)?;
        for index in 0..self.segments.len() {
            if self.is_off_gpu || !self.segments[index].on_gpu {
                self.run_on_cpu(index)?;
                continue;
            }
            while self.must_run_again(index, inputs)? {
                self.segments[index].runner = None;
                self.times.reruns += 1;
            }
        }
        Ok(())
    }

    /// Runs a segment on the GPU, and changes its form if the batch needs another.
    fn must_run_again(&mut self, segment: usize, inputs: &[&dyn Table]) -> Result<bool> {
        let notes_before = self.schedule.notes.clone();
        let outcome = self.run_on_gpu(segment, inputs)?;
        let form = &mut self.segments[segment].form;
        if let Outcome::FusedRefused = outcome {
            if std::mem::replace(&mut form.unfused, true) {
                return Err(Error::failure("a stage launched a fused kernel although that was refused"));
            }
            return Ok(true);
        }
        if form.rationed || self.schedule.notes.stopped_events() == notes_before.stopped_events() {
            return Ok(false);
        }
        form.rationed = true;
        self.schedule.notes = notes_before;
        Ok(true)
    }

    /// Sends the batches that `work` runs to the CPU, and notes that for their events, which the GPU could not finish.
    pub fn without_gpu<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.is_off_gpu = true;
        let outcome = work(self);
        self.is_off_gpu = false;
        // The next batch on the GPU would leave most of these rows in place.
        let batch = &mut self.schedule.batch;
        let of_events = batch.tables.iter().filter(|table| table.is_present && !table.is_constant);
        for name in Vec::from_iter(of_events.map(|table| table.name)) {
            batch.get_mut(name)?.clear();
        }
        outcome
    }

    /// Does what [`run`](Self::run) does, and tells what happened when.
    pub fn run_logged(&mut self, inputs: &[&dyn Table]) -> Result<BatchLog> {
        let earlier_reruns = self.times.reruns;
        self.times.log = Some(BatchLog::default());
        let outcome = self.run(inputs);
        let mut log = self.times.log.take().unwrap_or_default();
        outcome?;
        log.reruns = self.times.reruns - earlier_reruns;
        let Schedule { batch, stages, .. } = &mut self.schedule;
        let host = HostTables { batch, inputs };
        let on_cpu = self.segments.iter().filter(|segment| !segment.on_gpu);
        for stage in on_cpu.flat_map(|segment| &stages[segment.stages.clone()]) {
            for name in stage.reads.iter().chain(&stage.writes).filter(|name| host.batch.has(name)) {
                let pieces = host.pieces(name)?;
                let rows = pieces.iter().map(|piece| piece.rows() as u64).sum();
                log.add_table(TableUse { schema: pieces[0].schema(), rows, device_bytes: 0 });
            }
        }
        Ok(log)
    }

    /// Returns the stages in running order, with the kernels that the next batch would launch.
    pub fn plan(&mut self) -> Result<Vec<StagePlan>> {
        let Schedule { batch, stages, .. } = &mut self.schedule;
        let mut plans = Vec::new();
        for Segment { stages: range, on_gpu, form, .. } in &self.segments {
            for stage in &mut stages[range.clone()] {
                let kernels = if *on_gpu { stage.record(batch, *form)?.plan(stage.name) } else { Vec::new() };
                let reads = stage.reads.iter().copied().filter(|name| batch.has(name)).collect();
                let writes = stage.writes.clone();
                plans.push(StagePlan { name: stage.name, on_gpu: *on_gpu, reads, writes, kernels });
            }
        }
        Ok(plans)
    }

    /// Compiles the kernels now, and not when the first batch comes.
    pub fn compile(&mut self) -> Result<()> {
        (0..self.segments.len()).try_for_each(|segment| self.compile_segment(segment))
    }

    /// Gives the batch those optional tables that `inputs` has, and returns their names.
    fn admit_optional(&mut self, inputs: &[&dyn Table]) -> Vec<&'static str> {
        let mut supplied = Vec::new();
        for &name in &self.schedule.optional_inputs {
            let is_supplied = inputs.iter().any(|piece| piece.schema().name == name);
            if is_supplied != self.schedule.batch.has(name) {
                self.schedule.batch.set_present(name, is_supplied);
                // The stages record other kernels with the table than without it.
                self.segments.iter_mut().for_each(|segment| segment.runner = None);
            }
            supplied.extend(is_supplied.then_some(name));
        }
        supplied
    }

    fn load(&mut self, inputs: &[&dyn Table]) -> Result<()> {
        let supplied = self.admit_optional(inputs);
        let mut batch_events = None;
        for &name in self.schedule.inputs.iter().chain(&supplied) {
            let pieces = || inputs.iter().filter(|piece| piece.schema().name == name);
            let events: usize = pieces().map(|piece| piece.events()).sum();
            if events == 0 || *batch_events.get_or_insert(events) != events {
                return Err(Error::input(format!("this chain needs the table `{name}` for every event")));
            }
            if self.is_off_gpu || self.read_on_host.contains(&name) {
                let table = self.schedule.batch.get_mut(name)?;
                table.clear();
                pieces().for_each(|piece| table.append(*piece));
            }
        }
        let notes = &mut self.schedule.notes;
        notes.reset(batch_events.unwrap_or(0));
        if self.is_off_gpu {
            (0..notes.events()).for_each(|event| notes.add(event, self.off_gpu_note));
        }
        Ok(())
    }

    fn run_on_cpu(&mut self, segment: usize) -> Result<()> {
        let Schedule { batch, stages, notes, .. } = &mut self.schedule;
        let mut backend = Backend::Cpu(std::mem::take(notes));
        let outcome = stages[self.segments[segment].stages.clone()].iter_mut().try_for_each(|stage| {
            let start = Instant::now();
            let (outcome, parts) =
                crate::timing::with_parts(self.times.log.is_some(), || stage.run(&mut backend, batch));
            outcome?;
            self.times.record_since(stage.name, Clock::Cpu, start);
            if let Some(log) = &mut self.times.log {
                log.parts.extend(parts.into_iter().map(|(part, seconds)| (stage.name, part, seconds)));
            }
            Ok(())
        });
        if let Backend::Cpu(used) = backend {
            *notes = used;
        }
        outcome
    }

    fn compile_segment(&mut self, segment: usize) -> Result<()> {
        let Schedule { batch, stages, .. } = &mut self.schedule;
        let (Segment { stages: range, on_gpu: true, runner: runner @ None, form }, Some(gpu)) =
            (&mut self.segments[segment], &self.gpu)
        else {
            return Ok(());
        };
        let start = Instant::now();
        let recorded = stages[range.clone()].iter_mut().map(|stage| Ok((stage.name, stage.record(batch, *form)?)));
        let recorded = recorded.collect::<Result<_>>()?;
        let is_wanted = |table: &str| {
            self.outputs.iter().any(|output| output == table)
                || stages[range.end..].iter().any(|later| later.reads.contains(&table))
        };
        *runner = Some(Runner::new(gpu, recorded, &is_wanted)?);
        self.times.record_since("compile", Clock::Host, start);
        Ok(())
    }

    fn run_on_gpu(&mut self, segment: usize, inputs: &[&dyn Table]) -> Result<Outcome> {
        self.compile_segment(segment)?;
        let allocated = self.device_bytes();
        let Schedule { batch, notes, .. } = &mut self.schedule;
        let runner = self.segments[segment].runner.as_mut().expect("the segment was compiled");
        runner.budget = self.gpu_budget.saturating_sub(allocated - runner.device_bytes());
        let outcome = runner.run(&mut HostTables { batch, inputs }, notes, &mut self.times, self.forecast.as_deref());
        self.peak_device_bytes = self.peak_device_bytes.max(self.device_bytes());
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::TooLarge) {
            // A smaller batch will follow, and must not inherit these buffers.
            self.free_buffers();
        }
        outcome
    }

    /// Returns a table or other component of the latest batch, if the schedule has it.
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.schedule.batch.world.get(self.schedule.batch.entity)
    }

    /// Takes a resource in which a stage accumulates, and leaves a fresh one.
    pub fn take<T: Resource<Mutability = Mutable> + Default>(&mut self) -> Option<T> {
        self.schedule.batch.world.get_resource_mut::<T>().map(|mut resource| std::mem::take(&mut *resource))
    }

    /// Runs `work` in a pool of threads if this slot feeds a GPU. Such slots are too few to copy all results themselves.
    pub fn with_helpers<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        match &self.gpu {
            Some(gpu) if self.notes().events() > 1 => gpu.threads().install(work),
            _ => Ok(work()),
        }
    }

    pub(crate) fn has_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// Returns the bytes to which all slots must keep, once the card has run out of memory.
    pub(crate) fn memory_ceiling(&self) -> Option<u64> {
        self.gpu.as_ref()?.memory_ceiling()
    }

    /// Returns the longest time for which a submission of the latest batch was waited for, on a GPU of hardware.
    pub(crate) fn longest_wait(&self) -> Option<Duration> {
        self.gpu.as_ref().filter(|gpu| !gpu.adapter().is_software())?;
        self.segments.iter().filter_map(|segment| segment.runner.as_ref()?.waited()).max()
    }

    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    pub fn table(&self, name: &str) -> Result<&dyn Table> {
        self.schedule.batch.get(name)
    }

    /// Returns the rows that a table has in an event of the latest batch, even if the table has stayed on the GPU.
    pub fn rows_in(&self, table: &str, event: usize) -> Option<usize> {
        let events = self.schedule.notes.events();
        let mut runners = self.segments.iter().filter_map(|segment| segment.runner.as_ref());
        let on_gpu = runners.find_map(|runner| runner.rows_in(table, event, events)).filter(|_| !self.is_off_gpu);
        let on_host = || self.table(table).ok().filter(|table| event < table.events());
        on_gpu.or_else(|| on_host().map(|table| table.event(event).len()))
    }

    pub fn is_output(&self, table: &str) -> bool {
        self.outputs.iter().any(|output| output == table)
    }

    /// Returns the tables that are the same in every batch, such as the detector's.
    pub fn constant_tables(&self) -> Vec<&'static str> {
        self.schedule.batch.tables.iter().filter(|table| table.is_constant).map(|table| table.name).collect()
    }

    pub fn notes(&self) -> &Notes {
        &self.schedule.notes
    }

    /// Returns the times since the last call.
    pub fn take_times(&mut self) -> Times {
        std::mem::take(&mut self.times)
    }

    /// Returns the most that [`device_bytes`](Self::device_bytes) has been.
    pub fn peak_device_bytes(&self) -> u64 {
        self.peak_device_bytes
    }

    /// Returns the size of this slot's GPU buffers in bytes. They are freed when a batch is too large.
    pub fn device_bytes(&self) -> u64 {
        self.segments.iter().filter_map(|segment| segment.runner.as_ref()).map(Runner::device_bytes).sum()
    }
}
