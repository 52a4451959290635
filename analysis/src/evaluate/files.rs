//! Evaluation of a reconstruction that is finished, and on disk or in memory.

use std::path::{Path, PathBuf};

use helixa_core::detector::Description;
use helixa_core::{Error, Result};

use super::hit_lists::HitLists;
use super::{Criteria, EventView, Finds, Report, Study, Tally, TruthView, beam_line, trackml};
use helixa_io::dataset::Dataset;
use helixa_io::events::results::{Reconstructed, Results};
use helixa_io::events::truth::{ByEvent, EventTruth};
use helixa_io::folder::is_table;
use helixa_io::format::memory::Place;
use helixa_io::run_json::RunInfo;

pub struct Evaluation {
    pub report: Report,
    pub study: Study,
}

enum Tables {
    Own(Box<Results>),
    Foreign(HitLists),
}

/// A reconstruction's folder, or a file with a table `track_hits`.
pub struct Stored {
    path: PathBuf,
    /// What messages call the input, which is its path if it is on disk.
    pub input: PathBuf,
    tables: Tables,
    pub info: Option<RunInfo>,
    /// The `run.json` of the input.
    pub source: Option<RunInfo>,
}

impl Stored {
    /// Fails if it was made from another simulation than `input`.
    pub fn read<'a, 'b>(reconstruction: impl Into<Dataset<'a>>, input: impl Into<Dataset<'b>>) -> Result<Self> {
        Self::read_datasets(reconstruction.into(), input.into())
    }

    fn read_datasets(reconstruction: Dataset, input: Dataset) -> Result<Self> {
        let (tables, info) = match foreign_hit_lists(reconstruction) {
            Some(place) => (Tables::Foreign(HitLists::read(&place)?), None),
            None => (Tables::Own(Box::new(Results::read(reconstruction)?)), reconstruction.info()?),
        };
        let source = input.info()?;
        let path = reconstruction.path().unwrap_or(Path::new("the reconstruction"));
        let input = input.name();
        if let (Some(own), Some(source)) = (&info, &source)
            && own.seed.is_some()
            && (own.seed, own.events) != (source.seed, source.events)
        {
            let describe = |info: &RunInfo| format!("{} events of seed {}", info.events, info.seed.unwrap_or_default());
            let (own, source) = (describe(own), describe(source));
            let cause = format!("this is a reconstruction of {own}, but {} has {source}", input.display());
            return Err(Error::input(cause).at(path.display()));
        }
        if let [Some(own), Some(theirs)] = [&info, &source].map(|info| info.as_ref().and_then(RunInfo::simulated_with))
            && own != theirs
        {
            let cause = format!("this is a reconstruction of another scenario than that of {}", input.display());
            return Err(Error::input(cause).at(path.display()));
        }
        Ok(Self { path: path.to_owned(), input: input.to_owned(), tables, info, source })
    }

    fn own(&self) -> Option<&Results> {
        if let Tables::Own(results) = &self.tables { Some(results) } else { None }
    }

    pub fn finds(&self) -> Finds {
        self.own().map_or(Finds::HitLists, |own| if own.has_tracks() { Finds::FittedTracks } else { Finds::Seeds })
    }

    /// `hit_ids` are the event's own, in ascending order.
    pub fn event(&self, number: u64, hit_ids: &[u64]) -> Result<Reconstructed> {
        match &self.tables {
            Tables::Own(results) => results.event(number, hit_ids),
            Tables::Foreign(lists) => lists.event(number, hit_ids),
        }
    }

    fn check_is_of(&self, events: &ByEvent<EventTruth>) -> Result<()> {
        let mismatch = |cause: String| {
            Err(Error::input(format!("{cause}; give the input that was reconstructed")).at(self.path.display()))
        };
        let (input, with_hits) =
            (self.input.display(), events.values().filter(|event| !event.hit_ids.is_empty()).count());
        if let Some(own) = self.info.as_ref().filter(|own| own.events < with_hits as u64) {
            return mismatch(format!("this is a reconstruction of {} events, but {input} has {with_hits}", own.events));
        }
        if let Tables::Foreign(lists) = &self.tables
            && !lists.has_events()
            && with_hits > 1
        {
            let cause = format!("there is no column `event` or `event_id`, and {input} has {with_hits} events");
            return Err(Error::input(cause).at(self.path.display()));
        }
        let is_unknown = |number: &u64| !events.contains_key(number);
        let unknown = match &self.tables {
            Tables::Own(results) => results.events().find(is_unknown),
            Tables::Foreign(lists) => lists.events().find(is_unknown),
        };
        unknown.map_or(Ok(()), |number| mismatch(format!("it has event {number}, which {input} lacks")))
    }

    /// Judges it by the truth of its input, and shows each event to `visit`.
    pub fn evaluate(
        &self,
        events: &ByEvent<EventTruth>,
        criteria: &Criteria,
        mut visit: impl FnMut(u64, &EventView),
    ) -> Result<Evaluation> {
        self.check_is_of(events)?;
        let detector =
            self.info.as_ref().or(self.source.as_ref()).map(|info| Description::from_toml(info.detector.clone()));
        let beam = detector.transpose()?.as_ref().map(beam_line).unwrap_or_default();
        let (is_tpc, finds) = (is_tpc(events), self.finds());
        let (mut tally, mut study) = (Tally::default(), Study::default());
        let criteria = if finds == Finds::Seeds { criteria.for_seeds() } else { criteria.clone() };
        for (&number, EventTruth { hit_ids, truth, weights, particles, collisions, .. }) in events {
            let found = self.event(number, hit_ids)?;
            let view = EventView {
                known: TruthView { event: 0, beam, hit_ids, truth, particles },
                is_tpc,
                finds,
                tracks: &found.tracks,
                track_hits: &found.track_hits,
                seeds: self.own().is_some_and(Results::has_seeds).then_some(&found.seeds),
                collisions: collisions.as_ref(),
                vertices: self.own().is_some_and(Results::has_vertices).then_some((&found.vertices, &found.assigned)),
            };
            view.add_to(&mut tally, &mut study, &criteria);
            if finds != Finds::Seeds {
                trackml::evaluate(&view, weights, &mut tally);
            }
            visit(number, &view);
        }
        Ok(Evaluation { report: Report(tally), study: Study::merged(criteria, finds == Finds::Seeds, [study]) })
    }
}

/// The table of another program, which is a single file, or in memory a `track_hits` without helixa's other tables.
fn foreign_hit_lists(reconstruction: Dataset<'_>) -> Option<Place<'_>> {
    match reconstruction {
        Dataset::Path(path) => is_table(path).then(|| Place::File(path.to_owned())),
        Dataset::Memory(tables) if tables.table("tracks").or(tables.table("seeds")).is_some() => None,
        Dataset::Memory(tables) => tables.table("track_hits").map(Place::Memory),
    }
}

pub fn is_tpc(events: &ByEvent<EventTruth>) -> bool {
    events.values().any(|event| event.is_tpc)
}
