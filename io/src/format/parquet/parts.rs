//! A table as a folder of Parquet files, as helixa, pandas, pyarrow, Dask, DuckDB, Polars and Spark write it.

use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::format::source::{Source, has_parquet_suffix};

/// Deeper partitions are not followed, which also ends a loop of links.
const MAX_PARTITION_DEPTH: usize = 8;

/// One file of a table.
pub(in crate::format) struct Part {
    pub source: Source,
    /// The columns that the file lacks because its folders, such as `event=5`, give their names and values.
    pub partition: Vec<(String, String)>,
}

pub(in crate::format) fn parts_of(table: &Source) -> Result<Vec<Part>> {
    if !table.path.is_dir() {
        return Ok(vec![Part { source: table.clone(), partition: Vec::new() }]);
    }
    let part = |path: &PathBuf| {
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != table.path);
        Ok(Part { source: Source::new(path)?, partition: folders.filter_map(partition_of).collect() })
    };
    parquet_parts(&table.path)?.iter().map(part).collect()
}

/// The Parquet files in a table's folder and in its partitions, with `part-9` before `part-10`. There is at least one.
pub fn parquet_parts(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = Vec::new();
    collect_parts(folder, MAX_PARTITION_DEPTH, &mut parts)?;
    if parts.is_empty() { Err(Error::input("there is no Parquet file here").at(folder.display())) } else { Ok(parts) }
}

fn collect_parts(folder: &Path, depth_left: usize, parts: &mut Vec<PathBuf>) -> Result<()> {
    let listed = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(|error| Error::input(error).at(folder.display()))?;
    paths.retain(|path| !is_bookkeeping(path));
    paths.sort();
    paths.sort_by_key(|path| path.as_os_str().len());
    for path in paths {
        if depth_left > 0 && partition_of(&path).is_some() && path.is_dir() {
            collect_parts(&path, depth_left - 1, parts)?;
        } else if has_parquet_suffix(&path) && !path.is_dir() {
            parts.push(path);
        }
    }
    Ok(())
}

/// Whether this is one of the files that writers leave beside their parts, such as `_SUCCESS` or `.part-0.parquet.crc`.
pub fn is_bookkeeping(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(['_', '.']))
}

/// The column and the value that a folder such as `event=5` names.
pub fn partition_of(folder: &Path) -> Option<(String, String)> {
    let (name, value) = folder.file_name()?.to_str()?.split_once('=')?;
    Some((unescaped(name), unescaped(value)))
}

/// Writers spell the layer `F1+` as `F1%2B`.
fn unescaped(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
