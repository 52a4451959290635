//! Running a cut on a block of rows at once, in the widest vectors that the processor has.
//!
//! Code that uses these types must be inlined into a `fearless_simd::dispatch!`, which compiles it
//! for each instruction set and chooses at run time.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16, u32x8};

pub const LANES: usize = 16;
pub type Floats<S> = f32x16<S>;
pub type Mask<S> = mask32x16<S>;

/// The values from `start`. The column must be padded so that they exist.
#[inline(always)]
pub fn load<S: Simd>(simd: S, column: &[f32], start: usize) -> Floats<S> {
    Floats::from_slice(simd, &column[start..start + LANES])
}

/// The first `count` lanes of a mask, as bits.
#[inline(always)]
pub fn first_bits<S: Simd>(mask: Mask<S>, count: usize) -> u32 {
    mask.to_bitmask() as u32 & ((1 << count.min(LANES)) - 1)
}

/// For each byte, the positions of its set bits.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut entry = 0;
    while entry < 256 * 8 {
        let (byte, bit) = (entry / 8, entry % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u32;
        }
        entry += 1;
    }
    table
};

/// Writes `first + lane` for each set bit to the start of `rows`, and returns their number.
///
/// It overwrites a whole block whatever the bits, because a loop over the set ones would
/// mispredict its end nearly every time.
#[inline(always)]
pub fn write_set<S: Simd>(simd: S, bits: u32, first: u32, rows: &mut [u32]) -> usize {
    let (low, high) = (bits as u8, (bits >> 8) as u8);
    let count = low.count_ones() as usize;
    (u32x8::load_array_ref(simd, &SET_BITS[usize::from(low)]) + first).store_slice(&mut rows[..8]);
    (u32x8::load_array_ref(simd, &SET_BITS[usize::from(high)]) + (first + 8)).store_slice(&mut rows[count..count + 8]);
    count + high.count_ones() as usize
}

/// Replaces `padded` by `values` and one block of zeros.
pub fn pad<T: Copy + Default>(padded: &mut Vec<T>, values: impl Iterator<Item = T>) {
    padded.clear();
    padded.extend(values);
    padded.resize(padded.len() + LANES, T::default());
}
