//! From the cells of a cluster to its place on the module, its size and its errors.

use bytemuck::{Pod, Zeroable};
use glam::Vec2;

use super::neighbours::{CHANNEL_BITS, LAST_CHANNEL};

const EIGHTHS_PER_PIXEL: f32 = 8.0;
/// A size must fit 16 bits.
const LARGEST_SIZE: f32 = 32_767.0;
/// A cell without charge still counts for this much, so that a cluster of such cells is at their middle.
const LEAST_CELL_WEIGHT: f32 = 1e-12;
/// The standard deviation of a flat distribution over its width.
const FLAT_SIGMA: f32 = 0.288_675_13;
/// A sensor may reach beyond its last channel by this share of one, which allows for rounded sizes.
const SPARE_CHANNEL: f32 = 0.01;

/// What clustering knows of a layer's sensor. Lengths are in mm.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct CellSensor {
    pub pitch_u: f32,
    pub pitch_v: f32,
    pub sigma_u: f32,
    pub sigma_v: f32,
    pub alignment_error: f32,
    pub sigma_t: f32,
    /// This is added to the charge of each cell.
    pub charge_offset: f32,
}

/// The number of channels along one axis of a module. The last may be cut short.
#[inline(always)]
pub fn channel_count(half_size: f32, pitch: f32) -> f32 {
    (2.0 * half_size / pitch - SPARE_CHANNEL).ceil().max(1.0)
}

/// The sums over a cluster's cells so far. Channels count from those of its first cell, which keeps the sums small.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClusterSums {
    pub first: Vec2,
    pub low: Vec2,
    pub high: Vec2,
    /// The weights in the lowest and in the highest line of cells, along each axis.
    pub at_low: Vec2,
    pub at_high: Vec2,
    pub moments: Vec2,
    pub weight: f32,
    pub charge: f32,
    pub cells: u32,
}

#[inline(always)]
fn channels_of(key: u32) -> Vec2 {
    Vec2::new(((key & LAST_CHANNEL) as i32) as f32, ((key >> CHANNEL_BITS) as i32) as f32)
}

#[inline(always)]
pub fn start_cluster(key: u32) -> ClusterSums {
    ClusterSums { first: channels_of(key), ..ClusterSums::default() }
}

/// The weight in an outermost line after a cell has come that lies `beyond` it.
#[inline(always)]
fn with_edge_cell(so_far: f32, beyond: f32, weight: f32) -> f32 {
    (if beyond > 0.0 { 0.0 } else { so_far }) + if beyond >= 0.0 { weight } else { 0.0 }
}

#[inline(always)]
pub fn with_cell(sums: ClusterSums, key: u32, charge: f32, charge_offset: f32) -> ClusterSums {
    let weight = (charge + charge_offset).max(LEAST_CELL_WEIGHT);
    let place = channels_of(key) - sums.first;
    let below = sums.low - place;
    let above = place - sums.high;
    ClusterSums {
        first: sums.first,
        low: sums.low.min(place),
        high: sums.high.max(place),
        at_low: Vec2::new(
            with_edge_cell(sums.at_low.x, below.x, weight),
            with_edge_cell(sums.at_low.y, below.y, weight),
        ),
        at_high: Vec2::new(
            with_edge_cell(sums.at_high.x, above.x, weight),
            with_edge_cell(sums.at_high.y, above.y, weight),
        ),
        moments: sums.moments + place * weight,
        weight: sums.weight + weight,
        charge: sums.charge + charge,
        cells: sums.cells + 1,
    }
}

/// A cluster along one axis of its module.
#[derive(Clone, Copy, Debug)]
pub struct ClusterAxis {
    /// From the module's centre, in mm.
    pub position: f32,
    pub error: f32,
    /// In eighths of a pixel: those that it spans, less the imbalance of charge between its two ends. It is negative if
    /// the cluster touches an edge of the module.
    pub size: i32,
}

/// `ends` are the lowest and the highest channel, and `weights` the charges in those.
#[inline(always)]
fn measure_axis(mean: f32, ends: Vec2, weights: Vec2, half_size: f32, pitch: f32, sigma: f32) -> ClusterAxis {
    let last_channel = channel_count(half_size, pitch) - 1.0;
    let imbalance = (weights.x - weights.y).abs() / (weights.x + weights.y);
    let eighths = EIGHTHS_PER_PIXEL * (ends.y - ends.x + 1.0) - (EIGHTHS_PER_PIXEL * imbalance).floor();
    let size = eighths.min(LARGEST_SIZE) as i32;
    // The last channel may be cut short by the module's edge.
    let last_middle = 0.5 * (last_channel * pitch + ((last_channel + 1.0) * pitch).min(2.0 * half_size));
    ClusterAxis {
        position: ((mean + 0.5) * pitch).min(last_middle) - half_size,
        // Only cells that share the charge locate a track better than their pitch does.
        error: if ends.x < ends.y { sigma } else { sigma.max(FLAT_SIGMA * pitch.min(2.0 * half_size)) },
        size: if ends.x <= 0.0 || ends.y >= last_channel { -size } else { size },
    }
}

#[inline(always)]
pub fn measure_u(sums: &ClusterSums, sensor: &CellSensor, half_u: f32) -> ClusterAxis {
    let ends = Vec2::new(sums.low.x, sums.high.x) + sums.first.x;
    let weights = Vec2::new(sums.at_low.x, sums.at_high.x);
    measure_axis(sums.first.x + sums.moments.x / sums.weight, ends, weights, half_u, sensor.pitch_u, sensor.sigma_u)
}

#[inline(always)]
pub fn measure_v(sums: &ClusterSums, sensor: &CellSensor, half_v: f32) -> ClusterAxis {
    let ends = Vec2::new(sums.low.y, sums.high.y) + sums.first.y;
    let weights = Vec2::new(sums.at_low.y, sums.at_high.y);
    measure_axis(sums.first.y + sums.moments.y / sums.weight, ends, weights, half_v, sensor.pitch_v, sensor.sigma_v)
}

#[inline(always)]
pub fn widened_by_alignment(error: f32, sensor: &CellSensor) -> f32 {
    (error * error + sensor.alignment_error * sensor.alignment_error).sqrt()
}
