//! A neutral particle flies straight, so all that it crosses is known at once.
//!
//! Each piece of material on its line is given an independent chance of a reaction, and the nearest reaction happens.

use glam::{Vec2, Vec3};

use super::apparatus::{Apparatus, SmoothShell};
use super::chord::{chord_of, spans_inside};
use super::history::Birth;
use super::maths::{NOTHING, direction_of, greater, lesser, logarithm, quotient};
use super::random::{Random, draw_exponential, draw_uniform};
use super::reactions::{
    CONVERSIONS_PER_RADIATION_LENGTH, DECAYS, Ending, PHOTON, REACTS, VANISHES, is_hadron, nuclear_cross_section,
};
use super::world::{LEAST_COSINE, flight_time, is_in_world, longest_line};

/// A surface closer than this is the one on which the particle was made.
const PRODUCTION_SURFACE_MM: f32 = 1e-2;

/// The particle's line, and the nearest decay or reaction on it so far.
#[derive(Clone, Copy, Debug)]
struct Line {
    start: Vec3,
    direction: Vec3,
    /// The mean free paths per radiation length, and per nuclear interaction length.
    rates: Vec2,
    length: f32,
    how: u32,
    surface: u32,
}

/// Gives a thin shell at this length its chance of a reaction. On a tube, `root` is that of the equation for the length.
#[inline(always)]
fn try_crossing(random: &mut Random, line: &mut Line, shell: &SmoothShell, surface: u32, length: f32, root: f32) {
    let point = line.start + line.direction * length;
    let coordinate2 = point.truncate().length_squared();
    let is_on_tube = point.z >= shell.ends.x && point.z <= shell.ends.y;
    let is_on_plate = coordinate2 >= shell.ends.x * shell.ends.x && coordinate2 <= shell.ends.y * shell.ends.y;
    let is_inside = if shell.is_tube != 0 { is_on_tube } else { is_on_plate };
    if is_inside {
        let on_tube = quotient(root, (coordinate2 * (1.0 + shell.slope * shell.slope)).sqrt());
        let cosine = if shell.is_tube != 0 { on_tube } else { line.direction.z.abs() };
        let at_normal_incidence = line.rates.dot(Vec2::new(shell.radiation_lengths, shell.interaction_lengths));
        let mean_free_paths = at_normal_incidence / greater(cosine, LEAST_COSINE);
        let chance = draw_uniform(random);
        // The first test spares most particles the logarithm.
        if chance < mean_free_paths && -logarithm(1.0 - chance) < mean_free_paths {
            line.length = length;
            line.how = REACTS;
            line.surface = surface;
        }
    }
}

#[inline(always)]
fn is_on_the_way(line: &Line, length: f32) -> bool {
    length > PRODUCTION_SURFACE_MM && length < line.length
}

#[inline(always)]
fn try_shells(apparatus: &impl Apparatus, random: &mut Random, line: &mut Line) {
    let volume = apparatus.volume();
    let outwards = line.start.truncate().dot(line.direction.truncate());
    let sin2_theta = line.direction.truncate().length_squared();
    let inverse_cos = quotient(1.0, line.direction.z);
    let start_r2 = line.start.truncate().length_squared();
    for index in 0..volume.shells {
        let shell = apparatus.smooth_shell(index);
        let surface = if index < volume.passives { volume.modules + index } else { NOTHING };
        let mut lengths = Vec2::new(0.0, (shell.position - line.start.z) * inverse_cos);
        let mut root = 0.0;
        if shell.is_tube != 0 {
            // The wall's radius changes along the line, by `widening` for each mm.
            let wall = shell.position + shell.slope * (line.start.z - shell.ends.x);
            let widening = shell.slope * line.direction.z;
            let quadratic = sin2_theta - widening * widening;
            let projection = outwards - wall * widening;
            let square = projection * projection - quadratic * (start_r2 - wall * wall);
            root = greater(square, 0.0).sqrt();
            let scale = if square > 0.0 { quotient(1.0, quadratic) } else { 0.0 };
            lengths = Vec2::new(-root - projection, root - projection) * scale;
        }
        if is_on_the_way(&*line, lengths.x) {
            try_crossing(random, line, shell, surface, lengths.x, root);
        }
        if is_on_the_way(&*line, lengths.y) {
            try_crossing(random, line, shell, surface, lengths.y, root);
        }
    }
}

/// Gives the gas between two lengths its chance of a reaction.
#[inline(always)]
fn try_gas_between(random: &mut Random, line: &mut Line, lengths: Vec2, paths_per_mm: f32) {
    let length = lengths.x + quotient(draw_exponential(random), paths_per_mm);
    if length < lesser(lengths.y, line.length) {
        line.length = length;
        line.how = REACTS;
        line.surface = NOTHING;
    }
}

#[inline(always)]
fn try_gas(apparatus: &impl Apparatus, random: &mut Random, line: &mut Line) {
    let gas = apparatus.gas();
    let nuclear_depth = apparatus.absorber(apparatus.volume().shells).nuclear_depth;
    let paths_per_mm = gas.radiation_lengths_per_mm * (line.rates.x + line.rates.y * nuclear_depth);
    // On a chord of 1 mm, fractions are lengths.
    let chord = chord_of(line.start, line.direction);
    let radii = Vec2::new(gas.inner_radius, gas.outer_radius);
    let spans = spans_inside(&chord, radii, Vec2::new(-gas.drift_length, gas.drift_length), line.length);
    try_gas_between(random, line, spans.approaching, paths_per_mm);
    try_gas_between(random, line, spans.leaving, paths_per_mm);
}

/// Follows a particle that would decay after the length `to_decay`.
#[inline(always)]
pub fn follow_neutral(apparatus: &impl Apparatus, random: &mut Random, birth: &Birth, to_decay: f32) -> Ending {
    let effects = apparatus.effects();
    let momentum = birth.momentum.length();
    let mut rates = Vec2::ZERO;
    if birth.pdg == PHOTON && effects.conversions != 0 && momentum > effects.min_momentum {
        rates.x = CONVERSIONS_PER_RADIATION_LENGTH;
    } else if effects.nuclear_interactions != 0 && is_hadron(birth.pdg) {
        rates.y = nuclear_cross_section(birth.pdg, birth.mass, momentum);
    }
    let reach = longest_line(apparatus);
    let mut line = Line {
        start: birth.position,
        direction: direction_of(birth.momentum),
        rates,
        length: lesser(to_decay, reach),
        how: if to_decay < reach { DECAYS } else { VANISHES },
        surface: NOTHING,
    };
    if rates.x + rates.y > 0.0 {
        try_shells(apparatus, random, &mut line);
        if apparatus.has_chamber() {
            try_gas(apparatus, random, &mut line);
        }
    }
    let position = line.start + line.direction * line.length;
    Ending {
        how: if is_in_world(apparatus, position) { line.how } else { VANISHES },
        position,
        time: birth.time + flight_time(line.length, momentum, birth.mass),
        momentum: birth.momentum,
        surface: line.surface,
    }
}
