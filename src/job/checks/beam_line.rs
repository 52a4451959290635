//! Fits the beam line to the tracks of many events, and compares it with the description.
//!
//! A track from the point (x, y) has d0 = x sin φ - y cos φ. On the beam line, x and y are linear in z, so d0 is linear
//! in the line's four parameters. Decays widen d0, but make no such wave in φ.

use glam::{DMat4, DVec4};
use helixa_core::detector::Beam;

use super::beam::{LEAST_LENGTH_MM, SIGMAS};
use super::quantiles::{SIGMAS_PER_MEDIAN_DEVIATION, median};
use super::survey::{Survey, SurveyedTrack};

const MIN_TRACKS: usize = 20;
/// Moving the beam must narrow the tracks' d0 by at least this factor.
const MIN_NARROWING: f64 = 1.5;
/// Less will do if the beam is off by this many of its widths, and the median pull is above this. That of a Gaussian is 0.67.
const WIDTHS_TO_SPOIL_VERTICES: f64 = 3.0;
const LEAST_PULL_TO_SPOIL_VERTICES: f64 = 0.75;
/// The relative error of the ratio of two such widths is about this over the root of the number of tracks.
const NARROWING_ERROR: f64 = 2.0;
const FIT_ROUNDS: usize = 20;
/// This share of the weight holds the fit in place along a direction that tracks in a narrow cone do not measure.
const DAMPING: f64 = 1e-4;
/// Slopes are fitted to at least this number of events, because a line passes through any two collisions.
const MIN_EVENTS_FOR_SLOPES: f64 = 5.0;

/// One track, for the parameters x and y at the beam spot's centre, and their changes over its length.
struct Measurement {
    derivatives: DVec4,
    d0: f64,
    /// The error of d0 in mm, with the beam's width.
    error: f64,
}

impl Measurement {
    fn of(track: &SurveyedTrack, beam: &Beam) -> Self {
        let (sin, cos) = f64::from(track.phi).sin_cos();
        let along = (f64::from(track.z0) - beam.z) / length_of(beam);
        let derivatives = DVec4::new(sin, -cos, sin * along, -cos * along);
        Self { derivatives, d0: track.d0.into(), error: f64::from(track.sigma_d0).hypot(beam.sigma_xy) }
    }

    fn pull(&self, line: DVec4) -> f64 {
        (self.d0 - self.derivatives.dot(line)).abs() / self.error
    }
}

fn length_of(beam: &Beam) -> f64 {
    beam.sigma_z.max(LEAST_LENGTH_MM)
}

/// The fitted line beside the described one. Each has its x and y from the described centre, and the change of those
/// over the beam spot's length, in mm.
pub struct BeamLine<'a> {
    beam: &'a Beam,
    described: DVec4,
    fitted: DVec4,
    tracks: Vec<Measurement>,
    /// The number of equal events that would average as well as the surveyed ones.
    events: f64,
}

impl<'a> BeamLine<'a> {
    /// Fits by least squares, with Cauchy weights whose scale shrinks with the residuals.
    pub fn fit(survey: &Survey, beam: &'a Beam) -> Option<Self> {
        let tracks = Vec::from_iter(survey.tracks().map(|track| Measurement::of(track, beam)));
        if tracks.len() < MIN_TRACKS {
            return None;
        }
        let counts = || survey.events.iter().map(|event| event.tracks.len() as f64);
        let events = counts().sum::<f64>().powi(2) / counts().map(|count| count * count).sum::<f64>();
        let has_slopes =
            events >= MIN_EVENTS_FOR_SLOPES || survey.events.iter().any(|event| event.collisions.len() > 2);
        let free = if has_slopes { DVec4::ONE } else { DVec4::new(1.0, 1.0, 0.0, 0.0) };
        let [dx, dy] = beam.slopes().map(|slope| slope * length_of(beam));
        let described = DVec4::new(0.0, 0.0, dx, dy);
        let mut line = Self { beam, described, fitted: described, tracks, events };
        for _ in 0..FIT_ROUNDS {
            line.fitted += line.step(free)?;
        }
        line.fitted.is_finite().then_some(line)
    }

    /// `free` is 1 for each parameter that may move.
    fn step(&self, free: DVec4) -> Option<DVec4> {
        let scale = (SIGMAS_PER_MEDIAN_DEVIATION * self.typical_pull(self.fitted)?).max(1.0);
        let (mut information, mut gradient, mut all_weights) = (DMat4::ZERO, DVec4::ZERO, 0.0);
        for track in &self.tracks {
            let weight = 1.0 / (track.error.powi(2) * (1.0 + (track.pull(self.fitted) / scale).powi(2)));
            let derivatives = track.derivatives * free;
            let [a, b, c, d] = derivatives.to_array().map(|factor| weight * factor * derivatives);
            information += DMat4::from_cols(a, b, c, d);
            gradient += weight * (track.d0 - track.derivatives.dot(self.fitted)) * derivatives;
            all_weights += weight;
        }
        Some((information + DMat4::IDENTITY * (DAMPING * all_weights)).inverse() * gradient)
    }

    fn typical_pull(&self, line: DVec4) -> Option<f64> {
        median(self.tracks.iter().map(|track| track.pull(line)))
    }

    /// Returns `x`, `y`, `dxdz` and `dydz`, rounded to 0.1 µm and 1 µrad.
    fn keys(&self) -> [(&'static str, f64); 4] {
        let rounded = |value: f64, steps: f64| (value * steps).round() / steps + 0.0;
        let [x, y, dx, dy] = self.fitted.to_array();
        let [dxdz, dydz] = [dx, dy].map(|change| rounded(change / length_of(self.beam), 1e6));
        [("x", rounded(self.beam.x + x, 1e4)), ("y", rounded(self.beam.y + y, 1e4)), ("dxdz", dxdz), ("dydz", dydz)]
    }

    pub fn as_settings(&self) -> toml::Table {
        self.keys().into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect()
    }
}

pub fn misplaced(survey: &Survey, beam: &Beam) -> Option<String> {
    let line = BeamLine::fit(survey, beam)?;
    let count = line.tracks.len();
    let (before, after) = (line.typical_pull(line.described)?, line.typical_pull(line.fitted)?);
    let distance = line.fitted.distance(line.described);
    let is_significant = before > after * (1.0 + SIGMAS * NARROWING_ERROR / (count as f64).sqrt());
    // A vertex is far more precise than its tracks, so it suffers from a shift that hardly widens their d0.
    let spoils_vertices = distance > WIDTHS_TO_SPOIL_VERTICES * beam.sigma_xy && before > LEAST_PULL_TO_SPOIL_VERTICES;
    let is_narrowed = is_significant && (spoils_vertices || (before >= 1.0 && before > after * MIN_NARROWING));
    // All tracks of a collision share its place in the beam spot, which only many events average out.
    let is_outside_spot = distance > beam.sigma_xy * (SIGMAS / line.events.sqrt()).max(1.0);
    let [x, y, dxdz, dydz] = line.keys().map(|(_, value)| value);
    (is_narrowed && is_outside_spot).then(|| {
        format!(
            "The d0 of {count} tracks against their azimuth puts the beam at x = {x:.3}, y = {y:.3} mm, which is \
             typically {distance:.3} mm from where the detector has it. That costs tracks and most vertices. Give \
             `--set beam.x={x} --set beam.y={y} --set beam.dxdz={dxdz} --set beam.dydz={dydz}`."
        )
    })
}
