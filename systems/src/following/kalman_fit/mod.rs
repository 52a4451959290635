//! The final fit of the followed tracks, and the output tables.
//!
//! A filter outwards finds the state on the last hit. A second one starts afresh from there, and
//! ends at the beam with all that the hits know.

use crate::{FAILED_FITS, couplings_export};
use glam::Vec3A;
use helixa_core::detector::Modules;
use helixa_core::export::Part;
use helixa_core::hits::Hits;
use helixa_shaders::following::kalman_fit as kernels;

use crate::audit::{Audit, Verdict, steps};
use crate::ca::quality::TIGHT;
use crate::chain;
use crate::following::follow::Strands;
use crate::physics::kalman::{
    Cursor, FieldGrid, INWARDS, Measurement, Medium, OUTWARDS, State, TrackCoupling, TrackCouplings, describe,
};
use crate::physics::sensors::error_axes;
use crate::prelude::*;
use helixa_core::results::{Track, TrackHit, TrackHits, Tracks};

/// The errors with which the first filter starts, as in [`State::new`].
const FIRST_SPREAD: Vec3A = Vec3A::new(0.03, 0.5, 0.03);
/// The second starts with so many times the errors that the first ended with, but not with much
/// more than that spread, which would use up single precision.
const FORGETTING: f32 = 25.0;

table! {
    /// For each of the [`Tracks`], the seed that it grew from, as rows of [`Hits`] from 0 in each
    /// event, and the track's score and z0.
    pub struct TrackOrigins("track_origins") of TrackOrigin { bottom: u32, middle: u32, top: u32, score: f32, z_vertex: f32 }
}

table! {
    /// For each hit, whether a track starts there, and then its row of [`Heads`].
    struct HeadPlaces("head_places") of HeadPlace { is_head: u32, head: u32 }
}

table! {
    /// The innermost hit of each track, and its rows of the output.
    struct Heads("heads") of Head { source: u32, tracks: u32, track: u32, hits: u32, first_hit: u32 }
}

constants! {
    pub(crate) struct Fitting { failed_note: u32, quality: u32 }
}

steps! { "kalman_fit":
    FITS "tracks" {
        FINITE "failed fit" "the fit is not finite";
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
    type Reads = (Hits, Modules, FieldGrid, Strands);
    type Writes = (Tracks, TrackCouplings, TrackHits, TrackOrigins);

    fn new(setup: &mut Setup) -> Result<Self> {
        Ok(Self { medium: Medium::new(setup)?, failed: setup.note("failed_fits", FAILED_FITS), audit: setup.audit() })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, field, strands) = reads;
        let (tracks, couplings, track_hits, origins) = writes;
        let gpu = gpu.recorder();
        let (places, heads) = (&mut HeadPlaces::default(), &mut Heads::default());
        gpu.shape_like(places, hits);
        gpu.shape_like(couplings, tracks);
        gpu.shape_like(origins, tracks);
        gpu.for_rows(&kernels::MARK, hits).read(strands).write(places);
        gpu.compact(places, ["is_head", "head"], heads, None);
        let launch = gpu.for_rows(&kernels::FIT, heads).read(hits).read(modules).read(field).read(strands);
        let fitting = Fitting { failed_note: self.failed.index(), quality: TIGHT };
        self.medium.give(launch).write(heads).write(tracks).write(couplings).constant("fitting", &fitting).notes();
        gpu.scan(heads, ["tracks", "track"], tracks, None);
        gpu.scan(heads, ["hits", "first_hit"], track_hits, None);
        gpu.fill_pass(&kernels::FIT);
        gpu.for_rows(&kernels::HITS, heads).read(strands).read(heads).read(tracks).write(track_hits).write(origins);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, modules, _, strands) = reads;
        let (tracks, couplings, track_hits, origins) = writes;
        let notes = &mut **batch.notes();
        let route = &mut *batch.scratch::<Vec<u32>>();
        let fitter = Fitter { medium: &self.medium, hits, modules };
        let trace = |head: u32, route: &mut Vec<u32>| {
            route.clear();
            route.extend(chain(head, &strands.next));
        };
        let mut outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, origins];
        outputs.iter_mut().for_each(|table| table.clear());
        for event in 0..hits.events() {
            let (first_track, first_hit) = (tracks.rows(), hits.event(event).start as u32);
            let is_stopped = notes.is_stopped(event);
            for head in hits.event(event).filter(|&hit| strands.n_hits[hit] != 0 && !is_stopped) {
                let (strand, track_id) = (strands.row(head), (tracks.rows() - first_track) as u32);
                trace(head as u32, route);
                let Some((track, coupling)) = fitter.fit(route, track_id) else {
                    notes.add(event, self.failed);
                    continue;
                };
                tracks.push(track);
                couplings.push(coupling);
                let [bottom, middle, top] = [strand.bottom, strand.middle, strand.top].map(|hit| hit - first_hit);
                origins.push(TrackOrigin { bottom, middle, top, score: strand.score, z_vertex: track.z0 });
                route.iter().for_each(|hit| track_hits.push(TrackHit { track_id, hit: hit - first_hit }));
            }
            let outputs: [&mut dyn Table; 4] = [tracks, couplings, track_hits, origins];
            outputs.into_iter().for_each(Table::end_event);
        }
        if let Some(audit) = &self.audit {
            for head in (0..hits.rows() as u32).filter(|&hit| strands.n_hits[hit as usize] != 0) {
                trace(head, route);
                let verdict = Verdict::default().demand(&FINITE, fitter.fit(route, 0).is_some());
                audit.judge(&FITS, &route[..], &verdict);
            }
        }
    }

    fn exports() -> Vec<Export> {
        // A follower that finds its own seeds can only give those that became tracks.
        let origins = Export::table::<TrackOrigins>().named("seeds").as_part(Part::Fallback);
        vec![couplings_export(), origins.hit_columns(&["bottom", "middle", "top"]).rename("score", "quality")]
    }

    fn cuts() -> &'static [&'static Step] {
        STEPS
    }
}

