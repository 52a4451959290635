// The twin of `error_axes` in sensors.rs.
fn error_axes(hit: u32, is_barrel: bool) -> array<vec3<f32>, 2> {
    let place = vec2(hits_x(hit), hits_y(hit));
    let outward = select(vec2(1.0, 0.0), place / length(place), dot(place, place) > 0.0);
    var u = vec3(-outward.y, outward.x, 0.0);
    var v = select(vec3(outward, 0.0), vec3(0.0, 0.0, 1.0), is_barrel);
    let row = hits_module(hit);
    if (row < modules_rows()) {
        u = vec3(modules_u_x(row), modules_u_y(row), modules_u_z(row));
        v = vec3(modules_v_x(row), modules_v_y(row), modules_v_z(row));
        if (modules_has_radial_strips(row) != 0u) {
            let center = vec3(modules_center_x(row), modules_center_y(row), modules_center_z(row));
            let offset = vec3(place, hits_z(hit)) - center;
            let ray = vec2(dot(offset, u) - modules_focus_u(row), dot(offset, v) - modules_focus_v(row));
            let strip = select(vec2(0.0, 1.0), ray / length(ray), dot(ray, ray) > 0.0);
            let across = strip.y * u - strip.x * v;
            v = strip.x * u + strip.y * v;
            u = across;
        }
    }
    return array(u * hits_sigma_u(hit), v * hits_sigma_v(hit));
}
