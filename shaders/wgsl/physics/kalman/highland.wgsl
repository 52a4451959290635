const HIGHLAND_GEV: f32 = 0.0136;
const HIGHLAND_LOG: f32 = 0.038;

// The squared scattering angle times p^2 of a fast particle in so many radiation lengths.
fn highland2(material: f32) -> f32 {
    let width = HIGHLAND_GEV * (1.0 + HIGHLAND_LOG * log(max(material, 1e-6)));
    return width * width * material;
}
