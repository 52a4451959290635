// Runs all steps of one event in one workgroup. A barrier takes the place of each new launch.

#import vertexing/vertices/cluster.wgsl
#import vertexing/vertices/fit.wgsl

// With more tracks in an event, one workgroup is slower than a kernel for each step, and its loops grow too long.
const MAX_FUSED_TRACKS: u32 = 4u * GROUP_SIZE;
const STEPS_WITH_SPLITTING: u32 = 7u;
const STEPS_WITHOUT_SPLITTING: u32 = 5u;

var<workgroup> shared_rows: vec2<u32>;

#kernel FUSED
fn find_vertices_fused(event: u32, lane: u32) {
    if (lane == 0u) { shared_rows = vec2(sorted_tracks_begin(event), sorted_tracks_end(event)); }
    let rows = workgroupUniformLoad(&shared_rows);
    if (rows.y - rows.x > MAX_FUSED_TRACKS) {
        if (lane == 0u) { refuse_fused(); }
        return;
    }
    let steps = select(STEPS_WITHOUT_SPLITTING, STEPS_WITH_SPLITTING, given.cuts.splits != 0u);
    for (var step = 0u; step < steps; step++) {
        for (var row = rows.x + lane; row < rows.y; row += GROUP_SIZE) {
            switch step {
                case 0u: { gather_track(row); }
                case 1u: { count_neighbours(row); }
                case 2u: { choose_parent(row); }
                case 3u: { join_cluster(row); }
                case 4u: { fit_cluster(row); }
                case 5u: { split_cluster(row); }
                default: { refit_vertex(row); }
            }
        }
        storageBarrier();
    }
}
