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
    #[derive(Resource)]
    struct Selection { min_quality: u32, min_hits: u32, min_pt: f32, inverse_d0_sigmas2: f32 }
}

pub(crate) fn plugin(setup: &mut Setup) -> Result<()> {
    let VertexTrackSettings { min_quality, min_hits, min_pt, max_d0_sigmas } = setup.settings()?;
    let inverse_d0_sigmas2 = max_d0_sigmas.map_or(0.0, |sigmas| sigmas.powi(-2)) as f32;
    setup
        .table::<TrackList>()?
        .resource(Selection { min_quality, min_hits, min_pt: min_pt as f32, inverse_d0_sigmas2 })
        .system(load_tracks)
}

fn load_tracks(InMut(backend): On, selection: Res<Selection>, tracks: Reads<Tracks>, mut list: Writes<TrackList>) {
    let (tracks, list) = (*tracks, &mut **list);
    match backend {
        Backend::Gpu(gpu) => {
            gpu.shape_like(list, tracks);
            gpu.for_rows(&kernels::LOAD, tracks).read(tracks).write(list).constant("selection", &*selection);
        }
        Backend::Cpu(_) => {
            list.shape_like(tracks);
            for row in 0..tracks.rows() {
                let is_selected = tracks.quality[row] >= selection.min_quality
                    && tracks.n_hits[row] >= selection.min_hits
                    && tracks.pt[row] >= selection.min_pt
                    && tracks.d0[row].powi(2) * selection.inverse_d0_sigmas2 <= tracks.var_d0[row];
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
}
