//! A reconstruction read back from its tables, for evaluation.

use helixa_core::Result;
use helixa_core::results::{Track, TrackHit, TrackHits, Tracks};
use helixa_core::results::{TrackVertex, TrackVertices, Vertex, Vertices};

use super::event_truth::ByEvent;
use crate::dataset::Dataset;
use crate::format::frame::Kind::{AnyFloat, Finite, Id, Integer};
use crate::format::frame::{Frame, Kind, Wanted};
use crate::format::memory::Place;

const SEED_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("bottom", Id), ("middle", Id), ("top", Id)];
const VERTEX_COLUMNS: &[(&str, Kind)] =
    &[("event", Id), ("vertex_id", Id), ("rank", Id), ("z", Finite), ("weight", Finite)];
const TRACK_HIT_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("track_id", Id), ("hit_id", Id)];
const TRACK_INTEGERS: &[(&str, Kind)] = &[("event", Id), ("track_id", Id), ("vertex_id", Integer), ("charge", Integer)];
const TRACK_NUMBERS: [&str; 7] = ["pt", "phi", "d0", "z0", "var_qopt", "var_d0", "var_z0"];
/// Only pages show these, so a file may lack them.
const OPTIONAL_NUMBERS: [&str; 5] = ["eta", "var_phi", "var_cot", "chi2", "ndof"];

/// One event, numbered as reconstruction numbers it: tracks, vertices and hits by their rows.
pub struct Reconstructed {
    /// The id that the file gives to each row of `tracks`.
    pub track_ids: Vec<u64>,
    pub tracks: Tracks,
    pub track_hits: TrackHits,
    pub assigned: TrackVertices,
    pub vertices: Vertices,
    /// The hits of each seed.
    pub seeds: Vec<[u32; 3]>,
}

/// A table with the rows of each of its events.
struct EventTable {
    frame: Frame,
    rows: ByEvent<Vec<usize>>,
}

impl EventTable {
    fn read(place: Place, columns: &[(&'static str, Kind)]) -> Result<Self> {
        let frame = place.read(Wanted::among_others(columns))?;
        Ok(Self { rows: frame.rows_by_event(), frame })
    }

    fn rows(&self, event: u64) -> Vec<usize> {
        self.rows.get(&event).cloned().unwrap_or_default()
    }

    /// The rows of an event in ascending order of a required column of ids, and those ids.
    fn sorted_rows(&self, event: u64, id_column: &str) -> Result<(Vec<usize>, Vec<u64>)> {
        self.frame.ids(id_column)?;
        let mut rows = self.rows(event);
        let ids = self.frame.sort_by_id(&mut rows, id_column)?;
        Ok((rows, ids))
    }
}

/// The ids of an event's hits, tracks or vertices in ascending order, by which other tables refer to them.
struct Ids<'a> {
    event: u64,
    noun: &'a str,
    ids: &'a [u64],
}

impl Ids<'_> {
    /// The index of the `id` that stands in a row of `frame`.
    fn index_of(&self, id: u64, frame: &Frame, row: usize) -> Result<u32> {
        match self.ids.binary_search(&id) {
            Ok(index) => Ok(index as u32),
            Err(_) => Err(frame.error(row, format!("event {} has no {} {id}", self.event, self.noun))),
        }
    }
}

/// The tables of a reconstruction. It has seeds, or tracks with their hits, or both.
pub struct Results {
    tracks: Option<EventTable>,
    track_hits: Option<EventTable>,
    vertices: Option<EventTable>,
    seeds: Option<EventTable>,
}

