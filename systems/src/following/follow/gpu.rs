//! The passes as kernels, with the tables that only they use. Every pass uses the same tables.

use helixa_core::detector::Modules;
use helixa_core::gpu::{Launch, Recorder};
use helixa_core::hits::{HitTimes, Hits};
use helixa_core::results::Seeds;
use helixa_shaders::following::follow as kernels;
use helixa_shaders::following::follow::constants::{ORDINARY, SECTORS};

use super::LinkedHits;
use super::config::{Config, HAS_SEEDS, Pass};
use super::layer_links::LayerLinks;
use crate::physics::dead::DeadPatches;
use crate::physics::kalman::FieldGrid;
use crate::prelude::*;

table! {
    /// One row for each hit: its keys for the sort, and then its row of [`GridHits`].
    struct CellKeys("cell_keys") of CellKey { bin: u32, key: u32, slot: u32, grouped: u32, grid_hit: u32 }
}

table! {
    /// The rows of [`GridHits`] in each cell, by surface, sector and row. Each event ends with one more, empty cell.
    struct LayerCells("layer_cells") of LayerCell { count: u32, first: u32 }
}

table! {
    /// The free hits by cell, with x and y measured from the beam, their error axes, weights and times.
    struct GridHits("grid_hits") of GridHit {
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
        role: u32,
        factor: f32,
        share_odds: f32,
        t: f32,
        var_t: f32,
    }
}

table! {
    /// Free hits per mm^2 in each row of each surface.
    struct Densities("densities") of Density { value: f32 }
}

table! {
    /// The two best triplets around each of the [`GridHits`], and the rows of [`PassCandidates`] that they get.
    struct BestTriplets("best_triplets") of BestTriplet {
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
    /// The seeds of a pass as rows of [`GridHits`], and the candidates that grow from them.
    struct PassCandidates("pass_candidates") of PassCandidate {
        /// The number of rows of [`PassCandidateHits`] that it may fill.
        room: u32,
        /// Its first row of [`PassCandidateHits`].
        first: u32,
        bottom: u32,
        middle: u32,
        top: u32,
        /// 0 once it has won or lost.
        n_hits: u32,
        score: f32,
        qopt: f32,
        /// The number of its hits before its kink, or 0 if it has none.
        before_kink: u32,
        /// The number of layers on which it passes a module that is known to be dead.
        dead_layers: u32,
        claim: u32,
    }
}

table! {
    /// One row for each thousand hits tried. Its size is what the scan holds against `follow.max_thousand_tries`.
    struct TryUnits("try_units") of TryUnit { unused: u16 }
}

table! {
    /// The hits of the [`PassCandidates`], as rows of [`GridHits`].
    struct PassCandidateHits("pass_candidate_hits") of PassCandidateHit { hit: u32 }
}

table! {
    /// The best claim on each of the [`GridHits`], or 0. During seeding it is the odds of the likeliest triplet with
    /// this top hit, as bits. During the competition it is a candidate's claim.
    struct Claims("claims") of Claim { best: u32 }
}

table! {
    /// The rows of [`PassCandidates`] for each of the [`Seeds`] of an earlier stage.
    struct InputSeedPlaces("input_seed_places") of InputSeedPlace { count: u32, first: u32 }
}

/// The stage's input and output, and the tables in between.
struct Tables<'a> {
    hits: &'a Hits,
    times: Option<&'a HitTimes>,
    modules: &'a Modules,
    field: &'a FieldGrid,
    dead: &'a DeadPatches,
    input_seeds: Option<&'a Seeds>,
    tracks: &'a mut LinkedHits,
    keys: &'a mut CellKeys,
    cells: &'a mut LayerCells,
    grid_hits: &'a mut GridHits,
    densities: &'a mut Densities,
    triplets: &'a mut BestTriplets,
    candidates: &'a mut PassCandidates,
    candidate_hits: &'a mut PassCandidateHits,
    claims: &'a mut Claims,
}

pub(super) fn record(
    config: &Config,
    (hits, times): (&Hits, Option<&HitTimes>),
    (modules, field, dead): (&Modules, &FieldGrid, &DeadPatches),
    input_seeds: Option<&Seeds>,
    tracks: &mut LinkedHits,
    gpu: &mut Recorder,
) {
    let (keys, cells, grid_hits, densities, triplets, candidates, candidate_hits, claims) = &mut Default::default();
    Tables {
        hits,
        times,
        modules,
        field,
        dead,
        input_seeds,
        tracks,
        keys,
        cells,
        grid_hits,
        densities,
        triplets,
        candidates,
        candidate_hits,
        claims,
    }
    .record(config, gpu);
}

fn with_settings<'a>(launch: Launch<'a>, config: &Config, pass: &Pass) -> Launch<'a> {
    config.medium.give(launch).constant("settings", pass)
}

