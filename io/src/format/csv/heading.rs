//! Finds the header of a text table below any titles, and with it the separator.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use csv::StringRecord;

use crate::format::column_names::plain;
use crate::format::units::split_unit;

/// The header is among this many first lines.
pub const MAX_LINES: usize = 100;
const SEPARATORS: [char; 5] = [',', ';', '\t', '|', ' '];
/// Every table that helixa reads has some of these.
const TELLING_NAMES: &str = "event event_id hit_id particle_id track_id vertex_id module_id geometry_id \
    measurement_id measurement_id_1 x y z vx vz";

#[derive(Debug, PartialEq)]
pub struct Heading {
    /// The lines before the first record, which is the header unless the `names` are known.
    pub lines_above: usize,
    pub separator: u8,
    /// Geant4 and ROOT do not write the names as a record.
    pub names: Option<Vec<String>>,
}

/// What the top of a file says of its rows.
pub struct Table {
    pub path: Arc<Path>,
    pub names: Vec<String>,
    /// The line of the names.
    pub line: u64,
    /// A space stands for any run of spaces.
    pub separator: u8,
}

/// The number of a line, and what is wrong with it.
pub type Refusal = (usize, &'static str);

/// `head` is the first lines of a file.
pub fn find(head: &str) -> Result<Heading, Refusal> {
    let lines: Vec<_> = head.lines().collect();
    if lines.first().is_some_and(|line| line.contains('\0')) {
        return Err((1, "this is a binary file, or UTF-16 without a byte-order mark; save the table as CSV in UTF-8"));
    }
    if let Some(index) = lines.iter().position(|line| is_tree_scan(line)) {
        let cause = "this is a printout of ROOT's `TTree::Scan`, which rounds numbers and may cut names short; \
            save the tree as Parquet: `awkward.to_parquet(uproot.open(FILE)[TREE].arrays(), NAME)`";
        return Err((index + 1, cause));
    }
    of_geant4(&lines).or_else(|| of_root(&lines)).map_or_else(|| of_record(&lines), Ok)
}

fn is_tree_scan(line: &str) -> bool {
    line.starts_with('*') && line.split('*').nth(1).is_some_and(|name| name.trim() == "Row")
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn is_telling(heading: &str) -> bool {
    let name = split_unit(heading).map_or_else(|| plain(heading), |(name, _)| name);
    TELLING_NAMES.split_whitespace().any(|telling| telling == name)
}

/// Geant4's analysis manager writes a line such as `#column double x` for each column.
fn of_geant4(lines: &[&str]) -> Option<Heading> {
    lines.first().filter(|line| line.starts_with("#class tools::wcsv::ntuple"))?;
    let top = &lines[..lines.iter().take_while(|line| is_comment(line)).count()];
    let separator = top.iter().find_map(|line| line.strip_prefix("#separator ")?.trim().parse().ok());
    let names = top.iter().filter_map(|line| Some(line.strip_prefix("#column ")?.split_once(' ')?.1.to_owned()));
    Some(Heading { lines_above: top.len(), separator: separator.filter(u8::is_ascii)?, names: Some(names.collect()) })
}

/// A file for ROOT's `TTree::ReadFile` starts with its branches, as in `event/I:x/F:y:z`.
fn of_root(lines: &[&str]) -> Option<Heading> {
    let mut filled = lines.iter().enumerate().filter(|(_, line)| !is_comment(line) && !line.trim().is_empty());
    let (index, branches) = filled.next().filter(|(_, line)| !line.trim().contains(SEPARATORS))?;
    let names = branches.trim().split(':').map(|branch| branch.split_once('/').map_or(branch, |(name, _)| name));
    let names: Vec<_> = names.map(str::to_owned).collect();
    let first_row = filled.next().map_or("", |(_, line)| line);
    let separator = SEPARATORS.into_iter().find(|&separator| first_row.contains(separator)).unwrap_or(' ');
    let is_header = names.iter().filter(|name| is_telling(name)).count() > 1;
    is_header.then_some(Heading { lines_above: index + 1, separator: separator as u8, names: Some(names) })
}

/// How much a line is like a header. The fields count in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    /// Spaces part the words of titles too, and a header with one name fits any separator.
    has_other_separator_than_spaces: bool,
    telling_names: usize,
    is_no_comment: bool,
    words_over_numbers: isize,
}

fn fields_of(line: &str, separator: char) -> impl Iterator<Item = &str> {
    line.split(separator).filter(move |field| separator != ' ' || !field.is_empty())
}

fn likeness(line: &str, separator: char) -> Option<Likeness> {
    let is_word = |field: &&str| !field.trim_start().starts_with(|first: char| first.is_ascii_digit() || first == '-');
    let words: Vec<_> = fields_of(line, separator).filter(is_word).collect();
    let numbers = fields_of(line, separator).count() - words.len();
    // The first name of `x [mm] y [mm]` must not take all the rest for its unit.
    let telling_names =
        words.iter().filter(|word| word.matches(['[', '(', '/']).count() < 2 && is_telling(word)).count();
    (telling_names > 0).then_some(Likeness {
        has_other_separator_than_spaces: separator != ' ' && (line.contains(separator) || !line.trim().contains(' ')),
        telling_names,
        is_no_comment: !is_comment(line),
        words_over_numbers: words.len() as isize - numbers as isize,
    })
}

/// The header is the line that is most like one.
fn of_record(lines: &[&str]) -> Result<Heading, Refusal> {
    let filled = lines.iter().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let choices = filled.flat_map(|(index, line)| SEPARATORS.map(|separator| (index, separator, *line)));
    let best = choices.min_by_key(|&(_, separator, line)| Reverse(likeness(line, separator)));
    let (lines_above, separator, header) = best.ok_or((1, "the file is empty; it needs a header"))?;

    let fields = fields_of(without_comment_mark(header), separator).count();
    let is_number = |field: &&str| field.trim().trim_matches('"').replace(',', ".").parse::<f64>().is_ok();
    let is_row = |line: &&str| {
        let numbers = fields_of(line, separator).filter(is_number).count();
        !is_comment(line) && fields_of(line, separator).count() == fields && 2 * numbers > fields
    };
    match lines[..lines_above].iter().position(is_row) {
        Some(index) => Err((index + 1, "this row of numbers is above the header; move the header to the top")),
        None => Ok(Heading { lines_above, separator: separator as u8, names: None }),
    }
}

/// NumPy writes `# ` before the header.
pub fn without_comment_mark(header: &str) -> &str {
    header.strip_prefix("# ").map_or(header, |names| names.trim_start_matches(' '))
}

/// Between spaces, a unit in brackets belongs to the name before it, and only an index at the start has no name.
pub fn names_of(header: StringRecord, separator: u8) -> Vec<String> {
    if separator != b' ' {
        return header.iter().map(str::to_owned).collect();
    }
    let mut names = Vec::<String>::new();
    for field in header.iter().map(str::trim).filter(|field| !field.is_empty()) {
        match names.last_mut() {
            Some(name) if field.starts_with(['[', '(']) => name.push_str(field),
            _ => names.push(field.to_owned()),
        }
    }
    let mut unnamed = header.iter().enumerate().filter(|(_, field)| field.is_empty());
    if unnamed.next().is_some_and(|(position, _)| position == 0) && unnamed.next().is_none() {
        names.insert(0, String::new());
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_is_the_line_that_names_most_columns() {
        let cases = [
            ("particle_id\n1\n", 0, b','),
            ("Hits in x y z of one event\n\nx;y;z\n1,5;2;3\n", 2, b';'),
            ("sep=;\nEvent;12\n\"Hit ID\";X;Y;Z\n", 2, b';'),
            ("Event,12\nparticle_id\n", 1, b','),
            ("Event Number\tx\n", 0, b'\t'),
            ("# x y z\n1 2 3\n", 0, b' '),
            ("# x, y, z, and nothing else\nx,y,z\n", 1, b','),
            ("x [cm] y [cm] z [cm]\n1 2 3\n", 0, b' '),
            ("\na,b\n1,2\n", 1, b','),
        ];
        for (head, lines_above, separator) in cases {
            assert_eq!(find(head), Ok(Heading { lines_above, separator, names: None }), "{head}");
        }
    }
}
