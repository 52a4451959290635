// The twin of merge/fit.rs. The first pass fits each piece, and the second the joined ones.

#import physics/helix.rs
#import physics/vectors.wgsl
#import tpc/chamber.rs
#import tpc/grid.wgsl
#import tpc/ray.rs
#import tpc/ray.wgsl

const FIRST_SPREAD: f32 = 0.2;
const FIRST_CURVATURE: f32 = 3e-4;
const FIRST_SAGITTA_MM: f32 = 6.0;
const TRUSTED_CLUSTERS: u32 = 6u;

fn member(piece: u32, index: u32) -> u32 {
    return piece_clusters_cluster(pieces_first(piece) + index);
}

fn sector_of(cluster: u32) -> u32 {
    return clusters_place(cluster) / given.chamber.rows % given.chamber.sectors_per_side;
}

fn pads_of(cluster: u32) -> PadRow {
    return given.pad_rows[clusters_place(cluster) % given.chamber.rows];
}

fn point_of(cluster: u32) -> vec2<f32> {
    return unpack(row_grids_row(clusters_place(cluster)), clusters_packed(cluster));
}

fn seen_from(frame: u32, cluster: u32) -> vec3<f32> {
    let own = given.axes[sector_of(cluster)];
    let rotation = rotate(vec2(own.cos, own.sin), vec2(given.axes[frame].cos, -given.axes[frame].sin));
    return vec3(rotate(rotation, vec2(pads_of(cluster).x, point_of(cluster).x)), point_of(cluster).y);
}

fn start_fit(innermost: u32, outermost: u32) {
    let last = member(outermost, pieces_n_hits(outermost) - 1u);
    let sector = sector_of(last);
    let bottom = seen_from(sector, member(innermost, 0u));
    let middle = seen_from(sector, member(innermost, select(pieces_n_hits(innermost) - 1u, pieces_n_hits(innermost) / 2u, innermost == outermost)));
    let top = seen_from(sector, last);
    let whole = top - bottom;
    let chord = length(whole.xy);
    let lever = length((middle - bottom).xy) * length((top - middle).xy);
    let bend = half_curvature((middle - bottom).xy, (top - middle).xy, whole.xy);
    let sine = clamp(bend * chord, -1.0, 1.0);
    let tangent = rotate(vec2(sqrt(1.0 - sine * sine), sine), whole.xy / chord);
    let qopt_spread = (FIRST_CURVATURE + 2.0 * FIRST_SAGITTA_MM / lever) / abs(given.chamber.turn);
    ray = Ray_new(sector, top, tangent.y, whole.z / (chord * arc_over_chord(sine)), 2.0 * bend / given.chamber.turn, FIRST_SPREAD, qopt_spread);
    gas = Ray_gas(&ray, given.merging.mass2);
}

fn filter_cluster(cluster: u32) {
    let sector = sector_of(cluster);
    let sectors = given.chamber.sectors_per_side;
    var can_turn = true;
    while (ray.sector != sector && can_turn) { can_turn = Ray_rotate(&ray, select(-1.0, 1.0, 2u * ((sector + sectors - ray.sector) % sectors) < sectors)); }
    let own_variances = Ray_cluster_variances(&ray, pads_of(cluster));
    if (can_turn && Ray_step(&ray, gas, pads_of(cluster).x)) {
        let weights = 1.0 / (own_variances + vec2(ray.var_y, ray.var_z));
        let residuals = point_of(cluster) - vec2(ray.y, ray.z);
        if (ray.n_fitted < TRUSTED_CLUSTERS || dot(residuals * residuals, weights) <= given.merging.outlier_chi2) { Ray_update(&ray, residuals, weights); }
    }
}

#kernel FIT
fn fit_pieces(piece: u32) {
    if (!filling()) { set_joins(piece, Join(NONE, NONE, 0u)); }
    if (joins_inner(piece) != NONE) { return; }
    var outermost = piece;
    var n_hits = pieces_n_hits(piece);
    while (joins_outer(outermost) != NONE) {
        outermost = joins_outer(outermost);
        n_hits += pieces_n_hits(outermost);
    }
    if (filling()) { set_joins_n_hits(piece, n_hits); }
    if (filling() && outermost == piece) { return; }
    start_fit(piece, outermost);
    for (var part = outermost; part != NONE; part = joins_inner(part)) {
        for (var index = pieces_n_hits(part); index > 0u; index--) { filter_cluster(member(part, index - 1u)); }
    }
    set_rays(piece, ray);
}
