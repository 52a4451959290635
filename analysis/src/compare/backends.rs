//! The first stage at which the GPU and the CPU differ.
//!
//! Each stage in turn runs on the GPU with all others on the CPU, so it gets the very input that its twin gets. Tables
//! may hold leftovers in rows that nothing reads, so a stage is judged by its tables' sizes and by the chain's results.

use std::sync::Arc;

use helixa_core::Result;
use helixa_core::gpu::Gpu;
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::{Column, Table as Rows};
use serde::Serialize;

use super::agreement::{hashes, shared};
use crate::explain::Product;
use crate::page::{Cell, Table};
use crate::report::Replay;

/// The results besides the product's own tables.
const VERTEX_TABLES: [&str; 2] = ["vertices", "track_vertices"];

#[derive(Debug, Default, Serialize)]
pub struct StageDifference {
    stage: &'static str,
    /// Each table of another size, with its rows on the CPU and on the GPU.
    pub resized: Vec<(&'static str, usize, usize)>,
    /// The tracks or seeds that get other hits, or come or go.
    pub changed_hit_lists: usize,
    /// Among the results, in the tables whose size stays.
    pub changed_integers: usize,
    pub changed_floats: usize,
    /// Of those floats, the largest change, as a share of its size plus its column's mean size.
    pub largest_change: f64,
}

impl StageDifference {
    /// `tables` are those that the stage hands on, and `results` the chain's.
    pub fn between(
        [own, theirs]: [&Slot; 2],
        product: Product,
        tables: &[&'static str],
        results: &[&str],
    ) -> Result<Self> {
        let mut difference = Self::default();
        for &name in tables {
            let (own, theirs) = (own.table(name)?.rows(), theirs.table(name)?.rows());
            difference.resized.extend((own != theirs).then_some((name, own, theirs)));
        }
        for event in 0..own.table(product.tables()[0])?.events() {
            let [own, theirs] = [own, theirs].map(|slot| hashes(product.lists(slot, event).iter().map(Vec::as_slice)));
            difference.changed_hit_lists += own.len().max(theirs.len()) - shared(&own, &theirs);
        }
        // A track that comes or goes shifts the rows of all others.
        let aligned = if difference.changed_hit_lists == 0 { results } else { &[] };
        for name in aligned {
            difference.add_values(own.table(name)?, theirs.table(name)?);
        }
        Ok(difference)
    }

    fn add_values(&mut self, own: &dyn Rows, theirs: &dyn Rows) {
        if own.rows() != theirs.rows() {
            self.changed_integers += own.rows().abs_diff(theirs.rows());
            return;
        }
        for ((_, own), (_, theirs)) in own.named_columns().into_iter().zip(theirs.named_columns()) {
            let size = own.scalar_type().bytes();
            let changed = own.bytes().chunks(size).zip(theirs.bytes().chunks(size)).filter(|(a, b)| a != b).count();
            let (Column::F32(own), Column::F32(theirs)) = (own, theirs) else {
                self.changed_integers += changed;
                continue;
            };
            let mean = own.iter().map(|value| f64::from(value.abs())).sum::<f64>() / own.len() as f64;
            let changes = own.iter().zip(theirs).map(|(a, b)| f64::from((a - b).abs()) / (f64::from(a.abs()) + mean));
            self.changed_floats += changed;
            self.largest_change = changes.fold(self.largest_change, f64::max);
        }
    }

    /// Whether a cut or a choice went the other way.
    pub fn decides(&self) -> bool {
        !self.resized.is_empty() || self.changed_hit_lists + self.changed_integers > 0
    }
}

#[derive(Serialize)]
pub struct Stages {
    device: String,
    events: Vec<u64>,
    /// The first stage that differs at all, ...
    first_difference: Option<&'static str>,
    /// ... and the first that changes more than floats.
    first_decision: Option<&'static str>,
    stages: Vec<StageDifference>,
}

impl Stages {
    /// The size of the sample, which runs once for each stage.
    pub const ENOUGH_HITS: usize = 100_000;

    /// The `user_tables` of a user's stages count as results too.
    pub fn compare(replay: &Replay, gpu: &Arc<Gpu>, user_tables: &[&'static str]) -> Result<Self> {
        let schedule = || replay.chain.schedule(&replay.detector);
        let (product, hits) =
            (Product::of(&schedule()?)?, replay.events.iter().map(|event| &*event.hits).collect::<Vec<_>>());
        let mut twin = Slot::new(schedule()?, &Placement::default(), &[])?;
        twin.run(&hits)?;
        let plans = twin.plan()?;
        let mut results = product.tables().to_vec();
        results.extend(
            VERTEX_TABLES
                .iter()
                .chain(user_tables)
                .filter(|table| plans.iter().any(|plan| plan.writes.contains(table))),
        );
        let mut stages = Vec::new();
        for plan in &plans {
            let is_handed_on =
                |table: &&str| results.contains(table) || plans.iter().any(|other| other.reads.contains(table));
            let tables: Vec<_> = plan.writes.iter().copied().filter(is_handed_on).collect();
            let on_cpu = plans.iter().map(|other| other.name).filter(|name| *name != plan.name).collect();
            let mut slot = Slot::new(
                schedule()?,
                &Placement { gpu: Some(gpu.clone()), on_cpu },
                &[&tables[..], &results].concat(),
            )?;
            slot.run(&hits)?;
            stages.push(StageDifference {
                stage: plan.name,
                ..StageDifference::between([&twin, &slot], product, &tables, &results)?
            });
        }
        let first = |differs: fn(&StageDifference) -> bool| stages.iter().find(|own| differs(own)).map(|own| own.stage);
        Ok(Self {
            device: gpu.adapter().to_string(),
            events: replay.events.iter().map(|event| event.number).collect(),
            first_difference: first(|own| own.decides() || own.changed_floats > 0),
            first_decision: first(StageDifference::decides),
            stages,
        })
    }

    pub(super) fn summary(&self) -> String {
        let finding = match (self.first_difference, self.first_decision) {
            (None, _) => "no stage changes a bit of the results".to_owned(),
            (Some(first), None) => format!("the first stage to differ is `{first}`, and all differences are in floats"),
            (Some(first), Some(deciding)) => {
                format!("the first stage to differ is `{first}`, and the first to decide otherwise is `{deciding}`")
            }
        };
        let events: Vec<_> = self.events.iter().map(u64::to_string).collect();
        format!(
            "Run again on the CPU and on {}, with the events numbered {}: {finding}.",
            self.device,
            events.join(", ")
        )
    }

    pub(super) fn table(&self) -> Table {
        let columns = ["stage", "hit lists", "integers", "floats", "largest change", "rows on CPU / GPU"];
        let mut table =
            Table::new("stages", "What changes in the results when one stage alone runs on the GPU", &columns);
        for own in &self.stages {
            let counts = [own.changed_hit_lists, own.changed_integers, own.changed_floats].map(Cell::from);
            let resized: Vec<_> =
                own.resized.iter().map(|(table, cpu, gpu)| format!("{table}: {cpu} / {gpu}")).collect();
            table.row(
                [own.stage.into()]
                    .into_iter()
                    .chain(counts)
                    .chain([own.largest_change.into(), resized.join(", ").into()]),
            );
        }
        table
    }
}
