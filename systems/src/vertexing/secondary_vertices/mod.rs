//! Finds the decays of V0s, conversions, and then any other vertex away from the collisions.
//!
//! Each track chooses its best partner, and two that choose each other make a pair. V0s are taken first. The other
//! pairs gather the displaced tracks that pass them. The steps are in [`helixa_shaders::vertexing::secondary_vertices`].

mod cpu;

use helixa_core::hits::Hits;
use helixa_core::results::{SecondaryTracks, SecondaryVertices, TrackHits, Tracks, VertexPoints, Vertices};
use helixa_shaders::vertexing::perigee::BeamLine;
use helixa_shaders::vertexing::secondary_vertices as kernels;
use helixa_shaders::vertexing::secondary_vertices::constants::{DecayCuts, MaterialBox};

use super::beam_line;
use super::impacts::TrackImpacts;
use crate::physics::kalman::TrackCouplings;
use crate::prelude::*;

const TOO_MANY_TRACKS: &str = "The event has more tracks than the search for secondary vertices takes. It keeps its \
    tracks and primary vertices, but has no secondary ones. Raise `secondary.max_tracks`.";

settings! {
    pub struct SecondarySettings("secondary") {
        /// The lowest score of a V0, which is about the logarithm of the odds that it is real. Lowering it by 1 finds
        /// a tenth more of the K0S, and about doubles the false ones.
        min_v0_score: f64 = 0.0, between(-100.0, 100.0);
        /// The largest chi2 of the pair that starts an inclusive vertex, and of a further track to that vertex.
        max_chi2: f64 = 9.0, positive;
        /// The shortest flight across the beam from the primary to an inclusive vertex, in standard deviations.
        min_flight_sigmas: f64 = 5.0, non_negative;
        /// The least by which the two tracks of any pair miss their primary vertex in d0 and z0, in standard
        /// deviations that are added in quadrature.
        min_pair_sigmas: f64 = 5.0, non_negative;
        /// The same for each track of an inclusive vertex. Lowering it finds more decays of b and c hadrons, and more
        /// false vertices in light jets.
        min_track_sigmas: f64 = 3.0, non_negative;
        /// The lowest pT in GeV of the summed momenta of an inclusive vertex. Most softer ones are chance crossings.
        min_vertex_pt: f64 = 4.0, non_negative;
        /// The lowest mass in GeV of an inclusive vertex. Most lighter ones are V0s that were not recognised.
        min_mass: f64 = 0.6, non_negative;
        /// The longest flight in mm of an inclusive vertex in its own frame, as its tracks' mass and pT give it. A b
        /// hadron flies 0.5 mm on average. Raise it for long-lived particles.
        max_proper_length: f64 = 4.0, positive;
        /// The lowest pT in GeV of a track of an inclusive vertex. V0s take tracks of any pT.
        min_pt: f64 = 0.5, non_negative;
        /// The largest mass in GeV of the pair that starts an inclusive vertex. Raise it for heavy, long-lived particles.
        max_mass: f64 = 6.0, positive;
        /// Whether an inclusive vertex within two standard deviations of material is dropped. Turn it off to see
        /// interactions in the material too.
        veto_material: bool = true;
        /// The most tracks of an event that is searched. The time grows with their square.
        max_tracks: u32 = 20_000, between(2.0, 1e6);
    }
}

table! {
    /// The GPU keeps a row for each of the [`Tracks`] between its steps. `DecayEvent` explains the first columns.
    struct DecayTracks("decay_tracks") of DecayTrack {
        apartness: f32,
        first_arc: f32,
        v0_partner: u32,
        partner: u32,
        joined: u32,
        /// These describe the track's best pair.
        cost: f32,
        chi2: f32,
        x: f32,
        y: f32,
        z: f32,
        var_x: f32,
        var_y: f32,
        var_z: f32,
        cov_xy: f32,
        cov_xz: f32,
        cov_yz: f32,
        /// These are the number and the first of the rows that the pair gives to each of the results.
        vertices: u32,
        first_vertex: u32,
        members: u32,
        first_member: u32,
    }
}

