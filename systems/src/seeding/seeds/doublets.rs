//! The doublets to one side of a middle point, and their conformal map.

use fearless_simd::prelude::*;

use super::points::{SpaceBins, SpacePoint, SpacePoints};
use super::settings::Cuts;
use crate::physics::lanes::{Floats, LANES, Mask, first_bits, load, write_set};

const BUCKETS_PER_TOP: usize = 2;
/// A top that moves further shows a crowded bucket, for which insertion would take quadratic time.
const LONGEST_INSERTION: usize = 64;

/// Columns with a block of padding. `side` is -1 for bottoms and 1 for tops throughout.
#[derive(Default)]
pub(super) struct Doublets {
    pub count: usize,
    pub point: Vec<u32>,
    /// The other point in the plane where every circle through the middle point is a line.
    pub u: Vec<f32>,
    pub v: Vec<f32>,
    pub inverse_chord: Vec<f32>,
    pub cot: Vec<f32>,
    pub var_cot: Vec<f32>,
    /// After sorting: the buckets of slope, and the first doublet of each.
    pub buckets: Buckets,
    pub firsts: Vec<u32>,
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
        // Adding 2^23 leaves the nearest whole number in the low bits, which vectorises.
        (if place < self.last { place } else { self.last } + 8_388_608.0).to_bits() & 0x7f_ffff
    }
}

impl Doublets {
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
        let own = points.row(middle);
        self.count = 0;
        for bin in cuts.neighbours(own.bin) {
            let (first, radii) =
                (bins.first[bin] as usize, &points.r[bins.first[bin] as usize..][..bins.count[bin] as usize]);
            // The radii are sorted, so the cuts on their gap leave one run.
            let before =
                |is_before: &dyn Fn(f32) -> bool| first + radii.partition_point(|&r| is_before((r - own.r) * side));
            let rows = if side < 0.0 {
                let start =
                    if cuts.is_narrow_enough(own.r) { first } else { before(&|gap| !cuts.is_narrow_enough(gap)) };
                start..before(&|gap| cuts.is_wide_enough(gap))
            } else {
                let end = if cuts.is_narrow_enough(cuts.max_r - own.r) {
                    first + radii.len()
                } else {
                    before(&|gap| cuts.is_narrow_enough(gap))
                };
                before(&|gap| !cuts.is_wide_enough(gap))..end
            };
            self.point.resize(self.point.len().max(self.count + rows.len() + 2 * LANES), 0);
            let (radii, heights, found, mut count) =
                (&points.r[..], &points.z[..points.r.len()], &mut self.point[..], self.count);
            let (mut start, own_r, own_z) = (rows.start, Floats::splat(simd, own.r), Floats::splat(simd, own.z));
            while start < rows.end {
                let other = [load_to_end(simd, radii, start), load_to_end(simd, heights, start)];
                let [is_flat, meets_beam] = slope_tests(cuts, [own_r, own_z], other, side);
                let is_kept = is_flat & meets_beam;
                count += write_set(simd, first_bits(is_kept, rows.end - start), start as u32, &mut found[count..]);
                start += LANES;
            }
            self.count = count;
        }
        if cuts.beam_cut != 0 {
            self.point.truncate(self.count);
            self.point.retain(|&row| can_pass_beam(cuts, &own, points.x[row as usize], points.y[row as usize], side));
            self.count = self.point.len();
        }
    }

    /// For tops, which it also transforms. Equal slopes keep their order.
    #[inline(always)]
    pub fn sort_by_slope(&mut self, points: &SpacePoints, middle: usize) {
        self.transform(points, middle, 1.0);
        let slopes = &self.cot[..self.count];
        let (low, high) = slopes.iter().fold((f32::MAX, f32::MIN), |(low, high), &cot| {
            (if cot < low { cot } else { low }, if cot > high { cot } else { high })
        });
        let last = BUCKETS_PER_TOP * self.count;
        self.buckets = Buckets { low, per_slope: last as f32 / (high - low).max(1e-6), last: last as f32 };
        self.firsts.clear();
        self.firsts.resize(last + 1, 0);
        slopes.iter().for_each(|&cot| self.firsts[self.buckets.of(cot) as usize] += 1);
        self.firsts.iter_mut().fold(0, |total, count| {
            *count += total;
            *count
        });
        self.sorted.resize(self.count, (0.0, 0));
        for (&cot, &point) in slopes.iter().zip(&self.point[..self.count]).rev() {
            let first = &mut self.firsts[self.buckets.of(cot) as usize];
            *first -= 1;
            self.sorted[*first as usize] = (cot, point);
        }
        for unsorted in 1..self.count {
            let (own, mut place) = (self.sorted[unsorted], unsorted);
            while place > 0 && own.0 < self.sorted[place - 1].0 {
                self.sorted[place] = self.sorted[place - 1];
                place -= 1;
            }
            self.sorted[place] = own;
            if unsorted - place > LONGEST_INSERTION {
                // Adding zero makes the two zeros equal.
                self.sorted.sort_by(|a, b| (a.0 + 0.0).total_cmp(&(b.0 + 0.0)));
                break;
            }
        }
        self.point.iter_mut().zip(&self.sorted).for_each(|(point, own)| *point = own.1);
        self.transform(points, middle, 1.0);
    }

    #[inline(always)]
    pub fn transform(&mut self, points: &SpacePoints, middle: usize, side: f32) {
        let (own, count) = (points.row(middle), self.count);
        let [u, v, cot, inverse_chord, var_cot] =
            [&mut self.u, &mut self.v, &mut self.cot, &mut self.inverse_chord, &mut self.var_cot].map(|column| {
                column.resize(column.len().max(count + LANES), 0.0);
                column[count..count + LANES].fill(f32::MAX);
                column
            });
        let (u, v, cot) = (&mut u[..count], &mut v[..count], &mut cot[..count]);
        let (inverse_chord, var_cot) = (&mut inverse_chord[..count], &mut var_cot[..count]);
        // Each column first holds one of the other points' columns.
        let (x, rows) = (&points.x[..], points.x.len());
        let (y, z, var_r, var_z) = (&points.y[..rows], &points.z[..rows], &points.var_r[..rows], &points.var_z[..rows]);
        for (row, &point) in self.point[..count].iter().enumerate() {
            let point = point as usize;
            (u[row], v[row], cot[row], inverse_chord[row], var_cot[row]) =
                (x[point], y[point], z[point], var_r[point], var_z[point]);
        }
        let (cos, sin) = (own.x / own.r, own.y / own.r);
        for row in 0..count {
            let (dx, dy, var_r, var_z) = (u[row] - own.x, v[row] - own.y, inverse_chord[row], var_cot[row]);
            let inverse2 = 1.0 / (dx * dx + dy * dy);
            (u[row], v[row]) = ((dx * cos + dy * sin) * inverse2, (dy * cos - dx * sin) * inverse2);
            inverse_chord[row] = inverse2.sqrt();
            cot[row] = (cot[row] - own.z) * side * inverse_chord[row];
            var_cot[row] = (own.var_z + var_z + cot[row] * cot[row] * (own.var_r + var_r)) * inverse2;
        }
    }
}

