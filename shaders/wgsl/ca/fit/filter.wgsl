// The broken line's least-squares problem. systems/src/ca/fit/filter.rs explains the method.

#import ca/fit/constants.rs
#import physics/helix.rs

struct Filter { bends: f32, w: vec3<f32>, z: vec3<f32>, a: f32, b: f32, c: f32, chi2: f32 }
struct Solution { u: f32, m: f32, k: f32, uu: f32, um: f32, uk: f32, mm: f32, mk: f32, kk: f32 }

fn Filter_new(bends: f32) -> Filter {
    return Filter(bends, vec3(PRIOR_WEIGHT), vec3(0.0), 0.0, 0.0, 0.0, 0.0);
}

// Returns the square's new weight, and the factors `keep` and `take` of the CPU's `Rotation`.
fn Filter_rotate(known: f32, pivot: f32, weight: f32) -> vec3<f32> {
    let total = known + weight * pivot * pivot;
    return vec3(total, known / total, weight * pivot / total);
}

fn Filter_measure(f: Filter, offset: f32, weight: f32) -> Filter {
    let first = Filter_rotate(f.w.x, 1.0, weight);
    let after_first = offset - f.z.x;
    let second = Filter_rotate(f.w.y, -f.a, weight * first.y);
    let last_term = f.a * f.c - f.b;
    let after_second = after_first + f.a * f.z.y;
    let third = Filter_rotate(f.w.z, last_term, weight * first.y * second.y);
    let residual = after_second - last_term * f.z.z;
    return Filter(
        f.bends,
        vec3(first.x, second.x, third.x),
        vec3(first.y, second.y, third.y) * f.z
            + vec3(first.z, second.z, third.z) * vec3(offset, after_first, after_second),
        first.y * f.a,
        first.y * f.b,
        second.y * f.c - second.z * f.b,
        f.chi2 + weight * first.y * second.y * third.y * residual * residual,
    );
}

fn Filter_scatter(before: Filter, variance: f32) -> Filter {
    var f = before;
    let keep = 1.0 / (1.0 + variance * f.w.y);
    let lost = f.a * variance * f.w.y * keep;
    f.w.x /= 1.0 + f.w.x * f.a * f.a * variance * keep;
    f.w.y *= keep;
    f.b -= lost * f.c;
    f.z.x -= lost * f.z.y;
    f.a *= keep;
    return f;
}

fn Filter_step_back(before: Filter, distance: f32) -> Filter {
    var f = before;
    f.b -= f.bends * distance * (0.5 * distance + f.a);
    f.c -= f.bends * distance;
    f.a += distance;
    return f;
}

fn Filter_straggle(before: Filter, variance: f32) -> Filter {
    var f = before;
    let keep = 1.0 / (1.0 + variance * f.w.z);
    let lost = variance * f.w.z * keep;
    let left = variance * keep;
    f.w.z *= keep;

    let keep_slope = 1.0 / (1.0 + f.w.y * f.c * f.c * left);
    f.w.y *= keep_slope;
    let gain = left * f.w.y * f.c;
    f.z.y -= f.c * lost * f.z.z;
    f.c *= keep;

    f.w.x /= 1.0 + f.w.x * f.b * f.b * left * keep_slope;
    f.z.x -= f.b * (lost * f.z.z + gain * f.z.y);
    f.a -= f.b * gain;
    f.b *= keep - gain * f.c;
    return f;
}

fn Filter_deflect(before: Filter, distance: f32, second_derivative: f32) -> Filter {
    var f = before;
    f.z.x -= second_derivative * distance * (0.5 * distance + f.a);
    f.z.y -= second_derivative * distance;
    return f;
}

fn Filter_step_along(f: Filter, distance: f32, curvature: f32, swing: f32, bending: vec2<f32>) -> Filter {
    let angle2 = min(swing * distance * distance, MAX_SQUARED_TURN);
    let series = turn_series(angle2);
    let cosine = 1.0 - angle2 * series.x;
    let forward = distance * (1.0 - angle2 * series.y);
    let sideways = distance * distance * series.x;
    let turn = forward * (bending.x + bending.y) * 0.5;
    let shift = sideways * (bending.x + bending.y * 2.0) * (1.0 / 3.0) + f.a * turn;

    let second = vec4(-swing * forward, cosine, f.c - turn, f.z.y + curvature * (turn - forward));
    let first = vec4(
        cosine + f.a * second.x,
        forward + f.a * cosine,
        f.b - shift,
        f.z.x + curvature * (shift - sideways - f.a * forward),
    );
    let total = f.w.x * first.x * first.x + f.w.y * second.x * second.x;
    let kept = f.w.x / total;
    let upper = kept * first.x * first + f.w.y * second.x / total * second;
    let lower = first.x * second - second.x * first;
    let weights = vec3(total, f.w.y * kept, f.w.z);
    return Filter(f.bends, weights, vec3(upper.w, lower.w, f.z.z), upper.y, upper.z, lower.z, f.chi2);
}

fn Filter_solve(f: Filter) -> Solution {
    let k = f.z.z;
    let m = f.z.y - f.c * k;
    let v = vec3(1.0, 1.0, f.bends) / f.w;
    let u_by_k = f.a * f.c - f.b;
    return Solution(
        f.z.x - f.a * m - f.b * k, m, k,
        v.x + f.a * f.a * v.y + u_by_k * u_by_k * v.z, -(f.a * v.y + u_by_k * f.c * v.z), u_by_k * v.z,
        v.y + f.c * f.c * v.z, -f.c * v.z, v.z,
    );
}
