//! Selects the tracks from which vertices are made.

use helixa_shaders::vertexing::load_tracks as kernels;

use crate::prelude::*;
use helixa_core::results::Tracks;
use helixa_core::results::{ListedTrack, TrackList};

settings! {
    pub struct VertexTrackSettings("vertex_tracks") {
        /// Lowest grade: 1 is loose, 2 is tight.
        min_quality: u32 = 1, between(1.0, 2.0);
        min_hits: u32 = 4, between(3.0, 1000.0);
        /// In GeV.
        min_pt: f64 = 0.5, non_negative;
        /// If set, d0 must be within so many of its errors.
        max_d0_sigmas: Option<f64> = None, positive;
    }
}

constants! {
    struct Selection { min_quality: u32, min_hits: u32, min_pt: f32, inverse_d0_sigmas2: f32 }
}

/// The stage `load_tracks`.
pub(crate) struct VertexTrackSelector {
    selection: Selection,
}

impl Stage for VertexTrackSelector {
    const NAME: &'static str = "load_tracks";
    type Reads = (Tracks,);
    type Writes = (TrackList,);

    fn new(setup: &mut Setup) -> Result<Self> {
        let VertexTrackSettings { min_quality, min_hits, min_pt, max_d0_sigmas } = setup.settings()?;
        let inverse_d0_sigmas2 = max_d0_sigmas.map_or(0.0, |sigmas| sigmas.powi(-2)) as f32;
        Ok(Self { selection: Selection { min_quality, min_hits, min_pt: min_pt as f32, inverse_d0_sigmas2 } })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (tracks,) = reads;
        let (list,) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(list, tracks);
        gpu.for_rows(&kernels::LOAD, tracks).read(tracks).write(list).constant("selection", &self.selection);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (tracks,) = reads;
        let (list,) = writes;
        list.shape_like(tracks);
        for row in 0..tracks.rows() {
            let is_selected = tracks.quality[row] >= self.selection.min_quality
                && tracks.n_hits[row] >= self.selection.min_hits
                && tracks.pt[row] >= self.selection.min_pt
                && tracks.d0[row].powi(2) * self.selection.inverse_d0_sigmas2 <= tracks.var_d0[row];
            list.set(
                row,
                ListedTrack {
                    z0: tracks.z0[row],
                    var_z0: tracks.var_z0[row],
                    pt: tracks.pt[row],
                    is_selected: is_selected.into(),
                },
            );
        }
    }
}
