//! Finds where a track has a kink, by cumulative sums of its residuals (Page, 1954).
//!
//! A particle that decays goes on as another, often at a small angle, and the filter would follow it. But beyond the
//! kink, its pulls (residuals over their errors) run to one side. For each of +y, -y, +z and -z, every cluster sets
//!
//! ```text
//! sum = max(0, sum + pull - KINK_SLACK).
//! ```
//!
//! For Gaussian pulls, that is the log-likelihood ratio, over 2 `KINK_SLACK`, for a mean that has moved from 0 to
//! 2 `KINK_SLACK` at the likeliest row. That row is the one at which the sum last left zero.

use glam::{Vec2, Vec4};
use helixa_shaders::tpc::tracklets::constants::{KINK_SLACK, MAX_PULL};

pub(super) struct KinkFinder {
    sums: Vec4,
    /// For each sum, the row that came next when it was last zero. Floats keep the update free of branches.
    start_rows: Vec4,
}

impl KinkFinder {
    #[inline(always)]
    pub fn new(first_row: i32) -> Self {
        Self { sums: Vec4::ZERO, start_rows: Vec4::splat(first_row as f32) }
    }

    /// Adds a cluster's pulls in y and z. The search goes on at `next_row`.
    #[inline(always)]
    pub fn add_pulls(&mut self, pulls: Vec2, next_row: i32) {
        let bounded = pulls.clamp(Vec2::splat(-MAX_PULL), Vec2::splat(MAX_PULL));
        let to_each_side = Vec4::new(bounded.x, -bounded.x, bounded.y, -bounded.y);
        self.sums = (self.sums + to_each_side - KINK_SLACK).max(Vec4::ZERO);
        self.start_rows = Vec4::select(self.sums.cmpeq(Vec4::ZERO), Vec4::splat(next_row as f32), self.start_rows);
    }

    #[inline(always)]
    pub fn largest_sum(&self) -> f32 {
        self.sums.max_element()
    }

    /// Returns the first row beyond the kink that the largest sum shows.
    #[inline(always)]
    pub fn kink_row(&self) -> i32 {
        self.start_rows[self.sums.max_position()] as i32
    }
}
