//! Do the tracks come from where the description puts the beam spot in z?

use helixa_core::detector::Beam;

use super::beam_line;
use super::quantiles::{centre_and_width, median};
use super::survey::{Survey, SurveyedEvent};

/// A finding must be this number of standard deviations from what the description predicts.
pub const SIGMAS: f64 = 5.0;
/// The searches allow for a beam spot of at least this length in mm, however short the described one is.
pub const LEAST_LENGTH_MM: f64 = 5.0;
/// The searches cover 3.5 described widths, and so lose 2 % of a beam spot that is wider by this factor.
pub const MAX_WIDTH_FACTOR: f64 = 1.5;

const MIN_COLLISIONS: usize = 5;
/// A shift shows in this number of collisions, if they lie together.
const MIN_COLLISIONS_TOGETHER: usize = 3;
/// Collisions lie together if none is further from their mean than this number of the beam spot's widths.
const WIDTHS_TOGETHER: f64 = 3.0;
/// Events without tracks are blamed on the beam only if they come from this number of its widths away.
const WIDTHS_TO_BE_MISSED: f64 = 3.0;
/// The origin that hits alone give is biased by up to this distance in mm, because the barrels end.
const BIAS_OF_HITS_MM: f64 = 50.0;
/// This number of collisions that were found gives a better centre than the hits of the missed ones do.
const ENOUGH_COLLISIONS_TO_FIT: usize = 50;
/// The errors of the median and of the width that follows from it, in widths over the root of the count.
const MEDIAN_ERROR: f64 = 1.25;
const WIDTH_ERROR: f64 = 1.17;

/// Warns of the beam's line and of its z. On a tilted line x and y depend on z, so they are quoted for the right one.
pub fn contradictions(survey: &Survey, beam: &Beam) -> Vec<String> {
    if beam.is_parallel() {
        return Vec::new();
    }
    let (in_z, z) = along(survey, beam).unzip();
    let moved = Beam { z: z.unwrap_or(beam.z), ..beam.clone() };
    beam_line::misplaced(survey, &moved).into_iter().chain(in_z).collect()
}

/// Compares the collisions' z with the beam spot, and returns a warning with the z that it quotes. Tracks would not do,
/// since those of one collision are not independent.
fn along(survey: &Survey, beam: &Beam) -> Option<(String, f64)> {
    let length = beam.sigma_z.max(LEAST_LENGTH_MM);
    let mut offsets: Vec<_> = survey.events.iter().flat_map(origins).map(|z| z - beam.z).collect();
    let missed = survey.events.iter().filter_map(|event| event.origin_of_hits);
    let missed: Vec<_> = missed.map(|z| f64::from(z) - beam.z).collect();
    let out_of_reach = BIAS_OF_HITS_MM.max(WIDTHS_TO_BE_MISSED * length);
    let are_out_of_reach = median(missed.iter().copied()).is_some_and(|offset| offset.abs() > out_of_reach);
    let has_missed = are_out_of_reach && offsets.len() < ENOUGH_COLLISIONS_TO_FIT;
    if has_missed {
        offsets.extend(missed);
    }
    if !is_shifted(&offsets, length) && !is_too_long(survey, length) {
        return None;
    }
    let (offset, width) = centre_and_width(&offsets)?;
    let inliers: Vec<_> = offsets.iter().copied().filter(|z| (z - offset).abs() <= SIGMAS * width).collect();
    // With the missed events, nothing of the beam spot is cut off.
    let profile = if has_missed { Profile { centre: offset, width: length } } else { Profile::fit(&inliers, length) };
    let (z, sigma_z) = (beam.z + profile.centre, profile.width);
    let wider = if sigma_z > length { format!(" --set beam.sigma_z={sigma_z:.0}") } else { String::new() };
    let warning = format!(
        "The z of {} collisions puts the beam spot at about z = {z:.0} mm with a width of {sigma_z:.0} mm, but the \
         detector has {} and {}. Tracks from outside the described spot are lost. Give `--set beam.z={z:.0}{wider}`.",
        offsets.len(),
        beam.z,
        beam.sigma_z
    );
    Some((warning, z.round()))
}

/// Tells whether the median of the `offsets` is beyond the beam spot's `length`, and not by chance.
fn is_shifted(offsets: &[f64], length: f64) -> bool {
    let is_far = |(offset, width): (f64, f64)| {
        let error = MEDIAN_ERROR * length.max(width) / (offsets.len() as f64).sqrt();
        offset.abs() > length.max(SIGMAS * error)
    };
    is_shifted_together(offsets, length)
        || (offsets.len() >= MIN_COLLISIONS && centre_and_width(offsets).is_some_and(is_far))
}

