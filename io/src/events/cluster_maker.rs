//! From a file's rows to the clusters of a TPC.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::{Mutex, PoisonError};

use helixa_core::detector::{PadRow, Tpc};
use helixa_core::hits::{TpcHit, TpcHits};
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use crate::format::frame::Frame;
use crate::stream::Event;
use crate::unit::Unit;

/// In the right unit, the largest [`ClusterMaker::reach`] of all clusters is in this range.
const USUAL_REACH: RangeInclusive<f32> = 0.3..=1.2;
/// A track keeps to the middle tenth of its sector by chance, but the tracks of this many sectors do not.
const CONVINCING_SECTORS: usize = 8;

/// Clusters in cm or m that are taken as mm lie well within their sectors, and even give tracks with wrong momenta.
/// The only sign is that all of them lie near the middle.
#[derive(Default)]
struct Seen {
    /// The largest reach of any cluster so far.
    reach: f32,
    /// The sectors with clusters, summed over the events.
    sectors: usize,
}

pub struct ClusterMaker<'a> {
    tpc: &'a Tpc,
    pad_rows: Vec<PadRow>,
    stated_unit: Option<Unit>,
    seen: Mutex<Seen>,
}

impl<'a> ClusterMaker<'a> {
    pub fn new(tpc: &'a Tpc, stated_unit: Option<Unit>) -> Self {
        Self { tpc, pad_rows: tpc.rows(), stated_unit, seen: Mutex::default() }
    }

    pub fn event(&self, frame: &Frame, number: u64, mut rows: Vec<usize>) -> Result<Event<TpcHits>> {
        let sectors = frame.ids("sector")?;
        let pad_rows = frame.ids("row")?;
        let [y, z] = frame.all_floats(["y", "z"])?;
        let ids = frame.sort_by_id(&mut rows, "hit_id")?;
        let cluster = |row: usize, mm_per_unit: f32| {
            let [y, z] = [mm_per_unit * y[row], mm_per_unit * z[row]];
            self.tpc.check_cluster(&self.pad_rows, sectors[row], pad_rows[row], y.into(), z.into())?;
            Ok::<_, String>(TpcHit { sector: sectors[row] as u16, row: pad_rows[row] as u16, y, z })
        };
        let unit = self.stated_unit.unwrap_or_default();
        let fits_all = |other: &Unit| rows.iter().all(|&row| cluster(row, other.in_mm()).is_ok());
        let error = |row: usize, cause: String| match unit.others().map(|(other, _)| other).find(fits_all) {
            Some(other) => frame.error(row, format!("{cause}; {}", unit.advice(other))),
            None => frame.error(row, cause),
        };
        let mm_per_unit = unit.in_mm();
        let table = rows
            .iter()
            .map(|&row| cluster(row, mm_per_unit).map_err(|cause| error(row, cause)))
            .collect::<Result<_>>()?;
        if let Some(other) = self.larger_unit(&table) {
            let cause = format!(
                "all clusters lie near the middle of their sectors and of the chamber, as if they were in {other}: \
                 give `--unit {other}`, or `--unit mm` if they really are in mm"
            );
            return Err(Error::input(cause).at(frame.path.display()));
        }
        Ok(Event { number, table, ids })
    }

    /// How far a cluster is on the way to its sector's edge, or to the end plate.
    fn reach(&self, TpcHit { row, y, z, .. }: TpcHit) -> f32 {
        (y.abs() / self.pad_rows[usize::from(row)].edge as f32).max(z.abs() / self.tpc.drift_length as f32)
    }

    /// The unit in which these clusters and all earlier ones would fill their sectors, if it is another.
    fn larger_unit(&self, table: &TpcHits) -> Option<Unit> {
        if self.stated_unit == Some(Unit::Mm) {
            return None;
        }
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        for row in 0..table.rows() {
            if seen.reach >= *USUAL_REACH.start() {
                return None;
            }
            seen.reach = seen.reach.max(self.reach(table.row(row)));
        }
        seen.sectors += BTreeSet::from_iter(&table.sector).len();
        let mut larger = self.stated_unit.unwrap_or_default().others().filter(|&(_, factor)| factor > 1.0);
        let fitting = larger.find(|(_, factor)| USUAL_REACH.contains(&(factor * seen.reach)));
        fitting.filter(|_| seen.sectors >= CONVINCING_SECTORS).map(|(unit, _)| unit)
    }
}
