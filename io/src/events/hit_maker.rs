//! From what a file states of a hit to its row of [`Hits`]: finds its module, layer and errors.

use std::collections::HashMap;

use glam::Vec3;
use helixa_core::context::Context;
use helixa_core::detector::{Detector, Module};
use helixa_core::hits::{Hit, Hits, MAX_COORDINATE_MM};
use helixa_core::{Error, NONE, Result};

use super::modules::{ModuleIds, stray_distance};
use super::times;
use crate::format::frame::{Frame, Kind, Wanted};
use crate::layout::module_keys;
use crate::stream::Event;
use crate::unit::{self, Fit, Unit};

/// In a smaller event the unit is looked into only after an error.
const MIN_HITS_TO_CHECK_UNIT: usize = 64;
/// In a layer of more modules, a hit without one gets the layer's usual axes, since a search would take too long.
const MOST_MODULES_TO_SEARCH: usize = 64;

/// How to read the hits of an input.
#[derive(Clone, Copy)]
pub struct HitOptions<'a> {
    pub context: &'a Context,
    /// The table of modules. Without it, a module id only tells modules apart.
    pub modules: Option<&'a ModuleIds>,
    pub ignored_columns: &'a [String],
    /// The unit of lengths and errors. By default it is mm, but a TPC's clusters are then refused if they do not fit.
    pub unit: Option<Unit>,
    /// The chain ends with seeds, so it can do without ACTS's measurements.
    pub space_points_suffice: bool,
}

impl<'a> HitOptions<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, modules: None, ignored_columns: &[], unit: None, space_points_suffice: false }
    }

    /// How to read these columns of a table of hits.
    pub(crate) fn wanted(self, columns: &'a [(&'static str, Kind)]) -> Wanted<'a> {
        let wanted = Wanted::among_others(columns).ignoring(self.ignored_columns);
        wanted.checking_others(&self.context.messages).in_unit(self.unit.unwrap_or_default().in_mm())
    }
}

/// What a file says of one hit.
#[derive(Clone, Copy, Default)]
pub struct Stated {
    pub position: Vec3,
    pub layer: Option<u64>,
    /// Our module id, or a key from [`module_keys`].
    pub module: Option<u64>,
    /// The errors along u and v.
    pub sigmas: [Option<f32>; 2],
    pub size_v: i64,
    /// The time and its error, in ns.
    pub time: [Option<f32>; 2],
}

pub struct HitMaker<'a> {
    pub detector: &'a Detector,
    /// The unit of the file's lengths.
    pub unit: Unit,
    pub options: HitOptions<'a>,
    /// Whether module ids are the keys of [`module_keys`], as for ACTS and TrackML.
    has_keys: bool,
    /// ACTS's errors have other names in its files, but `--ignore-column` drops them by ours all the same.
    ignores_errors: [bool; 2],
    /// Without a table of modules, each event numbers its modules anew, so that it does not depend on other events.
    other_modules: HashMap<(u16, u64), u32>,
}

impl<'a> HitMaker<'a> {
    pub fn new(detector: &'a Detector, options: HitOptions<'a>, has_keys: bool) -> Self {
        let unit = options.unit.unwrap_or_default();
        let is_ignored = |column| has_keys && options.ignored_columns.iter().any(|ignored| ignored == column);
        let ignores_errors = ["sigma_u", "sigma_v"].map(is_ignored);
        Self { detector, unit, options, has_keys, ignores_errors, other_modules: HashMap::new() }
    }

    /// One event of `rows`, which are sorted by the column `id`. `state` gives lengths in the file's
    /// unit. An error names its row.
    pub fn event(
        &mut self,
        frame: &Frame,
        number: u64,
        rows: Vec<usize>,
        id: &str,
        state: impl Fn(&Self, usize) -> Result<Stated, String>,
    ) -> Result<Event<Hits>> {
        if self.unit == Unit::Mm {
            return self.event_in_mm(frame, number, rows, id, state);
        }
        let factor = self.unit.in_mm();
        self.event_in_mm(frame, number, rows, id, |maker, row| {
            let stated = state(maker, row)?;
            let sigmas = stated.sigmas.map(|sigma| Some(factor * sigma?));
            Ok(Stated { position: factor * stated.position, sigmas, ..stated })
        })
    }

