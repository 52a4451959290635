//! Checks that the truth, and the tracks that are judged by it, are of the same events and in the same units.

use helixa_core::results::Track;
use helixa_core::table::Table;
use helixa_io::events::truth::Quantity;
use helixa_shaders::evaluate::matching::MIN_MATCHED_HITS;
use helixa_shaders::evaluate::residuals::{pt_per_charge, within_half_turn};
use helixa_shaders::evaluate::rules::TrueParticle;

use super::criteria::Criteria;
use super::leading::index_of;
use super::rules::ParticleColumns;
use super::tally::{Share, Tally};
use super::view::{EventView, Finds};

/// These are the names in the tally.
const SHORT_TRACKS: &str = "short_tracks";
const UNMATCHED_TRACKS: &str = "unmatched_tracks";
const OTHER_DIRECTION: &str = "other_direction";
const PT_SCALE: &str = "pt_scale";
const Z_SCALE: &str = "z_scale";
const COLLISION_Z_SCALE: &str = "collision_z_scale";
const CURVATURE_SCALE: &str = "curvature_scale";

/// The checks take this many tracks from each event.
const TRACKS_PER_EVENT: usize = 200;
/// A few bad fits must not give a warning, so a check needs this many tracks.
const MIN_TRACKS: u64 = 5;

/// A track has another direction than its particle beyond either of these, which no fit's error comes near.
const MAX_ETA_DIFFERENCE: f32 = 0.2;
const MAX_PHI_DIFFERENCE_RAD: f32 = 0.3;
/// Loopers can be fitted backwards, so up to half of the tracks may rightly have another direction.
const MAX_OTHER_DIRECTION_PERCENT: f64 = 70.0;
const MAX_UNMATCHED_PERCENT: f64 = 90.0;
const MAX_SHORT_PERCENT: f64 = 1.0;
/// A true pT in MeV is 1,000 times the fitted one, less what a poor fit takes from that.
const MAX_PT_SCALE: f64 = 300.0;
/// The fitted pT may be this fraction above the true one, in the median.
const MAX_PT_EXCESS: f64 = 0.05;
/// It may be further below, because electrons radiate with no fault in the set-up.
const MAX_PT_DEFICIT: f64 = 0.15;
/// Only a pT whose relative error is below this shows a bias.
const MAX_PT_ERROR: f32 = 0.2;
/// The median must pass these limits by this number of its own standard deviations.
const SIGMAS: f64 = 4.0;
/// Units of length differ by a factor of 10 at least.
const MAX_Z_SCALE: f64 = 3.0;
/// Only a z0 beyond both of these shows the scale of the true z.
const MIN_Z0_MM: f32 = 5.0;
const MIN_Z0_SIGMAS: f32 = 4.0;

/// Adds what an event says on the checks.
pub(super) fn examine(view: &EventView, tally: &mut Tally) {
    match view.finds {
        Finds::FittedTracks => examine_fits(view, tally),
        Finds::HitLists => {
            let mut short = Share::default();
            view.hit_lists().for_each(|hits| short.judge(hits.len() < MIN_MATCHED_HITS as usize));
            tally.add_share(SHORT_TRACKS, short);
        }
        Finds::Seeds => {}
    }
}

fn examine_fits(view: &EventView, tally: &mut Tally) {
    let verdicts = view.known.judge(&Criteria::default(), view.hit_lists().take(TRACKS_PER_EVENT));
    let columns = ParticleColumns::of(&view.known);
    let [mut unmatched, mut other_direction] = [Share::default(); 2];
    for (verdict, row) in verdicts.tracks.iter().zip(view.tracks.event(view.known.event)) {
        unmatched.judge(verdict.particle.is_none());
        let Some(index) = verdict.particle.filter(|&index| columns.is_listed(index)) else { continue };
        let (track, particle) = (view.tracks.row(row), columns.particle(index));
        other_direction.judge(has_other_direction(&track, &particle));
        sample_if_finite(tally, PT_SCALE, pt_per_charge(&particle) / track.pt);
        if particle.is_prompt && track.z0.abs() > MIN_Z0_MM.max(MIN_Z0_SIGMAS * track.var_z0.sqrt()) {
            sample_if_finite(tally, Z_SCALE, particle.z / track.z0);
            let collision_z = collision_z(view, columns.vertex_id[index]).unwrap_or(f32::NAN);
            sample_if_finite(tally, COLLISION_Z_SCALE, collision_z / track.z0);
        }
        if track.var_qopt.sqrt() * pt_per_charge(&particle) < MAX_PT_ERROR {
            sample_if_finite(tally, CURVATURE_SCALE, pt_per_charge(&particle) / track.pt);
        }
    }
    tally.add_share(UNMATCHED_TRACKS, unmatched);
    tally.add_share(OTHER_DIRECTION, other_direction);
}

/// The z in mm that the truth gives to a collision of the event.
fn collision_z(view: &EventView, id: u64) -> Option<f32> {
    let collisions = view.collisions.filter(|_| view.knows(Quantity::Collision))?;
    let rows = collisions.event(view.known.event);
    Some(collisions.z[rows.start + index_of(&collisions.vertex_id[rows], id)?])
}

/// The field keeps η along the path, but turns the azimuth of a particle that starts away from the beam.
fn has_other_direction(track: &Track, particle: &TrueParticle) -> bool {
    let has_other_phi = within_half_turn(track.phi - particle.phi).abs() > MAX_PHI_DIFFERENCE_RAD;
    (track.eta - particle.eta).abs() > MAX_ETA_DIFFERENCE || (particle.is_prompt && has_other_phi)
}

