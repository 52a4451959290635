//! A field map from a table with a row for each node.

use std::path::Path;

use helixa_core::detector::FieldMap;
use helixa_core::{Error, Result};
use helixa_io::format::frame::{Frame, Kind, Wanted};

const COLUMNS: [&str; 4] = ["r", "z", "br", "bz"];
/// `run.json` holds the whole map, and must stay within its own limit.
const MAX_NODES: usize = 1_500_000;

/// The rows may be in any order, but must fill a grid.
pub fn read(path: &Path) -> Result<FieldMap> {
    let frame = Frame::read(path, Wanted::among_others(&COLUMNS.map(|name| (name, Kind::Double))))?;
    let columns = COLUMNS.iter().map(|name| frame.doubles(name)).collect::<Result<Vec<_>>>()?;
    if frame.rows > MAX_NODES {
        return Err(frame.error(MAX_NODES, format!("the map has more than the limit of {MAX_NODES} nodes")));
    }
    // Adding 0 makes -0 sort as 0 does.
    let node = |row: usize| ([0, 1, 2, 3].map(|column| columns[column][row] + 0.0), row);
    let mut nodes: Vec<_> = (0..frame.rows).map(node).collect();
    nodes.sort_by(|(a, _), (b, _)| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    if let Some(pair) = nodes.windows(2).find(|pair| pair[0].0[..2] == pair[1].0[..2]) {
        return Err(frame.error(pair[1].1, format!("this node is also at {}", frame.place(pair[0].1))));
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
