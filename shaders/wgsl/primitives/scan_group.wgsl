// An exclusive scan over the lanes of a workgroup.

#import primitives/constants.rs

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
