#import physics/kalman/medium.wgsl
#import physics/kalman/state.rs
#import physics/vectors.wgsl
#import schedule/allowance.wgsl
#import tpc/ray.rs
#import tpc/ray.wgsl
#import tpc/slopes.wgsl

const GAP_COST: f32 = 0.1;
const ROUGH_SIGMAS: f32 = 5.0;
const ROUGH_SLOPE: f32 = 0.02;
const ROUGH_QOPT_SHARE: f32 = 0.2;
const NO_MATCH: f32 = 1e30;
const MAX_TURN_BETWEEN: f32 = 3.0;
const MAX_MISS_MM: f32 = 200.0;

// The chi2 between a state and that of a longer piece, once that has moved there through the gas.
fn mismatch(longer: u32, own: State, is_outer: bool) -> f32 {
    state = Ray_state(rays_row(longer), vec2(0.0));
    let arc = State_arc_to(&state, own.position.xy);
    let miss = abs(state.position.z + state.cot * arc - own.position.z);
    if (!((arc < 0.0) == is_outer && abs(arc * State_curvature(&state)) < MAX_TURN_BETWEEN && miss < MAX_MISS_MM)) { return NO_MATCH; }
    State_advance(&state, 0.5 * arc);
    State_pass(&state, given.chamber.gas * abs(arc) * sqrt(1.0 + state.cot * state.cot), given.chamber.gas_loss, sign(arc));
    for (var again = 0u; again < 2u; again++) { State_advance(&state, State_arc_to(&state, own.position.xy)); }
    let gap = own.position - state.position;
    let across = vec3(State_local(&state, gap.xy).y, perp_dot(state.tangent, own.tangent), own.qopt - state.qopt);
    let sum = own.transverse + state.transverse;
    let cofactors = mat3x3(cross(sum[1], sum[2]), cross(sum[2], sum[0]), cross(sum[0], sum[1]));
    let along = vec2(gap.z, own.cot - state.cot);
    let errors = vec3(own.var_z + state.var_z, own.cov_z_cot + state.cov_z_cot, own.var_cot + state.var_cot);
    let along_chi2 = dot(along.xxy * along.xyy, vec3(errors.z, -2.0 * errors.y, errors.x)) / (errors.x * errors.z - errors.y * errors.y);
    let chi2 = dot(across, across * cofactors) / dot(sum[2], cofactors[2]) + along_chi2;
    return select(NO_MATCH, chi2, is_finite(chi2) && chi2 >= 0.0 && dot(state.tangent, own.tangent) > 0.0);
}

// `best` is a partner with the offer to it.
fn make_offer(inner: u32, outer: u32, best: vec2<u32>) {
    if (best.y == NONE) { return; }
    atomicMin(&offers_words[offers_outer_best_at(inner)], best.y);
    atomicMin(&offers_words[offers_inner_best_at(outer)], best.y);
}

#kernel OFFER
fn offer_piece(row: u32) {
    let event = by_slope_event(row);
    let own = by_slope_row(row);
    let own_ray = rays_row(own.source);
    let own_state = Ray_state(own_ray, vec2(0.0));
    let slope_reach = ROUGH_SIGMAS * sqrt(own_ray.var_cot) + ROUGH_SLOPE * (1.0 + own.slope);
    let qopt_reach = ROUGH_SIGMAS * sqrt(own_ray.var_qopt) + ROUGH_QOPT_SHARE * abs(own.qopt);
    var inwards = vec2(NONE);
    var outwards = vec2(NONE);
    let first = first_with_slope(event, own.slope - slope_reach);
    let end = select(first_with_slope(event, own.slope + slope_reach), first, has_stopped(event));
    var tests = end - first;
    for (var place = first; place < end; place++) {
        let other = by_slope_row(place);
        let is_outer = other.first_row > own.last_row;
        let is_longer = other.n_hits > own.n_hits || (other.n_hits == own.n_hits && other.source > own.source);
        let is_apart = is_outer || other.last_row < own.first_row;
        if (!(abs(other.qopt - own.qopt) <= qopt_reach && is_apart && is_longer && abs(rays_cot(other.source) - own_ray.cot) <= slope_reach)) { continue; }
        let chi2 = mismatch(other.source, own_state, is_outer);
        tests += TESTS_PER_CHI2;
        if (chi2 > given.merging.max_chi2) { continue; }
        let gap = select(own.first_row - other.last_row, other.first_row - own.last_row, is_outer);
        let offer = (u32(8.0 * (chi2 + GAP_COST * f32(gap))) << PIECE_BITS) | (own.source - rays_begin(event));
        let best = select(inwards, outwards, is_outer);
        if (offer < best.y || (offer == best.y && other.source < best.x)) {
            if (is_outer) { outwards = vec2(other.source, offer); } else { inwards = vec2(other.source, offer); }
        }
    }
    if (is_costly(tests) && !spend(event, tests)) {
        inwards = vec2(NONE);
        outwards = vec2(NONE);
    }
    set_offers_inner(own.source, inwards.x);
    set_offers_inner_offer(own.source, inwards.y);
    set_offers_outer(own.source, outwards.x);
    set_offers_outer_offer(own.source, outwards.y);
    make_offer(inwards.x, own.source, inwards);
    make_offer(own.source, outwards.x, outwards);
}

fn join_if_best(inner: u32, outer: u32, offer: u32) {
    if (offer != NONE && offers_outer_best(inner) == offer && offers_inner_best(outer) == offer) {
        set_joins_outer(inner, outer);
        set_joins_inner(outer, inner);
    }
}

#kernel JOIN
fn join_pieces(piece: u32) {
    let own = offers_row(piece);
    join_if_best(own.inner, piece, own.inner_offer);
    join_if_best(piece, own.outer, own.outer_offer);
}
