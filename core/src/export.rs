//! Which tables become which files and columns. Stages declare that here, and know no file format.

use std::any::Any;
use std::borrow::Cow;

use crate::results::{
    NOT_SELECTED, PlaneStates, Seeds, TrackHits, TrackTimes, TrackVertices, Tracks, VertexPoints, Vertices,
};
use crate::table::{Column, ScalarType, Schema, Table};
use crate::{Error, Result};

/// A file that a stage offers. Its first column is `event`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Export {
    #[doc(hidden)]
    pub file: &'static str,
    /// The table that has a row for each row of the file.
    #[doc(hidden)]
    pub rows: &'static str,
    /// The other tables that the columns come from, if the chain has them.
    #[doc(hidden)]
    pub other_tables: Vec<&'static str>,
    #[doc(hidden)]
    pub when: When,
    #[doc(hidden)]
    pub part: Part,
    /// The columns that mean nothing for this detector, and that the file does not get.
    pub(crate) omitted: Vec<&'static str>,
    hit_columns: Vec<&'static str>,
    /// Each column's name in the table, with its name in the file.
    new_names: Vec<(&'static str, &'static str)>,
    compute: Option<Compute>,
}

/// When a file is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    /// It is written when `--keep` names it.
    Kept,
    /// It is also written by a chain that ends before tracks and vertices.
    KeptOrLast,
}

/// What an export is to its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// It gives the file only if no other export of the chain does.
    Fallback,
    /// It adds columns to the file that another export gives.
    MoreColumns,
}

/// The values of one column of a file, for all events of a batch.
pub enum Values<'a> {
    Plain(Column<'a>),
    Integers(Cow<'a, [i32]>),
    /// Rows of the input, from 0 in each event. The file has their ids.
    Hits(Cow<'a, [u32]>),
    /// Rows of the input, counted through the whole batch. The file has their ids.
    HitsOfBatch(Vec<u32>),
    /// Rows of the input or [`NONE`](crate::NONE). The file has their ids as signed numbers, or -1.
    HitsOrNone(Vec<u32>),
    /// Rows of the detector's modules, or `NONE`. The file has their ids as signed numbers, or -1.
    Modules(Cow<'a, [u32]>),
    /// Numbers that were computed for the file.
    Floats(Vec<f32>),
    /// Rows of the tracks, from 0 in each event. The file has the user's ids, if the chain started from candidates.
    Tracks(Cow<'a, [u32]>),
    /// 1 where the hits in the two earlier columns of these names are of one particle, and otherwise 0. The writer
    /// fills this in, so that no stage sees the truth, and leaves it out if the input has none.
    SameParticle([&'static str; 2]),
}

/// The names and values of some columns of a file.
pub type Columns<'a> = Vec<(&'static str, Values<'a>)>;

type Compute = for<'a> fn(&Tables<'a>) -> Columns<'a>;

/// The tables of a batch that have come back to the host.
pub struct Tables<'a>(pub Vec<&'a dyn Table>);

impl<'a> Tables<'a> {
    /// Returns the table of type `T`, if the chain has it.
    pub fn get<T: Table>(&self) -> Option<&'a T> {
        self.0.iter().find_map(|&table| (table as &dyn Any).downcast_ref())
    }

    /// Returns a table that the export's stage reads or writes.
    pub fn required<T: Table>(&self) -> &'a T {
        self.get().expect("an export declares the tables that it reads")
    }

    /// Returns the table that has a row for each row of `export`.
    pub fn rows_of(&self, export: &Export) -> &'a dyn Table {
        let found = self.0.iter().find(|table| table.schema().name == export.rows);
        *found.expect("an export's table comes back to the host")
    }
}

impl Export {
    /// Offers the table `T` as a file of the same name, which is written when `--keep` names it.
    ///
    /// A `u32` column named `hit` or `track_id` must hold rows of the hits or tracks, from 0 in each event. The file
    /// has their ids, as `hit_id` and `track_id`.
    pub fn table<T: Table + Default>() -> Self {
        Self::of_schema(T::default().schema())
    }

    pub(crate) fn of_schema(schema: &Schema) -> Self {
        Self {
            file: schema.name,
            rows: schema.name,
            other_tables: Vec::new(),
            when: When::Kept,
            part: Part::Whole,
            omitted: Vec::new(),
            hit_columns: Vec::new(),
            new_names: Vec::new(),
            compute: None,
        }
    }

    /// Gives the file another name, which is also its name for `--keep`.
    pub fn named(self, file: &'static str) -> Self {
        Self { file, ..self }
    }

    /// Writes the file in every run, without `--keep`.
    pub fn always(self) -> Self {
        Self { when: When::Always, ..self }
    }

    /// Says that these `u32` columns hold rows of the hits, from 0 in each event. The file has the hits' ids.
    pub fn hit_columns(mut self, columns: &[&'static str]) -> Self {
        self.hit_columns.extend(columns);
        self
    }

    /// Gives a column of the table another name in the file.
    pub fn rename(mut self, column: &'static str, name_in_file: &'static str) -> Self {
        self.new_names.push((column, name_in_file));
        self
    }

    #[doc(hidden)]
    pub fn written(self, when: When) -> Self {
        Self { when, ..self }
    }

    #[doc(hidden)]
    pub fn as_part(self, part: Part) -> Self {
        Self { part, ..self }
    }

    /// Makes the table `T` available to [`computed`](Self::computed).
    #[doc(hidden)]
    pub fn reading<T: Table + Default>(mut self) -> Self {
        self.other_tables.push(T::default().schema().name);
        self
    }

    /// Takes the columns from a function, and not straight from the table.
    #[doc(hidden)]
    pub fn computed(self, compute: Compute) -> Self {
        Self { compute: Some(compute), ..self }
    }

    /// Returns the name under which `--keep` asks for the file, unless it is written anyway.
    #[doc(hidden)]
    pub fn keep_name(&self) -> Option<&'static str> {
        (self.when != When::Always && self.part != Part::MoreColumns).then_some(self.file)
    }

    /// Returns the columns after `event`.
    #[doc(hidden)]
    pub fn columns<'a>(&self, tables: &Tables<'a>) -> Columns<'a> {
        let mut columns = match self.compute {
            Some(compute) => compute(tables),
            None => self.columns_of(tables.rows_of(self)),
        };
        columns.retain(|(name, _)| !self.omitted.contains(name));
        columns
    }

    fn columns_of<'a>(&self, table: &'a dyn Table) -> Columns<'a> {
        let convert = |(name, column): (&'static str, Column<'a>)| {
            let (usual_name, values) = match (name, column) {
                ("hit", Column::U32(hits)) => ("hit_id", Values::Hits(hits.into())),
                (_, Column::U32(hits)) if self.hit_columns.contains(&name) => (name, Values::Hits(hits.into())),
                ("module_row", Column::U32(rows)) => ("module_id", Values::Modules(rows.into())),
                ("track_id", Column::U32(tracks)) => (name, Values::Tracks(tracks.into())),
                _ => (name, Values::Plain(column)),
            };
            let renamed = self.new_names.iter().find(|(old, _)| *old == name);
            (renamed.map_or(usual_name, |(_, new)| new), values)
        };
        table.named_columns().into_iter().map(convert).collect()
    }

    /// Checks that the table has the columns that this export names.
    pub(crate) fn check_columns(&self, schema: &Schema) -> Result<()> {
        let lacks = |kind: &str, column: &str| {
            Err(Error::failure(format!("its export needs a {kind} `{column}` in `{}`", schema.name)))
        };
        if let Some(column) = self.hit_columns.iter().find(|name| !schema.columns.contains(&(name, ScalarType::U32))) {
            return lacks("u32 column", column);
        }
        match self.new_names.iter().find(|(old, _)| schema.columns.iter().all(|(name, _)| name != old)) {
            Some((column, _)) => lacks("column", column),
            None => Ok(()),
        }
    }
}

