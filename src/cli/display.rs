//! `helixa display`.

use std::path::{Path, PathBuf};

use helixa_core::detector::Description;
use helixa_core::{Error, Result};

use super::arguments::Changes;
use super::console;
use super::evaluate::{CriteriaOptions, parts_of_run};
use super::writing::{Overwrite, write_documents};
use crate::config::Config;
use crate::presets::Kind;
use helixa_analysis::display::{Points, Scene};
use helixa_analysis::evaluate::{Criteria, Finds, Stored};
use helixa_analysis::page::Frame;
use helixa_analysis::report::HitFiles;
use helixa_io::events::input::HitOptions;
use helixa_io::events::truth::{has_truth, read_truth};
use helixa_io::events::unit::Unit;
use helixa_io::folder::folder_of;
use helixa_io::run_json::RunInfo;
use helixa_io::store::Guard;

#[derive(clap::Args)]
pub struct Display {
    /// The folder that `run` wrote, or any hits that `reconstruct` takes
    #[arg(default_value = "helixa-out")]
    input: PathBuf,
    /// The folder that `reconstruct` wrote, or a file with another program's table `track_hits`
    #[arg(value_name = "RECO_DIR")]
    reconstruction: Option<PathBuf>,
    /// The event's number [default: the first]
    #[arg(long, value_name = "N")]
    event: Option<u64>,
    /// The page to write [default: event-N.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A preset or a TOML file [default: the one in the run.json of RECO_DIR, or else of INPUT]
    #[arg(long)]
    detector: Option<String>,
    /// Exact sensor planes [default: those of the reconstruction, or else the table `modules` or `detectors` in INPUT or its parent]
    #[arg(long, value_name = "FILE")]
    modules: Option<PathBuf>,
    /// Skip this column of the hits without a word, even if it seems to be a misspelt one
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore_column: Vec<String>,
    /// The unit of the hits' lengths and errors [default: that of the reconstruction, or else mm]
    #[arg(long, value_parser = super::arguments::unit)]
    unit: Option<Unit>,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    criteria: CriteriaOptions,
    #[command(flatten)]
    changes: Changes,
}

impl Display {
    fn description(&self, config: &mut Config, input: &Path, stored: Option<&Stored>) -> Result<Description> {
        if let Some(name) = &self.detector {
            return config.detector(name);
        }
        let info = stored.and_then(|stored| stored.info.clone()).or(RunInfo::read(folder_of(input))?);
        let missing = || {
            Error::input(format!("give `--detector`: {} has no run.json that names one", folder_of(input).display()))
        };
        config.detector_from(info.ok_or_else(missing)?.detector)
    }

    /// With the event's number.
    fn points(&self, files: &HitFiles, stored: Option<&Stored>) -> Result<Option<(u64, Points)>> {
        let ignored_before = stored.and_then(|own| own.info.as_ref()).map_or(&[][..], |info| &info.ignored_columns);
        let ignored_columns = &[&self.ignore_column, ignored_before].concat();
        let space_points_suffice = stored.is_none_or(|own| own.finds() == Finds::Seeds);
        let unit = self.unit.or(stored.and_then(|own| own.info.as_ref()?.unit));
        let options = HitOptions {
            ignored_columns,
            unit,
            space_points_suffice,
            modules: None,
            context: crate::cli::console::context(),
        };
        let numbers = self.event.as_ref().map(std::slice::from_ref);
        Ok(match &files.detector.description.tpc {
            Some(tpc) => files
                .clusters(numbers, options)?
                .pop()
                .map(|own| (own.number, Points::of_clusters(&own.table, own.ids, tpc))),
            None => {
                let event = files.hits(numbers, options)?.pop();
                event.map(|own| (own.number, Points::of_hits(&own.table, own.ids, &files.detector)))
            }
        })
    }

    /// Returns the event's number, its hits, the page, and what that may replace.
    fn page(&self) -> Result<(u64, usize, String, Guard)> {
        let parts = parts_of_run(&self.input);
        let input = parts.as_ref().map_or(&self.input, |[simulation, _]| simulation);
        let has_truth = has_truth(input)?;
        let reconstruction = self.reconstruction.as_ref().or(parts.as_ref().map(|[_, own]| own));
        let stored = reconstruction.map(|path| Stored::read(path, input)).transpose()?;
        let mut config = self.changes.resolve(&[Kind::Detector])?;
        let description = self.description(&mut config, input, stored.as_ref())?;
        let criteria = self.criteria.resolve(Criteria::usual(description.tpc.is_some()))?;
        let modules_before = stored.as_ref().and_then(|own| own.info.as_ref()?.modules.as_ref()).map(Path::new);
        let modules = self.modules.as_deref().or(modules_before);
        let guard = self.overwrite.guard().reading(config.files()).reading(modules).reading_events(input);
        let guard = reconstruction.into_iter().fold(guard, |guard, path| guard.reading_results(path));
        guard.check(self.output.as_deref().map(Frame::target).as_ref())?;
        let files = HitFiles::open(input, description, modules, crate::cli::console::context())?;
        let (number, points) = self.points(&files, stored.as_ref())?.ok_or_else(|| {
            let which = self.event.map_or(String::new(), |number| format!(" {number}"));
            Error::input(format!("there is no event{which} here")).at(input.display())
        })?;
        let found = stored.as_ref().map(|stored| stored.event(number, &points.ids)).transpose()?;
        let mut truth = None;
        if has_truth {
            // Labels alone, as in files for machine learning, are too little to draw a particle by.
            match read_truth(input, true, crate::cli::console::context()) {
                Ok(mut events) => truth = Some(events.remove(&number).unwrap_or_default()),
                Err(error) => console::message(format!("warning: drawn without truth: {error}")),
            }
        }
        let (hits, found) = (points.ids.len(), found.as_ref().zip(stored.as_ref().map(Stored::finds)));
        Ok((
            number,
            hits,
            Scene { number, detector: &files.detector, points, truth: truth.as_ref(), found, criteria }.html(),
            guard,
        ))
    }
}

pub fn display(arguments: &Display) -> Result<()> {
    let (number, hits, html, guard) = console::while_busy("drawing", || arguments.page())?;
    let path = arguments.output.clone().unwrap_or_else(|| format!("event-{number}.html").into());
    write_documents(&guard, vec![(Frame::target(&path), html)])?;
    console::print(format!("Event {number} with {hits} hits in {}\n", path.display()))
}
