//! Which station a track meets next.

use glam::{Vec2, Vec3};

use super::geometry::{Planes, SMALL, is_cylinder};

/// A station that is not crossed is this far away.
pub const NEVER_MM: f32 = 1e9;

/// The next plane and the next cylinder on a walk's way. Each may lie beyond the ends of its list.
#[derive(Clone, Copy, Debug)]
pub struct LineCursor {
    pub plane: i32,
    pub plane_step: i32,
    pub cylinder: i32,
    pub cylinder_step: i32,
}

/// `tangent` points the way that the walk goes from a point of this station.
#[inline(always)]
pub fn cursor_from(planes: &impl Planes, station: u32, point: Vec3, tangent: Vec3) -> LineCursor {
    let plane_step = if tangent.z < 0.0 { -1 } else { 1 };
    let cylinder_step = if tangent.truncate().dot(point.truncate()) < 0.0 { -1 } else { 1 };
    let mut cursor = LineCursor {
        plane: station as i32 + plane_step,
        plane_step,
        cylinder: station as i32 + cylinder_step,
        cylinder_step,
    };
    if planes.has_cylinders() {
        let is_on_cylinder = is_cylinder(planes, station);
        let height = if is_on_cylinder { point.z } else { point.truncate().length() };
        let mut above = if is_on_cylinder { 0u32 } else { planes.planar_layout().planes };
        let end = if is_on_cylinder { planes.planar_layout().planes } else { planes.planar_layout().stations };
        while above < end && planes.station(above).position < height {
            above += 1;
        }
        if is_on_cylinder {
            cursor.plane = above as i32 + plane_step.min(0);
        } else {
            cursor.cylinder = above as i32 + cylinder_step.min(0);
        }
    }
    cursor
}

/// The multiples of `tangent` that lead from a point to the cursor's plane, and to its cylinder.
#[inline(always)]
pub fn gaps_ahead(planes: &impl Planes, cursor: &LineCursor, point: Vec3, tangent: Vec3) -> Vec2 {
    let mut gaps = Vec2::splat(NEVER_MM);
    let first_cylinder = planes.planar_layout().planes as i32;
    if cursor.plane >= 0 && cursor.plane < first_cylinder && tangent.z.abs() > SMALL {
        gaps.x = (planes.station(cursor.plane as u32).position - point.z) / tangent.z;
    }
    if planes.has_cylinders()
        && cursor.cylinder >= first_cylinder
        && cursor.cylinder < planes.planar_layout().stations as i32
    {
        let radius = planes.station(cursor.cylinder as u32).position;
        let speed2 = tangent.truncate().length_squared();
        let moment = point.truncate().perp_dot(tangent.truncate());
        let discriminant = radius * radius * speed2 - moment * moment;
        if discriminant > SMALL {
            gaps.y =
                (cursor.cylinder_step as f32 * discriminant.sqrt() - point.truncate().dot(tangent.truncate())) / speed2;
        }
    }
    gaps
}

/// Whether a straight track at this point, going this way, can meet no further sensor of its particle.
#[inline(always)]
pub fn has_left(planes: &impl Planes, point: Vec3, tangent: Vec3, is_backwards: bool) -> bool {
    let bounds = planes.planar_layout();
    let is_outwards = point.truncate().dot(tangent.truncate()) > 0.0;
    let radius = point.truncate().length();
    if planes.has_cylinders() {
        return is_backwards && is_outwards;
    }
    (is_outwards && (is_backwards || radius > bounds.greatest_radius)) || (is_backwards && radius < bounds.least_radius)
}
