//! Compares the tables of two twins, and says what differs and by how much.

use std::f64::consts::{PI, TAU};
use std::fmt;

use super::matching::{Side, hash, partners, span_of};
use super::rules::{self, Precision, Row, Rule};
use super::snapshot::{Snapshot, TableCopy};

/// A column that was compared in fewer rows has not been tested.
const FEWEST_ROWS: usize = 50;
/// No tolerance is below this share of the value, which is its last two or three bits.
const LAST_BITS: f64 = 4.0 * f32::EPSILON as f64;
/// Rounding swaps neighbours whose sort keys are nearly equal, such as the seeds of one hit.
const SHARE_OUT_OF_ORDER: f64 = 0.01;

/// How one table differs between the twins.
pub struct TableComparison {
    pub table: &'static str,
    precision: Precision,
    expected_rows: usize,
    /// The rows that one twin has and the other lacks, on the side that has more of them.
    pub unmatched: usize,
    out_of_order: usize,
    /// All but the columns that are a workspace.
    pub columns: Vec<ColumnComparison>,
}

pub struct ColumnComparison {
    pub column: &'static str,
    /// The difference in each compared row, in units of its tolerance and from the largest. Integers that differ have
    /// an infinite one.
    differences: Vec<f64>,
}

/// Compares every table of the twin on the CPU, which is `expected`, with that of the other.
pub fn compare(expected: &Snapshot, found: &Snapshot, precision: Precision) -> Vec<TableComparison> {
    let sides = [Side::new(expected), Side::new(found)];
    expected.tables.iter().map(|table| compare_table(&sides, table.name, precision)).collect()
}

fn compare_table(sides: &[Side; 2], name: &'static str, precision: Precision) -> TableComparison {
    let rules = rules::of_table(name);
    let [expected, found] = sides.each_ref().map(|side| side.snapshot.table(name));
    let matches = partners(sides[0].identities(name), sides[1].identities(name));
    let pairs: Vec<[usize; 2]> = matches.iter().zip(0..).filter_map(|(other, row)| Some([row, (*other)?])).collect();
    let compared = expected.columns.iter().filter(|column| !matches!(rules.of_column(column.name), Rule::Workspace));
    let columns: Vec<_> = compared.map(|column| compare_column(sides, name, column.name, &pairs, precision)).collect();
    let out_of_order = match rules.sorted_by {
        Some(key) => count_descents(found, key),
        None => pairs.windows(2).filter(|neighbours| neighbours[1][1] < neighbours[0][1]).count(),
    };
    let unmatched = expected.rows().max(found.rows()) - pairs.len();
    TableComparison { table: name, precision, expected_rows: expected.rows(), unmatched, out_of_order, columns }
}

/// The rows whose `key` is below that of the row before them in their event.
fn count_descents(table: &TableCopy, key: &str) -> usize {
    let key = table.column(key);
    let descends =
        |&row: &usize| table.event_of(row) == table.event_of(row - 1) && key.number(row) < key.number(row - 1);
    (1..table.rows()).filter(descends).count()
}

fn compare_column(
    sides: &[Side; 2],
    table: &str,
    column: &'static str,
    pairs: &[[usize; 2]],
    precision: Precision,
) -> ColumnComparison {
    let tables = sides.each_ref().map(|side| side.snapshot.table(table));
    let [expected, found] = tables.map(|table| table.column(column));
    let specified = pairs.iter().filter(|[row, other]| expected.cells[*row].and(found.cells[*other]).is_some());
    let rule = rules::of_table(table).of_column(column);
    let mut differences = Vec::new();
    if let Some(labels) = labels(sides, table, column, rule) {
        let difference =
            |&[row, other]: &[usize; 2]| if labels[0][row] == labels[1][other] { 0.0 } else { f64::INFINITY };
        differences.extend(specified.map(difference));
    } else {
        for &[index, other] in specified {
            let row = Row { snapshot: sides[0].snapshot, table: tables[0], index };
            differences.extend(difference_in_tolerances(
                row,
                rule,
                expected.number(index),
                found.number(other),
                precision,
            ));
        }
    }
    differences.sort_by(|a, b| b.total_cmp(a));
    ColumnComparison { column, differences }
}

/// What must be equal in both twins, for a rule that has no tolerance.
fn labels(sides: &[Side; 2], table: &str, column: &str, rule: Rule) -> Option<[Vec<Option<u64>>; 2]> {
    match rule {
        Rule::Exact | Rule::RowOf(_) | Rule::RowInEventOf(_) => {
            Some(sides.each_ref().map(|side| side.resolve(side.snapshot.table(table), column)))
        }
        Rule::Span { table: members, first, count } => {
            Some([0, 1].map(|index| span_labels(&sides[index], &sides[1 - index], table, members, [first, count])))
        }
        _ => None,
    }
}

