//! A field map from a table with a row for each node.

use std::path::Path;

use helixa_core::detector::{FieldGrid, FieldMap, RadialMap};
use helixa_core::{Error, Result};
use helixa_io::format::frame::{Frame, Kind, Wanted};

const COLUMNS: [&str; 8] = ["r", "x", "y", "z", "br", "bx", "by", "bz"];
/// `run.json` holds the whole map, and must stay within its own limit.
const MAX_VALUES: usize = 3_000_000;

/// The rows may be in any order, but must fill a grid.
pub fn read(path: &Path) -> Result<FieldMap> {
    let frame = Frame::read(path, Wanted::among_others(&COLUMNS.map(|name| (name, Kind::Double))))?;
    if !frame.has_column("br") && ["bx", "by"].iter().any(|name| frame.has_column(name)) {
        let ([x, y, z], [bx, by, bz]) = grid_of(&frame, ["x", "y", "z"], ["bx", "by", "bz"])?;
        return Ok(FieldMap::Grid(FieldGrid { x, y, z, bx, by, bz }));
    }
    let ([r, z], values) = grid_of(&frame, ["r", "z"], ["br", "bz"])?;
    let [br, bz] = values.map(|values| values.chunks(z.len().max(1)).map(<[f64]>::to_vec).collect());
    Ok(FieldMap::Radial(RadialMap { r, z, br, bz }))
}

/// The nodes along each axis, and each component at all nodes, of which the last axis changes fastest.
type Grid<const N: usize> = ([Vec<f64>; N], [Vec<f64>; N]);

fn grid_of<const N: usize>(frame: &Frame, axes: [&str; N], components: [&str; N]) -> Result<Grid<N>> {
    let columns = axes.iter().chain(&components).map(|name| frame.doubles(name)).collect::<Result<Vec<_>>>()?;
    let max_nodes = MAX_VALUES / N;
    if frame.rows > max_nodes {
        return Err(frame.error(max_nodes, format!("the map has more than the limit of {max_nodes} nodes")));
    }
    // Adding 0 makes -0 the same as 0.
    let node = |row: usize| -> [f64; N] { std::array::from_fn(|axis| columns[axis][row] + 0.0) };
    let mut rows = Vec::from_iter(0..frame.rows);
    rows.sort_by(|&a, &b| node(a).partial_cmp(&node(b)).unwrap_or(std::cmp::Ordering::Equal));
    if let Some(pair) = rows.windows(2).find(|pair| node(pair[0]) == node(pair[1])) {
        return Err(frame.error(pair[1], format!("this node is also at {}", frame.place(pair[0]))));
    }
    let nodes: [Vec<f64>; N] = std::array::from_fn(|axis| {
        let mut values: Vec<_> = rows.iter().map(|&row| node(row)[axis]).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    });
    let expected = |mut index: usize| {
        let mut point = [0.0; N];
        for axis in (0..N).rev() {
            point[axis] = nodes[axis][index % nodes[axis].len()];
            index /= nodes[axis].len();
        }
        point
    };
    let count = nodes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.len()));
    if let Some(index) = (0..count).find(|&index| rows.get(index).map(|&row| node(row)) != Some(expected(index))) {
        let place: Vec<_> = axes.iter().zip(expected(index)).map(|(axis, value)| format!("{axis} = {value}")).collect();
        let cause = format!("the nodes must fill a grid, but {} is missing", place.join(", "));
        return Err(Error::input(cause).at(frame.path.display()));
    }
    Ok((nodes, std::array::from_fn(|axis| rows.iter().map(|&row| columns[N + axis][row] + 0.0).collect())))
}
