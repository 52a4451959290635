// An exclusive scan in three kernels. Each event's rows are cut into SCAN_TILES tiles: the first
// kernel sums the tiles, the second places the events, and the third scans within the tiles.

const ROWS_PER_LANE: u32 = 4u;
const RUN: u32 = 16u;

var<workgroup> lane_sums: array<u32, GROUP_SIZE>;
var<workgroup> run_sums: array<u32, RUN>;

fn add_saturating(a: u32, b: u32) -> u32 {
    return a + min(b, EXCEEDED - a);
}

struct Scanned { before: u32, total: u32 }

// The sum of `value` over the lanes before this one, and over all. Every lane must call it.
fn scan_group(lane: u32, value: u32) -> Scanned {
    lane_sums[lane] = value;
    workgroupBarrier();
    if (lane < RUN) {
        var sum = 0u;
        for (var i = lane * RUN; i < (lane + 1u) * RUN; i++) {
            let own = lane_sums[i];
            lane_sums[i] = sum;
            sum = add_saturating(sum, own);
        }
        run_sums[lane] = sum;
    }
    workgroupBarrier();
    var scanned = Scanned(0u, 0u);
    for (var run = 0u; run < RUN; run++) {
        if (run == lane / RUN) { scanned.before = add_saturating(scanned.total, lane_sums[lane]); }
        scanned.total = add_saturating(scanned.total, run_sums[run]);
    }
    workgroupBarrier();
    return scanned;
}

// The first row of a tile and the one after its last. Tiles are whole rounds of a workgroup, so
// that a small event leaves most of its tiles with nothing to do.
fn tile_rows(tile: u32) -> vec2<u32> {
    let event = tile / SCAN_TILES;
    let rows = parent_end(event) - parent_begin(event);
    let round = GROUP_SIZE * ROWS_PER_LANE;
    let size = (rows + SCAN_TILES * round - 1u) / (SCAN_TILES * round) * round;
    let index = tile % SCAN_TILES;
    return parent_begin(event) + min(vec2(index, index + 1u) * size, vec2(rows));
}

fn sum_tiles(tile: u32, lane: u32) {
    let rows = tile_rows(tile);
    var total = 0u;
    if (rows.x < rows.y) {
        var sum = 0u;
        for (var row = rows.x + lane; row < rows.y; row += GROUP_SIZE) {
            let count = parent_get(given.scan.count, row);
            sum = add_saturating(sum, select(count, EXCEEDED, count > given.scan.most_per_row));
        }
        total = scan_group(lane, sum).total;
    }
    if (lane == 0u) { state_store(given.batch.tile_sums_at + tile, total); }
}

// Applies the limit to an event, and leaves in each tile's sum the rows before that tile.
fn event_total(event: u32) -> u32 {
    var total = 0u;
    for (var tile = event * SCAN_TILES; tile < (event + 1u) * SCAN_TILES; tile++) {
        let sum = state_load(given.batch.tile_sums_at + tile);
        state_store(given.batch.tile_sums_at + tile, total);
        total = add_saturating(total, sum);
    }
    if (state_load(note_at(event, 0u)) != 0u) { return 0u; }
    if (total <= given.scan.most_per_event) { return total; }
    state_store(note_at(event, 0u), 1u);
    state_store(note_at(event, given.scan.note), 1u);
    return 0u;
}

fn scan_events(group: u32, lane: u32) {
    var placed = 0u;
    for (var first = 0u; first < given.batch.events; first += GROUP_SIZE) {
        let event = first + lane;
        var total = 0u;
        if (event < given.batch.events) { total = event_total(event); }
        let scanned = scan_group(lane, total);
        if (event < given.batch.events) {
            state_store(given.batch.target_at + event, add_saturating(placed, scanned.before));
        }
        placed = add_saturating(placed, scanned.total);
    }
    if (lane == 0u) {
        state_store(given.batch.target_at + given.batch.events, placed);
        if (placed > given.batch.target_capacity) { state_store(STATE_OVERFLOW, 1u); }
    }
}

fn scan_tiles(tile: u32, lane: u32) {
    let event = tile / SCAN_TILES;
    let rows = tile_rows(tile);
    let is_stopped = state_load(note_at(event, 0u)) != 0u;
    var placed = state_load(given.batch.target_at + event);
    if (!is_stopped) { placed += state_load(given.batch.tile_sums_at + tile); }
    for (var round = rows.x; round < rows.y; round += GROUP_SIZE * ROWS_PER_LANE) {
        let row = round + lane * ROWS_PER_LANE;
        var counts = vec4(0u);
        for (var i = 0u; i < ROWS_PER_LANE; i++) {
            if (row + i < rows.y && !is_stopped) { counts[i] = parent_get(given.scan.count, row + i); }
        }
        let scanned = scan_group(lane, counts.x + counts.y + counts.z + counts.w);
        var first = placed + scanned.before;
        for (var i = 0u; i < ROWS_PER_LANE; i++) {
            if (row + i < rows.y) {
                parent_set(given.scan.first, row + i, first);
                if (is_stopped) { parent_set(given.scan.count, row + i, 0u); }
            }
            first += counts[i];
        }
        placed += scanned.total;
    }
}