/// Whether the doublets of a middle point's r and z with others are flat enough, and meet the beam.
#[inline(always)]
pub(super) fn slope_tests<S: Simd>(
    cuts: &Cuts,
    [own_r, own_z]: [Floats<S>; 2],
    [r, z]: [Floats<S>; 2],
    side: f32,
) -> [Mask<S>; 2] {
    let (gap, rise) = if side < 0.0 { (own_r - r, own_z - z) } else { (r - own_r, z - own_z) };
    let z0_times_gap = gap * own_z - rise * own_r;
    [
        rise.abs().simd_le((gap * cuts.max_cot).min(cuts.max_z_gap)),
        z0_times_gap.simd_ge(gap * cuts.low_z0) & z0_times_gap.simd_le(gap * cuts.high_z0),
    ]
}

/// A block of a column that has no padding.
#[inline(always)]
pub(super) fn load_to_end<S: Simd>(simd: S, column: &[f32], start: usize) -> Floats<S> {
    if start + LANES <= column.len() {
        return load(simd, column, start);
    }
    let mut padded = [0.0; LANES];
    padded[..column.len() - start].copy_from_slice(&column[start..]);
    load(simd, &padded, 0)
}

/// Whether a helix of the lowest pT or more passes the two points and comes near enough to the beam.
pub(super) fn can_pass_beam(cuts: &Cuts, middle: &SpacePoint, x: f32, y: f32, side: f32) -> bool {
    let (dx, dy, cos, sin) = (x - middle.x, y - middle.y, middle.x / middle.r, middle.y / middle.r);
    let (along, across, inverse2) = (dx * cos + dy * sin, dy * cos - dx * sin, 1.0 / (dx * dx + dy * dy));
    if (middle.r * across).abs() <= side * cuts.max_d0 * along {
        return true;
    }
    let (beam_u, beam_v) =
        (-1.0 / middle.r, if across > 0.0 { -side } else { side } * cuts.max_d0 / (middle.r * middle.r));
    let slope = (across * inverse2 - beam_v) / (along * inverse2 - beam_u);
    let intercept = beam_v - slope * beam_u;
    intercept * intercept * cuts.min_diameter2 <= 1.0 + slope * slope
}
