//! The passes as kernels, with the tables that only they use. Every pass uses the same tables.

use helixa_core::detector::Modules;
use helixa_core::gpu::{Launch, Recorder};
use helixa_core::hits::Hits;
use helixa_shaders::following::follow as kernels;

use super::Strands;
use super::grid::{SECTOR_SHIFT, SECTORS};
use super::settings::{CANDIDATE_BITS, HAS_SEEDS, Pass, Rules};
use super::steps::Steps;
use crate::physics::kalman::FieldGrid;
use crate::prelude::*;
use helixa_core::results::Seeds;

table! {
    /// One row for each hit: its keys for the sort, and then its row of [`Spots`].
    struct CellKeys("cell_keys") of CellKey { bin: u32, key: u32, slot: u32, grouped: u32, spot: u32 }
}

table! {
    /// By surface, sector and row. One more cell, which stays empty, ends each event.
    struct SpotCells("spot_cells") of SpotCell { count: u32, first: u32 }
}

table! {
    /// The free hits by cell, with x and y measured from the beam, and their error axes.
    struct Spots("spots") of Spot {
        source: u32,
        x: f32,
        y: f32,
        z: f32,
        r: f32,
        phi: i32,
        surface: u32,
        module: u32,
        u_x: f32,
        u_y: f32,
        u_z: f32,
        v_x: f32,
        v_y: f32,
        v_z: f32,
    }
}

table! {
    /// Free hits per mm^2 in each row of each surface.
    struct Densities("densities") of Density { value: f32 }
}

table! {
    /// The two best triplets around each of the [`Spots`], and the rows of [`Starts`] that they get.
    struct Proposals("proposals") of Proposal {
        count: u32,
        first: u32,
        /// The hits tried, in thousands.
        work: u32,
        bottom: u32,
        top: u32,
        odds: f32,
        second_bottom: u32,
        second_top: u32,
        second_odds: f32,
    }
}

table! {
    /// The seeds of a pass as rows of [`Spots`], and the candidates that grow from them.
    struct Starts("starts") of Start {
        room: u32,
        /// Its first row of [`StartSpots`].
        first: u32,
        bottom: u32,
        middle: u32,
        top: u32,
        /// 0 once it has won or lost.
        n_hits: u32,
        score: f32,
        claim: u32,
    }
}

table! {
    /// A row for each thousand hits tried. Only their number matters.
    struct Thousands("thousands") of Thousand { unused: u16 }
}

table! {
    struct StartSpots("start_spots") of StartSpot { spot: u32 }
}

table! {
    /// The best claim on each of the [`Spots`], or 0: first of a triplet on its top hit, as the bits of
    /// its odds, and later of a candidate.
    struct Claims("claims") of Claim { best: u32 }
}

table! {
    /// The rows of [`Starts`] for each of the given [`Seeds`].
    struct GivenPlaces("given_places") of GivenPlace { count: u32, first: u32 }
}

/// The stage's input and output, and the tables in between.
struct Tables<'a> {
    hits: &'a Hits,
    modules: &'a Modules,
    field: &'a FieldGrid,
    given: Option<&'a Seeds>,
    strands: &'a mut Strands,
    keys: &'a mut CellKeys,
    cells: &'a mut SpotCells,
    spots: &'a mut Spots,
    densities: &'a mut Densities,
    proposals: &'a mut Proposals,
    starts: &'a mut Starts,
    start_spots: &'a mut StartSpots,
    claims: &'a mut Claims,
}

pub(super) fn record(
    rules: &Rules,
    (hits, modules, field, given): (&Hits, &Modules, &FieldGrid, Option<&Seeds>),
    strands: &mut Strands,
    gpu: &mut Recorder,
) {
    let (keys, cells, spots, densities, proposals, starts, start_spots, claims) = &mut Default::default();
    Tables {
        hits,
        modules,
        field,
        given,
        strands,
        keys,
        cells,
        spots,
        densities,
        proposals,
        starts,
        start_spots,
        claims,
    }
    .record(rules, gpu);
}

fn with_rules<'a>(launch: Launch<'a>, rules: &Rules, pass: &Pass) -> Launch<'a> {
    rules.medium.give(launch).constant("rules", pass).define("SECTOR_SHIFT", SECTOR_SHIFT)
}

