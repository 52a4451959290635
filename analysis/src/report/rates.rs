//! Efficiency, fakes and duplicates against each variable.

use super::overlay::{Overlay, axis_of, joined, key_of};
use crate::evaluate::{Placing, Rate, Share, Sums, Variable};
use crate::page::{Axis, Page, Plot};

/// The efficiency is plotted against these too, if the truth gives them.
pub(super) const FURTHER_VARIABLES: [Variable; 4] =
    [Variable::ImpactParameter, Variable::JetDistance, Variable::Collision, Variable::Species];
/// An enlarged plateau reaches down to this multiple of the share that its typical bin misses, and at least this far in %.
const PLATEAU_MISSES: f64 = 4.0;
const LEAST_PLATEAU_PERCENT: f64 = 1.0;

/// Returns a bin's mean, its 68 % interval and its entries.
pub(super) fn mean_of(Sums { entries, sum, squares }: Sums) -> Option<(f64, [f64; 2], u64)> {
    let (count, mean) = (entries as f64, sum as f64 / entries as f64);
    let error = ((squares as f64 / count - mean * mean).max(0.0) / (count - 1.0).max(1.0)).sqrt();
    (entries > 0).then_some((mean, [mean - error, mean + error], entries))
}

fn percent_of(Sums { entries, sum, .. }: Sums) -> Option<(f64, [f64; 2], u64)> {
    let share = Share { part: sum, whole: entries };
    Some((share.percent()?, share.interval()?, entries))
}

/// The top of a plot of efficiencies, unless the plot itself shows it well.
fn plateau_of(plot: &Plot) -> Option<Plot> {
    let mut values: Vec<_> = plot.series.iter().flat_map(|series| &series.points).map(|point| point.y).collect();
    values.sort_by(f64::total_cmp);
    let depth = (PLATEAU_MISSES * (100.0 - values.get(3 * values.len() / 4)?)).max(LEAST_PLATEAU_PERCENT);
    let y = plot.y.clone().with_range(100.0 - depth, 100.0 + 0.05 * depth);
    let (name, title) = (plot.name.replacen("_vs_", "_plateau_vs_", 1), format!("{}: the plateau", plot.title));
    (100.0 - values[0] > 3.0 * depth).then(|| Plot { name, title, y, ratios: None, ..plot.clone() })
}

impl Overlay<'_> {
    pub(super) fn rate_plot(&self, plot: Plot, rate: Rate, variable: Variable) -> Plot {
        let entries = joined(self.all().filter_map(|study| study.rate(rate, variable)));
        let estimate = if rate == Rate::VerticesPerEvent { mean_of } else { percent_of };
        self.fill_bins(plot, (variable, &entries), |study, bins| estimate(study.rate(rate, variable)?.within(bins)))
    }

    pub(super) fn add_rates(&self, page: &mut Page) {
        let (noun, criteria) = (self.noun(), self.criteria());
        page.section("Efficiency").paragraph(&format!(
            "The efficiency is the percentage of the selected particles that some {noun} has found. Each plot drops \
            the selection's cut on the variable that it shows, so that you can see where the efficiency falls off. \
            The outermost bins also hold all that lies beyond them, such as all below {} GeV and {} mm.",
            Variable::MIN_PT_GEV,
            Variable::MIN_RADIUS_MM
        ));
        let is_counted =
            |variable: &Variable| self.all().any(|study| study.rate(Rate::Efficiency, *variable).is_some());
        for (index, variable) in
            self.variables().into_iter().chain(FURTHER_VARIABLES.into_iter().filter(is_counted)).enumerate()
        {
            let title = if noun == "seed" { "Seeding efficiency" } else { "Tracking efficiency" };
            let name = format!("efficiency_vs_{}", key_of(variable));
            let y = Axis::percent("Efficiency [%]").including(100.0);
            let plot =
                Plot::new(name, title, axis_of(variable, "True"), y).with_note(criteria.against(variable).selection());
            let plot = self.rate_plot(plot, Rate::Efficiency, variable);
            page.plot(&plot);
            // The first two variables are those in which the efficiency falls to nothing.
            plateau_of(&plot).filter(|_| index < 2).inspect(|plateau| _ = page.plot(plateau));
        }

        page.section("Fakes").paragraph(&format!(
            "The fake rate is the percentage of all {noun}s that match no particle. The leading particle of a {noun} \
            is the one that made most of its hits."
        ));
        self.add_track_rates(page, "fake", "Fake", Rate::Fakes);
        page.section("Duplicates");
        page.paragraph(&format!(
            "The duplicate rate is the percentage of all {noun}s that match a particle which an earlier {noun} already \
            matches."
        ));
        self.add_track_rates(page, "duplicate", "Duplicate", Rate::Duplicates);
    }

    fn add_track_rates(&self, page: &mut Page, key: &str, word: &str, rate: fn(Placing) -> Rate) {
        for variable in self.variables() {
            let is_fitted = self.all().all(|study| study.rate(rate(Placing::Fitted), variable).is_some());
            let (placing, qualifier) =
                if is_fitted { (Placing::Fitted, "Track") } else { (Placing::Leading, "Leading particle's") };
            let name = format!("{key}_vs_{}", key_of(variable));
            let title = format!("{word} {}s", self.noun());
            let y = Axis::percent(format!("{word} rate [%]")).including(0.0);
            let plot = Plot::new(name, title, axis_of(variable, qualifier), y);
            let plot = plot.with_note(format!("All {}s; {}", self.noun(), self.matching()));
            page.plot(&self.rate_plot(plot, rate(placing), variable));
        }
    }
}
