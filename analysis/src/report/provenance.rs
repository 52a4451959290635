//! The definitions and the exact settings behind a page's figures.

use helixa_core::settings::Resolved;
use helixa_io::run_json::RunInfo;
use toml::Value;

use crate::evaluate::{Criteria, Report};
use crate::page::{Cell, Page, Table};
use crate::settings_text::abridged;

pub fn add_criteria(page: &mut Page, criteria: &Criteria) {
    page.paragraph(&format!(
        "{} A track needs at least 3 hits to match. Purity is the fraction of a track's hits that one particle made, \
        and completeness is the fraction of that particle's hits that the track has. Error bars cover 68 %, and those \
        of rates are Wilson score intervals.",
        criteria.in_words()
    ));
    let Resolved { values, docs, .. } = Resolved::of(criteria);
    let mut table = Table::new("criteria", "The criteria, as --criteria sets them", &["key", "value", "meaning"]);
    for (key, lines) in docs {
        let value = values.get(*key).map_or("no limit".to_owned(), Value::to_string);
        table.row([(*key).into(), value.into(), lines.concat().trim().into()]);
    }
    page.table(&table).data("criteria", criteria);
}

/// Adds all figures that `evaluate` prints.
pub(super) fn add_figures(page: &mut Page, report: &Report) {
    for (group, number) in report.figures().zip(1..) {
        let columns = ["figure", "value", "from", "to", "count", "out of", "what"];
        let mut table = Table::new(&format!("figures_{number}"), group.title, &columns).with_caption(&group.rule());
        for figure in group.figures {
            let [from, to] = [0, 1].map(|end| Cell::from(figure.interval.map(|ends| ends[end])));
            table.row([
                figure.name.into(),
                figure.value.into(),
                from,
                to,
                figure.numerator.into(),
                figure.denominator.into(),
                figure.left_out.as_deref().unwrap_or(figure.meaning).into(),
            ]);
        }
        page.table(&table);
    }
    page.data("figures", report.json());
}

/// Adds the chain, the detector and the scenario as TOML, with `title_suffix` after each title.
///
/// Each is a file that `--chain`, `--detector` or `--scenario` takes, unless a long list in it had to be summarised.
pub fn add_settings(
    page: &mut Page,
    title_suffix: &str,
    reconstruction: Option<&RunInfo>,
    simulation: Option<&RunInfo>,
) {
    let documents = [
        ("Chain", reconstruction.map(|info| &info.settings)),
        ("Detector", reconstruction.or(simulation).map(|info| &info.detector)),
        ("Scenario", simulation.map(|info| &info.settings)),
    ];
    for (title, document) in documents.into_iter().filter_map(|(title, document)| Some((title, document?))) {
        page.listing(&format!("{title}{title_suffix}"), &abridged(document).to_string());
    }
}
