//! Any number of values in bounded memory, for their mean and quantiles.

use serde::{Deserialize, Serialize};

use super::histogram::{FineHistogram, interpolated};

/// The most values that are kept as they are.
const MOST_EXACT: usize = 1_000_000;

/// Its figures do not depend on the order or the parts in which the values came.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spread {
    #[serde(with = "helixa_io::as_base64")]
    exact: Vec<f32>,
    /// This takes over when there are too many values. One of the two fields is empty.
    binned: FineHistogram,
}

impl Spread {
    pub fn is_binned(&self) -> bool {
        !self.binned.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.exact.is_empty() && !self.is_binned()
    }

    #[inline]
    pub fn add(&mut self, value: f32) {
        if self.is_binned() {
            self.binned.add(value);
            return;
        }
        self.exact.push(value);
        if self.exact.len() > MOST_EXACT {
            self.bin_exact_values();
        }
    }

    /// Adds values that were binned on the GPU, as they are once this spread [`is_binned`](Self::is_binned).
    #[inline]
    pub fn add_to_bin(&mut self, bin: u32, count: u64) {
        debug_assert!(self.is_binned());
        self.binned.add_to_bin(bin, count);
    }

    fn bin_exact_values(&mut self) {
        std::mem::take(&mut self.exact).into_iter().for_each(|value| self.binned.add(value));
    }

    pub fn merge(&mut self, other: Self) {
        self.binned.merge(&other.binned);
        self.exact.extend(other.exact);
        if self.is_binned() || self.exact.len() > MOST_EXACT {
            self.bin_exact_values();
        }
    }

    pub fn size(&self) -> usize {
        self.exact.len() + self.binned.size() as usize
    }

    pub fn mean(&self) -> Option<f64> {
        let sum = self.exact.iter().copied().map(f64::from).sum::<f64>() + self.binned.sum();
        (!self.is_empty()).then(|| sum / self.size() as f64)
    }

    pub fn quantiles<const N: usize>(&self, levels: [f64; N]) -> Option<[f64; N]> {
        if self.is_binned() {
            return Some(levels.map(|level| self.binned.quantile(level)));
        }
        // Selecting a few ranks is cheaper than sorting a million values.
        let mut values = self.exact.clone();
        let size = values.len() as u64;
        let mut at = |rank: u64| f64::from(*values.select_nth_unstable_by(rank as usize, f32::total_cmp).1);
        (size > 0).then(|| levels.map(|level| interpolated(size, level, &mut at)))
    }
}

/// By linear interpolation among values in ascending order, of which there must be one.
pub fn quantile(sorted: &[f32], level: f64) -> f64 {
    interpolated(sorted.len() as u64, level, |rank| sorted[rank as usize].into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_values_take_little_room_and_give_the_same_quantiles_in_any_parts() {
        let values: Vec<_> = (0..MOST_EXACT + 200_000).map(|index| index as f32 / 1e5 - 3.0).collect();
        let of = |values: &[f32]| {
            let mut spread = Spread::default();
            values.iter().for_each(|&value| spread.add(value));
            spread
        };
        let (whole, levels) = (of(&values), [0.0, 0.16, 0.84, 1.0]);
        assert!(whole.size() == values.len() && serde_json::to_string(&whole).unwrap().len() < values.len() / 10);
        // A value at the very end may be alone in its bin, and is then known only to that bin's width.
        let tolerances = [1.0 / 128.0, 1.0 / 8192.0, 1.0 / 8192.0, 1.0 / 8192.0];
        for ((level, found), tolerance) in levels.into_iter().zip(whole.quantiles(levels).unwrap()).zip(tolerances) {
            assert!((found / quantile(&values, level) - 1.0).abs() <= tolerance, "{level}: {found}");
        }
        for cut in [5, MOST_EXACT] {
            let mut parts = of(&values[..cut]);
            assert_eq!(parts.quantiles([0.3]), Some([quantile(&values[..cut], 0.3)]));
            parts.merge(serde_json::from_str(&serde_json::to_string(&of(&values[cut..])).unwrap()).unwrap());
            assert_eq!((parts.quantiles(levels), parts.mean()), (whole.quantiles(levels), whole.mean()));
        }
    }
}
