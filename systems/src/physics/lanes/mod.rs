//! Running a cut on a block of rows at once, in the widest vectors that the processor has.
//!
//! Code that uses these types must be inlined into a `fearless_simd::dispatch!`, which compiles it
//! for each instruction set and chooses at run time.

mod maths;
mod plane;

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, i32x16, mask32x16, u8x64, u32x8, u32x16};
use helixa_core::lanes::first_lanes;
pub use helixa_core::lanes::{LANES, set_bits};

pub use self::maths::{atan, atan2, exp, ln};
pub use self::plane::{Vector, cross, dot, minus};

pub type Floats<S> = f32x16<S>;
pub type Words<S> = u32x16<S>;
pub type Integers<S> = i32x16<S>;
pub type Mask<S> = mask32x16<S>;

/// One cut on a block. Only an audit reads the numbers, so elsewhere they compile to nothing.
pub struct Test<S: Simd> {
    pub passes: Mask<S>,
    pub value: Floats<S>,
    pub limit: Floats<S>,
}

impl<S: Simd> Test<S> {
    #[inline(always)]
    pub fn below(value: Floats<S>, limit: Floats<S>) -> Self {
        Self { passes: value.simd_lt(limit), value, limit }
    }
}

/// The values from `start`, with zeros past the column's end.
#[inline(always)]
pub fn read<S: Simd, V: SimdBase<S, Element: Default>>(simd: S, column: &[V::Element], start: usize) -> V {
    #[cold]
    fn padded<T: Copy + Default>(rest: &[T]) -> [T; LANES] {
        std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or_default())
    }
    match column.get(start..start + V::LEN) {
        Some(values) => V::from_slice(simd, values),
        None => V::from_slice(simd, &padded(&column[start..])[..V::LEN]),
    }
}

/// [`read`] for a block of floats.
#[inline(always)]
pub fn load<S: Simd>(simd: S, column: &[f32], start: usize) -> Floats<S> {
    read(simd, column, start)
}

/// Loads arrays that were filled lane by lane as blocks.
#[inline(always)]
pub fn blocks<S: Simd, const COUNT: usize>(simd: S, columns: &[[f32; LANES]; COUNT]) -> [Floats<S>; COUNT] {
    let mut blocks = [Floats::splat(simd, 0.0); COUNT];
    for (block, column) in blocks.iter_mut().zip(columns) {
        *block = Floats::load_array_ref(simd, column);
    }
    blocks
}

/// The column's values in these rows. A row past its end gives the last value.
#[inline(always)]
pub fn gather<S: Simd>(column: &[f32], rows: Words<S>) -> Floats<S> {
    assert!(!column.is_empty());
    let mut values = [0.0; LANES];
    for (value, row) in values.iter_mut().zip(rows.to_array()) {
        *value = column[(row as usize).min(column.len() - 1)];
    }
    Floats::load_array(rows.simd, values)
}

/// [`gather`] for rows of four values, which gives a block for each of the four.
#[inline(always)]
pub fn gather_fours<S: Simd>(table: &[[f32; 4]], rows: Words<S>) -> [Floats<S>; 4] {
    let simd = rows.simd;
    assert!(!table.is_empty());
    let mut loaded = [f32x4::splat(simd, 0.0); LANES];
    for (values, row) in loaded.iter_mut().zip(rows.to_array()) {
        *values = f32x4::load_array_ref(simd, &table[(row as usize).min(table.len() - 1)]);
    }
    let mut quarters = [Floats::splat(simd, 0.0); 4];
    for (quarter, [a, b, c, d]) in quarters.iter_mut().zip(loaded.as_chunks().0) {
        *quarter = a.combine(*b).combine(c.combine(*d));
    }
    let (early_even, early_odd) = quarters[0].deinterleave(quarters[1]);
    let (late_even, late_odd) = quarters[2].deinterleave(quarters[3]);
    let (first, third) = early_even.deinterleave(late_even);
    let (second, fourth) = early_odd.deinterleave(late_odd);
    [first, second, third, fourth]
}

/// For each lane of a block, the lane of another block that it takes its value from.
#[derive(Clone, Copy)]
pub struct Permutation<S: Simd>(u8x64<S>);

impl<S: Simd> Permutation<S> {
    #[inline(always)]
    pub fn new(lanes: Words<S>) -> Self {
        // Lane n is the bytes 4 n to 4 n + 3.
        Self((lanes * u32::from_ne_bytes([4; 4]) + u32::from_ne_bytes([0, 1, 2, 3])).to_bytes())
    }

