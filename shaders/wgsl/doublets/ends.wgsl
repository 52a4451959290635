fn pack_end(row: u32) {
    set_doublet_ends(row, End(points_r(row), points_z(row), f32(points_phi(row)), points_size(row)));
}
