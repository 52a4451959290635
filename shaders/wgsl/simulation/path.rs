//! The magnetic field, and a charged particle's steps through it.
//!
//! A step is computed as a displacement from its start, so that single precision loses nothing far from the origin.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

use super::apparatus::{Apparatus, DIPOLE_FIELD, GRID_FIELD, MAPPED_FIELD, SOLENOID_FIELD, UNIFORM_FIELD, pair_at};
use super::maths::{TINY, greater, lesser};

/// A step strays at most this far from its chord.
pub const MAX_SAGITTA_MM: f32 = 1.5;
/// Over a larger turn a cubic would follow the path too poorly.
const MAX_TURN_RAD: f32 = 0.35;
/// The longest step in a field that varies.
const MAX_STEP_MM: f32 = 100.0;
/// A step ends this far beyond an edge of a dipole or a grid, so that the next one starts on the other side.
const PAST_EDGE_MM: f32 = 0.01;

/// A particle at the start of a step. Path lengths are measured in three dimensions.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Heading {
    pub position: Vec3,
    /// A unit vector.
    pub direction: Vec3,
    /// Charge over momentum, in 1/GeV.
    pub charge_over_momentum: f32,
    /// The field at `position`, in GeV/mm.
    pub field: Vec3,
}

/// Where a step leads.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Stride {
    pub length: f32,
    pub displacement: Vec3,
    /// The change of the direction.
    pub turn: Vec3,
}

/// d / √(d² + radius²) and its first two derivatives, at a `depth` d inside one end of a coil.
#[inline(always)]
fn coil_end(depth: f32, radius2: f32) -> Vec3 {
    let inverse = 1.0 / (depth * depth + radius2).sqrt();
    let slope = radius2 * inverse * inverse * inverse;
    Vec3::new(depth * inverse, slope, -3.0 * depth * slope * inverse * inverse)
}

/// The node of a map's axis below `value`, plus the fraction of the way to the next node as the second number.
#[inline]
fn map_cell(apparatus: &impl Apparatus, nodes_at: u32, nodes: u32, value: f32) -> Vec2 {
    let mut below = 0u32;
    let mut above = nodes - 1;
    while above - below > 1 {
        let middle = (below + above) >> 1;
        if f32::from_bits(apparatus.word(nodes_at + middle)) <= value {
            below = middle;
        } else {
            above = middle;
        }
    }
    let ends = pair_at(apparatus, nodes_at + below);
    Vec2::new(below as f32, ((value - ends.x) / (ends.y - ends.x)).clamp(0.0, 1.0))
}

#[inline]
fn mapped_field(apparatus: &impl Apparatus, position: Vec3) -> Vec3 {
    let magnet = apparatus.magnet();
    let radius = position.truncate().length();
    let in_r = map_cell(apparatus, magnet.r_nodes_at, magnet.r_nodes, radius);
    let in_z = map_cell(apparatus, magnet.z_nodes_at, magnet.z_nodes, position.z);
    let inner_at = magnet.values_at + 2 * (in_r.x as u32 * magnet.z_nodes + in_z.x as u32);
    let outer_at = inner_at + 2 * magnet.z_nodes;
    let inner = pair_at(apparatus, inner_at) * (1.0 - in_z.y) + pair_at(apparatus, inner_at + 2) * in_z.y;
    let outer = pair_at(apparatus, outer_at) * (1.0 - in_z.y) + pair_at(apparatus, outer_at + 2) * in_z.y;
    let field = inner + (outer - inner) * in_r.y;
    (position.truncate() * (field.x / greater(radius, TINY))).extend(field.y)
}

#[inline]
fn is_on_axis(apparatus: &impl Apparatus, nodes_at: u32, nodes: u32, value: f32) -> bool {
    value >= f32::from_bits(apparatus.word(nodes_at)) && value <= f32::from_bits(apparatus.word(nodes_at + nodes - 1))
}

