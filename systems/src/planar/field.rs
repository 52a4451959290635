//! The magnetic field as the planar stages take it: a constant between two values of z, or an evenly spaced table.

use glam::DVec3;
use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::{FieldGrid, FieldMap};
use helixa_shaders::planar::geometry::{CONSTANT_FIELD, NO_FIELD, PlanarField, TABULATED_FIELD};

use crate::prelude::*;

/// A field without edges is taken to reach this far, in mm.
const ENDLESS_MM: f32 = 1e9;
/// The nodes of the table of a field that is symmetric about the beam.
const SYMMETRIC_NODES: [usize; 3] = [25, 25, 65];
/// A map's axis that is not evenly spaced gets this multiple of its nodes, as far as the table may have so many.
const REFINEMENT: usize = 3;
const MAX_NODES: usize = 4_000_000;
/// A step of Runge-Kutta crosses at most this number of a table's cells along z.
const CELLS_PER_STEP: f64 = 2.0;
const LONGEST_STEP_MM: f64 = 200.0;

/// Returns the kind of the field and its description. A table's values are appended to `words`.
pub(super) fn of(detector: &Detector, words: &mut Vec<u32>) -> (u32, PlanarField) {
    let field = &detector.description.field;
    if field.is_off() {
        return (NO_FIELD, PlanarField::default());
    }
    if let Some(dipole) = field.acting_dipole() {
        return constant(DVec3::new(dipole.bx, dipole.by, 0.0), dipole.z.map(|z| z as f32));
    }
    if field.is_uniform() {
        return constant(DVec3::Z * field.central(), [-ENDLESS_MM, ENDLESS_MM]);
    }
    let table = match &field.map {
        Some(FieldMap::Grid(grid)) => {
            let [low, high] = [0, 1].map(|end| DVec3::from(grid.axes().map(|axis| axis[end * (axis.len() - 1)])));
            PlanarField {
                begin_z: low.z as f32,
                end_z: high.z as f32,
                ..tabulate(detector, [low, high], nodes_for(grid), words)
            }
        }
        _ => {
            let radius = detector.layers.iter().map(|layer| layer.r[1]).fold(1.0, f64::max) * 1.1;
            let reach = detector.layers.iter().flat_map(|layer| layer.z).map(f64::abs).fold(1.0, f64::max);
            let corner = DVec3::new(radius, radius, reach);
            PlanarField {
                begin_z: -ENDLESS_MM,
                end_z: ENDLESS_MM,
                ..tabulate(detector, [-corner, corner], SYMMETRIC_NODES, words)
            }
        }
    };
    (TABULATED_FIELD, table)
}

fn constant(tesla: DVec3, [begin_z, end_z]: [f32; 2]) -> (u32, PlanarField) {
    let field = (GEV_PER_TESLA_MM * tesla).as_vec3();
    let [x, y, z] = field.to_array();
    (
        CONSTANT_FIELD,
        PlanarField {
            x,
            y,
            z,
            begin_z,
            end_z,
            strongest: field.length(),
            longest_step: ENDLESS_MM,
            ..PlanarField::default()
        },
    )
}

fn nodes_for(grid: &FieldGrid) -> [usize; 3] {
    let is_even = |axis: &[f64]| {
        axis.windows(2).all(|pair| (pair[1] - pair[0] - (axis[1] - axis[0])).abs() < 1e-3 * (axis[1] - axis[0]))
    };
    let refined = grid.axes().map(|axis| if is_even(axis) { axis.len() } else { REFINEMENT * axis.len() });
    if refined.iter().product::<usize>() <= MAX_NODES { refined } else { grid.axes().map(<[f64]>::len) }
}

fn tabulate(detector: &Detector, [low, high]: [DVec3; 2], nodes: [usize; 3], words: &mut Vec<u32>) -> PlanarField {
    let spacing = (high - low) / DVec3::from(nodes.map(|count| (count - 1) as f64));
    let values_at = words.len() as u32;
    let mut strongest = 0f32;
    for node in 0..nodes.iter().product() {
        let place = [node / (nodes[1] * nodes[2]), node / nodes[2] % nodes[1], node % nodes[2]];
        let point = (low + spacing * DVec3::from(place.map(|index| index as f64))).min(high);
        let field = (GEV_PER_TESLA_MM * detector.description.field.at_point(point)).as_vec3();
        strongest = strongest.max(field.length());
        words.extend(field.to_array().map(f32::to_bits));
    }
    let [x, y, z] = low.as_vec3().to_array();
    let [nodes_x, nodes_y, nodes_z] = nodes.map(|count| count as u32);
    let [nodes_per_x, nodes_per_y, nodes_per_z] = spacing.recip().as_vec3().to_array();
    PlanarField {
        x,
        y,
        z,
        strongest,
        longest_step: (CELLS_PER_STEP * spacing.z).min(LONGEST_STEP_MM) as f32,
        values_at,
        nodes_x,
        nodes_y,
        nodes_z,
        nodes_per_x,
        nodes_per_y,
        nodes_per_z,
        ..PlanarField::default()
    }
}
