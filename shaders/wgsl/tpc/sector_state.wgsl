// Supplies what sector_state.rs needs on the GPU. The launch must bind the chamber's constants.

#import tpc/chamber.rs
#import tpc/sector_state.rs

// The track that this invocation works on, and what the gas does to it.
var<private> track_state: SectorState;
var<private> gas: GasEffects;

fn Geometry_layout() -> Layout {
    return given.chamber;
}

fn Geometry_axis(sector: u32) -> vec2<f32> {
    return vec2(given.axes[sector].cos, given.axes[sector].sin);
}

// The y and z of the track.
fn predicted_point() -> vec2<f32> {
    return vec2(track_state.y, track_state.z);
}

fn position_variances() -> vec2<f32> {
    return vec2(track_state.var_y, track_state.var_z);
}