/// The field between two nodes of a grid that follow each other in z.
#[inline]
fn between_nodes(apparatus: &impl Apparatus, node: u32, fraction: f32) -> Vec3 {
    let at = apparatus.magnet().values_at + 3 * node;
    let lower = pair_at(apparatus, at).extend(f32::from_bits(apparatus.word(at + 2)));
    let upper = pair_at(apparatus, at + 3).extend(f32::from_bits(apparatus.word(at + 5)));
    lower + (upper - lower) * fraction
}

#[inline]
fn grid_field(apparatus: &impl Apparatus, position: Vec3) -> Vec3 {
    let magnet = apparatus.magnet();
    let is_within_x = is_on_axis(apparatus, magnet.r_nodes_at, magnet.r_nodes, position.x);
    if !is_within_x || !is_on_axis(apparatus, magnet.y_nodes_at, magnet.y_nodes, position.y) {
        return Vec3::ZERO;
    }
    let in_x = map_cell(apparatus, magnet.r_nodes_at, magnet.r_nodes, position.x);
    let in_y = map_cell(apparatus, magnet.y_nodes_at, magnet.y_nodes, position.y);
    let in_z = map_cell(apparatus, magnet.z_nodes_at, magnet.z_nodes, position.z);
    let left = (in_x.x as u32 * magnet.y_nodes + in_y.x as u32) * magnet.z_nodes + in_z.x as u32;
    let right = left + magnet.y_nodes * magnet.z_nodes;
    let below =
        between_nodes(apparatus, left, in_z.y) * (1.0 - in_x.y) + between_nodes(apparatus, right, in_z.y) * in_x.y;
    let above = between_nodes(apparatus, left + magnet.z_nodes, in_z.y) * (1.0 - in_x.y)
        + between_nodes(apparatus, right + magnet.z_nodes, in_z.y) * in_x.y;
    below + (above - below) * in_y.y
}

#[inline(always)]
fn has_edges(apparatus: &impl Apparatus) -> bool {
    apparatus.field_kind() == DIPOLE_FIELD || apparatus.field_kind() == GRID_FIELD
}

/// 1 between the edges of a field that has them, and 0 outside. No step crosses an edge, so its start speaks for it.
#[inline(always)]
fn inside_edges(apparatus: &impl Apparatus, z: f32) -> f32 {
    if !has_edges(apparatus) || (z >= apparatus.magnet().coil_rear && z < apparatus.magnet().coil_front) {
        1.0
    } else {
        0.0
    }
}

/// The path to the next edge of the field.
#[inline(always)]
fn path_to_edge(apparatus: &impl Apparatus, heading: &Heading) -> f32 {
    let edges = Vec2::new(apparatus.magnet().coil_rear, apparatus.magnet().coil_front) - heading.position.z;
    let ahead = if heading.direction.z < 0.0 { Vec2::new(-edges.y, -edges.x) } else { edges };
    let next = if ahead.x >= 0.0 { ahead.x } else { ahead.y };
    if next >= 0.0 { (next + PAST_EDGE_MM) / greater(heading.direction.z.abs(), TINY) } else { MAX_STEP_MM }
}

/// B(x, y, z) in GeV/mm, as if the field went on beyond its edges in z. The steps assume no symmetry of a field that varies.
#[inline(always)]
pub fn field_at(apparatus: &impl Apparatus, position: Vec3) -> Vec3 {
    let magnet = apparatus.magnet();
    if apparatus.field_kind() == MAPPED_FIELD {
        return mapped_field(apparatus, position);
    }
    if apparatus.field_kind() == GRID_FIELD {
        return grid_field(apparatus, position);
    }
    if apparatus.field_kind() == DIPOLE_FIELD {
        return Vec3::new(magnet.dipole_x, magnet.dipole_y, 0.0);
    }
    if apparatus.field_kind() == SOLENOID_FIELD {
        // Off the axis, Maxwell's equations give Br = -r B'(z) / 2 and Bz = B(z) - r² B''(z) / 4.
        let rear = coil_end(position.z - magnet.coil_rear, magnet.coil_radius2);
        let front = coil_end(magnet.coil_front - position.z, magnet.coil_radius2);
        let axial = rear.x + front.x - 0.25 * position.truncate().length_squared() * (rear.z + front.z);
        return (position.truncate() * (0.5 * (front.y - rear.y))).extend(axial) * magnet.strength;
    }
    Vec3::new(0.0, 0.0, magnet.strength)
}

