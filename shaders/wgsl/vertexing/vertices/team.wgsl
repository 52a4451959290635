// The lanes that work on one vertex together.

// A lane's part of a vertex. A lane that is in no team has no tracks.
struct Job { vertex: u32, tracks: vec2<u32>, lane: u32, team: vec2<u32>, leads: bool }

var<workgroup> parts: array<mat2x4<f32>, GROUP_SIZE>;

// The sums over a lane's team. Every lane must call it.
fn pool(job: Job, first: vec4<f32>, second: vec4<f32>) -> mat2x4<f32> {
    parts[job.lane] = mat2x4(first, second);
    workgroupBarrier();
    var sums = mat2x4<f32>();
    for (var member = job.team.x; member < job.team.y; member++) { sums += parts[member]; }
    // No lane may still read what the leader then overwrites.
    workgroupBarrier();
    storageBarrier();
    return sums;
}
