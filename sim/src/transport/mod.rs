//! The CPU's twin of `transport.wgsl`: many charged particles take each part of a step together.
//!
//! That fills the vector registers, and lets their reads of the detector's grids wait for memory at the same time.

mod material;
mod search;

use fearless_simd::Simd;
use helixa_shaders::simulation::apparatus::{
    Apparatus, DIPOLE_FIELD, GRID_FIELD, MAPPED_FIELD, SOLENOID_FIELD, UNIFORM_FIELD,
};
use helixa_shaders::simulation::charged::{
    FLIES_ON, absorber_at, can_fly, draw_crossing, element_at, ending_in_material, ending_on_arrival,
};
use helixa_shaders::simulation::chord::{Chord, chord_of};
use helixa_shaders::simulation::flight::Flight;
use helixa_shaders::simulation::follow::{conclude, ending_of, launch};
use helixa_shaders::simulation::history::{Birth, Crossing, History};
use helixa_shaders::simulation::intersect::Search;
use helixa_shaders::simulation::maths::NOTHING;
use helixa_shaders::simulation::navigate::{Extent, extent_of};
use helixa_shaders::simulation::reactions::VANISHES;
use helixa_shaders::simulation::step::{Arrival, Plan, finish_step, plan_step, search_along, search_gas};

use self::material::Material;
use self::search::Searches;
use crate::history::EventHistory;
use crate::lanes::{Block, LANES, consecutive, first_lanes, lanes_other_than, set_bits, vectorised};
use crate::model::{InRegisters, Model};

/// This many particles are in flight at once. The state of more would not stay in a core's cache.
const MOST_FLIGHTS: usize = 512;

/// The particles of one block of lanes.
#[derive(Clone, Default)]
struct Group {
    births: Block<Birth>,
    flights: Block<Flight>,
    plans: Block<Plan>,
    arrivals: Block<Arrival>,
    /// How each path has ended in this step, or `FLIES_ON`.
    endings: [u32; LANES],
}

/// The particles in flight. The memory is kept from event to event.
#[derive(Default)]
pub struct Transport {
    groups: Vec<Group>,
    /// The particles are in the first lanes of the groups. The other lanes are computed too, and mean nothing.
    in_flight: usize,
    /// The lanes whose particles have ended, in ascending order.
    vacant: Vec<usize>,
    searches: Searches,
    material: Material,
}

impl Transport {
    /// Follows every particle of the history. Products are appended to its births, and are followed too.
    pub fn follow_all(&mut self, model: &Model, history: &mut EventHistory) {
        self.groups.resize(MOST_FLIGHTS / LANES, Group::default());
        let mut unborn = 0;
        loop {
            self.fill_lanes(model, history, &mut unborn);
            if self.in_flight == 0 {
                return;
            }
            self.plan_steps(model);
            self.search_gas(model);
            self.searches.search_shells(model, self.in_flight);
            self.finish_steps(model, history);
            self.conclude_ended(model, history);
        }
    }

    /// Starts particles from the row `unborn` on, and leaves no vacant lane among those in flight.
    #[inline(never)]
    fn fill_lanes(&mut self, model: &Model, history: &mut EventHistory, unborn: &mut u32) {
        while (*unborn as usize) < history.lists.births.len() && self.in_flight - self.vacant.len() < MOST_FLIGHTS {
            let birth = history.birth(*unborn);
            let mut flight = Flight::default();
            let mut ending = launch(model, history, &birth, &mut flight, *unborn);
            *unborn += 1;
            if ending.how == FLIES_ON && !can_fly(model, &flight) {
                ending.how = VANISHES;
            }
            if ending.how != FLIES_ON {
                conclude(model, history, &birth, &flight, &ending);
                continue;
            }
            let place = self.vacant.pop().unwrap_or(self.in_flight);
            self.in_flight = self.in_flight.max(place + 1);
            self.put(place, birth, flight);
        }
        while let Some(place) = self.vacant.pop() {
            self.in_flight -= 1;
            let (last, lane) = (&self.groups[self.in_flight / LANES], self.in_flight % LANES);
            self.put(place, last.births.get(lane), last.flights.get(lane));
        }
    }

    #[inline(always)]
    fn put(&mut self, place: usize, birth: Birth, flight: Flight) {
        let group = &mut self.groups[place / LANES];
        group.births.set(place % LANES, birth);
        group.flights.set(place % LANES, flight);
    }

    #[inline(never)]
    fn plan_steps(&mut self, model: &Model) {
        match model.field_kind {
            UNIFORM_FIELD => self.plan_steps_in::<UNIFORM_FIELD>(model),
            SOLENOID_FIELD => self.plan_steps_in::<SOLENOID_FIELD>(model),
            MAPPED_FIELD => self.plan_steps_in::<MAPPED_FIELD>(model),
            DIPOLE_FIELD => self.plan_steps_in::<DIPOLE_FIELD>(model),
            _ => self.plan_steps_in::<GRID_FIELD>(model),
        }
    }

    fn plan_steps_in<const FIELD: u32>(&mut self, model: &Model) {
        let groups = &mut self.groups[..self.in_flight.div_ceil(LANES)];
        let mut begun = Begun::default();
        self.searches.make_room(MOST_FLIGHTS);
        vectorised!(simd => for (index, group) in groups.iter_mut().enumerate() {
            plan_lanes(&InRegisters { field_kind: FIELD, ..model.in_registers() }, group, &mut begun);
            self.searches.begin(simd, index, &begun);
        });
    }

