//! A reconstruction read back from its tables, for evaluation.

use helixa_core::Result;
use helixa_core::results::{Track, TrackHit, TrackHits, Tracks};
use helixa_core::results::{TrackVertex, TrackVertices, Vertex, Vertices};

use super::truth::ByEvent;
use crate::dataset::Dataset;
use crate::format::frame::Kind::{AnyFloat, Finite, Id, Integer};
use crate::format::frame::{Frame, Kind, Wanted};
use crate::format::memory::Place;

const TRACK_NUMBERS: [&str; 7] = ["pt", "phi", "d0", "z0", "var_qopt", "var_d0", "var_z0"];
/// Only pages show these, so a file may lack them.
const OPTIONAL_NUMBERS: [&str; 5] = ["eta", "var_phi", "var_cot", "chi2", "ndof"];

/// One event, numbered as reconstruction numbers it: tracks, vertices and hits by their rows.
pub struct Reconstructed {
    /// The file's own, for each row of `tracks`.
    pub track_ids: Vec<u64>,
    pub tracks: Tracks,
    pub track_hits: TrackHits,
    pub assigned: TrackVertices,
    pub vertices: Vertices,
    /// The hits of each seed.
    pub seeds: Vec<[u32; 3]>,
}

pub struct Results {
    /// With their hits.
    tracks: Option<[Frame; 2]>,
    vertices: Option<Frame>,
    seeds: Option<Frame>,
    rows: [ByEvent<Vec<usize>>; 4],
}

