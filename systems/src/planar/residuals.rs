//! Unbiased residuals of any chain's tracks, and where tracks cross each plane. The kernels are in `probes.wgsl`.

use std::ops::Range;

use helixa_core::export::{Columns, Tables, Values};
use helixa_core::hits::Hits;
use helixa_core::results::{TrackHits, Tracks};
use helixa_shaders::planar as kernels;
use helixa_shaders::planar::geometry::NO_INDEX;
use helixa_shaders::planar::residuals::{EventHits, FittedLine, ProbeCuts, probe_line};

use super::geometry::{Geometry, PlanarWords};
use super::view::{TrackRows, View};
use crate::prelude::*;
use crate::tpc::residuals::RowResidualFinder;
use crate::vertexing::rows_of_hits;

/// The name of the stage that finds the residuals in this detector.
pub fn stage_for(detector: &Detector) -> &'static str {
    if detector.description.tpc.is_some() { RowResidualFinder::NAME } else { ResidualFinder::NAME }
}

/// To keep one of these tables adds the stage.
pub const TABLES: [&str; 2] = ["residuals", "crossings"];

settings! {
    pub struct ResidualSettings("residuals") {
        /// On a layer of `planes.exclude`, the nearest hit counts as the track's if it is within this number of
        /// standard deviations.
        match_sigmas: f64 = 10.0, between(0.1, 1e4);
        /// A track counts for a plane's efficiency only if it is this number of its own errors inside a module.
        edge_sigmas: f64 = 3.0, between(0.0, 1e3);
    }
}

table! {
    struct ProbedTracks("probed_tracks") of ProbedTrack { first_hit: u32, count: u32, first: u32 }
}

table! {
    /// Each track has a row for each of its hits, and then one for each plane.
    pub struct Probes("probes") of Probe {
        track_id: u32,
        /// The hit, from 0 in the event, and the module. Either may be `NONE`.
        hit: u32,
        layer: u32,
        module_row: u32,
        /// The hit less the track, in mm, and the variances of that.
        u: f32,
        v: f32,
        var_u: f32,
        var_v: f32,
        /// The part of those variances that is the track's.
        var_track_u: f32,
        var_track_v: f32,
        /// Where the track crosses the module, from its centre.
        track_u: f32,
        track_v: f32,
        has_residual: u32,
        residual: u32,
        /// Whether the row counts for its plane's efficiency.
        is_crossing: u32,
        crossing: u32,
    }
}

table! {
    /// The rows of [`Probes`] that have a residual.
    pub struct Residuals("residuals") of Residual { source: u32 }
}

table! {
    /// The rows of [`Probes`] that count for an efficiency.
    pub struct Crossings("crossings") of Crossing { source: u32 }
}

/// The stage `residuals`.
pub(super) struct ResidualFinder {
    geometry: Geometry,
    cuts: ProbeCuts,
}

struct Event<'a> {
    hits: &'a Hits,
    rows: Range<usize>,
}

impl EventHits for Event<'_> {
    fn first_event_hit(&self) -> u32 {
        self.rows.start as u32
    }

    fn end_of_event_hits(&self) -> u32 {
        self.rows.end as u32
    }

    fn module_of_hit(&self, row: u32) -> u32 {
        self.hits.module[row as usize]
    }
}

pub(super) fn fitted_line(tracks: &Tracks, row: usize) -> FittedLine {
    let inverse_momentum = 1.0 / (tracks.pt[row] * tracks.eta[row].cosh());
    FittedLine { hits: tracks.n_hits[row], qop: tracks.charge[row] as f32 * inverse_momentum, inverse_momentum }
}

impl Stage for ResidualFinder {
    const NAME: &'static str = "residuals";
    type Reads = (PlanarWords, Hits, Tracks, TrackHits);
    type Writes = (Probes, Residuals, Crossings);