impl Results {
    pub fn read<'a>(reconstruction: impl Into<Dataset<'a>>) -> Result<Self> {
        Self::read_dataset(reconstruction.into())
    }

    fn read_dataset(tables: Dataset) -> Result<Self> {
        let optional = |name, columns| tables.find(name)?.map(|place| EventTable::read(place, columns)).transpose();
        let seeds = optional("seeds", SEED_COLUMNS)?;
        let vertices = optional("vertices", VERTEX_COLUMNS)?;
        if seeds.is_some() && tables.find("tracks")?.is_none() {
            return Ok(Self { tracks: None, track_hits: None, vertices, seeds });
        }
        let required_floats = TRACK_NUMBERS.map(|name| (name, Finite));
        let optional_floats = OPTIONAL_NUMBERS.map(|name| (name, AnyFloat));
        let columns = [TRACK_INTEGERS, &required_floats, &optional_floats].concat();
        let tracks = EventTable::read(tables.require("tracks")?, &columns)?;
        let track_hits = EventTable::read(tables.require("track_hits")?, TRACK_HIT_COLUMNS)?;
        Ok(Self { tracks: Some(tracks), track_hits: Some(track_hits), vertices, seeds })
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
        let tables = [&self.tracks, &self.track_hits, &self.vertices, &self.seeds];
        tables.into_iter().flatten().flat_map(|table| table.rows.keys().copied())
    }

    /// `hit_ids` are those of the event, in ascending order.
    pub fn event(&self, number: u64, hit_ids: &[u64]) -> Result<Reconstructed> {
        let hits = Ids { event: number, noun: "hit", ids: hit_ids };
        let mut event = Reconstructed {
            track_ids: Vec::new(),
            tracks: Tracks::from_iter([]),
            track_hits: TrackHits::from_iter([]),
            assigned: TrackVertices::from_iter([]),
            vertices: Vertices::from_iter([]),
            seeds: Vec::new(),
        };
        let mut vertex_ids = None;
        if let Some(table) = &self.vertices {
            let (rows, ids) = table.sorted_rows(number, "vertex_id")?;
            event.vertices = vertices(&table.frame, &rows)?;
            vertex_ids = Some(ids);
        }
        if let Some(table) = &self.seeds {
            event.seeds = seeds(&table.frame, &table.rows(number), &hits)?;
        }
        if let (Some(table), Some(hit_table)) = (&self.tracks, &self.track_hits) {
            let (rows, ids) = table.sorted_rows(number, "track_id")?;
            let track_ids = Ids { event: number, noun: "track", ids: &ids };
            let vertex_ids = vertex_ids.as_deref().map(|ids| Ids { event: number, noun: "vertex", ids });
            event.tracks = tracks(&table.frame, &rows)?;
            event.track_hits = track_hits(&hit_table.frame, &hit_table.rows(number), &track_ids, &hits)?;
            event.assigned = assignments(&table.frame, &rows, vertex_ids.as_ref())?;
            event.track_ids = ids;
        }
        Ok(event)
    }
}

fn vertices(frame: &Frame, rows: &[usize]) -> Result<Vertices> {
    let rank = frame.ids("rank")?;
    let [z, weight] = frame.all_floats(["z", "weight"])?;
    let vertex = |(&row, vertex_id): (&usize, u32)| Vertex {
        vertex_id,
        rank: rank[row] as u32,
        z: z[row],
        weight: weight[row],
        ..Vertex::default()
    };
    Ok(rows.iter().zip(0..).map(vertex).collect())
}

fn seeds(frame: &Frame, rows: &[usize], hits: &Ids) -> Result<Vec<[u32; 3]>> {
    let mut seeds = vec![[0; 3]; rows.len()];
    for (role, name) in ["bottom", "middle", "top"].into_iter().enumerate() {
        let ids = frame.ids(name)?;
        for (seed, &row) in seeds.iter_mut().zip(rows) {
            seed[role] = hits.index_of(ids[row], frame, row)?;
        }
    }
    Ok(seeds)
}

fn tracks(frame: &Frame, rows: &[usize]) -> Result<Tracks> {
    let charge = frame.integers("charge")?;
    let required = frame.all_floats(TRACK_NUMBERS)?;
    let optional = OPTIONAL_NUMBERS.map(|name| frame.optional_floats(name));
    let track = |(&row, track_id): (&usize, u32)| {
        let [pt, phi, d0, z0, var_qopt, var_d0, var_z0] = required.map(|column| column[row]);
        let [eta, var_phi, var_cot, chi2, ndof] = optional.map(|column| column.map_or(f32::NAN, |column| column[row]));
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
    Ok(rows.iter().zip(0..).map(track).collect())
}

/// In ascending order of track and hit, with each pair once.
fn track_hits(frame: &Frame, rows: &[usize], tracks: &Ids, hits: &Ids) -> Result<TrackHits> {
    let stated_tracks = frame.ids("track_id")?;
    let stated_hits = frame.ids("hit_id")?;
    let mut pairs = Vec::with_capacity(rows.len());
    for &row in rows {
        let track_id = tracks.index_of(stated_tracks[row], frame, row)?;
        pairs.push(TrackHit { track_id, hit: hits.index_of(stated_hits[row], frame, row)? });
    }
    pairs.sort_by_key(|pair| (pair.track_id, pair.hit));
    pairs.dedup();
    Ok(pairs.into_iter().collect())
}

/// The vertex of each track, or -1. Without a table of `vertices`, no track has one.
fn assignments(frame: &Frame, rows: &[usize], vertices: Option<&Ids>) -> Result<TrackVertices> {
    let stated = frame.integers("vertex_id")?;
    let assignment = |&row: &usize| {
        let vertex_id = match (u64::try_from(stated[row]), vertices) {
            (Ok(id), Some(vertices)) => vertices.index_of(id, frame, row)? as i32,
            _ => -1,
        };
        Ok(TrackVertex { vertex_id })
    };
    rows.iter().map(assignment).collect()
}
