//! The first stage at which the GPU and the CPU differ.
//!
//! Each stage in turn runs on the GPU with all others on the CPU, so it gets exactly the input of its CPU twin. Tables
//! may hold leftovers in rows that nothing reads, so a stage is judged by its tables' sizes and by the chain's results.

use std::sync::Arc;

use helixa_core::Result;
use helixa_core::gpu::Gpu;
use helixa_core::schedule::{Placement, Slot};
use helixa_core::table::{Column, Table as Rows};
use serde::Serialize;

use super::agreement::{hashes, shared};
use crate::explain::Product;
use crate::page::Table;
use crate::report::Replay;

/// These count as results, besides the tables of the tracks or seeds.
const VERTEX_TABLES: [&str; 2] = ["vertices", "track_vertices"];

/// What changes when one stage moves from the CPU to the GPU.
#[derive(Debug, Default, Serialize)]
pub struct StageDifference {
    stage: &'static str,
    /// Each table whose size changes, with its rows on the CPU and on the GPU.
    pub resized: Vec<(&'static str, usize, usize)>,
    /// The number of tracks or seeds that get other hits, appear or vanish.
    pub changed_hit_lists: usize,
    /// The number of integers that change in the results.
    pub changed_integers: usize,
    /// The number of floats that change in the results.
    pub changed_floats: usize,
    /// The largest change of a float, divided by the sum of its magnitude and its column's mean magnitude.
    pub largest_change: f64,
}

impl StageDifference {
    /// `tables` are the stage's outputs, and `results` are those of the whole chain.
    pub fn between(
        [cpu, gpu]: [&Slot; 2],
        product: Product,
        tables: &[&'static str],
        results: &[&str],
    ) -> Result<Self> {
        let mut difference = Self::default();
        for &name in tables {
            let cpu_rows = cpu.table(name)?.rows();
            let gpu_rows = gpu.table(name)?.rows();
            if cpu_rows != gpu_rows {
                difference.resized.push((name, cpu_rows, gpu_rows));
            }
        }
        for event in 0..cpu.table(product.tables()[0])?.events() {
            let [on_cpu, on_gpu] =
                [cpu, gpu].map(|slot| hashes(product.hit_lists(slot, event).iter().map(Vec::as_slice)));
            difference.changed_hit_lists += on_cpu.len().max(on_gpu.len()) - shared(&on_cpu, &on_gpu);
        }
        // A track that appears or vanishes shifts the rows of all others, which then cannot be compared row by row.
        if difference.changed_hit_lists == 0 {
            for name in results {
                difference.compare_values(cpu.table(name)?, gpu.table(name)?);
            }
        }
        Ok(difference)
    }

    fn compare_values(&mut self, cpu: &dyn Rows, gpu: &dyn Rows) {
        if cpu.rows() != gpu.rows() {
            self.changed_integers += cpu.rows().abs_diff(gpu.rows());
            return;
        }
        for ((_, cpu), (_, gpu)) in cpu.named_columns().into_iter().zip(gpu.named_columns()) {
            let size = cpu.scalar_type().bytes();
            let changed = cpu.bytes().chunks(size).zip(gpu.bytes().chunks(size)).filter(|(a, b)| a != b).count();
            let (Column::F32(cpu), Column::F32(gpu)) = (cpu, gpu) else {
                self.changed_integers += changed;
                continue;
            };
            let mean = cpu.iter().map(|value| f64::from(value.abs())).sum::<f64>() / cpu.len() as f64;
            let changes = cpu.iter().zip(gpu).map(|(a, b)| f64::from((a - b).abs()) / (f64::from(a.abs()) + mean));
            self.changed_floats += changed;
            self.largest_change = changes.fold(self.largest_change, f64::max);
        }
    }

    /// Tells whether a cut or a choice went the other way, as opposed to a mere difference in rounding.
    pub fn decides(&self) -> bool {
        !self.resized.is_empty() || self.changed_hit_lists + self.changed_integers > 0
    }

    fn differs(&self) -> bool {
        self.decides() || self.changed_floats > 0
    }
}

/// The comparison of the two backends, stage by stage.
#[derive(Serialize)]
pub struct Stages {
    device: String,
    events: Vec<u64>,
    /// The first stage that changes the results at all.
    first_difference: Option<&'static str>,
    /// The first stage that changes more than floats.
    first_decision: Option<&'static str>,
    stages: Vec<StageDifference>,
}

impl Stages {
    /// The number of hits in the sample, which runs once for each stage.
    pub const ENOUGH_HITS: usize = 100_000;

