//! The broken-line fit (Blobel, NIM A 566 (2006) 14) of several tracks at once.
//!
//! It corrects a reference helix. The circle and the line in (arc, z) are fitted apart, both from
//! the outermost hit to the beam.
//!
//! The Riemann fit (Strandlie et al., Comput. Phys. Commun. 131 (2000) 95) differs in the circle
//! alone. It lifts the hits (x, y) to (x, y, x^2 + y^2) and fits a plane to them, with the same
//! scattering. With x along the track, the plane is a linear regression and needs no eigenvector.

use std::f32::consts::{PI, TAU};

use super::Fit;
use super::Rules;
use super::filter::Filter;
use super::helix::{Circle, LANES, ONE, Place, Real, ZERO};
use super::material::Scattering;

/// The same hit of each track. A track that has run out of hits repeats its last.
#[derive(Clone, Copy, Default)]
pub(super) struct Measurement {
    /// 1, or 0 for a repeat.
    pub counts: Real,
    pub xy: [Real; 2],
    pub rz: [Real; 2],
    pub u: [Real; 3],
    pub v: [Real; 3],
    pub var_u: Real,
    pub var_v: Real,
    pub material: Real,
}

impl Measurement {
    fn variance_along(&self, direction: [Real; 3]) -> Real {
        let (u, v) = (dot(self.u, direction), dot(self.v, direction));
        self.var_u * u * u + self.var_v * v * v
    }

    fn normal(&self) -> [Real; 3] {
        let (u, v) = (self.u, self.v);
        [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]]
    }
}

fn dot(a: [Real; 3], b: [Real; 3]) -> Real {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

struct Filters {
    circle: Filter,
    line: Filter,
    scattering: Scattering,
}

impl Filters {
    #[inline(always)]
    fn scatter(&mut self, variance: Real) {
        let in_azimuth = variance * self.scattering.secant2;
        self.circle.scatter(in_azimuth);
        self.line.scatter(in_azimuth * self.scattering.secant2);
    }

    /// Steps back from one place to another, through the passive parts between their points `[r, z]`.
    fn cross(&mut self, rules: &Rules, [from, to]: [&Place; 2], outer: [Real; 2], inner: [Real; 2]) {
        let arc = from.arc - to.arc;
        let mut lever = arc;
        if rules.fitting.is_riemann != 0 {
            lever = from.local[0] - to.local[0];
            self.circle.lift((from.local[1] * from.local[1] - to.local[1] * to.local[1]) * 0.5);
        }
        let step_back = |filters: &mut Self, share: Real| {
            filters.circle.step_back(share * lever);
            filters.line.step_back(share * arc);
        };
        let mut done = ZERO;
        for part in &rules.passives {
            let (share, variance) = self.scattering.in_passive(part, outer, inner);
            let crosses = variance.simd_gt(ZERO);
            if crosses.any() {
                let reached = crosses.select(share, done);
                step_back(self, reached - done);
                self.scatter(variance);
                done = reached;
            }
        }
        step_back(self, ONE - done);
    }
}

/// The hit that makes the largest triangle with the ends, going by the lengths of its sides.
fn middle_of(hits: &[Measurement]) -> [Real; 2] {
    let distance2 = |p: [Real; 2], q: [Real; 2]| (p[0] - q[0]) * (p[0] - q[0]) + (p[1] - q[1]) * (p[1] - q[1]);
    let (first, last) = (hits[0].xy, hits[hits.len() - 1].xy);
    let (mut middle, mut best) = (hits[1].xy, ZERO);
    for hit in &hits[1..hits.len() - 1] {
        let spread = distance2(hit.xy, first) * distance2(hit.xy, last);
        let is_better = spread.simd_gt(best);
        middle = [0, 1].map(|axis| is_better.select(hit.xy[axis], middle[axis]));
        best = best.max(spread);
    }
    middle
}

/// Fits hits given from the inside out. `ndof` is left to the caller.
pub(super) fn fit(rules: &Rules, hits: &[Measurement]) -> [Fit; LANES] {
    let fitting = &rules.fitting;
    let (first, last) = (&hits[0], &hits[hits.len() - 1]);
    let reference = Circle::through(first.xy, middle_of(hits), last.xy);
    let mut place = reference.place(last.xy);
    let slope = (last.rz[1] - first.rz[1]) / place.arc;
    let scattering = Scattering::new(fitting, reference.curvature, slope);
    let mut filters = Filters { circle: Filter::new(true), line: Filter::new(false), scattering };

    for (index, hit) in hits.iter().enumerate().rev() {
        let mut in_stretch = ZERO;
        if let Some(outer) = hits.get(index + 1) {
            let from = std::mem::replace(&mut place, reference.place(hit.xy));
            if fitting.uses_detector == 0 {
                in_stretch = filters.scattering.in_uniform(fitting, from.arc - place.arc);
                filters.scatter(in_stretch);
            }
            filters.cross(rules, [&from, &place], outer.rz, hit.rz);
        }
        let [tx, ty] = place.tangent;
        filters.circle.measure(
            if fitting.is_riemann != 0 { place.off_plane } else { place.offset },
            hit.counts / hit.variance_along([-ty, tx, ZERO]),
        );
        let above = hit.rz[1] - first.rz[1] - slope * place.arc;
        filters.line.measure(above, hit.counts / hit.variance_along([-slope * tx, -slope * ty, ONE]));
        filters.scatter(if fitting.uses_detector == 0 {
            in_stretch
        } else {
            hit.counts * filters.scattering.in_sheet(hit.material, dot(hit.normal(), [tx, ty, slope]))
        });
    }

    let beam = reference.place([ZERO; 2]);
    let z_at_beam = first.rz[1] + slope * beam.arc;
    filters.cross(rules, [&place, &beam], first.rz, [ZERO, z_at_beam]);
    let (circle, line) = (filters.circle.solve(), filters.line.solve());
    let phi = beam.tangent[1].atan2(beam.tangent[0]) + circle.m;
    let per_curvature = fitting.bending.recip();
    let phi = phi - (phi.abs().simd_gt(Real::splat(PI)) & Real::splat(TAU).copysign(phi));
    std::array::from_fn(|lane| {
        let at = |column: Real| column.as_array()[lane];
        Fit {
            ndof: 0,
            chi2: at(filters.circle.chi2) + at(filters.line.chi2),
            phi: at(phi),
            d0: at(beam.offset) - at(circle.u),
            qopt: (at(reference.curvature) + at(circle.k)) * per_curvature,
            cot: at(slope) + at(line.m),
            z0: at(z_at_beam) + at(line.u),
            var_phi: at(circle.mm),
            cov_phi_d0: -at(circle.um),
            cov_phi_qopt: at(circle.mk) * per_curvature,
            var_d0: at(circle.uu),
            cov_d0_qopt: -at(circle.uk) * per_curvature,
            var_qopt: at(circle.kk) * per_curvature.powi(2),
            var_cot: at(line.mm),
            cov_cot_z0: at(line.um),
            var_z0: at(line.uu),
        }
    })
}
