//! Recorded dispatches made ready for a device: pipelines, bind groups, constants and grids.

use std::ops::Range;

use helixa_shaders::primitives::constants::SCAN_ROWS_PER_LANE;

use super::Gpu;
use super::buffers::GrowingBuffer;
use super::layout::{Layout, Shape, StateWords};
use super::logging::kernel_name;
use super::record::{Dispatch, Grid, Recorder, STRUCT_ALIGNMENT};
use super::timestamps::{FIRST_KERNEL_STAMP, Timestamps};
use super::wgsl::{Batch, GROUP_SIZE, LANES_AT_ONCE, widest_spacing};
use crate::table::Schema;
use crate::{Error, Result};

/// The most workgroups that one dimension of a dispatch may have.
const MAX_GROUPS_PER_DIMENSION: u32 = 65_535;
/// The alignment of uniform bindings that every device accepts.
const BINDING_ALIGNMENT: usize = 256;
/// A tile of the scan has at least the rows that one workgroup takes in one round.
const MIN_TILE_ROWS: u32 = SCAN_ROWS_PER_LANE * GROUP_SIZE;
/// A batch of the largest events fills a GPU with this many workgroups for each.
const MOST_GROUPS_OF_AN_EVENT: u32 = 32;
const BATCH_BYTES: usize = size_of::<Batch>().next_multiple_of(STRUCT_ALIGNMENT);

/// The GPU's copy of a table: its columns one after another, each `capacity` rows long.
pub(super) struct DeviceTable {
    schema: &'static Schema,
    pub buffer: GrowingBuffer,
    pub capacity: u64,
    pub is_filled: bool,
}

impl DeviceTable {
    pub fn new(schema: &'static Schema) -> Self {
        Self { schema, buffer: GrowingBuffer::storage(schema.name), capacity: 0, is_filled: false }
    }

    pub fn grow(&mut self, gpu: &Gpu, capacity: u64) -> Result<()> {
        self.buffer.reserve(gpu, capacity * self.schema.row_bytes() as u64)?;
        (self.capacity, self.is_filled) = (capacity, false);
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.capacity * self.schema.row_bytes() as u64
    }

    pub fn column_start(&self, column: usize) -> u64 {
        self.capacity * self.schema.bytes_before(column) as u64
    }
}

impl Layout {
    /// Returns the most rows that a table can have in this batch.
    pub(super) fn most_rows(&self, index: usize, tables: &[DeviceTable], state: &[u32], words: StateWords) -> u64 {
        let owner = self.tables[index].owner;
        match self.tables[owner].shape {
            Shape::Counted | Shape::Appended => tables[owner].capacity,
            _ => state[words.offsets(owner).end - 1].into(),
        }
    }
}

pub(super) struct Launch {
    dispatch: Dispatch,
    pipeline: wgpu::ComputePipeline,
    /// The indices in the layout of the tables that it binds.
    tables: Vec<usize>,
    /// Its part of the constants buffer.
    constants: Range<usize>,
    bind_group: Option<wgpu::BindGroup>,
    groups: [u32; 2],
}

impl Launch {
    fn encode(&self, pass: &mut wgpu::ComputePass) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, self.bind_group.as_ref(), &[]);
        pass.dispatch_workgroups(self.groups[0], self.groups[1], 1);
    }
}

pub(super) struct Launches {
    launches: Vec<Launch>,
    /// The names and launches of what is timed as one, which is a stage or a single kernel.
    passes: Vec<(String, Range<usize>)>,
    widest_spacing: u32,
    /// The commands for the next batch, which are encoded while the GPU works on the current one.
    ///
    /// They stay valid until a grid or a buffer changes.
    next_commands: Option<wgpu::CommandBuffer>,
}