/// Without outliers the mean will do, and needs fewer collisions than the median with its measured width.
fn is_shifted_together(offsets: &[f64], length: f64) -> bool {
    let count = offsets.len() as f64;
    let mean = offsets.iter().sum::<f64>() / count;
    let are_together = offsets.iter().all(|offset| (offset - mean).abs() < WIDTHS_TOGETHER * length);
    offsets.len() >= MIN_COLLISIONS_TOGETHER && are_together && mean.abs() > length * (SIGMAS / count.sqrt()).max(1.0)
}

/// Returns the z of an event's collisions. An event without a vertex counts as one, amid its tracks.
fn origins(event: &SurveyedEvent) -> Vec<f64> {
    if event.collisions.is_empty() && event.origin_of_hits.is_none() {
        return Vec::from_iter(median(event.tracks.iter().map(|track| track.z0.into())));
    }
    event.collisions.iter().copied().map(f64::from).collect()
}

/// Only vertices count here, because lone tracks may come from decays far along the beam.
fn is_too_long(survey: &Survey, length: f64) -> bool {
    let positions: Vec<_> = survey.events.iter().flat_map(|event| &event.collisions).map(|&z| f64::from(z)).collect();
    let by_chance = 1.0 + SIGMAS * WIDTH_ERROR / (positions.len() as f64).sqrt();
    let is_wider = |(_, width)| width > length * MAX_WIDTH_FACTOR.max(by_chance);
    positions.len() >= MIN_COLLISIONS && centre_and_width(&positions).is_some_and(is_wider)
}

/// A Gaussian in z, in mm from the centre of the described beam spot.
#[derive(Clone, Copy)]
struct Profile {
    centre: f64,
    width: f64,
}

impl Profile {
    /// The centres that are tried, and the points of an integral, are this many on each side of zero.
    const STEPS: i32 = 100;
    /// The centre may be this factor further out than any collision that was found.
    const REACH: f64 = 1.5;
    /// Widths from 1/8 to 8 times the described one are tried, with this many steps for each doubling.
    const STEPS_PER_OCTAVE: i32 = 4;
    /// Another width than the described one must gain this much log-likelihood, which is three standard deviations.
    const GAIN_FOR_WIDTH: f64 = 4.5;

    /// The search has cut off the far side of a shifted beam spot, so the mean of what is left would fall short.
    /// This maximises the likelihood of a Gaussian that is seen only as far out as the furthest collision.
    fn fit(offsets: &[f64], described_width: f64) -> Self {
        let count = offsets.len() as f64;
        let mean = offsets.iter().sum::<f64>() / count;
        let variance = offsets.iter().map(|z| (z - mean).powi(2)).sum::<f64>() / count;
        // The search ends somewhat beyond the furthest collision, by about the spread over the count.
        let edge = offsets.iter().map(|z| z.abs()).fold(described_width, f64::max) + 3.0 * variance.sqrt() / count;
        let mut best = (f64::MIN, Self { centre: mean, width: described_width });
        for step in -3 * Self::STEPS_PER_OCTAVE..=3 * Self::STEPS_PER_OCTAVE {
            let width = described_width * (f64::from(step) / f64::from(Self::STEPS_PER_OCTAVE)).exp2();
            let penalty = if step == 0 { 0.0 } else { Self::GAIN_FOR_WIDTH };
            for centre in Self::grid(Self::REACH * edge) {
                let profile = Self { centre, width };
                let mean_square_pull = (variance + (mean - centre).powi(2)) / width.powi(2);
                // A few collisions fit almost any far centre, so a weak prior holds it near their mean.
                let prior = -0.5 * ((centre - mean) / width).powi(2);
                let likelihood = prior - penalty - count * (0.5 * mean_square_pull + profile.sum_within(edge).ln());
                if likelihood.is_finite() && likelihood > best.0 {
                    best = (likelihood, profile);
                }
            }
        }
        best.1
    }

    fn grid(half_range: f64) -> impl Iterator<Item = f64> {
        (-Self::STEPS..=Self::STEPS).map(move |step| half_range * f64::from(step) / f64::from(Self::STEPS))
    }

    /// Returns the integral from `-edge` to `edge`, up to a factor that all profiles share.
    fn sum_within(self, edge: f64) -> f64 {
        Self::grid(edge).map(|z| (-0.5 * ((z - self.centre) / self.width).powi(2)).exp()).sum()
    }
}
