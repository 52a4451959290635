//! The lines of a HepMC3 ASCII file.

use std::io::BufRead;
use std::str::{FromStr, SplitWhitespace};

use glam::DVec3;
use helixa_core::reading::{MAX_ROWS_PER_EVENT, read_line};

use super::record::{Fault, Record, RecordedParticle, RecordedVertex};

const START: &str = "HepMC::Asciiv3-START_EVENT_LISTING";
/// This is above any real momentum or length in any unit, and its square still fits single precision.
const MAX_NUMBER: f64 = 1e15;

pub struct Parser<R> {
    input: R,
    line: usize,
    has_started: bool,
    /// The record that is being read.
    open: Option<Record>,
}

struct Fields<'a>(SplitWhitespace<'a>);

impl Fields<'_> {
    fn word(&mut self, name: &str) -> Result<&str, String> {
        self.0.next().ok_or_else(|| format!("the line ends before its {name}"))
    }

    fn integer<T: FromStr>(&mut self, name: &str) -> Result<T, String> {
        let word = self.word(name)?;
        word.parse().map_err(|_| format!("`{word}` is not a valid {name}"))
    }

    fn number(&mut self, name: &str) -> Result<f64, String> {
        let word = self.word(name)?;
        let number = word.parse().ok().filter(|number: &f64| number.abs() <= MAX_NUMBER);
        number.ok_or_else(|| format!("its {name} must be a finite number up to {MAX_NUMBER:e}, not `{word}`"))
    }

    fn vector(&mut self, [x, y, z]: [&str; 3]) -> Result<DVec3, String> {
        Ok(DVec3::new(self.number(x)?, self.number(y)?, self.number(z)?))
    }

    fn end(mut self) -> Result<(), String> {
        self.0.next().map_or(Ok(()), |word| Err(format!("`{word}` follows the line's last field")))
    }

    /// The optional `@ x y z t` at the end of a line.
    fn position(mut self) -> Result<Option<DVec3>, String> {
        match self.0.next() {
            None => Ok(None),
            Some("@") => {
                let position = self.vector(["x", "y", "z"])?;
                self.number("time").and_then(|_| self.end()).map(|()| Some(position))
            }
            Some(word) => Err(format!("expected `@` and a position, or the end of the line, not `{word}`")),
        }
    }
}

fn event(line: usize, mut fields: Fields) -> Result<Record, String> {
    fields.integer::<i64>("event number")?;
    let stated = [fields.integer("number of vertices")?, fields.integer("number of particles")?];
    if stated.iter().any(|&count| count > MAX_ROWS_PER_EVENT) {
        return Err(format!("this event has more than the limit of {MAX_ROWS_PER_EVENT} vertices or particles"));
    }
    Ok(Record::new(line, stated, fields.position()?.unwrap_or_default()))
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

fn particle(line: usize, mut fields: Fields, expected_id: usize) -> Result<RecordedParticle, String> {
    let id: usize = fields.integer("particle id")?;
    if id != expected_id {
        return Err(format!("particles are numbered from 1 in order, so this must be {expected_id}, not {id}"));
    }
    let (source, pdg) = (fields.integer("parent id")?, fields.integer("PDG code")?);
    let momentum = fields.vector(["px", "py", "pz"])?;
    fields.number("energy")?;
    let (mass, status) = (fields.number("mass")?, fields.integer("status")?);
    fields.end().map(|()| RecordedParticle { line, source, pdg, momentum, mass, status })
}

fn vertex(line: usize, text: &str) -> Result<RecordedVertex, String> {
    let parts = text.split_once('[').and_then(|(before, rest)| Some((before, rest.split_once(']')?)));
    let (before, (list, after)) = parts.ok_or("a vertex needs a list of incoming particles, such as [1,2]")?;
    let mut fields = Fields(before.split_whitespace());
    let (id, _status): (i32, i32) = (fields.integer("vertex id")?, fields.integer("status")?);
    fields.end()?;
    if id >= 0 {
        return Err(format!("a vertex id must be negative, not {id}"));
    }
    let ids = list.split(',').map(str::trim).filter(|word| !word.is_empty());
    let incoming = ids.map(|word| word.parse().map_err(|_| format!("`{word}` is not a valid particle id")));
    let incoming = incoming.collect::<Result<_, _>>()?;
    Ok(RecordedVertex { line, id, incoming, position: Fields(after.split_whitespace()).position()? })
}

impl<R: BufRead> Parser<R> {
    pub fn new(input: R) -> Self {
        Self { input, line: 0, has_started: false, open: None }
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
        if text.starts_with("HepMC::IO_GenEvent") {
            return Err("this is a HepMC2 file, which helixa does not read; convert it to HepMC3 ASCII".to_owned());
        }
        if text.is_empty() || text.starts_with("HepMC::") {
            self.has_started |= text == START;
            return Ok(None);
        }
        if !self.has_started {
            return Err(format!("no HepMC3 ASCII header comes before this line; expected `{START}`"));
        }
        let (kind, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let (line, fields) = (self.line, Fields(rest.split_whitespace()));
        match (kind, &mut self.open) {
            ("E", open) => return Ok(open.replace(event(line, fields)?)),
            // Weights, their names, tools and attributes.
            ("W" | "N" | "T" | "A", _) => {}
            ("U" | "P" | "V", None) => return Err(format!("a `{kind}` line comes before the first `E` line")),
            ("P" | "V", Some(record)) if record.is_overfull() => {
                return Err("this event has more particles or vertices than its `E` line states".to_owned());
            }
            ("U", Some(record)) => record.units = units(fields)?,
            ("P", Some(record)) => record.particles.push(particle(line, fields, record.particles.len() + 1)?),
            ("V", Some(record)) => record.vertices.push(vertex(line, rest)?),
            _ => return Err(format!("a line must start with E, U, P, V, W, N, T or A, not `{kind:.20}`")),
        }
        Ok(None)
    }
}
