//! TrackML and ACTS number a module within its layer, and the layer within its volume. A key joins
//! the three.

use helixa_core::Result;

use crate::format::frame::Frame;

/// The bits of a key that each of the three ids gets.
const ID_BITS: u32 = 21;

fn join(ids: [u64; 3]) -> u64 {
    ids.iter().fold(0, |key, id| key << ID_BITS | id)
}

/// A file's columns `volume_id` and `layer_id`, and that of the module.
pub struct Columns<'a>([&'a [u64]; 3]);

impl<'a> Columns<'a> {
    pub fn of(frame: &'a Frame, module_column: &str) -> Result<Self> {
        Ok(Self([frame.ids("volume_id")?, frame.ids("layer_id")?, frame.ids(module_column)?]))
    }

    pub fn key(&self, row: usize) -> Result<u64, String> {
        let ids = self.0.map(|column| column[row]);
        if ids.iter().all(|id| id >> ID_BITS == 0) {
            Ok(join(ids))
        } else {
            Err("the ids of a volume, a layer and a module must each be below 2^21".to_owned())
        }
    }
}

/// The key of every row of a file with a column `module_id`.
pub fn of_all_rows(frame: &Frame) -> Result<Vec<u64>> {
    let columns = Columns::of(frame, "module_id")?;
    (0..frame.rows).map(|row| columns.key(row).map_err(|cause| frame.error(row, cause))).collect()
}

/// From ACTS's 64 bits: volume (8), boundary (8), layer (12), approach (8), module (20), extra (8).
pub fn from_geometry_id(id: u64) -> u64 {
    join([id >> 56, id >> 36 & 0xfff, id >> 8 & 0xf_ffff])
}

/// A number that is the same for all modules of a layer.
pub fn layer_of(key: u64) -> u64 {
    key >> ID_BITS
}

/// A key in words, with the ids that the file has.
pub fn describe(key: u64) -> String {
    let [volume, layer, module] = [2, 1, 0].map(|place| key >> (place * ID_BITS) & ((1 << ID_BITS) - 1));
    format!("module {module} of volume {volume}, layer {layer}")
}
