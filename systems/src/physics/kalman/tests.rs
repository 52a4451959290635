//! The filter's steps against a plain integration in double precision.

use glam::{DVec3, Vec2, Vec3A};
use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::{Description, Detector, Substance};
use helixa_shaders::physics::kalman::medium::Environment;
use helixa_shaders::physics::kalman::radiation::{LOSS_CLASSES, radiated};
use helixa_shaders::physics::material::Kinematics;
use proptest::prelude::*;

use super::medium::KalmanSettings;
use super::{Measurement, Medium, State, loss_per_radiation_length};

fn detector(field: &str) -> Detector {
    let sensor =
        "half_u = 9, half_v = 20, pitch_u = 1, pitch_v = 1, thickness = 1, sigma_u = 1, sigma_v = 1, material = 0";
    let layer =
        "name = 'B', sensor = 's', barrel = { radius = 1000, half_length = 3000, staves = 8, modules_per_stave = 100 }";
    let text = format!("name = 'test'\nfield.{field}\nsensors.s = {{ {sensor} }}\nlayers = [{{ {layer} }}]");
    Detector::new(Description::from_toml(text.parse().unwrap()).unwrap()).unwrap()
}

fn medium(detector: &Detector) -> Medium {
    Medium::of(detector, &KalmanSettings { field_error: 0.0, ..KalmanSettings::default() }).unwrap()
}

fn state(medium: &Medium, position: Vec3A, phi: f32, cot: f32, qopt: f32) -> State {
    let turn = -medium.field(position.truncate().length_squared(), position.z).y;
    State { position, tangent: Vec2::from_angle(phi), cot, qopt, turn, ..State::default() }
}

/// The position and the momentum after a transverse arc.
fn integrate(detector: &Detector, start: &State, arc: f64) -> (DVec3, DVec3) {
    const STEPS: usize = 2000;
    let (step, charge) = (arc / STEPS as f64, f64::from(start.qopt.signum()));
    let (mut position, mut momentum) =
        (start.position.as_dvec3(), start.tangent.extend(start.cot).as_dvec3() / f64::from(start.qopt.abs()));
    let slopes = |position: DVec3, momentum: DVec3| {
        let [radial, along] = detector.description.field.at(position.truncate().length(), position.z);
        let flight = momentum / momentum.truncate().length();
        (flight, charge * GEV_PER_TESLA_MM * flight.cross((position.truncate().normalize() * radial).extend(along)))
    };
    for _ in 0..STEPS {
        let (flight, force) = slopes(position, momentum);
        let (flight, force) = slopes(position + 0.5 * step * flight, momentum + 0.5 * step * force);
        (position, momentum) = (position + step * flight, momentum + step * force);
    }
    (position, momentum)
}

#[test]
fn only_a_field_that_changes_quickly_is_sampled_finely() {
    let in_field = |field: &str| medium(&detector(field)).physics;
    let smooth = in_field("solenoid = { strength = 2, half_length = 2700, radius = 1400 }");
    assert!(smooth.nodes_r2 < 30 && smooth.nodes_z < 200 && smooth.steps_per_mm < 1.0 / 900.0, "{smooth:?}");
    let edge = "r = [0, 400, 450, 2000], z = [-4000, 4000], br = [[0, 0], [0, 0], [0, 0], [0, 0]]";
    let sharp = in_field(&format!("map = {{ {edge}, bz = [[2, 2], [2, 2], [0, 0], [0, 0]] }}"));
    assert!(sharp.nodes_r2 > 90 && sharp.steps_per_mm > 1.0 / 300.0, "{sharp:?}");
}

/// The values in MeV cm^2/g are those of Bethe's formula, where no collision can transfer much.
#[test]
fn a_slow_proton_loses_bethes_mean() {
    let (momentum, mass) = (0.35f32, 0.938f32);
    for (substance, expected) in [(Substance::Silicon, 8.3), (Substance::Carbon, 9.3)] {
        let matter = substance.matter();
        let particle = Kinematics::new(1.0 / momentum, 0.0, mass * mass);
        let share = particle.momentum_loss(1.0, loss_per_radiation_length(&matter) as f32);
        let loss_mev = 1000.0 * share * momentum * momentum / momentum.hypot(mass);
        let found = loss_mev / matter.mass_per_radiation_length() as f32;
        assert!((found / expected - 1.0).abs() < 0.04, "{found} for {expected}");
    }
}

