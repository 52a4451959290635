//! Fired cells from helixa's table `cells`, or from ACTS's files.

use std::path::{Path, PathBuf};

use helixa_core::cells::{Cell, CellTime, CellTimes, Cells};
use helixa_core::detector::Detector;
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::table::{Companion, Table as _};
use helixa_core::{Error, Result};

use super::acts_grids::{MEASUREMENT_ID, Margins, margins};
use super::hit_maker::HitOptions;
use crate::dataset::Dataset;
use crate::folder::{find_table, folder_of, is_table};
use crate::format::frame::Kind::{self, Double, Finite, Id};
use crate::format::frame::{Frame, Wanted};
use crate::format::is_pipe;
use crate::format::memory::Place;
use crate::format::pieces::header_of;
use crate::layout::{CELLS, EventFiles, Layout, MEASUREMENTS, acts_cell_files, module_keys};
use crate::stream::{Event, Reader, Size, Source, Table};

/// A channel that is listed more often in one event is a fault of the file, and would make clustering slow.
const MAX_REPEATS: usize = 256;
/// The names of a cell's time, in the order in which they are looked for. Only the first is in ns.
const TIMES: [&str; 4] = ["t", "time", "frame", "timestamp"];
const NATIVE: Names = Names { module: "module_id", channels: ["channel_u", "channel_v"], charge: "charge" };
const ACTS: Names = Names { module: "geometry_id", channels: ["channel0", "channel1"], charge: "value" };
/// The times come last, and are read only if they are needed.
const NATIVE_COLUMNS: &[(&str, Kind)] = &[
    ("event", Id),
    ("layer", Id),
    (NATIVE.module, Id),
    (NATIVE.channels[0], Id),
    (NATIVE.channels[1], Id),
    (NATIVE.charge, Finite),
    (TIMES[0], Double),
    (TIMES[1], Double),
    (TIMES[2], Double),
    (TIMES[3], Double),
];
const ACTS_COLUMNS: &[(&str, Kind)] = &[
    (ACTS.module, Id),
    (ACTS.channels[0], Id),
    (ACTS.channels[1], Id),
    (ACTS.charge, Finite),
    (TIMES[3], Double),
    (MEASUREMENT_ID, Id),
];

#[derive(Clone, Copy, PartialEq)]
struct Names {
    module: &'static str,
    channels: [&'static str; 2],
    charge: &'static str,
}

/// Where the cells of an input are.
pub enum CellLayout {
    Native,
    Acts(Vec<EventFiles>),
}

impl CellLayout {
    /// `None` if the input has no cells. One that also has hits is read by those, unless cells `are_wanted`.
    pub fn of(input: Dataset, are_wanted: bool) -> Result<Option<Self>> {
        let path = match input {
            Dataset::Path(path) if is_pipe(path) => return Ok(are_wanted.then_some(Self::Native)),
            Dataset::Path(path) => path,
            Dataset::Memory(tables) => {
                let is_read = tables.table(CELLS).is_some() && (are_wanted || tables.table("hits").is_none());
                return Ok(is_read.then_some(Self::Native));
            }
        };
        if is_table(path) {
            // Whatever is wrong with the file is reported when it is read.
            let header = header_of(path).unwrap_or_default();
            let has = |name: &str| header.iter().any(|column| column == name);
            let is_named_cells = find_table(folder_of(path), CELLS)
                .ok()
                .flatten()
                .is_some_and(|cells| cells.file_name() == path.file_name());
            return Ok(if has(ACTS.module) && has(ACTS.channels[0]) {
                Some(Self::Acts(acts_cell_files(path)?))
            } else {
                (!has("z") && (is_named_cells || has(NATIVE.channels[0]))).then_some(Self::Native)
            });
        }
        if !path.is_dir() {
            return Ok(None);
        }
        if !are_wanted && (find_table(path, "hits")?.is_some() || !matches!(Layout::of(input)?, Layout::Native)) {
            return Ok(None);
        }
        if find_table(path, CELLS)?.is_some() {
            return Ok(Some(Self::Native));
        }
        Ok(Some(acts_cell_files(path)?).filter(|events| !events.is_empty()).map(Self::Acts))
    }

    /// The table of modules that comes with the cells, if that is not the one that hits would have.
    pub fn modules_of(&self, input: &Path) -> Result<Option<PathBuf>> {
        let layout = if let Self::Acts(_) = self { Layout::ActsCsv(Vec::new()) } else { Layout::Native };
        super::modules::find_for(input, &layout)
    }

    /// Whether the cells have a time in ns.
    pub fn has_times(&self, input: Dataset, ignored_columns: &[String]) -> bool {
        let columns = [(TIMES[0], Double)];
        let look = || {
            Ok::<_, Error>(
                input.main_table(CELLS)?.pieces(Wanted::among_others(&columns).ignoring(ignored_columns))?.empty,
            )
        };
        matches!(self, Self::Native)
            && !input.path().is_some_and(is_pipe)
            && look().is_ok_and(|empty| empty.has_column(TIMES[0]))
    }

