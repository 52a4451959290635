// The cuts of confirmation for a point at this z.
fn region_at(z: f32) -> RegionCuts {
    return given.regions[u32(abs(z) > given.cuts.central_z)];
}

// The number of top hits that confirmation demands for a point.
fn tops_needed(r: f32, z: f32) -> u32 {
    let region = region_at(z);
    return select(region.tops_inside, region.tops_outside, r > region.radius);
}
