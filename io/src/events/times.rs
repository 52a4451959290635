//! Whether the hits of an input have times, and their rows of [`HitTimes`].

use helixa_core::Result;
use helixa_core::detector::Detector;
use helixa_core::hits::{HitTime, HitTimes, Hits, UNTIMED_NS};
use helixa_core::table::{Companion, Table};

use super::cells::CellLayout;
use super::foreign::acts;
use crate::dataset::Dataset;
use crate::folder::file_or_table;
use crate::format::frame::Kind::{self, Finite};
use crate::format::frame::{Frame, Wanted};
use crate::format::is_pipe;
use crate::format::memory::Place;
use crate::layout::Layout;

pub(super) const COLUMNS: [(&str, Kind); 2] = [("t", Finite), ("sigma_t", Finite)];

/// What the hits of an input say of their times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatedTimes {
    /// They cannot be looked at before they are read, so the detector decides.
    Unknown,
    None,
    WithoutErrors,
    WithErrors,
}

impl StatedTimes {
    /// Looks at the columns of the hits. Whatever is wrong with them is reported when they are read.
    pub fn of(input: Dataset, ignored_columns: &[String]) -> Self {
        Self::look(input, ignored_columns).unwrap_or(Self::Unknown)
    }

    /// The same for an input that is read by its `cells`, if it has any.
    pub fn of_hits_or_cells(input: Dataset, cells: Option<&CellLayout>, ignored_columns: &[String]) -> Self {
        match cells {
            Some(cells) if cells.has_times(input, ignored_columns) => Self::WithoutErrors,
            Some(_) => Self::None,
            None => Self::of(input, ignored_columns),
        }
    }

    fn look(input: Dataset, ignored_columns: &[String]) -> Result<Self> {
        match Layout::of(input)? {
            Layout::Native => (),
            Layout::ActsCsv(events) => {
                let first = events.first().filter(|_| !ignored_columns.iter().any(|column| column == "t"));
                let has_times = first.map(|files| acts::hits::has_times(files, ignored_columns)).transpose()?;
                return Ok(if has_times == Some(true) { Self::WithErrors } else { Self::None });
            }
            Layout::TrackMl(_) | Layout::ActsParquet(..) => return Ok(Self::None),
        }
        let place = match input {
            Dataset::Path(path) if is_pipe(path) => return Ok(Self::Unknown),
            Dataset::Path(path) => Place::File(file_or_table(path, "hits")?),
            Dataset::Memory(tables) => Place::Memory(tables.require("hits")?),
        };
        let columns = place.pieces(Wanted::among_others(&COLUMNS).ignoring(ignored_columns))?.empty;
        Ok(match COLUMNS.map(|(name, _)| columns.has_column(name)) {
            [false, _] => Self::None,
            [true, false] => Self::WithoutErrors,
            [true, true] => Self::WithErrors,
        })
    }

    /// Times are used if the hits or the sensors say how precise they are.
    pub fn are_used_in(self, detector: &Detector) -> bool {
        self == Self::WithErrors || (self != Self::None && detector.has_timed_sensor())
    }
}

/// Gives the hits their times. They were made of these `rows`, and `stated` gives the `t` and `sigma_t` of each.
pub(super) fn attach(
    hits: &mut Hits,
    frame: &Frame,
    rows: impl Iterator<Item = usize>,
    detector: &Detector,
    stated: impl Fn(usize) -> [Option<f32>; 2],
) -> Result<()> {
    let time_of = |(row, &layer): (usize, &u16)| {
        let [t, sigma_t] = stated(row);
        let of_sensor = detector.layers[usize::from(layer)].sensor.sigma_t;
        match (t, sigma_t.or(of_sensor.map(|sigma_t| sigma_t as f32))) {
            (_, Some(sigma_t)) if sigma_t <= 0.0 => Err(frame.error(
                row,
                format!("`sigma_t` must be above 0, not {sigma_t}; give {UNTIMED_NS} for a hit without a time"),
            )),
            (Some(t), Some(sigma_t)) if sigma_t < UNTIMED_NS => Ok(HitTime { t, sigma_t }),
            _ => Ok(HitTime::UNTIMED),
        }
    };
    let times: HitTimes = rows.zip(&hits.layer).map(time_of).collect::<Result<_>>()?;
    *hits.companion_mut() = Companion::of(times);
    Ok(())
}
