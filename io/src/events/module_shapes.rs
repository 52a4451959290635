//! The columns of a table of modules that give trapezoids and annuli their shapes.

use glam::Vec2;
use helixa_core::detector::{Annulus, Shape};

use crate::format::frame::Frame;

pub const NARROW_END: &str = "half_u_narrow";
/// A module is an annulus if its `outer_radius` is above 0. The last four of these columns may be left out.
pub const ANNULUS: [&str; 7] =
    ["inner_radius", "outer_radius", "half_angle", "focus_u", "focus_v", "arc_center_u", "arc_center_v"];

pub struct ShapeColumns<'a> {
    narrow_end: Option<&'a [f32]>,
    annulus: [Option<&'a [f32]>; 7],
}

impl<'a> ShapeColumns<'a> {
    /// `narrow_end` is the name that the table's layout has for [`NARROW_END`].
    pub fn of(frame: &'a Frame, narrow_end: &str) -> helixa_core::Result<Self> {
        let annulus = ANNULUS.map(|name| frame.optional_floats(name));
        if annulus.iter().any(Option::is_some) {
            ANNULUS[..3].iter().try_for_each(|name| frame.floats(name).map(drop))?;
        }
        Ok(Self { narrow_end: frame.optional_floats(narrow_end), annulus })
    }

    /// `half_u` is that of the row, in mm.
    pub fn shape(&self, row: usize, half_u: f32, mm_per_unit: f32) -> Result<Shape, String> {
        let length = |column: Option<&[f32]>| column.map(|column| mm_per_unit * column[row]);
        let [inner, outer, _, focus_u, focus_v, center_u, center_v] = self.annulus.map(length);
        let Some(outer) = outer.filter(|&outer| outer != 0.0) else {
            let half_u_narrow = length(self.narrow_end).unwrap_or(half_u);
            if half_u > 0.0 && !(0.0..=half_u).contains(&half_u_narrow) {
                return Err(format!("`{NARROW_END}` must be from 0 to `half_u`, which is that of the wide end"));
            }
            return Ok(Shape::tapering(half_u, half_u_narrow));
        };
        let inner = inner.unwrap_or_default();
        let half_angle = self.annulus[2].map_or(0.0, |column| column[row]);
        if !(0.0..outer).contains(&inner) || half_angle <= 0.0 {
            return Err("an annulus needs an `inner_radius` from 0 to its `outer_radius`, and a `half_angle` above 0"
                .to_owned());
        }
        let sector = Annulus::sector([inner, outer], half_angle);
        let focus = Vec2::new(focus_u.unwrap_or(sector.focus.x), focus_v.unwrap_or(sector.focus.y));
        let arc_center = Vec2::new(center_u.unwrap_or(focus.x), center_v.unwrap_or(focus.y));
        Ok(Shape::Annulus(Annulus { focus, arc_center, ..sector }))
    }
}

/// The columns that state these shapes, if any of them needs them. `half_u` has the half width of each module.
pub fn columns_of(shapes: &[Shape], half_u: &[f32]) -> Vec<(&'static str, Vec<f32>)> {
    let mut columns = Vec::new();
    if shapes.iter().any(|shape| matches!(shape, Shape::Trapezoid { .. })) {
        let narrow_end = |(shape, &half_u): (&Shape, &f32)| match *shape {
            Shape::Trapezoid { half_u_narrow } => half_u_narrow,
            _ => half_u,
        };
        columns.push((NARROW_END, shapes.iter().zip(half_u).map(narrow_end).collect()));
    }
    if shapes.iter().any(|shape| matches!(shape, Shape::Annulus(_))) {
        let values = |shape: &Shape| match *shape {
            Shape::Annulus(Annulus { focus, half_angle, arc_center, radii: [inner, outer] }) => {
                [inner, outer, half_angle, focus.x, focus.y, arc_center.x, arc_center.y]
            }
            _ => [0.0; 7],
        };
        for (index, name) in ANNULUS.into_iter().enumerate() {
            columns.push((name, shapes.iter().map(|shape| values(shape)[index]).collect()));
        }
    }
    columns
}