/// Returns the file of one of the [`results`](crate::results), which is the same whichever stage writes the table.
pub(crate) fn of_result(table: &str) -> Option<Export> {
    Some(match table {
        "seeds" => Export::table::<Seeds>().hit_columns(&["bottom", "middle", "top"]).written(When::KeptOrLast),
        "tracks" => Export::table::<Tracks>().always().reading::<TrackVertices>().computed(track_columns),
        "track_hits" => Export::table::<TrackHits>().always(),
        "vertices" => Export::table::<Vertices>().always(),
        "vertex_points" => {
            let export = Export::table::<VertexPoints>().named("vertices").as_part(Part::MoreColumns);
            export.reading::<TrackTimes>().computed(point_columns)
        }
        "plane_states" => Export::table::<PlaneStates>().named("tracks").as_part(Part::MoreColumns),
        "track_times" => {
            Export::table::<TrackTimes>().named("tracks").as_part(Part::MoreColumns).computed(time_columns)
        }
        "track_vertices" => {
            let export = Export::table::<TrackVertices>().named("tracks").always();
            export.as_part(Part::Fallback).computed(listed_track_columns)
        }
        _ => return None,
    })
}

/// The tracks' file has each track's vertex as its third column, even in a chain without vertexing.
fn track_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let tracks: &Tracks = tables.required();
    let vertex_ids = match tables.get::<TrackVertices>() {
        Some(assigned) => Cow::from(&assigned.vertex_id),
        None => Cow::from(vec![NOT_SELECTED; tracks.rows()]),
    };
    let mut columns = Export::table::<Tracks>().columns_of(tracks);
    // A track through planes that has crossed no field has no charge, and its pT is only an assumption.
    if tables.get::<PlaneStates>().is_some() {
        let measured =
            tracks.pt.iter().zip(&tracks.charge).map(|(&pt, &charge)| if charge == 0 { f32::NAN } else { pt });
        let pt = columns.iter_mut().find(|(name, _)| *name == "pt").expect("tracks have a pT");
        pt.1 = Values::Floats(measured.collect());
    }
    columns.insert(2, ("vertex_id", Values::Integers(vertex_ids)));
    columns
}

/// Vertices have a time only if their tracks do.
fn point_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let mut columns = Export::table::<VertexPoints>().columns_of(tables.required::<VertexPoints>());
    columns.retain(|(name, _)| tables.get::<TrackTimes>().is_some() || !["t", "var_t"].contains(name));
    columns
}

/// The times for each mass serve only the vertex finder.
fn time_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let mut columns = Export::table::<TrackTimes>().columns_of(tables.required::<TrackTimes>());
    columns.retain(|(name, _)| ["t0", "var_t0", "mass"].contains(name));
    columns
}

/// A chain whose input is a list of tracks writes only their ids and their vertices.
fn listed_track_columns<'a>(tables: &Tables<'a>) -> Columns<'a> {
    let assigned: &TrackVertices = tables.required();
    let input_rows = assigned.offsets().ranges().flat_map(|rows| 0..rows.len() as u32).collect();
    vec![("track_id", Values::Hits(input_rows)), ("vertex_id", Values::Plain(Column::I32(&assigned.vertex_id)))]
}
