//! The pad rows of a TPC.

use glam::{DVec2, DVec3, Vec2};
use helixa_core::detector::PadRow;
use helixa_core::hits::TpcHit;
use rand::RngExt;

use super::{Cluster, Readout, anywhere_within};
use crate::event::SimulatedEvent;
use crate::random::{Random, gaussian_pair};
use crate::scenario::Physics;
use crate::transport::{Chamber, Crossing};

/// The longest path over a pad row, in pad lengths. It limits the charge of a track that runs along the row.
const MAX_PATH_PER_PAD: f64 = 10.0;

/// Reads out pad rows. A cluster's local coordinates are the sector's y and z, and its extent is in mm.
pub struct PadReadout<'a> {
    pub chamber: &'a Chamber,
    pub physics: &'a Physics,
}

impl PadReadout<'_> {
    fn active_half_width(&self, row: &PadRow) -> f64 {
        if self.physics.sector_gaps { row.half_width } else { row.edge }
    }

    fn cluster(&self, element: u32, row: &PadRow, local: DVec2, charge: f32) -> Cluster {
        let tpc = &self.chamber.tpc;
        let reach = 0.5 * DVec2::new(tpc.merge_pads * row.pad_width, tpc.merge_z);
        Cluster {
            element,
            local: local.as_vec2(),
            extent: [(local - reach).as_vec2(), (local + reach).as_vec2()],
            charge,
        }
    }
}

impl Readout for PadReadout<'_> {
    fn measure(&self, random: &mut Random, crossing: &Crossing) -> Option<Cluster> {
        let tpc = &self.chamber.tpc;
        let (sector, row) = self.chamber.sector_and_row(crossing.element);
        let (axis, row) = (self.chamber.axis(sector), &self.chamber.rows[row as usize]);
        let mut local = DVec2::new(axis.perp_dot(crossing.position.truncate()), crossing.position.z);
        if local.x.abs() > self.active_half_width(row) {
            return None;
        }
        let momentum = crossing.momentum.as_dvec3();
        if self.physics.smearing {
            let pt = momentum.truncate().length();
            let drift = if self.physics.diffusion { tpc.drift(local.y) } else { 0.0 };
            let (sin_phi, slope) = (axis.perp_dot(momentum.truncate()) / pt, momentum.z / pt);
            let variances = tpc.errors.variances(row.pad_length, drift, sin_phi, slope);
            local += DVec2::from(variances.map(f64::sqrt)) * gaussian_pair(random);
        }
        let path = (momentum.length() / axis.dot(momentum.truncate()).abs()).min(MAX_PATH_PER_PAD);
        Some(self.cluster(crossing.element, row, local, crossing.ionisation * path as f32))
    }

    fn noise(&self, random: &mut Random) -> Option<(Cluster, DVec3)> {
        let Chamber { tpc, rows, .. } = self.chamber;
        let element = random.random_range(0..tpc.sectors() * rows.len() as u32);
        let (sector, row) = self.chamber.sector_and_row(element);
        let (row, half_drift) = (&rows[row as usize], 0.5 * tpc.drift_length);
        let local = anywhere_within(random, DVec2::new(self.active_half_width(row), half_drift))
            + DVec2::new(0.0, tpc.side(sector) * half_drift);
        let position = self.chamber.axis(sector).rotate(DVec2::new(row.x, local.x)).extend(local.y);
        Some((self.cluster(element, row, local, 1.0), position))
    }

    fn footprint(&self, cluster: &Cluster) -> [Vec2; 2] {
        cluster.extent
    }

    fn layer(&self, element: u32) -> usize {
        self.chamber.sector_and_row(element).1 as usize
    }

    fn add_hit(&self, cluster: &Cluster, event: &mut SimulatedEvent) {
        let (sector, row) = self.chamber.sector_and_row(cluster.element);
        event.tpc_hits.push(TpcHit { sector: sector as u16, row: row as u16, y: cluster.local.x, z: cluster.local.y });
    }
}
