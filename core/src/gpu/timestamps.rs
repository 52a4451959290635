//! The GPU's own clock.

use std::sync::{Arc, OnceLock};

use super::Gpu;

const STAMP_BYTES: u64 = 8;

/// Without these, each timestamp ends a compute pass, which costs more than most kernels.
pub(super) const STAMPS_ANYWHERE: wgpu::Features =
    wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS.union(wgpu::Features::TIMESTAMP_QUERY_INSIDE_PASSES);
/// The stamps before and after the upload come first.
pub(super) const FIRST_KERNEL_STAMP: u32 = 2;

/// One timestamp at the end of everything that is timed.
pub(super) struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    count: u32,
    anywhere: bool,
    seconds_per_tick: f64,
    origin: Arc<OnceLock<u64>>,
}

impl Timestamps {
    /// Returns `None` if the device has no timestamps.
    pub fn new(gpu: &Gpu, count: u32) -> Option<Self> {
        gpu.has_timestamps().then(|| Self {
            queries: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count,
            }),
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

    /// Returns the queries, if they can be written within a pass.
    pub fn within_passes(&self) -> Option<&wgpu::QuerySet> {
        self.anywhere.then_some(&self.queries)
    }

    pub fn pass_ending_with(&self, index: u32) -> wgpu::ComputePassDescriptor<'_> {
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        };
        wgpu::ComputePassDescriptor { label: None, timestamp_writes: Some(writes) }
    }

    /// Writes the last stamp, and copies them all to the start of `destination`.
    pub fn finish(&self, encoder: &mut wgpu::CommandEncoder, destination: &wgpu::Buffer) {
        stamp(Some(self), encoder, self.count - 1);
        encoder.resolve_query_set(&self.queries, 0..self.count, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, destination, 0, self.bytes());
    }

    /// Returns the seconds at which each interval between successive stamps starts and ends. One in which the
    /// clock ran backwards is empty.
    pub fn intervals<'a>(&'a self, read_back: &'a [u8]) -> impl Iterator<Item = [f64; 2]> + 'a {
        let ticks: &[u64] = bytemuck::cast_slice(&read_back[..self.bytes() as usize]);
        let origin = *self.origin.get_or_init(|| ticks[0]);
        let seconds = move |tick: u64| tick.wrapping_sub(origin) as i64 as f64 * self.seconds_per_tick;
        ticks.windows(2).map(move |pair| [pair[0], pair[1].max(pair[0])].map(seconds))
    }
}

/// Reads the clock, if there is one, between two commands.
pub(super) fn stamp(clock: Option<&Timestamps>, encoder: &mut wgpu::CommandEncoder, index: u32) {
    match clock {
        Some(clock) if clock.anywhere => encoder.write_timestamp(&clock.queries, index),
        Some(clock) => drop(encoder.begin_compute_pass(&clock.pass_ending_with(index))),
        None => {}
    }
}
