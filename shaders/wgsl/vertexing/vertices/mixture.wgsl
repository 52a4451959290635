// The steps of the adaptive fit, with one workgroup for each event. A vertex gets a team of lanes
// that grows with its tracks, so the few large vertices keep no lane waiting.

#import vertexing/vertices/adaptive.wgsl
#import vertexing/vertices/team.wgsl

// Tracks times steps above which one launch could run out of lavapipe's loops.
const MAX_FUSED_WORK: u32 = 200000u;
// Vertices that have teams at one time.
const MAX_TEAMS: u32 = GROUP_SIZE / 2u;
const MAX_TEAM_SIZE: u32 = 32u;
const LEAST_TRACKS_PER_LANE: u32 = 4u;

var<workgroup> shared_value: vec2<u32>;
var<workgroup> tracks_in_reach: atomic<u32>;
var<workgroup> lanes_taken: atomic<u32>;
var<workgroup> team_of_lane: array<u32, GROUP_SIZE>;
// Each team's tracks and lanes.
var<workgroup> teams: array<vec4<u32>, MAX_TEAMS>;

// Shares the lanes among `count` vertices. Which lanes a team gets is left to chance, but not how
// many, so its sums are always the same.
fn form_teams(first_vertex: u32, count: u32, lane: u32) -> Job {
    if (lane == 0u) {
        atomicStore(&tracks_in_reach, 0u);
        atomicStore(&lanes_taken, 0u);
    }
    workgroupBarrier();
    var reach = vec2(0u);
    if (lane < count) {
        reach = within_reach(all_tracks, mixture_z(first_vertex + lane), false);
        atomicAdd(&tracks_in_reach, reach.y - reach.x);
    }
    workgroupBarrier();
    if (lane < count) {
        let per_lane = max(atomicLoad(&tracks_in_reach) / (GROUP_SIZE - count) + 1u, LEAST_TRACKS_PER_LANE);
        let size = min((reach.y - reach.x) / per_lane + 1u, MAX_TEAM_SIZE);
        let first = atomicAdd(&lanes_taken, size);
        teams[lane] = vec4(reach, first, first + size);
        for (var member = first; member < first + size; member++) { team_of_lane[member] = lane; }
    }
    workgroupBarrier();
    if (lane >= atomicLoad(&lanes_taken)) { return Job(first_vertex, vec2(0u), lane, vec2(0u), false); }
    let team = teams[team_of_lane[lane]];
    let stretch = (team.y - team.x + team.w - team.z - 1u) / (team.w - team.z);
    let tracks = min(team.x + vec2(lane - team.z, lane - team.z + 1u) * stretch, vec2(team.y));
    return Job(first_vertex + team_of_lane[lane], tracks, lane, team.zw, lane == team.z);
}

const SEED: u32 = 0u;
const SHARE: u32 = 1u;
const REBUILD: u32 = 2u;
const ATTACH: u32 = 3u;
// These work on vertices.
const MOVE: u32 = 4u;
const REVIEW: u32 = 5u;
const FINISH: u32 = 6u;

fn kind_of(step: u32) -> u32 {
    if (step == 0u) { return SEED; }
    let per_round = 2u * given.adaptive.iterations + 3u;
    let place = (step - 1u) % per_round;
    let is_last_round = (step - 1u) / per_round == given.adaptive.rounds;
    if (place + 1u == per_round) { return select(REBUILD, FINISH, is_last_round); }
    if (place + 2u == per_round) { return select(REVIEW, ATTACH, is_last_round); }
    return select(MOVE, SHARE, place % 2u == 0u);
}

fn work_on_vertices(kind: u32, lane: u32) {
    if (lane == 0u) { shared_value = all_tracks.x + vec2(0u, mixture_count(all_tracks.x)); }
    let vertices = workgroupUniformLoad(&shared_value);
    for (var first = vertices.x; first < vertices.y; first += MAX_TEAMS) {
        let job = form_teams(first, min(vertices.y - first, MAX_TEAMS), lane);
        if (kind == MOVE) { move_vertex(job); } else if (kind == REVIEW) { review_vertex(job); } else { finish_vertex(job); }
    }
}

#kernel MIXTURE
fn fit_mixture(event: u32, lane: u32) {
    if (lane == 0u) { shared_value = vec2(line_begin(event), line_end(event)); }
    let rows = workgroupUniformLoad(&shared_value);
    all_tracks = rows;
    let steps = given.steps.end - given.steps.first;
    if (rows.x == rows.y) { return; }
    if (steps > 1u && rows.y - rows.x > MAX_FUSED_WORK / steps) {
        if (lane == 0u) { refuse_fused(); }
        return;
    }
    for (var step = given.steps.first; step < given.steps.end; step++) {
        let kind = kind_of(step);
        if (kind >= MOVE) {
            work_on_vertices(kind, lane);
        } else if (kind == SEED) {
            seed_mixture(lane);
        } else if (kind == REBUILD) {
            if (lane == 0u) { rebuild_mixture(); }
        } else if (kind == SHARE) {
            for (var track = rows.x + 4u * lane; track < rows.y; track += 4u * GROUP_SIZE) { share_tracks(track); }
        } else {
            for (var track = rows.x + lane; track < rows.y; track += GROUP_SIZE) { attach_track(track); }
        }
        storageBarrier();
    }
}
