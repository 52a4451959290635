//! `detector`: the design plots of one or several detectors, without events.

use std::path::PathBuf;

use helixa_analysis::design::{Design, Designs};
use helixa_analysis::page::{MAX_OVERLAID, Page};
use helixa_core::{Error, Result};
use helixa_io::events::modules::detector_with;
use helixa_io::store::Guard;

use super::checks::doubts_of_detector;
use super::environment::Environment;
use super::output::write_documents;
use crate::config::{Changes, Definition, Kind};

#[derive(Clone, Debug, Default)]
pub struct DetectorJob {
    pub detectors: Vec<Definition>,
    /// By default the detectors' names, or their files' names where those do not differ.
    pub labels: Option<Vec<String>>,
    pub modules: Option<PathBuf>,
    /// They apply to every detector.
    pub changes: Changes,
    /// Without it the page is only returned.
    pub output: Option<PathBuf>,
    pub force: bool,
}

pub struct DetectorOutcome {
    pub text: String,
    pub page: Page,
}

/// Fails unless there are a few things to overlay, each with a label of its own if any has one.
pub(super) fn check_overlay(count: usize, labels: Option<&[String]>, things: &str) -> Result<()> {
    if count == 0 || count > MAX_OVERLAID {
        return Err(Error::input(format!("a page overlays from 1 to {MAX_OVERLAID} {things}, not {count}")));
    }
    match labels {
        Some(labels) if labels.len() != count => {
            Err(Error::input(format!("`--labels` has {} names for {count} {things}; give one for each", labels.len())))
        }
        _ => Ok(()),
    }
}

fn are_distinct(labels: &[String]) -> bool {
    labels.iter().enumerate().all(|(index, label)| !labels[..index].contains(label))
}

impl DetectorJob {
    pub fn run(&self, environment: &Environment) -> Result<DetectorOutcome> {
        check_overlay(self.detectors.len(), self.labels.as_deref(), "detectors")?;
        if self.modules.is_some() && self.detectors.len() > 1 {
            return Err(Error::input("`--modules` has the sensors of one detector, so it cannot go with several"));
        }
        let mut guard = Guard::new(self.force).reading(&self.modules);
        let mut detectors = Vec::new();
        for definition in &self.detectors {
            let mut config = environment.config(&self.changes, &[Kind::Detector])?;
            let (detector, _) =
                detector_with(config.detector(definition)?, self.modules.as_deref(), &environment.context)?;
            guard = guard.reading(config.files());
            detectors.push((doubts_of_detector(&config, &detector, self.modules.is_some()), detector));
        }
        self.output.iter().try_for_each(|path| guard.check(&Page::targets(path)?))?;

        let labels =
            self.distinct_labels(detectors.iter().map(|(_, detector)| detector.description.name.clone()).collect());
        let mut designs = Vec::new();
        for (label, (doubts, detector)) in labels.into_iter().zip(detectors) {
            let prefix = if self.detectors.len() > 1 { format!("{label}: ") } else { String::new() };
            doubts.iter().for_each(|doubt| environment.messages().warn(format!("{prefix}{doubt}")));
            environment.context.interrupt.check()?;
            designs.push(environment.threads().install(|| Design::of(label, detector, doubts))?);
        }
        let designs = Designs(designs);
        let page = designs.page();
        if let Some(path) = &self.output {
            write_documents(&guard, page.documents(path)?, environment)?;
            environment.messages().status(format!("page: {}", path.display()));
        }
        Ok(DetectorOutcome { text: designs.text(), page })
    }

    /// Returns the first detector's layer that is nearest to each point in (r, z), unless all are far from it.
    pub fn layers_at(&self, points: &[[f64; 2]], environment: &Environment) -> Result<Vec<Option<u16>>> {
        let definition = self.detectors.first().ok_or_else(|| Error::input("there is no detector"))?;
        let description = environment.config(&self.changes, &[Kind::Detector])?.detector(definition)?;
        let (detector, _) = detector_with(description, self.modules.as_deref(), &environment.context)?;
        Ok(points.iter().map(|&[r, z]| detector.layer_at(None, r, z).ok()).collect())
    }

    fn distinct_labels(&self, names: Vec<String>) -> Vec<String> {
        let of_files = || self.detectors.iter().map(Definition::to_string).collect();
        let labels = self.labels.clone().unwrap_or_else(|| if are_distinct(&names) { names } else { of_files() });
        if are_distinct(&labels) {
            return labels;
        }
        labels.iter().zip(1..).map(|(label, number)| format!("{label} ({number})")).collect()
    }
}
