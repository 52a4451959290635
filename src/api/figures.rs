//! `helixa evaluate`, with figures that add up over samples.

use std::fmt;
use std::path::Path;

use helixa_core::{Error, Result};

use super::Options;
use crate::cli::evaluate::CriteriaOptions;
use helixa_analysis::evaluate::{Criteria, Report, Stored, is_tpc};
use helixa_io::events::truth::read_truth;

/// Efficiencies, fake rates and resolutions. They print as `helixa evaluate` prints them.
pub struct Figures(Report);

/// Compares the reconstruction in a folder with the truth of its input. The only option is `criteria`.
pub fn evaluate(input: impl AsRef<Path>, reconstruction: impl AsRef<Path>, options: &Options) -> Result<Figures> {
    let (input, chosen) = (input.as_ref(), options.parse::<CriteriaOptions>(&[])?);
    let (truths, stored) =
        (read_truth(input, true, crate::cli::console::context())?, Stored::read(reconstruction.as_ref(), input)?);
    let mut evaluation = stored.evaluate(&truths, &chosen.resolve(Criteria::usual(is_tpc(&truths)))?, |_, _| ())?;
    chosen.add_figures(&mut evaluation);
    Ok(Figures(evaluation.report))
}

/// Fails if [`evaluate`] would refuse these options.
pub fn check_criteria(options: &Options) -> Result<()> {
    options.parse::<CriteriaOptions>(&[])?.resolve(Criteria::default()).map(drop)
}

impl Figures {
    /// A figure by its printed name, with rates in percent. `None` if nothing was counted for it.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.json().get(name)?.as_f64()
    }

    /// Adds other events. The result is exactly that of evaluating all at once.
    pub fn merge(&mut self, other: Self) {
        self.0.0.merge(other.0.0);
    }

    /// Every figure with its numerator, denominator and rule, as JSON.
    pub fn json(&self) -> String {
        self.0.json().to_string()
    }

    /// For sending figures to another process of the same version.
    #[doc(hidden)]
    pub fn pack(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(&self.0.0).map_err(Error::failure)
    }

    #[doc(hidden)]
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map(|tally| Self(Report(tally))).map_err(Error::input)
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
