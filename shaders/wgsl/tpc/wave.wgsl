const ROW_STEP: u32 = 2u;

fn takes(wave: Wave, chain_length: u32, row: u32) -> bool {
    let reaches = row <= wave.last_start && row + ROW_STEP * chain_length > wave.first_end;
    return reaches && chain_length >= wave.min_length && ((wave.parities >> (row % 2u)) & 1u) == 1u;
}

fn mark_wave(cluster: u32) {
    let row = clusters_place(cluster) % given.chamber.rows;
    var is_taken = takes(given.waves[given.turn.number], chains_length(cluster), row);
    for (var earlier = 0u; earlier < given.turn.number && is_taken; earlier++) { is_taken = !takes(given.waves[earlier], chains_length(cluster), row); }
    set_owners_flag(cluster, u32(is_taken));
    set_owners_claim(cluster, 0u);
}
