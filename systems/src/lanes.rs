//! Running a cut on a block of rows at once.
//!
//! A cut is a plain function without branches. Called on a block of fixed length, inside a
//! function marked `#[multiversion]`, it compiles to the widest vectors that the processor has.

/// The bit mask of the lanes in which `test` holds.
#[inline(always)]
pub fn mask<const LANES: usize>(test: impl Fn(usize) -> bool) -> u32 {
    let mut bits = 0;
    for lane in 0..LANES {
        bits |= u32::from(test(lane)) << lane;
    }
    bits
}

/// The mask of the first `count` lanes.
#[inline(always)]
pub fn first<const LANES: usize>(count: usize) -> u32 {
    (1 << count.min(LANES)) - 1
}

/// The lanes that are set in a mask, in ascending order.
#[inline(always)]
pub fn set_lanes(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lane
    })
}

/// `LANES` values from `start`. The column must be padded so that they exist.
#[inline(always)]
pub fn block<T, const LANES: usize>(column: &[T], start: usize) -> &[T; LANES] {
    column[start..].first_chunk().expect("the column is padded by one block")
}

/// Replaces `padded` by `values` and one block of zeros.
pub fn pad<T: Copy + Default>(padded: &mut Vec<T>, values: impl Iterator<Item = T>, lanes: usize) {
    padded.clear();
    padded.extend(values);
    padded.resize(padded.len() + lanes, T::default());
}
