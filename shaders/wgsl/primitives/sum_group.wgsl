// A sum over the lanes of a workgroup.

var<workgroup> sums_of_lanes: array<vec4<f32>, GROUP_SIZE>;

// Sums over all lanes, in a fixed order. Every lane must call it.
fn sum_over_lanes(lane: u32, value: vec4<f32>) -> vec4<f32> {
    workgroupBarrier();
    sums_of_lanes[lane] = value;
    for (var half_width = GROUP_SIZE / 2u; half_width > 0u; half_width /= 2u) {
        workgroupBarrier();
        if (lane < half_width) { sums_of_lanes[lane] += sums_of_lanes[lane + half_width]; }
    }
    workgroupBarrier();
    return sums_of_lanes[0];
}
