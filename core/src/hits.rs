//! The tables that every chain starts from.

pub use helixa_shaders::physics::time_of_flight::{LIGHT_MM_PER_NS, UNTIMED_NS};

use crate::detector::Modules;
use crate::table;

/// No coordinate of a hit may be larger than this, in mm. Azimuths are computed in integers, which must not overflow.
pub const MAX_COORDINATE_MM: f32 = 30_000.0;

table! {
    /// Each hit is a measured point. Within an event the rows are in ascending order of hit id, so a tie broken by row
    /// is a tie broken by hit id.
    pub struct Hits("hits") of Hit {
        /// This is the x coordinate in the detector's frame, in mm.
        x: f32,
        /// This is the y coordinate in the detector's frame, in mm.
        y: f32,
        /// This is the coordinate along the beam, in mm.
        z: f32,
        /// This is the position's uncertainty (one standard deviation) along the module's short side, in mm. It
        /// includes the detector's alignment error, as `sigma_v` does.
        sigma_u: f32,
        /// This is the position's uncertainty (one standard deviation) along the module's long side, in mm.
        sigma_v: f32,
        /// The hit is on this row of the detector's modules. A number past their end only tells modules apart, and a
        /// hit with `u32::MAX` shares its module with no other.
        module: u32,
        /// This is the index of the hit's layer in the detector's list of layers, from 0.
        layer: u16,
        /// This is the cluster's length along the module's long side, in eighths of a pixel. It is zero or less where
        /// the length is unknown.
        size_v: i16,
    }
}

impl Hits {
    /// Takes each hit from its module among `old` to the same place on that module among `new`.
    pub fn move_with_modules(&mut self, old: &Modules, new: &Modules) {
        for (row, &module) in self.module.iter().enumerate().filter(|&(_, &module)| (module as usize) < old.layer.len())
        {
            let local = old.row(module as usize).local(glam::Vec3::new(self.x[row], self.y[row], self.z[row]));
            let moved = new.row(module as usize);
            [self.x[row], self.y[row], self.z[row]] = (moved.point(local.truncate()) + local.z * moved.normal()).into();
        }
    }
}

table! {
    /// This table has the time of each row of [`Hits`]. It exists only if some hits have a time.
    pub struct HitTimes("hit_times") of HitTime {
        /// This is the time in ns since the bunches' centres met. It includes the time of flight.
        t: f32,
        /// This is the uncertainty of `t`, in ns. It is 1000 for a hit without a time.
        sigma_t: f32,
    }
}

impl HitTime {
    /// The row of a hit on a sensor that measures no time.
    pub const UNTIMED: Self = Self { t: 0.0, sigma_t: UNTIMED_NS };
}

table! {
    /// The clusters of a TPC take the place of [`Hits`], and are in ascending order of [`HitIds`] too. Each is given in
    /// the frame of its sector.
    pub struct TpcHits("tpc_hits") of TpcHit {
        /// The cluster is in this sector, from 0.
        sector: u16,
        /// The cluster is in this pad row, from 0.
        row: u16,
        /// This is the coordinate along the pad row, from the middle of the sector, in mm.
        y: f32,
        /// This is the coordinate along the beam, in mm.
        z: f32,
    }
}

table! {
    /// This table has the input's id for each row of [`Hits`] or [`TpcHits`]. Reconstruction does not read it.
    pub struct HitIds("hit_ids") of HitId {
        /// This is the id by which the input and all output files refer to the hit.
        hit_id: u64,
    }
}

table! {
    /// This table has the input's number for each event of a batch, one row each.
    pub struct EventNumbers("event_numbers") of EventNumber {
        /// This is the number by which the input and all output files refer to the event.
        event: u64,
    }
}
