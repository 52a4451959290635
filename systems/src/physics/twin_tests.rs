//! Each function of the shared physics in WGSL against the same in Rust, whether it is translated or written twice.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{Vec2, Vec3A, Vec3Swizzles};
use helixa_core::NONE;
use helixa_shaders::physics as probes;
use helixa_shaders::physics::helix::{arc_from_tangent, arc_over_chord, half_curvature, turn_series};
use helixa_shaders::physics::kalman::medium::Environment;
use helixa_shaders::physics::material::Kinematics;
use helixa_shaders::seeding::seeds::estimate::SeedHelix;

use super::kalman::{Cursor, INWARDS, Measurement, OUTWARDS, State};
use super::lanes::{self, Floats};
use super::probe::{Case, Give, compare};

const NOTHING_MORE: Give = |launch| launch;
const SPREAD: Vec3A = Vec3A::new(0.003, 0.05, 0.003);

/// A hit with a tilted error ellipse.
fn hit_at(case: &mut Case, position: Vec3A) -> Measurement {
    let mut axis = || Vec3A::new(case.uniform(-0.1..0.1), case.uniform(-0.1..0.1), case.uniform(-0.1..0.1));
    Measurement { position, axes: [axis(), axis()] }
}

fn input_hit(case: &mut Case, position: Vec3A) -> Measurement {
    let hit = hit_at(case, position);
    Measurement { position: case.input3(position), axes: hit.axes.map(|axis| case.input3(axis)) }
}

/// A track on its way out, which has moved and scattered so that no term of its covariance is zero.
fn track(case: &mut Case) -> State {
    let [first, second, third] = case.helix([10.0, 60.0, 120.0]);
    let qopt = case.medium.qopt_through(first, second, third);
    let mut state = State::new(case.medium, &hit_at(case, first), third, OUTWARDS, qopt, SPREAD);
    state.pass(case.medium, 0.05, 0.0017, OUTWARDS);
    state.advance(case.medium, case.uniform(20.0..250.0));
    state
}

fn input_track(case: &mut Case) -> State {
    let state = track(case);
    case.input_state(state)
}

#[test]
fn circles_and_angles() {
    compare(&probes::PROBE_GEOMETRY, NOTHING_MORE, |case| {
        let series = turn_series(case.draw(0.0..4.0));
        let ratio = arc_over_chord(case.draw(-1.2..1.2));
        let arc = arc_from_tangent(case.draw(-300.0..300.0), case.draw(-3e-3..3e-3));
        let bend = half_curvature(case.draw2(-90.0..90.0), case.draw2(-90.0..90.0), case.draw2(-90.0..90.0));
        let turned = case.draw2(-1.0..1.0).rotate(case.draw2(-9.0..9.0));
        let angle = case.draw2(-9.0..9.0).to_angle();
        let tangent = case.draw(0.0..5.0);
        let atan = dispatch!(Level::new(), simd => lanes::atan(Floats::splat(simd, tangent))[0]);
        case.expect([series.x, series.y, ratio, arc, bend, turned.x, turned.y, angle, atan]);
        let [bottom, middle, top] = case.helix([30.0, 70.0, 160.0]).map(|point| case.input3(point));
        let helix = SeedHelix::through(bottom, middle, top, case.draw(3e-4..1.2e-3));
        case.expect([helix.phi, helix.cot, helix.qopt, helix.z_vertex]);
    });
}

#[test]
fn material_and_field() {
    compare(&probes::PROBE_MEDIUM, NOTHING_MORE, |case| {
        let particle = Kinematics::new(case.draw(-10.0..10.0), case.draw(-4.0..4.0), case.draw(0.0..1.0));
        let variance = particle.scattering_variance(case.draw(0.0..0.3));
        let loss = particle.momentum_loss(case.draw(0.0..0.3), case.draw(0.001..0.007));
        // Some of these points are beyond the grid.
        let field = case.medium.field(case.draw(0.0..4e5), case.draw(-1200.0..1200.0));
        let [bottom, middle, top] = case.helix([30.0, 70.0, 160.0]).map(|point| case.input3(point));
        let qopt = case.medium.qopt_through(bottom, middle, top);
        let row = case.medium.surfaces[1].row_at(case.draw(-400.0..400.0));
        case.expect([variance, loss, field.x, field.y, qopt, row as f32]);
    });
}

