//! The final fit of the followed tracks, and the output tables.
//!
//! A first Kalman filter runs outwards to find the state on the last hit. A second one starts there with wide errors,
//! runs inwards, and so reaches the beam with the information of every hit. Only the second gives the chi2.

mod electron;
mod fitter;
mod loopers;
mod tables;

use helixa_core::detector::Modules;
use helixa_core::export::Part;
use helixa_core::hits::Hits;
use helixa_core::results::{Track, TrackHit, TrackHits, Tracks};
use helixa_shaders::following::kalman_fit as kernels;
use helixa_shaders::following::kalman_fit::legs::{LEG_BINS, Looping};

pub(crate) use self::fitter::Fitter;
use self::loopers::{Legs, leg_of, looping};
use self::tables::{FittedStates, HeadPlaces, Heads, LegBins, SortedLegs};
use crate::audit::{Audit, Verdict, steps};
use crate::ca::quality::TIGHT;
use crate::following::follow::LinkedHits;
use crate::following::follow::settings::FollowSettings;
use crate::physics::kalman::{FieldGrid, Medium, TrackCouplings};
use crate::prelude::*;
use crate::{FAILED_FITS, couplings_export};

table! {
    /// For each of the [`Tracks`], the seed that it grew from, as rows of [`Hits`] from 0 in each
    /// event, and the track's score and z0.
    pub struct TrackOrigins("track_origins") of TrackOrigin {
        bottom: u32,
        middle: u32,
        top: u32,
        score: f32,
        z_vertex: f32,
    }
}

/// The comparison of legs is quadratic in a bin. Central lead collisions have a few hundred tracks in one.
const MAX_LEGS_PER_BIN: u32 = 20_000;
const TOO_MANY_LEGS: &str = "More than 20,000 soft tracks had one direction, which is a fixed limit of the search for \
    loopers, so the event was stopped and has no tracks. Check the input for repeated hits, or set \
    `loopers.one_track=false`.";

constants! {
    /// The index of the note `failed_fits`, and the quality that every fitted track gets.
    pub(crate) struct Fitting { failed_note: u32, quality: u32 }
}

constants! {
    /// The setting `follow.merged_error`.
    struct Merging { merged_error: f32 }
}

steps! { "kalman_fit":
    FITS "tracks" {
        FINITE "failed fit" "the Kalman fit gave a number that is not finite, or a variance that is not positive";
        FIRST_LEG "loopers.one_track" "the track is a further leg of a looper that has a track already";
    }
}

/// The stage `kalman_fit`.
pub(crate) struct KalmanFit {
    medium: Medium,
    merging: Merging,
    looping: Looping,
    leg_limit: Limit,
    failed: Note,
    audit: Option<Audit>,
}

impl Stage for KalmanFit {
    const NAME: &'static str = "kalman_fit";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Modules, FieldGrid, LinkedHits);
    type Writes = (Tracks, TrackCouplings, TrackHits, TrackOrigins);

