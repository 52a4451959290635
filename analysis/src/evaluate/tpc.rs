//! Matching a TPC's tracks to particles. A particle's first leg lasts until it turns back.

use helixa_core::table::Table;

use super::criteria::Criteria;
use super::tally::Tally;
use super::tracks::add_residuals;
use super::verdicts::TrackVerdict;
use super::view::EventView;

pub(super) fn evaluate(view: &EventView, tally: &mut Tally) -> Vec<TrackVerdict> {
    let known = view.known;
    let tracks = view.tracks.event(known.event);
    // These figures leave out a particle that is exactly at the lowest pT.
    let findable = Criteria { min_pt: (Criteria::alice().min_pt as f32).next_up().into(), ..Criteria::alice() };
    let verdicts = known.judge(&findable, view.hit_lists());
    tally.add("tpc", 1);
    tally.add("tracks", tracks.len());
    for verdict in &verdicts.tracks {
        tally.judge("fake", verdict.particle.is_none());
        tally.judge("clone_all_tracks", verdict.is_duplicate);
        if verdict.is_on_path && verdict.particle.is_some_and(|place| verdicts.particles[place].is_selected) {
            tally.judge("clone", verdict.is_duplicate);
        }
    }
    let central = Criteria { min_hits: 0, ..findable.clone() };
    let primary = Criteria { min_pt: 0.0, ..central.clone() };
    let selections = [("efficiency", findable), ("efficiency_central", central), ("efficiency_all_primaries", primary)];
    for (particle, verdict) in known.all_particles().zip(verdicts.particles) {
        let selected = selections.iter().filter(|(_, criteria)| criteria.selects(&particle, known.beam));
        selected.for_each(|(name, _)| tally.judge(name, verdict.track.is_some()));
        if let Some(track) = verdict.track.filter(|_| verdict.is_selected && view.has_fits()) {
            add_residuals(&view.tracks.row(tracks.start + track), &particle, known.beam, tally);
        }
    }
    verdicts.tracks
}