impl Tables<'_> {
    fn record(mut self, rules: &Rules, gpu: &mut Recorder) {
        gpu.shape_like(self.keys, self.hits);
        gpu.shape_like(self.strands, self.hits);
        gpu.shape_per_event(self.cells, rules.medium.rows() * SECTORS as usize + 1);
        gpu.shape_per_event(self.densities, rules.medium.rows());
        gpu.shape_like(self.proposals, self.spots);
        gpu.shape_like(self.claims, self.spots);
        gpu.fill(self.strands, "is_used", 0);
        gpu.fill(self.strands, "n_hits", 0);
        for (pass, steps) in &rules.passes {
            self.index(rules, pass, gpu);
            match steps {
                Some(steps) => self.find_seeds(rules, pass, steps, gpu),
                None => self.take_seeds(rules, pass, gpu),
            }
            self.follow(rules, pass, gpu);
            (0..rules.rounds).for_each(|_| self.compete(pass, gpu));
        }
    }

    fn index(&mut self, rules: &Rules, pass: &Pass, gpu: &mut Recorder) {
        with_rules(gpu.for_rows(&kernels::KEYS, self.hits), rules, pass)
            .read(self.hits)
            .read(self.strands)
            .write(self.keys);
        gpu.sort(self.keys, self.cells, self.spots, rules.cell_limit);
        with_rules(gpu.for_rows(&kernels::GATHER, self.spots), rules, pass)
            .read(self.hits)
            .read(self.modules)
            .write(self.keys)
            .write(self.spots);
        with_rules(gpu.for_rows(&kernels::DENSITY, self.densities), rules, pass).read(self.cells).write(self.densities);
    }

    fn find_seeds(&mut self, rules: &Rules, pass: &Pass, steps: &Steps, gpu: &mut Recorder) {
        gpu.fill(self.claims, "best", 0);
        with_rules(gpu.for_rows(&kernels::TRIPLETS, self.spots), rules, pass)
            .read(self.spots)
            .read(self.cells)
            .read(self.densities)
            .write(self.proposals)
            .atomic(self.claims)
            .list("steps", &steps.steps)
            .list("fans", &steps.fans)
            .notes();
        gpu.scan(self.proposals, ["work", "first"], &mut Thousands::default(), Some(rules.try_limit));
        gpu.for_rows(&kernels::PROPOSE, self.spots)
            .read(self.spots)
            .read(self.claims)
            .write(self.proposals)
            .write(self.starts)
            .constant("rules", pass);
        gpu.scan(self.proposals, ["count", "first"], self.starts, Some(rules.seed_limit));
        gpu.fill_pass(&kernels::PROPOSE);
    }

    fn take_seeds(&mut self, rules: &Rules, pass: &Pass, gpu: &mut Recorder) {
        let places = &mut GivenPlaces::default();
        let given = self.given.expect(HAS_SEEDS);
        gpu.shape_like(places, given);
        gpu.fill(places, "count", 1);
        gpu.scan(places, ["count", "first"], self.starts, Some(rules.seed_limit));
        gpu.for_rows(&kernels::TAKE, given)
            .read(given)
            .read(places)
            .read(self.keys)
            .write(self.starts)
            .constant("rules", pass);
    }

    fn follow(&mut self, rules: &Rules, pass: &Pass, gpu: &mut Recorder) {
        gpu.scan(self.starts, ["room", "first"], self.start_spots, None);
        let most_branches = rules.passes.iter().map(|(pass, _)| pass.branches).fold(1, u32::max);
        with_rules(gpu.for_rows(&kernels::WALK, self.starts), rules, pass)
            .read(self.spots)
            .read(self.cells)
            .read(self.densities)
            .read(self.field)
            .write(self.starts)
            .write(self.start_spots)
            .define("MAX_HITS", pass.max_hits)
            .define("MAX_BRANCHES", most_branches)
            .notes();
    }

    fn compete(&mut self, pass: &Pass, gpu: &mut Recorder) {
        gpu.fill(self.claims, "best", 0);
        for kernel in [&kernels::CLAIM, &kernels::DECIDE] {
            gpu.for_rows(kernel, self.starts)
                .read(self.spots)
                .write(self.starts)
                .read(self.start_spots)
                .atomic(self.claims)
                .write(self.strands)
                .constant("rules", pass)
                .define("CANDIDATE_BITS", CANDIDATE_BITS);
        }
    }
}
