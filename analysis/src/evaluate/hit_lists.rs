//! Another program's tracks, given as a table `track_hits` alone.

use helixa_core::Result;
use helixa_core::results::{Track, TrackHit, TrackVertex};
use helixa_io::events::ids::{distinct_pairs, index_of};
use helixa_io::events::results::Reconstructed;
use helixa_io::format::frame::Kind::{self, Id};
use helixa_io::format::memory::Place;
use helixa_io::stream::{EventTable, TableRows};

const COLUMNS: &[(&str, Kind)] = &[("event", Id), ("event_id", Id), ("track_id", Id), ("hit_id", Id)];

pub struct HitLists<'a> {
    pub table: EventTable<'a>,
}

impl<'a> HitLists<'a> {
    pub fn open(place: Place<'a>) -> Result<Self> {
        let table = EventTable::open(place, COLUMNS, &(0..0))?;
        table.empty.ids("track_id").and(table.empty.ids("hit_id"))?;
        Ok(Self { table })
    }

    pub fn has_events(&self) -> bool {
        self.table.empty.event_numbers().is_some()
    }

    /// `hit_ids` are those of the event, in ascending order. The tracks' parameters are all zero.
    pub fn event(&self, number: u64, rows: &TableRows, hit_ids: &[u64]) -> Result<Reconstructed> {
        let frame = rows.of(&self.table);
        let stated_tracks = frame.ids("track_id")?;
        let stated_hits = frame.ids("hit_id")?;
        let mut hits = Vec::with_capacity(frame.rows);
        for (row, &id) in stated_hits.iter().enumerate() {
            let missing = || frame.error(row, format!("event {number} has no hit {id}"));
            hits.push(index_of(hit_ids, id).ok_or_else(missing)? as u32);
        }
        let mut track_ids = Vec::new();
        let mut track_hits = Vec::new();
        for row in distinct_pairs(stated_tracks, stated_hits) {
            if track_ids.last() != Some(&stated_tracks[row]) {
                track_ids.push(stated_tracks[row]);
            }
            track_hits.push(TrackHit { track_id: track_ids.len() as u32 - 1, hit: hits[row] });
        }
        Ok(Reconstructed {
            tracks: (0..track_ids.len() as u32).map(|track_id| Track { track_id, ..Track::default() }).collect(),
            track_hits: track_hits.into_iter().collect(),
            assigned: track_ids.iter().map(|_| TrackVertex { vertex_id: -1 }).collect(),
            vertices: [].into_iter().collect(),
            track_ids,
            ..Reconstructed::default()
        })
    }
}