/// The stage `secondary_vertices`.
pub(crate) struct SecondaryVertexFinder {
    beam: BeamLine,
    cuts: DecayCuts,
    material: Vec<MaterialBox>,
    too_many_tracks: Note,
}

fn material_of(detector: &Detector) -> Vec<MaterialBox> {
    let layers = detector.layers.iter().map(|layer| (layer.r, layer.z));
    let passive = detector.description.tubes_and_plates().into_iter().map(|part| (part.r, part.z));
    let ordered = |[one, other]: [f64; 2]| [one.min(other) as f32, one.max(other) as f32];
    let as_box = |(r, z)| {
        let ([min_r, max_r], [min_z, max_z]) = (ordered(r), ordered(z));
        MaterialBox { min_r, max_r, min_z, max_z }
    };
    layers.chain(passive).map(as_box).collect()
}

impl Stage for SecondaryVertexFinder {
    const NAME: &'static str = "secondary_vertices";
    type Reads = (Hits, Tracks, Option<TrackCouplings>, TrackHits, TrackImpacts, Vertices, VertexPoints);
    type Writes = (SecondaryVertices, SecondaryTracks);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: SecondarySettings = setup.settings()?;
        let material = if settings.veto_material { material_of(setup.detector) } else { Vec::new() };
        let too_many_tracks = setup.note("too_many_tracks_for_decays", TOO_MANY_TRACKS);
        let cuts = DecayCuts {
            max_chi2: settings.max_chi2 as f32,
            min_flight_chi2: settings.min_flight_sigmas.powi(2) as f32,
            min_pair_chi2: settings.min_pair_sigmas.powi(2) as f32,
            min_track_chi2: settings.min_track_sigmas.powi(2) as f32,
            min_pt: settings.min_pt as f32,
            min_vertex_pt: settings.min_vertex_pt as f32,
            min_v0_score: settings.min_v0_score as f32,
            min_mass: settings.min_mass as f32,
            max_proper_length: settings.max_proper_length as f32,
            max_mass: settings.max_mass as f32,
            max_tracks: settings.max_tracks,
            too_many_tracks: too_many_tracks.index(),
            boxes: material.len() as u32,
        };
        Ok(Self { beam: beam_line(setup.detector), cuts, material, too_many_tracks })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, tracks, couplings, track_hits, impacts, primaries, points) = reads;
        let (vertices, members) = writes;
        let steps = &mut DecayTracks::default();
        let gpu = gpu.recorder();
        gpu.shape_like(steps, tracks);
        let launch = gpu.for_rows(&kernels::DESCRIBE, tracks).read(tracks).read_optional(couplings).write(steps);
        launch
            .read(hits)
            .read(track_hits)
            .read(impacts)
            .constant("beam", &self.beam)
            .constant("cuts", &self.cuts)
            .notes();
        for kernel in [&kernels::PAIR, &kernels::JOIN, &kernels::FIT] {
            let launch = gpu.for_rows(kernel, tracks).read(tracks).read_optional(couplings).write(steps);
            let launch = launch.read(primaries).read(points).list("material", &self.material);
            let launch = launch.constant("beam", &self.beam).constant("cuts", &self.cuts);
            if kernel == &kernels::FIT {
                launch.write(vertices);
            } else if kernel == &kernels::PAIR {
                gpu.fill_pass(kernel);
            }
        }
        gpu.scan(steps, ["vertices", "first_vertex"], vertices, None);
        gpu.scan(steps, ["members", "first_member"], members, None);
        gpu.fill_pass(&kernels::FIT);
        gpu.for_rows(&kernels::LIST, steps).read(steps).read(vertices).write(members);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        cpu::compute(self, reads, writes, &mut batch.notes());
    }

    fn exports() -> Vec<Export> {
        vec![Export::table::<SecondaryVertices>().always(), Export::table::<SecondaryTracks>().always()]
    }
}
