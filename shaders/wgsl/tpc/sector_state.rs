//! A Kalman filter from pad row to pad row, in the frame of a sector.
//!
//! The parameters at a plane of constant x are y, the sine of the angle to the x axis, and q/pT, and apart from those z
//! and cot(theta). The two blocks never mix, which makes a step cheap.

use bytemuck::{Pod, Zeroable};
use glam::{Mat3A, Vec2, Vec3A};

use super::chamber::{CLUSTER_MAX_SIN_PHI, CLUSTER_MAX_SLOPE, Geometry, PadRow};
use super::merge::constants::TRUSTED_CLUSTERS;
use crate::physics::kalman::state::State;
use crate::physics::material::{Kinematics, MAX_MOMENTUM_LOSS};

/// The largest sine of a track's angle to the x axis (80 degrees). At 90 degrees, the Jacobian of a step is infinite.
const MAX_SIN: f32 = 0.985;
/// Highland's formula and the straggling are not linear in the path. They are evaluated for a path of this length in
/// mm, about that of a track through the chamber, and shared out evenly.
const TYPICAL_PATH_MM: f32 = 1500.0;
/// The variance in mm^2 of y and z before the first cluster.
const POSITION_VARIANCE: f32 = 100.0;

/// The state of a track on a pad row. Lengths are in mm, and q/pT is in 1/GeV.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct SectorState {
    /// The sector whose frame this is, counted on one side of the chamber.
    pub sector: u32,
    pub x: f32,
    pub y: f32,
    pub z: f32,
    /// The sine and cosine of the transverse angle to the x axis.
    pub sin: f32,
    pub cos: f32,
    pub cot: f32,
    pub qopt: f32,
    pub var_y: f32,
    pub cov_y_sin: f32,
    pub cov_y_qopt: f32,
    pub var_sin: f32,
    pub cov_sin_qopt: f32,
    pub var_qopt: f32,
    pub var_z: f32,
    pub cov_z_cot: f32,
    pub var_cot: f32,
    pub chi2: f32,
    /// The number of clusters that it has filtered.
    pub n_fitted: u32,
}

/// What a transverse mm of gas adds to the variances of a track, and to its q/pT.
#[derive(Clone, Copy, Debug, Default)]
pub struct GasEffects {
    pub var_phi: f32,
    pub var_cot: f32,
    pub var_qopt: f32,
    pub qopt_gain: f32,
}

impl SectorState {
    /// A track at a point of a row. `angle_error` is in rad, and `qopt_error` in 1/GeV.
    #[inline]
    pub fn new(sector: u32, point: Vec3A, sine: f32, cot: f32, qopt: f32, angle_error: f32, qopt_error: f32) -> Self {
        let bounded = sine.clamp(-MAX_SIN, MAX_SIN);
        Self {
            sector,
            x: point.x,
            y: point.y,
            z: point.z,
            sin: bounded,
            cos: (1.0 - bounded * bounded).sqrt(),
            cot,
            qopt,
            var_y: POSITION_VARIANCE,
            var_sin: angle_error * angle_error,
            var_qopt: qopt_error * qopt_error,
            var_z: POSITION_VARIANCE,
            var_cot: angle_error * angle_error * (1.0 + cot * cot),
            ..Self::default()
        }
    }

    /// The effect of the gas on a particle of this squared mass in GeV^2. [`State::pass`] explains the terms.
    #[inline(always)]
    pub fn gas_effects(&self, chamber: &impl Geometry, mass2: f32) -> GasEffects {
        let particle = Kinematics::new(self.qopt, self.cot, mass2);
        let material = chamber.layout().gas * particle.secant2.sqrt();
        let in_typical_path = particle.scattering_of_charge(material * TYPICAL_PATH_MM, chamber.layout().charge2);
        let kink_variance = in_typical_path * (1.0 / TYPICAL_PATH_MM);
        let loss = particle.momentum_loss(material * chamber.layout().loss_factor, chamber.layout().gas_loss);
        let qopt_gain = self.qopt * loss.min(MAX_MOMENTUM_LOSS / TYPICAL_PATH_MM);
        let qopt_by_kink = self.qopt * self.cot;
        let loss_error = particle.loss_error(chamber.layout().slow_loss_error);
        let straggling_variance = loss_error * loss_error * TYPICAL_PATH_MM * qopt_gain * qopt_gain;
        GasEffects {
            var_phi: kink_variance * particle.secant2,
            var_cot: kink_variance * particle.secant2 * particle.secant2,
            var_qopt: kink_variance * qopt_by_kink * qopt_by_kink + straggling_variance,
            qopt_gain,
        }
    }

