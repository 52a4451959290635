//! How a track's curvature changes along it, with the field and by energy loss. Only a detailed fit follows that.
//!
//! The unknown curvature of the circle's filter is that of the track's outermost q/pT in the field at the origin. At
//! any place, the true curvature is that times the *bending* there: the field across the track over the field at the
//! origin, times q/pT there over the outermost one.

use fearless_simd::prelude::*;
use glam::Vec3A;
use helixa_shaders::ca::fit::constants::LEAST_SQUARED_COSINE;
use helixa_shaders::ca::fit::field::{LINEAR_SHARE, sampled_bending};
use helixa_shaders::physics::material::{Kinematics, MAX_MOMENTUM_LOSS, STRAGGLING};

use super::FitModel;
use super::broken_line::Filters;
use super::helix::Place;
use super::material::passage;
use crate::physics::lanes::{self, Floats, LANES, Vector};

/// A hit, or the closest approach to the beam, with the field there.
#[derive(Clone, Copy)]
pub(super) struct Station<S: Simd> {
    pub place: Place<S>,
    pub xy: Vector<S>,
    pub rz: Vector<S>,
    /// B_r / r and B_z, over the field at the origin.
    pub field: Vector<S>,
}

impl<S: Simd> Station<S> {
    /// The component of the transverse position along the flight.
    #[inline(always)]
    fn ahead(&self) -> Floats<S> {
        lanes::dot(self.place.tangent, self.xy)
    }

    /// The field that turns a track of this slope clockwise.
    #[inline(always)]
    fn bending(&self, slope: Floats<S>) -> Floats<S> {
        self.field[1] - slope * self.field[0] * self.ahead()
    }

    /// The field to the left of the flight, which raises the slope.
    #[inline(always)]
    fn lifting(&self) -> Floats<S> {
        self.field[0] * (self.place.tangent[0] * self.xy[1] - self.place.tangent[1] * self.xy[0])
    }
}

pub(super) struct Course<S: Simd> {
    /// The curvature of the reference circle.
    reference: Floats<S>,
    /// A guess of the curvature that the track would have in the field at the origin.
    guess: Floats<S>,
    /// The share of its momentum that the track loses, per GeV of Landau's xi.
    loss_per_xi: Floats<S>,
    /// q/pT here over that at the outermost hit.
    pub qopt_ratio: Floats<S>,
}

impl<S: Simd> Course<S> {
    #[inline(always)]
    pub fn new(model: &FitModel, reference: Floats<S>, guess: Floats<S>, slope: Floats<S>) -> Self {
        let fitting = &model.fitting;
        let (qopts, slopes) = ((guess / fitting.bending).to_array(), slope.to_array());
        let mut losses = [0.0; LANES];
        for lane in 0..LANES {
            let particle = Kinematics::new(qopts[lane], slopes[lane], fitting.mass2);
            losses[lane] = particle.momentum_loss(fitting.energy_loss / fitting.typical_xi, fitting.typical_xi);
        }
        let [loss_per_xi] = lanes::blocks(guess.simd, &[losses]);
        Self { reference, guess, loss_per_xi, qopt_ratio: Floats::splat(guess.simd, 1.0) }
    }

    /// Passes inwards through `material` radiation lengths, each of which has this `xi`.
    ///
    /// The curvature becomes less certain by straggling, and because a kink in the polar angle changes pT.
    #[inline(always)]
    pub fn pass(&mut self, filters: &mut Filters<S>, material: Floats<S>, xi: Floats<S>) {
        let kink_variance = filters.scattering.scattering_variance(material);
        let loss = (self.loss_per_xi * xi * material).min(MAX_MOMENTUM_LOSS);
        let slope = filters.scattering.slope;
        let relative_variance = kink_variance * slope * slope + loss * loss * (STRAGGLING * STRAGGLING);
        filters.scatter(kink_variance);
        filters.circle.straggle(relative_variance * self.guess * self.guess);
        self.qopt_ratio *= 1.0 - loss;
    }

