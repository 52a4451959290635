//! A reconstruction read back from its tables, for evaluation.

use std::ops::Range;

use helixa_core::Result;
use helixa_core::results::{
    PlaneState, PlaneStates, SecondaryTrack, SecondaryTracks, SecondaryVertex, SecondaryVertices, Track, TrackHit,
    TrackHits, TrackTime, TrackTimes, TrackVertex, TrackVertices, Tracks, Vertex, VertexPoint, VertexPoints, Vertices,
};

use super::ids::{distinct_pairs, index_of};
use crate::dataset::Dataset;
use crate::format::frame::Kind::{AnyFloat, Finite, Id, Integer};
use crate::format::frame::{Frame, Kind};
use crate::stream::{EventTable, TableRows};

const SEED_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("bottom", Id), ("middle", Id), ("top", Id)];
const VERTEX_COLUMNS: &[(&str, Kind)] =
    &[("event", Id), ("vertex_id", Id), ("rank", Id), ("z", Finite), ("weight", Finite)];
/// Vertices may lack these, and tracks the next.
const POINT_NUMBERS: [&str; 6] = ["x", "y", "var_x", "var_y", "t", "var_t"];
const TIME_NUMBERS: [&str; 2] = ["t0", "var_t0"];
const SECONDARY_IDS: &[(&str, Kind)] = &[("event", Id), ("vertex_id", Id), ("pdg", Integer)];
const SECONDARY_NUMBERS: [&str; 4] = ["x", "y", "z", "mass"];
const SECONDARY_TRACK_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("vertex_id", Id), ("track_id", Id)];
const TRACK_HIT_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("track_id", Id), ("hit_id", Id)];
const TRACK_INTEGERS: &[(&str, Kind)] = &[("event", Id), ("track_id", Id), ("vertex_id", Integer), ("charge", Integer)];
/// The tracks of the planar stages may lack any of the numbers, and have these.
const PLANE_NUMBERS: [&str; 11] = ["x", "y", "z", "tx", "ty", "tx0", "ty0", "var_tx0", "var_ty0", "qop0", "var_qop"];
const TRACK_NUMBERS: [&str; 7] = ["pt", "phi", "d0", "z0", "var_qopt", "var_d0", "var_z0"];
/// Only pages show these, so a file may lack them.
const OPTIONAL_NUMBERS: [&str; 5] = ["eta", "var_phi", "var_cot", "chi2", "ndof"];

/// One event, numbered as reconstruction numbers it: tracks, vertices and hits by their rows.
#[derive(Default)]
pub struct Reconstructed {
    /// The id that the file gives to each row of `tracks`.
    pub track_ids: Vec<u64>,
    pub tracks: Tracks,
    pub track_hits: TrackHits,
    pub assigned: TrackVertices,
    pub vertices: Vertices,
    /// Their times are NaN if the vertices have none.
    pub points: Option<VertexPoints>,
    pub track_times: Option<TrackTimes>,
    pub states: Option<PlaneStates>,
    pub secondary: Option<(SecondaryVertices, SecondaryTracks)>,
    /// The hits of each seed.
    pub seeds: Vec<[u32; 3]>,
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
        match index_of(self.ids, id) {
            Some(index) => Ok(index as u32),
            None => Err(frame.error(row, format!("event {} has no {} {id}", self.event, self.noun))),
        }
    }
}

/// The tables of a reconstruction. It has seeds, or tracks with their hits, or both.
pub struct Results<'a> {
    tracks: Option<EventTable<'a>>,
    track_hits: Option<EventTable<'a>>,
    vertices: Option<EventTable<'a>>,
    seeds: Option<EventTable<'a>>,
    secondary_vertices: Option<EventTable<'a>>,
    secondary_tracks: Option<EventTable<'a>>,
    is_planar: bool,
}

