fn mark_head(hit: u32) {
    set_head_places_is_head(hit, u32(strands_n_hits(hit) != 0u));
}
