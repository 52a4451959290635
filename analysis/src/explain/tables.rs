//! An explanation as tables.

use serde_json::{Value, json};

use super::Explanation;
use super::ledger::Counts;
use crate::page::{Cell, Table, number};

const FORMAT_VERSION: u32 = 1;

/// Makes a cell with only the digits that single precision has.
fn single(value: f32) -> Cell {
    value.to_string().parse::<f64>().ok().into()
}

impl Explanation {
    /// Each stage and cut that lost any particle, and how many, in the order of the chain.
    pub fn losses(&self) -> Vec<(&'static str, &str, usize)> {
        let place = |stage| self.flows.iter().position(|flow| flow.step.stage == stage);
        let mut causes: Vec<_> = self.missed.iter().map(|missed| (missed.stage, missed.cut.as_str())).collect();
        causes.sort_unstable();
        let mut losses: Vec<_> = causes.chunk_by(|a, b| a == b).map(|run| (run[0].0, run[0].1, run.len())).collect();
        losses.sort_by_key(|&(stage, _, count)| (stage == "matching", place(stage), std::cmp::Reverse(count)));
        losses
    }

    /// Returns the tables of the losses, the cuts and the missed particles, without rows.
    pub fn empty_tables() -> [Table; 3] {
        let cuts =
            ["stage", "candidates", "cut", "true_in", "true_removed", "selected_removed", "false_in", "false_removed"];
        let particle = ["event", "particle_id", "pt", "eta", "phi", "n_hits"];
        let blame = ["stage", "cut", "value", "limit", "quantity", "last_cut"];
        [
            Table::new("losses", "Particles lost at each cut", &["stage", "cut", "lost", "percent_of_selected"]),
            Table::new("cuts", "Candidates removed by each cut", &cuts),
            Table::new("missed", "Missed particles", &[particle, blame].concat()),
        ]
    }

    pub fn losses_table(&self) -> Table {
        let [mut table, ..] = Self::empty_tables();
        for (stage, cut, count) in self.losses() {
            table.row([stage.into(), cut.into(), count.into(), (100.0 * count as f64 / self.selected as f64).into()]);
        }
        table
    }

    /// Each step, as `stage: candidates`, with the true and the false ones that pass all of its cuts.
    pub fn survivors(&self) -> impl Iterator<Item = (String, [u64; 2])> {
        self.flows.iter().filter_map(|flow| {
            let name = format!("{}: {}", flow.step.stage, flow.step.candidates);
            flow.counts.last().map(|passed| (name, [passed.true_ones, passed.false_ones]))
        })
    }

    /// With `is_whole`, also the cuts that removed nothing.
    pub fn cuts_table(&self, is_whole: bool) -> Table {
        let [_, mut table, _] = Self::empty_tables();
        for flow in &self.flows {
            for (index, (cut, removed)) in flow.step.cuts.iter().zip(&flow.counts).enumerate() {
                let mut left = Counts::default();
                flow.counts[index..].iter().for_each(|&counts| left += counts);
                let names = [flow.step.stage, flow.step.candidates, cut.name].map(Cell::from);
                let counts = [left.true_ones, removed.true_ones, removed.selected, left.false_ones, removed.false_ones];
                if is_whole || removed.true_ones + removed.false_ones > 0 {
                    table.row(names.into_iter().chain(counts.map(Cell::from)));
                }
            }
        }
        table
    }

    /// The first so many.
    pub fn missed_table(&self, most: usize) -> Table {
        let [.., mut table] = Self::empty_tables();
        for missed in self.missed.iter().take(most) {
            let particle = &missed.particle;
            let mut cells = vec![missed.event.into(), particle.particle_id.into()];
            cells.extend([particle.pt, particle.eta, particle.phi].map(single));
            cells.extend([u64::from(particle.n_hits).into(), missed.stage.into(), missed.cut.as_str().into()]);
            table.row(cells.into_iter().chain([
                single(missed.value),
                single(missed.limit),
                missed.quantity.as_str().into(),
                missed.last_cut.as_str().into(),
            ]));
        }
        table
    }

    /// Such as `Of 80 particles in 2 events, tracks miss 4 (5 %).`, and the criteria.
    pub fn summary(&self) -> String {
        let Self { events, selected, criteria, product, missed, .. } = self;
        format!(
            "Of {selected} particles in {events} events, the {} miss {} ({} %). Selected: {}. Matched: {}.",
            product.name(),
            missed.len(),
            number(100.0 * missed.len() as f64 / *selected as f64),
            criteria.selection(),
            criteria.matching()
        )
    }

    /// It lists so many missed particles.
    pub fn text(&self, listed: usize) -> String {
        let mut tables = vec![self.losses_table(), self.cuts_table(false)];
        tables.extend((listed.min(self.missed.len()) > 0).then(|| self.missed_table(listed)));
        let mut text = self.summary() + "\n";
        text.extend(tables.iter().map(|table| format!("\n{}\n{table}", table.title)));
        if self.missed.len() > listed {
            text +=
                &format!("\n{} more are missed: `--list`, `--json` and `-o` give them.\n", self.missed.len() - listed);
        }
        text
    }

    pub fn json(&self) -> Value {
        json!({
            "format_version": FORMAT_VERSION,
            "events": self.events,
            "selected": self.selected,
            "found": self.selected - self.missed.len(),
            "criteria": self.criteria,
            "losses": self.losses_table().json(),
            "cuts": self.cuts_table(true).json(),
            "missed": self.missed_table(usize::MAX).json(),
        })
    }
}
