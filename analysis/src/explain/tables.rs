//! An explanation as tables.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Explanation;
use super::recorder::{Counts, StepCounts};
use crate::page::{Cell, Table, count_of, number};

const FORMAT_VERSION: u32 = 1;

const LOSSES_CAPTION: &str = "Each missed particle is counted once, at the cut that lost it.";
const CUTS_CAPTION: &str = "A true candidate has its hits from one particle, and a false one does not. `true_in` \
    and `false_in` reach the cut. `selected_removed` counts the removed true candidates of selected particles.";
const MISSED_CAPTION: &str = "pt is in GeV and phi in rad. The candidate failed `cut` because its `value` of \
    `quantity` is beyond `limit`. `last_cut` removed the particle's last candidate.";
const COLLISIONS_CAPTION: &str =
    "A collision is found if it gives a vertex at least 2 and at least half of its tracks.";

/// Makes a cell with only the digits that single precision has.
fn f32_cell(value: f32) -> Cell {
    value.to_string().parse::<f64>().ok().into()
}

impl Explanation {
    /// Returns each stage and cut that lost any particle, with the number lost, in the order of the chain.
    pub fn losses(&self) -> Vec<(&'static str, &str, usize)> {
        let mut counts = BTreeMap::new();
        for missed in &self.missed {
            *counts.entry((missed.stage, missed.cut.as_str())).or_insert(0) += 1;
        }
        let mut losses: Vec<_> = counts.into_iter().map(|((stage, cut), count)| (stage, cut, count)).collect();
        let position = |stage| self.steps.iter().position(|counts| counts.step.stage == stage);
        losses.sort_by_key(|&(stage, _, count)| (stage == "matching", position(stage), Reverse(count)));
        losses
    }

    /// Returns the tables of the losses, the cuts and the missed particles, without rows.
    pub fn empty_tables() -> [Table; 3] {
        let cuts =
            ["stage", "candidates", "cut", "true_in", "true_removed", "selected_removed", "false_in", "false_removed"];
        let particle = ["event", "particle_id", "pt", "eta", "phi", "n_hits"];
        let cause = ["stage", "cut", "value", "limit", "quantity", "last_cut"];
        let losses = ["stage", "cut", "lost", "percent_of_selected"];
        [
            Table::new("losses", "Particles lost at each cut", &losses).with_caption(LOSSES_CAPTION),
            Table::new("cuts", "Candidates removed by each cut", &cuts).with_caption(CUTS_CAPTION),
            Table::new("missed", "Missed particles", &[particle, cause].concat()).with_caption(MISSED_CAPTION),
        ]
    }

    pub fn losses_table(&self) -> Table {
        let [mut table, ..] = Self::empty_tables();
        for (stage, cut, count) in self.losses() {
            table.row([stage.into(), cut.into(), count.into(), (100.0 * count as f64 / self.selected as f64).into()]);
        }
        table
    }

    /// Returns the table of the collisions' fates, without rows.
    pub fn empty_collisions_table() -> Table {
        let columns = ["stage", "fate", "collisions", "percent"];
        Table::new("collisions", "What became of the collisions", &columns).with_caption(COLLISIONS_CAPTION)
    }

    pub fn collisions_table(&self) -> Table {
        let mut table = Self::empty_collisions_table();
        let all: usize = self.collisions.values().sum();
        for (fate, &count) in &self.collisions {
            let [stage, what] = fate.in_words();
            table.row([stage.into(), what.into(), count.into(), (100.0 * count as f64 / all as f64).into()]);
        }
        table
    }

    /// Returns each step, named `stage: candidates`, with the numbers of true and false candidates that pass its cuts.
    pub fn survivors(&self) -> impl Iterator<Item = (String, [u64; 2])> {
        self.steps.iter().filter_map(|StepCounts { step, counts }| {
            let name = format!("{}: {}", step.stage, step.candidates);
            counts.last().map(|passed| (name, [passed.true_candidates, passed.false_candidates]))
        })
    }

    /// Lists the cuts that removed a candidate, and `with_idle_cuts` the others too.
    pub fn cuts_table(&self, with_idle_cuts: bool) -> Table {
        let [_, mut table, _] = Self::empty_tables();
        for StepCounts { step, counts } in &self.steps {
            for (index, (cut, removed)) in step.cuts.iter().zip(counts).enumerate() {
                if !with_idle_cuts && removed.true_candidates + removed.false_candidates == 0 {
                    continue;
                }
                let mut reaching = Counts::default();
                counts[index..].iter().for_each(|&later| reaching += later);
                table.row([
                    step.stage.into(),
                    step.candidates.into(),
                    cut.name.into(),
                    reaching.true_candidates.into(),
                    removed.true_candidates.into(),
                    removed.selected.into(),
                    reaching.false_candidates.into(),
                    removed.false_candidates.into(),
                ]);
            }
        }
        table
    }

    /// Lists the first `max_rows` missed particles.
    pub fn missed_table(&self, max_rows: usize) -> Table {
        let [.., mut table] = Self::empty_tables();
        for missed in self.missed.iter().take(max_rows) {
            let particle = &missed.particle;
            table.row([
                missed.event.into(),
                particle.particle_id.into(),
                f32_cell(particle.pt),
                f32_cell(particle.eta),
                f32_cell(particle.phi),
                u64::from(particle.n_hits).into(),
                missed.stage.into(),
                missed.cut.as_str().into(),
                f32_cell(missed.value),
                f32_cell(missed.limit),
                missed.quantity.as_str().into(),
                missed.last_cut.as_str().into(),
            ]);
        }
        table
    }

    /// Says how many particles are missed, and by which criteria.
    pub fn summary(&self) -> String {
        let Self { events, selected, criteria, product, missed, .. } = self;
        format!(
            "The {} miss {} of the {selected} selected particles ({} %) in {}. {}",
            product.name(),
            missed.len(),
            number(100.0 * missed.len() as f64 / *selected as f64),
            count_of(*events as u64, "event"),
            criteria.in_words()
        )
    }

    /// Returns the summary and the tables for a terminal, with the first `listed` missed particles.
    pub fn text(&self, listed: usize) -> String {
        let mut tables = vec![self.losses_table(), self.cuts_table(false)];
        if !self.collisions.is_empty() {
            tables.push(self.collisions_table());
        }
        if listed > 0 && !self.missed.is_empty() {
            tables.push(self.missed_table(listed));
        }
        let mut text = self.summary() + "\n";
        text.extend(tables.iter().map(|table| format!("\n{}", table.text_with_heading())));
        if self.missed.len() > listed {
            let unlisted = count_of((self.missed.len() - listed) as u64, "missed particle");
            text += &format!("\nThis leaves out {unlisted}. Raise `--list`, or get all with `--json` or `-o DIR`.\n");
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
            "collisions": self.collisions_table().json(),
            "missed": self.missed_table(usize::MAX).json(),
        })
    }
}
