//! The WGSL text of helixa's kernels, in folders named as the stages are.
//!
//! A kernel is a function that handles one row, or one workgroup. The core supplies `main`, the
//! bindings and an accessor for every column, all generated from the Rust declarations.

/// A function to launch, with the files that hold it and its helpers.
#[derive(Debug, PartialEq, Eq)]
pub struct Kernel {
    pub entry: &'static str,
    pub sources: &'static [&'static str],
}

macro_rules! wgsl {
    ($path:literal) => {
        include_str!(concat!("../wgsl/", $path, ".wgsl"))
    };
}

macro_rules! kernels {
    ($($module:ident { $($name:ident = $entry:ident in $($path:literal),+;)+ })+) => {
        $(pub mod $module {
            $(pub static $name: crate::Kernel =
                crate::Kernel { entry: stringify!($entry), sources: &[$(wgsl!($path)),+] };)+
        })+

        /// Every kernel, so that a test can tell that it has seen them all.
        pub static ALL: &[&Kernel] = &[$($(&$module::$name),+),+];
    };
}

/// Part of every kernel.
pub const BATCH: &str = wgsl!("common/batch");
/// Part of the kernels that report to the host.
pub const NOTES: &str = wgsl!("common/notes");
/// Part of every kernel on a software driver.
pub const LOOP_CHECK: &str = wgsl!("common/loop_check");

