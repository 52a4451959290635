// The twin of systems/src/tpc/merge/fit.rs. The first pass fits each piece, and the second fits the joined ones.

#import physics/helix.rs
#import physics/vectors.wgsl
#import tpc/grid/lookup.wgsl
#import tpc/merge/constants.rs
#import tpc/sector_state.rs
#import tpc/sector_state.wgsl

fn cluster_of_piece(piece: u32, index: u32) -> u32 {
    return piece_clusters_cluster(pieces_first(piece) + index);
}

fn position_in_sector(sector: u32, cluster: u32) -> vec3<f32> {
    let from_axis = given.axes[sector_of(cluster)];
    let to_axis = given.axes[sector];
    let rotation = rotate(vec2(from_axis.cos, from_axis.sin), vec2(to_axis.cos, -to_axis.sin));
    let point = point_of(cluster);
    return vec3(rotate(rotation, vec2(given.pad_rows[pad_row_of(cluster)].x, point.x)), point.y);
}

fn starting_state(innermost: u32, outermost: u32) -> SectorState {
    let last = cluster_of_piece(outermost, pieces_n_hits(outermost) - 1u);
    let middle_index = select(pieces_n_hits(innermost) - 1u, pieces_n_hits(innermost) / 2u, innermost == outermost);
    let sector = sector_of(last);
    let bottom = position_in_sector(sector, cluster_of_piece(innermost, 0u));
    let middle = position_in_sector(sector, cluster_of_piece(innermost, middle_index));
    let top = position_in_sector(sector, last);

    let first_chord = (middle - bottom).xy;
    let second_chord = (top - middle).xy;
    let chord = top - bottom;
    let chord_length = length(chord.xy);
    let bend = half_curvature(first_chord, second_chord, chord.xy);
    let sine = clamp(bend * chord_length, -1.0, 1.0);
    let tangent = rotate(vec2(sqrt(1.0 - sine * sine), sine), chord.xy / chord_length);
    let cot = chord.z / (chord_length * arc_over_chord(sine));
    let qopt = 2.0 * bend / given.chamber.turn;
    let lever2 = length(first_chord) * length(second_chord);
    let qopt_error = (START_CURVATURE_ERROR + 2.0 * START_SAGITTA_ERROR_MM / lever2) / abs(given.chamber.turn);
    return SectorState_new(sector, top, tangent.y, cot, qopt, START_ANGLE_ERROR, qopt_error);
}

fn rotate_to_sector(sector: u32) -> bool {
    let sectors = given.chamber.sectors_per_side;
    var can_rotate = true;
    while (track_state.sector != sector && can_rotate) {
        let steps_anticlockwise = (sector + sectors - track_state.sector) % sectors;
        can_rotate = SectorState_rotate(&track_state, select(-1.0, 1.0, 2u * steps_anticlockwise < sectors));
    }
    return can_rotate;
}

fn filter_cluster(cluster: u32) {
    let pads = given.pad_rows[pad_row_of(cluster)];
    let is_in_sector = rotate_to_sector(sector_of(cluster));
    let cluster_variances = SectorState_cluster_variances(&track_state, pads);
    if (is_in_sector && SectorState_step(&track_state, gas, pads.x)) {
        let weights = 1.0 / (cluster_variances + position_variances());
        let residuals = point_of(cluster) - predicted_point();
        if (track_state.n_fitted < TRUSTED_CLUSTERS || dot(residuals * residuals, weights) <= given.cuts.outlier_chi2) {
            SectorState_update(&track_state, residuals, weights);
        }
    }
}

#kernel FIT
fn fit_pieces(piece: u32) {
    let is_refit = filling();
    if (!is_refit) { set_joins(piece, Join(NONE, NONE, 0u)); }
    if (joins_inner(piece) != NONE) { return; }
    var outermost = piece;
    var n_hits = pieces_n_hits(piece);
    while (joins_outer(outermost) != NONE) {
        outermost = joins_outer(outermost);
        n_hits += pieces_n_hits(outermost);
    }
    if (is_refit) { set_joins_n_hits(piece, n_hits); }
    if (is_refit && outermost == piece) { return; }
    track_state = starting_state(piece, outermost);
    gas = SectorState_gas_effects(&track_state, given.cuts.mass2);
    for (var part = outermost; part != NONE; part = joins_inner(part)) {
        for (var index = pieces_n_hits(part); index > 0u; index--) {
            filter_cluster(cluster_of_piece(part, index - 1u));
        }
    }
    set_sector_states(piece, track_state);
}
