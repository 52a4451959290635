//! A few numbers from the first events of a run. Which they are depends on neither the threads nor the batches.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use helixa_core::detector::Detector;
use helixa_core::hits::{Hit, HitTime, HitTimes, Hits, LIGHT_MM_PER_NS};
use helixa_core::results::{Track, Tracks, Vertices};
use helixa_core::schedule::Slot;
use helixa_core::table::Table;
use helixa_io::events::modules::stray_distance;
use serde::{Deserialize, Serialize};

use super::quantiles::median;

/// A survey ends with the event that gives it this many tracks, or this many events.
const ENOUGH_TRACKS: usize = 4000;
const ENOUGH_EVENTS: usize = 500;
/// Later events add no hits to a survey that has this many.
const ENOUGH_HITS: usize = 2000;
/// An event gives at most this many rows of a table, so that even a survey of large events has twenty of them.
const ROWS_PER_EVENT: usize = 200;
/// A vertex with fewer degrees of freedom may be a decay, or tracks that meet by chance.
const MIN_VERTEX_NDOF: u32 = 4;
/// Vertices that are closer than this distance in mm may be parts of one collision.
const MIN_VERTEX_GAP_MM: f32 = 2.0;
/// An event with fewer tracks may have only fakes.
const MIN_TRACKS_OF_AN_EVENT: usize = 3;
/// The median z of fewer hits on a layer says little.
const MIN_HITS_ON_A_BARREL: usize = 5;

#[derive(Serialize, Deserialize)]
pub(super) struct SurveyedHit {
    pub layer: u16,
    /// The errors along u and v, in mm.
    pub errors: [f32; 2],
    pub size_v: i16,
    /// Its distance in mm from its module, if that is known and too far away.
    pub stray: Option<f32>,
    /// If it has a time: that time, its error, and the time that light takes to it from the beam spot, in ns.
    #[serde(default)]
    pub time: Option<[f32; 3]>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SurveyedTrack {
    pub pt: f32,
    pub phi: f32,
    pub d0: f32,
    pub sigma_d0: f32,
    pub z0: f32,
    pub chi2: f32,
    pub ndof: u32,
    /// The field has not measured its momentum.
    #[serde(default)]
    pub is_straight: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SurveyedEvent {
    hits: Vec<SurveyedHit>,
    pub tracks: Vec<SurveyedTrack>,
    /// The z in mm of each vertex that is surely a collision of its own.
    pub collisions: Vec<f32>,
    /// In an event with next to no tracks, the z in mm from which its hits seem to come.
    pub origin_of_hits: Option<f32>,
}

/// A checkpoint holds it, so that a run that goes on gives the same warnings.
#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    pub(super) events: Vec<SurveyedEvent>,
    hit_count: usize,
    track_count: usize,
}

impl Survey {
    pub(super) fn is_complete(&self) -> bool {
        self.track_count >= ENOUGH_TRACKS || self.events.len() >= ENOUGH_EVENTS
    }

    fn push(&mut self, mut event: SurveyedEvent) {
        if self.is_complete() {
            return;
        }
        if self.hit_count >= ENOUGH_HITS {
            event.hits = Vec::new();
        }
        self.hit_count += event.hits.len();
        self.track_count += event.tracks.len();
        self.events.push(event);
    }

    pub(super) fn hits(&self) -> impl Iterator<Item = &SurveyedHit> {
        self.events.iter().flat_map(|event| &event.hits)
    }

    pub(super) fn tracks(&self) -> impl Iterator<Item = &SurveyedTrack> {
        self.events.iter().flat_map(|event| &event.tracks)
    }
}

/// Takes a [`Survey`] from batches that run on many threads.
pub struct Surveyor<'a> {
    detector: &'a Detector,
    /// This only spares the threads their work. The order of the events decides what the survey holds.
    is_done: AtomicBool,
}

impl<'a> Surveyor<'a> {
    pub fn new(detector: &'a Detector) -> Self {
        Self { detector, is_done: AtomicBool::new(false) }
    }

