//! Another program's tracks, given as a table `track_hits` alone.

use helixa_core::Result;
use helixa_core::results::{Track, TrackHit, TrackVertex};
use helixa_io::events::results::Reconstructed;
use helixa_io::events::truth::ByEvent;
use helixa_io::format::frame::Kind::Id;
use helixa_io::format::frame::{Frame, Wanted};
use helixa_io::format::memory::Place;

pub struct HitLists {
    frame: Frame,
    rows: ByEvent<Vec<usize>>,
}

impl HitLists {
    pub fn read(place: &Place) -> Result<Self> {
        let columns = &[("event", Id), ("event_id", Id), ("track_id", Id), ("hit_id", Id)];
        let frame = place.read(Wanted::among_others(columns))?;
        frame.ids("track_id").and(frame.ids("hit_id"))?;
        let mut rows = frame.rows_by_event();
        // TrackML's submissions call the column `event_id`.
        if let (None, Some(numbers)) = (frame.optional_ids("event"), frame.optional_ids("event_id")) {
            rows.clear();
            numbers.iter().enumerate().for_each(|(row, &number)| rows.entry(number).or_default().push(row));
        }
        Ok(Self { rows, frame })
    }

    pub fn has_events(&self) -> bool {
        self.frame.optional_ids("event").or(self.frame.optional_ids("event_id")).is_some()
    }

    pub fn events(&self) -> impl Iterator<Item = u64> {
        self.rows.keys().copied()
    }

    /// `hit_ids` are those of the event, in ascending order. The tracks' parameters are all zero.
    pub fn event(&self, number: u64, hit_ids: &[u64]) -> Result<Reconstructed> {
        let stated_tracks = self.frame.ids("track_id")?;
        let stated_hits = self.frame.ids("hit_id")?;
        let mut pairs = Vec::new();
        for &row in self.rows.get(&number).into_iter().flatten() {
            let missing = |_| self.frame.error(row, format!("event {number} has no hit {}", stated_hits[row]));
            let hit = hit_ids.binary_search(&stated_hits[row]).map_err(missing)?;
            pairs.push((stated_tracks[row], hit as u32));
        }
        pairs.sort_unstable();
        pairs.dedup();
        let mut track_ids = Vec::new();
        let mut track_hits = Vec::new();
        for (stated_id, hit) in pairs {
            if track_ids.last() != Some(&stated_id) {
                track_ids.push(stated_id);
            }
            track_hits.push(TrackHit { track_id: track_ids.len() as u32 - 1, hit });
        }
        Ok(Reconstructed {
            tracks: (0..track_ids.len() as u32).map(|track_id| Track { track_id, ..Track::default() }).collect(),
            track_hits: track_hits.into_iter().collect(),
            assigned: track_ids.iter().map(|_| TrackVertex { vertex_id: -1 }).collect(),
            vertices: [].into_iter().collect(),
            seeds: Vec::new(),
            track_ids,
        })
    }
}
