//! What a stage may ask of the GPU. A mistake here becomes an error, and never a panic.

use std::sync::OnceLock;

use crate::gpu::{self, Constants, Recorder};
use crate::table::{ScalarType, Table};
use crate::{Error, Result};

/// WebGPU's default limit on storage buffers, less the one that every kernel has.
const MAX_TABLES_PER_LAUNCH: usize = 7;

/// A WGSL function `fn entry(row: u32)` that handles one row. Declare it as a `static`.
///
/// helixa adds `main`, the bindings, and these functions for each table `t` of the launch and each of its columns `c`.
/// Rows count through the whole batch.
///
/// | Function | Meaning |
/// |---|---|
/// | `t_c(row)`, `t_row(row)` | One value, or the row as a struct |
/// | `set_t_c(row, value)`, `set_t(row, struct)` | Write one value, or the whole row |
/// | `t_begin(event)`, `t_end(event)` | An event's first row, and the one after its last |
/// | `t_event(row)`, `t_rows()` | A row's event, and the number of rows |
/// | `filling()` | True in [`Gpu::fill_pass`] |
pub struct Kernel {
    entry: &'static str,
    pub(super) file: &'static str,
    pub(super) text: &'static str,
    inner: OnceLock<gpu::Kernel>,
}

impl Kernel {
    /// Declares the function `entry` of the WGSL source `text` as a kernel. Errors in it are reported as lines of
    /// `file`.
    pub const fn new(entry: &'static str, file: &'static str, text: &'static str) -> Self {
        Self { entry, file, text, inner: OnceLock::new() }
    }

    pub(super) fn inner(&'static self) -> &'static gpu::Kernel {
        self.inner.get_or_init(|| gpu::Kernel { entry: self.entry, sources: std::slice::from_ref(&self.text) })
    }
}

/// Records a stage's work for the GPU, in order.
///
/// Every table that the stage writes must get its rows from one of the `shape` functions or from [`scan`](Self::scan).
/// Until a kernel sets them, its values are undefined. A table that only this stage's kernels use need not be among
/// its `Writes`: make an empty one, and shape it.
pub struct Gpu<'a> {
    recorder: &'a mut Recorder,
    usage: Usage,
}

/// What a stage has done with its kernels and tables, as far as the checks need to know.
#[derive(Default)]
struct Usage {
    kernels: Vec<&'static Kernel>,
    used: Vec<&'static str>,
    shaped: Vec<&'static str>,
    mistakes: Vec<String>,
}

impl<'a> Gpu<'a> {
    pub(super) fn new(recorder: &'a mut Recorder) -> Self {
        Self { recorder, usage: Usage::default() }
    }

    /// Gives a built-in stage the whole recorder, with its atomics, sorts and workgroups, and without these checks.
    #[doc(hidden)]
    pub fn recorder(&mut self) -> &mut Recorder {
        self.recorder
    }