kernels! {
    primitives {
        FILL = fill_column in "primitives/fill";
        SUM_TILES = sum_tiles in "primitives/scan_group", "primitives/scan";
        SCAN_TILES = scan_tiles in "primitives/scan_group", "primitives/scan";
        COMPACT = compact in "primitives/compact";
        COUNT_BINS = count_bins in "primitives/count_bins";
        GROUP_BY_BIN = group_by_bin in "primitives/sort";
        RANK_IN_BIN = rank_in_bin in "primitives/sort";
    }
    hit_index {
        KEYS = hit_keys in "hit_index/azimuth", "hit_index/keys";
        POINTS = gather_points in "hit_index/points";
    }
    doublets {
        ENDS = pack_end in "doublets/ends";
        FIND = find_doublets in "hit_index/window", "doublets/cuts", "doublets/find";
    }
    links {
        JOINTS = pack_joint in "links/joints";
        MARK = mark_linked in "common/allowance", "links/cuts", "links/mark";
        CELLS = gather_cells in "links/cells";
        LINK = link_cells in "links/cuts", "links/link";
    }
    fishbone {
        KILL = kill_parallel in "common/allowance", "fishbone/kill";
        TWINS = find_twins in "common/allowance", "hit_index/window", "fishbone/twins";
    }
    walk {
        CONTINUED = mark_continued in "walk/continued";
        CONTINUED_TWICE = mark_continued_twice in "walk/continued";
        WALK = walk_inwards in "walk/walk";
    }
    early_duplicates {
        LONGEST = record_longest in "early_duplicates/longest";
        SHADOW = mark_shorter in "early_duplicates/shorter";
    }
    fit {
        FIT = fit_candidate in "fit/helix", "fit/material", "fit/filter", "fit/broken_line", "fit/fit";
    }
    quality {
        GRADE = grade in "quality/sound", "quality/grade";
    }
    duplicates {
        CLAIM_CELLS = claim_cells in "duplicates/cost", "duplicates/rank", "duplicates/by_cell";
        JUDGE_CELLS = judge_by_cell in "duplicates/cost", "duplicates/rank", "duplicates/by_cell";
        CLAIM_HITS = claim_hits in "duplicates/cost", "duplicates/rank", "duplicates/by_hit";
        JUDGE_HITS = judge_by_hit in "duplicates/cost", "duplicates/rank", "duplicates/by_hit";
    }
    selection {
        WEIGH = weigh_candidate in "selection/states", "selection/weigh";
        CLAIM = claim_free_hits in "selection/states", "duplicates/rank", "selection/compete";
        DECIDE = decide_candidate in "selection/states", "duplicates/rank", "selection/compete";
        COUNT = count_convincing in "selection/states", "selection/keep";
        KEEP = keep_likely in "selection/states", "selection/keep";
    }
    tracks {
        COUNT = count_tracks in "tracks/count";
        PARAMETERS = write_track in "tracks/parameters";
        HITS = write_track_hits in "tracks/hits";
    }
    seeds {
        KEYS = space_point_keys in "hit_index/azimuth", "seeds/keys";
        POINTS = gather_space_point in "common/sensors", "seeds/points";
        DOUBLETS = find_seed_doublets in "seeds/conformal", "seeds/needs", "seeds/doublets";
        MAP_TOPS = map_top in "seeds/conformal", "seeds/map_tops";
        SORT_TOPS = sort_tops in "seeds/sort_tops";
        HIDE = hide_tops in "common/allowance", "seeds/conformal", "seeds/reach", "seeds/hide";
        TRIPLETS = find_triplets in "seeds/conformal", "seeds/reach", "seeds/triplets";
        WEIGH = weigh_triplet in "seeds/conformal", "seeds/needs", "seeds/choose";
        CHOOSE = choose_triplet in "seeds/conformal", "seeds/needs", "seeds/choose";
        LIST = list_choice in "seeds/confirm";
        REVIEW = review_triplet in "seeds/confirm";
        CONFIRM = confirm_choice in "seeds/confirm";
        WRITE = write_seed in "common/plane", "seeds/estimate", "seeds/write";
    }
    track_seeds {
        SEED = seed_from_track in "common/plane", "seeds/estimate", "track_seeds/seed";
    }
    follow {
        KEYS = cell_keys in "hit_index/azimuth", "kalman/surface", "follow/keys";
        GATHER = gather_spot in "hit_index/azimuth", "common/sensors", "follow/gather";
        DENSITY = measure_density in "follow/density";
        TRIPLETS = find_best_triplets in "common/plane", "kalman/surface", "follow/grid", "follow/triplets";
        PROPOSE = propose_seeds in "follow/propose";
        TAKE = take_seed in "follow/take";
        WALK = follow_seed in "hit_index/azimuth", "common/plane", "kalman/surface", "kalman/highland", "kalman/state",
            "kalman/navigate", "follow/grid", "follow/walk";
        CLAIM = claim_spots in "follow/compete";
        DECIDE = decide_start in "follow/compete";
    }
    kalman_fit {
        MARK = mark_head in "kalman_fit/mark";
        FIT = fit_strand in "common/plane", "common/sensors", "kalman/surface", "kalman/highland", "kalman/state", "kalman/navigate",
            "kalman/output", "kalman_fit/filter", "kalman_fit/fit";
        HITS = write_strand in "kalman_fit/hits";
    }
    given {
        SEED = estimate_given_seed in "common/plane", "seeds/estimate", "given/seed";
        INVERT = note_point_of_hit in "given/invert";
        POINTS = look_up_point in "given/points";
        CANDIDATE = list_candidate in "given/admit", "given/candidate";
        KEEP = keep_fitted in "quality/sound", "given/keep";
        ROUTE = plan_route in "given/admit", "given/route";
        FIT = fit_route in "common/plane", "common/sensors", "kalman/surface", "kalman/highland", "kalman/state",
            "kalman/navigate", "kalman/output", "kalman_fit/filter", "given/fit";
        HITS = write_route in "given/hits";
    }
    tpc {
        EXTENTS = measure_rows in "tpc/place", "tpc/extents";
        GRIDS = lay_out_grid in "tpc/grids";
        KEYS = cluster_keys in "tpc/place", "tpc/grid", "tpc/keys";
        PACK = pack_cluster in "tpc/place", "tpc/pack";
        LINK = link_cluster in "common/allowance", "tpc/grid", "tpc/search", "tpc/links";
        UNLINK = unlink_stopped in "tpc/unlink";
        CLEAN = clean_links in "tpc/cleaner";
        START = mark_start_hit in "tpc/cleaner";
        WAVE = mark_wave in "tpc/wave";
        CONSTRUCT = construct_tracklet in "common/plane", "kalman/highland", "tpc/grid", "tpc/search", "tpc/ray",
            "tpc/construct";
        SELECT = select_pieces in "tpc/select";
        MARK_PIECES = mark_piece in "tpc/pieces";
        LIST_PIECES = list_piece in "tpc/pieces";
        FIT = fit_pieces in "common/plane", "kalman/highland", "tpc/grid", "tpc/ray", "tpc/fit";
        SLOPE_KEYS = slope_keys in "tpc/slope_keys";
        BY_SLOPE = gather_by_slope in "tpc/by_slope";
        OFFER = offer_piece in "common/allowance", "common/plane", "kalman/highland", "kalman/state", "tpc/global", "tpc/slopes",
            "tpc/offer";
        JOIN = join_pieces in "tpc/join";
        LEGS = mark_later_leg in "common/plane", "tpc/slopes", "tpc/loopers";
        PERIGEE = carry_to_beam in "common/plane", "kalman/surface", "kalman/highland", "kalman/state",
            "kalman/navigate", "kalman/output", "tpc/global", "tpc/perigee";
        HITS = write_track_clusters in "tpc/hits";
        PRIMARY = find_primary in "tpc/member", "tpc/primary";
        ASSIGN = assign_to_primary in "tpc/member", "tpc/assign";
    }
    load_tracks {
        LOAD = load_track in "load_tracks/load";
    }
    vertices {
        KEYS = track_keys in "vertices/keys";
        GATHER = gather_track in "common/allowance", "vertices/cluster";
        DENSITY = count_neighbours in "common/allowance", "vertices/cluster";
        LINK = choose_parent in "common/allowance", "vertices/cluster";
        LABEL = join_cluster in "common/allowance", "vertices/cluster";
        FIT = fit_cluster in "vertices/fit";
        SPLIT = split_cluster in "vertices/fit";
        REFIT = refit_vertex in "vertices/fit";
        FUSED = find_vertices_fused in "common/allowance", "vertices/cluster", "vertices/fit", "vertices/fused";
        MIXTURE = fit_mixture in "primitives/scan_group", "vertices/adaptive", "vertices/mixture";
        WRITE = write_vertex in "vertices/write";
        RANK = rank_vertex in "vertices/write";
        ASSIGN = assign_track in "vertices/write";
    }
}

pub mod ca {
    pub use crate::{
        doublets, duplicates, early_duplicates, fishbone, fit, hit_index, links, quality, selection, tracks, walk,
    };
}

pub mod seeding {
    pub use crate::{seeds, track_seeds};
}

pub mod following {
    pub use crate::{follow, kalman_fit};
}

pub mod vertexing {
    pub use crate::{load_tracks, vertices};
}

pub use given as imported;