fn sample_if_finite(tally: &mut Tally, name: &'static str, value: f32) {
    if value.is_finite() {
        tally.sample(name, value);
    }
}

/// The contradictions that all events together show, each with its measure and its cure.
pub(super) fn warnings(tally: &Tally) -> Vec<String> {
    // Particles of other events also have other positions, which is then no matter of units.
    let (of_hits, of_particles) = (of_other_hits(tally), of_other_particles(tally));
    let belong_together = of_hits.is_none() && of_particles.is_none();
    let of_lengths = of_particles.or_else(|| of_length_unit(tally)).or_else(|| of_vertex_unit(tally));
    let of_momenta = of_momentum_unit(tally).or_else(|| of_pt_bias(tally).filter(|_| belong_together));
    [of_hits, of_lengths, of_momenta, of_short_tracks(tally)].into_iter().flatten().collect()
}

/// Returns a share in words, such as `9 of 10`, if it is above a limit.
fn share_above(tally: &Tally, name: &str, max_percent: f64) -> Option<String> {
    let share = tally.share(name);
    (share.whole >= MIN_TRACKS && share.percent()? > max_percent).then(|| format!("{} of {}", share.part, share.whole))
}

/// A median counts only if it is that of a good part of the matched tracks, and not of their outliers.
fn median(tally: &Tally, name: &str) -> Option<f64> {
    let (size, median) = tally.quantiles(name, [0.5]);
    let enough = MIN_TRACKS.max(tally.share(OTHER_DIRECTION).whole / 4);
    median.filter(|_| size as u64 >= enough).map(|[median]| median)
}

fn of_other_hits(tally: &Tally) -> Option<String> {
    let share = share_above(tally, UNMATCHED_TRACKS, MAX_UNMATCHED_PERCENT)?;
    Some(format!(
        "{share} tracks that were checked match no particle. If the table `truth` is not of the hits that were \
         reconstructed, no figure means anything: give the right one, or run `helixa reconstruct` again."
    ))
}

fn of_other_particles(tally: &Tally) -> Option<String> {
    let share = share_above(tally, OTHER_DIRECTION, MAX_OTHER_DIRECTION_PERCENT)?;
    Some(format!(
        "{share} tracks that were checked have another direction than the particle that made their hits, so the \
         efficiencies and resolutions are wrong. The table `particles` seems to be of other events, such as those of \
         another seed. Give the one that belongs to `truth`, with `phi` in rad."
    ))
}

fn of_momentum_unit(tally: &Tally) -> Option<String> {
    let scale = median(tally, PT_SCALE).filter(|&scale| scale > MAX_PT_SCALE)?;
    Some(format!(
        "The true pT is {scale:.0} times the fitted one in the median, so the truth seems to be in MeV. The \
         efficiencies then count the wrong particles, and the figures of pT are wrong. Divide the true momenta by \
         1000, to give them in GeV."
    ))
}

fn of_length_unit(tally: &Tally) -> Option<String> {
    let scale = median(tally, Z_SCALE).filter(|scale| !(1.0 / MAX_Z_SCALE..MAX_Z_SCALE).contains(scale))?;
    Some(format!(
        "The true `vz` is {scale:.3} times the fitted z0 in the median, so the figures of d0, z0 and vertices are \
         wrong. Give the true positions in mm, and in the frame of the hits."
    ))
}

fn of_vertex_unit(tally: &Tally) -> Option<String> {
    let scale = median(tally, COLLISION_Z_SCALE).filter(|scale| !(1.0 / MAX_Z_SCALE..MAX_Z_SCALE).contains(scale))?;
    Some(format!(
        "The `z` of the true `vertices` is {scale:.3} times the fitted z0 of their tracks in the median, so the figures \
         of vertices are wrong. Give the true vertices of these events in mm, and in the frame of the hits."
    ))
}

fn of_pt_bias(tally: &Tally) -> Option<String> {
    let scale = median(tally, CURVATURE_SCALE)?;
    // The share of the values that lie below the true median is binomial.
    let (tracks, _) = tally.quantiles(CURVATURE_SCALE, [0.5]);
    let margin = Some(SIGMAS * 0.5 / (tracks as f64).sqrt()).filter(|&margin| margin < 0.5)?;
    let [low, high] = tally.quantiles(CURVATURE_SCALE, [0.5 - margin, 0.5 + margin]).1?;
    (low.recip() < 1.0 - MAX_PT_DEFICIT || high.recip() > 1.0 + MAX_PT_EXCESS).then(|| {
        format!(
            "The fitted pT of {tracks} tracks is off by {:+.1} % in the median. If the reconstruction's magnetic field \
             is to blame, multiply its strength by {scale:.3}. Otherwise check that the true `pt` is in GeV, and for \
             slow particles the mass that the fit assumes.",
            100.0 * (scale.recip() - 1.0)
        )
    })
}

fn of_short_tracks(tally: &Tally) -> Option<String> {
    let share = share_above(tally, SHORT_TRACKS, MAX_SHORT_PERCENT)?;
    Some(format!(
        "{share} tracks have only one or two hits, and all of those count as fakes. If the table gives every hit a \
         label, as a clustering does, leave out the rows of the labels with fewer than {MIN_MATCHED_HITS} hits."
    ))
}