    /// As [`Self::event`], for a frame that has been converted.
    pub fn event_in_mm(
        &mut self,
        frame: &Frame,
        number: u64,
        mut rows: Vec<usize>,
        id: &str,
        state: impl Fn(&Self, usize) -> Result<Stated, String>,
    ) -> Result<Event<Hits>> {
        self.other_modules.clear();
        let ids = frame.sort_by_id(&mut rows, id)?;
        let hit = |&row: &usize| {
            state(self, row).and_then(|stated| self.make(stated)).map_err(|cause| frame.error(row, cause))
        };
        let table = rows.iter().map(hit).collect::<Result<_>>();
        let point = |index: usize| Some(state(self, rows[index]).ok()?.position);
        let mut table: Hits = table.map_err(|error| match unit::fit(self.detector, self.unit, rows.len(), point) {
            Fit::Good => error,
            Fit::OtherUnit(other) => Error::input(format!("{error}; {}", self.unit.advice(other))),
            Fit::OtherDetector => Error::input(format!("{error}; no other `--unit` fits, so check `--detector`")),
        })?;
        self.check_event_unit(frame, rows.len(), point)?;
        self.align(&mut table);
        if self.detector.has_times {
            let stated_time = |row| state(self, row).map_or([None; 2], |stated| stated.time);
            times::attach(&mut table, frame, rows.into_iter(), self.detector, stated_time)?;
        }
        Ok(Event { number, table, ids })
    }

    /// Lengths in another unit may all happen to be near some layer.
    pub fn check_event_unit(&self, frame: &Frame, hits: usize, point: impl Fn(usize) -> Option<Vec3>) -> Result<()> {
        if hits >= MIN_HITS_TO_CHECK_UNIT { self.check_unit(frame, hits, point) } else { Ok(()) }
    }

    /// Fails if `count` points of a frame, converted to mm, are on the layers only in another unit.
    pub fn check_unit(&self, frame: &Frame, count: usize, point: impl Fn(usize) -> Option<Vec3>) -> Result<()> {
        match unit::fit(self.detector, self.unit, count, point) {
            Fit::OtherUnit(other) => Err(Error::input(self.unit.advice(other)).at(frame.path.display())),
            _ => Ok(()),
        }
    }

