//! Splits a HepMC text file of either version into its records.

use std::io::BufRead;

use helixa_core::reading::read_line;

use super::fields::Fields;
use super::record::{Fault, Record};
use super::{version2, version3};

#[derive(Clone, Copy)]
enum Version {
    Two,
    Three,
}

pub struct Parser<R> {
    input: R,
    line: usize,
    /// It is known once the header has been read.
    version: Option<Version>,
    /// The record that is being read.
    open: Option<Record>,
}

/// GeV and mm per unit of the file.
fn units(mut fields: Fields) -> Result<[f64; 2], String> {
    let mut unit = |name: &str, known: [(&str, f64); 2]| {
        let word = fields.word(name)?;
        let found = known.iter().find(|(symbol, _)| symbol.eq_ignore_ascii_case(word));
        let unknown = || format!("the {name} must be {} or {}, not `{word}`", known[0].0, known[1].0);
        found.map(|(_, size)| *size).ok_or_else(unknown)
    };
    let sizes =
        [unit("momentum unit", [("GEV", 1.0), ("MEV", 1e-3)])?, unit("length unit", [("MM", 1.0), ("CM", 10.0)])?];
    fields.end().map(|()| sizes)
}

impl<R: BufRead> Parser<R> {
    pub fn new(input: R) -> Self {
        Self { input, line: 0, version: None, open: None }
    }

    pub fn next_record(&mut self) -> Result<Option<Record>, Fault> {
        let mut bytes = Vec::new();
        loop {
            bytes.clear();
            self.line += 1;
            if read_line(&mut self.input, &mut bytes).map_err(|error| (self.line, error.to_string()))? == 0 {
                return Ok(self.open.take());
            }
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}').trim();
            if let Some(record) = self.take_line(text).map_err(|cause| (self.line, cause))? {
                return Ok(Some(record));
            }
        }
    }

    /// Returns the record that this line ends, if any.
    fn take_line(&mut self, text: &str) -> Result<Option<Record>, String> {
        match text {
            version2::START => self.version = Some(Version::Two),
            version3::START => self.version = Some(Version::Three),
            _ if text.is_empty() || text.starts_with("HepMC::") => return Ok(None),
            _ => return self.take_event_line(text),
        }
        Ok(self.open.take())
    }

    fn take_event_line(&mut self, text: &str) -> Result<Option<Record>, String> {
        let Some(version) = self.version else {
            let (three, two) = (version3::START, version2::START);
            return Err(format!("no HepMC3 or HepMC2 header comes before this line; expected `{three}` or `{two}`"));
        };
        let (kind, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (line, fields) = (self.line, Fields::of(rest));
        match (kind, version, &mut self.open) {
            ("E", Version::Two, open) => return Ok(open.replace(version2::event(line, fields)?)),
            ("E", Version::Three, open) => return Ok(open.replace(version3::event(line, fields)?)),
            // These hold the names of weights, the cross section, a heavy-ion collision's geometry and parton densities.
            ("N" | "C" | "H" | "F", Version::Two, _) => {}
            // These hold weights, their names, tools and attributes.
            ("W" | "N" | "T" | "A", Version::Three, _) => {}
            ("U" | "P" | "V", _, None) => return Err(format!("a `{kind}` line comes before the first `E` line")),
            ("P" | "V", _, Some(record)) if record.is_overfull() => {
                return Err("this event has more particles or vertices than its `E` line states".to_owned());
            }
            ("U", _, Some(record)) => record.units = units(fields)?,
            ("P", Version::Two, Some(record)) => version2::add_particle(record, line, fields)?,
            ("V", Version::Two, Some(record)) => version2::add_vertex(record, line, fields)?,
            ("P", Version::Three, Some(record)) => version3::add_particle(record, line, fields)?,
            ("V", Version::Three, Some(record)) => version3::add_vertex(record, line, rest)?,
            (_, Version::Two, _) => {
                return Err(format!("a line of HepMC2 must start with E, U, P, V, N, C, H or F, not `{kind:.20}`"));
            }
            _ => return Err(format!("a line must start with E, U, P, V, W, N, T or A, not `{kind:.20}`")),
        }
        Ok(None)
    }
}
