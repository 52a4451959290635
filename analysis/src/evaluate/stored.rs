//! Evaluation of a reconstruction that is finished, and on disk or in memory.

use std::path::{Path, PathBuf};

use helixa_core::detector::Description;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::results::{Reconstructed, Results};
use helixa_io::events::truth::{ByEvent, EventTruth};
use helixa_io::folder::is_table;
use helixa_io::format::column_names::plain;
use helixa_io::format::memory::Place;
use helixa_io::run_json::RunInfo;

use super::criteria::Criteria;
use super::hit_lists::HitLists;
use super::report::Report;
use super::study::Study;
use super::tally::Tally;
use super::trackml;
use super::verdicts::TruthView;
use super::view::{EventView, Finds, beam_line};

pub struct Evaluation {
    pub report: Report,
    pub study: Study,
}

enum Tables {
    Native(Box<Results>),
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
            None => (Tables::Native(Box::new(Results::read(reconstruction)?)), reconstruction.info()?),
        };
        let source = input.info()?;
        let path = reconstruction.path().unwrap_or(Path::new("the reconstruction"));
        let input = input.name();
        if let Some(info) = &info {
            check_ids_were_read(info).map_err(|error| error.at(path.display()))?;
        }
        if let (Some(info), Some(source)) = (&info, &source) {
            check_same_simulation(info, source, input).map_err(|error| error.at(path.display()))?;
        }
        Ok(Self { path: path.to_owned(), input: input.to_owned(), tables, info, source })
    }

    /// `None` for another program's tracks.
    fn results(&self) -> Option<&Results> {
        if let Tables::Native(results) = &self.tables { Some(results) } else { None }
    }

    pub fn finds(&self) -> Finds {
        match self.results() {
            None => Finds::HitLists,
            Some(results) if results.has_tracks() => Finds::FittedTracks,
            Some(_) => Finds::Seeds,
        }
    }

    /// `hit_ids` are those of the event, in ascending order.
    pub fn event(&self, number: u64, hit_ids: &[u64]) -> Result<Reconstructed> {
        match &self.tables {
            Tables::Native(results) => results.event(number, hit_ids),
            Tables::Foreign(lists) => lists.event(number, hit_ids),
        }
    }

    fn check_is_of(&self, events: &ByEvent<EventTruth>) -> Result<()> {
        let mismatch = |cause: String| {
            Err(Error::input(format!("{cause}; give the input that was reconstructed")).at(self.path.display()))
        };
        let input = self.input.display();
        let with_hits = events.values().filter(|event| !event.hit_ids.is_empty()).count();
        if let Some(info) = self.info.as_ref().filter(|info| info.events < with_hits as u64) {
            return mismatch(format!(
                "this is a reconstruction of {} events, but {input} has {with_hits}",
                info.events
            ));
        }
        if let Tables::Foreign(lists) = &self.tables
            && !lists.has_events()
            && with_hits > 1
        {
            let cause = format!(
                "there is no column `event` or `event_id` to say which of the {with_hits} events of {input} \
                 a track is in"
            );
            return Err(Error::input(cause).at(self.path.display()));
        }
        let is_unknown = |number: &u64| !events.contains_key(number);
        let unknown = match &self.tables {
            Tables::Native(results) => results.events().find(is_unknown),
            Tables::Foreign(lists) => lists.events().find(is_unknown),
        };
        unknown
            .map_or(Ok(()), |number| mismatch(format!("this reconstruction has event {number}, which {input} lacks")))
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
        let is_tpc = is_tpc(events);
        let finds = self.finds();
        let mut tally = Tally::default();
        let mut study = Study::default();
        let criteria = if finds == Finds::Seeds { criteria.for_seeds() } else { criteria.clone() };
        for (&number, EventTruth { hit_ids, truth, weights, particles, unknown, collisions, .. }) in events {
            let found = self.event(number, hit_ids)?;
            let view = EventView {
                known: TruthView { event: 0, beam, hit_ids, truth, particles },
                unknown,
                is_tpc,
                finds,
                tracks: &found.tracks,
                track_hits: &found.track_hits,
                seeds: self.results().is_some_and(Results::has_seeds).then_some(&found.seeds),
                collisions: collisions.as_ref(),
                vertices: self
                    .results()
                    .is_some_and(Results::has_vertices)
                    .then_some((&found.vertices, &found.assigned)),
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

/// The truth refers to a hit by its event number and its id, so the reconstruction must have done so too.
fn check_ids_were_read(reconstruction: &RunInfo) -> Result<()> {
    let names_hits = |column: &&String| ["event", "hit_id"].contains(&plain(column).as_str());
    match reconstruction.ignored_columns.iter().find(names_hits) {
        Some(column) => Err(Error::input(format!(
            "this was reconstructed with `--ignore-column {column}`, so its hits cannot be matched with the truth; \
             remove that column from the hits and the truth instead"
        ))),
        None => Ok(()),
    }
}

/// Fails if a reconstruction was made from another simulation than the `source`, which describes `input`.
fn check_same_simulation(reconstruction: &RunInfo, source: &RunInfo, input: &Path) -> Result<()> {
    let input = input.display();
    if reconstruction.seed.is_some() && (reconstruction.seed, reconstruction.events) != (source.seed, source.events) {
        let describe = |info: &RunInfo| format!("{} events of seed {}", info.events, info.seed.unwrap_or_default());
        let cause =
            format!("this is a reconstruction of {}, but {input} has {}", describe(reconstruction), describe(source));
        return Err(Error::input(cause));
    }
    match (reconstruction.simulated_with(), source.simulated_with()) {
        (Some(reconstructed), Some(simulated)) if reconstructed != simulated => {
            Err(Error::input(format!("this is a reconstruction of another scenario than that of {input}")))
        }
        _ => Ok(()),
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
