//! Exact sensor planes from a file: our `modules`, or TrackML's or ACTS's `detectors`.

use helixa_core::context::Context;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::Vec3;
use helixa_core::Result;
use helixa_core::detector::{Description, Detector, Module};

use super::unit::{self, Fit, Unit};
use crate::dataset::Dataset;
use crate::folder::{find_table, folder_of};
use crate::format::frame::Kind::{Finite, Id, Integer};
use crate::format::frame::{Frame, Wanted};
use crate::format::memory::Place;
use crate::layout::Layout;
use crate::layout::module_keys;

/// How far the axes may be from perpendicular unit vectors.
const AXIS_TOLERANCE: f32 = 1e-2;
const IDS: [&str; 4] = ["module_id", "layer", "volume_id", "layer_id"];
const NUMBERS: [&str; 11] =
    ["center_x", "center_y", "center_z", "u_x", "u_y", "u_z", "v_x", "v_y", "v_z", "half_u", "half_v"];
/// The same in TrackML's names. A trapezoid counts with its longer side.
const TRACKML_NUMBERS: [&str; 11] =
    ["cx", "cy", "cz", "rot_xu", "rot_yu", "rot_zu", "rot_xv", "rot_yv", "rot_zv", "module_maxhu", "module_hv"];

/// ACTS has TrackML's names, but for the bounds. Its kinds of bounds:
const ACTS_RECTANGLE: i64 = 6;
const ACTS_TRAPEZOID: i64 = 7;
const ACTS_BOUNDS: [&str; 4] = ["bound_param0", "bound_param1", "bound_param2", "bound_param3"];

/// The row of the detector's modules for each id, or key, of a file.
pub struct ModuleIds {
    pub path: PathBuf,
    rows: HashMap<u64, u32>,
    /// Every id is its own row, as in the files that we write. That spares each hit a look-up.
    is_plain: bool,
}

impl ModuleIds {
    #[inline(always)]
    pub fn row(&self, id: u64) -> Option<u32> {
        if self.is_plain { (id < self.rows.len() as u64).then_some(id as u32) } else { self.rows.get(&id).copied() }
    }
}

/// A detector with the modules of a file, or else with those that its description gives.
pub fn detector_with(
    description: Description,
    modules: Option<&Path>,
    context: &Context,
) -> Result<(Arc<Detector>, Option<ModuleIds>)> {
    let place = modules.map(|path| Place::File(path.to_owned()));
    detector_with_table(description, place.as_ref(), context)
}

/// As [`detector_with`], for a table that may be in memory.
pub fn detector_with_table(
    description: Description,
    modules: Option<&Place>,
    context: &Context,
) -> Result<(Arc<Detector>, Option<ModuleIds>)> {
    let Some(place) = modules else { return Ok((Arc::new(Detector::new(description)?), None)) };
    let (detector, ids) = read(place, description, context)?;
    Ok((Arc::new(detector), Some(ids)))
}

/// The table of modules that comes with an input. On disk it is in the input's folder, or else in the folder above.
pub fn find<'a>(input: impl Into<Dataset<'a>>) -> Result<Option<Place<'a>>> {
    match input.into() {
        Dataset::Path(path) => Ok(find_for(path, &Layout::of(path)?)?.map(Place::File)),
        in_memory => in_memory.find("modules"),
    }
}

/// As [`find`], for an input on disk whose layout is known.
pub fn find_for(input: &Path, layout: &Layout) -> Result<Option<PathBuf>> {
    let (name, folder) = match layout {
        Layout::Own => ("modules", folder_of(input).to_owned()),
        Layout::ActsParquet(folder, _) => ("detectors", folder.clone()),
        Layout::TrackMl(_) | Layout::ActsCsv(_) => ("detectors", folder_of(input).to_owned()),
    };
    find_table(&folder, name)?.map_or_else(|| find_table(&folder.join(".."), name), |path| Ok(Some(path)))
}

