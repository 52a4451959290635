//! From crossings to clusters, and from clusters to hits: smearing, noise, cluster sizes and merging.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::apparatus::{Apparatus, Plane};
use super::chamber::sector_axis;
use super::history::Crossing;
use super::maths::{NOTHING, TINY, azimuth, greater, lesser, quotient, rounded_down, whole_part};
use super::outline::is_on_module;
use super::random::{Random, draw_bits, draw_gaussians, draw_index, draw_poisson, draw_uniform, stream};
use crate::tpc::chamber::{CLUSTER_MAX_SIN_PHI, CLUSTER_MAX_SLOPE};

const SIZE_UNITS_PER_PIXEL: f32 = 8.0;
/// A cluster of more pixels is cut off, as a read-out chip's would be.
const MAX_CLUSTER_PIXELS: f32 = 60.0;
/// A noise cluster looks like a crossing with this spread of slopes.
const NOISE_SIGMA_SLOPE: f32 = 0.7;
/// The longest path over a pad row, in pad lengths. It limits the charge of a track that runs along the row.
const MAX_PATH_PER_PAD: f32 = 10.0;
/// Pixels join by their sides and corners, so a footprint reaches more than half way to the next pixel.
const JOINING_REACH: f32 = 0.75;
/// Strips join only by their long sides, so along them a footprint reaches less than half way.
const SEPARATING_REACH: f32 = 0.25;

/// The charge that one crossing, or noise, leaves on a module or a pad row.
///
/// Its local coordinates are u and v on a module, and the sector's y and z in a TPC.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Deposit {
    /// The lowest and the highest corner of what it covers: in pixels from the module's corner, or in mm in a TPC.
    pub low: Vec2,
    pub high: Vec2,
    pub measured: Vec2,
    pub true_local: Vec2,
    pub charge: f32,
    pub element: u32,
    /// The crossing that made it, or `NOTHING` for noise.
    pub crossing: u32,
    /// A random number that orders clusters in the same place, so that their order reveals nothing of their particles.
    pub tie_break: u32,
    pub event: u32,
    /// On a GPU, its number among the clusters of its readout element, in the order of their arrival.
    pub slot: u32,
}

pub trait Deposits {
    fn add_deposit(&mut self, deposit: Deposit);
}

/// A rectangle that overlaps another cluster's if the two cannot be told apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub low: Vec2,
    pub high: Vec2,
}

#[inline(always)]
fn on_plane(plane: &Plane, vector: Vec3) -> Vec2 {
    Vec2::new(vector.dot(plane.u), vector.dot(plane.v))
}

#[inline(always)]
pub fn from_plane(plane: &Plane, local: Vec2) -> Vec3 {
    plane.center + (plane.u * local.x + plane.v * local.y)
}

#[inline(always)]
fn pixel_of(coordinate: f32) -> f32 {
    rounded_down(coordinate) as f32
}

/// Does for radial strips what [`on_module`] does for parallel ones. Their `pitch_u` is that at the middle radius.
#[inline]
fn on_radial_strips(
    apparatus: &impl Apparatus,
    random: &mut Random,
    element: u32,
    local: Vec2,
    slopes: Vec2,
) -> Deposit {
    let plane = apparatus.plane(element);
    let sensor = apparatus.sensor(plane.layer);
    let outline = apparatus.outline(element);
    let ray = local - outline.focus;
    let along = ray * (1.0 / greater(ray.length(), TINY));
    let across = Vec2::new(along.y, -along.x);

    let from_inner_arc = (local - outline.arc_center).length() - outline.radii.x;
    let strip = pixel_of(greater(from_inner_arc, 0.0) / sensor.pitch.y);
    let strip_end = lesser((strip + 1.0) * sensor.pitch.y, outline.radii.y - outline.radii.x);
    let mut measured = local + along * (0.5 * (strip * sensor.pitch.y + strip_end) - from_inner_arc);
    if apparatus.effects().smearing != 0 {
        measured += across * (sensor.sigma.x * draw_gaussians(random).x);
    }

    let middle_radius = 0.5 * (outline.radii.x + outline.radii.y);
    let arc = middle_radius * azimuth(Vec2::new(ray.y, ray.x));
    let middle = Vec2::new((arc + plane.half_u) / sensor.pitch.x, strip + 0.5);
    let width = lesser(slopes.dot(across).abs() * sensor.thickness / sensor.pitch.x, MAX_CLUSTER_PIXELS);
    Deposit {
        low: middle - Vec2::new(0.5 * width, 0.0),
        high: middle + Vec2::new(0.5 * width, 0.0),
        measured,
        true_local: local,
        charge: Vec2::new(width * sensor.pitch.x, sensor.thickness).length(),
        element,
        ..Deposit::default()
    }
}

