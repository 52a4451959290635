fn mark_wave(cluster: u32) {
    let wave = given.wave;
    let is_even = clusters_place(cluster) % given.chamber.rows % 2u == 0u;
    let lengths = select(vec2(wave.odd_from, wave.odd_below), vec2(wave.even_from, wave.even_below), is_even);
    set_owners_flag(cluster, u32(chains_length(cluster) >= lengths.x && chains_length(cluster) < lengths.y));
    set_owners_claim(cluster, 0u);
}
