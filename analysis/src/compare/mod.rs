//! Two reconstructions side by side.

mod agreement;
mod backends;
mod threshold;

use helixa_core::Result;
use serde_json::json;

pub use self::agreement::Agreement;
use self::agreement::Fingerprints;
pub use self::backends::{StageDifference, Stages};
pub use self::threshold::Threshold;
use crate::evaluate::{Criteria, Evaluation, Stored};
use crate::page::{Card, Cell, Page, Table};
use crate::report::{self, Overlay};
use crate::settings_text::{abridged, flattened};
use helixa_io::events::truth::{ByEvent, EventTruth};
use helixa_io::run_json::RunInfo;

/// The figures by the chosen criteria, and the tracks that only one side has. The others go by `evaluate`'s names.
const HEADLINES: [(&str, &str); 3] =
    [("efficiency", "Efficiency"), ("fake", "Fake rate"), ("duplicate", "Duplicate rate")];
const UNSHARED: &str = "unshared";
const MAX_SETTINGS_PRINTED: usize = 10;

pub struct Side {
    pub label: String,
    pub stored: Stored,
    evaluation: Evaluation,
    fingerprints: Fingerprints,
}

impl Side {
    pub fn new(label: String, stored: Stored, truth: &ByEvent<EventTruth>, criteria: &Criteria) -> Result<Self> {
        let mut fingerprints = Fingerprints::new(truth);
        let evaluation =
            stored.evaluate(truth, criteria, |number, view| fingerprints.add(number, view.candidates()))?;
        Ok(Self { label, stored, evaluation, fingerprints })
    }

    /// Where one of `evaluate`'s figures has a headline's name, the headline stands for it.
    fn figures(&self) -> Vec<(&'static str, Option<f64>)> {
        let Evaluation { report, study } = &self.evaluation;
        let shares = [study.efficiency, study.fakes, study.duplicates];
        let headlines = HEADLINES.iter().zip(shares).map(|((name, _), share)| (*name, share.percent()));
        let others = report.figures().flat_map(|group| group.figures).map(|figure| (figure.name, figure.value));
        headlines.chain(others.filter(|(name, _)| HEADLINES.iter().all(|(own, _)| own != name))).collect()
    }

    /// The settings of its chain, its detector and its scenario.
    fn settings(&self) -> Vec<(String, String)> {
        let Stored { info, source, .. } = &self.stored;
        let documents =
            info.iter().flat_map(|info| [&info.settings, &info.detector]).chain(source.iter().map(|own| &own.settings));
        documents.flat_map(|document| flattened(&abridged(document))).collect()
    }
}

/// One figure of both sides.
pub struct Difference {
    name: &'static str,
    values: [Option<f64>; 2],
}

impl Difference {
    /// B less A.
    fn change(&self) -> Option<f64> {
        Some(self.values[1]? - self.values[0]?)
    }
}

pub struct Comparison {
    pub sides: [Side; 2],
    /// Only for the same events.
    pub agreement: Option<Agreement>,
    /// For two backends: the stages one by one, or why they could not be run.
    pub stages: Option<Result<Stages, String>>,
    differences: Vec<Difference>,
}

impl Comparison {
    pub fn new(sides: [Side; 2]) -> Self {
        let agreement = sides[0].fingerprints.agreement(&sides[1].fingerprints);
        let [own, theirs] = sides.each_ref().map(Side::figures);
        let both = |(name, value): (&'static str, Option<f64>)| {
            theirs
                .iter()
                .find(|(other, _)| *other == name)
                .map(|&(_, other)| Difference { name, values: [value, other] })
        };
        let mut differences: Vec<_> = own.into_iter().filter_map(both).collect();
        let unshared = agreement
            .as_ref()
            .map(|own| Difference { name: UNSHARED, values: [Some(0.0), Some(own.unshared_percent())] });
        differences.splice(HEADLINES.len()..HEADLINES.len(), unshared);
        Self { sides, agreement, stages: None, differences }
    }

    /// The settings that both sides had, if only their backends differ.
    pub fn common_settings(&self) -> Option<&RunInfo> {
        let [own, theirs] = self.sides.each_ref().map(|side| side.stored.info.as_ref());
        let (own, theirs) = own.zip(theirs).filter(|_| self.agreement.is_some())?;
        (own.backend != theirs.backend && (&own.settings, &own.detector) == (&theirs.settings, &theirs.detector))
            .then_some(own)
    }

    fn figures_table(&self) -> Table {
        let mut table = Table::new("figures", "Figures, with shares in percent", &["figure", "A", "B", "B - A"]);
        for own in &self.differences {
            table.row([own.name.into(), own.values[0].into(), own.values[1].into(), own.change().into()]);
        }
        table
    }