#[test]
fn starting_a_state() {
    compare(&probes::PROBE_START, NOTHING_MORE, |case| {
        let [first, other] = case.helix([30.0, 160.0]);
        let hit = input_hit(case, first);
        let other = case.input3(other);
        let direction = case.draw_sign();
        let mut state = State::new(case.medium, &hit, other, direction, case.draw(-5.0..5.0), case.draw3(0.01..0.5));
        state.inflate(case.draw(1.0..3.0));
        case.expect_state(&state);
    });
}

#[test]
fn the_helix_step() {
    compare(&probes::PROBE_ADVANCE, NOTHING_MORE, |case| {
        let mut state = input_track(case);
        let arc = state.arc_to(case.draw2(-100.0..100.0));
        state.advance(case.medium, case.draw(-200.0..200.0));
        case.expect([arc]);
        case.expect_state(&state);
    });
}

#[test]
fn crossing_a_surface() {
    compare(&probes::PROBE_CROSS, NOTHING_MORE, |case| {
        let mut state = track(case);
        // Some tracks run exactly along the disks.
        if case.uniform(0.0..1.0) < 0.1 {
            state.cot = 0.0;
        }
        case.input_state(state);
        let surface = &case.medium.surfaces[case.draw_index(case.medium.surfaces.len())];
        case.expect([state.inside_by(surface), state.material(surface)]);
        state.cross(case.medium, surface, case.draw_sign());
        case.expect_state(&state);
    });
}

#[test]
fn the_kalman_update() {
    compare(&probes::PROBE_UPDATE, NOTHING_MORE, |case| {
        let mut state = input_track(case);
        let ahead = Vec2::new(case.uniform(-3.0..3.0), case.uniform(-1.0..1.0));
        let gap = Vec3A::from((state.global(ahead), state.cot * ahead.x + case.uniform(-1.0..1.0)));
        // Errors as large as the track's keep the update from cancelling most digits.
        let axes = [Vec3A::from((state.tangent.perp(), 0.2)), Vec3A::new(0.1, 0.1, 2.0)];
        let hit = Measurement { position: case.input3(state.position + gap), axes: axes.map(|axis| case.input3(axis)) };
        let residual = state.residual(&hit, case.draw(0.0..1e-2), case.draw(-2.0..2.0));
        case.expect(residual.values.to_array());
        case.expect(residual.variances.to_array());
        case.expect([residual.arc, residual.coupling, residual.chi2]);
        state.update(&residual);
        case.expect_state(&state);
    });
}

#[test]
fn the_next_surface() {
    compare(&probes::PROBE_NEXT_SURFACE, NOTHING_MORE, |case| {
        let mut state = track(case);
        // A fit that has failed must come to no surface.
        let has_failed = case.uniform(0.0..1.0) < 0.05;
        if has_failed {
            state.qopt = f32::NAN;
        }
        case.input_state(state);
        let (surface, arc) = Cursor::new(case.medium, &state, NONE, case.draw_sign()).next(case.medium, &state);
        assert!(!has_failed || surface == NONE);
        case.expect([surface as i32 as f32, arc]);
    });
}

#[test]
fn the_way_to_the_beam() {
    compare(&probes::PROBE_TRAVEL, NOTHING_MORE, |case| {
        let mut state = input_track(case);
        let mut cursor = Cursor::new(case.medium, &state, NONE, case.input(INWARDS));
        cursor.travel_to_beam(case.medium, &mut state);
        assert!(state.position.xy().length() < 20.0, "{state:?}");
        case.expect_state(&state);
    });
}
