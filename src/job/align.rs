//! `align`: where the modules really are.

use std::sync::Arc;

use helixa_analysis::align::{Alignment, Expectation, Found};
use helixa_analysis::page::Page;
use helixa_core::detector::Detector;
use helixa_core::engine::{Load, Resources};
use helixa_core::gpu::GpuOptions;
use helixa_core::hits::Hits;
use helixa_core::results::{TrackHits, Tracks};
use helixa_core::schedule::{Chain, Slot};
use helixa_core::settings::rules::between;
use helixa_core::settings::section;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;
use helixa_io::events::simulated::aligned_modules;
use helixa_io::pool::bundles;
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::store::{Folder, Output};
use helixa_systems::cells::without_clustering;

use super::compute::Compute;
use super::environment::Environment;
use super::limits::{MAX_EVENTS, check_count};
use super::output::{OutputFolder, tell_of_earlier_results};
use super::source::{DOCUMENTS, Prepared, Source, Start};
use crate::config::Changes;

const PAGE_FILE: &str = "alignment.html";
/// By default, events are read until they have this number of hits. An event counts for some hits more than it has.
const ENOUGH_HITS: usize = 20_000_000;
const HITS_PER_EMPTY_EVENT: usize = 40;
/// On the CPU, small events are taken together until they have about this number of hits.
const HITS_PER_BATCH: usize = 2000;

#[derive(Clone)]
pub struct AlignJob {
    pub source: Source,
    pub changes: Changes,
    pub compute: Compute,
    /// How many of the first events are taken.
    pub events: Option<usize>,
    pub expectation: Expectation,
}

pub struct AlignOutcome {
    pub page: Page,
    pub text: String,
}

impl AlignJob {
    /// Suits modules that have been surveyed, and planes that have been mounted with some care.
    pub const USUAL: Expectation = Expectation { shift: 0.2, rotation: 0.005, uses_beam: true };

    pub fn to_folder(&self, input: Dataset, folder: &OutputFolder, environment: &Environment) -> Result<AlignOutcome> {
        check_count("--events", self.events, MAX_EVENTS)?;
        for (option, size, most) in
            [("--shift", self.expectation.shift, 5.0), ("--rotation", self.expectation.rotation, 0.5)]
        {
            between(1e-5, most)(size)
                .map_err(|range| Error::input(format!("`{option}` must be {range}, not {size}")))?;
        }
        let environment = &self.compute.enter(environment)?;
        let prepared = self.source.prepare(input, environment.config(&self.changes, &DOCUMENTS)?, environment)?;
        let prepared = prepared.starting_from_hits()?;
        if prepared.start != Start::Hits || !prepared.chain.schedule(&prepared.detector)?.writes("tracks") {
            return Err(Error::input("`align` needs layers of modules, and a chain that finds tracks in their hits"));
        }
        let guard = || prepared.guard(input, folder.force);
        let page_file = folder.path.join(PAGE_FILE);
        guard().check(&Page::targets(&page_file)?)?;
        let folder_for = |detector: &Detector| {
            vec![Folder { name: "", contents: Contents::Alignment, examples: vec![aligned_modules(detector)] }]
        };
        // What is in the way is refused before the work.
        drop(folder.claim(folder_for(&prepared.detector), guard(), environment)?);

        let events = self.read_events(input, &prepared, environment)?;
        let alignment = self.align(&prepared, &events, environment)?;
        alignment.warnings.iter().for_each(|warning| environment.messages().warn(warning));

        let destination = folder.claim(folder_for(&alignment.detector), guard(), environment)?;
        let mut info = RunInfo::new(
            Contents::Alignment,
            &prepared.detector.description,
            prepared.chain.schedule(&prepared.detector)?.settings(),
        );
        (info.events, info.warnings) = (events.len() as u64, environment.messages().warnings());
        let (output, _) = Output::start::<()>(&destination, self.compute.fingerprint(&destination.guard, None))?;
        tell_of_earlier_results(output.finish([info], &[])?, environment);
        let page = alignment.page();
        destination.guard.redraw(page.documents(&page_file)?)?;
        Ok(AlignOutcome { page, text: alignment.text() })
    }

