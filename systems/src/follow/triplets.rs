//! A pass's own seeds. A middle and a top hit give a helix through the beam, and that says where
//! to look for the bottom hit. Each middle hit keeps its two likeliest triplets.

use glam::Vec3Swizzles;
use helixa_core::NONE;

use super::grid::{Grid, MAX_REACH, Spot, Window, beam_profile, in_units, odds};
use super::settings::Pass;
use super::steps::{Step, Steps};
use crate::kalman::{Medium, Surface, arc_over_chord};

/// Highland's constant squared in GeV^2, with its logarithm at 1.5 % of a radiation length.
const SCATTERING_GEV2: f32 = 1.3e-4;
/// Two hits of a seed are at least so many mm apart in radius.
const MIN_GAP_MM: f32 = 1.0;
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
struct Doublet<'a> {
    middle: &'a Spot,
    top: &'a Spot,
    chord: f32,
    /// Half the curvature, anticlockwise.
    bend: f32,
    cot: f32,
    z0: f32,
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

pub(super) struct Search<'a> {
    pub medium: &'a Medium,
    pub grid: &'a Grid,
    pub pass: &'a Pass,
    pub steps: &'a Steps,
}

impl Search<'_> {
    /// The best two, and how many hits were tried.
    pub fn around(&self, middle: &Spot) -> ([Triplet; 2], u32) {
        let (pass, own) = (self.pass, &self.medium.surfaces[usize::from(middle.surface)]);
        let fan = self.steps.fans[usize::from(middle.surface)];
        let along = own.along(middle.r, middle.hit.position.z);
        let is_open = |step: &&Step| along >= step.from_low && along <= step.from_high;
        let inwards = &self.steps.steps[fan.first as usize..fan.first_outwards as usize];
        let (mut best, mut tries) = ([Triplet::NONE; 2], 0);
        if !inwards.iter().any(|step| is_open(&step)) {
            return (best, 0);
        }
        for outward in self.steps.steps[fan.first_outwards as usize..fan.end as usize].iter().filter(is_open) {
            let outer = &self.medium.surfaces[outward.surface as usize];
            let Some(window) = self.top_window(middle, outer, outward) else { continue };
            for run in self.grid.runs(window) {
                for (top, index) in self.grid.spots[run.clone()].iter().zip(run.start as u32..) {
                    if tries > pass.max_tries {
                        return (best, tries);
                    }
                    tries += 1;
                    let Some(doublet) = self.doublet(middle, top, own) else { continue };
                    let mut found = Triplet { top: index, ..Triplet::NONE };
                    for inward in inwards.iter().filter(is_open) {
                        tries += self.find_bottom(&doublet, inward, &mut found);
                    }
                    if found.bottom != NONE {
                        found.odds *= outward.chance * self.doublet_odds(&doublet, outer);
                        if found.odds > pass.min_seed_odds && found.odds > best[1].odds {
                            best = if found.odds > best[0].odds { [found, best[0]] } else { [best[0], found] };
                        }
                    }
                }
            }
        }
        (best, tries)
    }

    #[inline(always)]
    fn top_window(&self, middle: &Spot, outer: &Surface, step: &Step) -> Option<Window> {
        let (pass, r, z) = (self.pass, middle.r, middle.hit.position.z);
        let stretch = |far: f32| arc_over_chord(pass.max_bend * far) / arc_over_chord(pass.max_bend * r);
        let (mut low, mut high, far);
        if outer.is_tube != 0 {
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

    #[inline(always)]
    fn doublet<'a>(&self, middle: &'a Spot, top: &'a Spot, own: &Surface) -> Option<Doublet<'a>> {
        let (pass, gap) = (self.pass, top.hit.position - middle.hit.position);
        let (cross, chord2) = (middle.hit.position.xy().perp_dot(gap.xy()), gap.xy().length_squared());
        let limit = pass.max_bend * middle.r * top.r + D0_SIGMAS * pass.var_d0.sqrt();
        if !((cross * cross <= limit * limit * chord2) & (top.r - middle.r >= MIN_GAP_MM)) {
            return None;
        }
        let chord = chord2.sqrt();
        let bend = cross / (middle.r * top.r * chord);
        let cot = gap.z / (chord * arc_over_chord(bend * chord));
        let z0 = middle.hit.position.z - cot * middle.r * arc_over_chord(bend * middle.r);
        ((z0 - pass.beam_z).abs() <= pass.z_reach).then(|| {
            let material = own.material * (1.0 + cot * cot).sqrt() / exposure(own, cot);
            Doublet { middle, top, chord, bend, cot, z0, material }
        })
    }

    /// The odds that the top hit belongs to the middle hit's particle, from the spread of real tracks.
    #[inline(always)]
    fn doublet_odds(&self, doublet: &Doublet, outer: &Surface) -> f32 {
        let Doublet { middle, top, chord, cot, z0, .. } = *doublet;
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
        let inner_rise = inner.sigma_v * if inner.is_tube != 0 { 1.0 } else { cot };
        Spread {
            across: var_d0 * inverse_lever * inverse_lever
                + inner.sigma_u * inner.sigma_u
                + own(middle, of_middle)
                + own(top, of_top),
            z: kink2 * secant2 * near * near + inner_rise * inner_rise + rise(middle, 1.0 + ratio) + rise(top, ratio),
            lever: 1.0 / inverse_lever,
        }
    }

    /// Keeps the likeliest bottom hit in `found`, and returns how many were tried.
    #[inline(always)]
    fn find_bottom(&self, doublet: &Doublet, step: &Step, found: &mut Triplet) -> u32 {
        let Doublet { middle, top, chord, bend, cot, z0, .. } = *doublet;
        let (pass, inner) = (self.pass, &self.medium.surfaces[step.surface as usize]);
        let (r, along) = if inner.is_tube != 0 {
            (inner.position, z0 + cot * inner.position * arc_over_chord(bend * inner.position))
        } else {
            let arc = (inner.position - z0) / cot;
            let r = arc * (1.0 - bend * bend * arc * arc * (1.0 / 6.0));
            (r, r)
        };
        if !(along >= step.to_low && along <= step.to_high && r > 0.0 && middle.r - r >= MIN_GAP_MM) {
            return 0;
        }
        let (spread, slope) = (self.spread(doublet, inner, r, bend), cot.abs());
        // A track that misses the beam has other arcs than this helix.
        let detour = pass.var_d0 * (middle.r - r) / (middle.r * r);
        let rise = (pass.seed_chi2 * spread.z).sqrt() + slope * detour;
        let (depth, extent) = if inner.is_tube != 0 {
            (inner.depth, rise + slope * inner.depth)
        } else {
            (inner.depth / slope, (rise + inner.depth) / slope)
        };
        let reach = (pass.seed_chi2 * spread.across).sqrt() / r + bend.abs() * depth;
        let turned = |r: f32| bend * r * arc_over_chord(bend * r);
        let phi = i32::from(middle.phi) + in_units(turned(r) - turned(middle.r));
        let (units, mut tries) = (in_units(reach.min(MAX_REACH)) + 4, 0);
        for run in self.grid.runs(Window::new(inner, phi, reach, along - extent, along + extent)) {
            tries += run.len() as u32 + 1;
            for (bottom, index) in self.grid.spots[run.clone()].iter().zip(run.start as u32..) {
                let is_near = (i32::from((i32::from(bottom.phi) - phi) as i16).abs() <= units)
                    & ((inner.along(bottom.r, bottom.hit.position.z) - along).abs() <= extent);
                if !is_near || middle.r - bottom.r < MIN_GAP_MM {
                    continue;
                }
                let (first, second) =
                    (middle.hit.position - bottom.hit.position, top.hit.position - middle.hit.position);
                let near = first.xy().length();
                let own_bend = first.xy().perp_dot(second.xy()) / (near * chord * (first + second).xy().length());
                let arcs = near * arc_over_chord(own_bend * near) / (chord * arc_over_chord(own_bend * chord));
                let spread = self.spread(doublet, inner, bottom.r, own_bend);
                let (across, up) = ((own_bend - bend) * middle.r * top.r / spread.lever, first.z - second.z * arcs);
                let chi2 = across * across / spread.across + up * up / spread.z;
                let density = self.grid.density(inner, along) / exposure(inner, cot);
                let own_odds = step.chance * odds(chi2, spread.across * spread.z, density);
                if chi2 <= pass.seed_chi2 && own_bend.abs() <= pass.max_bend && own_odds > found.odds {
                    (found.bottom, found.odds) = (index, own_odds);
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

/// As [`State::exposure`](crate::kalman::State::exposure), for a track that runs along the radius.
#[inline(always)]
fn exposure(surface: &Surface, cot: f32) -> f32 {
    if surface.is_tube != 0 { 1.0 } else { cot.abs().max(0.1) }
}
