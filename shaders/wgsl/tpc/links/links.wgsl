// The twin of systems/src/tpc/links/search.rs, which derives the window and the kink.

#import schedule/allowance.wgsl
#import tpc/constants.rs
#import tpc/grid/lookup.wgsl

// The rectangle in y and z in which a neighbour is sought, and its bins.
struct Window { bins: BinRange, low: vec2<f32>, high: vec2<f32> }

// The straightest pair so far, and the number of pairs that were tried.
struct Search { best: Neighbour, best_kink2: f32, pairs: u32 }

fn window_in(grid_index: u32, x: f32, other_x: f32, point: vec2<f32>) -> Window {
    let cuts = given.cuts;
    let ratio = other_x / x;
    let is_slope_window = cuts.dzdr != 0.0;
    let centre = point * vec2(ratio, select(ratio, 1.0, is_slope_window));
    let half_size = vec2(cuts.window, select(cuts.window, cuts.dzdr * abs(other_x - x), is_slope_window));
    let low = centre - half_size;
    let high = centre + half_size;
    return Window(bins_between(grid_index, low, high), low, high);
}

fn is_in_window(window: Window, point: vec2<f32>) -> bool {
    return all(point >= window.low) && all(point <= window.high);
}

// `up` and `down` are measured from the middle cluster, and each is scaled by the other's step in x.
fn kink2(up: vec2<f32>, down: vec2<f32>) -> f32 {
    return dot(down - up, down - up);
}

// Pairs one outer candidate with every inner one. `steps` holds the distances in x to the outer and the inner row.
fn try_inner_candidates(so_far: Search, downs: Window, point: vec2<f32>, steps: vec2<f32>, up: u32, up_point: vec2<f32>)
    -> Search {
    var search = so_far;
    for (var z_bin = downs.bins.low.y; z_bin <= downs.bins.high.y; z_bin++) {
        let run = run_of(downs.bins, z_bin);
        for (var down = run.x; down < run.y; down++) {
            let down_point = unpack(downs.bins.grid, clusters_packed(down));
            let is_candidate = is_in_window(downs, down_point);
            let size = kink2((up_point - point) * steps.y, (down_point - point) * steps.x);
            // A tie goes to the lowest inner cluster, and then to the lowest outer one.
            let wins_tie = size == search.best_kink2 && search.best.down != NONE && down < search.best.down;
            search.pairs += u32(is_candidate);
            if (is_candidate && (size < search.best_kink2 || wins_tie)) {
                search.best_kink2 = size;
                search.best = Neighbour(up, down);
            }
        }
    }
    return search;
}

fn straightest_pair(cluster: u32, event: u32) -> Search {
    let grid_index = clusters_grid(cluster);
    let pad_row = pad_row_of_grid(grid_index);
    let x = given.pad_rows[pad_row].x;
    let up_x = given.pad_rows[pad_row + ROW_STEP].x;
    let down_x = given.pad_rows[pad_row - ROW_STEP].x;
    let steps = vec2(up_x, down_x) - x;
    let point = point_of(cluster);
    let ups = window_in(grid_index + ROW_STEP, x, up_x, point);
    let downs = window_in(grid_index - ROW_STEP, x, down_x, point);
    let max_candidates = given.cuts.max_candidates;
    var search = Search(Neighbour(NONE, NONE), given.cuts.max_kink2 * dot(steps, steps), 0u);
    var candidates = 0u;
    for (var z_bin = ups.bins.low.y; z_bin <= ups.bins.high.y; z_bin++) {
        let run = run_of(ups.bins, z_bin);
        for (var up = run.x; up < run.y && candidates <= max_candidates; up++) {
            let up_point = unpack(ups.bins.grid, clusters_packed(up));
            if (!is_in_window(ups, up_point)) { continue; }
            candidates++;
            if (candidates <= max_candidates) {
                search = try_inner_candidates(search, downs, point, steps, up, up_point);
            }
        }
    }
    if (candidates > max_candidates) { add_note(event, given.cuts.overflow_note); }
    return search;
}

fn has_both_neighbours(pad_row: u32) -> bool {
    return pad_row >= ROW_STEP && pad_row + ROW_STEP < given.chamber.rows;
}

fn count_candidates(window: Window) -> u32 {
    var count = 0u;
    for (var z_bin = window.bins.low.y; z_bin <= window.bins.high.y; z_bin++) {
        let run = run_of(window.bins, z_bin);
        for (var other = run.x; other < run.y; other++) {
            count += u32(is_in_window(window, unpack(window.bins.grid, clusters_packed(other))));
        }
    }
    return count;
}

// Counts the pairs that `straightest_pair` would try.
fn count_pairs(cluster: u32) -> u32 {
    let grid_index = clusters_grid(cluster);
    let pad_row = pad_row_of_grid(grid_index);
    if (!has_both_neighbours(pad_row)) { return 0u; }
    let x = given.pad_rows[pad_row].x;
    let point = point_of(cluster);
    let ups = window_in(grid_index + ROW_STEP, x, given.pad_rows[pad_row + ROW_STEP].x, point);
    let downs = window_in(grid_index - ROW_STEP, x, given.pad_rows[pad_row - ROW_STEP].x, point);
    return min(count_candidates(ups), given.cuts.max_candidates) * count_candidates(downs);
}

#kernel COUNT_TESTS
fn count_pair_tests(cluster: u32) {
    set_pair_tests_tests(cluster, count_pairs(cluster));
}

#kernel LINK
fn link_cluster(cluster: u32) {
    let pad_row = pad_row_of(cluster);
    let event = clusters_grid(cluster) / grids_per_event();
    if (has_stopped(event)) { return; }
    var best = Neighbour(NONE, NONE);
    let is_given_up = given.allowance.is_rationed != 0u && is_refused(event, count_pairs(cluster));
    if (has_both_neighbours(pad_row) && !is_given_up) {
        var search = straightest_pair(cluster, event);
        if (is_costly(search.pairs) && !spend(event, search.pairs)) { search.best = best; }
        best = search.best;
    }
    set_neighbours(cluster, best);
}

// How far the search of a stopped event came depends on timing, so all its links and its count are erased.
#kernel UNLINK
fn unlink_stopped(event: u32, lane: u32) {
    if (!has_stopped(event)) { return; }
    if (lane == 0u) { state_store(note_at(event, given.cuts.overflow_note), 0u); }
    for (var cluster = neighbours_begin(event) + lane; cluster < neighbours_end(event); cluster += GROUP_SIZE) {
        set_neighbours(cluster, Neighbour(NONE, NONE));
    }
}
