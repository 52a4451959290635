#kernel CLEAN
fn clean_links(cluster: u32) {
    let own = neighbours_row(cluster);
    let is_linked = own.up != NONE;
    set_chains_up(cluster, select(NONE, own.up, is_linked && neighbours_down(own.up) == cluster));
    set_chains_down(cluster, select(NONE, own.down, is_linked && neighbours_up(own.down) == cluster));
}

#kernel START
fn mark_start_hit(cluster: u32) {
    var count = 1u;
    for (var next = chains_up(cluster); next != NONE && chains_down(cluster) == NONE; next = chains_up(next)) { count++; }
    set_chains_length(cluster, select(0u, count, count >= MIN_CHAIN));
}
