//! From the truth of simulated events to their fired cells.

use helixa_core::cells::{Cell, CellTime, CellTimes, Cells};
use helixa_core::table::Table;
use helixa_core::{NONE, table};
use helixa_shaders::cells::neighbours::CHANNEL_BITS;
use helixa_shaders::simulation::cells::{FiredSink, cell_stream, fire_cells};

use crate::SimulatedEvent;
use crate::model::Model;
use crate::truth::NOISE;

table! {
    /// Each row of the truth has a row here.
    pub struct TruthCells("truth_cells") of TruthCell {
        /// The number of its signals, the row of the first, and that of the strongest. Only a GPU fills these.
        count: u32,
        first: u32,
        strongest: u32,
        /// The cell that has most of its charge, counted through the whole batch, or `NONE` if it has fired none.
        cell: u32,
    }
}

/// The charge that one crossing leaves on one channel.
#[derive(Clone, Copy, Default)]
struct Signal {
    module: u32,
    key: u32,
    charge: f32,
    truth_row: usize,
    time: f32,
    is_strongest: bool,
}

#[derive(Default)]
struct Signals {
    all: Vec<Signal>,
    blank: Signal,
}

impl FiredSink for Signals {
    #[inline]
    fn add_fired(&mut self, key: u32, charge: f32) {
        self.all.push(Signal { key, charge, ..self.blank });
    }
}

/// The CPU's twin of `cells.wgsl`, for the events with these `numbers`.
pub(crate) fn fire(
    model: &Model,
    numbers: &[u64],
    events: &SimulatedEvent,
    (cells, times, links): (&mut Cells, &mut CellTimes, &mut TruthCells),
) {
    let SimulatedEvent { hits, hit_times, truth, .. } = events;
    cells.clear();
    times.clear();
    links.shape_like(truth);
    links.cell.fill(NONE);
    let mut signals = Signals::default();
    for (event, &number) in numbers.iter().enumerate() {
        signals.all.clear();
        for truth_row in truth.event(event) {
            let crossing = truth.row(truth_row);
            let hit = hits.event(event).start + crossing.hit_id as usize;
            let (module, time) = (hits.module[hit], hit_times.t.get(hit).copied().unwrap_or(0.0));
            let name = if crossing.particle_id == NOISE { crossing.hit_id as u32 } else { crossing.index };
            let random =
                cell_stream(model, number as u32, (number >> u32::BITS) as u32, crossing.particle_id as u32, name);
            let position = [crossing.tx, crossing.ty, crossing.tz].into();
            let momentum = [crossing.tpx, crossing.tpy, crossing.tpz].into();
            let first = signals.all.len();
            signals.blank = Signal { module, truth_row, time, ..Signal::default() };
            fire_cells(model, &mut signals, &model.cell_response, random, module, position, momentum);
            if let Some(strongest) = signals.all[first..].iter_mut().rev().max_by(|a, b| a.charge.total_cmp(&b.charge))
            {
                strongest.is_strongest = true;
            }
        }
        signals.all.sort_by_key(|signal| (signal.module, signal.key));
        for channel in signals.all.chunk_by(|a, b| (a.module, a.key) == (b.module, b.key)) {
            for signal in channel.iter().filter(|signal| signal.is_strongest) {
                links.cell[signal.truth_row] = cells.rows() as u32;
            }
            let Signal { module, key, .. } = channel[0];
            let charge = channel.iter().map(|signal| signal.charge).sum();
            cells.push(Cell { module, channel_u: key as u16, channel_v: (key >> CHANNEL_BITS) as u16, charge });
            times.push(CellTime { t: channel.iter().map(|signal| signal.time).fold(f32::MAX, f32::min) });
        }
        cells.end_event();
        times.end_event();
    }
}
