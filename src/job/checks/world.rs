//! Does the simulator's world hold the sensors?

use helixa_core::detector::Detector;

/// Returns a warning for each size of the world that the user has stated, and that the simulator must enlarge.
pub fn within_sensors(detector: &Detector, is_stated: impl Fn(&str) -> bool) -> Vec<String> {
    let world = &detector.description.world;
    let [radius, half_length] = extent(detector);
    let sizes = [("world.radius", world.radius, radius), ("world.half_length", world.half_length, half_length)];
    let warning = |(key, size, reach): (&str, Option<f64>, f64)| {
        let size = size.filter(|&size| size < reach && is_stated(key))?;
        Some(format!(
            "The setting `{key}` has no effect, because the sensors reach to {reach:.0} mm, which is beyond its {size} \
             mm, and the world always holds them. Raise it, or leave out the outer layers."
        ))
    };
    sizes.into_iter().filter_map(warning).collect()
}

/// Returns the largest radius and |z| of anything that measures, in mm.
pub fn extent(detector: &Detector) -> [f64; 2] {
    if let Some(tpc) = &detector.description.tpc {
        return [tpc.gas_radii()[1], tpc.drift_length];
    }
    let radius = detector.layers.iter().map(|layer| layer.r[1]).fold(0.0, f64::max);
    let half_length = detector.layers.iter().flat_map(|layer| layer.z).map(f64::abs).fold(0.0, f64::max);
    [radius, half_length]
}
