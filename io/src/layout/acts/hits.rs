//! Hits from ACTS's measurements and space points.
//!
//! Measurements cover all sensors. Space points have more digits, so theirs is the position that
//! counts.

use std::collections::HashMap;
use std::path::Path;

use glam::Vec3;
use helixa_core::Result;
use helixa_core::hits::Hits;

use crate::events::hit_maker::{HitMaker, Stated};
use crate::events::input::Event;
use crate::events::unit::Unit;
use crate::format::frame::Kind::{AnyFloat, Finite, Id};
use crate::format::frame::{Frame, Wanted};
use crate::layout::module_keys::from_geometry_id;
use crate::layout::{EventFiles, MEASUREMENTS, SPACE_POINTS};

/// The second measurement of a pixel's space point.
const NO_MEASUREMENT: u64 = u64::MAX;
/// A space point and its measurement agree within so many mm.
const AGREEMENT_MM: f32 = 0.05;
/// Each column of a space point under all its names, today's first.
const POINT_IDS: [&str; 2] = ["measurement_id_1", "measurement_id"];
const POINT_MODULES: [&str; 2] = ["geometry_id_1", "geometry_id"];
const POINT_NUMBERS: [[&str; 5]; 2] =
    [["x", "y", "z", "var_r", "var_z"], ["sp_x", "sp_y", "sp_z", "sp_covr", "sp_covz"]];

fn convert(frame: &mut Frame, unit: Unit, lengths: &[&str], variances: &[&str]) {
    frame.scale(lengths, unit.in_mm());
    frame.scale(variances, unit.in_mm().powi(2));
}

/// A file of space points in any of its spellings.
pub struct SpacePoints {
    pub frame: Frame,
    pub id_column: &'static str,
    /// The oldest files lack it.
    pub module_column: &'static str,
    numbers: [&'static str; 5],
}

impl SpacePoints {
    pub fn read(path: &Path) -> Result<Self> {
        let ids = POINT_IDS.into_iter().chain(POINT_MODULES).chain(["measurement_id_2"]).map(|name| (name, Id));
        let columns: Vec<_> = ids.chain(POINT_NUMBERS.concat().into_iter().map(|name| (name, Finite))).collect();
        let frame = Frame::read(path, Wanted::among_others(&columns))?;
        let id_column = POINT_IDS.into_iter().find(|name| frame.optional_ids(name).is_some()).unwrap_or(POINT_IDS[0]);
        let numbers = POINT_NUMBERS[usize::from(frame.optional_floats("sp_x").is_some())];
        frame.ids(id_column)?;
        let module_column = POINT_MODULES[usize::from(!frame.has_column(POINT_MODULES[0]))];
        Ok(Self { frame, id_column, module_column, numbers })
    }

    fn in_mm(mut self, unit: Unit) -> Self {
        convert(&mut self.frame, unit, &self.numbers[..3], &self.numbers[3..]);
        self
    }

    fn is_of_two_strips(&self, row: usize) -> bool {
        self.frame.optional_ids("measurement_id_2").is_some_and(|ids| ids[row] != NO_MEASUREMENT)
    }

