//! The search as kernels, with the tables that only they use.

use helixa_core::gpu::Recorder;
use helixa_core::hits::Hits;
use helixa_shaders::seeding::seeds as kernels;

use super::points::{SpaceBins, SpacePoints};
use super::settings::{MAX_SUPPORT, Rules};
use crate::prelude::*;
use helixa_core::results::Seeds;

table! {
    /// For each of the [`SpacePoints`] as a middle point.
    struct Middles("middles") of Middle {
        bottoms: u32,
        first_bottom: u32,
        tops: u32,
        first_top: u32,
        /// The largest of any top, which bound a kink's error.
        var_cot: f32,
        inverse_chord: f32,
        cot: f32,
    }
}

table! {
    struct Bottoms("bottoms") of Bottom { is_hopeful: u32, hopeful: u32, middle: u32, point: u32 }
}

table! {
    /// The [`Bottoms`] that have a triplet unless it is hidden, with their rows of [`Triplets`].
    struct Hopefuls("hopefuls") of Hopeful { source: u32, count: u32, first: u32, middle: u32, point: u32 }
}

table! {
    struct Tops("tops") of Top {
        middle: u32,
        unsorted_point: u32,
        /// First the unsorted slope. Then the lowest slope of a bottom that hides the tops up to
        /// this one. Both are sort keys.
        key: u32,
        point: u32,
        cot: f32,
    }
}

table! {
    struct Triplets("triplets") of Triplet {
        /// The row of [`Hopefuls`].
        doublet: u32,
        top: u32,
        bend: f32,
        d0: f32,
    }
}

table! {
    /// For each of the [`Triplets`].
    struct Weights("weights") of Weight {
        is_chosen: u32,
        place: u32,
        weight: f32,
        /// 0 if dropped, 1 if barely supported, 2 if well supported.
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
        /// For each of its points, the next entry of that point's list: 3 times a row, plus a role.
        after_bottom: u32,
        after_middle: u32,
        after_top: u32,
    }
}

table! {
    /// For each of the [`SpacePoints`], the start of a list of its [`Chosen`], in any order.
    struct Uses("uses") of Use { entry: u32 }
}

pub(super) fn record(
    rules: &Rules,
    hits: &Hits,
    bins: &SpaceBins,
    points: &SpacePoints,
    seeds: &mut Seeds,
    gpu: &mut Recorder,
) {
    let cuts = &rules.cuts;
    let (middles, bottoms, tops) = (&mut Middles::default(), &mut Bottoms::default(), &mut Tops::default());
    gpu.shape_like(middles, points);
    let launch =
        gpu.for_rows(&kernels::DOUBLETS, points).read(points).read(bins).write(middles).write(bottoms).write(tops);
    launch.constant("cuts", cuts).list("needs", &rules.needs);
    gpu.scan(middles, ["tops", "first_top"], tops, Some(rules.doublet_limit));
    gpu.scan(middles, ["bottoms", "first_bottom"], bottoms, Some(rules.doublet_limit));
    gpu.fill_pass(&kernels::DOUBLETS);
    gpu.for_rows(&kernels::MAP_TOPS, tops).read(points).atomic(middles).write(tops);
    gpu.for_rows(&kernels::SORT_TOPS, tops).read(middles).write(tops);
    gpu.fill(tops, "key", NONE);

    let (hopefuls, triplets) = (&mut Hopefuls::default(), &mut Triplets::default());
    gpu.for_rows(&kernels::HIDE, bottoms)
        .read(points)
        .read(middles)
        .write(bottoms)
        .atomic(tops)
        .constant("cuts", cuts)
        .allowance(&rules.allowance);
    gpu.compact(bottoms, ["is_hopeful", "hopeful"], hopefuls, None);
    let launch = gpu.for_rows(&kernels::TRIPLETS, hopefuls).read(points).read(middles).read(bottoms).read(tops);
    launch.write(hopefuls).write(triplets).constant("cuts", cuts);
    gpu.scan(hopefuls, ["count", "first"], triplets, Some(rules.triplet_limit));
    gpu.fill_pass(&kernels::TRIPLETS);

    let (weights, chosen, uses) = (&mut Weights::default(), &mut Chosen::default(), &mut Uses::default());
    gpu.shape_like(weights, triplets);
    gpu.shape_like(uses, points);
    let on_triplets = |gpu: &mut Recorder, weights: &mut Weights, kernel| {
        let launch = gpu
            .for_rows(kernel, triplets)
            .read(points)
            .read(middles)
            .read(bottoms)
            .read(hopefuls)
            .read(triplets)
            .write(weights);
        launch.constant("cuts", cuts).list("needs", &rules.needs).define("MAX_SUPPORT", MAX_SUPPORT as u32);
    };
    on_triplets(gpu, weights, &kernels::WEIGH);
    let second_choice = (cuts.confirms != 0).then_some(&kernels::REVIEW);
    for last_step in second_choice.into_iter().chain([&kernels::CONFIRM]) {
        on_triplets(gpu, weights, &kernels::CHOOSE);
        gpu.compact(weights, ["is_chosen", "place"], chosen, None);
        gpu.fill(uses, "entry", NONE);
        for kernel in [&kernels::LIST, last_step] {
            let launch = gpu.for_rows(kernel, if kernel == &kernels::REVIEW { triplets } else { chosen });
            launch.read(hopefuls).read(triplets).write(weights).write(chosen).atomic(uses).constant("cuts", cuts);
        }
    }
    gpu.scan(chosen, ["is_seed", "seed"], seeds, None);
    gpu.for_rows(&kernels::WRITE, chosen).read(hits).read(points).read(chosen).write(seeds).constant("cuts", cuts);
}
