//! Another program's tracks, given as a table `track_hits` alone.

use helixa_core::Result;
use helixa_core::results::TrackVertex;
use helixa_core::results::{Track, TrackHit};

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
        // TrackML's submissions spell it so.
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

    /// `hit_ids` are the event's own, in ascending order. The tracks' parameters are all zero.
    pub fn event(&self, number: u64, hit_ids: &[u64]) -> Result<Reconstructed> {
        let (owners, stated) = (self.frame.ids("track_id")?, self.frame.ids("hit_id")?);
        let pair = |&row: &usize| {
            let missing = |_| self.frame.error(row, format!("event {number} has no hit {}", stated[row]));
            Ok((owners[row], hit_ids.binary_search(&stated[row]).map_err(missing)? as u32))
        };
        let mut pairs = self.rows.get(&number).into_iter().flatten().map(pair).collect::<Result<Vec<_>>>()?;
        pairs.sort_unstable();
        pairs.dedup();
        let tracks = || pairs.chunk_by(|a, b| a.0 == b.0).zip(0..);
        Ok(Reconstructed {
            track_ids: tracks().map(|(own, _)| own[0].0).collect(),
            tracks: tracks().map(|(_, track_id)| Track { track_id, ..Track::default() }).collect(),
            track_hits: tracks()
                .flat_map(|(own, track_id)| own.iter().map(move |&(_, hit)| TrackHit { track_id, hit }))
                .collect(),
            assigned: tracks().map(|_| TrackVertex { vertex_id: -1 }).collect(),
            vertices: [].into_iter().collect(),
            seeds: Vec::new(),
        })
    }
}
