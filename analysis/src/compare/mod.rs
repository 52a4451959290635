//! Reconstructions side by side. The first, A, is the reference.

mod agreement;
mod backends;
mod threshold;

use std::collections::BTreeSet;

use helixa_core::Result;
use helixa_core::context::Context;
use helixa_io::run_json::RunInfo;
use serde_json::json;

pub use self::agreement::Agreement;
use self::agreement::TrackComparison;
pub use self::backends::{StageDifference, Stages};
pub use self::threshold::Threshold;
use crate::evaluate::{Criteria, Evaluation, Evaluator, Stored};
use crate::page::{Card, Cell, Page, Table};
use crate::report::{self, Overlay};
use crate::settings_text::{abridged, flattened};

/// The names and labels of the three rates that follow `--criteria`. The other figures keep the names of `evaluate`.
const HEADLINES: [(&str, &str); 3] =
    [("efficiency", "Efficiency"), ("fake", "Fake rate"), ("duplicate", "Duplicate rate")];
/// The name of the percentage of tracks that only one side has.
const UNSHARED: &str = "unshared";
const MAX_SETTINGS_PRINTED: usize = 10;

/// One of the reconstructions, evaluated.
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

/// One figure of A and of another side.
pub struct Difference {
    name: &'static str,
    values: [Option<f64>; 2],
}

impl Difference {
    /// Returns the other side's value less that of A.
    fn change(&self) -> Option<f64> {
        Some(self.values[1]? - self.values[0]?)
    }
}

/// What a later side has in common with A, and how it differs.
struct Contrast {
    letter: char,
    /// This is `None` if the two are of different events.
    agreement: Option<Agreement>,
    differences: Vec<Difference>,
}

impl Contrast {
    fn new(letter: char, [a, b]: [&Side; 2], agreement: Option<Agreement>) -> Self {
        let figures_b = b.figures();
        let mut differences = Vec::new();
        for (name, a) in a.figures() {
            if let Some(&(_, b)) = figures_b.iter().find(|(other, _)| *other == name) {
                differences.push(Difference { name, values: [a, b] });
            }
        }
        if let Some(agreement) = &agreement {
            let values = [Some(0.0), Some(agreement.unshared_percent())];
            differences.insert(HEADLINES.len(), Difference { name: UNSHARED, values });
        }
        Self { letter, agreement, differences }
    }

    fn difference(&self, name: &str) -> Option<&Difference> {
        self.differences.iter().find(|difference| difference.name == name)
    }
}

pub struct Comparison {
    /// There are at least two.
    pub sides: Vec<Side>,
    /// There is one for each side after the first.
    contrasts: Vec<Contrast>,
    /// If two sides differ only in their backends, this has their comparison stage by stage, or why it could not be run.
    pub stages: Option<Result<Stages, String>>,
}

impl Comparison {
    /// Evaluates all sides in one pass over their events.
    pub fn evaluate(labels: Vec<String>, evaluators: &[&Evaluator], context: &Context) -> Result<Self> {
        let (evaluations, mut tracks) = Evaluator::evaluate_together::<TrackComparison>(evaluators, context)?;
        let parts = labels.into_iter().zip(evaluators).zip(evaluations);
        let sides: Vec<_> =
            parts.map(|((label, side), evaluation)| Side::new(label, side.stored, evaluation)).collect();
        tracks.agreements.resize_with(sides.len() - 1, || Some(Agreement::default()));
        let later = ('B'..).zip(&sides[1..]).zip(tracks.agreements);
        let contrasts =
            later.map(|((letter, side), agreement)| Contrast::new(letter, [&sides[0], side], agreement)).collect();
        Ok(Self { sides, contrasts, stages: None })
    }

    /// How far the tracks of B agree with those of A, if they are of the same events.
    pub fn agreement(&self) -> Option<&Agreement> {
        self.contrasts[0].agreement.as_ref()
    }

