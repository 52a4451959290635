//! The doublets on one side of a middle point: their cuts, their conformal map, and their order by slope.

use std::ops::Range;

use fearless_simd::prelude::*;
use helixa_shaders::seeding::seeds::constants::TOP_SIDE;

use super::config::Cuts;
use super::points::{SpaceBins, SpacePoint, SpacePoints};
use crate::physics::lanes::{Floats, LANES, Mask, first_bits, load, write_set};

/// With more buckets than tops, the bucket sort leaves few tops out of order.
const BUCKETS_PER_TOP: usize = 2;
/// The buckets span at least this range of slopes, so that equal slopes cause no division by zero.
const MIN_SLOPE_RANGE: f32 = 1e-6;
/// A top that moves by more places than this is in a crowded bucket, where insertion sort would take quadratic time.
const LONGEST_INSERTION: usize = 64;

/// The doublets of a middle point as columns, each followed by a SIMD block of padding.
///
/// A parameter `side` is `BOTTOM_SIDE` or `TOP_SIDE`.
#[derive(Default)]
pub(super) struct Doublets {
    pub count: usize,
    /// The doublet's other point, as a row of [`SpacePoints`].
    pub point: Vec<u32>,
    /// The other point in the [conformal plane](Self::conformal_map), in 1/mm.
    pub u: Vec<f32>,
    pub v: Vec<f32>,
    /// The inverse of the transverse distance between the two points, in 1/mm.
    pub inverse_chord: Vec<f32>,
    /// The slope in the outward direction, and its variance from the errors of the two points.
    pub cot: Vec<f32>,
    pub var_cot: Vec<f32>,
    /// An index into the slopes, which is valid once they are sorted.
    pub buckets: Buckets,
    pub first_in_bucket: Vec<u32>,
    /// The slope and the point of each doublet during the sort.
    sorted: Vec<(f32, u32)>,
}

/// Equal ranges of slope.
#[derive(Clone, Copy, Default)]
pub(super) struct Buckets {
    low: f32,
    per_slope: f32,
    last: f32,
}

impl Buckets {
    #[inline(always)]
    pub fn of(self, cot: f32) -> u32 {
        let place = (cot - self.low) * self.per_slope;
        let place = if place > 0.0 { place } else { 0.0 };
        let place = if place < self.last { place } else { self.last };
        // Adding 2^23 leaves the nearest whole number in the low bits. Unlike a cast, this vectorises.
        (place + 8_388_608.0).to_bits() & 0x7f_ffff
    }
}

