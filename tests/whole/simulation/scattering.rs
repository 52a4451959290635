//! The simulator and the reconstruction each have a copy of Highland's formula. They must agree.

use helixa_shaders::physics::material::Kinematics;
use helixa_shaders::simulation::matter::highland_width;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const CASES: usize = 20_000;
/// The masses in GeV of the electron, muon, pion, kaon and proton.
const MASSES: [f64; 5] = [0.000_511, 0.105_658, 0.139_570, 0.493_677, 0.938_272];
/// The reconstruction rounds to single precision in about twenty operations.
const TOLERANCE: f64 = 20.0 * f32::EPSILON as f64;

fn log_uniform(random: &mut Pcg64, low: f64, high: f64) -> f64 {
    random.random_range(low.ln()..high.ln()).exp()
}

#[test]
fn the_fits_expect_the_width_that_is_simulated() {
    let random = &mut Pcg64::seed_from_u64(1);
    for _ in 0..CASES {
        let charge = if random.random() { 1 } else { -1 };
        let mass = MASSES[random.random_range(0..MASSES.len())];
        let pt = log_uniform(random, 0.03, 1000.0);
        let eta: f64 = random.random_range(-4.0..4.0);
        let thickness = log_uniform(random, 1e-5, 1.0);

        let momentum = pt * eta.cosh();
        let ionisation = 1.0 + (mass / momentum).powi(2);
        let simulated = f64::from(highland_width(ionisation as f32, momentum as f32, thickness as f32));
        let particle = Kinematics::new((f64::from(charge) / pt) as f32, eta.sinh() as f32, (mass * mass) as f32);
        let expected = f64::from(particle.scattering_variance(thickness as f32)).sqrt();
        assert!(
            (expected / simulated - 1.0).abs() < TOLERANCE,
            "{expected} for {simulated} rad: mass {mass}, pT {pt}, eta {eta}, {thickness} radiation lengths"
        );
    }
}
