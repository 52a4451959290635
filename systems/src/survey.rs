//! What tracks from the beam meet in a detector. The choice of a chain and its derived settings rest on this.

use helixa_core::detector::{Detector, Layer};
use helixa_shaders::physics::material::HIGHLAND_GEV;

use crate::ca::doublets::DoubletSettings;
use crate::physics::sensors::has_strips;

/// The sample tracks cover pseudorapidities up to this, on both sides.
const MAX_ETA: f64 = 6.0;
/// The number of sample tracks on each side of eta = 0.
const ETA_STEPS: i32 = 150;
/// A central track has at most this |cot(theta)|, which is a pseudorapidity of 0.9.
const MAX_CENTRAL_COT: f64 = 1.0;
/// No track can be found with fewer layers than this.
pub(crate) const LEAST_LAYERS: usize = 3;
/// With this number of layers, a track survives the loss of one hit.
const ENOUGH_LAYERS: usize = 4;
/// A beam that is narrower than this multiple of the finest hit error is lost in every track's own errors.
const RESOLVED_BEAM_SIGMAS: f64 = 2.0;

/// Straight tracks from the centre of the beam spot, evenly spaced in pseudorapidity, that cross three layers or more.
pub struct Survey<'a> {
    detector: &'a Detector,
    tracks: Vec<SampleTrack<'a>>,
}

struct SampleTrack<'a> {
    cot: f64,
    /// From the inside out.
    crossings: Vec<Crossing<'a>>,
}

struct Crossing<'a> {
    layer: &'a Layer,
    /// The radius in mm.
    r: f64,
}

impl<'a> Survey<'a> {
    pub fn of(detector: &'a Detector) -> Self {
        let slopes =
            (-ETA_STEPS..ETA_STEPS).map(|step| (MAX_ETA * (f64::from(step) + 0.5) / f64::from(ETA_STEPS)).sinh());
        let tracks = slopes.map(|cot| SampleTrack::through(detector, cot));
        Self { detector, tracks: tracks.filter(|track| track.crossings.len() >= LEAST_LAYERS).collect() }
    }

    pub fn has_strips(&self) -> bool {
        self.detector.layers.iter().any(|layer| has_strips(&layer.sensor))
    }

    /// The median number of layers that a track crosses, among those that `counts` accepts.
    pub fn typical_layers(&self, counts: impl Fn(&Layer) -> bool) -> usize {
        median_layers(self.tracks.iter(), counts).unwrap_or(0)
    }

    /// The median number of layers of the central tracks, which are the most common. Without any, all tracks count.
    pub(crate) fn central_layers(&self) -> usize {
        let central = self.tracks.iter().filter(|track| track.cot.abs() < MAX_CENTRAL_COT);
        median_layers(central, |_| true).unwrap_or_else(|| self.typical_layers(|_| true))
    }

    /// Whether a typical track has just the three layers that it needs.
    pub(crate) fn has_only_triplets(&self) -> bool {
        self.typical_layers(|_| true) == LEAST_LAYERS
    }

    pub(crate) fn pixel_barrels(&self) -> usize {
        self.detector.layers.iter().filter(|layer| layer.is_barrel && !has_strips(&layer.sensor)).count()
    }

    pub(crate) fn typical_pixel_layers(&self) -> usize {
        self.typical_layers(|layer| !has_strips(&layer.sensor))
    }

    /// The `doublets.max_layer_error` in mm that gives a typical track enough layers. Strips are taken in only where
    /// there would be no track without them.
    pub(crate) fn max_layer_error(&self) -> f64 {
        let wanted = self.typical_pixel_layers().clamp(LEAST_LAYERS, ENOUGH_LAYERS);
        let usual = DoubletSettings::default().max_layer_error;
        let mut limits: Vec<_> = self.detector.layers.iter().map(|layer| layer.sensor.sigma_v.max(usual)).collect();
        limits.sort_by(f64::total_cmp);
        let is_enough = |limit: &&f64| self.typical_layers(|layer| layer.sensor.sigma_v <= **limit) >= wanted;
        limits.iter().find(is_enough).or(limits.last()).copied().unwrap_or(usual)
    }