    #[inline(always)]
    pub fn of(self, values: Floats<S>) -> Floats<S> {
        values.swizzle_dyn(self.0)
    }
}

/// Writes as many of the values as the column has room for from `start`.
#[inline(always)]
pub fn store<S: Simd, V: SimdBase<S>>(values: V, column: &mut [V::Element], start: usize) {
    let room = column.len() - start;
    match column.get_mut(start..start + V::LEN) {
        Some(place) => values.store_slice(place),
        None => column[start..].copy_from_slice(&values.as_slice()[..room]),
    }
}

/// The mask of the first `count` lanes.
#[inline(always)]
pub fn first<S: Simd>(simd: S, count: usize) -> Mask<S> {
    Floats::from_fn(simd, |lane| lane as f32).simd_lt(count.min(LANES) as f32)
}

/// The first `count` lanes of a mask, as bits.
#[inline(always)]
pub fn first_bits<S: Simd>(mask: impl SimdMask<S>, count: usize) -> u32 {
    mask.to_bitmask() as u32 & first_lanes(count)
}

/// Moves the `values` whose bits are set to the front. The remaining entries are arbitrary.
#[inline(always)]
pub fn chosen<S: Simd>(simd: S, bits: u8, values: &[u32; 8]) -> [u32; 8] {
    let order = &SET_BITS[usize::from(bits)];
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        use fearless_simd::Avx2;
        fearless_simd::kernel!(
            #[inline(always)]
            fn permute(avx2: Avx2, values: u32x8<Avx2>, order: u32x8<Avx2>) -> u32x8<Avx2> {
                std::arch::x86_64::_mm256_permutevar8x32_epi32(values.into(), order.into()).simd_into(avx2)
            }
        );
        return permute(avx2, u32x8::load_array_ref(avx2, values), u32x8::load_array_ref(avx2, order)).to_array();
    }
    u32x8::from_fn(simd, |place| values[order[place] as usize % 8]).to_array()
}

/// Replaces `rows` by those of `all` that pass, with no branch to mispredict.
#[inline(always)]
pub fn filter(rows: &mut Vec<u32>, all: std::ops::Range<usize>, passes: impl Fn(usize) -> bool) {
    rows.resize(all.len(), 0);
    let mut count = 0;
    for row in all {
        rows[count] = row as u32;
        count += usize::from(passes(row));
    }
    rows.truncate(count);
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
    let count = write_few(simd, bits as u8, first, rows);
    count + write_few(simd, (bits >> 8) as u8, first + 8, &mut rows[count..])
}

/// [`write_set`] for half a block.
#[inline(always)]
pub fn write_few<S: Simd>(simd: S, bits: u8, first: u32, rows: &mut [u32]) -> usize {
    (u32x8::load_array_ref(simd, &SET_BITS[usize::from(bits)]) + first).store_slice(&mut rows[..8]);
    bits.count_ones() as usize
}

/// Replaces `padded` by `values` and one block of zeros.
pub fn pad<T: Copy + Default>(padded: &mut Vec<T>, values: impl Iterator<Item = T>) {
    padded.clear();
    padded.extend(values);
    padded.resize(padded.len() + LANES, T::default());
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(500) })]
        #[test]
        fn each_lane_takes_the_value_that_it_names(
            values in prop::array::uniform16(-1e6..1e6_f32),
            rows in prop::array::uniform16(0..LANES as u32),
            length in 1..=LANES,
        ) {
            let table = values.map(|value| [value, 2.0 * value, 3.0 * value, 4.0 * value]);
            let (permuted, gathered, fours) = dispatch!(Level::new(), simd => {
                let rows = Words::load_array(simd, rows);
                let permuted = Permutation::new(rows).of(Floats::load_array(simd, values));
                let fours = gather_fours(&table[..length], rows).map(Floats::to_array);
                (permuted.to_array(), gather(&values[..length], rows).to_array(), fours)
            });
            prop_assert_eq!(permuted, rows.map(|row| values[row as usize]));
            prop_assert_eq!(gathered, rows.map(|row| values[(length - 1).min(row as usize)]));
            prop_assert_eq!(fours, [1.0, 2.0, 3.0, 4.0].map(|factor| gathered.map(|value| factor * value)));
        }
    }
}
