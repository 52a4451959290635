// Also clears the marks of the point's doublets. Its neighbours may clear the same words.
fn pack_joint(row: u32) {
    let own = doublets_by_hit_row(row);
    let cuts = given.layers[points_layer_key(row) % given.cuts.layers];
    set_joints(row, Joint(
        points_r(row), points_z(row), own.first, own.count, points_x(row), points_y(row), cuts.tolerance2, cuts.max_d0,
    ));
    set_cells_by_hit_count(row, 0u);
    for (var word = own.first >> 5u; (word << 5u) < own.first + own.count; word++) { linked_store(word, 0u); }
}
