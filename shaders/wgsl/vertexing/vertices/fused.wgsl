// All steps of one event in one workgroup, with a barrier where the other form has a new kernel.

#import vertexing/vertices/cluster.wgsl
#import vertexing/vertices/fit.wgsl

// Above this, one workgroup is slower than a kernel per step, and its loops grow too long.
const MAX_FUSED_TRACKS: u32 = 4u * GROUP_SIZE;
const STEPS: u32 = 7u;
const STEPS_WITHOUT_SPLITTING: u32 = 5u;

var<workgroup> shared_rows: vec2<u32>;

#kernel FUSED
fn find_vertices_fused(event: u32, lane: u32) {
    if (lane == 0u) { shared_rows = vec2(line_begin(event), line_end(event)); }
    let rows = workgroupUniformLoad(&shared_rows);
    if (rows.y - rows.x > MAX_FUSED_TRACKS) {
        if (lane == 0u) { refuse_fused(); }
        return;
    }
    for (var step = 0u; step < select(STEPS_WITHOUT_SPLITTING, STEPS, given.finder.splits != 0u); step++) {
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
