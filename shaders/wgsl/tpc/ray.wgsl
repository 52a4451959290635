// What ray.rs needs on the GPU, for a kernel that was handed the chamber's constants.

#import tpc/chamber.rs
#import tpc/ray.rs

// The track that this invocation works on.
var<private> ray: Ray;
var<private> gas: Gas;

fn Geometry_layout() -> Layout {
    return given.chamber;
}

fn Geometry_axis(sector: u32) -> vec2<f32> {
    return vec2(given.axes[sector].cos, given.axes[sector].sin);
}
