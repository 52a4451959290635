// The twin of systems/src/tpc/cleaner.rs.

#import tpc/constants.rs

#kernel CLEAN
fn clean_links(cluster: u32) {
    let links = neighbours_row(cluster);
    let is_linked = links.up != NONE;
    set_chains_up(cluster, select(NONE, links.up, is_linked && neighbours_down(links.up) == cluster));
    set_chains_down(cluster, select(NONE, links.down, is_linked && neighbours_up(links.down) == cluster));
}

#kernel START
fn mark_start_hit(cluster: u32) {
    var count = 1u;
    for (var next = chains_up(cluster); next != NONE && chains_down(cluster) == NONE; next = chains_up(next)) {
        count++;
    }
    set_chains_length(cluster, select(0u, count, count >= MIN_CHAIN_LENGTH));
}
