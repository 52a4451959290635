// Runs the steps of the adaptive fit in their order, either all in one workgroup for each event, or one in several.

#import vertexing/vertices/adaptive.wgsl
#import vertexing/vertices/lane_groups.wgsl
#import vertexing/vertices/mixture.wgsl
#import vertexing/vertices/rebuild.wgsl

const STEP_SEED: u32 = 0u;
const STEP_SUM_LIKELIHOODS: u32 = 1u;
const STEP_REBUILD: u32 = 2u;
const STEP_ATTACH: u32 = 3u;
// The steps from here on give each vertex a group of lanes.
const STEP_MOVE: u32 = 4u;
const STEP_REVIEW: u32 = 5u;
const STEP_FINISH: u32 = 6u;

var<workgroup> shared_rows: vec2<u32>;

// After the seeding, each round alternates between summing and moving, and sums once more. It then reviews and rebuilds
// the vertices. The last round attaches the tracks and finishes the vertices instead.
fn kind_of_step(step: u32) -> u32 {
    if (step == 0u) { return STEP_SEED; }
    let step_in_round = (step - 1u) % given.steps.per_round;
    let is_last_round = (step - 1u) / given.steps.per_round == given.adaptive.rounds;
    if (step_in_round + 1u == given.steps.per_round) { return select(STEP_REBUILD, STEP_FINISH, is_last_round); }
    if (step_in_round + 2u == given.steps.per_round) { return select(STEP_REVIEW, STEP_ATTACH, is_last_round); }
    return select(STEP_MOVE, STEP_SUM_LIKELIHOODS, step_in_round % 2u == 0u);
}

fn work_on_vertices(kind: u32, round: u32, share: Share, at_once: u32, lane: u32) {
    if (lane == 0u) { shared_rows = event_vertices(); }
    let vertices = workgroupUniformLoad(&shared_rows);
    for (var first = vertices.x + share.part * at_once; first < vertices.y; first += share.parts * at_once) {
        let count = min(vertices.y - first, at_once);
        var tracks = vec2(0u);
        if (lane < count) { tracks = rows_in_reach(event_tracks, vertex_z(first + lane), false); }
        let task = form_lane_groups(first, count, tracks, lane);
        if (kind == STEP_MOVE) {
            move_vertex(task);
        } else if (kind == STEP_REVIEW) {
            review_vertex(task, round);
        } else {
            finish_vertex(task);
        }
    }
}

#kernel MIXTURE
fn fit_mixture(group: u32, lane: u32) {
    let share = share_of(group);
    if (lane == 0u) { shared_rows = vec2(sorted_tracks_begin(share.event), sorted_tracks_end(share.event)); }
    let rows = workgroupUniformLoad(&shared_rows);
    event_tracks = rows;
    if (rows.x == rows.y) { return; }
    scale = event_scales_row(share.event);
    if (given.steps.end - given.steps.first > 1u && rows.y - rows.x > MAX_TRACKS_OF_ONE_WORKGROUP) {
        if (lane == 0u) { refuse_fused(); }
        return;
    }
    let lane_of_event = share.part * GROUP_SIZE + lane;
    let lanes = share.parts * GROUP_SIZE;
    for (var step = given.steps.first; step < given.steps.end; step++) {
        let kind = kind_of_step(step);
        if (kind >= STEP_MOVE) {
            work_on_vertices(kind, (step - 1u) / given.steps.per_round, share, vertices_at_once(rows), lane);
        } else if (kind == STEP_SUM_LIKELIHOODS) {
            for (var track = rows.x + 4u * lane_of_event; track < rows.y; track += 4u * lanes) { sum_likelihoods(track); }
        } else if (kind == STEP_ATTACH) {
            for (var track = rows.x + lane_of_event; track < rows.y; track += lanes) { attach_track(track); }
        } else if (share.part == 0u) {
            if (kind == STEP_SEED) { seed_vertices(lane); } else { rebuild_vertices(lane); }
        }
        storageBarrier();
    }
}
