//! The table `particles` in helixa's layout, of which any column but `particle_id` may be missing.

use std::collections::BTreeSet;
use std::ops::Range;

use helixa_core::context::Threads;
use helixa_core::table::Table;
use helixa_core::{Error, Result};
use helixa_sim::truth::Particles;

use super::event_truth::{Quantity, unknown_particle};
use crate::format::first_bad;
use crate::format::frame::Frame;
use crate::format::frame::Kind::{self, AnyFloat, Id, Integer};
use crate::format::memory::Place;
use crate::stream::{EventTable, TableRows};

const INTEGERS: [(&str, Kind); 6] =
    [("event", Id), ("particle_id", Id), ("vertex_id", Id), ("origin", Id), ("n_layers", Id), ("charge", Integer)];
const FLOATS: [&str; 6] = ["pt", "eta", "phi", "vx", "vy", "vz"];
/// Only some plots need these, so a table is read without them if they are not numbers.
const DETAILS: [&str; 3] = ["pdg", "d0", "z0"];

pub(super) struct ParticleTable<'a> {
    pub table: EventTable<'a>,
    /// The columns that are NaN in the table's first row, each with the error that names that row.
    ///
    /// A column that is NaN throughout counts as absent. One with only some gaps would bias the figures, and is refused.
    blank_columns: Vec<(&'static str, Error)>,
}

impl<'a> ParticleTable<'a> {
    pub fn open(place: Place<'a>, written: &Range<u64>, threads: &Threads) -> Result<Self> {
        let columns = [INTEGERS, FLOATS.map(|name| (name, AnyFloat))].concat();
        let mut table = EventTable::open(place, &columns, written)?;
        if DETAILS.iter().any(|name| table.empty.has_column(name))
            && let Ok(fuller) = table.with_columns(&[columns, DETAILS.map(|name| (name, AnyFloat)).into()].concat())
            && (!written.is_empty() || fuller.visit_pieces(threads, |_| ()).is_ok())
        {
            table = fuller;
        }
        table.empty.ids("particle_id")?;
        let mut blank_columns = Vec::new();
        if let Some(first) = table.first_rows()? {
            let is_blank = |name: &&str| first.optional_floats(name).is_some_and(|values| values[0].is_nan());
            let blank = FLOATS.into_iter().filter(is_blank);
            blank_columns.extend(blank.map(|name| (name, gap_error(&first, 0, name, f32::NAN))));
        }
        Ok(Self { table, blank_columns })
    }

    /// What the table does not say of any particle.
    pub fn unknown(&self) -> BTreeSet<Quantity> {
        let is_known = |name: &&str| self.table.empty.has_column(name) && self.error_if_filled(name).is_none();
        Quantity::ALL.into_iter().filter(|quantity| !quantity.columns().iter().all(is_known)).collect()
    }

    /// The particles of one event in ascending order of id. Their hits are not counted yet.
    pub fn event(&self, rows: &TableRows) -> Result<Particles> {
        let frame = rows.of(&self.table);
        FLOATS.into_iter().try_for_each(|name| self.check_gaps(&frame, name))?;
        let frame = frame.sorted_by_id("particle_id")?;
        let count = frame.rows;
        let blank = unknown_particle(0);
        let mut particles = Particles::default();
        particles.particle_id = frame.ids("particle_id")?.to_vec();
        particles.vertex_id = column_or(frame.optional_ids("vertex_id"), |id| id, blank.vertex_id, count);
        particles.origin = column_or(frame.optional_ids("origin"), |origin| origin as u32, blank.origin, count);
        particles.charge = column_or(frame.optional_integers("charge"), |charge| charge as i32, blank.charge, count);
        particles.n_layers = column_or(frame.optional_ids("n_layers"), |layers| layers as u32, 0, count);
        [particles.pt, particles.eta, particles.phi, particles.vx, particles.vy, particles.vz] =
            FLOATS.map(|name| column_or(frame.optional_floats(name), |value| value, f32::NAN, count));
        particles.pdg = column_or(frame.optional_floats("pdg"), |code| code as i32, 0, count);
        [particles.d0, particles.z0] =
            ["d0", "z0"].map(|name| column_or(frame.optional_floats(name), |value| value, f32::NAN, count));
        particles.set_rows(count);
        particles.end_event();
        Ok(particles)
    }

    /// `None` unless the column is blank in the table's first row.
    fn error_if_filled(&self, name: &str) -> Option<&Error> {
        self.blank_columns.iter().find(|(blank, _)| *blank == name).map(|(_, error)| error)
    }

    fn check_gaps(&self, frame: &Frame, name: &str) -> Result<()> {
        let values = frame.optional_floats(name).unwrap_or_default();
        if let Some(error) = self.error_if_filled(name) {
            return if values.iter().all(|value| value.is_nan()) { Ok(()) } else { Err(error.clone()) };
        }
        first_bad(values, f32::is_finite).map_or(Ok(()), |row| Err(gap_error(frame, row, name, values[row])))
    }
}

/// The converted values of a column, or `count` times the `marker` if there is no such column.
fn column_or<S: Copy, T: Copy>(column: Option<&[S]>, convert: impl Fn(S) -> T, marker: T, count: usize) -> Vec<T> {
    column.map_or_else(|| vec![marker; count], |values| values.iter().map(|&value| convert(value)).collect())
}

fn gap_error(frame: &Frame, row: usize, name: &str, value: f32) -> Error {
    let advice = "leave out the particles for which it is not known, or the whole column";
    frame.error(row, format!("`{name}` must be a finite number, not {value}; {advice}"))
}
