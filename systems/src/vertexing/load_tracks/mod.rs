//! Selects the tracks from which vertices are made.

use helixa_core::results::{ListedTrack, TrackList, Tracks};
use helixa_shaders::vertexing::load_tracks as kernels;

use crate::prelude::*;

settings! {
    pub struct VertexTrackSettings("vertex_tracks") {
        /// The lowest `quality` of a track that is used for vertices. 1 takes loose and tight tracks, and 2 takes only
        /// tight ones.
        min_quality: u32 = 1, between(1.0, 2.0);
        /// The fewest hits, or TPC clusters, of a track that is used for vertices. Lowering it finds more vertices of
        /// few tracks, and lets in more fake tracks.
        min_hits: u32 = 4, between(3.0, 1000.0);
        /// The lowest pT in GeV of a track that is used for vertices. Lowering it adds soft tracks, which are many
        /// but have a less precise z0.
        min_pt: f64 = 0.5, non_negative;
        /// The largest |d0| of a track that is used for vertices, in standard deviations of its d0. It keeps out
        /// tracks from decays and from interactions in material. If it is not set, d0 is not cut on.
        max_d0_sigmas: Option<f64> = None, positive;
        /// The width of the beam in mm that the vertex finder allows for. A collision off the beam's axis moves a
        /// track's d0, and moves its z0 by cot(theta) times as much, so this widens both errors. `ca`, `triplet` and
        /// `tpc` set it to `beam.sigma_xy` if that is above twice the finest hit error.
        beam_width: Option<f64> = None, non_negative;
    }
}

constants! {
    struct Selection {
        min_quality: u32,
        min_hits: u32,
        min_pt: f32,
        /// One over the square of `max_d0_sigmas`. With 0, every d0 passes.
        inverse_d0_sigmas2: f32,
        /// The square of `beam_width`, in mm^2.
        var_beam: f32,
    }
}

impl Selection {
    #[inline(always)]
    fn is_selected(&self, tracks: &Tracks, row: usize) -> bool {
        tracks.quality[row] >= self.min_quality
            && tracks.n_hits[row] >= self.min_hits
            && tracks.pt[row] >= self.min_pt
            && tracks.d0[row].powi(2) * self.inverse_d0_sigmas2 <= tracks.var_d0[row] + self.var_beam
    }

    /// The variance of the distance in z between a track's z0 and its collision.
    #[inline(always)]
    fn variance_at_vertex(&self, tracks: &Tracks, row: usize) -> f32 {
        if self.var_beam == 0.0 {
            return tracks.var_z0[row];
        }
        let cot = tracks.eta[row].sinh();
        tracks.var_z0[row] + self.var_beam * cot * cot
    }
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
        let VertexTrackSettings { min_quality, min_hits, min_pt, max_d0_sigmas, beam_width } = setup.settings()?;
        let inverse_d0_sigmas2 = max_d0_sigmas.map_or(0.0, |sigmas| sigmas.powi(-2)) as f32;
        let var_beam = beam_width.map_or(0.0, |width| width * width) as f32;
        Ok(Self { selection: Selection { min_quality, min_hits, min_pt: min_pt as f32, inverse_d0_sigmas2, var_beam } })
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
            let is_selected = self.selection.is_selected(tracks, row).into();
            let var_z0 = self.selection.variance_at_vertex(tracks, row);
            let track = ListedTrack { z0: tracks.z0[row], var_z0, pt: tracks.pt[row], is_selected };
            list.set(row, track);
        }
    }
}
