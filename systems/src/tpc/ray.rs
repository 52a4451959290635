//! A Kalman filter from row to row, in the frame of a sector.
//!
//! The parameters at a plane of constant x are y, the sine of the angle to the x axis, and q/pT,
//! and apart from those z and cot(theta). The two blocks never mix, which makes a step cheap.

use glam::{Mat3A, Vec2, Vec3A};
use helixa_core::detector::ClusterErrors;

use super::chamber::{Chamber, PadRow};
use crate::physics::kalman::{State, highland2};
use crate::prelude::*;

/// No ray is steeper to the x axis than this sine.
const MAX_SIN: f32 = 0.985;
/// Scattering in the gas is that of crossing so many mm, shared out evenly.
const TYPICAL_PATH_MM: f32 = 1500.0;
/// The spread of the loss after the typical path, as a share of its mean.
const STRAGGLING: f32 = 0.5;

table! {
    /// A ray for each of the [`Pieces`](super::tracklets::Pieces), on its innermost cluster.
    pub struct Rays("rays") of Ray {
        /// Counted on its own side.
        sector: u32,
        x: f32,
        y: f32,
        z: f32,
        sin: f32,
        cos: f32,
        cot: f32,
        qopt: f32,
        var_y: f32,
        cov_y_sin: f32,
        cov_y_qopt: f32,
        var_sin: f32,
        cov_sin_qopt: f32,
        var_qopt: f32,
        var_z: f32,
        cov_z_cot: f32,
        var_cot: f32,
        chi2: f32,
        /// The clusters that it has filtered.
        n_fitted: u32,
    }
}

/// What a transverse mm of gas does to a ray.
#[derive(Clone, Copy, Default)]
pub(super) struct Gas {
    var_phi: f32,
    var_cot: f32,
    var_qopt: f32,
    qopt_gain: f32,
}

impl Ray {
    /// A ray at a point of a row, that knows its direction to `spread` and its q/pT to `qopt_spread`.
    pub fn new(sector: u32, point: Vec3A, sin: f32, cot: f32, qopt: f32, spread: f32, qopt_spread: f32) -> Self {
        const POSITION_VARIANCE: f32 = 100.0;
        let sin = sin.clamp(-MAX_SIN, MAX_SIN);
        Self {
            sector,
            x: point.x,
            y: point.y,
            z: point.z,
            sin,
            cos: (1.0 - sin * sin).sqrt(),
            cot,
            qopt,
            var_y: POSITION_VARIANCE,
            var_sin: spread * spread,
            var_qopt: qopt_spread * qopt_spread,
            var_z: POSITION_VARIANCE,
            var_cot: spread * spread * (1.0 + cot * cot),
            ..Self::default()
        }
    }

    #[inline(always)]
    pub(super) fn gas(&self, chamber: &Chamber, mass2: f32) -> Gas {
        let secant2 = 1.0 + self.cot * self.cot;
        let (inverse_p2, material) = (self.qopt * self.qopt / secant2, chamber.layout.gas * secant2.sqrt());
        let inverse_beta2 = 1.0 + mass2 * inverse_p2;
        let angle2 = highland2(material * TYPICAL_PATH_MM) * (1.0 / TYPICAL_PATH_MM) * inverse_p2 * inverse_beta2;
        // Particles that stop in the gas are beyond this model.
        let loss = (chamber.layout.gas_loss * material * inverse_beta2 * (inverse_beta2 * inverse_p2).sqrt())
            .min(0.3 / TYPICAL_PATH_MM);
        let (qopt_gain, tilt) = (self.qopt * loss, self.qopt * self.cot);
        let var_qopt = angle2 * tilt * tilt + STRAGGLING * STRAGGLING * TYPICAL_PATH_MM * qopt_gain * qopt_gain;
        Gas { var_phi: angle2 * secant2, var_cot: angle2 * secant2 * secant2, var_qopt, qopt_gain }
    }

