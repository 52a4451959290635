// The twin of loopers.rs, which explains the method.

#import physics/constants.rs
#import physics/vectors.wgsl
#import tpc/slopes.wgsl

const MAX_TURNS: f32 = 2.2;
const Z_MARGIN_MM: f32 = 30.0;

struct Coil { centre: vec2<f32>, radius: f32, climb: f32, from_centre: vec2<f32>, z: f32 }

fn coil_of(piece: u32) -> Coil {
    let axis = vec2(given.axes[rays_sector(piece)].cos, given.axes[rays_sector(piece)].sin);
    let signed_radius = 1.0 / (given.chamber.turn * rays_qopt(piece));
    let from_centre = perp(rotate(axis, vec2(rays_cos(piece), rays_sin(piece)))) * -signed_radius;
    let centre = rotate(axis, vec2(rays_x(piece), rays_y(piece))) - from_centre;
    return Coil(centre, abs(signed_radius), rays_cot(piece) * signed_radius, from_centre, rays_z(piece));
}

fn can_loop(piece: u32) -> bool {
    return joins_n_hits(piece) != 0u && abs(given.chamber.turn * rays_qopt(piece)) * given.looping.max_radius > 1.0;
}

fn z_at(coil: Coil, from_centre: vec2<f32>) -> f32 {
    return coil.z + coil.climb * to_angle(vec2(dot(coil.from_centre, from_centre), perp_dot(coil.from_centre, from_centre)));
}

fn follows(own: Coil, other: Coil) -> bool {
    let looping = given.looping;
    let slack = looping.tolerance * own.radius;
    let is_alike = dot(own.centre - other.centre, own.centre - other.centre) <= slack * slack
        && abs(own.radius - other.radius) <= slack
        && own.climb * other.climb > 0.0
        && abs(other.z - looping.beam_z) < abs(own.z - looping.beam_z);
    if (!is_alike) { return false; }
    let pitch = TAU * abs(other.climb);
    let turns = (own.z - z_at(other, own.from_centre)) / pitch;
    return abs(turns) <= MAX_TURNS && abs(turns - round(turns)) * pitch <= 0.5 * looping.tolerance * pitch + Z_MARGIN_MM;
}

#kernel LEGS
fn mark_later_leg(row: u32) {
    let piece = by_slope_source(row);
    if (!can_loop(piece)) { return; }
    let own = coil_of(piece);
    let looping = given.looping;
    if (abs(length(own.centre) - own.radius) <= looping.max_d0) {
        set_legs_is_later(piece, u32(abs(z_at(own, -own.centre) - looping.beam_z) > looping.z_reach));
        return;
    }
    let event = by_slope_event(row);
    if (has_stopped(event)) { return; }
    let slope = by_slope_slope(row);
    let reach = 0.2 * looping.tolerance * (1.0 + slope);
    let end = first_with_slope(event, slope + reach);
    var is_later = false;
    for (var other = first_with_slope(event, slope - reach); other < end && !is_later; other++) {
        is_later = can_loop(by_slope_source(other)) && follows(own, coil_of(by_slope_source(other)));
    }
    set_legs_is_later(piece, u32(is_later));
}
