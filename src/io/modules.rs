//! Exact sensor planes from a file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use helixa_core::detector::{Description, Detector, Module};
use helixa_core::{Error, Result};

use super::frame::Kind::{Finite, Id};
use super::frame::{Frame, Wanted};
use super::{find_table, folder_of};

/// How far the axes may be from perpendicular unit vectors.
const AXIS_TOLERANCE: f32 = 1e-2;
const NUMBERS: [&str; 11] =
    ["center_x", "center_y", "center_z", "u_x", "u_y", "u_z", "v_x", "v_y", "v_z", "half_u", "half_v"];

/// The row of the detector's modules for each id of a file.
pub struct ModuleIds {
    pub path: PathBuf,
    pub rows: HashMap<u64, u32>,
}

/// The modules in the input's folder, or else in the folder above.
pub fn find(input: &Path) -> Result<Option<PathBuf>> {
    let folder = folder_of(input);
    find_table(folder, "modules")?.map_or_else(|| find_table(&folder.join(".."), "modules"), |path| Ok(Some(path)))
}

pub fn read(path: &Path, description: Description) -> Result<(Detector, ModuleIds)> {
    let columns: Vec<_> =
        [("module_id", Id), ("layer", Id)].into_iter().chain(NUMBERS.map(|name| (name, Finite))).collect();
    let frame = Frame::read(path, Wanted::among_others(&columns))?;
    let (layers, numbers) = (frame.ids("layer")?, frame.all_floats(NUMBERS)?);
    frame.ids("module_id")?;
    let mut rows: Vec<usize> = (0..frame.rows).collect();
    let ids = frame.sort_by_id(&mut rows, "module_id")?;
    let module = |&row: &usize| {
        let [center_x, center_y, center_z, u_x, u_y, u_z, v_x, v_y, v_z, half_u, half_v] =
            numbers.map(|column| column[row]);
        let module = Module {
            layer: layers[row] as u32,
            center_x,
            center_y,
            center_z,
            u_x,
            u_y,
            u_z,
            v_x,
            v_y,
            v_z,
            half_u,
            half_v,
        };
        if layers[row] >= description.layers.len() as u64 {
            return Err(frame.error(row, format!("detector `{}` has no layer {}", description.name, layers[row])));
        }
        check_shape(&module).map_err(|cause| frame.error(row, cause))?;
        Ok(module)
    };
    let modules = rows.iter().map(module).collect::<Result<_>>()?;
    let detector = Detector::with_modules(description, modules).map_err(|error: Error| error.at(path.display()))?;
    Ok((detector, ModuleIds { path: path.to_owned(), rows: ids.into_iter().zip(0..).collect() }))
}

fn check_shape(module: &Module) -> Result<(), &'static str> {
    let (u, v) = (module.u(), module.v());
    if [u.length() - 1.0, v.length() - 1.0, u.dot(v)].iter().any(|error| error.abs() > AXIS_TOLERANCE) {
        return Err("u and v must be perpendicular unit vectors");
    }
    if module.half_u > 0.0 && module.half_v > 0.0 { Ok(()) } else { Err("half_u and half_v must be above 0") }
}
