//! Each layer's efficiency and resolution, from unbiased residuals. They need no truth.

use std::sync::Arc;

use helixa_core::NONE;
use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::schedule::{Chain, Placement, Slot};
use helixa_core::table::Table as _;
use helixa_systems::planar::residuals::{self, Probe, Probes};
use serde::{Deserialize, Serialize};

use crate::evaluate::{FineHistogram, ONE_SIGMA, Share};
use crate::page::{Axis, Cell, Page, Plot, Point, Series, Style, Table};

const MICRONS_PER_MM: f64 = 1000.0;
/// A width needs this number of residuals.
const MIN_RESIDUALS: u64 = 10;
/// A page draws the residuals of each layer only if there are at most this many.
const MAX_DRAWN_LAYERS: usize = 12;
const TRIMMED_SHARE: f64 = 0.01;
const MEAN_STEPS: u32 = 490;
const DRAWN_BINS: usize = 40;
const DRAWN_WIDTHS: f64 = 5.0;
/// A layer gets a warning if this number of residuals have a pull above this.
const MIN_RESIDUALS_TO_WARN: u64 = 100;
const MAX_PULL: f64 = 2.5;
/// So does one on which less than this percentage of as many crossings have a hit.
const LEAST_EFFICIENCY_PERCENT: f64 = 60.0;
pub(crate) const WRONG_LAYER: &str =
    "Check that it is not mirrored, turned, tilted or swapped with another, and check its z and its pitch";
pub const AXES: [&str; 2] = ["u", "v"];

/// The residuals along one axis of a layer, in mm.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AxisResiduals {
    residuals: FineHistogram,
    pulls: FineHistogram,
    /// The errors of the tracks there.
    track_errors: FineHistogram,
}

fn half_width(values: &FineHistogram) -> Option<f64> {
    (values.size() >= MIN_RESIDUALS).then(|| 0.5 * (values.quantile(ONE_SIGMA[1]) - values.quantile(ONE_SIGMA[0])))
}

impl AxisResiduals {
    pub fn add(&mut self, residual: f32, variance: f32, variance_of_track: f32) {
        self.residuals.add(residual);
        self.pulls.add(residual / variance.sqrt());
        self.track_errors.add(variance_of_track.sqrt());
    }

    pub fn merge(&mut self, other: &Self) {
        self.residuals.merge(&other.residuals);
        self.pulls.merge(&other.pulls);
        self.track_errors.merge(&other.track_errors);
    }

    pub fn count(&self) -> u64 {
        self.residuals.size()
    }

    /// The mean without the outer percent on each side. A median would jump between the pixels of a coarse sensor.
    fn mean(&self) -> f64 {
        let share =
            |step: u32| TRIMMED_SHARE + (1.0 - 2.0 * TRIMMED_SHARE) * (f64::from(step) + 0.5) / f64::from(MEAN_STEPS);
        (0..MEAN_STEPS).map(|step| self.residuals.quantile(share(step))).sum::<f64>() / f64::from(MEAN_STEPS)
    }

    /// The mean and the width, in µm.
    pub fn centre_and_width(&self) -> [Option<f64>; 2] {
        let width = half_width(&self.residuals);
        [width.map(|_| self.mean()), width].map(|length| Some(MICRONS_PER_MM * length?))
    }

    /// The width that is left without the tracks' error, in µm. It says little if that error is the larger part.
    fn resolution(&self) -> Option<f64> {
        let square = half_width(&self.residuals)?.powi(2) - self.track_errors.quantile(0.5).powi(2);
        (square > 0.0).then(|| MICRONS_PER_MM * square.sqrt())
    }

    /// The distribution from `-reach` to `reach` µm, as a share of all residuals in each bin.
    pub fn series(&self, label: &str, reach: f64) -> Series {
        let edge = |index: usize| reach * (2.0 * index as f64 / DRAWN_BINS as f64 - 1.0);
        let point = |index: usize| {
            let [low, high] = [edge(index), edge(index + 1)];
            let entries =
                self.residuals.count_below(high / MICRONS_PER_MM) - self.residuals.count_below(low / MICRONS_PER_MM);
            Point {
                bin: Some([low, high]),
                entries: Some(entries),
                ..Point::at(0.5 * (low + high), 100.0 * entries as f64 / self.count() as f64)
            }
        };
        Series::new(label, Style::Steps, (0..DRAWN_BINS).filter(|_| self.count() > 0).map(point))
    }

    /// How far a plot must reach in µm to show these residuals.
    pub fn reach(&self) -> Option<f64> {
        let [centre, width] = self.centre_and_width();
        Some(centre?.abs() + DRAWN_WIDTHS * width?).filter(|&reach| reach > 0.0)
    }
}

/// The warning for a layer whose residuals are far wider than their errors.
pub(crate) fn too_wide(layer: &str, axes: &[AxisResiduals; 2]) -> Option<String> {
    let pull = axes.iter().filter_map(|axis| half_width(&axis.pulls)).reduce(f64::max)?;
    (axes[0].count() >= MIN_RESIDUALS_TO_WARN && pull > MAX_PULL).then(|| {
        format!("The residuals of layer `{layer}` are {pull:.1} times as wide as their errors. {WRONG_LAYER}, and its sensor's errors.")
    })
}

