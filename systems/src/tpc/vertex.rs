//! The primary vertex of an event with one collision: a mean of the tracks' z0 that outliers do not
//! pull. Its weights have Cauchy's tails, and narrow step by step from the beam's width to the errors.

use glam::Vec4;
use helixa_shaders::tpc as kernels;

use crate::prelude::*;
use helixa_core::results::{NOT_SELECTED, TrackList, TrackVertex, TrackVertices, UNATTACHED, Vertex, Vertices};

/// The width is halved in each.
const ROUNDS: u32 = 12;

settings! {
    pub struct TpcVertexSettings("tpc_vertex") {
        /// A track joins the vertex up to this chi2.
        max_chi2: f64 = 9.0, positive;
        /// Fewest tracks on it.
        min_tracks: u32 = 2, positive;
        /// A track adds at most this pT in GeV to `sum_pt2`.
        pt_max: f64 = 75.0, between(0.001, 1e6);
    }
}

table! {
    /// For each event, its vertex and the z that its tracks were chosen by.
    struct Primaries("primaries") of Primary { count: u32, first: u32, centre: f32, z: f32, weight: f32, chi2: f32, ndof: u32, sum_pt2: f32 }
}

constants! {
    struct Annealing { beam_z: f32, var_beam_z: f32, rounds: u32, max_chi2: f32, min_tracks: u32, pt_max: f32 }
}

/// The stage `tpc_vertex`.
pub(crate) struct PrimaryVertexFinder {
    annealing: Annealing,
}

impl Stage for PrimaryVertexFinder {
    const NAME: &'static str = "tpc_vertex";
    type Reads = (TrackList,);
    type Writes = (Vertices, TrackVertices);

    fn new(setup: &mut Setup) -> Result<Self> {
        let (TpcVertexSettings { max_chi2, min_tracks, pt_max }, beam) =
            (setup.settings()?, &setup.detector.description.beam);
        let annealing = Annealing {
            beam_z: beam.z as f32,
            var_beam_z: (4.0 * beam.sigma_z.powi(2) + 100.0) as f32,
            rounds: ROUNDS,
            max_chi2: max_chi2 as f32,
            min_tracks,
            pt_max: pt_max as f32,
        };
        Ok(Self { annealing })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list,) = reads;
        let (vertices, assigned) = writes;
        let gpu = gpu.recorder();
        let primaries = &mut Primaries::default();
        gpu.shape_per_event(primaries, 1);
        gpu.shape_like(assigned, list);
        gpu.for_events(&kernels::PRIMARY).read(list).write(primaries).constant("annealing", &self.annealing);
        gpu.scan(primaries, ["count", "first"], vertices, None);
        gpu.for_rows(&kernels::ASSIGN, list)
            .read(list)
            .read(primaries)
            .write(vertices)
            .write(assigned)
            .constant("annealing", &self.annealing);
    }

    fn on_cpu(&self, _: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (list,) = reads;
        let (vertices, assigned) = writes;
        vertices.clear();
        assigned.clear();
        for rows in list.offsets().ranges() {
            let selected = || rows.clone().map(|row| list.row(row)).filter(|track| track.is_selected != 0);
            let (mut centre, mut width2) = (self.annealing.beam_z, self.annealing.var_beam_z);
            for _ in 0..self.annealing.rounds {
                let term = |gap: f32, variance: f32| glam::Vec2::new(gap, 1.0) / (variance + width2 + gap * gap);
                let sums: glam::Vec2 = selected().map(|track| term(track.z0 - centre, track.var_z0)).sum();
                (centre, width2) = (centre + if sums.y > 0.0 { sums.x / sums.y } else { 0.0 }, 0.25 * width2);
            }
            let is_near = |z0: f32, variance: f32| (z0 - centre).powi(2) <= self.annealing.max_chi2 * variance;
            let members = || selected().filter(|track| is_near(track.z0, track.var_z0));
            let term = |gap: f32, variance: f32, pt: f32| {
                Vec4::new(1.0 / variance, gap / variance, gap * gap / variance, pt * pt)
            };
            let sums: Vec4 =
                members().map(|track| term(track.z0 - centre, track.var_z0, track.pt.min(self.annealing.pt_max))).sum();
            let (count, shift) = (members().count() as u32, sums.y / sums.x);
            let is_found = count >= self.annealing.min_tracks;
            if is_found {
                let chi2 = (sums.z - shift * sums.y).max(0.0);
                vertices.push(Vertex {
                    vertex_id: 0,
                    rank: 0,
                    z: centre + shift,
                    weight: sums.x,
                    chi2,
                    ndof: count - 1,
                    sum_pt2: sums.w,
                });
            }
            for track in rows.map(|row| list.row(row)) {
                let own = if is_found && is_near(track.z0, track.var_z0) { 0 } else { UNATTACHED };
                assigned.push(TrackVertex { vertex_id: if track.is_selected != 0 { own } else { NOT_SELECTED } });
            }
            vertices.end_event();
            assigned.end_event();
        }
    }
}