impl Tables<'_> {
    fn record(mut self, config: &Config, gpu: &mut Recorder) {
        gpu.shape_like(self.keys, self.hits);
        gpu.shape_like(self.tracks, self.hits);
        gpu.shape_per_event(self.cells, config.medium.rows() * SECTORS as usize + 1);
        gpu.shape_per_event(self.densities, config.medium.rows());
        gpu.shape_like(self.triplets, self.grid_hits);
        gpu.shape_like(self.claims, self.grid_hits);
        gpu.fill(self.tracks, "is_used", 0);
        gpu.fill(self.tracks, "n_hits", 0);
        gpu.fill(self.tracks, "sharing", ORDINARY);
        gpu.fill(self.tracks, "crowding", 0);
        let mut may_have_cores = false;
        for (index, (pass, links)) in config.passes.iter().enumerate() {
            let [indexing, seeding, following, competing] = super::steps_of(index);
            gpu.begin_part(indexing);
            self.index(config, pass, gpu);
            for _ in 0..config.runs_of(pass) {
                if may_have_cores {
                    gpu.begin_part(indexing);
                    self.weigh(config, pass, gpu);
                }
                gpu.begin_part(seeding);
                match links {
                    Some(links) => self.find_seeds(config, pass, links, gpu),
                    None => self.take_seeds(config, pass, gpu),
                }
                gpu.begin_part(following);
                self.follow(config, pass, gpu);
                if pass.max_core_qopt > 0.0 {
                    self.mark_cores(config, pass, gpu);
                    may_have_cores = true;
                }
                gpu.begin_part(competing);
                (0..config.rounds_of(pass)).for_each(|_| self.compete(pass, gpu));
            }
        }
    }

    fn mark_cores(&mut self, config: &Config, pass: &Pass, gpu: &mut Recorder) {
        with_settings(gpu.for_rows(&kernels::MARK_CORE, self.candidates), config, pass)
            .read(self.grid_hits)
            .read(self.cells)
            .read(self.densities)
            .read(self.candidate_hits)
            .write(self.candidates)
            .write(self.tracks);
    }

    fn weigh(&mut self, config: &Config, pass: &Pass, gpu: &mut Recorder) {
        with_settings(gpu.for_rows(&kernels::WEIGH, self.grid_hits), config, pass)
            .read(self.hits)
            .read(self.modules)
            .read(self.cells)
            .read(self.densities)
            .write(self.tracks)
            .write(self.grid_hits);
    }

    fn index(&mut self, config: &Config, pass: &Pass, gpu: &mut Recorder) {
        with_settings(gpu.for_rows(&kernels::KEYS, self.hits), config, pass)
            .read(self.hits)
            .read(self.tracks)
            .write(self.keys);
        gpu.sort_rationed(self.keys, self.cells, self.grid_hits, config.cell_ration);
        with_settings(gpu.for_rows(&kernels::GATHER, self.grid_hits), config, pass)
            .read(self.hits)
            .read_optional(self.times)
            .read(self.modules)
            .write(self.keys)
            .write(self.grid_hits);
        with_settings(gpu.for_rows(&kernels::DENSITY, self.densities), config, pass)
            .read(self.cells)
            .write(self.densities);
    }

    fn find_seeds(&mut self, config: &Config, pass: &Pass, links: &LayerLinks, gpu: &mut Recorder) {
        if pass.thin != 0 {
            gpu.fill(self.claims, "best", 0);
        }
        let search = if pass.off_beam != 0 { &kernels::OFF_BEAM_TRIPLETS } else { &kernels::TRIPLETS };
        with_settings(gpu.for_divergent_rows(search, self.grid_hits), config, pass)
            .read(self.grid_hits)
            .read(self.cells)
            .read(self.densities)
            .write(self.triplets)
            .atomic(self.claims)
            .list("links", &links.links)
            .list("link_ranges", &links.ranges)
            .define("HAS_TIMES", self.times.is_some().into())
            .notes();
        gpu.scan(self.triplets, ["work", "first"], &mut TryUnits::default(), Some(config.try_limit));
        gpu.for_rows(&kernels::PROPOSE, self.grid_hits)
            .read(self.grid_hits)
            .read(self.claims)
            .write(self.triplets)
            .write(self.candidates)
            .constant("settings", pass);
        gpu.scan(self.triplets, ["count", "first"], self.candidates, Some(config.seed_limit));
        gpu.fill_pass(&kernels::PROPOSE);
    }

    fn take_seeds(&mut self, config: &Config, pass: &Pass, gpu: &mut Recorder) {
        let places = &mut InputSeedPlaces::default();
        let input_seeds = self.input_seeds.expect(HAS_SEEDS);
        gpu.shape_like(places, input_seeds);
        gpu.fill(places, "count", 1);
        gpu.scan(places, ["count", "first"], self.candidates, Some(config.seed_limit));
        gpu.for_rows(&kernels::TAKE, input_seeds)
            .read(input_seeds)
            .read(places)
            .read(self.keys)
            .write(self.candidates)
            .constant("settings", pass);
    }

    fn follow(&mut self, config: &Config, pass: &Pass, gpu: &mut Recorder) {
        gpu.scan(self.candidates, ["room", "first"], self.candidate_hits, None);
        with_settings(gpu.for_divergent_rows(&kernels::WALK, self.candidates), config, pass)
            .read(self.grid_hits)
            .read(self.cells)
            .read(self.densities)
            .read(self.field)
            .read(self.dead)
            .write(self.candidates)
            .write(self.candidate_hits)
            .define("MAX_HITS", pass.max_hits)
            .define("HAS_TIMES", self.times.is_some().into())
            .notes();
    }

    fn compete(&mut self, pass: &Pass, gpu: &mut Recorder) {
        gpu.fill(self.claims, "best", 0);
        for kernel in [&kernels::CLAIM, &kernels::DECIDE] {
            gpu.for_rows(kernel, self.candidates)
                .read(self.grid_hits)
                .write(self.candidates)
                .read(self.candidate_hits)
                .atomic(self.claims)
                .write(self.tracks)
                .constant("settings", pass);
        }
    }
}
