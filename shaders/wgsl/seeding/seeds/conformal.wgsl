// A doublet in the plane where every circle through the middle point is a line.
struct Mapped { u: f32, v: f32, inverse_chord: f32, cot: f32, var_cot: f32 }

// `side` is -1 for a bottom and 1 for a top.
fn conformal(middle: SpacePoint, other: u32, side: f32) -> Mapped {
    let gap = vec2(space_points_x(other) - middle.x, space_points_y(other) - middle.y);
    let outward = vec2(middle.x, middle.y) / middle.r;
    let inverse2 = 1.0 / dot(gap, gap);
    let inverse_chord = sqrt(inverse2);
    let cot = (space_points_z(other) - middle.z) * side * inverse_chord;
    let variance = middle.var_z + space_points_var_z(other) + cot * cot * (middle.var_r + space_points_var_r(other));
    return Mapped(dot(gap, outward) * inverse2, (gap.y * outward.x - gap.x * outward.y) * inverse2, inverse_chord, cot, variance * inverse2);
}
