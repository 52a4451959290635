//! Compares the simulator's steps with a search that tries every module in tiny steps, in double precision.

use std::f32::consts::PI;
use std::sync::LazyLock;

use glam::{DVec3, Vec2, Vec3};
use helixa_core::detector::{Description, Detector};
use helixa_shaders::simulation::family::impact_parameters;
use helixa_shaders::simulation::history::{Birth, Crossing, History, unlinked};
use helixa_shaders::simulation::maths::NOTHING;
use helixa_shaders::simulation::random::stream;
use helixa_shaders::simulation::world::SPEED_OF_LIGHT_MM_PER_NS;
use proptest::prelude::*;

use super::reference::Stepper;
use super::seeded;
use crate::Scenario;
use crate::history::{EventHistory, Lists, Records};
use crate::model::{Model, kind_index};
use crate::transport::Transport;

/// The modules of `flat` overlap in one plane, and the plate lies in that plane too.
pub const DETECTOR: &str = "
name = 'tilted'
field.solenoid = { strength = 3, half_length = 250, radius = 200 }
world = { radius = 400, half_length = 450 }
passive = [
    { name = 'tube', r = [45, 45], z = [-70, 90], material = 0 },
    { name = 'plate', r = [10, 60], z = [-95, -95], material = 0 },
]
[sensors]
a = { half_u = 12, half_v = 30, pitch_u = 1, pitch_v = 1, thickness = 0.3, sigma_u = 1, sigma_v = 1, material = 0 }
[[layers]]
name = 'inner'
sensor = 'a'
barrel = { radius = 25, half_length = 80, staves = 8, modules_per_stave = 3, tilt = 0.3, module_stagger = 1 }
[[layers]]
name = 'outer'
sensor = 'a'
barrel = { radius = 70, half_length = 80, staves = 20, modules_per_stave = 3, stagger = 2 }
[[layers]]
name = 'disk'
sensor = 'a'
disk = { z = 120, stagger = 2, rings = [{ radius = 50, modules = 20, tilt = 0.35, lean = 0.2 }] }
[[layers]]
name = 'flat'
sensor = 'a'
disk = { z = -95, rings = [{ radius = 45, modules = 24 }] }
";
const NO_PHYSICS: &str = "physics = { scattering = false, energy_loss = false, decays = false, hit_efficiency = 1 }";
const MUON_MASS_GEV: f32 = 0.105_658;
const LENGTH_MM: f64 = 300.0;
const TINY_STEP_MM: f64 = 0.1;
/// The simulator's path may be off by this much, and by [`MM_PER_RADIAN`] for each radian that it has turned.
const ERROR_MM: f64 = 0.005;
/// In the solenoid, whose field falls by a quarter within the detector, Runge-Kutta's long steps are this exact.
const MM_PER_RADIAN: f64 = 0.01;
/// At a smaller cosine of the angle of incidence, the path only grazes a module.
const GRAZING: f64 = 0.03;

/// The detector in its solenoid, and in a uniform field.
static SET_UPS: LazyLock<[(Detector, Model); 2]> = LazyLock::new(|| {
    [None, Some(3.0)].map(|uniform| {
        let mut description = Description::from_toml(DETECTOR.parse().unwrap()).unwrap();
        description.field.uniform = uniform;
        let detector = Detector::new(description).unwrap();
        let model = Model::new(&detector, &Scenario::from_toml(&NO_PHYSICS.parse().unwrap()).unwrap(), 1);
        (detector, model)
    })
});

#[derive(Debug)]
struct Expected {
    module: u32,
    length: f64,
    position: DVec3,
    cosine: f64,
    tolerance: f64,
    /// It is not so near an edge, or so grazing, that the simulator may miss it.
    is_certain: bool,
}

