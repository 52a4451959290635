//! The files of the TrackML challenge: `eventN-hits` for each event, and `detectors`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use super::SUFFIXES;
use super::frame::Frame;

/// Each of a module's three ids gets so many bits of its key.
const ID_BITS: u32 = 21;

/// The event number in a name such as `event000021069-hits.csv.gz`.
fn event_number(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    let stem = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(&format!("-hits.{suffix}")))?;
    stem[stem.trim_end_matches(|letter: char| letter.is_ascii_digit()).len()..].parse().ok()
}

/// The hit files by event number: `input` itself, or those in it. Empty for any other layout.
pub fn hit_files(input: &Path) -> Result<BTreeMap<u64, PathBuf>> {
    let unreadable = |error| Error::input(error).at(input.display());
    let paths = if input.is_dir() {
        input.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()).map_err(unreadable)?
    } else {
        vec![input.to_owned()]
    };
    let mut files = BTreeMap::new();
    for (number, path) in paths.into_iter().filter_map(|path| Some((event_number(&path)?, path))) {
        if let Some(other) = files.insert(number, path.clone()) {
            return Err(Error::input(format!(
                "{} and {} are both event {number}: keep one",
                other.display(),
                path.display()
            )));
        }
    }
    Ok(files)
}

/// One key for each row's module. TrackML numbers modules within their volume and layer.
pub fn module_keys(frame: &Frame) -> Result<Vec<u64>> {
    let columns = [frame.ids("volume_id")?, frame.ids("layer_id")?, frame.ids("module_id")?];
    let key = |row: usize| {
        let ids = columns.map(|column| column[row]);
        let fits = ids.iter().all(|id| id >> ID_BITS == 0);
        fits.then(|| ids.iter().fold(0, |key, id| key << ID_BITS | id))
            .ok_or_else(|| frame.error(row, "a module's ids must be below 2^21"))
    };
    (0..frame.rows).map(key).collect()
}

/// A module's key as the file has it.
pub fn describe(key: u64) -> String {
    let [volume, layer, module] = [2, 1, 0].map(|place| key >> (place * ID_BITS) & ((1 << ID_BITS) - 1));
    format!("module {module} of volume {volume}, layer {layer}")
}
