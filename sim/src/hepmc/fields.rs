//! The words of one line of a HepMC file.

use std::str::{FromStr, SplitWhitespace};

use glam::{DVec3, DVec4};

/// This is above any real momentum or length in any unit, and its square still fits single precision.
const MAX_NUMBER: f64 = 1e15;

pub struct Fields<'a>(SplitWhitespace<'a>);

impl<'a> Fields<'a> {
    pub fn of(text: &'a str) -> Self {
        Self(text.split_whitespace())
    }

    pub fn word(&mut self, name: &str) -> Result<&str, String> {
        self.0.next().ok_or_else(|| format!("the line ends before its {name}"))
    }

    pub fn integer<T: FromStr>(&mut self, name: &str) -> Result<T, String> {
        let word = self.word(name)?;
        word.parse().map_err(|_| format!("`{word}` is not a valid {name}"))
    }

    pub fn number(&mut self, name: &str) -> Result<f64, String> {
        let word = self.word(name)?;
        let number = word.parse().ok().filter(|number: &f64| number.abs() <= MAX_NUMBER);
        number.ok_or_else(|| format!("its {name} must be a finite number up to {MAX_NUMBER:e}, not `{word}`"))
    }

    pub fn vector(&mut self, [x, y, z]: [&str; 3]) -> Result<DVec3, String> {
        Ok(DVec3::new(self.number(x)?, self.number(y)?, self.number(z)?))
    }

    /// Passes over fields that must be there, whatever they hold.
    pub fn skip(&mut self, names: &[&str]) -> Result<(), String> {
        names.iter().try_for_each(|name| self.word(name).map(drop))
    }

    pub fn vertex_id(&mut self) -> Result<i32, String> {
        let id = self.integer("vertex id")?;
        if id < 0 { Ok(id) } else { Err(format!("a vertex id must be negative, not {id}")) }
    }

    pub fn end(mut self) -> Result<(), String> {
        self.0.next().map_or(Ok(()), |word| Err(format!("`{word}` follows the line's last field")))
    }

    /// The optional `@ x y z t` at the end of a line.
    pub fn position(mut self) -> Result<Option<DVec4>, String> {
        match self.0.next() {
            None => Ok(None),
            Some("@") => {
                let position = self.vector(["x", "y", "z"])?.extend(self.number("time")?);
                self.end().map(|()| Some(position))
            }
            Some(word) => Err(format!("expected `@` and a position, or the end of the line, not `{word}`")),
        }
    }
}
