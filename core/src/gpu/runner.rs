//! Replays recorded stages for one batch at a time: upload, compute and read-back in a single
//! submission, repeated with larger buffers if one was too small.

use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::buffers::{GrowingBuffer, with_headroom};
use super::forecast::{Counted, Forecast};
use super::launches::Launches;
use super::layout::{Layout, Shape, StateWords, word};
use super::logging::log_tables;
use super::memory::Memory;
use super::timestamps::{self, Timestamps};
use super::transfers::{self, Transfers};
use super::{Gpu, Recorder};
use crate::host::HostTables;
use crate::notes::Notes;
use crate::table::Table;
use crate::timing::{Clock, GpuSpan, Times};
use crate::{Error, ErrorKind, Result};

/// A sleeping thread wakes too late for a batch that is quicker than this, so such batches are waited for by polling.
const LONGEST_BUSY_WAIT: Duration = Duration::from_millis(1);

pub(crate) enum Outcome {
    Done,
    /// A fused kernel found an event too large for one workgroup.
    FusedRefused,
}

/// Consecutive GPU stages of one slot, with their buffers.
pub(crate) struct Runner {
    gpu: Arc<Gpu>,
    layout: Layout,
    memory: Memory,
    launches: Launches,
    /// The tables that the host wants back.
    outputs: Vec<usize>,
    state: GrowingBuffer,
    constants: GrowingBuffer,
    upload: GrowingBuffer,
    read_back: GrowingBuffer,
    timestamps: Option<Timestamps>,
    /// Whether the present batch reads the GPU's clock.
    is_timed: bool,
    serial: u32,
    /// How long the latest batch was waited for.
    waited: Duration,
    /// A batch is refused if the buffers would grow beyond this size in bytes.
    pub budget: u64,
    /// The offsets of every table in the latest batch, one table after another.
    offsets: Vec<u32>,
}

