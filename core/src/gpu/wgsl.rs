//! Joins a kernel's text with the accessors generated from its tables and constants.

use std::fmt::Write;

use super::layout::word;
use super::record::{Access, Binding, Dispatch, Grid, STRUCT_ALIGNMENT, View};
use super::{Constants, records};
use crate::table::{ScalarType, Schema};

/// Invocations in a workgroup: the most that every device allows.
pub(super) const GROUP_SIZE: u32 = 256;

/// A large GPU runs about this many lanes of a long kernel at once.
pub(super) const LANES_AT_ONCE: u32 = 65_536;

/// Spaced rows are at most 2 to this power lanes apart, since few GPUs run more lanes in step. A software driver pays for
/// every idle lane.
pub(super) const fn widest_spacing(is_software: bool) -> u32 {
    if is_software { 1 } else { 5 }
}

/// Likely column names that WGSL reserves. In a row's struct they get a trailing underscore.
const RESERVED: [&str; 5] = ["module", "from", "target", "filter", "class"];

/// The accessors that every table has.
const ACCESSORS: [&str; 5] = ["begin", "end", "rows", "row", "event"];

macro_rules! emit {
    ($text:expr, $($format:tt)*) => { writeln!($text, $($format)*).expect("a String takes any text") };
}
pub(super) use emit;

impl Dispatch {
    /// Returns the whole WGSL module. With `software`, it also reports loops that the driver cut short.
    pub fn wgsl(&self, software: bool) -> String {
        let mut text = String::new();
        let defines = [
            ("GROUP_SIZE", GROUP_SIZE),
            ("STATE_OVERFLOW", word::OVERFLOW as u32),
            ("STATE_LOOP_CUT", word::LOOP_CUT as u32),
            ("STATE_FUSED_REFUSED", word::FUSED_REFUSED as u32),
            ("NONE", crate::NONE),
            ("IS_SOFTWARE_DRIVER", software.into()),
        ];
        for (name, value) in defines.iter().chain(&self.defines) {
            emit!(text, "const {name}: u32 = {value}u;");
        }
        self.declare_uniforms(&mut text);
        let state = self.state_access(software);
        declare_buffer(&mut text, "state", 1, state);
        text += helixa_shaders::BATCH;
        if state == Access::Atomic {
            text += helixa_shaders::NOTES;
        }
        for (index, binding) in self.bindings.iter().enumerate() {
            declare_table(&mut text, binding, index);
        }
        self.row_types.iter().for_each(|schema| declare_row(&mut text, schema));
        self.optional.iter().for_each(|&(schema, is_bound)| declare_optional(&mut text, schema, is_bound));
        text.extend(self.kernel.sources.iter().copied());

        let entry = self.kernel.entry;
        // Another workgroup may abandon the batch meanwhile. One lane asks, so that all reach the same barriers.
        let launch_whole_group = |place: &str, end: &str| {
            format!(
                "if (lane == 0u) {{ has_work = u32(!is_abandoned() && {place} < {end}); }}
    if (workgroupUniformLoad(&has_work) != 0u) {{ {entry}({place}, lane); }}"
            )
        };
        let launch = match self.grid {
            Grid::Rows(_) => format!(
                "let row = group * GROUP_SIZE + lane;
    if (!is_abandoned() && row < state_load(given.batch.extent)) {{ {entry}(row); }}"
            ),
            Grid::SpacedRows(_) => format!(
                "let rows = state_load(given.batch.extent);
    let spacing = min(firstLeadingBit(max({LANES_AT_ONCE}u / max(rows, 1u), 1u)), {}u);
    let row = (group * GROUP_SIZE + lane) >> spacing;
    if (!is_abandoned() && row < rows && lane % (1u << spacing) == 0u) {{ {entry}(row); }}",
                widest_spacing(software)
            ),
            Grid::RowGroups(_) => launch_whole_group("group * GROUP_SIZE", "state_load(given.batch.extent)"),
            Grid::GroupsPerEvent(_) | Grid::SharedEvents(_) => launch_whole_group("group", "given.batch.extent"),
        };
        let (library, check) = if software { (helixa_shaders::LOOP_CHECK, "check_loop_budget();") } else { ("", "") };
        // What follows from a loop that was cut short is garbage, which later kernels could take long over.
        let is_cut = if software { " | state_load(STATE_LOOP_CUT)" } else { "" };
        emit!(
            text,
            "{library}
var<workgroup> has_work: u32;
fn is_abandoned() -> bool {{ return (state_load(STATE_OVERFLOW) | state_load(STATE_FUSED_REFUSED){is_cut}) != 0u; }}
@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) lane: u32) {{
    let group = id.y * given.batch.groups_x + id.x;
    {launch}
    {check}
}}"
        );
        text
    }

    pub(super) fn state_access(&self, software: bool) -> Access {
        if software { self.state.max(Access::Write) } else { self.state }
    }

    fn declare_uniforms(&self, text: &mut String) {
        let mut members = String::new();
        for (index, uniform) in self.uniforms.iter().enumerate() {
            if self.uniforms[..index].iter().all(|earlier| earlier.type_name != uniform.type_name) {
                declare_struct(text, uniform.type_name, uniform.fields);
            }
            match uniform.length {
                Some(length) => emit!(members, "{}: array<{}, {length}>,", uniform.name, uniform.type_name),
                None => emit!(members, "{}: {},", uniform.name, uniform.type_name),
            }
        }
        declare_struct(text, Batch::NAME, Batch::FIELDS);
        // For each table: its capacity in rows, and where its offsets are in the state.
        emit!(
            text,
            "struct Given {{ batch: Batch, tables: array<vec4<u32>, {}>, {members} }}",
            self.bindings.len().max(1)
        );
        emit!(text, "@group(0) @binding(0) var<uniform> given: Given;");
    }
}