    pub fn known_modules(&self) -> Option<&'a ModuleIds> {
        self.options.modules
    }

    fn describe(&self, id: u64) -> String {
        if self.has_keys { module_keys::describe(id) } else { format!("module {id}") }
    }

    /// The module with its row, if the modules are known. It lies where it did before any alignment.
    pub fn module(&self, id: u64) -> Result<Option<(u32, Module)>, String> {
        let modules = self.detector.unaligned_modules.as_ref().unwrap_or(&self.detector.modules);
        Ok(self.module_row(id)?.map(|row| (row, modules.row(row as usize))))
    }

    #[inline(always)]
    fn module_row(&self, id: u64) -> Result<Option<u32>, String> {
        let Some(known) = self.options.modules else { return Ok(None) };
        known.row(id).map(Some).ok_or_else(|| self.unlisted(id, known))
    }

    #[cold]
    fn unlisted(&self, id: u64, known: &ModuleIds) -> String {
        format!("{} is not in {}", self.describe(id), known.path.display())
    }

    /// A hit's layer and module, from those that are stated.
    #[inline(always)]
    pub fn locate(&mut self, position: Vec3, layer: Option<u64>, module: Option<u64>) -> Result<(u16, u32), String> {
        if position.abs().max_element() > MAX_COORDINATE_MM {
            return Err(format!("a coordinate of this hit is beyond {MAX_COORDINATE_MM} mm, which is the limit"));
        }
        let known = module.map(|id| self.module_row(id)).transpose()?.flatten();
        let radius = position.truncate().as_dvec2().length();
        // The stated layer, or else the module's, or else the nearest.
        let layer = match (layer, known.map(|row| u64::from(self.detector.modules.layer[row as usize]))) {
            (Some(stated), Some(of_module)) if stated != of_module => {
                return Err(format!("`layer` is {stated}, but the hit's module is in layer {of_module}"));
            }
            (stated, of_module) => self.detector.layer_at(stated.or(of_module), radius, position.z.into())?,
        };
        let other = || {
            let next = (self.detector.modules.layer.len() + self.other_modules.len()) as u32;
            module.map(|id| *self.other_modules.entry((layer, id)).or_insert(next))
        };
        Ok((layer, known.or_else(other).unwrap_or(NONE)))
    }

    /// Whether a point in mm is close enough to a layer to be a hit on it.
    pub fn is_near_layer(&self, position: Vec3, layer: u64) -> bool {
        self.detector.layer_at(Some(layer), position.truncate().as_dvec2().length(), position.z.into()).is_ok()
    }

    /// The errors of a layer's sensor along u and v, in mm.
    #[inline]
    pub fn nominal_errors(&self, layer: u16) -> [f32; 2] {
        self.detector.layers[usize::from(layer)].resolution.map(|error| error as f32)
    }

    /// Gives each hit without a known module the nearest one, where tracks through planes or an alignment need that.
    fn find_modules(&self, hits: &mut Hits) {
        let detector = self.detector;
        let is_aligned = detector.unaligned_modules.is_some();
        if !is_aligned && !detector.description.needs_planar_tracking() {
            return;
        }
        for row in 0..hits.module.len() {
            let layer = usize::from(hits.layer[row]);
            let is_affordable = is_aligned || detector.layers[layer].modules.len() <= MOST_MODULES_TO_SEARCH;
            if hits.module[row] as usize >= detector.modules.layer.len() && is_affordable {
                hits.module[row] = detector.nearest_module(layer, Vec3::new(hits.x[row], hits.y[row], hits.z[row]));
            }
        }
    }

    /// Moves the hits with their aligned modules, and widens their errors by their layers' alignment errors.
    pub fn align(&self, hits: &mut Hits) {
        self.find_modules(hits);
        if let Some(unaligned) = &self.detector.unaligned_modules {
            hits.move_with_modules(unaligned, &self.detector.modules);
        }
        let layers = &self.detector.layers;
        if layers.iter().any(|layer| layer.alignment_error > 0.0) {
            for errors in [&mut hits.sigma_u, &mut hits.sigma_v] {
                for (error, &layer) in errors.iter_mut().zip(&hits.layer) {
                    *error = layers[usize::from(layer)].with_alignment_error(*error);
                }
            }
        }
    }

    #[inline(always)]
    fn make(&mut self, stated: Stated) -> Result<Hit, String> {
        let Vec3 { x, y, z } = stated.position;
        let (layer, module) = self.locate(stated.position, stated.layer, stated.module)?;
        let nominal = self.nominal_errors(layer);
        let sigma_u = stated.sigmas[0].filter(|_| !self.ignores_errors[0]).unwrap_or(nominal[0]);
        let sigma_v = stated.sigmas[1].filter(|_| !self.ignores_errors[1]).unwrap_or(nominal[1]);
        if !(sigma_u > 0.0 && sigma_v > 0.0) {
            return Err(format!("`sigma_u` and `sigma_v` must be above 0, not {sigma_u} and {sigma_v}"));
        }
        let size_v = stated.size_v.try_into().map_err(|_| "`size_v` must be between -32768 and 32767")?;
        let hit = Hit { x, y, z, sigma_u, sigma_v, module, layer, size_v };
        // Tables in helixa's layout are read too quickly for this, so a sample of their hits is checked later.
        if let (Some(id), Some(file), true) = (stated.module, self.options.modules, self.has_keys)
            && let Some(beyond) = stray_distance(&hit, self.detector)
        {
            let (module, file) = (self.describe(id), file.path.display());
            return Err(format!(
                "this hit is {beyond:.1} mm outside {module}, where {file} places it; check that this file \
                 describes the detector of these events"
            ));
        }
        Ok(hit)
    }
}
