//! The schedule as a graph of stages and tables, and its longest path.

use std::fmt::{self, Write};

use serde::Serialize;

use super::Profile;
use super::stages::{Stage, Step};
use crate::page::{bytes, number};

/// How every file of a graph starts.
pub const OPENING: &str = "digraph schedule {";

/// The slowest sequence of stages in which each reads a table that the one before writes.
///
/// Even if all other stages ran in parallel with these, a batch would take this long.
#[derive(Serialize)]
pub struct CriticalPath {
    pub stages: Vec<String>,
    pub microseconds_per_event: f64,
}

fn feeds(writer: &Step, reader: &Step) -> bool {
    writer.writes.iter().any(|table| reader.reads.contains(table))
}

/// The length of a path through the graph, and its nodes.
type Path = (f64, Vec<usize>);

fn longest_of<'a>(paths: impl Iterator<Item = &'a Path>) -> Path {
    paths.max_by(|a, b| a.0.total_cmp(&b.0)).cloned().unwrap_or_default()
}

/// Finds the longest path through nodes of these lengths, whose edges all lead to later nodes.
fn longest_path(lengths: &[f64], is_edge: impl Fn(usize, usize) -> bool) -> Path {
    let mut longest_ending_at: Vec<Path> = Vec::new();
    for (node, node_length) in lengths.iter().enumerate() {
        let predecessors = (0..node).filter(|&from| is_edge(from, node));
        let (length, mut nodes) = longest_of(predecessors.map(|from| &longest_ending_at[from]));
        nodes.push(node);
        longest_ending_at.push((length + node_length, nodes));
    }
    longest_of(longest_ending_at.iter())
}

impl CriticalPath {
    pub fn of(stages: &[Stage]) -> Option<Self> {
        let times: Vec<_> = stages.iter().map(|stage| stage.step.mean_microseconds()).collect::<Option<_>>()?;
        let (length, path) = longest_path(&times, |from, to| feeds(&stages[from].step, &stages[to].step));
        let stages = path.into_iter().map(|index| stages[index].step.name.clone()).collect();
        Some(Self { stages, microseconds_per_event: length })
    }
}

impl Profile {
    pub(super) fn is_critical(&self, stage: &Step) -> bool {
        self.critical_path.as_ref().is_some_and(|path| path.stages.contains(&stage.name))
    }

    /// Tells whether `table` leads from a stage of the critical path to the next, which is `reader`.
    fn is_critical_input(&self, table: &str, reader: &Step) -> bool {
        let writer = self.stages.iter().map(|stage| &stage.step).find(|step| step.writes.contains(&table));
        let (Some(writer), Some(path)) = (writer, &self.critical_path) else { return false };
        path.stages.windows(2).any(|pair| pair[0] == writer.name && pair[1] == reader.name)
    }

    /// Writes the schedule in the DOT language of Graphviz. Stages are boxes, and the critical path is red.
    pub fn dot(&self) -> String {
        let mut text = String::new();
        self.write_dot(&mut text).expect("a string takes any text");
        text
    }

    fn write_dot(&self, out: &mut String) -> fmt::Result {
        let colour = |is_critical| if is_critical { "color=red, penwidth=2" } else { "color=gray40" };
        let steps = || self.stages.iter().map(|stage| &stage.step);
        writeln!(out, "{OPENING}\n  node [fontname=Helvetica];")?;
        let is_shown = |name| steps().any(|step| step.reads.contains(name) || step.writes.contains(name));
        for table in self.tables.iter().filter(|table| is_shown(&table.name)) {
            let size = if table.is_constant {
                format!("constant, {}", bytes(table.peak_bytes as f64))
            } else {
                format!("{} rows, {}", number(table.rows_per_event), bytes(table.bytes_per_event))
            };
            let name = table.name;
            writeln!(out, r#"  "table {name}" [label="{name}\n{size}", color=gray40, fontsize=10];"#)?;
        }
        for Stage { step, backend, .. } in &self.stages {
            let (name, style) = (&step.name, colour(self.is_critical(step)));
            let time = step.mean_microseconds().map_or(String::new(), |time| format!(", {} µs", number(time)));
            writeln!(out, r#"  "{name}" [label="{name}\n{backend}{time}", shape=box, {style}];"#)?;
            for table in &step.reads {
                writeln!(out, r#"  "table {table}" -> "{name}" [{}];"#, colour(self.is_critical_input(table, step)))?;
            }
            for table in &step.writes {
                let is_critical = steps().any(|next| next.reads.contains(table) && self.is_critical_input(table, next));
                writeln!(out, r#"  "{name}" -> "table {table}" [{}];"#, colour(is_critical))?;
            }
        }
        writeln!(out, "}}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_path_takes_the_slower_branch_and_need_not_end_last() {
        let edges = [(0, 1), (0, 2), (1, 3), (2, 3), (0, 4)];
        let path = |lengths: [f64; 5]| longest_path(&lengths, |from, to| edges.contains(&(from, to)));
        assert_eq!(path([1.0, 2.0, 3.0, 1.0, 3.5]), (5.0, vec![0, 2, 3]));
        assert_eq!(path([1.0, 4.0, 3.0, 1.0, 3.5]), (6.0, vec![0, 1, 3]));
        assert_eq!(path([1.0, 2.0, 3.0, 1.0, 4.5]), (5.5, vec![0, 4]));
    }
}