crate::constants! {
    /// What every kernel knows of its batch and its launch.
    pub(super) struct Batch {
        events: u32,
        /// The state word that holds the number of rows, or the number of workgroups.
        extent: u32,
        /// The width of the grid, since a large dispatch is folded into two dimensions.
        groups_x: u32,
        /// This is 1 in the pass that writes rows, and 0 in the pass that counts them.
        filling: u32,
        /// The state word at which the events' notes begin.
        notes_at: u32,
        notes_per_event: u32,
        /// The state word at which the partial sums of a scan begin.
        tile_sums_at: u32,
        /// The state word at which the offsets begin of the table that a scan gives rows.
        target_at: u32,
        /// The rows that the buffer of that table can hold.
        target_capacity: u32,
    }
}

/// Returns the type that a kernel sees. Of a 64-bit number, that is its lower half.
pub const fn wgsl_type(scalar: ScalarType) -> &'static str {
    match scalar {
        ScalarType::U16 | ScalarType::U32 | ScalarType::U64 => "u32",
        ScalarType::I16 | ScalarType::I32 | ScalarType::I64 => "i32",
        ScalarType::F32 => "f32",
    }
}

/// Declares a struct, padded to the alignment of uniform memory.
fn declare_struct(text: &mut String, name: &str, fields: &[(&str, &str)]) {
    emit!(text, "struct {name} {{");
    for (field, kind) in fields {
        emit!(text, "{field}: {kind},");
    }
    for pad in fields.len()..fields.len().next_multiple_of(STRUCT_ALIGNMENT / 4) {
        emit!(text, "padding_{pad}: u32,");
    }
    emit!(text, "}}");
}

