//! What a search found: as a chain file, tables and a page.

use std::path::Path;

use helixa_core::Result;
use helixa_core::schedule::commented_chain;
use helixa_io::store::{Document, Target};
use toml::Value;

use super::figures::{COLUMNS_CAPTION, Limit};
use super::journal::Journal;
use super::search::violation;
use super::{Cost, Figures, Study, Trial};
use crate::page::{Axis, Cell, Page, Plot, Point, Series, Style, Table, count_of, number};

pub const CHAIN_FILE: &str = "tuned.toml";
pub const PAGE_FILE: &str = "tune.html";
pub const SIGNATURE: &str = "# Written by `helixa tune`.";

pub struct Outcome<'a> {
    pub(super) study: &'a Study<'a>,
    pub(super) trials: Vec<Trial>,
    pub(super) best: usize,
    /// The figures of the chain before and after tuning, on the events that were kept out of the search.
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
    /// Returns the limits as they hold on the events of the search.
    fn limits(&self) -> Vec<Limit> {
        self.study.limits(&self.trials[0].figures)
    }

    /// Returns the Pareto front: the trials that no other beats in both efficiency and a cost, from the cheapest.
    fn front(&self, cost: Cost) -> Vec<usize> {
        let mut by_cost: Vec<_> = self.trials.iter().map(|trial| &trial.figures).enumerate().collect();
        by_cost.sort_by(|(_, a), (_, b)| cost.of(a).total_cmp(&cost.of(b)).then(b.found.cmp(&a.found)));
        let mut front = Vec::new();
        let mut most_found = None;
        for (index, figures) in by_cost {
            if Some(figures.found) > most_found {
                most_found = Some(figures.found);
                front.push(index);
            }
        }
        front
    }

    /// Returns the value of a parameter in a trial. The first trial has the chain's own values.
    fn value_cell(&self, trial: usize, parameter: usize) -> Cell {
        let start = self.study.parameters[parameter].start.as_ref();
        self.trials[trial].values.get(parameter).or(start).map(cell_of).into()
    }

    fn settings_table(&self) -> Table {
        let mut table = Table::new("settings", "Settings", &["key", "start", "tuned", "range"]);
        for (index, parameter) in self.study.parameters.iter().enumerate() {
            let start = parameter.start.as_ref().map(cell_of).into();
            let tuned = self.value_cell(self.best, index);
            table.row([parameter.key.as_str().into(), start, tuned, parameter.describe().into()]);
        }
        table
    }

    /// Returns each sample's name, with the figures of the start and of the best.
    fn samples(&self) -> [(&'static str, [Figures; 2]); 2] {
        [("search", [0, self.best].map(|index| self.trials[index].figures)), ("check", self.checked)]
    }

    fn figures_table(&self) -> Table {
        let columns = [&["sample", "chain", "events"], &Figures::columns()[..], &["within_limits"]].concat();
        let caption = format!("The events of the check were kept out of the search, so quote those. {COLUMNS_CAPTION}");
        let mut table = Table::new("figures", "Figures before and after tuning", &columns).with_caption(&caption);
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
        let keys = self.study.parameters.iter().map(|parameter| parameter.key.as_str());
        let columns: Vec<_> = ["trial"].into_iter().chain(Figures::columns()).chain(keys).collect();
        let mut table = Table::new(name, title, &columns);
        for index in trials {
            let mut cells = vec![index.into()];
            cells.extend(self.trials[index].figures.cells());
            cells.extend((0..self.study.parameters.len()).map(|parameter| self.value_cell(index, parameter)));
            table.row(cells);
        }
        table
    }

    fn front_table(&self) -> Table {
        let cost = self.study.bounds[0].0;
        let title = format!("Pareto front of efficiency against {}", cost.name());
        self.trials_table("front", &title, self.front(cost))
            .with_caption("No other trial beats one of these in both figures. Trial 0 is the chain before tuning.")
    }

    fn summary(&self) -> String {
        let Study { product, criteria, .. } = self.study;
        let limits: Vec<_> = self.limits().iter().map(|limit| limit.cost.in_words(limit.max, product.name())).collect();
        let finding = if self.is_within_limits() { "has the highest efficiency within" } else { "comes nearest to" };
        format!(
            "Of {}, number {} {finding} the limits, which allow {}. {}",
            count_of(self.trials.len() as u64, "trial"),
            self.best,
            limits.join(" and "),
            criteria.in_words()
        )
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for (sample, figures) in self.samples() {
            warnings.extend(self.warnings_of_sample(sample, figures));
        }
        let best = &self.trials[self.best];
        let values = self.study.parameters.iter().zip(&best.values);
        warnings.extend(values.filter_map(|(parameter, value)| parameter.warning_of_end(value)));
        let [checked_start, checked_tuned] = self.checked;
        if self.best == 0 {
            warnings.push(
                "no trial is better than the start, so the chain is unchanged. Raise `--trials`, or give `--vary` \
                other settings or ranges."
                    .to_owned(),
            );
        } else if best.figures.found > self.trials[0].figures.found && checked_tuned.found <= checked_start.found {
            warnings.push(
                "the gain in efficiency does not hold on the events of the check, so it may be a fluctuation. Tune on \
                more events."
                    .to_owned(),
            );
        }
        warnings
    }

    fn warnings_of_sample(&self, sample: &str, [start, tuned]: [Figures; 2]) -> Vec<String> {
        let mut warnings = Vec::new();
        for limit in self.study.limits(&start).iter().filter(|limit| limit.excess(&tuned) > 0.0) {
            let option = limit.cost.option();
            let remedy = if self.is_within_limits() {
                format!("Lower `{option}` to leave room for the statistical error, or tune on more events.")
            } else {
                format!("Raise `{option}` or `--trials`, or give `--vary` other settings.")
            };
            warnings.push(format!(
                "on the events of the {sample}, the tuned chain has {}, which is above the limit of {}. {remedy}",
                limit.cost.in_words(limit.cost.of(&tuned), self.study.product.name()),
                number(limit.max)
            ));
        }
        if tuned.stopped > 0 {
            warnings.push(format!(
                "with the tuned chain, {} of the {} events of the {sample} reach a work limit, so all their particles \
                count as missed. `reconstruct` with that chain names the setting that raises the limit.",
                tuned.stopped, tuned.events
            ));
        }
        warnings
    }

    pub fn is_within_limits(&self) -> bool {
        violation(&self.limits(), &self.trials[self.best].figures) == 0.0
    }

    pub fn text(&self) -> String {
        let tables = [self.settings_table(), self.figures_table(), self.front_table()];
        self.summary() + "\n" + &tables.map(|table| format!("\n{}", table.text_with_heading())).concat()
    }

    fn plot(&self, cost: Cost) -> Plot {
        let point_of = |trial: usize| {
            let figures = &self.trials[trial].figures;
            Point::at(cost.of(figures), efficiency(figures))
        };
        // Trials that miss far more than the start and the result would squeeze the others into a corner.
        let lower_efficiency = point_of(0).y.min(point_of(self.best).y);
        let lowest_shown = lower_efficiency - (100.0 - lower_efficiency).max(1.0);
        let is_shown = |point: &Point| point.y >= lowest_shown;
        let trials: Vec<_> = (0..self.trials.len()).map(point_of).filter(is_shown).collect();

        let name = format!("front_{}", cost.name());
        let x = Axis::linear(cost.label(self.study.product.name()));
        let mut plot = Plot::new(name, "Efficiency against cost", x, Axis::percent("Efficiency [%]"))
            .with_note(self.study.criteria.selection())
            .with(Series::new("trials", Style::Markers, trials.iter().copied()))
            .with(Series::new("front", Style::Line, self.front(cost).into_iter().map(point_of).filter(is_shown)))
            .with(Series::new("start", Style::Markers, [point_of(0)]))
            .with(Series::new("tuned", Style::Markers, [point_of(self.best)]));
        if let Some(limit) = self.limits().iter().find(|limit| limit.cost == cost) {
            let ends = [f64::min, f64::max].map(|pick| trials.iter().map(|point| point.y).fold(lower_efficiency, pick));
            plot = plot.with(Series::new("limit", Style::Curve, ends.map(|y| Point::at(limit.max, y))));
        }
        plot
    }

    fn chain_file(&self) -> Result<String> {
        let (study, values) = (self.study, &self.trials[self.best].values);
        let changes: String = study
            .parameters
            .iter()
            .zip(values)
            .map(|(parameter, value)| format!("#   {} = {value}\n", parameter.key))
            .collect();
        let chain = commented_chain(&study.chain_with(values)?.schedule(study.detector)?);
        Ok(format!(
            "{SIGNATURE} Give it to `--chain`. `--resume` writes it anew, so edit a copy.\n\
            # The search set:\n{changes}\n{}\n",
            chain.trim_end()
        ))
    }

    pub fn page(&self) -> Page {
        let mut page = Page::new(format!("Tuning for {}", self.study.detector.description.name), self.summary());
        page.data("best_trial", self.best).data("warnings", self.warnings()).section("Result");
        for warning in self.warnings() {
            page.warning(&warning);
        }
        page.table(&self.settings_table()).table(&self.figures_table()).section("Trade-offs");
        for cost in Cost::ALL {
            let is_limited = self.study.bounds.iter().any(|&(limited, _)| limited == cost);
            if is_limited || matches!(cost, Cost::Fake | Cost::Time) {
                page.plot(&self.plot(cost));
            }
        }
        page.table(&self.front_table());
        page.section("Trials").table(&self.trials_table("trials", "All trials", 0..self.trials.len()));
        page
    }

    /// Returns the chain, the page and its numbers, and the trials if they are not yet in their place.
    pub fn documents(&self, folder: &Path) -> Result<Vec<Document>> {
        let mut documents = self.page().documents(&folder.join(PAGE_FILE))?;
        documents.extend(self.journal.document()?.into_iter().chain([(chain_target(folder), self.chain_file()?)]));
        Ok(documents)
    }

    /// Removes the temporary file of trials. Call it once the [`documents`](Self::documents) are written.
    pub fn tidy(&self) {
        self.journal.tidy();
    }
}
