//! The runs of a scan as one table and one plot.

use toml::Value;

use super::outcome::cell_of;
use super::{Cost, Figures};
use crate::evaluate::{Criteria, Share};
use crate::page::{Axis, Cell, Page, Plot, Point, Series, Style, Table};

/// The figures of `evaluate` that the table adds, where the chain has them.
const FURTHER: [&str; 5] =
    ["pt_resolution", "d0_resolution_mm", "z0_resolution_mm", "vertex_efficiency", "vertex_fake"];
/// Values that span this factor get a logarithmic axis.
const LOGARITHMIC_SPAN: f64 = 50.0;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Step {
    pub value: Value,
    pub figures: Figures,
    /// As `evaluate --json` prints them.
    pub evaluation: serde_json::Value,
}

pub struct Sweep {
    pub key: String,
    /// The sample and the chain, in words.
    pub subject: String,
    pub criteria: Criteria,
    pub steps: Vec<Step>,
}

impl Sweep {
    pub fn table(&self) -> Table {
        let further =
            FURTHER.into_iter().filter(|name| self.steps.iter().any(|step| step.evaluation[name].is_number()));
        let columns: Vec<_> = ["value"].into_iter().chain(Figures::columns()).chain(further.clone()).collect();
        let mut table = Table::new("scan", &format!("Scan of {}, with rates in percent", self.key), &columns);
        for Step { value, figures, evaluation } in &self.steps {
            let further = further.clone().map(|name| Cell::from(evaluation[name].as_f64()));
            table.row([cell_of(value)].into_iter().chain(figures.cells()).chain(further));
        }
        table
    }

    fn axis(&self) -> (Axis, Vec<f64>) {
        let number = |step: &Step| step.value.as_float().or(step.value.as_integer().map(|whole| whole as f64));
        let Some(places) = self.steps.iter().map(number).collect::<Option<Vec<_>>>() else {
            let name = |step: &Step| step.value.as_str().map_or_else(|| step.value.to_string(), str::to_owned);
            let places = (0..self.steps.len()).map(|index| index as f64);
            return (Axis::categories(&self.key, self.steps.iter().map(name).collect()), places.collect());
        };
        let [low, high] = [f64::min, f64::max].map(|pick| places.iter().copied().fold(places[0], pick));
        (
            if low > 0.0 && high >= LOGARITHMIC_SPAN * low { Axis::log(&self.key) } else { Axis::linear(&self.key) },
            places,
        )
    }

    fn plot(&self) -> Plot {
        let (x, places) = self.axis();
        let series = |label: &str, share: &dyn Fn(&Figures) -> Option<Share>| {
            let point = |(step, &x): (&Step, &f64)| {
                let share = share(&step.figures)?;
                Some(Point { interval: share.interval(), entries: Some(share.whole), ..Point::at(x, share.percent()?) })
            };
            let mut points: Vec<_> = self.steps.iter().zip(&places).filter_map(point).collect();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            Series::new(label, Style::Line, points)
        };
        Plot::new("scan", format!("Scan of {}", self.key), x, Axis::percent("Rate [%]"))
            .with_note(&self.subject)
            .with_note(format!("{}; {}", self.criteria.selection(), self.criteria.matching()))
            .with(series("missed particles", &|own| {
                Some(Share { part: own.selected - own.found, whole: own.selected })
            }))
            .with(series("fakes", &|own| Cost::Fake.share(own)))
            .with(series("duplicates", &|own| Cost::Duplicate.share(own)))
    }

    pub fn text(&self) -> String {
        let (table, criteria) = (self.table(), &self.criteria);
        format!(
            "{}. Selected: {}. Matched: {}.\n\n{}\n{table}",
            self.subject,
            criteria.selection(),
            criteria.matching(),
            table.title
        )
    }

    pub fn page(&self) -> Page {
        let mut page = Page::new(format!("Scan of {}", self.key), &self.subject);
        page.data("key", &self.key).data("criteria", &self.criteria).plot(&self.plot()).table(&self.table());
        page
    }
}