    /// A sector has so few surfaces that it is searched for one particle at a time.
    #[inline(never)]
    fn search_gas(&mut self, model: &Model) {
        if !model.has_chamber() {
            return;
        }
        for (place, search) in self.searches.rows[..self.in_flight].iter_mut().enumerate() {
            let (group, lane) = (&mut self.groups[place / LANES], place % LANES);
            let sector = group.plans.get(lane).sector;
            if sector != NOTHING {
                let nearby_row = search_gas(model, search, sector, group.flights.get(lane).nearby_row);
                group.flights.update(lane, |flight| flight.nearby_row = nearby_row);
            }
        }
    }

    #[inline(never)]
    fn finish_steps(&mut self, model: &Model, history: &mut EventHistory) {
        match model.field_kind {
            UNIFORM_FIELD => self.move_particles::<UNIFORM_FIELD>(model),
            SOLENOID_FIELD => self.move_particles::<SOLENOID_FIELD>(model),
            MAPPED_FIELD => self.move_particles::<MAPPED_FIELD>(model),
            DIPOLE_FIELD => self.move_particles::<DIPOLE_FIELD>(model),
            _ => self.move_particles::<GRID_FIELD>(model),
        }
        let groups = &mut self.groups[..self.in_flight.div_ceil(LANES)];
        let mut crossings = Block::default();
        vectorised!(simd => for (index, group) in groups.iter_mut().enumerate() {
            let in_flight = first_lanes(self.in_flight - index * LANES);
            let arrived = in_flight & !lanes_other_than(simd, &group.endings, FLIES_ON);
            let (mut elements, mut absorbers) = ([NOTHING; LANES], [NOTHING; LANES]);
            for lane in set_bits(arrived) {
                let arrival = group.arrivals.get(lane);
                elements[lane] = element_at(model, &arrival);
                absorbers[lane] = absorber_at(model, &group.flights.get(lane), &arrival);
            }
            record_hits(simd, model, history, group, elements, &mut crossings);
            self.material.cross(simd, model, group, &absorbers);
            decide_endings(model, group);
            let ended = in_flight & lanes_other_than(simd, &group.endings, FLIES_ON);
            self.vacant.extend(set_bits(ended).map(|lane| index * LANES + lane));
        });
    }

    fn move_particles<const FIELD: u32>(&mut self, model: &Model) {
        let groups = &mut self.groups[..self.in_flight.div_ceil(LANES)];
        let mut found = Block::default();
        vectorised!(simd => for (group, rows) in groups.iter_mut().zip(self.searches.rows.as_chunks::<LANES>().0) {
            found.gather(simd, rows, &consecutive(0, LANES));
            move_lanes(&InRegisters { field_kind: FIELD, ..model.in_registers() }, group, &found);
        });
    }

    #[inline(never)]
    fn conclude_ended(&mut self, model: &Model, history: &mut EventHistory) {
        for &place in &self.vacant {
            let (group, lane) = (&self.groups[place / LANES], place % LANES);
            let flight = group.flights.get(lane);
            conclude(model, history, &group.births.get(lane), &flight, &ending_of(&flight, group.endings[lane]));
        }
    }
}

/// What the search for surfaces needs to know of a group's steps.
#[derive(Default)]
struct Begun {
    searches: Block<Search>,
    chords: Block<Chord>,
    extents: Block<Extent>,
}

#[inline(always)]
fn plan_lanes(apparatus: &impl Apparatus, group: &mut Group, begun: &mut Begun) {
    for lane in 0..LANES {
        let flight = group.flights.get(lane);
        let plan = plan_step(apparatus, &group.births.get(lane), &flight);
        let chord = chord_of(plan.heading.position, plan.stride.displacement);
        group.plans.set(lane, plan);
        begun.searches.set(lane, search_along(&plan, &flight));
        begun.chords.set(lane, chord);
        begun.extents.set(lane, extent_of(apparatus, &chord));
    }
}

#[inline(always)]
fn move_lanes(apparatus: &impl Apparatus, group: &mut Group, found: &Block<Search>) {
    for lane in 0..LANES {
        let (birth, plan) = (group.births.get(lane), group.plans.get(lane));
        let mut flight = group.flights.get(lane);
        let arrival = finish_step(apparatus, &birth, &mut flight, &plan, &found.get(lane));
        group.flights.set(lane, flight);
        group.arrivals.set(lane, arrival);
        group.endings[lane] = ending_on_arrival(apparatus, &flight, &arrival);
    }
}

#[inline(always)]
fn draw_crossings(model: &Model, group: &Group, elements: &mut [u32; LANES], crossings: &mut Block<Crossing>) {
    let apparatus = model.in_registers();
    for (lane, element) in elements.iter_mut().enumerate() {
        let (birth, flight) = (group.births.get(lane), group.flights.get(lane));
        let crossing = draw_crossing(&apparatus, &birth, &flight, *element, &group.arrivals.get(lane));
        crossings.set(lane, crossing);
        *element = crossing.element;
    }
}

#[inline(always)]
fn record_hits<S: Simd>(
    simd: S,
    model: &Model,
    history: &mut EventHistory,
    group: &mut Group,
    mut elements: [u32; LANES],
    crossings: &mut Block<Crossing>,
) {
    draw_crossings(model, group, &mut elements, crossings);
    for lane in set_bits(lanes_other_than(simd, &elements, NOTHING)) {
        let row = history.add_crossing(crossings.get(lane));
        group.flights.update(lane, |flight| {
            flight.last_crossing = row;
            flight.hits += 1;
        });
    }
}

#[inline(always)]
fn decide_endings(model: &Model, group: &mut Group) {
    let apparatus = model.in_registers();
    for lane in 0..LANES {
        let flight = group.flights.get(lane);
        let mut how = group.endings[lane];
        if how == FLIES_ON {
            how = ending_in_material(&flight);
        }
        if how == FLIES_ON && !can_fly(&apparatus, &flight) {
            how = VANISHES;
        }
        group.endings[lane] = how;
    }
}
