//! Surveys the tracks of an event on the CPU, and starts a vertex at each peak in their density.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use helixa_shaders::vertexing::vertices::components::{Component, NEEDED};
use helixa_shaders::vertexing::vertices::constants::SEED_TIME_CHI2;
use helixa_shaders::vertexing::vertices::thresholds::{
    Adaptive, EventScale, HALO_SIGMAS, background_of, event_scale, is_near_median, peak_chi2, unresolved_share,
    variance_given_d0,
};

use super::TrackFacts;
use super::cpu::EventMixture;
use crate::prelude::*;
use crate::vertexing::vertices::cluster::EventTracks;
use crate::vertexing::vertices::{SortedTracks, VertexFinder};

impl TrackFacts<'_> {
    /// A list of tracks has no d0, and each then counts as typical.
    fn d0_chi2(&self, source: u32) -> f32 {
        self.distances.map_or(1.0, |distances| distances.chi2[source as usize])
    }

    fn unresolved(&self, adaptive: &Adaptive, source: u32) -> f32 {
        self.times.map_or(1.0, |times| unresolved_share(adaptive, times.var_of_each[source as usize]))
    }

    fn are_simultaneous(&self, sources: [u32; 2]) -> bool {
        self.times.is_none_or(|times| {
            let [first, second] = sources.map(|source| times.row(source as usize));
            (first.t0 - second.t0).powi(2) <= SEED_TIME_CHI2 * (first.var_of_each + second.var_of_each)
        })
    }
}

/// Fills the columns of `tracks` for the `rows` of one event, and `mixture` with its start. Returns `None` if the event
/// has no track, or exceeds the work limit.
pub(super) fn start(
    stage: &VertexFinder,
    adaptive: &Adaptive,
    facts: TrackFacts,
    rows: Range<usize>,
    tracks: &mut SortedTracks,
    mixture: &mut EventMixture,
    notes: &mut Notes,
) -> Option<EventScale> {
    for row in rows.clone() {
        let track = facts.list.row(tracks.source[row] as usize);
        tracks.z[row] = track.z0;
        tracks.variance[row] = variance_given_d0(track.var_z0, facts.d0_chi2(tracks.source[row]));
        tracks.pt2[row] = track.pt.min(stage.cuts.pt_max).powi(2);
        tracks.cluster[row] = NONE;
        tracks.vertex[row] = NONE;
    }
    let event = EventTracks { cuts: &stage.cuts, rows: rows.clone(), z: &tracks.z, variance: &tracks.variance };
    if rows.is_empty() || !event.is_within_work_limit(&stage.allowance, tracks, notes) {
        return None;
    }
    let scale = survey(adaptive, facts, rows.clone(), tracks);
    let precise_rows = || rows.clone().filter(|&row| event.variance[row] <= scale.max_seed_variance);
    dispatch!(Level::new(), simd => for row in precise_rows() {
        tracks.density[row] = event.count_neighbours(simd, row) + 1;
    });

    mixture.vertices.clear();
    for row in precise_rows() {
        if is_peak(&event, facts, &scale, tracks, row) {
            tracks.cluster[row] = row as u32;
            let t = facts.times.map_or(0.0, |times| times.t0[tracks.source[row] as usize]);
            let multiplicity = tracks.density[row] as f32;
            mixture.vertices.push(Component {
                z: tracks.z[row],
                t,
                multiplicity,
                standing: NEEDED,
                ..Component::default()
            });
        }
    }
    let z = &tracks.z[rows.clone()];
    let background = rows.clone().map(|row| {
        let (source, error) = (tracks.source[row], tracks.variance[row].sqrt());
        let first = z.partition_point(|&other| tracks.z[row] - other > HALO_SIGMAS * error);
        let end = z.partition_point(|&other| other - tracks.z[row] <= HALO_SIGMAS * error);
        background_of(
            adaptive,
            error,
            (end - first - 1) as f32,
            facts.d0_chi2(source),
            facts.unresolved(adaptive, source),
        )
    });
    mixture.take_tracks(background, facts.times, &tracks.source[rows.clone()]);
    Some(scale)
}

fn survey(adaptive: &Adaptive, facts: TrackFacts, rows: Range<usize>, tracks: &SortedTracks) -> EventScale {
    let count = rows.len() as f32;
    let mean =
        |of_row: &dyn Fn(usize) -> f32| rows.clone().map(|row| f64::from(of_row(row))).sum::<f64>() as f32 / count;
    let typical_error = (0.5 * mean(&|row| tracks.variance[row].ln())).exp();
    let unresolved = mean(&|row| facts.unresolved(adaptive, tracks.source[row]));
    let median = tracks.z[rows.start.midpoint(rows.end)];
    let near = rows.clone().filter(|&row| is_near_median(tracks.z[row] - median, tracks.variance[row], typical_error));
    event_scale(adaptive, count, typical_error, near.count() as f32, unresolved)
}

/// A peak has no compatible track of higher density. A tie goes to the lower row.
fn is_peak(event: &EventTracks, facts: TrackFacts, scale: &EventScale, tracks: &SortedTracks, row: usize) -> bool {
    let max_chi2 = peak_chi2(event.cuts.max_chi2, scale.unresolved);
    let widest = (max_chi2 * (event.variance[row] + scale.max_seed_variance)).sqrt();
    let is_in_window = |other: &usize| (event.z[*other] - event.z[row]).abs() <= widest.min(event.cuts.max_distance);
    let eclipses = |other: usize| {
        let outranks = (tracks.density[other], row) > (tracks.density[row], other);
        outranks
            && (event.z[row] - event.z[other]).powi(2) <= max_chi2 * (event.variance[row] + event.variance[other])
            && facts.are_simultaneous([row, other].map(|row| tracks.source[row]))
    };
    let below = (event.rows.start..row).rev().take_while(is_in_window);
    !below.chain((row + 1..event.rows.end).take_while(is_in_window)).any(eclipses)
}
