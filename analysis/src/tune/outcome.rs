//! What a search found: as a chain file, tables and a page.

use std::path::Path;

use helixa_core::Result;
use toml::Value;

use super::journal::Journal;
use super::search::violation;
use super::{Cost, Figures, Study, Trial};
use crate::page::{Axis, Cell, Page, Plot, Point, Series, Style, Table, number};
use helixa_core::schedule::commented_chain;
use helixa_io::store::{Document, Target};

pub const CHAIN_FILE: &str = "tuned.toml";
pub const PAGE_FILE: &str = "tune.html";
const SIGNATURE: &str = "# Written by `helixa tune`.";

pub struct Outcome<'a> {
    pub(super) study: &'a Study<'a>,
    pub(super) trials: Vec<Trial>,
    pub(super) best: usize,
    /// The start and the best on the separate events.
    pub(super) checked: [Figures; 2],
    pub(super) journal: Journal,
}

pub fn chain_target(folder: &Path) -> Target {
    Target::new(folder.join(CHAIN_FILE), SIGNATURE)
}

pub fn cell_of(value: &Value) -> Cell {
    match value {
        Value::Float(number) => (*number).into(),
        Value::Integer(whole) => u64::try_from(*whole).map_or((*whole as f64).into(), Cell::from),
        Value::String(word) => word.as_str().into(),
        other => other.to_string().into(),
    }
}

fn efficiency(figures: &Figures) -> f64 {
    figures.efficiency().percent().unwrap_or(0.0)
}

