//! The numbers behind the plots of a report, by the user's criteria. They add up over events in any order.

use std::collections::BTreeMap;

use bevy_ecs::prelude::Resource;
use helixa_core::table::Table;
use helixa_io::as_base64;
use helixa_io::events::truth::Quantity;
use helixa_sim::truth::{PROMPT, Particle};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::binned::{Binned, Variable};
use super::criteria::Criteria;
use super::figures::CRITERIA_EFFICIENCY;
use super::residuals::{Residuals, Sample};
use super::tally::{Share, Tally};
use super::verdicts::Verdicts;
use super::vertices::VertexVerdicts;
use super::view::EventView;

/// What is summed in bins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rate {
    Efficiency,
    Fakes(Placing),
    Duplicates(Placing),
    VertexEfficiency,
    VertexFakes,
    VerticesPerEvent,
}

/// Whose pT, eta and phi put a track into a bin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Placing {
    Fitted,
    /// Those of the particle that made most of its hits. Seeds and bare lists of hits have no others.
    Leading,
}

/// The fit of a found, prompt particle.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Fit {
    #[serde(with = "as_base64::one")]
    pub pt: f32,
    #[serde(with = "as_base64::one")]
    pub eta: f32,
    /// Whether the particle is selected, if one leaves out the demand on its pT, and that on its eta.
    pub counts_against: [bool; 2],
    #[serde(with = "as_base64::one")]
    pub residuals: Residuals,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct VertexFit {
    pub tracks: usize,
    #[serde(with = "as_base64::one")]
    pub z_mm: f32,
    #[serde(with = "as_base64::one")]
    pub pull: f32,
}

#[derive(Clone, Debug, Default, Resource, Serialize, Deserialize)]
pub struct Study {
    /// This and `is_of_seeds` are set by [`merged`](Self::merged).
    #[serde(skip)]
    pub criteria: Criteria,
    /// Whether seeds stand in for tracks.
    pub is_of_seeds: bool,
    pub events: u64,
    pub efficiency: Share,
    pub fakes: Share,
    pub duplicates: Share,
    /// The particles that are left after each of the criteria's demands in turn.
    pub selection_flow: [u64; 7],
    #[serde(serialize_with = "rates_as_pairs", deserialize_with = "rates_from_pairs")]
    rates: Rates,
    pub fits: Sample<Fit>,
    pub vertex_fits: Sample<VertexFit>,
}

type Rates = BTreeMap<(Rate, Variable), Binned>;

/// The keys of a JSON object must be strings, so the rates are stored as a list of pairs.
fn rates_as_pairs<S: Serializer>(rates: &Rates, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rates)
}

fn rates_from_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rates, D::Error> {
    Vec::deserialize(deserializer).map(Rates::from_iter)
}

impl Study {
    pub fn rate(&self, rate: Rate, variable: Variable) -> Option<&Binned> {
        self.rates.get(&(rate, variable))
    }

    /// Nothing is added where the truth does not give the place `at`, which is then NaN.
    fn fill(&mut self, rate: Rate, variable: Variable, at: f32, value: impl Into<u64>) {
        if let Some(bin) = variable.bin(at) {
            self.rates.entry((rate, variable)).or_default().add(bin, value.into());
        }
    }

    pub(super) fn add(&mut self, view: &EventView, criteria: &Criteria, vertices: Option<&VertexVerdicts>) {
        let verdicts = view.known.judge(criteria, view.candidates());
        let pile_up = view.pile_up().map_or(f32::NAN, |count| count as f32);
        self.events += 1;
        if criteria.needs_among(view.unknown).is_empty() {
            self.add_particles(view, criteria, &verdicts, pile_up);
        }
        self.add_tracks(view, &verdicts, pile_up);
        if let Some(vertices) = vertices {
            self.add_vertices(view, vertices, pile_up);
        }
    }

    fn add_particles(&mut self, view: &EventView, criteria: &Criteria, verdicts: &Verdicts, pile_up: f32) {
        let beam = view.known.beam;
        let first_track = view.tracks.event(view.known.event).start;
        let relaxed = PARTICLE_VARIABLES.map(|variable| criteria.against(variable));
        for (particle, verdict) in view.known.all_particles().zip(&verdicts.particles) {
            let is_found = verdict.track.is_some();
            let passed = criteria.passes(&particle, beam).into_iter().take_while(|&passes| passes).count();
            self.selection_flow[..passed].iter_mut().for_each(|count| *count += 1);
            if verdict.is_selected {
                self.efficiency.judge(is_found);
                self.fill(Rate::Efficiency, Variable::PileUp, pile_up, is_found);
            }
            let is_in_plot = relaxed.each_ref().map(|criteria| criteria.selects(&particle, beam));
            for ((variable, at), is_in_plot) in coordinates(&particle, beam).zip(is_in_plot) {
                if is_in_plot {
                    self.fill(Rate::Efficiency, variable, at, is_found);
                }
            }
            let counts_against = [is_in_plot[0], is_in_plot[1]];
            if let Some(track) = verdict.track
                && view.has_fits()
                && particle.origin == PROMPT
                && counts_against.contains(&true)
            {
                let residuals = Residuals::of(&view.tracks.row(first_track + track), &particle, beam);
                let fit = Fit { pt: particle.pt, eta: particle.eta, counts_against, residuals };
                self.fits.add([particle.phi, particle.eta], fit);
            }
        }
    }