impl<'a> Results<'a> {
    /// Reads only the tables' headers. `written` are the events that helixa is known to have written into them.
    pub fn open(tables: Dataset<'a>, written: &Range<u64>, is_planar: bool) -> Result<Self> {
        let open = |place, columns: &[_]| EventTable::open(place, columns, written);
        let optional = |name, columns: &[_]| tables.find(name)?.map(|place| open(place, columns)).transpose();
        let seeds = optional("seeds", SEED_COLUMNS)?;
        let vertices = optional("vertices", &[VERTEX_COLUMNS, &POINT_NUMBERS.map(|name| (name, AnyFloat))].concat())?;
        let secondary_columns = [SECONDARY_IDS, &SECONDARY_NUMBERS.map(|name| (name, Finite))].concat();
        let secondary_vertices = optional("secondary_vertices", &secondary_columns)?;
        let secondary_tracks = optional("secondary_tracks", SECONDARY_TRACK_COLUMNS)?;
        let results =
            Self { tracks: None, track_hits: None, vertices, seeds, secondary_vertices, secondary_tracks, is_planar };
        if results.has_seeds() && tables.find("tracks")?.is_none() {
            return Ok(results);
        }
        let required_floats = TRACK_NUMBERS.map(|name| (name, if is_planar { AnyFloat } else { Finite }));
        let of_planes = if is_planar { &PLANE_NUMBERS.map(|name| (name, AnyFloat))[..] } else { &[] };
        let optional_floats = OPTIONAL_NUMBERS.map(|name| (name, AnyFloat));
        let columns =
            [TRACK_INTEGERS, &required_floats, &optional_floats, of_planes, &TIME_NUMBERS.map(|name| (name, AnyFloat))]
                .concat();
        let tracks = EventTable::open(tables.require("tracks")?, &columns, written)?;
        let track_hits = open(tables.require("track_hits")?, TRACK_HIT_COLUMNS)?;
        Ok(Self { tracks: Some(tracks), track_hits: Some(track_hits), ..results })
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

    pub fn tables(&self) -> Vec<&EventTable<'a>> {
        [&self.seeds, &self.vertices, &self.tracks, &self.track_hits, &self.secondary_vertices, &self.secondary_tracks]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Makes an event of its `rows` in these tables. `hit_ids` are those of the event, in ascending order.
    pub fn event(&self, number: u64, rows: &TableRows, hit_ids: &[u64]) -> Result<Reconstructed> {
        let hits = Ids { event: number, noun: "hit", ids: hit_ids };
        let mut event = Reconstructed {
            tracks: Tracks::from_iter([]),
            track_hits: TrackHits::from_iter([]),
            assigned: TrackVertices::from_iter([]),
            vertices: Vertices::from_iter([]),
            ..Reconstructed::default()
        };
        let mut vertex_ids = None;
        if let Some(table) = &self.vertices {
            let frame = rows.of(table).sorted_by_id("vertex_id")?;
            vertex_ids = Some(frame.ids("vertex_id")?.to_vec());
            event.vertices = vertices(&frame)?;
            event.points = points(&frame);
        }
        if let Some(table) = &self.seeds {
            event.seeds = seeds(&rows.of(table), &hits)?;
        }
        if let (Some(table), Some(hit_table)) = (&self.tracks, &self.track_hits) {
            let frame = rows.of(table).sorted_by_id("track_id")?;
            let track_ids = Ids { event: number, noun: "track", ids: frame.ids("track_id")? };
            let vertex_ids = vertex_ids.as_deref().map(|ids| Ids { event: number, noun: "vertex", ids });
            event.tracks = tracks(&frame, self.is_planar)?;
            event.states = frame.has_column("tx0").then(|| plane_states(&frame));
            event.track_hits = track_hits(&rows.of(hit_table), &track_ids, &hits)?;
            event.assigned = assignments(&frame, vertex_ids.as_ref())?;
            event.track_ids = track_ids.ids.to_vec();
            event.track_times = track_times(&frame);
            if let (Some(vertices), Some(members)) = (&self.secondary_vertices, &self.secondary_tracks) {
                let vertices = rows.of(vertices).sorted_by_id("vertex_id")?;
                event.secondary = Some(secondary(&vertices, &rows.of(members), &track_ids)?);
            }
        }
        Ok(event)
    }
}

fn vertices(frame: &Frame) -> Result<Vertices> {
    let rank = frame.ids("rank")?;
    let [z, weight] = frame.all_floats(["z", "weight"])?;
    let vertex = |row: usize| Vertex {
        vertex_id: row as u32,
        rank: rank[row] as u32,
        z: z[row],
        weight: weight[row],
        ..Vertex::default()
    };
    Ok((0..frame.rows).map(vertex).collect())
}

fn points(frame: &Frame) -> Option<VertexPoints> {
    let columns = POINT_NUMBERS.map(|name| frame.optional_floats(name));
    let point = |row: usize| {
        let [x, y, var_x, var_y, t, var_t] = columns.map(|column| column.map_or(f32::NAN, |column| column[row]));
        VertexPoint { x, y, var_x, var_y, t, var_t, ..VertexPoint::default() }
    };
    frame.has_column("x").then(|| (0..frame.rows).map(point).collect())
}

fn track_times(frame: &Frame) -> Option<TrackTimes> {
    let [t0, var_t0] = frame.all_floats(TIME_NUMBERS).ok()?;
    Some(t0.iter().zip(var_t0).map(|(&t0, &var_t0)| TrackTime { t0, var_t0, ..TrackTime::default() }).collect())
}

fn secondary(vertices: &Frame, members: &Frame, tracks: &Ids) -> Result<(SecondaryVertices, SecondaryTracks)> {
    let vertex_ids = Ids { event: tracks.event, noun: "secondary vertex", ids: vertices.ids("vertex_id")? };
    let numbers = vertices.all_floats(SECONDARY_NUMBERS)?;
    let codes = vertices.optional_integers("pdg");
    let vertex = |row: usize| {
        let [x, y, z, mass] = numbers.map(|column| column[row]);
        let pdg = codes.map_or(0, |codes| codes[row] as i32);
        SecondaryVertex { vertex_id: row as u32, x, y, z, mass, pdg, ..SecondaryVertex::default() }
    };
    let (stated_vertices, stated_tracks) = (members.ids("vertex_id")?, members.ids("track_id")?);
    let member = |row: usize| {
        let vertex_id = vertex_ids.index_of(stated_vertices[row], members, row)?;
        Ok(SecondaryTrack { vertex_id, track_id: tracks.index_of(stated_tracks[row], members, row)? })
    };
    Ok(((0..vertices.rows).map(vertex).collect(), (0..members.rows).map(member).collect::<Result<_>>()?))
}

fn seeds(frame: &Frame, hits: &Ids) -> Result<Vec<[u32; 3]>> {
    let mut seeds = vec![[0; 3]; frame.rows];
    for (role, name) in ["bottom", "middle", "top"].into_iter().enumerate() {
        let ids = frame.ids(name)?;
        for (row, seed) in seeds.iter_mut().enumerate() {
            seed[role] = hits.index_of(ids[row], frame, row)?;
        }
    }
    Ok(seeds)
}

fn plane_states(frame: &Frame) -> PlaneStates {
    let columns = PLANE_NUMBERS.map(|name| frame.optional_floats(name));
    let state = |row: usize| {
        let [x, y, z, tx, ty, tx0, ty0, var_tx0, var_ty0, qop0, var_qop] =
            columns.map(|column| column.map_or(0.0, |column| column[row]));
        PlaneState { x, y, z, tx, ty, tx0, ty0, var_tx0, var_ty0, qop0, var_qop, ..PlaneState::default() }
    };
    (0..frame.rows).map(state).collect()
}

fn tracks(frame: &Frame, is_planar: bool) -> Result<Tracks> {
    if !is_planar {
        frame.integers("charge")?;
        frame.all_floats(TRACK_NUMBERS)?;
    }
    let charge = frame.optional_integers("charge");
    let required = TRACK_NUMBERS.map(|name| frame.optional_floats(name));
    let optional = OPTIONAL_NUMBERS.map(|name| frame.optional_floats(name));
    let track = |row: usize| {
        let [pt, phi, d0, z0, var_qopt, var_d0, var_z0] =
            required.map(|column| column.map_or(f32::NAN, |column| column[row]));
        let [eta, var_phi, var_cot, chi2, ndof] = optional.map(|column| column.map_or(f32::NAN, |column| column[row]));
        Track {
            track_id: row as u32,
            charge: charge.map_or(0, |column| column[row] as i32),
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
    Ok((0..frame.rows).map(track).collect())
}

/// In ascending order of track and hit, with each pair once.
fn track_hits(frame: &Frame, tracks: &Ids, hits: &Ids) -> Result<TrackHits> {
    let stated_tracks = frame.ids("track_id")?;
    let stated_hits = frame.ids("hit_id")?;
    let mut pairs = Vec::with_capacity(frame.rows);
    for row in 0..frame.rows {
        let track_id = tracks.index_of(stated_tracks[row], frame, row)?;
        pairs.push(TrackHit { track_id, hit: hits.index_of(stated_hits[row], frame, row)? });
    }
    Ok(distinct_pairs(stated_tracks, stated_hits).into_iter().map(|row| pairs[row]).collect())
}

/// The vertex of each track, or -1. Without a table of `vertices`, no track has one.
fn assignments(frame: &Frame, vertices: Option<&Ids>) -> Result<TrackVertices> {
    let stated = frame.integers("vertex_id")?;
    let assignment = |row: usize| {
        let vertex_id = match (u64::try_from(stated[row]), vertices) {
            (Ok(id), Some(vertices)) => vertices.index_of(id, frame, row)? as i32,
            _ => -1,
        };
        Ok(TrackVertex { vertex_id })
    };
    (0..frame.rows).map(assignment).collect()
}
