//! Resolutions and pulls.

use std::f64::consts::TAU;

use super::overlay::{Overlay, axis_of, common_bins, key_of, point_in};
use crate::evaluate::{Binned, Criteria, ONE_SIGMA, Residuals, Study, Variable, quantile};
use crate::page::{Axis, Page, Plot, Point, Series, Style};

/// A bin with fewer entries has no width.
const MIN_ENTRIES: usize = 10;
const HISTOGRAM_BINS: usize = 40;
/// A histogram extends this number of widths on either side of zero.
pub(super) const WIDTHS_SHOWN: f64 = 5.0;
/// A plot whose widths span more than this factor gets a log axis.
const LOG_SPAN: f64 = 12.0;

type Getter = fn(&Residuals) -> f32;

/// Each resolution has a key for the plot's name, a symbol, an axis label, and its residual in the unit of that label.
const RESOLUTIONS: [(&str, &str, &str, Getter); 5] = [
    ("pt", "pT", "σ(pT) / pT [%]", |residuals| residuals.pt_percent),
    ("d0", "d0", "σ(d0) [µm]", |residuals| 1000.0 * residuals.d0_mm),
    ("z0", "z0", "σ(z0) [µm]", |residuals| 1000.0 * residuals.z0_mm),
    ("phi", "φ", "σ(φ) [mrad]", |residuals| residuals.phi_mrad),
    ("eta", "η", "σ(η) × 1000", |residuals| 1000.0 * residuals.eta),
];

/// Each pull has a key for the plot's name, a symbol, and its value.
const PULLS: [(&str, &str, Getter); 5] = [
    ("qopt", "q/pT", |residuals| residuals.qopt_pull),
    ("d0", "d0", |residuals| residuals.d0_pull),
    ("z0", "z0", |residuals| residuals.z0_pull),
    ("phi", "φ", |residuals| residuals.phi_pull),
    ("cot", "cot θ", |residuals| residuals.cot_pull),
];

pub(super) fn sorted(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
    values.sort_by(f32::total_cmp);
    values
}

/// Returns half the length of the central 68.27 % interval, which is σ for a Gaussian and ignores the tails.
///
/// The width's own 68 % interval follows from the binomial uncertainty of that fraction.
pub(super) fn width(sorted: &[f32]) -> Option<(f64, [f64; 2])> {
    let half = |share: f64| 0.5 * (quantile(sorted, 0.5 + 0.5 * share) - quantile(sorted, 0.5 - 0.5 * share));
    let share = ONE_SIGMA[1] - ONE_SIGMA[0];
    let error = (share * (1.0 - share) / sorted.len() as f64).sqrt();
    (sorted.len() >= MIN_ENTRIES).then(|| (half(share), [half(share - error), half(share + error)]))
}

/// Returns a histogram's label, followed by its median and width if it has enough entries.
fn legend_of(label: &str, sorted: &[f32]) -> String {
    let Some((width, _)) = width(sorted) else { return label.to_owned() };
    // Adding zero drops the sign of a median that is rounded to -0.
    let median = (100.0 * quantile(sorted, 0.5)).round() / 100.0 + 0.0;
    let summary = format!("median {median:.2}, width {width:.2}").replace('-', "\u{2212}");
    if label.is_empty() { summary } else { format!("{label}: {summary}") }
}