    /// Moves to another x. If the track turns away before, it stays as it is and the result is false.
    ///
    /// Let phi be the angle to the x axis, s and c its sine and cosine, and let a prime mark the values after the step.
    /// Along an arc l of curvature k, dphi = k dl and dx = c dl, so ds = k dx. The chord points along the mean of the
    /// two angles, whose tangent is (s + s') / (c + c'). So the step is exactly
    ///
    /// ```text
    /// s' = s + k dx,    y' = y + dx (s + s') / (c + c'),    z' = z + l cot(theta).
    /// ```
    ///
    /// For the Jacobian, use dc/ds = -s / c. A change of s moves s' by as much. Since y' - y is also (c - c') / k,
    /// dy'/ds is (s' / c' - s / c) / k = sin(phi' - phi) / (k c c'), and half-angle formulae remove the division by k.
    /// A change of k moves only s', by dx times as much. That gives
    ///
    /// ```text
    /// dy'/ds = dx (1 + s s' + c c') / ((c + c') c c'),
    /// dy'/dk = dx^2 / (c + c') * (1 + (s + s') s' / ((c + c') c')),
    /// ds'/dk = dx,    dz'/dcot = l.
    /// ```
    ///
    /// The small dependence of l on s and k is left out, as in ALICE's tracker. That keeps the two blocks apart.
    #[inline(always)]
    pub fn step(&mut self, chamber: &impl Geometry, gas: &GasEffects, x: f32) -> bool {
        let stride = x - self.x;
        let sin_by_qopt = chamber.layout().turn * stride;
        let sine = self.sin + sin_by_qopt * self.qopt;
        // A GPU may assume that a comparison meets no NaN.
        if !(sine.is_finite() && sine.abs() <= MAX_SIN) {
            return false;
        }
        let cosine = (1.0 - sine * sine).sqrt();
        let sine_sum = self.sin + sine;
        let cosine_product = self.cos * cosine;
        let inverse = 1.0 / ((self.cos + cosine) * cosine_product);
        // dx / (c + c') is the length of either end's tangent up to where the two meet.
        let tangent_length = stride * inverse * cosine_product;
        // For a turn by a, the arc is 2 tangent_length (a / 2) / tan(a / 2). `turned2` is a^2, to leading order.
        let turned2 = (sine - self.sin) * (sine - self.sin) + (cosine - self.cos) * (cosine - self.cos);
        let arc = 2.0 * tangent_length * (1.0 - turned2 * (1.0 / 12.0));
        let y_by_sin = stride * inverse * (1.0 + self.sin * sine + cosine_product);
        let y_by_qopt = sin_by_qopt * tangent_length * (1.0 + sine_sum * sine * inverse * self.cos);

        self.move_transverse_errors(y_by_sin, y_by_qopt, sin_by_qopt, gas.var_phi * arc.abs() * cosine_product);
        self.var_qopt += gas.var_qopt * arc.abs();
        self.move_longitudinal_errors(arc, gas.var_cot);
        self.x = x;
        self.y += tangent_length * sine_sum;
        self.z += self.cot * arc;
        self.sin = sine;
        self.cos = cosine;
        self.qopt += gas.qopt_gain * arc;
        true
    }

