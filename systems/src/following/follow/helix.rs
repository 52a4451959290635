//! The helix through the beam and two hits: where it looks for hits, its cuts, and its odds.
//!
//! Throughout, `bend` is half the signed curvature in 1/mm, so that pT = `bending` / (2 |bend|).

use glam::Vec3Swizzles;
use helixa_shaders::following::follow::constants::{
    BOTTOM_MARGIN_UNITS, D0_SIGMAS, INNER_SCATTERING_LAYERS, MAX_HALF_WIDTH_RAD, MIN_FLIGHT_MM, MIN_GAP_MM,
    PRIOR_MAX_QOPT, SCATTERING_GEV2,
};
use helixa_shaders::following::follow::geometry::{arc_stretch, deflection, radial_exposure, radius_after, z_error_on};
use helixa_shaders::following::follow::likelihood::{beam_profile, hit_odds, is_hopeless};
use helixa_shaders::physics::time_of_flight::sigmas_out_of_time;

use super::config::Pass;
use super::grid::{GridHit, Window, in_units};
use super::layer_links::LayerLink;
use super::triplets::SeedSearch;
use crate::physics::kalman::{Surface, arc_over_chord};

/// The helix through the beam, a middle hit and a top hit.
#[derive(Clone, Copy)]
pub(super) struct Doublet<'a> {
    pub middle: &'a GridHit,
    top: &'a GridHit,
    /// The transverse distance between the two hits, in mm.
    chord: f32,
    pub bend: f32,
    cot: f32,
    pub z0: f32,
    /// The radiation lengths that it crosses at the middle hit.
    material: f32,
    /// The variances of the middle and the top hit across the track, in mm^2.
    var_across: [f32; 2],
}

/// How far from the beam spot, in mm, the tracks of a search may pass.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub d0: f32,
    pub z0: f32,
}

/// The variances in mm^2 of a bottom hit's distance from a doublet's helix.
struct BottomVariances {
    /// In the transverse plane, across the track.
    across: f32,
    z: f32,
    /// The change of the triplet's d0 for each mm that the bottom hit moves across the track.
    d0_per_offset: f32,
}

/// Where a doublet's bottom hit must be on one surface: within `half_units` of `phi`, and `half_length` mm of `along`.
pub(super) struct BottomWindow<'a> {
    inner: &'a Surface,
    pub cells: Window,
    phi: i32,
    half_units: i32,
    pub along: f32,
    half_length: f32,
}

impl BottomWindow<'_> {
    #[inline(always)]
    pub fn holds(&self, middle: &GridHit, bottom: &GridHit) -> bool {
        // The cast to 16 bits wraps the difference in azimuth.
        let phi_gap = i32::from((i32::from(bottom.phi) - self.phi) as i16);
        let along_gap = bottom.along(self.inner) - self.along;
        let is_near = (phi_gap.abs() <= self.half_units) & (along_gap.abs() <= self.half_length);
        is_near && middle.r - bottom.r >= MIN_GAP_MM
    }
}

/// How well a bottom hit agrees with a doublet.
pub(super) struct TripletFit {
    /// That of the circle through the three hits.
    pub bend: f32,
    /// Of the bottom hit, with 2 degrees of freedom.
    pub chi2: f32,
    pub odds: f32,
}

impl TripletFit {
    /// Whether it passes `min_pt`, and whether it passes `seed_chi2`.
    #[inline(always)]
    pub fn tests(&self, pass: &Pass) -> [bool; 2] {
        [self.bend.abs() <= pass.max_bend, self.chi2 <= pass.seed_chi2]
    }
}

impl<'s> SeedSearch<'s> {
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

    /// Whether two hits pass `min_pt`, and whether they are far enough apart in radius.
    ///
    /// The straight line through them misses the beam by twice the area of their triangle with it, over their chord.
    /// For a track, that distance is bend r_middle r_top + d0. The cut is squared to avoid a root and a division.
    #[inline(always)]
    pub fn doublet_tests(&self, middle: &GridHit, top: &GridHit, reach: Reach) -> [bool; 2] {
        let gap = (top.position() - middle.position()).xy();
        let twice_area = middle.position().xy().perp_dot(gap);
        let max_distance = self.pass.max_bend * middle.r * top.r + reach.d0;
        let is_stiff = twice_area * twice_area <= max_distance * max_distance * gap.length_squared();
        [is_stiff, top.r - middle.r >= MIN_GAP_MM]
    }

