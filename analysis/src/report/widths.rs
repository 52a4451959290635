//! Resolutions and pulls.

use std::f64::consts::TAU;

use helixa_shaders::evaluate::bins::{ABS_ETA_BINS, FIRST_RADIUS_PLACE, FIXED_PTS, RADIUS_BINS};
use helixa_shaders::evaluate::sums::{
    D0_SLICES, DISPLACED_SLICES, DISTRIBUTION_COT_PULL, DISTRIBUTION_D0_PULL, DISTRIBUTION_PHI_PULL,
    DISTRIBUTION_QOP_PULL, DISTRIBUTION_QOPT_PULL, DISTRIBUTION_TX_PULL, DISTRIBUTION_TY_PULL, DISTRIBUTION_Z0_PULL,
    ETA_SLICES, FIXED_PT_SLICES, MAIN_RESIDUALS, P_SLICES, PHI_SLICES, PT_SLICES, TX_SLICES, TY_SLICES, Z0_SLICES,
};

use super::expected;
use super::overlay::{Overlay, axis_of, key_of};
use crate::design::Measured;
use crate::evaluate::{Binned, CoarseHistogram, Criteria, FineHistogram, Histogram, ONE_SIGMA, Study, Sums, Variable};
use crate::page::{Axis, Page, Plot, Point, Series, Style};

/// A bin with fewer entries has no width.
const MIN_ENTRIES: u64 = 10;
/// A plot that only some samples can fill is drawn if it has this number of points.
const LEAST_POINTS: usize = 2;
const HISTOGRAM_BINS: usize = 40;
/// A histogram extends this number of widths on either side of zero.
pub(super) const WIDTHS_SHOWN: f64 = 5.0;
/// A plot whose widths span more than this factor gets a log axis.
const LOG_SPAN: f64 = 12.0;

pub(super) const MICRONS_PER_MM: f64 = 1000.0;

/// Each resolution has a key for the plot's name, a symbol, an axis label, its slices in a study, and the factor that
/// takes those to the unit of the label.
const RESOLUTIONS: [(&str, &str, &str, u32, f64); 5] = [
    ("pt", "pT", "σ(pT) / pT [%]", PT_SLICES, 1.0),
    ("d0", "d0", "σ(d0) [µm]", D0_SLICES, MICRONS_PER_MM),
    ("z0", "z0", "σ(z0) [µm]", Z0_SLICES, MICRONS_PER_MM),
    ("phi", "φ", "σ(φ) [mrad]", PHI_SLICES, 1.0),
    ("eta", "η", "σ(η) × 1000", ETA_SLICES, 1000.0),
];

/// Those of tracks through planes.
const SLOPE_RESOLUTIONS: [(&str, &str, &str, u32, f64); 5] = [
    ("p", "p", "σ(p) / p [%]", P_SLICES, 1.0),
    ("tx", "tx", "σ(tx) [mrad]", TX_SLICES, 1.0),
    ("ty", "ty", "σ(ty) [mrad]", TY_SLICES, 1.0),
    RESOLUTIONS[1],
    RESOLUTIONS[2],
];
const SLOPE_PULLS: [(&str, &str, u32); 5] = [
    ("qop", "q/p", DISTRIBUTION_QOP_PULL),
    ("tx", "tx", DISTRIBUTION_TX_PULL),
    ("ty", "ty", DISTRIBUTION_TY_PULL),
    PULLS[1],
    PULLS[2],
];

/// Each pull has a key for the plot's name, a symbol, and its distribution in a study.
const PULLS: [(&str, &str, u32); 5] = [
    ("qopt", "q/pT", DISTRIBUTION_QOPT_PULL),
    ("d0", "d0", DISTRIBUTION_D0_PULL),
    ("z0", "z0", DISTRIBUTION_Z0_PULL),
    ("phi", "φ", DISTRIBUTION_PHI_PULL),
    ("cot", "cot θ", DISTRIBUTION_COT_PULL),
];

/// Returns half the length of the central 68.27 % interval, which is σ for a Gaussian and ignores the tails.
///
/// The width's own 68 % interval follows from the binomial uncertainty of that fraction. All are multiplied by `scale`.
pub(super) fn width<const BITS: u32>(values: &Histogram<BITS>, scale: f64) -> Option<(f64, [f64; 2])> {
    let half = |share: f64| 0.5 * scale * (values.quantile(0.5 + 0.5 * share) - values.quantile(0.5 - 0.5 * share));
    let share = ONE_SIGMA[1] - ONE_SIGMA[0];
    let error = (share * (1.0 - share) / values.size() as f64).sqrt();
    (values.size() >= MIN_ENTRIES).then(|| (half(share), [half(share - error), half(share + error)]))
}

