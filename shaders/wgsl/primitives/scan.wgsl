// An exclusive scan in two kernels. Each event's rows are cut into tiles, one for each of its workgroups. The first
// kernel sums the tiles. In the second, each tile adds up the sums before it and scans its own rows.

#import primitives/constants.rs
#import primitives/scan_group.wgsl

// A workgroup scans this number of rows in one round of its loop.
const SCAN_ROWS_PER_ROUND: u32 = GROUP_SIZE * SCAN_ROWS_PER_LANE;

fn tiles_per_event() -> u32 {
    return given.batch.extent / given.batch.events;
}

// Tiles are whole rounds of a workgroup, so that a small event leaves most of its tiles with nothing to do.
fn tile_size(event: u32) -> u32 {
    let rows = parent_end(event) - parent_begin(event);
    let rounds = (rows + tiles_per_event() * SCAN_ROWS_PER_ROUND - 1u) / (tiles_per_event() * SCAN_ROWS_PER_ROUND);
    return max(rounds, 1u) * SCAN_ROWS_PER_ROUND;
}

// Returns the first row of a tile and the one after its last.
fn tile_rows(event: u32, tile: u32) -> vec2<u32> {
    let rows = parent_end(event) - parent_begin(event);
    return parent_begin(event) + min(vec2(tile, tile + 1u) * tile_size(event), vec2(rows));
}

fn tile_sum_at(event: u32, tile: u32) -> u32 {
    return given.batch.tile_sums_at + tile * given.batch.events + event;
}

#kernel SUM_TILES
fn sum_tiles(group: u32, lane: u32) {
    let event = group % given.batch.events;
    let tile = group / given.batch.events;
    let rows = agreed(lane, tile_rows(event, tile));
    if (rows.x == rows.y) { return; }
    var sum = 0u;
    for (var row = rows.x + lane; row < rows.y; row += GROUP_SIZE) {
        let count = parent_get(given.scan.count, row);
        sum = add_saturating(sum, select(count, EXCEEDED, count > given.scan.max_per_row));
    }
    let total = scan_group(lane, sum).total;
    if (lane == 0u) { state_store(tile_sum_at(event, tile), total); }
}

// Returns the sum over an event's tiles before the tile `end`.
fn sum_of_tiles(event: u32, end: u32) -> u32 {
    let size = tile_size(event);
    let used = min(end, (parent_end(event) - parent_begin(event) + size - 1u) / size);
    var sum = 0u;
    for (var tile = 0u; tile < used; tile++) { sum = add_saturating(sum, state_load(tile_sum_at(event, tile))); }
    return sum;
}

// The answer does not depend on whether another workgroup has already noted that the event exceeds the limit.
fn is_stopped(event: u32, total: u32) -> bool {
    return total > given.scan.max_per_event || has_stopped(event);
}

// Sets an event's offsets in the child table, and applies the limit.
fn place_event(event: u32, first: u32, total: u32) {
    let stops = is_stopped(event, total);
    if (stops && !has_stopped(event)) {
        state_store(note_at(event, 0u), 1u);
        state_store(note_at(event, given.scan.note), 1u);
    }
    let end = add_saturating(first, select(total, 0u, stops));
    state_store(given.batch.target_at + event + 1u, end);
    // Only the last event knows how many rows are needed.
    if (event + 1u == given.batch.events && end > given.batch.target_capacity) { state_store(STATE_OVERFLOW, 1u); }
}

#kernel SCAN_TILES
fn scan_tiles(group: u32, lane: u32) {
    let event = group % given.batch.events;
    let tile = group / given.batch.events;
    let rows = agreed(lane, tile_rows(event, tile));
    if (rows.x == rows.y && tile > 0u) { return; }
    var earlier = 0u;
    for (var other = lane; other < event; other += GROUP_SIZE) {
        let total = sum_of_tiles(other, tiles_per_event());
        earlier = add_saturating(earlier, select(total, 0u, is_stopped(other, total)));
    }
    var placed = scan_group(lane, earlier).total;
    let total = sum_of_tiles(event, tiles_per_event());
    let stops = is_stopped(event, total);
    if (tile == 0u && lane == 0u) { place_event(event, placed, total); }
    if (!stops) { placed += sum_of_tiles(event, tile); }
    for (var round = rows.x; round < rows.y; round += SCAN_ROWS_PER_ROUND) {
        let row = round + lane * SCAN_ROWS_PER_LANE;
        var counts = vec4(0u);
        for (var i = 0u; i < SCAN_ROWS_PER_LANE; i++) {
            if (row + i < rows.y && !stops) { counts[i] = parent_get(given.scan.count, row + i); }
        }
        let scanned = scan_group(lane, counts.x + counts.y + counts.z + counts.w);
        var first = placed + scanned.before;
        for (var i = 0u; i < SCAN_ROWS_PER_LANE; i++) {
            if (row + i < rows.y) {
                parent_set(given.scan.first, row + i, first);
                if (stops) { parent_set(given.scan.count, row + i, 0u); }
            }
            first += counts[i];
        }
        placed += scanned.total;
    }
}
