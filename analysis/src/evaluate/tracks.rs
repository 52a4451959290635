//! Matching tracks to particles.

use helixa_core::results::Track;
use helixa_core::table::Table;
use helixa_io::events::truth::is_listed;
use helixa_sim::truth::{PROMPT, Particle};

use super::criteria::Criteria;
use super::residuals::Residuals;
use super::tally::Tally;
use super::verdicts::TrackVerdict;
use super::view::EventView;

const HARD_PT_GEV: f32 = 0.9;
pub(super) const SOFT_PT_GEV: f32 = 0.5;
pub(super) const MAX_ETA: f32 = 2.5;
const NEAR_BEAM_MM: f32 = 1.0;
const MIN_FITTED_HITS: usize = 4;

pub(super) fn is_hard(particle: &Particle) -> bool {
    particle.pt > HARD_PT_GEV && particle.eta.abs() < MAX_ETA
}

pub(super) fn is_near_beam(particle: &Particle, [x, y]: [f32; 2]) -> bool {
    (particle.vx - x).hypot(particle.vy - y) < NEAR_BEAM_MM
}

pub(super) fn evaluate(view: &EventView, tally: &mut Tally) -> Vec<TrackVerdict> {
    let known = view.known;
    let tracks = view.tracks.event(known.event);
    let verdicts = known.judge(&Criteria::cms(), view.hit_lists());
    tally.add("tracks", tracks.len());
    tally.add("silicon", 1);
    for ((row, hits), verdict) in tracks.zip(view.hit_lists()).zip(&verdicts.tracks) {
        tally.judge("fake", verdict.particle.is_none());
        tally.judge("duplicate", verdict.is_duplicate);
        let particle = verdict
            .particle
            .filter(|_| view.has_fits() && hits.len() >= MIN_FITTED_HITS)
            .map(|place| known.particle(place));
        if let Some(particle) = particle.filter(|particle| particle.origin == PROMPT && is_hard(particle)) {
            add_residuals(&view.tracks.row(row), &particle, known.beam, tally);
        }
    }
    for (particle, verdict) in known.all_particles().zip(verdicts.particles) {
        add_efficiencies(&particle, known.beam, verdict.track.is_some(), tally);
    }
    verdicts.tracks
}

fn add_efficiencies(particle: &Particle, beam: [f32; 2], is_found: bool, tally: &mut Tally) {
    let is_hard = is_hard(particle);
    let is_near = is_near_beam(particle, beam);
    let layers = particle.n_layers;
    let is_soft = (SOFT_PT_GEV..=HARD_PT_GEV).contains(&particle.pt) && particle.eta.abs() < MAX_ETA;
    let selections = [
        ("efficiency_4_layers", is_hard && layers >= 4),
        ("efficiency_3_layers", is_hard && layers >= 3),
        ("efficiency_3_layers_near_beam", is_hard && is_near && layers >= 3),
        ("efficiency_soft", is_soft && is_near && layers >= 4),
        ("efficiency_times_acceptance", is_hard),
        ("efficiency_all_particles", is_listed(particle)),
    ];
    selections.into_iter().filter(|(_, is_selected)| *is_selected).for_each(|(name, _)| tally.judge(name, is_found));
}

pub(super) fn add_residuals(track: &Track, particle: &Particle, beam: [f32; 2], tally: &mut Tally) {
    let residuals = Residuals::of(track, particle, beam);
    tally.judge("charge_right", track.charge == particle.charge);
    tally.sample("pt_resolution", residuals.pt_percent);
    tally.sample("phi_resolution_mrad", residuals.phi_mrad);
    tally.sample("d0_resolution_mm", residuals.d0_mm);
    tally.sample("z0_resolution_mm", residuals.z0_mm);
    tally.sample("qopt_pull", residuals.qopt_pull);
    tally.sample("d0_pull", residuals.d0_pull);
    tally.sample("z0_pull", residuals.z0_pull);
}
