//! Exact sensor planes from a file: helixa's `modules`, or TrackML's or ACTS's `detectors`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{Vec2, Vec3};
use helixa_core::context::Context;
use helixa_core::detector::{Description, Detector, Module, Modules, Shape, StatedModule};
use helixa_core::hits::Hit;
use helixa_core::{Error, Result};

use super::acts_bounds::{self, Plane, Rectangle};
use super::module_shapes::{self, ShapeColumns};
use crate::dataset::Dataset;
use crate::folder::{find_table, folder_of, is_table};
use crate::format::frame::Kind::{Finite, Id, Integer};
use crate::format::frame::{Frame, Kind, Wanted};
use crate::format::memory::Place;
use crate::layout::Layout;
use crate::layout::module_keys;
use crate::unit::{self, Fit, Unit};

/// How far the axes may be from perpendicular unit vectors.
const AXIS_TOLERANCE: f32 = 1e-2;
/// A hit may lie outside its module by this number of its errors, plus [`MODULE_TOLERANCE_MM`].
const MODULE_TOLERANCE_SIGMAS: f32 = 5.0;
const MODULE_TOLERANCE_MM: f32 = 2.0;
/// The column that is 1 for a module that is known to be dead.
pub(super) const DEAD: &str = "dead";
/// The centre and the two axes of a module before its alignment.
pub(super) const UNALIGNED: [[&str; 3]; 3] = [
    ["unaligned_center_x", "unaligned_center_y", "unaligned_center_z"],
    ["unaligned_u_x", "unaligned_u_y", "unaligned_u_z"],
    ["unaligned_v_x", "unaligned_v_y", "unaligned_v_z"],
];
const IDS: [&str; 4] = ["module_id", "layer", "volume_id", "layer_id"];

