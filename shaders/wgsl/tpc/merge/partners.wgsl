// The twin of systems/src/tpc/merge/partners.rs and join.rs, which explain the cuts and the offers.

#import physics/kalman/medium.wgsl
#import physics/kalman/state.rs
#import physics/vectors.wgsl
#import schedule/allowance.wgsl
#import tpc/constants.rs
#import tpc/merge/constants.rs
#import tpc/merge/slopes.wgsl
#import tpc/sector_state.rs
#import tpc/sector_state.wgsl

// A longer piece, and the offer that is made to it. Both are NONE if there is no such piece.
struct Partner { piece: u32, offer: u32 }

// The chi2 of the offset, the azimuth and q/pT between `shorter` and `state`.
fn transverse_chi2(shorter: State) -> f32 {
    let offset = State_local(&state, (shorter.position - state.position).xy).y;
    let difference = vec3(offset, perp_dot(state.tangent, shorter.tangent), shorter.qopt - state.qopt);
    let sum = shorter.transverse + state.transverse;
    let cofactors = mat3x3(cross(sum[1], sum[2]), cross(sum[2], sum[0]), cross(sum[0], sum[1]));
    return dot(difference, difference * cofactors) / dot(sum[2], cofactors[2]);
}

// The chi2 of z and cot(theta) between `shorter` and `state`.
fn longitudinal_chi2(shorter: State) -> f32 {
    let difference = vec2(shorter.position.z - state.position.z, shorter.cot - state.cot);
    let var_z = shorter.var_z + state.var_z;
    let cov_z_cot = shorter.cov_z_cot + state.cov_z_cot;
    let var_cot = shorter.var_cot + state.var_cot;
    let products = difference.xxy * difference.xyy;
    return dot(products, vec3(var_cot, -2.0 * cov_z_cot, var_z)) / (var_z * var_cot - cov_z_cot * cov_z_cot);
}

// Moves the state of a longer piece through the gas to that of a shorter one, and returns the chi2 between them.
fn matching_chi2(longer: u32, shorter: State, is_outer: bool) -> f32 {
    state = SectorState_to_global(sector_states_row(longer), vec2(0.0));
    let arc = State_arc_to(&state, shorter.position.xy);
    let turn = abs(arc * State_curvature(&state));
    let z_miss = abs(state.position.z + state.cot * arc - shorter.position.z);
    let is_reachable = (arc < 0.0) == is_outer && turn < MAX_TURN_BETWEEN_PIECES && z_miss < MAX_Z_MISS_MM;
    if (!is_reachable) { return NO_MATCH; }
    State_advance(&state, 0.5 * arc);
    let material = given.chamber.gas * abs(arc) * sqrt(1.0 + state.cot * state.cot);
    State_pass(&state, material, given.chamber.gas_loss, sign(arc));
    for (var approach = 0u; approach < APPROACH_STEPS; approach++) {
        State_advance(&state, State_arc_to(&state, shorter.position.xy));
    }
    let chi2 = transverse_chi2(shorter) + longitudinal_chi2(shorter);
    return select(NO_MATCH, chi2, is_finite(chi2) && chi2 >= 0.0 && dot(state.tangent, shorter.tangent) > 0.0);
}

fn encode_offer(chi2: f32, gap_rows: u32, piece_in_event: u32) -> u32 {
    let cost = u32(COST_STEPS_PER_CHI2 * (chi2 + CHI2_PER_GAP_ROW * f32(gap_rows)));
    return (cost << PIECE_BITS) | piece_in_event;
}

fn better_partner(best: Partner, other: Partner) -> Partner {
    if (other.offer < best.offer || (other.offer == best.offer && other.piece < best.piece)) { return other; }
    return best;
}

fn make_offer(inner: u32, outer: u32, offer: u32) {
    if (offer == NONE) { return; }
    atomicMin(&offers_words[offers_outer_best_at(inner)], offer);
    atomicMin(&offers_words[offers_inner_best_at(outer)], offer);
}

#kernel OFFER
fn offer_piece(row: u32) {
    let event = by_slope_event(row);
    let piece = by_slope_row(row);
    let fit = sector_states_row(piece.source);
    let piece_state = SectorState_to_global(fit, vec2(0.0));
    let slope_window = PRESELECTION_SIGMAS * sqrt(fit.var_cot) + SLOPE_MARGIN * (1.0 + piece.slope);
    let qopt_window = PRESELECTION_SIGMAS * sqrt(fit.var_qopt) + QOPT_MARGIN * abs(piece.qopt);
    let first = first_with_slope(event, piece.slope - slope_window);
    let end = select(first_with_slope(event, piece.slope + slope_window), first, has_stopped(event));
    var inner = Partner(NONE, NONE);
    var outer = Partner(NONE, NONE);
    var tests = end - first;
    for (var other_row = first; other_row < end; other_row++) {
        let other = by_slope_row(other_row);
        let is_outer = other.first_row > piece.last_row;
        let is_apart = is_outer || other.last_row < piece.first_row;
        let is_longer = other.n_hits > piece.n_hits || (other.n_hits == piece.n_hits && other.source > piece.source);
        let is_preselected = abs(other.qopt - piece.qopt) <= qopt_window && is_apart && is_longer
            && abs(sector_states_cot(other.source) - fit.cot) <= slope_window;
        if (!is_preselected) { continue; }
        let chi2 = matching_chi2(other.source, piece_state, is_outer);
        tests += TESTS_PER_CHI2;
        if (chi2 > given.cuts.max_chi2) { continue; }
        let gap_rows = select(piece.first_row - other.last_row, other.first_row - piece.last_row, is_outer);
        let partner = Partner(other.source, encode_offer(chi2, gap_rows, piece.source - sector_states_begin(event)));
        if (is_outer) { outer = better_partner(outer, partner); } else { inner = better_partner(inner, partner); }
    }
    if (is_costly(tests) && !spend(event, tests)) {
        inner = Partner(NONE, NONE);
        outer = Partner(NONE, NONE);
    }
    set_offers_inner(piece.source, inner.piece);
    set_offers_inner_offer(piece.source, inner.offer);
    set_offers_outer(piece.source, outer.piece);
    set_offers_outer_offer(piece.source, outer.offer);
    make_offer(inner.piece, piece.source, inner.offer);
    make_offer(piece.source, outer.piece, outer.offer);
}

fn join_if_best(inner: u32, outer: u32, offer: u32) {
    if (offer != NONE && offers_outer_best(inner) == offer && offers_inner_best(outer) == offer) {
        set_joins_outer(inner, outer);
        set_joins_inner(outer, inner);
    }
}

#kernel JOIN
fn join_pieces(piece: u32) {
    let made = offers_row(piece);
    join_if_best(made.inner, piece, made.inner_offer);
    join_if_best(piece, made.outer, made.outer_offer);
}
