//! Masks with a bit for each row of a block that the CPU works on at once.

/// The number of rows in a block.
pub const LANES: usize = 16;

/// A bit for each of the first `count` lanes.
#[inline(always)]
pub fn first_lanes(count: usize) -> u32 {
    (1 << count.min(LANES)) - 1
}

/// The lanes whose bits are set.
#[inline(always)]
pub fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    debug_assert!(bits >> LANES == 0, "a mask has a bit for each lane");
    std::iter::from_fn(move || {
        // The remainder tells the compiler that a lane is within a block, which spares the checks of bounds.
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize % LANES)?;
        bits &= bits - 1;
        Some(lane)
    })
}
