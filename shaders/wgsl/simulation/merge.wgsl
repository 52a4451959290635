// Joins clusters that touch into groups, and makes a hit of each group and a row of truth of each cluster.
//
// The groups are trees in which each cluster points to an earlier one. Whatever the order of the lanes, the root is
// therefore the group's first cluster.

#import simulation/apparatus.wgsl
#import simulation/digitise.rs
#import simulation/history.rs
#import simulation/maths.rs
#import simulation/timing.rs

fn find_root(start: u32) -> u32 {
    var row = NOTHING;
    var parent = start;
    while (parent != row) {
        row = parent;
        parent = sorted_clusters_root(row);
    }
    return row;
}

fn unite(first: u32, second: u32) {
    var roots = vec2(find_root(first), find_root(second));
    while (roots.x != roots.y) {
        let earlier = min(roots.x, roots.y);
        let later = max(roots.x, roots.y);
        // Another lane may have given the later root a parent meanwhile, which must then be joined too.
        let its_parent = atomicMin(&sorted_clusters_words[sorted_clusters_root_at(later)], earlier);
        roots = vec2(find_root(earlier), find_root(its_parent));
    }
}

#kernel JOIN_CLUSTERS
fn join_clusters(row: u32) {
    let low_x = sorted_clusters_low_x(row);
    let high = vec2(sorted_clusters_high_x(row), sorted_clusters_high_y(row));
    var end = sorted_clusters_element_end(row);
    for (var other = row + 1u; other < end; other++) {
        if (sorted_clusters_low_y(other) >= high.y) {
            end = other;
        } else if (sorted_clusters_low_x(other) < high.x && low_x < sorted_clusters_high_x(other)) {
            unite(row, other);
        }
    }
}

#kernel COUNT_MEMBERS
fn count_members(row: u32) {
    let root = find_root(row);
    set_sorted_clusters_root(row, root);
    set_sorted_clusters_is_hit(row, u32(root == row));
    atomicAdd(&sorted_clusters_words[sorted_clusters_members_at(root)], 1u);
    atomicMax(&sorted_clusters_words[sorted_clusters_last_member_at(root)], row);
}

fn merged_group(root: u32) -> Deposit {
    var sum = deposits_row(sorted_clusters_deposit(root));
    let last = sorted_clusters_last_member(root);
    for (var member = root + 1u; member <= last; member++) {
        if (sorted_clusters_root(member) == root) { sum = merged(sum, deposits_row(sorted_clusters_deposit(member))); }
    }
    return sum;
}

fn hit_id_of(root: u32, event: u32) -> u32 {
    return sorted_clusters_hit(root) - sorted_clusters_hit(sorted_clusters_begin(event));
}

#kernel WRITE_MODULE_HITS
fn write_module_hits(row: u32) {
    if (sorted_clusters_is_hit(row) == 0u) { return; }
    let cluster = merged_group(row);
    let hit = module_hit(cluster);
    let at = hit.position;
    set_hits(sorted_clusters_hit(row), Hit(at.x, at.y, at.z, hit.sigma.x, hit.sigma.y, cluster.element, hit.layer, hit.size_v));
    set_hit_extras_size_u(sorted_clusters_hit(row), hit.size_u);
    set_hit_ids_hit_id(sorted_clusters_hit(row), hit_id_of(row, cluster.event));
}

fn arrival_of(deposit: Deposit) -> f32 {
    if (deposit.crossing == NOTHING) { return noise_time(deposit); }
    let crossing = sensor_crossings_row(deposit.crossing);
    return collisions_t(collisions_begin(deposit.event) + births_row(crossing.particle).collision) + crossing.time;
}

#kernel WRITE_HIT_TIMES
fn write_hit_times(row: u32) {
    if (sorted_clusters_is_hit(row) == 0u) { return; }
    let first = deposits_row(sorted_clusters_deposit(row));
    var arrival = arrival_of(first);
    for (var member = row + 1u; member <= sorted_clusters_last_member(row); member++) {
        if (sorted_clusters_root(member) == row) {
            arrival = min(arrival, arrival_of(deposits_row(sorted_clusters_deposit(member))));
        }
    }
    let time = measured_time(first, arrival);
    set_hit_times(sorted_clusters_hit(row), HitTime(time.x, time.y));
}

#kernel WRITE_PAD_HITS
fn write_pad_hits(row: u32) {
    if (sorted_clusters_is_hit(row) == 0u) { return; }
    let cluster = merged_group(row);
    let rows = given.gas.rows;
    let hit = TpcHit(cluster.element / rows, cluster.element % rows, cluster.measured.x, cluster.measured.y);
    set_tpc_hits(sorted_clusters_hit(row), hit);
    set_hit_ids_hit_id(sorted_clusters_hit(row), hit_id_of(row, cluster.event));
}

#kernel WRITE_TRUTH
fn write_truth(row: u32) {
    let root = sorted_clusters_root(row);
    var place = sorted_clusters_first_truth(root);
    for (var earlier = root; earlier < row; earlier++) { place += u32(sorted_clusters_root(earlier) == root); }
    let deposit = deposits_row(sorted_clusters_deposit(row));
    var crossing = Crossing();
    var particle_id = 0u;
    if (deposit.crossing == NOTHING) {
        crossing.position = noise_position(deposit);
    } else {
        crossing = sensor_crossings_row(deposit.crossing);
        particle_id = births_row(crossing.particle).id;
    }
    let at = crossing.position;
    let momentum = crossing.momentum;
    set_truth(place, TruthRow(
        hit_id_of(root, deposit.event), particle_id, crossing.index, at.x, at.y, at.z,
        momentum.x, momentum.y, momentum.z, crossing.leg,
    ));
    set_arrival_times_time(place, crossing.time);
}
