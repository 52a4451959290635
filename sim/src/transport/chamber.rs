//! Steps through a TPC's gas, from pad row to pad row.

use glam::{DVec2, DVec3};
use helixa_core::detector::{Field, PadRow, Tpc};

use crate::geometry::Region;
use crate::physics::Medium;
use crate::propagation::{TrackState, first_root};

/// A particle on a boundary belongs to the volume in which it will be after this path length.
const NUDGE_MM: f64 = 1e-3;
/// A parabola may overrate the length to a plane by this factor.
const GUESS_MARGIN: f64 = 1.2;

pub struct Chamber {
    pub tpc: Tpc,
    pub rows: Vec<PadRow>,
    /// The x axis of each sector of one side.
    axes: Vec<DVec2>,
    /// The normal of a sector's edge at positive y, in its frame.
    edge_normal: DVec2,
    pub gas: Region,
    pub medium: Medium,
    /// The gas from the first row to the last, in radiation lengths.
    pub thickness: f64,
}

/// Where a step ends on a row or on a sector's edge.
pub struct Boundary {
    pub length: f64,
    pub state: TrackState,
    /// For a pad row, the sector times the number of rows, plus the row.
    pub element: Option<u32>,
}

impl Chamber {
    pub fn new(tpc: &Tpc) -> Self {
        let r = tpc.gas_radii();
        Self {
            tpc: tpc.clone(),
            rows: tpc.rows(),
            axes: (0..tpc.sectors_per_side).map(|sector| DVec2::from_angle(tpc.sector_angle(sector))).collect(),
            edge_normal: DVec2::from_angle(0.5 * tpc.sector_width()).perp(),
            gas: Region { r, z: [-tpc.drift_length, tpc.drift_length] },
            medium: Medium::new(&tpc.gas),
            thickness: (r[1] - r[0]) / tpc.gas.radiation_length,
        }
    }

    pub fn contains(&self, state: &TrackState) -> bool {
        self.gas.contains(state.position + NUDGE_MM * state.direction)
    }

    pub fn sector_and_row(&self, element: u32) -> (u32, u32) {
        (element / self.rows.len() as u32, element % self.rows.len() as u32)
    }

    pub fn axis(&self, sector: u32) -> DVec2 {
        self.axes[(sector % self.tpc.sectors_per_side) as usize]
    }

    /// The first pad row or sector edge that the particle reaches within `max_length`.
    pub fn next_boundary(&self, field: &Field, state: &TrackState, max_length: f64) -> Option<Boundary> {
        let inside = (state.position + NUDGE_MM * state.direction).truncate();
        let per_side = self.tpc.sectors_per_side;
        let sector = ((inside.to_angle() / self.tpc.sector_width()).floor() as i32).rem_euclid(per_side as i32) as u32;
        let axis = self.axes[sector as usize];
        let above = self.rows.partition_point(|row| row.x < inside.dot(axis));
        // The candidates are the two neighbouring rows and the two edges. Each is a plane along z, given by its
        // normal and its distance from the axis.
        let rows = [above.wrapping_sub(1), above].map(|row| Some((axis, self.rows.get(row)?.x, Some(row as u32))));
        let edges = [1.0, -1.0].map(|side| Some((axis.rotate(self.edge_normal * DVec2::new(1.0, side)), 0.0, None)));
        // A parabola through the state estimates the path length to each.
        let terms = [state.position, state.direction, 0.5 * state.curvature()].map(DVec3::truncate);
        let guesses = rows.into_iter().chain(edges).flatten().map(|(normal, distance, row)| {
            let [height, slope, bend] = terms.map(|term| term.dot(normal));
            (first_root(height - distance, slope, bend, NUDGE_MM), normal.extend(0.0), distance, row)
        });
        let (guess, normal, distance, row) = guesses.min_by(|a, b| a.0.total_cmp(&b.0))?;
        if guess > GUESS_MARGIN * max_length {
            return None;
        }
        match state.intersect(field, guess, |position| (position.dot(normal) - distance, normal)) {
            Some((length, state)) if length > 0.5 * NUDGE_MM => (length <= max_length).then(|| {
                let sector = if state.position.z >= 0.0 { sector } else { sector + per_side };
                Boundary { length, state, element: row.map(|row| sector * self.rows.len() as u32 + row) }
            }),
            // The path only grazes the plane. It must not run past the next one unseen.
            _ => (guess <= max_length).then(|| Boundary {
                length: guess,
                state: state.advanced(field, guess),
                element: None,
            }),
        }
    }
}
