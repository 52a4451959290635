//! Histograms of residuals, whose bins widen with the distance from zero, and so suit any width.

use helixa_shaders::evaluate::bins::{COARSE_BITS, FINE_BITS, LOWEST_EXPONENT, MANTISSA_BITS, OCTAVES, residual_bin};
use serde::{Deserialize, Serialize};

pub type FineHistogram = Histogram<FINE_BITS>;
pub type CoarseHistogram = Histogram<COARSE_BITS>;

/// It has 2 to the power of `BITS` bins to an octave. The values of a bin count as evenly spaced within it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "FilledBins", try_from = "FilledBins")]
pub struct Histogram<const BITS: u32> {
    /// This is empty until the first value comes, since most histograms of a study get none.
    counts: Vec<u64>,
}

/// Each bin that is not empty, with its count.
type FilledBins = Vec<(u32, u64)>;

impl<const BITS: u32> Histogram<BITS> {
    const BINS_PER_SIDE: u32 = OCTAVES << BITS;

    #[inline]
    pub fn add(&mut self, value: f32) {
        self.add_to_bin(residual_bin(value, BITS), 1);
    }

    #[inline]
    pub(super) fn add_to_bin(&mut self, bin: u32, count: u64) {
        if self.counts.is_empty() {
            self.counts = vec![0; 2 * Self::BINS_PER_SIDE as usize];
        }
        self.counts[bin as usize] += count;
    }

    pub fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            self.counts.clone_from(&other.counts);
        } else {
            self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    pub fn size(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Returns the lower edge of a bin, which is the upper edge of the one before it.
    fn edge(bin: u32) -> f64 {
        let from_zero = bin.abs_diff(Self::BINS_PER_SIDE);
        if from_zero == 0 {
            return 0.0;
        }
        let magnitude = f32::from_bits(((LOWEST_EXPONENT << BITS) + from_zero) << (MANTISSA_BITS - BITS));
        f64::from(if bin > Self::BINS_PER_SIDE { magnitude } else { -magnitude })
    }

    fn filled(&self) -> impl Iterator<Item = (u32, u64)> {
        (0..).zip(self.counts.iter().copied()).filter(|&(_, count)| count > 0)
    }

    /// Returns the value that has `rank` others below it.
    fn value_at(&self, rank: u64) -> f64 {
        let mut left = rank;
        for (bin, count) in self.filled() {
            if left < count {
                let width = Self::edge(bin + 1) - Self::edge(bin);
                return Self::edge(bin) + width * (left as f64 + 0.5) / count as f64;
            }
            left -= count;
        }
        f64::NAN
    }

    /// The histogram must not be empty.
    pub fn quantile(&self, level: f64) -> f64 {
        interpolated(self.size(), level, |rank| self.value_at(rank))
    }

    pub fn count_below(&self, value: f64) -> u64 {
        let part_below = |(bin, count): (u32, u64)| {
            let share = (value - Self::edge(bin)) / (Self::edge(bin + 1) - Self::edge(bin));
            (share.clamp(0.0, 1.0) * count as f64).round() as u64
        };
        self.filled().map(part_below).sum()
    }

    pub(super) fn sum(&self) -> f64 {
        self.filled().map(|(bin, count)| 0.5 * (Self::edge(bin) + Self::edge(bin + 1)) * count as f64).sum()
    }
}

/// Returns a quantile of `size` values by linear interpolation. `at` gives each of them in ascending order.
pub(super) fn interpolated(size: u64, level: f64, mut at: impl FnMut(u64) -> f64) -> f64 {
    let place = level.clamp(0.0, 1.0) * (size - 1) as f64;
    let low = at(place.floor() as u64);
    let high = at(place.ceil() as u64);
    low + (high - low) * place.fract()
}

impl<const BITS: u32> From<Histogram<BITS>> for FilledBins {
    fn from(histogram: Histogram<BITS>) -> Self {
        histogram.filled().collect()
    }
}

impl<const BITS: u32> TryFrom<FilledBins> for Histogram<BITS> {
    type Error = String;

    fn try_from(filled: FilledBins) -> Result<Self, String> {
        let mut histogram = Self::default();
        for (bin, count) in filled {
            if bin >= 2 * Self::BINS_PER_SIDE || count == 0 {
                return Err(format!("a histogram cannot have {count} entries in bin {bin}"));
            }
            histogram.add_to_bin(bin, count);
        }
        Ok(histogram)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_lies_between_the_edges_of_its_bin() {
        for magnitude in [0.0, 1e-9, 2e-6, 0.013, 1.0, 1.124, 1.126, 4000.0] {
            for value in [magnitude, -magnitude] {
                let bin = residual_bin(value, COARSE_BITS);
                let edges = CoarseHistogram::edge(bin)..=CoarseHistogram::edge(bin + 1);
                assert!(edges.contains(&f64::from(value)), "{value} is not in {edges:?}");
            }
        }
    }

    #[test]
    fn a_coarse_histogram_gives_a_width_within_three_per_mille() {
        // The logistic distribution is bell-shaped, and has simple quantiles.
        let exact = |level: f64| (level / (1.0 - level)).ln();
        for scale in [1e-4, 0.61, 0.64, 0.67, 30.0] {
            let mut histogram = CoarseHistogram::default();
            (1..100_000).for_each(|index| histogram.add((scale * exact(f64::from(index) / 1e5)) as f32));
            for level in [0.16, 0.84] {
                assert!((histogram.quantile(level) / (scale * exact(level)) - 1.0).abs() < 3e-3, "{scale}, {level}");
            }
            assert!(histogram.count_below(scale * exact(0.7)).abs_diff(70_000) < 30);
        }
    }
}
