//! Gives the cellular automaton a user's scored doublets in place of its own.

use helixa_core::hits::Hits;
use helixa_core::imported::{Given, GivenDoublets};
use helixa_core::primitives::scan_on_cpu;
use helixa_core::schedule::Import;
use helixa_shaders::imported as kernels;

use crate::ca::doublets::{self, Doublet, DoubletFinder, DoubletSettings, Doublets, DoubletsByHit, Pairs};
use crate::ca::hit_index::Points;
use crate::prelude::*;

const UNPAIRED_LAYERS: &str = "Some of your doublets join two layers that the cellular automaton does not pair, or two \
    hits of one layer, and were left out. Raise `doublets.max_skipped_layers` or `doublets.max_layer_error`, or list \
    the pairs in `doublets.pairs`.";

settings! {
    pub struct GivenDoubletSettings("given_doublets") {
        /// Lowest `score` of a user's doublet that is used. Lowering it finds more tracks, and more fakes. A table
        /// without scores is used whole.
        min_score: f64 = 0.5, between(-1e30, 1e30);
    }
}

table! {
    /// For each of the [`Hits`], its row of [`Points`]. A hit that the index has left out has none.
    struct PointsOfHits("points_of_hits") of PointOfHit { point: u32 }
}

constants! {
    struct Choice { layers: u32, min_score: f32, unpaired_note: u32 }
}

/// The stage `given_doublets`.
pub(crate) struct DoubletImporter {
    choice: Choice,
    pairs: Pairs,
    unpaired: Note,
    limit: Limit,
}

impl Stage for DoubletImporter {
    const NAME: &'static str = "given_doublets";
    const ROLE: Role = Role::Import(&Import {
        table: Given::Doublets,
        for_chains_with: Some(DoubletFinder::NAME),
        stages: &[Self::NAME],
        adapt_settings: |_| (),
    });
    type Reads = (Hits, Points, GivenDoublets);
    type Writes = (DoubletsByHit, Doublets);

    fn new(setup: &mut Setup) -> Result<Self> {
        let settings: GivenDoubletSettings = setup.settings()?;
        let limit = setup.settings::<DoubletSettings>()?.limit(setup);
        let layers = setup.detector.layers.len() as u32;
        let unpaired = setup.note("doublets_of_unpaired_layers", UNPAIRED_LAYERS);
        setup.input::<GivenDoublets>()?;
        let choice = Choice { layers, min_score: settings.min_score as f32, unpaired_note: unpaired.index() };
        Ok(Self { choice, pairs: doublets::pairs(setup)?, unpaired, limit })
    }

    fn on_gpu(&self, gpu: &mut Gpu, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, given) = reads;
        let (by_hit, doublets) = writes;
        let gpu = gpu.recorder();
        let points_of_hits = &mut PointsOfHits::default();
        gpu.shape_like(points_of_hits, hits);
        gpu.shape_like(by_hit, points);
        gpu.fill(points_of_hits, "point", NONE);
        gpu.for_rows(&kernels::PLACE_HITS, points).read(points).write(points_of_hits);
        gpu.for_rows(&kernels::DOUBLETS, points)
            .read(points)
            .read(points_of_hits)
            .read(given)
            .write(by_hit)
            .write(doublets)
            .constant("choice", &self.choice)
            .list("pairs", &self.pairs.pairs)
            .list("by_outer_layer", &self.pairs.by_outer_layer)
            .notes();
        gpu.scan(by_hit, ["count", "first"], doublets, Some(self.limit));
        gpu.fill_pass(&kernels::DOUBLETS);
    }

    fn on_cpu(&self, batch: &Batch, reads: Refs<Self::Reads>, writes: Muts<Self::Writes>) {
        let (hits, points, given) = reads;
        let (by_hit, doublets) = writes;
        let notes = &mut **batch.notes();
        let mut point_of_hit = vec![NONE; hits.rows()];
        points.source.iter().zip(0..).for_each(|(&hit, point)| point_of_hit[hit as usize] = point);
        let layer = |point: u32| points.layer_key[point as usize] % self.choice.layers;

        by_hit.reshape_like(points);
        by_hit.count.fill(0);
        let mut chosen = Vec::new();
        for event in 0..points.events() {
            let point_of = |hit: u32| point_of_hit[hits.event(event).start + hit as usize];
            for row in given.event(event).filter(|&row| given.score[row] >= self.choice.min_score) {
                let [inner, outer] = [given.inner[row], given.outer[row]].map(point_of);
                if inner == NONE || outer == NONE {
                    continue;
                }
                if self.pairs.ending_on(layer(outer)).iter().all(|pair| pair.inner != layer(inner)) {
                    notes.add(event, self.unpaired);
                    continue;
                }
                by_hit.count[outer as usize] += 1;
                chosen.push(Doublet { inner, outer });
            }
        }
        scan_on_cpu(points.offsets().ranges(), &mut by_hit.count, &mut by_hit.first, doublets, Some(self.limit), notes);
        for run in chosen.chunk_by(|a, b| a.outer == b.outer) {
            let range = by_hit.row(run[0].outer as usize);
            let rows = range.first..range.first + range.count;
            rows.zip(run).for_each(|(row, &doublet)| doublets.set(row as usize, doublet));
        }
    }
}
