//! A reconstruction that is finished, and on disk or in memory.

use std::path::{Path, PathBuf};

use helixa_core::context::Context;
use helixa_core::detector::{Description, Detector};
use helixa_core::settings::section;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::event_range::EventRange;
use helixa_io::events::cells::CellLayout;
use helixa_io::events::results::{Reconstructed, Results};
use helixa_io::events::truth::{EventTruth, has_truth};
use helixa_io::folder::is_table;
use helixa_io::format::column_names::plain;
use helixa_io::format::memory::Place;
use helixa_io::run_json::RunInfo;
use helixa_io::stream::{EventTable, TableRows, read_in_step};
use helixa_systems::cells::ClusterSettings;

use super::beam::stated_beam;
use super::details::Surfaces;
use super::hit_lists::HitLists;
use super::kind::TrackKind;
use super::report::Report;
use super::study::Study;
use super::verdicts::TruthView;
use super::view::{EventView, Finds};
use crate::settings_text::{abridged, flattened};

pub struct Evaluation {
    pub report: Report,
    pub study: Study,
}

enum Tables<'a> {
    Native(Box<Results<'a>>),
    Foreign(Box<HitLists<'a>>),
}

/// A reconstruction's folder, or a file with a table `track_hits`.
pub struct Stored<'a> {
    pub(super) path: PathBuf,
    /// What messages call the input, which is its path if it is on disk.
    input: PathBuf,
    tables: Tables<'a>,
    pub info: Option<RunInfo>,
    /// The `run.json` of the input.
    pub source: Option<RunInfo>,
    /// Where the reconstruction took the beam to be in x and y, in mm.
    assumed_beam: [f32; 2],
    kind_on_layers: TrackKind,
    surfaces: Surfaces,
}

impl<'a> Stored<'a> {
    /// Reads its `run.json` and the headers of its tables. Fails if it was made from another simulation than `input`.
    pub fn open(reconstruction: Dataset<'a>, input: Dataset) -> Result<Self> {
        let (tables, info) = match foreign_hit_lists(reconstruction) {
            Some(place) => (Tables::Foreign(Box::new(HitLists::open(place)?)), None),
            None => {
                let info = reconstruction.info()?;
                let is_planar = TrackKind::of_stored(info.as_ref(), None, false).is_planar();
                let written = if info.is_some() { input.simulated_events() } else { 0..0 };
                (Tables::Native(Box::new(Results::open(reconstruction, &written, is_planar)?)), info)
            }
        };
        let source = input.info()?;
        let has_only_cells = CellLayout::of(input, false)?.is_some();
        let path = reconstruction.path().unwrap_or(Path::new("the reconstruction"));
        let (of_input, input) = (input, input.name());
        if let Some(info) = &info {
            check_ids_were_read(info).map_err(|error| error.at(path.display()))?;
            if info.settings.contains_key("clusters") && !has_only_cells && has_truth(of_input)? {
                let cause = format!(
                    "this was reconstructed from cells, but the truth in {} is that of its hits, which have other ids; \
                     reconstruct from those hits",
                    input.display()
                );
                return Err(Error::input(cause).at(path.display()));
            }
        }
        if let (Some(info), Some(source)) = (&info, &source) {
            check_same_simulation(info, source, input).map_err(|error| error.at(path.display()))?;
        }
        let assumed_beam = info.as_ref().or(source.as_ref()).map(stated_beam).transpose()?.unwrap_or_default();
        let kind_on_layers = TrackKind::of_stored(info.as_ref(), source.as_ref(), false);
        let detector = info.as_ref().map(|info| Description::from_toml(info.detector.clone()).and_then(Detector::new));
        let surfaces = detector.and_then(Result::ok).map(|detector| Surfaces::of(&detector)).unwrap_or_default();
        let (path, input) = (path.to_owned(), input.to_owned());
        Ok(Self { path, input, tables, info, source, assumed_beam, kind_on_layers, surfaces })
    }

    /// The truth says whether the hits are a TPC's.
    pub fn kind(&self, is_tpc: bool) -> TrackKind {
        match self.kind_on_layers {
            _ if is_tpc => TrackKind::Tpc,
            TrackKind::Tpc => TrackKind::Helices,
            kind => kind,
        }
    }