fn declare_buffer(text: &mut String, name: &str, slot: usize, access: Access) {
    let word = format!("{name}_words[at]");
    let (mode, element, load, store) = match access {
        Access::Read => ("read", "u32", word, None),
        Access::Write => ("read_write", "u32", word.clone(), Some(format!("{word} = value"))),
        Access::Atomic => {
            ("read_write", "atomic<u32>", format!("atomicLoad(&{word})"), Some(format!("atomicStore(&{word}, value)")))
        }
    };
    emit!(text, "@group(0) @binding({slot}) var<storage, {mode}> {name}_words: array<{element}>;");
    emit!(text, "fn {name}_load(at: u32) -> u32 {{ return {load}; }}");
    if let Some(store) = store {
        emit!(text, "fn {name}_store(at: u32, value: u32) {{ {store}; }}");
    }
}

/// Appends an underscore to a name that is among the `taken`.
fn avoiding(name: &str, taken: &[&str]) -> String {
    if taken.contains(&name) { format!("{name}_") } else { name.to_owned() }
}

fn declare_row(text: &mut String, schema: &Schema) {
    let member =
        |&(column, scalar): &(&str, ScalarType)| format!("{}: {},", avoiding(column, &RESERVED), wgsl_type(scalar));
    emit!(text, "struct {} {{ {} }}", schema.row, schema.columns.iter().map(member).collect::<String>());
}

fn declare_optional(text: &mut String, schema: &Schema, is_bound: bool) {
    let Schema { name, row, columns } = *schema;
    emit!(text, "const has_{name}: bool = {is_bound};");
    if is_bound {
        return;
    }
    declare_row(text, schema);
    emit!(text, "fn {name}_row(row: u32) -> {row} {{ return {row}(); }}");
    for &(column, scalar) in columns {
        let (column, ty) = (avoiding(column, &ACCESSORS), wgsl_type(scalar));
        emit!(text, "fn {name}_{column}(row: u32) -> {ty} {{ return {ty}(); }}");
    }
}

fn declare_packed(text: &mut String, &Binding { name, schema, access, .. }: &Binding, slot: usize) {
    assert!(
        schema.row_bytes() == 4 * schema.columns.len() && schema.columns.len() % 4 == 0,
        "`{name}` cannot be packed"
    );
    let row = schema.row;
    let quads = schema.columns.len() / 4;
    let mode = if access == Access::Read { "read" } else { "read_write" };
    declare_row(text, schema);
    emit!(text, "@group(0) @binding({slot}) var<storage, {mode}> {name}_quads: array<vec4<u32>>;");
    let mut body = String::new();
    if access == Access::Read {
        (0..quads).for_each(|quad| emit!(body, "let quad_{quad} = {name}_quads[row * {quads}u + {quad}u];"));
        let value = |(at, &(_, scalar)): (usize, &(&str, ScalarType))| {
            format!("bitcast<{}>(quad_{}[{}]),", wgsl_type(scalar), at / 4, at % 4)
        };
        let values: String = schema.columns.iter().enumerate().map(value).collect();
        emit!(text, "fn {name}_row(row: u32) -> {row} {{ {body} return {row}({values}); }}");
    } else {
        for (quad, columns) in schema.columns.chunks(4).enumerate() {
            let word =
                |(column, _): &(&str, ScalarType)| format!("bitcast<u32>(value.{}),", avoiding(column, &RESERVED));
            emit!(
                body,
                "{name}_quads[row * {quads}u + {quad}u] = vec4({});",
                columns.iter().map(word).collect::<String>()
            );
        }
        emit!(text, "fn set_{name}(row: u32, value: {row}) {{ {body} }}");
    }
}

