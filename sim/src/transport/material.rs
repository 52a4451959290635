//! A group of particles crosses material.

use fearless_simd::Simd;
use helixa_shaders::simulation::apparatus::Absorber;
use helixa_shaders::simulation::charged::{Passage, enter_material, leave_material};
use helixa_shaders::simulation::maths::NOTHING;
use helixa_shaders::simulation::matter::{draw_kept_after_radiation, has_hard_transfer, with_hard_transfer};

use super::Group;
use crate::lanes::{Block, LANES, lanes_other_than, set_bits};
use crate::model::Model;

/// Working memory.
#[derive(Default)]
pub struct Material {
    absorbers: Block<Absorber>,
    passages: Block<Passage>,
}

impl Material {
    /// Each lane has the index of its absorber, or `NOTHING`.
    #[inline(always)]
    pub fn cross<S: Simd>(&mut self, simd: S, model: &Model, group: &mut Group, indices: &[u32; LANES]) {
        if lanes_other_than(simd, indices, NOTHING) == 0 {
            return;
        }
        self.absorbers.gather(simd, &model.absorbers, &indices.map(|index| if index == NOTHING { 0 } else { index }));
        let mut radiators = [0; LANES];
        enter(model, group, &self.absorbers, indices, &mut self.passages, &mut radiators);
        while add_hard_transfers(&mut self.passages) {}
        let mut kept = [1.0; LANES];
        for lane in set_bits(lanes_other_than(simd, &radiators, 0)) {
            let Passage { mut random, radiator, .. } = self.passages.get(lane);
            kept[lane] = draw_kept_after_radiation(&mut random, radiator);
        }
        leave(group, indices, &self.passages, &kept);
    }
}

#[inline(always)]
fn enter(
    model: &Model,
    group: &mut Group,
    absorbers: &Block<Absorber>,
    indices: &[u32; LANES],
    passages: &mut Block<Passage>,
    radiators: &mut [u32; LANES],
) {
    let apparatus = model.in_registers();
    for lane in 0..LANES {
        let (birth, incidence) = (group.births.get(lane), group.arrivals.get(lane).incidence);
        let mut flight = group.flights.get(lane);
        let mut passage = Passage::default();
        if indices[lane] != NOTHING {
            passage = enter_material(&apparatus, &birth, &mut flight, &absorbers.get(lane), indices[lane], incidence);
        }
        group.flights.set(lane, flight);
        passages.set(lane, passage);
        radiators[lane] = u32::from(passage.radiator > 0.0);
    }
}

/// Adds one transfer in each lane that has one. Returns whether any lane has another.
#[inline(always)]
fn add_hard_transfers(passages: &mut Block<Passage>) -> bool {
    let mut has_more = false;
    for lane in 0..LANES {
        let mut passage = passages.get(lane);
        if has_hard_transfer(&passage.loss) {
            passage.loss = with_hard_transfer(&mut passage.random, passage.loss);
        }
        passages.set(lane, passage);
        has_more |= has_hard_transfer(&passage.loss);
    }
    has_more
}

#[inline(always)]
fn leave(group: &mut Group, indices: &[u32; LANES], passages: &Block<Passage>, kept: &[f32; LANES]) {
    for lane in 0..LANES {
        let mut flight = group.flights.get(lane);
        if indices[lane] != NOTHING {
            leave_material(&group.births.get(lane), &mut flight, passages.get(lane).loss.sum, kept[lane]);
        }
        group.flights.set(lane, flight);
    }
}