    /// Surveys the batch that `slot` has run. `hits` has an entry for each event, which is `None` in a TPC.
    pub fn of_batch<'h>(&self, slot: &Slot, hits: impl Iterator<Item = Option<&'h Hits>>) -> Survey {
        let mut survey = Survey::default();
        let tracks = slot.get::<Tracks>().filter(|_| slot.is_output("tracks"));
        let vertices = slot.get::<Vertices>().filter(|_| slot.is_output("vertices"));
        for (event, hits) in hits.enumerate() {
            if survey.is_complete() || self.is_done.load(Ordering::Relaxed) {
                break;
            }
            let lacks_tracks = tracks.is_some_and(|tracks| tracks.event(event).len() < MIN_TRACKS_OF_AN_EVENT);
            survey.push(SurveyedEvent {
                hits: hits.map_or(Vec::new(), |hits| self.some_hits(hits)),
                tracks: tracks.map_or(Vec::new(), |tracks| some_tracks(tracks, event)),
                collisions: vertices.map_or(Vec::new(), |vertices| collisions(vertices, event)),
                origin_of_hits: hits.filter(|_| lacks_tracks).and_then(|hits| self.origin_of(hits)),
            });
        }
        survey
    }

    /// Adds the survey of a batch to that of all batches before it.
    pub fn add(&self, survey: &mut Survey, of_batch: Survey) {
        of_batch.events.into_iter().for_each(|event| survey.push(event));
        self.is_done.store(survey.is_complete(), Ordering::Relaxed);
    }

    /// Extends the line through the median hits of the two innermost barrels to the axis, which needs no search.
    fn origin_of(&self, hits: &Hits) -> Option<f32> {
        let layers = self.detector.layers.iter().enumerate();
        let mut barrels: Vec<_> =
            layers.filter(|(_, layer)| layer.is_barrel).map(|(index, layer)| (layer.position, index)).collect();
        barrels.sort_by(|a, b| a.0.total_cmp(&b.0));
        let median_z = |layer: usize| {
            let rows = spread_over(0..hits.rows()).filter(|&row| usize::from(hits.layer[row]) == layer);
            let positions: Vec<_> = rows.map(|row| f64::from(hits.z[row])).collect();
            if positions.len() < MIN_HITS_ON_A_BARREL { None } else { median(positions) }
        };
        let &[(inner_r, inner), (outer_r, outer)] = barrels.first_chunk()?;
        let (inner_z, outer_z) = (median_z(inner)?, median_z(outer)?);
        let on_axis = inner_z - inner_r * (outer_z - inner_z) / (outer_r - inner_r);
        // The line overshoots where the outer barrel ends, and the inner median is wrong for particles that all fly
        // forwards. Either fault leads away from the described beam spot, so the nearer value counts.
        let beam_z = self.detector.description.beam.z;
        let origin = if (on_axis - beam_z).abs() < (inner_z - beam_z).abs() { on_axis } else { inner_z };
        Some(origin as f32).filter(|z| z.is_finite())
    }

    fn some_hits(&self, hits: &Hits) -> Vec<SurveyedHit> {
        let times = hits.companion().table().and_then(|table| (table as &dyn Any).downcast_ref::<HitTimes>());
        let beam_z = self.detector.description.beam.z as f32;
        let time_of = |row: usize, hit: Hit| {
            let time = times.map(|times| times.row(row)).filter(|&time| time != HitTime::UNTIMED)?;
            Some([time.t, time.sigma_t, hit.x.hypot(hit.y).hypot(hit.z - beam_z) / LIGHT_MM_PER_NS])
        };
        let survey = |(row, hit): (usize, Hit)| SurveyedHit {
            time: time_of(row, hit),
            layer: hit.layer,
            errors: [hit.sigma_u, hit.sigma_v],
            size_v: hit.size_v,
            stray: stray_distance(&hit, self.detector),
        };
        let rows = spread_over(0..hits.rows()).map(|row| (row, hits.row(row)));
        rows.filter(|(_, hit)| hit.sigma_u.is_finite() && hit.sigma_v.is_finite()).map(survey).collect()
    }
}

/// Rows are often sorted by layer or by quality, so the first ones would not be typical.
fn spread_over(rows: Range<usize>) -> impl Iterator<Item = usize> {
    let count = rows.len().min(ROWS_PER_EVENT);
    (0..count).map(move |index| rows.start + index * rows.len() / count)
}

fn some_tracks(tracks: &Tracks, event: usize) -> Vec<SurveyedTrack> {
    let survey = |Track { quality, charge, pt, phi, d0, var_d0, z0, chi2, ndof, .. }| {
        let sigma_d0 = var_d0.sqrt();
        let is_usable = quality > 0 && [pt, phi, d0, sigma_d0, z0, chi2].iter().all(|value| value.is_finite());
        is_usable.then_some(SurveyedTrack { pt, phi, d0, sigma_d0, z0, chi2, ndof, is_straight: charge == 0 })
    };
    spread_over(tracks.event(event)).map(|row| tracks.row(row)).filter_map(survey).collect()
}

fn collisions(vertices: &Vertices, event: usize) -> Vec<f32> {
    let rows = spread_over(vertices.event(event)).filter(|&row| vertices.ndof[row] >= MIN_VERTEX_NDOF);
    let mut positions: Vec<_> = rows.map(|row| vertices.z[row]).filter(|z| z.is_finite()).collect();
    positions.sort_by(f32::total_cmp);
    positions.dedup_by(|next, kept| *next - *kept < MIN_VERTEX_GAP_MM);
    positions
}
