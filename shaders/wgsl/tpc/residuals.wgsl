// The twin of systems/src/tpc/residuals.rs.

#import tpc/residuals.rs
#import tpc/sector_state.rs
#import tpc/sector_state.wgsl
#import tpc/start.rs
#import vertexing/first_hit.wgsl

var<private> first_hit_of_event: u32;

// Each of these takes a row of `track_hits`.
fn hit_at(row: u32) -> u32 { return first_hit_of_event + track_hits_hit(row); }
fn sector_at(row: u32) -> u32 { return tpc_hits_sector(hit_at(row)) % given.chamber.sectors_per_side; }
fn pad_row_at(row: u32) -> u32 { return tpc_hits_row_(hit_at(row)); }
fn point_at(row: u32) -> vec2<f32> { return vec2(tpc_hits_y(hit_at(row)), tpc_hits_z(hit_at(row))); }

fn position_at(sector: u32, row: u32) -> vec3<f32> {
    return in_sector(sector, sector_at(row), vec3(given.pad_rows[pad_row_at(row)].x, point_at(row)));
}

var<private> cluster_variances: vec2<f32>;

// Takes the filter past one cluster, and returns its state there from before the update.
fn pass_cluster(row: u32) -> SectorState {
    let pads = given.pad_rows[pad_row_at(row)];
    if (!SectorState_rotate_to(&track_state, sector_at(row))) { return SectorState(); }
    if (!SectorState_step(&track_state, gas, pads.x)) { return SectorState(); }
    let predicted = track_state;
    cluster_variances = SectorState_cluster_variances(&track_state, pads);
    SectorState_take_cluster(&track_state, point_at(row), cluster_variances, given.cuts.outlier_chi2);
    return predicted;
}

#kernel RESIDUALS
fn find_residuals(track: u32) {
    let event = tracks_event(track);
    first_hit_of_event = tpc_hits_begin(event);
    let first = first_hit_of(track, event);
    let count = tracks_n_hits(track);
    let last = first + count - 1u;
    let sector = sector_at(last);
    track_state = helix_through(sector, position_at(sector, first), position_at(sector, first + count / 2u), position_at(sector, last));
    gas = SectorState_gas_effects(&track_state, given.cuts.mass2);
    for (var row = first + count; row > first; row--) {
        let from_outside = pass_cluster(row - 1u);
        set_inward_states(row - 1u, from_outside);
    }
    track_state = restarted(track_state);
    for (var row = first; row <= last; row++) {
        let from_inside = pass_cluster(row);
        let crossing = crossing_between(inward_states_row(row), from_inside);
        let offset = select(vec2(0.0), point_at(row) - crossing.point, crossing.is_known);
        let variances = select(vec2(0.0), crossing.variances + cluster_variances, crossing.is_known);
        set_probes(row, Probe(
            track - tracks_begin(event), track_hits_hit(row), pad_row_at(row), NONE, offset.x, offset.y, variances.x, variances.y,
            crossing.variances.x, crossing.variances.y, crossing.point.x, crossing.point.y, u32(crossing.is_known), 0u, 0u, 0u,
        ));
    }
}