impl Results {
    pub fn read<'a>(reconstruction: impl Into<Dataset<'a>>) -> Result<Self> {
        let tables = reconstruction.into();
        let read = |place: Place, columns: &[(&'static str, Kind)]| place.read(Wanted::among_others(columns));
        let optional = |name, columns| tables.find(name)?.map(|place| read(place, columns)).transpose();
        let seeds = optional("seeds", &[("event", Id), ("bottom", Id), ("middle", Id), ("top", Id)])?;
        let vertices =
            optional("vertices", &[("event", Id), ("vertex_id", Id), ("rank", Id), ("z", Finite), ("weight", Finite)])?;
        let mut tracks = None;
        if seeds.is_none() || tables.find("tracks")?.is_some() {
            let whole = [("event", Id), ("track_id", Id), ("vertex_id", Integer), ("charge", Integer)];
            let columns =
                [&whole[..], &TRACK_NUMBERS.map(|name| (name, Finite)), &OPTIONAL_NUMBERS.map(|name| (name, AnyFloat))]
                    .concat();
            tracks = Some([
                read(tables.require("tracks")?, &columns)?,
                read(tables.require("track_hits")?, &[("event", Id), ("track_id", Id), ("hit_id", Id)])?,
            ]);
        }
        let [parameters, hits] = [0, 1].map(|index| tracks.as_ref().map(|frames| &frames[index]));
        let rows = [parameters, hits, vertices.as_ref(), seeds.as_ref()]
            .map(|frame| frame.map(Frame::rows_by_event).unwrap_or_default());
        Ok(Self { tracks, vertices, seeds, rows })
    }

    pub fn has_tracks(&self) -> bool {
        self.tracks.is_some()
    }

    pub fn has_seeds(&self) -> bool {
        self.seeds.is_some()
    }

    pub fn has_vertices(&self) -> bool {
        self.vertices.is_some()
    }

    /// Every event with a row in any table.
    pub fn events(&self) -> impl Iterator<Item = u64> {
        self.rows.iter().flat_map(|rows| rows.keys().copied())
    }

    /// `hit_ids` are the event's own, in ascending order.
    pub fn event(&self, number: u64, hit_ids: &[u64]) -> Result<Reconstructed> {
        let [mut track_rows, hit_rows, mut vertex_rows, seed_rows] =
            self.rows.each_ref().map(|rows| rows.get(&number).cloned().unwrap_or_default());
        let (mut vertex_ids, mut vertices) = (Vec::new(), Vertices::from_iter([]));
        if let Some(frame) = &self.vertices {
            frame.ids("vertex_id")?;
            vertex_ids = frame.sort_by_id(&mut vertex_rows, "vertex_id")?;
            let (rank, [z, weight]) = (frame.ids("rank")?, frame.all_floats(["z", "weight"])?);
            let vertex = |(&row, vertex_id): (&usize, u32)| Vertex {
                vertex_id,
                rank: rank[row] as u32,
                z: z[row],
                weight: weight[row],
                ..Vertex::default()
            };
            vertices = vertex_rows.iter().zip(0..).map(vertex).collect();
        }
        let position = |frame: &Frame, row: usize, what: &str, ids: &[u64], id: u64| {
            ids.binary_search(&id)
                .map(|place| place as u32)
                .map_err(|_| frame.error(row, format!("event {number} has no {what} {id}")))
        };

        let mut seeds = vec![[0; 3]; seed_rows.len()];
        for (frame, (role, name)) in self
            .seeds
            .iter()
            .flat_map(|frame| std::iter::repeat(frame).zip(["bottom", "middle", "top"].into_iter().enumerate()))
        {
            let ids = frame.ids(name)?;
            for (seed, &row) in seeds.iter_mut().zip(&seed_rows) {
                seed[role] = position(frame, row, "hit", hit_ids, ids[row])?;
            }
        }
        let Some([tracks, hits]) = &self.tracks else {
            let (tracks, track_hits, assigned) =
                (Tracks::from_iter([]), TrackHits::from_iter([]), TrackVertices::from_iter([]));
            return Ok(Reconstructed { track_ids: Vec::new(), tracks, track_hits, assigned, vertices, seeds });
        };
        tracks.ids("track_id")?;
        let track_ids = tracks.sort_by_id(&mut track_rows, "track_id")?;
        let (charge, stated_vertices, numbers) =
            (tracks.integers("charge")?, tracks.integers("vertex_id")?, tracks.all_floats(TRACK_NUMBERS)?);
        let optional = OPTIONAL_NUMBERS.map(|name| tracks.optional_floats(name));
        let track = |(&row, track_id): (&usize, u32)| {
            let [pt, phi, d0, z0, var_qopt, var_d0, var_z0] = numbers.map(|column| column[row]);
            let [eta, var_phi, var_cot, chi2, ndof] =
                optional.map(|column| column.map_or(f32::NAN, |column| column[row]));
            Track {
                track_id,
                charge: charge[row] as i32,
                pt,
                phi,
                d0,
                z0,
                var_qopt,
                var_d0,
                var_z0,
                eta,
                var_phi,
                var_cot,
                chi2,
                ndof: ndof as u32,
                ..Track::default()
            }
        };
        let assignment = |&row: &usize| match u64::try_from(stated_vertices[row]) {
            Ok(id) if self.has_vertices() => {
                position(tracks, row, "vertex", &vertex_ids, id).map(|place| TrackVertex { vertex_id: place as i32 })
            }
            _ => Ok(TrackVertex { vertex_id: -1 }),
        };

        let (owners, stated_hits) = (hits.ids("track_id")?, hits.ids("hit_id")?);
        let track_hit = |&row: &usize| {
            let track_id = position(hits, row, "track", &track_ids, owners[row])?;
            Ok(TrackHit { track_id, hit: position(hits, row, "hit", hit_ids, stated_hits[row])? })
        };
        let mut track_hits: Vec<TrackHit> = hit_rows.iter().map(track_hit).collect::<Result<_>>()?;
        track_hits.sort_by_key(|row| (row.track_id, row.hit));
        track_hits.dedup();
        Ok(Reconstructed {
            tracks: track_rows.iter().zip(0..).map(track).collect(),
            track_hits: track_hits.into_iter().collect(),
            assigned: track_rows.iter().map(assignment).collect::<Result<_>>()?,
            vertices,
            seeds,
            track_ids,
        })
    }
}
