//! The runs of a scan as a table, as totals against the setting, and as curves on top of each other.

use toml::Value;

use super::figures::COLUMNS_CAPTION;
use super::outcome::cell_of;
use super::{Cost, Figures};
use crate::evaluate::{Criteria, Share, Study};
use crate::page::{Axis, Cell, MAX_OVERLAID, Page, Plot, Point, Series, Style, Table};
use crate::report::Overlay;

/// The efficiency counts only particles with enough hits, so a change of the detector may show only in this figure.
const WITH_ACCEPTANCE: &str = "efficiency_times_acceptance";

/// The figures of `evaluate` that a scan adds where the chain has them. Each has the label of its plot's axis, the factor
/// that leads to that unit, and its meaning.
#[rustfmt::skip]
const EXTRA_FIGURES: [(&str, &str, f64, &str); 7] = [
    (WITH_ACCEPTANCE, "Efficiency × acceptance [%]", 1.0, "the percentage of all hard particles that are found, with hits or without"),
    ("pt_resolution", "σ(pT) / pT [%]", 1.0, "the width of pT / true pT − 1 in percent, for prompt particles above 0.9 GeV"),
    ("d0_resolution_mm", "σ(d0) [µm]", 1e3, "the width of d0 − true d0"),
    ("z0_resolution_mm", "σ(z0) [µm]", 1e3, "the width of z0 − true z0"),
    ("vertex_efficiency", "Collisions found [%]", 1.0, "the percentage of the visible collisions that are found"),
    ("vertex_fake", "Fake vertices [%]", 1.0, "the percentage of the vertices that match no collision"),
    ("p_resolution", "σ(p) / p [%]", 1.0, "the width of p / true p − 1 in percent"),
];
/// Values that span this factor get a logarithmic axis.
const LOGARITHMIC_SPAN: f64 = 50.0;

/// The run for one value of the setting, or one point of a grid.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Step {
    pub value: Value,
    /// That of a grid's second key.
    #[serde(default)]
    pub second_value: Option<Value>,
    pub figures: Figures,
    /// The figures that `evaluate --json` prints.
    pub evaluation: serde_json::Value,
    /// It is empty for seeds, and for a run whose curves are not drawn.
    #[serde(default)]
    pub study: Study,
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn point_of_share(share: Share) -> Option<Point> {
    Some(Point { interval: share.interval(), entries: Some(share.whole), ..Point::at(0.0, share.percent()?) })
}

impl Step {
    /// The hard particles that efficiency times acceptance does not count as found.
    fn missed_of_all(&self) -> Option<Share> {
        let details = &self.evaluation["details"][WITH_ACCEPTANCE];
        let whole = details["denominator"].as_u64().filter(|&whole| whole > 0)?;
        Some(Share { part: whole - details["numerator"].as_u64()?, whole })
    }

    fn point_of_figure(&self, name: &str, scale: f64) -> Option<Point> {
        let interval = serde_json::from_value(self.evaluation["details"][name]["interval"].clone()).ok();
        Some(Point { interval, ..Point::at(0.0, scale * self.evaluation[name].as_f64()?) })
    }

    pub fn label(&self) -> String {
        Vec::from_iter([&self.value].into_iter().chain(&self.second_value).map(text_of)).join(", ")
    }
}

/// Whether a scan of `count` runs draws the curves of the one with this index. Those are evenly spread from first to last.
pub fn has_curves(index: usize, count: usize) -> bool {
    (0..MAX_OVERLAID).any(|drawn| (drawn * (count - 1) + (MAX_OVERLAID - 1) / 2) / (MAX_OVERLAID - 1) == index)
}

/// The runs for all values of one setting, or of two.
pub struct Sweep {
    pub keys: Vec<String>,
    /// The sample and the chain, in words.
    pub subject: String,
    pub seed: u64,
    /// The changes that all runs have, as the command line gives them.
    pub changes: Vec<String>,
    pub criteria: Criteria,
    pub steps: Vec<Step>,
}

impl Sweep {
    fn title(&self) -> String {
        format!("Scan of {}", self.keys.join(" and "))
    }

    fn extra_figures(&self) -> impl Iterator<Item = (&'static str, &'static str, f64, &'static str)> + Clone {
        EXTRA_FIGURES.into_iter().filter(|(name, ..)| self.steps.iter().any(|step| step.evaluation[name].is_number()))
    }

    pub fn table(&self) -> Table {
        let extra = self.extra_figures();
        let of_keys = ["value", "second_value"].into_iter().zip(&self.keys);
        let names = of_keys
            .clone()
            .map(|(column, _)| column)
            .chain(Figures::columns())
            .chain(extra.clone().map(|(name, ..)| name));
        let mut caption: String = of_keys.map(|(column, key)| format!("`{column}` is that of {key}. ")).collect();
        caption += COLUMNS_CAPTION;
        caption.extend(extra.clone().map(|(name, _, _, meaning)| format!(" `{name}` is {meaning}.")));
        let mut table = Table::new("scan", &self.title(), &Vec::from_iter(names)).with_caption(&caption);
        for Step { value, second_value, figures, evaluation, .. } in &self.steps {
            let extra = extra.clone().map(|(name, ..)| Cell::from(evaluation[name].as_f64()));
            table.row([value].into_iter().chain(second_value).map(cell_of).chain(figures.cells()).chain(extra));
        }
        table
    }