fn by_brute_force(detector: &Detector, model: &Model, mut state: Stepper) -> Vec<Expected> {
    let mut found = Vec::new();
    for step in 0..(LENGTH_MM / TINY_STEP_MM) as usize {
        let next = state.advanced(&detector.description.field, TINY_STEP_MM);
        for (plane, module) in model.planes.iter().zip(0..) {
            let (center, normal) = (plane.center.as_dvec3(), plane.normal.as_dvec3());
            let [before, after] = [state, next].map(|state| (state.position - center).dot(normal));
            if (before < 0.0) == (after < 0.0) {
                continue;
            }
            let share = before / (before - after);
            let position = state.position.lerp(next.position, share);
            let inside = |axis: Vec3, half: f32| f64::from(half) - (position - center).dot(axis.as_dvec3()).abs();
            let depth = inside(plane.u, plane.half_u).min(inside(plane.v, plane.half_v));
            let (length, cosine) = ((step as f64 + share) * TINY_STEP_MM, state.direction.dot(normal).abs());
            let tolerance = ERROR_MM + MM_PER_RADIAN * length * (detector.bending() * state.charge_over_momentum).abs();
            let is_certain = depth * cosine > tolerance && cosine > GRAZING;
            let expected = Expected { module, length, position, cosine, tolerance, is_certain };
            found.extend((depth * cosine > -tolerance).then_some(expected));
        }
        state = next;
    }
    found
}

fn by_simulator(model: &Model, position: Vec3, momentum: Vec3, charge: i32) -> Vec<Crossing> {
    let (pdg, mass) = (-13 * charge, MUON_MASS_GEV);
    let muon =
        Birth { position, momentum, mass, pdg, charge, kind: kind_index(pdg), surface: NOTHING, ..Birth::default() };
    let mut lists = Lists::default();
    let records = Records { collisions: &Default::default(), particles: &Default::default() };
    let history = &mut EventHistory::new(&mut lists, records);
    history.add_birth(unlinked(muon, stream(1, 2)));
    Transport::default().follow_all(model, history);
    lists.crossings
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]
    #[test]
    fn every_module_is_hit_once_in_its_place_and_on_time_from_anywhere_in_any_direction(
        start in prop::array::uniform3(-60.0..60.0f32),
        phi in -PI..PI,
        slope in -2.0..2.0f32,
        decades in -1.8..1.0f32,
        is_positive: bool,
        is_uniform: bool,
    ) {
        let (detector, model) = &SET_UPS[usize::from(is_uniform)];
        let (start, size, charge) = (Vec3::from(start), 10f32.powf(decades), if is_positive { 1 } else { -1 });
        let momentum = size * Vec2::from_angle(phi).extend(slope).normalize();
        let direction = momentum.as_dvec3().normalize();
        let stepper = Stepper { position: start.as_dvec3(), direction, charge_over_momentum: f64::from(charge as f32 / size) };
        let mut expected = by_brute_force(detector, model, stepper);

        let speed = SPEED_OF_LIGHT_MM_PER_NS * size / size.hypot(MUON_MASS_GEV);
        for crossing in by_simulator(model, start, momentum, charge) {
            let length = f64::from(crossing.time * speed);
            let is_it = |other: &Expected| {
                let error = other.position.distance(crossing.position.as_dvec3()).max((other.length - length).abs());
                other.module == crossing.element && error * other.cosine < other.tolerance
            };
            match expected.iter().position(is_it) {
                Some(place) => drop(expected.remove(place)),
                None => prop_assert!(length > LENGTH_MM - 1.0, "{crossing:?} at {length} is none of {expected:?}"),
            }
        }
        prop_assert!(expected.iter().all(|missed| !missed.is_certain), "{expected:?}");
    }

    #[test]
    fn impact_parameters_are_exact(phi in -PI..PI, qopt in -2.0..2.0f64, d0 in -5.0..5.0f32, steps in 0..300usize) {
        let field = &SET_UPS[1].0.description.field;
        let tangent = Vec2::from_angle(phi);
        let direction = tangent.extend(0.5).as_dvec3().normalize();
        let position = (-d0 * tangent.perp()).extend(7.0).as_dvec3();
        let start = Stepper { position, direction, charge_over_momentum: qopt * direction.truncate().length() };
        let later = (0..steps).fold(start, |state, _| state.advanced(field, 1.0));
        let curvature = (SET_UPS[1].0.bending() * qopt) as f32;
        let found = impact_parameters(later.position.as_vec3(), later.direction.as_vec3(), curvature, Vec2::ZERO);
        prop_assert!(found.distance(Vec2::new(d0, 7.0)) < 2e-4, "{found}");
    }
}
