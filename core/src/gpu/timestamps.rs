//! The GPU's own clock.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::Gpu;

const STAMP_BYTES: u64 = 8;

/// Without these, each timestamp ends a compute pass, which costs more than most kernels.
pub(super) const STAMPS_ANYWHERE: wgpu::Features =
    wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS.union(wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES);
/// The stamps before and after the upload come first.
pub(super) const FIRST_KERNEL_STAMP: u32 = 2;

/// The queries of a GPU that no runner uses. Metal allows a process only 32 sets of them, so runners share large sets.
#[derive(Default)]
pub(super) struct QueryPool(Mutex<Vec<(wgpu::QuerySet, Range<u32>)>>);

impl QueryPool {
    fn free(&self) -> MutexGuard<'_, Vec<(wgpu::QuerySet, Range<u32>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns a set, and the first of `count` queries in it. The shortest free range that is long enough gives them.
    fn take(&self, device: &wgpu::Device, count: u32) -> (wgpu::QuerySet, u32) {
        let mut free = self.free();
        let fitting = (0..free.len()).filter(|&at| free[at].1.len() >= count as usize);
        let (set, range) = match fitting.min_by_key(|&at| free[at].1.len()) {
            Some(at) => free.swap_remove(at),
            None => {
                let size = wgpu::QUERY_SET_MAX_QUERIES.max(count);
                let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: size };
                (device.create_query_set(&descriptor), 0..size)
            }
        };
        free.extend(
            Some(range.start + count..range.end).filter(|rest| !rest.is_empty()).map(|rest| (set.clone(), rest)),
        );
        (set, range.start)
    }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        self.pool.free().push((self.queries.clone(), self.first..self.first + self.count));
    }
}

/// One timestamp at the end of everything that is timed.
pub(super) struct Timestamps {
    pool: Arc<QueryPool>,
    queries: wgpu::QuerySet,
    /// The first of its `count` queries in that set.
    first: u32,
    resolved: wgpu::Buffer,
    count: u32,
    anywhere: bool,
    seconds_per_tick: f64,
    origin: Arc<OnceLock<u64>>,
}

impl Timestamps {
    /// Returns `None` if the device has no timestamps.
    pub fn new(gpu: &Gpu, count: u32) -> Option<Self> {
        let (queries, first) = gpu.has_timestamps().then(|| gpu.queries.take(&gpu.device, count))?;
        Some(Self {
            pool: gpu.queries.clone(),
            queries,
            first,
            resolved: gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("timestamps"),
                size: u64::from(count) * STAMP_BYTES,
                usage: wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
                mapped_at_creation: false,
            }),
            count,
            anywhere: gpu.device.features().contains(STAMPS_ANYWHERE),
            seconds_per_tick: f64::from(gpu.queue.get_timestamp_period()) * 1e-9,
            origin: gpu.first_tick.clone(),
        })
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.count) * STAMP_BYTES
    }

    pub fn can_stamp_within_passes(&self) -> bool {
        self.anywhere
    }

    pub fn stamp_within(&self, pass: &mut wgpu::ComputePass, index: u32) {
        pass.write_timestamp(&self.queries, self.first + index);
    }

    pub fn pass_ending_with(&self, index: u32) -> wgpu::ComputePassDescriptor<'_> {
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(self.first + index),
        };
        wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) }
    }

    /// Writes the last stamp, and copies them all to the start of `destination`.
    pub fn finish(&self, encoder: &mut wgpu::CommandEncoder, destination: &wgpu::Buffer) {
        stamp(Some(self), encoder, self.count - 1);
        encoder.resolve_query_set(&self.queries, self.first..self.first + self.count, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, destination, 0, self.bytes());
    }

    /// Returns the seconds at which each interval between successive stamps starts and ends. One in which the
    /// clock ran backwards is empty. There are none if it stood still, as Metal's can.
    pub fn intervals<'a>(&'a self, read_back: &'a [u8]) -> impl Iterator<Item = [f64; 2]> + 'a {
        let ticks: &[u64] = bytemuck::cast_slice(&read_back[..self.bytes() as usize]);
        let ticks = if ticks.iter().all(|&tick| tick == ticks[0]) { &[] } else { ticks };
        let origin = ticks.first().map_or(0, |&first| *self.origin.get_or_init(|| first));
        let seconds = move |tick: u64| tick.wrapping_sub(origin) as i64 as f64 * self.seconds_per_tick;
        ticks.windows(2).map(move |pair| [pair[0], pair[1].max(pair[0])].map(seconds))
    }
}

/// Reads the clock, if there is one, between two commands.
pub(super) fn stamp(clock: Option<&Timestamps>, encoder: &mut wgpu::CommandEncoder, index: u32) {
    match clock {
        Some(clock) if clock.anywhere => encoder.write_timestamp(&clock.queries, clock.first + index),
        Some(clock) => drop(encoder.begin_compute_pass(&clock.pass_ending_with(index))),
        None => {}
    }
}