    /// The `user_tables`, which a user's stages write, count as results too.
    pub fn compare(replay: &Replay, gpu: &Arc<Gpu>, user_tables: &[&'static str]) -> Result<Self> {
        let schedule = || replay.chain.schedule(&replay.detector);
        let product = Product::of(&schedule()?)?;
        let hits: Vec<_> = replay.events.iter().map(|event| &*event.hits).collect();
        let mut reference = Slot::new(schedule()?, &Placement::default(), &[])?;
        reference.run(&hits)?;

        let plans = reference.plan()?;
        let is_written = |table: &&&str| plans.iter().any(|plan| plan.writes.contains(table));
        let mut results = product.tables().to_vec();
        results.extend(VERTEX_TABLES.iter().chain(user_tables).filter(is_written));
        let is_used = |table: &&str| results.contains(table) || plans.iter().any(|plan| plan.reads.contains(table));

        let mut stages = Vec::new();
        for plan in &plans {
            let outputs: Vec<_> = plan.writes.iter().copied().filter(is_used).collect();
            let on_cpu = plans.iter().map(|other| other.name).filter(|name| *name != plan.name).collect();
            let placement = Placement { gpu: Some(gpu.clone()), on_cpu };
            let mut slot = Slot::new(schedule()?, &placement, &[&outputs[..], &results].concat())?;
            slot.run(&hits)?;
            let difference = StageDifference::between([&reference, &slot], product, &outputs, &results)?;
            stages.push(StageDifference { stage: plan.name, ..difference });
        }
        Ok(Self {
            device: gpu.adapter().to_string(),
            events: replay.events.iter().map(|event| event.number).collect(),
            first_difference: stages.iter().find(|stage| stage.differs()).map(|difference| difference.stage),
            first_decision: stages.iter().find(|stage| stage.decides()).map(|difference| difference.stage),
            stages,
        })
    }

    pub(super) fn summary(&self) -> String {
        let finding = match (self.first_difference, self.first_decision) {
            (None, _) => "The results are the same in every bit.".to_owned(),
            (Some(first), None) => {
                format!("The first stage to differ is `{first}`. Only floats change, and all tracks keep their hits.")
            }
            (Some(first), Some(deciding)) => format!(
                "The first stage to differ is `{first}`. The first in which a cut or a choice goes the other way is \
                `{deciding}`."
            ),
        };
        let events: Vec<_> = self.events.iter().map(u64::to_string).collect();
        format!(
            "Each stage in turn was run on {}, with the others on the CPU, for the events numbered {}. {finding}",
            self.device,
            events.join(", ")
        )
    }

    pub(super) fn table(&self) -> Table {
        let columns = ["stage", "hit lists", "integers", "floats", "largest change", "rows on CPU / GPU"];
        let title = "What changes in the results when one stage alone runs on the GPU";
        let caption = "`hit lists` counts the tracks or seeds whose hits change. If there are none, `integers` and \
            `floats` count the values that change. The largest change of a float is relative to the sum of its \
            magnitude and its column's mean magnitude.";
        let mut table = Table::new("stages", title, &columns).with_caption(caption);
        for difference in &self.stages {
            let resized: Vec<_> =
                difference.resized.iter().map(|(table, cpu, gpu)| format!("{table}: {cpu} / {gpu}")).collect();
            table.row([
                difference.stage.into(),
                difference.changed_hit_lists.into(),
                difference.changed_integers.into(),
                difference.changed_floats.into(),
                difference.largest_change.into(),
                resized.join(", ").into(),
            ]);
        }
        table
    }
}
