//! The space points, sorted by bin of the grid and by radius.

use glam::{Vec2, Vec3Swizzles};
use helixa_core::detector::Modules;
use helixa_core::gpu::Recorder;
use helixa_core::hits::Hits;
use helixa_core::primitives::sort_on_cpu;
use helixa_shaders::seeding::seeds as kernels;

use super::settings::{Cuts, Rules};
use crate::ca::hit_index::azimuth::{TURN, azimuth};
use crate::physics::sensors::error_axes;
use crate::prelude::*;

table! {
    pub struct SpaceKeys("space_keys") of SpaceKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    /// By azimuth from -pi, and then by z.
    pub struct SpaceBins("space_bins") of SpaceBin { count: u32, first: u32 }
}

table! {
    /// x and y are measured from the beam.
    pub struct SpacePoints("space_points") of SpacePoint {
        /// The row of [`Hits`].
        source: u32,
        bin: u32,
        x: f32,
        y: f32,
        z: f32,
        r: f32,
        var_r: f32,
        var_z: f32,
    }
}

impl Cuts {
    fn bins(&self) -> u32 {
        self.phi_bins * self.z_bins
    }

    /// Whether a radius is large enough, and small enough, for a middle point.
    #[inline(always)]
    pub fn middle_tests(&self, r: f32) -> [bool; 2] {
        [r >= self.min_middle_r, r <= self.max_middle_r]
    }

    /// The cuts on a doublet's gap in radius.
    #[inline(always)]
    pub fn is_wide_enough(&self, gap: f32) -> bool {
        gap >= self.min_gap
    }

    #[inline(always)]
    pub fn is_narrow_enough(&self, gap: f32) -> bool {
        gap <= self.max_gap
    }

    /// The bins in which a point of `bin` looks for its doublets.
    #[inline(always)]
    pub fn neighbours(&self, bin: u32) -> impl Iterator<Item = usize> {
        let (first, phi, z) = (bin - bin % self.bins(), bin % self.bins() / self.z_bins, bin % self.z_bins);
        (0..self.phi_span).flat_map(move |step| {
            let start = first + (phi + self.phi_bins + step - self.phi_before) % self.phi_bins * self.z_bins;
            (start + z.max(1) - 1) as usize..(start + (z + 2).min(self.z_bins)) as usize
        })
    }
}

pub(super) fn record(
    rules: &Rules,
    hits: &Hits,
    modules: &Modules,
    keys: &mut SpaceKeys,
    bins: &mut SpaceBins,
    points: &mut SpacePoints,
    gpu: &mut Recorder,
) {
    gpu.shape_like(keys, hits);
    gpu.shape_per_event(bins, rules.cuts.bins() as usize);
    gpu.for_rows(&kernels::KEYS, hits)
        .read(hits)
        .write(keys)
        .constant("cuts", &rules.cuts)
        .list("layers", &rules.layers);
    gpu.sort(keys, bins, points, rules.bin_limit);
    let launch = gpu.for_rows(&kernels::POINTS, points).read(hits).read(modules).read(keys).write(points);
    launch.constant("cuts", &rules.cuts).list("layers", &rules.layers);
}

pub(super) fn compute(
    rules: &Rules,
    hits: &Hits,
    modules: &Modules,
    keys: &mut SpaceKeys,
    bins: &mut SpaceBins,
    points: &mut SpacePoints,
    notes: &mut Notes,
) {
    let cuts = &rules.cuts;
    let from_beam = |hit: usize| Vec2::new(hits.x[hit] - cuts.beam_x, hits.y[hit] - cuts.beam_y);
    keys.shape_like(hits);
    bins.shape_per_event(hits.events(), cuts.bins() as usize);
    for event in 0..hits.events() {
        for hit in hits.event(event) {
            let (point, z) = (from_beam(hit), hits.z[hit]);
            let r = point.length();
            (keys.bin[hit], keys.key[hit]) = (NONE, r.to_bits());
            if rules.point_tests(hits.layer[hit], r, z) == [true; 3] {
                let phi_bin = ((azimuth(point.x, point.y) + TURN / 2) % TURN) as u32 * cuts.phi_bins / TURN as u32;
                let z_bin = (((z + cuts.max_z) * cuts.z_bins_per_mm) as u32).min(cuts.z_bins - 1);
                keys.bin[hit] = event as u32 * cuts.bins() + phi_bin * cuts.z_bins + z_bin;
            }
        }
    }
    let scratch = [&mut keys.slot[..], &mut keys.grouped];
    let order = sort_on_cpu(
        [&keys.bin, &keys.key],
        scratch,
        [&mut bins.count, &mut bins.first],
        points,
        rules.bin_limit,
        notes,
    );
    for (row, &source) in order.iter().enumerate() {
        let (hit, point) = (source as usize, from_beam(source as usize));
        let (r, [u, v]) =
            (point.length(), error_axes(hits, modules, hit, rules.layers[usize::from(hits.layer[hit])].is_barrel != 0));
        let var_r = (Vec2::new(u.xy().dot(point), v.xy().dot(point)) / r).length_squared();
        let var_z = u.z * u.z + v.z * v.z;
        points.set(
            row,
            SpacePoint { source, bin: keys.bin[hit], x: point.x, y: point.y, z: hits.z[hit], r, var_r, var_z },
        );
    }
}
