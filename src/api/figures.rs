//! Evaluation, with figures that add up over samples.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use helixa_analysis::evaluate::TrackKind;
use helixa_analysis::evaluate::{Evaluation, Report};
use helixa_analysis::report::{Histogram, histograms};
use helixa_core::{Error, Result};
use helixa_io::dataset::Dataset;

use super::input::Input;
use super::options::Options;
use super::setting::Setting;
use crate::job::{CriteriaChoice, Environment, EvaluateJob};

/// Which particles count, and when a track has found one.
///
/// The standard figures have fixed rules. Any criteria but the default add `criteria_efficiency`, `criteria_fake` and
/// `criteria_duplicate`.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Criteria(pub(super) CriteriaChoice);

impl Criteria {
    /// The rules of `"cms"`, `"acts"`, `"trackml"`, `"alice"` or `"all"`.
    pub fn preset(name: &str) -> Result<Self> {
        Self::default().with(name.to_owned())
    }

    /// Changes one rule, such as `"min_pt"` or `"purity"`.
    pub fn set(self, key: &str, value: impl Into<Setting>) -> Result<Self> {
        self.with(format!("{key}={}", value.into().0))
    }

    fn with(mut self, change: String) -> Result<Self> {
        self.0.0.push(change);
        self.0.resolve(TrackKind::Helices)?;
        Ok(self)
    }
}

/// Efficiencies, fake rates and resolutions. They print as `helixa evaluate` prints them.
pub struct Figures {
    report: Report,
    warnings: Vec<String>,
}

/// What [`Simulator::measure`](crate::Simulator::measure) has counted.
#[non_exhaustive]
pub struct Measurement {
    /// The figures over all events.
    pub figures: Figures,
    /// The rates in bins, by the names of the report's plots, such as `efficiency_vs_pt` and `fake_vs_eta`.
    pub histograms: BTreeMap<String, Histogram>,
}

impl Measurement {
    pub(super) fn new(Evaluation { report, study }: Evaluation, warnings: Vec<String>) -> Self {
        Self { figures: Figures { report, warnings }, histograms: histograms(&study) }
    }
}

/// Compares the reconstruction in a folder with the truth of its input. The only option is `criteria`.
pub fn evaluate(input: impl AsRef<Path>, reconstruction: impl AsRef<Path>, options: &Options) -> Result<Figures> {
    let (input, reconstruction) = (Dataset::Path(input.as_ref()), Dataset::Path(reconstruction.as_ref()));
    Figures::compute(input, reconstruction, options.criteria()?, &Environment::default())
}

impl Figures {
    /// Compares a reconstruction with the truth of its input. Each may be [`Tables`](crate::Tables), a path or an
    /// [`Input`]. Another program's tracks can be given as the one table `track_hits`.
    pub fn of<'a>(input: impl Into<Input<'a>>, found: impl Into<Input<'a>>, criteria: &Criteria) -> Result<Self> {
        let environment = Environment::default();
        let input = input.into().resolve(&environment.context.threads)?;
        let found = found.into().resolve(&environment.context.threads)?;
        Self::compute(input.dataset(), found.dataset(), criteria.0.clone(), &environment)
    }

    fn compute(input: Dataset, found: Dataset, criteria: CriteriaChoice, environment: &Environment) -> Result<Self> {
        let outcome = EvaluateJob { criteria, ..EvaluateJob::default() }.run(input, found, environment)?;
        Ok(Self { report: outcome.evaluation.report, warnings: environment.context.messages.warnings() })
    }

    /// A figure by its printed name, with rates in percent. `None` if nothing was counted for it.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.report.json().get(name)?.as_f64()
    }

    /// Adds other events. The result is exactly that of evaluating all at once.
    pub fn merge(&mut self, other: Self) {
        self.report.0.merge(other.report.0);
        for warning in other.warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    /// Every figure with its numerator, denominator and rule, as JSON.
    pub fn json(&self) -> String {
        self.report.json().to_string()
    }

    /// What was wrong with the truth or the reconstruction, and affects the figures.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// For sending figures to another process of the same version.
    #[doc(hidden)]
    pub fn pack(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(&self.report.0).map_err(Error::failure)
    }

    #[doc(hidden)]
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        let tally = serde_json::from_slice(bytes).map_err(Error::input)?;
        Ok(Self { report: Report(tally), warnings: Vec::new() })
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report.fmt(formatter)
    }
}
