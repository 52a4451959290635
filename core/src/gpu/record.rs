//! What a stage asks of the GPU, as plain data that needs no device.

use super::{Constants, Kernel, RecordType, Shape};
use crate::notes::Allowance;
use crate::table::{Schema, Table};
use crate::timing::Part;

/// Declares a struct of 32-bit numbers once, for Rust and for WGSL.
#[macro_export]
macro_rules! constants {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $type:ty),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C)]
        $vis struct $name { $($(#[$field_meta])* pub $field: $type),+ }

        const _: () = assert!(size_of::<$name>() == 4 * [$(stringify!($field)),+].len() $(&& size_of::<$type>() == 4)+);

        // A derive would need every user of this macro to depend on bytemuck.
        // SAFETY: every field is a `Scalar`, and so plain data, and the assertion leaves no room for padding.
        unsafe impl $crate::bytemuck::Zeroable for $name {}
        unsafe impl $crate::bytemuck::Pod for $name {}

        impl $crate::gpu::Constants for $name {
            const NAME: &'static str = stringify!($name);
            const FIELDS: &'static [(&'static str, &'static str)] = &[$((
                stringify!($field),
                $crate::gpu::wgsl_type(<$type as $crate::table::Scalar>::TYPE),
            )),+];
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Debug)]
pub(crate) struct Binding {
    /// The prefix of the accessors in WGSL.
    pub name: &'static str,
    pub schema: &'static Schema,
    pub access: Access,
    pub view: View,
}

/// How a kernel finds a table's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum View {
    Named,
    /// Columns are addressed by number, so that one kernel serves every table.
    Numbered,
    /// Rows lie whole, and take one load for every four columns.
    Packed,
    /// Each row is a struct, and kernels append rows in any order.
    Pool(RecordType),
    /// The table's words hold lists of structs of these types.
    Store(&'static [RecordType]),
}