    fn add_tracks(&mut self, view: &EventView, verdicts: &Verdicts, pile_up: f32) {
        let known = &view.known;
        let tracks = view.tracks;
        for (row, verdict) in (tracks.event(known.event).start..).zip(&verdicts.tracks) {
            let is_fake = verdict.particle.is_none();
            self.fakes.judge(is_fake);
            self.duplicates.judge(verdict.is_duplicate);
            let mut fill = |placing, variable, at| {
                self.fill(Rate::Fakes(placing), variable, at, is_fake);
                self.fill(Rate::Duplicates(placing), variable, at, verdict.is_duplicate);
            };
            fill(Placing::Leading, Variable::PileUp, pile_up);
            if let Some(leading) = verdict.leading {
                for (variable, at) in coordinates(&known.particle(leading), known.beam) {
                    fill(Placing::Leading, variable, at);
                }
            }
            if view.has_fits() {
                fill(Placing::Fitted, Variable::Pt, tracks.pt[row]);
                fill(Placing::Fitted, Variable::Eta, tracks.eta[row]);
                fill(Placing::Fitted, Variable::Phi, tracks.phi[row]);
            }
        }
    }

    fn add_vertices(&mut self, view: &EventView, verdicts: &VertexVerdicts, pile_up: f32) {
        self.fill(Rate::VerticesPerEvent, Variable::PileUp, pile_up, verdicts.count as u64);
        for vertex in &verdicts.vertices {
            self.fill(Rate::VertexFakes, Variable::PileUp, pile_up, vertex.is_fake);
            self.fill(Rate::VertexFakes, Variable::Multiplicity, vertex.tracks as f32, vertex.is_fake);
            if let Some([z_mm, pull]) = vertex.residual {
                self.vertex_fits.add([z_mm, pull], VertexFit { tracks: vertex.tracks, z_mm, pull });
            }
        }
        let knows_visibility = view.knows(Quantity::ProductionXy) && view.knows(Quantity::Layers);
        for collision in &verdicts.collisions {
            self.fill(Rate::VertexEfficiency, Variable::PileUp, pile_up, collision.is_found);
            if knows_visibility {
                let visible = collision.visible_particles as f32;
                self.fill(Rate::VertexEfficiency, Variable::Multiplicity, visible, collision.is_found);
            }
        }
    }

    /// The result is the same in whatever parts the events were added.
    pub fn merged(criteria: Criteria, is_of_seeds: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut whole = Self { criteria, is_of_seeds, ..Self::default() };
        for part in parts {
            whole.events += part.events;
            whole.efficiency.merge(part.efficiency);
            whole.fakes.merge(part.fakes);
            whole.duplicates.merge(part.duplicates);
            whole.selection_flow.iter_mut().zip(part.selection_flow).for_each(|(total, more)| *total += more);
            part.rates.iter().for_each(|(&key, binned)| whole.rates.entry(key).or_default().merge(binned));
            whole.fits.merge(part.fits);
            whole.vertex_fits.merge(part.vertex_fits);
        }
        whole
    }
}

impl Tally {
    /// Adds the figures by the user's criteria, which are printed only if they were asked for.
    pub fn add_totals(&mut self, study: &Study) {
        self.set_share(CRITERIA_EFFICIENCY, study.efficiency);
        self.set_share("criteria_fake", study.fakes);
        self.set_share("criteria_duplicate", study.duplicates);
        self.criteria = Some(study.criteria.clone());
    }
}

const PARTICLE_VARIABLES: [Variable; 4] = [Variable::Pt, Variable::Eta, Variable::Phi, Variable::Radius];

/// A particle's value of each of [`PARTICLE_VARIABLES`].
fn coordinates(particle: &Particle, [x, y]: [f32; 2]) -> impl Iterator<Item = (Variable, f32)> + use<> {
    let radius = (particle.vx - x).hypot(particle.vy - y);
    PARTICLE_VARIABLES.into_iter().zip([particle.pt, particle.eta, particle.phi, radius])
}