/// The cluster of a crossing at `local`. `slopes` are du and dv per unit of depth in the sensor.
#[inline(always)]
fn on_module(apparatus: &impl Apparatus, random: &mut Random, element: u32, local: Vec2, slopes: Vec2) -> Deposit {
    if apparatus.has_outlines() && apparatus.outline(element).has_radial_strips != 0 {
        return on_radial_strips(apparatus, random, element, local, slopes);
    }
    let plane = apparatus.plane(element);
    let sensor = apparatus.sensor(plane.layer);
    let half = Vec2::new(plane.half_u, plane.half_v);
    let mut measured = local;
    if apparatus.effects().smearing != 0 {
        measured += sensor.sigma * draw_gaussians(random);
    }
    let mut middle = (local + half) / sensor.pitch;
    let spanned = slopes.abs() * sensor.thickness / sensor.pitch;
    let mut lengths = Vec2::new(lesser(spanned.x, MAX_CLUSTER_PIXELS), lesser(spanned.y, MAX_CLUSTER_PIXELS));
    if sensor.has_strips != 0 {
        let strip = pixel_of(middle.y);
        middle.y = strip + 0.5;
        lengths.y = 0.0;
        // The last strip may be cut short by the module's edge.
        measured.y = 0.5 * (strip * sensor.pitch.y + lesser((strip + 1.0) * sensor.pitch.y, 2.0 * half.y)) - half.y;
    }
    Deposit {
        low: middle - lengths * 0.5,
        high: middle + lengths * 0.5,
        measured,
        true_local: local,
        charge: (lengths * sensor.pitch).extend(sensor.thickness).length(),
        element,
        ..Deposit::default()
    }
}

#[inline(always)]
fn on_pads(apparatus: &impl Apparatus, element: u32, true_local: Vec2, measured: Vec2, charge: f32) -> Deposit {
    let reach = Vec2::new(apparatus.pad_line(element % apparatus.gas().rows).reach_y, apparatus.gas().reach_z);
    Deposit {
        low: measured - reach,
        high: measured + reach,
        measured,
        true_local,
        charge,
        element,
        ..Deposit::default()
    }
}

/// The errors are those of `ClusterErrors::variances` of the detector's description.
#[inline(always)]
fn measure_on_pads(apparatus: &impl Apparatus, random: &mut Random, crossing: &Crossing) -> Deposit {
    let gas = apparatus.gas();
    let line = apparatus.pad_line(crossing.element % gas.rows);
    let axis = sector_axis(apparatus, crossing.element / gas.rows);
    let local = Vec2::new(axis.perp_dot(crossing.position.truncate()), crossing.position.z);
    let transverse = crossing.momentum.truncate();
    let mut measured = local;
    if apparatus.effects().smearing != 0 {
        let across_row = Vec2::new(axis.perp_dot(transverse), crossing.momentum.z);
        let tilts = across_row * across_row * (1.0 / greater(transverse.length_squared(), TINY));
        let sin2_phi = lesser(tilts.x, (CLUSTER_MAX_SIN_PHI * CLUSTER_MAX_SIN_PHI) as f32);
        let slope2 = lesser(tilts.y, (CLUSTER_MAX_SLOPE * CLUSTER_MAX_SLOPE) as f32);
        let of_angles = Vec2::new(sin2_phi, slope2) * (line.angular_variance / (1.0 - sin2_phi));
        let of_drift = line.diffusion_variances * (1.0 - local.y.abs() / gas.drift_length).abs();
        let variances = Vec2::splat(line.base_variance) + of_angles + of_drift;
        measured += Vec2::new(variances.x.sqrt(), variances.y.sqrt()) * draw_gaussians(random);
    }
    let path = quotient(crossing.momentum.length(), axis.dot(transverse).abs());
    on_pads(apparatus, crossing.element, local, measured, lesser(path, MAX_PATH_PER_PAD))
}

