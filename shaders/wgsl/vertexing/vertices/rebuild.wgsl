// Replaces the vertices by their successors, as `review_vertices` in systems/src/vertexing/vertices/adaptive/cpu.rs does.

#import primitives/scan_group.wgsl
#import vertexing/vertices/adaptive.wgsl
#import vertexing/vertices/components.rs
#import vertexing/vertices/lane_groups.wgsl
#import vertexing/vertices/mixture.wgsl

// This is the number of the latest pass of the sort that has swapped two vertices.
var<workgroup> latest_swap: atomic<u32>;
var<workgroup> latest_swap_for_all: u32;

// The vertices are nearly in order, so a few passes of swaps between neighbours sort them.
fn sort_vertices(count: u32, lane: u32) {
    if (lane == 0u) { atomicStore(&latest_swap, 0u); }
    var number = 0u;
    var is_sorted = false;
    while (!is_sorted) {
        number++;
        storageBarrier();
        workgroupBarrier();
        for (var row = event_tracks.x + 2u * lane + number % 2u; row + 1u < event_tracks.x + count; row += 2u * GROUP_SIZE) {
            if (vertex_z(row) > vertex_z(row + 1u)) {
                let higher = component_at(0u, row);
                set_component_at(0u, row, component_at(0u, row + 1u));
                set_component_at(0u, row + 1u, higher);
                atomicStore(&latest_swap, number);
            }
        }
        workgroupBarrier();
        if (lane == 0u) { latest_swap_for_all = atomicLoad(&latest_swap); }
        is_sorted = workgroupUniformLoad(&latest_swap_for_all) + 2u <= number;
    }
}

// Every lane must call this.
fn rebuild_vertices(lane: u32) {
    let count = mixture_count(event_tracks.x);
    let thresholds = present_thresholds();
    for (var first = lane; first < count; first += GROUP_SIZE) {
        merge_run(thresholds, first, count, select(1u, MERGERS_TRIED_WITH_TIMES, has_track_times));
    }
    storageBarrier();
    let own = part_of_rows(event_tracks.x + vec2(0u, count), lane, GROUP_SIZE);
    var heirs = 0u;
    for (var row = own.x; row < own.y; row++) { heirs += heirs_of(component_at(1u, row).standing); }
    let scanned = scan_group(lane, heirs);
    var place = event_tracks.x + scanned.before;
    for (var row = own.x; row < own.y; row++) {
        for (var side = 0u; side < heirs_of(component_at(1u, row).standing) && place < event_tracks.y; side++) {
            set_component_at(0u, place, component_at(1u + side, row));
            place++;
        }
    }
    let kept = min(scanned.total, event_tracks.y - event_tracks.x);
    if (lane == 0u) { set_mixture_count(event_tracks.x, kept); }
    sort_vertices(kept, lane);
}
