//! The final fit of the followed tracks, and the output tables.
//!
//! A first Kalman filter runs outwards to find the state on the last hit. A second one starts there with wide errors,
//! runs inwards, and so reaches the beam with the information of every hit. Only the second gives the chi2.

mod electron;
mod fitter;

use helixa_core::detector::Modules;
use helixa_core::export::Part;
use helixa_core::hits::Hits;
use helixa_core::results::{TrackHit, TrackHits, Tracks};
use helixa_shaders::following::kalman_fit as kernels;

pub(crate) use self::fitter::Fitter;
use crate::audit::{Audit, Verdict, steps};
use crate::ca::quality::TIGHT;
use crate::chain;
use crate::following::follow::LinkedHits;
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

table! {
    /// For each hit, whether it is the innermost of a track (its head), and if so its row of [`Heads`].
    struct HeadPlaces("head_places") of HeadPlace { is_head: u32, head: u32 }
}

table! {
    /// The innermost hit of each track, and the numbers and first rows of its tracks (0 or 1) and hits in the output.
    struct Heads("heads") of Head { source: u32, tracks: u32, track: u32, hits: u32, first_hit: u32 }
}

constants! {
    /// The index of the note `failed_fits`, and the quality that every fitted track gets.
    pub(crate) struct Fitting { failed_note: u32, quality: u32 }
}

steps! { "kalman_fit":
    FITS "tracks" {
        FINITE "failed fit" "the Kalman fit gave a number that is not finite, or a variance that is not positive";
    }
}

/// The stage `kalman_fit`.
pub(crate) struct KalmanFit {
    medium: Medium,
    failed: Note,
    audit: Option<Audit>,
}

impl Stage for KalmanFit {
    const NAME: &'static str = "kalman_fit";
    const ROLE: Role = Role::Tracking;
    type Reads = (Hits, Modules, FieldGrid, LinkedHits);
    type Writes = (Tracks, TrackCouplings, TrackHits, TrackOrigins);

    fn new(setup: &mut Setup) -> Result<Self> {
        Ok(Self { medium: Medium::new(setup)?, failed: setup.note("failed_fits", FAILED_FITS), audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, field, linked) = reads;
        let (tracks, couplings, track_hits, origins) = writes;
        let gpu = gpu.recorder();
        let (places, heads) = (&mut HeadPlaces::default(), &mut Heads::default());
        gpu.shape_like(places, hits);
        gpu.shape_like(couplings, tracks);
        gpu.shape_like(origins, tracks);
        gpu.for_rows(&kernels::MARK, hits).read(linked).write(places);
        gpu.compact(places, ["is_head", "head"], heads, None);
        let launch = gpu.for_rows(&kernels::FIT, heads).read(hits).read(modules).read(field).read(linked);
        let fitting = Fitting { failed_note: self.failed.index(), quality: TIGHT };
        self.medium.give(launch).write(heads).write(tracks).write(couplings).constant("fitting", &fitting).notes();
        gpu.scan(heads, ["tracks", "track"], tracks, None);
        gpu.scan(heads, ["hits", "first_hit"], track_hits, None);
        gpu.fill_pass(&kernels::FIT);
        gpu.for_rows(&kernels::HITS, heads).read(linked).read(heads).read(tracks).write(track_hits).write(origins);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, _, linked) = reads;
        let (tracks, couplings, track_hits, origins) = writes;
        let notes = &mut **batch.notes();
        let path = &mut *batch.scratch::<Vec<u32>>();
        let fitter = Fitter { medium: &self.medium, hits, modules };
        let list_hits = |head: u32, path: &mut Vec<u32>| {
            path.clear();
            path.extend(chain(head, &linked.next));
        };
        let mut outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, origins];
        outputs.iter_mut().for_each(|table| table.clear());
        for event in 0..hits.events() {
            let (first_track, first_hit) = (tracks.rows(), hits.event(event).start as u32);
            let is_stopped = notes.is_stopped(event);
            for head in hits.event(event).filter(|&hit| linked.n_hits[hit] != 0 && !is_stopped) {
                let origin = linked.row(head);
                let track_id = (tracks.rows() - first_track) as u32;
                list_hits(head as u32, path);
                let Some((track, coupling)) = fitter.fit(path, track_id) else {
                    notes.add(event, self.failed);
                    continue;
                };
                tracks.push(track);
                couplings.push(coupling);
                let [bottom, middle, top] = [origin.bottom, origin.middle, origin.top].map(|hit| hit - first_hit);
                origins.push(TrackOrigin { bottom, middle, top, score: origin.score, z_vertex: track.z0 });
                path.iter().for_each(|hit| track_hits.push(TrackHit { track_id, hit: hit - first_hit }));
            }
            let outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, origins];
            outputs.into_iter().for_each(Table::end_event);
        }
        if let Some(audit) = &self.audit {
            for head in (0..hits.rows() as u32).filter(|&hit| linked.n_hits[hit as usize] != 0) {
                list_hits(head, path);
                let verdict = Verdict::default().demand(&FINITE, fitter.fit(path, 0).is_some());
                audit.judge(&FITS, &path[..], &verdict);
            }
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