/// Returns a histogram's label, followed by its median and width if it has enough entries.
fn legend_of(label: &str, values: &FineHistogram, scale: f64) -> String {
    let Some((width, _)) = width(values, scale) else { return label.to_owned() };
    // Adding zero drops the sign of a median that is rounded to -0.
    let median = (100.0 * scale * values.quantile(0.5)).round() / 100.0 + 0.0;
    let summary = format!("median {median:.2}, width {width:.2}").replace('-', "\u{2212}");
    if label.is_empty() { summary } else { format!("{label}: {summary}") }
}

impl Overlay<'_> {
    /// Plots the width of a residual against a variable. `scale` takes the residual to the unit of the plot.
    pub(super) fn width_plot(&self, plot: Plot, variable: Variable, first_slice: u32, scale: f64) -> Plot {
        let mut counts = Binned::default();
        for (bin, slice) in self.all().flat_map(|study| study.slices(first_slice, variable)) {
            counts.add_sums(bin, Sums { entries: slice.size(), ..Sums::default() });
        }
        let mut plot = self.fill_bins(plot, (variable, &counts), |study, bins| {
            let mut values = CoarseHistogram::default();
            let slices = study.slices(first_slice, variable).filter(|(bin, _)| bins.contains(bin));
            slices.for_each(|(_, slice)| values.merge(slice));
            width(&values, scale).map(|(y, interval)| (y, interval, values.size()))
        });
        let widths = || plot.series.iter().flat_map(|series| &series.points).map(|point| point.y);
        let (least, most) = (widths().fold(f64::INFINITY, f64::min), widths().fold(0.0, f64::max));
        plot.y.is_log = least > 0.0 && most > LOG_SPAN * least;
        plot
    }

    /// Plots a histogram from `-reach` to `reach` as a density. Values outside that range count in the normalisation.
    pub(super) fn distribution(&self, plot: Plot, reach: f64, distribution: u32, scale: f64) -> Plot {
        let step = 2.0 * reach / HISTOGRAM_BINS as f64;
        let edge = |index: usize| step * index as f64 - reach;
        self.fill(plot, |label, study| {
            let values = study.distribution(distribution);
            let norm = values.size() as f64 * step;
            let below: Vec<_> = (0..=HISTOGRAM_BINS).map(|index| values.count_below(edge(index) / scale)).collect();
            let point = |index: usize| {
                let entries = (below[index + 1] - below[index]) as f64;
                Point {
                    bin: Some([edge(index), edge(index + 1)]),
                    interval: Some([-1.0, 1.0].map(|side| (entries + side * entries.sqrt()) / norm)),
                    entries: Some(entries as u64),
                    ..Point::at(edge(index) + 0.5 * step, entries / norm)
                }
            };
            Series::new(
                legend_of(label, &values, scale),
                Style::Steps,
                (0..HISTOGRAM_BINS).filter(|_| !values.is_empty()).map(point),
            )
        })
    }

    pub(super) fn pull_plot(&self, name: &str, symbol: &str, note: &str, pulls: u32) -> Plot {
        let x = Axis::linear(format!("({symbol} − true {symbol}) / uncertainty"));
        let plot = Plot::new(name, format!("Pull of {symbol}"), x, non_negative_axis("Density")).with_note(note);
        let gaussian = (-100..=100).map(|step| WIDTHS_SHOWN * f64::from(step) / 100.0);
        let gaussian = gaussian.map(|x| Point::at(x, (-0.5 * x * x).exp() / TAU.sqrt()));
        self.distribution(plot, WIDTHS_SHOWN, pulls, 1.0).with(Series::new("unit Gaussian", Style::Curve, gaussian))
    }

    /// Adds those at fixed values of pT and those of particles that are not prompt, as far as there are tracks for them.
    fn add_further_resolutions(&self, page: &mut Page, prompt: &Criteria) {
        let plot_of = |measured: Measured, name: String, note: String, variable, first_slice| {
            let scale = RESOLUTIONS[measured as usize].4;
            let title = format!("Resolution of {}", measured.symbol());
            let plot = Plot::new(name, title, axis_of(variable, "True"), non_negative_axis(measured.label()));
            let plot = self.width_plot(plot.with_note(note), variable, first_slice, scale);
            plot.series.iter().any(|series| series.points.len() >= LEAST_POINTS).then_some(plot)
        };
        for (index, measured) in (0..FIXED_PTS).flat_map(|index| Measured::ALL.map(|measured| (index, measured))) {
            let pt = 10f64.powi(index as i32);
            let name = format!("{}_resolution_vs_abs_eta_at_{pt}_gev", measured.key());
            let note = format!(
                "pT = {pt} GeV within 12 %, {}",
                prompt.against(Variable::Pt).against(Variable::Eta).selection()
            );
            let first_slice = FIXED_PT_SLICES + (index * MAIN_RESIDUALS + measured as u32) * ABS_ETA_BINS;
            if let Some(mut plot) = plot_of(measured, name, note, Variable::AbsEta, first_slice) {
                self.expected.inspect(|grid| expected::add_at_fixed_pt(&mut plot, grid, measured, pt));
                page.plot(&plot);
            }
        }
        for measured in Measured::ALL {
            let name = format!("displaced_{}_resolution_vs_radius", measured.key());
            let note = format!("not prompt, {}", prompt.against(Variable::Radius).selection());
            // The places of the radius do not count from 0.
            let first_slice = DISPLACED_SLICES + measured as u32 * RADIUS_BINS - FIRST_RADIUS_PLACE;
            plot_of(measured, name, note, Variable::Radius, first_slice).inspect(|plot| _ = page.plot(plot));
        }
    }

    pub(super) fn add_fits(&self, page: &mut Page) {
        if !self.all().any(has_fits) {
            return;
        }
        let prompt = Criteria { prompt_only: true, ..self.criteria().clone() };
        page.section("Resolutions").paragraph(
            "Each selected, prompt particle is compared, at its production point, with the first track that finds it. \
            A resolution is half the length of the central 68.27 % interval of the residuals. A dashed line is the \
            analytic resolution of “helixa detector” for the same tracks.",
        );
        let has_slopes = self.studies[0].1.has_slopes;
        let (resolutions, pulls) = if has_slopes { (SLOPE_RESOLUTIONS, SLOPE_PULLS) } else { (RESOLUTIONS, PULLS) };
        // Without a field or without collisions, some quantities do not exist.
        let is_measured = |first_slice| !has_slopes || self.all().any(|study| has_slices(study, first_slice));
        for (key, symbol, label, first_slice, scale) in
            resolutions.into_iter().filter(|resolution| is_measured(resolution.3))
        {
            for &variable in &self.variables()[..2] {
                let name = format!("{key}_resolution_vs_{}", key_of(variable));
                let plot = Plot::new(
                    name,
                    format!("Resolution of {symbol}"),
                    axis_of(variable, "True"),
                    non_negative_axis(label),
                )
                .with_note(prompt.against(variable).selection());
                let mut plot = self.width_plot(plot, variable, first_slice, scale);
                let measured = Measured::ALL.into_iter().find(|measured| measured.key() == key);
                if let Some((grid, measured)) = self.expected.zip(measured) {
                    expected::add_to_sample(&mut plot, grid, measured, self.studies[0].1, variable);
                }
                page.plot(&plot);
            }
        }
        self.add_further_resolutions(page, &prompt);
        page.section("Pulls").paragraph(
            "A pull is a residual divided by the uncertainty that the fit gives. The tracks are those of \
            the resolutions. If the uncertainties are right, the median is 0 and the width is 1.",
        );
        let is_filled = |pull| !has_slopes || self.all().any(|study| !study.distribution(pull).is_empty());
        for (key, symbol, pull) in pulls.into_iter().filter(|pull| is_filled(pull.2)) {
            page.plot(&self.pull_plot(&format!("{key}_pull"), symbol, &prompt.selection(), pull));
        }
    }
}

fn has_slices(study: &Study, first_slice: u32) -> bool {
    study.variables()[..2].iter().any(|&variable| study.slices(first_slice, variable).count() > 0)
}

fn has_fits(study: &Study) -> bool {
    let has_resolutions = RESOLUTIONS.iter().any(|&(.., first_slice, _)| has_slices(study, first_slice));
    has_resolutions || PULLS.iter().any(|&(.., pull)| !study.distribution(pull).is_empty())
}

pub(super) fn non_negative_axis(label: &str) -> Axis {
    Axis { bounds: Some([0.0, f64::INFINITY]), ..Axis::linear(label).including(0.0) }
}