/// How many invocations a kernel gets.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Grid {
    /// One for each row of a table: `fn entry(row: u32)`.
    Rows(&'static Schema),
    /// The same, with idle lanes between the rows if they are too few to fill the GPU.
    SpacedRows(&'static Schema),
    /// One for each row, for kernels whose lanes meet at barriers: `fn entry(first_row: u32, lane: u32)`. The last
    /// workgroup's lanes run even past the table's end.
    RowGroups(&'static Schema),
    /// A fixed number of workgroups for each event: `fn entry(group: u32, lane: u32)`.
    GroupsPerEvent(u32),
    /// The same, with as many as the rows of an average event in this table fill.
    SharedEvents(&'static Schema),
}

impl Grid {
    /// The table whose length sets the size of the grid.
    pub fn table(self) -> Option<&'static Schema> {
        match self {
            Self::Rows(schema) | Self::SpacedRows(schema) | Self::RowGroups(schema) | Self::SharedEvents(schema) => {
                Some(schema)
            }
            Self::GroupsPerEvent(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Uniform {
    pub name: &'static str,
    pub type_name: &'static str,
    /// The name and the WGSL type of each field.
    pub fields: &'static [(&'static str, &'static str)],
    /// The length of a list, or `None` for a single struct.
    pub length: Option<usize>,
    pub bytes: Vec<u8>,
}

/// Alignment in bytes that WGSL demands of structs in uniform memory.
pub(super) const STRUCT_ALIGNMENT: usize = 16;

/// One launch of a kernel.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub kernel: &'static Kernel,
    pub(crate) grid: Grid,
    pub(crate) bindings: Vec<Binding>,
    /// A table whose offsets the kernel sets, as `target`.
    pub(crate) target: Option<&'static Schema>,
    /// Tables of which the kernel knows only the struct of a row.
    pub(crate) row_types: Vec<&'static Schema>,
    /// Tables that the kernel can do without, each with whether it is bound.
    pub(crate) optional: Vec<(&'static Schema, bool)>,
    pub(crate) uniforms: Vec<Uniform>,
    pub(crate) defines: Vec<(&'static str, u32)>,
    pub(crate) state: Access,
    pub(crate) pass: u32,
}

/// Collects the commands of one stage.
#[derive(Debug, Default)]
pub struct Recorder {
    pub(crate) dispatches: Vec<Dispatch>,
    pub(crate) shapes: Vec<(&'static Schema, Shape)>,
    pub(crate) form: Form,
    /// Each part with the number of its first launch.
    pub(crate) parts: Vec<(usize, Part)>,
}

/// Which kernels the stages record. They begin with the quickest form, and change it when a batch needs that.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Form {
    pub unfused: bool,
    pub rationed: bool,
}

impl Recorder {
    /// Tells a profile that the launches from here on belong to this part of the stage.
    pub fn begin_part(&mut self, part: Part) {
        self.parts.push((self.dispatches.len(), part));
    }

    /// Tells whether a fused kernel has refused this batch with `refuse_fused()`. The stage must then
    /// record its kernel-per-step form.
    pub fn unfused(&self) -> bool {
        self.form.unfused
    }

    /// Tells whether an event has reached a work limit. Until then a limit just stops its event, which costs no launch.
    /// The batch then runs again, and the stage must also record the kernels that give up only a part of an event.
    pub fn rationed(&self) -> bool {
        self.form.rationed
    }

    pub fn dispatches(&self) -> &[Dispatch] {
        &self.dispatches
    }

    /// Gives `table` one row for each row of `other`. Its contents are undefined.
    pub fn shape_like(&mut self, table: &mut dyn Table, other: &dyn Table) {
        self.shapes.push((table.schema(), Shape::Like(other.schema())));
    }

    /// Gives `table` the same number of rows in every event. Its contents are undefined.
    pub fn shape_per_event(&mut self, table: &mut dyn Table, rows: usize) {
        self.shapes.push((table.schema(), Shape::PerEvent(rows)));
    }

    /// Launches `kernel` once for each row of `table`.
    pub fn for_rows(&mut self, kernel: &'static Kernel, table: &dyn Table) -> Launch<'_> {
        self.launch(kernel, Grid::Rows(table.schema()))
    }

    /// Does what [`for_rows`](Self::for_rows) does, for a long search that goes another way in each row.
    ///
    /// Neighbouring lanes take turns wherever their paths differ, so a few rows are quicker if they are spread out.
    pub fn for_divergent_rows(&mut self, kernel: &'static Kernel, table: &dyn Table) -> Launch<'_> {
        self.launch(kernel, Grid::SpacedRows(table.schema()))
    }

    /// Launches `kernel` with a workgroup for each run of `GROUP_SIZE` rows, of which it gets the first.
    pub fn for_row_groups(&mut self, kernel: &'static Kernel, table: &dyn Table) -> Launch<'_> {
        self.launch(kernel, Grid::RowGroups(table.schema()))
    }

    /// Launches `kernel` with one workgroup for each event.
    pub fn for_events(&mut self, kernel: &'static Kernel) -> Launch<'_> {
        self.launch(kernel, Grid::GroupsPerEvent(1))
    }

    /// Launches `kernel` with several workgroups for each event, the more the longer `table` is.
    ///
    /// Workgroup `group` serves the event `group % given.batch.events`. Their number varies from batch to batch, so no
    /// result may depend on it.
    pub fn for_shared_events(&mut self, kernel: &'static Kernel, table: &dyn Table) -> Launch<'_> {
        self.launch(kernel, Grid::SharedEvents(table.schema()))
    }

    /// Launches the latest dispatch of `kernel` again, with `filling()` true.
    ///
    /// Counting and filling thus run the same machine code. Two separately compiled kernels could
    /// round a cut differently and disagree on the count.
    pub fn fill_pass(&mut self, kernel: &'static Kernel) {
        let counting = self.dispatches.iter().rfind(|dispatch| dispatch.kernel == kernel);
        let filling = Dispatch { pass: 1, ..counting.expect("the counting pass was recorded").clone() };
        self.dispatches.push(filling);
    }

    pub(crate) fn launch(&mut self, kernel: &'static Kernel, grid: Grid) -> Launch<'_> {
        let (bindings, row_types, uniforms, defines) = Default::default();
        let dispatch = Dispatch {
            kernel,
            grid,
            bindings,
            target: None,
            row_types,
            optional: Vec::new(),
            uniforms,
            defines,
            state: Access::Read,
            pass: 0,
        };
        Launch(self.dispatches.push_mut(dispatch))
    }
}

/// A recorded dispatch, to which its arguments are added.
///
/// A table `t` with a column `c` gives the kernel `t_c(row)`, `t_row(row)`, `t_rows()`,
/// `t_begin(event)`, `t_end(event)` and `t_event(row)`. Writing adds `set_t_c(row, value)` and
/// `set_t(row, Row)`. Atomic access adds `&t_words[t_c_at(row)]`. A column with the name of one of
/// these functions gets a trailing underscore. A 64-bit column appears as its lower half, and `t_c_high(row)` is the
/// upper one. A 16-bit column can be written only with atomic access.
pub struct Launch<'a>(pub(crate) &'a mut Dispatch);

impl Launch<'_> {
    pub fn read(self, table: &dyn Table) -> Self {
        self.bind(table, Access::Read, View::Named)
    }

    /// Reads a table if there is one, which the constant `has_t` tells. Without it nothing is bound, and `t_c(row)`
    /// and `t_row(row)` give zeros.
    pub fn read_optional<T: Table + Default>(self, table: Option<&T>) -> Self {
        self.0.optional.push((T::default().schema(), table.is_some()));
        match table {
            Some(table) => self.read(table),
            None => self,
        }
    }

    pub fn write(self, table: &mut dyn Table) -> Self {
        self.bind(table, Access::Write, View::Named)
    }

    pub fn atomic(self, table: &mut dyn Table) -> Self {
        self.bind(table, Access::Atomic, View::Named)
    }

    /// Gives `t_row(row)` alone, for a table that a kernel filled by [`write_packed`](Self::write_packed).
    pub fn read_packed(self, table: &dyn Table) -> Self {
        self.bind(table, Access::Read, View::Packed)
    }

    /// Gives `set_t(row, Row)` alone. The table needs 32-bit columns in fours, and must stay on the GPU.
    pub fn write_packed(self, table: &mut dyn Table) -> Self {
        self.bind(table, Access::Write, View::Packed)
    }

    /// Gives `t_get(column, row)` and `t_set(column, row, value)`.
    pub fn write_numbered(self, table: &mut dyn Table) -> Self {
        self.bind(table, Access::Write, View::Numbered)
    }

    pub(super) fn bind(self, table: &dyn Table, access: Access, view: View) -> Self {
        let schema = table.schema();
        self.0.bindings.push(Binding { name: schema.name, schema, access, view });
        self
    }

    /// Declares the struct of a table's rows, and binds nothing.
    pub fn row_type(self, table: &dyn Table) -> Self {
        self.0.row_types.push(table.schema());
        self
    }

    /// Binds any table as `name_get(column, row)` and `name_set(column, row, value)`.
    pub(crate) fn generic(self, name: &'static str, table: &dyn Table, access: Access) -> Self {
        self.0.bindings.push(Binding { name, schema: table.schema(), access, view: View::Numbered });
        self
    }

    /// Lets the kernel call `add_note(event, note)` and `refuse_fused()`.
    pub fn notes(self) -> Self {
        self.0.state = Access::Atomic;
        self
    }

    /// Lets a kernel that imports `schedule/allowance.wgsl` call `spend(event, tests)`.
    pub fn allowance(self, allowance: &Allowance) -> Self {
        self.notes().constant("allowance", allowance)
    }

    /// Passes a struct as `given.name`.
    pub fn constant<T: Constants>(self, name: &'static str, value: &T) -> Self {
        self.uniform(name, std::slice::from_ref(value), None)
    }

    /// Passes a short list of structs as `given.name[index]`. All constants share 64 KiB.
    pub fn list<T: Constants>(self, name: &'static str, values: &[T]) -> Self {
        // WGSL has no empty array.
        let length = values.len().max(1);
        self.uniform(name, values, Some(length))
    }

    fn uniform<T: Constants>(self, name: &'static str, values: &[T], length: Option<usize>) -> Self {
        let stride = size_of::<T>().next_multiple_of(STRUCT_ALIGNMENT);
        let mut bytes = vec![0; stride * length.unwrap_or(1)];
        for (place, value) in bytes.chunks_mut(stride).zip(values) {
            place[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(value));
        }
        self.0.uniforms.push(Uniform { name, type_name: T::NAME, fields: T::FIELDS, length, bytes });
        self
    }

    /// Compiles the kernel with `const name: u32`, for an array size that follows from a setting. A fixed number
    /// belongs in the stage's `constants.rs` in `helixa-shaders` instead.
    pub fn define(self, name: &'static str, value: u32) -> Self {
        self.0.defines.push((name, value));
        self
    }
}