impl Runner {
    pub fn new(gpu: &Arc<Gpu>, stages: Vec<(&'static str, Recorder)>, wanted: &dyn Fn(&str) -> bool) -> Result<Self> {
        let layout = Layout::of(stages.iter().map(|(_, recorder)| recorder))?;
        let is_output = |index: &usize| {
            let table = &layout.tables[*index];
            table.shape != Shape::Input && wanted(table.schema.name)
        };
        let launches = Launches::compile(gpu, &layout, stages)?;
        Ok(Self {
            gpu: gpu.clone(),
            memory: Memory::new(&layout),
            outputs: (0..layout.tables.len()).filter(is_output).collect(),
            // There are three more timestamps: before the upload, after it, and after the read-back.
            timestamps: Timestamps::new(gpu, launches.passes().count() as u32 + 3),
            launches,
            layout,
            state: GrowingBuffer::storage("state"),
            constants: GrowingBuffer::uniform(),
            upload: GrowingBuffer::upload(),
            read_back: GrowingBuffer::read_back(),
            is_timed: false,
            serial: 0,
            waited: Duration::MAX,
            budget: u64::MAX,
            offsets: Vec::new(),
        })
    }

    pub fn device_bytes(&self) -> u64 {
        let bookkeeping = [&self.state, &self.constants, &self.upload, &self.read_back];
        self.memory.tables.iter().map(|table| &table.buffer).chain(bookkeeping).map(GrowingBuffer::bytes).sum()
    }

    /// Returns the rows that a table has in one of the `events` of the latest batch.
    pub fn rows_in(&self, table: &str, event: usize, events: usize) -> Option<usize> {
        let owner = self.layout.tables[self.layout.find(table)?].owner;
        let ends = self.offsets.get(owner * (events + 1) + event..)?.first_chunk::<2>()?;
        Some((ends[1] - ends[0]) as usize)
    }

    /// Returns how long the latest batch was waited for, if there was one.
    pub fn waited(&self) -> Option<Duration> {
        Some(self.waited).filter(|&waited| waited < Duration::MAX)
    }

    /// Fails if the budget has no room for the additional bytes.
    fn check_budget(&self, more_bytes: u64) -> Result<()> {
        if more_bytes > 0 && self.device_bytes() + more_bytes > self.budget {
            return Err(Error::too_large("a batch needs more GPU memory than `--gpu-memory` allows"));
        }
        Ok(())
    }

    /// With a `forecast`, buffers are made before their sizes are known. Without one, they start at their smallest.
    pub fn run(
        &mut self,
        host: &mut HostTables,
        notes: &mut Notes,
        times: &mut Times,
        forecast: Option<&Forecast>,
    ) -> Result<Outcome> {
        let words =
            StateWords { tables: self.layout.tables.len(), events: notes.events(), notes_per_event: notes.per_event() };
        let load = self.input_rows(host)?.max(words.events as u64);
        self.memory.needs.fill(0);
        let is_fresh = self.memory.largest_load == 0;
        let is_larger = load > self.memory.largest_load;
        let turn = forecast.filter(|_| is_fresh).and_then(|forecast| forecast.take_turn(&self.counted()));
        self.memory.is_guessing = turn.is_some() || (is_fresh && forecast.is_none());
        let mut may_reserve_ahead = forecast.filter(|_| self.gpu.memory_ceiling().is_none());
        let mut is_rerun = false;
        // Running out of memory leaves a table without its buffer, and the slot then needs a new runner.
        let gpu = self.gpu.clone();
        let has_all_buffers = || gpu.memory_ceiling().is_none();
        loop {
            let ahead = may_reserve_ahead.filter(|_| is_larger || is_rerun);
            let wishes = ahead.map(|forecast| forecast.wishes(&self.counted(), load, self.spare_bytes()));
            match self.attempt(host, notes, times, words, wishes.as_deref()) {
                Ok(None) => {
                    times.reruns += 1;
                    is_rerun = true;
                }
                Ok(Some(Outcome::FusedRefused)) => {
                    let reached = Vec::from_iter(self.counted().into_iter().filter(|table| table.need > 0));
                    forecast.inspect(|forecast| forecast.learn(&reached, load));
                    return Ok(Outcome::FusedRefused);
                }
                Ok(Some(Outcome::Done)) => break,
                // What was reserved on the off chance must not make a batch too large.
                Err(error) if error.kind() == ErrorKind::TooLarge && ahead.is_some() && has_all_buffers() => {
                    self.free_excess(words.events);
                    may_reserve_ahead = None;
                }
                Err(error) => return Err(error),
            }
        }
        forecast.inspect(|forecast| forecast.learn(&self.counted(), load));
        if turn.is_some() {
            // The guesses have done their work. The next batch makes these buffers from the forecast.
            self.free_excess(words.events);
        } else {
            self.memory.largest_load = self.memory.largest_load.max(load);
        }
        Ok(Outcome::Done)
    }

    fn counted(&self) -> Vec<Counted> {
        self.memory.counted(&self.layout, &self.outputs)
    }

    fn spare_bytes(&self) -> u64 {
        self.budget.saturating_sub(self.device_bytes())
    }

    fn free_excess(&mut self, events: usize) {
        self.launches.unbind();
        self.memory.free_excess(&self.layout, events);
        self.read_back = GrowingBuffer::read_back();
    }

    /// The rows of the longest table that comes from the host for this batch.
    fn input_rows(&self, host: &HostTables) -> Result<u64> {
        let mut longest = 0;
        for table in self.layout.tables.iter().filter(|table| table.shape == Shape::Input) {
            if !host.is_constant(table.schema.name) {
                longest = longest.max(host.pieces(table.schema.name)?.iter().map(|piece| piece.rows() as u64).sum());
            }
        }
        Ok(longest)
    }

    /// Runs the batch once. Returns `None` if a table was too short. `wishes` has rows for each counted table.
    fn attempt(
        &mut self,
        host: &mut HostTables,
        notes: &mut Notes,
        times: &mut Times,
        words: StateWords,
        wishes: Option<&[u64]>,
    ) -> Result<Option<Outcome>> {
        let mut phase_start = Instant::now();
        self.gpu.health()?;
        if std::mem::replace(&mut self.is_timed, self.gpu.is_timing()) != self.is_timed {
            self.launches.unbind();
        }
        for (index, &rows) in self.layout.counted().zip(wishes.unwrap_or_default()).filter(|(_, rows)| **rows > 0) {
            self.reserve_rows(index, rows, words.events)?;
        }
        let state = self.prepare(host, notes, words)?;
        let uploads = self.fill(host, &state, words)?;
        times.end_phase("fill", &mut phase_start);
        let (downloads, ranges) = self.plan_read_back(&state, words)?;
        self.submit(&uploads, &downloads, times, &mut phase_start)?;

        let mapped =
            self.read_back.get().get_mapped_range(..downloads.bytes).map_err(|error| self.gpu.failure(error))?;
        self.record_gpu_times(&mapped, [uploads.bytes, downloads.bytes], times);
        let outcome = self.collect(&mapped, &ranges, words, host, notes, times);
        drop(mapped);
        self.read_back.get().unmap();
        times.end_phase("unpack", &mut phase_start);
        outcome
    }

    /// Writes the initial state, and makes room for the rows that the host can foresee.
    fn prepare(&mut self, host: &HostTables, notes: &Notes, words: StateWords) -> Result<Vec<u32>> {
        let mut state = vec![0; words.len()];
        self.serial = self.serial.wrapping_add(1).max(1);
        state[word::SERIAL] = self.serial;
        state[words.notes()].copy_from_slice(notes.words());
        for index in 0..self.memory.tables.len() {
            let table = &self.layout.tables[index];
            let ends = &mut state[words.offsets(index)][1..];
            let rows = match table.shape {
                Shape::Input => concatenate_offsets(&host.pieces(table.schema.name)?, ends),
                Shape::PerBatch(rows) => {
                    ends.fill(rows as u32);
                    rows as u64
                }
                Shape::PerEvent(rows) => {
                    ends.iter_mut().zip(1..).for_each(|(end, count)| *end = (count * rows) as u32);
                    (words.events * rows) as u64
                }
                Shape::Counted | Shape::Appended => self.memory.needs[index],
                Shape::Like(_) => continue,
            };
            self.reserve_rows(index, rows, words.events)?;
        }
        let state_bytes = (words.len() * 4).next_power_of_two() as u64;
        let present_bytes = self.state.bytes() + self.constants.bytes();
        self.check_budget((state_bytes + self.launches.constant_bytes()).saturating_sub(present_bytes))?;
        let mut moved = self.state.reserve(&self.gpu, state_bytes)?;
        moved |= self.constants.reserve(&self.gpu, self.launches.constant_bytes())?;
        if moved {
            self.launches.unbind();
        }
        Ok(state)
    }

    /// Grows a table and all those that share its rows.
    fn reserve_rows(&mut self, owner: usize, rows: u64, events: usize) -> Result<()> {
        let Some([capacity, bytes]) = self.memory.growth(&self.gpu, &self.layout, owner, rows, events)? else {
            return Ok(());
        };
        self.check_budget(bytes)?;
        self.launches.unbind();
        self.memory.grow(&self.gpu, &self.layout, owner, capacity)
    }

    /// Writes the state, the constants and the input columns straight into the upload buffer.
    fn fill(&mut self, host: &HostTables, state: &[u32], words: StateWords) -> Result<Transfers> {
        let constants = self.launches.prepare(&self.layout, &self.memory.tables, words);
        let mut uploads = Transfers::default();
        let mut sources: Vec<(usize, &[u8])> = Vec::new();
        for (buffer, bytes) in [(&self.state, bytemuck::cast_slice(state)), (&self.constants, &constants[..])] {
            sources.push((uploads.add(buffer, 0, bytes.len() as u64).start, bytes));
        }
        let inputs =
            self.layout.tables.iter().zip(&self.memory.tables).filter(|(table, _)| table.shape == Shape::Input);
        for (table, device) in inputs {
            if device.is_filled && host.is_constant(table.schema.name) {
                continue;
            }
            let pieces = host.pieces(table.schema.name)?;
            for column in 0..table.schema.columns.len() {
                let parts = || pieces.iter().map(|piece| piece.column(column).bytes());
                let bytes = parts().map(|part| part.len() as u64).sum();
                let mut at = uploads.add(&device.buffer, device.column_start(column), bytes).start;
                for part in parts() {
                    sources.push((at, part));
                    at += part.len();
                }
            }
        }
        if self.upload.bytes() < uploads.bytes {
            self.check_budget(with_headroom(uploads.bytes, words.events) - self.upload.bytes())?;
            self.upload
                .reserve(&self.gpu, with_headroom(uploads.bytes, words.events))
                .or_else(|_| self.upload.reserve(&self.gpu, uploads.bytes))?;
        }
        let mut mapped =
            self.upload.get().get_mapped_range_mut(..uploads.bytes).map_err(|error| self.gpu.failure(error))?;
        transfers::fill(mapped.slice(..), &sources, &self.gpu.options.threads)?;
        Ok(uploads)
    }

    /// Says where the state, and then each output column, will be in the read-back buffer.
    fn plan_read_back(&mut self, state: &[u32], words: StateWords) -> Result<(Transfers, Vec<Range<usize>>)> {
        let mut downloads = Transfers::after(self.timestamps.as_ref().map_or(0, Timestamps::bytes));
        let mut ranges = vec![downloads.add(&self.state, 0, words.notes().end as u64 * 4)];
        for &index in &self.outputs {
            let (table, device) = (&self.layout.tables[index], &self.memory.tables[index]);
            let rows = self.layout.most_rows(index, &self.memory.tables, state, words);
            // With every row wanted, the columns lie end to end, and one copy takes them all.
            let whole = (rows == device.capacity).then(|| downloads.add(&device.buffer, 0, device.bytes()));
            for (column, (_, scalar)) in table.schema.columns.iter().enumerate() {
                let (at, bytes) = (device.column_start(column), rows * scalar.bytes() as u64);
                ranges.push(match &whole {
                    Some(whole) => whole.start + at as usize..whole.start + (at + bytes) as usize,
                    None => downloads.add(&device.buffer, at, bytes),
                });
            }
        }
        self.check_budget(downloads.bytes.saturating_sub(self.read_back.bytes()))?;
        self.read_back.reserve(&self.gpu, downloads.bytes)?;
        Ok((downloads, ranges))
    }

    /// Runs the batch, and returns when both transfer buffers are mapped again.
    fn submit(
        &mut self,
        uploads: &Transfers,
        downloads: &Transfers,
        times: &mut Times,
        phase_start: &mut Instant,
    ) -> Result<()> {
        let (upload, read_back) = (self.upload.get(), self.read_back.get());
        upload.unmap();
        self.launches.bind(&self.gpu, &self.memory.tables, self.state.get(), self.constants.get());
        let (gpu, clock) = (&*self.gpu, self.timestamps.as_ref().filter(|_| self.is_timed));
        let mut before = gpu.device.create_command_encoder(&Default::default());
        timestamps::stamp(clock, &mut before, 0);
        uploads.upload(&mut before, upload);
        timestamps::stamp(clock, &mut before, 1);
        let kernels = self.launches.commands(gpu, clock);
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        downloads.read_back(&mut encoder, read_back);
        if let Some(clock) = clock {
            clock.finish(&mut encoder, read_back);
        }
        let (sender, mapped) = mpsc::channel();
        for (buffer, mode) in [(upload, wgpu::MapMode::Write), (read_back, wgpu::MapMode::Read)] {
            let sender = sender.clone();
            encoder.map_buffer_on_submit(buffer, mode, .., move |result| drop(sender.send(result)));
        }
        drop(sender);
        let commands = [before.finish(), kernels, encoder.finish()];
        gpu.health()?;
        let submission = gpu.queue.submit(commands).ok_or_else(|| gpu.failure("a batch was refused"))?;
        self.memory.tables.iter_mut().for_each(|table| table.is_filled = true);
        times.end_phase("submit", phase_start);

        self.launches.encode_ahead(gpu, clock);
        let is_quick = self.waited < LONGEST_BUSY_WAIT && !gpu.adapter().is_software();
        gpu.wait(submission, if is_quick { LONGEST_BUSY_WAIT } else { Duration::ZERO })?;
        self.waited = phase_start.elapsed();
        // Another slot's thread may be the one that delivers the two callbacks.
        for _ in 0..2 {
            mapped.recv().map_err(|error| self.gpu.failure(error))?.map_err(|error| self.gpu.failure(error))?;
        }
        times.end_phase("wait", phase_start);
        self.gpu.health()
    }

    fn record_gpu_times(&self, mapped: &[u8], [uploaded_bytes, read_back_bytes]: [u64; 2], times: &mut Times) {
        let spans = || {
            let names = ["upload"].into_iter().chain(self.launches.passes().map(|(name, _)| name)).chain(["read-back"]);
            names.zip(
                self.timestamps.iter().filter(|_| self.is_timed).flat_map(|timestamps| timestamps.intervals(mapped)),
            )
        };
        spans().for_each(|(name, [start, end])| times.add(name, Clock::Gpu, end - start));
        if let Some(log) = &mut times.log {
            let spans = spans().map(|(name, [start, end])| GpuSpan { name: name.to_owned(), start, end });
            log.add_submission(spans.collect(), uploaded_bytes, read_back_bytes);
        }
    }

    /// Hands the results to the host. Returns `None` if a table must grow, and the batch must run again.
    fn collect(
        &mut self,
        mapped: &[u8],
        ranges: &[Range<usize>],
        words: StateWords,
        host: &mut HostTables,
        notes: &mut Notes,
        times: &mut Times,
    ) -> Result<Option<Outcome>> {
        let state: &[u32] = bytemuck::cast_slice(&mapped[ranges[0].clone()]);
        if state[word::SERIAL] != self.serial {
            return Err(self.gpu.failure("the results of a batch did not arrive"));
        }
        if state[word::LOOP_CUT] != 0 {
            let cause = "a kernel or the driver ended a loop early, as a software driver does after 65,535 rounds";
            return Err(Error::too_dense(format!(
                "an event is too dense for {}: {cause}; use `--backend cpu`",
                self.gpu.adapter()
            )));
        }
        self.memory.note_rows(&self.gpu, &self.layout, state, words, times);
        if state[word::OVERFLOW] != 0 {
            return Ok(None);
        }
        if state[word::FUSED_REFUSED] != 0 {
            return Ok(Some(Outcome::FusedRefused));
        }
        if let Some(log) = &mut times.log {
            log_tables(log, &self.layout, &self.memory.tables, state, words);
        }
        self.offsets.clear();
        self.offsets.extend_from_slice(&state[word::HEADER..words.notes().start]);
        notes.words_mut().copy_from_slice(&state[words.notes()]);
        let mut ranges = ranges[1..].iter();
        for &index in &self.outputs {
            let layout = &self.layout.tables[index];
            let offsets = &state[words.offsets(layout.owner)];
            let table = host.get_mut(layout.schema.name)?;
            table.clear();
            table.offsets_mut().assign(offsets);
            let filled =
                layout.schema.columns.iter().map(|(_, scalar)| offsets[words.events] as usize * scalar.bytes());
            transfers::unpack(
                table,
                filled.zip(&mut ranges).map(|(bytes, place)| &mapped[place.clone()][..bytes]).collect(),
                &self.gpu.options.threads,
            )?;
        }
        Ok(Some(Outcome::Done))
    }
}

/// Writes where each event of `pieces` ends, and returns the number of rows. A constant table
/// has a single event, so the batch's other events are empty in it.
fn concatenate_offsets(pieces: &[&dyn Table], ends: &mut [u32]) -> u64 {
    let mut ends = ends.iter_mut();
    let mut rows = 0;
    for piece in pieces {
        for (end_in_piece, end) in piece.offsets().as_slice()[1..].iter().zip(&mut ends) {
            *end = (rows + u64::from(*end_in_piece)) as u32;
        }
        rows += piece.rows() as u64;
    }
    ends.for_each(|end| *end = rows as u32);
    rows
}
