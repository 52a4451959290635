// The coordinate in which a surface extends.
fn along_surface(surface: Surface, r: f32, z: f32) -> f32 {
    return select(r, z, surface.is_tube != 0u);
}

fn row_at(surface: Surface, along: f32) -> u32 {
    return u32(clamp((along - surface.low) * surface.rows_per_mm, 0.0, f32(surface.rows) - 1.0));
}
