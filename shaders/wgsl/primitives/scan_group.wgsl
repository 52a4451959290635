// An exclusive scan over the lanes of a workgroup.

#import primitives/constants.rs

// The workgroup's 256 lanes form 16 segments of 16 lanes. One lane scans each segment, and then all add up the
// segments.
const SCAN_SEGMENT: u32 = 16u;

var<workgroup> lane_sums: array<u32, GROUP_SIZE>;
var<workgroup> segment_sums: array<u32, SCAN_SEGMENT>;

fn add_saturating(a: u32, b: u32) -> u32 {
    return a + min(b, EXCEEDED - a);
}

struct Scanned { before: u32, total: u32 }

// Returns the sum of `value` over the lanes before this one, and over all. Every lane must call it.
fn scan_group(lane: u32, value: u32) -> Scanned {
    lane_sums[lane] = value;
    workgroupBarrier();
    if (lane < SCAN_SEGMENT) {
        var sum = 0u;
        for (var i = lane * SCAN_SEGMENT; i < (lane + 1u) * SCAN_SEGMENT; i++) {
            let lane_value = lane_sums[i];
            lane_sums[i] = sum;
            sum = add_saturating(sum, lane_value);
        }
        segment_sums[lane] = sum;
    }
    workgroupBarrier();
    var scanned = Scanned(0u, 0u);
    for (var segment = 0u; segment < SCAN_SEGMENT; segment++) {
        if (segment == lane / SCAN_SEGMENT) { scanned.before = add_saturating(scanned.total, lane_sums[lane]); }
        scanned.total = add_saturating(scanned.total, segment_sums[segment]);
    }
    workgroupBarrier();
    return scanned;
}

var<workgroup> agreed_pair: vec2<u32>;

// Returns the first lane's `pair` to all. A barrier may depend only on what the compiler can prove that all lanes share,
// and it cannot prove that of writable memory. Every lane must call it.
fn agreed(lane: u32, pair: vec2<u32>) -> vec2<u32> {
    if (lane == 0u) { agreed_pair = pair; }
    return workgroupUniformLoad(&agreed_pair);
}
