//! Hits from ACTS's measurements and space points.
//!
//! Measurements cover all sensors. Space points have more digits, so theirs is the position that counts.

use std::collections::HashMap;
use std::path::Path;

use glam::Vec3;
use helixa_core::Result;
use helixa_core::hits::{Hits, LIGHT_MM_PER_NS};

use super::space_points::SpacePoints;
use crate::events::foreign::truth::vector_at;
use crate::events::hit_maker::{HitMaker, Stated};
use crate::format::frame::Kind::{AnyFloat, Finite, Id};
use crate::format::frame::{Frame, Wanted};
use crate::layout::module_keys::from_geometry_id;
use crate::layout::{EventFiles, MEASUREMENTS, SPACE_POINTS};
use crate::stream::Event;

/// The largest distance between a space point and its measurement.
const AGREEMENT_MM: f32 = 0.05;
const LOCAL: [&str; 4] = ["local0", "local1", "var_local0", "var_local1"];
const GLOBAL: [&str; 3] = ["global_x", "global_y", "global_z"];
/// ACTS gives a time as the distance in mm that light covers in it. A variance of 0 marks a hit without a time.
const TIME: [&str; 2] = ["time", "var_time"];

/// Whether any measurement of an event has a time.
pub fn has_times(files: &EventFiles, ignored_columns: &[String]) -> Result<bool> {
    let Some(path) = files.find(MEASUREMENTS) else { return Ok(false) };
    let columns = [(TIME[1], AnyFloat)];
    let frame = Frame::read(path, Wanted::among_others(&columns).ignoring(ignored_columns))?;
    let variances = frame.optional_floats(TIME[1]).unwrap_or_default();
    Ok(frame.has_column(TIME[0]) && variances.iter().any(|&variance| variance > 0.0))
}

/// With `points_suffice`, measurements that cannot be placed for lack of modules are left unread.
pub fn read(files: &EventFiles, maker: &mut HitMaker, points_suffice: bool) -> Result<Event<Hits>> {
    let read_points = |path| SpacePoints::read(path, maker.unit, maker.options.ignored_columns);
    let points = files.find(SPACE_POINTS).map(read_points).transpose()?;
    let skips_measurements = files.find(MEASUREMENTS).is_none() || (points_suffice && maker.known_modules().is_none());
    match &points {
        Some(points) if skips_measurements => points.to_hits(files.number, maker),
        _ => read_measurements(files.require(MEASUREMENTS)?, files.number, points.as_ref(), maker),
    }
}

fn read_measurements(
    path: &Path,
    number: u64,
    points: Option<&SpacePoints>,
    maker: &mut HitMaker,
) -> Result<Event<Hits>> {
    let numbers = LOCAL.map(|name| (name, Finite)).into_iter().chain(GLOBAL.map(|name| (name, AnyFloat)));
    let times = TIME.into_iter().filter(|_| maker.detector.has_times).map(|name| (name, Finite));
    let columns: Vec<_> =
        [("measurement_id", Id), ("geometry_id", Id)].into_iter().chain(numbers).chain(times).collect();
    let mut frame = Frame::read(path, Wanted::among_others(&columns).ignoring(maker.options.ignored_columns))?;
    frame.scale(&GLOBAL, maker.unit.in_mm());
    let ids = frame.ids("measurement_id")?;
    let measurements = Measurements::of(&frame)?;
    // In any unit a local position is on its module, so only a global one shows that unit.
    maker.check_unit(&frame, frame.rows, |row| Some(vector_at(measurements.global?, row)))?;
    let pixel_points = points.map(|points| PixelPoints::of(points, maker)).transpose()?;
    let event = maker.event_in_mm(&frame, number, (0..frame.rows).collect(), "measurement_id", |maker, row| {
        let mut hit = Stated { time: measurements.time(row)?, ..measurements.hit(row, maker)? };
        if let Some(points) = &pixel_points {
            hit.position = points.refine(ids[row], hit.position)?;
        }
        Ok(hit)
    })?;
    if let Some(points) = &pixel_points {
        points.check_all_are_measured(&event.ids, path)?;
    }
    Ok(event)
}

