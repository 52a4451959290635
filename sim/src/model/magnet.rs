//! The magnetic field, in GeV/mm.

use helixa_core::GEV_PER_TESLA_MM;
use helixa_core::detector::{Dipole, Field, FieldGrid, FieldMap, RadialMap, Solenoid};
use helixa_shaders::simulation::apparatus::{
    DIPOLE_FIELD, GRID_FIELD, MAPPED_FIELD, Magnet, SOLENOID_FIELD, UNIFORM_FIELD,
};

use super::Model;

impl Model {
    pub(super) fn add_magnet(&mut self, field: &Field) {
        (self.field_kind, self.magnet) = match (field.uniform, &field.map, &field.dipole, &field.solenoid) {
            (None, Some(FieldMap::Radial(map)), ..) => (MAPPED_FIELD, self.add_map(map)),
            (None, Some(FieldMap::Grid(grid)), ..) => (GRID_FIELD, self.add_field_grid(grid)),
            (None, None, Some(dipole), _) => (DIPOLE_FIELD, across_beam(dipole)),
            (None, None, None, Some(solenoid)) => (SOLENOID_FIELD, coil(solenoid)),
            _ => (UNIFORM_FIELD, Magnet { strength: (GEV_PER_TESLA_MM * field.central()) as f32, ..Magnet::default() }),
        };
    }

    fn add_field_grid(&mut self, grid: &FieldGrid) -> Magnet {
        let components = (0..grid.bx.len()).flat_map(|node| [grid.bx[node], grid.by[node], grid.bz[node]]);
        Magnet {
            r_nodes: grid.x.len() as u32,
            y_nodes: grid.y.len() as u32,
            z_nodes: grid.z.len() as u32,
            r_nodes_at: self.add_numbers(grid.x.iter().copied()),
            y_nodes_at: self.add_numbers(grid.y.iter().copied()),
            z_nodes_at: self.add_numbers(grid.z.iter().copied()),
            values_at: self.add_numbers(components.map(|tesla| GEV_PER_TESLA_MM * tesla)),
            coil_rear: grid.z[0] as f32,
            coil_front: grid.z[grid.z.len() - 1] as f32,
            ..Magnet::default()
        }
    }

    fn add_map(&mut self, map: &RadialMap) -> Magnet {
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

fn across_beam(dipole: &Dipole) -> Magnet {
    Magnet {
        dipole_x: (GEV_PER_TESLA_MM * dipole.bx) as f32,
        dipole_y: (GEV_PER_TESLA_MM * dipole.by) as f32,
        coil_rear: dipole.z[0] as f32,
        coil_front: dipole.z[1] as f32,
        ..Magnet::default()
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
