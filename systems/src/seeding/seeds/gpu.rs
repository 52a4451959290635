//! The search as kernels, with the tables that only they use.

use helixa_core::gpu::Recorder;
use helixa_core::hits::Hits;
use helixa_core::results::Seeds;
use helixa_shaders::seeding::seeds as kernels;

use super::config::Config;
use super::points::{SpaceBins, SpacePoints};
use crate::prelude::*;

table! {
    /// For each of the [`SpacePoints`] as a middle point, its rows of [`Bottoms`] and of [`Tops`].
    struct Middles("middles") of Middle {
        bottoms: u32,
        first_bottom: u32,
        tops: u32,
        first_top: u32,
        /// The largest values among its tops, which bound the error of any kink.
        max_var_cot: f32,
        max_inverse_chord: f32,
        max_cot: f32,
    }
}

table! {
    /// The bottom doublets. `viable` is the row of [`ViableBottoms`].
    struct Bottoms("bottoms") of Bottom { is_viable: u32, viable: u32, middle: u32, point: u32 }
}

table! {
    /// The number of tops that each of the [`Bottoms`] would test, or 0 if they are too few to count.
    struct TopTests("top_tests") of TopTest { tests: u32 }
}

table! {
    /// The [`Bottoms`] that pass the triplet cuts with some top, hidden or not, and their rows of [`Triplets`].
    struct ViableBottoms("viable_bottoms") of ViableBottom {
        source: u32,
        count: u32,
        first: u32,
        middle: u32,
        point: u32,
    }
}

table! {
    /// The top doublets. `point` and `cot` are sorted by slope around each middle point.
    struct Tops("tops") of Top {
        middle: u32,
        unsorted_point: u32,
        /// A slope as ordered bits. Before the sort it is that of `unsorted_point`. Afterwards it is the lowest slope
        /// of any bottom that hides the tops up to this one.
        key: u32,
        point: u32,
        cot: f32,
    }
}

table! {
    struct Triplets("triplets") of Triplet {
        /// The row of [`ViableBottoms`].
        doublet: u32,
        top: u32,
        /// The signed inverse of the diameter, in 1/mm.
        bend: f32,
        d0: f32,
    }
}

table! {
    /// For each of the [`Triplets`], its weight and its row of [`Chosen`].
    struct Weights("weights") of Weight {
        is_chosen: u32,
        place: u32,
        weight: f32,
        /// `UNCONFIRMED`, `BARELY_SUPPORTED` or `WELL_SUPPORTED`, as `grades.wgsl` defines them.
        grade: u32,
    }
}

table! {
    /// The best [`Triplets`] of each middle point.
    struct Chosen("chosen") of Choice {
        source: u32,
        is_seed: u32,
        seed: u32,
        bottom: u32,
        middle: u32,
        top: u32,
        weight: f32,
        /// For each of its points, the next entry of that point's list. An entry is 3 times a row of this table, plus
        /// 0, 1 or 2 for the point's role as bottom, middle or top.
        after_bottom: u32,
        after_middle: u32,
        after_top: u32,
    }
}

table! {
    /// For each of the [`SpacePoints`], the first entry of an unordered list of the [`Chosen`] that contain it.
    struct PointLists("point_lists") of PointList { entry: u32 }
}

pub(super) fn record(
    config: &Config,
    hits: &Hits,
    bins: &SpaceBins,
    points: &SpacePoints,
    seeds: &mut Seeds,
    gpu: &mut Recorder,
) {
    let cuts = &config.cuts;

    // Doublets, with the tops sorted by slope.
    let (middles, bottoms, tops) = (&mut Middles::default(), &mut Bottoms::default(), &mut Tops::default());
    gpu.shape_like(middles, points);
    let launch =
        gpu.for_rows(&kernels::DOUBLETS, points).read(points).read(bins).write(middles).write(bottoms).write(tops);
    launch.constant("cuts", cuts).list("regions", &config.regions);
    if gpu.rationed() {
        gpu.ration(middles, "tops", config.doublet_ration);
        gpu.for_rows(&kernels::FORGET_BOTTOMS, middles).write(middles);
        gpu.ration(middles, "bottoms", config.doublet_ration);
    }
    gpu.scan(middles, ["tops", "first_top"], tops, Some(config.doublet_ration.limit));
    gpu.scan(middles, ["bottoms", "first_bottom"], bottoms, Some(config.doublet_ration.limit));
    gpu.fill_pass(&kernels::DOUBLETS);
    gpu.for_rows(&kernels::MAP_TOPS, tops).read(points).atomic(middles).write(tops);
    gpu.for_rows(&kernels::SORT_TOPS, tops).read(middles).write(tops);
    gpu.fill(tops, "key", NONE);

    // Triplets.
    let (viable, triplets) = (&mut ViableBottoms::default(), &mut Triplets::default());
    let mut allowance = config.allowance;
    if gpu.rationed() {
        let tests = &mut TopTests::default();
        gpu.shape_like(tests, bottoms);
        let count = gpu.for_rows(&kernels::COUNT_TESTS, bottoms).read(points).read(middles).read(bottoms).read(tops);
        count.write(tests).constant("cuts", cuts).constant("allowance", &allowance);
        allowance = gpu.ration_tests(tests, "tests", &allowance);
    }
    gpu.for_rows(&kernels::HIDE, bottoms)
        .read(points)
        .read(middles)
        .write(bottoms)
        .atomic(tops)
        .constant("cuts", cuts)
        .allowance(&allowance);
    gpu.compact(bottoms, ["is_viable", "viable"], viable, None);
    let launch = gpu.for_rows(&kernels::TRIPLETS, viable).read(points).read(middles).read(bottoms).read(tops);
    launch.write(viable).write(triplets).constant("cuts", cuts);
    gpu.ration(viable, "count", config.triplet_ration);
    gpu.scan(viable, ["count", "first"], triplets, Some(config.triplet_ration.limit));
    gpu.fill_pass(&kernels::TRIPLETS);

    // Weights, and the choice of each middle point. Confirmation chooses twice, as choose.rs explains.
    let (weights, chosen, lists) = (&mut Weights::default(), &mut Chosen::default(), &mut PointLists::default());
    gpu.shape_like(weights, triplets);
    gpu.shape_like(lists, points);
    let on_triplets = |gpu: &mut Recorder, weights: &mut Weights, kernel| {
        let launch = gpu
            .for_rows(kernel, triplets)
            .read(points)
            .read(middles)
            .read(bottoms)
            .read(viable)
            .read(triplets)
            .write(weights);
        launch.constant("cuts", cuts).list("regions", &config.regions);
    };
    on_triplets(gpu, weights, &kernels::WEIGH);
    let second_choice = (cuts.confirms != 0).then_some(&kernels::REVIEW);
    for last_step in second_choice.into_iter().chain([&kernels::CONFIRM]) {
        on_triplets(gpu, weights, &kernels::CHOOSE);
        gpu.compact(weights, ["is_chosen", "place"], chosen, None);
        gpu.fill(lists, "entry", NONE);
        for kernel in [&kernels::LIST, last_step] {
            let launch = gpu.for_rows(kernel, if kernel == &kernels::REVIEW { triplets } else { chosen });
            launch.read(viable).read(triplets).write(weights).write(chosen).atomic(lists).constant("cuts", cuts);
        }
    }
    gpu.scan(chosen, ["is_seed", "seed"], seeds, None);
    gpu.for_rows(&kernels::WRITE, chosen).read(hits).read(points).read(chosen).write(seeds).constant("cuts", cuts);
}
