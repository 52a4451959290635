//! Runs the shared scalar code on many rows at once, in the widest vectors that the processor has.
//!
//! A [`Block`] keeps rows word by word. The compiler vectorises a loop over its lanes, if all that the loop calls is
//! inlined and has no loop or index of its own. So the physics needs no second copy, and every lane gives the very bits
//! that the scalar code gives.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::u32x4;
pub use helixa_core::lanes::{LANES, first_lanes, set_bits};

/// Rows are turned into lanes and back in tiles of this many rows by this many words.
const TILE: usize = 4;

/// Compiles an expression for each instruction set, as a function of its own, and chooses among them at run time.
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(crate) use vectorised;

/// [`LANES`] rows of 32-bit numbers: first the first word of each, then the second word of each, and so on.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Block<T>([T; LANES]);

impl<T: Pod> Default for Block<T> {
    #[inline(always)]
    fn default() -> Self {
        Self([T::zeroed(); LANES])
    }
}

impl<T: Pod> Block<T> {
    const WORDS: usize = size_of::<T>() / size_of::<u32>();

    #[inline(always)]
    fn columns(&self) -> &[[u32; LANES]] {
        cast_slice(&self.0)
    }

    #[inline(always)]
    fn columns_mut(&mut self) -> &mut [[u32; LANES]] {
        cast_slice_mut(&mut self.0)
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> T {
        let mut row = T::zeroed();
        for word in 0..Self::WORDS {
            words_mut(&mut row)[word] = self.columns()[word][lane];
        }
        row
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, row: T) {
        for word in 0..Self::WORDS {
            self.columns_mut()[word][lane] = words(&row)[word];
        }
    }

    /// Changes one lane. Only the words that change are written.
    #[inline(always)]
    pub fn update(&mut self, lane: usize, change: impl FnOnce(&mut T)) {
        let mut row = self.get(lane);
        change(&mut row);
        self.set(lane, row);
    }

    /// One value of each lane's row.
    #[inline(always)]
    pub fn column<V: Copy + Default>(&self, value_of: impl Fn(T) -> V) -> [V; LANES] {
        let mut values = [V::default(); LANES];
        for (lane, value) in values.iter_mut().enumerate() {
            *value = value_of(self.get(lane));
        }
        values
    }

    /// Appends one value of each of the first `count` lanes to a table's column.
    #[inline(always)]
    pub fn append<V: Copy + Default>(&self, count: usize, column: &mut Vec<V>, value_of: impl Fn(T) -> V) {
        // A copy of known length takes no call.
        let end = column.len() + count;
        column.extend_from_slice(&self.column(value_of));
        column.truncate(end);
    }

    /// The first word of each tile of a row. The last tile may overlap the one before it.
    #[inline(always)]
    fn tiles() -> impl Iterator<Item = usize> {
        (0..Self::WORDS.div_ceil(TILE)).map(|tile| (TILE * tile).min(Self::WORDS - TILE))
    }

    /// Fills each lane with the row of the table that its index names.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, table: &[T], indices: &[u32; LANES]) {
        for lane in (0..LANES).step_by(TILE) {
            let row_of = |offset: usize| &table[indices[lane + offset] as usize];
            let rows = [row_of(0), row_of(1), row_of(2), row_of(3)];
            for word in Self::tiles() {
                let tile = transposed(simd, |row| &words(rows[row])[word..word + TILE]);
                for (offset, column) in tile.into_iter().enumerate() {
                    column.store_slice(&mut self.columns_mut()[word + offset][lane..lane + TILE]);
                }
            }
        }
    }

    #[inline(always)]
    pub fn scatter<S: Simd>(&self, simd: S, rows: &mut [T; LANES]) {
        for lane in (0..LANES).step_by(TILE) {
            for word in Self::tiles() {
                let tile = transposed(simd, |offset| &self.columns()[word + offset][lane..lane + TILE]);
                for (offset, part) in tile.into_iter().enumerate() {
                    part.store_slice(&mut words_mut(&mut rows[lane + offset])[word..word + TILE]);
                }
            }
        }
    }
}

#[inline(always)]
fn words<T: Pod>(row: &T) -> &[u32] {
    cast_slice(std::slice::from_ref(row))
}

#[inline(always)]
fn words_mut<T: Pod>(row: &mut T) -> &mut [u32] {
    cast_slice_mut(std::slice::from_mut(row))
}

#[inline(always)]
fn transposed<'a, S: Simd>(simd: S, line: impl Fn(usize) -> &'a [u32]) -> [u32x4<S>; TILE] {
    let (low_even, high_even) = u32x4::from_slice(simd, line(0)).interleave(u32x4::from_slice(simd, line(2)));
    let (low_odd, high_odd) = u32x4::from_slice(simd, line(1)).interleave(u32x4::from_slice(simd, line(3)));
    let (first, second) = low_even.interleave(low_odd);
    let (third, fourth) = high_even.interleave(high_odd);
    [first, second, third, fourth]
}

/// The indices from `first` on. Those beyond the table's `rows` are its last.
#[inline(always)]
pub fn consecutive(first: usize, rows: usize) -> [u32; LANES] {
    let mut indices = [0; LANES];
    for (index, row) in indices.iter_mut().zip(first as u32..) {
        *index = row.min(rows as u32 - 1);
    }
    indices
}

/// A bit for each lane whose word is not this one.
#[inline(always)]
pub fn lanes_other_than<S: Simd>(simd: S, words: &[u32; LANES], word: u32) -> u32 {
    fearless_simd::u32x16::load_array_ref(simd, words).simd_ne(word).to_bitmask() as u32
}

/// The items of a chunk, and its last item again in the lanes beyond its end.
#[inline(always)]
pub fn padded<T: Copy>(chunk: &[T]) -> [T; LANES] {
    chunk.try_into().unwrap_or_else(|_| std::array::from_fn(|lane| chunk[lane.min(chunk.len() - 1)]))
}