    fn new(setup: &mut Setup) -> Result<Self> {
        let geometry = Geometry::set_up(setup)?;
        let settings: ResidualSettings = setup.settings()?;
        let is_planar = super::is_in_chain(setup);
        let cuts = ProbeCuts {
            match_sigmas2: settings.match_sigmas.powi(2) as f32,
            edge_sigmas: settings.edge_sigmas as f32,
            min_other_hits: if is_planar {
                setup.settings::<super::search::PlaneSettings>()?.min_hits
            } else {
                u32::MAX
            },
            planes: if is_planar && !geometry.has_barrels { geometry.layout.planes } else { 0 },
        };
        Ok(Self { geometry, cuts })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (words, hits, tracks, track_hits) = reads;
        let (probes, residuals, crossings) = writes;
        let (gpu, probed) = (gpu.recorder(), &mut ProbedTracks::default());
        gpu.shape_like(probed, tracks);
        gpu.for_rows(&kernels::COUNT_PROBES, tracks)
            .read(tracks)
            .read(track_hits)
            .write(probed)
            .constant("cuts", &self.cuts);
        gpu.scan(probed, ["count", "first"], probes, None);
        let launch = self.geometry.bind(gpu.for_rows(&kernels::PROBE_LINES, probes), words, hits, None);
        launch.read(tracks).read(track_hits).read(probed).write(probes).constant("cuts", &self.cuts);
        gpu.compact(probes, ["has_residual", "residual"], residuals, None);
        gpu.compact(probes, ["is_crossing", "crossing"], crossings, None);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (_, hits, tracks, track_hits) = reads;
        let (probes, residuals, crossings) = writes;
        let view = View::<false> { geometry: &self.geometry, hits, times: None };
        probes.clear();
        residuals.clear();
        crossings.clear();
        for (event, rows) in tracks.offsets().ranges().enumerate() {
            let of_event = Event { hits, rows: hits.event(event) };
            let first_of_event = of_event.first_event_hit();
            for (row, track_id) in rows.zip(0..).filter(|&(row, _)| tracks.pt[row] > 0.0) {
                let track =
                    TrackRows { first_of_event, in_event: &track_hits.hit[rows_of_hits(track_hits, event, track_id)] };
                let line = fitted_line(tracks, row);
                for slot in 0..line.hits + self.cuts.planes {
                    let probe = probe_line(&view, &view, &of_event, &track, &self.cuts, &line, slot);
                    let [[u, v], [var_track_u, var_track_v], [track_u, track_v]] =
                        [probe.residual.offset, probe.residual.variances, probe.local].map(Into::into);
                    let [var_u, var_v] = (probe.residual.variances + probe.hit_variances).to_array();
                    let source = probes.rows() as u32;
                    probes.push(Probe {
                        track_id,
                        hit: if probe.hit == NO_INDEX { NONE } else { probe.hit - first_of_event },
                        layer: probe.layer,
                        module_row: probe.of_module,
                        u,
                        v,
                        var_u,
                        var_v,
                        var_track_u,
                        var_track_v,
                        track_u,
                        track_v,
                        has_residual: probe.has_residual.into(),
                        residual: residuals.rows() as u32,
                        is_crossing: probe.is_crossing.into(),
                        crossing: crossings.rows() as u32,
                    });
                    if probe.has_residual {
                        residuals.push(Residual { source });
                    }
                    if probe.is_crossing {
                        crossings.push(Crossing { source });
                    }
                }
            }
            probes.end_event();
            residuals.end_event();
            crossings.end_event();
        }
    }

    fn exports() -> Vec<Export> {
        vec![residuals_export(), Export::table::<Crossings>().reading::<Probes>().computed(crossing_columns)]
    }
}

pub(crate) fn residuals_export() -> Export {
    Export::table::<Residuals>().reading::<Probes>().computed(residual_columns)
}

fn gathered<T: Copy>(column: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| column[row as usize]).collect()
}

/// The columns that both files begin with. `hits` is how the file names its hits.
fn first_columns<'a>(probes: &Probes, rows: &[u32], hits: fn(Vec<u32>) -> Values<'a>) -> Columns<'a> {
    vec![
        ("track_id", Values::Tracks(gathered(&probes.track_id, rows).into())),
        ("hit_id", hits(gathered(&probes.hit, rows))),
        ("layer", Values::Integers(rows.iter().map(|&row| probes.layer[row as usize] as i32).collect())),
    ]
}

fn last_columns<'a>(probes: &Probes, rows: &[u32]) -> Columns<'a> {
    let mut columns = vec![("module_id", Values::Modules(gathered(&probes.module_row, rows).into()))];
    columns.extend(
        [("track_u", &probes.track_u), ("track_v", &probes.track_v)]
            .map(|(name, column)| (name, Values::Floats(gathered(column, rows)))),
    );
    columns
}

fn residual_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let (probes, rows): (&Probes, _) = (tables.required(), &tables.required::<Residuals>().source);
    let numbers = [
        ("u", &probes.u),
        ("v", &probes.v),
        ("var_u", &probes.var_u),
        ("var_v", &probes.var_v),
        ("var_track_u", &probes.var_track_u),
        ("var_track_v", &probes.var_track_v),
    ];
    let mut columns = first_columns(probes, rows, |hits| Values::Hits(hits.into()));
    columns.extend(numbers.map(|(name, column)| (name, Values::Floats(gathered(column, rows)))));
    columns.extend(last_columns(probes, rows));
    columns
}

fn crossing_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let (probes, rows): (&Probes, _) = (tables.required(), &tables.required::<Crossings>().source);
    let mut columns = first_columns(probes, rows, Values::HitsOrNone);
    columns.extend(last_columns(probes, rows));
    columns
}
