// The twin of `DeadPatches::cover`.

#import physics/dead_patch.rs

fn is_at_dead_module(first: u32, end: u32, point: vec2<f32>, along: f32, margin: f32) -> bool {
    var is_found = false;
    for (var row = first; row < end; row++) {
        let dead = dead_patches_row(row);
        let is_across = is_in_sector(point, vec2(dead.towards_x, dead.towards_y), dead.half_width, margin);
        is_found |= along > dead.low - margin && along < dead.high + margin && is_across;
    }
    return is_found;
}