    fn new(setup: &mut Setup) -> Result<Self> {
        let medium = Medium::new(setup)?;
        let looping = looping(setup.detector, &medium, &setup.settings()?);
        let note = setup.note("too_many_legs", TOO_MANY_LEGS);
        let leg_limit = Limit { per_row: MAX_LEGS_PER_BIN, per_event: u32::MAX, note };
        let merging = Merging { merged_error: setup.settings::<FollowSettings>()?.merged_error as f32 };
        Ok(Self {
            medium,
            merging,
            looping,
            leg_limit,
            failed: setup.note("failed_fits", FAILED_FITS),
            audit: setup.audit(),
        })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, field, linked) = reads;
        let (tracks, couplings, track_hits, origins) = writes;
        let gpu = gpu.recorder();
        let (places, heads) = (&mut HeadPlaces::default(), &mut Heads::default());
        gpu.shape_like(places, hits);
        let states = &mut FittedStates::default();
        gpu.shape_like(states, heads);
        gpu.shape_like(couplings, tracks);
        gpu.shape_like(origins, tracks);
        gpu.for_rows(&kernels::MARK, hits).read(linked).write(places);
        gpu.compact(places, ["is_head", "head"], heads, None);
        let launch = gpu.for_rows(&kernels::FIT, heads).read(hits).read(modules).read(field).read(linked);
        let fitting = Fitting { failed_note: self.failed.index(), quality: TIGHT };
        let launch = self.medium.give(launch).write(heads).write(states).constant("merging", &self.merging);
        launch.constant("fitting", &fitting).constant("looping", &self.looping).notes();
        let (bins, legs) = (&mut LegBins::default(), &mut SortedLegs::default());
        gpu.shape_per_event(bins, LEG_BINS as usize);
        gpu.sort(heads, bins, legs, self.leg_limit);
        gpu.for_rows(&kernels::DROP_LEGS, legs).read(legs).read(bins).write(heads);
        gpu.scan(heads, ["tracks", "track"], tracks, None);
        gpu.scan(heads, ["hits", "first_hit"], track_hits, None);
        let launch = gpu.for_rows(&kernels::WRITE, heads).read(linked).read(heads).read(states);
        launch.write(tracks).write(couplings).write(track_hits).write(origins).constant("fitting", &fitting);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, _, linked) = reads;
        let (tracks, couplings, track_hits, origins) = writes;
        let notes = &mut **batch.notes();
        let path = &mut *batch.scratch::<Vec<u32>>();
        let fitter = Fitter::new(&self.medium, hits, modules);
        let mut outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, origins];
        outputs.iter_mut().for_each(|table| table.clear());
        for event in 0..hits.events() {
            let (first_track, first_hit) = (tracks.rows(), hits.event(event).start as u32);
            let heads = hits.event(event).filter(|&hit| linked.n_hits[hit] != 0 && !notes.is_stopped(event));
            let fit = |head: usize| {
                path.clear();
                path.extend(linked.hits_of(head as u32));
                let fitted = fitter.for_track(linked, head, self.merging.merged_error).fit(path, 0);
                (head, fitted, fitted.and_then(|(track, _)| leg_of(&self.looping, &track)))
            };
            let mut fits: Vec<_> = heads.map(fit).collect();
            let legs = Legs::new(fits.iter().filter_map(|(_, _, leg)| *leg));
            if legs.largest_bin() > self.leg_limit.per_row as usize {
                notes.stop(event, self.leg_limit.note);
                fits.clear();
            }
            for (head, fitted, leg) in fits {
                let is_first_leg = !leg.is_some_and(|leg| legs.has_first_of(&leg));
                if let Some(audit) = &self.audit {
                    let verdict = Verdict::default().demand(&FINITE, fitted.is_some()).demand(&FIRST_LEG, is_first_leg);
                    audit.judge(&FITS, &Vec::from_iter(linked.hits_of(head as u32)), &verdict);
                }
                let Some((track, coupling)) = fitted else {
                    notes.add(event, self.failed);
                    continue;
                };
                if !is_first_leg {
                    continue;
                }
                let origin = linked.row(head);
                let track_id = (tracks.rows() - first_track) as u32;
                tracks.push(Track { track_id, ..track });
                couplings.push(coupling);
                let [bottom, middle, top] = [origin.bottom, origin.middle, origin.top].map(|hit| hit - first_hit);
                origins.push(TrackOrigin { bottom, middle, top, score: origin.score, z_vertex: track.z0 });
                for hit in linked.hits_of(head as u32) {
                    track_hits.push(TrackHit { track_id, hit: hit - first_hit });
                }
            }
            let outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, origins];
            outputs.into_iter().for_each(Table::end_event);
        }
    }

    fn exports() -> Vec<Export> {
        // In a chain without a seeding stage, the seeds that became tracks stand in for the table `seeds`.
        let origins = Export::table::<TrackOrigins>().named("seeds").as_part(Part::Fallback);
        vec![couplings_export(), origins.hit_columns(&["bottom", "middle", "top"]).rename("score", "quality")]
    }

    fn cuts() -> &'static [&'static Step] {
        STEPS
    }
}