pub fn residual_plot(name: String, title: String, axis: &str) -> Plot {
    Plot::new(
        name,
        title,
        Axis::linear(format!("Hit − track along {axis} [µm]")),
        Axis::linear("Share of the hits [%]").including(0.0),
    )
}

/// In a TPC, each pad row is a layer.
fn layer_names(detector: &Detector) -> Vec<String> {
    match &detector.description.tpc {
        Some(tpc) => (0..tpc.rows().len()).map(|row| format!("row {row}")).collect(),
        None => detector.layers.iter().map(|layer| layer.name.clone()).collect(),
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct OfLayer {
    efficiency: Share,
    axes: [AxisResiduals; 2],
}

/// It adds up over events in any order.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LayerStudy(Vec<OfLayer>);

impl LayerStudy {
    /// The rows of a batch that a study needs, if its chain has found the residuals.
    pub fn rows_of(slot: &Slot) -> Vec<Probe> {
        let Some(probes) = slot.get::<Probes>().filter(|_| slot.is_output("probes")) else { return Vec::new() };
        (0..probes.rows())
            .map(|row| probes.row(row))
            .filter(|probe| probe.has_residual != 0 || probe.is_crossing != 0)
            .collect()
    }

    pub fn add(&mut self, probes: &[Probe]) {
        for probe in probes {
            self.0.resize_with(self.0.len().max(probe.layer as usize + 1), OfLayer::default);
            let layer = &mut self.0[probe.layer as usize];
            if probe.is_crossing != 0 {
                layer.efficiency.merge(Share { part: (probe.hit != NONE).into(), whole: 1 });
            }
            if probe.has_residual != 0 {
                layer.axes[0].add(probe.u, probe.var_u, probe.var_track_u);
                layer.axes[1].add(probe.v, probe.var_v, probe.var_track_v);
            }
        }
    }

    /// Runs a chain with the stage of the residuals on some events, on the CPU.
    pub fn of<'a>(
        chain: &Chain,
        detector: &Arc<Detector>,
        events: impl Iterator<Item = &'a dyn helixa_core::table::Table>,
    ) -> Result<Self> {
        let mut chain = chain.clone();
        let name = residuals::stage_for(detector);
        if !chain.has_stage(name) {
            chain.plugins.extend(helixa_systems::plugins().into_iter().filter(|stage| stage.name == name));
        }
        let mut slot = Slot::new(chain.schedule(detector)?, &Placement::default(), &["probes"])?;
        let mut study = Self::default();
        for hits in events {
            slot.run(&[hits])?;
            study.add(&Self::rows_of(&slot));
        }
        Ok(study)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Names the layers whose figures more likely show a wrong description than a poor sensor. One warning stands for
    /// all of a kind.
    pub fn warnings(&self, detector: &Detector) -> Vec<String> {
        let layers = || layer_names(detector).into_iter().zip(&self.0);
        let inefficient = layers().find_map(|(layer, OfLayer { efficiency, .. })| {
            let percent = efficiency.percent().filter(|&percent| percent < LEAST_EFFICIENCY_PERCENT)?;
            (efficiency.whole >= MIN_RESIDUALS_TO_WARN).then(|| {
                format!(
                    "Layer `{layer}` has a hit for only {percent:.1} % of the tracks that cross it. If you expect more, check that \
                     it is aligned, and that its events are in step with the others."
                )
            })
        });
        layers().find_map(|(layer, study)| too_wide(&layer, &study.axes)).into_iter().chain(inefficient).collect()
    }

    pub fn table(&self, detector: &Detector) -> Table {
        let mut columns = ["layer", "residuals", "crossings", "efficiency [%]"].map(str::to_owned).to_vec();
        for axis in AXES {
            columns.extend(["mean", "width", "sensor"].map(|figure| format!("{figure} {axis} [µm]")));
            columns.push(format!("pull {axis}"));
        }
        let mut table = Table::new("layers", "Efficiency and resolution of each layer", &columns).with_caption(
            "A residual is a hit less its track as fitted without it. A width is half of the central 68.27 % interval, and \
            “sensor” is that width without the track's own error. A crossing is a track that is well inside a module, \
            and would have been found without this layer.",
        );
        for (layer, OfLayer { efficiency, axes }) in layer_names(detector).iter().zip(&self.0) {
            let mut cells: Vec<Cell> = vec![
                layer.as_str().into(),
                axes[0].count().into(),
                efficiency.whole.into(),
                efficiency.percent().into(),
            ];
            for axis in axes {
                let [centre, width] = axis.centre_and_width();
                cells.extend([centre, width, axis.resolution(), half_width(&axis.pulls)].map(Cell::from));
            }
            table.row(cells);
        }
        table
    }

    pub fn add_to(&self, page: &mut Page, detector: &Detector) {
        page.table(&self.table(detector));
        for (index, (layer, study)) in
            layer_names(detector).iter().zip(&self.0).enumerate().filter(|_| self.0.len() <= MAX_DRAWN_LAYERS)
        {
            let Some(reach) = study.axes.iter().filter_map(AxisResiduals::reach).reduce(f64::max) else { continue };
            let plot = residual_plot(format!("residuals_of_layer_{index}"), format!("Residuals on {layer}"), "u or v");
            page.plot(
                &AXES
                    .iter()
                    .zip(&study.axes)
                    .fold(plot, |plot, (axis, residuals)| plot.with(residuals.series(axis, reach))),
            );
        }
    }
}