    /// Returns the `run.json` of A and of B, if those are all the sides and neither is another program's table.
    fn run_infos(&self) -> Option<(&RunInfo, &RunInfo)> {
        let [a, b] = &self.sides[..] else { return None };
        a.info.as_ref().zip(b.info.as_ref())
    }

    /// Returns the settings that both sides had, if only their backends differ.
    pub fn common_settings(&self) -> Option<&RunInfo> {
        let (a, b) = self.run_infos()?;
        let is_same_task = self.agreement().is_some() && a.settings == b.settings && a.detector == b.detector;
        (is_same_task && a.backend != b.backend).then_some(a)
    }

    fn letters(&self) -> impl Iterator<Item = String> {
        ('A'..).zip(&self.sides).map(|(letter, _)| letter.to_string())
    }

    fn figures_table(&self) -> Table {
        let changes = self.contrasts.iter().map(|contrast| format!("{} - A", contrast.letter));
        let columns: Vec<_> = ["figure".to_owned()].into_iter().chain(self.letters()).chain(changes).collect();
        let mut table = Table::new("figures", "Figures, with rates in percent", &columns);
        let mut listed = Vec::new();
        for &Difference { name, values: [of_a, _] } in self.contrasts.iter().flat_map(|contrast| &contrast.differences)
        {
            if !listed.contains(&name) {
                listed.push(name);
                let others = || self.contrasts.iter().map(|contrast| contrast.difference(name));
                let values = others().map(|other| other?.values[1]).chain(others().map(|other| other?.change()));
                table.row([name.into(), of_a.into()].into_iter().chain(values.map(Cell::from)));
            }
        }
        table
    }

    fn card(&self, name: &str, label: &str) -> Card {
        let differences =
            || self.contrasts.iter().filter_map(|contrast| Some((contrast.letter, contrast.difference(name)?)));
        let values = differences()
            .take(1)
            .map(|(_, first)| first.values[0])
            .chain(differences().map(|(_, other)| other.values[1]));
        let values: Vec<_> =
            values.map(|value| value.map_or("-".to_owned(), |value| format!("{value:.2} %"))).collect();
        let changes =
            differences().filter_map(|(letter, other)| Some(format!("{letter} − A = {:+.2}", other.change()?)));
        let detail = changes.reduce(|all, next| format!("{all}, {next}")).map(|all| all + " percentage points");
        Card { label: label.to_owned(), value: values.join(" → "), detail: detail.unwrap_or_default() }
    }

    /// Returns `None` if no setting differs, or if those of one side are unknown.
    fn settings_table(&self) -> Option<Table> {
        let all: Vec<_> =
            self.sides.iter().map(|side| side.info.as_ref().map(|_| side.settings())).collect::<Option<_>>()?;
        let columns: Vec<_> = ["setting".to_owned()].into_iter().chain(self.letters()).collect();
        let mut table = Table::new("settings", "Settings that differ", &columns);
        let mut seen = BTreeSet::new();
        for (key, _) in all.iter().flatten().filter(|(key, _)| seen.insert(key)) {
            let values: Vec<_> = all.iter().map(|settings| value_of(settings, key)).collect();
            if values.iter().any(|value| *value != values[0]) {
                table.row([key.as_str().into()].into_iter().chain(values.into_iter().map(Cell::from)));
            }
        }
        (table.row_count() > 0).then_some(table)
    }

