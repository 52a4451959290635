//! GPU buffers that grow.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wgpu::BufferUsages as Usage;

use super::Gpu;
use super::transfers::PART_ALIGNMENT;
use crate::{Error, Result};

/// After growing, a buffer has at most a quarter of its need to spare.
const MOST_HEADROOM_DIVISOR: u64 = 4;
/// After growing, a buffer has at least a sixteenth of its need to spare, so that it rarely grows again.
const LEAST_HEADROOM_DIVISOR: u64 = 16;

/// Adds spare room to a size. The size of a batch fluctuates as one over the square root of its number of events.
pub(super) fn with_headroom(need: u64, events: usize) -> u64 {
    need + need / (events.isqrt() as u64).clamp(MOST_HEADROOM_DIVISOR, LEAST_HEADROOM_DIVISOR)
}

/// After running out of memory, the buffers keep to this many quarters of what they had. The driver needs the rest.
const QUARTERS_KEPT: u64 = 3;

/// The bytes that all buffers of a GPU take, and may take.
pub(super) struct Room {
    taken: AtomicU64,
    ceiling: AtomicU64,
}

impl Default for Room {
    fn default() -> Self {
        Self { taken: 0.into(), ceiling: u64::MAX.into() }
    }
}

impl Room {
    pub fn ceiling(&self) -> Option<u64> {
        Some(self.ceiling.load(Ordering::Relaxed)).filter(|&bytes| bytes < u64::MAX)
    }
}

/// A buffer whose bytes count towards its GPU's [`Room`] while it lives.
struct CountedBuffer {
    buffer: wgpu::Buffer,
    room: Arc<Room>,
}

impl CountedBuffer {
    /// A card that is out of memory makes the batch too large, so that it is split.
    fn new(gpu: &Gpu, descriptor: &wgpu::BufferDescriptor) -> Result<Self> {
        let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let made = Self { buffer: gpu.device.create_buffer(descriptor), room: gpu.room.clone() };
        let wanted = gpu.room.taken.fetch_add(made.buffer.size(), Ordering::Relaxed) + descriptor.size;
        let is_refused = pollster::block_on(scope.pop()).is_some();
        if is_refused || gpu.options.max_memory_bytes.is_some_and(|most| wanted > most) {
            gpu.room.ceiling.fetch_min(wanted / 4 * QUARTERS_KEPT, Ordering::Relaxed);
            return Err(Error::too_large(format!("{} is out of memory", gpu.adapter())));
        }
        gpu.health().map(|()| made)
    }
}

impl Drop for CountedBuffer {
    fn drop(&mut self) {
        self.room.taken.fetch_sub(self.buffer.size(), Ordering::Relaxed);
    }
}

/// A buffer that is replaced by a larger one on demand. Its contents do not survive that.
pub(super) struct GrowingBuffer {
    label: &'static str,
    usage: Usage,
    buffer: Option<CountedBuffer>,
}

impl GrowingBuffer {
    pub fn storage(label: &'static str) -> Self {
        Self::new(label, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    pub fn uniform() -> Self {
        Self::new("constants", Usage::UNIFORM | Usage::COPY_DST)
    }

    /// The upload buffer is mapped from its creation, and whenever the GPU is not reading it.
    pub fn upload() -> Self {
        Self::new("upload", Usage::MAP_WRITE | Usage::COPY_SRC)
    }

    pub fn read_back() -> Self {
        Self::new("read-back", Usage::MAP_READ | Usage::COPY_DST)
    }

    fn new(label: &'static str, usage: Usage) -> Self {
        Self { label, usage, buffer: None }
    }

    pub fn get(&self) -> &wgpu::Buffer {
        &self.buffer.as_ref().expect("the buffer was reserved").buffer
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.as_ref().map_or(0, |counted| counted.buffer.size())
    }

    /// Makes room for `bytes`, and says whether that took a new buffer.
    pub fn reserve(&mut self, gpu: &Gpu, bytes: u64) -> Result<bool> {
        if self.buffer.is_some() && self.bytes() >= bytes {
            return Ok(false);
        }
        let limit = gpu.device.limits().max_buffer_size;
        let size = bytes.max(1).next_multiple_of(PART_ALIGNMENT);
        if size > limit {
            return Err(Error::too_large(format!(
                "the {} buffer needs {size} bytes, and the GPU allows {limit}",
                self.label
            )));
        }
        if let Some(old) = self.buffer.take() {
            old.buffer.destroy();
        }
        let mapped_at_creation = self.usage.contains(Usage::MAP_WRITE);
        let descriptor =
            wgpu::BufferDescriptor { label: Some(self.label), size, usage: self.usage, mapped_at_creation };
        self.buffer = Some(CountedBuffer::new(gpu, &descriptor)?);
        Ok(true)
    }
}

/// Capacities are multiples of this number of rows, so that even a 16-bit column is aligned for a transfer.
const ROW_ALIGNMENT: u64 = PART_ALIGNMENT / 2;

/// Returns the capacity in rows for a table that must hold `rows` of `row_bytes` each.
pub(super) fn capacity_for(gpu: &Gpu, name: &str, rows: u64, events: usize, row_bytes: usize) -> Result<u64> {
    let most = gpu.max_binding_bytes / row_bytes as u64 / ROW_ALIGNMENT * ROW_ALIGNMENT;
    if rows > most {
        return Err(Error::too_large(format!("table `{name}` needs {rows} rows, and this GPU can bind {most}")));
    }
    Ok(with_headroom(rows, events).max(1).next_multiple_of(ROW_ALIGNMENT).min(most))
}
