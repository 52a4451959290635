//! The broken-line fit (Blobel, NIM A 566 (2006) 14) of several tracks at once.
//!
//! It finds small corrections to a reference helix through three of the hits. The circle in (x, y) and the line in
//! (arc length, z) are fitted separately, both from the outermost hit to the beam.
//!
//! The Riemann fit (Strandlie et al., Comput. Phys. Commun. 131 (2000) 95) differs in the circle
//! alone. It lifts the hits (x, y) to (x, y, x^2 + y^2) and fits a plane to them, with the same
//! scattering. With x along the track, the plane is a linear regression and needs no eigenvector.

use std::f32::consts::{PI, TAU};

use fearless_simd::prelude::*;

use super::FitModel;
use super::filter::Filter;
use super::helix::{Circle, Place};
use super::material::Scattering;
use crate::physics::lanes::{self, Floats, LANES, Vector, atan2, minus};

/// The number of values in a [`Measurement`].
pub(super) const VALUES_PER_HIT: usize = 13;

/// One hit of each track of a block. `u` and `v` are its module's axes, and `material` is in radiation lengths.
#[derive(Clone, Copy)]
struct Measurement<S: Simd> {
    xy: Vector<S>,
    rz: Vector<S>,
    u: [Floats<S>; 3],
    v: [Floats<S>; 3],
    var_u: Floats<S>,
    var_v: Floats<S>,
    material: Floats<S>,
}

impl<S: Simd> Measurement<S> {
    #[inline(always)]
    fn new(simd: S, numbers: &[[f32; LANES]; VALUES_PER_HIT]) -> Self {
        let [x, y, r, z, u_x, u_y, u_z, v_x, v_y, v_z, var_u, var_v, material] = lanes::blocks(simd, numbers);
        Self { xy: [x, y], rz: [r, z], u: [u_x, u_y, u_z], v: [v_x, v_y, v_z], var_u, var_v, material }
    }

    #[inline(always)]
    fn variance_along(&self, direction: [Floats<S>; 3]) -> Floats<S> {
        let (u, v) = (dot(self.u, direction), dot(self.v, direction));
        self.var_u * u * u + self.var_v * v * v
    }

    #[inline(always)]
    fn normal(&self) -> [Floats<S>; 3] {
        let (u, v) = (self.u, self.v);
        [u[1].mul_sub(v[2], u[2] * v[1]), u[2].mul_sub(v[0], u[0] * v[2]), u[0].mul_sub(v[1], u[1] * v[0])]
    }
}

#[inline(always)]
fn dot<S: Simd>(a: [Floats<S>; 3], b: [Floats<S>; 3]) -> Floats<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

struct Filters<S: Simd> {
    circle: Filter<S>,
    line: Filter<S>,
    scattering: Scattering<S>,
}

impl<S: Simd> Filters<S> {
    /// Adds a kink, given the variance of the projected scattering angle. With the dip angle l, that changes the
    /// azimuth by the angle over cos(l), and the slope tan(l) by the angle over cos^2(l).
    #[inline(always)]
    fn scatter(&mut self, variance: Floats<S>) {
        let in_azimuth = variance * self.scattering.secant2;
        self.circle.scatter(in_azimuth);
        self.line.scatter(in_azimuth * self.scattering.secant2);
    }

    /// Moves both filters inwards from one place to the next, and scatters in the passive parts on the way.
    ///
    /// `outer` and `inner` are the two places as `[r, z]`.
    #[inline(always)]
    fn cross(&mut self, model: &FitModel, [from, to]: [&Place<S>; 2], outer: Vector<S>, inner: Vector<S>) {
        let arc = from.arc - to.arc;
        let mut lever = arc;
        if model.fitting.is_riemann != 0 {
            lever = from.local[0] - to.local[0];
            self.circle.lift((from.local[1] * from.local[1] - to.local[1] * to.local[1]) * 0.5);
        }
        let mut done = Floats::splat(arc.simd, 0.0);
        for part in &model.passives {
            if let Some([share, variance]) = self.scattering.in_passive(part, outer, inner) {
                let reached = variance.simd_gt(0.0).select(share, done);
                self.circle.step_back((reached - done) * lever);
                self.line.step_back((reached - done) * arc);
                self.scatter(variance);
                done = reached;
            }
        }
        self.circle.step_back((1.0 - done) * lever);
        self.line.step_back((1.0 - done) * arc);
    }
}