/// The angle in rad per mm of path by which the particle turns about the field.
#[inline(always)]
pub fn turn_rate(apparatus: &impl Apparatus, heading: &Heading) -> f32 {
    if apparatus.field_kind() == UNIFORM_FIELD {
        return (heading.charge_over_momentum * heading.field.z).abs();
    }
    heading.charge_over_momentum.abs() * heading.field.length() * inside_edges(apparatus, heading.position.z)
}

/// How far [`advance`] may go at once.
#[inline(always)]
pub fn longest_step(apparatus: &impl Apparatus, heading: &Heading) -> f32 {
    let rate = greater(turn_rate(apparatus, heading), TINY);
    let by_turn = MAX_TURN_RAD / rate;
    if apparatus.field_kind() == UNIFORM_FIELD {
        let curvature = greater(rate * heading.direction.truncate().length(), TINY);
        return lesser(by_turn, (8.0 * MAX_SAGITTA_MM / curvature).sqrt());
    }
    // Where the field varies, the curvature may grow to the turn rate within the step.
    let length = lesser(lesser(by_turn, (8.0 * MAX_SAGITTA_MM / rate).sqrt()), MAX_STEP_MM);
    if has_edges(apparatus) {
        return lesser(length, path_to_edge(apparatus, heading));
    }
    length
}

/// A step of `length`: along a helix in a uniform field, and by Runge-Kutta in any other.
#[inline(always)]
pub fn advance(apparatus: &impl Apparatus, heading: &Heading, length: f32) -> Stride {
    if apparatus.field_kind() != UNIFORM_FIELD {
        return runge_kutta(apparatus, heading, length);
    }
    // For half of a step's turn, these series of sin x / x and cos x are exact in single precision.
    let half_angle = -0.5 * heading.charge_over_momentum * heading.field.z * length;
    let square = half_angle * half_angle;
    let sinc = 1.0 - square * (1.0 / 6.0 - square * (1.0 / 120.0));
    let cosine = 1.0 - square * (0.5 - square * (1.0 / 24.0 - square * (1.0 / 720.0)));
    let half_turn = Vec2::new(cosine, sinc * half_angle);
    let along_chord = half_turn.rotate(heading.direction.truncate());
    Stride {
        length,
        displacement: (along_chord * sinc).extend(heading.direction.z) * length,
        turn: (along_chord.perp() * (2.0 * half_turn.y)).extend(0.0),
    }
}

/// One Runge-Kutta-Nyström step of fourth order.
#[inline(always)]
fn runge_kutta(apparatus: &impl Apparatus, heading: &Heading, length: f32) -> Stride {
    let direction = heading.direction;
    let half = 0.5 * length;
    let per_field = heading.charge_over_momentum * inside_edges(apparatus, heading.position.z);
    let first = direction.cross(heading.field) * per_field;
    let midway = field_at(apparatus, heading.position + (direction + first * (0.5 * half)) * half);
    let second = (direction + first * half).cross(midway) * per_field;
    let third = (direction + second * half).cross(midway) * per_field;
    let at_end = field_at(apparatus, heading.position + (direction + third * half) * length);
    let fourth = (direction + third * length).cross(at_end) * per_field;
    let sixth = length * (1.0 / 6.0);
    Stride {
        length,
        displacement: (direction + (first + second + third) * sixth) * length,
        turn: (first + (second + third) * 2.0 + fourth) * sixth,
    }
}