    /// Moves both filters inwards from one station to the next, and passes through the passive parts on the way.
    #[inline(always)]
    pub fn cross(&mut self, model: &FitModel, filters: &mut Filters<S>, outer: &Station<S>, inner: &Station<S>) {
        let simd = self.guess.simd;
        let slope = filters.scattering.slope;
        let arc = outer.place.arc - inner.place.arc;
        let stretch = Stretch {
            arc,
            lever: filters.lever(model, [&outer.place, &inner.place]),
            swing: if model.fitting.is_riemann != 0 {
                Floats::splat(simd, 0.0)
            } else {
                self.reference * self.reference
            },
            bending: bending_between(model, outer, inner, arc, slope),
            lifting: (outer.lifting() + inner.lifting()) * 0.5 * self.guess,
        };
        let mut done = Floats::splat(simd, 0.0);
        for part in &model.passives {
            let Some((share, crosses)) = passage(part, outer.rz, inner.rz) else { continue };
            let reached = crosses.select(share, done);
            // A step of no length may round, and no track's result may depend on the others of its block.
            let before = filters.circle;
            self.step(filters, &stretch, done, reached);
            let sine = self.reference * (0.5 * part.position);
            let projection =
                if part.is_cylinder != 0 { (1.0 - sine * sine).max(LEAST_SQUARED_COSINE).sqrt() } else { slope };
            let material = filters.scattering.path_through(Floats::splat(simd, part.material), projection);
            self.pass(
                filters,
                crosses.select(material, Floats::splat(simd, 0.0)),
                Floats::splat(simd, part.energy_loss),
            );
            filters.circle.restore_unless(crosses, &before);
            done = reached;
        }
        self.step(filters, &stretch, done, Floats::splat(simd, 1.0));
    }

    /// Moves between two fractions of a stretch.
    #[inline(always)]
    fn step(&mut self, filters: &mut Filters<S>, stretch: &Stretch<S>, from: Floats<S>, to: Floats<S>) {
        let [outer, inner] = stretch.bending;
        let bending =
            [(outer + (inner - outer) * from) * self.qopt_ratio, (outer + (inner - outer) * to) * self.qopt_ratio];
        let arc = (to - from) * stretch.arc;
        filters.circle.step_along((to - from) * stretch.lever, self.reference, stretch.swing, bending);
        filters.line.deflect(arc, stretch.lifting * filters.scattering.secant2);
        filters.line.step_back(arc);
        // The field keeps p as it is, so pT follows the polar angle.
        self.qopt_ratio *= 1.0 - stretch.lifting * filters.scattering.slope * arc;
    }
}

/// The way between two stations.
struct Stretch<S: Simd> {
    /// Its length for the line and for the circle.
    arc: Floats<S>,
    lever: Floats<S>,
    /// See `Filter::step_along`. The Riemann fit has no such term.
    swing: Floats<S>,
    /// The field's part of the bending, at the outer and the inner end.
    bending: [Floats<S>; 2],
    /// The change of the slope per mm, over 1 + slope^2.
    lifting: Floats<S>,
}

/// The field is looked up between the stations only for those tracks on which it may be far from linear.
#[inline(always)]
fn bending_between<S: Simd>(
    model: &FitModel,
    outer: &Station<S>,
    inner: &Station<S>,
    arc: Floats<S>,
    slope: Floats<S>,
) -> [Floats<S>; 2] {
    let at_ends = [outer.bending(slope), inner.bending(slope)];
    let steps = arc.abs() * (1.0 + slope.abs()) * model.medium.physics.steps_per_mm;
    if steps.simd_gt(LINEAR_SHARE).all_false() {
        return at_ends;
    }
    let (outer_ahead, inner_ahead) = (outer.ahead(), inner.ahead());
    let mut ends = [at_ends[0].to_array(), at_ends[1].to_array()];
    for lane in (0..LANES).filter(|&lane| steps[lane] > LINEAR_SHARE) {
        let from = Vec3A::new(outer.rz[0][lane], outer.rz[1][lane], outer_ahead[lane]);
        let to = Vec3A::new(inner.rz[0][lane], inner.rz[1][lane], inner_ahead[lane]);
        [ends[0][lane], ends[1][lane]] = sampled_bending(&model.medium, from, to, slope[lane], steps[lane]).to_array();
    }
    lanes::blocks(arc.simd, &ends)
}