/// The names of the columns that place a module.
struct ColumnNames {
    center: [&'static str; 3],
    u: [&'static str; 3],
    v: [&'static str; 3],
    half_sizes: [&'static str; 2],
    narrow_end: &'static str,
}

const NATIVE: ColumnNames = ColumnNames {
    center: ["center_x", "center_y", "center_z"],
    u: ["u_x", "u_y", "u_z"],
    v: ["v_x", "v_y", "v_z"],
    half_sizes: ["half_u", "half_v"],
    narrow_end: module_shapes::NARROW_END,
};
/// ACTS has these names too, but for the sizes.
const TRACKML: ColumnNames = ColumnNames {
    center: ["cx", "cy", "cz"],
    u: ["rot_xu", "rot_yu", "rot_zu"],
    v: ["rot_xv", "rot_yv", "rot_zv"],
    half_sizes: ["module_maxhu", "module_hv"],
    narrow_end: "module_minhu",
};

/// The row of the detector's modules for each id, or key, of a file.
pub struct ModuleIds {
    pub path: PathBuf,
    rows: HashMap<u64, u32>,
    /// Whether every id equals its row, as in the files that helixa writes. That spares each hit a look-up.
    is_plain: bool,
    /// For each of ACTS's sensors that measure a radius and an angle, the plane in which it does so.
    polar_frames: HashMap<u64, Plane>,
}

impl ModuleIds {
    #[inline(always)]
    pub fn row(&self, id: u64) -> Option<u32> {
        if self.is_plain { (id < self.rows.len() as u64).then_some(id as u32) } else { self.rows.get(&id).copied() }
    }

    pub(crate) fn polar_frame(&self, id: u64) -> Option<&Plane> {
        self.polar_frames.get(&id)
    }
}

/// The distance in mm by which a hit lies outside its module, if that is the detector's and cannot have made it.
pub fn stray_distance(hit: &Hit, detector: &Detector) -> Option<f32> {
    let modules = &detector.modules;
    let row = Some(hit.module as usize).filter(|&row| row < modules.layer.len())?;
    let module = modules.row(row);
    let gap = Vec3::new(hit.x, hit.y, hit.z) - module.center();
    let local = Vec2::new(gap.dot(module.u()), gap.dot(module.v()));
    let smearing = MODULE_TOLERANCE_SIGMAS * Vec2::new(hit.sigma_u, hit.sigma_v);
    let off_plane = gap.dot(module.u().cross(module.v())).abs();
    let beyond = detector.shapes[row].distance_outside(&module, local, smearing).max(off_plane);
    (beyond > MODULE_TOLERANCE_MM).then_some(beyond)
}

/// A detector with the modules of a file, or else with those that its description gives.
pub fn detector_with(
    description: Description,
    modules: Option<&Path>,
    context: &Context,
) -> Result<(Arc<Detector>, Option<ModuleIds>)> {
    let place = modules.map(table_at).transpose()?.map(Place::File);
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
        Layout::Native => ("modules", folder_of(input).to_owned()),
        Layout::ActsParquet(folder, _) => ("detectors", folder.clone()),
        Layout::TrackMl(_) | Layout::ActsCsv(_) => ("detectors", folder_of(input).to_owned()),
    };
    find_table(&folder, name)?.map_or_else(|| find_table(&folder.join(".."), name), |path| Ok(Some(path)))
}

/// A detector with the modules of a table.
pub fn read(place: &Place, description: Description, context: &Context) -> Result<(Detector, ModuleIds)> {
    let frame = place.read(Wanted::among_others(&wanted_columns()))?;
    let path = frame.path.display();
    let table = ModuleTable::of(&frame)?;
    let rows = table.sensor_rows()?;
    let is_plain = rows.iter().zip(0..).all(|(&row, index)| table.ids[row] == index);
    if !is_plain && description.defects.names_known_modules() {
        return Err(Error::input(format!(
            "`defects` names known dead modules by their numbers from 0, but {path} has other ids; mark them with 1 in \
             its column `{DEAD}` instead"
        )));
    }
    let nominal = Detector::new(description)?;
    // The modules must lie on the detector's layers, which settles their unit. It need not be that of the hits.
    let center = |index: usize| Some(table.rectangle(rows[index], 1.0).ok()?.plane.origin);
    let mut mm_per_unit = 1.0;
    if let Fit::OtherUnit(unit) = unit::fit(&nominal, Unit::Mm, rows.len(), center) {
        context.messages.note(format!("{path} fits the detector in {unit}, so its lengths are read as {unit}."));
        mm_per_unit = unit.in_mm();
    }
    let module = |&row: &usize| table.module(row, mm_per_unit, &nominal).map_err(|cause| frame.error(row, cause));
    let modules = rows.iter().map(module).collect::<Result<_>>()?;
    let mut detector = Detector::with_modules(nominal.description, modules).map_err(|error| error.at(&path))?;
    detector.module_ids = rows.iter().map(|&row| table.ids[row]).collect();
    if UNALIGNED.as_flattened().iter().any(|name| frame.has_column(name)) {
        detector.unaligned_modules = Some(unaligned_modules(&frame, &rows, &detector.modules, mm_per_unit)?);
    }

    let polar_rows = rows.iter().filter(|&&row| table.is_polar(row));
    let polar_frames: HashMap<_, _> = polar_rows.map(|&row| (table.ids[row], table.plane(row, mm_per_unit))).collect();
    let rows: HashMap<u64, u32> = rows.iter().map(|&row| table.ids[row]).zip(0..).collect();
    Ok((detector, ModuleIds { path: frame.path.clone(), rows, is_plain, polar_frames }))
}

/// Where the `aligned` modules were, which are in these `rows` of the table.
fn unaligned_modules(frame: &Frame, rows: &[usize], aligned: &Modules, mm_per_unit: f32) -> Result<Modules> {
    let columns = [frame.all_floats(UNALIGNED[0])?, frame.all_floats(UNALIGNED[1])?, frame.all_floats(UNALIGNED[2])?];
    let module = |(index, &row): (usize, &usize)| {
        let [center, u, v] = columns.map(|vector| Vec3::from(vector.map(|column| column[row])));
        if !are_axes(u, v) {
            return Err(frame.error(row, "the module's unaligned axes must be perpendicular unit vectors"));
        }
        Ok(aligned.row(index).placed(mm_per_unit * center, [u, v]))
    };
    rows.iter().enumerate().map(module).collect()
}

fn are_axes(u: Vec3, v: Vec3) -> bool {
    [u.length() - 1.0, v.length() - 1.0, u.dot(v)].iter().all(|error| error.abs() <= AXIS_TOLERANCE)
}

/// `--modules` may name a table without its ending, or the folder that `align` has written it to.
pub fn table_at(path: &Path) -> Result<PathBuf> {
    let found = match (path.exists(), path.file_name().and_then(|name| name.to_str())) {
        (false, Some(name)) => find_table(&path.with_file_name("."), name).ok().flatten(),
        _ if path.is_dir() && !is_table(path) => find_table(path, "modules")?,
        _ => None,
    };
    Ok(found.map_or_else(|| path.to_owned(), |found| found.components().collect()))
}

/// The columns of all three layouts.
fn wanted_columns() -> Vec<(&'static str, Kind)> {
    let mut numbers = acts_bounds::PARAMETERS.to_vec();
    numbers.extend(module_shapes::ANNULUS);
    numbers.extend(UNALIGNED.as_flattened());
    for ColumnNames { center, u, v, half_sizes, narrow_end } in [NATIVE, TRACKML] {
        numbers.extend([&center[..], &u, &v, &half_sizes, &[narrow_end]].concat());
    }
    let integers = IDS.map(|name| (name, Id)).into_iter().chain([("bounds_type", Integer), (DEAD, Integer)]);
    integers.chain(numbers.into_iter().map(|name| (name, Finite))).collect()
}

/// A table of modules in any layout.
struct ModuleTable<'a> {
    frame: &'a Frame,
    /// The id of each row, or its key if the file numbers modules within volumes and layers.
    ids: Vec<u64>,
    layers: Option<&'a [u64]>,
    center: [&'a [f32]; 3],
    u: [&'a [f32]; 3],
    v: [&'a [f32]; 3],
    sizes: Sizes<'a>,
    dead: Option<&'a [i64]>,
}

enum Sizes<'a> {
    Halves([&'a [f32]; 2], ShapeColumns<'a>),
    ActsBounds { kinds: &'a [i64], parameters: [Option<&'a [f32]>; 7] },
}

impl<'a> ModuleTable<'a> {
    fn of(frame: &'a Frame) -> Result<Self> {
        let is_acts = frame.has_column(acts_bounds::PARAMETERS[0]);
        let (names, ids, layers) = if is_acts || frame.has_column("volume_id") {
            (TRACKML, module_keys::of_all_rows(frame)?, None)
        } else {
            (NATIVE, frame.ids("module_id")?.to_vec(), Some(frame.ids("layer")?))
        };
        let [center, u, v] = [frame.all_floats(names.center)?, frame.all_floats(names.u)?, frame.all_floats(names.v)?];
        let sizes = if is_acts {
            let parameters = acts_bounds::PARAMETERS.map(|name| frame.optional_floats(name));
            Sizes::ActsBounds { kinds: frame.integers("bounds_type")?, parameters }
        } else {
            Sizes::Halves(frame.all_floats(names.half_sizes)?, ShapeColumns::of(frame, names.narrow_end)?)
        };
        Ok(Self { frame, ids, layers, center, u, v, sizes, dead: frame.optional_integers(DEAD) })
    }

    /// In ascending order of id. ACTS lists passive surfaces too, as module 0.
    fn sensor_rows(&self) -> Result<Vec<usize>> {
        let mut rows = Vec::from_iter(0..self.frame.rows);
        if let Sizes::ActsBounds { kinds, .. } = self.sizes {
            let module_ids = self.frame.ids("module_id")?;
            rows.retain(|&row| module_ids[row] > 0);
            let needed = rows.iter().map(|&row| acts_bounds::parameter_count(kinds[row])).max().unwrap_or(0);
            acts_bounds::PARAMETERS[..needed].iter().try_for_each(|name| self.frame.floats(name).map(drop))?;
        }
        rows.sort_by_key(|&row| self.ids[row]);
        match rows.windows(2).find(|pair| self.ids[pair[0]] == self.ids[pair[1]]) {
            Some(pair) => {
                let cause = format!("this module is listed twice; it is also at {}", self.frame.place(pair[0]));
                Err(self.frame.error(pair[1], cause))
            }
            None => Ok(rows),
        }
    }

    fn is_polar(&self, row: usize) -> bool {
        matches!(self.sizes, Sizes::ActsBounds { kinds, .. } if acts_bounds::is_polar(kinds[row]))
    }

    /// The plane as the file states it.
    fn plane(&self, row: usize, mm_per_unit: f32) -> Plane {
        let vector = |columns: [&[f32]; 3]| Vec3::from(columns.map(|column| column[row]));
        Plane { origin: mm_per_unit * vector(self.center), u: vector(self.u), v: vector(self.v) }
    }

    fn rectangle(&self, row: usize, mm_per_unit: f32) -> Result<Rectangle, String> {
        let plane = self.plane(row, mm_per_unit);
        match &self.sizes {
            Sizes::Halves(columns, shapes) => {
                let [half_u, half_v] = columns.map(|column| mm_per_unit * column[row]);
                Ok(Rectangle { plane, half_u, half_v, shape: shapes.shape(row, half_u, mm_per_unit)? })
            }
            Sizes::ActsBounds { kinds, parameters } => {
                let parameters = parameters.map(|column| column.map_or(f32::NAN, |column| column[row]));
                acts_bounds::rectangle_around(plane, kinds[row], parameters, mm_per_unit)
            }
        }
    }

    fn module(&self, row: usize, mm_per_unit: f32, detector: &Detector) -> Result<StatedModule, String> {
        let Rectangle { plane: Plane { origin, u, v }, half_u, half_v, shape } = self.rectangle(row, mm_per_unit)?;
        let stated_layer = self.layers.map(|layers| layers[row]);
        let layer = detector
            .layer_at(stated_layer, origin.x.hypot(origin.y).into(), origin.z.into())
            .map_err(|cause| format!("{cause}; check that `--detector` describes the detector of these modules"))?;
        if !are_axes(u, v) {
            return Err("the module's axes u and v must be perpendicular unit vectors".to_owned());
        }
        if half_u <= 0.0 || half_v <= 0.0 {
            return Err("the module's half sizes, half_u and half_v, must be above 0".to_owned());
        }
        let mut module = Module::new(layer.into(), origin, [u, v], [half_u, half_v]);
        // ACTS gives the errors on an annulus along the radius and the angle, whatever the readout.
        if let (Shape::Annulus(annulus), true) = (shape, self.is_polar(row)) {
            module = module.with_radial_strips(annulus.focus);
        }
        let is_known_dead = match self.dead.map_or(0, |column| column[row]) {
            0 => false,
            1 => true,
            other => return Err(format!("`{DEAD}` must be 0 or 1, not {other}")),
        };
        Ok(StatedModule { module, shape, is_known_dead })
    }
}
