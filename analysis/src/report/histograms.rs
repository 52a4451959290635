//! The counts behind the report's plots of rates, for those who draw or fit their own.

use std::collections::BTreeMap;

use serde::Serialize;

use super::overlay::key_of;
use super::rates::FURTHER_VARIABLES;
use crate::evaluate::{Binned, Placing, Rate, Study, Variable};

const VERTEXING_VARIABLES: [Variable; 2] = [Variable::PileUp, Variable::Multiplicity];

/// A rate in the bins of one variable, which are those of the report's plot.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Histogram {
    /// The ascending edges of the bins, in GeV, rad or mm. There is one more than there are bins.
    pub edges: Vec<f64>,
    /// For each bin, the particles that were found, or the tracks that are fakes or duplicates.
    pub numerators: Vec<u64>,
    /// For each bin, the selected particles, or all tracks.
    pub denominators: Vec<u64>,
}

impl Histogram {
    /// Returns `None` if no bin has an entry.
    fn of(binned: &Binned, variable: Variable) -> Option<Self> {
        let bins = binned.bins_against(variable);
        let [lowest, ..] = variable.extent(bins.first()?);
        let upper_edges = bins.iter().map(|bin| variable.extent(bin)[2]);
        let (numerators, denominators) =
            bins.iter().map(|bin| binned.within(bin)).map(|sums| (sums.sum, sums.entries)).unzip();
        Some(Self { edges: [lowest].into_iter().chain(upper_edges).collect(), numerators, denominators })
    }
}

/// Returns every rate that has entries, under the name of its plot, such as `efficiency_vs_pt`.
pub fn histograms(study: &Study) -> BTreeMap<String, Histogram> {
    // Where a track's own value is known, it takes the place of its leading particle's.
    let of_tracks = |rate: fn(Placing) -> Rate| vec![rate(Placing::Fitted), rate(Placing::Leading)];
    let tracking = study.variables();
    let of_particles = [&tracking[..], &FURTHER_VARIABLES].concat();
    let families = [
        ("efficiency", vec![Rate::Efficiency], &of_particles[..]),
        ("fake", of_tracks(Rate::Fakes), &tracking),
        ("duplicate", of_tracks(Rate::Duplicates), &tracking),
        ("vertex_efficiency", vec![Rate::VertexEfficiency], &VERTEXING_VARIABLES),
        ("vertex_fake", vec![Rate::VertexFakes], &VERTEXING_VARIABLES),
    ];
    let mut histograms = BTreeMap::new();
    for (name, rates, variables) in families {
        for &variable in variables {
            let binned = rates.iter().find_map(|&rate| study.rate(rate, variable));
            let histogram = binned.and_then(|binned| Histogram::of(&binned, variable));
            histograms.extend(histogram.map(|histogram| (format!("{name}_vs_{}", key_of(variable)), histogram)));
        }
    }
    histograms
}
