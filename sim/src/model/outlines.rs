//! The outlines of trapezoids and annuli.

use glam::Vec2;
use helixa_core::detector::{Detector, Readout, Shape, Sides};
use helixa_shaders::simulation::apparatus::Outline;
use helixa_shaders::simulation::maths::ENDLESS;

use super::Model;

impl Model {
    /// A detector of rectangles gets none.
    pub(super) fn add_outlines(&mut self, detector: &Detector) {
        if detector.shapes.iter().any(|shape| *shape != Shape::Rectangle) {
            self.outlines = (0..detector.shapes.len()).map(|row| outline_of(detector, row)).collect();
            self.has_radial_strips = self.outlines.iter().any(|outline| outline.has_radial_strips != 0);
        }
    }
}

fn outline_of(detector: &Detector, row: usize) -> Outline {
    let (module, shape) = (detector.modules.row(row), detector.shapes[row]);
    let Sides { middle, normal, distance } = shape.sides(&module);
    let between_sides = Outline {
        focus: Vec2::new(middle, 0.0),
        side_normal: normal,
        side_distance: distance,
        radii: Vec2::new(0.0, ENDLESS),
        ..Outline::default()
    };
    let Shape::Annulus(annulus) = shape else { return between_sides };
    let has_strips = detector.layers[module.layer as usize].sensor.readout == Readout::Strips;
    Outline {
        focus: annulus.focus,
        arc_center: annulus.arc_center,
        radii: annulus.radii.into(),
        has_radial_strips: has_strips.into(),
        ..between_sides
    }
}
