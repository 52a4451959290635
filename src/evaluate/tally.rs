//! Counts and residuals that add up over events, in any order.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bevy_ecs::prelude::Resource;
use serde::{Deserialize, Serialize};

use super::{Criteria, Study};

/// So many of so many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub part: u64,
    pub whole: u64,
}

impl Share {
    /// Adds one case to the denominator and, if it `holds`, to the numerator.
    pub(super) fn judge(&mut self, holds: bool) {
        self.merge(Self { part: holds.into(), whole: 1 });
    }

    pub(super) fn merge(&mut self, other: Self) {
        *self = Self { part: self.part + other.part, whole: self.whole + other.whole };
    }

    pub fn percent(self) -> Option<f64> {
        (self.whole > 0).then(|| 100.0 * self.part as f64 / self.whole as f64)
    }

    /// Wilson's interval of one standard deviation, in percent. It stays inside 0 to 100.
    pub fn interval(self) -> Option<[f64; 2]> {
        let (part, whole) = (self.part as f64, self.whole as f64);
        let half = (part * (whole - part) / whole + 0.25).sqrt();
        (self.whole > 0).then(|| [-half, half].map(|shift| 100.0 * (part + 0.5 + shift) / (whole + 1.0)))
    }
}

/// Figures go by the names that the report gives them.
#[derive(Clone, Debug, Default, Resource, Serialize, Deserialize)]
pub struct Tally {
    pub(super) events: u64,
    pub(super) criteria: Option<Criteria>,
    counts: BTreeMap<Name, u64>,
    shares: BTreeMap<Name, Share>,
    samples: BTreeMap<Name, Sample>,
}

type Name = Cow<'static, str>;

/// It is stored as the bytes of its values, which keeps them exact, finite or not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Sample(Vec<f32>);

impl From<Sample> for String {
    fn from(sample: Sample) -> Self {
        STANDARD.encode(sample.0.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<_>>())
    }
}

impl TryFrom<String> for Sample {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(STANDARD.decode(text)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()))
    }
}

impl Tally {
    pub(super) fn add(&mut self, name: &'static str, count: usize) {
        *self.counts.entry(name.into()).or_default() += count as u64;
    }

    pub(super) fn judge(&mut self, name: &'static str, holds: bool) {
        self.shares.entry(name.into()).or_default().judge(holds);
    }

    /// Adds the figures by the user's criteria, which are left out unless they were asked for.
    pub fn add_totals(&mut self, study: &Study) {
        let totals = [
            ("criteria_efficiency", study.efficiency),
            ("criteria_fake", study.fakes),
            ("criteria_duplicate", study.duplicates),
        ];
        self.shares.extend(totals.map(|(name, share)| (name.into(), share)));
        self.criteria = Some(study.criteria.clone());
    }

    pub(super) fn sample(&mut self, name: &'static str, value: f32) {
        self.samples.entry(name.into()).or_default().0.push(value);
    }

    pub fn merge(&mut self, other: Self) {
        self.events += other.events;
        self.criteria = self.criteria.take().or(other.criteria);
        other.counts.into_iter().for_each(|(name, count)| *self.counts.entry(name).or_default() += count);
        other.shares.into_iter().for_each(|(name, share)| self.shares.entry(name).or_default().merge(share));
        other.samples.into_iter().for_each(|(name, values)| self.samples.entry(name).or_default().0.extend(values.0));
    }

    /// Whether anything was added under a name.
    pub(super) fn has(&self, name: &str) -> bool {
        self.counts.contains_key(name) || self.shares.contains_key(name) || self.samples.contains_key(name)
    }

    pub(super) fn mean(&self, name: &str) -> (usize, Option<f64>) {
        let values = self.samples.get(name).map_or(&[][..], |sample| &sample.0);
        (
            values.len(),
            (!values.is_empty()).then(|| values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64),
        )
    }

    pub(super) fn count(&self, name: &str) -> u64 {
        self.counts.get(name).copied().unwrap_or(0)
    }

    pub(super) fn share(&self, name: &str) -> Share {
        self.shares.get(name).copied().unwrap_or_default()
    }

    /// The sample's size, and its quantiles if it is not empty.
    pub(super) fn quantiles<const N: usize>(&self, name: &str, levels: [f64; N]) -> (usize, Option<[f64; N]>) {
        let mut values = self.samples.get(name).cloned().unwrap_or_default().0;
        values.sort_by(f32::total_cmp);
        (values.len(), (!values.is_empty()).then(|| levels.map(|level| quantile(&values, level))))
    }
}

/// By linear interpolation among values in ascending order, of which there must be one.
pub fn quantile(sorted: &[f32], level: f64) -> f64 {
    let place = level.clamp(0.0, 1.0) * (sorted.len() - 1) as f64;
    let (low, high) = (f64::from(sorted[place.floor() as usize]), f64::from(sorted[place.ceil() as usize]));
    low + (high - low) * place.fract()
}