#[inline(always)]
fn measure(apparatus: &impl Apparatus, random: &mut Random, crossing: &Crossing) -> Deposit {
    if apparatus.has_chamber() {
        return measure_on_pads(apparatus, random, crossing);
    }
    let plane = apparatus.plane(crossing.element);
    let slopes = on_plane(plane, crossing.momentum) * quotient(1.0, crossing.momentum.dot(plane.normal));
    on_module(apparatus, random, crossing.element, on_plane(plane, crossing.position - plane.center), slopes)
}

/// A cluster anywhere on a readout element.
#[inline]
fn draw_noise(apparatus: &impl Apparatus, random: &mut Random, element: u32) -> Deposit {
    let first = 2.0 * draw_uniform(random) - 1.0;
    let second = draw_uniform(random);
    if apparatus.has_chamber() {
        let gas = apparatus.gas();
        let side = if element / gas.rows < gas.sectors_per_side { gas.drift_length } else { -gas.drift_length };
        let local = Vec2::new(first * apparatus.pad_line(element % gas.rows).half_width, second * side);
        return on_pads(apparatus, element, local, local, 1.0);
    }
    let plane = apparatus.plane(element);
    let slopes = draw_gaussians(random) * NOISE_SIGMA_SLOPE;
    on_module(apparatus, random, element, Vec2::new(first * plane.half_u, (2.0 * second - 1.0) * plane.half_v), slopes)
}

/// Noise is drawn on a module's whole rectangle, and kept if it is on a part that is read out.
#[inline(always)]
fn is_read_out(apparatus: &impl Apparatus, noise: &Deposit) -> bool {
    if apparatus.has_chamber() {
        return true;
    }
    let plane = apparatus.plane(noise.element);
    plane.is_dead == 0 && is_on_module(apparatus, plane, noise.element, noise.true_local)
}

/// The cluster of the crossing in `row`. `random` is the stream of the crossing's keys.
#[inline(always)]
pub fn draw_deposit(apparatus: &impl Apparatus, random: &mut Random, crossing: &Crossing, row: u32) -> Deposit {
    let tie_break = draw_bits(random);
    let measured = measure(apparatus, random, crossing);
    let charge = measured.charge * crossing.ionisation;
    Deposit { charge, crossing: row, tie_break, event: crossing.event, ..measured }
}

/// Adds one crossing's share of the event's noise.
///
/// Poisson counts add up, so a count for each hit gives the event the right number, however many hits it has.
#[inline(always)]
pub fn add_noise(apparatus: &impl Apparatus, deposits: &mut impl Deposits, random: &mut Random, event: u32) {
    for _ in 0..draw_poisson(random, apparatus.effects().noise) {
        let element = draw_index(random, apparatus.volume().readout_elements);
        let noise = draw_noise(apparatus, random, element);
        let tie_break = draw_bits(random);
        if is_read_out(apparatus, &noise) {
            deposits.add_deposit(Deposit { crossing: NOTHING, tie_break, event, ..noise });
        }
    }
}

