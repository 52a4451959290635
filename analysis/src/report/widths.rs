//! Resolutions and pulls.

use std::f64::consts::TAU;

use super::overlay::{Overlay, axis_of, common_bins, key_of, point_in};
use crate::evaluate::{Binned, Criteria, ONE_SIGMA, Residuals, Study, Variable, quantile};
use crate::page::{Axis, Page, Plot, Point, Series, Style};

/// A bin with fewer entries has no width.
const MIN_ENTRIES: usize = 10;
const HISTOGRAM_BINS: usize = 40;
/// A distribution is shown to so many of its widths on either side.
pub(super) const WIDTHS_SHOWN: f64 = 5.0;
/// A plot whose widths span more than this factor gets a log axis.
const LOG_SPAN: f64 = 12.0;

type Getter = fn(&Residuals) -> f32;

/// The key, the symbol, the axis's label and the value.
const RESOLUTIONS: [(&str, &str, &str, Getter); 5] = [
    ("pt", "pT", "σ(pT) / pT [%]", |own| own.pt_percent),
    ("d0", "d0", "σ(d0) [µm]", |own| 1000.0 * own.d0_mm),
    ("z0", "z0", "σ(z0) [µm]", |own| 1000.0 * own.z0_mm),
    ("phi", "φ", "σ(φ) [mrad]", |own| own.phi_mrad),
    ("eta", "η", "σ(η) × 1000", |own| 1000.0 * own.eta),
];

const PULLS: [(&str, &str, Getter); 5] = [
    ("qopt", "q/pT", |own| own.qopt_pull),
    ("d0", "d0", |own| own.d0_pull),
    ("z0", "z0", |own| own.z0_pull),
    ("phi", "φ", |own| own.phi_pull),
    ("cot", "cot θ", |own| own.cot_pull),
];

pub(super) fn sorted(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
    values.sort_by(f32::total_cmp);
    values
}

/// Half the central 68.27 % interval. Its own interval follows from the binomial error of that share.
pub(super) fn width(sorted: &[f32]) -> Option<(f64, [f64; 2])> {
    let half = |share: f64| 0.5 * (quantile(sorted, 0.5 + 0.5 * share) - quantile(sorted, 0.5 - 0.5 * share));
    let share = ONE_SIGMA[1] - ONE_SIGMA[0];
    let error = (share * (1.0 - share) / sorted.len() as f64).sqrt();
    (sorted.len() >= MIN_ENTRIES).then(|| (half(share), [half(share - error), half(share + error)]))
}

impl Overlay<'_> {
    /// `entries` gives each case's place along the variable, and its residual.
    pub(super) fn width_plot(&self, plot: Plot, variable: Variable, entries: impl Fn(&Study) -> Vec<[f32; 2]>) -> Plot {
        let binned = |study: &Study| -> Vec<_> {
            entries(study).into_iter().filter_map(|[at, value]| Some((variable.bin(at)?, value))).collect()
        };
        let mut counts = Binned::default();
        self.all().flat_map(binned).for_each(|(bin, _)| counts.add(bin, 0));
        let all_bins = common_bins([&counts].into_iter());
        let mut plot = self.fill(plot, |label, study| {
            let own = binned(study);
            let point = |bins: &std::ops::Range<i32>| {
                let values = sorted(own.iter().filter(|(bin, _)| bins.contains(bin)).map(|&(_, value)| value));
                width(&values).map(|(y, interval)| point_in(variable, bins, y, interval, values.len() as u64))
            };
            Series::new(label, Style::Markers, all_bins.iter().filter_map(point))
        });
        let widths = || plot.series.iter().flat_map(|series| &series.points).map(|point| point.y);
        let (least, most) = (widths().fold(f64::INFINITY, f64::min), widths().fold(0.0, f64::max));
        plot.y.is_log = least > 0.0 && most > LOG_SPAN * least;
        plot
    }

    /// Densities from `-reach` to `reach`. The values beyond count in the norm.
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
            let summary = width(&values).map(|(width, _)| {
                // Adding zero drops the sign of a median that is rounded to -0.
                let median = (100.0 * quantile(&values, 0.5)).round() / 100.0 + 0.0;
                format!("median {median:.2}, width {width:.2}").replace('-', "\u{2212}")
            });
            let parts: Vec<_> =
                [label].into_iter().filter(|label| !label.is_empty()).chain(summary.as_deref()).collect();
            Series::new(parts.join(": "), Style::Steps, (0..HISTOGRAM_BINS).filter(|_| !values.is_empty()).map(point))
        })
    }

    pub(super) fn pull_plot(&self, name: &str, symbol: &str, note: &str, pulls: impl Fn(&Study) -> Vec<f32>) -> Plot {
        let x = Axis::linear(format!("({symbol} − true {symbol}) / error"));
        let plot = Plot::new(name, format!("Pull of {symbol}"), x, positive("Density")).with_note(note);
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
            "For the first track that finds each selected, prompt particle, against its values at production. \
            A width is half the central 68.27 % interval.",
        );
        for (key, symbol, label, value) in RESOLUTIONS {
            for (index, variable) in [Variable::Pt, Variable::Eta].into_iter().enumerate() {
                let (name, title) =
                    (format!("{key}_resolution_vs_{}", key_of(variable)), format!("Resolution of {symbol}"));
                let plot = Plot::new(name, title, axis_of(variable, "True"), positive(label));
                page.plot(&self.width_plot(plot.with_note(prompt.against(variable).selection()), variable, |study| {
                    let fits = study.fits.iter().filter(|fit| fit.counts_against[index]);
                    fits.map(|fit| [[fit.pt, fit.eta][index], value(&fit.residuals)]).collect()
                }));
            }
        }
        page.section("Pulls")
            .paragraph("For the same tracks. If the errors are right, the median is 0 and the width 1.");
        for (key, symbol, pull) in PULLS {
            page.plot(&self.pull_plot(&format!("{key}_pull"), symbol, &prompt.selection(), |study| {
                sorted(study.fits.iter().filter(|fit| fit.counts_against == [true; 2]).map(|fit| pull(&fit.residuals)))
            }));
        }
    }
}

pub(super) fn positive(label: &str) -> Axis {
    Axis { bounds: Some([0.0, f64::INFINITY]), ..Axis::linear(label).including(0.0) }
}
