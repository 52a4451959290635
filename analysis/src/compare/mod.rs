//! Two reconstructions side by side.

mod agreement;
mod backends;
mod threshold;

use helixa_core::Result;
use helixa_core::context::Context;
use helixa_io::run_json::RunInfo;
use serde_json::json;

pub use self::agreement::Agreement;
use self::agreement::TrackComparison;
pub use self::backends::{StageDifference, Stages};
pub use self::threshold::Threshold;
use crate::evaluate::{Evaluation, Evaluator, Stored};
use crate::page::{Card, Page, Table};
use crate::report::{self, Overlay};
use crate::settings_text::{abridged, flattened};

/// The names and labels of the three rates that follow `--criteria`. The other figures keep the names of `evaluate`.
const HEADLINES: [(&str, &str); 3] =
    [("efficiency", "Efficiency"), ("fake", "Fake rate"), ("duplicate", "Duplicate rate")];
/// The name of the percentage of tracks that only one side has.
const UNSHARED: &str = "unshared";
const MAX_SETTINGS_PRINTED: usize = 10;

/// One of the two reconstructions, evaluated.
pub struct Side {
    pub label: String,
    /// The `run.json` of the reconstruction, unless it is another program's table.
    pub info: Option<RunInfo>,
    /// The `run.json` of its input.
    source: Option<RunInfo>,
    evaluation: Evaluation,
}

impl Side {
    fn new(label: String, stored: &Stored, evaluation: Evaluation) -> Self {
        Self { label, info: stored.info.clone(), source: stored.source.clone(), evaluation }
    }

    /// Returns the headlines, and then the figures of `evaluate` that do not share a headline's name.
    fn figures(&self) -> Vec<(&'static str, Option<f64>)> {
        let Evaluation { report, study } = &self.evaluation;
        let names = HEADLINES.map(|(name, _)| name);
        let rates = [study.efficiency, study.fakes, study.duplicates].map(|share| share.percent());
        let others = report.figures().flat_map(|group| group.figures).map(|figure| (figure.name, figure.value));
        names.into_iter().zip(rates).chain(others.filter(|(name, _)| !names.contains(name))).collect()
    }

    /// Returns each key and value of its chain, its detector and its scenario.
    fn settings(&self) -> Vec<(String, String)> {
        let Self { info, source, .. } = self;
        let reconstruction = info.iter().flat_map(|info| [&info.settings, &info.detector]);
        let scenario = source.iter().map(|simulation| &simulation.settings);
        reconstruction.chain(scenario).flat_map(|document| flattened(&abridged(document))).collect()
    }
}

fn value_of<'a>(settings: &'a [(String, String)], key: &str) -> Option<&'a str> {
    settings.iter().find(|(other, _)| other == key).map(|(_, value)| value.as_str())
}

/// One figure of both sides.
pub struct Difference {
    name: &'static str,
    values: [Option<f64>; 2],
}

impl Difference {
    /// Returns B − A.
    fn change(&self) -> Option<f64> {
        Some(self.values[1]? - self.values[0]?)
    }

    fn card(&self, label: &str) -> Card {
        let [a, b] = self.values.map(|value| value.map_or("-".to_owned(), |value| format!("{value:.2} %")));
        let detail = self.change().map_or(String::new(), |change| format!("B − A = {change:+.2} percentage points"));
        Card { label: label.to_owned(), value: format!("{a} → {b}"), detail }
    }
}

pub struct Comparison {
    pub sides: [Side; 2],
    /// This is `None` if the sides are of different events.
    pub agreement: Option<Agreement>,
    /// If only the backends differ, this has their comparison stage by stage, or why it could not be run.
    pub stages: Option<Result<Stages, String>>,
    differences: Vec<Difference>,
}

impl Comparison {
    /// Evaluates A and B in one pass over their events.
    pub fn evaluate([label_a, label_b]: [String; 2], [a, b]: [&Evaluator; 2], context: &Context) -> Result<Self> {
        let ([of_a, of_b], tracks) = Evaluator::evaluate_together::<TrackComparison, 2>([a, b], context)?;
        Ok(Self::new([Side::new(label_a, a.stored, of_a), Side::new(label_b, b.stored, of_b)], tracks.agreement()))
    }

    fn new(sides: [Side; 2], agreement: Option<Agreement>) -> Self {
        let [figures_a, figures_b] = sides.each_ref().map(Side::figures);
        let mut differences = Vec::new();
        for (name, a) in figures_a {
            if let Some(&(_, b)) = figures_b.iter().find(|(other, _)| *other == name) {
                differences.push(Difference { name, values: [a, b] });
            }
        }
        if let Some(agreement) = &agreement {
            let values = [Some(0.0), Some(agreement.unshared_percent())];
            differences.insert(HEADLINES.len(), Difference { name: UNSHARED, values });
        }
        Self { sides, agreement, stages: None, differences }
    }

    /// Returns the `run.json` of A and of B, unless a side is another program's table.
    fn run_infos(&self) -> Option<(&RunInfo, &RunInfo)> {
        self.sides[0].info.as_ref().zip(self.sides[1].info.as_ref())
    }

