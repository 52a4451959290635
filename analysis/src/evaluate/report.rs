//! The figures of an evaluation as numbers, text and JSON.

use std::fmt;

use helixa_io::events::truth::Quantity;
use serde_json::{Map, Value, json};

use super::criteria::Criteria;
use super::figures::{ANY_FIGURE, CRITERIA_EFFICIENCY, Definition, GROUPS, Group, Statistic};
use super::tally::{Tally, UNJUDGED_VERTICES, UNLISTED_PARTICLES};
use crate::page::significant;

/// The central 68.27 % of a sample lies between these quantiles.
pub const ONE_SIGMA: [f64; 2] = [0.15865, 0.84135];

pub struct Figure {
    pub name: &'static str,
    /// What its denominator counts, and what is true of its numerator.
    pub meaning: &'static str,
    statistic: Statistic,
    /// `None` where the denominator is zero, or the figure is left out.
    pub value: Option<f64>,
    /// Only a share has one.
    pub numerator: Option<u64>,
    pub denominator: Option<u64>,
    pub interval: Option<[f64; 2]>,
    /// Why the truth does not allow this figure, if it does not.
    pub left_out: Option<String>,
}

/// Figures that share a rule.
pub struct Figures {
    pub title: &'static str,
    /// With the line breaks that a terminal needs.
    printed_rule: String,
    /// Whether a terminal shows the figures that have no value too.
    prints_all: bool,
    pub figures: Vec<Figure>,
}

impl Figures {
    pub fn rule(&self) -> String {
        self.printed_rule.replace('\n', " ")
    }
}

pub struct Report(pub Tally);

impl Report {
    /// The groups that apply to this reconstruction.
    pub fn figures(&self) -> impl Iterator<Item = Figures> {
        GROUPS.iter().filter(|group| self.shows(group)).map(|group| Figures {
            title: group.title,
            printed_rule: self.rule(group),
            prints_all: group.shown_with != ANY_FIGURE,
            figures: group.figures.iter().map(|definition| self.figure(definition)).collect(),
        })
    }

    fn shows(&self, group: &Group) -> bool {
        let tally = &self.0;
        if tally.has(group.shown_with) || (group.shown_with == "silicon" && tally.events == 0) {
            return true;
        }
        if group.shown_with == ANY_FIGURE {
            return group.figures.iter().any(|figure| tally.has(figure.name))
                || !self.lacking(&group.figures[0]).is_empty();
        }
        // An efficiency that is left out must not take the fake rate beside it along.
        let is_left_out = |figure: &Definition| figure.name == group.shown_with && !self.lacking(figure).is_empty();
        group.figures.iter().any(is_left_out) && group.figures.iter().any(|figure| tally.has(figure.name))
    }

    fn rule(&self, group: &Group) -> String {
        match &self.0.criteria {
            Some(criteria) if group.rule.is_empty() => criteria.in_words().replacen(". ", ".\n", 1),
            _ => group.rule.to_owned(),
        }
    }

    /// What a figure needs and the truth does not give.
    fn lacking(&self, definition: &Definition) -> Vec<Quantity> {
        let unknown = &self.0.unknown;
        match &self.0.criteria {
            Some(criteria) if definition.name == CRITERIA_EFFICIENCY => criteria.needs_among(unknown),
            // These figures are of the particles that the criteria select, so without cases that may be what failed.
            criteria if is_among_selected(definition) && !self.0.has(definition.name) => {
                let of_selection = criteria.clone().unwrap_or_else(Criteria::cms).needs_among(unknown);
                unknown
                    .iter()
                    .copied()
                    .filter(|need| definition.needs.contains(need) || of_selection.contains(need))
                    .collect()
            }
            _ => definition.needs.iter().copied().filter(|need| unknown.contains(need)).collect(),
        }
    }

    fn figure(&self, definition: &Definition) -> Figure {
        let Definition { name, statistic, meaning, .. } = *definition;
        let blank = Figure {
            name,
            meaning,
            statistic,
            value: None,
            numerator: None,
            denominator: None,
            interval: None,
            left_out: None,
        };
        let lacking = self.lacking(definition);
        if !lacking.is_empty() {
            let reason = format!("It needs {} of the true particles.", Quantity::list_columns(lacking));
            return Figure { left_out: Some(reason), ..blank };
        }
        let tally = &self.0;
        let (size, value) = match statistic {
            Statistic::Count => return Figure { value: Some(tally.count(name) as f64), ..blank },
            Statistic::Share => {
                let share = tally.share(name);
                return Figure {
                    value: share.percent(),
                    numerator: Some(share.part),
                    denominator: Some(share.whole),
                    interval: share.interval(),
                    ..blank
                };
            }
            Statistic::Mean => tally.mean(name),
            Statistic::PerTrack => {
                (tally.share(name).whole as usize, tally.share(name).percent().map(|mean| mean / 100.0))
            }
            Statistic::HalfWidth => {
                let (size, ends) = tally.quantiles(name, ONE_SIGMA);
                (size, ends.map(|[low, high]| 0.5 * (high - low)))
            }
            Statistic::MedianOf(sample) => {
                let (size, median) = tally.quantiles(sample, [0.5]);
                (size, median.map(|[median]| median))
            }
        };
        Figure { value, denominator: Some(size as u64), ..blank }
    }