    /// Moves to another x. False, and unchanged, if it turns away before.
    #[inline(always)]
    pub(super) fn step(&mut self, chamber: &Chamber, gas: &Gas, x: f32) -> bool {
        let (step, by_qopt) = (x - self.x, chamber.layout.turn * (x - self.x));
        let sin = self.sin + by_qopt * self.qopt;
        if !(-MAX_SIN..=MAX_SIN).contains(&sin) {
            return false;
        }
        let cos = (1.0 - sin * sin).sqrt();
        let (sines, cosines, product) = (self.sin + sin, self.cos + cos, self.cos * cos);
        let inverse = 1.0 / (cosines * product);
        let reach = step * inverse * product;
        let turned2 = (sin - self.sin) * (sin - self.sin) + (cos - self.cos) * (cos - self.cos);
        let arc = 2.0 * reach * (1.0 - turned2 * (1.0 / 12.0));
        let y_by_sin = step * inverse * (1.0 + self.sin * sin + product);
        let y_by_qopt = by_qopt * reach * (1.0 + sines * sin * inverse * self.cos);

        let (length, noise) = (arc.abs(), gas.var_phi * arc.abs() * product);
        let with_y = self.var_y + y_by_sin * self.cov_y_sin + y_by_qopt * self.cov_y_qopt;
        let with_sin = self.cov_y_sin + y_by_sin * self.var_sin + y_by_qopt * self.cov_sin_qopt;
        self.cov_y_qopt += y_by_sin * self.cov_sin_qopt + y_by_qopt * self.var_qopt;
        self.var_y =
            with_y + y_by_sin * with_sin + y_by_qopt * self.cov_y_qopt + noise * y_by_sin * y_by_sin * (1.0 / 3.0);
        self.cov_y_sin = with_sin + by_qopt * self.cov_y_qopt + 0.5 * noise * y_by_sin;
        self.var_sin += by_qopt * (2.0 * self.cov_sin_qopt + by_qopt * self.var_qopt) + noise;
        self.cov_sin_qopt += by_qopt * self.var_qopt;
        self.var_qopt += gas.var_qopt * length;
        self.var_z += arc * (2.0 * self.cov_z_cot + arc * (self.var_cot + gas.var_cot * length * (1.0 / 3.0)));
        self.cov_z_cot += arc * (self.var_cot + 0.5 * gas.var_cot * length);
        self.var_cot += gas.var_cot * length;
        (self.x, self.y, self.z) = (x, self.y + reach * sines, self.z + self.cot * arc);
        (self.sin, self.cos, self.qopt) = (sin, cos, self.qopt + gas.qopt_gain * arc);
        true
    }

    /// Goes into the frame of the next sector, anticlockwise if `way` is 1 and clockwise if -1.
    /// False, and unchanged, if it would be too steep there.
    #[inline(always)]
    pub(super) fn rotate(&mut self, chamber: &Chamber, way: f32) -> bool {
        let (layout, rotation) = (&chamber.layout, Vec2::new(chamber.layout.cos_step, -way * chamber.layout.sin_step));
        let (point, tangent) =
            (rotation.rotate(Vec2::new(self.x, self.y)), rotation.rotate(Vec2::new(self.cos, self.sin)));
        if !(tangent.y.abs() <= MAX_SIN && tangent.x > 0.0) {
            return false;
        }
        let (of_y, of_sin) = (self.cos / tangent.x, tangent.x / self.cos);
        (self.var_y, self.cov_y_qopt) = (self.var_y * of_y * of_y, self.cov_y_qopt * of_y);
        (self.var_sin, self.cov_sin_qopt) = (self.var_sin * of_sin * of_sin, self.cov_sin_qopt * of_sin);
        (self.x, self.y, self.cos, self.sin) = (point.x, point.y, tangent.x, tangent.y);
        self.sector = (self.sector + if way > 0.0 { 1 } else { layout.sectors_per_side - 1 }) % layout.sectors_per_side;
        true
    }