    /// The id of a cell is its place in the event, in read-out order.
    pub fn reader<'a>(
        &'a self,
        input: Dataset<'a>,
        detector: &'a Detector,
        options: HitOptions<'a>,
        needs_times: bool,
    ) -> Result<Reader<'a, Cells>> {
        detector.check_can_have_cells()?;
        let channels = (0..detector.modules.rows()).map(|row| detector.channels_of(row)).collect();
        let names = if let Self::Acts(_) = self { ACTS } else { NATIVE };
        let maker = CellMaker { detector, channels, names, needs_times };
        let source = match self {
            Self::Native => {
                let columns = &NATIVE_COLUMNS[..NATIVE_COLUMNS.len() - if needs_times { 0 } else { TIMES.len() }];
                let wanted = Wanted::among_others(columns).ignoring(options.ignored_columns);
                let place = match input.main_table(CELLS)? {
                    Place::File(path) => Place::keeping_pipe(path)?,
                    in_memory => in_memory,
                };
                Source::Table(Table {
                    place,
                    wanted: wanted.checking_others(&options.context.messages).with_layer_names(&detector.description),
                    simulated: match input {
                        Dataset::Memory(_) => super::input::simulated_events(input.info()?.as_ref()),
                        Dataset::Path(_) => input.simulated_events(),
                    },
                    convert: Box::new(move |frame, number, rows| maker.event(frame, number, &rows, &Margins::new())),
                })
            }
            Self::Acts(events) if options.modules.is_none() => {
                let cause = "placing these cells needs ACTS's detectors.csv: put that file in this folder or the one \
                    above, or name it with `--modules`";
                return Err(Error::input(cause).at(events[0].require(&[CELLS])?.display()));
            }
            Self::Acts(events) => {
                let read_one = move |files: &EventFiles| {
                    let wanted = Wanted::among_others(ACTS_COLUMNS).ignoring(options.ignored_columns);
                    let frame = Frame::read(files.require(&[CELLS])?, wanted)?;
                    let margins = files.find(MEASUREMENTS).map(|path| margins(&frame, path, detector)).transpose()?;
                    maker.event(&frame, files.number, &Vec::from_iter(0..frame.rows), &margins.unwrap_or_default())
                };
                let read = Box::new(move |some: std::ops::Range<usize>| events[some].iter().map(&read_one).collect());
                let ranges = events.iter().map(EventFiles::range).collect();
                Source::Files { events: ranges, size: Size::Events(events.len()), read }
            }
        };
        Ok(Reader::new(source, &options.context.threads))
    }
}

struct CellMaker<'a> {
    detector: &'a Detector,
    /// The numbers of each module's channels.
    channels: Vec<[u64; 2]>,
    names: Names,
    needs_times: bool,
}

/// A cell as its file states it.
struct StatedCell {
    /// Its module and its two channels, as one number that ascends in read-out order.
    place: u64,
    time: f64,
    charge: f32,
    row: usize,
}

