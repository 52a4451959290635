//! The magnetic field, in GeV/mm.

use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::{Field, FieldMap, Solenoid};
use helixa_shaders::simulation::apparatus::{MAPPED_FIELD, Magnet, SOLENOID_FIELD, UNIFORM_FIELD};

use super::Model;

impl Model {
    pub(super) fn add_magnet(&mut self, field: &Field) {
        (self.field_kind, self.magnet) = match (field.uniform, &field.map, &field.solenoid) {
            (None, Some(map), _) => (MAPPED_FIELD, self.add_map(map)),
            (None, None, Some(solenoid)) => (SOLENOID_FIELD, coil(solenoid)),
            _ => (UNIFORM_FIELD, Magnet { strength: (GEV_PER_TESLA_MM * field.central()) as f32, ..Magnet::default() }),
        };
    }

    fn add_map(&mut self, map: &FieldMap) -> Magnet {
        let nodes = map.br.iter().flatten().zip(map.bz.iter().flatten());
        Magnet {
            r_nodes: map.r.len() as u32,
            z_nodes: map.z.len() as u32,
            r_nodes_at: self.add_numbers(map.r.iter().copied()),
            z_nodes_at: self.add_numbers(map.z.iter().copied()),
            values_at: self.add_numbers(nodes.flat_map(|(br, bz)| [br, bz]).map(|tesla| GEV_PER_TESLA_MM * tesla)),
            ..Magnet::default()
        }
    }
}

fn coil(solenoid: &Solenoid) -> Magnet {
    let &Solenoid { strength, half_length, radius, z } = solenoid;
    let both_ends_at_centre = 2.0 * half_length / half_length.hypot(radius);
    Magnet {
        strength: (GEV_PER_TESLA_MM * strength / both_ends_at_centre) as f32,
        coil_rear: (z - half_length) as f32,
        coil_front: (z + half_length) as f32,
        coil_radius2: (radius * radius) as f32,
        ..Magnet::default()
    }
}
