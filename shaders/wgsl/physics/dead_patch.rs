//! Whether a track passes a module that is known to be dead.

use glam::{Vec2, Vec3A};

use super::helix::arc_over_chord;

/// Whether a point is within `margin` mm of the sector around the unit vector `towards` whose half angle has the
/// tangent `half_width`.
#[inline(always)]
pub fn is_in_sector(point: Vec2, towards: Vec2, half_width: f32, margin: f32) -> bool {
    let ahead = towards.dot(point);
    ahead > 0.0 && towards.perp_dot(point).abs() < half_width * ahead + margin
}

/// Where a helix from the beam meets a barrel or a disk at `position`: x, y, and the coordinate along that layer. The
/// curvature is in 1/mm, and anticlockwise is positive.
#[inline(always)]
pub fn crossing_of(is_barrel: bool, position: f32, phi: f32, curvature: f32, cot: f32, z0: f32) -> Vec3A {
    let arc = if is_barrel { position * arc_over_chord(0.5 * curvature * position) } else { (position - z0) / cot };
    let half_turn = 0.5 * curvature * arc;
    let r = if is_barrel { position } else { arc * (1.0 - half_turn * half_turn / 6.0) };
    Vec3A::new(r * (phi + half_turn).cos(), r * (phi + half_turn).sin(), if is_barrel { z0 + cot * arc } else { r })
}