#[test]
fn the_classes_of_radiation_have_the_moments_of_bethe_and_heitler() {
    for material in [0.002f32, 0.02, 0.1, 0.4] {
        let classes: Vec<_> = (0..LOSS_CLASSES).map(|index| radiated(material, index)).collect();
        assert!(classes.iter().all(|class| class.chance > 0.0 && class.variance > 0.0), "{classes:?}");
        assert!((classes.iter().map(|class| class.chance).sum::<f32>() - 1.0).abs() < 1e-5);
        let mean_loss: f32 = classes.iter().map(|class| class.chance * (1.0 - class.kept)).sum();
        assert!((mean_loss / (1.0 - (-material).exp()) - 1.0).abs() < 0.05, "{mean_loss} in {material}");
    }
}

#[test]
fn a_precise_hit_gives_a_vague_state_its_error() {
    let medium = medium(&detector("uniform = 2"));
    let hit = Measurement { position: Vec3A::X, axes: [Vec3A::Y * 0.003, Vec3A::Z * 0.003] };
    let mut track = state(&medium, hit.position, 0.0, 0.0, 0.1);
    track.restart(&hit, Vec3A::new(1e-3, 0.01, 1e-3));
    track.advance(&medium, 900.0);
    track.add_hit(&Measurement { position: track.position, ..hit });
    let errors = [track.transverse.x_axis.x, track.var_z].map(f32::sqrt);
    assert!(errors.iter().all(|error| (error / 0.003 - 1.0).abs() < 0.03), "{errors:?}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]
    #[test]
    fn a_step_follows_the_solenoid(
        z in 0.0..2400.0f32, phi in -0.6..0.6f32, qopt in -1.5..1.5f32, arc in -100.0..100.0f32,
    ) {
        let detector = detector("solenoid = { strength = 2, half_length = 2700, radius = 1400 }");
        let medium = medium(&detector);
        let mut state = state(&medium, Vec3A::new(500.0, 0.0, z), phi, z / 500.0, qopt);
        let (position, momentum) = integrate(&detector, &state, arc.into());
        state.advance(&medium, arc);
        let pt = momentum.truncate().length();
        prop_assert!(state.position.as_dvec3().distance(position) < 0.05, "{state:?} {position}");
        prop_assert!(state.tangent.extend(state.cot).as_dvec3().normalize().distance(momentum.normalize()) < 2e-4);
        prop_assert!((f64::from(state.qopt.abs()) * pt - 1.0).abs() < 1e-3);
    }

    /// An error in one parameter alone must become the gap to the track that has it.
    #[test]
    fn errors_move_as_neighbouring_tracks_do(
        cot in -3.0..3.0f32, qopt in -5.0..5.0f32, arc in -300.0..300.0f32, parameter in 0..3usize,
    ) {
        let medium = medium(&detector("uniform = 2"));
        let shift = Vec3A::new(0.5, 0.003, 0.03) * Vec3A::AXES[parameter];
        let mut track = state(&medium, Vec3A::X, 0.0, cot, qopt);
        let mut neighbour = state(&medium, Vec3A::new(1.0, shift.x, 0.0), shift.y, cot, qopt + shift.z);
        track.transverse = glam::Mat3A::from_diagonal((shift * shift).into());
        track.advance(&medium, arc);
        neighbour.advance(&medium, arc);
        neighbour.advance(&medium, neighbour.arc_to(track.position.truncate()));
        let gap = neighbour.position - track.position;
        let (left, turn) = (track.local(gap.truncate()).y, track.tangent.perp_dot(neighbour.tangent));
        let is_close = |found: f32, expected: f32, floor: f32| (found - expected).abs() < 0.03 * expected.abs() + floor;
        prop_assert!(is_close(track.transverse.x_axis.x, left * left, 1e-4));
        prop_assert!(is_close(track.transverse.x_axis.y, left * turn, 1e-6));
        prop_assert!(is_close(track.with_z.x, left * gap.z, 2e-3), "{track:?} {gap}");
        prop_assert!(is_close(track.var_z, gap.z * gap.z, 2e-3), "{track:?} {gap}");
    }
}