impl CellMaker<'_> {
    fn module(&self, id: Option<u64>, layer: Option<u64>) -> Result<u32, String> {
        let Detector { layers, modules, description, .. } = self.detector;
        let Some(id) = id else {
            let index = layer.expect("a table without modules has layers");
            let no_layer = || {
                format!(
                    "detector `{}` has no layer {index}; its layers are 0 to {}",
                    description.name,
                    layers.len() - 1
                )
            };
            let layer = layers.get(index as usize).ok_or_else(no_layer)?;
            return match layer.modules[..] {
                [only] => Ok(only),
                _ => Err(format!(
                    "layer `{}` has {} modules, so the cells need a column `module_id`",
                    layer.name,
                    layer.modules.len()
                )),
            };
        };
        let is_acts = self.names == ACTS;
        let id = if is_acts { module_keys::from_geometry_id(id) } else { id };
        let row = self.detector.module_row(id).ok_or_else(|| {
            format!("the detector has no {}", if is_acts { module_keys::describe(id) } else { format!("module {id}") })
        })?;
        match (layer, u64::from(modules.layer[row as usize])) {
            (Some(stated), own) if stated != own => {
                Err(format!("`layer` is {stated}, but the cell's module is in layer {own}"))
            }
            _ => Ok(row),
        }
    }

    #[cold]
    fn outside(&self, module: u32, axis: usize, channel: u64) -> String {
        let layer = &self.detector.description.layers[self.detector.modules.layer[module as usize] as usize];
        let (column, count, letter) =
            (self.names.channels[axis], self.channels[module as usize][axis], ["u", "v"][axis]);
        format!(
            "`{column}` is {channel}, but this sensor of layer `{}` has the channels 0 to {} along {letter}; check that \
             they count from 0, and check the module's size and `sensors.{}.pitch_{letter}`",
            layer.name,
            count - 1,
            layer.sensor
        )
    }

    fn times<'f>(&self, frame: &'f Frame) -> Result<Option<(&'static str, &'f [f64])>> {
        if !self.needs_times {
            return Ok(None);
        }
        let found = TIMES.into_iter().find_map(|name| Some((name, frame.optional_doubles(name)?)));
        let cause = "`clusters.time_window` needs the cells' times, in a column `t`, `time`, `frame` or `timestamp`";
        found.map(Some).ok_or_else(|| Error::input(cause).at(frame.path.display()))
    }

    fn stated(&self, frame: &Frame, rows: &[usize], margins: &Margins) -> Result<Vec<StatedCell>> {
        let channels = [frame.ids(self.names.channels[0])?, frame.ids(self.names.channels[1])?];
        let layers = frame.optional_ids("layer");
        let ids =
            if layers.is_some() { frame.optional_ids(self.names.module) } else { Some(frame.ids(self.names.module)?) };
        let (charges, times) = (frame.optional_floats(self.names.charge), self.times(frame)?);
        let mut cells = Vec::with_capacity(rows.len());
        let mut last = None;
        for &row in rows {
            let stated = [ids, layers].map(|column| Some(column?[row]));
            let module = match last {
                Some((of_last, module)) if of_last == stated => module,
                _ => self.module(stated[0], stated[1]).map_err(|cause| frame.error(row, cause))?,
            };
            last = Some((stated, module));
            let margin = stated[0].and_then(|id| margins.get(&id)).copied().unwrap_or(0);
            let [u, v] = [channels[0][row].saturating_sub(margin), channels[1][row]];
            if let Some(axis) = (0..2).find(|&axis| [u, v][axis] >= self.channels[module as usize][axis]) {
                return Err(frame.error(row, self.outside(module, axis, [u, v][axis])));
            }
            let place = u64::from(module) << u32::BITS | v << u16::BITS | u;
            let (time, charge) =
                (times.map_or(0.0, |(_, times)| times[row]), charges.map_or(1.0, |column| column[row]));
            cells.push(StatedCell { place, time, charge, row });
        }
        Ok(cells)
    }

    fn event(&self, frame: &Frame, number: u64, rows: &[usize], margins: &Margins) -> Result<Event<Cells>> {
        if let Some(&row) = rows.get(MAX_ROWS_PER_EVENT) {
            return Err(frame.error(row, format!("this event has more than the limit of {MAX_ROWS_PER_EVENT} cells")));
        }
        let mut stated = self.stated(frame, rows, margins)?;
        // Of a repeated cell, the row with the largest charge comes first, and is the one that counts.
        stated.sort_by(|a, b| {
            a.place.cmp(&b.place).then_with(|| a.time.total_cmp(&b.time).then(b.charge.total_cmp(&a.charge)))
        });
        if let Some(repeats) = stated.windows(MAX_REPEATS + 1).find(|cells| cells[0].place == cells[MAX_REPEATS].place)
        {
            let cause = format!(
                "this channel is listed more than {MAX_REPEATS} times in event {number}, which is the limit; check the \
                 column `event`"
            );
            return Err(frame.error(repeats[MAX_REPEATS].row, cause));
        }
        let as_cell = |&StatedCell { place, charge, .. }: &StatedCell| Cell {
            module: (place >> u32::BITS) as u32,
            channel_u: place as u16,
            channel_v: (place >> u16::BITS) as u16,
            charge,
        };
        let mut table: Cells = stated.iter().map(as_cell).collect();
        if let Some((name, _)) = self.times(frame)? {
            // A clock's count since the run began would lose its last digits in single precision.
            let start =
                if name == TIMES[0] { 0.0 } else { stated.iter().map(|cell| cell.time).fold(f64::MAX, f64::min) };
            let times = stated.iter().map(|cell| CellTime { t: (cell.time - start) as f32 });
            *table.companion_mut() = Companion::of(CellTimes::from_iter(times));
        }
        Ok(Event { number, table, ids: (0..stated.len() as u64).collect() })
    }
}

/// Reads a list of cells to mask, each as its module and its two channels.
pub fn read_mask(path: &Path) -> Result<Vec<[u64; 3]>> {
    let names = [NATIVE.module, NATIVE.channels[0], NATIVE.channels[1]];
    let frame = Frame::read(path, Wanted::among_others(&names.map(|name| (name, Id))))?;
    let columns = [frame.ids(names[0])?, frame.ids(names[1])?, frame.ids(names[2])?];
    Ok((0..frame.rows).map(|row| columns.map(|column| column[row])).collect())
}