    /// Says how far the tracks agree, and how far the backends do.
    fn findings(&self) -> Vec<String> {
        let of_tracks = |Contrast { letter, agreement, .. }: &Contrast| match agreement {
            Some(agreement) => agreement.summary(*letter),
            None => format!("A and {letter} are of different events, so their tracks are not compared one by one."),
        };
        let mut findings: Vec<_> = self.contrasts.iter().map(of_tracks).collect();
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

    /// The criteria of the tracks. If some sides have only seeds, it says how those match.
    fn criteria(&self) -> (&Criteria, Option<String>) {
        let studies = || self.sides.iter().map(|side| &side.evaluation.study);
        let of_tracks = studies().find(|study| !study.is_of_seeds);
        let of_seeds = studies().find(|study| study.is_of_seeds && of_tracks.is_some());
        let remark = of_seeds.map(|study| format!(" A seed matches with {}.", study.criteria.matching()));
        (&of_tracks.unwrap_or(&self.sides[0].evaluation.study).criteria, remark)
    }

    /// Returns a line for each figure that is beyond a threshold.
    pub fn breaches(&self, thresholds: &[Threshold]) -> Result<Vec<String>> {
        let pairs =
            self.contrasts.iter().flat_map(|contrast| thresholds.iter().map(move |threshold| (contrast, threshold)));
        let all = pairs.map(|(contrast, threshold)| threshold.breaches(&contrast.differences, contrast.letter));
        Ok(all.collect::<Result<Vec<_>>>()?.concat())
    }

    /// What a message calls the side that is beyond a threshold.
    pub fn suspect(&self) -> &'static str {
        if self.sides.len() == 2 { "B" } else { "A side" }
    }

    pub fn text(&self) -> String {
        let mut text: String =
            self.letters().zip(&self.sides).map(|(letter, side)| format!("{letter}: {}\n", side.label)).collect();
        let (criteria, of_seeds) = self.criteria();
        let criteria = criteria.in_words() + &of_seeds.unwrap_or_default();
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
        let describe = |Side { info, source, evaluation, .. }: &Side| {
            report::describe_sample(evaluation.study.events, info.as_ref(), source.as_ref())
        };
        let mut samples: Vec<_> = self.sides.iter().map(describe).collect();
        samples.dedup();
        let sample = samples.join(" / ");
        let labels: Vec<_> = self.sides.iter().map(|side| side.label.as_str()).collect();
        let mut names: Vec<_> =
            self.letters().zip(&labels).map(|(letter, label)| format!("{letter} is {label}")).collect();
        let last = names.pop().unwrap_or_default();
        let title = format!("{} against {}", labels[1..].join(", "), labels[0]);
        let mut page = Page::new(title, format!("{}, and {last}; {sample}", names.join(", ")));
        page.cards(&HEADLINES.map(|(name, label)| self.card(name, label)));
        for breach in breaches {
            page.warning(&format!("{} is beyond a threshold: {breach}.", self.suspect()));
        }
        let runs: Vec<_> =
            self.sides.iter().filter_map(|side| Some((side.label.as_str(), side.info.as_ref()?))).collect();
        for (label, info) in &runs {
            report::add_warnings(&mut page, &format!("{label}: "), info);
        }
        page.paragraph(&self.findings().join(" ")).paragraph(
            "The lower panel of each plot shows the ratio to A. Its error bars treat the sides as independent, so they are \
            too large if those have the same events.",
        );
        if let Some(stages) = self.stages() {
            page.section("Backends").table(&stages.table());
        }
        let studies = self.sides.iter().map(|side| (side.label.as_str(), &side.evaluation.study)).collect();
        Overlay { studies, sample, expected: None }.add_to(&mut page);
        report::add_times(&mut page, &runs);
        page.section("All figures").table(&self.figures_table());
        let (criteria, of_seeds) = self.criteria();
        report::add_criteria(page.section("Definitions"), criteria);
        of_seeds.inspect(|remark| _ = page.paragraph(remark));
        page.section("Settings");
        if let Some(table) = self.settings_table() {
            page.table(&table);
        }
        for Side { label, info, source, .. } in &self.sides {
            report::add_settings(&mut page, &format!(" of {label}"), info.as_ref(), source.as_ref());
        }
        page.data("labels", labels).data("agreement", self.agreement()).data("breaches", breaches);
        page.data("agreements", Vec::from_iter(self.contrasts.iter().map(|contrast| &contrast.agreement)));
        page.data("backends", self.stages().map(|stages| json!(stages)));
        page
    }
}
