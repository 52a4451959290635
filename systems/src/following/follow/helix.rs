//! The helix through the beam and two hits: where it looks for a third, its cuts, and its odds.
//!
//! Each function works on a block of doublets that share their middle hit and the surface of their top hits.
//! Throughout, `bend` is half the signed curvature in 1/mm, so that pT = `bending` / (2 |bend|).

use fearless_simd::prelude::*;
use helixa_shaders::following::follow::constants::{
    INNER_SCATTERING_LAYERS, MIN_GAP_MM, PRIOR_MAX_QOPT, SCATTERING_GEV2,
};

use super::block_maths::{arc_over_chord, beam_profile, deflection, hit_odds, radial_exposure, radius_after};
use super::layer_links::LayerLink;
use super::seed_hits::{Places, SeedHit, TopHits};
use super::triplets::SeedSearch;
use crate::physics::kalman::Surface;
use crate::physics::lanes::{Floats, Mask, Permutation};

/// The helices through the beam, a middle hit and each of some top hits.
#[derive(Clone, Copy)]
pub(super) struct Doublets<S: Simd> {
    top: TopHits<S>,
    /// The transverse distance between the two hits, in mm.
    chord: Floats<S>,
    pub bend: Floats<S>,
    cot: Floats<S>,
    pub z0: Floats<S>,
    /// The radiation lengths that each crosses at the middle hit.
    material: Floats<S>,
}

impl<S: Simd> Doublets<S> {
    #[inline(always)]
    pub fn permuted(&self, order: Permutation<S>) -> Self {
        Self {
            top: self.top.permuted(order),
            chord: order.of(self.chord),
            bend: order.of(self.bend),
            cot: order.of(self.cot),
            z0: order.of(self.z0),
            material: order.of(self.material),
        }
    }
}

/// The variances in mm^2 of a bottom hit's distance from a doublet's helix.
struct BottomVariances<S: Simd> {
    /// In the transverse plane, across the track.
    across: Floats<S>,
    z: Floats<S>,
    /// The change of the triplet's d0 for each mm that the bottom hit moves across the track.
    d0_per_offset: Floats<S>,
}

/// Where the doublets' bottom hits must be on one surface.
pub(super) struct BottomWindows<S: Simd> {
    /// Whether the helix meets the surface at all.
    pub exists: Mask<S>,
    /// The azimuth from the middle hit's, and how far a hit may be from that, in rad.
    pub turn: Floats<S>,
    pub half_width: Floats<S>,
    /// The coordinate along the surface, and how far a hit may be from that, in mm.
    pub along: Floats<S>,
    pub half_length: Floats<S>,
    /// That of the covariance of a hit's residual, in mm^4.
    pub determinant: Floats<S>,
    /// The free hits per mm^2 across the track.
    pub density: Floats<S>,
}

/// How well bottom hits agree with their doublets.
pub(super) struct TripletFits<S: Simd> {
    /// That of the circle through the three hits.
    pub bend: Floats<S>,
    /// Of the bottom hit, with 2 degrees of freedom.
    pub chi2: Floats<S>,
    pub odds: Floats<S>,
    /// Whether each passes `min_pt`, and whether it passes `seed_chi2`.
    pub tests: [Mask<S>; 2],
}

