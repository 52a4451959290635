//! The fit of `kalman_fit` for a user's candidates which, unlike the follower's, may share hits.

use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_core::imported::{Given, GivenHits, GivenTracks, TrackIds};
use helixa_core::results::{TrackHit, TrackHits, Tracks};
use helixa_core::schedule::Import;
use helixa_shaders::imported as kernels;

use super::admission::Admission;
use crate::ca::quality::TIGHT;
use crate::following::kalman_fit::{Fitter, Fitting};
use crate::physics::kalman::{FieldGrid, Medium, TrackCouplings};
use crate::prelude::*;
use crate::{FAILED_FITS, couplings_export};

table! {
    /// For each of the [`GivenTracks`], its first row of [`GivenHits`], and the numbers and first rows of its tracks
    /// (0 or 1) and hits in the output.
    struct FitPlans("fit_plans") of FitPlan { first: u32, tracks: u32, track: u32, hits: u32, first_hit: u32 }
}

/// The stage `given_kalman_fit`.
pub(crate) struct ImportedKalmanFit {
    medium: Medium,
    admission: Admission,
    failed: Note,
}

impl Stage for ImportedKalmanFit {
    const NAME: &'static str = "given_kalman_fit";
    const ROLE: Role = Role::Import(&Import {
        table: Given::TrackHits,
        for_chains_with: None,
        stages: &[Self::NAME],
        adapt_settings: |_| (),
    });
    type Reads = (Hits, Modules, FieldGrid, GivenTracks, GivenHits);
    type Writes = (Tracks, TrackCouplings, TrackHits, TrackIds);

    fn new(setup: &mut Setup) -> Result<Self> {
        Ok(Self {
            admission: Admission::new(setup)?,
            medium: Medium::new(setup)?,
            failed: setup.note("failed_fits", FAILED_FITS),
        })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, field, given_tracks, given_hits) = reads;
        let (tracks, couplings, track_hits, ids) = writes;
        let gpu = gpu.recorder();
        let plans = &mut FitPlans::default();
        gpu.shape_like(plans, given_tracks);
        gpu.shape_like(couplings, tracks);
        gpu.shape_like(ids, tracks);
        let launch = gpu.for_rows(&kernels::PLAN, given_tracks).read(given_tracks).read(given_hits).write(plans);
        launch.constant("admission", &self.admission.constants()).notes();
        let launch = gpu.for_rows(&kernels::FIT, given_tracks).read(hits).read(modules).read(field).read(given_hits);
        let fitting = Fitting { failed_note: self.failed.index(), quality: TIGHT };
        self.medium.give(launch).write(plans).write(tracks).write(couplings).constant("fitting", &fitting).notes();
        gpu.scan(plans, ["tracks", "track"], tracks, None);
        gpu.scan(plans, ["hits", "first_hit"], track_hits, None);
        gpu.fill_pass(&kernels::FIT);
        let launch =
            gpu.for_rows(&kernels::HITS, given_tracks).read(given_tracks).read(given_hits).read(plans).read(tracks);
        launch.write(track_hits).write(ids);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, _, given_tracks, given_hits) = reads;
        let (tracks, couplings, track_hits, ids) = writes;
        let notes = &mut **batch.notes();
        let path = &mut *batch.scratch::<Vec<u32>>();
        let fitter = Fitter::new(&self.medium, hits, modules);
        let outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, ids];
        outputs.into_iter().for_each(Table::clear);
        for event in 0..given_tracks.events() {
            let (first_track, first_hit) = (tracks.rows(), hits.event(event).start as u32);
            for candidate in given_tracks.event(event).map(|row| given_tracks.row(row)) {
                if !self.admission.admits(candidate, event, notes) {
                    continue;
                }
                let listed = &given_hits.hit[candidate.rows(given_hits.event(event).start)];
                let track_id = (tracks.rows() - first_track) as u32;
                path.clear();
                path.extend(listed.iter().map(|hit| first_hit + hit));
                let Some((track, coupling)) = fitter.fit(path, track_id) else {
                    notes.add(event, self.failed);
                    continue;
                };
                tracks.push(track);
                couplings.push(coupling);
                ids.push(candidate.id());
                listed.iter().for_each(|&hit| track_hits.push(TrackHit { track_id, hit }));
            }
            let outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, ids];
            outputs.into_iter().for_each(Table::end_event);
        }
    }

    fn exports() -> Vec<Export> {
        vec![couplings_export()]
    }
}
