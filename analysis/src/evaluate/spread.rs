//! Any number of values in bounded memory, for their mean and quantiles.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The most values that are kept as they are.
const MOST_EXACT: usize = 1_000_000;
/// With more values, this many of the last bits of each are rounded off. That moves each by at most one part in 8,192.
const DROPPED_BITS: u32 = 11;

/// Its figures do not depend on the order or the parts in which the values came.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spread {
    #[serde(with = "helixa_io::as_base64")]
    exact: Vec<f32>,
    /// How often each rounded value came, by its bits. One of the two fields is empty.
    rounded: BTreeMap<u32, usize>,
}

impl Spread {
    pub fn extend(&mut self, values: impl IntoIterator<Item = f32>) {
        self.exact.extend(values);
        if self.exact.len() > MOST_EXACT || !self.rounded.is_empty() {
            for value in self.exact.drain(..) {
                let half = if value.is_finite() { 1 << (DROPPED_BITS - 1) } else { 0 };
                *self.rounded.entry((value.to_bits() + half) >> DROPPED_BITS << DROPPED_BITS).or_default() += 1;
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.rounded.into_iter().for_each(|(bits, count)| *self.rounded.entry(bits).or_default() += count);
        self.extend(other.exact);
    }

    fn counted(&self) -> impl Iterator<Item = (f32, usize)> {
        let rounded = self.rounded.iter().map(|(&bits, &count)| (f32::from_bits(bits), count));
        self.exact.iter().map(|&value| (value, 1)).chain(rounded)
    }

    pub fn size(&self) -> usize {
        self.exact.len() + self.rounded.values().sum::<usize>()
    }

    pub fn mean(&self) -> Option<f64> {
        let sum: f64 = self.counted().map(|(value, count)| f64::from(value) * count as f64).sum();
        (self.size() > 0).then(|| sum / self.size() as f64)
    }

    pub fn quantiles<const N: usize>(&self, levels: [f64; N]) -> Option<[f64; N]> {
        let mut values: Vec<_> = self.counted().collect();
        let mut size = 0;
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Each count becomes the number of values up to and including that one.
        for (_, count) in &mut values {
            size += *count;
            *count = size;
        }
        let at = |rank: usize| values[values.partition_point(|&(_, up_to)| up_to <= rank)].0;
        (size > 0).then(|| levels.map(|level| interpolated(size, level, at)))
    }
}

/// By linear interpolation among values in ascending order, of which there must be one.
pub fn quantile(sorted: &[f32], level: f64) -> f64 {
    interpolated(sorted.len(), level, |rank| sorted[rank])
}

fn interpolated(size: usize, level: f64, at: impl Fn(usize) -> f32) -> f64 {
    let place = level.clamp(0.0, 1.0) * (size - 1) as f64;
    let (low, high) = (f64::from(at(place.floor() as usize)), f64::from(at(place.ceil() as usize)));
    low + (high - low) * place.fract()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_values_take_little_room_and_give_the_same_quantiles_in_any_parts() {
        let values: Vec<_> = (0..MOST_EXACT + 200_000).map(|index| index as f32 / 1e5 - 3.0).collect();
        let of = |values: &[f32]| {
            let mut spread = Spread::default();
            values.iter().for_each(|&value| spread.extend([value]));
            spread
        };
        let (whole, levels) = (of(&values), [0.0, 0.16, 0.84, 1.0]);
        assert!(whole.size() == values.len() && whole.counted().count() < values.len() / 10);
        for (level, found) in levels.into_iter().zip(whole.quantiles(levels).unwrap()) {
            assert!((found / quantile(&values, level) - 1.0).abs() <= 1.0 / 8192.0, "{level}: {found}");
        }
        for cut in [5, MOST_EXACT] {
            let mut parts = of(&values[..cut]);
            assert_eq!(parts.quantiles([0.3]), Some([quantile(&values[..cut], 0.3)]));
            parts.merge(serde_json::from_str(&serde_json::to_string(&of(&values[cut..])).unwrap()).unwrap());
            assert_eq!((parts.quantiles(levels), parts.mean()), (whole.quantiles(levels), whole.mean()));
        }
    }
}
