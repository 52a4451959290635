// The twin of ray.rs, which explains the method.

#import physics/kalman/highland.wgsl
#import physics/vectors.wgsl

const MAX_SIN: f32 = 0.985;
const TYPICAL_PATH_MM: f32 = 1500.0;
const GAS_STRAGGLING: f32 = 0.5;
const POSITION_VARIANCE: f32 = 100.0;
// A cluster's errors stop growing at these.
const MAX_ERROR_SIN: f32 = 0.95;
const MAX_ERROR_SLOPE: f32 = 3.0;

struct Gas { var_phi: f32, var_cot: f32, var_qopt: f32, qopt_gain: f32 }

// The track that this invocation works on.
var<private> ray: Ray;
var<private> gas: Gas;

fn start_ray(sector: u32, point: vec3<f32>, sine: f32, cot: f32, qopt: f32, spread: f32, qopt_spread: f32) {
    let bounded = clamp(sine, -MAX_SIN, MAX_SIN);
    ray = Ray(
        sector, point.x, point.y, point.z, bounded, sqrt(1.0 - bounded * bounded), cot, qopt,
        POSITION_VARIANCE, 0.0, 0.0, spread * spread, 0.0, qopt_spread * qopt_spread,
        POSITION_VARIANCE, 0.0, spread * spread * (1.0 + cot * cot), 0.0, 0u,
    );
}

fn renew_gas(mass2: f32) {
    let secant2 = 1.0 + ray.cot * ray.cot;
    let inverse_p2 = ray.qopt * ray.qopt / secant2;
    let material = given.chamber.gas * sqrt(secant2);
    let inverse_beta2 = 1.0 + mass2 * inverse_p2;
    let angle2 = highland2(material * TYPICAL_PATH_MM) * (1.0 / TYPICAL_PATH_MM) * inverse_p2 * inverse_beta2;
    let loss = min(given.chamber.gas_loss * material * inverse_beta2 * sqrt(inverse_beta2 * inverse_p2), 0.3 / TYPICAL_PATH_MM);
    let qopt_gain = ray.qopt * loss;
    let tilt = ray.qopt * ray.cot;
    let var_qopt = angle2 * tilt * tilt + GAS_STRAGGLING * GAS_STRAGGLING * TYPICAL_PATH_MM * qopt_gain * qopt_gain;
    gas = Gas(angle2 * secant2, angle2 * secant2 * secant2, var_qopt, qopt_gain);
}

fn step_ray(x: f32) -> bool {
    let stride = x - ray.x;
    let by_qopt = given.chamber.turn * stride;
    let sine = ray.sin + by_qopt * ray.qopt;
    if (!(is_finite(sine) && abs(sine) <= MAX_SIN)) { return false; }
    let cosine = sqrt(1.0 - sine * sine);
    let sines = ray.sin + sine;
    let product = ray.cos * cosine;
    let inverse = 1.0 / ((ray.cos + cosine) * product);
    let reach = stride * inverse * product;
    let turned2 = (sine - ray.sin) * (sine - ray.sin) + (cosine - ray.cos) * (cosine - ray.cos);
    let arc = 2.0 * reach * (1.0 - turned2 * (1.0 / 12.0));
    let y_by_sin = stride * inverse * (1.0 + ray.sin * sine + product);
    let y_by_qopt = by_qopt * reach * (1.0 + sines * sine * inverse * ray.cos);

    let noise = gas.var_phi * abs(arc) * product;
    let with_y = ray.var_y + y_by_sin * ray.cov_y_sin + y_by_qopt * ray.cov_y_qopt;
    let with_sin = ray.cov_y_sin + y_by_sin * ray.var_sin + y_by_qopt * ray.cov_sin_qopt;
    ray.cov_y_qopt += y_by_sin * ray.cov_sin_qopt + y_by_qopt * ray.var_qopt;
    ray.var_y = with_y + y_by_sin * with_sin + y_by_qopt * ray.cov_y_qopt + noise * y_by_sin * y_by_sin * (1.0 / 3.0);
    ray.cov_y_sin = with_sin + by_qopt * ray.cov_y_qopt + 0.5 * noise * y_by_sin;
    ray.var_sin += by_qopt * (2.0 * ray.cov_sin_qopt + by_qopt * ray.var_qopt) + noise;
    ray.cov_sin_qopt += by_qopt * ray.var_qopt;
    ray.var_qopt += gas.var_qopt * abs(arc);
    ray.var_z += arc * (2.0 * ray.cov_z_cot + arc * (ray.var_cot + gas.var_cot * abs(arc) * (1.0 / 3.0)));
    ray.cov_z_cot += arc * (ray.var_cot + 0.5 * gas.var_cot * abs(arc));
    ray.var_cot += gas.var_cot * abs(arc);
    ray.x = x;
    ray.y += reach * sines;
    ray.z += ray.cot * arc;
    ray.sin = sine;
    ray.cos = cosine;
    ray.qopt += gas.qopt_gain * arc;
    return true;
}

