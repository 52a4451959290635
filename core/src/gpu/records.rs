//! Tables whose rows are whole structs of shared code, for stages that keep a large state for each row.
//!
//! A record is a `#[repr(C)]` struct of 32-bit numbers and of vectors of them. On the GPU it lies in whole groups of
//! four words, or quads, each of which takes one load.

use std::fmt::Write;
use std::marker::PhantomData;

use super::record::{Access, Binding, Grid, View};
use super::wgsl::emit;
use super::{Constants, Kernel, Launch, Recorder, Shape};
use crate::table::{ScalarType, Schema, Table};

const QUAD_WORDS: usize = 4;
/// The columns of the largest record. The runtime needs them only for the size of a row.
static WORDS: [(&str, ScalarType); 64] = [("word", ScalarType::U32); 64];

/// The name of a record's struct, and the name and the WGSL type of each of its fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RecordType {
    name: &'static str,
    fields: &'static [(&'static str, &'static str)],
    quads: usize,
}

impl RecordType {
    pub const fn of<T: Constants>() -> Self {
        Self { name: T::NAME, fields: T::FIELDS, quads: size_of::<T>().div_ceil(4 * QUAD_WORDS) }
    }

    /// Each field's name and type, and the words that hold it.
    fn words(self) -> impl Iterator<Item = (&'static str, &'static str, std::ops::Range<usize>)> {
        self.fields.iter().scan(0, |next, &(name, kind)| {
            let first = *next;
            *next += kind.strip_prefix("vec").map_or(1, |rest| usize::from(rest.as_bytes()[0] - b'0'));
            Some((name, kind, first..*next))
        })
    }

    fn declare(self, text: &mut String) {
        let members: String = self.fields.iter().map(|(name, kind)| format!("{name}: {kind},")).collect();
        emit!(text, "struct {} {{ {members} }}", self.name);
    }

    /// The body of a function that returns the record which starts at the quad `first` of a buffer.
    fn loading(self, buffer: &str, first: &str) -> String {
        let mut body = String::new();
        (0..self.quads).for_each(|quad| emit!(body, "let quad_{quad} = {buffer}[{first} + {quad}u];"));
        let mut values = String::new();
        for (_, kind, words) in self.words() {
            let scalar = if words.len() == 1 { kind } else { "f32" };
            let load = |word| format!("bitcast<{scalar}>(quad_{}[{}]),", word / QUAD_WORDS, word % QUAD_WORDS);
            emit!(values, "{kind}({}),", words.map(load).collect::<String>());
        }
        format!("{body} return {}({values});", self.name)
    }

    /// The body of a function that stores the record `value` from the quad `first` of a buffer on.
    fn storing(self, buffer: &str, first: &str) -> String {
        let mut all = Vec::new();
        for (field, _, words) in self.words() {
            let components = if words.len() == 1 { &[""][..] } else { &[".x", ".y", ".z"][..words.len()] };
            all.extend(components.iter().map(|component| format!("bitcast<u32>(value.{field}{component})")));
        }
        all.resize(self.quads * QUAD_WORDS, "0u".to_owned());
        let mut body = String::new();
        for (quad, words) in all.chunks(QUAD_WORDS).enumerate() {
            emit!(body, "{buffer}[{first} + {quad}u] = vec4({});", words.join(", "));
        }
        body
    }
}

/// Records to which kernels append in any order, whatever their event. A pool exists on the GPU only.
///
/// The order of its rows changes from run to run, so no result may depend on it.
pub struct Pool<T> {
    schema: Schema,
    kind: PhantomData<T>,
}

impl<T: Constants> Pool<T> {
    pub const fn new(name: &'static str) -> Self {
        let columns = WORDS.split_at(RecordType::of::<T>().quads * QUAD_WORDS).0;
        Self { schema: Schema { name, row: T::NAME, columns }, kind: PhantomData }
    }
}

impl Recorder {
    /// Starts every batch with an empty pool.
    pub fn open_pool<T>(&mut self, pool: &'static Pool<T>) {
        self.shapes.push((&pool.schema, Shape::Appended));
    }

    /// Launches `kernel` once for each row of a pool. Rows that are appended meanwhile may or may not get a launch.
    pub fn for_pool<T>(&mut self, kernel: &'static Kernel, pool: &'static Pool<T>) -> Launch<'_> {
        self.launch(kernel, Grid::Rows(&pool.schema))
    }
}