    fn read_events(&self, input: Dataset, prepared: &Prepared, environment: &Environment) -> Result<Vec<Hits>> {
        let mut reader = prepared.hits(input, &environment.context)?;
        let events = environment.while_busy("reading hits", || match self.events {
            Some(count) => reader.read_first(count, |_| 1),
            None => reader.read_first(ENOUGH_HITS, |event| event.ids.len() + HITS_PER_EMPTY_EVENT),
        })?;
        Ok(events.into_iter().map(|event| event.table).collect())
    }

    fn align(&self, prepared: &Prepared, events: &[Hits], environment: &Environment) -> Result<Alignment> {
        let resources = self.compute.open(&prepared.chain, GpuOptions::default(), environment)?;
        let mut tracking = |detector: &Arc<Detector>, events: &[Hits]| {
            let chain = self.chain_for(detector, environment)?;
            Ok((find_tracks(resources.clone(), &chain, detector, events, environment)?, section(&chain.settings)?))
        };
        let progress = |line| environment.messages().status(line);
        let align = || Alignment::of(&prepared.detector, events, self.expectation, &mut tracking, progress);
        environment.threads().install(align)?
    }

    /// The chain's windows follow the errors of each round. It takes the hits of every layer, and ends with the tracks.
    fn chain_for(&self, detector: &Arc<Detector>, environment: &Environment) -> Result<Chain> {
        let mut quiet = environment.clone();
        quiet.context.messages = Default::default();
        // As in every job, a chain follows the detector's own layout, and not a table of modules.
        let mut described = Detector::new(detector.description.clone())?;
        (described.has_times, described.has_cells, described.awaits_modules) =
            (detector.has_times, detector.has_cells, true);
        let described = Arc::new(described);
        let mut chain = without_clustering(
            quiet.config(&self.changes, &DOCUMENTS)?.chain(self.source.chain_of(detector), &described)?,
        );
        if let Some(toml::Value::Table(planes)) = chain.settings.get_mut("planes") {
            planes.remove("exclude");
        }
        let all = chain.plugins.clone();
        let last = all.iter().rposition(|stage| stage.writes("tracks") || stage.writes("track_hits"));
        chain.plugins.truncate(last.map_or(all.len(), |last| last + 1));
        Ok(chain.without_settings_of(&all, detector))
    }
}

fn find_tracks(
    resources: Resources,
    chain: &Chain,
    detector: &Arc<Detector>,
    events: &[Hits],
    environment: &Environment,
) -> Result<Vec<Found>> {
    let mut engine = resources.engine(chain, detector, &["tracks", "track_hits"])?;
    let hits_per_event = events.iter().map(Table::rows).sum::<usize>() / events.len().max(1);
    let batch_size = engine.adapt_to(Load { hits_per_event, events: Some(events.len()), is_streamed: false });
    let work = |slot: &mut Slot, batch: &[&Hits]| {
        const WRITTEN: &str = "the chain finds tracks";
        slot.run(&Vec::from_iter(batch.iter().map(|&hits| hits as &dyn Table)))?;
        let (tracks, hits): (&Tracks, &TrackHits) = (slot.get().expect(WRITTEN), slot.get().expect(WRITTEN));
        let of_event = |event| {
            (
                tracks.event(event).map(|row| tracks.row(row)).collect(),
                hits.event(event).map(|row| hits.row(row)).collect(),
            )
        };
        Ok(Vec::from_iter((0..batch.len()).map(of_event)))
    };
    let mut found = Vec::with_capacity(events.len());
    let batches =
        bundles(events.iter().map(Ok), batch_size.max(HITS_PER_BATCH / (hits_per_event + HITS_PER_EMPTY_EVENT)), |_| 1);
    engine.process_lists(batches, work, |batch| {
        found.extend(batch);
        environment.context.interrupt.check()
    })?;
    Ok(found)
}
