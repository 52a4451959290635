//! True jets, and each track's holes and shared hits, on the CPU. The kernels are in `shaders/wgsl/evaluate/details.wgsl`.

use helixa_core::detector::{Detector, Layer};
use helixa_core::table::Table;
use helixa_shaders::evaluate::count_details::{count_of_track, count_particle_details};
use helixa_shaders::evaluate::holes::{LayerSpan, TrackLayers, holes_in_layers, holes_in_pad_rows};
use helixa_shaders::evaluate::jets::{
    JetMembers, JetVector, LEAST_LEADING_WEIGHT, NO_JET, jet_distance2, jet_led_by, jet_vector_of,
};
use helixa_shaders::evaluate::rules::{EvaluationRules, SIGNAL, TrueParticle};
use helixa_shaders::evaluate::sums::{MEAN_HITS, MEAN_HOLES, MEAN_SHARED_HITS};

use super::collector::Collector;
use super::event::fitted_track;
use super::rules::ParticleColumns;
use super::view::{EventView, Finds};

/// What the search for holes knows of a detector. It is empty if the detector is not known.
#[derive(Clone, Default)]
pub(super) struct Surfaces {
    pub spans: Vec<LayerSpan>,
    pub bending: f32,
}

impl Surfaces {
    pub fn of(detector: &Detector) -> Self {
        let span = |layer: &Layer| {
            let [low, high] = if layer.is_barrel { layer.z } else { layer.r }.map(|end| end as f32);
            LayerSpan { is_barrel: layer.is_barrel.into(), position: layer.position as f32, low, high }
        };
        Self { spans: detector.layers.iter().map(span).collect(), bending: detector.bending() as f32 }
    }
}

struct Members(Vec<JetVector>);

impl JetMembers for Members {
    fn first_member(&self) -> u32 {
        0
    }

    fn end_of_members(&self) -> u32 {
        self.0.len() as u32
    }

    fn member(&self, row: u32) -> JetVector {
        self.0[row as usize]
    }
}

fn jets_of(columns: &ParticleColumns) -> Vec<JetVector> {
    let of_signal = (0..columns.vertex_id.len()).filter(|&index| columns.collision(index) == SIGNAL);
    let vectors = of_signal.map(|index| jet_vector_of(&columns.particle(index)));
    let members = Members(vectors.filter(|vector| vector.weight > 0).collect());
    let leaders = (0..members.end_of_members()).filter(|&row| members.member(row).weight >= LEAST_LEADING_WEIGHT);
    leaders.map(|row| jet_led_by(&members, row)).filter(|jet| jet.weight > 0).collect()
}

/// Counts the details of an event's particles.
pub(super) struct ParticleDetails {
    jets: Vec<JetVector>,
}

impl ParticleDetails {
    pub fn new(columns: &ParticleColumns, rules: &EvaluationRules) -> Self {
        Self { jets: if rules.scope.has_slopes == 0 { jets_of(columns) } else { Vec::new() } }
    }

    #[inline]
    pub fn count(&self, particle: &TrueParticle, is_found: bool, rules: &EvaluationRules, sums: &mut Collector) {
        let jets = if particle.collision == SIGNAL { &self.jets[..] } else { &[] };
        let to_jet2 = jets.iter().map(|&jet| jet_distance2(jet_vector_of(particle), jet)).min().unwrap_or(NO_JET);
        if rules.scope.can_select != 0 {
            count_particle_details(sums, rules, particle, to_jet2, is_found);
        }
    }
}

struct LayersOfTrack<'a> {
    spans: &'a [LayerSpan],
    layers_of_hits: &'a [u16],
    hits: &'a [u32],
}

impl TrackLayers for LayersOfTrack<'_> {
    fn layer_count(&self) -> u32 {
        self.spans.len() as u32
    }

    fn layer_span(&self, layer: u32) -> LayerSpan {
        self.spans[layer as usize]
    }

    fn hit_count(&self) -> u32 {
        self.hits.len() as u32
    }

    fn layer_of_hit(&self, place: u32) -> u32 {
        self.layers_of_hits[self.hits[place as usize] as usize].into()
    }
}

impl EventView<'_> {
    pub(super) fn count_hits_of_tracks(&self, rules: &EvaluationRules, sums: &mut Collector) {
        if self.finds == Finds::Seeds {
            return;
        }
        let mut uses = vec![0u8; self.known.hit_ids.len()];
        for &hit in &self.track_hits.hit[self.track_hits.event(self.known.event)] {
            uses[hit as usize] = uses[hit as usize].saturating_add(1);
        }
        let (spans, layers_of_hits) = (&self.surfaces.spans[..], self.layers_of_hits);
        let has_layers = layers_of_hits.len() == uses.len();
        let are_in_detector = has_layers && layers_of_hits.iter().all(|&layer| usize::from(layer) < spans.len());
        for (row, hits) in self.tracks.event(self.known.event).zip(self.hit_lists()) {
            let fit = self.has_fits().then(|| fitted_track(self.tracks, row));
            let eta = fit.map_or(f32::NAN, |fit| fit.eta);
            let layers = LayersOfTrack { spans, layers_of_hits, hits };
            let holes = match fit {
                _ if rules.scope.is_tpc != 0 => has_layers.then(|| holes_in_pad_rows(&layers)),
                Some(fit) if are_in_detector => Some(holes_in_layers(&layers, &fit, self.surfaces.bending)),
                _ => None,
            };
            let shared = hits.iter().filter(|&&hit| uses[hit as usize] > 1).count();
            count_of_track(sums, MEAN_HITS, hits.len() as u32, eta);
            holes.inspect(|&holes| count_of_track(sums, MEAN_HOLES, holes, eta));
            count_of_track(sums, MEAN_SHARED_HITS, shared as u32, eta);
        }
    }
}
