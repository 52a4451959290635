//! A user's doublets, seeds or track candidates, joined with the hits that they name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::{Vec3, Vec3Swizzles};
use helixa_core::context::Threads;
use helixa_core::detector::Detector;
use helixa_core::hits::Hits;
use helixa_core::imported::{
    Given, GivenDoublet, GivenDoublets, GivenHit, GivenHits, GivenSeed, GivenSeeds, GivenTrack, GivenTracks,
};
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use crate::format::frame::Kind::{self, Finite, Id};
use crate::format::frame::{Frame, Wanted};
use crate::format::memory::Place;
use crate::stream::{self, Event, Reader, Stream};

const SEED_COLUMNS: &[(&str, Kind)] =
    &[("event", Id), ("bottom", Id), ("middle", Id), ("top", Id), ("quality", Finite), ("z_vertex", Finite)];
const DOUBLET_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("inner", Id), ("outer", Id), ("score", Finite)];
const TRACK_COLUMNS: &[(&str, Kind)] = &[("event", Id), ("track_id", Id), ("hit_id", Id)];

/// What `--from` names.
#[derive(Clone)]
pub struct GivenFile {
    pub given: Given,
    pub path: PathBuf,
}

/// A user's table, in a file or in memory.
pub struct GivenTable<'a> {
    pub given: Given,
    pub place: Place<'a>,
    pub threads: Threads,
}

/// All that a chain reads of one event.
pub struct Joined {
    pub hits: Hits,
    /// The tables of the seeds or the candidates.
    pub given: Vec<Box<dyn Table>>,
}

/// One event's rows with their ids, sorted so that their order in the file does not matter.
#[derive(Default)]
struct Listed {
    /// The hits, and the quality and z_vertex.
    seeds: Vec<([u64; 3], [f32; 2])>,
    /// Each track's id with each of its hits, once.
    track_hits: Vec<(u64, u64)>,
    /// The hits, and the score.
    doublets: Vec<([u64; 2], f32)>,
}

impl GivenFile {
    /// Reads `TABLE=FILE`.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, path) = text
            .split_once('=')
            .ok_or_else(|| Error::input("expected doublets=FILE, seeds=FILE or track_hits=FILE"))?;
        Ok(Self { given: Given::named(name.trim())?, path: path.into() })
    }

    pub fn table(&self, threads: &Threads) -> GivenTable<'static> {
        GivenTable { given: self.given, place: self.path.clone().into(), threads: threads.clone() }
    }
}

