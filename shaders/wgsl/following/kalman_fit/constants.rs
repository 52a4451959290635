//! Numbers of the final Kalman fit that both backends use.

use glam::Vec3A;

/// The errors with which the outward filter starts: of the azimuth in rad, of q/pT in 1/GeV, and of theta over its
/// sine. They are wide, so that the starting values do not bias the fit.
pub const START_ERRORS: Vec3A = Vec3A::new(0.03, 0.5, 0.03);
/// The inward filter starts with this multiple of the errors with which the outward one ended, so that no hit counts
/// twice.
pub const RESTART_ERROR_FACTOR: f32 = 25.0;
/// Far wider errors than [`START_ERRORS`] would exhaust single precision. So the inward filter's first variances are at
/// most the squares of those, plus this multiple of the variances with which the outward filter ended.
pub const RESTART_VARIANCE_CAP: f32 = 4.0;