    /// The variances in y and z of a cluster that this ray makes in a row.
    #[inline(always)]
    pub(super) fn cluster_variances(&self, chamber: &Chamber, row: &PadRow) -> Vec2 {
        let sin2 = (self.sin * self.sin).min((ClusterErrors::MAX_SIN_PHI * ClusterErrors::MAX_SIN_PHI) as f32);
        let slope2 = (self.cot * self.cot).min((ClusterErrors::MAX_SLOPE * ClusterErrors::MAX_SLOPE) as f32);
        let drift = (1.0 - self.z.abs() * chamber.layout.inverse_drift_length).abs();
        Vec2::new(sin2, slope2) * (row.angular / (1.0 - sin2))
            + Vec2::new(row.diffusion_y, row.diffusion_z) * drift
            + row.base
    }

    /// `weights` are the inverse variances of the residuals in y and z.
    #[inline(always)]
    pub(super) fn update(&mut self, residuals: Vec2, weights: Vec2) {
        let gain = Vec3A::new(self.var_y, self.cov_y_sin, self.cov_y_qopt) * weights.x;
        let sin = (self.sin + gain.y * residuals.x).clamp(-MAX_SIN, MAX_SIN);
        (self.y, self.sin, self.cos) = (self.y + gain.x * residuals.x, sin, (1.0 - sin * sin).sqrt());
        self.qopt += gain.z * residuals.x;
        self.var_qopt -= gain.z * self.cov_y_qopt;
        self.cov_sin_qopt -= gain.y * self.cov_y_qopt;
        self.var_sin -= gain.y * self.cov_y_sin;
        let kept = 1.0 - gain.x;
        (self.var_y, self.cov_y_sin, self.cov_y_qopt) =
            (self.var_y * kept, self.cov_y_sin * kept, self.cov_y_qopt * kept);
        let gain = Vec2::new(self.var_z, self.cov_z_cot) * weights.y;
        (self.z, self.cot) = (self.z + gain.x * residuals.y, self.cot + gain.y * residuals.y);
        self.var_cot -= gain.y * self.cov_z_cot;
        (self.var_z, self.cov_z_cot) = (self.var_z * (1.0 - gain.x), self.cov_z_cot * (1.0 - gain.x));
        self.chi2 += (residuals * residuals).dot(weights);
        self.n_fitted += 1;
    }

    /// In the global frame, with x and y measured from `beam`.
    pub(super) fn state(&self, chamber: &Chamber, beam: Vec2) -> State {
        let axis = chamber.axes[self.sector as usize];
        let axis = Vec2::new(axis.cos, axis.sin);
        let scale = Vec3A::new(self.cos, 1.0 / self.cos, 1.0);
        let by_y = Vec3A::new(self.var_y, self.cov_y_sin, self.cov_y_qopt) * scale;
        let by_sin = Vec3A::new(self.cov_y_sin, self.var_sin, self.cov_sin_qopt) * scale;
        let by_qopt = Vec3A::new(self.cov_y_qopt, self.cov_sin_qopt, self.var_qopt) * scale;
        // A shift along the row is partly one along the track, and that changes z.
        let z_by_y = -self.cot * self.sin;
        State {
            position: Vec3A::from((axis.rotate(Vec2::new(self.x, self.y)) - beam, self.z)),
            tangent: axis.rotate(Vec2::new(self.cos, self.sin)),
            cot: self.cot,
            qopt: self.qopt,
            turn: chamber.layout.turn,
            transverse: Mat3A::from_cols(by_y * scale.x, by_sin * scale.y, by_qopt),
            with_z: by_y * z_by_y,
            with_cot: Vec3A::ZERO,
            var_z: self.var_z + z_by_y * z_by_y * self.var_y,
            cov_z_cot: self.cov_z_cot,
            var_cot: self.var_cot,
        }
    }
}
