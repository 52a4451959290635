//! The space points: the hits that the seeder uses, sorted by bin of a grid in azimuth and z, and then by radius.

use glam::{Vec2, Vec3Swizzles};
use helixa_core::detector::Modules;
use helixa_core::gpu::Recorder;
use helixa_core::hits::Hits;
use helixa_core::primitives::sort_rationed_on_cpu;
use helixa_shaders::seeding::seeds as kernels;

use super::config::{Config, Cuts};
use crate::ca::hit_index::azimuth::{TURN, azimuth};
use crate::physics::sensors::error_axes;
use crate::prelude::*;

table! {
    /// For each of the [`Hits`], its bin or [`NONE`], its radius as a sort key, and the workspace of the sort.
    pub struct SpaceKeys("space_keys") of SpaceKey { bin: u32, key: u32, slot: u32, grouped: u32 }
}

table! {
    /// The rows of [`SpacePoints`] in each bin. The bins are ordered by azimuth from -pi, and then by z.
    pub struct SpaceBins("space_bins") of SpaceBin { count: u32, first: u32 }
}

table! {
    /// Positions are in mm and variances in mm^2. x and y are measured from the beam.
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

    /// Whether a middle point's radius passes `min_middle_r`, and whether it passes `max_middle_r`.
    #[inline(always)]
    pub fn middle_tests(&self, r: f32) -> [bool; 2] {
        [r >= self.min_middle_r, r <= self.max_middle_r]
    }

    /// Whether a doublet's hits are far enough apart in radius to give a direction.
    #[inline(always)]
    pub fn is_wide_enough(&self, gap: f32) -> bool {
        gap >= self.min_gap
    }

    /// Whether a doublet's hits are near enough in radius.
    #[inline(always)]
    pub fn is_narrow_enough(&self, gap: f32) -> bool {
        gap <= self.max_gap
    }

    /// The bins in which a point of `bin` looks for its doublets.
    #[inline(always)]
    pub fn neighbours(&self, bin: u32) -> impl Iterator<Item = usize> {
        let in_event = bin % self.bins();
        let first_of_event = bin - in_event;
        let phi_bin = in_event / self.z_bins;
        let z_bin = bin % self.z_bins;
        (0..self.phi_bins_searched).flat_map(move |step| {
            let other_phi_bin = (phi_bin + self.phi_bins + step - self.phi_bins_before) % self.phi_bins;
            let start = first_of_event + other_phi_bin * self.z_bins;
            (start + z_bin.max(1) - 1) as usize..(start + (z_bin + 2).min(self.z_bins)) as usize
        })
    }
}

impl Config {
    /// Whether a hit is on a layer that is used, whether it is within the grid's radius, and whether within its z.
    #[inline(always)]
    pub fn point_tests(&self, layer: u16, r: f32, z: f32) -> [bool; 3] {
        let is_used = self.layers[usize::from(layer)].is_used != 0;
        let is_within_r = r > 0.0 && r < self.cuts.max_r;
        let is_within_z = z >= -self.cuts.max_z && z < self.cuts.max_z;
        [is_used, is_within_r, is_within_z]
    }
}

pub(super) fn record(
    config: &Config,
    hits: &Hits,
    modules: &Modules,
    keys: &mut SpaceKeys,
    bins: &mut SpaceBins,
    points: &mut SpacePoints,
    gpu: &mut Recorder,
) {
    gpu.shape_like(keys, hits);
    gpu.shape_per_event(bins, config.cuts.bins() as usize);
    gpu.for_rows(&kernels::KEYS, hits)
        .read(hits)
        .write(keys)
        .constant("cuts", &config.cuts)
        .list("layers", &config.layers);
    gpu.sort_rationed(keys, bins, points, config.bin_ration);
    let launch = gpu.for_rows(&kernels::POINTS, points).read(hits).read(modules).read(keys).write(points);
    launch.constant("cuts", &config.cuts).list("layers", &config.layers);
}

pub(super) fn compute(
    config: &Config,
    hits: &Hits,
    modules: &Modules,
    keys: &mut SpaceKeys,
    bins: &mut SpaceBins,
    points: &mut SpacePoints,
    notes: &mut Notes,
) {
    let cuts = &config.cuts;
    let from_beam = |hit: usize| Vec2::new(hits.x[hit] - cuts.beam_x, hits.y[hit] - cuts.beam_y);
    keys.shape_like(hits);
    bins.shape_per_event(hits.events(), cuts.bins() as usize);
    for event in 0..hits.events() {
        for hit in hits.event(event) {
            let point = from_beam(hit);
            let z = hits.z[hit];
            let r = point.length();
            keys.bin[hit] = NONE;
            // Positive floats order as their bits do.
            keys.key[hit] = r.to_bits();
            if config.point_tests(hits.layer[hit], r, z) == [true; 3] {
                let phi_bin = ((azimuth(point.x, point.y) + TURN / 2) % TURN) as u32 * cuts.phi_bins / TURN as u32;
                let z_bin = (((z + cuts.max_z) * cuts.z_bins_per_mm) as u32).min(cuts.z_bins - 1);
                keys.bin[hit] = event as u32 * cuts.bins() + phi_bin * cuts.z_bins + z_bin;
            }
        }
    }
    let scratch = [&mut keys.slot[..], &mut keys.grouped];
    let order = sort_rationed_on_cpu(
        [&keys.bin, &keys.key],
        scratch,
        [&mut bins.count, &mut bins.first],
        points,
        config.bin_ration,
        notes,
    );
    for (row, &source) in order.iter().enumerate() {
        let hit = source as usize;
        let point = from_beam(hit);
        let r = point.length();
        let is_barrel = config.layers[usize::from(hits.layer[hit])].is_barrel != 0;
        // The sensor's errors are projected on r and on z. As in ACTS, the correlation of the two is dropped.
        let [u, v] = error_axes(hits, modules, hit, is_barrel);
        let var_r = (Vec2::new(u.xy().dot(point), v.xy().dot(point)) / r).length_squared();
        let var_z = u.z * u.z + v.z * v.z;
        points.set(
            row,
            SpacePoint { source, bin: keys.bin[hit], x: point.x, y: point.y, z: hits.z[hit], r, var_r, var_z },
        );
    }
}
