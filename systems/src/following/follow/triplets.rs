//! A pass's own seeds. A middle and a top hit give a helix through the beam, and that says where
//! to look for the bottom hit. Each middle hit keeps its two likeliest triplets.

use glam::Vec3Swizzles;
use helixa_core::NONE;

use super::grid::{Grid, MAX_REACH, Spot, Window, beam_profile, in_units, odds};
use super::settings::Pass;
use super::steps::{Step, Steps};
use crate::physics::kalman::{Medium, Surface, arc_over_chord};

/// Highland's constant squared in GeV^2, with its logarithm at 1.5 % of a radiation length.
const SCATTERING_GEV2: f32 = 1.3e-4;
/// Two hits of a seed are at least so many mm apart in radius.
pub(super) const MIN_GAP_MM: f32 = 1.0;
/// Windows hold tracks with so many times the pass's spread in d0.
const D0_SIGMAS: f32 = 2.0;
/// One track's hits on a layer are at most so many mm apart in the transverse plane.
const OVERLAP_MM: f32 = 4.0;

#[derive(Clone, Copy)]
pub(super) struct Triplet {
    pub bottom: u32,
    pub top: u32,
    pub odds: f32,
}

impl Triplet {
    pub const NONE: Self = Self { bottom: NONE, top: NONE, odds: 0.0 };
}

/// The helix through the beam, a middle hit and a top hit.
#[derive(Clone, Copy)]
pub(super) struct Doublet<'a> {
    middle: &'a Spot,
    top: &'a Spot,
    chord: f32,
    /// Half the curvature, anticlockwise.
    pub bend: f32,
    cot: f32,
    pub z0: f32,
    /// The radiation lengths crossed at the middle hit.
    material: f32,
}

/// The variances of a bottom hit across the track and in z.
struct Spread {
    across: f32,
    z: f32,
    /// How much d0 changes if the bottom hit moves across the track by one.
    lever: f32,
}

/// Where a doublet's bottom hit must be on one surface: within `units` of `phi`, and `extent` of `along`.
pub(super) struct Aim<'a> {
    inner: &'a Surface,
    pub window: Window,
    phi: i32,
    units: i32,
    pub along: f32,
    extent: f32,
}

impl Aim<'_> {
    #[inline(always)]
    pub fn holds(&self, middle: &Spot, bottom: &Spot) -> bool {
        let is_near = (i32::from((i32::from(bottom.phi) - self.phi) as i16).abs() <= self.units)
            & ((self.inner.along(bottom.r, bottom.hit.position.z) - self.along).abs() <= self.extent);
        is_near && middle.r - bottom.r >= MIN_GAP_MM
    }
}

/// How a bottom hit suits a doublet.
pub(super) struct Fit {
    /// Of the helix through the three hits.
    pub bend: f32,
    pub chi2: f32,
    pub odds: f32,
}

impl Fit {
    /// Whether it is stiff enough, and whether it fits.
    #[inline(always)]
    pub fn tests(&self, pass: &Pass) -> [bool; 2] {
        [self.bend.abs() <= pass.max_bend, self.chi2 <= pass.seed_chi2]
    }
}

pub(super) struct Search<'a> {
    pub medium: &'a Medium,
    pub grid: &'a Grid,
    pub pass: &'a Pass,
    pub steps: &'a Steps,
}