    /// A triangle's circumcircle has half a curvature of twice its area over the product of its sides. z is linear in
    /// the arc.
    #[inline(always)]
    pub fn doublet<'a>(&self, middle: &'a GridHit, top: &'a GridHit) -> Doublet<'a> {
        let surface = self.surface(middle);
        let gap = top.position() - middle.position();
        let chord = gap.xy().length_squared().sqrt();
        let bend = middle.position().xy().perp_dot(gap.xy()) / (middle.r * top.r * chord);
        let cot = gap.z / (chord * arc_over_chord(bend * chord));
        let z0 = middle.position().z - cot * middle.r * arc_over_chord(bend * middle.r);
        let material = surface.material * (1.0 + cot * cot).sqrt() / radial_exposure(surface, cot);
        let var_across = [variance_across(middle, surface), variance_across(top, self.surface(top))];
        Doublet { middle, top, chord, bend, cot, z0, material, var_across }
    }

    /// Whether the doublet passes `z_sigmas`.
    #[inline(always)]
    pub fn meets_beam(&self, doublet: &Doublet) -> bool {
        (doublet.z0 - self.pass.beam_z).abs() <= self.pass.max_z0
    }

    /// By how many standard deviations two hits of a seed with this doublet are out of time.
    #[inline(always)]
    pub fn time_sigmas(&self, doublet: &Doublet, inner: &GridHit, outer: &GridHit) -> f32 {
        if !self.grid.has_times() {
            return 0.0;
        }
        let [inner, outer] = [inner, outer].map(|hit| self.grid.timed(hit));
        sigmas_out_of_time(inner, outer, 2.0 * doublet.bend, self.medium.physics.bending)
    }

    #[inline(always)]
    pub fn is_in_time(&self, doublet: &Doublet, inner: &GridHit, outer: &GridHit) -> bool {
        self.time_sigmas(doublet, inner, outer) <= self.pass.time_sigmas
    }

    /// The odds that the top hit belongs to the middle hit's particle.
    ///
    /// Two hits leave no residual, so the density of real top hits comes from that of real tracks. Their z0 follows the
    /// beam spot, and their bend is uniform over `bend_range`. Moving the top hit by 1 mm across the track
    /// changes the bend by 1 / (r_top chord), and moving it in z changes z0 by r_middle / chord. Their product is the
    /// Jacobian.
    #[inline(always)]
    pub fn doublet_odds(&self, doublet: &Doublet) -> f32 {
        let Doublet { middle, top, chord, cot, z0, .. } = *doublet;
        let outer = self.surface(top);
        let density = self.grid.density_at(outer, top.along(outer)) / radial_exposure(outer, cot);
        let bend_range = PRIOR_MAX_QOPT * self.medium.physics.bending.abs();
        let jacobian_over_range = middle.r / (bend_range * top.r * chord * chord);
        beam_profile(z0 - self.pass.beam_z, self.pass.var_beam_z) * jacobian_over_range / density
    }

    /// The variances for a bottom hit at the radius `r` on `inner`, on a track with this `bend`.
    ///
    /// Across the track, the prediction is the parabola through the beam and the other two hits. By Lagrange's
    /// interpolation formula, a shift of each of these points moves it at `r` by `of_d0`, `of_middle` or `of_top` times
    /// as much. Scattering counts as a shift of d0: a kink at the middle hit acts as one of r r_middle / `span` times
    /// its angle, and `INNER_SCATTERING_LAYERS` stands for the material further in.
    ///
    /// In z, the prediction extends the line through the middle and the top hit, whose errors have the levers
    /// 1 + `ratio` and `ratio`. A kink at the middle hit acts over the distance `near`.
    #[inline(always)]
    fn bottom_variances(&self, doublet: &Doublet, inner: &Surface, r: f32, bend: f32) -> BottomVariances {
        let Doublet { middle, top, cot, material, var_across, .. } = *doublet;
        let physics = &self.medium.physics;
        let secant2 = 1.0 + cot * cot;
        let qopt = 2.0 * bend / physics.bending;
        let inverse_beta2 = 1.0 + physics.mass2 * qopt * qopt / secant2;
        // This is the variance of the kink in azimuth, by Highland's formula.
        let var_kink = SCATTERING_GEV2 * material * qopt * qopt * inverse_beta2;
        let near = middle.r - r;
        let far = top.r - middle.r;
        let span = top.r - r;
        let ratio = near / far;

        let of_d0 = near * span / (middle.r * top.r);
        let of_middle = r * span / (middle.r * far);
        let of_top = r * ratio / top.r;
        let scatterers = INNER_SCATTERING_LAYERS + middle.r * middle.r / (span * span);
        let var_d0 = self.pass.var_d0 + var_kink * r * r * scatterers;
        let across = var_d0 * of_d0 * of_d0
            + inner.sigma_u * inner.sigma_u
            + inner.skew_error * inner.skew_error
            + var_across[0] * of_middle * of_middle
            + var_across[1] * of_top * of_top;

        let bottom_error = z_error_on(inner, cot);
        let middle_z = variance_in_z(middle, cot) * (1.0 + ratio) * (1.0 + ratio);
        let top_z = variance_in_z(top, cot) * ratio * ratio;
        let z = var_kink * secant2 * near * near + bottom_error * bottom_error + middle_z + top_z;
        BottomVariances { across, z, d0_per_offset: 1.0 / of_d0 }
    }

