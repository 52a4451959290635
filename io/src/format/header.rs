//! Matches the columns that a reader wants with those that a table has.

use std::fmt::Display;
use std::sync::Arc;

use arrow_schema::{Field, Schema, SchemaRef};
use helixa_core::context::Messages;
use helixa_core::detector::Description;
use helixa_core::{Error, Result};

use super::column_names::{plain, resembles};
use super::convert::{Conversion, Kind};
use super::units::{Dimension, split_unit};

/// The columns to read. All are optional until a frame is asked for them.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub columns: &'a [(&'static str, Kind)],
    ignored: &'a [String],
    /// Where to list the other columns, if they matter.
    messages: Option<&'a Messages>,
    /// The names of its layers may stand for their numbers.
    detector: Option<&'a Description>,
    length_unit_mm: f64,
}

impl<'a> Wanted<'a> {
    /// Any other columns are passed over in silence.
    pub fn among_others(columns: &'a [(&'static str, Kind)]) -> Self {
        Self { columns, ignored: &[], messages: None, detector: None, length_unit_mm: 1.0 }
    }

    /// Reads the table as if it did not have these columns.
    pub fn ignoring(self, ignored: &'a [String]) -> Self {
        Self { ignored, ..self }
    }

    /// Lists the other columns in a note, and refuses one that seems to be a wanted one misspelt.
    pub fn checking_others(self, messages: &'a Messages) -> Self {
        Self { messages: Some(messages), ..self }
    }

    /// Lets the column `layer` hold the names of a detector's layers.
    pub fn with_layer_names(self, detector: &'a Description) -> Self {
        Self { detector: Some(detector), ..self }
    }

    /// Sets the unit in which the reader takes lengths. A column that states another unit is converted to it.
    pub fn in_unit(self, size_mm: f32) -> Self {
        Self { length_unit_mm: size_mm.into(), ..self }
    }

    pub(super) fn kind_of(&self, name: &str) -> Option<(&'static str, Kind)> {
        self.columns.iter().copied().find(|(wanted, _)| *wanted == name)
    }
}

/// A column of a table that is not ignored.
#[derive(Clone)]
struct Heading {
    position: usize,
    /// In our spelling. It has no unit if the column is read.
    name: String,
    unit: Option<String>,
}

/// The columns of one file, and how to read those that are wanted.
pub(super) struct Header {
    /// The file, and for CSV the line.
    place: String,
    headings: Vec<Heading>,
    /// In the order of their names, because the parts of a table may differ in the order of their columns.
    pub columns: Vec<Conversion>,
    pub schema: SchemaRef,
}

impl Header {
    /// `spellings` are the names as the file has them.
    pub fn new(place: String, spellings: &[String], wanted: Wanted) -> Result<Self> {
        let headings = headings(spellings, wanted);
        let mut header = Self { place, headings, columns: Vec::new(), schema: Arc::new(Schema::empty()) };
        header.columns = header.conversions(wanted)?;
        header.columns.sort_by_key(|column| column.name);
        header.check_lengths_without_unit()?;
        if let Some(messages) = wanted.messages {
            header.check_others(wanted, messages)?;
            tell_of_unmatched_names(spellings, wanted.ignored, messages);
        }
        header.schema = schema_of(&header.columns);
        Ok(header)
    }

    /// Returns a copy that reads fewer columns.
    pub fn with_columns(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let columns: Vec<_> = self.columns.iter().filter(|column| is_kept(column.name)).cloned().collect();
        Self { place: self.place.clone(), headings: self.headings.clone(), schema: schema_of(&columns), columns }
    }

    fn conversions(&self, wanted: Wanted) -> Result<Vec<Conversion>> {
        let mut columns = Vec::<Conversion>::new();
        for heading in &self.headings {
            let Some((name, kind)) = wanted.kind_of(&heading.name) else { continue };
            if columns.iter().any(|column| column.name == name) {
                return Err(self.error(format!("two columns are named `{name}`; rename or remove one")));
            }
            let factor = heading.unit.as_ref().map_or(Ok(1.0), |unit| self.factor(name, unit, wanted))?;
            let detector = wanted.detector.filter(|_| name == "layer");
            let layer_names = detector.map(|detector| detector.layers.iter().map(|layer| layer.name.clone()).collect());
            columns.push(Conversion { position: heading.position, name, kind, factor, layer_names });
        }
        Ok(columns)
    }

    /// What converts a column from its stated unit to the one that the reader assumes.
    fn factor(&self, name: &str, unit: &str, wanted: Wanted) -> Result<f64> {
        let dimension = Dimension::of(name);
        let assumed = match dimension {
            Dimension::Length => wanted.length_unit_mm,
            Dimension::Area => wanted.length_unit_mm.powi(2),
            _ => 1.0,
        };
        if let Some(size) = dimension.size_of(unit) {
            return Ok(size / assumed);
        }
        let known: Vec<_> = dimension.units().iter().map(|(unit, _)| *unit).collect();
        let cure = if known.is_empty() {
            format!("if it holds what the manual describes, name it just `{name}`")
        } else {
            format!("state one of {}", known.join(", "))
        };
        Err(self.error(format!("column `{name}` has the unit `{unit}`, which helixa cannot convert; {cure}")))
    }