/// Adds the cluster of the crossing in `row`, and its noise.
#[inline(always)]
pub fn digitise(apparatus: &impl Apparatus, deposits: &mut impl Deposits, crossing: &Crossing, row: u32) {
    let mut random = stream(crossing.first_key, crossing.second_key);
    deposits.add_deposit(draw_deposit(apparatus, &mut random, crossing, row));
    if apparatus.effects().noise > 0.0 {
        add_noise(apparatus, deposits, &mut random, crossing.event);
    }
}

#[inline(always)]
pub fn footprint_of(apparatus: &impl Apparatus, deposit: &Deposit) -> Footprint {
    if apparatus.has_chamber() {
        return Footprint { low: deposit.low, high: deposit.high };
    }
    let has_strips = apparatus.sensor(apparatus.plane(deposit.element).layer).has_strips != 0;
    let reach = Vec2::new(JOINING_REACH, if has_strips { SEPARATING_REACH } else { JOINING_REACH });
    Footprint {
        low: Vec2::new(pixel_of(deposit.low.x), pixel_of(deposit.low.y)) - reach,
        high: Vec2::new(pixel_of(deposit.high.x), pixel_of(deposit.high.y)) + reach,
    }
}

/// One cluster at the charge-weighted mean of two.
#[inline(always)]
pub fn merged(first: Deposit, second: &Deposit) -> Deposit {
    let charge = first.charge + second.charge;
    Deposit {
        low: first.low.min(second.low),
        high: first.high.max(second.high),
        measured: first.measured + (second.measured - first.measured) * (second.charge / charge),
        charge,
        ..first
    }
}

/// A cluster's size along one axis, in eighths of a pixel: the pixels spanned, less the imbalance of charge between the
/// two ends. It is negative if the cluster touches an edge of the module, which has this number of `pixels`.
#[inline(always)]
fn size_between(start: f32, end: f32, pixels: f32) -> i32 {
    let first_pixel = pixel_of(start);
    let last_pixel = pixel_of(end);
    let first = first_pixel + 1.0 - start;
    let last = end - last_pixel;
    let imbalance = if last_pixel > first_pixel { (first - last).abs() / (first + last) } else { 0.0 };
    let spanned = whole_part(SIZE_UNITS_PER_PIXEL * (last_pixel - first_pixel + 1.0));
    let size = spanned - whole_part(SIZE_UNITS_PER_PIXEL * imbalance);
    if start < 1.0 || end > pixels - 1.0 { -size } else { size }
}

/// What a module reports of a cluster.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct ModuleHit {
    pub position: Vec3,
    pub sigma: Vec2,
    pub layer: u32,
    pub size_u: i32,
    pub size_v: i32,
}

#[inline(always)]
pub fn module_hit(apparatus: &impl Apparatus, cluster: &Deposit) -> ModuleHit {
    // An experiment knows only where the module should be, so misalignment displaces the hit.
    let nominal = apparatus.nominal_plane(cluster.element);
    let sensor = apparatus.sensor(nominal.layer);
    let pixels = Vec2::new(nominal.half_u, nominal.half_v) * 2.0 / sensor.pitch;
    let has_sizes = apparatus.effects().cluster_sizes as i32;
    ModuleHit {
        position: from_plane(nominal, cluster.measured),
        sigma: sensor.errors,
        layer: nominal.layer,
        size_u: has_sizes * size_between(cluster.low.x, cluster.high.x, pixels.x),
        size_v: has_sizes * size_between(cluster.low.y, cluster.high.y, pixels.y),
    }
}

/// Where a noise cluster is in the global frame.
#[inline]
pub fn noise_position(apparatus: &impl Apparatus, noise: &Deposit) -> Vec3 {
    if apparatus.has_chamber() {
        let rows = apparatus.gas().rows;
        let in_sector = Vec2::new(apparatus.pad_line(noise.element % rows).x, noise.true_local.x);
        return sector_axis(apparatus, noise.element / rows).rotate(in_sector).extend(noise.true_local.y);
    }
    from_plane(apparatus.plane(noise.element), noise.true_local)
}