pub(crate) struct Fitter<'a> {
    pub medium: &'a Medium,
    pub hits: &'a Hits,
    pub modules: &'a Modules,
}

impl Fitter<'_> {
    fn position(&self, hit: u32) -> Vec3A {
        let (hits, row, physics) = (self.hits, hit as usize, &self.medium.physics);
        Vec3A::new(hits.x[row] - physics.beam_x, hits.y[row] - physics.beam_y, hits.z[row])
    }

    /// The hit with its surface.
    fn measurement(&self, hit: u32) -> (Measurement, u32) {
        let surface = self.medium.surface_of(self.hits.layer[hit as usize]);
        let axes =
            error_axes(self.hits, self.modules, hit as usize, self.medium.surfaces[surface as usize].is_cylinder != 0);
        (Measurement { position: self.position(hit), axes }, surface)
    }

    /// Filters the hits after the one that `state` is on, and returns their chi2.
    fn filter(&self, state: &mut State, cursor: &mut Cursor, route: impl Iterator<Item = u32>) -> f32 {
        state.cross(self.medium, &self.medium.surfaces[cursor.surface as usize], cursor.direction);
        route.skip(1).fold(0.0, |chi2, hit| {
            let (measurement, surface) = self.measurement(hit);
            chi2 + cursor.take(self.medium, state, &measurement, surface).chi2
        })
    }

    /// `route` holds rows of the hits, from the inside out.
    pub fn fit(&self, route: &[u32], track_id: u32) -> Option<(Track, TrackCoupling)> {
        let (medium, head, last) = (self.medium, *route.first()?, *route.last()?);
        let mut layers = route.chunk_by(|&a, &b| self.hits.layer[a as usize] == self.hits.layer[b as usize]);
        let [bottom, middle, top] = [layers.next()?, layers.next()?, layers.next()?].map(|own| self.position(own[0]));
        let (first, surface) = self.measurement(head);
        let mut state =
            State::new(medium, &first, top, OUTWARDS, medium.qopt_through(bottom, middle, top), FIRST_SPREAD);
        let mut cursor = Cursor::new(medium, &state, surface, OUTWARDS);
        self.filter(&mut state, &mut cursor, route.iter().copied());

        let (outermost, surface) = self.measurement(last);
        let known = Vec3A::new(state.transverse.y_axis.y, state.transverse.z_axis.z, state.var_cot);
        state
            .restart(&outermost, (known * FORGETTING * FORGETTING).min(4.0 * known + state.variances_of(FIRST_SPREAD)));
        let mut cursor = Cursor::new(medium, &state, surface, INWARDS);
        let chi2 = self.filter(&mut state, &mut cursor, route.iter().copied().rev());
        cursor.travel_to_beam(medium, &mut state);

        describe(&state, track_id, route.len() as u32, chi2, route.len() as u32)
    }
}