    /// Returns the kernels, or the first mistake.
    pub(super) fn finish(self, reads: &[&str], writes: &[&str]) -> Result<Vec<&'static Kernel>> {
        let Usage { kernels, used, shaped, mistakes } = self.usage;
        let is_shapeless = |table: &&&str| !reads.contains(table) && !shaped.contains(table);
        let shapeless = writes.iter().chain(&used).find(is_shapeless).map(|table| {
            format!("the table `{table}` has no rows on the GPU; use `shape_like`, `shape_per_event` or `scan`")
        });
        mistakes.into_iter().next().or(shapeless).map_or(Ok(kernels), |mistake| Err(Error::failure(mistake)))
    }

    fn note_shape(&mut self, table: &dyn Table) {
        let (schema, Usage { shaped, mistakes, .. }) = (table.schema(), &mut self.usage);
        if let Some((column, _)) = schema.columns.iter().find(|(_, scalar)| scalar.bytes() != size_of::<u32>()) {
            mistakes.push(format!("column `{column}` of `{}` must be u32, i32 or f32", schema.name));
        }
        if shaped.contains(&schema.name) {
            mistakes.push(format!("the table `{}` is shaped twice", schema.name));
        }
        shaped.push(schema.name);
    }

    /// Gives `table` one row for each row of `other`. On the CPU, use [`Table::shape_like`].
    pub fn shape_like(&mut self, table: &mut dyn Table, other: &dyn Table) {
        self.note_shape(table);
        self.usage.used.push(other.schema().name);
        self.recorder.shape_like(table, other);
    }

    /// Gives `table` the same number of `rows` in every event. On the CPU, use [`Table::shape_per_event`].
    pub fn shape_per_event(&mut self, table: &mut dyn Table, rows: usize) {
        self.note_shape(table);
        self.recorder.shape_per_event(table, rows);
    }

    /// Launches `kernel` once for each row of `table`, in no particular order.
    pub fn for_rows(&mut self, kernel: &'static Kernel, table: &dyn Table) -> Launch<'_> {
        self.usage.kernels.push(kernel);
        self.usage.used.push(table.schema().name);
        Launch { inner: self.recorder.for_rows(kernel.inner(), table), usage: &mut self.usage, tables: 0 }
    }

    /// Gives `child` as many rows as the `u32` column `count` of `parent` adds up to, and writes to the column `first`
    /// the first child row of each parent row. The buffer grows as needed. On the CPU, the stage just pushes the rows.
    pub fn scan(&mut self, parent: &mut dyn Table, count: &str, first: &str, child: &mut dyn Table) {
        let schema = parent.schema();
        self.note_shape(child);
        if !self.usage.shaped.contains(&schema.name) {
            self.usage.mistakes.push(format!(
                "the table `{}` must get its rows before its scan; use `shape_like` or `shape_per_event`",
                schema.name
            ));
        }
        for column in [count, first].into_iter().filter(|name| !schema.columns.contains(&(name, ScalarType::U32))) {
            self.usage.mistakes.push(format!("the scan needs a u32 column `{column}` in `{}`", schema.name));
        }
        if self.usage.mistakes.is_empty() {
            self.recorder.scan(parent, [count, first], child, None);
        }
    }

    /// Launches `kernel` again as it was last, now with `filling()` true. So one kernel can count its rows before a
    /// [`scan`](Self::scan) and write them after it, and cannot round a cut differently the second time.
    pub fn fill_pass(&mut self, kernel: &'static Kernel) {
        if self.usage.kernels.iter().any(|&earlier| std::ptr::eq(earlier, kernel)) {
            self.recorder.fill_pass(kernel.inner());
        } else {
            self.usage.mistakes.push(format!("`fill_pass` needs an earlier launch of `{}`", kernel.entry));
        }
    }
}

/// One launch of a kernel, which takes up to seven tables.
pub struct Launch<'a> {
    inner: gpu::Launch<'a>,
    usage: &'a mut Usage,
    tables: usize,
}

impl Launch<'_> {
    fn note(&mut self, table: &dyn Table) {
        self.tables += 1;
        self.usage.used.push(table.schema().name);
        if self.tables > MAX_TABLES_PER_LAUNCH {
            self.usage.mistakes.push(format!("a launch takes at most {MAX_TABLES_PER_LAUNCH} tables"));
        }
    }

    /// Lets the kernel read a table.
    pub fn read(mut self, table: &dyn Table) -> Self {
        self.note(table);
        Self { inner: self.inner.read(table), ..self }
    }

    /// Lets the kernel read and write a table.
    pub fn write(mut self, table: &mut dyn Table) -> Self {
        self.note(table);
        Self { inner: self.inner.write(table), ..self }
    }

    /// Lets the kernel call `add_note(event, note)`, where `note` is the `index()` of a note from
    /// [`Setup::note`](super::Setup::note). On the CPU, use [`Batch::add_note`](super::Batch::add_note).
    pub fn notes(self) -> Self {
        Self { inner: self.inner.notes(), ..self }
    }

    /// Passes a struct that `constants!` has declared. The kernel reads it as `given.NAME`, where NAME is `name`.
    pub fn constant(self, name: &'static str, value: &impl Constants) -> Self {
        Self { inner: self.inner.constant(name, value), ..self }
    }
}
