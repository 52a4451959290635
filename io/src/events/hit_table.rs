//! From the rows of helixa's table `hits` to the hits of an event.

use std::ops::Range;

use glam::Vec3;
use helixa_core::detector::Detector;
use helixa_core::hits::Hits;
use helixa_core::reading::MAX_ROWS_PER_EVENT;
use helixa_core::table::Table;
use helixa_core::{Error, Result};

use super::hit_maker::{HitMaker, Stated};
use super::hit_places::locate_all;
use super::times;
use crate::format::frame::Kind::{Finite, Id, Integer};
use crate::format::frame::{Frame, Kind};
use crate::stream::Event;
use crate::unit::Unit;

/// The last two are read only if the hits have times.
const COLUMNS: &[(&str, Kind)] = &[
    ("event", Id),
    ("hit_id", Id),
    ("layer", Id),
    ("module_id", Id),
    ("x", Finite),
    ("y", Finite),
    ("z", Finite),
    ("sigma_u", Finite),
    ("sigma_v", Finite),
    ("size_u", Integer),
    ("size_v", Integer),
    times::COLUMNS[0],
    times::COLUMNS[1],
];

pub fn columns_for(detector: &Detector) -> &'static [(&'static str, Kind)] {
    if detector.has_times { COLUMNS } else { &COLUMNS[..COLUMNS.len() - times::COLUMNS.len()] }
}

