//! `display`: one event as a page.

use std::path::{Path, PathBuf};

use helixa_analysis::display::{Points, Scene};
use helixa_analysis::evaluate::{Finds, Stored, TrackKind};
use helixa_analysis::page::Frame;
use helixa_analysis::report::{HitFiles, Sample};
use helixa_core::detector::Description;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::event_range::EventRange;
use helixa_io::events::input::HitOptions;
use helixa_io::events::truth::{EventTruth, TruthReader, has_truth};
use helixa_io::run_json::RunInfo;
use helixa_io::store::Guard;
use helixa_io::unit::Unit;

use super::environment::Environment;
use super::evaluate::CriteriaChoice;
use super::output::write_documents;
use super::run_folder::parts_of_run;
use super::source::no_detector_in;
use crate::config::{Changes, Config, Definition, Kind};

/// What is `None` follows from the reconstruction, or else from the input.
#[derive(Clone, Debug)]
pub struct DisplayJob {
    /// Hits, or a folder that `run` wrote.
    pub input: PathBuf,
    pub reconstruction: Option<PathBuf>,
    /// By default, the first.
    pub event: Option<u64>,
    pub detector: Option<Definition>,
    pub modules: Option<PathBuf>,
    pub ignored_columns: Vec<String>,
    pub unit: Option<Unit>,
    pub changes: Changes,
    pub criteria: CriteriaChoice,
    /// By default, `event-N.html`.
    pub output: Option<PathBuf>,
    pub force: bool,
}

#[derive(Clone, Debug)]
pub struct DisplayOutcome {
    pub event: u64,
    pub hits: usize,
    pub page: PathBuf,
}

impl DisplayJob {
    pub fn run(&self, environment: &Environment) -> Result<DisplayOutcome> {
        environment.while_busy("drawing", || self.draw(environment))
    }

    fn draw(&self, environment: &Environment) -> Result<DisplayOutcome> {
        let (input, reconstruction) = match parts_of_run(&self.input) {
            Some([simulation, of_run]) => (simulation, self.reconstruction.clone().or(Some(of_run))),
            None => (self.input.clone(), self.reconstruction.clone()),
        };
        let has_truth = has_truth(&input)?;
        let stored =
            reconstruction.as_ref().map(|path| Stored::open(path.into(), Dataset::Path(&input))).transpose()?;
        let info = stored.as_ref().and_then(|stored| stored.info.as_ref());
        let mut config = environment.config(&self.changes, &[Kind::Detector])?;
        let description = self.description(&mut config, Dataset::Path(&input), info)?;
        let criteria = self.criteria.resolve(TrackKind::of_stored(
            info,
            Dataset::Path(&input).info()?.as_ref(),
            description.tpc.is_some(),
        ))?;
        let modules = self.modules.as_deref().or(info.and_then(|info| info.modules.as_ref()).map(Path::new));

        let guard = Guard::new(self.force).reading(config.files()).reading(modules).reading_events(&input);
        let guard = reconstruction.iter().fold(guard, |guard, path| guard.reading_results(path));
        guard.check(self.output.as_deref().map(Frame::target).as_ref())?;

        let files = HitFiles::open(&input, description, modules, info, &environment.context)?;
        let (number, points) = self.points(&files, stored.as_ref(), environment)?.ok_or_else(|| {
            let which = self.event.map_or(String::new(), |number| format!(" {number}"));
            Error::input(format!("there is no event{which} here")).at(input.display())
        })?;
        let hits = points.ids.len();
        let found =
            stored.as_ref().map(|stored| stored.read_event(number, &points.ids, &environment.context)).transpose()?;
        let found = found.as_ref().zip(stored.as_ref().map(Stored::finds));
        let truth = if has_truth { truth_of(&input, number, environment) } else { None };
        let scene = Scene { number, detector: &files.detector, points, truth: truth.as_ref(), found, criteria };

        let page = self.output.clone().unwrap_or_else(|| format!("event-{number}.html").into());
        write_documents(&guard, vec![(Frame::target(&page), scene.html())], environment)?;
        Ok(DisplayOutcome { event: number, hits, page })
    }

    fn description(
        &self,
        config: &mut Config,
        input: Dataset,
        reconstruction: Option<&RunInfo>,
    ) -> Result<Description> {
        if let Some(definition) = &self.detector {
            return config.detector(definition);
        }
        let info = reconstruction.cloned().or(input.info()?).ok_or_else(|| no_detector_in(input))?;
        config.detector_from(info.detector)
    }

    /// The event's number and its hits, read as the reconstruction read them.
    fn points(
        &self,
        files: &HitFiles,
        stored: Option<&Stored>,
        environment: &Environment,
    ) -> Result<Option<(u64, Points)>> {
        let info = stored.and_then(|stored| stored.info.as_ref());
        let mut ignored_columns = self.ignored_columns.clone();
        ignored_columns.extend(info.iter().flat_map(|info| info.ignored_columns.iter().cloned()));
        let options = HitOptions {
            ignored_columns: &ignored_columns,
            unit: self.unit.or(info.and_then(|info| info.unit)),
            space_points_suffice: stored.is_none_or(|stored| stored.finds() == Finds::Seeds),
            ..HitOptions::new(&environment.context)
        };
        let sample = Sample { among: self.event.as_ref().map(std::slice::from_ref), enough_hits: 0 };
        if let Some(tpc) = &files.detector.description.tpc {
            let event = files.clusters(sample, options)?.pop();
            return Ok(event.map(|event| (event.number, Points::of_clusters(&event.table, event.ids, tpc))));
        }
        let event = files.hits(sample, options)?.pop();
        Ok(event.map(|event| (event.number, Points::of_hits(&event.table, event.ids, &files.detector))))
    }
}

/// Hits and tracks are worth drawing even if the truth cannot be read.
fn truth_of(input: &Path, event: u64, environment: &Environment) -> Option<EventTruth> {
    let context = &environment.context;
    let reader = TruthReader::open(input.into(), true, context);
    match reader.and_then(|reader| reader.read(EventRange::only(event), |_| true, context)) {
        Ok(mut events) => Some(events.remove(&event).unwrap_or_default()),
        Err(error) => {
            environment.messages().warn(format!(
                "the event is drawn without truth, so the page marks no fake tracks and no missed particles: {error}"
            ));
            None
        }
    }
}