    /// J C J^T for a Jacobian with ones on its diagonal and these three terms above it.
    ///
    /// Scattering adds `noise` to the variance of the sine. Since it builds up evenly, the offset gets a third of what
    /// a kink at the start would give it, and their covariance a half.
    #[inline(always)]
    fn move_transverse_errors(&mut self, y_by_sin: f32, y_by_qopt: f32, sin_by_qopt: f32, noise: f32) {
        // The covariance of the new y with the old y and the old sine.
        let with_y = self.var_y + y_by_sin * self.cov_y_sin + y_by_qopt * self.cov_y_qopt;
        let with_sin = self.cov_y_sin + y_by_sin * self.var_sin + y_by_qopt * self.cov_sin_qopt;
        let noise_in_y = noise * y_by_sin * y_by_sin * (1.0 / 3.0);
        self.cov_y_qopt += y_by_sin * self.cov_sin_qopt + y_by_qopt * self.var_qopt;
        self.var_y = with_y + y_by_sin * with_sin + y_by_qopt * self.cov_y_qopt + noise_in_y;
        self.cov_y_sin = with_sin + sin_by_qopt * self.cov_y_qopt + 0.5 * noise * y_by_sin;
        self.var_sin += sin_by_qopt * (2.0 * self.cov_sin_qopt + sin_by_qopt * self.var_qopt) + noise;
        self.cov_sin_qopt += sin_by_qopt * self.var_qopt;
    }

    /// The covariance of z' = z + arc cot(theta), with scattering that builds up evenly.
    #[inline(always)]
    fn move_longitudinal_errors(&mut self, arc: f32, noise_per_mm: f32) {
        let path = arc.abs();
        self.var_z += arc * (2.0 * self.cov_z_cot + arc * (self.var_cot + noise_per_mm * path * (1.0 / 3.0)));
        self.cov_z_cot += arc * (self.var_cot + 0.5 * noise_per_mm * path);
        self.var_cot += noise_per_mm * path;
    }

    /// Goes into the frame of the next sector, anticlockwise if `direction` is 1 and clockwise if it is -1. If the
    /// track would be too steep there, it stays as it is and the result is false.
    #[inline(always)]
    pub fn rotate(&mut self, chamber: &impl Geometry, direction: f32) -> bool {
        let rotation = Vec2::new(chamber.layout().cos_step, -direction * chamber.layout().sin_step);
        let point = rotation.rotate(Vec2::new(self.x, self.y));
        let tangent = rotation.rotate(Vec2::new(self.cos, self.sin));
        if !((tangent.x + tangent.y).is_finite() && tangent.y.abs() <= MAX_SIN && tangent.x > 0.0) {
            return false;
        }
        // The offset across the track is c dy, and the angle's error is ds / c. The frame changes neither.
        let y_scale = self.cos / tangent.x;
        let sin_scale = tangent.x / self.cos;
        self.var_y = self.var_y * y_scale * y_scale;
        self.cov_y_qopt *= y_scale;
        self.var_sin = self.var_sin * sin_scale * sin_scale;
        self.cov_sin_qopt *= sin_scale;
        self.x = point.x;
        self.y = point.y;
        self.cos = tangent.x;
        self.sin = tangent.y;
        let sectors = chamber.layout().sectors_per_side;
        let forwards = if direction > 0.0 { 1 } else { sectors - 1 };
        self.sector = (self.sector + forwards) % sectors;
        true
    }

    /// Turns into a sector's frame the shorter way round, and says whether it got there.
    #[inline(always)]
    pub fn rotate_to(&mut self, chamber: &impl Geometry, sector: u32) -> bool {
        let sectors = chamber.layout().sectors_per_side;
        let mut can_rotate = true;
        while self.sector != sector && can_rotate {
            let steps_anticlockwise = (sector + sectors - self.sector) % sectors;
            can_rotate = self.rotate(chamber, if 2 * steps_anticlockwise < sectors { 1.0 } else { -1.0 });
        }
        can_rotate
    }

    /// The variances in y and z of a cluster that this track makes in a row.
    #[inline(always)]
    pub fn cluster_variances(&self, chamber: &impl Geometry, row: &PadRow) -> Vec2 {
        let sin2 = (self.sin * self.sin).min((CLUSTER_MAX_SIN_PHI * CLUSTER_MAX_SIN_PHI) as f32);
        let slope2 = (self.cot * self.cot).min((CLUSTER_MAX_SLOPE * CLUSTER_MAX_SLOPE) as f32);
        let drift_share = (1.0 - self.z.abs() * chamber.layout().inverse_drift_length).abs();
        let angular = Vec2::new(sin2, slope2) * (row.angular / (1.0 - sin2));
        let diffusion = Vec2::new(row.diffusion_y, row.diffusion_z) * drift_share;
        angular + diffusion + row.base
    }

