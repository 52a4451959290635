// Gives up an event's costliest rows until the others fit its work limit. The CPU twin is `Ration` in
// core/src/primitives/ration.rs. One workgroup is enough for an event, since this runs only after a limit was reached.

#import primitives/scan_group.wgsl

var<workgroup> highest_cost: atomic<u32>;

fn rationed_cost(row: u32) -> u32 {
    return parent_get(given.rationing.column, row) / given.rationing.unit;
}

// Adds up the costs of the event's rows that are at most `cap`. Every lane must call it.
fn sum_up_to(event: u32, lane: u32, cap: u32) -> u32 {
    var sum = 0u;
    var highest = 0u;
    for (var row = parent_begin(event) + lane; row < parent_end(event); row += GROUP_SIZE) {
        let cost = select(0u, rationed_cost(row), rationed_cost(row) <= cap);
        sum = add_saturating(sum, cost);
        highest = max(highest, cost);
    }
    atomicMax(&highest_cost, highest);
    return scan_group(lane, sum).total;
}

// An event that cannot be made to fit keeps too many rows, so that the next scan stops it.
#kernel RATION
fn ration_rows(event: u32, lane: u32) {
    let rules = given.rationing;
    if (lane == 0u) { atomicStore(&highest_cost, 0u); }
    workgroupBarrier();
    let total = sum_up_to(event, lane, rules.max_per_row);
    let must_search = total > rules.max_per_event && total <= rules.max_counted;
    // The cap lies between these two.
    var ends = agreed(lane, select(vec2(rules.max_per_row), vec2(rules.spared, atomicLoad(&highest_cost)), must_search));
    while (ends.x < ends.y) {
        let middle = ends.y - (ends.y - ends.x) / 2u;
        let fits = sum_up_to(event, lane, middle) <= rules.max_per_event;
        ends = agreed(lane, select(vec2(ends.x, middle - 1u), vec2(middle, ends.y), fits));
    }
    let cap = ends.x;
    if (lane == 0u && rules.cap_note != NONE) { state_store(note_at(event, rules.cap_note), cap); }
    for (var row = parent_begin(event) + lane; row < parent_end(event); row += GROUP_SIZE) {
        if (rationed_cost(row) > cap) {
            parent_set(rules.column, row, 0u);
            state_store(note_at(event, rules.note), 1u);
            state_store(note_at(event, rules.rationed_note), 1u);
        }
    }
}