    /// The box around the doublet's helix on the link's inner surface in which a hit can pass `seed_chi2`. It is
    /// widened by the distance that the track moves within the depth of the layer. There is none if even a perfect hit
    /// would stay well below `needed_odds`.
    #[inline(always)]
    pub fn bottom_window(&self, doublet: &Doublet, link: &LayerLink, needed_odds: f32) -> Option<BottomWindow<'s>> {
        let Doublet { middle, bend, cot, z0, .. } = *doublet;
        let pass = self.pass;
        let inner = &self.medium.surfaces[link.surface as usize];
        let (r, along) = if inner.is_cylinder != 0 {
            (inner.position, z0 + cot * inner.position * arc_over_chord(bend * inner.position))
        } else {
            let r = radius_after(bend, (inner.position - z0) / cot);
            (r, r)
        };
        if !(along >= link.to_low && along <= link.to_high && r > 0.0 && middle.r - r >= MIN_GAP_MM) {
            return None;
        }
        let variances = self.bottom_variances(doublet, inner, r, bend);
        let density = self.grid.density_at(inner, along) / radial_exposure(inner, cot);
        if is_hopeless(variances.across * variances.z, density * needed_odds / link.chance) {
            return None;
        }
        let slope = cot.abs();
        // A track that misses the beam by d0 has a longer arc between two radii, by about d0^2 (1 / r - 1 / r_middle).
        let detour = pass.var_d0 * (middle.r - r) / (middle.r * r);
        let half_z = (pass.seed_chi2 * variances.z).sqrt() + slope * detour;
        let (half_arc, half_length) = if inner.is_cylinder != 0 {
            (inner.depth, half_z + slope * inner.depth)
        } else {
            (inner.depth / slope, (half_z + inner.depth) / slope)
        };
        let half_width = (pass.seed_chi2 * variances.across).sqrt() / r + bend.abs() * half_arc;
        let phi = i32::from(middle.phi) + in_units(deflection(bend, r) - deflection(bend, middle.r));
        let half_units = in_units(half_width.min(MAX_HALF_WIDTH_RAD)) + BOTTOM_MARGIN_UNITS;
        let cells = Window::new(inner, phi, half_width, along - half_length, along + half_length);
        Some(BottomWindow { inner, cells, phi, half_units, along, half_length })
    }

    /// `along` is where the doublet's helix meets the bottom hit's surface. The density of hits is taken there.
    ///
    /// The circle through the three hits misses the beam by d0 = (its bend - the doublet's bend) r_middle r_top, which
    /// gives the residual across the track. The residual in z compares the two doublets' rises over equal arcs.
    #[inline(always)]
    pub fn fit_triplet(&self, doublet: &Doublet, bottom: &GridHit, along: f32) -> TripletFit {
        let Doublet { middle, top, chord, cot, .. } = *doublet;
        let inner = self.surface(bottom);
        let first = middle.position() - bottom.position();
        let second = top.position() - middle.position();
        let first_chord = first.xy().length();
        let bend = first.xy().perp_dot(second.xy()) / (first_chord * chord * (first + second).xy().length());
        let first_arc = first_chord * arc_over_chord(bend * first_chord);
        let second_arc = chord * arc_over_chord(bend * chord);
        let variances = self.bottom_variances(doublet, inner, bottom.r, bend);
        let across = (bend - doublet.bend) * middle.r * top.r / variances.d0_per_offset;
        let dz = first.z - second.z * (first_arc / second_arc);
        let chi2 = across * across / variances.across + dz * dz / variances.z;
        let density = self.grid.density_at(inner, along) / radial_exposure(inner, cot);
        TripletFit { bend, chi2, odds: hit_odds(chi2, variances.across * variances.z, density) }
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

/// A hit's variance across a track, for which that along the sensor's axis u stands, and that of skew strips.
#[inline(always)]
fn variance_across(hit: &GridHit, surface: &Surface) -> f32 {
    hit.measurement.axes[0].length_squared() + surface.skew_error * surface.skew_error
}

/// A hit's variance in z as a track of this slope sees it. An error in radius counts `cot` times.
#[inline(always)]
pub(super) fn variance_in_z(hit: &GridHit, cot: f32) -> f32 {
    let v = hit.measurement.axes[1];
    v.z * v.z + cot * cot * v.xy().length_squared()
}
