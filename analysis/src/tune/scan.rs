//! The runs of a scan as one table and one plot.

use toml::Value;

use super::figures::COLUMNS_CAPTION;
use super::outcome::cell_of;
use super::{Cost, Figures};
use crate::evaluate::{Criteria, Share};
use crate::page::{Axis, Cell, Page, Plot, Point, Series, Style, Table};

/// The efficiency counts only particles with enough hits, so a change of the detector may show only in this figure.
const WITH_ACCEPTANCE: &str = "efficiency_times_acceptance";
const ACCEPTANCE_CAPTION: &str =
    "`efficiency_times_acceptance` is the percentage of all hard particles that are found, with hits or without.";
/// The figures of `evaluate` that the table adds, where the chain has them.
const EXTRA_FIGURES: [&str; 6] =
    [WITH_ACCEPTANCE, "pt_resolution", "d0_resolution_mm", "z0_resolution_mm", "vertex_efficiency", "vertex_fake"];
/// Values that span this factor get a logarithmic axis.
const LOGARITHMIC_SPAN: f64 = 50.0;

/// The run for one value of the setting.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Step {
    pub value: Value,
    pub figures: Figures,
    /// The figures that `evaluate --json` prints.
    pub evaluation: serde_json::Value,
}

impl Step {
    /// The hard particles that efficiency times acceptance does not count as found.
    fn missed_of_all(&self) -> Option<Share> {
        let details = &self.evaluation["details"][WITH_ACCEPTANCE];
        let whole = details["denominator"].as_u64().filter(|&whole| whole > 0)?;
        Some(Share { part: whole - details["numerator"].as_u64()?, whole })
    }
}

/// The runs for all values of one setting.
pub struct Sweep {
    pub key: String,
    /// The sample and the chain, in words.
    pub subject: String,
    pub criteria: Criteria,
    pub steps: Vec<Step>,
}

impl Sweep {
    pub fn table(&self) -> Table {
        let extra =
            EXTRA_FIGURES.into_iter().filter(|name| self.steps.iter().any(|step| step.evaluation[name].is_number()));
        let columns: Vec<_> = ["value"].into_iter().chain(Figures::columns()).chain(extra.clone()).collect();
        let has_acceptance = columns.contains(&WITH_ACCEPTANCE);
        let caption = if has_acceptance { &format!("{COLUMNS_CAPTION} {ACCEPTANCE_CAPTION}") } else { COLUMNS_CAPTION };
        let mut table = Table::new("scan", &format!("Scan of {}", self.key), &columns).with_caption(caption);
        for Step { value, figures, evaluation } in &self.steps {
            let extra = extra.clone().map(|name| Cell::from(evaluation[name].as_f64()));
            table.row([cell_of(value)].into_iter().chain(figures.cells()).chain(extra));
        }
        table
    }

    /// Returns the x axis, and each step's position on it. Values that are not numbers become categories.
    fn axis(&self) -> (Axis, Vec<f64>) {
        let number = |step: &Step| step.value.as_float().or(step.value.as_integer().map(|whole| whole as f64));
        let Some(positions) = self.steps.iter().map(number).collect::<Option<Vec<_>>>() else {
            let name = |step: &Step| step.value.as_str().map_or_else(|| step.value.to_string(), str::to_owned);
            let positions = (0..self.steps.len()).map(|index| index as f64);
            return (Axis::categories(&self.key, self.steps.iter().map(name).collect()), positions.collect());
        };
        let [low, high] = [f64::min, f64::max].map(|pick| positions.iter().copied().fold(positions[0], pick));
        let is_log = low > 0.0 && high >= LOGARITHMIC_SPAN * low;
        (Axis { is_log, ..Axis::linear(&self.key) }, positions)
    }

    fn plot(&self) -> Plot {
        let (x, positions) = self.axis();
        let series = |label: &str, share: &dyn Fn(&Step) -> Option<Share>| {
            let point = |(step, &x): (&Step, &f64)| {
                let share = share(step)?;
                Some(Point { interval: share.interval(), entries: Some(share.whole), ..Point::at(x, share.percent()?) })
            };
            let mut points: Vec<_> = self.steps.iter().zip(&positions).filter_map(point).collect();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            Series::new(label, Style::Line, points)
        };
        let plot = Plot::new("scan", format!("Scan of {}", self.key), x, Axis::percent("Rate [%]"))
            .with_note(&self.subject)
            .with_note(format!("{}; {}", self.criteria.selection(), self.criteria.matching()))
            .with(series("missed particles", &|Step { figures, .. }| {
                Some(Share { part: figures.selected - figures.found, whole: figures.selected })
            }))
            .with(series("fakes", &|step| Cost::Fake.share(&step.figures)))
            .with(series("duplicates", &|step| Cost::Duplicate.share(&step.figures)));
        if self.steps.iter().all(|step| step.missed_of_all().is_none()) {
            return plot;
        }
        plot.with(series("missed, with hits or without", &Step::missed_of_all))
    }

    pub fn text(&self) -> String {
        format!("The scan ran {}. {}\n\n{}", self.subject, self.criteria.in_words(), self.table().text_with_heading())
    }

    pub fn page(&self) -> Page {
        let mut page = Page::new(format!("Scan of {}", self.key), &self.subject);
        page.data("key", &self.key).data("criteria", &self.criteria).plot(&self.plot()).table(&self.table());
        page
    }
}
