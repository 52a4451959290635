//! The pixels or strips that a particle fires on its way through a sensor.
//!
//! Its charge lies along the path, fluctuates from pixel to pixel, and spreads by diffusion. Places are in pixels from
//! the module's corner, and charges are shares of that of a fast particle at normal incidence.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::apparatus::Apparatus;
use super::generate::event_stream;
use super::maths::{TINY, exponential, greater, lesser, quotient, rounded_down};
use super::random::{Random, branch, draw_gaussians, jumped};
use crate::cells::measure::channel_count;
use crate::cells::neighbours::CHANNEL_BITS;

/// A fast particle most probably frees this number of electrons in a mm of silicon.
const ELECTRONS_PER_MM: f32 = 75_000.0;
/// The relative spread of the charge in this length of path, in mm. It grows as the root of a shorter one.
const FLUCTUATION: f32 = 0.18;
const FLUCTUATION_PATH_MM: f32 = 0.3;
const MAX_FLUCTUATION: f32 = 0.5;
/// A longer path is cut off, as a read-out chip's cluster would be.
const MAX_PATH_PIXELS: f32 = 60.0;
/// The charge cloud is a triangle whose half-width is this number of its standard deviations, and at most some pixels.
const CLOUD_SIGMAS: f32 = 2.449_49;
const MAX_CLOUD_PIXELS: f32 = 8.0;
const LEAST_CLOUD_PIXELS: f32 = 1e-3;
/// The part of the path that is near a cell is summed in this number of steps.
const STEPS_PER_CELL: u32 = 8;
/// No collision of an event has this branch of its random numbers.
const CELL_BRANCH: u32 = 0xffff_fff0;

/// The scenario's section `cells`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct CellResponse {
    pub threshold: f32,
    pub noise: f32,
    pub diffusion: f32,
}

pub trait FiredSink {
    /// `key` holds both channels, and `charge` is in electrons.
    fn add_fired(&mut self, key: u32, charge: f32);
}

#[derive(Clone, Copy, Debug)]
struct SensorPath {
    entry: Vec2,
    span: Vec2,
    cloud: Vec2,
    /// The axis along which it crosses more pixels, as (1, 0) or (0, 1).
    main_axis: Vec2,
    /// Its length over the sensor's thickness.
    depths: f32,
    fluctuation: f32,
    random: Random,
}

/// The random numbers of one crossing. Those of noise are named by its hit, since it has no particle.
#[inline]
pub fn cell_stream(apparatus: &impl Apparatus, event_low: u32, event_high: u32, particle: u32, number: u32) -> Random {
    jumped(branch(event_stream(apparatus, event_low, event_high), CELL_BRANCH), particle, number)
}

/// The share of a cloud that lies below `distance` half-widths from its centre.
#[inline(always)]
fn cloud_below(distance: f32) -> f32 {
    let inside = distance.clamp(-1.0, 1.0);
    0.5 + inside - 0.5 * inside * inside.abs()
}

#[inline(always)]
fn share_in_cell(corner: f32, cloud: f32) -> f32 {
    cloud_below((corner + 1.0) / cloud) - cloud_below(corner / cloud)
}

/// The fractions of the path between which its cloud reaches a cell, along one axis. `corner` is the cell's, from the entry.
#[inline(always)]
fn fractions_near(corner: f32, span: f32, cloud: f32) -> Vec2 {
    let ends = Vec2::new(corner - cloud, corner + 1.0 + cloud) * quotient(1.0, span);
    Vec2::new(lesser(ends.x, ends.y), greater(ends.x, ends.y))
}

#[inline]
fn charge_in(path: &SensorPath, cell: Vec2) -> f32 {
    let corner = cell - path.entry;
    let along_u = fractions_near(corner.x, path.span.x, path.cloud.x);
    let along_v = fractions_near(corner.y, path.span.y, path.cloud.y);
    let first = greater(greater(along_u.x, along_v.x), 0.0);
    let part = (lesser(lesser(along_u.y, along_v.y), 1.0) - first) / STEPS_PER_CELL as f32;
    if part <= 0.0 {
        return 0.0;
    }
    let mut sum = 0.0;
    for index in 0..STEPS_PER_CELL {
        let offset = path.span * (first + (index as f32 + 0.5) * part);
        // Neighbours that share a piece of the path draw the same number for it.
        let piece = rounded_down((path.entry + offset).dot(path.main_axis)) as u32;
        let mut random = jumped(path.random, 0, piece);
        let factor = exponential(path.fluctuation * draw_gaussians(&mut random).x);
        sum += factor
            * share_in_cell(corner.x - offset.x, path.cloud.x)
            * share_in_cell(corner.y - offset.y, path.cloud.y);
    }
    sum * part * path.depths
}

/// Fires the cells of a particle that crosses a module at `position`. Noise, which has no momentum, goes straight through.
#[inline]
pub fn fire_cells(
    apparatus: &impl Apparatus,
    sink: &mut impl FiredSink,
    response: &CellResponse,
    of_crossing: Random,
    of_module: u32,
    position: Vec3,
    momentum: Vec3,
) {
    let plane = apparatus.plane(of_module);
    let sensor = apparatus.sensor(plane.layer);
    let half = Vec2::new(plane.half_u, plane.half_v);
    let offset = position - plane.center;
    let middle = (Vec2::new(offset.dot(plane.u), offset.dot(plane.v)) + half) / sensor.pitch;
    let slopes = Vec2::new(momentum.dot(plane.u), momentum.dot(plane.v)) * quotient(1.0, momentum.dot(plane.normal));
    let whole = slopes * sensor.thickness / sensor.pitch;
    let kept = lesser(MAX_PATH_PIXELS / greater(greater(whole.x.abs(), whole.y.abs()), TINY), 1.0);
    let span = whole * kept;
    let depths = slopes.extend(1.0).length() * kept;
    let piece = depths * sensor.thickness / greater(greater(span.x.abs(), span.y.abs()), 1.0);
    let cloud = Vec2::splat(CLOUD_SIGMAS * response.diffusion) / sensor.pitch;
    let path = SensorPath {
        entry: middle - span * 0.5,
        span,
        cloud: cloud.clamp(Vec2::splat(LEAST_CLOUD_PIXELS), Vec2::splat(MAX_CLOUD_PIXELS)),
        main_axis: if span.x.abs() > span.y.abs() { Vec2::new(1.0, 0.0) } else { Vec2::new(0.0, 1.0) },
        depths,
        fluctuation: lesser(FLUCTUATION * (FLUCTUATION_PATH_MM / piece).sqrt(), MAX_FLUCTUATION),
        random: of_crossing,
    };

    let last = Vec2::new(channel_count(half.x, sensor.pitch.x), channel_count(half.y, sensor.pitch.y)) - 1.0;
    let reach = span.abs() * 0.5 + path.cloud;
    let low = (middle - reach).clamp(Vec2::ZERO, last);
    let high = (middle + reach).clamp(Vec2::ZERO, last);
    for channel_v in low.y as u32..high.y as u32 + 1 {
        for channel_u in low.x as u32..high.x as u32 + 1 {
            let signal = charge_in(&path, Vec2::new(channel_u as f32, channel_v as f32));
            if signal > 0.0 {
                let key = (channel_v << CHANNEL_BITS) | channel_u;
                let mut random = jumped(of_crossing, 1, key);
                let charge = signal + response.noise * draw_gaussians(&mut random).x;
                if charge >= response.threshold {
                    sink.add_fired(key, (charge * sensor.thickness * ELECTRONS_PER_MM).ceil());
                }
            }
        }
    }
}
