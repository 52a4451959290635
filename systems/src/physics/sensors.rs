//! What reconstruction needs to know of sensors.

use glam::{Vec2, Vec3, Vec3A};
use helixa_core::detector::{Module, Modules, Readout, Sensor};
use helixa_core::hits::Hits;
use helixa_core::table::Table;

/// A sensor whose pitches differ by more than this factor has strips, whatever it is called.
const MAX_PIXEL_ASPECT: f64 = 9.0;

pub fn has_strips(sensor: &Sensor) -> bool {
    sensor.readout == Readout::Strips || sensor.pitch_v > MAX_PIXEL_ASPECT * sensor.pitch_u
}

/// The sensor's axes u and v, each as long as the hit's error along it. Without a known module, u
/// is across the radius, and v is along z in a barrel and along the radius in a disk.
/// Among radial strips, v is the direction of the hit's own strip.
#[inline]
pub fn error_axes(hits: &Hits, modules: &Modules, row: usize, is_barrel: bool) -> [Vec3A; 2] {
    let module = hits.module[row] as usize;
    let [u, v] = if module < modules.rows() {
        let u = Vec3A::new(modules.u_x[module], modules.u_y[module], modules.u_z[module]);
        let v = Vec3A::new(modules.v_x[module], modules.v_y[module], modules.v_z[module]);
        if modules.has_radial_strips[module] == 0 { [u, v] } else { radial_axes(hits, row, &modules.row(module)) }
    } else {
        let outward = Vec3A::new(hits.x[row], hits.y[row], 0.0).normalize_or(Vec3A::X);
        [Vec3A::new(-outward.y, outward.x, 0.0), if is_barrel { Vec3A::Z } else { outward }]
    };
    [u * hits.sigma_u[row], v * hits.sigma_v[row]]
}

/// The unit vectors across and along the radial strip through a hit.
#[inline(never)]
fn radial_axes(hits: &Hits, row: usize, module: &Module) -> [Vec3A; 2] {
    let (u, v) = (module.u(), module.v());
    let offset = Vec3::new(hits.x[row], hits.y[row], hits.z[row]) - module.center();
    let strip = Vec2::new(offset.dot(u) - module.focus_u, offset.dot(v) - module.focus_v).normalize_or(Vec2::Y);
    [strip.y * u - strip.x * v, strip.x * u + strip.y * v].map(Vec3A::from)
}