impl GivenTable<'_> {
    /// Gives the events of `hits` with their rows of this table to `consume`, which must start afresh
    /// each time that it is called. `on_whole` is told what has to be read whole into memory.
    pub fn join<R>(
        &self,
        hits: &Reader<Hits>,
        detector: &Detector,
        mut consume: impl FnMut(Stream<Joined>) -> Result<R>,
        on_whole: impl Fn(&str),
    ) -> Result<R> {
        let reader =
            self.reader(|frame, number, rows| Ok(Event { number, table: self.listed(frame, &rows)?, ids: Vec::new() }));
        let in_step = |event, listed: Option<Event<Listed>>| {
            self.attach(event, &listed.map(|listed| listed.table).unwrap_or_default(), detector).ok()
        };
        if let Some(outcome) = hits.stream_with(&reader, in_step, &mut consume)? {
            return Ok(outcome);
        }
        on_whole(&format!("the hits and `{}` cannot be read in step", self.given.name()));
        let lists = reader.read_all()?.events.into_iter().map(|event| (event.number, event.table)).collect();
        let consume = |stream: Stream<Hits>| consume(stream.adapt(|events| self.by_number(events, &lists, detector)));
        hits.stream(consume, || on_whole("the events are not in ascending order"))
    }

    fn by_number<'a>(
        &'a self,
        mut events: impl Iterator<Item = Result<Event<Hits>>> + Send + 'a,
        lists: &'a BTreeMap<u64, Listed>,
        detector: &'a Detector,
    ) -> impl Iterator<Item = Result<Event<Joined>>> + Send + 'a {
        let mut waiting: BTreeMap<_, _> = lists.iter().collect();
        std::iter::from_fn(move || {
            let Some(event) = events.next() else {
                return waiting.pop_first().map(|(&number, _)| Err(self.error_for_missing(number, None)));
            };
            Some(event.and_then(|event| {
                let number = event.number;
                self.attach(event, waiting.remove(&number).unwrap_or(&Listed::default()), detector).map_err(|hit| {
                    // The hit may yet come, if the events turn out to be interleaved.
                    events.find_map(Result::err).unwrap_or_else(|| self.error_for_missing(number, Some(hit)))
                })
            }))
        })
    }

    fn reader<'a, T: Send>(
        &'a self,
        convert: impl Fn(&Frame, u64, Vec<usize>) -> Result<Event<T>> + Sync + 'a,
    ) -> Reader<'a, T> {
        let wanted = Wanted::among_others(match self.given {
            Given::Doublets => DOUBLET_COLUMNS,
            Given::Seeds => SEED_COLUMNS,
            Given::TrackHits => TRACK_COLUMNS,
        });
        let source = stream::Source::Table(stream::Table {
            place: self.place.clone(),
            wanted,
            simulated: 0..0,
            convert: Box::new(convert),
        });
        Reader::new(source, &self.threads)
    }

    fn listed(&self, frame: &Frame, rows: &[usize]) -> Result<Listed> {
        frame.ids("event")?;
        let mut listed = Listed::default();
        if self.given == Given::Seeds {
            let hits = [frame.ids("bottom")?, frame.ids("middle")?, frame.ids("top")?];
            let numbers = [("quality", 0.0), ("z_vertex", f32::NAN)];
            let numbers = numbers.map(|(name, absent)| (frame.optional_floats(name), absent));
            let seed = |&row: &usize| {
                (hits.map(|ids| ids[row]), numbers.map(|(column, absent)| column.map_or(absent, |column| column[row])))
            };
            listed.seeds.extend(rows.iter().map(seed));
            listed.seeds.sort_unstable_by_key(|(hits, numbers)| (*hits, numbers.map(f32::to_bits)));
        } else if self.given == Given::Doublets {
            let (hits, scores) = ([frame.ids("inner")?, frame.ids("outer")?], frame.optional_floats("score"));
            let score = |row: usize| scores.map_or(f32::MAX, |scores| scores[row]);
            listed.doublets.extend(rows.iter().map(|&row| (hits.map(|ids| ids[row]), score(row))));
        } else {
            let (tracks, hits) = (frame.ids("track_id")?, frame.ids("hit_id")?);
            listed.track_hits.extend(rows.iter().map(|&row| (tracks[row], hits[row])));
            listed.track_hits.sort_unstable();
            listed.track_hits.dedup();
        }
        Ok(listed)
    }

    /// Fails with the id of a hit that the event lacks.
    fn attach(&self, event: Event<Hits>, listed: &Listed, detector: &Detector) -> Result<Event<Joined>, u64> {
        let Event { number, table: hits, ids } = event;
        let row_of = |id: u64| ids.binary_search(&id).map(|row| row as u32).map_err(|_| id);
        let tables: Vec<Box<dyn Table>> = if self.given == Given::Seeds {
            let seed = |&([bottom, middle, top], [quality, z_vertex]): &([u64; 3], [f32; 2])| {
                let mut rows = [row_of(bottom)?, row_of(middle)?, row_of(top)?];
                sort_outwards(&mut rows, &hits, detector);
                Ok(GivenSeed { bottom: rows[0], middle: rows[1], top: rows[2], quality, z_vertex })
            };
            vec![Box::new(listed.seeds.iter().map(seed).collect::<Result<GivenSeeds, u64>>()?)]
        } else if self.given == Given::Doublets {
            let doublet = |&([first, second], score): &([u64; 2], f32)| {
                let mut rows = [row_of(first)?, row_of(second)?];
                sort_outwards(&mut rows, &hits, detector);
                Ok(GivenDoublet { inner: rows[0], outer: rows[1], score })
            };
            vec![Box::new(in_order(listed.doublets.iter().map(doublet).collect::<Result<_, u64>>()?, &hits))]
        } else {
            let mut rows = listed.track_hits.iter().map(|&(_, id)| row_of(id)).collect::<Result<Vec<_>, _>>()?;
            let mut end = 0;
            let track = |pairs: &[(u64, u64)]| {
                let first = end;
                let (id, _) = pairs[0];
                end += pairs.len();
                let n_layers = sort_outwards(&mut rows[first..end], &hits, detector);
                let [id_low, id_high] = [id as u32, (id >> u32::BITS) as u32];
                GivenTrack { first: first as u32, n_hits: pairs.len() as u32, n_layers, id_low, id_high }
            };
            let tracks: GivenTracks = listed.track_hits.chunk_by(|a, b| a.0 == b.0).map(track).collect();
            vec![Box::new(tracks), Box::new(rows.into_iter().map(|hit| GivenHit { hit }).collect::<GivenHits>())]
        };
        Ok(Event { number, table: Joined { hits, given: tables }, ids })
    }

    /// The error for an event that the input lacks, or else for a hit that this event lacks. It reads the table again
    /// to find the line.
    fn error_for_missing(&self, event: u64, hit: Option<u64>) -> Error {
        let cause =
            hit.map_or(format!("the input has no event {event}"), |id| format!("event {event} has no hit {id}"));
        let search = self.reader(|frame, number, rows| {
            let columns = ["bottom", "middle", "top", "hit_id", "inner", "outer"].map(|name| frame.optional_ids(name));
            let is_it = |&row: &usize| hit.is_none_or(|id| columns.iter().flatten().any(|ids| ids[row] == id));
            match rows.into_iter().filter(|_| number == event).find(is_it) {
                Some(row) => Err(frame.error(row, &cause)),
                None => Ok(Event { number, table: (), ids: Vec::new() }),
            }
        });
        search.read_all().err().unwrap_or_else(|| Error::input(&cause))
    }
}

