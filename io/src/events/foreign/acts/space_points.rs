//! ACTS's space points, in the spellings of all its versions.

use std::path::Path;

use glam::Vec3;
use helixa_core::Result;
use helixa_core::hits::Hits;

use crate::events::hit_maker::{HitMaker, Stated};
use crate::format::frame::Kind::{Finite, Id};
use crate::format::frame::{Frame, Wanted};
use crate::layout::module_keys::from_geometry_id;
use crate::stream::Event;
use crate::unit::Unit;

/// The second measurement of a pixel's space point, which has only one.
const NO_MEASUREMENT: u64 = u64::MAX;
/// Each column under all its names, the latest first.
const ID_COLUMNS: [&str; 2] = ["measurement_id_1", "measurement_id"];
const MODULE_COLUMNS: [&str; 2] = ["geometry_id_1", "geometry_id"];
const NUMBER_COLUMNS: [[&str; 5]; 2] =
    [["x", "y", "z", "var_r", "var_z"], ["sp_x", "sp_y", "sp_z", "sp_covr", "sp_covz"]];

/// A file of space points.
pub struct SpacePoints {
    pub frame: Frame,
    pub id_column: &'static str,
    /// The oldest files lack it.
    pub module_column: &'static str,
    /// The position, and the variances in r and z.
    number_columns: [&'static str; 5],
}

impl SpacePoints {
    /// Converts its lengths from `unit` to mm.
    pub fn read(path: &Path, unit: Unit, ignored_columns: &[String]) -> Result<Self> {
        let ids = ID_COLUMNS.into_iter().chain(MODULE_COLUMNS).chain(["measurement_id_2"]).map(|name| (name, Id));
        let columns: Vec<_> = ids.chain(NUMBER_COLUMNS.concat().into_iter().map(|name| (name, Finite))).collect();
        let mut frame = Frame::read(path, Wanted::among_others(&columns).ignoring(ignored_columns))?;
        let id_column = ID_COLUMNS.into_iter().find(|name| frame.has_column(name)).unwrap_or(ID_COLUMNS[0]);
        frame.ids(id_column)?;
        let module_column = MODULE_COLUMNS[usize::from(!frame.has_column(MODULE_COLUMNS[0]))];
        let number_columns = NUMBER_COLUMNS[usize::from(frame.has_column("sp_x"))];
        frame.scale(&number_columns[..3], unit.in_mm());
        frame.scale(&number_columns[3..], unit.in_mm().powi(2));
        Ok(Self { frame, id_column, module_column, number_columns })
    }

    /// The columns x, y and z.
    pub fn positions(&self) -> Result<[&[f32]; 3]> {
        let [x, y, z, ..] = self.frame.all_floats(self.number_columns)?;
        Ok([x, y, z])
    }

    pub fn is_of_two_strips(&self, row: usize) -> bool {
        self.frame.optional_ids("measurement_id_2").is_some_and(|ids| ids[row] != NO_MEASUREMENT)
    }

    /// Hits from the space points alone. The error along v is that in z in a barrel, and that in r in a disk.
    pub fn to_hits(&self, number: u64, maker: &mut HitMaker) -> Result<Event<Hits>> {
        let [x, y, z, var_r, var_z] = self.frame.all_floats(self.number_columns)?;
        let modules = self.frame.optional_ids(self.module_column);
        maker.event_in_mm(&self.frame, number, (0..self.frame.rows).collect(), self.id_column, |maker, row| {
            if var_r[row] < 0.0 || var_z[row] < 0.0 {
                return Err("the variances in r and z must be 0 or more".to_owned());
            }
            // A point off the layers is refused later, with advice on its unit.
            let layer = maker.detector.layer_at(None, x[row].hypot(y[row]).into(), z[row].into());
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
