//! What the GPU runtime tells a profiler.

use super::launches::DeviceTable;
use super::layout::{Layout, StateWords};
use super::{Access, Dispatch, Recorder};
use crate::timing::{BatchLog, KernelPlan, TableUse};

/// Returns the name of the launch at `index` within its stage.
pub(super) fn kernel_name(stage: &str, index: usize, dispatch: &Dispatch) -> String {
    format!("{stage}/{index}:{}", dispatch.kernel.entry)
}

impl Recorder {
    pub(crate) fn plan(&self, stage: &str) -> Vec<KernelPlan> {
        let plan = |(index, dispatch): (usize, &Dispatch)| {
            let tables = |is_read: bool| {
                let bindings = dispatch.bindings.iter().filter(|binding| (binding.access == Access::Read) == is_read);
                bindings.map(|binding| binding.schema.name).collect()
            };
            let part = self.parts.iter().rfind(|&&(first, _)| first <= index).map(|&(_, part)| part);
            KernelPlan { name: kernel_name(stage, index, dispatch), part, reads: tables(true), writes: tables(false) }
        };
        self.dispatches.iter().enumerate().map(plan).collect()
    }
}

/// Logs the rows that a finished batch left in every table on the GPU.
pub(super) fn log_tables(
    log: &mut BatchLog,
    layout: &Layout,
    tables: &[DeviceTable],
    state: &[u32],
    words: StateWords,
) {
    for (table, device) in layout.tables.iter().zip(tables) {
        let rows = state[words.offsets(table.owner).end - 1].into();
        log.add_table(TableUse { schema: table.schema, rows, device_bytes: device.buffer.bytes() });
    }
}
