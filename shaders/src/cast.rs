//! The conversion from `f32` to `i32` for loops that the compiler is to vectorise.

/// It leaves room to add or subtract a little.
const LARGEST: f32 = (1 << 30) as f32;

/// The whole part of a number, limited to ±2^30. On x86, `as` converts the lanes of a vector one by one.
#[inline(always)]
pub fn towards_zero(value: f32) -> i32 {
    let above = if value > -LARGEST { value } else { -LARGEST };
    let within = if above < LARGEST { above } else { LARGEST };
    // SAFETY: NaN fails the first comparison, so `within` is a number in the range of an `i32`.
    unsafe { within.to_int_unchecked() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_equals_the_cast_within_its_range_and_is_limited_beyond() {
        for value in [0.0, -0.9, 0.9, 1.0, -7.5, 8_388_609.0, -1e9] {
            assert_eq!(towards_zero(value), value as i32);
        }
        assert_eq!([f32::INFINITY, -3e9, f32::NAN].map(towards_zero), [1 << 30, -(1 << 30), -(1 << 30)]);
    }
}
