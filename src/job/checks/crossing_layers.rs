//! Do the modules of two layers cut through each other?

use helixa_core::detector::Detector;

/// Returns a warning about the first two layers that cross.
pub fn first_pair(detector: &Detector) -> Option<String> {
    let (pair, point) = detector.crossing_layers()?;
    let [first, second] = pair.map(|index| &detector.layers[index].name);
    Some(format!(
        "The modules of layers {first} and {second} cut through each other, as at r = {:.1}, z = {:.1} mm. No such \
         detector can be built, and tracks there cross the layers out of order. Move the layers apart, or reduce their \
         `tilt`, their `lean` or the size of their modules.",
        point.truncate().length(),
        point.z
    ))
}
