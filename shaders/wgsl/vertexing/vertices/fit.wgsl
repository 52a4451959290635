// The twin of vertices/fit.rs. An invocation changes only the tracks of its own cluster.

const MAX_SPLIT_ROUNDS: u32 = 20u;

fn cluster_extent(root: u32) -> vec2<u32> {
    let event = line_event(root);
    var first = root;
    for (var row = root; row > line_begin(event); row--) {
        if (line_z(first) - line_z(row - 1u) > given.finder.max_distance) { break; }
        if (line_cluster(row - 1u) == root) { first = row - 1u; }
    }
    var last = root;
    for (var row = root + 1u; row < line_end(event); row++) {
        if (line_z(row) - line_z(last) > given.finder.max_distance) { break; }
        if (line_cluster(row) == root) { last = row; }
    }
    return vec2(first, last + 1u);
}

fn fit_site(home: u32, extent: vec2<u32>, outlier_chi2: f32) {
    let origin = line_z(home);
    var weight = 0.0;
    var moment = 0.0;
    for (var row = extent.x; row < extent.y; row++) {
        if (line_vertex(row) != home) { continue; }
        weight += 1.0 / line_variance(row);
        moment += (line_z(row) - origin) / line_variance(row);
    }
    let mean = moment / weight;
    var chi2 = 0.0;
    var tracks = 0u;
    var sum_pt2 = 0.0;
    for (var row = extent.x; row < extent.y; row++) {
        if (line_vertex(row) != home) { continue; }
        let residual = line_z(row) - origin - mean;
        let own_chi2 = residual * residual / line_variance(row);
        if (own_chi2 > outlier_chi2) {
            set_line_vertex(row, NONE);
        } else {
            chi2 += own_chi2;
            tracks++;
            sum_pt2 += line_pt2(row);
        }
    }
    let ndof = max(tracks, 1u) - 1u;
    let scaled = weight * f32(ndof) / chi2;
    if (ndof > 0u && chi2 > 0.0 && is_finite(scaled)) { weight = scaled; }
    set_sites(home, Site(u32(tracks > 0u), 0u, extent.x, extent.y, origin + mean, weight, chi2, ndof, sum_pt2));
}

#kernel FIT
fn fit_cluster(row: u32) {
    if (line_cluster(row) == row) {
        fit_site(row, cluster_extent(row), given.finder.outlier_chi2);
    } else {
        set_sites_is_vertex(row, 0u);
    }
}

#kernel SPLIT
fn split_cluster(root: u32) {
    if (line_cluster(root) != root) { return; }
    let site = sites_row(root);
    let is_suspect = site.ndof >= given.finder.split_min_ndof && site.chi2 >= given.finder.split_chi2 * f32(site.ndof);
    if (site.is_vertex == 0u || !is_suspect) { return; }
    var boundary = 0.0;
    var separation = 0.0;
    var last_upper = NONE;
    for (var round = 0u; round < MAX_SPLIT_ROUNDS; round++) {
        var weights = vec2(0.0);
        var moments = vec2(0.0);
        var upper = 0u;
        for (var row = site.from_row; row < site.to_row; row++) {
            if (line_vertex(row) != root) { continue; }
            let x = line_z(row) - site.z;
            let side = vec2(f32(x < boundary), f32(x >= boundary));
            weights += side / line_variance(row);
            moments += side * x / line_variance(row);
            upper += u32(x >= boundary);
        }
        if (upper == last_upper) { break; }
        if (any(weights == vec2(0.0))) { return; }
        let means = moments / weights;
        boundary = 0.5 * (means.x + means.y);
        last_upper = upper;
        separation = (means.y - means.x) * (means.y - means.x) / (1.0 / weights.x + 1.0 / weights.y);
    }
    if (separation < given.finder.split_min_separation) { return; }
    var home = site.to_row - 1u;
    while (home == root || line_cluster(home) != root) { home--; }
    set_sites(home, site);
    for (var row = site.from_row; row < site.to_row; row++) {
        if (line_vertex(row) == root && line_z(row) - site.z >= boundary) { set_line_vertex(row, home); }
    }
}

#kernel REFIT
fn refit_vertex(home: u32) {
    if (sites_is_vertex(home) == 0u) { return; }
    fit_site(home, vec2(sites_from_row(home), sites_to_row(home)), given.finder.final_outlier_chi2);
}
