// The twin of systems/src/vertexing/secondary_vertices/cpu.rs.

#import vertexing/perigee.rs
#import vertexing/perigee.wgsl
#import vertexing/point_fit.rs
#import vertexing/points.wgsl
#import vertexing/secondary_vertices/event.rs
#import vertexing/secondary_vertices/gather.rs
#import vertexing/secondary_vertices/pairs.rs

var<private> own_event: u32;

fn DecayEvent_first_track() -> u32 { return tracks_begin(own_event); }
fn DecayEvent_end_of_tracks() -> u32 { return tracks_end(own_event); }
fn DecayEvent_first_primary() -> u32 { return vertices_begin(own_event); }
fn DecayEvent_end_of_primaries() -> u32 { return vertices_end(own_event); }
fn DecayEvent_primary(row: u32) -> FittedPoint { return primary_at(row); }
fn DecayEvent_primary_tracks(row: u32) -> f32 { return f32(vertices_ndof(row) + 1u); }
fn DecayEvent_perigee(row: u32) -> Perigee { return perigee_of(row); }
fn DecayEvent_charge(row: u32) -> i32 { return tracks_charge(row); }
fn DecayEvent_apartness(row: u32) -> f32 { return decay_tracks_apartness(row); }
fn DecayEvent_first_arc(row: u32) -> f32 { return decay_tracks_first_arc(row); }
fn DecayEvent_v0_partner(row: u32) -> u32 { return decay_tracks_v0_partner(row); }
fn DecayEvent_pair_partner(row: u32) -> u32 { return decay_tracks_partner(row); }
fn DecayEvent_joined(row: u32) -> u32 { return decay_tracks_joined(row); }

fn DecayEvent_pairing(row: u32) -> Pairing {
    let kept = decay_tracks_row(row);
    let covariance = Symmetric(vec3(kept.var_x, kept.var_y, kept.var_z), vec3(kept.cov_xy, kept.cov_xz, kept.cov_yz));
    return Pairing(kept.partner, kept.cost, FittedPoint(vec3(kept.x, kept.y, kept.z), covariance, kept.chi2));
}

fn DecayEvent_distance_to_material(radius: f32, z: f32) -> f32 {
    let point = vec2(radius, z);
    var least = 1e9;
    for (var index = 0u; index < given.cuts.boxes; index++) {
        let part = given.material[index];
        least = min(least, length(point - clamp(point, vec2(part.min_r, part.min_z), vec2(part.max_r, part.max_z))));
    }
    return least;
}

fn keep_pairing(row: u32, pairing: Pairing) {
    let point = pairing.point;
    set_decay_tracks_cost(row, pairing.cost);
    set_decay_tracks_chi2(row, point.chi2);
    set_decay_tracks_x(row, point.position.x);
    set_decay_tracks_y(row, point.position.y);
    set_decay_tracks_z(row, point.position.z);
    set_decay_tracks_var_x(row, point.covariance.diagonal.x);
    set_decay_tracks_var_y(row, point.covariance.diagonal.y);
    set_decay_tracks_var_z(row, point.covariance.diagonal.z);
    set_decay_tracks_cov_xy(row, point.covariance.mixed.x);
    set_decay_tracks_cov_xz(row, point.covariance.mixed.y);
    set_decay_tracks_cov_yz(row, point.covariance.mixed.z);
}

// The first pass seeks V0s, and the second pairs the other tracks.
#kernel PAIR
fn pair_track(row: u32) {
    own_event = tracks_event(row);
    let seeks_v0 = !filling();
    let pairing = best_pairing(given.beam, given.cuts, row, seeks_v0);
    if (seeks_v0) { set_decay_tracks_v0_partner(row, pairing.partner); } else { set_decay_tracks_partner(row, pairing.partner); }
    if (pairing.partner != NO_ROW) { keep_pairing(row, pairing); }
}

#kernel JOIN
fn join_pair(row: u32) {
    own_event = tracks_event(row);
    set_decay_tracks_joined(row, pair_to_join(given.cuts, row));
}

#kernel FIT
fn fit_decay(row: u32) {
    own_event = tracks_event(row);
    let found = decay_of(given.beam, given.cuts, row);
    if (!filling()) {
        set_decay_tracks_vertices(row, min(found.tracks, 1u));
        set_decay_tracks_members(row, found.tracks);
    } else if (decay_tracks_vertices(row) != 0u) {
        let place = decay_tracks_first_vertex(row);
        let position = found.point.position + vec3(given.beam.x, given.beam.y, 0.0);
        let variances = found.point.covariance.diagonal;
        let mixed = found.point.covariance.mixed;
        set_secondary_vertices(place, SecondaryVertex(
            place - secondary_vertices_begin(own_event), position.x, position.y, position.z, found.point.chi2, found.mass,
            found.tracks, found.pdg, select(i32(found.primary - vertices_begin(own_event)), -1, found.primary == NO_ROW),
            found.momentum.x, found.momentum.y, found.momentum.z,
            variances.x, variances.y, variances.z, mixed.x, mixed.y, mixed.z,
        ));
    }
}

#kernel LIST
fn list_members(row: u32) {
    if (decay_tracks_members(row) == 0u) { return; }
    let event = decay_tracks_event(row);
    let vertex_id = decay_tracks_first_vertex(row) - secondary_vertices_begin(event);
    var place = decay_tracks_first_member(row);
    for (var member = decay_tracks_begin(event); member < decay_tracks_end(event); member++) {
        if (decay_tracks_joined(member) == row) {
            set_secondary_tracks(place, SecondaryTrack(vertex_id, member - decay_tracks_begin(event)));
            place++;
        }
    }
}