    fn settings_table(&self) -> Option<Table> {
        let [own, theirs] = self.sides.each_ref().map(Side::settings);
        let value = |all: &[(String, String)], key: &str| {
            all.iter().find(|(own, _)| own == key).map(|(_, value)| value.clone())
        };
        let keys = own.iter().chain(theirs.iter().filter(|(key, _)| value(&own, key).is_none())).map(|(key, _)| key);
        let rows = keys.map(|key| [Some(key.clone()), value(&own, key), value(&theirs, key)]);
        let rows: Vec<_> = rows.filter(|[_, own, theirs]| own != theirs).collect();
        let mut table = Table::new("settings", "Settings that differ", &["setting", "A", "B"]);
        let is_known = !rows.is_empty() && self.sides.iter().all(|side| side.stored.info.is_some());
        rows.into_iter().for_each(|row| table.row(row.map(Cell::from)));
        is_known.then_some(table)
    }

    /// The agreement of the tracks, and of the stages.
    fn findings(&self) -> Vec<String> {
        let tracks = self.agreement.as_ref().map_or("A and B are of different events.".to_owned(), Agreement::summary);
        let stages = self.stages.as_ref().map(|stages| match stages {
            Ok(stages) => stages.summary(),
            Err(cause) => format!("The stages could not be run on both backends: {cause}."),
        });
        let backends = self.sides.each_ref().map(|side| side.stored.info.as_ref().map(|info| &info.backend));
        let unfit = matches!(backends, [Some(own), Some(theirs)] if own != theirs)
            .then(|| "The backends are not compared stage by stage, as the settings or events differ too.".to_owned());
        [tracks].into_iter().chain(stages.or(unfit)).collect()
    }

    fn stages(&self) -> Option<&Stages> {
        self.stages.as_ref()?.as_ref().ok()
    }

    /// A line for each threshold that is passed.
    pub fn breaches(&self, thresholds: &[Threshold]) -> Result<Vec<String>> {
        let all = thresholds.iter().map(|threshold| threshold.breaches(&self.differences));
        Ok(all.collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn text(&self) -> String {
        let ([a, b], criteria) = (&self.sides, &self.sides[0].evaluation.study.criteria);
        let mut text = format!("A: {}\nB: {}\n", a.label, b.label);
        text += &format!(
            "The first three figures select {}, and match by {}.\n\n",
            criteria.selection(),
            criteria.matching()
        );
        text += &format!("{}\n{}\n", self.figures_table(), self.findings().join("\n"));
        text.extend(self.settings_table().map(|table| match table.row_count() {
            count if count > MAX_SETTINGS_PRINTED => format!("\n{count} settings differ, and the page lists them.\n"),
            _ => format!("\n{table}"),
        }));
        text.extend(self.stages().map(|stages| format!("\n{}", stages.table())));
        text
    }

    pub fn page(&self, breaches: &[String]) -> Page {
        let [a, b] = &self.sides;
        let describe = |Side { stored, evaluation, .. }: &Side| {
            report::describe_sample(evaluation.study.events, stored.info.as_ref(), stored.source.as_ref())
        };
        let samples = self.sides.each_ref().map(describe);
        let sample = if samples[0] == samples[1] { samples[0].clone() } else { samples.join(" / ") };
        let mut page = Page::new(
            format!("{} against {}", b.label, a.label),
            format!("A is {}, and B is {}; {sample}", a.label, b.label),
        );
        let card = |((_, label), own): (&(&str, &str), &Difference)| {
            let [a, b] = own.values.map(|value| value.map_or("-".to_owned(), |value| format!("{value:.2} %")));
            let detail = own.change().map_or(String::new(), |change| format!("B − A = {change:+.2} points"));
            Card { label: (*label).to_owned(), value: format!("{a} → {b}"), detail }
        };
        page.cards(&HEADLINES.iter().zip(&self.differences).map(card).collect::<Vec<_>>());
        breaches.iter().for_each(|breach| _ = page.warning(breach));
        let runs: Vec<_> =
            self.sides.iter().filter_map(|side| Some((side.label.as_str(), side.stored.info.as_ref()?))).collect();
        runs.iter().for_each(|(label, info)| report::add_warnings(&mut page, &format!("{label}: "), info));
        page.paragraph(&self.findings().join(" ")).paragraph(
            "The lower panels show B over A. Their errors treat the two as independent, which overstates them for the same events.",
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
        self.settings_table().into_iter().for_each(|table| _ = page.table(&table));
        for Side { label, stored, .. } in &self.sides {
            report::add_settings(&mut page, &format!(" of {label}"), stored.info.as_ref(), stored.source.as_ref());
        }
        page.data("labels", [&a.label, &b.label]).data("agreement", &self.agreement).data("breaches", breaches);
        page.data("backends", self.stages().map(|stages| json!(stages)));
        page
    }
}
