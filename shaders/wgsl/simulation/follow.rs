//! Follows one particle from its production, and adds whatever it makes.

use super::apparatus::Apparatus;
use super::charged::{FLIES_ON, GAS_SLICE_MM, fly_one_step};
use super::flight::{Flight, position_of};
use super::history::{Birth, History, PROMPT_MM};
use super::maths::{ENDLESS, NOTHING, direction_of};
use super::neutral::follow_neutral;
use super::random::{Random, draw_exponential, draw_uniform, stream};
use super::reactions::{DECAYS, DECAYS_PROMPTLY, Ending, VANISHES, add_products, is_hadron};

/// The flight of the particle in this row, before it has begun.
#[inline(always)]
pub fn not_yet_begun(particle: u32) -> Flight {
    Flight { particle, ..Flight::default() }
}

/// Draws how far the particle will get.
#[inline(always)]
fn begin_flight(
    apparatus: &impl Apparatus,
    history: &impl History,
    random: &mut Random,
    birth: &Birth,
    particle: u32,
) -> Flight {
    let kind = apparatus.kind(birth.kind);
    let momentum = birth.momentum.length();
    let mut to_decay = ENDLESS;
    if birth.planned != NOTHING {
        to_decay = history.recorded(birth.event, birth.planned).flight;
    } else if kind.modes > 0 {
        to_decay = draw_exponential(random) * kind.ctau * momentum / birth.mass;
    }
    let mut to_reaction = ENDLESS;
    if birth.charge != 0 && apparatus.effects().nuclear_interactions != 0 && is_hadron(birth.pdg) {
        to_reaction = draw_exponential(random);
    }
    let mut to_gas_slice = 0.0;
    if apparatus.has_chamber() {
        to_gas_slice = GAS_SLICE_MM * draw_uniform(random);
    }
    Flight {
        to_gas_slice,
        offset: birth.position,
        time: birth.time,
        direction: direction_of(birth.momentum),
        momentum,
        to_decay,
        to_reaction,
        angle_left: apparatus.effects().max_angle,
        last_crossing: NOTHING,
        arrived: birth.surface,
        before: NOTHING,
        particle,
        ..Flight::default()
    }
}

/// How a particle ends that takes no steps through the field. For any other, it is `FLIES_ON`.
#[inline(always)]
fn ending_without_steps(apparatus: &impl Apparatus, random: &mut Random, birth: &Birth, flight: &Flight) -> Ending {
    if flight.to_decay <= PROMPT_MM {
        let position = birth.position + flight.direction * flight.to_decay;
        return Ending {
            how: DECAYS_PROMPTLY,
            position,
            time: birth.time,
            momentum: birth.momentum,
            surface: birth.surface,
        };
    }
    if birth.charge == 0 {
        return follow_neutral(apparatus, random, birth, flight.to_decay);
    }
    let min_pt = apparatus.effects().min_pt;
    let is_too_soft = birth.momentum.truncate().length() < min_pt;
    Ending { how: if is_too_soft { VANISHES } else { FLIES_ON }, ..Ending::default() }
}

/// The surface that a particle has crossed last, if it is still on it.
#[inline(always)]
fn surface_under(flight: &Flight) -> u32 {
    if flight.next_here > 0 { flight.next_here.wrapping_sub(1) } else { flight.arrived }
}

/// Begins the flight of the particle in `row`. Returns how it ends if it takes no steps, and else `FLIES_ON`.
#[inline(always)]
pub fn launch(
    apparatus: &impl Apparatus,
    history: &impl History,
    birth: &Birth,
    flight: &mut Flight,
    row: u32,
) -> Ending {
    let mut random = stream(birth.first_key, birth.second_key);
    *flight = begin_flight(apparatus, history, &mut random, birth, row);
    ending_without_steps(apparatus, &mut random, birth, &*flight)
}

/// The ending of a flight whose last step has ended it in this way.
#[inline(always)]
pub fn ending_of(flight: &Flight, how: u32) -> Ending {
    let surface = if how == DECAYS { NOTHING } else { surface_under(flight) };
    let momentum = flight.direction * flight.momentum;
    Ending { how, position: position_of(flight), time: flight.time, momentum, surface }
}

/// Adds a particle's products, and links it to them and to its hits.
#[inline(always)]
pub fn conclude(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    birth: &Birth,
    flight: &Flight,
    ending: &Ending,
) {
    let mut first_product = birth.first_product;
    if ending.how != VANISHES {
        first_product = add_products(apparatus, history, flight.particle, birth, ending);
    }
    history.set_birth(flight.particle, Birth { first_product, last_crossing: flight.last_crossing, ..*birth });
}

/// Begins a flight if `is_new`, and follows it for at most `max_steps`. Returns whether it has ended.
///
/// The result does not depend on where a flight is interrupted.
#[inline(always)]
pub fn follow_particle(
    apparatus: &impl Apparatus,
    history: &mut impl History,
    flight: &mut Flight,
    is_new: bool,
    max_steps: u32,
) -> bool {
    let row = flight.particle;
    let birth = history.birth(row);
    let mut ending = Ending { how: FLIES_ON, ..Ending::default() };
    if is_new {
        ending = launch(apparatus, history, &birth, flight, row);
    }
    if ending.how == FLIES_ON {
        let mut how = FLIES_ON;
        let mut steps = 0u32;
        while how == FLIES_ON && steps < max_steps {
            how = fly_one_step(apparatus, history, &birth, flight);
            steps += 1;
        }
        if how == FLIES_ON {
            return false;
        }
        ending = ending_of(&*flight, how);
    }
    conclude(apparatus, history, &birth, &*flight, &ending);
    true
}