fn declare_table(text: &mut String, binding: &Binding, index: usize) {
    let Binding { name, schema, access, view } = *binding;
    if view == View::Packed {
        return declare_packed(text, binding, index + 2);
    }
    let (capacity, offsets) = (format!("given.tables[{index}].x"), format!("given.tables[{index}].y"));
    match view {
        View::Pool(record) => return records::declare_pool(text, binding, record, index + 2, [&capacity, &offsets]),
        View::Store(records) => return records::declare_store(text, name, records, index + 2),
        View::Named | View::Numbered | View::Packed => {}
    }
    let writable = access != Access::Read;
    declare_buffer(text, name, index + 2, access);
    emit!(text, "fn {name}_begin(event: u32) -> u32 {{ return state_load({offsets} + event); }}");
    emit!(text, "fn {name}_end(event: u32) -> u32 {{ return state_load({offsets} + event + 1u); }}");
    emit!(text, "fn {name}_rows() -> u32 {{ return state_load({offsets} + given.batch.events); }}");
    emit!(text, "fn {name}_event(row: u32) -> u32 {{ return find_event({offsets}, row); }}");
    if view == View::Numbered {
        emit!(text, "fn {name}_at(column: u32, row: u32) -> u32 {{ return column * {capacity} + row; }}");
        emit!(text, "fn {name}_get(column: u32, row: u32) -> u32 {{ return {name}_load({name}_at(column, row)); }}");
        if writable {
            emit!(
                text,
                "fn {name}_set(column: u32, row: u32, value: u32) {{ {name}_store({name}_at(column, row), value); }}"
            );
        }
        return;
    }

    let (mut loads, mut stores) = (String::new(), String::new());
    for (position, &(column, scalar)) in schema.columns.iter().enumerate() {
        let ty = wgsl_type(scalar);
        let (member, column) = (avoiding(column, &RESERVED), avoiding(column, &ACCESSORS));
        let (get, set) = (format!("{name}_{column}"), format!("set_{name}_{column}"));
        // Capacities are even, so every column starts on a word.
        let first = format!("({capacity} >> 1u) * {}u", schema.bytes_before(position) / 2);
        if scalar.bytes() == 2 {
            let word = format!("bitcast<{ty}>({name}_load({first} + (row >> 1u)))");
            emit!(text, "fn {get}(row: u32) -> {ty} {{ return extractBits({word}, (row & 1u) * 16u, 16u); }}");
            // Two rows share a word, so only atomics can write one of them.
            if access == Access::Atomic {
                let (word, shift) = (format!("&{name}_words[{first} + (row >> 1u)]"), "((row & 1u) * 16u)");
                let clear = format!("atomicAnd({word}, ~(0xffffu << {shift}))");
                let insert = format!("atomicOr({word}, (bitcast<u32>(value) & 0xffffu) << {shift})");
                emit!(text, "fn {set}(row: u32, value: {ty}) {{ {clear}; {insert}; }}");
                emit!(stores, "{set}(row, value.{member});");
            }
        } else if scalar.bytes() == 8 {
            let (low, high) = (format!("{first} + 2u * row"), format!("{first} + 2u * row + 1u"));
            emit!(text, "fn {get}(row: u32) -> {ty} {{ return bitcast<{ty}>({name}_load({low})); }}");
            emit!(text, "fn {get}_high(row: u32) -> {ty} {{ return bitcast<{ty}>({name}_load({high})); }}");
            if writable {
                let sign = if scalar == ScalarType::I64 { "bitcast<u32>(value >> 31u)" } else { "0u" };
                let store = format!("{name}_store({low}, bitcast<u32>(value)); {name}_store({high}, {sign});");
                emit!(text, "fn {set}(row: u32, value: {ty}) {{ {store} }}");
                emit!(stores, "{set}(row, value.{member});");
            }
        } else {
            emit!(text, "fn {get}_at(row: u32) -> u32 {{ return {first} + row; }}");
            emit!(text, "fn {get}(row: u32) -> {ty} {{ return bitcast<{ty}>({name}_load({get}_at(row))); }}");
            if writable {
                emit!(text, "fn {set}(row: u32, value: {ty}) {{ {name}_store({get}_at(row), bitcast<u32>(value)); }}");
                emit!(stores, "{set}(row, value.{member});");
            }
        }
        emit!(loads, "{get}(row),");
    }
    let row = schema.row;
    declare_row(text, schema);
    emit!(text, "fn {name}_row(row: u32) -> {row} {{ return {row}({loads}); }}");
    if writable {
        emit!(text, "fn set_{name}(row: u32, value: {row}) {{ {stores} }}");
    }
}