/// For each span, the set of its rows that the `other` twin has too, and whether it starts where the last one ended.
fn span_labels(side: &Side, other: &Side, table: &str, members: &str, columns: [&str; 2]) -> Vec<Option<u64>> {
    let [first, count] = columns.map(|column| side.snapshot.table(table).column(column));
    let identities = side.identities(members);
    let matches = partners(identities, other.identities(members));
    let members = side.snapshot.table(members);
    let (mut labels, mut end) = (Vec::new(), 0);
    for row in 0..first.cells.len() {
        let common = span_of(first, count, row, members).filter(|&member| matches[member].is_some());
        let set = common.map(|member| identities[member]).fold(0, u64::wrapping_add);
        labels.push(Some(hash((set, first.index(row) == end))));
        end = first.index(row) + count.index(row);
    }
    labels
}

/// `None` if the value says nothing: neither twin has a finite one, or its uncertainty is infinite.
fn difference_in_tolerances(row: Row, rule: Rule, expected: f64, found: f64, precision: Precision) -> Option<f64> {
    if !expected.is_finite() || !found.is_finite() {
        return (expected.is_finite() || found.is_finite()).then_some(f64::INFINITY);
    }
    let uncertainty = match rule {
        Rule::Parameter(variance) | Rule::Angle(variance) => row.get(variance).abs().sqrt(),
        Rule::Covariance(first, second) => (row.get(first) * row.get(second)).abs().sqrt(),
        Rule::Relative => expected.abs(),
        Rule::Derived(uncertainty) => uncertainty(row),
        _ => 0.0,
    };
    let difference = match rule {
        Rule::Angle(_) => (found - expected + PI).rem_euclid(TAU) - PI,
        _ => found - expected,
    };
    let tolerance = precision.share_of_uncertainty * uncertainty + LAST_BITS * expected.abs() + f64::MIN_POSITIVE;
    tolerance.is_finite().then_some(difference.abs() / tolerance)
}

fn share_of(rows: usize, share: f64) -> usize {
    (rows as f64 * share).ceil() as usize
}

impl ColumnComparison {
    pub fn beyond_tolerance(&self) -> usize {
        self.differences.partition_point(|difference| *difference > 1.0)
    }

    /// The largest difference but for those of the first `spared` rows.
    fn worst(&self, spared: usize) -> f64 {
        self.differences.get(spared).copied().unwrap_or(0.0)
    }
}

impl TableComparison {
    /// The number of rows that may differ, out of `rows`.
    fn allowed(&self, rows: usize) -> usize {
        share_of(rows, self.precision.share_of_rows)
    }

    /// What differs by more than is allowed.
    pub fn differences(&self) -> Vec<String> {
        let (table, rows, mut faults) = (self.table, self.expected_rows, Vec::new());
        // A table that is all workspace has no rows to match.
        if self.unmatched > self.allowed(rows) && !self.columns.is_empty() {
            faults.push(format!("{table}: {} of {rows} rows are on one side only", self.unmatched));
        }
        if self.out_of_order > share_of(rows, SHARE_OUT_OF_ORDER) {
            faults.push(format!("{table}: {} of {rows} rows are out of order", self.out_of_order));
        }
        for column in &self.columns {
            let (name, beyond, compared) = (column.column, column.beyond_tolerance(), column.differences.len());
            if beyond > self.allowed(compared) {
                faults.push(format!("{table}.{name}: {beyond} of {compared} values differ"));
            }
        }
        faults
    }

    /// The [`differences`](Self::differences), and the columns that were compared in too few rows.
    pub fn faults(&self) -> Vec<String> {
        let untested = self.columns.iter().filter(|column| column.differences.len() < FEWEST_ROWS);
        let describe = |column: &ColumnComparison| {
            format!("{}.{}: only {} values were compared", self.table, column.column, column.differences.len())
        };
        self.differences().into_iter().chain(untested.map(describe)).collect()
    }
}

/// One line. `worst` is the largest difference in units of its tolerance. `decisive` is the largest that is left when
/// the rows that may differ are set aside, so a table passes if that is at most 1.
impl fmt::Display for TableComparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:<16}", self.table)?;
        let Some(fewest) = self.columns.iter().map(|column| column.differences.len()).min() else {
            return write!(formatter, "is a workspace, which no other stage reads");
        };
        let (rows, allowed) = (self.expected_rows, self.allowed(self.expected_rows));
        write!(formatter, "{rows:>8} rows, {fewest:>8} compared in every column, ")?;
        write!(formatter, "{} unmatched ({allowed} may be), {} out of order", self.unmatched, self.out_of_order)?;
        let worst = self.columns.iter().map(|column| (column.worst(0), column.column));
        let decisive =
            self.columns.iter().map(|column| (column.worst(self.allowed(column.differences.len())), column.column));
        for (name, differences) in [("worst", Vec::from_iter(worst)), ("decisive", Vec::from_iter(decisive))] {
            match differences.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((difference, column)) if difference > 0.0 => {
                    write!(formatter, "; {name} {difference:.3} in {column}")?
                }
                _ => write!(formatter, "; {name} 0")?,
            }
        }
        for column in self.columns.iter().filter(|column| column.beyond_tolerance() > 0) {
            let (beyond, allowed) = (column.beyond_tolerance(), self.allowed(column.differences.len()));
            write!(formatter, "; {} differs in {beyond} ({allowed} may)", column.column)?;
        }
        Ok(())
    }
}
