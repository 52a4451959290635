//! Finds a CSV file's header below any titles, and with it the separator.

use std::cmp::Reverse;

use super::column_names::plain;

/// The header is among so many first lines.
pub const MAX_LINES: usize = 100;
const SEPARATORS: [char; 5] = [',', ';', '\t', '|', ' '];
/// Every table that we read has some of these.
const TELLING_NAMES: [&str; 15] = [
    "event",
    "event_id",
    "hit_id",
    "particle_id",
    "track_id",
    "vertex_id",
    "module_id",
    "geometry_id",
    "measurement_id",
    "measurement_id_1",
    "x",
    "y",
    "z",
    "vx",
    "vz",
];

#[derive(Debug, PartialEq)]
pub struct Header {
    pub lines_above: usize,
    pub separator: u8,
}

/// How much a line is like a header: by its known names, and then by its excess of words over numbers.
/// Spaces count last, since they part the words of titles too.
fn likeness(line: &str, separator: char) -> Option<(bool, usize, isize)> {
    let is_word = |field: &&str| !field.trim_start().starts_with(|first: char| first.is_ascii_digit() || first == '-');
    let words: Vec<_> = line.split(separator).filter(is_word).collect();
    let names = words.iter().filter(|word| TELLING_NAMES.contains(&&plain(word)[..])).count();
    let numbers = line.split(separator).count() - words.len();
    (names > 0).then_some((separator != ' ', names, words.len() as isize - numbers as isize))
}

/// `head` is the first lines of a file. An error has the number of its line.
pub fn find(head: &str) -> Result<Header, (usize, &'static str)> {
    let lines: Vec<_> = head.lines().collect();
    if lines.len() == 1 && lines[0].trim().contains('\r') {
        return Err((1, "the lines end in CR alone; save the file with LF or CRLF"));
    }
    let filled = lines.iter().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let choices = filled.flat_map(|(index, line)| SEPARATORS.map(|own| (index, own, likeness(line, own))));
    let best = choices.min_by_key(|&(.., likeness)| Reverse(likeness));
    let (lines_above, separator, _) = best.ok_or((1, "the file is empty; it needs a header"))?;
    let fields = lines[lines_above].split(separator).count();
    let is_row = |line: &&str| {
        let is_number = |field: &&str| field.trim().trim_matches('"').replace(',', ".").parse::<f64>().is_ok();
        line.split(separator).count() == fields && 2 * line.split(separator).filter(is_number).count() > fields
    };
    match lines[..lines_above].iter().position(is_row) {
        Some(index) => Err((index + 1, "this row of numbers is above the header; move the header to the top")),
        None => Ok(Header { lines_above, separator: separator as u8 }),
    }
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
            ("\na,b\n1,2\n", 1, b','),
        ];
        for (head, lines_above, separator) in cases {
            assert_eq!(find(head), Ok(Header { lines_above, separator }), "{head}");
        }
    }
}
