//! The fit of `kalman_fit` for a user's candidates which, unlike the follower's, may share hits.

use crate::FAILED_FITS;
use helixa_core::detector::Modules;
use helixa_core::hits::Hits;
use helixa_shaders::imported as kernels;

use super::Gate;
use crate::ca::quality::TIGHT;
use crate::following::kalman_fit::{Fitter, Fitting};
use crate::physics::kalman::{FieldGrid, Medium, TrackCouplings};
use crate::prelude::*;
use helixa_core::imported::{GivenHits, GivenTracks, TrackIds};
use helixa_core::results::{TrackHit, TrackHits, Tracks};

table! {
    /// For each of the [`GivenTracks`], its first row of [`GivenHits`] and its rows of the output.
    struct Routes("routes") of Route { first: u32, tracks: u32, track: u32, hits: u32, first_hit: u32 }
}

#[derive(Resource)]
struct Rules {
    medium: Medium,
    gate: Gate,
    failed: Note,
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let rules =
        Rules { gate: Gate::new(setup)?, medium: Medium::new(setup)?, failed: setup.note("failed_fits", FAILED_FITS) };
    setup.table::<Tracks>()?.table::<TrackCouplings>()?.table::<TrackHits>()?.table::<TrackIds>()?;
    setup.resource(rules).system(fit_candidates)
}

fn fit_candidates(
    InMut(backend): On,
    rules: Res<Rules>,
    (hits, modules, field): (Reads<Hits>, Reads<Modules>, Reads<FieldGrid>),
    (given, given_hits): (Reads<GivenTracks>, Reads<GivenHits>),
    (mut tracks, mut couplings): (Writes<Tracks>, Writes<TrackCouplings>),
    (mut track_hits, mut ids): (Writes<TrackHits>, Writes<TrackIds>),
    mut route: Local<Vec<u32>>,
) {
    let (hits, modules, given, given_hits) = (*hits, *modules, *given, *given_hits);
    let (tracks, couplings, track_hits, ids) = (&mut **tracks, &mut **couplings, &mut **track_hits, &mut **ids);
    match backend {
        Backend::Gpu(gpu) => {
            let routes = &mut Routes::default();
            gpu.shape_like(routes, given);
            gpu.shape_like(couplings, tracks);
            gpu.shape_like(ids, tracks);
            let launch = gpu.for_rows(&kernels::ROUTE, given).read(given).read(given_hits).write(routes);
            launch.constant("admission", &rules.gate.constants()).notes();
            let launch = gpu.for_rows(&kernels::FIT, given).read(hits).read(modules).read(*field).read(given_hits);
            let fitting = Fitting { failed_note: rules.failed.index(), quality: TIGHT };
            rules
                .medium
                .give(launch)
                .write(routes)
                .write(tracks)
                .write(couplings)
                .constant("fitting", &fitting)
                .notes();
            gpu.scan(routes, ["tracks", "track"], tracks, None);
            gpu.scan(routes, ["hits", "first_hit"], track_hits, None);
            gpu.fill_pass(&kernels::FIT);
            let launch = gpu.for_rows(&kernels::HITS, given).read(given).read(given_hits).read(routes).read(tracks);
            launch.write(track_hits).write(ids);
        }
        Backend::Cpu(notes) => {
            let fitter = Fitter { medium: &rules.medium, hits, modules };
            let outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, ids];
            outputs.into_iter().for_each(Table::clear);
            for event in 0..given.events() {
                let (first_track, first_hit) = (tracks.rows(), hits.event(event).start as u32);
                for own in given.event(event).map(|row| given.row(row)) {
                    if !rules.gate.admits(own, event, notes) {
                        continue;
                    }
                    let listed = &given_hits.hit[own.rows(given_hits.event(event).start)];
                    let track_id = (tracks.rows() - first_track) as u32;
                    route.clear();
                    route.extend(listed.iter().map(|hit| first_hit + hit));
                    let Some((track, coupling)) = fitter.fit(&route, track_id) else {
                        notes.add(event, rules.failed);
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
    }
}
