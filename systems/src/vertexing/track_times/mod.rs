//! Gives each track the time at which it left its perigee, and its likeliest mass.
//!
//! [`helixa_shaders::physics::time_of_flight`] has the model.

use glam::Vec3;
use helixa_core::hits::{HitTimes, Hits};
use helixa_core::results::{TrackHits, TrackTime, TrackTimes, Tracks};
use helixa_shaders::physics::time_of_flight::{TimedHit, TimedPath, TimedTrack, time_variance};
use helixa_shaders::vertexing::perigee::{BeamLine, momentum_of, relative_momentum_error, start_of};
use helixa_shaders::vertexing::track_times as kernels;
use helixa_shaders::vertexing::track_times::fit::{FittedTime, fit_time};

use super::{beam_line, perigee_of, rows_of_hits};
use crate::physics::kalman::TrackCouplings;
use crate::prelude::*;

struct HitsOfTrack<'a> {
    beam: &'a BeamLine,
    hits: &'a Hits,
    times: &'a HitTimes,
    first_of_event: usize,
    rows_in_event: &'a [u32],
}

impl HitsOfTrack<'_> {
    fn row(&self, place: u32) -> usize {
        self.first_of_event + self.rows_in_event[place as usize] as usize
    }
}

impl TimedTrack for HitsOfTrack<'_> {
    fn hit(&self, place: u32) -> TimedHit {
        let (hits, row) = (self.hits, self.row(place));
        let position = Vec3::new(hits.x[row] - self.beam.x, hits.y[row] - self.beam.y, hits.z[row]);
        TimedHit { position, t: self.times.t[row], variance: time_variance(self.times.sigma_t[row], hits.sigma_v[row]) }
    }

    fn length_error(&self, place: u32) -> f32 {
        self.hits.sigma_v[self.row(place)]
    }
}

/// The stage `track_times`.
pub(crate) struct TrackTimer {
    beam: BeamLine,
}

impl Stage for TrackTimer {
    const NAME: &'static str = "track_times";
    type Reads = (Hits, HitTimes, Tracks, TrackHits);
    type Writes = (TrackTimes,);

    fn new(setup: &mut Setup) -> Result<Self> {
        crate::expect_times(setup)?;
        Ok(Self { beam: beam_line(setup.detector) })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, hit_times, tracks, track_hits) = reads;
        let (times,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(times, tracks);
        gpu.for_rows(&kernels::TIME_TRACKS, tracks)
            .read(hits)
            .read(hit_times)
            .read(tracks)
            .read_optional(None::<&TrackCouplings>)
            .read(track_hits)
            .write(times)
            .constant("beam", &self.beam);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, hit_times, tracks, track_hits) = reads;
        let (times,) = writes;
        let beam = &self.beam;
        times.reshape_like(tracks);
        for event in 0..tracks.events() {
            for (row, track_id) in tracks.event(event).zip(0..) {
                let rows_in_event = &track_hits.hit[rows_of_hits(track_hits, event, track_id)];
                let own = HitsOfTrack {
                    beam,
                    hits,
                    times: hit_times,
                    first_of_event: hits.event(event).start,
                    rows_in_event,
                };
                let track = perigee_of(beam, tracks, None, row);
                let path = TimedPath {
                    hits: rows_in_event.len() as u32,
                    start: start_of(&track),
                    curvature: track.curvature,
                    ..TimedPath::default()
                };
                let time = fit_time(&own, path, 1.0 / momentum_of(&track), relative_momentum_error(&track), beam.var_t);
                times.set(row, as_row(time));
            }
        }
    }
}

fn as_row(FittedTime { t0, var_t0, mass, of_masses, var_of_each, shares }: FittedTime) -> TrackTime {
    let [pion_t0, kaon_t0, proton_t0] = of_masses.to_array();
    TrackTime {
        t0,
        var_t0,
        mass,
        pion_t0,
        kaon_t0,
        proton_t0,
        var_of_each,
        kaon_share: shares.y,
        proton_share: shares.z,
    }
}
