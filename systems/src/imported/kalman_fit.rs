//! The fit of `kalman_fit` for a user's candidates which, unlike the follower's, may share hits.

use crate::{FAILED_FITS, couplings_export};
use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_core::schedule::Import;
use helixa_shaders::imported as kernels;

use super::gate::Gate;
use crate::ca::quality::TIGHT;
use crate::following::kalman_fit::{Fitter, Fitting};
use crate::physics::kalman::{FieldGrid, Medium, TrackCouplings};
use crate::prelude::*;
use helixa_core::imported::{Given, GivenHits, GivenTracks, TrackIds};
use helixa_core::results::{TrackHit, TrackHits, Tracks};

table! {
    /// For each of the [`GivenTracks`], its first row of [`GivenHits`] and its rows of the output.
    struct Routes("routes") of Route { first: u32, tracks: u32, track: u32, hits: u32, first_hit: u32 }
}

/// The stage `given_kalman_fit`.
pub(crate) struct ImportedKalmanFit {
    medium: Medium,
    gate: Gate,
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
            gate: Gate::new(setup)?,
            medium: Medium::new(setup)?,
            failed: setup.note("failed_fits", FAILED_FITS),
        })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, field, given, given_hits) = reads;
        let (tracks, couplings, track_hits, ids) = writes;
        let gpu = gpu.recorder();
        let routes = &mut Routes::default();
        gpu.shape_like(routes, given);
        gpu.shape_like(couplings, tracks);
        gpu.shape_like(ids, tracks);
        let launch = gpu.for_rows(&kernels::ROUTE, given).read(given).read(given_hits).write(routes);
        launch.constant("admission", &self.gate.constants()).notes();
        let launch = gpu.for_rows(&kernels::FIT, given).read(hits).read(modules).read(field).read(given_hits);
        let fitting = Fitting { failed_note: self.failed.index(), quality: TIGHT };
        self.medium.give(launch).write(routes).write(tracks).write(couplings).constant("fitting", &fitting).notes();
        gpu.scan(routes, ["tracks", "track"], tracks, None);
        gpu.scan(routes, ["hits", "first_hit"], track_hits, None);
        gpu.fill_pass(&kernels::FIT);
        let launch = gpu.for_rows(&kernels::HITS, given).read(given).read(given_hits).read(routes).read(tracks);
        launch.write(track_hits).write(ids);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, _, given, given_hits) = reads;
        let (tracks, couplings, track_hits, ids) = writes;
        let notes = &mut **batch.notes();
        let route = &mut *batch.scratch::<Vec<u32>>();
        let fitter = Fitter { medium: &self.medium, hits, modules };
        let outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, ids];
        outputs.into_iter().for_each(Table::clear);
        for event in 0..given.events() {
            let (first_track, first_hit) = (tracks.rows(), hits.event(event).start as u32);
            for own in given.event(event).map(|row| given.row(row)) {
                if !self.gate.admits(own, event, notes) {
                    continue;
                }
                let listed = &given_hits.hit[own.rows(given_hits.event(event).start)];
                let track_id = (tracks.rows() - first_track) as u32;
                route.clear();
                route.extend(listed.iter().map(|hit| first_hit + hit));
                let Some((track, coupling)) = fitter.fit(route, track_id) else {
                    notes.add(event, self.failed);
                    continue;
                };
                tracks.push(track);
                couplings.push(coupling);
                ids.push(own.id());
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
