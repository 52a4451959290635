//! Counts and residuals that add up over events, in any order.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::prelude::Resource;
use helixa_io::events::truth::Quantity;
use serde::{Deserialize, Serialize};

use super::criteria::Criteria;
use super::spread::Spread;

/// The count of the particles that made hits and are not listed.
pub(super) const UNLISTED_PARTICLES: &str = "unlisted_particles";
/// The count of the events whose vertices have no true collisions to be compared with.
pub(super) const UNJUDGED_VERTICES: &str = "events_without_collisions";

/// A rate, as its numerator and denominator.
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

    /// The first cell counts the cases that fail, and the second those that hold.
    pub(super) fn of_cells(cells: &[u64]) -> Self {
        Self { part: cells[1], whole: cells[0] + cells[1] }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        *self = Self { part: self.part + other.part, whole: self.whole + other.whole };
    }

    pub fn percent(self) -> Option<f64> {
        (self.whole > 0).then(|| 100.0 * self.part as f64 / self.whole as f64)
    }

    /// Wilson's interval of one standard deviation, in percent. It stays inside 0 to 100.
    pub fn interval(self) -> Option<[f64; 2]> {
        let part = self.part as f64;
        let whole = self.whole as f64;
        let half = (part * (whole - part) / whole + 0.25).sqrt();
        (self.whole > 0).then(|| [-half, half].map(|shift| 100.0 * (part + 0.5 + shift) / (whole + 1.0)))
    }
}

/// Figures go by the names that the report gives them.
#[derive(Clone, Debug, Default, Resource, Serialize, Deserialize)]
pub struct Tally {
    pub(super) events: u64,
    pub(super) criteria: Option<Criteria>,
    /// What the truth of any event does not say of its particles.
    #[serde(default)]
    pub(super) unknown: BTreeSet<Quantity>,
    /// How the truth and the reconstruction contradict each other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<String>,
    counts: BTreeMap<Name, u64>,
    shares: BTreeMap<Name, Share>,
    samples: BTreeMap<Name, Spread>,
}

type Name = Cow<'static, str>;

impl Tally {
    pub(super) fn add(&mut self, name: &'static str, count: usize) {
        *self.counts.entry(name.into()).or_default() += count as u64;
    }

    /// A share without cases leaves no trace, so that the report does not show its group.
    pub(super) fn add_share(&mut self, name: &'static str, share: Share) {
        if share.whole > 0 {
            self.shares.entry(name.into()).or_default().merge(share);
        }
    }

    pub(super) fn set_share(&mut self, name: &'static str, share: Share) {
        self.shares.insert(name.into(), share);
    }

    pub(super) fn sample(&mut self, name: &'static str, value: f32) {
        self.samples.entry(name.into()).or_default().add(value);
    }

    pub(super) fn take_spread(&mut self, name: &str) -> Spread {
        self.samples.get_mut(name).map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn return_spread(&mut self, name: &'static str, spread: Spread) {
        if !spread.is_empty() {
            self.samples.insert(name.into(), spread);
        }
    }

    pub(super) fn is_binned(&self, name: &str) -> bool {
        self.samples.get(name).is_some_and(Spread::is_binned)
    }

    pub fn merge(&mut self, other: Self) {
        self.events += other.events;
        self.criteria = self.criteria.take().or(other.criteria);
        self.unknown.extend(other.unknown);
        self.warnings.extend(other.warnings);
        other.counts.into_iter().for_each(|(name, count)| *self.counts.entry(name).or_default() += count);
        other.shares.into_iter().for_each(|(name, share)| self.shares.entry(name).or_default().merge(share));
        other.samples.into_iter().for_each(|(name, values)| self.samples.entry(name).or_default().merge(values));
    }

    /// Whether anything was added under a name.
    pub(super) fn has(&self, name: &str) -> bool {
        self.counts.contains_key(name) || self.shares.contains_key(name) || self.samples.contains_key(name)
    }

    pub(super) fn mean(&self, name: &str) -> (usize, Option<f64>) {
        self.samples.get(name).map_or((0, None), |values| (values.size(), values.mean()))
    }

    pub(super) fn count(&self, name: &str) -> u64 {
        self.counts.get(name).copied().unwrap_or(0)
    }

    pub(super) fn share(&self, name: &str) -> Share {
        self.shares.get(name).copied().unwrap_or_default()
    }

    /// The sample's size, and its quantiles if it is not empty.
    pub(super) fn quantiles<const N: usize>(&self, name: &str, levels: [f64; N]) -> (usize, Option<[f64; N]>) {
        self.samples.get(name).map_or((0, None), |values| (values.size(), values.quantiles(levels)))
    }
}
