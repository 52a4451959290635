// What the shared code asks of the hits on layers.

#import planar/detector.wgsl
#import planar/geometry.rs

fn position_of_hit(row: u32) -> vec3<f32> {
    return vec3(hits_x(row), hits_y(row), hits_z(row));
}

fn LineHits_line_hit(row: u32) -> LineHit {
    return hit_on_layer(position_of_hit(row), vec2(hits_sigma_u(row), hits_sigma_v(row)), hits_layer(row), hits_module(row));
}

fn LineHits_hit_time(row: u32) -> vec2<f32> {
    return vec2(hit_times_t(row), hit_times_sigma_t(row) * hit_times_sigma_t(row));
}