    /// Beside `x [cm]`, a bare `sigma_u` may be in cm or in mm. Beside `sigma_u [um]`, nobody takes `x` to be in um.
    fn check_lengths_without_unit(&self) -> Result<()> {
        let is_spatial = |name| matches!(Dimension::of(name), Dimension::Length | Dimension::Area);
        let lengths = || self.columns.iter().filter(|column| is_spatial(column.name));
        let converted = lengths().find(|column| column.factor != 1.0 && !column.name.starts_with("sigma_"));
        let bare = lengths().find(|column| self.unit_of(column).is_none());
        let (Some(converted), Some(bare)) = (converted, bare) else { return Ok(()) };
        Err(self.error(format!(
            "column `{}` is in {}, but `{}` states no unit; add its unit to its name in the same way",
            converted.name,
            self.unit_of(converted).unwrap_or_default(),
            bare.name
        )))
    }

    fn unit_of(&self, column: &Conversion) -> Option<&str> {
        self.headings.iter().find(|heading| heading.position == column.position)?.unit.as_deref()
    }

    fn check_others(&self, wanted: Wanted, messages: &Messages) -> Result<()> {
        let others: Vec<_> = self.names().filter(|found| wanted.kind_of(found).is_none()).collect();
        let is_ignored = |name: &str| wanted.ignored.iter().any(|ignored| plain(ignored) == name);
        let wanted_names = wanted.columns.iter().map(|(name, _)| *name);
        let absent: Vec<_> = wanted_names.filter(|name| !self.has(name) && !is_ignored(name)).collect();
        // Hits whose times are not used may still state their errors.
        for found in others.iter().filter(|found| **found != "sigma_t") {
            if let Some(name) = absent.iter().find(|name| resembles(found, name)) {
                return Err(self.error(format!(
                    "unknown column `{found}`: rename it if it is `{name}`, or else give `--ignore-column '{found}'`"
                )));
            }
        }
        if !others.is_empty() {
            let shown = others.iter().map(|name| if name.is_empty() { "one without a name" } else { name });
            messages.note(format!("These columns of the hits are not used: {}.", shown.collect::<Vec<_>>().join(", ")));
            if absent.contains(&"event") {
                messages.note(
                    "The hits have no column `event`, so they are all one event. If one of the unused columns \
                     numbers the events, rename it.",
                );
            }
        }
        Ok(())
    }

    /// All columns that are not ignored, whether they are read or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.headings.iter().map(|heading| heading.name.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|found| found == name)
    }

    /// A column that may have been meant to be `name`.
    pub fn lookalike(&self, name: &str) -> Option<&String> {
        self.headings.iter().map(|heading| &heading.name).find(|found| resembles(found, name))
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::input(cause).at(&self.place)
    }

    pub fn missing(&self, name: &str) -> Error {
        /// A file that is no table can have a first line of any length.
        const MAX_LISTED_CHARACTERS: usize = 500;
        let names = self.names().collect::<Vec<_>>().join(", ").replace(char::is_control, " ");
        let listed: String = names.chars().take(MAX_LISTED_CHARACTERS).collect();
        self.error(format!("there is no column `{name}`, only {listed}"))
    }
}

/// A misspelt name would leave in use the column that was meant.
fn tell_of_unmatched_names(spellings: &[String], ignored: &[String], messages: &Messages) {
    let mut names: Vec<_> = spellings.iter().map(|spelling| plain(spelling)).collect();
    names.extend(spellings.iter().filter_map(|spelling| split_unit(spelling)).map(|(name, _)| name));
    for name in ignored.iter().filter(|name| !names.contains(&plain(name))) {
        messages.note(format!("`--ignore-column {name}` has no effect, because the hits have no such column."));
    }
}

fn schema_of(columns: &[Conversion]) -> SchemaRef {
    let fields = columns.iter().map(|column| Field::new(column.name, column.kind.data_type(), false));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

fn headings(spellings: &[String], wanted: Wanted) -> Vec<Heading> {
    let names: Vec<_> = spellings.iter().map(|spelling| plain(spelling)).collect();
    // A name that the file spells in just that way picks that column, so that `Z` can be ignored beside `z`.
    let (exact, loose): (Vec<_>, Vec<_>) = wanted.ignored.iter().partition(|name| spellings.contains(name));
    let loose: Vec<_> = loose.into_iter().map(|name| plain(name)).collect();
    let is_kept = |&position: &usize| !exact.contains(&&spellings[position]) && !loose.contains(&names[position]);
    let kept: Vec<_> = (0..spellings.len()).filter(is_kept).collect();

    // Beside a plain `x`, a column `x [cm]` is just another column.
    let has_plain = |name: &str| kept.iter().any(|&position| names[position] == name);
    let absent: Vec<_> = wanted.columns.iter().map(|(name, _)| *name).filter(|name| !has_plain(name)).collect();
    let heading = |&position: &usize| match split_unit(&spellings[position]) {
        Some((name, unit)) if absent.contains(&name.as_str()) => {
            Heading { position, name, unit: Some(unit.to_owned()) }
        }
        _ => Heading { position, name: names[position].clone(), unit: None },
    };
    kept.iter().map(heading).filter(|heading| !loose.contains(&heading.name)).collect()
}
