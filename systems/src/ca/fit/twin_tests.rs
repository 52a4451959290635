//! The fit's functions in WGSL against the same on SIMD lanes, which are written twice.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use glam::{Vec2, Vec3Swizzles};
use helixa_shaders::ca::fit as probes;

use super::filter::{Filter, Solution};
use super::helix::Circle;
use super::material::Scattering;
use super::{Fitting, PassivePart};
use crate::physics::lanes::{Floats, Vector};
use crate::physics::probe::{Case, Give, compare};

const PASSIVES: [PassivePart; 2] = [
    PassivePart { is_cylinder: 1, position: 50.0, low: -100.0, high: 120.0, material: 0.01, energy_loss: 0.002 },
    PassivePart { is_cylinder: 0, position: 10.0, low: 20.0, high: 70.0, material: 0.03, energy_loss: 0.002 },
];

const GIVE: Give = |launch| launch.constant("fitting", &fitting()).list("passives", &PASSIVES);

fn fitting() -> Fitting {
    Fitting {
        bending: 1.1e-3,
        radiation_lengths_per_mm: 4e-4,
        uniform_share: 0.7,
        mass2: 0.02,
        min_inverse_pt: 0.05,
        ..Fitting::default()
    }
}

fn draw<S: Simd>(simd: S, case: &mut Case, range: std::ops::Range<f32>) -> Floats<S> {
    Floats::splat(simd, case.draw(range))
}

fn input<S: Simd>(simd: S, case: &mut Case, point: Vec2) -> Vector<S> {
    case.input2(point).to_array().map(|value| Floats::splat(simd, value))
}

fn expect<S: Simd>(case: &mut Case, blocks: &[Floats<S>]) {
    case.expect(blocks.iter().map(|block| block[0]));
}

fn circle<S: Simd>(simd: S, case: &mut Case) {
    let [first, middle, last, near] = case.helix([30.0, 90.0, 160.0, 120.0]).map(|point| point.xy());
    let circle = Circle::through(input(simd, case, first), input(simd, case, middle), input(simd, case, last));
    let beside = near + Vec2::new(case.uniform(-9.0..9.0), case.uniform(-9.0..9.0));
    let place = circle.place(input(simd, case, beside));
    expect(case, &[circle.curvature, place.arc, place.offset, place.off_plane]);
    expect(case, &place.local);
    expect(case, &place.tangent);
}

fn scattering<S: Simd>(simd: S, case: &mut Case) {
    let track = Scattering::new(&fitting(), draw(simd, case, -8e-3..8e-3), draw(simd, case, -4.0..4.0));
    let variance = track.scattering_variance(draw(simd, case, 0.0..0.2));
    let in_surface = track.in_surface(draw(simd, case, 0.0..0.05), draw(simd, case, -1.0..1.0));
    let in_uniform = track.in_uniform(&fitting(), draw(simd, case, -100.0..100.0));
    expect(case, &[variance, in_surface, in_uniform]);

    let part = &PASSIVES[case.draw_index(PASSIVES.len())];
    let outer = [draw(simd, case, 40.0..100.0), draw(simd, case, -50.0..200.0)];
    let inner = [draw(simd, case, 0.0..40.0), draw(simd, case, -50.0..50.0)];
    // The share means nothing for a track that misses the part.
    let crossing = track.in_passive(part, outer, inner).filter(|[_, variance]| variance[0] > 0.0);
    expect(case, &crossing.unwrap_or([Floats::splat(simd, 0.0); 2]));
}

fn filter<S: Simd>(simd: S, case: &mut Case) {
    let bends = case.uniform(0.0..1.0) < 0.7;
    case.input(bends.into());
    let mut filter = Filter::new(simd, bends);
    for hits_left in (1..=case.draw(5.0..9.0) as usize).rev() {
        filter.measure(draw(simd, case, -0.1..0.1), draw(simd, case, 1e3..1e4));
        filter.scatter(draw(simd, case, 0.0..1e-5));
        filter.step_back(draw(simd, case, 20.0..60.0));
        // A case has room for the numbers of only two detailed steps.
        if bends && hits_left <= 2 {
            filter.straggle(draw(simd, case, 0.0..1e-10));
            filter.deflect(draw(simd, case, 20.0..60.0), draw(simd, case, -1e-5..1e-5));
            let [length, curvature, swing] = [20.0..60.0, -1e-3..1e-3, 0.0..2e-5].map(|range| draw(simd, case, range));
            filter.step_along(length, curvature, swing, [draw(simd, case, 0.8..1.2), draw(simd, case, 0.8..1.2)]);
        }
    }
    let Solution { u, m, k, uu, um, uk, mm, mk, kk } = filter.solve();
    expect(case, &[filter.chi2, u, m, k, uu, um, uk, mm, mk, kk]);
}

#[test]
fn the_reference_circle() {
    compare(&probes::PROBE_CIRCLE, GIVE, |case| dispatch!(Level::new(), simd => circle(simd, case)));
}

#[test]
fn the_scattering() {
    compare(&probes::PROBE_SCATTERING, GIVE, |case| dispatch!(Level::new(), simd => scattering(simd, case)));
}

#[test]
fn the_least_squares_filter() {
    compare(&probes::PROBE_FILTER, GIVE, |case| dispatch!(Level::new(), simd => filter(simd, case)));
}