impl<'s> Search<'s> {
    #[inline(always)]
    fn surface(&self, spot: &Spot) -> &'s Surface {
        &self.medium.surfaces[usize::from(spot.surface)]
    }

    /// Those of some steps that start where a middle hit is.
    #[inline(always)]
    fn open(&self, middle: &Spot, first: u32, end: u32) -> impl Iterator<Item = &'s Step> + Clone + use<'s> {
        let along = self.surface(middle).along(middle.r, middle.hit.position.z);
        let steps = &self.steps.steps[first as usize..end as usize];
        steps.iter().filter(move |step| along >= step.from_low && along <= step.from_high)
    }

    #[inline(always)]
    pub fn inwards(&self, middle: &Spot) -> impl Iterator<Item = &'s Step> + Clone + use<'s> {
        let fan = self.steps.fans[usize::from(middle.surface)];
        self.open(middle, fan.first, fan.first_outwards)
    }

    #[inline(always)]
    pub fn outwards(&self, middle: &Spot) -> impl Iterator<Item = &'s Step> + use<'s> {
        let fan = self.steps.fans[usize::from(middle.surface)];
        self.open(middle, fan.first_outwards, fan.end)
    }

    /// The best two, and how many hits were tried.
    pub fn around(&self, middle: &Spot) -> ([Triplet; 2], u32) {
        let (pass, mut best, mut tries) = (self.pass, [Triplet::NONE; 2], 0);
        let inwards = self.inwards(middle);
        if inwards.clone().next().is_none() {
            return (best, 0);
        }
        for outward in self.outwards(middle) {
            let Some(window) = self.top_window(middle, outward) else { continue };
            for run in self.grid.runs(window) {
                for (top, index) in self.grid.spots[run.clone()].iter().zip(run.start as u32..) {
                    if tries > pass.max_tries {
                        return (best, tries);
                    }
                    tries += 1;
                    let [is_stiff, is_apart] = self.rough_tests(middle, top);
                    if !(is_stiff & is_apart) {
                        continue;
                    }
                    let doublet = self.helix(middle, top);
                    if !self.meets_beam(&doublet) {
                        continue;
                    }
                    let mut found = Triplet { top: index, ..Triplet::NONE };
                    for inward in inwards.clone() {
                        tries += self.find_bottom(&doublet, inward, &mut found);
                    }
                    if found.bottom != NONE {
                        found.odds *= outward.chance * self.doublet_odds(&doublet);
                        if self.is_likely(&found) && found.odds > best[1].odds {
                            best = if found.odds > best[0].odds { [found, best[0]] } else { [best[0], found] };
                        }
                    }
                }
            }
        }
        (best, tries)
    }

    #[inline(always)]
    pub fn top_window(&self, middle: &Spot, step: &Step) -> Option<Window> {
        let outer = &self.medium.surfaces[step.surface as usize];
        let (pass, r, z) = (self.pass, middle.r, middle.hit.position.z);
        let stretch = |far: f32| arc_over_chord(pass.max_bend * far) / arc_over_chord(pass.max_bend * r);
        let (mut low, mut high, far);
        if outer.is_cylinder != 0 {
            far = outer.position + outer.depth;
            let (least, most) = ((outer.position - outer.depth) / r - 1.0, far * stretch(far) / r - 1.0);
            let (below, above) = (z - pass.beam_z - pass.z_reach, z - pass.beam_z + pass.z_reach);
            (low, high) = (z + (below * least).min(below * most), z + (above * least).max(above * most));
            (low, high) = (low.max(step.to_low), high.min(step.to_high));
        } else {
            let (gap, flown) = ((outer.position - z).abs(), (z - pass.beam_z) * (outer.position - z).signum());
            high = (r * (1.0 + (gap + outer.depth) / (flown - pass.z_reach).max(1e-3))).min(step.to_high);
            low = (r * (1.0 + (gap - outer.depth) / (flown + pass.z_reach).max(1e-3)) / stretch(high)).max(step.to_low);
            far = high;
        }
        let turned = |r: f32| pass.max_bend * r * arc_over_chord(pass.max_bend * r);
        let reach = turned(far) - turned(r) + D0_SIGMAS * pass.var_d0.sqrt() * (1.0 / r - 1.0 / far);
        (low <= high && far > r).then(|| Window::new(outer, middle.phi.into(), reach, low, high))
    }

    /// Whether the helix through the beam is stiff enough, and the two hits far enough apart.
    #[inline(always)]
    pub fn rough_tests(&self, middle: &Spot, top: &Spot) -> [bool; 2] {
        let (pass, gap) = (self.pass, top.hit.position - middle.hit.position);
        let (cross, chord2) = (middle.hit.position.xy().perp_dot(gap.xy()), gap.xy().length_squared());
        let limit = pass.max_bend * middle.r * top.r + D0_SIGMAS * pass.var_d0.sqrt();
        [cross * cross <= limit * limit * chord2, top.r - middle.r >= MIN_GAP_MM]
    }

    #[inline(always)]
    pub fn helix<'a>(&self, middle: &'a Spot, top: &'a Spot) -> Doublet<'a> {
        let (own, gap) = (self.surface(middle), top.hit.position - middle.hit.position);
        let chord = gap.xy().length_squared().sqrt();
        let bend = middle.hit.position.xy().perp_dot(gap.xy()) / (middle.r * top.r * chord);
        let cot = gap.z / (chord * arc_over_chord(bend * chord));
        let z0 = middle.hit.position.z - cot * middle.r * arc_over_chord(bend * middle.r);
        let material = own.material * (1.0 + cot * cot).sqrt() / exposure(own, cot);
        Doublet { middle, top, chord, bend, cot, z0, material }
    }

    #[inline(always)]
    pub fn meets_beam(&self, doublet: &Doublet) -> bool {
        (doublet.z0 - self.pass.beam_z).abs() <= self.pass.z_reach
    }

    #[inline(always)]
    pub fn is_likely(&self, triplet: &Triplet) -> bool {
        triplet.odds > self.pass.min_seed_odds
    }

    pub fn pt_of(&self, bend: f32) -> f32 {
        (0.5 * self.medium.physics.bending / bend).abs()
    }

    /// The odds that the top hit belongs to the middle hit's particle, from the spread of real tracks.
    #[inline(always)]
    pub fn doublet_odds(&self, doublet: &Doublet) -> f32 {
        let (Doublet { middle, top, chord, cot, z0, .. }, outer) = (*doublet, self.surface(doublet.top));
        let density = self.grid.density(outer, outer.along(top.r, top.hit.position.z)) / exposure(outer, cot);
        // Tracks are taken to fill 6 / GeV to each side in q/pT evenly.
        let per_area = middle.r / (6.0 * self.medium.physics.bending.abs() * top.r * chord * chord);
        beam_profile(z0 - self.pass.beam_z, self.pass.var_beam_z) * per_area / density
    }

    #[inline(always)]
    fn spread(&self, doublet: &Doublet, inner: &Surface, r: f32, bend: f32) -> Spread {
        let Doublet { middle, top, cot, material, .. } = *doublet;
        let (physics, secant2) = (&self.medium.physics, 1.0 + cot * cot);
        let qopt = 2.0 * bend / physics.bending;
        let kink2 = SCATTERING_GEV2 * material * qopt * qopt * (1.0 + physics.mass2 * qopt * qopt / secant2);
        let (near, far, span) = (middle.r - r, top.r - middle.r, top.r - r);
        let ratio = near / far;
        // What the three hits weigh in the parabola that passes the beam at d0.
        let (inverse_lever, of_middle, of_top) =
            (near * span / (middle.r * top.r), r * span / (middle.r * far), r * ratio / top.r);
        let own = |spot: &Spot, weight: f32| spot.hit.axes[0].length_squared() * weight * weight;
        let rise = |spot: &Spot, weight: f32| {
            let v = spot.hit.axes[1];
            (v.z * v.z + cot * cot * v.xy().length_squared()) * weight * weight
        };
        let var_d0 = self.pass.var_d0 + kink2 * r * r * (1.5 + middle.r * middle.r / (span * span));
        let inner_rise = inner.sigma_v * if inner.is_cylinder != 0 { 1.0 } else { cot };
        Spread {
            across: var_d0 * inverse_lever * inverse_lever
                + inner.sigma_u * inner.sigma_u
                + own(middle, of_middle)
                + own(top, of_top),
            z: kink2 * secant2 * near * near + inner_rise * inner_rise + rise(middle, 1.0 + ratio) + rise(top, ratio),
            lever: 1.0 / inverse_lever,
        }
    }

    #[inline(always)]
    pub fn aim(&self, doublet: &Doublet, step: &Step) -> Option<Aim<'s>> {
        let Doublet { middle, bend, cot, z0, .. } = *doublet;
        let (pass, inner) = (self.pass, &self.medium.surfaces[step.surface as usize]);
        let (r, along) = if inner.is_cylinder != 0 {
            (inner.position, z0 + cot * inner.position * arc_over_chord(bend * inner.position))
        } else {
            let arc = (inner.position - z0) / cot;
            let r = arc * (1.0 - bend * bend * arc * arc * (1.0 / 6.0));
            (r, r)
        };
        if !(along >= step.to_low && along <= step.to_high && r > 0.0 && middle.r - r >= MIN_GAP_MM) {
            return None;
        }
        let (spread, slope) = (self.spread(doublet, inner, r, bend), cot.abs());
        // A track that misses the beam has other arcs than this helix.
        let detour = pass.var_d0 * (middle.r - r) / (middle.r * r);
        let rise = (pass.seed_chi2 * spread.z).sqrt() + slope * detour;
        let (depth, extent) = if inner.is_cylinder != 0 {
            (inner.depth, rise + slope * inner.depth)
        } else {
            (inner.depth / slope, (rise + inner.depth) / slope)
        };
        let reach = (pass.seed_chi2 * spread.across).sqrt() / r + bend.abs() * depth;
        let turned = |r: f32| bend * r * arc_over_chord(bend * r);
        let phi = i32::from(middle.phi) + in_units(turned(r) - turned(middle.r));
        let window = Window::new(inner, phi, reach, along - extent, along + extent);
        Some(Aim { inner, window, phi, units: in_units(reach.min(MAX_REACH)) + 4, along, extent })
    }

    /// `along` is where the helix through the beam meets the bottom hit's surface.
    #[inline(always)]
    pub fn fit(&self, doublet: &Doublet, bottom: &Spot, along: f32) -> Fit {
        let (Doublet { middle, top, chord, bend, cot, .. }, inner) = (*doublet, self.surface(bottom));
        let (first, second) = (middle.hit.position - bottom.hit.position, top.hit.position - middle.hit.position);
        let near = first.xy().length();
        let own_bend = first.xy().perp_dot(second.xy()) / (near * chord * (first + second).xy().length());
        let arcs = near * arc_over_chord(own_bend * near) / (chord * arc_over_chord(own_bend * chord));
        let spread = self.spread(doublet, inner, bottom.r, own_bend);
        let (across, up) = ((own_bend - bend) * middle.r * top.r / spread.lever, first.z - second.z * arcs);
        let chi2 = across * across / spread.across + up * up / spread.z;
        let density = self.grid.density(inner, along) / exposure(inner, cot);
        Fit { bend: own_bend, chi2, odds: odds(chi2, spread.across * spread.z, density) }
    }

    /// Keeps the likeliest bottom hit in `found`, and returns how many were tried.
    #[inline(always)]
    fn find_bottom(&self, doublet: &Doublet, step: &Step, found: &mut Triplet) -> u32 {
        let Some(aim) = self.aim(doublet, step) else { return 0 };
        let mut tries = 0;
        for run in self.grid.runs(aim.window) {
            tries += run.len() as u32 + 1;
            for (bottom, index) in self.grid.spots[run.clone()].iter().zip(run.start as u32..) {
                if !aim.holds(doublet.middle, bottom) {
                    continue;
                }
                let fit = self.fit(doublet, bottom, aim.along);
                if fit.tests(self.pass) == [true; 2] && step.chance * fit.odds > found.odds {
                    (found.bottom, found.odds) = (index, step.chance * fit.odds);
                }
            }
        }
        tries
    }
}

/// Whether two spots are one, or may be one track's in overlapping modules.
pub(super) fn is_same_crossing(a: &Spot, b: &Spot) -> bool {
    let is_apart = a.module == NONE || a.module != b.module;
    a.source == b.source
        || (a.surface == b.surface && is_apart && (a.hit.position - b.hit.position).xy().length() < OVERLAP_MM)
}

/// As [`State::exposure`](crate::physics::kalman::State::exposure), for a track that runs along the radius.
#[inline(always)]
fn exposure(surface: &Surface, cot: f32) -> f32 {
    if surface.is_cylinder != 0 { 1.0 } else { cot.abs().max(0.1) }
}