    /// `None` for another program's tracks.
    fn results(&self) -> Option<&Results<'a>> {
        if let Tables::Native(results) = &self.tables { Some(results) } else { None }
    }

    pub fn finds(&self) -> Finds {
        match self.results() {
            None => Finds::HitLists,
            Some(results) if results.has_tracks() => Finds::FittedTracks,
            Some(_) => Finds::Seeds,
        }
    }

    pub(super) fn tables(&self) -> Vec<&EventTable<'a>> {
        match &self.tables {
            Tables::Native(results) => results.tables(),
            Tables::Foreign(lists) => vec![&lists.table],
        }
    }

    /// Reads one event alone. `hit_ids` are those of the event, in ascending order.
    pub fn read_event(&self, number: u64, hit_ids: &[u64], context: &Context) -> Result<Reconstructed> {
        let tables = self.tables();
        read_in_step(&tables, EventRange::only(number), context, |pass| {
            let mut events = pass.rows_of(&tables)?.collect::<Result<Vec<_>>>()?;
            self.event(number, &events.pop().unwrap_or_default().1, hit_ids)
        })
    }

    /// Makes an event of its `rows` in the tables.
    pub(super) fn event(&self, number: u64, rows: &TableRows, hit_ids: &[u64]) -> Result<Reconstructed> {
        match &self.tables {
            Tables::Native(results) => results.event(number, rows, hit_ids),
            Tables::Foreign(lists) => lists.event(number, rows, hit_ids),
        }
    }

    /// One of its events beside the truth. `beam` is the true beam's x and y.
    pub(super) fn view<'e>(&'e self, known: &'e EventTruth, found: &'e Reconstructed, beam: [f32; 2]) -> EventView<'e> {
        let EventTruth { is_tpc, unknown, collisions, .. } = known;
        EventView {
            known: TruthView::of(known, beam),
            unknown,
            kind: self.kind(*is_tpc),
            finds: self.finds(),
            assumed_beam: self.assumed_beam,
            surfaces: &self.surfaces,
            layers_of_hits: &known.layers_of_hits,
            tracks: &found.tracks,
            track_hits: &found.track_hits,
            seeds: self.results().is_some_and(Results::has_seeds).then_some(&found.seeds),
            collisions: collisions.as_ref(),
            vertices: self.results().is_some_and(Results::has_vertices).then_some((&found.vertices, &found.assigned)),
            points: found.points.as_ref(),
            track_times: found.track_times.as_ref(),
            states: found.states.as_ref(),
            secondary: found.secondary.as_ref().map(|(vertices, members)| (vertices, members)),
        }
    }

    /// A simulation's truth is that of the clusters which the default settings make of its cells.
    pub(super) fn warning_of_other_clusters(&self) -> Option<String> {
        let settings: ClusterSettings = section(&self.info.as_ref()?.settings).ok()?;
        let is_default = ClusterSettings { charge_offset: 0.0, ..settings } == ClusterSettings::default();
        (!is_default && self.source.is_some()).then(|| {
            "The truth names the clusters of the default `clusters` settings, and these tracks were made with others. A \
            cluster that now has another first cell counts as noise, so the figures may be too pessimistic.".to_owned()
        })
    }

    /// The seed and the scenario may be the input's while the detector that was simulated is not.
    pub(super) fn warning_of_other_detector(&self) -> Option<String> {
        let (info, source) = (self.info.as_ref()?, self.source.as_ref()?);
        if info.simulated_detector()? == source.simulated_detector()? {
            return None;
        }
        let [used, simulated] = [info, source].map(|info| flattened(&abridged(&info.detector)));
        let difference = used.iter().find_map(|(key, then)| {
            let (_, now) = simulated.iter().find(|(other, now)| other == key && now != then)?;
            Some(format!(" (`{key}` is {then} here, and {now} there)"))
        });
        Some(format!(
            "This is a reconstruction of another simulation than {input}, with the same seed but another detector{}. \
             Its tracks are made of other hits, so the figures are wrong. Run `helixa reconstruct {input}` again.",
            difference.unwrap_or_default(),
            input = self.input.display()
        ))
    }

    /// `with_hits` counts the input's events that have hits, and `unknown_event` is one that only the tables here have.
    pub(super) fn check_is_of_input(&self, with_hits: usize, unknown_event: Option<u64>) -> Result<()> {
        let mismatch = |cause: String| {
            Err(Error::input(format!("{cause}; give the input that was reconstructed")).at(self.path.display()))
        };
        let input = self.input.display();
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
        unknown_event
            .map_or(Ok(()), |number| mismatch(format!("this reconstruction has event {number}, which {input} lacks")))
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
