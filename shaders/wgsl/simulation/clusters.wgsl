// Makes the clusters, and puts them in read-out order: by event, by readout element, and then by position.

#import simulation/apparatus.wgsl
#import simulation/digitise.rs

// Sorting and merging are quadratic in the clusters of one module or pad row. The CPU is quicker with more than this.
const MOST_CLUSTERS_ON_ELEMENT: u32 = 16384u;

fn Deposits_add_deposit(unplaced: Deposit) {
    var deposit = unplaced;
    deposit.slot = atomicAdd(&elements_words[elements_count_at(elements_begin(deposit.event) + deposit.element)], 1u);
    if (deposit.slot == MOST_CLUSTERS_ON_ELEMENT) { leave_to_cpu(); }
    set_deposits(append_deposits(1u), deposit);
}

#kernel DIGITISE_CROSSINGS
fn digitise_crossings(row: u32) {
    digitise(sensor_crossings_row(row), row);
}

#kernel GATHER_CLUSTERS
fn gather_clusters(row: u32) {
    let deposit = deposits_row(row);
    let low = footprint_of(deposit).low;
    let place = elements_first(elements_begin(deposit.event) + deposit.element) + deposit.slot;
    set_unsorted_clusters(place, UnsortedCluster(row, ordered_bits(low.y), ordered_bits(low.x), deposit.tie_break));
}

fn comes_before(other: u32, row: u32, cluster: UnsortedCluster) -> bool {
    let key_y = unsorted_clusters_key_y(other);
    if (key_y != cluster.key_y) { return key_y < cluster.key_y; }
    let key_x = unsorted_clusters_key_x(other);
    if (key_x != cluster.key_x) { return key_x < cluster.key_x; }
    let tie_break = unsorted_clusters_tie_break(other);
    return select(tie_break < cluster.tie_break, other < row, tie_break == cluster.tie_break);
}

#kernel RANK_CLUSTERS
fn rank_clusters(row: u32) {
    let cluster = unsorted_clusters_row(row);
    let deposit = deposits_row(cluster.deposit);
    let first = row - deposit.slot;
    let end = first + elements_count(elements_begin(deposit.event) + deposit.element);
    var place = first;
    for (var other = first; other < end; other++) { place += u32(comes_before(other, row, cluster)); }
    let box = footprint_of(deposit);
    set_sorted_clusters(place, SortedCluster(
        cluster.deposit, end, box.low.x, box.low.y, box.high.x, box.high.y, place, place, 0u, 0u, 0u, 0u,
    ));
}
