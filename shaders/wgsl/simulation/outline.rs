//! Whether a point of a module's plane is on the module.

use glam::Vec2;

use super::apparatus::{Apparatus, Outline, Plane};

#[inline(always)]
fn is_within_outline(outline: &Outline, local: Vec2) -> bool {
    let mirrored = Vec2::new((local.x - outline.focus.x).abs(), local.y);
    let radius = (local - outline.arc_center).length();
    mirrored.dot(outline.side_normal) <= outline.side_distance && radius >= outline.radii.x && radius <= outline.radii.y
}

/// `local` is the point's u and v from the centre of `plane`, which is that of `module`.
#[inline(always)]
pub fn is_on_module(apparatus: &impl Apparatus, plane: &Plane, module: u32, local: Vec2) -> bool {
    let is_in_rectangle = local.x.abs() <= plane.half_u && local.y.abs() <= plane.half_v;
    if apparatus.has_outlines() {
        return is_in_rectangle && is_within_outline(apparatus.outline(module), local);
    }
    is_in_rectangle
}
