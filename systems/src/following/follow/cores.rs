//! Finds the cores of jets, and weighs the hits in them. [`crowd`] explains the weights.
//!
//! The first pass serves to find the cores: a stiff candidate with several crowded hits does not become a track. Its
//! hits and their neighbours are marked instead, and the pass `follow.cores` seeds on them alone.

use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_shaders::following::follow::constants::{
    BORROWED, CROWD_SIGMAS, CROWDED_HITS, CROWDED_RATIO, IN_CORE, ORDINARY, SKEW_SIGMAS,
};
use helixa_shaders::following::follow::crowd::{self, crowd_widths, crowding_by, widened};

use super::LinkedHits;
use super::config::Pass;
use super::grid::{Grid, GridHit, NO_WEIGHT, Window};
use crate::physics::kalman::Medium;
use crate::physics::sensors::error_axes;

/// The hits around one, each with what it adds to the density there.
fn neighbours<'a>(
    medium: &Medium,
    pass: &Pass,
    grid: &'a Grid,
    number: u32,
) -> impl Iterator<Item = (&'a GridHit, f32)> {
    let hit = &grid.hits[number as usize];
    let surface = &medium.surfaces[usize::from(hit.surface)];
    let widths = crowd_widths(&hit.measurement, surface, pass.core_width, pass.beam_z);
    let reach = widths * CROWD_SIGMAS;
    let half_width = (reach.x + SKEW_SIGMAS * surface.skew_error) / hit.r;
    let along = hit.along(surface);
    let window = Window::new(surface, hit.phi.into(), half_width, along - reach.y, along + reach.y);
    let others = grid.runs(window).flat_map(|run| grid.numbered(run)).filter(move |(_, other)| *other != number);
    others.map(move |(other, _)| (other, crowding_by(&hit.measurement, widths, other.position())))
}

fn crowding(medium: &Medium, pass: &Pass, grid: &Grid, number: u32) -> f32 {
    neighbours(medium, pass, grid, number).fold(0.0, |sum, (_, density)| sum + density)
}

fn ring_density(medium: &Medium, grid: &Grid, number: u32) -> f32 {
    let hit = &grid.hits[number as usize];
    let surface = &medium.surfaces[usize::from(hit.surface)];
    grid.density_at(surface, hit.along(surface))
}

/// Returns whether a candidate with these hits lies in a core, and if so marks them and their neighbours.
pub(super) fn mark_core(medium: &Medium, pass: &Pass, grid: &Grid, hits: &[u32], tracks: &mut LinkedHits) -> bool {
    let is_crowded =
        |hit: &&u32| crowding(medium, pass, grid, **hit) > CROWDED_RATIO * ring_density(medium, grid, **hit);
    if (hits.iter().filter(is_crowded).count() as u32) < CROWDED_HITS {
        return false;
    }
    for &hit in hits {
        tracks.sharing[grid.hits[hit as usize].source as usize] = IN_CORE;
        for (neighbour, _) in neighbours(medium, pass, grid, hit).filter(|(_, density)| *density > 0.0) {
            tracks.sharing[neighbour.source as usize] = IN_CORE;
        }
    }
    true
}

/// Gives every hit of the grid its weight. Those that are in a core or on a track also get wider errors.
pub(super) fn weigh_hits(
    medium: &Medium,
    pass: &Pass,
    grid: &mut Grid,
    (hits, modules): (&Hits, &Modules),
    tracks: &mut LinkedHits,
) {
    grid.weights.clear();
    grid.weights.resize(grid.hits.len(), NO_WEIGHT);
    for number in 0..grid.hits.len() {
        let GridHit { mut measurement, surface, source, .. } = grid.hits[number];
        let is_used = tracks.is_used[source as usize] != 0;
        if !is_used && tracks.sharing[source as usize] == ORDINARY {
            continue;
        }
        let surface = &medium.surfaces[usize::from(surface)];
        let (role, pitches) = if is_used { (BORROWED, pass.merged_error) } else { (IN_CORE, pass.core_error) };
        measurement.axes = error_axes(hits, modules, source as usize, surface.is_cylinder != 0);
        measurement = widened(&measurement, surface, pitches);
        grid.hits[number].measurement = measurement;
        let ring = ring_density(medium, grid, number as u32);
        // What a core's tracks leave are mostly pieces of their clusters, which are no better for being alone now.
        if pass.is_for_cores != 0 {
            tracks.crowding[source as usize] = crowding(medium, pass, grid, number as u32);
        }
        let crowding = tracks.crowding[source as usize];
        grid.weights[number] = crowd::weigh(&measurement, role, ring, crowding, pass.share_chance);
    }
}