    /// Returns the x axis, and each step's position on it. Values that are not numbers become categories.
    fn axis(&self) -> (Axis, Vec<f64>) {
        let number = |step: &Step| step.value.as_float().or(step.value.as_integer().map(|whole| whole as f64));
        let Some(positions) = self.steps.iter().map(number).collect::<Option<Vec<_>>>() else {
            let names = distinct(self.steps.iter().map(|step| text_of(&step.value)));
            let position =
                |step: &Step| names.iter().position(|name| *name == text_of(&step.value)).unwrap_or(0) as f64;
            let positions = self.steps.iter().map(position).collect();
            return (Axis::categories(&self.keys[0], names), positions);
        };
        let [low, high] = [f64::min, f64::max].map(|pick| positions.iter().copied().fold(positions[0], pick));
        let is_log = low > 0.0 && high >= LOGARITHMIC_SPAN * low;
        (Axis { is_log, ..Axis::linear(&self.keys[0]) }, positions)
    }

    /// The points that `height` gives, each at its step's position.
    fn series(&self, label: &str, height: impl Fn(&Step) -> Option<Point>) -> Series {
        let point = |(step, x): (&Step, f64)| Some(Point { x, ..height(step)? });
        let mut points: Vec<_> = self.steps.iter().zip(self.axis().1).filter_map(point).collect();
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        Series::new(label, Style::Line, points)
    }

    fn blank_plot(&self, name: &str, y: Axis) -> Plot {
        Plot::new(name, y.label.split(" [").next().unwrap_or_default(), self.axis().0, y.clone())
            .with_note(&self.subject)
    }

    fn criteria_note(&self) -> String {
        format!("{}; {}", self.criteria.selection(), self.criteria.matching())
    }

    /// One total, with a line for each value of the second key.
    fn plot_of_total(&self, name: &str, y: Axis, height: impl Fn(&Step) -> Option<Point>) -> Plot {
        let line = |second: Option<&Value>| {
            let label = second.map(|value| format!("{} = {}", self.keys[1], text_of(value))).unwrap_or_default();
            self.series(&label, |step| height(step).filter(|_| step.second_value.as_ref() == second))
        };
        let seconds = distinct(self.steps.iter().map(|step| step.second_value.as_ref()));
        seconds.into_iter().map(line).fold(self.blank_plot(&format!("scan_{name}"), y), Plot::with)
    }

    /// All that goes wrong, in one plot.
    fn plot_of_rates(&self) -> Plot {
        let missed =
            |Step { figures, .. }: &Step| Share { part: figures.selected - figures.found, whole: figures.selected };
        let mut plot = (self.blank_plot("scan", Axis::percent("Rate [%]")).with_note(self.criteria_note()))
            .with(self.series("missed particles", |step| point_of_share(missed(step))))
            .with(self.series("fakes", |step| point_of_share(Cost::Fake.share(&step.figures)?)))
            .with(self.series("duplicates", |step| point_of_share(Cost::Duplicate.share(&step.figures)?)));
        let of_all = self.series("missed, with hits or without", |step| point_of_share(step.missed_of_all()?));
        plot.series.extend(Some(of_all).filter(|series| !series.points.is_empty()));
        plot
    }

    fn description(&self) -> String {
        let changes =
            if self.changes.is_empty() { String::new() } else { format!(", with {}", self.changes.join(" ")) };
        format!("{}, random seed {}{changes}", self.subject, self.seed)
    }

    pub fn text(&self) -> String {
        format!(
            "The scan ran {}. {}\n\n{}",
            self.description(),
            self.criteria.in_words(),
            self.table().text_with_heading()
        )
    }

    pub fn page(&self) -> Page {
        let mut page = Page::new(self.title(), self.description());
        page.data("key", &self.keys[0]).data("keys", &self.keys).data("seed", self.seed).data("changes", &self.changes);
        page.data("criteria", &self.criteria).section("Totals");
        let y = Axis::percent("Efficiency [%]");
        let efficiency = self.plot_of_total("efficiency", y, |step| point_of_share(step.figures.efficiency()));
        page.plot(&efficiency.with_note(self.criteria_note()));
        if self.keys.len() == 1 {
            page.plot(&self.plot_of_rates());
        }
        for cost in [Cost::Fake, Cost::Duplicate].into_iter().filter(|_| self.keys.len() > 1) {
            let y = Axis::percent(cost.label("tracks"));
            page.plot(&self.plot_of_total(cost.name(), y, |step| point_of_share(cost.share(&step.figures)?)));
        }
        for (name, label, scale, _) in self.extra_figures() {
            // A width has no error bar here, so a close-up would pass off its noise as a trend.
            let of_width = Axis { anchor: Some(0.0), ..Axis::linear(label) };
            let y = if label.starts_with('σ') { of_width } else { Axis::percent(label) };
            page.plot(&self.plot_of_total(name, y, |step| step.point_of_figure(name, scale)));
        }
        page.table(&self.table());
        self.add_curves(&mut page);
        page
    }

    fn add_curves(&self, page: &mut Page) {
        let drawn: Vec<_> =
            self.steps.iter().filter(|step| step.study.events > 0).map(|step| (step.label(), &step.study)).collect();
        if drawn.is_empty() {
            return;
        }
        page.paragraph(&format!(
            "The plots below overlay {} of the {} runs, each named by its {}. Ratios are to the first.",
            drawn.len(),
            self.steps.len(),
            self.keys.join(" and ")
        ));
        let studies = drawn.iter().map(|(label, study)| (label.as_str(), *study)).collect();
        Overlay { studies, sample: self.subject.clone(), expected: None }.add_to(page);
    }
}

/// Each item once, in the order of its first appearance.
fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut list, item| {
        if !list.contains(&item) {
            list.push(item);
        }
        list
    })
}