    /// The error along v is that in z in a barrel, and that in r in a disk.
    fn alone(&self, number: u64, maker: &mut HitMaker) -> Result<Event<Hits>> {
        let ([x, y, z, var_r, var_z], modules) =
            (self.frame.all_floats(self.numbers)?, self.frame.optional_ids(self.module_column));
        maker.event_in_mm(&self.frame, number, (0..self.frame.rows).collect(), self.id_column, |maker, row| {
            let layer = maker.detector.layer_at(None, x[row].hypot(y[row]).into(), z[row].into());
            if var_r[row] < 0.0 || var_z[row] < 0.0 {
                return Err("a variance is below 0".to_owned());
            }
            // A point off the layers is refused later, with advice on its unit.
            let is_in_barrel = layer.is_ok_and(|layer| maker.detector.layers[usize::from(layer)].is_barrel);
            let variance = if is_in_barrel { var_z[row] } else { var_r[row] };
            Ok(Stated {
                position: Vec3::new(x[row], y[row], z[row]),
                module: modules.filter(|_| !self.is_of_two_strips(row)).map(|ids| from_geometry_id(ids[row])),
                sigmas: [None, (variance > 0.0).then(|| variance.sqrt())],
                ..Stated::default()
            })
        })
    }
}

/// With `points_suffice`, measurements that cannot be placed are left unread.
pub fn read(files: &EventFiles, maker: &mut HitMaker, points_suffice: bool) -> Result<Event<Hits>> {
    let points = files.find(SPACE_POINTS).map(SpacePoints::read).transpose()?.map(|own| own.in_mm(maker.unit));
    match (files.find(MEASUREMENTS), &points) {
        (None, Some(points)) => points.alone(files.number, maker),
        (_, Some(points)) if points_suffice && maker.known_modules().is_none() => points.alone(files.number, maker),
        _ => measurements(files.require(MEASUREMENTS)?, files.number, points.as_ref(), maker),
    }
}

fn measurements(path: &Path, number: u64, points: Option<&SpacePoints>, maker: &mut HitMaker) -> Result<Event<Hits>> {
    const LOCAL: [&str; 4] = ["local0", "local1", "var_local0", "var_local1"];
    const GLOBAL: [&str; 3] = ["global_x", "global_y", "global_z"];
    let numbers = LOCAL.map(|name| (name, Finite)).into_iter().chain(GLOBAL.map(|name| (name, AnyFloat)));
    let columns: Vec<_> = [("measurement_id", Id), ("geometry_id", Id)].into_iter().chain(numbers).collect();
    let mut frame = Frame::read(path, Wanted::among_others(&columns))?;
    convert(&mut frame, maker.unit, &[&LOCAL[..2], &GLOBAL].concat(), &LOCAL[2..]);
    let (ids, modules, [u, v, var_u, var_v]) =
        (frame.ids("measurement_id")?, frame.ids("geometry_id")?, frame.all_floats(LOCAL)?);
    let global = frame.all_floats(GLOBAL).ok();
    // In any unit a local position is on its module, so only a global one shows that unit.
    maker.check_unit(&frame, frame.rows, |row| Some(Vec3::from(global?.map(|column| column[row]))))?;
    let mut precise = HashMap::new();
    if let Some(points) = points {
        let (own_ids, [x, y, z, ..]) = (points.frame.ids(points.id_column)?, points.frame.all_floats(points.numbers)?);
        maker.check_unit(&points.frame, points.frame.rows, |row| Some(Vec3::new(x[row], y[row], z[row])))?;
        let pixels = (0..points.frame.rows).filter(|&row| !points.is_of_two_strips(row));
        precise.extend(pixels.map(|row| (own_ids[row], (row, Vec3::new(x[row], y[row], z[row])))));
    }
    let event = maker.event_in_mm(&frame, number, (0..frame.rows).collect(), "measurement_id", |maker, row| {
        let (key, variances) = (from_geometry_id(modules[row]), [var_u[row], var_v[row]]);
        let module = maker.module(key)?.map(|(_, module)| module);
        let stated = global.map(|columns| Vec3::from(columns.map(|column| column[row]))).filter(|point| point.is_finite());
        let mut position = module
            .map(|module| module.center() + u[row] * module.u() + v[row] * module.v())
            .or(stated)
            .ok_or("a measurement needs ACTS's detectors.csv for its place: put that in this folder or the one above, or give `--modules`")?;
        if let (Some(points), Some(&(own_row, point))) = (points, precise.get(&ids[row])) {
            if point.distance(position) > AGREEMENT_MM {
                let (place, distance) = (points.frame.place(own_row), point.distance(position));
                return Err(format!("this measurement is {distance:.2} mm from its space point at {place}; both, and detectors.csv, must be of one run"));
            }
            position = point;
        }
        if variances.iter().any(|&variance| variance < 0.0) || variances == [0.0; 2] {
            return Err("`var_local0` and `var_local1` must be 0 or more, and one of them above 0".to_owned());
        }
        // What a strip does not measure is anywhere on its module.
        let halves = module.map_or([None; 2], |module| [Some(module.half_u), Some(module.half_v)]);
        let sigma = |axis: usize| if variances[axis] > 0.0 { Some(variances[axis].sqrt()) } else { halves[axis].map(|half| half / 3f32.sqrt()) };
        Ok(Stated { position, module: Some(key), sigmas: [sigma(0), sigma(1)], ..Stated::default() })
    })?;
    let orphan =
        precise.iter().filter(|(id, _)| event.ids.binary_search(id).is_err()).map(|(id, (row, _))| (*row, *id)).min();
    match points.zip(orphan) {
        Some((points, (row, id))) => {
            Err(points.frame.error(row, format!("{} has no measurement {id}", path.display())))
        }
        None => Ok(event),
    }
}
