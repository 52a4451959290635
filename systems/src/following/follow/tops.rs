//! Where a middle hit looks for its top hits.

use helixa_shaders::following::follow::constants::{D0_SIGMAS, MIN_FLIGHT_MM};
use helixa_shaders::following::follow::geometry::{arc_stretch, deflection};

use super::config::Pass;
use super::grid::{GridHit, Window};
use super::layer_links::LayerLink;
use super::triplets::SeedSearch;
use crate::physics::kalman::Surface;

/// How far from the beam spot, in mm, the tracks of a search may pass.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub d0: f32,
    pub z0: f32,
}

impl SeedSearch<'_> {
    /// That of a pass which seeds through the beam.
    #[inline(always)]
    pub fn reach(&self) -> Reach {
        Reach { d0: D0_SIGMAS * self.pass.var_d0.sqrt(), z0: self.pass.max_z0 }
    }

    /// The cells on the link's outer surface that a track from the beam spot through `middle` can reach.
    ///
    /// The track is at the azimuth phi0 + asin(bend r) + d0 / r. The window allows for the change of that between the
    /// two radii, at the lowest pT and at the largest d0.
    #[inline(always)]
    pub fn top_window(&self, middle: &GridHit, link: &LayerLink, reach: Reach) -> Option<Window> {
        let pass = self.pass;
        let outer = &self.medium.surfaces[link.surface as usize];
        let ([low, high], far_r) = if outer.is_cylinder != 0 {
            (top_range_on_cylinder(pass, middle, outer, link, reach.z0), outer.position + outer.depth)
        } else {
            let range = top_range_on_disk(pass, middle, outer, link, reach.z0);
            (range, range[1])
        };
        let by_field = deflection(pass.max_bend, far_r) - deflection(pass.max_bend, middle.r);
        let by_d0 = reach.d0 * (1.0 / middle.r - 1.0 / far_r);
        (low <= high && far_r > middle.r).then(|| Window::new(outer, middle.phi.into(), by_field + by_d0, low, high))
    }
}

/// The range of z in which a track through `middle` can meet a cylinder.
///
/// z is linear in the arc, so z_top = z + (z - z0) (arc_top / arc_middle - 1). The bracket on the right is least for a
/// straight track on the layer's inner face, and most for the lowest pT on its outer face.
#[inline(always)]
fn top_range_on_cylinder(pass: &Pass, middle: &GridHit, outer: &Surface, link: &LayerLink, max_z0: f32) -> [f32; 2] {
    let z = middle.position().z;
    let far_r = outer.position + outer.depth;
    let least_ratio = (outer.position - outer.depth) / middle.r - 1.0;
    let most_ratio = far_r * arc_stretch(pass.max_bend, middle.r, far_r) / middle.r - 1.0;
    let least_flight = z - pass.beam_z - max_z0;
    let most_flight = z - pass.beam_z + max_z0;
    let low = z + (least_flight * least_ratio).min(least_flight * most_ratio);
    let high = z + (most_flight * least_ratio).max(most_flight * most_ratio);
    [low.max(link.to_low), high.min(link.to_high)]
}

/// The range of r in which a track through `middle` can meet a disk.
///
/// A straight track has r_top = r (1 + gap / flight), where the gap is from the middle hit to the disk and the flight
/// from the collision to the middle hit, both in z. A curved track stays further in.
#[inline(always)]
fn top_range_on_disk(pass: &Pass, middle: &GridHit, outer: &Surface, link: &LayerLink, max_z0: f32) -> [f32; 2] {
    let z = middle.position().z;
    let gap = (outer.position - z).abs();
    let flight = (z - pass.beam_z) * (outer.position - z).signum();
    let least_flight = (flight - max_z0).max(MIN_FLIGHT_MM);
    let most_flight = (flight + max_z0).max(MIN_FLIGHT_MM);
    let high = (middle.r * (1.0 + (gap + outer.depth) / least_flight)).min(link.to_high);
    let low = middle.r * (1.0 + (gap - outer.depth) / most_flight) / arc_stretch(pass.max_bend, middle.r, high);
    [low.max(link.to_low), high]
}
