#import schedule/allowance.wgsl
#import tpc/grid.wgsl

const ROW_STEP: u32 = 2u;

struct Window { area: Area, low: vec2<f32>, high: vec2<f32> }

fn window_in(place: u32, x: f32, other_x: f32, point: vec2<f32>) -> Window {
    let ratio = other_x / x;
    let is_slope = given.finder.dzdr != 0.0;
    let centre = point * vec2(ratio, select(ratio, 1.0, is_slope));
    let reach = vec2(given.finder.window, select(given.finder.window, given.finder.dzdr * abs(other_x - x), is_slope));
    return Window(area_of(place, centre - reach, centre + reach), centre - reach, centre + reach);
}

fn holds(window: Window, point: vec2<f32>) -> bool {
    return all(point >= window.low) && all(point <= window.high);
}

#kernel LINK
fn link_cluster(cluster: u32) {
    let place = clusters_place(cluster);
    let row = place % given.chamber.rows;
    let event = place / (2u * given.chamber.sectors_per_side * given.chamber.rows);
    if (has_stopped(event)) { return; }
    var best = Neighbour(NONE, NONE);
    if (row >= ROW_STEP && row + ROW_STEP < given.chamber.rows) {
        let x = given.pad_rows[row].x;
        let steps = vec2(given.pad_rows[row + ROW_STEP].x, given.pad_rows[row - ROW_STEP].x) - x;
        let point = unpack(row_grids_row(place), clusters_packed(cluster));
        let ups = window_in(place + ROW_STEP, x, given.pad_rows[row + ROW_STEP].x, point);
        let downs = window_in(place - ROW_STEP, x, given.pad_rows[row - ROW_STEP].x, point);
        var least = given.finder.max_kink2 * dot(steps, steps);
        var candidates = 0u;
        var pairs = 0u;
        for (var z = ups.area.low.y; z <= ups.area.high.y; z++) {
            let run = run_of(ups.area, z);
            for (var up = run.x; up < run.y && candidates <= given.finder.max_candidates; up++) {
                let up_point = unpack(ups.area.grid, clusters_packed(up));
                if (!holds(ups, up_point)) { continue; }
                candidates++;
                for (var down_z = downs.area.low.y; down_z <= downs.area.high.y && candidates <= given.finder.max_candidates; down_z++) {
                    let down_run = run_of(downs.area, down_z);
                    for (var down = down_run.x; down < down_run.y; down++) {
                        let down_point = unpack(downs.area.grid, clusters_packed(down));
                        let kink = (down_point - point) * steps.x - (up_point - point) * steps.y;
                        let size = dot(kink, kink);
                        pairs += u32(holds(downs, down_point));
                        // A tie goes to the lowest down, and then to the lowest up.
                        if (holds(downs, down_point) && (size < least || (size == least && best.down != NONE && down < best.down))) {
                            least = size;
                            best = Neighbour(up, down);
                        }
                    }
                }
            }
        }
        if (candidates > given.finder.max_candidates) { add_note(event, given.finder.overflow_note); }
        if (is_costly(pairs) && !spend(event, pairs)) { return; }
    }
    set_neighbours(cluster, best);
}

// The search leaves a stopped event at no certain point.
#kernel UNLINK
fn unlink_stopped(event: u32, lane: u32) {
    if (!has_stopped(event)) { return; }
    if (lane == 0u) { state_store(note_at(event, given.finder.overflow_note), 0u); }
    for (var cluster = neighbours_begin(event) + lane; cluster < neighbours_end(event); cluster += GROUP_SIZE) {
        set_neighbours(cluster, Neighbour(NONE, NONE));
    }
}
