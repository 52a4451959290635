//! From fired pixels and strips to hits. A chain gets these stages if its input is a table of cells.

mod connect;
mod hits;
mod on_host;

use helixa_core::cells::{CellTimes, Cells};
use helixa_core::hits::UNTIMED_NS;
use helixa_core::schedule::Plugin;
use helixa_shaders::cells::measure::CellSensor;
use helixa_shaders::cells::neighbours::{CHANNEL_BITS, FiredCells, Neighbourhood};

pub use self::on_host::{HostClusterer, without_clustering};
use crate::prelude::*;

/// The stages in their order. The last runs only if hits have times.
pub const STAGES: [&str; 3] = [connect::CellConnector::NAME, hits::HitMaker::NAME, hits::HitTimer::NAME];

settings! {
    pub struct ClusterSettings("clusters") {
        /// Two cells join if their `channel_u` differ by at most this, and their `channel_v` by at most `reach_v`.
        /// With 2, a cluster bridges a gap of one cell.
        reach_u: u32 = 1, between(0.0, 8.0);
        /// The same along v.
        reach_v: u32 = 1, between(0.0, 8.0);
        /// Whether cells that touch only by a corner join. If false, they must share a `channel_u` or a `channel_v`.
        corners: bool = true;
        /// Two cells join only if their times differ by at most this, in the unit of the input's column `t`, `time`,
        /// `frame` or `timestamp`. If it is not set, times do not matter.
        time_window: Option<f64> = None, non_negative;
        /// This is added to each cell's charge before the position is weighted by it. Give 1 for a time over threshold
        /// that counts from 0.
        charge_offset: f64 = 0.0, between(-1e9, 1e9);
        /// The noisy cells to leave out, each as [module_id, channel_u, channel_v], or the name of a CSV file with
        /// those three columns.
        masked: Vec<[u64; 3]> = Vec::new();
    }
}

pub(crate) fn plugins() -> Vec<Plugin> {
    vec![
        Plugin::built_in::<connect::CellConnector>(),
        Plugin::built_in::<hits::HitMaker>(),
        Plugin::built_in::<hits::HitTimer>(),
    ]
}

/// What all three stages know.
struct Rules {
    neighbourhood: Neighbourhood,
    sensors: Vec<CellSensor>,
}

impl Rules {
    fn new(setup: &mut Setup) -> Result<Self> {
        crate::require_layers(setup.detector)?;
        let settings: ClusterSettings = setup.settings()?;
        setup.input::<Cells>()?;
        if settings.time_window.is_some() {
            setup.input::<CellTimes>()?;
        }
        setup.constant_table(setup.detector.modules.clone())?;
        let neighbourhood = Neighbourhood {
            reach_u: settings.reach_u,
            reach_v: settings.reach_v,
            needs_side: (!settings.corners).into(),
            time_window: settings.time_window.map_or(f32::MAX, |window| window as f32),
        };
        let sensors = setup.detector.layers.iter().map(|layer| CellSensor {
            pitch_u: layer.sensor.pitch_u as f32,
            pitch_v: layer.sensor.pitch_v as f32,
            sigma_u: layer.resolution[0] as f32,
            sigma_v: layer.resolution[1] as f32,
            alignment_error: layer.alignment_error,
            sigma_t: layer.sensor.sigma_t.map_or(UNTIMED_NS, |sigma| sigma as f32),
            charge_offset: settings.charge_offset as f32,
        });
        Ok(Self { neighbourhood, sensors: sensors.collect() })
    }
}

/// The cells of a batch on the CPU.
struct Fired<'a> {
    cells: &'a Cells,
    times: Option<&'a CellTimes>,
}

impl FiredCells for Fired<'_> {
    #[inline(always)]
    fn module_of(&self, row: u32) -> u32 {
        self.cells.module[row as usize]
    }

    #[inline(always)]
    fn key_of(&self, row: u32) -> u32 {
        u32::from(self.cells.channel_v[row as usize]) << CHANNEL_BITS | u32::from(self.cells.channel_u[row as usize])
    }

    #[inline(always)]
    fn time_of(&self, row: u32) -> f32 {
        self.times.map_or(0.0, |times| times.t[row as usize])
    }
}
