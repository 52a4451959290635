//! The stage that counts a scan's figures for a chain that ends with seeds, which `evaluate` has no stage for.

use bevy_ecs::prelude::{Res, ResMut, Resource};
use helixa_core::hits::HitIds;
use helixa_core::results::Seeds;
use helixa_core::schedule::{On, Plugin, Reads};
use helixa_core::table::Table;
use helixa_sim::truth::{Particles, Truth};

use super::Figures;
use crate::evaluate::{Criteria, TruthView, beam_line};

#[derive(Resource)]
struct Rules {
    beam: [f32; 2],
    criteria: Criteria,
}

/// Adds the seeds of each simulated event to its slot's [`Figures`].
pub fn seed_counter(criteria: Criteria) -> Plugin {
    Plugin::new("count_seeds", move |setup| {
        let beam = beam_line(&setup.detector.description);
        setup.resource(Rules { beam, criteria: criteria.clone() }).resource(Figures::default()).cpu_system(count_seeds)
    })
}

fn count_seeds(
    _: On,
    rules: Res<Rules>,
    mut figures: ResMut<Figures>,
    ids: Reads<HitIds>,
    truth: Reads<Truth>,
    particles: Reads<Particles>,
    seeds: Reads<Seeds>,
) {
    for event in 0..ids.events() {
        let known = TruthView::simulated(event, rules.beam, &ids, &truth, &particles);
        let hits: Vec<_> =
            seeds.event(event).map(|row| [seeds.bottom[row], seeds.middle[row], seeds.top[row]]).collect();
        figures.add(&Figures::of_event(&known.judge(&rules.criteria, hits.iter().map(|hits| &hits[..]))));
    }
}
