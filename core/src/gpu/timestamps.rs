//! The GPU's own clock, read between compute passes.

use std::sync::{Arc, OnceLock};

use super::Gpu;

const STAMP_BYTES: u64 = 8;

/// One timestamp at the end of each pass.
pub(super) struct Timestamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    count: u32,
    seconds_per_tick: f64,
    origin: Arc<OnceLock<u64>>,
}

impl Timestamps {
    /// `None` if the device has no timestamps.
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
            seconds_per_tick: f64::from(gpu.queue.get_timestamp_period()) * 1e-9,
            origin: gpu.first_tick.clone(),
        })
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.count) * STAMP_BYTES
    }

    pub fn at_end_of_pass(&self, index: u32) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        }
    }

    /// Copies the stamps to the start of `destination`.
    pub fn copy_to(&self, encoder: &mut wgpu::CommandEncoder, destination: &wgpu::Buffer) {
        encoder.resolve_query_set(&self.queries, 0..self.count, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, destination, 0, self.bytes());
    }

    /// The seconds at which each interval between successive stamps starts and ends. One in which the
    /// clock ran backwards is empty.
    pub fn intervals<'a>(&'a self, read_back: &'a [u8]) -> impl Iterator<Item = [f64; 2]> + 'a {
        let ticks: &[u64] = bytemuck::cast_slice(&read_back[..self.bytes() as usize]);
        let origin = *self.origin.get_or_init(|| ticks[0]);
        let seconds = move |tick: u64| tick.wrapping_sub(origin) as i64 as f64 * self.seconds_per_tick;
        ticks.windows(2).map(move |pair| [pair[0], pair[1].max(pair[0])].map(seconds))
    }
}
