//! A TPC's gas, sectors and pad rows.

use glam::DVec2;
use helixa_core::detector::{ClusterErrors, PadRow, Tpc};
use helixa_shaders::simulation::apparatus::{GasVolume, PadLine};

use super::matter::absorber;
use super::{Model, single};
use crate::scenario::Physics;

impl Model {
    /// The gas must be the last absorber, so this comes after the geometry.
    pub(super) fn add_chamber(&mut self, tpc: &Tpc, physics: &Physics) {
        let [inner_radius, outer_radius] = tpc.gas_radii();
        self.absorbers.push(absorber(&tpc.gas, (outer_radius - inner_radius) / tpc.gas.radiation_length));
        self.pad_lines = tpc.rows().iter().map(|row| pad_line(tpc, row, physics)).collect();
        self.volume.readout_elements = tpc.sectors() * self.pad_lines.len() as u32;
        let axes = (0..tpc.sectors_per_side).flat_map(|sector| DVec2::from_angle(tpc.sector_angle(sector)).to_array());
        let edge = DVec2::from_angle(0.5 * tpc.sector_width()).as_vec2();
        self.gas = GasVolume {
            inner_radius: inner_radius as f32,
            outer_radius: outer_radius as f32,
            drift_length: tpc.drift_length as f32,
            radiation_lengths_per_mm: tpc.gas.radiation_length.recip() as f32,
            sectors_per_side: tpc.sectors_per_side,
            rows: self.pad_lines.len() as u32,
            axes_at: self.add_numbers(axes),
            edge_cos: edge.x,
            edge_sin: edge.y,
            reach_z: (0.5 * tpc.merge_z) as f32,
        };
    }
}

fn pad_line(tpc: &Tpc, row: &PadRow, physics: &Physics) -> PadLine {
    let ClusterErrors { base, angular, diffusion_y, diffusion_z } = tpc.errors;
    let relative_length = row.pad_length / ClusterErrors::REFERENCE_PAD_LENGTH_MM;
    let diffusion = if physics.diffusion { [diffusion_y, diffusion_z] } else { [0.0; 2] };
    PadLine {
        x: row.x as f32,
        half_width: if physics.sector_gaps { row.half_width } else { row.edge } as f32,
        reach_y: (0.5 * tpc.merge_pads * row.pad_width) as f32,
        base_variance: (base * base) as f32,
        angular_variance: (angular * angular * relative_length) as f32,
        diffusion_variances: single(diffusion.map(|error| error * error / relative_length)),
    }
}
