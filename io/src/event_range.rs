//! Which events of an input are read.

use std::ops::Range;

/// The events whose numbers lie from `first` to `last`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventRange {
    pub first: u64,
    pub last: u64,
}

impl EventRange {
    pub const ALL: Self = Self { first: 0, last: u64::MAX };

    pub fn only(number: u64) -> Self {
        Self { first: number, last: number }
    }

    /// The shortest range that has all these numbers. `None` if there are none.
    pub fn around(numbers: impl IntoIterator<Item = u64>) -> Option<Self> {
        numbers.into_iter().map(Self::only).reduce(Self::joined)
    }

    /// The shortest range that has both.
    pub fn joined(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    pub fn contains(self, number: u64) -> bool {
        (self.first..=self.last).contains(&number)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    /// Those of the `numbers` that are in this range.
    pub fn among(self, numbers: &Range<u64>) -> Range<u64> {
        let start = numbers.start.max(self.first);
        start..numbers.end.min(self.last.saturating_add(1)).max(start)
    }
}