impl Doublets {
    /// Lists the points that pass the doublet cuts with the middle point.
    #[inline(always)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        cuts: &Cuts,
        bins: &SpaceBins,
        points: &SpacePoints,
        middle: usize,
        side: f32,
    ) {
        let middle = points.row(middle);
        let middle_rz = [Floats::splat(simd, middle.r), Floats::splat(simd, middle.z)];
        let all_r = &points.r[..];
        let all_z = &points.z[..all_r.len()];
        self.count = 0;
        for bin in cuts.neighbours(middle.bin) {
            let first = bins.first[bin] as usize;
            let radii = &all_r[first..][..bins.count[bin] as usize];
            let in_bin = rows_within_gap(cuts, radii, middle.r, side);
            let end = first + in_bin.end;
            self.point.resize(self.point.len().max(self.count + in_bin.len() + 2 * LANES), 0);
            let found = &mut self.point[..];
            let mut count = self.count;
            let mut start = first + in_bin.start;
            while start < end {
                let other_rz = [load_to_end(simd, all_r, start), load_to_end(simd, all_z, start)];
                let tests = slope_tests(cuts, middle_rz, other_rz, side);
                let is_kept = tests.is_within_z_gap & tests.is_within_cot & tests.meets_beam;
                count += write_set(simd, first_bits(is_kept, end - start), start as u32, &mut found[count..]);
                start += LANES;
            }
            self.count = count;
        }
        if cuts.beam_cut != 0 {
            self.point.truncate(self.count);
            self.point
                .retain(|&row| can_pass_beam(cuts, &middle, points.x[row as usize], points.y[row as usize], side));
            self.count = self.point.len();
        }
    }

    /// Sorts top doublets by slope, and maps them. Equal slopes keep their order.
    #[inline(always)]
    pub fn sort_by_slope(&mut self, points: &SpacePoints, middle: usize) {
        self.conformal_map(points, middle, TOP_SIDE);
        self.sort_into_buckets();
        self.finish_sort();
        self.point.iter_mut().zip(&self.sorted).for_each(|(point, &(_, sorted_point))| *point = sorted_point);
        self.conformal_map(points, middle, TOP_SIDE);
    }

    /// A counting sort of the doublets into `sorted`.
    #[inline(always)]
    fn sort_into_buckets(&mut self) {
        let slopes = &self.cot[..self.count];
        let (low, high) = slopes.iter().fold((f32::MAX, f32::MIN), |(low, high), &cot| {
            (if cot < low { cot } else { low }, if cot > high { cot } else { high })
        });
        let last = BUCKETS_PER_TOP * self.count;
        self.buckets = Buckets { low, per_slope: last as f32 / (high - low).max(MIN_SLOPE_RANGE), last: last as f32 };
        self.first_in_bucket.clear();
        self.first_in_bucket.resize(last + 1, 0);
        slopes.iter().for_each(|&cot| self.first_in_bucket[self.buckets.of(cot) as usize] += 1);
        self.first_in_bucket.iter_mut().fold(0, |total, count| {
            *count += total;
            *count
        });
        // Each entry is now the end of its bucket. Filling from the back moves it to the start.
        self.sorted.resize(self.count, (0.0, 0));
        for (&cot, &point) in slopes.iter().zip(&self.point[..self.count]).rev() {
            let first = &mut self.first_in_bucket[self.buckets.of(cot) as usize];
            *first -= 1;
            self.sorted[*first as usize] = (cot, point);
        }
    }

    /// An insertion sort within the buckets.
    #[inline(always)]
    fn finish_sort(&mut self) {
        for unsorted in 1..self.count {
            let (cot, point) = self.sorted[unsorted];
            let mut place = unsorted;
            while place > 0 && cot < self.sorted[place - 1].0 {
                self.sorted[place] = self.sorted[place - 1];
                place -= 1;
            }
            self.sorted[place] = (cot, point);
            if unsorted - place > LONGEST_INSERTION {
                // Adding zero turns -0 into +0, so that the two compare as equal.
                self.sorted.sort_by(|a, b| (a.0 + 0.0).total_cmp(&(b.0 + 0.0)));
                break;
            }
        }
    }

    /// Computes the columns other than `point`.
    ///
    /// Let (x, y) be the other point as seen from the middle point, with x pointing away from the beam. A circle
    /// through the middle point with its centre at (a, b) obeys x^2 + y^2 = 2 a x + 2 b y. In the coordinates
    ///
    /// ```text
    /// u = x / (x^2 + y^2),    v = y / (x^2 + y^2)
    /// ```
    ///
    /// that is the straight line v = A u + B, with A = -a / b and B = 1 / (2 b). Its diameter is sqrt(1 + A^2) / |B|.
    ///
    /// The slope is dz over the transverse chord. Its variance takes the error of the chord to be that of the radii.
    #[inline(always)]
    pub fn conformal_map(&mut self, points: &SpacePoints, middle: usize, side: f32) {
        let middle = points.row(middle);
        let count = self.count;
        let u = padded(&mut self.u, count);
        let v = padded(&mut self.v, count);
        let cot = padded(&mut self.cot, count);
        let inverse_chord = padded(&mut self.inverse_chord, count);
        let var_cot = padded(&mut self.var_cot, count);
        // The other points are first gathered into the output columns, so that the second loop vectorises.
        let rows = points.x.len();
        let (x, y, z) = (&points.x[..], &points.y[..rows], &points.z[..rows]);
        let (var_r, var_z) = (&points.var_r[..rows], &points.var_z[..rows]);
        for (row, &point) in self.point[..count].iter().enumerate() {
            let point = point as usize;
            u[row] = x[point];
            v[row] = y[point];
            cot[row] = z[point];
            inverse_chord[row] = var_r[point];
            var_cot[row] = var_z[point];
        }
        let cos = middle.x / middle.r;
        let sin = middle.y / middle.r;
        for row in 0..count {
            let dx = u[row] - middle.x;
            let dy = v[row] - middle.y;
            let dz = cot[row] - middle.z;
            let var_dr = middle.var_r + inverse_chord[row];
            let var_dz = middle.var_z + var_cot[row];
            let inverse_chord2 = 1.0 / (dx * dx + dy * dy);
            u[row] = (dx * cos + dy * sin) * inverse_chord2;
            v[row] = (dy * cos - dx * sin) * inverse_chord2;
            inverse_chord[row] = inverse_chord2.sqrt();
            cot[row] = dz * side * inverse_chord[row];
            var_cot[row] = (var_dz + cot[row] * cot[row] * var_dr) * inverse_chord2;
        }
    }
}

