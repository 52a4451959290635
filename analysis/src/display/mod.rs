//! One event as a page that draws it in x-y, r-z and 3D.

mod arrays;
pub(crate) mod outline;

use helixa_core::detector::Detector;
use helixa_core::hits::{Hits, TpcHits};
use helixa_core::table::Table;
use helixa_io::events::results::Reconstructed;
use helixa_io::events::truth::EventTruth;
use helixa_sim::truth::Collisions;
use serde_json::{Value, json};

use self::arrays::Arrays;
use crate::evaluate::{Criteria, Finds, TruthView, Verdicts, beam_line, hit_lists};
use crate::page::Frame;

const SCRIPTS: [&str; 6] = [
    include_str!("event.js"),
    include_str!("raster.js"),
    include_str!("cameras.js"),
    include_str!("view.js"),
    include_str!("details.js"),
    include_str!("main.js"),
];

/// An event's hits in the global frame, in ascending order of id.
pub struct Points {
    pub ids: Vec<u64>,
    positions: Vec<[f32; 3]>,
    /// Each hit's index in `layer_names`.
    layers: Vec<u16>,
    layer_names: Vec<String>,
}

impl Points {
    pub fn of_hits(hits: &Hits, ids: Vec<u64>, detector: &Detector) -> Self {
        let positions = (0..hits.rows()).map(|row| [hits.x[row], hits.y[row], hits.z[row]]).collect();
        let layer_names = detector.layers.iter().map(|layer| layer.name.clone()).collect();
        Self { ids, positions, layers: hits.layer.clone(), layer_names }
    }

    pub fn of_clusters(clusters: &TpcHits, ids: Vec<u64>, tpc: &helixa_core::detector::Tpc) -> Self {
        let rows = tpc.rows();
        let position = |at: usize| {
            let (x, y) = (rows[usize::from(clusters.row[at])].x, f64::from(clusters.y[at]));
            let (sin, cos) = tpc.sector_angle(clusters.sector[at].into()).sin_cos();
            [(x * cos - y * sin) as f32, (x * sin + y * cos) as f32, clusters.z[at]]
        };
        let layer_names = (0..rows.len()).map(|row| format!("row {row}")).collect();
        Self { ids, positions: (0..clusters.rows()).map(position).collect(), layers: clusters.row.clone(), layer_names }
    }
}

pub struct Scene<'a> {
    pub number: u64,
    pub detector: &'a Detector,
    pub points: Points,
    /// Its hit ids are those of the points.
    pub truth: Option<&'a EventTruth>,
    pub found: Option<(&'a Reconstructed, Finds)>,
    pub criteria: Criteria,
}

impl Scene<'_> {
    /// Returns the hits of each track, or of each seed.
    fn candidates(&self) -> Vec<&[u32]> {
        match self.found {
            Some((found, Finds::Seeds)) => found.seeds.iter().map(|hits| &hits[..]).collect(),
            Some((found, _)) => hit_lists(&found.tracks, &found.track_hits, 0).collect(),
            None => Vec::new(),
        }
    }

    pub fn html(&self) -> String {
        let description = &self.detector.description;
        let points = &self.points;
        let beam = beam_line(description);
        let candidates = self.candidates();
        let mut arrays = Arrays::default();
        let is_of_seeds = self.found.is_some_and(|(_, finds)| finds == Finds::Seeds);
        let criteria = if is_of_seeds { self.criteria.for_seeds() } else { self.criteria.clone() };
        arrays.add("hits.id", &points.ids).add("hits.position", points.positions.as_flattened());
        arrays.add("hits.layer", &points.layers).add_lists("tracks.hits", &candidates);
        if let Some((found, finds)) = self.found {
            add_tracks(&mut arrays, found, finds);
        }
        if let Some(truth) = self.truth {
            let view = TruthView { hit_ids: &points.ids, ..TruthView::of(truth, beam) };
            let collisions = truth.collisions.as_ref().filter(|_| !description.beam.is_parallel());
            add_truth(&mut arrays, &view, &view.judge(&criteria, candidates), collisions);
        }
        let title = format!("{}, event {}", description.name, self.number);
        let is_planar = description.needs_planar_tracking();
        let data = json!({
            "title": title,
            "beam": beam,
            "bending": if is_planar { 0.0 } else { self.detector.bending() },
            "is_planar": is_planar,
            "is_parallel": description.beam.is_parallel(),
            "dipole": description.field.acting_dipole().map(|dipole| dipole.z),
            "layer_names": points.layer_names,
            "outline": outline::of(self.detector),
            "noun": if is_of_seeds { "seed" } else { "track" },
            "has_truth": self.truth.is_some(),
            "has_reconstruction": self.found.is_some(),
            "criteria": criteria.in_words(),
            "arrays": Value::from(arrays),
        });
        let (style, body) = (include_str!("display.css"), include_str!("display.html"));
        Frame { title: &title, style, body, data: &data, scripts: &SCRIPTS }.html()
    }
}