    /// The name of each figure that the truth does not allow, with the reason.
    pub fn left_out(&self) -> Vec<(&'static str, String)> {
        let figures = self.figures().flat_map(|group| group.figures);
        figures.filter_map(|figure| Some((figure.name, figure.left_out?))).collect()
    }

    /// All that a reader must know before trusting the figures.
    pub fn notes(&self) -> Vec<String> {
        [self.0.warnings.clone(), self.truth_notes()].concat()
    }

    /// What is missing from the truth, and what follows from that. It is empty for complete truth.
    fn truth_notes(&self) -> Vec<String> {
        let tally = &self.0;
        let mut notes = Vec::new();
        let unlisted = tally.count(UNLISTED_PARTICLES);
        if unlisted > 0 {
            notes.push(format!(
                "Of the particles that made hits, {unlisted} are not in the list of particles. Their tracks are not \
                 fakes, and are ignored when vertices are matched. Efficiencies and resolutions cover only the \
                 listed particles."
            ));
        }
        if !tally.unknown.is_empty() {
            notes.push(format!(
                "The truth does not give {} for its particles, so the figures and plots that need them are left out. \
                 For an efficiency that needs only the hits, give criteria such as `--criteria all,min_hits=4`.",
                Quantity::list_columns(tally.unknown.iter().copied())
            ));
        }
        if tally.has(UNJUDGED_VERTICES) {
            notes.push(
                "The input has no table `vertices` of true collisions, so vertices are not evaluated.".to_owned(),
            );
        }
        notes
    }

    /// Each figure by its name, with rates in percent, and then the same names under `details`.
    ///
    /// If the truth is incomplete, `truth_notes` says how, and `left_out` has the reason for each figure that is null.
    /// If it contradicts the reconstruction, `warnings` says how.
    pub fn json(&self) -> Value {
        let mut figures = Map::from_iter([("events".to_owned(), json!(self.0.events))]);
        let mut details = Map::new();
        for group in self.figures() {
            for figure in &group.figures {
                let value = match figure.statistic {
                    Statistic::Count => json!(self.0.count(figure.name)),
                    _ => json!(figure.value),
                };
                let detail = json!({
                    "numerator": figure.numerator,
                    "denominator": figure.denominator,
                    "interval": figure.interval,
                    "of": figure.meaning,
                    "rule": group.rule(),
                });
                figures.insert(figure.name.to_owned(), value);
                details.insert(figure.name.to_owned(), detail);
            }
        }
        figures.insert("details".to_owned(), details.into());
        if let Some(criteria) = &self.0.criteria {
            figures.insert("criteria".to_owned(), json!(criteria));
        }
        if !self.0.warnings.is_empty() {
            figures.insert("warnings".to_owned(), json!(self.0.warnings));
        }
        let notes = self.truth_notes();
        if !notes.is_empty() {
            let left_out = self.left_out().into_iter().map(|(name, reason)| (name.to_owned(), reason.into()));
            figures.insert("truth_notes".to_owned(), notes.into());
            figures.insert("left_out".to_owned(), Map::from_iter(left_out).into());
        }
        figures.into()
    }
}

/// One line of the printed figures.
fn is_among_selected(definition: &Definition) -> bool {
    let mut figures = GROUPS.iter().filter(|group| group.shown_with == ANY_FIGURE).flat_map(|group| group.figures);
    figures.any(|figure| figure.name == definition.name)
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, meaning, .. } = self;
        let value = match (self.value, self.statistic) {
            (None, _) => "-  ".to_owned(),
            (Some(value), Statistic::Count) => format!("{value}  "),
            (Some(value), Statistic::Share) => format!("{value:.2} %"),
            (Some(value), Statistic::Mean) => format!("{value:.4}  "),
            // A resolution of a few µm keeps three digits.
            (Some(value), Statistic::HalfWidth) if value > 0.0 && value < 0.1 => format!("{}  ", significant(value)),
            (Some(value), _) => format!("{value:.3}  "),
        };
        let interval = self.interval.map_or(String::new(), |[low, high]| format!("[{low:.2}, {high:.2}]"));
        let numerator = self.numerator.map_or(String::new(), |part| format!("{part} of "));
        let denominator = self.denominator.map_or(String::new(), |whole| format!("{whole} "));
        write!(out, "{name:<30}{value:>9} {interval:<16} {numerator}{denominator}{meaning}")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "Physics of {} events. Brackets hold a rate's 68 % Wilson confidence interval.", self.0.events)?;
        write!(out, "\n{}", self.headline())?;
        for group in self.figures() {
            let is_printed =
                |figure: &&Figure| figure.left_out.is_none() && (group.prints_all || figure.value.is_some());
            let allowed: Vec<_> = group.figures.iter().filter(is_printed).collect();
            if !allowed.is_empty() {
                writeln!(out, "\n{}. {}", group.title, group.printed_rule)?;
                allowed.iter().try_for_each(|figure| writeln!(out, "  {figure}"))?;
            }
        }
        let notes = self.truth_notes();
        if !notes.is_empty() {
            writeln!(out, "\nIncomplete truth. {}", notes.join("\n"))?;
        }
        let left_out = self.left_out();
        if !left_out.is_empty() {
            writeln!(out, "\nLeft out.")?;
        }
        left_out.iter().try_for_each(|(name, reason)| writeln!(out, "  {name:<30} {reason}"))
    }
}