    /// The Kalman update with a cluster's residuals in y and z. `weights` are their inverse variances.
    #[inline(always)]
    pub fn update(&mut self, residuals: Vec2, weights: Vec2) {
        self.update_transverse(residuals.x, weights.x);
        self.update_longitudinal(residuals.y, weights.y);
        self.chi2 += (residuals * residuals).dot(weights);
        self.n_fitted += 1;
    }

    /// Updates a fit with a cluster at `point` of its row, unless that is an outlier.
    ///
    /// A true cluster's chi2 has two degrees of freedom, so a cut at X loses the fraction exp(-X / 2) of them. At the
    /// default of 16, that is one in 3,000.
    #[inline(always)]
    pub fn take_cluster(&mut self, point: Vec2, cluster_variances: Vec2, outlier_chi2: f32) {
        let weights = (cluster_variances + Vec2::new(self.var_y, self.var_z)).recip();
        let residuals = point - Vec2::new(self.y, self.z);
        if self.n_fitted < TRUSTED_CLUSTERS || (residuals * residuals).dot(weights) <= outlier_chi2 {
            self.update(residuals, weights);
        }
    }

    #[inline(always)]
    fn update_transverse(&mut self, residual: f32, weight: f32) {
        let gain = Vec3A::new(self.var_y, self.cov_y_sin, self.cov_y_qopt) * weight;
        self.y += gain.x * residual;
        self.sin = (self.sin + gain.y * residual).clamp(-MAX_SIN, MAX_SIN);
        self.cos = (1.0 - self.sin * self.sin).sqrt();
        self.qopt += gain.z * residual;
        self.var_qopt -= gain.z * self.cov_y_qopt;
        self.cov_sin_qopt -= gain.y * self.cov_y_qopt;
        self.var_sin -= gain.y * self.cov_y_sin;
        let kept = 1.0 - gain.x;
        self.var_y *= kept;
        self.cov_y_sin *= kept;
        self.cov_y_qopt *= kept;
    }

    #[inline(always)]
    fn update_longitudinal(&mut self, residual: f32, weight: f32) {
        let gain = Vec2::new(self.var_z, self.cov_z_cot) * weight;
        self.z += gain.x * residual;
        self.cot += gain.y * residual;
        self.var_cot -= gain.y * self.cov_z_cot;
        let kept = 1.0 - gain.x;
        self.var_z *= kept;
        self.cov_z_cot *= kept;
    }

    /// Returns the track's state in the global frame, with x and y measured from `beam`.
    #[inline]
    pub fn to_global(self, chamber: &impl Geometry, beam: Vec2) -> State {
        let axis = chamber.axis(self.sector);
        // The offset is c dy, and the azimuth ds / c.
        let scale = Vec3A::new(self.cos, 1.0 / self.cos, 1.0);
        let with_y = Vec3A::new(self.var_y, self.cov_y_sin, self.cov_y_qopt) * scale;
        let with_sin = Vec3A::new(self.cov_y_sin, self.var_sin, self.cov_sin_qopt) * scale;
        let with_qopt = Vec3A::new(self.cov_y_qopt, self.cov_sin_qopt, self.var_qopt) * scale;
        // A shift along the row is partly one along the track, and that changes z.
        let z_by_y = -self.cot * self.sin;
        State {
            position: Vec3A::from((axis.rotate(Vec2::new(self.x, self.y)) - beam, self.z)),
            tangent: axis.rotate(Vec2::new(self.cos, self.sin)),
            cot: self.cot,
            qopt: self.qopt,
            turn: chamber.layout().turn,
            transverse: Mat3A::from_cols(with_y * scale.x, with_sin * scale.y, with_qopt),
            with_z: with_y * z_by_y,
            with_cot: Vec3A::ZERO,
            var_z: self.var_z + z_by_y * z_by_y * self.var_y,
            cov_z_cot: self.cov_z_cot,
            var_cot: self.var_cot,
        }
    }
}