fn add_tracks(arrays: &mut Arrays, found: &Reconstructed, finds: Finds) {
    if finds != Finds::Seeds {
        arrays.add("tracks.id", &found.track_ids);
    }
    if finds == Finds::FittedTracks {
        arrays.add_table("tracks", &found.tracks, &["charge", "pt", "eta", "phi", "d0", "z0", "chi2", "ndof"]);
        arrays.add_table("tracks", &found.assigned, &["vertex_id"]);
    }
    arrays.add_table("vertices", &found.vertices, &["z"]);
    if let Some(points) = &found.points {
        arrays.add_table("vertices", points, &["x", "y", "t"]);
    }
    if let Some(states) = &found.states {
        arrays.add_table("tracks", states, &["tx", "ty", "qop0"]);
    }
    if let Some(times) = &found.track_times {
        arrays.add_table("tracks", times, &["t0", "var_t0"]);
    }
    if let Some((vertices, members)) = &found.secondary {
        arrays.add_table("secondary", vertices, &["x", "y", "z", "mass", "pdg"]);
        arrays.add_table("members", members, &["vertex_id", "track_id"]);
    }
}

fn add_truth(arrays: &mut Arrays, view: &TruthView, verdicts: &Verdicts, collisions: Option<&Collisions>) {
    let columns = ["particle_id", "vertex_id", "origin", "charge", "pt", "eta", "phi", "vx", "vy", "vz", "n_layers"];
    arrays.add_table("particles", view.particles, &columns);
    if let Some(collisions) = collisions {
        arrays.add_table("collisions", collisions, &["x", "y", "z"]);
    }

    // A particle is drawn only until it first turns back, so the hits of that first leg come first in its list.
    let truth = view.truth;
    let mut legs = vec![[Vec::new(), Vec::new()]; verdicts.particles.len()];
    for row in 0..truth.rows() {
        let Some(particle) = view.place_of(truth.particle_id[row]) else { continue };
        let Ok(hit) = view.hit_ids.binary_search(&truth.hit_id[row]) else { continue };
        legs[particle][usize::from(truth.leg[row] > 0)].push(hit as u32);
    }
    arrays.add_lists("particles.hits", &column(&legs, |legs| legs.concat()));
    arrays.add("particles.first_leg", &column(&legs, |[first, _]| first.len() as u32));

    let signed = |index: Option<usize>| index.map_or(-1, |index| index as i32);
    let Verdicts { tracks, particles } = verdicts;
    arrays.add("tracks.particle", &column(tracks, |track| signed(track.particle)));
    arrays.add("tracks.leading", &column(tracks, |track| signed(track.leading)));
    arrays.add("tracks.is_duplicate", &column(tracks, |track| u16::from(track.is_duplicate)));
    arrays.add("particles.track", &column(particles, |particle| signed(particle.track)));
    arrays.add("particles.is_selected", &column(particles, |particle| u16::from(particle.is_selected)));
}

fn column<R, T>(rows: &[R], value_of: impl Fn(&R) -> T) -> Vec<T> {
    rows.iter().map(value_of).collect()
}