/// The columns of a file of measurements. The local ones are in the file's unit, and the global ones in mm.
struct Measurements<'a> {
    geometry_ids: &'a [u64],
    local: [&'a [f32]; 4],
    global: Option<[&'a [f32]; 3]>,
    time: Option<[&'a [f32]; 2]>,
}

impl<'a> Measurements<'a> {
    fn of(frame: &'a Frame) -> Result<Self> {
        let geometry_ids = frame.ids("geometry_id")?;
        let (global, time) = (frame.all_floats(GLOBAL).ok(), frame.all_floats(TIME).ok());
        Ok(Self { geometry_ids, local: frame.all_floats(LOCAL)?, global, time })
    }

    /// The time and its error, in ns.
    fn time(&self, row: usize) -> Result<[Option<f32>; 2], String> {
        match self.time.map(|columns| columns.map(|column| column[row])) {
            Some([_, variance]) if variance < 0.0 => Err(format!("`var_time` must be 0 or more, not {variance}")),
            Some([time, variance]) if variance > 0.0 => {
                Ok([time, variance.sqrt()].map(|mm| Some(mm / LIGHT_MM_PER_NS)))
            }
            _ => Ok([None; 2]),
        }
    }

    fn hit(&self, row: usize, maker: &HitMaker) -> Result<Stated, String> {
        let [local0, local1, var_local0, var_local1] = self.local.map(|column| column[row]);
        if var_local0 < 0.0 || var_local1 < 0.0 || [var_local0, var_local1] == [0.0; 2] {
            return Err("`var_local0` and `var_local1` must be 0 or more, and one of them above 0".to_owned());
        }
        let mm = maker.unit.in_mm();
        let key = from_geometry_id(self.geometry_ids[row]);
        let global = self.global.map(|columns| vector_at(columns, row)).filter(|point| point.is_finite());
        let mut variances = [var_local0, var_local1].map(|variance| variance * mm.powi(2));
        let Some((_, module)) = maker.module(key)? else {
            let position = global.ok_or(
                "placing this measurement needs ACTS's detectors.csv: put that file in this folder or the one above, \
                 or name it with `--modules`",
            )?;
            let sigmas = variances.map(|variance| (variance > 0.0).then(|| variance.sqrt()));
            return Ok(Stated { position, module: Some(key), sigmas, ..Stated::default() });
        };
        let mut position = module.center() + mm * local0 * module.u() + mm * local1 * module.v();
        if let Some(polar) = maker.known_modules().and_then(|modules| modules.polar_frame(key)) {
            // Here `local0` is a radius and `local1` an angle, while the module's u runs along the angle.
            let radius = if var_local0 > 0.0 { mm * local0 } else { polar.radius_of(module.center()) };
            let angle = if var_local1 > 0.0 { local1 } else { polar.angle_of(module.center()) };
            position = global.filter(|_| var_local0 > 0.0 && var_local1 > 0.0).unwrap_or(polar.point(radius, angle));
            variances = [var_local1 * radius * radius, variances[0]];
        }
        let sigmas = [Some(error(variances[0], module.half_u)), Some(error(variances[1], module.half_v))];
        Ok(Stated { position, module: Some(key), sigmas, ..Stated::default() })
    }
}

/// A variance of 0 marks what a strip does not measure. The hit is then anywhere along its module.
fn error(variance: f32, half_length: f32) -> f32 {
    if variance > 0.0 { variance.sqrt() } else { half_length / 3f32.sqrt() }
}

/// The space points that are made of a single measurement.
struct PixelPoints<'a> {
    frame: &'a Frame,
    positions: [&'a [f32]; 3],
    row_of_measurement: HashMap<u64, usize>,
}

impl<'a> PixelPoints<'a> {
    fn of(points: &'a SpacePoints, maker: &HitMaker) -> Result<Self> {
        let frame = &points.frame;
        let ids = frame.ids(points.id_column)?;
        let positions = points.positions()?;
        maker.check_unit(frame, frame.rows, |row| Some(vector_at(positions, row)))?;
        let rows = (0..frame.rows).filter(|&row| !points.is_of_two_strips(row));
        Ok(Self { frame, positions, row_of_measurement: rows.map(|row| (ids[row], row)).collect() })
    }

    /// The position of a measurement's space point, if it has one, or else the `measured` one.
    fn refine(&self, measurement: u64, measured: Vec3) -> Result<Vec3, String> {
        let Some(&row) = self.row_of_measurement.get(&measurement) else { return Ok(measured) };
        let point = vector_at(self.positions, row);
        let distance = point.distance(measured);
        if distance > AGREEMENT_MM {
            return Err(format!(
                "this measurement is {distance:.2} mm from its space point at {}; both files, and detectors.csv, must \
                 come from the same run of ACTS",
                self.frame.place(row)
            ));
        }
        Ok(point)
    }

    /// `measurements` are the ids of the file at `path`, in ascending order.
    fn check_all_are_measured(&self, measurements: &[u64], path: &Path) -> Result<()> {
        let unmeasured = self.row_of_measurement.iter().filter(|(id, _)| measurements.binary_search(id).is_err());
        match unmeasured.min_by_key(|&(_, row)| row) {
            Some((id, &row)) => Err(self.frame.error(row, format!("{} has no measurement {id}", path.display()))),
            None => Ok(()),
        }
    }
}
