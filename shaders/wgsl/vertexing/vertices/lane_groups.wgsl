// Divides the lanes of a workgroup among the vertices of the adaptive fit. A vertex gets a group of lanes that grows
// with its number of tracks, so the few large vertices keep no lane waiting.

// At most this number of vertices have groups at one time.
const MAX_LANE_GROUPS: u32 = GROUP_SIZE / 2u;
const MAX_LANES_PER_VERTEX: u32 = 32u;
const MIN_TRACKS_PER_LANE: u32 = 4u;
// An event with more tracks is quicker with a launch for each step, in which several workgroups share it.
const MAX_TRACKS_OF_ONE_WORKGROUP: u32 = 2048u;

// A workgroup's event, its place among the workgroups of that event, and their number.
struct Share { event: u32, part: u32, parts: u32 }

// The tracks in reach of one vertex and the lanes that share them, each as the first and the one after the last.
struct LaneGroup { tracks: vec2<u32>, lanes: vec2<u32> }

// One lane's part of the work on a vertex. A lane that is in no group has no tracks. The first lane of a group writes
// the results.
struct LaneTask { vertex: u32, tracks: vec2<u32>, lane: u32, group_lanes: vec2<u32>, is_writer: bool }

var<workgroup> tracks_to_share: atomic<u32>;
var<workgroup> lanes_taken: atomic<u32>;
var<workgroup> group_of_lane: array<u32, GROUP_SIZE>;
var<workgroup> lane_groups: array<LaneGroup, MAX_LANE_GROUPS>;
var<workgroup> partial_sums: array<mat2x4<f32>, GROUP_SIZE>;

fn share_of(group: u32) -> Share {
    return Share(group % given.batch.events, group / given.batch.events, given.batch.extent / given.batch.events);
}

// The vertices that a workgroup takes at a time. This sets the order of the sums, so it depends on the event alone.
fn vertices_at_once(tracks: vec2<u32>) -> u32 {
    return select(MAX_LANE_GROUPS, GROUP_SIZE / MAX_LANES_PER_VERTEX, tracks.y - tracks.x > MAX_TRACKS_OF_ONE_WORKGROUP);
}

// Returns part number `part` of `rows`, when they are cut into `parts` consecutive parts.
fn part_of_rows(rows: vec2<u32>, part: u32, parts: u32) -> vec2<u32> {
    let rows_per_part = (rows.y - rows.x + parts - 1u) / parts;
    return min(rows.x + vec2(part, part + 1u) * rows_per_part, vec2(rows.y));
}

// Shares the lanes among `count` vertices. Each of the first `count` lanes passes the `tracks` of one vertex.
// Which lanes a group gets depends on timing, but their number does not, so its sums are always the same.
fn form_lane_groups(first_vertex: u32, count: u32, tracks: vec2<u32>, lane: u32) -> LaneTask {
    if (lane == 0u) {
        atomicStore(&tracks_to_share, 0u);
        atomicStore(&lanes_taken, 0u);
    }
    workgroupBarrier();
    if (lane < count) { atomicAdd(&tracks_to_share, tracks.y - tracks.x); }
    workgroupBarrier();
    if (lane < count) {
        // Every vertex gets one lane, and the spare lanes go by the number of tracks.
        let spare_lanes = GROUP_SIZE - count;
        let tracks_per_lane = max(atomicLoad(&tracks_to_share) / spare_lanes + 1u, MIN_TRACKS_PER_LANE);
        let size = min((tracks.y - tracks.x) / tracks_per_lane + 1u, MAX_LANES_PER_VERTEX);
        let first = atomicAdd(&lanes_taken, size);
        lane_groups[lane] = LaneGroup(tracks, vec2(first, first + size));
        for (var member = first; member < first + size; member++) { group_of_lane[member] = lane; }
    }
    workgroupBarrier();
    if (lane >= atomicLoad(&lanes_taken)) { return LaneTask(first_vertex, vec2(0u), lane, vec2(0u), false); }
    let group = lane_groups[group_of_lane[lane]];
    let part = part_of_rows(group.tracks, lane - group.lanes.x, group.lanes.y - group.lanes.x);
    return LaneTask(first_vertex + group_of_lane[lane], part, lane, group.lanes, lane == group.lanes.x);
}

// Sums two vectors over the lanes of a group. Every lane of the workgroup must call it.
fn sum_over_group(task: LaneTask, first: vec4<f32>, second: vec4<f32>) -> mat2x4<f32> {
    partial_sums[task.lane] = mat2x4(first, second);
    workgroupBarrier();
    var sums = mat2x4<f32>();
    for (var member = task.group_lanes.x; member < task.group_lanes.y; member++) { sums += partial_sums[member]; }
    // All lanes must have finished reading before the writer changes the vertex.
    workgroupBarrier();
    storageBarrier();
    return sums;
}
