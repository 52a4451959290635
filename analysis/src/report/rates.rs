//! Efficiency, fakes and duplicates against each variable.

use super::overlay::{Overlay, axis_of, common_bins, key_of, point_in};
use crate::evaluate::{Placing, Rate, Share, Study, Sums, Variable};
use crate::page::{Axis, Page, Plot, Series, Style};

/// Returns a bin's value and its 68 % interval. That is a rate in percent, or else the mean number of vertices.
fn estimate(rate: Rate, Sums { entries, sum, squares }: Sums) -> Option<(f64, [f64; 2])> {
    if rate != Rate::VerticesPerEvent {
        let share = Share { part: sum, whole: entries };
        return share.percent().zip(share.interval());
    }
    let (count, mean) = (entries as f64, sum as f64 / entries as f64);
    let error = ((squares as f64 / count - mean * mean).max(0.0) / (count - 1.0).max(1.0)).sqrt();
    (entries > 0).then_some((mean, [mean - error, mean + error]))
}

impl Overlay<'_> {
    pub(super) fn rate_plot(&self, plot: Plot, rate: Rate, variable: Variable) -> Plot {
        let all_bins = common_bins(self.all().filter_map(|study| study.rate(rate, variable)));
        self.fill(plot, |label, study: &Study| {
            let binned = study.rate(rate, variable).unwrap_or_default();
            let point = |bins| {
                let sums = binned.within(bins);
                estimate(rate, sums).map(|(y, interval)| point_in(variable, bins, y, interval, sums.entries))
            };
            Series::new(label, Style::Markers, all_bins.iter().filter_map(point))
        })
    }

    pub(super) fn add_rates(&self, page: &mut Page) {
        let (noun, criteria) = (self.noun(), self.criteria());
        page.section("Efficiency").paragraph(&format!(
            "The efficiency is the percentage of the selected particles that some {noun} has found. Each plot drops \
            the selection's cut on the variable that it shows, so that you can see where the efficiency falls off. \
            The bins at {} GeV and at {} mm also hold all lower values.",
            Variable::MIN_PT_GEV,
            Variable::MIN_RADIUS_MM
        ));
        for variable in self.variables() {
            let title = if noun == "seed" { "Seeding efficiency" } else { "Tracking efficiency" };
            let name = format!("efficiency_vs_{}", key_of(variable));
            let y = Axis::percent("Efficiency [%]").including(100.0);
            let plot =
                Plot::new(name, title, axis_of(variable, "True"), y).with_note(criteria.against(variable).selection());
            page.plot(&self.rate_plot(plot, Rate::Efficiency, variable));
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
            let plot = plot.with_note(format!("All {}s; {}", self.noun(), self.criteria().matching()));
            page.plot(&self.rate_plot(plot, rate(placing), variable));
        }
    }
}