fn rotate_ray(way: f32) -> bool {
    let rotation = vec2(given.chamber.cos_step, -way * given.chamber.sin_step);
    let point = rotated(rotation, vec2(ray.x, ray.y));
    let tangent = rotated(rotation, vec2(ray.cos, ray.sin));
    if (!(abs(tangent.y) <= MAX_SIN && tangent.x > 0.0)) { return false; }
    let of_y = ray.cos / tangent.x;
    let of_sin = tangent.x / ray.cos;
    ray.var_y = ray.var_y * of_y * of_y;
    ray.cov_y_qopt *= of_y;
    ray.var_sin = ray.var_sin * of_sin * of_sin;
    ray.cov_sin_qopt *= of_sin;
    ray.x = point.x;
    ray.y = point.y;
    ray.cos = tangent.x;
    ray.sin = tangent.y;
    ray.sector = (ray.sector + select(given.chamber.sectors_per_side - 1u, 1u, way > 0.0)) % given.chamber.sectors_per_side;
    return true;
}

fn cluster_variances(row: PadRow) -> vec2<f32> {
    let sin2 = min(ray.sin * ray.sin, MAX_ERROR_SIN * MAX_ERROR_SIN);
    let slope2 = min(ray.cot * ray.cot, MAX_ERROR_SLOPE * MAX_ERROR_SLOPE);
    let drift = abs(1.0 - abs(ray.z) * given.chamber.inverse_drift_length);
    return vec2(sin2, slope2) * (row.angular / (1.0 - sin2)) + vec2(row.diffusion_y, row.diffusion_z) * drift + row.base;
}

fn update_ray(residuals: vec2<f32>, weights: vec2<f32>) {
    let gain = vec3(ray.var_y, ray.cov_y_sin, ray.cov_y_qopt) * weights.x;
    ray.y += gain.x * residuals.x;
    ray.sin = clamp(ray.sin + gain.y * residuals.x, -MAX_SIN, MAX_SIN);
    ray.cos = sqrt(1.0 - ray.sin * ray.sin);
    ray.qopt += gain.z * residuals.x;
    ray.var_qopt -= gain.z * ray.cov_y_qopt;
    ray.cov_sin_qopt -= gain.y * ray.cov_y_qopt;
    ray.var_sin -= gain.y * ray.cov_y_sin;
    ray.var_y *= 1.0 - gain.x;
    ray.cov_y_sin *= 1.0 - gain.x;
    ray.cov_y_qopt *= 1.0 - gain.x;
    let gain_z = vec2(ray.var_z, ray.cov_z_cot) * weights.y;
    ray.z += gain_z.x * residuals.y;
    ray.cot += gain_z.y * residuals.y;
    ray.var_cot -= gain_z.y * ray.cov_z_cot;
    ray.var_z *= 1.0 - gain_z.x;
    ray.cov_z_cot *= 1.0 - gain_z.x;
    ray.chi2 += dot(residuals * residuals, weights);
    ray.n_fitted++;
}