    /// The sine of the angle between the radius and a track of 1 GeV, at the largest radius of any layer.
    pub fn outermost_sine(&self) -> f64 {
        let radius = self.detector.layers.iter().map(|layer| layer.r[1]).fold(0.0, f64::max);
        0.5 * self.detector.bending().abs() * radius
    }

    /// Whether the field somewhere on the way to a layer is more than twice that at the origin, as in a spectrometer.
    pub fn field_changes_much(&self) -> bool {
        const STEPS: u32 = 16;
        let field = &self.detector.description.field;
        let ends = self.tracks.iter().filter_map(|track| Some((track.crossings.last()?.r, track.cot)));
        let mut points =
            ends.flat_map(|(r, cot)| (1..=STEPS).map(move |step| (r * f64::from(step) / f64::from(STEPS), cot)));
        points.any(|(r, cot)| field.at(r, r * cot)[1].abs() > 2.0 * field.central().abs())
    }

    /// Whether the cellular automaton would use every layer.
    pub fn automaton_uses_all_layers(&self) -> bool {
        let limit = self.max_layer_error();
        self.detector.layers.iter().all(|layer| layer.sensor.sigma_v <= limit)
    }

    /// The error in mm of the z0 of a track of 1 GeV, in the direction in which it is least.
    pub(crate) fn best_z0_error(&self) -> Option<f64> {
        self.tracks.iter().map(SampleTrack::z0_error).min_by(f64::total_cmp)
    }
}

fn median_layers<'a>(
    tracks: impl Iterator<Item = &'a SampleTrack<'a>>,
    counts: impl Fn(&Layer) -> bool,
) -> Option<usize> {
    let count = |track: &SampleTrack| track.crossings.iter().filter(|crossing| counts(crossing.layer)).count();
    let mut numbers: Vec<_> = tracks.map(count).collect();
    numbers.sort_unstable();
    numbers.get(numbers.len() / 2).copied()
}

impl<'a> SampleTrack<'a> {
    fn through(detector: &'a Detector, cot: f64) -> Self {
        let z0 = detector.description.beam.z;
        let crossing = |layer: &'a Layer| {
            let r = if layer.is_barrel { layer.position } else { (layer.position - z0) / cot };
            let (along, [low, high]) = if layer.is_barrel { (z0 + cot * r, layer.z) } else { (r, layer.r) };
            (low..high).contains(&along).then_some(Crossing { layer, r })
        };
        let mut crossings: Vec<_> = detector.layers.iter().filter_map(crossing).collect();
        crossings.sort_by(|a, b| a.r.total_cmp(&b.r));
        Self { cot, crossings }
    }

    /// The line through the first hit and a later one is extended to the beam, and the best such line counts.
    ///
    /// Each hit's error has the other's radius as its lever. A kink at the first hit moves z0 by r / sin^2(theta)
    /// times its angle, and Highland's angle at a pT of 1 GeV goes as the root of sin(theta).
    fn z0_error(&self) -> f64 {
        let z_error =
            |hit: &Crossing| hit.layer.sensor.sigma_v * if hit.layer.is_barrel { 1.0 } else { self.cot.abs() };
        let first = &self.crossings[0];
        let by_hits =
            |later: &Crossing| (z_error(first) * later.r).hypot(z_error(later) * first.r) / (later.r - first.r);
        let of_hits = self.crossings[1..LEAST_LAYERS].iter().map(by_hits).fold(f64::INFINITY, f64::min);
        let angle = f64::from(HIGHLAND_GEV) * first.layer.sensor.material.sqrt();
        of_hits.hypot(angle * first.r * self.cot.hypot(1.0).powf(1.5))
    }
}

/// The smallest error of any hit across a track, in mm.
pub(crate) fn finest_error(detector: &Detector) -> f64 {
    let description = &detector.description;
    let of_layers = detector.layers.iter().map(|layer| layer.sensor.sigma_u);
    of_layers.chain(description.tpc.iter().map(|tpc| tpc.errors.base)).fold(f64::INFINITY, f64::min)
}

/// A `width` of the beam in mm if tracks are precise enough to see it, and otherwise `None`.
pub(crate) fn resolved_width(width: f64, detector: &Detector) -> Option<f64> {
    Some(width).filter(|&width| width > RESOLVED_BEAM_SIGMAS * finest_error(detector))
}
