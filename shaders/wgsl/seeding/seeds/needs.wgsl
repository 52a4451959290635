fn need_at(z: f32) -> Need {
    return given.needs[u32(abs(z) > given.cuts.central_z)];
}

// The top hits that confirmation demands for a point.
fn tops_needed(r: f32, z: f32) -> u32 {
    let need = need_at(z);
    return select(need.tops_inside, need.tops_outside, r > need.radius);
}