pub fn read(place: &Place, description: Description, context: &Context) -> Result<(Detector, ModuleIds)> {
    let numbers = NUMBERS.into_iter().chain(TRACKML_NUMBERS).chain(ACTS_BOUNDS).map(|name| (name, Finite));
    let columns: Vec<_> =
        IDS.map(|name| (name, Id)).into_iter().chain(numbers).chain([("bounds_type", Integer)]).collect();
    let frame = place.read(Wanted::among_others(&columns))?;
    let path = &frame.path;
    let mut rows: Vec<usize> = (0..frame.rows).collect();
    let halves;
    let (ids, layers, numbers) = if frame.optional_floats(ACTS_BOUNDS[0]).is_some() {
        // The other rows are passive surfaces.
        let module_ids = frame.ids("module_id")?;
        rows.retain(|&row| module_ids[row] > 0);
        halves = acts_halves(&frame, &rows)?;
        let mut numbers =
            frame.all_floats(TRACKML_NUMBERS.map(|name| if name.starts_with("module") { "cx" } else { name }))?;
        numbers[9..].copy_from_slice(&[&halves[0], &halves[1]]);
        (module_keys::of_all_rows(&frame)?, None, numbers)
    } else if frame.optional_ids("volume_id").is_some() {
        (module_keys::of_all_rows(&frame)?, None, frame.all_floats(TRACKML_NUMBERS)?)
    } else {
        (frame.ids("module_id")?.to_vec(), Some(frame.ids("layer")?), frame.all_floats(NUMBERS)?)
    };
    rows.sort_by_key(|&row| ids[row]);
    if let Some(pair) = rows.windows(2).find(|pair| ids[pair[0]] == ids[pair[1]]) {
        return Err(frame.error(pair[1], "this module is listed twice"));
    }
    let nominal = Detector::new(description)?;
    let center = |index: usize| Some(Vec3::from_array([0, 1, 2].map(|axis| numbers[axis][rows[index]])));
    // The detector leaves no doubt of the unit, which need not be that of the hits.
    let mut factor = 1.0;
    if let Fit::OtherUnit(unit) = unit::fit(&nominal, Unit::Mm, rows.len(), center) {
        context.messages.note(format!("{} fits the detector in {unit}, and is read so", path.display()));
        factor = unit.in_mm();
    }
    let module = |row: usize| {
        let [x, y, z, u_x, u_y, u_z, v_x, v_y, v_z, half_u, half_v] = numbers.map(|column| column[row]);
        let [center_x, center_y, center_z, half_u, half_v] = [x, y, z, half_u, half_v].map(|length| factor * length);
        let layer = nominal
            .layer_at(layers.map(|layers| layers[row]), center_x.hypot(center_y).into(), center_z.into())
            .map_err(|cause| format!("{cause}; check that `--detector` is that of these modules"))?
            .into();
        check_shape(Module { layer, center_x, center_y, center_z, u_x, u_y, u_z, v_x, v_y, v_z, half_u, half_v })
    };
    let modules =
        rows.iter().map(|&row| module(row).map_err(|cause| frame.error(row, cause))).collect::<Result<_>>()?;
    let detector = Detector::with_modules(nominal.description, modules).map_err(|error| error.at(path.display()))?;
    let rows: HashMap<u64, u32> = rows.iter().map(|&row| ids[row]).zip(0..).collect();
    let is_plain = rows.iter().all(|(&id, &row)| id == u64::from(row));
    Ok((detector, ModuleIds { path: path.to_owned(), rows, is_plain }))
}

/// Columns of the half sizes in u and v, filled for `rows`.
fn acts_halves(frame: &Frame, rows: &[usize]) -> Result<[Vec<f32>; 2]> {
    let (kinds, bounds) = (frame.integers("bounds_type")?, frame.all_floats(ACTS_BOUNDS)?);
    let [mut half_u, mut half_v] = [vec![0.0; frame.rows], vec![0.0; frame.rows]];
    for &row in rows {
        let [a, b, c, d] = bounds.map(|column| column[row].abs());
        (half_u[row], half_v[row]) = match kinds[row] {
            ACTS_RECTANGLE => (a.max(c), b.max(d)),
            ACTS_TRAPEZOID => (a.max(b), c),
            kind => {
                return Err(
                    frame.error(row, format!("`bounds_type` {kind} is neither a rectangle (6) nor a trapezoid (7)"))
                );
            }
        };
    }
    Ok([half_u, half_v])
}

fn check_shape(module: Module) -> Result<Module, String> {
    let (u, v) = (module.u(), module.v());
    if [u.length() - 1.0, v.length() - 1.0, u.dot(v)].iter().any(|error| error.abs() > AXIS_TOLERANCE) {
        return Err("u and v must be perpendicular unit vectors".to_owned());
    }
    if module.half_u > 0.0 && module.half_v > 0.0 {
        Ok(module)
    } else {
        Err("half_u and half_v must be above 0".to_owned())
    }
}