/// A doublet that is listed twice, as in an undirected graph, keeps its higher score.
fn in_order(mut doublets: Vec<GivenDoublet>, hits: &Hits) -> GivenDoublets {
    let place = |doublet: &GivenDoublet| (doublet.outer, hits.layer[doublet.inner as usize], doublet.inner);
    doublets.sort_unstable_by(|a, b| place(a).cmp(&place(b)).then(b.score.total_cmp(&a.score)));
    doublets.dedup_by_key(|doublet| place(doublet));
    doublets.into_iter().collect()
}

/// Puts rows of `hits` in the order in which a particle from the beam meets them, and counts their layers.
///
/// Layers go by their distance from the hit that is nearest to the beam, which needs no vertex. The hits of a layer
/// are too close together for that, since strips are long, and go by the coordinate that their modules fix.
fn sort_outwards(rows: &mut [u32], hits: &Hits, detector: &Detector) -> u32 {
    let beam = &detector.description.beam;
    let position = |row: u32| {
        let hit = hits.row(row as usize);
        Vec3::new(hit.x - beam.x as f32, hit.y - beam.y as f32, hit.z)
    };
    let layer = |row: u32| hits.layer[row as usize];
    let radius = |row: u32| position(row).xy().length();
    let depth = |row: u32| {
        if detector.layers[usize::from(layer(row))].is_barrel { radius(row) } else { position(row).z.abs() }
    };
    // The bits of floats that are not negative order as the floats do.
    rows.sort_unstable_by_key(|&row| (layer(row), depth(row).to_bits(), radius(row).to_bits(), row));
    let Some(start) = rows.iter().copied().min_by_key(|&row| radius(row).to_bits()).map(position) else { return 0 };
    let mut layers: Vec<_> = rows.chunk_by(|&a, &b| layer(a) == layer(b)).collect();
    layers.sort_by_key(|layer_rows| position(layer_rows[0]).distance(start).to_bits());
    let count = layers.len() as u32;
    let sorted = layers.concat();
    rows.copy_from_slice(&sorted);
    count
}
