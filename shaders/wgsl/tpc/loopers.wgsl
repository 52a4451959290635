// The twin of systems/src/tpc/loopers.rs, which explains the method and its cuts.

#import physics/constants.rs
#import physics/vectors.wgsl
#import tpc/constants.rs
#import tpc/merge/slopes.wgsl

struct LegHelix { centre: vec2<f32>, radius: f32, z_per_radian: f32, from_centre: vec2<f32>, z: f32 }

fn helix_of(piece: u32) -> LegHelix {
    let sector = sector_states_sector(piece);
    let axis = vec2(given.axes[sector].cos, given.axes[sector].sin);
    let position = rotate(axis, vec2(sector_states_x(piece), sector_states_y(piece)));
    let tangent = rotate(axis, vec2(sector_states_cos(piece), sector_states_sin(piece)));
    let signed_radius = 1.0 / (given.chamber.turn * sector_states_qopt(piece));
    let from_centre = perp(tangent) * -signed_radius;
    let z_per_radian = sector_states_cot(piece) * signed_radius;
    return LegHelix(position - from_centre, abs(signed_radius), z_per_radian, from_centre, sector_states_z(piece));
}

// This avoids the radius, which is infinite for a straight track.
fn can_loop(piece: u32) -> bool {
    let curvature = given.chamber.turn * sector_states_qopt(piece);
    return joins_n_hits(piece) != 0u && abs(curvature) * given.cuts.max_radius > 1.0;
}

fn z_at(helix: LegHelix, from_centre: vec2<f32>) -> f32 {
    let angle = to_angle(vec2(dot(helix.from_centre, from_centre), perp_dot(helix.from_centre, from_centre)));
    return helix.z + helix.z_per_radian * angle;
}

fn passes_beam(helix: LegHelix) -> bool {
    return abs(length(helix.centre) - helix.radius) <= given.cuts.max_d0;
}

fn z_from_beam_spot(helix: LegHelix) -> f32 {
    return abs(z_at(helix, -helix.centre) - given.cuts.beam_z);
}

fn is_later_leg_of(leg: LegHelix, earlier: LegHelix) -> bool {
    let cuts = given.cuts;
    let max_difference = cuts.tolerance * leg.radius;
    let is_alike = length_squared(leg.centre - earlier.centre) <= max_difference * max_difference
        && abs(leg.radius - earlier.radius) <= max_difference
        && leg.z_per_radian * earlier.z_per_radian > 0.0
        && abs(earlier.z - cuts.beam_z) < abs(leg.z - cuts.beam_z);
    if (!is_alike) { return false; }
    let pitch = TAU * abs(earlier.z_per_radian);
    let turns = (leg.z - z_at(earlier, leg.from_centre)) / pitch;
    let z_miss = abs(turns - round(turns)) * pitch;
    let max_z_miss = LEG_PITCH_TOLERANCE * cuts.tolerance * pitch + LEG_Z_MARGIN_MM;
    return abs(turns) <= MAX_TURNS_BETWEEN_LEGS && z_miss <= max_z_miss;
}

#kernel LEGS
fn mark_later_leg(row: u32) {
    let piece = by_slope_source(row);
    if (!can_loop(piece)) { return; }
    let helix = helix_of(piece);
    if (passes_beam(helix)) {
        set_legs_is_later(piece, u32(z_from_beam_spot(helix) > given.cuts.max_z_from_beam_spot));
        return;
    }
    let event = by_slope_event(row);
    if (has_stopped(event)) { return; }
    let slope = by_slope_slope(row);
    let slope_window = LEG_SLOPE_TOLERANCE * given.cuts.tolerance * (1.0 + slope);
    let end = first_with_slope(event, slope + slope_window);
    var is_later = false;
    for (var other = first_with_slope(event, slope - slope_window); other < end && !is_later; other++) {
        is_later = can_loop(by_slope_source(other)) && is_later_leg_of(helix, helix_of(by_slope_source(other)));
    }
    set_legs_is_later(piece, u32(is_later));
}