impl Overlay<'_> {
    /// Plots the width against a variable. `entries` gives the variable and the residual of each track or vertex.
    pub(super) fn width_plot(&self, plot: Plot, variable: Variable, entries: impl Fn(&Study) -> Vec<[f32; 2]>) -> Plot {
        let binned = |study: &Study| -> Vec<_> {
            entries(study).into_iter().filter_map(|[at, value]| Some((variable.bin(at)?, value))).collect()
        };
        let mut counts = Binned::default();
        self.all().flat_map(binned).for_each(|(bin, _)| counts.add(bin, 0));
        let all_bins = common_bins([&counts].into_iter());
        let mut plot = self.fill(plot, |label, study| {
            let residuals = binned(study);
            let point = |bins: &std::ops::Range<i32>| {
                let values = sorted(residuals.iter().filter(|(bin, _)| bins.contains(bin)).map(|&(_, value)| value));
                width(&values).map(|(y, interval)| point_in(variable, bins, y, interval, values.len() as u64))
            };
            Series::new(label, Style::Markers, all_bins.iter().filter_map(point))
        });
        let widths = || plot.series.iter().flat_map(|series| &series.points).map(|point| point.y);
        let (least, most) = (widths().fold(f64::INFINITY, f64::min), widths().fold(0.0, f64::max));
        plot.y.is_log = least > 0.0 && most > LOG_SPAN * least;
        plot
    }

    /// Plots a histogram from `-reach` to `reach` as a density. Values outside that range count in the normalisation.
    pub(super) fn distribution(&self, plot: Plot, reach: f64, values: impl Fn(&Study) -> Vec<f32>) -> Plot {
        let step = 2.0 * reach / HISTOGRAM_BINS as f64;
        let edge = |index: usize| step * index as f64 - reach;
        self.fill(plot, |label, study| {
            let values = values(study);
            let below = |index| values.partition_point(|&value| f64::from(value) < edge(index));
            let point = |index: usize| {
                let (entries, norm) = ((below(index + 1) - below(index)) as f64, values.len() as f64 * step);
                Point {
                    bin: Some([edge(index), edge(index + 1)]),
                    interval: Some([-1.0, 1.0].map(|side| (entries + side * entries.sqrt()) / norm)),
                    entries: Some(entries as u64),
                    ..Point::at(edge(index) + 0.5 * step, entries / norm)
                }
            };
            Series::new(
                legend_of(label, &values),
                Style::Steps,
                (0..HISTOGRAM_BINS).filter(|_| !values.is_empty()).map(point),
            )
        })
    }

    pub(super) fn pull_plot(&self, name: &str, symbol: &str, note: &str, pulls: impl Fn(&Study) -> Vec<f32>) -> Plot {
        let x = Axis::linear(format!("({symbol} − true {symbol}) / uncertainty"));
        let plot = Plot::new(name, format!("Pull of {symbol}"), x, non_negative_axis("Density")).with_note(note);
        let gaussian = (-100..=100).map(|step| WIDTHS_SHOWN * f64::from(step) / 100.0);
        let gaussian = gaussian.map(|x| Point::at(x, (-0.5 * x * x).exp() / TAU.sqrt()));
        self.distribution(plot, WIDTHS_SHOWN, pulls).with(Series::new("unit Gaussian", Style::Curve, gaussian))
    }

    pub(super) fn add_fits(&self, page: &mut Page) {
        if self.all().all(|study| study.fits.iter().next().is_none()) {
            return;
        }
        let prompt = Criteria { prompt_only: true, ..self.criteria().clone() };
        page.section("Resolutions").paragraph(
            "Each selected, prompt particle is compared, at its production point, with the first track that finds it. \
            A resolution is half the length of the central 68.27 % interval of the residuals.",
        );
        for (key, symbol, label, value) in RESOLUTIONS {
            for (index, variable) in [Variable::Pt, Variable::Eta].into_iter().enumerate() {
                let name = format!("{key}_resolution_vs_{}", key_of(variable));
                let plot = Plot::new(
                    name,
                    format!("Resolution of {symbol}"),
                    axis_of(variable, "True"),
                    non_negative_axis(label),
                )
                .with_note(prompt.against(variable).selection());
                let entries = |study: &Study| {
                    let fits = study.fits.iter().filter(|fit| fit.counts_against[index]);
                    fits.map(|fit| [[fit.pt, fit.eta][index], value(&fit.residuals)]).collect()
                };
                page.plot(&self.width_plot(plot, variable, entries));
            }
        }
        page.section("Pulls").paragraph(
            "A pull is a residual divided by the uncertainty that the fit gives. The tracks are those of \
            the resolutions. If the uncertainties are right, the median is 0 and the width is 1.",
        );
        for (key, symbol, pull) in PULLS {
            page.plot(&self.pull_plot(&format!("{key}_pull"), symbol, &prompt.selection(), |study| {
                sorted(study.fits.iter().filter(|fit| fit.counts_against == [true; 2]).map(|fit| pull(&fit.residuals)))
            }));
        }
    }
}

pub(super) fn non_negative_axis(label: &str) -> Axis {
    Axis { bounds: Some([0.0, f64::INFINITY]), ..Axis::linear(label).including(0.0) }
}
