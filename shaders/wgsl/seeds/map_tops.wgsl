// Floats above zero order as their bits do. Most tops set no record, and so need no atomic.
fn raise(at: u32, value: f32) {
    if (bitcast<u32>(value) > middles_load(at)) { atomicMax(&middles_words[at], bitcast<u32>(value)); }
}

fn map_top(row: u32) {
    let middle = tops_middle(row);
    let mapped = conformal(space_points_row(middle), tops_unsorted_point(row), 1.0);
    set_tops_key(row, ordered_bits(mapped.cot + 0.0));
    raise(middles_var_cot_at(middle), mapped.var_cot);
    raise(middles_inverse_chord_at(middle), mapped.inverse_chord);
    raise(middles_cot_at(middle), abs(mapped.cot));
}
