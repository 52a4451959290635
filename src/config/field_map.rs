//! A field map from a CSV file with a row for each node.

use std::path::Path;

use helixa_core::detector::FieldMap;
use helixa_core::{Error, Result};

const COLUMNS: [&str; 4] = ["r", "z", "br", "bz"];

/// The values of [`COLUMNS`], and their line.
type Node = ([f64; 4], u64);

fn fault(path: &Path, line: u64, cause: impl std::fmt::Display) -> Error {
    Error::input(cause).at(format!("{}:{line}", path.display()))
}

fn read_nodes(path: &Path) -> Result<Vec<Node>> {
    let unreadable = |error: csv::Error| Error::input(error).at(path.display());
    let mut reader =
        csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_path(path).map_err(unreadable)?;
    let (header, mut places) = (reader.headers().map_err(unreadable)?.clone(), [0; 4]);
    for (place, name) in places.iter_mut().zip(COLUMNS) {
        let missing = || fault(path, 1, format!("there is no column `{name}`; a field map has {}", COLUMNS.join(", ")));
        *place = header.iter().position(|own| own == name).ok_or_else(missing)?;
    }
    let node = |record: csv::Result<csv::StringRecord>| {
        let record = record.map_err(unreadable)?;
        let (line, mut values) = (record.position().map_or(0, csv::Position::line), [0.0; 4]);
        if record.len() != header.len() {
            return Err(fault(path, line, format!("it has {} fields, and the header {}", record.len(), header.len())));
        }
        for (value, place) in values.iter_mut().zip(places) {
            let bad =
                || fault(path, line, format!("`{}` must be a finite number, not `{}`", &header[place], &record[place]));
            // Adding 0 makes -0 sort as 0 does.
            *value = record[place].parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(bad)? + 0.0;
        }
        Ok((values, line))
    };
    reader.records().map(node).collect()
}

/// The rows may be in any order, but must fill a grid.
pub fn read(path: &Path) -> Result<FieldMap> {
    let mut nodes = read_nodes(path)?;
    nodes.sort_by(|(a, _), (b, _)| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    if let Some(pair) = nodes.windows(2).find(|pair| pair[0].0[..2] == pair[1].0[..2]) {
        return Err(fault(path, pair[1].1, format!("this node is also on line {}", pair[0].1)));
    }
    let [r, z] = [0, 1].map(|column| {
        let mut axis: Vec<_> = nodes.iter().map(|(values, _)| values[column]).collect();
        axis.sort_by(f64::total_cmp);
        axis.dedup();
        axis
    });
    let mut listed = nodes.iter().map(|([r, z, ..], _)| (r, z));
    if let Some((r, z)) = r.iter().flat_map(|r| z.iter().map(move |z| (r, z))).find(|node| listed.next() != Some(*node))
    {
        return Err(
            Error::input(format!("the nodes must fill a grid, but r = {r}, z = {z} is missing")).at(path.display())
        );
    }
    let [br, bz] = [2, 3].map(|column| {
        nodes.chunks(z.len().max(1)).map(|line| line.iter().map(|(values, _)| values[column]).collect()).collect()
    });
    Ok(FieldMap { r, z, br, bz })
}
