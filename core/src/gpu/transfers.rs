//! The bytes that pass through a batch's upload and read-back buffers.

use std::ops::Range;

use rayon::prelude::*;

use super::buffers::GrowingBuffer;
use crate::Result;
use crate::context::Threads;
use crate::table::Table;

/// Parts start and end on multiples of this, for which every buffer and column has room. Other copies
/// are much slower.
pub(super) const PART_ALIGNMENT: u64 = 256;
/// One core fills an upload buffer at a tenth of the bus's speed, so the copy is split into tasks of this size.
const BYTES_PER_TASK: usize = 2 << 20;

/// Bytes on their way between a transfer buffer and a buffer that kernels use.
struct Transfer {
    buffer: wgpu::Buffer,
    at: u64,
    staged: Range<u64>,
}

/// The transfers of one direction, packed one after another.
#[derive(Default)]
pub(super) struct Transfers {
    parts: Vec<Transfer>,
    pub bytes: u64,
}

impl Transfers {
    /// Leaves the first bytes of the transfer buffer alone.
    pub fn after(bytes: u64) -> Self {
        Self { parts: Vec::new(), bytes: bytes.next_multiple_of(PART_ALIGNMENT) }
    }

    /// Adds `bytes` from the offset `at` of `buffer`, and returns their place in the transfer buffer.
    pub fn add(&mut self, buffer: &GrowingBuffer, at: u64, bytes: u64) -> Range<usize> {
        let staged = self.bytes..self.bytes + bytes.next_multiple_of(PART_ALIGNMENT);
        self.bytes = staged.end;
        let place = staged.start as usize..(staged.start + bytes) as usize;
        if bytes > 0 {
            self.parts.push(Transfer { buffer: buffer.get().clone(), at, staged });
        }
        place
    }

    pub fn upload(&self, encoder: &mut wgpu::CommandEncoder, from: &wgpu::Buffer) {
        for Transfer { buffer, at, staged } in &self.parts {
            encoder.copy_buffer_to_buffer(from, staged.start, buffer, *at, staged.end - staged.start);
        }
    }

    pub fn read_back(&self, encoder: &mut wgpu::CommandEncoder, to: &wgpu::Buffer) {
        for Transfer { buffer, at, staged } in &self.parts {
            encoder.copy_buffer_to_buffer(buffer, *at, to, staged.start, staged.end - staged.start);
        }
    }
}

/// Copies each source to its place in a mapped buffer. The places ascend.
pub(super) fn fill(mut rest: wgpu::WriteOnly<'_, [u8]>, sources: &[(usize, &[u8])], threads: &Threads) -> Result<()> {
    let tasks = rest.len() / BYTES_PER_TASK;
    // `rest` is what follows the first `done` bytes of the buffer.
    let mut done = 0;
    let mut copies = Vec::new();
    for &(at, bytes) in sources {
        for (index, piece) in bytes.chunks(BYTES_PER_TASK).enumerate() {
            let start = at + index * BYTES_PER_TASK;
            let (_, from_start) = rest.split_at(start - done);
            let (place, after) = from_start.split_at(piece.len());
            copies.push((place, piece));
            rest = after;
            done = start + piece.len();
        }
    }
    let copy = |(mut place, bytes): (wgpu::WriteOnly<'_, [u8]>, &[u8])| place.copy_from_slice(bytes);
    if tasks < 2 {
        copies.into_iter().for_each(copy);
        return Ok(());
    }
    let per_task = copies.len() / tasks;
    threads.install(|| copies.into_par_iter().with_min_len(per_task).for_each(copy))
}

/// Appends to each column of a table its bytes.
pub(super) fn unpack(table: &mut dyn Table, columns: Vec<&[u8]>, threads: &Threads) -> Result<()> {
    let targets = table.columns_mut();
    if columns.iter().map(|bytes| bytes.len()).sum::<usize>() < BYTES_PER_TASK {
        targets.into_iter().zip(columns).for_each(|(column, bytes)| column.extend_from_bytes(bytes));
        return Ok(());
    }
    threads.install(|| targets.into_par_iter().zip(columns).for_each(|(column, bytes)| column.extend_from_bytes(bytes)))
}