struct Columns<'a> {
    position: [&'a [f32]; 3],
    sigmas: [Option<&'a [f32]>; 2],
    layer: Option<&'a [u64]>,
    module: Option<&'a [u64]>,
    size_v: Option<&'a [i64]>,
    time: [Option<&'a [f32]>; 2],
}

impl<'a> Columns<'a> {
    fn of(frame: &'a Frame) -> Result<Self> {
        Ok(Self {
            position: frame.all_floats(["x", "y", "z"])?,
            sigmas: ["sigma_u", "sigma_v"].map(|name| frame.optional_floats(name)),
            layer: frame.optional_ids("layer"),
            module: frame.optional_ids("module_id"),
            size_v: frame.optional_integers("size_v"),
            time: times::COLUMNS.map(|(name, _)| frame.optional_floats(name)),
        })
    }

    #[inline(always)]
    fn position(&self, row: usize) -> Vec3 {
        let [x, y, z] = self.position;
        Vec3::new(x[row], y[row], z[row])
    }

    #[inline(always)]
    fn stated(&self, row: usize) -> Stated {
        let [sigma_u, sigma_v] = self.sigmas;
        Stated {
            position: self.position(row),
            layer: self.layer.map(|column| column[row]),
            module: self.module.map(|column| column[row]),
            sigmas: [sigma_u.map(|column| column[row]), sigma_v.map(|column| column[row])],
            size_v: self.size_v.map_or(0, |column| column[row]),
            time: self.time(row),
        }
    }

    #[inline(always)]
    fn time(&self, row: usize) -> [Option<f32>; 2] {
        self.time.map(|column| Some(column?[row]))
    }
}

/// An event of any rows, in ascending order.
pub fn event(frame: &Frame, number: u64, rows: Vec<usize>, maker: HitMaker) -> Result<Event<Hits>> {
    match rows[..] {
        [first, .., last] if last - first + 1 == rows.len() => consecutive(frame, number, first..last + 1, maker),
        _ => row_by_row(frame, number, rows, maker),
    }
}

/// An event whose rows stand together.
pub fn consecutive(frame: &Frame, number: u64, rows: Range<usize>, mut maker: HitMaker) -> Result<Event<Hits>> {
    match column_by_column(frame, &Columns::of(frame)?, rows.clone(), &mut maker) {
        Some((table, ids)) => Ok(Event { number, table, ids }),
        None => row_by_row(frame, number, rows.collect(), maker),
    }
}

/// The quick way, for valid rows in mm whose ids ascend. It leaves all others to [`row_by_row`], which names errors.
fn column_by_column(
    frame: &Frame,
    columns: &Columns,
    rows: Range<usize>,
    maker: &mut HitMaker,
) -> Option<(Hits, Vec<u64>)> {
    let count = rows.len();
    let ids = frame.optional_ids("hit_id").map(|ids| &ids[rows.clone()]);
    if maker.unit != Unit::Mm || count > MAX_ROWS_PER_EVENT || ids.is_some_and(|ids| !ids.is_sorted_by(u64::lt)) {
        return None;
    }
    let mut hits = Hits::default();
    [hits.x, hits.y, hits.z] = columns.position.map(|column| column[rows.clone()].to_vec());
    let [layers, modules] = [columns.layer, columns.module].map(|column| Some(&column?[rows.clone()]));
    if locate_all(&mut hits, layers, modules, maker).is_none() {
        hits.layer = vec![0; count];
        hits.module = vec![0; count];
        for (index, row) in rows.clone().enumerate() {
            let [layer, module] = [layers, modules].map(|column| Some(column?[index]));
            (hits.layer[index], hits.module[index]) = maker.locate(columns.position(row), layer, module).ok()?;
        }
    }
    maker.check_event_unit(frame, count, |index| Some(columns.position(rows.start + index))).ok()?;

    [hits.sigma_u, hits.sigma_v] = [0, 1].map(|axis| match columns.sigmas[axis] {
        Some(column) => column[rows.clone()].to_vec(),
        None => hits.layer.iter().map(|&layer| maker.nominal_errors(layer)[axis]).collect(),
    });
    let sizes = columns.size_v.map_or(&[][..], |column| &column[rows.clone()]);
    hits.size_v = sizes.iter().map(|&size| size as i16).collect();
    hits.size_v.resize(count, 0);

    // These loops have no early exit, so that they are vectorised.
    let are_positive = |sigmas: &[f32]| sigmas.iter().fold(true, |all, &sigma| all & (sigma > 0.0));
    let sizes_fit = sizes.iter().fold(true, |all, &size| all & i16::try_from(size).is_ok());
    if !(are_positive(&hits.sigma_u) && are_positive(&hits.sigma_v) && sizes_fit) {
        return None;
    }
    maker.align(&mut hits);
    hits.end_event();
    if maker.detector.has_times {
        times::attach(&mut hits, frame, rows, maker.detector, |row| columns.time(row)).ok()?;
    }
    Some((hits, ids.map_or_else(|| (0..count as u64).collect(), <[u64]>::to_vec)))
}

fn row_by_row(frame: &Frame, number: u64, rows: Vec<usize>, mut maker: HitMaker) -> Result<Event<Hits>> {
    let columns = Columns::of(frame)?;
    let outcome = maker.event(
        frame,
        number,
        rows.clone(),
        "hit_id",
        #[inline(always)]
        |_, row| Ok(columns.stated(row)),
    );
    outcome.map_err(|error| match layers_count_from_one(&columns, &rows, &maker) {
        Some(row) => layers_from_one(frame, row, &maker),
        None => error,
    })
}

/// The first row that is not on its stated layer, if every hit of the event is on the layer before that.
fn layers_count_from_one(columns: &Columns, rows: &[usize], maker: &HitMaker) -> Option<usize> {
    let layers = columns.layer?;
    let is_on = |row: usize, layer: u64| maker.is_near_layer(maker.unit.in_mm() * columns.position(row), layer);
    let all_fit = rows.iter().all(|&row| layers[row].checked_sub(1).is_some_and(|layer| is_on(row, layer)));
    rows.iter().copied().find(|&row| all_fit && !is_on(row, layers[row]))
}

fn layers_from_one(frame: &Frame, row: usize, maker: &HitMaker) -> Error {
    let first = &maker.detector.layers[0].name;
    let cause = format!(
        "this hit is not on its `layer`, but all hits of the event are on the layer before theirs. Layers count \
         from 0, which is {first} here: subtract 1, or give `--ignore-column layer` to take the nearest layer"
    );
    frame.error(row, cause)
}
