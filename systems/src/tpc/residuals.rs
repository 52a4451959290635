//! Unbiased residuals of a TPC's clusters, from the weighted mean of two filters that run in opposite directions.

use std::ops::Range;

use glam::{Vec2, Vec3A};
use helixa_core::hits::{TpcHit, TpcHits};
use helixa_core::results::{TrackHits, Tracks};
use helixa_shaders::tpc as kernels;
use helixa_shaders::tpc::residuals::crossing_between;
use helixa_shaders::tpc::start::{helix_through, in_sector, restarted};

use super::chamber::Chamber;
use super::merge::{MergeCuts, fitting};
use super::sector_state::{GasEffects, InwardStates, SectorState};
use crate::planar::residuals::{Probe, Probes, Residual, Residuals, residuals_export};
use crate::prelude::*;
use crate::vertexing::rows_of_hits;

/// The stage `tpc_residuals`.
pub(crate) struct RowResidualFinder {
    chamber: Chamber,
    cuts: MergeCuts,
}

/// A filter on its way along one track.
struct Filter<'a> {
    stage: &'a RowResidualFinder,
    track: SectorState,
    gas: GasEffects,
    /// Those of the last cluster that it has reached.
    cluster_variances: Vec2,
}

impl Filter<'_> {
    /// Takes the filter past one cluster, and returns its state there from before the update.
    fn pass_cluster(&mut self, hit: TpcHit) -> SectorState {
        let (chamber, track) = (&self.stage.chamber, &mut self.track);
        let pads = &chamber.rows[usize::from(hit.row)];
        if !track.rotate_to(chamber, self.stage.sector_of(hit)) || !track.step(chamber, &self.gas, pads.x) {
            return SectorState::default();
        }
        let predicted = *track;
        self.cluster_variances = track.cluster_variances(chamber, pads);
        track.take_cluster(Vec2::new(hit.y, hit.z), self.cluster_variances, self.stage.cuts.outlier_chi2);
        predicted
    }
}

impl RowResidualFinder {
    fn sector_of(&self, hit: TpcHit) -> u32 {
        u32::from(hit.sector) % self.chamber.layout.sectors_per_side
    }

    /// `clusters` go from the inside out, and are not empty.
    fn filter_at_outer_end(&self, clusters: &[TpcHit]) -> Filter<'_> {
        let last = clusters.len() - 1;
        let sector = self.sector_of(clusters[last]);
        let [bottom, middle, top] = [0, clusters.len() / 2, last].map(|place| {
            let hit = clusters[place];
            let point = Vec3A::new(self.chamber.rows[usize::from(hit.row)].x, hit.y, hit.z);
            in_sector(&self.chamber, sector, self.sector_of(hit), point)
        });
        let track = helix_through(&self.chamber, sector, bottom, middle, top);
        let gas = track.gas_effects(&self.chamber, self.cuts.mass2);
        Filter { stage: self, track, gas, cluster_variances: Vec2::ZERO }
    }

    /// Gives one probe for each of a track's `rows` of `track_hits`.
    fn probe_track(&self, clusters: &[TpcHit], track_hits: &TrackHits, rows: Range<usize>, mut add: impl FnMut(Probe)) {
        let mut filter = self.filter_at_outer_end(clusters);
        let inward: Vec<_> = clusters.iter().rev().map(|&hit| filter.pass_cluster(hit)).collect();
        filter.track = restarted(&self.chamber, filter.track);
        for ((&hit, &from_outside), row) in clusters.iter().zip(inward.iter().rev()).zip(rows) {
            let crossing = crossing_between(from_outside, filter.pass_cluster(hit));
            let if_known = |value: Vec2| if crossing.is_known { value } else { Vec2::ZERO };
            let offset = if_known(Vec2::new(hit.y, hit.z) - crossing.point);
            let variances = if_known(crossing.variances + filter.cluster_variances);
            add(Probe {
                track_id: track_hits.track_id[row],
                hit: track_hits.hit[row],
                layer: hit.row.into(),
                module_row: NONE,
                u: offset.x,
                v: offset.y,
                var_u: variances.x,
                var_v: variances.y,
                var_track_u: crossing.variances.x,
                var_track_v: crossing.variances.y,
                track_u: crossing.point.x,
                track_v: crossing.point.y,
                has_residual: crossing.is_known.into(),
                ..Probe::default()
            });
        }
    }
}

impl Stage for RowResidualFinder {
    const NAME: &'static str = "tpc_residuals";
    type Reads = (TpcHits, Tracks, TrackHits);
    type Writes = (Probes, Residuals);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (chamber, _, cuts) = fitting(setup)?;
        Ok(Self { chamber, cuts })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, tracks, track_hits) = reads;
        let (probes, residuals) = writes;
        let (gpu, inward) = (gpu.recorder(), &mut InwardStates::default());
        gpu.shape_like(inward, track_hits);
        gpu.shape_like(probes, track_hits);
        let launch = self.chamber.bind(gpu.for_rows(&kernels::RESIDUALS, tracks));
        launch.read(hits).read(tracks).read(track_hits).write(inward).write(probes).constant("cuts", &self.cuts);
        gpu.compact(probes, ["has_residual", "residual"], residuals, None);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, tracks, track_hits) = reads;
        let (probes, residuals) = writes;
        probes.clear();
        residuals.clear();
        for (event, of_event) in tracks.offsets().ranges().enumerate() {
            let first_hit = hits.event(event).start;
            for track_id in 0..of_event.len() as u32 {
                let rows = rows_of_hits(track_hits, event, track_id);
                let clusters =
                    Vec::from_iter(rows.clone().map(|row| hits.row(first_hit + track_hits.hit[row] as usize)));
                self.probe_track(&clusters, track_hits, rows, |probe| {
                    let source = probes.rows() as u32;
                    probes.push(Probe { residual: residuals.rows() as u32, ..probe });
                    if probe.has_residual != 0 {
                        residuals.push(Residual { source });
                    }
                });
            }
            probes.end_event();
            residuals.end_event();
        }
    }

    fn exports() -> Vec<Export> {
        vec![residuals_export()]
    }
}