impl Launch<'_> {
    /// For a pool `p`, gives `p_row(row)` and `p_rows()`.
    pub fn read_pool<T: Constants>(self, pool: &'static Pool<T>) -> Self {
        self.bind_pool(pool, Access::Read)
    }

    /// Also gives `set_p(row, Record)`, and `append_p(count)`, which returns the first of some new rows.
    ///
    /// A row for which `p_holds(row)` is false lies beyond the buffer, and is not stored. After the appending launch,
    /// another must call `check_p()`. The batch then runs again with a buffer that holds all those rows.
    pub fn write_pool<T: Constants>(self, pool: &'static Pool<T>) -> Self {
        self.notes().bind_pool(pool, Access::Write)
    }

    fn bind_pool<T: Constants>(self, pool: &'static Pool<T>, access: Access) -> Self {
        let view = View::Pool(RecordType::of::<T>());
        self.0.bindings.push(Binding { name: pool.schema.name, schema: &pool.schema, access, view });
        self
    }

    /// For a table `t` that holds the words of a [`Store`], gives `t_word(start, index)`, and `t_Record(start, index)`
    /// for each of `records`.
    pub fn read_store(self, table: &dyn Table, records: &'static [RecordType]) -> Self {
        self.bind(table, Access::Read, View::Store(records))
    }
}

/// Lists of records and of words, one after another. They all take a single binding.
#[derive(Clone, Debug, Default)]
pub struct Store(Vec<u32>);

impl Store {
    /// Adds a list of records, and returns its start.
    pub fn add_records<T: Constants>(&mut self, records: &[T]) -> u32 {
        let start = self.0.len() / QUAD_WORDS;
        records.iter().for_each(|record| _ = self.add_words(bytemuck::cast_slice(bytemuck::bytes_of(record))));
        start as u32
    }

    /// Adds a list of words, and returns its start.
    pub fn add_words(&mut self, words: &[u32]) -> u32 {
        let start = self.0.len() / QUAD_WORDS;
        self.0.extend_from_slice(words);
        self.0.resize(self.0.len().next_multiple_of(QUAD_WORDS), 0);
        start as u32
    }

    pub fn words(&self) -> &[u32] {
        &self.0
    }
}

pub(super) fn declare_store(text: &mut String, name: &str, records: &[RecordType], slot: usize) {
    let buffer = format!("{name}_quads");
    emit!(text, "@group(0) @binding({slot}) var<storage, read> {buffer}: array<vec4<u32>>;");
    let word = format!("{buffer}[start + (index >> 2u)][index & 3u]");
    emit!(text, "fn {name}_word(start: u32, index: u32) -> u32 {{ return {word}; }}");
    for record in records {
        record.declare(text);
        let (kind, body) = (record.name, record.loading(&buffer, &format!("start + index * {}u", record.quads)));
        emit!(text, "fn {name}_{kind}(start: u32, index: u32) -> {kind} {{ {body} }}");
    }
}

/// The number of rows is in the state word in which another table has the end of its last event.
pub(super) fn declare_pool(
    text: &mut String,
    &Binding { name, access, .. }: &Binding,
    record: RecordType,
    slot: usize,
    [capacity, offsets]: [&str; 2],
) {
    let (kind, buffer, first) = (record.name, format!("{name}_quads"), format!("row * {}u", record.quads));
    let count = format!("{offsets} + given.batch.events");
    let mode = if access == Access::Read { "read" } else { "read_write" };
    record.declare(text);
    emit!(text, "@group(0) @binding({slot}) var<storage, {mode}> {buffer}: array<vec4<u32>>;");
    emit!(text, "fn {name}_rows() -> u32 {{ return state_load({count}); }}");
    emit!(text, "fn {name}_row(row: u32) -> {kind} {{ {} }}", record.loading(&buffer, &first));
    if access == Access::Read {
        return;
    }
    let storing = record.storing(&buffer, &first);
    emit!(text, "fn {name}_holds(row: u32) -> bool {{ return row < {capacity}; }}");
    emit!(text, "fn set_{name}(row: u32, value: {kind}) {{ if ({name}_holds(row)) {{ {storing} }} }}");
    emit!(text, "fn append_{name}(count: u32) -> u32 {{ return atomicAdd(&state_words[{count}], count); }}");
    emit!(text, "fn check_{name}() {{ if ({name}_rows() > {capacity}) {{ state_store(STATE_OVERFLOW, 1u); }} }}");
}
