// A doublet in the plane where every circle through the middle point is a line. doublets.rs derives the map.
struct MappedDoublet { u: f32, v: f32, inverse_chord: f32, cot: f32, var_cot: f32 }

// `side` is BOTTOM_SIDE or TOP_SIDE.
fn conformal_map(middle: SpacePoint, other: u32, side: f32) -> MappedDoublet {
    let chord = vec2(space_points_x(other) - middle.x, space_points_y(other) - middle.y);
    let outward = vec2(middle.x, middle.y) / middle.r;
    let inverse_chord2 = 1.0 / dot(chord, chord);
    let inverse_chord = sqrt(inverse_chord2);
    let u = dot(chord, outward) * inverse_chord2;
    let v = (chord.y * outward.x - chord.x * outward.y) * inverse_chord2;
    let cot = (space_points_z(other) - middle.z) * side * inverse_chord;
    let var_dr = middle.var_r + space_points_var_r(other);
    let var_dz = middle.var_z + space_points_var_z(other);
    return MappedDoublet(u, v, inverse_chord, cot, (var_dz + cot * cot * var_dr) * inverse_chord2);
}
