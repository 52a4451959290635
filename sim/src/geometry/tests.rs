//! Compares the search for surfaces with one that tries every surface in tiny steps.

use std::f64::consts::PI;

use glam::{DVec2, DVec3};
use helixa_core::detector::{Description, Field};
use proptest::prelude::*;

use super::*;
use crate::propagation::{TrackState, bending};
use crate::testing::seeded;

const DETECTOR: &str = "
name = 'tilted'
field.solenoid = { strength = 3, half_length = 250, radius = 200 }
defects = { shift = 0.2, rotation = 0.01 }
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
";
const LENGTH_MM: f64 = 300.0;
const TINY_STEP_MM: f64 = 0.1;

fn surfaces_by_search(geometry: &Geometry, field: &Field, mut state: TrackState) -> Vec<Surface> {
    let (mut left, mut found, mut is_on_surface) = (LENGTH_MM, Vec::new(), false);
    while left > 0.0 {
        let length = state.longest_step(field).min(left);
        let (end, last) = (state.advanced(field, length), &found[found.len() - usize::from(is_on_surface)..]);
        let intersection = geometry.first_surface(field, &state, end.position, length, last);
        (state, left) =
            intersection.map_or((end, left - length), |intersection| (intersection.state, left - intersection.length));
        is_on_surface = intersection.is_some();
        found.extend(intersection.map(|intersection| intersection.surface));
    }
    found
}

fn surfaces_by_brute_force(geometry: &Geometry, field: &Field, mut state: TrackState) -> Vec<Surface> {
    let mut found = Vec::new();
    for step in 0..(LENGTH_MM / TINY_STEP_MM).round() as usize {
        let (from, next) = (state.position, state.advanced(field, TINY_STEP_MM));
        let mut test = |surface, height: &dyn Fn(DVec3) -> f64, contains: &dyn Fn(DVec3) -> bool| {
            let share = height(from) / (height(from) - height(next.position));
            if (0.0..1.0).contains(&share) && contains(from.lerp(next.position, share)) {
                found.push((step as f64 + share, surface));
            }
        };
        for (plane, row) in geometry.planes.iter().zip(0..) {
            test(Surface::Module(row), &|at| (at - plane.center).dot(plane.normal), &|at| plane.contains(at, 0.0));
        }
        let radius = |at: DVec3| at.truncate().length();
        test(Surface::Passive(0), &|at| radius(at) - 45.0, &|at| (-70.0..90.0).contains(&at.z));
        test(Surface::Passive(1), &|at| at.z + 95.0, &|at| (10.0..60.0).contains(&radius(at)));
        state = next;
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.into_iter().map(|(_, surface)| surface).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]
    #[test]
    fn every_surface_is_found_in_order_from_anywhere_in_any_direction(
        start in prop::array::uniform3(-60.0..60.0f64),
        phi in -PI..PI,
        slope in -2.0..2.0f64,
        decades in -1.8..1.0f64,
        is_positive: bool,
        is_uniform: bool,
    ) {
        let detector = Detector::new(Description::from_toml(DETECTOR.parse().unwrap()).unwrap()).unwrap();
        let field = Field { uniform: is_uniform.then_some(3.0), ..detector.description.field.clone() };
        let bending = bending(if is_positive { 1 } else { -1 }, 10f64.powf(decades));
        let state = TrackState::new(&field, start.into(), DVec2::from_angle(phi).extend(slope).normalize(), bending);
        let geometry = Geometry::new(&detector);
        let expected = surfaces_by_brute_force(&geometry, &field, state);
        prop_assert_eq!(surfaces_by_search(&geometry, &field, state), expected);
    }
}