/// Chooses the middle hit of the reference circle: that with the largest product of distances to the first and the
/// last.
#[inline(always)]
fn middle_of<S: Simd>(hits: &[[[f32; LANES]; VALUES_PER_HIT]], first: Vector<S>, last: Vector<S>) -> Vector<S> {
    let simd = first[0].simd;
    let mut middle = Measurement::new(simd, &hits[1]).xy;
    let mut best = Floats::splat(simd, 0.0);
    for hit in &hits[1..hits.len() - 1] {
        let xy = Measurement::new(simd, hit).xy;
        let (a, c) = (minus(xy, first), minus(xy, last));
        let spread = lanes::dot(a, a) * lanes::dot(c, c);
        let is_better = spread.simd_gt(best);
        middle = [is_better.select(xy[0], middle[0]), is_better.select(xy[1], middle[1])];
        best = best.max(spread);
    }
    middle
}

/// Fits hits given from the inside out, and returns the columns of [`Fits`](super::Fits) after `ndof`.
#[inline(always)]
pub(super) fn fit<S: Simd>(simd: S, model: &FitModel, hits: &[[[f32; LANES]; VALUES_PER_HIT]]) -> [[f32; LANES]; 15] {
    let fitting = &model.fitting;
    let zero = Floats::splat(simd, 0.0);
    let one = Floats::splat(simd, 1.0);
    let first = Measurement::new(simd, &hits[0]);
    let last = Measurement::new(simd, &hits[hits.len() - 1]);
    let reference = Circle::through(first.xy, middle_of(hits, first.xy, last.xy), last.xy);
    let mut place = reference.place(last.xy);
    let mut outer = last.rz;
    let slope = (last.rz[1] - first.rz[1]) / place.arc;
    let scattering = Scattering::new(fitting, reference.curvature, slope);
    let mut filters = Filters { circle: Filter::new(simd, true), line: Filter::new(simd, false), scattering };

    for (index, hit) in hits.iter().rev().enumerate() {
        let hit = Measurement::new(simd, hit);
        let mut in_stretch = zero;
        if index > 0 {
            let from = std::mem::replace(&mut place, reference.place(hit.xy));
            if fitting.uses_detector == 0 {
                in_stretch = filters.scattering.in_uniform(fitting, from.arc - place.arc);
                filters.scatter(in_stretch);
            }
            filters.cross(model, [&from, &place], outer, hit.rz);
            outer = hit.rz;
        }
        let [tx, ty] = place.tangent;
        filters.circle.measure(
            if fitting.is_riemann != 0 { place.off_plane } else { place.offset },
            1.0 / hit.variance_along([-ty, tx, zero]),
        );
        let z_residual = hit.rz[1] - first.rz[1] - slope * place.arc;
        filters.line.measure(z_residual, 1.0 / hit.variance_along([-slope * tx, -slope * ty, one]));
        filters.scatter(if fitting.uses_detector == 0 {
            in_stretch
        } else {
            filters.scattering.in_surface(hit.material, dot(hit.normal(), [tx, ty, slope]))
        });
    }

    let beam = reference.place([zero; 2]);
    let z_at_beam = first.rz[1] + slope * beam.arc;
    filters.cross(model, [&place, &beam], first.rz, [zero, z_at_beam]);
    let (circle, line) = (filters.circle.solve(), filters.line.solve());
    let phi = atan2(beam.tangent[1], beam.tangent[0]) + circle.m;
    let phi = phi.abs().simd_gt(PI).select(phi - Floats::splat(simd, TAU).copysign(phi), phi);
    let per_curvature = fitting.bending.recip();
    [
        filters.circle.chi2 + filters.line.chi2,
        phi,
        beam.offset - circle.u,
        (reference.curvature + circle.k) * per_curvature,
        slope + line.m,
        z_at_beam + line.u,
        circle.mm,
        -circle.um,
        circle.mk * per_curvature,
        circle.uu,
        -circle.uk * per_curvature,
        circle.kk * per_curvature.powi(2),
        line.mm,
        line.um,
        line.uu,
    ]
    .map(Floats::to_array)
}