impl SeedSearch<'_> {
    /// A triangle's circumcircle has half a curvature of twice its area over the product of its sides. z is linear in
    /// the arc.
    ///
    /// It also returns whether each doublet passes `min_pt`, whether its hits are far enough apart in radius, and whether
    /// it passes `z_sigmas`. The straight line through the hits misses the beam by twice the area of their triangle with
    /// it, over their chord. For a track, that distance is bend r_middle r_top + d0.
    #[inline(always)]
    pub fn doublets<S: Simd>(&self, middle: &SeedHit, top: TopHits<S>) -> (Doublets<S>, [Mask<S>; 3]) {
        let pass = self.pass;
        let surface = &self.medium.surfaces[middle.surface];
        let [gap_x, gap_y, gap_z] = top.place.minus(middle);
        let chord2 = gap_x * gap_x + gap_y * gap_y;
        let chord = chord2.sqrt();
        let twice_area = gap_y * middle.x - gap_x * middle.y;
        let bend = twice_area / (middle.r * top.place.r * chord);
        let cot = gap_z / (chord * arc_over_chord(bend * chord));
        let z0 = middle.z - cot * middle.r * arc_over_chord(bend * middle.r);
        let material = surface.material * (1.0 + cot * cot).sqrt() / radial_exposure(surface, cot);

        let max_distance = pass.max_bend * middle.r * top.place.r + self.reach().d0;
        let is_stiff = (twice_area * twice_area).simd_le(max_distance * max_distance * chord2);
        let is_apart = (top.place.r - middle.r).simd_ge(MIN_GAP_MM);
        let meets_beam = (z0 - pass.beam_z).abs().simd_le(pass.max_z0);
        (Doublets { top, chord, bend, cot, z0, material }, [is_stiff, is_apart, meets_beam])
    }

    /// The free hits per mm^2 across the doublets, at a coordinate along a surface.
    #[inline(always)]
    pub fn density<S: Simd>(&self, doublets: &Doublets<S>, surface: &Surface, along: Floats<S>) -> Floats<S> {
        self.grid.densities_at(surface, along) / radial_exposure(surface, doublets.cot)
    }

    /// The odds that the top hit belongs to the middle hit's particle.
    ///
    /// Two hits leave no residual, so the density of real top hits comes from that of real tracks. Their z0 follows the
    /// beam spot, and their bend is uniform over `bend_range`. Moving the top hit by 1 mm across the track
    /// changes the bend by 1 / (r_top chord), and moving it in z changes z0 by r_middle / chord. Their product is the
    /// Jacobian.
    #[inline(always)]
    pub fn doublet_odds<S: Simd>(&self, middle: &SeedHit, doublets: &Doublets<S>, outer: &Surface) -> Floats<S> {
        let Doublets { top, chord, z0, .. } = *doublets;
        let along = if outer.is_cylinder != 0 { top.place.z } else { top.place.r };
        let density = self.density(doublets, outer, along);
        let bend_range = PRIOR_MAX_QOPT * self.medium.physics.bending.abs();
        let jacobian_over_range = middle.r / (bend_range * top.place.r * chord * chord);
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
    fn bottom_variances<S: Simd>(
        &self,
        middle: &SeedHit,
        doublets: &Doublets<S>,
        inner: &Surface,
        r: Floats<S>,
        bend: Floats<S>,
    ) -> BottomVariances<S> {
        let Doublets { top, cot, material, .. } = *doublets;
        let top_r = top.place.r;
        let physics = &self.medium.physics;
        let secant2 = 1.0 + cot * cot;
        let qopt = 2.0 * bend / physics.bending;
        let inverse_beta2 = 1.0 + physics.mass2 * qopt * qopt / secant2;
        // This is the variance of the kink in azimuth, by Highland's formula.
        let var_kink = SCATTERING_GEV2 * material * qopt * qopt * inverse_beta2;
        let near = middle.r - r;
        let far = top_r - middle.r;
        let span = top_r - r;
        let ratio = near / far;

        let of_d0 = near * span / (middle.r * top_r);
        let of_middle = r * span / (middle.r * far);
        let of_top = r * ratio / top_r;
        let scatterers = INNER_SCATTERING_LAYERS + middle.r * middle.r / (span * span);
        let var_d0 = self.pass.var_d0 + var_kink * r * r * scatterers;
        let across = var_d0 * of_d0 * of_d0
            + inner.sigma_u * inner.sigma_u
            + inner.skew_error * inner.skew_error
            + middle.var_across * of_middle * of_middle
            + top.var_across * of_top * of_top;

        // An error in radius counts `cot` times as one in z.
        let bottom_error = inner.sigma_v * if inner.is_cylinder != 0 { Floats::splat(cot.simd, 1.0) } else { cot };
        let middle_z = (middle.var_z + cot * cot * middle.var_r) * (1.0 + ratio) * (1.0 + ratio);
        let top_z = (top.var_z + cot * cot * top.var_r) * ratio * ratio;
        let z = var_kink * secant2 * near * near + bottom_error * bottom_error + middle_z + top_z;
        BottomVariances { across, z, d0_per_offset: 1.0 / of_d0 }
    }

    /// The boxes around the doublets' helices on the link's inner surface in which a hit can pass `seed_chi2`. They are
    /// widened by the distance that a track moves within the depth of the layer.
    #[inline(always)]
    pub fn bottom_windows<S: Simd>(
        &self,
        middle: &SeedHit,
        doublets: &Doublets<S>,
        link: &LayerLink,
    ) -> BottomWindows<S> {
        let Doublets { bend, cot, z0, .. } = *doublets;
        let simd = bend.simd;
        let pass = self.pass;
        let inner = &self.medium.surfaces[link.surface as usize];
        let (r, along) = if inner.is_cylinder != 0 {
            let r = Floats::splat(simd, inner.position);
            (r, z0 + cot * r * arc_over_chord(bend * r))
        } else {
            let r = radius_after(bend, (inner.position - z0) / cot);
            (r, r)
        };
        let is_on_link = along.simd_ge(link.to_low) & along.simd_le(link.to_high);
        let variances = self.bottom_variances(middle, doublets, inner, r, bend);
        let slope = cot.abs();
        // A track that misses the beam by d0 has a longer arc between two radii, by about d0^2 (1 / r - 1 / r_middle).
        let detour = pass.var_d0 * (middle.r - r) / (middle.r * r);
        let half_z = (pass.seed_chi2 * variances.z).sqrt() + slope * detour;
        let (half_arc, half_length) = if inner.is_cylinder != 0 {
            (Floats::splat(simd, inner.depth), half_z + slope * inner.depth)
        } else {
            (inner.depth / slope, (half_z + inner.depth) / slope)
        };
        BottomWindows {
            exists: is_on_link & r.simd_gt(0.0) & (middle.r - r).simd_ge(MIN_GAP_MM),
            turn: deflection(bend, r) - deflection(bend, Floats::splat(simd, middle.r)),
            half_width: (pass.seed_chi2 * variances.across).sqrt() / r + bend.abs() * half_arc,
            along,
            half_length,
            determinant: variances.across * variances.z,
            density: self.density(doublets, inner, along),
        }
    }

    /// `density` is that of the hits where the doublet's helix meets `inner`, the bottom hit's surface.
    ///
    /// The circle through the three hits misses the beam by d0 = (its bend - the doublet's bend) r_middle r_top, which
    /// gives the residual across the track. The residual in z compares the two doublets' rises over equal arcs.
    #[inline(always)]
    pub fn fit_triplets<S: Simd>(
        &self,
        middle: &SeedHit,
        doublets: &Doublets<S>,
        bottom: Places<S>,
        inner: &Surface,
        density: Floats<S>,
    ) -> TripletFits<S> {
        let Doublets { top, chord, .. } = *doublets;
        let [first_x, first_y, first_z] = [middle.x - bottom.x, middle.y - bottom.y, middle.z - bottom.z];
        let [second_x, second_y, second_z] = top.place.minus(middle);
        let [whole_x, whole_y] = [first_x + second_x, first_y + second_y];
        let first_chord = (first_x * first_x + first_y * first_y).sqrt();
        let whole_chord = (whole_x * whole_x + whole_y * whole_y).sqrt();
        let bend = (first_x * second_y - first_y * second_x) / (first_chord * chord * whole_chord);
        let first_arc = first_chord * arc_over_chord(bend * first_chord);
        let second_arc = chord * arc_over_chord(bend * chord);
        let variances = self.bottom_variances(middle, doublets, inner, bottom.r, bend);
        let across = (bend - doublets.bend) * middle.r * top.place.r / variances.d0_per_offset;
        let dz = first_z - second_z * (first_arc / second_arc);
        let chi2 = across * across / variances.across + dz * dz / variances.z;
        TripletFits {
            bend,
            chi2,
            odds: hit_odds(chi2, variances.across * variances.z, density),
            tests: [bend.abs().simd_le(self.pass.max_bend), chi2.simd_le(self.pass.seed_chi2)],
        }
    }
}
