//! Parquet's encoding `DELTA_BINARY_PACKED`, which stores the steps between integers in as few bits as they need.
//!
//! Event numbers, and ids that count up, take next to no room in it. So they need no compression, which would cost
//! several times as much as all the rest of writing.

/// The steps of a block are stored as their excess over the least of them.
const STEPS_PER_BLOCK: usize = 128;
/// The steps of a miniblock have the same number of bits.
const STEPS_PER_MINIBLOCK: usize = 32;
const MINIBLOCKS_PER_BLOCK: usize = STEPS_PER_BLOCK / STEPS_PER_MINIBLOCK;

/// One of Parquet's two types of integers.
pub trait Integer: bytemuck::Pod + Into<i64> {
    /// The difference, which wraps around within the type.
    fn step_from(self, previous: Self) -> i64;
}

impl Integer for i32 {
    fn step_from(self, previous: Self) -> i64 {
        self.wrapping_sub(previous).into()
    }
}

impl Integer for i64 {
    fn step_from(self, previous: Self) -> i64 {
        self.wrapping_sub(previous)
    }
}

/// Encodes the values of all `slices` as one list. The bytes do not depend on where the list is cut.
pub fn encode<T: Integer>(slices: &[&[T]]) -> Vec<u8> {
    let count: usize = slices.iter().map(|slice| slice.len()).sum();
    let mut bytes = Vec::new();
    for number in [STEPS_PER_BLOCK, MINIBLOCKS_PER_BLOCK, count] {
        push_unsigned(&mut bytes, number as u64);
    }
    let first = slices.iter().find_map(|slice| slice.first());
    push_signed(&mut bytes, first.map_or(0, |&value| value.into()));

    // The window holds the values of a block, after the value from which its first step starts.
    let mut window = [T::zeroed(); STEPS_PER_BLOCK + 1];
    let mut filled = 0;
    for &slice in slices {
        let mut rest = slice;
        while !rest.is_empty() {
            let (taken, later) = rest.split_at(rest.len().min(window.len() - filled));
            window[filled..][..taken.len()].copy_from_slice(taken);
            filled += taken.len();
            rest = later;
            if filled == window.len() {
                push_block(&mut bytes, &window);
                window[0] = window[STEPS_PER_BLOCK];
                filled = 1;
            }
        }
    }
    if filled > 1 {
        push_block(&mut bytes, &window[..filled]);
    }
    bytes
}

/// Appends the steps between `values`, of which there is at least one.
fn push_block<T: Integer>(bytes: &mut Vec<u8>, values: &[T]) {
    let count = values.len() - 1;
    let first_step = values[1].step_from(values[0]);
    let mut steps = [0; STEPS_PER_BLOCK];
    let mut differing_bits = 0;
    for (step, (&value, &previous)) in steps.iter_mut().zip(values[1..].iter().zip(values)) {
        *step = value.step_from(previous);
        differing_bits |= *step ^ first_step;
    }
    if differing_bits == 0 {
        push_signed(bytes, first_step);
        bytes.extend([0; MINIBLOCKS_PER_BLOCK]);
        return;
    }

    let least = steps[..count].iter().copied().fold(first_step, i64::min);
    let mut excesses = [0; STEPS_PER_BLOCK];
    for (excess, step) in excesses.iter_mut().zip(&steps[..count]) {
        *excess = step.wrapping_sub(least) as u64;
    }
    push_signed(bytes, least);
    let widths_start = bytes.len();
    bytes.extend([0; MINIBLOCKS_PER_BLOCK]);
    for (index, miniblock) in excesses.as_chunks::<STEPS_PER_MINIBLOCK>().0.iter().enumerate() {
        let used_bits = miniblock.iter().fold(0, |bits, excess| bits | excess);
        let width = u64::BITS - used_bits.leading_zeros();
        bytes[widths_start + index] = width as u8;
        if width > 0 {
            push_packed(bytes, miniblock, width);
        }
    }
}

/// Appends `width` bits of each value, the lowest first.
fn push_packed(bytes: &mut Vec<u8>, values: &[u64; STEPS_PER_MINIBLOCK], width: u32) {
    let mut word = 0;
    let mut used_bits = 0;
    for &value in values {
        word |= value << used_bits;
        used_bits += width;
        if used_bits >= u64::BITS {
            bytes.extend_from_slice(&word.to_le_bytes());
            used_bits -= u64::BITS;
            // The bits that did not fit begin the next word.
            word = value.unbounded_shr(width - used_bits);
        }
    }
    bytes.extend_from_slice(&word.to_le_bytes()[..used_bits as usize / 8]);
}

/// Appends seven bits in each byte, the lowest first. A byte's highest bit says that another follows.
fn push_unsigned(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// Appends a number with its sign in the lowest bit, so that small negative numbers are short too.
pub fn push_signed(bytes: &mut Vec<u8>, number: i64) {
    push_unsigned(bytes, ((number << 1) ^ (number >> 63)) as u64);
}