impl Outcome<'_> {
    /// The trials that no other beats in both efficiency and a cost, from the cheapest.
    fn front(&self, cost: Cost) -> Vec<usize> {
        let (mut order, figures) = (Vec::from_iter(0..self.trials.len()), |index: usize| &self.trials[index].figures);
        order.sort_by(|&a, &b| {
            cost.of(figures(a)).total_cmp(&cost.of(figures(b))).then(figures(b).found.cmp(&figures(a).found))
        });
        let mut most = None;
        order.retain(|&index| {
            let is_better = Some(figures(index).found) > most;
            most = most.max(Some(figures(index).found));
            is_better
        });
        order
    }

    fn settings_table(&self) -> Table {
        let mut table = Table::new("settings", "Settings", &["key", "start", "tuned", "range"]);
        for (index, knob) in self.study.knobs.iter().enumerate() {
            let values = [knob.start.as_ref(), self.trials[self.best].values.get(index).or(knob.start.as_ref())];
            let [start, tuned] = values.map(|value| value.map(cell_of).into());
            table.row([knob.key.as_str().into(), start, tuned, knob.describe().into()]);
        }
        table
    }

    /// Each sample's name, with the figures of the start and of the best.
    fn samples(&self) -> [(&'static str, [Figures; 2]); 2] {
        [("search", [0, self.best].map(|index| self.trials[index].figures)), ("check", self.checked)]
    }

    fn figures_table(&self) -> Table {
        let columns = [&["sample", "chain", "events"], &Figures::columns()[..], &["within_limits"]].concat();
        let mut table = Table::new("figures", "Figures, with rates in percent", &columns);
        for (sample, pair) in self.samples() {
            for (chain, figures) in ["start", "tuned"].into_iter().zip(pair) {
                let is_within = violation(&self.study.limits(&pair[0]), &figures) == 0.0;
                let cells = [sample.into(), chain.into(), figures.events.into()].into_iter().chain(figures.cells());
                table.row(cells.chain([if is_within { "yes" } else { "no" }.into()]));
            }
        }
        table
    }

    fn trials_table(&self, name: &str, title: &str, trials: impl IntoIterator<Item = usize>) -> Table {
        let keys = self.study.knobs.iter().map(|knob| knob.key.as_str());
        let columns: Vec<_> = ["trial"].into_iter().chain(Figures::columns()).chain(keys).collect();
        let mut table = Table::new(name, title, &columns);
        for index in trials {
            let Trial { values, figures } = &self.trials[index];
            let values =
                self.study.knobs.iter().enumerate().map(|(place, knob)| values.get(place).or(knob.start.as_ref()));
            table.row(
                [index.into()].into_iter().chain(figures.cells()).chain(values.map(|value| value.map(cell_of).into())),
            );
        }
        table
    }

    fn front_table(&self) -> Table {
        let cost = self.study.bounds[0].0;
        self.trials_table("front", &format!("The front of efficiency against {}", cost.name()), self.front(cost))
    }

    fn summary(&self) -> String {
        let Study { product, criteria, .. } = self.study;
        let limits = self.study.limits(&self.trials[0].figures);
        let limits: Vec<_> =
            limits.iter().map(|limit| format!("{} ≤ {}", limit.cost.name(), number(limit.most))).collect();
        format!(
            "Of {} trials, number {} has the best {} with {}. Selected: {}. Matched: {}.",
            self.trials.len(),
            self.best,
            product.name(),
            limits.join(", "),
            criteria.selection(),
            criteria.matching()
        )
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (sample, [start, tuned]) in self.samples() {
            for limit in self.study.limits(&start).iter().filter(|limit| limit.excess(&tuned) > 0.0) {
                let (name, own, most) = (limit.cost.name(), number(limit.cost.of(&tuned)), number(limit.most));
                warnings.push(format!("in the {sample}, the tuned chain has {name} {own}, above the limit of {most}"));
            }
            if tuned.stopped > 0 {
                warnings
                    .push(format!("in the {sample}, the tuned chain stops {} events at a work limit", tuned.stopped));
            }
        }
        let tuned = self.study.knobs.iter().zip(&self.trials[self.best].values);
        for (knob, value) in tuned.filter(|(knob, value)| knob.ends_at(value) && knob.start.as_ref() != Some(value)) {
            warnings.push(format!("{} = {value} is at the end of its range; a wider one may gain more", knob.key));
        }
        if self.best == 0 {
            warnings.push("no trial is better than the start".to_owned());
        } else if self.trials[self.best].figures.found > self.trials[0].figures.found
            && self.checked[1].found <= self.checked[0].found
        {
            warnings.push("the gain in efficiency does not hold in the check; search on more events".to_owned());
        }
        warnings
    }

    pub fn is_within_limits(&self) -> bool {
        violation(&self.study.limits(&self.trials[0].figures), &self.trials[self.best].figures) == 0.0
    }

    pub fn text(&self) -> String {
        let tables = [self.settings_table(), self.figures_table(), self.front_table()];
        self.summary() + "\n" + &tables.map(|table| format!("\n{}\n{table}", table.title)).concat()
    }

    fn plot(&self, cost: Cost) -> Plot {
        let point = |figures: &Figures| Point::at(cost.of(figures), efficiency(figures));
        let trial = |index: usize| point(&self.trials[index].figures);
        // Hopeless trials would squeeze the others into a corner.
        let worst = [0, self.best].map(|index| trial(index).y).into_iter().fold(f64::MAX, f64::min);
        let is_shown = |own: &Point| own.y >= worst - (100.0 - worst).max(1.0);
        let trials: Vec<_> = (0..self.trials.len()).map(trial).filter(is_shown).collect();
        let (x, title) = (Axis::linear(cost.label(self.study.product.name())), "The price of efficiency");
        let mut plot = Plot::new(format!("front_{}", cost.name()), title, x, Axis::percent("Efficiency [%]"))
            .with_note(self.study.criteria.selection())
            .with(Series::new("trials", Style::Markers, trials.iter().copied()))
            .with(Series::new("front", Style::Line, self.front(cost).into_iter().map(trial).filter(is_shown)))
            .with(Series::new("start", Style::Markers, [trial(0)]))
            .with(Series::new("tuned", Style::Markers, [trial(self.best)]));
        if let Some(limit) = self.study.limits(&self.trials[0].figures).iter().find(|limit| limit.cost == cost) {
            let ends = [f64::min, f64::max].map(|pick| trials.iter().map(|own| own.y).fold(worst, pick));
            plot = plot.with(Series::new("limit", Style::Curve, ends.map(|y| Point::at(limit.most, y))));
        }
        plot
    }

    fn chain_file(&self) -> Result<String> {
        let (study, values) = (self.study, &self.trials[self.best].values);
        let changes: String =
            study.knobs.iter().zip(values).map(|(knob, value)| format!("#   {} = {value}\n", knob.key)).collect();
        let chain = commented_chain(&study.chain_with(values)?.schedule(study.detector)?);
        Ok(format!(
            "{SIGNATURE} Give it to `--chain`. `--resume` writes it anew, so edit a copy.\n# The search set:\n{changes}\n{}\n",
            chain.trim_end()
        ))
    }

    pub fn page(&self) -> Page {
        let mut page = Page::new(format!("Tuning for {}", self.study.detector.description.name), self.summary());
        page.data("best_trial", self.best).data("warnings", self.warnings()).section("Result");
        self.warnings().iter().for_each(|warning| _ = page.warning(warning));
        page.table(&self.settings_table()).table(&self.figures_table()).section("Trade-offs");
        let is_shown =
            |cost: &Cost| [Cost::Fake, Cost::Time].contains(cost) || self.study.bounds.iter().any(|own| own.0 == *cost);
        Cost::ALL.into_iter().filter(is_shown).for_each(|cost| _ = page.plot(&self.plot(cost)));
        page.table(&self.front_table()).section("Trials").table(&self.trials_table(
            "trials",
            "All trials",
            0..self.trials.len(),
        ));
        page
    }

    /// The chain, the page and its numbers, and the trials if they are not yet in their place.
    pub fn documents(&self, folder: &Path) -> Result<Vec<Document>> {
        let mut documents = self.page().documents(&folder.join(PAGE_FILE))?;
        documents.extend(self.journal.document()?.into_iter().chain([(chain_target(folder), self.chain_file()?)]));
        Ok(documents)
    }

    /// Follows the writing of the [`documents`](Self::documents).
    pub fn tidy(&self) {
        self.journal.tidy();
    }
}
