//! The broken-line fit (Blobel, NIM A 566 (2006) 14) of several tracks at once.
//!
//! It finds small corrections to a reference helix through three of the hits. The circle in (x, y) and the line in
//! (arc length, z) are fitted separately, both from the outermost hit to the beam.
//! A detailed fit also follows the curvature as it changes along the track, which `course.rs` explains.
//!
//! The Riemann fit (Strandlie et al., Comput. Phys. Commun. 131 (2000) 95) differs in the circle
//! alone. It lifts the hits (x, y) to (x, y, x^2 + y^2) and fits a plane to them, with the same
//! scattering. With x along the track, the plane is a linear regression and needs no eigenvector.

use std::f32::consts::{PI, TAU};

use fearless_simd::prelude::*;
use helixa_shaders::ca::fit::constants::{GUESS_SIGMAS, GUESS_TOLERANCE, LEAST_FIELD_SHARE};

use super::FitModel;
use super::course::{Course, Station};
use super::filter::Filter;
use super::helix::{Circle, Place};
use super::material::Scattering;
use crate::physics::lanes::{self, Floats, LANES, Vector, atan2, minus};

/// The number of values in a [`Measurement`].
pub(super) const VALUES_PER_HIT: usize = 16;
/// A fit that is not detailed reads only this number of them.
pub(super) const PLAIN_VALUES: usize = 13;
/// The columns of [`Fits`](super::Fits) after `ndof`, and the places of two of them.
type Columns<S> = [Floats<S>; 15];
const QOPT: usize = 3;
const VAR_QOPT: usize = 11;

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
    /// Landau's xi in GeV per radiation length.
    energy_loss: Floats<S>,
    /// See [`Station`].
    field: Vector<S>,
}

