//! What the types and functions of `std` and `glam` are called in WGSL. Add to these tables as the maths needs more.

use std::f64::consts;

/// The WGSL file with those methods of `glam` that WGSL lacks. `use glam::...` imports it.
pub(super) const VECTORS: &str = "physics/vectors.wgsl";

pub(super) fn type_named(name: &str) -> Option<&'static str> {
    Some(match name {
        "bool" => "bool",
        "f32" => "f32",
        "i32" => "i32",
        "u32" | "usize" => "u32",
        "Vec2" => "vec2<f32>",
        "Vec3" | "Vec3A" => "vec3<f32>",
        "Mat2" => "mat2x2<f32>",
        "Mat3A" => "mat3x3<f32>",
        _ => return None,
    })
}

pub(super) fn constant(path: &str) -> Option<String> {
    Some(match path {
        "std::f32::consts::FRAC_PI_2" => consts::FRAC_PI_2.to_string(),
        "std::f32::consts::PI" => consts::PI.to_string(),
        "std::f32::consts::TAU" => consts::TAU.to_string(),
        "std::f32::consts::LN_2" => consts::LN_2.to_string(),
        "std::f32::consts::LN_10" => consts::LN_10.to_string(),
        "std::f32::consts::LOG2_E" => consts::LOG2_E.to_string(),
        "Mat2::IDENTITY" => "mat2x2(1.0, 0.0, 0.0, 1.0)".to_owned(),
        "Vec3::Z" => "vec3(0.0, 0.0, 1.0)".to_owned(),
        "u32::MAX" => format!("{}u", u32::MAX),
        _ => format!("{}()", type_named(path.strip_suffix("::ZERO")?)?),
    })
}

pub(super) fn constructor(owner: &str, function: &str) -> Option<&'static str> {
    if (owner, function) == ("f32", "from_bits") {
        return Some("bitcast<f32>");
    }
    if (owner, function) == ("crate", "cast::towards_zero") {
        return Some("i32");
    }
    type_named(owner).filter(|_| matches!(function, "new" | "from" | "from_cols" | "splat"))
}

/// The name of a variable. In WGSL it would hide a built-in function of the same name, and some words are reserved.
pub(super) fn variable(name: &str) -> String {
    const BUILT_IN: [&str; 9] = ["cross", "distance", "floor", "length", "log", "max", "min", "select", "step"];
    const RESERVED: [&str; 12] = [
        "active", "class", "common", "filter", "from", "layout", "module", "pass", "set", "shared", "smooth", "target",
    ];
    if BUILT_IN.contains(&name) || RESERVED.contains(&name) { format!("{name}_") } else { name.to_owned() }
}

/// The text that selects a field.
pub(super) fn field(name: &str) -> String {
    match ["x_axis", "y_axis", "z_axis"].iter().position(|axis| *axis == name) {
        Some(column) => format!("[{column}]"),
        None => format!(".{name}"),
    }
}

/// `arguments` begins with the receiver.
pub(super) fn method(name: &str, arguments: &[String]) -> Option<String> {
    let function = match name {
        "abs" | "ceil" | "clamp" | "exp" | "floor" | "max" | "min" | "sqrt" => name,
        "cross" | "determinant" | "dot" | "length" | "normalize" | "transpose" => name,
        "to_bits" => "bitcast<u32>",
        "count_ones" => "countOneBits",
        "trailing_zeros" => "countTrailingZeros",
        "extend" => "vec3",
        // WGSL's integers always wrap.
        "wrapping_add" => return Some(format!("({} + {})", arguments[0], arguments[1])),
        "wrapping_sub" => return Some(format!("({} - {})", arguments[0], arguments[1])),
        "wrapping_mul" => return Some(format!("({} * {})", arguments[0], arguments[1])),
        "cos" | "sin" => name,
        "ln" => "log",
        // The prelude has this one.
        "is_finite" => name,
        // `VECTORS` has these.
        "length_squared" | "perp" | "perp_dot" | "rotate" | "to_angle" => name,
        "recip" => return Some(format!("(1.0 / {})", arguments[0])),
        "xy" | "truncate" => return Some(format!("{}.xy", arguments[0])),
        _ => return None,
    };
    Some(format!("{function}({})", arguments.join(", ")))
}