impl Launches {
    pub fn compile(gpu: &Gpu, layout: &Layout, stages: Vec<(&'static str, Recorder)>) -> Result<Self> {
        let (mut launches, mut passes) = (Vec::<Launch>::new(), Vec::new());
        let dispatches: Vec<_> = stages.iter().flat_map(|(_, recorder)| &recorder.dispatches).collect();
        let mut pipelines = gpu.pipelines(&dispatches).into_iter();
        for (stage, recorder) in stages {
            let first = launches.len();
            for (dispatch, pipeline) in recorder.dispatches.into_iter().zip(&mut pipelines) {
                let start = launches.last().map_or(0, |last| last.constants.end.next_multiple_of(BINDING_ALIGNMENT));
                let uniform_bytes: usize = dispatch.uniforms.iter().map(|uniform| uniform.bytes.len()).sum();
                let bytes = BATCH_BYTES + STRUCT_ALIGNMENT * dispatch.bindings.len().max(1) + uniform_bytes;
                if bytes as u64 > gpu.device.limits().max_uniform_buffer_binding_size {
                    return Err(Error::input(format!(
                        "the settings of stage `{stage}` take more than 64 KiB on the GPU"
                    )));
                }
                if gpu.options.time_kernels {
                    let name = kernel_name(stage, launches.len() - first, &dispatch);
                    passes.push((name, launches.len()..launches.len() + 1));
                }
                launches.push(Launch {
                    tables: dispatch.bindings.iter().map(|binding| layout.index(binding.schema)).collect(),
                    dispatch,
                    pipeline,
                    constants: start..start + bytes,
                    bind_group: None,
                    groups: [0; 2],
                });
            }
            if !gpu.options.time_kernels {
                passes.push((stage.to_owned(), first..launches.len()));
            }
        }
        let widest_spacing = widest_spacing(gpu.adapter().is_software());
        gpu.health().map(|()| Self { launches, passes, widest_spacing, next_commands: None })
    }

    pub fn passes(&self) -> impl Iterator<Item = (&str, &[Launch])> {
        self.passes.iter().map(|(name, range)| (name.as_str(), &self.launches[range.clone()]))
    }

    pub fn constant_bytes(&self) -> u64 {
        self.launches.last().map_or(0, |last| last.constants.end as u64)
    }

    /// Sizes every grid for this batch, and returns the contents of the constants buffer.
    ///
    /// A grid covers a table's capacity. Idle workgroups cost less than an indirect dispatch, and
    /// than encoding the commands after the batch has arrived.
    pub fn prepare(&mut self, layout: &Layout, tables: &[DeviceTable], words: StateWords) -> Vec<u8> {
        let mut constants = Vec::with_capacity(self.constant_bytes() as usize);
        // Kernels know a table by its capacity, and by where its offsets begin in the state.
        let locate =
            |index: usize| (tables[index].capacity as u32, words.offsets(layout.tables[index].owner).start as u32);
        let events = words.events as u32;
        for Launch { dispatch, tables: bound, constants: range, groups, .. } in &mut self.launches {
            let (count, extent) = match dispatch.grid {
                Grid::Rows(schema) | Grid::RowGroups(schema) => {
                    let (capacity, offsets) = locate(layout.index(schema));
                    (capacity.div_ceil(GROUP_SIZE), offsets + events)
                }
                Grid::SpacedRows(schema) => {
                    let (capacity, offsets) = locate(layout.index(schema));
                    let spaced = LANES_AT_ONCE.min(capacity.saturating_mul(1 << self.widest_spacing));
                    (capacity.max(spaced).div_ceil(GROUP_SIZE), offsets + events)
                }
                // Idle tiles would take most of a scan's time, so every event gets those that an average one fills.
                Grid::GroupsPerEvent(tiles) if dispatch.target.is_some() => {
                    let count = tiles.min(locate(bound[0]).0.div_ceil(MIN_TILE_ROWS * events)) * events;
                    (count, count)
                }
                Grid::GroupsPerEvent(count) => (count * events, count * events),
                Grid::SharedEvents(schema) => {
                    let filled = locate(layout.index(schema)).0 / (GROUP_SIZE * events).max(1);
                    let count = filled.clamp(1, MOST_GROUPS_OF_AN_EVENT) * events;
                    (count, count)
                }
            };
            let height = count.div_ceil(MAX_GROUPS_PER_DIMENSION).max(1);
            if std::mem::replace(groups, [count.div_ceil(height), height]) != *groups {
                self.next_commands = None;
            }
            let (target_capacity, target_at) =
                dispatch.target.map(|schema| locate(layout.index(schema))).unwrap_or_default();
            let batch = Batch {
                events,
                extent,
                groups_x: groups[0],
                filling: dispatch.pass,
                notes_at: words.notes().start as u32,
                notes_per_event: words.notes_per_event as u32,
                tile_sums_at: words.notes().end as u32,
                target_at,
                target_capacity,
            };
            constants.resize(range.start, 0);
            constants.extend_from_slice(bytemuck::bytes_of(&batch));
            constants.resize(range.start + BATCH_BYTES, 0);
            for &index in bound.iter() {
                let (capacity, offsets) = locate(index);
                constants.extend_from_slice(bytemuck::bytes_of(&[capacity, offsets, 0, 0]));
            }
            constants.resize(range.start + BATCH_BYTES + STRUCT_ALIGNMENT * dispatch.bindings.len().max(1), 0);
            dispatch.uniforms.iter().for_each(|uniform| constants.extend_from_slice(&uniform.bytes));
        }
        constants
    }

    /// Encodes every launch, with a timestamp after each stage or kernel that is timed.
    pub fn commands(&mut self, gpu: &Gpu, clock: Option<&Timestamps>) -> wgpu::CommandBuffer {
        if let Some(commands) = self.next_commands.take() {
            return commands;
        }
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let timed = self.passes().map(|(_, launches)| launches).zip(FIRST_KERNEL_STAMP..);
        if let Some(clock) = clock.filter(|clock| !clock.can_stamp_within_passes()) {
            for (launches, stamp) in timed {
                let mut pass = encoder.begin_compute_pass(&clock.pass_ending_with(stamp));
                launches.iter().for_each(|launch| launch.encode(&mut pass));
            }
        } else {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for (launches, stamp) in timed {
                launches.iter().for_each(|launch| launch.encode(&mut pass));
                if let Some(clock) = clock {
                    clock.stamp_within(&mut pass, stamp);
                }
            }
        }
        encoder.finish()
    }

    pub fn encode_ahead(&mut self, gpu: &Gpu, clock: Option<&Timestamps>) {
        self.next_commands = Some(self.commands(gpu, clock));
    }

    /// Forgets the bind groups and the commands, because a buffer was replaced.
    pub fn unbind(&mut self) {
        self.next_commands = None;
        self.launches.iter_mut().for_each(|launch| launch.bind_group = None);
    }

    pub fn bind(&mut self, gpu: &Gpu, tables: &[DeviceTable], state: &wgpu::Buffer, constants: &wgpu::Buffer) {
        for launch in self.launches.iter_mut().filter(|launch| launch.bind_group.is_none()) {
            let constants_part = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: constants,
                offset: launch.constants.start as u64,
                size: wgpu::BufferSize::new(launch.constants.len() as u64),
            });
            let bound_tables = launch.tables.iter().map(|&index| tables[index].buffer.get());
            let resources = [constants_part]
                .into_iter()
                .chain([state].into_iter().chain(bound_tables).map(wgpu::Buffer::as_entire_binding));
            let entries: Vec<_> =
                (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
            launch.bind_group = Some(gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some(launch.dispatch.kernel.entry),
                layout: &launch.pipeline.get_bind_group_layout(0),
                entries: &entries,
            }));
        }
    }
}
