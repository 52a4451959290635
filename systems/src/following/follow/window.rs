//! Where a track looks for hits on the layer that it has reached.

use glam::{Vec2, Vec3Swizzles};
use helixa_shaders::following::follow::constants::{EDGE_MARGIN_MM, MIN_EXPOSURE, SKEW_SIGMAS};
use helixa_shaders::following::follow::geometry::z_error_on;
use helixa_shaders::following::follow::likelihood::{chi2_at_even_odds, hit_odds};

use super::config::Pass;
use super::grid::{Grid, Window};
use crate::ca::hit_index::azimuth::azimuth;
use crate::physics::kalman::{State, Surface};

pub(super) struct SearchWindow {
    pub cells: Window,
    /// If the track is within this distance in mm of the layer's edge, it may have passed on either side.
    pub edge_margin: f32,
}

/// The free hits per mm^2 of transverse offset and z, which are the coordinates of a residual.
#[inline(always)]
pub(super) fn density_across_track(grid: &Grid, state: &State, surface: &Surface) -> f32 {
    let along = surface.along(state.position.xy().length(), state.position.z);
    grid.density_at(surface, along) / state.exposure(surface).max(MIN_EXPOSURE)
}

/// The cells that can hold a hit which passes `max_chi2` and is likelier than a hole.
///
/// That bounds the hit's chi2, and so its distance from the track: by `half_offset` across it, and by `half_z` in z.
/// The hit can also lie up to `half_arc` along the track, since the layer has a depth and the track meets it at an
/// angle. These three lengths are projected on the azimuth and on the coordinate along the layer. `cos_sin` holds the
/// cosine and the sine of the angle between the track and the radius.
#[inline(always)]
pub(super) fn search_window(pass: &Pass, state: &State, surface: &Surface, density: f32) -> SearchWindow {
    let var_offset = state.transverse.x_axis.x + surface.sigma_u * surface.sigma_u;
    let hit_z_error = z_error_on(surface, state.cot);
    let determinant = var_offset * (state.var_z + hit_z_error * hit_z_error);
    let best_odds = hit_odds(0.0, determinant, density * pass.hole_chance);
    let sigmas = chi2_at_even_odds(best_odds).min(pass.max_chi2).sqrt();
    let half_offset = sigmas * var_offset.sqrt();
    let half_z = sigmas * state.var_z.sqrt();
    let hit_margin = sigmas * surface.sigma_v;

    let point = state.position.xy();
    let r = point.length();
    let slope = state.cot.abs();
    let cos_sin = (state.local(point) / r).abs().max(Vec2::new(MIN_EXPOSURE, 0.0));
    let (half_arc, half_length);
    if surface.is_cylinder != 0 {
        half_arc = (half_offset * cos_sin.y + surface.depth + (r - surface.position).abs()) / cos_sin.x;
        half_length = half_z + slope * half_arc;
    } else {
        half_arc = (half_z + surface.depth + (state.position.z - surface.position).abs()) / slope;
        half_length = half_offset * cos_sin.y + half_arc * cos_sin.x;
    }
    let half_width = (half_offset * cos_sin.x + half_arc * cos_sin.y + SKEW_SIGMAS * surface.skew_error) / r;
    let along = surface.along(r, state.position.z);
    let low = along - half_length - hit_margin;
    let high = along + half_length + hit_margin;
    SearchWindow {
        cells: Window::new(surface, azimuth(point.x, point.y), half_width, low, high),
        edge_margin: 0.5 * half_length + EDGE_MARGIN_MM,
    }
}
