//! What the plots of a report are made of, by the user's criteria. It adds up over events, in any order.

use std::collections::BTreeMap;

use bevy_ecs::prelude::Resource;
use helixa_core::table::Table;
use helixa_sim::truth::{PROMPT, Particle};
use serde::{Deserialize, Serialize};

use super::binned::{Binned, Variable};
use super::residuals::{Residuals, Sample};
use super::vertices::VertexVerdicts;
use super::{Criteria, EventView, Share, Verdicts};
use helixa_io::as_base64;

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
    /// This and the next are set by [`merged`](Self::merged).
    #[serde(skip)]
    pub criteria: Criteria,
    /// Seeds stand in for tracks.
    pub is_of_seeds: bool,
    pub events: u64,
    pub efficiency: Share,
    pub fakes: Share,
    pub duplicates: Share,
    /// The particles that are left after each of the criteria's demands in turn.
    pub selection_flow: [u64; 7],
    #[serde(with = "as_pairs")]
    rates: BTreeMap<(Rate, Variable), Binned>,
    pub fits: Sample<Fit>,
    pub vertex_fits: Sample<VertexFit>,
}

/// The keys of a JSON object can only be words.
mod as_pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    type Rates = std::collections::BTreeMap<(super::Rate, super::Variable), super::Binned>;

    pub fn serialize<S: Serializer>(rates: &Rates, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(rates)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Rates, D::Error> {
        Vec::deserialize(deserializer).map(Rates::from_iter)
    }
}

impl Study {
    pub fn rate(&self, rate: Rate, variable: Variable) -> Option<&Binned> {
        self.rates.get(&(rate, variable))
    }

    fn fill(&mut self, rate: Rate, variable: Variable, at: f32, value: impl Into<u64>) {
        if let Some(bin) = variable.bin(at) {
            self.rates.entry((rate, variable)).or_default().add(bin, value.into());
        }
    }

    pub(super) fn add(&mut self, view: &EventView, criteria: &Criteria, vertices: Option<&VertexVerdicts>) {
        let verdicts = view.known.judge(criteria, view.candidates());
        let pile_up = view.collisions() as f32;
        self.events += 1;
        self.add_particles(view, criteria, &verdicts, pile_up);
        self.add_tracks(view, &verdicts, pile_up);
        vertices.into_iter().for_each(|vertices| self.add_vertices(vertices, pile_up));
    }

    fn add_particles(&mut self, view: &EventView, criteria: &Criteria, verdicts: &Verdicts, pile_up: f32) {
        let (beam, first_track) = (view.known.beam, view.tracks.event(view.known.event).start);
        let relaxed = [Variable::Pt, Variable::Eta, Variable::Phi, Variable::Radius].map(|own| criteria.against(own));
        for (particle, verdict) in view.known.all_particles().zip(&verdicts.particles) {
            let passed = criteria.passes(&particle, beam).into_iter().take_while(|&passes| passes).count();
            self.selection_flow[..passed].iter_mut().for_each(|count| *count += 1);
            let counts = relaxed.each_ref().map(|criteria| criteria.selects(&particle, beam));
            for ((variable, at), _) in places(&particle, beam).into_iter().zip(counts).filter(|(_, counts)| *counts) {
                self.fill(Rate::Efficiency, variable, at, verdict.track.is_some());
            }
            if verdict.is_selected {
                self.efficiency.judge(verdict.track.is_some());
                self.fill(Rate::Efficiency, Variable::PileUp, pile_up, verdict.track.is_some());
            }
            if let Some(track) =
                verdict.track.filter(|_| view.has_fits() && particle.origin == PROMPT && (counts[0] || counts[1]))
            {
                let residuals = Residuals::of(&view.tracks.row(first_track + track), &particle, beam);
                let fit = Fit { pt: particle.pt, eta: particle.eta, counts_against: [counts[0], counts[1]], residuals };
                self.fits.add([particle.phi, particle.eta], fit);
            }
        }
    }

    fn add_tracks(&mut self, view: &EventView, verdicts: &Verdicts, pile_up: f32) {
        let (known, tracks) = (&view.known, view.tracks);
        for (row, verdict) in (tracks.event(known.event).start..).zip(&verdicts.tracks) {
            self.fakes.judge(verdict.particle.is_none());
            self.duplicates.judge(verdict.is_duplicate);
            let leading = verdict.leading.into_iter().flat_map(|place| places(&known.particle(place), known.beam));
            let leading = leading.chain([(Variable::PileUp, pile_up)]).map(|place| (Placing::Leading, place));
            let fitted = view.has_fits().then(|| {
                [(Variable::Pt, tracks.pt[row]), (Variable::Eta, tracks.eta[row]), (Variable::Phi, tracks.phi[row])]
            });
            for (placing, (variable, at)) in
                leading.chain(fitted.into_iter().flatten().map(|place| (Placing::Fitted, place)))
            {
                self.fill(Rate::Fakes(placing), variable, at, verdict.particle.is_none());
                self.fill(Rate::Duplicates(placing), variable, at, verdict.is_duplicate);
            }
        }
    }

    fn add_vertices(&mut self, verdicts: &VertexVerdicts, pile_up: f32) {
        self.fill(Rate::VerticesPerEvent, Variable::PileUp, pile_up, verdicts.vertices.len() as u64);
        for vertex in &verdicts.vertices {
            self.fill(Rate::VertexFakes, Variable::PileUp, pile_up, vertex.is_fake);
            self.fill(Rate::VertexFakes, Variable::Multiplicity, vertex.tracks as f32, vertex.is_fake);
            if let Some([z_mm, pull]) = vertex.residual {
                self.vertex_fits.add([z_mm, pull], VertexFit { tracks: vertex.tracks, z_mm, pull });
            }
        }
        for collision in &verdicts.collisions {
            self.fill(Rate::VertexEfficiency, Variable::PileUp, pile_up, collision.is_found);
            self.fill(
                Rate::VertexEfficiency,
                Variable::Multiplicity,
                collision.visible_particles as f32,
                collision.is_found,
            );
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
            whole.selection_flow.iter_mut().zip(part.selection_flow).for_each(|(own, more)| *own += more);
            part.rates.iter().for_each(|(&key, binned)| whole.rates.entry(key).or_default().merge(binned));
            whole.fits.merge(part.fits);
            whole.vertex_fits.merge(part.vertex_fits);
        }
        whole
    }
}

fn places(particle: &Particle, [x, y]: [f32; 2]) -> [(Variable, f32); 4] {
    let radius = (particle.vx - x).hypot(particle.vy - y);
    [
        (Variable::Pt, particle.pt),
        (Variable::Eta, particle.eta),
        (Variable::Phi, particle.phi),
        (Variable::Radius, radius),
    ]
}