/// The first `count` rows of a column, after which it puts a block of values that pass no cut.
#[inline(always)]
fn padded(column: &mut Vec<f32>, count: usize) -> &mut [f32] {
    column.resize(column.len().max(count + LANES), 0.0);
    column[count..count + LANES].fill(f32::MAX);
    &mut column[..count]
}

/// Those of a bin's sorted `radii` that pass `min_gap` and `max_gap`. The search for the far end is skipped if no
/// point of the grid can be too far away.
#[inline(always)]
fn rows_within_gap(cuts: &Cuts, radii: &[f32], middle_r: f32, side: f32) -> Range<usize> {
    let gap = |r: f32| (r - middle_r) * side;
    if side < 0.0 {
        let has_far_end = !cuts.is_narrow_enough(middle_r);
        let start = if has_far_end { radii.partition_point(|&r| !cuts.is_narrow_enough(gap(r))) } else { 0 };
        start..radii.partition_point(|&r| cuts.is_wide_enough(gap(r)))
    } else {
        let has_far_end = !cuts.is_narrow_enough(cuts.max_r - middle_r);
        let end = if has_far_end { radii.partition_point(|&r| cuts.is_narrow_enough(gap(r))) } else { radii.len() };
        radii.partition_point(|&r| !cuts.is_wide_enough(gap(r)))..end
    }
}

/// Which doublets of a block pass `max_z_gap`, `max_cot` and `max_z0`.
pub(super) struct SlopeTests<S: Simd> {
    pub is_within_z_gap: Mask<S>,
    pub is_within_cot: Mask<S>,
    pub meets_beam: Mask<S>,
}

/// The cuts on a doublet in r and z, where a stiff track from the beam is nearly a straight line.
///
/// That line has cot(theta) = dz / dr, and meets the beam line at z0 = z - r dz / dr, with r and z of the middle point.
/// Both cuts are multiplied by dr, which is positive, to avoid the division.
#[inline(always)]
pub(super) fn slope_tests<S: Simd>(
    cuts: &Cuts,
    [middle_r, middle_z]: [Floats<S>; 2],
    [r, z]: [Floats<S>; 2],
    side: f32,
) -> SlopeTests<S> {
    let (dr, dz) = if side < 0.0 { (middle_r - r, middle_z - z) } else { (r - middle_r, z - middle_z) };
    let z0_times_dr = dr * middle_z - dz * middle_r;
    SlopeTests {
        is_within_z_gap: dz.abs().simd_le(cuts.max_z_gap),
        is_within_cot: dz.abs().simd_le(dr * cuts.max_cot),
        meets_beam: z0_times_dr.simd_ge(dr * cuts.low_z0) & z0_times_dr.simd_le(dr * cuts.high_z0),
    }
}

/// Loads a block from a column that has no padding.
#[inline(always)]
pub(super) fn load_to_end<S: Simd>(simd: S, column: &[f32], start: usize) -> Floats<S> {
    if start + LANES <= column.len() {
        return load(simd, column, start);
    }
    let mut block = [0.0; LANES];
    block[..column.len() - start].copy_from_slice(&column[start..]);
    load(simd, &block, 0)
}

/// Whether a track of at least `min_pt` through the middle point and (x, y) can pass within `max_d0` of the beam.
///
/// It can if the straight line through the two does. Otherwise the stiffest such track grazes the limit, at the point
/// that is `max_d0` beside the beam. In the [conformal plane](Doublets::conformal_map) that point is at u = -1 / r and
/// |v| = `max_d0` / r^2, with the middle point's r. The line from there to the other point gives the diameter.
pub(super) fn can_pass_beam(cuts: &Cuts, middle: &SpacePoint, x: f32, y: f32, side: f32) -> bool {
    let (dx, dy) = (x - middle.x, y - middle.y);
    let (cos, sin) = (middle.x / middle.r, middle.y / middle.r);
    let along = dx * cos + dy * sin;
    let across = dy * cos - dx * sin;
    if (middle.r * across).abs() <= side * cuts.max_d0 * along {
        return true;
    }
    let inverse_chord2 = 1.0 / (dx * dx + dy * dy);
    let beam_side = if across > 0.0 { -side } else { side };
    let beam_u = -1.0 / middle.r;
    let beam_v = beam_side * cuts.max_d0 / (middle.r * middle.r);
    let gradient = (across * inverse_chord2 - beam_v) / (along * inverse_chord2 - beam_u);
    let intercept = beam_v - gradient * beam_u;
    intercept * intercept * cuts.min_diameter2 <= 1.0 + gradient * gradient
}