    /// Returns the settings that both sides had, if only their backends differ.
    pub fn common_settings(&self) -> Option<&RunInfo> {
        let (a, b) = self.run_infos()?;
        let is_same_task = self.agreement.is_some() && a.settings == b.settings && a.detector == b.detector;
        (is_same_task && a.backend != b.backend).then_some(a)
    }

    fn figures_table(&self) -> Table {
        let mut table = Table::new("figures", "Figures, with rates in percent", &["figure", "A", "B", "B - A"]);
        for difference in &self.differences {
            let [a, b] = difference.values;
            table.row([difference.name.into(), a.into(), b.into(), difference.change().into()]);
        }
        table
    }

    /// Returns `None` if no setting differs, or if those of one side are unknown.
    fn settings_table(&self) -> Option<Table> {
        self.run_infos()?;
        let [a, b] = self.sides.each_ref().map(Side::settings);
        let only_in_b = b.iter().filter(|(key, _)| value_of(&a, key).is_none());
        let mut table = Table::new("settings", "Settings that differ", &["setting", "A", "B"]);
        for (key, _) in a.iter().chain(only_in_b) {
            let (value_a, value_b) = (value_of(&a, key), value_of(&b, key));
            if value_a != value_b {
                table.row([key.as_str().into(), value_a.into(), value_b.into()]);
            }
        }
        (table.row_count() > 0).then_some(table)
    }

    /// Says how far the tracks agree, and how far the backends do.
    fn findings(&self) -> Vec<String> {
        let mut findings = vec![match &self.agreement {
            Some(agreement) => agreement.summary(),
            None => "A and B are of different events, so their tracks are not compared one by one.".to_owned(),
        }];
        match &self.stages {
            Some(Ok(stages)) => findings.push(stages.summary()),
            Some(Err(cause)) => findings.push(format!("The stages could not be run on both backends: {cause}.")),
            None if self.run_infos().is_some_and(|(a, b)| a.backend != b.backend) => findings
                .push("The backends are not compared stage by stage, as the settings or events differ too.".to_owned()),
            None => {}
        }
        findings
    }

    fn stages(&self) -> Option<&Stages> {
        self.stages.as_ref()?.as_ref().ok()
    }

    /// Returns a line for each figure that is beyond a threshold.
    pub fn breaches(&self, thresholds: &[Threshold]) -> Result<Vec<String>> {
        let all = thresholds.iter().map(|threshold| threshold.breaches(&self.differences));
        Ok(all.collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn text(&self) -> String {
        let [a, b] = &self.sides;
        let mut text = format!("A: {}\nB: {}\n", a.label, b.label);
        let criteria = a.evaluation.study.criteria.in_words();
        text += &format!("The first three figures follow `--criteria`. {criteria}\nAll rates are in percent.\n\n");
        text += &format!("{}\n{}\n", self.figures_table(), self.findings().join("\n"));
        text.extend(self.settings_table().map(|table| match table.row_count() {
            count if count > MAX_SETTINGS_PRINTED => format!("\n{count} settings differ, and the page lists them.\n"),
            _ => format!("\n{table}"),
        }));
        text.extend(self.stages().map(|stages| format!("\n{}", stages.table().text_with_heading())));
        text
    }

    pub fn page(&self, breaches: &[String]) -> Page {
        let [a, b] = &self.sides;
        let describe = |Side { info, source, evaluation, .. }: &Side| {
            report::describe_sample(evaluation.study.events, info.as_ref(), source.as_ref())
        };
        let samples = self.sides.each_ref().map(describe);
        let sample = if samples[0] == samples[1] { samples[0].clone() } else { samples.join(" / ") };
        let mut page = Page::new(
            format!("{} against {}", b.label, a.label),
            format!("A is {}, and B is {}; {sample}", a.label, b.label),
        );
        let headlines = HEADLINES.iter().zip(&self.differences);
        page.cards(&headlines.map(|((_, label), difference)| difference.card(label)).collect::<Vec<_>>());
        for breach in breaches {
            page.warning(&format!("B is beyond a threshold: {breach}."));
        }
        let runs: Vec<_> =
            self.sides.iter().filter_map(|side| Some((side.label.as_str(), side.info.as_ref()?))).collect();
        for (label, info) in &runs {
            report::add_warnings(&mut page, &format!("{label}: "), info);
        }
        page.paragraph(&self.findings().join(" ")).paragraph(
            "The lower panel of each plot shows the ratio B / A. Its error bars treat the two sides as independent, so \
            they are too large if both have the same events.",
        );
        if let Some(stages) = self.stages() {
            page.section("Backends").table(&stages.table());
        }
        let studies = self.sides.iter().map(|side| (side.label.as_str(), &side.evaluation.study)).collect();
        Overlay { studies, sample }.add_to(&mut page);
        report::add_times(&mut page, &runs);
        page.section("All figures").table(&self.figures_table());
        report::add_criteria(page.section("Definitions"), &a.evaluation.study.criteria);
        page.section("Settings");
        if let Some(table) = self.settings_table() {
            page.table(&table);
        }
        for Side { label, info, source, .. } in &self.sides {
            report::add_settings(&mut page, &format!(" of {label}"), info.as_ref(), source.as_ref());
        }
        page.data("labels", [&a.label, &b.label]).data("agreement", &self.agreement).data("breaches", breaches);
        page.data("backends", self.stages().map(|stages| json!(stages)));
        page
    }
}