impl<S: Simd> Measurement<S> {
    #[inline(always)]
    fn new(simd: S, numbers: &[[f32; LANES]; VALUES_PER_HIT]) -> Self {
        let [x, y, r, z, u_x, u_y, u_z, v_x, v_y, v_z, var_u, var_v, material, energy_loss, field @ ..] =
            lanes::blocks(simd, numbers);
        Self {
            xy: [x, y],
            rz: [r, z],
            u: [u_x, u_y, u_z],
            v: [v_x, v_y, v_z],
            var_u,
            var_v,
            material,
            energy_loss,
            field,
        }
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

pub(super) struct Filters<S: Simd> {
    pub circle: Filter<S>,
    pub line: Filter<S>,
    pub scattering: Scattering<S>,
}

impl<S: Simd> Filters<S> {
    /// Adds a kink, given the variance of the projected scattering angle. With the dip angle l, that changes the
    /// azimuth by the angle over cos(l), and the slope tan(l) by the angle over cos^2(l).
    #[inline(always)]
    pub fn scatter(&mut self, variance: Floats<S>) {
        let in_azimuth = variance * self.scattering.secant2;
        self.circle.scatter(in_azimuth);
        self.line.scatter(in_azimuth * self.scattering.secant2);
    }

    /// Returns the distance between two places as the circle's filter measures it, and prepares that for the step.
    #[inline(always)]
    pub fn lever(&mut self, model: &FitModel, [from, to]: [&Place<S>; 2]) -> Floats<S> {
        if model.fitting.is_riemann == 0 {
            return from.arc - to.arc;
        }
        self.circle.lift((from.local[1] * from.local[1] - to.local[1] * to.local[1]) * 0.5);
        from.local[0] - to.local[0]
    }

    /// Moves both filters inwards from one place to the next, and scatters in the passive parts on the way.
    ///
    /// `outer` and `inner` are the two places as `[r, z]`.
    #[inline(always)]
    fn cross(&mut self, model: &FitModel, [from, to]: [&Place<S>; 2], outer: Vector<S>, inner: Vector<S>) {
        let arc = from.arc - to.arc;
        let lever = self.lever(model, [from, to]);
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
pub(super) fn fit<S: Simd, const DETAILED: bool>(
    simd: S,
    model: &FitModel,
    hits: &[[[f32; LANES]; VALUES_PER_HIT]],
) -> [[f32; LANES]; 15] {
    let first = Measurement::new(simd, &hits[0]);
    let last = Measurement::new(simd, &hits[hits.len() - 1]);
    let reference = Circle::through(first.xy, middle_of(hits, first.xy, last.xy), last.xy);
    let field_varies = DETAILED && model.medium.physics.is_uniform == 0;
    let mut guess = reference.curvature;
    if field_varies {
        guess /= mean_field(simd, hits).max(LEAST_FIELD_SHARE);
    }
    let mut may_repeat = field_varies;
    loop {
        let columns = fit_about::<S, DETAILED>(simd, model, hits, &reference, guess);
        // The field between the hits may be quite another than that at them. Then the scattering was wrong.
        let fitted = columns[QOPT] * model.fitting.bending;
        let error = columns[VAR_QOPT].sqrt() * model.fitting.bending.abs();
        let was_wrong = (fitted - guess).abs().simd_gt(guess.abs() * GUESS_TOLERANCE + error * GUESS_SIGMAS);
        if !may_repeat || was_wrong.all_false() {
            return columns.map(Floats::to_array);
        }
        guess = was_wrong.select(fitted, guess);
        may_repeat = false;
    }
}

/// The mean of B_z at the hits, over the field at the origin.
#[inline(always)]
fn mean_field<S: Simd>(simd: S, hits: &[[[f32; LANES]; VALUES_PER_HIT]]) -> Floats<S> {
    let mut sum = Floats::splat(simd, 0.0);
    for hit in hits {
        sum += Measurement::new(simd, hit).field[1];
    }
    sum / hits.len() as f32
}

/// Finds the corrections to a reference. `guess` is the curvature that the track would have in the field at the origin.
#[inline(always)]
fn fit_about<S: Simd, const DETAILED: bool>(
    simd: S,
    model: &FitModel,
    hits: &[[[f32; LANES]; VALUES_PER_HIT]],
    reference: &Circle<S>,
    guess: Floats<S>,
) -> Columns<S> {
    let fitting = &model.fitting;
    let zero = Floats::splat(simd, 0.0);
    let one = Floats::splat(simd, 1.0);
    let first = Measurement::new(simd, &hits[0]);
    let last = Measurement::new(simd, &hits[hits.len() - 1]);
    let mut outer = Station { place: reference.place(last.xy), xy: last.xy, rz: last.rz, field: last.field };
    let slope = (last.rz[1] - first.rz[1]) / outer.place.arc;
    let scattering = Scattering::new(fitting, guess, slope);
    let mut filters = Filters { circle: Filter::new(simd, true), line: Filter::new(simd, false), scattering };
    let mut course = if DETAILED { Some(Course::new(model, reference.curvature, guess, slope)) } else { None };

    for (index, hit) in hits.iter().rev().enumerate() {
        let hit = Measurement::new(simd, hit);
        let mut in_stretch = zero;
        if index > 0 {
            let inner = Station { place: reference.place(hit.xy), xy: hit.xy, rz: hit.rz, field: hit.field };
            if fitting.uses_detector == 0 {
                in_stretch = filters.scattering.in_uniform(fitting, outer.place.arc - inner.place.arc);
                filters.scatter(in_stretch);
            }
            match &mut course {
                Some(course) => course.cross(model, &mut filters, &outer, &inner),
                None => filters.cross(model, [&outer.place, &inner.place], outer.rz, inner.rz),
            }
            outer = inner;
        }
        let place = outer.place;
        let [tx, ty] = place.tangent;
        filters.circle.measure(
            if fitting.is_riemann != 0 { place.off_plane } else { place.offset },
            1.0 / hit.variance_along([-ty, tx, zero]),
        );
        let z_residual = hit.rz[1] - first.rz[1] - slope * place.arc;
        filters.line.measure(z_residual, 1.0 / hit.variance_along([-slope * tx, -slope * ty, one]));
        let projection = dot(hit.normal(), [tx, ty, slope]);
        if fitting.uses_detector == 0 {
            filters.scatter(in_stretch);
        } else if let Some(course) = &mut course {
            let material = filters.scattering.path_through(hit.material, projection);
            course.pass(&mut filters, material, hit.energy_loss);
        } else {
            filters.scatter(filters.scattering.in_surface(hit.material, projection));
        }
    }

    let beam = reference.place([zero; 2]);
    let z_at_beam = first.rz[1] + slope * beam.arc;
    let mut per_curvature = Floats::splat(simd, fitting.bending.recip());
    if let Some(course) = &mut course {
        // Collisions are close enough to the origin to have its field.
        let on_axis = Station { place: beam, xy: [zero; 2], rz: [zero, z_at_beam], field: [zero, one] };
        course.cross(model, &mut filters, &outer, &on_axis);
        per_curvature *= course.qopt_ratio;
    } else {
        filters.cross(model, [&outer.place, &beam], first.rz, [zero, z_at_beam]);
    }
    let (circle, line) = (filters.circle.solve(), filters.line.solve());
    let phi = atan2(beam.tangent[1], beam.tangent[0]) + circle.m;
    let phi = phi.abs().simd_gt(PI).select(phi - Floats::splat(simd, TAU).copysign(phi), phi);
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
        circle.kk * (per_curvature * per_curvature),
        line.mm,
        line.um,
        line.uu,
    ]
}
