//! Selects the tracks from which vertices are made, and finds where each passes the beam line.

use helixa_core::results::{ListedTrack, TrackList, Tracks};
use helixa_shaders::vertexing::load_tracks as kernels;
use helixa_shaders::vertexing::perigee::{Approach, BeamLine, approach_beam};

use super::{beam_line, perigee_of};
use crate::physics::kalman::TrackCouplings;
use crate::prelude::*;

/// A track through planes may run along the beam, and then says nothing of where it began.
const MAX_FORWARD_Z0_ERROR_MM: f32 = 100.0;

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
        /// track's d0, and moves its z0 by cot(theta) times as much, so this widens both errors. `ca`, `triplet`,
        /// `tpc` and `planes` set it to `beam.sigma_xy` if that is above twice the finest hit error.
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
        /// This is 1 if the beam line has a slope.
        is_tilted: u32,
        /// A track with a larger variance of z0, in mm^2, is not selected. With 0, any is.
        max_var_z0: f32,
    }
}

table! {
    /// For each row of [`TrackList`], the square of the track's d0 to the beam line over its variance.
    pub struct BeamDistances("beam_distances") of BeamDistance { chi2: f32 }
}

/// The stage `load_tracks`.
pub(crate) struct VertexTrackSelector {
    selection: Selection,
    beam: BeamLine,
}

impl VertexTrackSelector {
    /// Only the position and its variances are set. z0 is where the track passes the beam line.
    #[inline(always)]
    fn at_beam(&self, tracks: &Tracks, row: usize) -> Approach {
        if self.selection.is_tilted != 0 {
            return approach_beam(&perigee_of(&self.beam, tracks, None, row), &self.beam);
        }
        let (var_d0, var_z0) = (tracks.var_d0[row], tracks.var_z0[row]);
        Approach { d0: tracks.d0[row], z0: tracks.z0[row], var_d0, var_z0, ..Approach::default() }
    }
}

impl Stage for VertexTrackSelector {
    const NAME: &'static str = "load_tracks";
    type Reads = (Tracks,);
    type Writes = (TrackList, BeamDistances);

    fn new(setup: &mut Setup) -> Result<Self> {
        if setup.detector.description.beam.is_parallel() {
            return Err(Error::input(
                "this chain finds vertices, and a parallel beam has none; give `--chain beam-tracks`",
            ));
        }
        let VertexTrackSettings { min_quality, min_hits, min_pt, max_d0_sigmas, beam_width } = setup.settings()?;
        let inverse_d0_sigmas2 = max_d0_sigmas.map_or(0.0, |sigmas| sigmas.powi(-2)) as f32;
        let of_beam = crate::survey::resolved_width(setup.detector.description.beam.sigma_xy, setup.detector);
        let beam_width = beam_width.or(of_beam.filter(|_| crate::planar::is_in_chain(setup)));
        let var_beam = beam_width.map_or(0.0, |width| width * width) as f32;
        let is_tilted = (setup.detector.description.beam.slopes() != [0.0; 2]).into();
        let max_var_z0 = if crate::planar::is_in_chain(setup) { MAX_FORWARD_Z0_ERROR_MM.powi(2) } else { 0.0 };
        let selection = Selection {
            min_quality,
            min_hits,
            min_pt: min_pt as f32,
            inverse_d0_sigmas2,
            var_beam,
            is_tilted,
            max_var_z0,
        };
        Ok(Self { selection, beam: beam_line(setup.detector) })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (tracks,) = reads;
        let (list, distances) = writes;
        let gpu = gpu.recorder();
        gpu.shape_like(list, tracks);
        gpu.shape_like(distances, tracks);
        let launch = gpu.for_rows(&kernels::LOAD, tracks).read(tracks).read_optional(None::<&TrackCouplings>);
        launch.write(list).write(distances).constant("selection", &self.selection).constant("beam", &self.beam);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (tracks,) = reads;
        let (list, distances) = writes;
        let selection = &self.selection;
        list.reshape_like(tracks);
        distances.reshape_like(tracks);
        for row in 0..tracks.rows() {
            let Approach { d0, z0, var_d0, mut var_z0, .. } = self.at_beam(tracks, row);
            if selection.var_beam > 0.0 {
                var_z0 += selection.var_beam * tracks.eta[row].sinh().powi(2);
            }
            let is_selected = tracks.quality[row] >= selection.min_quality
                && tracks.n_hits[row] >= selection.min_hits
                && tracks.pt[row] >= selection.min_pt
                && (selection.max_var_z0 == 0.0 || var_z0 <= selection.max_var_z0)
                && d0 * d0 * selection.inverse_d0_sigmas2 <= var_d0 + selection.var_beam;
            list.set(row, ListedTrack { z0, var_z0, pt: tracks.pt[row], is_selected: is_selected.into() });
            distances.chi2[row] = if var_d0 > 0.0 { d0 * d0 / (var_d0 + selection.var_beam) } else { 1.0 };
        }
    }
}
