// The twin of systems/src/vertexing/vertices/fit.rs, which explains the fit and the split.
// An invocation changes only the tracks of one cluster, so no two of them write the same row.

#import vertexing/vertices/constants.rs

// The boundary between two halves, in mm from the vertex, and the chi2 of the distance between their means.
struct Halves { exist: bool, boundary: f32, separation: f32 }

fn cluster_extent(root: u32) -> vec2<u32> {
    let event = sorted_tracks_event(root);
    var first = root;
    for (var row = root; row > sorted_tracks_begin(event); row--) {
        if (sorted_tracks_z(first) - sorted_tracks_z(row - 1u) > given.cuts.max_distance) { break; }
        if (sorted_tracks_cluster(row - 1u) == root) { first = row - 1u; }
    }
    var last = root;
    for (var row = root + 1u; row < sorted_tracks_end(event); row++) {
        if (sorted_tracks_z(row) - sorted_tracks_z(last) > given.cuts.max_distance) { break; }
        if (sorted_tracks_cluster(row) == root) { last = row; }
    }
    return vec2(first, last + 1u);
}

fn fit_vertex(vertex: u32, extent: vec2<u32>, outlier_chi2: f32) {
    let origin = sorted_tracks_z(vertex);
    var weight = 0.0;
    var moment = 0.0;
    for (var row = extent.x; row < extent.y; row++) {
        if (sorted_tracks_vertex(row) != vertex) { continue; }
        weight += 1.0 / sorted_tracks_variance(row);
        moment += (sorted_tracks_z(row) - origin) / sorted_tracks_variance(row);
    }
    let mean = moment / weight;

    var chi2 = 0.0;
    var n_tracks = 0u;
    var sum_pt2 = 0.0;
    for (var row = extent.x; row < extent.y; row++) {
        if (sorted_tracks_vertex(row) != vertex) { continue; }
        let residual = sorted_tracks_z(row) - origin - mean;
        let track_chi2 = residual * residual / sorted_tracks_variance(row);
        if (track_chi2 > outlier_chi2) {
            set_sorted_tracks_vertex(row, NONE);
        } else {
            chi2 += track_chi2;
            n_tracks++;
            sum_pt2 += sorted_tracks_pt2(row);
        }
    }

    let ndof = max(n_tracks, 1u) - 1u;
    let scaled_weight = weight * f32(ndof) / chi2;
    // On a GPU, a division by zero need not give infinity.
    if (ndof > 0u && chi2 > 0.0 && is_finite(scaled_weight)) { weight = scaled_weight; }
    let is_vertex = u32(n_tracks > 0u);
    set_vertex_fits(vertex, VertexFit(is_vertex, 0u, extent.x, extent.y, origin + mean, weight, chi2, ndof, sum_pt2));
}

fn may_be_two_vertices(fit: VertexFit) -> bool {
    return fit.is_vertex != 0u
        && fit.ndof >= given.cuts.split_min_ndof
        && fit.chi2 >= given.cuts.split_chi2 * f32(fit.ndof);
}

fn two_means(vertex: u32, fit: VertexFit) -> Halves {
    var halves = Halves(true, 0.0, 0.0);
    var previous_n_upper = NONE;
    for (var iteration = 0u; iteration < MAX_SPLIT_ROUNDS; iteration++) {
        var weights = vec2(0.0);
        var moments = vec2(0.0);
        var n_upper = 0u;
        for (var row = fit.from_row; row < fit.to_row; row++) {
            if (sorted_tracks_vertex(row) != vertex) { continue; }
            let offset = sorted_tracks_z(row) - fit.z;
            let side = vec2(f32(offset < halves.boundary), f32(offset >= halves.boundary));
            weights += side / sorted_tracks_variance(row);
            moments += side * offset / sorted_tracks_variance(row);
            n_upper += u32(offset >= halves.boundary);
        }
        if (n_upper == previous_n_upper) { break; }
        if (any(weights == vec2(0.0))) { return Halves(); }
        let means = moments / weights;
        halves.boundary = 0.5 * (means.x + means.y);
        halves.separation = (means.y - means.x) * (means.y - means.x) / (1.0 / weights.x + 1.0 / weights.y);
        previous_n_upper = n_upper;
    }
    return halves;
}

#kernel FIT
fn fit_cluster(row: u32) {
    if (sorted_tracks_cluster(row) == row) {
        fit_vertex(row, cluster_extent(row), given.cuts.outlier_chi2);
    } else {
        set_vertex_fits_is_vertex(row, 0u);
    }
}

#kernel SPLIT
fn split_cluster(root: u32) {
    if (sorted_tracks_cluster(root) != root) { return; }
    let fit = vertex_fits_row(root);
    if (!may_be_two_vertices(fit)) { return; }
    let halves = two_means(root, fit);
    if (!halves.exist || halves.separation < given.cuts.split_min_separation) { return; }
    // Both halves have tracks, so the cluster has a row besides its root.
    var upper_vertex = fit.to_row - 1u;
    while (upper_vertex == root || sorted_tracks_cluster(upper_vertex) != root) { upper_vertex--; }
    set_vertex_fits(upper_vertex, fit);
    for (var row = fit.from_row; row < fit.to_row; row++) {
        if (sorted_tracks_vertex(row) == root && sorted_tracks_z(row) - fit.z >= halves.boundary) {
            set_sorted_tracks_vertex(row, upper_vertex);
        }
    }
}

#kernel REFIT
fn refit_vertex(vertex: u32) {
    if (vertex_fits_is_vertex(vertex) == 0u) { return; }
    let extent = vec2(vertex_fits_from_row(vertex), vertex_fits_to_row(vertex));
    fit_vertex(vertex, extent, given.cuts.final_outlier_chi2);
}
