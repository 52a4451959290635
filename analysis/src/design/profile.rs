//! What straight tracks meet at each eta: material, hits, and each layer's coverage.

use helixa_core::detector::Layer;
use rayon::prelude::*;

use super::covariance::{LEAST_LAYERS, layers_with_hits};
use super::path::PathPoint;
use super::rays::{azimuth, centre_of, origin_in, within_bin};
use super::tracer::{Crossing, Tracer};
use crate::evaluate::Share;

pub(super) const MAX_ETA: f64 = 6.0;
const BINS_PER_UNIT: f64 = 20.0;
/// The tracks at each eta that start in the centre of the beam spot, and those that start all along it.
const CENTRAL_TRACKS: usize = 32;
const SPREAD_TRACKS: usize = 24;
/// A track counts for a layer's coverage if it is inside each edge by this share of the layer's length.
const EDGE_SHARE: f64 = 0.05;

/// The means over the azimuth in one narrow bin of eta. Material is in radiation lengths.
#[derive(Clone, Default)]
pub(super) struct AtEta {
    pub eta: f64,
    pub material: f64,
    pub material_of_sensors: f64,
    pub hits: f64,
    /// The shares of the tracks from all along the beam spot that have hits on at least three and at least four layers.
    pub coverage: [f64; 2],
    /// For each layer, the share of those tracks within its edges that have a hit on it.
    pub of_layers: Vec<Share>,
}

pub(super) fn profile(tracer: &Tracer) -> Vec<AtEta> {
    let last = (MAX_ETA * BINS_PER_UNIT) as i32;
    (-last..=last).into_par_iter().map(|bin| at_eta(tracer, f64::from(bin) / BINS_PER_UNIT)).collect()
}

fn central_tracks(tracer: &Tracer, eta: f64) -> impl Iterator<Item = Vec<Crossing>> {
    let origin = centre_of(&tracer.detector.description.beam);
    let start = move |index| PathPoint::start(origin, azimuth(index), eta + within_bin(index) / BINS_PER_UNIT, 0.0);
    (0..CENTRAL_TRACKS).map(move |index| tracer.follow(start(index)))
}

pub(super) fn material_at(tracer: &Tracer, eta: f64) -> f64 {
    central_tracks(tracer, eta).flatten().map(|crossing| crossing.radiation_lengths).sum::<f64>()
        / CENTRAL_TRACKS as f64
}

fn at_eta(tracer: &Tracer, eta: f64) -> AtEta {
    let detector = tracer.detector;
    let mut sums = AtEta { eta, of_layers: vec![Share::default(); detector.layers.len()], ..AtEta::default() };
    let weight = 1.0 / CENTRAL_TRACKS as f64;
    for crossing in central_tracks(tracer, eta).flatten() {
        sums.material += weight * crossing.radiation_lengths;
        sums.material_of_sensors += weight * crossing.radiation_lengths * f64::from(crossing.is_sensor);
        sums.hits += weight * f64::from(crossing.hit.is_some());
    }
    let mut with_enough = [0.0; 2];
    for index in 0..SPREAD_TRACKS {
        let origin = origin_in(&detector.description.beam, index, SPREAD_TRACKS);
        // Each eta has other azimuths, so that together they find every gap of a layer.
        let start = PathPoint::start(origin, azimuth(index) + 17.0 * eta, eta, 0.0);
        let crossings = tracer.follow(start);
        for (count, more) in with_enough.iter_mut().zip(0..) {
            *count += f64::from(layers_with_hits(&crossings) >= LEAST_LAYERS + more);
        }
        for (number, _) in detector.layers.iter().enumerate().filter(|(_, layer)| passes_through(&start, layer)) {
            let has_hit = crossings.iter().flat_map(|crossing| &crossing.hit).any(|hit| hit.layer == number);
            sums.of_layers[number].merge(Share { part: has_hit.into(), whole: 1 });
        }
    }
    AtEta { coverage: with_enough.map(|count| count / SPREAD_TRACKS as f64), ..sums }
}

fn passes_through(start: &PathPoint, layer: &Layer) -> bool {
    let (origin, direction) = (start.at.position, start.at.direction);
    let cot = direction.z / direction.truncate().length();
    let (along, [low, high]) = match layer.is_barrel {
        true => (origin.z + cot * layer.position, layer.z),
        false => ((layer.position - origin.z) / cot, layer.r),
    };
    let edge = EDGE_SHARE * (high - low);
    (low + edge..high - edge).contains(&along)
}
